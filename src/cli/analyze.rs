//! `analyze`.

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};

use super::{
    board::{FormatArgs, ViewArgs, note_unused, tag_values},
    print,
};
use crate::{
    analysis::{self, Kind, Outside, Settings},
    audit::Keep,
    store::object::MAX_OBJECT,
};

/// Look behind a board: calibration, stability, head to head, breakdowns and more
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal analyze calibration forecasts.csv
  foreseal analyze breakdown ledger --by topic --format csv
  foreseal analyze versus --losses losses.csv --table methods.csv --rivals kind=model")]
pub(super) struct Analyze {
    /// What to work out
    #[arg(value_enum)]
    analysis: Kind,
    /// For breakdown: a tag of the questions, such as source or horizon
    #[arg(long, value_name = "TAG")]
    by: Option<String>,
    /// For versus: names, kind=model, or COLUMN=VALUE to pick them from --table
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    rivals: Vec<String>,
    /// For spearman and versus: a table with a row for each entrant
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// For hybrid: leave out questions with fewer forecasts
    #[arg(long, value_name = "N", default_value_t = 3)]
    min_forecasts: usize,
    #[command(flatten)]
    output: FormatArgs,
    #[command(flatten)]
    view: ViewArgs,
}

impl Analyze {
    pub(super) fn run(self) -> Result<ExitCode> {
        let read = |path: &PathBuf| {
            Outside::read(&crate::input::read(path, MAX_OBJECT)?)
                .context(path.display().to_string())
        };
        let table = self.table.as_ref().map(read).transpose()?;
        let keep = if self.analysis.reads_forecasts() { Keep::Forecasts } else { Keep::Scores };
        let (report, view) = self.view.load(keep)?;
        self.by.as_ref().map(|tag| tag_values(&report, tag)).transpose()?;
        let selection = report.select(&view)?;
        self.view.note_scope(&selection);
        if let Some((path, table)) = self.table.as_ref().zip(table.as_ref()) {
            let scores = selection.heats.iter().flat_map(|heat| &heat.scores);
            let ranked: BTreeSet<&str> = scores.map(|score| &*score.entrant).collect();
            let names: Vec<_> = table.names().collect();
            let unused: Vec<&str> =
                names.iter().map(|name| &**name).filter(|name| !ranked.contains(name)).collect();
            note_unused(path, "name on the board", &unused);
        }
        let Self { by, rivals, min_forecasts, .. } = self;
        let kinds =
            report.entrants.iter().filter_map(|(id, about)| Some((id.clone(), about.kind?)));
        let settings =
            Settings { by, rivals, kinds: kinds.collect(), table, min_forecasts, seed: view.seed };
        let sheet = analysis::run(self.analysis, &selection, &settings)?;
        print::result(sheet.render(self.output.format()))?;
        Ok(ExitCode::SUCCESS)
    }
}
