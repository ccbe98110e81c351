//! Calling the programs of house entrants. `tick` prepares the calls while it holds the ledger, and
//! they run once it has let go, so that none can hold up a lock. Each answer is sealed at once and
//! waits in a file, which whoever next writes takes in before locking.

mod call;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    num::NonZeroU16,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use self::call::Task;
pub(crate) use self::call::{Call, call_all};
use super::intake;
use crate::{
    entrant::{
        kept::Kept,
        open_question::OpenQuestion,
        program::{Environment, Program},
        sealed_file::SealedFile,
    },
    input::json,
    log::SecretKey,
    model::{Id, Time, text::count, time::HOUR},
    proof::Carried,
    season::{MAX_SUBMISSIONS, QuestionState, State},
    store::disk::{self, DiskError},
    writer::{
        Ledger, Progress, Services, WriteError, config::House, memory::Backoff,
        state_cache::CacheError,
    },
};

const MAX_FAILURES_FILE: u64 = 16 << 20;

/// Why one entrant's program has given no answer, by question.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Failures(BTreeMap<Id, Failure>);

#[derive(Serialize, Deserialize)]
struct Failure {
    why: String,
    backoff: Backoff,
}

pub(super) fn usual_key(ledger: &Ledger, entrant: &Id) -> PathBuf {
    ledger.private("house").join(format!("{entrant}.key"))
}

/// Adds a call for each house entrant that has questions to answer, and is not at work already.
pub(super) fn prepare(
    ledger: &mut Ledger,
    services: Services,
    calls: &mut Vec<Call>,
) -> Result<Progress, WriteError> {
    let all = &services.config.house;
    ledger.memory.house = all.iter().map(|house| (house.id.clone(), house.hours_before)).collect();
    if ledger.memory.house.len() < all.len() {
        return Err(WriteError::Invalid("the settings have two [[house]] with one id".into()));
    }
    let mut progress = Progress::default();
    for house in all {
        let Some(turn) = take_turn(&ledger.log.work, &house.id)? else {
            progress.waiting.push(format!("the program of {} is still at work", house.id));
            continue;
        };
        // Only now has an earlier call left all its answers.
        progress.absorb(take_in(ledger)?);
        match call(ledger, house, turn) {
            Ok(call) => calls.extend(call),
            Err(error) if error.stops_the_writer() => return Err(error),
            Err(error) => progress.problems.push(format!("{} is not called: {error}", house.id)),
        }
    }
    Ok(progress)
}

/// A problem for each house entrant whose program has failed on a question that is still open.
pub(super) fn failures(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    ledger.cache.live()?;
    let now = ledger.now();
    let problems = services.config.house.iter().filter_map(|house| {
        let owed = owed(ledger.state(), &house.id, house.hours_before, now);
        let failures = Failures::load(&ledger.log.work, &house.id);
        let why = failures.first_why(&owed)?;
        Some(no_answer(&house.id) + why)
    });
    Ok(Progress { problems: problems.collect(), ..Progress::default() })
}

/// How the problem of an entrant's failed program starts.
pub(super) fn no_answer(entrant: &Id) -> String {
    format!("the program of {entrant} gave no answer: ")
}

/// Logs the answers that are waiting, and keeps their salts beside the entrants' keys.
pub(super) fn take_in(ledger: &mut Ledger) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    let mut waiting = Vec::new();
    for path in disk::list(&waiting_folder(ledger))? {
        let Some(arrived) = call::arrival(&path) else { continue };
        match Kept::read(&path) {
            Ok(kept) => waiting.push((path, arrived, kept)),
            Err(error) => progress.problems.push(error.to_string()),
        }
    }
    if waiting.is_empty() {
        return Ok(progress);
    }
    let deliveries = waiting.iter().map(|(_, arrived, kept)| {
        let submissions = vec![kept.submission.clone()];
        SealedFile { submissions, ..SealedFile::new(kept.ledger) }.deliver(*arrived)
    });
    let replies = intake::accept(ledger, deliveries.collect())?;
    let mut taken = BTreeMap::<&Id, usize>::new();
    for ((path, _, kept), reply) in waiting.iter().zip(replies) {
        let entrant = &kept.submission.entrant;
        *taken.entry(entrant).or_default() += reply.receipts.len();
        progress.skipped.extend(reply.progress(entrant).problems);
        let folder = ledger.private("house").join(format!("{entrant}.key.kept"));
        disk::make_private_folder(&folder)?;
        disk::rename(path, &kept.path(&folder))?;
    }
    let taken = taken.into_iter().filter(|(_, number)| *number > 0);
    progress
        .done
        .extend(taken.map(|(id, number)| format!("{id} answered {}", count(number, "question"))));
    Ok(progress)
}

/// The open questions that a house entrant has not answered since their histories last changed,
/// soonest lock first. The state must hold the live questions.
pub(super) fn owed<'a>(
    state: &'a State,
    entrant: &Id,
    hours_before: Option<NonZeroU16>,
    now: Time,
) -> Vec<&'a QuestionState> {
    let live = state.head.live.iter().filter_map(|id| state.frozen(id));
    let open = live.filter(|(question, rules)| {
        question.is_taking()
            && (called_from(question, hours_before)..question.question.lock).contains(&now)
            && question.bars(entrant, rules).is_none()
    });
    let is_owed = |question: &&QuestionState| {
        let filed = question.filed.get(entrant).map_or(&[][..], Vec::as_slice);
        filed.len() < MAX_SUBMISSIONS
            && filed.last().is_none_or(|last| Some(last.mark.index) < question.history)
    };
    let mut owed: Vec<_> = open.map(|(question, _)| question).filter(is_owed).collect();
    owed.sort_by_key(|question| question.question.lock);
    owed
}

pub(super) fn called_from(question: &QuestionState, hours_before: Option<NonZeroU16>) -> Time {
    let lock = question.question.lock;
    let from = hours_before.map(|hours| lock.plus(-i64::from(hours.get()) * HOUR));
    from.unwrap_or_default().max(question.frozen)
}

impl Failures {
    /// A damaged file is as good as none.
    pub(super) fn load(work: &Path, entrant: &Id) -> Self {
        let bytes = disk::read(&Self::path(work, entrant), MAX_FAILURES_FILE).unwrap_or_default();
        json::typed(&bytes).unwrap_or_default()
    }

    pub(super) fn first_why(&self, questions: &[&QuestionState]) -> Option<&str> {
        questions.iter().find_map(|state| Some(&*self.0.get(&state.question.id)?.why))
    }

    fn path(work: &Path, entrant: &Id) -> PathBuf {
        work.join("house").join(format!("{entrant}.json"))
    }
}

fn call(ledger: &mut Ledger, house: &House, turn: File) -> Result<Option<Call>, WriteError> {
    let key = key(ledger, house)?;
    if let Some(name) = house.env.iter().find(|name| std::env::var_os(name).is_none()) {
        return Err(WriteError::Invalid(format!("its variable {name} is not set")));
    }
    let live = ledger.cache.live()?;
    ledger.commit()?;
    let now = ledger.now();
    let state = ledger.state();
    let mut owed = owed(state, &house.id, house.hours_before, now);
    let mut failures = Failures::load(&ledger.log.work, &house.id);
    failures.0.retain(|id, _| owed.iter().any(|each| each.question.id == *id));
    let failure = |each: &QuestionState| failures.0.get(&each.question.id);
    owed.retain(|each| failure(each).is_none_or(|failure| failure.backoff.is_over(now)));
    // A question that it hangs on must not keep it from the others.
    owed.sort_by_key(|each| failure(each).map(|failure| failure.backoff.last));
    if owed.is_empty() {
        return Ok(None);
    }
    let indexes: BTreeSet<u64> = owed.iter().map(|each| each.index).collect();
    let mut records = Carried::read_all(ledger.reader(), &indexes).map_err(CacheError::from)?;
    let task = |each: &QuestionState| {
        let last = each.filed.get(&house.id).and_then(|filed| filed.last());
        Some(Task {
            question: OpenQuestion::of(state, &each.question.id)?,
            record: records.remove(&each.index)?,
            sequence: last.map_or(1, |last| last.sequence.saturating_add(1)),
        })
    };
    let open = live.iter().filter_map(|id| state.questions.get(id)).filter(|each| each.is_taking());
    let next_lock = open.map(|each| each.question.lock).filter(|lock| *lock > now).min();
    let mut program = Program::new(house.run.clone(), house.timeout_seconds, house.retries);
    program.folder = Some(house.folder.clone());
    program.environment = Environment::Only(house.env.clone());
    disk::make_private_folder(&ledger.private(""))?;
    Ok(Some(Call {
        entrant: house.id.clone(),
        key,
        program,
        tasks: owed.into_iter().filter_map(task).collect(),
        next_lock: next_lock.unwrap_or(Time::MAX),
        waiting: waiting_folder(ledger),
        failures,
        failures_path: Failures::path(&ledger.log.work, &house.id),
        _turn: turn,
    }))
}

/// An audit must know that the operator holds it, so the entrant must be registered as the house's.
fn key(ledger: &Ledger, house: &House) -> Result<SecretKey, WriteError> {
    let id = &house.id;
    let registered = ledger.state().head.entrants.get(id).filter(|state| state.entrant.house);
    let registered = registered.ok_or_else(|| {
        WriteError::Invalid("it is not registered as a house entrant; see `season register`".into())
    })?;
    let path = house.key_file.clone().unwrap_or_else(|| usual_key(ledger, id));
    let key = SecretKey::read(&path).map_err(|error| {
        WriteError::Invalid(format!("{error}; give its key_file in the settings"))
    })?;
    if registered.key != Some(key.public()) {
        return Err(WriteError::Invalid(format!("{} is not its key in force", path.display())));
    }
    Ok(key)
}

/// `None` while another process is calling this entrant's program.
fn take_turn(work: &Path, entrant: &Id) -> Result<Option<File>, DiskError> {
    let path = work.join("house").join(format!("{entrant}.lock"));
    disk::make_folder(disk::parent(&path))?;
    let file = File::create(&path).map_err(DiskError::at(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        Err(std::fs::TryLockError::Error(error)) => Err(DiskError::at(&path)(error)),
    }
}

fn waiting_folder(ledger: &Ledger) -> PathBuf {
    ledger.private("house").join("waiting")
}
