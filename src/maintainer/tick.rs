//! Doing whatever is due. Each step looks only at the ledger and the clock, so a run may come
//! late, twice or never, and an outage in one step stops no other.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    alert, ask, capture,
    clock_check::{self, Caller},
    cosign, current,
    house::{self, Call},
    inbox, lifecycle, markets,
    publish::publish,
    schedule,
    status::{self, Task},
};
use crate::{
    clock::Clock,
    fetch::{Schedule, SourceFile},
    model::{Id, Time},
    writer::{
        Ledger, Pace, Progress, Services, WriteError,
        memory::{Memory, Undone},
        stamp, upgrade,
    },
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub(crate) only: Option<Half>,
    /// Later locks are left for the next run, since the inbox was filled at this time.
    pub(crate) lock_until: Option<Time>,
}

/// A machine that keeps nothing fetches the ledger from a store, and must put back what it wrote
/// before it shows that to anybody. The store refuses that if it has moved on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Write,
    Share,
}

pub(crate) struct Ticked {
    /// All that was done, and all that is left.
    pub(crate) progress: Progress,
    /// The part of that which the last run had not said already.
    pub(crate) news: Progress,
    /// What a person should see to.
    pub(crate) overdue: Vec<Task>,
    /// The house programs that have questions to answer. They must not run while the ledger is held.
    pub(crate) calls: Vec<Call>,
}

type Between<'a> = &'a mut dyn FnMut(&mut Ledger) -> Result<(), WriteError>;

struct Tick<'a> {
    ledger: &'a mut Ledger,
    services: Services<'a>,
    between: Between<'a>,
    /// What each step that ran has done, in order.
    steps: Vec<(&'static str, Progress)>,
    calls: Vec<Call>,
}

/// Takes each step, lets go of the ledger while the house programs run, and logs their answers.
pub(crate) fn run_and_call(
    open: impl Fn() -> Result<Ledger, WriteError>,
    services: Services,
    options: Options,
    clock: &Arc<dyn Clock + Send>,
) -> Result<Ticked, WriteError> {
    let mut ticked = run(&mut open()?, services, options, |_| Ok(()))?;
    if ticked.calls.is_empty() {
        return Ok(ticked);
    }
    let outdated: Vec<_> =
        ticked.calls.iter().map(|call| house::no_answer(&call.entrant)).collect();
    house::call_all(std::mem::take(&mut ticked.calls), &**clock);
    let mut ledger = match open() {
        // The answers wait on the disk, and whoever locks takes them in first.
        Err(error) if error.is_busy() => return Ok(ticked),
        opened => opened?,
    };
    let mut between = |_: &mut Ledger| Ok(());
    let mut tick = Tick::start(&mut ledger, services, options, &mut between)?;
    tick.lock(options)?;
    tick.step("call", house::failures)?;
    if options.only.is_none() {
        tick.publish()?;
    }
    let later = tick.finish()?;
    ticked
        .progress
        .problems
        .retain(|problem| !outdated.iter().any(|start| problem.starts_with(start)));
    ticked.progress.absorb(later.progress);
    ticked.progress.drop_repeats();
    ticked.news.absorb(later.news);
    Ok(Ticked { overdue: later.overdue, ..ticked })
}

/// Takes each step. `between` runs after each, so that a server can take submissions meanwhile.
pub(crate) fn run(
    ledger: &mut Ledger,
    services: Services,
    options: Options,
    mut between: impl FnMut(&mut Ledger) -> Result<(), WriteError>,
) -> Result<Ticked, WriteError> {
    let mut tick = Tick::start(ledger, services, options, &mut between)?;
    match options.only {
        None => tick.write(options).and_then(|()| tick.publish())?,
        Some(Half::Write) => tick.write(options)?,
        // In this order, no copy gets the cosignatures before the caller has stored them too.
        Some(Half::Share) => tick.publish().and_then(|()| tick.cosign())?,
    }
    tick.finish()
}

impl<'a> Tick<'a> {
    fn start(
        ledger: &'a mut Ledger,
        services: Services<'a>,
        options: Options,
        between: Between<'a>,
    ) -> Result<Self, WriteError> {
        ledger.is_presumed_current |= options.only.is_some();
        let mut tick = Self { ledger, services, between, steps: Vec::new(), calls: Vec::new() };
        tick.check().map(|()| tick)
    }

    fn check(&mut self) -> Result<(), WriteError> {
        let named = &self.services.config.witnesses;
        let witnesses = &mut self.ledger.memory.witnesses;
        witnesses.retain(|url, _| named.iter().any(|witness| witness.url == *url));
        clock_check::check(self.ledger, self.services, Caller::Tick)?;
        let mut progress = current::check(self.ledger, self.services)?;
        self.ledger.check_copy_present()?;
        // The witnesses' own step tells of theirs.
        progress
            .problems
            .retain(|line| !named.iter().any(|witness| line.starts_with(&witness.url)));
        let was_refusing = self.ledger.memory.refusal.take().is_some();
        progress.done.extend(was_refusing.then(|| "the ledger can be written again".into()));
        self.steps.push(("compare", progress));
        Ok(())
    }

    fn write(&mut self, options: Options) -> Result<(), WriteError> {
        let may_cosign = options.only.is_none();
        self.lock(options)?;
        self.step("open", lifecycle::open_due)?;
        self.capture()?;
        self.step("pick", |ledger, services| markets::freeze(ledger, services.http))?;
        self.step("resolve", |ledger, _| lifecycle::resolve(ledger))?;
        self.step("score", |ledger, _| lifecycle::score(ledger))?;
        if may_cosign {
            self.cosign()?;
        }
        self.step("ask", |ledger, services| match &services.config.questions {
            Some(path) => ask::freeze_all(ledger, path, true),
            None => Ok(Progress::default()),
        })?;
        // Calendars that have just failed get their next chance in the next run.
        if !self.steps.iter().any(|(name, step)| *name == "stamp" && !step.problems.is_empty()) {
            self.step("stamp", stamp::request)?;
        }
        if upgrade::is_due(self.ledger) {
            self.step("upgrade", |ledger, services| upgrade::run(ledger, services, Pace::WhenDue))?;
        }
        let mut calls = Vec::new();
        self.step("house", |ledger, services| house::prepare(ledger, services, &mut calls))?;
        self.calls = calls;
        self.step("call", house::failures)?;
        Ok(())
    }

    /// The lock comes first and is stamped at once, since that is where minutes count.
    fn lock(&mut self, options: Options) -> Result<(), WriteError> {
        // The time that has been checked. What comes into the inbox after it may be missed below.
        let taken_in = self.ledger.memory.clock_believed.unwrap_or(Time::MAX);
        let until = options.lock_until.map_or(taken_in, |until| until.min(taken_in));
        self.take_in_and_lock(until)?;
        self.step("stamp", stamp::request)?;
        if options.only.is_none() {
            self.cosign()?;
        }
        Ok(())
    }

    fn take_in_and_lock(&mut self, until: Time) -> Result<(), WriteError> {
        let mut whole_until = Time::MIN;
        self.step("inbox", |ledger, services| {
            let drained = inbox::drain(ledger, services)?;
            whole_until = drained.whole_until;
            Ok(drained.progress)
        })?;
        // An inbox that is taken out of the settings holds up one run.
        self.ledger.memory.has_inbox &= self.services.config.inbox.is_some();
        self.step("lock", |ledger, _| lifecycle::lock_after_inbox(ledger, until, whole_until))
    }

    fn cosign(&mut self) -> Result<(), WriteError> {
        self.step("cosign", |ledger, services| cosign::keep(ledger, services, Pace::WhenDue))
    }

    /// If the sources file cannot be read, the sources are polled as they were last logged. One that
    /// has left the file is still polled while a question waits on it.
    fn capture(&mut self) -> Result<(), WriteError> {
        let unscheduled = |id: Id| (id, Schedule::default());
        let mut logged = capture::awaited_sources(self.ledger)?;
        logged.extend(self.ledger.state().head.sources.iter().cloned());
        let mut watched: Vec<(Id, Schedule)> = logged.into_iter().map(unscheduled).collect();
        self.step("sources", |ledger, services| {
            let Some(path) = &services.config.sources else { return Ok(Progress::default()) };
            let mut sources = SourceFile::read(path)?;
            let mut awaited = capture::awaited_sources(ledger)?;
            let logged = awaited.iter().filter_map(|id| ledger.state().sources.get(id));
            let pages = logged.filter_map(|archive| markets::page_now(&archive.source, &sources));
            sources.extend(pages.collect::<Vec<_>>());
            awaited.retain(|id| sources.iter().all(|each| each.source.id != *id));
            let mut progress =
                capture::define_sources(ledger, sources.iter().map(|each| &each.source))?;
            progress.waiting.extend(awaited.iter().map(|id| {
                format!("{id} is not in the sources file, and is polled until no question needs it")
            }));
            let named = sources.into_iter().map(|each| (each.source.id, each.schedule));
            watched = named.chain(awaited.into_iter().map(unscheduled)).collect();
            Ok(progress)
        })?;
        let due = schedule::due(self.ledger, &watched, self.services.config.poll_minutes)?;
        if due.is_empty() {
            return Ok(());
        }
        self.step("capture", |ledger, services| {
            capture::poll_and_catch_up(ledger, &due, services.http)
        })
    }

    fn publish(&mut self) -> Result<(), WriteError> {
        self.step("publish", |ledger, services| {
            let Some(place) = &services.config.publish else { return Ok(Progress::default()) };
            // That renews the listing, which is published too.
            ledger.save()?;
            let (had, size) = publish(ledger.reader().files.clone(), place).map_err(|error| {
                WriteError::Invalid(format!("not published to {place}: {error}"))
            })?;
            ledger.memory.has_published = true;
            let published = (had < size).then(|| format!("published {size} records to {place}"));
            Ok(Progress { routine: published.into_iter().collect(), ..Progress::default() })
        })
    }

    fn step(
        &mut self,
        name: &'static str,
        step: impl FnOnce(&mut Ledger, Services) -> Result<Progress, WriteError>,
    ) -> Result<(), WriteError> {
        let progress = match step(self.ledger, self.services) {
            Err(error) if error.stops_the_writer() => return Err(error),
            Err(error) => Progress::problem(error.to_string()),
            Ok(progress) => progress,
        };
        self.steps.push((name, progress));
        self.ledger.commit()?;
        (self.between)(self.ledger)
    }

    fn finish(self) -> Result<Ticked, WriteError> {
        let Self { ledger, services, steps, calls, .. } = self;
        let now = ledger.now();
        let mut progress = Progress::default();
        let mut left = BTreeMap::<&str, Progress>::new();
        for (name, step) in steps {
            progress.done.extend(step.done);
            progress.routine.extend(step.routine);
            let left = left.entry(name).or_default();
            left.problems = step.problems;
            left.waiting.extend(step.waiting);
            left.skipped.extend(step.skipped);
        }
        let mut news = Progress { done: progress.done.clone(), ..Progress::default() };
        for (name, step) in left {
            news.absorb(remember(&mut ledger.memory, name, &step, now));
            progress.absorb(step);
        }
        let mut overdue = status::of_writer(ledger)?;
        overdue.retain(|task| task.overdue.is_some());
        let origin = ledger.state().head.origin.clone();
        let unsent = alert::send(&origin, &overdue, &mut ledger.memory, services).err();
        let unsent = unsent.map(|error| Progress::problem(error.to_string())).unwrap_or_default();
        // With nothing to post, the end of this problem does not show that the webhook works.
        news.problems.extend(remember(&mut ledger.memory, "webhook", &unsent, now).problems);
        progress.absorb(unsent);
        ledger.save()?;
        Ok(Ticked { progress, news, overdue, calls })
    }
}

/// Keeps what a step has left undone, and returns what of that is news.
fn remember(memory: &mut Memory, step: &str, left: &Progress, now: Time) -> Progress {
    let before = memory.steps.remove(step).unwrap_or_default();
    let undone = Undone {
        failing_since: (!left.problems.is_empty()).then(|| before.failing_since.unwrap_or(now)),
        problems: left.problems.clone(),
        waiting: left.waiting.clone(),
        skipped: left.skipped.clone(),
    };
    let added = |before: &[String], now: &[String]| {
        now.iter().filter(|line| !before.contains(line)).cloned().collect()
    };
    let is_mended = before.failing_since.is_some() && undone.failing_since.is_none();
    let news = Progress {
        done: is_mended.then(|| format!("the {step} step works again")).into_iter().collect(),
        routine: Vec::new(),
        waiting: added(&before.waiting, &undone.waiting),
        skipped: added(&before.skipped, &undone.skipped),
        problems: added(&before.problems, &undone.problems),
    };
    if undone != Undone::default() {
        memory.steps.insert(step.into(), undone);
    }
    news
}
