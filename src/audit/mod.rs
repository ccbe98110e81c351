//! Replays a ledger or another arena's files, gathers the facts, and has `grade` grade them.

mod arenas;
mod compare;
mod ledger;
mod report;
mod ssa;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use arenas::{Missing, Temporal};
pub(crate) use ledger::LastReplay;
pub(crate) use report::{Item, Questions, Release, SeasonInfo, SourceReport};
pub use report::{Kind, Report};

use crate::{
    anchor::{HeaderError, HeaderSource, Proof, Run, judge},
    grade::{Bound, Existence, Policy},
    import::{FileError, Layout, Tree},
    input::toml::{self, TomlError},
    log::{LogError, SignedCheckpoint},
    model::{Hash, Time},
    record::Receipt,
    store::{
        Files,
        disk::{self, DiskError},
    },
};

pub(crate) enum Target {
    Ledger(Arc<dyn Files>),
    Foreign(Tree),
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
    /// Scores, forecasts and timelines.
    Forecasts,
    /// All about one question, with each step spelled out.
    Trail(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AuditError {
    #[error(transparent)]
    Headers(#[from] HeaderError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error("there is no season {0}; there are: {1}")]
    NoSeason(String, String),
    #[error("{0} is not a saved audit state, and is left as it is")]
    NotAState(PathBuf),
    #[error("a pinned log key, --since, --receipt and --state apply to a ledger, and this is none")]
    NotALedger,
    #[error("--temporal and --missing apply to SocietyBench's files; a season has its own rules")]
    NotSocietyBench,
}

/// What every part of an audit is handed.
pub(crate) struct Context<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) options: &'a Options,
    pub(crate) headers: Option<&'a dyn HeaderSource>,
}

pub(crate) fn run(target: &Target, context: &Context) -> Result<Report, AuditError> {
    let Context { policy, options, .. } = *context;
    let kind = if let Target::Ledger(_) = target { Kind::Ledger } else { Kind::Arena };
    let mut report = Report::new(kind, policy, options.now);
    match target {
        Target::Ledger(files) => ledger::audit(files, context, &mut report)?,
        Target::Foreign(tree) => {
            let for_ledgers = policy.log_key.is_some() || options.state.is_some();
            if for_ledgers || !options.held.is_empty() || !options.receipts.is_empty() {
                return Err(AuditError::NotALedger);
            }
            report.note_unused_files(options.withheld.values());
            foreign(tree.layout.name(), tree, &[], context, &mut report)?;
        }
    }
    if let Some(wanted) = &options.season {
        if !report.seasons.iter().any(|season| season.id == *wanted)
            && report.verdict() != crate::Verdict::Failed
        {
            let known: Vec<&str> = report.seasons.iter().map(|season| season.id.as_str()).collect();
            return Err(AuditError::NoSeason(wanted.clone(), known.join(", ")));
        }
        report.seasons.retain(|season| season.id == *wanted);
    }
    if (options.temporal.is_some() || options.missing.is_some())
        && !report.seasons.iter().any(|season| season.title == arenas::societybench::TITLE)
    {
        return Err(AuditError::NotSocietyBench);
    }
    report.finish(context);
    Ok(report)
}

/// Audits a foreign arena as the season `name`. `earlier` are its previous imports, oldest first.
fn foreign(
    name: &str,
    tree: &Tree,
    earlier: &[(u64, Tree)],
    context: &Context,
    report: &mut Report,
) -> Result<(), FileError> {
    let arena = match tree.layout {
        Layout::Ssa => return ssa::audit(name, tree, earlier, context, report),
        Layout::Hub => arenas::hub::audit(tree, report)?,
        Layout::ForecastBench => arenas::forecastbench::audit(tree, report)?,
        Layout::SocietyBench => arenas::societybench::audit(tree, context.options, report)?,
        Layout::Probabilities => arenas::probabilities::audit(tree, report)?,
    };
    arena.enter(name, tree, context.options, report);
    Ok(())
}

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

impl Policy {
    pub(crate) fn read(path: &Path) -> Result<Self, TomlError> {
        let mut policy: Self = toml::read(path)?;
        policy.bitcoin.relative_to(disk::parent(path));
        Ok(policy)
    }
}

impl Options {
    /// Whether a season is among those being audited.
    fn wants(&self, season: &str) -> bool {
        self.season.as_ref().is_none_or(|wanted| wanted == season)
    }
}

impl Keep {
    fn wants(&self, question: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Trail(wanted) => wanted == question,
            _ => true,
        }
    }

    /// What stays of a case.
    fn trim(&self, mut case: crate::evidence::Case) -> Option<crate::evidence::Case> {
        if *self == Self::Scores {
            case.entries
                .iter_mut()
                .for_each(|entry| (entry.forecast, entry.trail) = (None, Vec::new()));
        }
        self.wants(&case.id).then_some(case)
    }
}
