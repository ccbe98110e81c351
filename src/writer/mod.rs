//! A ledger that is open for writing, for a season or a personal record: its state, its settings and
//! its timestamps. What to write is decided above, in `maintainer` and `entrant`.

pub(crate) mod config;
pub(crate) mod headers;
mod index;
mod ledger;
mod missing_body;
pub(crate) mod stamp;
pub(crate) mod state_cache;

pub(crate) use config::{Config, Services};
pub(crate) use ledger::{Ledger, WriteError};
pub(crate) use state_cache::{Opened, StateCache};

/// What a step did, and what it had to leave for a later run.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub(crate) done: Vec<String>,
    /// What is expected to take time, such as a calendar on its way to Bitcoin.
    pub(crate) waiting: Vec<String>,
    /// What should have worked and did not.
    pub(crate) problems: Vec<String>,
}

impl Progress {
    pub(crate) fn did(what: impl Into<String>) -> Self {
        Self { done: vec![what.into()], ..Self::default() }
    }

    /// For a caller who asked for just what is still awaited.
    pub(crate) fn impatient(mut self) -> Self {
        self.problems.extend(
            (!self.waiting.is_empty())
                .then(|| "not finished yet; calendars take some hours, so try again then".into()),
        );
        self
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.done.extend(other.done);
        self.waiting.extend(other.waiting);
        self.problems.extend(other.problems);
    }
}
