//! `board` and `scores`, and the flags that choose a board's questions and names.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{print, trust::AuditArgs};
use crate::{
    analysis::view::{Scope, Selection, View, WhatIf},
    arenas::losses,
    audit::{Keep, Report, SeasonInfo},
    board::{self, Name, Team, resample::DEFAULT_SEED},
    model::text::{count, excerpt, printable},
    report::tables,
    sheet::Format,
    store::object::MAX_OBJECT,
};

/// Rank the entrants from re-derived losses, with an interval on each gap
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal board ledger --view common
  foreseal board ledger --revised
  foreseal board flusight-hub --where location=06 --revised
  foreseal board --losses losses.csv --format csv")]
pub(super) struct Board {
    /// ForecastBench's current board, which is out of scope; this only says why
    #[arg(long)]
    difficulty_adjusted: bool,
    #[command(flatten)]
    output: FormatArgs,
    #[command(flatten)]
    view: ViewArgs,
}

/// List every loss and skill, re-derived, beside the published loss
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal scores ledger --format csv")]
pub(super) struct Scores {
    /// A ledger's folder or URL, another arena's folder, or a table of probabilities
    target: String,
    #[command(flatten)]
    output: FormatArgs,
    #[command(flatten)]
    audit: AuditArgs,
}

#[derive(clap::Args)]
pub(super) struct FormatArgs {
    /// How to print; CSV and JSON keep every digit
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct ViewArgs {
    /// A ledger's folder or URL, another arena's folder, or a table of probabilities
    #[arg(required_unless_present = "losses")]
    target: Option<String>,
    /// In place of a target, a table of question, method or entrant, loss, and optionally skill
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "WhatIf"])]
    losses: Option<PathBuf>,
    /// A table with a row for each question: lock_at, resolved_on, and any tags
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,
    /// Which questions and entrants count
    #[arg(long, value_enum, default_value_t)]
    view: Scope,
    /// Only questions with this tag; repeat it for more tags, or for more values of one
    #[arg(long = "where", value_name = "TAG=VALUE")]
    tags: Vec<String>,
    /// A team whose first listed member with an answer speaks for it
    #[arg(long, value_name = "NAME=A,B", value_parser = |text: &str| team(text, true))]
    team: Vec<Team>,
    /// A team whose members cover separate questions; an overlap is an error
    #[arg(long, value_name = "NAME=A,B", value_parser = |text: &str| team(text, false))]
    merge: Vec<Team>,
    /// Only these names, in place of the season's roster
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    roster: Vec<String>,
    /// Retire whoever has been silent for longer; 0 retires nobody [default: the season's rule]
    #[arg(long, value_name = "DAYS")]
    retire_after: Option<u32>,
    /// The seed of the bootstrap
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    #[command(flatten)]
    what_if: WhatIf,
    #[command(flatten)]
    audit: AuditArgs,
}

impl Board {
    pub(super) fn run(self) -> Result<ExitCode> {
        ensure!(
            !self.difficulty_adjusted,
            "the difficulty-adjusted board is out of scope: it fits each question's \
             difficulty to every entrant of every round. Without the flag you get \
             the mean of means that ForecastBench ranked by until September 2025"
        );
        let changed = self.view.what_if != WhatIf::default();
        let (report, view) = self.view.load(Keep::Scores)?;
        let (board, selection) = report.board(&view)?;
        let before = changed
            .then(|| report.board(&View { what_if: WhatIf::default(), ..view.clone() }))
            .transpose()?;
        self.view.note_scope(&selection);
        if board.rows.is_empty() {
            let why = if view.what_if.only_timely {
                "timing is proven only with your own headers"
            } else {
                "try --view all"
            };
            print::note(format!("note: no question counts in this view; {why}"));
        }
        let format = self.output.format();
        let table =
            tables::board(&board, before.as_ref().map(|(board, _)| board), format == Format::Table)
                .render(format);
        print::result(if format == Format::Table {
            format!("{}\n{table}", caption(&report, &board))
        } else {
            table
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Scores {
    pub(super) fn run(self) -> Result<ExitCode> {
        let report = self.audit.results(&self.target, Keep::Scores)?;
        print::result(tables::scores(&report).render(self.output.format()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl FormatArgs {
    pub(super) fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

impl ViewArgs {
    pub(super) fn load(&self, keep: Keep) -> Result<(Report, View)> {
        // A "what if" scores the forecasts again.
        let keep = if self.what_if == WhatIf::default() { keep } else { Keep::Forecasts };
        let mut report = match (&self.losses, &self.target) {
            (Some(path), _) => {
                let mut report = Report::new(
                    crate::Kind::Arena,
                    &self.audit.trust.policy()?,
                    self.audit.options(keep)?.now,
                );
                report.cases = losses::read(&crate::input::read(path, MAX_OBJECT)?)
                    .context(path.display().to_string())?;
                report.seasons.push(SeasonInfo {
                    id: "table".into(),
                    title: "Losses as given, unchecked".into(),
                    ..SeasonInfo::default()
                });
                report
            }
            (None, target) => self.audit.results(target.as_deref().unwrap_or_default(), keep)?,
        };
        if let Some(path) = &self.questions {
            let unused =
                losses::describe(&mut report.cases, &crate::input::read(path, MAX_OBJECT)?);
            note_unused(path, "question", &unused.context(path.display().to_string())?);
        }
        report.sort_cases();
        let needs_dates =
            self.audit.as_of.is_some() || self.retire_after.is_some_and(|days| days > 0);
        if let Some(case) =
            report.cases.iter().find(|case| needs_dates && case.counted_at().is_none())
        {
            anyhow::bail!(
                "--as-of and --retire-after need dates, and {} has none that can be read; write \
                 days as 2026-01-31, or give --questions with lock_at and resolved_on",
                case.id
            );
        }
        let view = View {
            scope: self.view,
            as_of: self.audit.as_of,
            teams: [&self.team[..], &self.merge].concat(),
            roster: (!self.roster.is_empty())
                .then(|| self.roster.iter().map(|name| name.trim().into()).collect()),
            retire_after_days: self.retire_after,
            tags: self.tags(&report)?,
            what_if: self.what_if,
            seed: self.seed,
        };
        let known = |name: &Name| {
            let entered = report.cases.iter().any(|case| {
                case.entries
                    .iter()
                    .any(|e| e.entrant == *name || case.field.name(&e.entrant) == name)
            });
            entered || view.teams.iter().any(|team| team.name == *name)
        };
        for name in
            view.teams.iter().flat_map(|team| &team.members).chain(view.roster.iter().flatten())
        {
            ensure!(known(name), "nobody named {name} has answered");
        }
        Ok((report, view))
    }

    /// Says on stderr what a view took on trust, or left out without being asked.
    pub(super) fn note_scope(&self, selection: &Selection) {
        if self.losses.is_none() {
            note_unchecked(selection);
        }
        if !selection.retired.is_empty() {
            let names: Vec<&str> = selection.retired.iter().map(|name| &**name).collect();
            print::note(format!("note: retired for silence: {}", printable(&names.join(", "))));
        }
        if let Some(unit) = &selection.unit {
            print::note(printable(&format!(
                "note: this counts output_type={} on the target \"{}\"; --where picks another",
                unit.axis, unit.event
            )));
        }
    }

    /// A tag or value that no question has is a slip, and must not pass for an empty board.
    fn tags(&self, report: &Report) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut tags = BTreeMap::<String, BTreeSet<String>>::new();
        for given in &self.tags {
            let (name, value) = given.split_once('=').context("write --where as TAG=VALUE")?;
            let known = tag_values(report, name)?;
            ensure!(known.contains(value), "no question has {given}; there are: {}", some(known));
            tags.entry(name.into()).or_default().insert(value.into());
        }
        Ok(tags)
    }
}

/// The values that a tag takes, of which there is at least one.
pub(super) fn tag_values<'a>(report: &'a Report, name: &str) -> Result<BTreeSet<&'a str>> {
    let values: BTreeSet<&str> = report.cases.iter().filter_map(|case| case.tag(name)).collect();
    let names = report.cases.iter().flat_map(|case| case.tags.keys()).map(String::as_str);
    ensure!(
        !values.is_empty(),
        "no question has the tag {name}; there are: {}",
        some(names.chain(["kind", "season"]).collect())
    );
    Ok(values)
}

/// A misspelled name in a table that describes others would change the figures unseen.
pub(super) fn note_unused(table: &Path, what: &str, names: &[impl AsRef<str>]) {
    if !names.is_empty() {
        let (rows, names) =
            (count(names.len(), "row"), some(names.iter().map(AsRef::as_ref).collect()));
        print::note(format!("note: {}: no {what} matches {rows}: {names}", table.display()));
    }
}

fn some(names: BTreeSet<&str>) -> String {
    excerpt(&Vec::from_iter(names).join(", "), 400)
}

/// The line above a board.
pub(super) fn caption(report: &Report, board: &board::Board) -> String {
    format!("{}: {}", printable(&report.season().title), count(board.questions, "question"))
}

fn team(text: &str, by_priority: bool) -> Result<Team> {
    let (name, members) = text.split_once('=').ok_or_else(|| anyhow!("write it as NAME=A,B"))?;
    Ok(Team {
        name: name.trim().into(),
        members: members.split(',').map(|member| member.trim().into()).collect(),
        by_priority,
    })
}

/// Says on stderr how many of a board's losses are not ours.
pub(super) fn note_unchecked(selection: &Selection) {
    let entries = selection.cases.iter().flat_map(|case| &case.entries);
    let taken = entries.filter(|entry| entry.loss.is_none() && entry.published_loss.is_some());
    if let taken @ 1.. = taken.count() {
        print::note(format!(
            "note: {taken} losses could not be re-derived, and are taken as published"
        ));
    }
}
