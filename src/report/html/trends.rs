//! Charts of the season's board, drawn from the sheets of `analysis`.

use askama::Template;
use rayon::prelude::*;

use super::{
    Budget, Html,
    chart::{Axis, Chart, MAX_LINES},
    glossary,
    links::Context,
};
use crate::{
    analysis::{self, Kind, Settings, view::Selection},
    board::Board,
    evidence::{Case, Role},
    model::{
        Date, Shape,
        text::{count, excerpt},
    },
    score::mean,
    sheet::{Cell, Sheet},
};

/// How many leaders have a place in the matrix, and a calibration chart.
const LEADERS: usize = 12;
/// A chart of fewer questions or forecasts than this says so.
const FEW: u64 = 30;

#[derive(Default, Template)]
#[template(path = "charts.html")]
pub(super) struct Charts {
    pub(super) panels: Vec<Html>,
    questions: u64,
}

#[derive(Template)]
#[template(path = "trend.html")]
struct Panel {
    name: &'static str,
    about: String,
    charts: Vec<Chart>,
    /// Each leader, with the percentage that it won against each.
    matrix: Vec<(String, Vec<Option<f64>>)>,
}

/// A chart whose analysis the season cannot support is left out.
pub(super) fn of(
    context: Context,
    board: &Board,
    selection: &Selection,
    budget: &mut Budget,
) -> askama::Result<Charts> {
    let has_binary = selection.cases.iter().any(|case| case.shape == Shape::Binary);
    let panel = |kind: Kind| {
        let is_wanted = match kind {
            Kind::Weekly => board.rows.len() > 1,
            Kind::Calibration | Kind::Ensemble => has_binary,
            _ => true,
        };
        let sheet =
            is_wanted.then(|| analysis::run(kind, selection, &Settings::default()))?.ok()?;
        match kind {
            Kind::Daily => daily(context, board, &sheet),
            Kind::Weekly => weekly(context, board, &sheet),
            Kind::HeadToHead => head_to_head(context, board, &sheet),
            Kind::Calibration => calibration(context, board, &sheet),
            _ => ensemble(selection, &sheet),
        }
    };
    let kinds = [Kind::Daily, Kind::Weekly, Kind::HeadToHead, Kind::Calibration, Kind::Ensemble];
    let panels: Vec<Panel> = kinds.into_par_iter().filter_map(panel).collect();
    Ok(Charts { panels: budget.fill(panels)?, questions: board.questions })
}

fn daily(context: Context, board: &Board, sheet: &Sheet) -> Option<Panel> {
    let figure = board.style.headline().0;
    let better = if board.style.direction() > 0.0 { "higher" } else { "lower" };
    let y = Axis::numbers(sheet.rows.iter().filter_map(|row| number(sheet, row, figure)));
    let title = format!("{}; {better} is better", glossary::heading(figure));
    let chart = dated(context, board, sheet, (&title, y), |row| number(sheet, row, figure))?;
    Some(Panel::new("Over time", "The board as it stood at the end of each day.", vec![chart]))
}

fn weekly(context: Context, board: &Board, sheet: &Sheet) -> Option<Panel> {
    // Negated, so that first place is at the top.
    let last = board.rows.len().min(MAX_LINES);
    let place = |row: &[Cell]| Some(-number(sheet, row, "rank")?.min(last as f64));
    let label = |rank: usize| {
        format!("{rank}{}", if rank == last && last < board.rows.len() { "+" } else { "" })
    };
    let y =
        Axis::labelled((1..=last).rev().map(|rank| (-(rank as f64), label(rank))).collect(), 12);
    let chart = dated(context, board, sheet, ("rank", y), place)?;
    Some(Panel::new("Week by week", "Each rank at the end of each Sunday, in UTC.", vec![chart]))
}

/// A line for each entrant, in the board's order. One date is not a trend.
fn dated(
    context: Context,
    board: &Board,
    sheet: &Sheet,
    (title, y): (&str, Axis),
    value: impl Fn(&[Cell]) -> Option<f64>,
) -> Option<Chart> {
    let date = |row: &[Cell]| text(sheet, row, "date")?.parse::<Date>().ok();
    let place = |date: Date| date.start().unix() as f64;
    let mut dates: Vec<Date> = sheet.rows.iter().filter_map(|row| date(row)).collect();
    dates.dedup();
    dates.get(1)?;
    let x = Axis::labelled(dates.iter().map(|date| (place(*date), date.to_string())).collect(), 3);
    let lines = board.rows.iter().map(|standing| {
        let rows = rows_of(sheet, &standing.entrant);
        let points = rows.filter_map(|row| date(row).map(place).zip(value(row)));
        (context.label(&standing.entrant), points.collect())
    });
    Some(Chart::new(title, x, y).lines(lines))
}

fn head_to_head(context: Context, board: &Board, sheet: &Sheet) -> Option<Panel> {
    sheet.rows.first()?;
    let leaders = || board.rows.iter().take(LEADERS).map(|standing| &*standing.entrant);
    let matrix = leaders().map(|name| {
        let rows: Vec<&[Cell]> = rows_of(sheet, name).collect();
        let against = |rival| {
            let row = rows.iter().find(|row| text(sheet, row, "rival") == Some(rival))?;
            number(sheet, row, "won_percent")
        };
        (excerpt(&context.label(name), 26), leaders().map(against).collect())
    });
    let about = "The percentage of shared questions on which a row beat a column, a tie \
         counting half. More than half is bold.";
    let panel = Panel::new("Head to head", about, Vec::new());
    Some(Panel { matrix: matrix.collect(), ..panel.of_leaders(board) })
}

fn calibration(context: Context, board: &Board, sheet: &Sheet) -> Option<Panel> {
    let buckets = sheet.rows.iter().filter(|row| number(sheet, row, "mean_forecast").is_some());
    let most = buckets.filter_map(|row| number(sheet, row, "n")).reduce(f64::max)?;
    let point = |row: &[Cell]| {
        let [x, y, count] = ["mean_forecast", "observed", "n"].map(|name| number(sheet, row, name));
        Some((x?, y?, 2.0 + 5.0 * (count? / most).sqrt()))
    };
    let percent =
        || Axis::labelled([0.0, 0.5, 1.0].map(|p| (p, (100.0 * p).to_string())).into(), 3);
    let charts = board.rows.iter().take(LEADERS).filter_map(|standing| {
        let points: Vec<_> = rows_of(sheet, &standing.entrant).filter_map(point).collect();
        points.first()?;
        let only = if standing.answered < FEW { "only " } else { "" };
        let forecasts = count(standing.answered, "forecast");
        let title = format!("{}: {only}{forecasts}", context.label(&standing.entrant));
        Some(Chart::new(&title, percent(), percent()).against_diagonal(points))
    });
    let about = "How often things happened (up) against the probability given (across), in \
         percent. Good calibration follows the diagonal; a larger dot holds more \
         forecasts.";
    Some(Panel::new("Calibration", about, charts.collect()).of_leaders(board))
}

fn ensemble(selection: &Selection, sheet: &Sheet) -> Option<Panel> {
    let point = |row: &Vec<Cell>| number(sheet, row, "size").zip(number(sheet, row, "brier"));
    let points: Vec<(f64, f64)> = sheet.rows.iter().filter_map(point).collect();
    let questions = number(sheet, sheet.rows.get(1)?, "n")?;
    points.first()?;
    let x = Axis::labelled(points.iter().map(|(size, _)| (*size, size.to_string())).collect(), 8);
    let price = price_loss(selection, points.len());
    let y = Axis::numbers(points.iter().map(|(_, loss)| *loss).chain(price));
    let level = price.map(|loss| vec![(1.0, loss), (points.len() as f64, loss)]);
    let lines = [("mean of the entrants", Some(points)), ("market price", level)];
    let lines = lines.into_iter().filter_map(|(name, points)| Some((name, points?)));
    let chart = Chart::new("Brier score, by the number of entrants", x, y).lines(lines);
    let only = if questions < FEW as f64 { "only " } else { "" };
    let about = format!(
        "The mean of several entrants' forecasts, averaged over every choice of \
         them; lower is better. It counts the questions that all answered: {only}{questions}."
    );
    Some(Panel::new("Ensemble", &about, vec![chart]))
}

/// The Brier score of the market's price on the questions that all `members` answered, if each had a price.
fn price_loss(selection: &Selection, members: usize) -> Option<f64> {
    let common = selection.cases.iter().zip(&selection.heats).filter(|(case, heat)| {
        let entries = heat.scores.iter().filter_map(|score| selection.entry(case, score));
        let sent = entries.filter(|entry| entry.role == Role::Entrant && entry.forecast.is_some());
        case.shape == Shape::Binary && sent.count() == members
    });
    let loss = |case: &Case| {
        let price = case.reference.as_ref().or_else(|| case.entry("crowd")?.forecast.as_ref())?;
        crate::score::Rule::Brier.loss(&case.shape, price, case.answer.as_ref()?)
    };
    let losses: Vec<f64> = common.map(|(case, _)| loss(case)).collect::<Option<_>>()?;
    (!losses.is_empty()).then(|| mean(losses))
}

impl Charts {
    fn counted(&self) -> String {
        count(self.questions, "question")
    }
}

impl Panel {
    fn new(name: &'static str, about: &str, charts: Vec<Chart>) -> Self {
        Self { name, about: about.into(), charts, matrix: Vec::new() }
    }

    fn of_leaders(mut self, board: &Board) -> Self {
        if board.rows.len() > LEADERS {
            self.about += &format!(" Only the first {LEADERS} of {} are shown.", board.rows.len());
        }
        self
    }
}

fn rows_of<'a>(sheet: &'a Sheet, entrant: &'a str) -> impl Iterator<Item = &'a [Cell]> {
    let rows = sheet.rows.iter().map(Vec::as_slice);
    rows.filter(move |row| text(sheet, row, "entrant") == Some(entrant))
}

fn text<'a>(sheet: &Sheet, row: &'a [Cell], column: &str) -> Option<&'a str> {
    if let Cell::Text(text) = cell(sheet, row, column)? { Some(text) } else { None }
}

fn number(sheet: &Sheet, row: &[Cell], column: &str) -> Option<f64> {
    if let Cell::Number(number, _) = cell(sheet, row, column)? { Some(*number) } else { None }
}

fn cell<'a>(sheet: &Sheet, row: &'a [Cell], column: &str) -> Option<&'a Cell> {
    row.get(sheet.header.iter().position(|name| name == column)?)
}
