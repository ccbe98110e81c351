//! Whole seasons through `tick` and the writer of `serve`, under random mixes of bad luck.
//! `FORESEAL_SEEDS=0..1000` tries more seeds.
//!
//! Two things are left out, since nothing could prevent the fork: losing every trace of records that
//! were signed and not yet published, and a second machine that signs while there are such records.

use std::{fs, path::Path, sync::atomic::Ordering::SeqCst};

use super::arena::{Arena, ENTRANTS, FIRST, id};
use crate::{
    Code, Verdict,
    audit::Target,
    clock::Clock,
    entrant::sealed_file::Reply,
    log::{Checkpoint, reader::read_checkpoint},
    maintainer::{serve::writer_thread::WriterThread, tick},
    model::{
        Time,
        time::{DAY, HOUR},
    },
    observer::mirror::mirror,
    record::Receipt,
    store::{
        Folder,
        disk::{
            self,
            fault::{self, Fault},
        },
    },
    tests::{
        log::copy,
        properties::{chosen_seeds, generator::Dice, naming},
    },
    writer::{Config, Ledger, Services},
};

const QUESTIONS: [&str; 2] = [FIRST, "q-2026-01-16"];
const PUBLIC: &str = "mnt/public";

struct Simulation {
    dice: Dice,
    arena: Arena,
    /// Whether `serve` is meant to run. It may have stopped or failed to start.
    is_served: bool,
    server: Option<WriterThread>,
    /// Every checkpoint that anybody could have seen.
    seen: Vec<Checkpoint>,
    receipts: Vec<Receipt>,
    sequence: u32,
    /// Whether a fast clock met nobody who could have contradicted it.
    was_misled: bool,
}

#[test]
fn whatever_happens_no_receipt_is_lost_nothing_forks_and_the_season_ends_or_calls_for_a_person() {
    let seeds: Vec<u64> = chosen_seeds().unwrap_or(0..6).collect();
    let play = |seed: &u64| naming(*seed, || Simulation::new(*seed).run());
    // Threads of their own, since a fault is armed for a thread and rayon's take each other's work.
    let shares = seeds.chunks(seeds.len().div_ceil(rayon::current_num_threads()));
    let ends: Vec<(bool, usize)> = std::thread::scope(|scope| {
        let start = |seeds: &'_ [u64]| {
            let seeds = seeds.to_vec();
            scope.spawn(move || seeds.iter().map(play).collect::<Vec<_>>())
        };
        let threads: Vec<_> = shares.map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let finished = ends.iter().filter(|(finished, _)| *finished).count();
    let receipts: usize = ends.iter().map(|(_, receipts)| receipts).sum();
    println!("{finished} of {} seasons finished, with {receipts} receipts", ends.len());
    assert!(receipts > 0);
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let arena = Arena::new(dice.below(3) == 0);
        let is_served = dice.below(3) > 0;
        let simulation = Self {
            dice,
            arena,
            is_served,
            server: None,
            seen: Vec::new(),
            receipts: Vec::new(),
            sequence: 0,
            was_misled: false,
        };
        simulation.back_up();
        simulation
    }

    /// Returns whether the season finished, and how many receipts it gave.
    fn run(mut self) -> (bool, usize) {
        let end: Time = "2026-01-17".parse().unwrap();
        while self.now() < end {
            let hours = 1 + self.dice.below(16) as i64;
            self.wait(hours * HOUR);
            self.change_weather();
            self.submit();
            self.look();
            self.mishap();
            self.look();
            self.tick();
            self.look();
            self.arena.machine.skew.store(0, SeqCst);
            if self.dice.below(2) == 0 {
                self.see_to_status();
            }
        }
        self.arena.down(&[]);
        for hours in [1, 6, 24, 7 * 24, 6] {
            self.wait(hours * HOUR);
            self.tick();
            self.see_to_status();
            self.look();
        }
        self.judge()
    }

    fn change_weather(&mut self) {
        if self.dice.below(3) == 0 {
            let mut services = vec!["bitcoin", "drand", "witness", "source", "hook"];
            services.retain(|_| self.dice.below(4) == 0);
            self.arena.down(&services);
        }
    }

    fn submit(&mut self) {
        let entrant = ENTRANTS[self.dice.below(ENTRANTS.len())];
        let question = QUESTIONS[usize::from(self.now() > lock_of(0))];
        self.sequence += 1;
        let Some(file) = self.arena.sealed(entrant, question, self.sequence) else { return };
        if self.server.is_none() || self.dice.below(4) == 0 {
            return self.arena.put_in_inbox(&format!("{entrant}.json"), &file);
        }
        let lock = lock_of(i64::from(question != FIRST));
        let is_timely = self.now() < lock && !self.was_misled;
        let (job, answer) = self.arena.posted(file);
        // A tick from cron gets the ledger first, and takes until after the lock.
        if is_timely && lock.since(self.now()) < 12 * HOUR {
            self.wait(lock.since(self.now()) + 5);
            let _ = self.arena.tick();
        }
        let server = self.server.as_mut().unwrap();
        server.answer(&mut vec![job]);
        server.let_go();
        match answer() {
            Some(reply) => {
                assert!(!is_timely || reply.refused.is_empty(), "{:?}", reply.refused);
                self.receipts.extend(reply.receipts);
            }
            None => assert!(self.needs_person(), "the server refuses, and status is silent"),
        }
    }

    fn mishap(&mut self) {
        let mishap = self.dice.below(16);
        let sizes = ["ledger", "backup", "old-disk", PUBLIC].map(|place| self.size(place));
        // Shown if the test fails.
        println!(
            "{}: mishap {mishap}, sizes {sizes:?}, served {}",
            self.now(),
            self.server.is_some()
        );
        match mishap {
            0 => self.back_up(),
            1 | 2 => self.restore(),
            3 if self.is_mounted() => {
                fs::rename(self.arena.path("mnt"), self.arena.path("unmounted")).unwrap()
            }
            4 | 5 => self.jump_clock(),
            6 => self.rival_machine(),
            7 => _ = self.arena.tick(),
            8 | 9 => self.crash(),
            _ => {}
        }
    }

    fn back_up(&self) {
        copy(&self.arena.path("ledger"), &self.arena.path("backup"));
        copy(&self.arena.path("ledger.work"), &self.arena.path("backup.work"));
    }

    /// The old disk is kept, as the current copy that a person can go back to.
    fn restore(&mut self) {
        let [ledger, work, old] =
            ["ledger", "ledger.work", "old-disk"].map(|name| self.arena.path(name));
        if self.size("ledger") > self.size("old-disk") {
            copy(&ledger, &old);
        }
        let newest =
            self.seen.iter().map(|seen| seen.size).max().unwrap_or(0).max(self.size("old-disk"));
        let published = self.size(PUBLIC).max(self.size("unmounted/public"));
        let shows = published > self.size("backup") || newest == self.size("backup");
        copy(&self.arena.path("backup"), &ledger);
        match self.dice.below(3) {
            0 if shows => copy(&self.arena.path("backup.work"), &work),
            1 if shows => {
                disk::remove(&work).unwrap();
                self.server = None;
            }
            _ => {}
        }
    }

    fn jump_clock(&mut self) {
        let skew = [-DAY, 2 * HOUR, 3 * DAY, 365 * DAY][self.dice.below(4)];
        self.arena.machine.skew.store(skew, SeqCst);
        let is_unchecked = self.arena.machine.world.weather().down.contains(&"bitcoin");
        self.was_misled |= is_unchecked && (0..30 * DAY).contains(&skew);
    }

    /// Another machine with the same key starts from the published copy, and ticks once.
    fn rival_machine(&mut self) {
        let has_journal = self.arena.path("ledger.work/journal").exists();
        let newest =
            self.seen.iter().map(|seen| seen.size).max().unwrap_or(0).max(self.size("ledger"));
        if self.size(PUBLIC) < newest || has_journal {
            return;
        }
        let rival = self.arena.path("rival");
        disk::remove(&self.arena.path("rival.work")).unwrap();
        copy(&self.arena.path(PUBLIC), &rival);
        let machine = &self.arena.machine;
        let config = Config { inbox: None, webhook: None, ..self.arena.config.clone() };
        let services = Services { config: &config, http: &**machine };
        let _ = Ledger::open(&rival, machine.world.key("log"), machine.clone()).and_then(
            |mut ledger| tick::run(&mut ledger, services, Default::default(), |_| Ok(())),
        );
    }

    fn crash(&mut self) {
        let kind = [Fault::Error, Fault::Full, Fault::Stop][self.dice.below(3)];
        fault::arm(self.dice.below(120) as u32, kind);
        match &mut self.server {
            Some(server) => server.tick(Vec::new),
            None => _ = self.arena.tick(),
        }
        fault::disarm();
        self.server = None;
    }

    fn tick(&mut self) {
        if self.is_served && self.server.is_none() {
            self.server = self.arena.server().ok();
        }
        match &mut self.server {
            Some(server) => {
                server.tick(Vec::new);
                server.let_go();
            }
            None if self.arena.tick().is_err() => {
                assert!(self.needs_person(), "the writer refuses, and status is silent")
            }
            None => {}
        }
    }

    /// Does what `status` says, where that is to mount a volume or to catch up.
    fn see_to_status(&mut self) {
        let advice: String =
            self.arena.overdue().into_iter().filter_map(|task| task.overdue).collect();
        if advice.contains("mount it") && !self.is_mounted() {
            fs::rename(self.arena.path("unmounted"), self.arena.path("mnt")).unwrap();
        }
        if advice.contains("foreseal mirror") {
            for current in ["old-disk", PUBLIC, "unmounted/public"] {
                if let Ok(files) = Target::ledger(self.arena.path(current).to_str().unwrap()) {
                    mirror(files, &self.arena.path("ledger"), None).unwrap();
                }
            }
        }
    }

    /// Notes what others can see now.
    fn look(&mut self) {
        let places = ["ledger", "rival", PUBLIC].map(|place| self.arena.path(place));
        let witnessed = disk::list(&self.arena.path("witness")).unwrap();
        let checkpoints: Vec<_> =
            places.iter().chain(&witnessed).filter_map(|place| checkpoint(place)).collect();
        self.seen.extend(checkpoints);
        for path in disk::list(&self.arena.path("inbox/receipts")).unwrap() {
            self.receipts
                .extend(Reply::read(&path).map(|reply| reply.receipts).unwrap_or_default());
        }
        let newest = self.arena.opened().cache.state.head.time;
        assert!(self.was_misled || newest <= self.now(), "a record is dated {newest}");
    }

    fn judge(mut self) -> (bool, usize) {
        let mut ledger = self.arena.opened();
        for seen in &self.seen {
            assert_eq!(ledger.reader.at(seen.size).ok().as_ref(), Some(seen), "a fork");
        }
        let is_finished = QUESTIONS.iter().all(|question| {
            ledger.cache.recall(&id(question)).unwrap().is_none_or(|state| state.is_finished())
        });
        drop(ledger);
        let overdue: Vec<_> = self.arena.overdue().iter().map(ToString::to_string).collect();
        assert!(is_finished || !overdue.is_empty(), "it is stuck, and status is silent");
        assert!(self.was_misled || (is_finished && overdue.is_empty()), "{overdue:?}");

        self.receipts.sort_by_key(|receipt| (receipt.index, receipt.leaf()));
        self.receipts.dedup();
        let report = self.arena.audit(self.receipts.clone());
        assert_ne!(
            report.verdict(),
            Verdict::Failed,
            "{:?}",
            report.findings().collect::<Vec<_>>()
        );
        let honoured = report.notes().filter(|note| note.code == Code::ReceiptHonoured).count();
        assert_eq!(honoured, self.receipts.len());
        (is_finished, honoured)
    }

    fn now(&self) -> Time {
        self.arena.machine.world.now()
    }

    fn wait(&self, seconds: i64) {
        self.arena.machine.world.set(self.now().plus(seconds));
    }

    fn size(&self, place: &str) -> u64 {
        checkpoint(&self.arena.path(place)).map_or(0, |checkpoint| checkpoint.size)
    }

    fn is_mounted(&self) -> bool {
        !self.arena.path("unmounted").exists()
    }

    fn needs_person(&self) -> bool {
        self.arena.overdue_steps().iter().any(|step| step == "write" || step == "catch up")
    }
}

fn lock_of(week: i64) -> Time {
    "2026-01-07T14:00Z".parse::<Time>().unwrap().plus(week * 7 * DAY)
}

fn checkpoint(folder: &Path) -> Option<Checkpoint> {
    Some(read_checkpoint(&Folder::open(folder).ok()?).ok()?.checkpoint)
}
