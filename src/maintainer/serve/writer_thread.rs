//! The server's one writer. Whatever has queued up during a commit goes into the next, so the cost
//! of a sync is shared.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{QUEUE, Settings};
use crate::{
    entrant::{questions, sealed_file::Delivery},
    log::{Checkpoint, tile::WIDTH, writer::LOCK_POLL},
    maintainer::{
        alert,
        clock_check::{self, Caller},
        current::{self, SlowCopies},
        door::Ticket,
        house,
        intake::{self, Accepted},
        tick,
    },
    model::text::printable,
    writer::{
        Ledger, Services, WriteError,
        memory::{Ahead, THIS_MACHINE, TheirRoot},
    },
};

/// After this long without work the ledger is let go.
const IDLE: Duration = Duration::from_millis(250);
/// And after this long in any case, so that readers get the index and a fresh listing.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

/// The longest that a commit waits for a tile's worth of records.
const LINGER: Duration = Duration::from_millis(20);
/// Unless the last commit was a rush, the wait ends once no job has come for this long.
const LULL: Duration = Duration::from_millis(1);

pub(crate) enum Job {
    Deliver(Delivery, Ticket, oneshot::Sender<Accepted>),
    Questions(oneshot::Sender<serde_json::Value>),
}

pub(crate) struct WriterThread {
    settings: Arc<Settings>,
    /// Whether the last commit or tick went through.
    is_well: Arc<AtomicBool>,
    held: Option<Held>,
    /// The newest checkpoint that this process has seen. No restore can take it back.
    newest: Option<Checkpoint>,
    slow_copies: SlowCopies,
    /// The last error in the log, which is not repeated while it stands.
    last_error: String,
}

struct Held {
    ledger: Ledger,
    since: Instant,
    /// Whether it has been compared with the copies and the witnesses since it was opened.
    is_compared: bool,
}

impl WriterThread {
    /// Fails at once on a wrong key or a ledger that is behind.
    pub(crate) fn open(
        settings: Arc<Settings>,
        is_well: Arc<AtomicBool>,
    ) -> Result<Self, WriteError> {
        let mut this = Self {
            settings,
            is_well,
            held: None,
            newest: None,
            slow_copies: SlowCopies::default(),
            last_error: String::new(),
        };
        match this.with_ledger(|this, held| this.compare(held)) {
            // Whoever has it will let go, and submissions wait for that.
            Err(error) if error.is_busy() => Ok(this),
            opened => opened.map(|()| this),
        }
    }

    /// Works until every sender has gone.
    pub(super) fn run(mut self, queue: &Receiver<Job>) {
        let mut jobs = Vec::new();
        let mut ticked = None::<Instant>;
        let mut was_rush = false;
        loop {
            if jobs.is_empty() {
                match queue.recv_timeout(IDLE) {
                    Ok(job) => jobs.push(job),
                    Err(RecvTimeoutError::Timeout) => self.let_go(),
                    Err(RecvTimeoutError::Disconnected) => return self.let_go(),
                }
            }
            // In a rush jobs come in bursts, since the threads that check them also sign receipts.
            gather(&mut jobs, queue, if was_rush { LINGER } else { LULL });
            was_rush = is_rush(&jobs);
            let is_due = |every| ticked.is_none_or(|ticked| ticked.elapsed() >= every);
            let is_tick_due = self.settings.tick.is_some_and(is_due);
            // A tick takes newer jobs from the queue, and none may overtake an older one.
            if is_tick_due {
                self.answer(&mut jobs);
            } else {
                self.answer_full_tiles(&mut jobs);
            }
            if is_tick_due && jobs.is_empty() {
                self.tick(|| queue.try_iter().take(QUEUE).collect());
                ticked = Some(Instant::now());
            }
            self.make_way();
        }
    }

    /// In a rush a commit ends where a tile does, and the jobs after that stay for the next. It then
    /// writes no partial tile, which would cost a third of its syncs and be deleted a moment later.
    pub(crate) fn answer_full_tiles(&mut self, jobs: &mut Vec<Job>) {
        let mut size = self.newest.as_ref().map_or(0, |newest| newest.size);
        let mut end = jobs.len();
        for (count, job) in (1..).zip(jobs.iter()) {
            size += job.records();
            if size.is_multiple_of(WIDTH) {
                end = count;
            }
        }
        let mut later = if is_rush(jobs) { jobs.split_off(end) } else { Vec::new() };
        self.answer(jobs);
        jobs.append(&mut later);
    }

    /// If another writer has the ledger, the jobs stay for the next call. After any other failure they
    /// are dropped, which tells their senders to try again.
    pub(crate) fn answer(&mut self, jobs: &mut Vec<Job>) {
        if jobs.is_empty() {
            return;
        }
        let writes = jobs.iter().any(|job| matches!(job, Job::Deliver(..)));
        let outcome = self.with_ledger(|this, held| {
            if writes {
                clock_check::check(&mut held.ledger, this.settings.services(), Caller::Intake)?;
                this.compare(held)?;
            }
            work(&mut held.ledger, std::mem::take(jobs))
        });
        match outcome {
            Ok(()) => _ = self.is_well.fetch_or(writes, Ordering::Relaxed),
            Err(error) if error.is_busy() => {
                jobs.retain(|job| !matches!(job, Job::Questions(reader) if reader.is_closed()));
            }
            Err(error) => {
                self.fail(&error);
                alert::note_refusal(&self.settings.folder, &error, self.settings.clock.now());
                jobs.clear();
            }
        }
    }

    /// `waiting` gives the jobs that have come since it was last called.
    pub(crate) fn tick(&mut self, mut waiting: impl FnMut() -> Vec<Job>) {
        let settings = self.settings.clone();
        let ticked = self.with_ledger(|_, held| {
            let between = |ledger: &mut Ledger| work(ledger, waiting());
            tick::run(&mut held.ledger, settings.services(), tick::Options::default(), between)
        });
        match ticked {
            Ok(tick::Ticked { news, calls, .. }) => {
                // The next tick takes in their answers.
                for call in calls {
                    let clock = settings.clock.clone();
                    std::thread::spawn(move || house::call_all(vec![call], &*clock));
                }
                news.done.iter().for_each(|line| tracing::info!("{}", printable(line)));
                let warnings = news.skipped.iter().chain(&news.problems);
                warnings.for_each(|line| tracing::warn!("{}", printable(line)));
                self.is_well.store(true, Ordering::Relaxed);
            }
            Err(error) if error.is_busy() => tracing::warn!("no tick: {error}"),
            Err(error) => {
                self.fail(&error);
                alert::tick_failed(
                    &settings.folder,
                    &error,
                    settings.clock.now(),
                    settings.services(),
                );
            }
        }
    }

    pub(crate) fn let_go(&mut self) {
        if let Some(Err(error)) = self.held.take().map(|mut held| held.ledger.save()) {
            self.fail(&error);
        }
    }

    /// However busy the server is, a command or a `tick` from cron gets its turn.
    fn make_way(&mut self) {
        let is_wanted = |held: &Held| {
            let time = held.since.elapsed();
            time > LONGEST_HOLD || (time > IDLE && held.ledger.log.is_wanted())
        };
        if self.held.as_ref().is_some_and(is_wanted) {
            self.let_go();
            std::thread::sleep(2 * LOCK_POLL);
        }
    }

    /// After any error the ledger is dropped, and opening it again recovers it from the disk.
    fn with_ledger<T>(
        &mut self,
        task: impl FnOnce(&mut Self, &mut Held) -> Result<T, WriteError>,
    ) -> Result<T, WriteError> {
        let mut held = match self.held.take() {
            Some(held) => held,
            None => Held { ledger: self.reopen()?, since: Instant::now(), is_compared: false },
        };
        let outcome = task(self, &mut held);
        self.newest = held.ledger.log.signed.as_ref().map(|signed| signed.checkpoint.clone());
        match outcome {
            Ok(_) => self.held = Some(held),
            Err(_) => held.ledger.abandon(),
        }
        outcome
    }

    fn reopen(&self) -> Result<Ledger, WriteError> {
        let Settings { folder, key, clock, .. } = &*self.settings;
        let ledger = Ledger::open(folder, key.clone(), clock.clone())?;
        match self.newest.as_ref().filter(|newest| !ledger.log.holds(newest)) {
            None => Ok(ledger),
            Some(&Checkpoint { size, root, .. }) => {
                let why = format!("this folder no longer holds the {size} records that it had");
                let ahead = Ahead { size, root: TheirRoot::Is(root) };
                Err(current::behind(&ledger, Some((THIS_MACHINE, ahead)), &why))
            }
        }
    }

    /// Another machine may have published while the ledger was let go.
    fn compare(&mut self, held: &mut Held) -> Result<(), WriteError> {
        if held.is_compared {
            return Ok(());
        }
        current::check_skipping(&mut held.ledger, self.settings.services(), &mut self.slow_copies)?;
        held.ledger.check_copy_present()?;
        held.ledger.memory.refusal = None;
        held.is_compared = true;
        Ok(())
    }

    fn fail(&mut self, error: &WriteError) {
        let error = error.to_string();
        if self.is_well.swap(false, Ordering::Relaxed) || error != self.last_error {
            tracing::error!("{}", printable(&error));
        }
        self.last_error = error;
        self.slow_copies = SlowCopies::default();
    }
}

impl Job {
    /// How many records it asks to have logged.
    fn records(&self) -> u64 {
        match self {
            Self::Deliver(delivery, ..) => delivery.records.len() as u64,
            Self::Questions(_) => 0,
        }
    }
}

impl Settings {
    pub(super) fn services(&self) -> Services<'_> {
        Services { config: &self.config, http: &*self.http }
    }
}

/// A commit costs the same however little it holds.
fn gather(jobs: &mut Vec<Job>, queue: &Receiver<Job>, lull: Duration) {
    let until = Instant::now() + LINGER;
    loop {
        jobs.extend(queue.try_iter().take(QUEUE.saturating_sub(jobs.len())));
        let needs_no_commit = jobs.iter().all(|job| job.records() == 0);
        let left = until.saturating_duration_since(Instant::now());
        if needs_no_commit || is_rush(jobs) || jobs.len() >= QUEUE || left.is_zero() {
            return;
        }
        let Ok(job) = queue.recv_timeout(left.min(lull)) else { return };
        jobs.push(job);
    }
}

/// A rush is when enough records wait to fill a tile.
fn is_rush(jobs: &[Job]) -> bool {
    jobs.iter().map(Job::records).sum::<u64>() >= WIDTH
}

fn work(ledger: &mut Ledger, jobs: Vec<Job>) -> Result<(), WriteError> {
    let mut deliveries = Vec::new();
    let mut senders = Vec::new();
    for job in jobs {
        match job {
            Job::Deliver(delivery, ticket, sender) => {
                deliveries.push(delivery);
                senders.push((ticket, sender));
            }
            Job::Questions(sender) => {
                let now = ledger.now();
                let _ = sender.send(questions::open(&mut ledger.cache, now)?);
            }
        }
    }
    if deliveries.is_empty() {
        return Ok(());
    }
    let before = ledger.next();
    let replies = intake::commit(ledger, deliveries)?;
    let refused: usize = replies.iter().map(Accepted::refused).sum();
    let size = ledger.next();
    tracing::info!(requests = replies.len(), logged = size - before, refused, size, "committed");
    senders.into_iter().zip(replies).for_each(|((_, sender), reply)| _ = sender.send(reply));
    Ok(())
}
