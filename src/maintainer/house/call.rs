//! One house entrant's program at work, with all that it needs and no ledger.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{Failure, Failures};
use crate::{
    clock::Clock,
    entrant::{
        kept::Kept,
        open_question::{Checked, OpenQuestion},
        program::{Program, ProgramError},
        seal::SealError,
    },
    input::json,
    log::SecretKey,
    model::{Id, Time},
    proof::Carried,
    store::disk,
    writer::memory::Backoff,
};

pub(crate) struct Call {
    pub(crate) entrant: Id,
    pub(super) key: SecretKey,
    pub(super) program: Program,
    pub(super) tasks: Vec<Task>,
    /// Of any question. The call ends then, since its caller may be the only one who locks.
    pub(super) next_lock: Time,
    /// The folder for its answers.
    pub(super) waiting: PathBuf,
    pub(super) failures: Failures,
    pub(super) failures_path: PathBuf,
    /// Locked for as long as the call lasts.
    pub(super) _turn: File,
}

pub(super) struct Task {
    pub(super) question: OpenQuestion,
    pub(super) record: Carried,
    pub(super) sequence: u32,
}

/// Runs the entrants' programs side by side, each on one question at a time.
pub(crate) fn call_all(calls: Vec<Call>, clock: &(dyn Clock + Send)) {
    let bar =
        crate::progress::bar(calls.iter().map(|call| call.tasks.len() as u64).sum(), "forecasts");
    std::thread::scope(|scope| {
        for call in calls {
            scope.spawn(|| call.run(clock, || bar.inc(1)));
        }
    });
}

/// When the answer in a waiting file was given. Any other file has no such name.
pub(super) fn arrival(path: &Path) -> Option<Time> {
    let name = path.file_name()?.to_str().filter(|name| name.ends_with(".json"))?;
    Some(Time::from_unix(name.split_once('.')?.0.parse().ok()?))
}

impl Call {
    fn run(mut self, clock: &dyn Clock, step: impl Fn()) {
        let left = self.next_lock.since(clock.now()).clamp(0, u32::MAX.into()).unsigned_abs();
        let end = Instant::now() + Duration::from_secs(left);
        for task in std::mem::take(&mut self.tasks) {
            let id = task.question.state.question.id.clone();
            let answered = self.program.ask(&task.question, Some(end));
            // The rest is left to the next run, so that a program that hangs costs one question's time.
            let is_stuck = matches!(answered, Err(ProgramError::TimedOut(_)));
            let kept = match answered {
                Err(ProgramError::Stopped) => break,
                Err(error) => Err(error.to_string()),
                Ok(answer) => {
                    self.keep(task, answer, clock.now()).map_err(|error| error.to_string())
                }
            };
            let earlier = self.failures.0.remove(&id).map(|failure| failure.backoff);
            if let Err(why) = kept {
                let backoff = Backoff::after(earlier, clock.now());
                self.failures.0.insert(id, Failure { why, backoff });
            }
            step();
            if is_stuck {
                break;
            }
        }
        // Without this file, `status` still sees that the answers are missing.
        let _ = disk::place(&self.failures_path, &json::pretty(&self.failures), None);
    }

    fn keep(&self, task: Task, answer: Checked, now: Time) -> Result<(), SealError> {
        let Task { question, record, sequence } = task;
        let kept = Kept::seal(&question, record, (&self.entrant, &self.key), sequence, answer)?;
        let name = format!("{}.{}.{}.json", now.unix(), self.entrant, question.state.index);
        disk::make_private_folder(&self.waiting)?;
        Ok(disk::write(&self.waiting.join(name), &json::pretty(&kept))?)
    }
}
