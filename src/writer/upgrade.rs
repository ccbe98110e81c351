//! Completing the ledger's pending timestamps, as the calendars reach Bitcoin.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Ledger, Progress, Services, WriteError,
    headers::Headers,
    memory::{Backoff, Pace},
    stamp,
};
use crate::{
    anchor::{Proof, Run},
    model::{
        Time,
        time::{DAY, HOUR},
    },
    net::{Http, Impatient},
    record::Stamp,
    remote::Calendars,
    season::StampState,
};

/// How long the calendars are still asked for a stamp once a later one has its block.
pub(super) const PATIENCE: i64 = 14 * DAY;
/// The least time between two upgrades that nobody asked for. Calendars take hours and blocks ten
/// minutes, while public servers ration their requests.
const REST: i64 = 10 * 60;
/// A calendar that has no block for a stamp of this age is stalled.
const SLOW: i64 = 6 * HOUR;
/// A calendar that lacks the blocks of this many stamps lacks those of the next ones too.
const MAX_UNANSWERED: usize = 3;
/// Bounds the work of a run that nobody asked for, after a long outage.
const MAX_QUEUE: usize = 50;

type Queue = Vec<(u64, StampState)>;

struct Upgrader<'a> {
    calendars: &'a Calendars,
    http: &'a dyn Http,
    headers: Headers<'a>,
    pace: Pace,
    now: Time,
    /// The stalled calendars that are left alone in this run.
    resting: BTreeSet<String>,
    /// The calendars that gave a block in this run, and those that lacked one for an old stamp.
    answered: BTreeSet<String>,
    late: BTreeSet<String>,
    progress: Progress,
}

/// Asks for the proofs that may still improve, and logs each that is now complete.
pub(crate) fn run(
    ledger: &mut Ledger,
    services: Services,
    pace: Pace,
) -> Result<Progress, WriteError> {
    let now = ledger.now();
    ledger.memory.upgraded = Some(now);
    let settings = services.config.header_source();
    let headers = match Headers::open(&settings, services.http, now) {
        Ok(headers) => headers,
        Err(why) => return Ok(Progress::problem(format!("no stamp is upgraded: {why}"))),
    };
    let queues = match pace {
        Pace::Now => vec![every_open_stamp(ledger)?],
        Pace::WhenDue => young_and_old_stamps(ledger, headers.has_source()).into(),
    };
    let stalled = ledger.memory.stalled.iter().filter(|_| pace == Pace::WhenDue);
    let resting = stalled.filter(|(_, backoff)| !backoff.is_over(now)).map(|(uri, _)| uri.clone());
    let mut upgrader = Upgrader {
        calendars: &services.config.calendars,
        http: &Impatient::new(services.http),
        headers,
        pace,
        now,
        resting: resting.collect(),
        answered: BTreeSet::new(),
        late: BTreeSet::new(),
        progress: Progress::default(),
    };
    queues.into_iter().try_for_each(|queue| upgrader.work_through(ledger, queue))?;
    let stalled = &mut ledger.memory.stalled;
    for uri in upgrader.late {
        let backoff = Backoff::after(stalled.get(&uri).copied(), now);
        stalled.insert(uri, backoff);
    }
    stalled.retain(|uri, _| !upgrader.answered.contains(uri));
    ledger.commit().map(|()| upgrader.progress)
}

pub(crate) fn is_due(ledger: &Ledger) -> bool {
    ledger.memory.upgraded.is_none_or(|last| !(0..REST).contains(&ledger.now().since(last)))
}

/// Upgrades and stamps after a command's own work. An outage here loses nothing, so it is no problem.
pub(crate) fn on_the_way(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    if is_due(ledger) {
        progress = run(ledger, services, Pace::WhenDue)?;
    }
    progress.absorb(stamp::request(ledger, services)?);
    Ok(progress.patient())
}

/// Complete ones count too while they are recent, since a late calendar may name an earlier block.
fn every_open_stamp(ledger: &Ledger) -> Result<Queue, WriteError> {
    let anchored = ledger.state().head.anchored();
    let mut queue = Vec::new();
    for found in ledger.cache.stamps_from(0) {
        let (size, stamp) = found?;
        let lacks_headers = stamp.is_anchored() && stamp.run.is_none();
        if size > anchored || lacks_headers || ledger.now().since(stamp.since) < PATIENCE {
            queue.push((size, stamp));
        }
    }
    Ok(queue)
}

/// Of the young stamps, the oldest is the next to get its block. A calendar may have lost the old
/// ones for good, so they have a queue of their own, and the newest goes first.
fn young_and_old_stamps(ledger: &Ledger, has_header_source: bool) -> [Queue; 2] {
    let now = ledger.now();
    let is_open =
        |stamp: &StampState| !stamp.is_anchored() || (has_header_source && !stamp.has_full_run());
    let is_young = |stamp: &StampState| now.since(stamp.since) < DAY;
    let open = ledger.state().head.stamps.iter().filter(|(_, stamp)| is_open(stamp));
    let young = open.clone().filter(|(_, stamp)| is_young(stamp));
    let old = open.rev().filter(|(_, stamp)| !is_young(stamp));
    let owned = |(size, stamp): (&u64, &StampState)| (*size, stamp.clone());
    [young.take(MAX_QUEUE).map(owned).collect(), old.take(MAX_QUEUE).map(owned).collect()]
}

impl Upgrader<'_> {
    fn work_through(&mut self, ledger: &mut Ledger, queue: Queue) -> Result<(), WriteError> {
        let mut unanswered = BTreeMap::new();
        // The lowest block that lacks some of the ten after it. Later blocks lack them too.
        let mut unsettled = u32::MAX;
        for (size, stamp) in queue {
            let name = format!("the stamp of size {size}");
            let bytes = stamp.proof.load(&*ledger.reader().files).map_err(|why| why.to_string());
            let mut proof =
                match bytes.and_then(|b| Proof::parse(&b).map_err(|why| why.to_string())) {
                    Ok(proof) => proof,
                    Err(why) => {
                        self.problem(format!("{name} cannot be read: {why}"));
                        continue;
                    }
                };
            let has_changed = self.ask(&mut proof, &stamp, &mut unanswered);
            let Some(height) = proof.heights().first().copied() else {
                let calendars = proof.pending().join(", ");
                self.progress.waiting.push(format!("{name} is pending at {calendars}"));
                continue;
            };
            if !has_changed && stamp.has_full_run() {
                continue;
            }
            let waits = format!("{name} is in block {height}, and waits for ten more blocks");
            if height >= unsettled {
                self.progress.waiting.push(waits);
                continue;
            }
            let run = match self.headers.of_best_block(&proof) {
                Ok(run) => run,
                Err(why) => {
                    self.problem(format!("{name} is left as it was: {why}"));
                    continue;
                }
            };
            if self.is_worth_logging(run.as_ref(), &stamp) {
                self.log(ledger, size, &proof, run)?;
            } else if run.is_some_and(|run| !run.is_full()) && !stamp.is_anchored() {
                unsettled = height;
                self.progress.waiting.push(waits);
            }
        }
        Ok(())
    }

    /// Merges in what the calendars have. Returns whether that was anything.
    fn ask(
        &mut self,
        proof: &mut Proof,
        stamp: &StampState,
        unanswered: &mut BTreeMap<String, usize>,
    ) -> bool {
        let mut asked = proof.pending();
        if self.pace == Pace::WhenDue {
            asked.retain(|uri| {
                !self.resting.contains(uri) && unanswered.get(uri) < Some(&MAX_UNANSWERED)
            });
        }
        let is_asked = |uri: &str| asked.iter().any(|each| each == uri);
        let upgrade = self.calendars.upgrade_from(self.http, proof, is_asked);
        let pending = proof.pending();
        for uri in asked {
            if !pending.contains(&uri) {
                self.answered.insert(uri);
                continue;
            }
            self.late.extend((self.now.since(stamp.since) > SLOW).then(|| uri.clone()));
            *unanswered.entry(uri).or_default() += 1;
        }
        // Once a proof has its block, a calendar that is down costs nothing.
        if proof.heights().is_empty() {
            upgrade.errors.into_iter().for_each(|error| self.problem(error));
        }
        upgrade.changed
    }

    /// A stamp takes two records: its promise, and its proof with a full run of headers. Fewer
    /// headers are logged only when the rest have not come in a day.
    fn is_worth_logging(&self, run: Option<&Run>, stamp: &StampState) -> bool {
        match run {
            None => !stamp.is_anchored(),
            Some(run) if run.is_full() => stamp.run != Some((run.height, run.headers.len())),
            Some(run) => {
                let age = run.headers.first().map(|block| self.now.since(block.time()));
                stamp.run.is_none() && age > Some(DAY)
            }
        }
    }

    fn log(
        &mut self,
        ledger: &mut Ledger,
        size: u64,
        proof: &Proof,
        run: Option<Run>,
    ) -> Result<(), WriteError> {
        let block = match &run {
            Some(run) => format!("{}, with {} headers", run.height, run.headers.len()),
            None => {
                let height = proof.heights().first().copied().unwrap_or_default();
                format!("{height}; no headers are stored with it")
            }
        };
        let proof = ledger.put(&proof.to_bytes())?;
        ledger.append(Stamp { size, proof, headers: run.into_iter().collect() })?;
        self.progress.done.push(format!("the stamp of size {size} is in block {block}"));
        Ok(())
    }

    fn problem(&mut self, line: String) {
        if !self.progress.problems.contains(&line) {
            self.progress.problems.push(line);
        }
    }
}
