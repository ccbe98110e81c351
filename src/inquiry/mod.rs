//! What an audit is asked, and the report that it fills. Ledgers and other arenas share both.

mod arena;
pub(crate) mod compare;
mod filter;
mod report;

use std::{
    any::Any,
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

pub(crate) use arena::{ArenaOptions, DayRule, Rescoring};
pub(crate) use filter::Filter;
pub(crate) use report::{
    Content, Item, Listed, Questions, Release, SeasonInfo, SourceReport, Stage, StampedFile,
};
pub use report::{Kind, Report};

use crate::{
    anchor::{HeaderSource, Proof, Run, judge},
    grade::{Bound, Existence, Policy},
    log::SignedCheckpoint,
    model::{Hash, Time},
    record::Receipt,
};

/// What every part of an audit is handed.
pub(crate) struct Context<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) options: &'a Options,
    pub(crate) headers: Option<&'a dyn HeaderSource>,
}

/// What to audit, and how deeply.
#[derive(Default)]
pub(crate) struct Options {
    /// The auditor's clock.
    pub(crate) now: Time,
    pub(crate) season: Option<String>,
    /// Check openings by hash instead of decrypting.
    pub(crate) quick: bool,
    pub(crate) keep: Keep,
    /// The questions that the caller will look at. An arena may leave the others unread.
    pub(crate) filter: Filter,
    pub(crate) rescoring: Rescoring,
    /// The caller prints no findings, so a long search that can change no score is left out.
    pub(crate) figures_only: bool,
    /// The caller looks at one board of all that passes `filter`, and at no other question.
    pub(crate) one_board: bool,
    pub(crate) arena: ArenaOptions,
    /// Checkpoints that the auditor kept, each with the time at which they got it.
    pub(crate) held: Vec<(SignedCheckpoint, Option<Time>)>,
    pub(crate) receipts: Vec<Receipt>,
    /// Files that hold the bodies of private or taken-down snapshots.
    pub(crate) withheld: BTreeMap<Hash, PathBuf>,
    /// Where the auditor's own state is read from and saved to.
    pub(crate) state: Option<PathBuf>,
    /// The same in memory, for a caller that audits one ledger with the same options again and again.
    pub(crate) last_replay: Option<Arc<LastReplay>>,
    /// SocietyBench's rules, where they are to differ from those of its leaderboard.
    pub(crate) temporal: Option<Temporal>,
    pub(crate) missing: Option<Missing>,
}

/// How much of each question stays in the report. A verdict needs none, and memory stays flat.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Keep {
    #[default]
    Nothing,
    Scores,
    /// Scores, and what it takes to work them out again under a "what if".
    WhatIf,
    /// Scores, forecasts and timelines.
    Forecasts,
    /// All about one question, with each step spelled out.
    Trail(String),
}

/// How SocietyBench scores a date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Temporal {
    /// The leaderboard's: how much of the bucket is as near as the guess
    #[default]
    DayMiss,
    /// The project page's: the error in days against that of the bucket's midpoint
    DayError,
}

/// What SocietyBench makes of a missing answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Missing {
    /// The leaderboard's: it is left out
    #[default]
    Skip,
    /// It counts as 0.5, or as the midpoint of the answer's bucket
    Impute,
}

/// Where the audit of a ledger leaves its replay for the next one, which alone knows the type.
#[derive(Default)]
pub(crate) struct LastReplay(pub(crate) Mutex<Option<Box<dyn Any + Send>>>);

impl Context<'_> {
    /// What a timestamp shows of bytes that it is known to cover.
    pub(crate) fn existence(&self, proof: &Proof, supplied: &[Run]) -> Existence {
        Bound::stamped(&judge(
            proof,
            supplied,
            self.headers,
            &self.policy.bitcoin,
            self.options.now,
        ))
    }
}

impl Options {
    /// Whether a season is among those being audited.
    pub(crate) fn wants(&self, season: &str) -> bool {
        self.season.as_ref().is_none_or(|wanted| wanted == season)
    }
}

impl Keep {
    pub(crate) fn wants(&self, question: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Trail(wanted) => wanted == question,
            _ => true,
        }
    }

    /// What stays of a case.
    pub(crate) fn trim(&self, mut case: crate::evidence::Case) -> Option<crate::evidence::Case> {
        if *self == Self::Scores {
            case.entries.iter_mut().for_each(|entry| {
                (entry.forecast, entry.notes, entry.trail) = (None, None, Vec::new())
            });
        }
        self.wants(&case.id).then_some(case)
    }
}
