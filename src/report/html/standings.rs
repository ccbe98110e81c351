//! One board as a table, with what its terms mean and who leads it.

use super::{
    glossary,
    links::Context,
    scale::Scale,
    table::{Strip, Table},
};
use crate::{
    board::{Board, Standing, resample::Lead},
    model::{number::round, text::excerpt},
    sheet::{Cell, Sheet},
};

pub(super) const MAX_ROWS: usize = 300;
/// With fewer than these, resampling them says too little of what others would bring.
const FEW_QUESTIONS: u64 = 8;

/// What a row's lead over the next one shows.
#[derive(Clone, Copy, PartialEq)]
enum Margin {
    Clear,
    Tie,
    /// On the questions that both answered, the next row is clearly better.
    Behind,
    Unknown,
}

/// Who is first, and whether that could be luck.
pub(super) fn leader(context: Context, board: &Board) -> Option<String> {
    let [first, second, ..] = &board.rows[..] else { return None };
    let name = |row: &Standing| match (context.full_name(&row.entrant), context.label(&row.entrant))
    {
        (Some(name), id) => format!("{} ({id})", excerpt(name, 60)),
        (None, id) if *id != *row.entrant => format!("the {id}"),
        (None, id) => id,
    };
    let [one, other] = [first, second].map(name);
    if is_flagged(context, first) {
        return Some(format!("First is {one}, but some of the evidence behind that has failed."));
    }
    Some(match first.lead.map(Margin::of) {
        _ if first.rank == second.rank => {
            format!("First place is a tie: {one} and {other} are level.")
        }
        Some(Margin::Clear) if board.questions < FEW_QUESTIONS => {
            format!(
                "First is {one}, ahead of {other}, but over only {} questions.",
                board.questions
            )
        }
        Some(Margin::Clear) => format!("First place goes to {one}, clearly ahead of {other}."),
        Some(Margin::Tie) => {
            format!("First is {one}, but it is a tie with {other}: the gap could be luck.")
        }
        Some(Margin::Behind) => {
            format!("First is {one}, but {other} did better on the questions that both answered.")
        }
        Some(Margin::Unknown) | None => {
            format!("First is {one}, but there is too little to tell it from {other}.")
        }
    })
}

/// The figure that ranks and its lead come first, so that a phone shows them without scrolling.
pub(super) fn table(context: Context, board: &Board, before: Option<&Board>) -> Table {
    let rows = shown(board);
    let has_leads = rows.iter().any(|row| row.lead.is_some());
    let mut columns: Vec<_> = board.columns.iter().enumerate().collect();
    columns.sort_by_key(|(_, column)| column.name != board.ranks_by());
    let mut sheet = Sheet::new(["rank", "entrant"]);
    sheet.header.extend(columns.iter().map(|(_, column)| glossary::heading(&column.name)));
    for row in rows {
        let figures = columns.iter().map(|(at, column)| {
            Cell::number(row.values.get(*at).copied().flatten(), column.places)
        });
        let mark = if is_flagged(context, row) { "✕ " } else { "" };
        let name = Cell::text(format!("{mark}{}", context.label(&row.entrant)));
        sheet.rows.push([Cell::count(row.rank), name].into_iter().chain(figures).collect());
    }
    const LEAD: usize = 3;
    if has_leads {
        sheet.header.splice(LEAD..LEAD, ["against next", "95% interval"].map(String::from));
        for (cells, row) in sheet.rows.iter_mut().zip(rows) {
            let margin = Cell::maybe(row.lead.map(|lead| Margin::of(lead).term().0));
            let interval = Cell::maybe(row.lead.map(|lead| interval(lead, board.places())));
            cells.splice(LEAD..LEAD, [margin, interval]);
        }
    }
    let classes = rows.iter().map(|row| match row.lead.map(Margin::of) {
        _ if is_flagged(context, row) => "flagged",
        Some(Margin::Clear) => "clear",
        _ => "",
    });
    let table = Table::new("board", sheet)
        .classed(classes)
        .linked(1, rows.iter().map(|row| context.entrant(&row.entrant)))
        .remarked(0, rows.iter().map(|row| moved(row, before?)))
        .remarked(1, rows.iter().map(|row| description(context, row)));
    if !has_leads {
        return table;
    }
    let table = table.column_classed(LEAD, "lead").column_classed(LEAD + 1, "lead wide");
    table.beside(Some(strip(rows, LEAD + 1)))
}

fn is_flagged(context: Context, row: &Standing) -> bool {
    context.catalog.entrants.get(&row.entrant).is_some_and(|entrant| entrant.rests_on_failure)
}

fn description(context: Context, row: &Standing) -> Option<String> {
    let entrant = context.catalog.entrants.get(&row.entrant)?;
    if entrant.is_derived {
        return (!entrant.is_price).then(|| "computed".into());
    }
    let name = row.about.name.as_ref().map(|name| excerpt(name, 40));
    let name = if entrant.members.is_empty() { name } else { Some("team".into()) };
    let words: Vec<String> =
        name.into_iter().chain(row.about.kind.map(|kind| kind.name().into())).collect();
    (!words.is_empty()).then(|| words.join(", "))
}

fn moved(row: &Standing, before: &Board) -> Option<String> {
    let Some(was) = before.row(&row.entrant) else { return Some("new".into()) };
    let sign = if row.rank < was.rank { "▲" } else { "▼" };
    (row.rank != was.rank).then(|| format!("{sign}{}", row.rank.abs_diff(was.rank)))
}

fn interval(lead: Lead, places: usize) -> String {
    let ends = lead.interval.map(|(low, high)| format!(" ({low:+.places$} to {high:+.places$})"));
    // Adding zero turns -0 into 0.
    format!("{:.places$}{}", round(lead.gap, places as u8) + 0.0, ends.unwrap_or_default())
}

fn strip(rows: &[Standing], column: usize) -> Strip {
    let leads = || rows.iter().enumerate().filter_map(|(at, row)| Some((at, row.lead?)));
    let ends = |lead: Lead| lead.interval.map_or([lead.gap; 2], <[f64; 2]>::from);
    let values = leads().flat_map(|(_, lead)| ends(lead).into_iter().chain([lead.gap]));
    let scale = Scale::around(values.collect(), Some(0.0));
    let mut strip = Strip::new(column, "lead", Default::default());
    strip.rule(0..rows.len(), scale, 0.0);
    for (row, lead) in leads() {
        let (line, dot) = if lead.is_tie() { ("faint", "ring") } else { ("bar", "dot") };
        strip.span(line, row, scale, ends(lead));
        strip.dot(dot, row, scale, lead.gap);
        if lead.is_tie() {
            strip.dot("hole", row, scale, lead.gap);
        }
    }
    strip
}

pub(super) fn terms(
    context: Context,
    board: &Board,
    has_moves: bool,
) -> Vec<(String, &'static str)> {
    let rows = shown(board);
    let mut terms: Vec<_> = metrics(board).collect();
    for margin in [Margin::Clear, Margin::Tie, Margin::Behind, Margin::Unknown] {
        if rows.iter().any(|row| row.lead.map(Margin::of) == Some(margin)) {
            let (term, mut meaning) = margin.term();
            if margin == Margin::Clear && board.questions < FEW_QUESTIONS {
                meaning =
                    "Its lead holds on these questions, but they are too few to rule out luck.";
            }
            terms.push((term.into(), meaning));
        }
    }
    if has_moves {
        terms.push(("▲ ▼".into(), "How many places it is above or below its rank in the season."));
    }
    if rows.iter().any(|row| is_flagged(context, row)) {
        terms.push(("✕".into(), "Some of the evidence behind this row failed its check."));
    }
    terms.extend(rows.iter().filter_map(|row| {
        let entrant = context.catalog.entrants.get(&row.entrant).filter(|it| it.is_derived)?;
        Some((context.label(&row.entrant), glossary::derived(&row.entrant, entrant)))
    }));
    terms
}

/// The heading and the meaning of each of a board's columns.
pub(super) fn metrics(board: &Board) -> impl Iterator<Item = (String, &'static str)> {
    board.columns.iter().map(|column| {
        let meaning = glossary::metric(&column.name, board.style).unwrap_or_default();
        (glossary::heading(&column.name), meaning)
    })
}

fn shown(board: &Board) -> &[Standing] {
    &board.rows[..board.rows.len().min(MAX_ROWS)]
}

impl Margin {
    fn of(lead: Lead) -> Self {
        match lead.interval {
            None => Self::Unknown,
            Some((_, high)) if high < 0.0 => Self::Behind,
            Some(_) if lead.is_tie() => Self::Tie,
            Some(_) => Self::Clear,
        }
    }

    fn term(self) -> (&'static str, &'static str) {
        match self {
            Self::Clear => ("clear", "Its lead over the next row is too large to be luck."),
            Self::Tie => {
                ("≈ tie", "Its lead over the next row could be luck: the interval reaches zero.")
            }
            Self::Behind => {
                ("behind", "The next row did better on the questions that both answered.")
            }
            Self::Unknown => {
                ("too early", "There are too few rounds to tell it from the next row.")
            }
        }
    }
}
