//! The first-release archive: `capture`, `releases` and `snapshot`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, anyhow, bail, ensure};

use super::{
    board::FormatArgs,
    print,
    trust::AuditArgs,
    writer::{StampArgs, WriterArgs},
};
use crate::{
    audit::Keep,
    fetch::{SourceFile, Watched},
    log::writer::beside,
    maintainer::{capture, schedule, snapshots},
    model::{Id, Time, text::count},
    net::Http,
    report::tables,
    sheet::{Cell, Sheet},
    source::extract::DOCUMENT,
    writer::{Ledger, Opened, Progress, WriteError, upgrade},
};

/// Poll each source that is due, log what it says, and timestamp that
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that a source failed or could not be read; the others are logged all the same.

Examples:
  foreseal capture ledger --key log.key --sources sources.toml
  foreseal capture ledger --key log.key --sources sources.toml --source admissions --from-file data.csv"
)]
pub(super) struct Capture {
    #[command(flatten)]
    writer: WriterArgs,
    /// The sources file
    #[arg(long, value_name = "FILE")]
    sources: PathBuf,
    /// Only this source, whether or not it is due
    #[arg(long, value_name = "ID")]
    source: Option<Id>,
    /// Log these bytes, marked as not fetched live, instead of polling
    #[arg(long, value_name = "FILE", conflicts_with = "backfill")]
    from_file: Option<PathBuf>,
    /// Log the history of a file in this git repository, marked as a backfill, instead of polling
    #[arg(long, value_name = "REPOSITORY", requires = "path")]
    backfill: Option<PathBuf>,
    /// That file's path within the repository
    #[arg(long, value_name = "PATH", requires = "backfill")]
    path: Option<PathBuf>,
    /// Contact no calendar; a later run stamps what this one logged
    #[arg(long)]
    no_stamp: bool,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Show each period's first and latest value, as read from a source's snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal releases ledger --source admissions --format csv
  foreseal releases ledger --source admissions --vintages --as-of 2026-02-01")]
pub(super) struct Releases {
    /// A ledger's folder or URL
    target: String,
    /// The source; needed if there are several
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// A row for every value that each period has had
    #[arg(long)]
    vintages: bool,
    #[command(flatten)]
    output: FormatArgs,
    #[command(flatten)]
    audit: AuditArgs,
}

/// Compare snapshots, add another observer's, or take one down
#[derive(clap::Args)]
#[command(
    after_help = "`foreseal show LEDGER INDEX --body` prints a snapshot's exact bytes.\n\nExample:\n  foreseal snapshot diff ledger 2 7"
)]
pub(super) struct Snapshot {
    #[command(subcommand)]
    command: SnapshotCommand,
}

#[derive(clap::Subcommand)]
enum SnapshotCommand {
    /// Show the values that differ between two snapshots
    #[command(after_help = "Example:\n  foreseal snapshot diff ledger 2 7")]
    Diff {
        /// A ledger's folder or URL
        target: String,
        /// The index of the first snapshot's record, from `foreseal log`
        first: u64,
        /// The index of the second
        second: u64,
        #[command(flatten)]
        output: FormatArgs,
    },
    /// Copy an independent observer's signed snapshots from their own ledger
    #[command(
        after_help = "Example:\n  foreseal snapshot add ledger --key log.key --from https://example.net/archive"
    )]
    Add {
        #[command(flatten)]
        writer: WriterArgs,
        /// The observer's ledger: a folder or a URL
        #[arg(long, value_name = "LEDGER")]
        from: String,
    },
    /// Log that a snapshot's body or an answer's document is removed, and move it out of the published folder
    #[command(
        after_help = "Example:\n  foreseal snapshot takedown ledger 7 --key log.key --reason \"the publisher asked\""
    )]
    Takedown {
        #[command(flatten)]
        writer: WriterArgs,
        /// The index of the snapshot's record, or of the resolution that names the document
        record: u64,
        /// Why, for the public record
        #[arg(long)]
        reason: String,
    },
}

impl Capture {
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut sources = SourceFile::read(&self.sources)?;
        sources.retain(|each| self.source.as_ref().is_none_or(|id| *id == each.source.id));
        ensure!(!sources.is_empty(), "{} has no such source", self.sources.display());
        ensure!(
            sources.len() == 1 || (self.from_file.is_none() && self.backfill.is_none()),
            "say with --source whose bytes these are"
        );
        self.writer.write(Some(&self.stamping).filter(|_| !self.no_stamp), |ledger, services| {
            let mut progress =
                capture::define_sources(ledger, sources.iter().map(|each| &each.source))?;
            progress.absorb(
                match (&self.from_file, self.backfill.as_ref().zip(self.path.as_ref())) {
                    (Some(file), _) => capture::log_file(ledger, &sources[0].source, file)?,
                    (_, Some((repository, path))) => {
                        capture::backfill(ledger, &sources[0].source, repository, path)?
                    }
                    _ => self.poll(ledger, &sources, services.http)?,
                },
            );
            if !self.no_stamp {
                progress.absorb(upgrade::on_the_way(ledger, services)?);
            }
            Ok::<Progress, _>(progress)
        })
    }

    /// A source with no interval of its own is polled at every run.
    fn poll(
        &self,
        ledger: &mut Ledger,
        sources: &[Watched],
        http: &dyn Http,
    ) -> Result<Progress, WriteError> {
        let all: Vec<_> =
            sources.iter().map(|each| (each.source.id.clone(), each.schedule)).collect();
        let due = if self.source.is_some() { all.clone() } else { schedule::due(ledger, &all, 0)? };
        let mut progress = capture::poll_and_catch_up(ledger, &due, http)?;
        let resting = all.iter().filter(|(id, _)| due.iter().all(|(other, _)| other != id));
        progress.routine.extend(resting.map(|(id, _)| format!("{id}: not due yet")));
        Ok(progress)
    }
}

impl Releases {
    pub(super) fn run(mut self) -> Result<ExitCode> {
        // A maintainer reads their own private sources without being asked for the bytes.
        self.audit.withheld.extend(
            Some(beside(Path::new(&self.target), "private")).filter(|folder| folder.is_dir()),
        );
        let mut report = self.audit.results(&self.target, &self.audit.options(Keep::Forecasts)?)?;
        let ids: Vec<String> = report.sources.iter().map(|source| source.id.clone()).collect();
        report.sources.retain(|source| self.source.as_ref().is_none_or(|id| *id == source.id));
        let [source] = &mut report.sources[..] else {
            bail!("name one of the ledger's sources with --source: {}", ids.join(", "))
        };
        source.releases.retain_mut(|release| {
            release.values.retain(|value| value.seen <= self.audit.as_of.unwrap_or(Time::MAX));
            !release.values.is_empty()
        });
        if source.withheld > 0 {
            let snapshots = count(source.withheld, "snapshot");
            print::note(format!(
                "note: this copy lacks the body of {snapshots}, so a first release may be missing here; see --withheld"
            ));
        }
        // A document has one period, and its versions are what there is to see.
        let is_document = matches!(&source.releases[..], [only] if only.period == DOCUMENT);
        let table = if self.vintages || is_document { tables::vintages } else { tables::releases };
        print::result(table(&source.releases).render(self.output.format()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Snapshot {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self.command {
            SnapshotCommand::Add { writer, from } => {
                let theirs = Opened::at(&from)?;
                writer.write(None, |ledger, _| snapshots::add_observer(ledger, &theirs))
            }
            SnapshotCommand::Takedown { writer, record, reason } => {
                writer.write(None, |ledger, _| snapshots::take_down(ledger, record, &reason))
            }
            SnapshotCommand::Diff { target, first, second, output } => {
                let reader = super::inspect::reader(&target)?;
                let [before, after] = [first, second].map(|index| {
                    snapshots::values(&reader, index)
                        .map_err(|why| anyhow!("record {index}: {why}"))
                });
                let (before, after, mut sheet) =
                    (before?, after?, Sheet::new(["period", "before", "after"]));
                for period in before
                    .keys()
                    .chain(after.keys())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .filter(|period| before.get(*period) != after.get(*period))
                {
                    let cells = [&before, &after]
                        .map(|values| values.get(period).map_or(Cell::Empty, tables::value));
                    sheet.rows.push([Cell::text(period)].into_iter().chain(cells).collect());
                }
                print::result(sheet.render(output.format()))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
