//! What is next, and what a person must see to. Most of it follows from the ledger alone. The rest is
//! what the writer remembers, and is known only beside its work folder.

use std::{fmt, path::Path};

use serde_json::{Value, json};

use super::{
    house::{self, Failures},
    lifecycle::half_window,
    markets, schedule,
};
use crate::{
    fetch::Schedule,
    grade::intact,
    log::writer::{beside, unheld},
    model::{
        Date, Time,
        text::{count, excerpt},
        time::{DAY, HOUR},
    },
    record::{Oracle, Outcome, Rules},
    season::{Archive, QuestionState, State},
    writer::{
        Ledger, Opened, StateCache,
        memory::{Memory, Refusal},
        state_cache::CacheError,
    },
};

/// How late a step of `tick` may be before a person should look.
const GRACE: i64 = HOUR;
/// How long a calendar may take.
const ANCHOR_GRACE: i64 = 2 * DAY;

pub(crate) struct Task {
    pub(crate) due: Time,
    pub(crate) subject: String,
    pub(crate) step: String,
    /// What a person should do, once it is overdue.
    pub(crate) overdue: Option<String>,
}

struct Tasks {
    now: Time,
    list: Vec<Task>,
}

/// The tasks of the ledger at `place`. Whatever keeps its writer from writing comes first.
pub(crate) fn of(opened: &mut Opened, place: &Path, now: Time) -> Result<Vec<Task>, CacheError> {
    let work = beside(place, "work");
    let memory = Memory::load(&work);
    let mut first = Tasks { now, list: Vec::new() };
    // With a journal there, a commit is under way or is about to be finished.
    let lost = unheld(&work, &opened.reader).ok().flatten();
    if let Some(size) = lost.filter(|_| !work.join("journal").exists()) {
        let advice = format!(
            "this machine has signed {}, and this copy has only {}; run `foreseal mirror COPY {}`, \
             where COPY is the folder or URL of a current copy",
            count(size, "record"),
            opened.reader.size(),
            place.display()
        );
        first.at_once("catch up", "the ledger", now, advice);
        // What an old copy shows as due may be long done.
        return Ok(first.list);
    }
    let newest = opened.cache.state.head.time;
    if intact::is_ahead(newest, now) {
        let advice = format!("the last record is dated {newest}; set the clock right, or wait");
        first.at_once("write", "the clock", now, advice);
    }
    let root = Some(opened.reader.checkpoint.root);
    let standing = memory.refusal.iter().filter(|refusal| refusal.root == root);
    if first.list.is_empty() {
        first.list.extend(standing.map(refusal));
    }
    first.list.extend(all(&mut opened.cache, &memory, &work, now)?);
    Ok(first.list)
}

pub(super) fn of_writer(ledger: &mut Ledger) -> Result<Vec<Task>, CacheError> {
    let now = ledger.now();
    all(&mut ledger.cache, &ledger.memory, &ledger.log.work, now)
}

pub(super) fn refusal(refusal: &Refusal) -> Task {
    let overdue = Some(refusal.why.clone());
    Task { due: refusal.since, subject: "the ledger".into(), step: "write".into(), overdue }
}

/// Soonest first.
fn all(
    cache: &mut StateCache,
    memory: &Memory,
    work: &Path,
    now: Time,
) -> Result<Vec<Task>, CacheError> {
    let mut tasks = Tasks { now, list: Vec::new() };
    for id in cache.live()? {
        let Some((question, rules)) = cache.state.frozen(&id) else { continue };
        tasks.next_step(&cache.state, question, rules);
        tasks.anchor(&cache.state, question, rules);
    }
    tasks.stamps(&cache.state);
    let sources: Vec<_> = cache.state.head.sources.iter().cloned().collect();
    sources.iter().try_for_each(|id| cache.recall_source(id))?;
    tasks.sources(&cache.state);
    tasks.rounds(&cache.state);
    tasks.house(&cache.state, memory, work);
    tasks.remembered(memory);
    tasks.list.sort_by(|a, b| (a.due, &a.subject).cmp(&(b.due, &b.subject)));
    Ok(tasks.list)
}

impl Tasks {
    fn next_step(&mut self, all: &State, state: &QuestionState, rules: &Rules) {
        let question = &state.question;
        let id = &question.id;
        let tick = "run `foreseal tick`";
        if state.manifest.is_none() {
            let late = question.lock.plus(GRACE);
            let late = half_window(state, rules).map_or(late, |half| half.min(late));
            return self.add("lock", id, question.lock, late, tick);
        }
        if let Some(opens) = state.opens_at(rules).filter(|_| !state.is_open()) {
            let advice = "run `foreseal tick`, and check the drand relays";
            return self.add("open", id, opens, opens.plus(GRACE), advice);
        }
        if let Some((mark, resolution)) = &state.resolution
            && matches!(resolution.outcome, Outcome::Answer(_))
        {
            return self.add("score", id, mark.time, mark.time.plus(GRACE), tick);
        }
        if let Oracle::Hand { .. } = question.oracle {
            let advice = format!(
                "read its answer, and give it with `foreseal season resolve LEDGER --question {id} --answer ...`"
            );
            let late = question.release.plus(DAY).min(question.resolve_by);
            return self.add("resolve", id, question.release, late, advice);
        }
        if let Some((wanted, stated)) =
            near_miss(all, state).filter(|_| all.lapsed(state).is_none())
        {
            let advice = format!(
                "it waits for {wanted}, and its source has stated {stated}. If that is the one, run \
                 `foreseal season amend LEDGER {id} --period {stated} --reason ...` before {}; an \
                 audit shows that. With next_release = true, later questions need no such help",
                question.resolve_by
            );
            return self.at_once("resolve", id, question.release, advice);
        }
        let advice = if question.oracle == Oracle::Panel {
            "ask the panel for its votes, or annul it"
        } else if all.lapsed(state).is_some() {
            "nothing was released in time; `foreseal tick` annuls it"
        } else {
            "check its source, then amend or annul it. If the source is gone, `season annul --reason no-release` does that from resolve_by on"
        };
        self.add("resolve", id, question.release, question.resolve_by, advice);
    }

    /// At half its window a lock can still be saved, by another calendar or by a witness.
    fn anchor(&mut self, all: &State, state: &QuestionState, rules: &Rules) {
        let unanchored = state.manifest.filter(|mark| mark.index >= all.head.anchored());
        let Some((manifest, half)) = unanchored.zip(half_window(state, rules)) else { return };
        if self.now > half {
            let advice = format!(
                "its lock must be in Bitcoin by {}. `foreseal tick --json` says what that waits \
                 for. If it is the calendars, add another to the settings, and run `tick` again",
                state.anchor_by(rules)
            );
            self.at_once("anchor", &state.question.id, manifest.time, advice);
        }
    }

    fn stamps(&mut self, State { head, .. }: &State) {
        let pending = head.stamps.range(head.anchored() + 1..);
        if let Some((_, oldest)) = pending.clone().next() {
            let subject = count(pending.count(), "pending stamp");
            let advice = "check the calendars and the source of headers";
            self.add("upgrade", subject, oldest.since, oldest.since.plus(ANCHOR_GRACE), advice);
        }
        if head.stamped() < head.unstamped {
            let advice = "run `foreseal tick`, and check the calendars";
            let owed = head.owed_since;
            self.add("stamp", "the checkpoint", owed, owed.plus(GRACE), advice);
        }
    }

    fn sources(&mut self, state: &State) {
        for (id, archive) in &state.sources {
            let read = archive.own.polls.last().map(|poll| poll.time);
            // A reader that lacks a body cannot tell whether the source is readable.
            let is_judged = archive.waiting > 0 && archive.own.withheld.is_empty();
            if is_judged && archive.own.last_poll > read {
                let waiting = state
                    .questions
                    .values()
                    .filter(|each| each.question.sources().any(|source| source == id));
                let since =
                    read.or_else(|| waiting.map(|each| each.frozen).min()).unwrap_or_default();
                let advice = "its polls fail or cannot be read; see `foreseal log`";
                self.add("capture", id, since, since.plus(DAY), advice);
            }
            self.missing_days(state, archive);
        }
    }

    /// A day that no question needs is only named. Once the source has failed to give it for a week,
    /// it is taken for a day that the source does not have.
    fn missing_days(&mut self, state: &State, archive: &Archive) {
        let recent = self.now.date().plus(-i64::from(Schedule::default().catch_up_days));
        for day in schedule::missing(state, archive, self.now) {
            let source = &archive.source;
            let subject = format!("{}/{}", source.id, source.day_named_on(day.due));
            let missed = day.due.plus(1).start();
            match day.needed_by {
                Some(question) => {
                    let advice = format!(
                        "this day is missing, and {question} needs it. `foreseal tick` asks for it, \
                         unless catch_up_days is 0; `foreseal log` shows why that fails"
                    );
                    self.add("catch up", subject, missed, missed.plus(GRACE), advice);
                }
                // The source may have left the sources file.
                None if archive.own.last_poll < Some(missed) => {}
                None if day.due >= recent || !archive.days.tried.contains_key(&day.due) => {
                    self.add("catch up", subject, missed, Time::MAX, "")
                }
                None => {}
            }
        }
    }

    fn rounds(&mut self, state: &State) {
        for (id, season, pick) in markets::picking(state) {
            let newest = season.rounds.newest.as_ref();
            let frozen = newest.filter(|round| round.owed.is_empty()).map(|round| round.lock);
            let Some(lock) = pick.next_lock(frozen.unwrap_or_default().max(self.now)) else {
                continue;
            };
            let opens = pick.opens(lock);
            let advice = format!(
                "its markets must be frozen before {lock}; run `foreseal tick`, and check the source {}",
                pick.source
            );
            self.add("pick", id, opens, halfway_or_grace(opens, lock), advice);
        }
    }

    /// An answer on an older history is still an answer, so it is listed only if a call has failed.
    fn house(&mut self, state: &State, memory: &Memory, work: &Path) {
        for (entrant, hours_before) in &memory.house {
            let mut missing = house::owed(state, entrant, *hours_before, self.now);
            let failures = Failures::load(work, entrant);
            missing.retain(|each| {
                !each.filed.contains_key(entrant) || failures.first_why(&[each]).is_some()
            });
            let Some(first) = missing.first() else { continue };
            let lock = first.question.lock;
            let others = match missing.len() - 1 {
                0 => String::new(),
                more => format!(", and {}", count(more, "other question")),
            };
            let renewed =
                if first.filed.contains_key(entrant) { "the newest history of " } else { "" };
            let lacks = format!(
                "it has not answered {renewed}{}, which locks at {lock}{others}",
                first.question.id
            );
            match failures.first_why(&missing) {
                Some(why) => self.at_once("forecast", entrant, lock, format!("{lacks}: {why}")),
                None => {
                    let late = halfway_or_grace(house::called_from(first, *hours_before), lock);
                    let advice = format!("{lacks}; `foreseal tick` calls its program");
                    self.add("forecast", entrant, lock, late, advice);
                }
            }
        }
    }

    fn remembered(&mut self, memory: &Memory) {
        for (url, witness) in &memory.witnesses {
            let Some(failure) = &witness.failure else { continue };
            let since = failure.backoff.since;
            let advice = format!("{}; ask its operator, or take it off the list", failure.why);
            match failure.is_refusal {
                true => self.at_once("cosign", url, since, advice),
                false => self.add("cosign", url, since, since.plus(GRACE), advice),
            }
        }
        for (step, undone) in &memory.steps {
            let problems: Vec<_> =
                undone.problems.iter().filter(|line| !self.is_listed(step, line)).collect();
            let (Some(since), [first, others @ ..]) = (undone.failing_since, &problems[..]) else {
                continue;
            };
            let subject = count(problems.len(), "problem");
            let advice = match others.len() {
                0 => excerpt(first, 600),
                more => {
                    format!("{}; `foreseal tick --json` shows {more} more", excerpt(first, 600))
                }
            };
            match step.as_str() {
                // These are mistakes and refusals, which no waiting mends.
                "ask" | "pick" | "house" | "sources" | "lock" | "resolve" | "score" => {
                    self.at_once(step, subject, since, advice)
                }
                "compare" | "inbox" | "publish" => {
                    self.add(step, subject, since, since.plus(GRACE), advice)
                }
                "capture" => self.add(step, subject, since, since.plus(DAY), advice),
                // The ledger itself shows when the others are late.
                _ => {}
            }
        }
    }

    /// Whether the ledger itself has already shown this source to be overdue.
    fn is_listed(&self, step: &str, problem: &str) -> bool {
        let subject = problem.split_once(": ").map(|(subject, _)| subject);
        let is_it = |task: &Task| task.step == step && Some(&*task.subject) == subject;
        self.list.iter().any(|task| is_it(task) && task.overdue.is_some())
    }

    fn add(
        &mut self,
        step: &str,
        subject: impl ToString,
        due: Time,
        late: Time,
        advice: impl Into<String>,
    ) {
        let overdue = (self.now > late).then(|| advice.into());
        self.list.push(Task { due, subject: subject.to_string(), step: step.into(), overdue });
    }

    fn at_once(
        &mut self,
        step: &str,
        subject: impl ToString,
        due: Time,
        advice: impl Into<String>,
    ) {
        let overdue = Some(advice.into());
        self.list.push(Task { due, subject: subject.to_string(), step: step.into(), overdue });
    }
}

fn halfway_or_grace(from: Time, lock: Time) -> Time {
    from.plus(GRACE.min(lock.since(from) / 2))
}

/// The period that a question waits for, and the nearest that its source has stated in its place
/// since the lock. That is one nearer to it than to its own predecessor, or any later one.
fn near_miss(all: &State, state: &QuestionState) -> Option<(Date, Date)> {
    let feed = state.question.feed()?;
    let own = &all.sources.get(&feed.source)?.own;
    let period = feed.period.as_ref().filter(|period| own.first(period).is_none())?;
    let wanted: Date = period.parse().ok()?;
    let days = own.periods.iter().rev().filter_map(|(period, values)| {
        Some((period.parse::<Date>().ok()?, values.first()?.seen > state.question.lock))
    });
    let pairs = days.clone().zip(days.skip(1)).take_while(|((_, is_new), _)| *is_new);
    let near = pairs.filter(|((day, _), (before, _))| 2 * wanted.since(*day) < day.since(*before));
    Some((wanted, near.map(|((day, _), _)| day).min_by_key(|day| day.since(wanted).abs())?))
}

impl Task {
    /// Names a task for as long as it stands. A subject that is a count changes meanwhile.
    pub(super) fn key(&self) -> String {
        let subject = self.subject.split_once(' ').map_or(&*self.subject, |_| "");
        format!("{} {subject}", self.step)
    }

    pub(crate) fn json(&self) -> Value {
        let Self { due, subject, step, overdue } = self;
        json!({ "due": due.to_string(), "step": step, "subject": subject, "advice": overdue })
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = self.overdue.as_deref().unwrap_or_default();
        write!(f, "{} ({}): {advice}", self.step, self.subject)
    }
}
