//! `board` and `scores`, and the flags that choose a board's questions and names.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, ensure};

use super::{print, trust::AuditArgs};
use crate::{
    analysis::view::{Scope, Selection, View, WhatIf},
    arenas::losses,
    audit::{Keep, Options, Report, SeasonInfo},
    board::{self, Name, Team, resample::DEFAULT_SEED},
    evidence::Case,
    inquiry::Filter,
    model::{
        text::{count, excerpt, printable},
        time::HOUR,
    },
    report::{
        self,
        scores::{self, Details},
        tables, terminal,
    },
    sheet::Format,
    store::object::MAX_OBJECT,
};

/// Rank the entrants from re-derived losses, with an interval on each gap
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal board ledger --view common
  foreseal board ledger --revised
  foreseal board flusight-hub --where location=06 --revised
  foreseal board flusight-hub --at-deadline
  foreseal board flusight-hub --log-scale --min-share 75% --where 'location!=US'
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
#[command(after_help = "Examples:
  foreseal scores ledger --format csv
  foreseal scores flusight-hub --details --where location=06 --format csv")]
pub(super) struct Scores {
    /// A ledger's folder or URL, another arena's folder, or a table of probabilities
    target: String,
    /// Add each question's tags, such as a hub's task ids, the forecast and the answer
    #[arg(long)]
    details: bool,
    /// Score what git shows to have been filed by each deadline
    #[arg(long)]
    at_deadline: bool,
    /// Score against the newest revision instead of the first release
    #[arg(long)]
    revised: bool,
    #[command(flatten)]
    tags: WhereArgs,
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
struct WhereArgs {
    /// Only questions with this tag: TAG=VALUE, TAG=FIRST..LAST or TAG!=VALUE; may be repeated.
    /// kind=model, kind=agent and kind=person choose entrants
    #[arg(long = "where", value_name = "TAG=VALUE")]
    tags: Vec<String>,
}

#[derive(clap::Args)]
pub(super) struct ViewArgs {
    /// A ledger's folder or URL, another arena's folder, or a table of probabilities
    #[arg(required_unless_present = "losses")]
    target: Option<String>,
    /// In place of a target, a table of question, method or entrant, loss, and optionally skill
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "WhatIf", "HubArgs"])]
    losses: Option<PathBuf>,
    /// A table with a row for each question: lock_at, resolved_on, and any tags
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,
    /// Which questions and entrants count
    #[arg(long, value_enum, default_value_t)]
    view: Scope,
    #[command(flatten)]
    tags: WhereArgs,
    /// Leave off whoever answered less than this share of the questions, such as 0.75 or 75%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_share: Option<f64>,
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
            .then(|| {
                report
                    .board(&View { what_if: WhatIf::default(), ..view.clone() })
                    .map(|(board, _)| board)
            })
            .transpose()?;
        self.view.note_scope(&selection);
        if board.rows.is_empty() {
            print::note(format!(
                "note: no question counts in this view; {}",
                why_empty(&report, &view)
            ));
        }
        let format = self.output.format();
        let before = before.as_ref();
        let table = tables::board(&board, before, format).render(format);
        let caption = caption(&report, &board, &selection, &self.view.audit.options(Keep::Scores)?);
        if format == Format::Table {
            print::result(format!("{caption}\n{table}"))?;
        } else {
            caption.lines().skip(1).for_each(print::note);
            print::result(table)?;
        }
        let dropped = before
            .iter()
            .flat_map(|before| &before.rows)
            .filter(|row| board.row(&row.entrant).is_none());
        let dropped: Vec<String> =
            dropped.map(|row| format!("{} (was {})", row.entrant, row.rank)).collect();
        if !dropped.is_empty() && !board.rows.is_empty() {
            print::note(printable(&format!(
                "note: no longer on the board: {}",
                dropped.join(", ")
            )));
        }
        warn(&board, &selection);
        // Freeing a hub's million scores one by one would take a tenth of the run.
        std::mem::forget(selection);
        std::mem::forget(report);
        Ok(ExitCode::SUCCESS)
    }
}

impl Scores {
    pub(super) fn run(self) -> Result<ExitCode> {
        let what_if =
            WhatIf { at_deadline: self.at_deadline, revised: self.revised, ..WhatIf::default() };
        let keep = if self.details { Keep::Forecasts } else { keep_for(what_if) };
        let options = Options {
            filter: self.tags.filter()?,
            rescoring: what_if.rescoring(),
            figures_only: true,
            ..self.audit.options(keep)?
        };
        let report = self.audit.results(&self.target, &options)?;
        let mut filter = options.filter.clone();
        let kinds = kinds(&report, &mut filter)?;
        check_tags(&filter, &report)?;
        let cases = report.cases.iter().filter(|case| filter.admits(|name| case.tag(name)));
        let mut cases: Vec<Cow<Case>> = cases.map(|case| what_if.apply(case)).collect();
        for case in cases.iter_mut().filter(|_| kinds.is_about("kind")) {
            case.to_mut().entries.retain(|entry| report.is_of_kind(&entry.entrant, &kinds));
        }
        let format = self.output.format();
        let details = self.details.then(|| Details::new(cases.iter().map(Cow::as_ref), format));
        let sheet =
            |cases: &[Cow<Case>]| scores::sheet(cases.iter().map(Cow::as_ref), details.as_ref());
        // A whole hub has a million rows, and CSV can be written in parts.
        let (first, rest) = cases.split_at(if format == Format::Csv { 0 } else { cases.len() });
        print::result(sheet(first).render(format))?;
        rest.chunks(1_000).try_for_each(|cases| print::result(sheet(cases).csv_rows()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl WhereArgs {
    fn filter(&self) -> Result<Filter> {
        Filter::parse(&self.tags).context("--where")
    }
}

impl FormatArgs {
    pub(super) fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

impl ViewArgs {
    pub(super) fn load(&self, keep: Keep) -> Result<(Report, View)> {
        let keep = if keep == Keep::Scores { keep_for(self.what_if) } else { keep };
        let mut filter = self.tags.filter()?;
        let options = Options {
            // A table of questions can give them other tags than their arena does.
            filter: if self.questions.is_some() { Filter::default() } else { filter.clone() },
            rescoring: self.what_if.rescoring(),
            figures_only: true,
            one_board: self.questions.is_none()
                && self.audit.as_of.is_none()
                && self.roster.is_empty(),
            ..self.audit.options(keep)?
        };
        let mut report = match (&self.losses, &self.target) {
            (Some(path), _) => {
                let mut report =
                    Report::new(crate::Kind::Arena, &self.audit.trust.policy()?, options.now);
                report.cases = losses::read(&crate::input::read(path, MAX_OBJECT)?)
                    .context(path.display().to_string())?;
                report.seasons.push(SeasonInfo {
                    id: "table".into(),
                    title: "Losses as given, unchecked".into(),
                    ..SeasonInfo::default()
                });
                report
            }
            (None, target) => {
                self.audit.results(target.as_deref().unwrap_or_default(), &options)?
            }
        };
        if let Some(path) = &self.questions {
            let unused =
                losses::describe(&mut report.cases, &crate::input::read(path, MAX_OBJECT)?);
            note_unused(path, "question", &unused.context(path.display().to_string())?);
        }
        if self.losses.is_some() || self.questions.is_some() {
            report.sort_cases();
        }
        let kinds = kinds(&report, &mut filter)?;
        check_tags(&filter, &report)?;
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
            filter,
            kinds,
            least_share: self.min_share,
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
        if !selection.left_off.is_empty() {
            let names = some(selection.left_off.iter().map(|name| &**name).collect());
            print::note(format!(
                "note: --min-share leaves off {}: {names}",
                selection.left_off.len()
            ));
        }
        if let Some(unit) = &selection.unit {
            print::note(printable(&format!(
                "note: this counts output_type={} on the target \"{}\"; --where picks another",
                unit.axis, unit.event
            )));
        }
    }
}

/// Takes the tests on the kind of an entrant out of a filter, if somebody is of each kind.
fn kinds(report: &Report, filter: &mut Filter) -> Result<Filter> {
    let kinds = report.split_kinds(filter);
    let known = report.entrants.values().filter_map(|about| Some(about.kind?.name())).collect();
    if let Some(kind) = kinds.tests().find_map(|(_, values, _)| values.unmet(&known)) {
        anyhow::bail!(
            "no entrant is of the kind {kind}; `season register --kind` says which one is"
        );
    }
    Ok(kinds)
}

/// A tag or value that no question has is a slip, and must not pass for an empty board.
fn check_tags(filter: &Filter, report: &Report) -> Result<()> {
    for (name, values, _) in filter.tests() {
        let known = tag_values(report, name)?;
        if let Some(value) = values.unmet(&known) {
            let of_entrants =
                name == "kind" && report.entrants.values().any(|about| about.kind.is_some());
            let others =
                if of_entrants { ". An entrant is a model, an agent or a person" } else { "" };
            anyhow::bail!("no question has {name}={value}; there are: {}{others}", some(known));
        }
    }
    Ok(())
}

/// The values that a tag takes, of which there is at least one.
pub(super) fn tag_values<'a>(report: &'a Report, name: &str) -> Result<BTreeSet<&'a str>> {
    let stated = report.seasons.iter().filter_map(|season| season.tags.get(name)).flatten();
    let kept = report.cases.iter().filter_map(|case| case.tag(name));
    let values: BTreeSet<&str> = kept.chain(stated.map(String::as_str)).collect();
    let names = report.cases.iter().flat_map(|case| case.tags.keys());
    let names = names
        .chain(report.seasons.iter().flat_map(|season| season.tags.keys()))
        .map(String::as_str);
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

/// The lines above a board.
pub(super) fn caption(
    report: &Report,
    board: &board::Board,
    selection: &Selection,
    options: &Options,
) -> String {
    let mut lines = vec![format!(
        "{}: {}",
        printable(&report.season().title),
        count(board.questions, "question")
    )];
    let scale =
        options.arena.log_scale.then(|| "Numbers are scored on the scale log(1 + x).".to_owned());
    let filed = selection.what_if.at_deadline.then(|| {
        let hours = options.arena.grace() as f64 / HOUR as f64;
        format!(
            "It counts what was on the main branch at each deadline, with {hours} hours of grace."
        )
    });
    let about = report::board::about(board, selection).into_iter().chain(scale).chain(filed);
    lines.extend(about.flat_map(|sentence| terminal::wrap(&sentence, "", "  ")));
    lines.join("\n")
}

/// Says on stderr where the rule of a board may have put it in the wrong order.
pub(super) fn warn(board: &board::Board, selection: &Selection) {
    for caution in report::board::cautions(board, selection) {
        print::note(terminal::wrap(&caution, "warning: ", "  ").join("\n"));
    }
}

/// A "what if" scores the forecasts again.
fn keep_for(what_if: WhatIf) -> Keep {
    if what_if == WhatIf::default() { Keep::Scores } else { Keep::WhatIf }
}

fn why_empty(report: &Report, view: &View) -> &'static str {
    if report.is_personal() && report.questions.scored == 0 {
        "no forecast is scored yet; `foreseal solo resolve` gives one its outcome"
    } else if view.what_if.only_timely && report.season().is_dated {
        "commits attest a time and prove none, so try --at-deadline"
    } else if view.what_if.only_timely {
        "timing is proven only with your own headers"
    } else if report.questions.scored == 0 {
        "no forecast has an answer, and `foreseal verify --all` says what was read"
    } else if view.what_if.at_deadline {
        "no forecast with an answer was on the main branch by its deadline"
    } else if view.least_share.is_some() {
        "try a smaller --min-share, or narrow the questions with --where"
    } else {
        "try --view all"
    }
}

fn share(text: &str) -> Result<f64> {
    let (digits, whole) =
        text.trim().strip_suffix('%').map_or((text.trim(), 1.0), |digits| (digits, 100.0));
    let share = digits.parse().ok().map(|number: f64| number / whole);
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .context("give a share from 0 to 1, such as 0.75 or 75%")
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
