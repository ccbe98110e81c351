//! What a board does not show. Each analysis is a sheet that carries its sample size, `n`.

mod coverage;
mod errors;
pub(crate) mod means;
mod probabilities;
mod rivals;
mod standings;
pub(crate) mod view;

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    analysis::view::Selection,
    board::{Board, Name, Style},
    evidence::{Case, Entry},
    input::{InputError, Table},
    model::EntrantKind,
    sheet::Sheet,
};

/// Several analyses hold a figure for each pair of entrants.
const MAX_ENTRANTS: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Kind {
    /// How often things happened, in ten buckets of probability; for numbers, how often each
    /// central interval held the answer
    Calibration,
    /// The Brier score as reliability, resolution and uncertainty
    Decomposition,
    /// How alike each pair's errors are
    Correlation,
    /// The error of the mean forecast, by the number of its members
    Ensemble,
    /// The hybrid's Brier score, by the weight of the price
    Hybrid,
    /// Paper profit from Kelly bets against the price
    Profit,
    /// How often each entrant holds each rank in 10,000 resamples of the questions or rounds
    Stability,
    /// The first half of the questions against the second
    Halves,
    /// Wins, ties and losses of each pair
    HeadToHead,
    /// Each entrant against a group, given by --rivals
    Versus,
    /// The standings at the end of each day
    Daily,
    /// The standings at the end of each week
    Weekly,
    /// A board for each value of the tag given by --by
    Breakdown,
    /// Rank correlation of the board with each numeric column of --table
    Spearman,
    /// The one question that moves each entrant's mean most
    Influence,
}

/// What some analyses need beside the questions.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) by: Option<String>,
    /// Names, or `column=value` to look up in `table`.
    pub(crate) rivals: Vec<String>,
    /// What the ledger says of its entrants, for `kind=model` without a table.
    pub(crate) kinds: BTreeMap<Name, EntrantKind>,
    /// An outside table with a row for each entrant.
    pub(crate) table: Option<Outside>,
    pub(crate) min_forecasts: usize,
    pub(crate) seed: u64,
}

pub(crate) struct Outside {
    table: Table,
    entrant: usize,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AnalysisError {
    #[error("this analysis needs {0}")]
    Needs(&'static str),
    #[error("nobody on the board is {0}")]
    NoRival(String),
    #[error("there are more than {MAX_ENTRANTS} entrants; choose some with --roster")]
    TooMany,
    #[error("--table: {0}")]
    Table(#[from] InputError),
}

/// The questions of a view, and the board that they give.
struct Study<'a> {
    selection: &'a Selection<'a>,
    board: Board,
    /// For each question and each of its scores, the entrant's row on the board.
    rows: Vec<Vec<Option<usize>>>,
}

pub(crate) fn run(
    kind: Kind,
    selection: &Selection,
    settings: &Settings,
) -> Result<Sheet, AnalysisError> {
    let study = Study::new(selection)?;
    let table = || settings.table.as_ref().ok_or(AnalysisError::Needs("--table FILE"));
    match kind {
        Kind::Calibration => calibration(&study),
        Kind::Decomposition => probabilities::decomposition(&study),
        Kind::Hybrid => probabilities::hybrid(&study, settings.min_forecasts),
        Kind::Profit => probabilities::profit(&study),
        Kind::Correlation => Ok(errors::correlation(&study)),
        Kind::Ensemble => errors::ensemble(&study),
        Kind::HeadToHead => Ok(rivals::head_to_head(&study)),
        Kind::Versus => rivals::versus(&study, settings),
        Kind::Spearman => rivals::spearman(&study, table()?),
        Kind::Stability => Ok(standings::stability(&study, settings.seed)),
        Kind::Halves => standings::halves(&study),
        Kind::Daily => standings::over_time(&study, false),
        Kind::Weekly => standings::over_time(&study, true),
        Kind::Breakdown => {
            let tag = settings.by.as_deref().ok_or(AnalysisError::Needs("--by TAG"))?;
            Ok(standings::breakdown(&study, tag))
        }
        Kind::Influence => Ok(standings::influence(&study)),
    }
}

/// With both probabilities and numbers, one table has the columns of both.
fn calibration(study: &Study) -> Result<Sheet, AnalysisError> {
    let intervals = coverage::of(study);
    match (probabilities::calibration(study), intervals.rows.is_empty()) {
        (Ok(buckets), true) => Ok(buckets),
        (Ok(buckets), false) => Ok(buckets.stacked(intervals)),
        (Err(_), false) => Ok(intervals),
        (Err(_), true) => Err(AnalysisError::Needs(
            "probabilities on questions that ended in yes or no, or distributions of numbers that are out",
        )),
    }
}

impl Kind {
    /// Whether it reads the forecasts, and not only their losses.
    pub(crate) fn reads_forecasts(self) -> bool {
        use Kind::*;
        matches!(self, Calibration | Decomposition | Correlation | Ensemble | Hybrid | Profit)
    }
}

impl Outside {
    pub(crate) fn names(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.table.rows().map(|row| row.name(self.entrant))
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<Self, InputError> {
        const ENTRANT: &[&str] = &["method", "entrant", "model", "model_id", "system", "name"];
        let table = Table::read(bytes, &[ENTRANT])?;
        let (entrant, mut seen) = (table.find(ENTRANT)?, BTreeSet::new());
        if let Some(row) = table.rows().find(|row| !seen.insert(row.name(entrant))) {
            return Err(row.refuse(entrant, "has a second row"));
        }
        Ok(Self { table, entrant })
    }
}

impl<'a> Study<'a> {
    fn new(selection: &'a Selection<'a>) -> Result<Self, AnalysisError> {
        let board = selection.board(&selection.heats);
        match board.rows.len() {
            0 if matches!(board.style, Style::Personal(_)) => {
                return Err(AnalysisError::Needs("a scored forecast; see `foreseal solo resolve`"));
            }
            0 => return Err(AnalysisError::Needs("a question that counts; try --view all")),
            count if count > MAX_ENTRANTS => return Err(AnalysisError::TooMany),
            _ => {}
        }
        let places: BTreeMap<&Name, usize> =
            board.rows.iter().map(|row| &row.entrant).zip(0..).collect();
        let rows = selection.heats.iter().map(|heat| {
            heat.scores.iter().map(|score| places.get(&score.entrant).copied()).collect()
        });
        let rows = rows.collect();
        Ok(Self { selection, board, rows })
    }

    fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        self.board.rows.iter().map(|row| &row.entrant)
    }

    /// For each question, the row and the loss of each entrant that has a score.
    fn losses(&self) -> impl Iterator<Item = Vec<(usize, f64)>> {
        self.selection.heats.iter().zip(&self.rows).map(|(heat, rows)| {
            heat.scores.iter().zip(rows).filter_map(|(s, row)| Some(((*row)?, s.loss))).collect()
        })
    }

    /// For each question, the row and the entry of each entrant that made a forecast.
    fn entries(&self) -> impl Iterator<Item = (&'a Case, Vec<(usize, &'a Entry)>)> {
        let selection = self.selection;
        let questions = selection.cases.iter().zip(&selection.heats).zip(&self.rows);
        questions.map(move |((case, heat), rows)| {
            let scores = heat.scores.iter().zip(rows);
            let entries = scores.filter_map(|(s, row)| row.zip(selection.entry(case, s)));
            (&**case, entries.filter(|(_, entry)| !entry.imputed).collect())
        })
    }
}
