//! Replays a ledger, gathers the facts, and has `grade` grade them. Any other target goes to `arenas`.

mod ledger;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use crate::inquiry::{
    Context, Item, Keep, LastReplay, Options, Questions, Release, SeasonInfo, SourceReport,
};
pub use crate::inquiry::{Kind, Report};
use crate::{
    anchor::HeaderError,
    arenas::{self, FileError, Tree},
    board::Style,
    evidence::Code,
    grade::Policy,
    input::toml::{self, TomlError},
    log::LogError,
    store::{
        Files,
        disk::{self, DiskError},
    },
};

pub(crate) enum Target {
    Ledger(Arc<dyn Files>),
    Foreign(Tree),
    /// Folders of timestamped files, or such files and their proofs.
    Stamped(Vec<PathBuf>),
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
    #[error("--log-scale, --target-date and --published apply to a hub, and this is none")]
    NotAHub,
    #[error("--baseline applies to a hub or a table of probabilities; this has its own rules")]
    NoBaseline,
    #[error(
        "--at-deadline needs a hub or ForecastBench, as the top of a whole git clone \
         whose rounds have deadlines; `foreseal verify` says what this shows about time"
    )]
    NotDated,
}

pub(crate) fn run(target: &Target, context: &Context) -> Result<Report, AuditError> {
    let Context { policy, options, .. } = *context;
    let kind = match target {
        Target::Ledger(_) => Kind::Ledger,
        Target::Foreign(_) => Kind::Arena,
        Target::Stamped(_) => Kind::StampedFiles,
    };
    let mut report = Report::new(kind, policy, options.now);
    if kind != Kind::Ledger {
        let for_ledgers = policy.log_key.is_some() || options.state.is_some();
        if for_ledgers || !options.held.is_empty() || !options.receipts.is_empty() {
            return Err(AuditError::NotALedger);
        }
        report.note_unused_files(options.withheld.values());
    }
    match target {
        Target::Ledger(files) => ledger::audit(files, context, &mut report)?,
        Target::Foreign(tree) => {
            arenas::audit(tree.layout.name(), tree, &[], context, &mut report)?
        }
        Target::Stamped(places) => arenas::stamped::audit(places, context, &mut report)?,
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
    check_all_used(options, &mut report)?;
    report.finish(context);
    Ok(report)
}

/// An option that changed nothing must not pass for one that did.
fn check_all_used(options: &Options, report: &mut Report) -> Result<(), AuditError> {
    let none_is = |fits: fn(&SeasonInfo) -> bool| !report.seasons.iter().any(fits);
    let names_rules = options.temporal.is_some() || options.missing.is_some();
    if names_rules && none_is(|season| season.title == arenas::societybench::TITLE) {
        return Err(AuditError::NotSocietyBench);
    }
    if options.arena.is_for_a_hub() && none_is(|season| matches!(season.style, Style::Hub(_))) {
        return Err(AuditError::NotAHub);
    }
    if options.arena.baseline.is_some() && none_is(|season| season.is_relative) {
        return Err(AuditError::NoBaseline);
    }
    if none_is(|season| season.is_dated) {
        if options.rescoring.at_deadline {
            return Err(AuditError::NotDated);
        }
        if options.arena.grace.is_some() {
            report.findings.add(Code::PolicyUnused.note("--grace"));
        }
    }
    Ok(())
}

impl Policy {
    pub(crate) fn read(path: &Path) -> Result<Self, TomlError> {
        let mut policy: Self = toml::read(path)?;
        policy.bitcoin.relative_to(disk::parent(path));
        policy.authorities.load(disk::parent(path))?;
        Ok(policy)
    }
}
