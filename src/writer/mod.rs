//! A ledger that is open for writing, for a season or a personal record: its state, its settings and
//! its timestamps. What to write is decided above, in `maintainer` and `entrant`.

pub(crate) mod config;
pub(crate) mod headers;
mod index;
mod ledger;
pub(crate) mod listing;
pub(crate) mod memory;
mod missing_body;
mod opened;
pub(crate) mod stamp;
pub(crate) mod state_cache;
mod token;
pub(crate) mod upgrade;

pub(crate) use config::{Config, Services};
pub(crate) use ledger::{Ledger, WriteError, check_outside};
pub(crate) use memory::Pace;
pub(crate) use opened::Opened;
pub(crate) use state_cache::StateCache;

/// What a step did, and what it had to leave for a later run.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub(crate) done: Vec<String>,
    /// What was done and is no news, such as a poll that found nothing new.
    pub(crate) routine: Vec<String>,
    /// What is expected to take time, such as a calendar on its way to Bitcoin.
    pub(crate) waiting: Vec<String>,
    /// What was asked for and can no longer be done.
    pub(crate) skipped: Vec<String>,
    /// What should have worked and did not.
    pub(crate) problems: Vec<String>,
}

impl Progress {
    pub(crate) fn did(what: impl Into<String>) -> Self {
        Self { done: vec![what.into()], ..Self::default() }
    }

    pub(crate) fn problem(what: impl Into<String>) -> Self {
        Self { problems: vec![what.into()], ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        [&self.done, &self.routine, &self.waiting, &self.skipped, &self.problems]
            .iter()
            .all(|lines| lines.is_empty())
    }

    /// For work on the side, whose problems a later run makes up for.
    pub(crate) fn patient(mut self) -> Self {
        self.waiting.append(&mut self.problems);
        self
    }

    /// For a caller who asked for just what is still awaited.
    pub(crate) fn impatient(mut self) -> Self {
        self.problems.extend(
            (!self.waiting.is_empty())
                .then(|| "not finished yet; calendars take some hours, so try again then".into()),
        );
        self
    }

    /// For two passes over the same steps, which leave the same things undone.
    pub(crate) fn drop_repeats(&mut self) {
        for lines in [&mut self.waiting, &mut self.skipped, &mut self.problems] {
            let mut seen = std::collections::BTreeSet::new();
            lines.retain(|line| seen.insert(line.clone()));
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.done.extend(other.done);
        self.routine.extend(other.routine);
        self.waiting.extend(other.waiting);
        self.skipped.extend(other.skipped);
        self.problems.extend(other.problems);
    }
}
