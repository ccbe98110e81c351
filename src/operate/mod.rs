//! The writer's side: each step that a maintainer, an entrant or a witness takes.

mod answer_key;
pub(crate) mod answers;
pub(crate) mod ask;
mod best_stamp;
pub(crate) mod book;
pub(crate) mod bucket;
pub(crate) mod capture;
pub(crate) mod config;
mod cosign;
pub(crate) mod entrant;
mod inbox;
mod index;
mod intake;
pub(crate) mod ledger;
pub(crate) mod mirror;
mod missing_body;
pub(crate) mod parcel;
pub(crate) mod play;
pub(crate) mod prove;
pub(crate) mod publish;
pub(crate) mod serve;
pub(crate) mod setup;
pub(crate) mod solo;
pub(crate) mod stamp;
pub(crate) mod status;
pub(crate) mod tick;
pub(crate) mod witness;

pub(crate) use book::Book;
pub(crate) use config::{Config, Services};
pub(crate) use ledger::{Ledger, WriteError};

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
