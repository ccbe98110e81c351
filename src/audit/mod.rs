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
            arenas::audit(tree.layout.name(), tree, &[], context, &mut report)?;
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

impl Policy {
    pub(crate) fn read(path: &Path) -> Result<Self, TomlError> {
        let mut policy: Self = toml::read(path)?;
        policy.bitcoin.relative_to(disk::parent(path));
        Ok(policy)
    }
}
