//! A whole season, run through the writer's own steps against simulated services.

pub(crate) mod authority;
pub(crate) mod beacon;
pub(crate) mod chain;
mod script;
pub(crate) mod world;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;

use self::{script::Script, world::BASE};
use crate::{
    entrant::{seal, sealed_file::SealedFile},
    fetch::SourceFile,
    log::SecretKey,
    maintainer::{
        answer_key, ask, capture, cosign, intake, lifecycle,
        setup::{self, Kind},
        tick,
    },
    model::{
        Hash, Id, Time,
        time::{DAY, HOUR},
    },
    record::{Entrant, Outcome, Secret},
    store::disk,
    writer::{Config, Ledger, Pace, Services, WriteError},
};

pub(crate) use self::world::World;

/// Monday 5 January 2026, 09:00 UTC.
pub(crate) const START: i64 = 1_767_603_600;
/// The most weeks, so that the season ends before it is rehearsed.
const MAX_WEEKS: usize = 40;
const TEAM: &str = "duo";

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) kind: Kind,
    pub(crate) questions: usize,
    pub(crate) entrants: usize,
    pub(crate) seed: u64,
    /// Signed plaintext in place of the timelock.
    pub(crate) open: bool,
    /// Number questions alone, each answered once by everybody and none annulled: for benchmarks.
    pub(crate) uniform: bool,
}

/// The times of a week at which the scheduler runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Monday morning, before the week's questions are frozen.
    Ask,
    /// Tuesday, once the forecasts are in.
    Filed,
    /// Wednesday, a minute after the lock.
    Lock,
    Anchor,
    /// Thursday, when the timelock has run out.
    Open,
    /// Friday, just after the release.
    Release,
}

/// Called at each moment of each week. It returns how often to tick, which is normally once.
pub(crate) type Hook<'a> = &'a mut dyn FnMut(Moment, usize, &World, &mut Ledger) -> u32;

struct Rehearsal<'a> {
    folder: PathBuf,
    script: Script<'a>,
    world: Arc<World>,
    config: Config,
    ledger: Ledger,
    hook: Hook<'a>,
}

/// Leaves the ledger, its policy and the maintainer's files in `folder`.
pub(crate) fn rehearse(folder: &Path, plan: &Plan, hook: Hook) -> Result<Arc<World>, WriteError> {
    if !disk::list(folder)?.is_empty() {
        return Err(WriteError::Invalid(format!("{} is not empty", folder.display())));
    }
    let world = Arc::new(World::new(plan.seed, BASE, folder.join("witness")));
    disk::write(&folder.join("foreseal.toml"), world.config().as_bytes())?;
    let config = Config { poll_minutes: 12 * 60, ..Config::read(&folder.join("foreseal.toml"))? };
    let ledger = Ledger::create(
        &folder.join("ledger"),
        world.key("log"),
        "rehearsal.invalid/simulated-season",
        world.secret("nonce"),
        world.clone(),
    )?;
    let script = Script::new(plan, world.clone());
    let mut rehearsal =
        Rehearsal { folder: folder.into(), script, world: world.clone(), config, ledger, hook };
    rehearsal.start()?;
    let weeks = rehearsal.script.weeks();
    let progress = crate::progress::bar(weeks as u64, "weeks");
    for week in 0..weeks {
        rehearsal.week(week)?;
        progress.inc(1);
    }
    rehearsal.finish(weeks).map(|()| world)
}

impl Rehearsal<'_> {
    fn start(&mut self) -> Result<(), WriteError> {
        if let Some(sources) = self.script.sources() {
            let sources = SourceFile::read(&self.write("sources.toml", &sources)?)?;
            capture::define_sources(&mut self.ledger, sources.iter().map(|each| &each.source))?;
        }
        let season = self.write("season.toml", &self.script.season())?;
        setup::start_season(&mut self.ledger, &season, None)?;
        for (place, id) in self.script.entrants().into_iter().enumerate() {
            let (key, name) =
                (self.world.key(&id).public(), format!("Simulated entrant {}", place + 1));
            self.ledger.append(Entrant { id, name, key, house: place == 1 })?;
        }
        Ok(())
    }

    fn week(&mut self, week: usize) -> Result<(), WriteError> {
        self.tick(Moment::Ask, week, 0)?;
        if let Some(key) = self.script.answer_key(week) {
            let file = self.write("answer-key.toml", &key)?;
            answer_key::commit(&mut self.ledger, &file)?;
        }
        if let Some(article) = self.script.article(week) {
            self.write("article.txt", &article)?;
        }
        let questions = self.write("questions.toml", &self.script.questions(week))?;
        ask::freeze_all(&mut self.ledger, &questions, false)?;
        self.world.set(monday(week).plus(DAY));
        self.file(week)?;
        self.tick(Moment::Filed, week, DAY + HOUR)?;
        self.tick(Moment::Lock, week, 2 * DAY + 5 * HOUR + 60)?;
        self.tick(Moment::Anchor, week, 2 * DAY + 9 * HOUR)?;
        self.tick(Moment::Open, week, 3 * DAY + 5 * HOUR + 60)?;
        if let Some(id) = self.script.annulled(week) {
            lifecycle::annul(
                &mut self.ledger,
                &id,
                "ambiguous",
                Some("simulated: the wording allows two readings".into()),
                None,
            )?;
        }
        self.world.set(monday(week).plus(4 * DAY + 5 * HOUR));
        self.vote(week)?;
        self.tick(Moment::Release, week, 4 * DAY + 5 * HOUR + 300)
    }

    /// Each entrant seals and hands in its forecasts. The first changes its mind once.
    fn file(&mut self, week: usize) -> Result<(), WriteError> {
        let (state, script, now) = (self.ledger.state(), &self.script, self.ledger.now());
        let seal = |(place, entrant): (usize, &Id)| {
            let (key, mut sealed_file) =
                (self.world.key(entrant), SealedFile::new(state.head.ledger));
            for (slot, id) in script.ids(week).iter().enumerate() {
                let Some(frozen) = state.frozen(id) else { continue };
                for (forecast, sequence) in
                    script.forecasts(week, slot, place, &frozen.0.question).into_iter().zip(1..)
                {
                    let salt = self.world.secret(&format!("salt {id} {entrant} {sequence}"));
                    let sealed = seal::submission(
                        &sealed_file.ledger,
                        frozen,
                        (entrant, &key),
                        sequence,
                        &Secret { forecast, notes: None, salt },
                    );
                    sealed_file
                        .submissions
                        .push(sealed.map_err(|error| WriteError::Invalid(error.to_string()))?);
                }
            }
            Ok(sealed_file.deliver(now))
        };
        let deliveries = script
            .entrants()
            .par_iter()
            .enumerate()
            .map(seal)
            .collect::<Result<_, WriteError>>()?;
        intake::accept(&mut self.ledger, deliveries).map(drop)
    }

    fn vote(&mut self, week: usize) -> Result<(), WriteError> {
        let mut sealed_file = SealedFile::new(self.ledger.state().head.ledger);
        for (slot, id) in self.script.ids(week).iter().enumerate() {
            let Some(state) = self
                .ledger
                .cache
                .recall(id)?
                .filter(|state| !matches!(state.outcome(), Some(Outcome::Annulled(_))))
            else {
                continue;
            };
            for (resolver, choice) in self.script.votes(week, slot) {
                let evidence = vec![
                    format!("Simulated reports that the panel read in week {}.\n", week + 1)
                        .into_bytes(),
                ];
                sealed_file.add_vote(
                    state,
                    resolver.clone(),
                    choice,
                    evidence,
                    &self.world.key(&resolver),
                );
            }
        }
        let delivery = sealed_file.deliver(self.ledger.now());
        intake::accept(&mut self.ledger, vec![delivery]).map(drop)
    }

    /// One more week sees the last revisions and anchors, and then the season is closed.
    fn finish(&mut self, weeks: usize) -> Result<(), WriteError> {
        self.tick(Moment::Ask, weeks, 0)?;
        self.tick(Moment::Anchor, weeks, 4 * HOUR)?;
        if self.ledger.state().head.live.is_empty() {
            setup::close_season(&mut self.ledger, None)?;
            cosign::keep(
                &mut self.ledger,
                Services { config: &self.config, http: &*self.world },
                Pace::Now,
            )?;
        }
        self.ledger.save()?;
        self.ledger.tidy()?;
        let key = self
            .ledger
            .state()
            .head
            .verifier()
            .map(|key| format!("log_key = \"{key}\"\n"))
            .unwrap_or_default();
        self.write("headers.csv", &self.world.headers_csv())?;
        self.write(
            "policy.toml",
            &self.world.policy(&(key + &self.world.witness_table()), "headers = \"headers.csv\""),
        )
        .map(drop)
    }

    fn tick(&mut self, moment: Moment, week: usize, offset: i64) -> Result<(), WriteError> {
        self.world.set(monday(week).plus(offset));
        for _ in 0..(self.hook)(moment, week, &self.world, &mut self.ledger) {
            tick::run(
                &mut self.ledger,
                Services { config: &self.config, http: &*self.world },
                tick::Options::default(),
                |_| Ok(()),
            )?;
        }
        Ok(())
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf, WriteError> {
        let path = self.folder.join(name);
        Ok(disk::write(&path, text.as_bytes()).map(|()| path)?)
    }
}

/// 09:00 on the Monday of a week of the season.
fn monday(week: usize) -> Time {
    Time::from_unix(START + 7 * DAY * week as i64)
}

impl World {
    /// Bytes that follow from the seed, so nothing in a rehearsal is really secret.
    pub(crate) fn secret(&self, name: &str) -> Hash {
        secret(self.seed, name)
    }

    pub(crate) fn key(&self, name: &str) -> SecretKey {
        SecretKey::from_seed(self.secret(name))
    }
}

fn secret(seed: u64, name: &str) -> Hash {
    Hash::tagged("foreseal/rehearsal/v1", &[&seed.to_be_bytes(), name.as_bytes()])
}
