//! `verify` and `explain`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow};

use super::{print, trust::AuditArgs};
use crate::{
    analysis::view::View,
    audit::Keep,
    log::{SignedCheckpoint, note::MAX_NOTE},
    model::Time,
    report::{self, terminal},
    sheet::Format,
    store::disk,
};

/// Replay a season or an archive, and grade each claim that it makes
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 verified, 1 failed, 2 unreadable, 3 incomplete.

Examples:
  foreseal verify ledger --policy examples/sample/policy.toml --board
  foreseal verify FluSight-forecast-hub --all
  foreseal verify https://example.org/ledger --online --html report.html")]
pub(super) struct Verify {
    /// A ledger's folder or URL, another arena's folder, a table of probabilities, or a folder of timestamped files
    target: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List every finding, and what to do about it
    #[arg(long, conflicts_with = "json")]
    all: bool,
    /// Print the board too
    #[arg(long, conflicts_with = "json")]
    board: bool,
    /// Also write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// A copy of `checkpoint` that you kept earlier; the ledger must extend it
    #[arg(long, value_name = "CHECKPOINT")]
    since: Vec<PathBuf>,
    /// When you got those checkpoints, which can prove that there is only one history
    #[arg(long, value_name = "TIME", requires = "since", value_parser = Time::parse_inclusive)]
    held_at: Option<Time>,
    /// Receipts that the ledger must have honoured
    #[arg(long, value_name = "FILE")]
    receipt: Vec<PathBuf>,
    /// Where to write two signed statements that contradict each other, if any are found
    #[arg(long, value_name = "FILE", default_value = "conflict.proof.json")]
    evidence: PathBuf,
    /// Your own saved state: read only the records added since, and save again
    #[arg(long, value_name = "FILE", conflicts_with_all = ["board", "html"])]
    state: Option<PathBuf>,
    #[command(flatten)]
    audit: AuditArgs,
}

/// Walk one forecast from its bytes to its loss and points
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal explain ledger --question approval-1-2026-01-09 --entrant bot-1"
)]
pub(super) struct Explain {
    /// A ledger's folder or URL, or another arena's folder
    target: String,
    /// The question's id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    question: String,
    /// The entrant's id
    #[arg(long, value_name = "ID")]
    entrant: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    audit: AuditArgs,
}

impl Verify {
    pub(super) fn run(self) -> Result<ExitCode> {
        let keep = match (&self.html, self.board) {
            (Some(_), _) => Keep::Forecasts,
            (None, true) => Keep::Scores,
            (None, false) => Keep::Nothing,
        };
        let mut options = self.audit.options(keep)?;
        options.one_board = self.html.is_none() && self.audit.as_of.is_none();
        options.state = self.state.clone();
        for path in &self.since {
            let checkpoint = SignedCheckpoint::parse(&disk::read(path, MAX_NOTE)?);
            options.held.push((checkpoint.context(path.display().to_string())?, self.held_at));
        }
        for path in &self.receipt {
            let receipts = crate::entrant::sealed_file::Reply::read(path)?.receipts;
            anyhow::ensure!(!receipts.is_empty(), "{} holds no receipt", path.display());
            options.receipts.extend(receipts);
        }
        let report = self.audit.run(&self.target, &options)?;
        if let Some(conflict) = report.conflicts.first() {
            super::proof::write_conflict(&self.evidence, conflict.clone())?;
        }
        if self.json {
            print::json(&report::json::render(&report))?;
        } else {
            print::result(terminal::render(&report, self.all))?;
        }
        if self.board {
            let view = View { as_of: self.audit.as_of, ..View::default() };
            let (board, selection) = report.board(&view)?;
            super::board::note_unchecked(&selection);
            let caption = super::board::caption(&report, &board, &selection, &options);
            let table = report::tables::board(&board, None, Format::Table).render(Format::Table);
            print::result(format!("\n{caption}\n{table}"))?;
            super::board::warn(&board, &selection);
        }
        if let Some(path) = &self.html {
            let command = report::html::command(super::arguments(), report.as_of);
            print::file(path, report::html::render(&report, &command)?.as_bytes())?;
        }
        Ok(report.verdict().exit_status().into())
    }
}

impl Explain {
    pub(super) fn run(self) -> Result<ExitCode> {
        let report = self
            .audit
            .results(&self.target, &self.audit.options(Keep::Trail(self.question.clone()))?)?;
        let case = report
            .cases
            .first()
            .ok_or_else(|| anyhow!("{} has no question {}", self.target, self.question))?;
        let teammate =
            || case.entries.iter().find(|entry| **case.field.name(&entry.entrant) == self.entrant);
        let entry = case.entry(&self.entrant).or_else(teammate).ok_or_else(|| {
            let names: Vec<&str> = case.entries.iter().map(|entry| &*entry.entrant).collect();
            anyhow!("{} did not answer {}; these did: {}", self.entrant, case.id, names.join(", "))
        })?;
        let steps = report::explain::steps(&report, case, entry);
        if self.json {
            let steps: Vec<_> = steps
                .iter()
                .map(|(step, text)| serde_json::json!({ "step": step, "text": text }))
                .collect();
            print::json(&serde_json::json!({
                "question": case.id,
                "entrant": entry.entrant,
                "loss": entry.loss,
                "skill": entry.skill,
                "steps": steps,
            }))?;
        } else {
            let lines = steps.iter().flat_map(|(step, text)| {
                terminal::wrap(text, &format!("{step:12} "), &" ".repeat(13))
            });
            print::result(lines.collect::<Vec<_>>().join("\n"))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
