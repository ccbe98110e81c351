//! The board in each of its views.

use askama::Template;

use super::{
    Html, Room,
    scale::Scale,
    table::{Strip, Table},
    trends,
};
use crate::{
    analysis::view::{Scope, Selection, View, WhatIf},
    audit::Report,
    board::{Board, Name, Style, TeamError},
    evidence::Case,
    model::{
        Grade,
        text::{count, excerpt},
    },
    report::{
        board::{about as about_board, cautions},
        tables,
    },
    sheet::Format,
};

const MAX_ROWS: usize = 300;

type Ranked<'a> = Result<(Board, Selection<'a>), TeamError>;

#[derive(Default)]
pub(super) struct Boards {
    pub(super) panels: Vec<Html>,
    /// The views that change nothing.
    pub(super) same: Vec<&'static str>,
    pub(super) left_out: usize,
    pub(super) trends: Vec<Html>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct Panel {
    name: String,
    about: String,
    notes: Vec<String>,
    /// `None` if no question counts.
    table: Option<Table>,
    style: Style,
    ranks_by: &'static str,
    has_leads: bool,
    more_rows: usize,
}

pub(super) fn of(report: &Report, room: &mut Room) -> askama::Result<Boards> {
    let Some((season, earlier)) = report.seasons.split_last() else { return Ok(Boards::default()) };
    let base = View { as_of: Some(report.as_of), ..View::default() };
    let (mut panels, mut same) = (Vec::new(), Vec::new());
    let about = format!("{}, by its own rules", excerpt(&season.title, 120));
    let (main, mut trends) = (report.board(&base), Vec::new());
    if let Ok((board, selection)) = &main {
        trends = room.within(room.free() / 2, |room| trends::of(board, selection, room))?;
    }
    panels.push(Panel::new("Season", &about, &main, None));
    for (name, about, view) in views(report, &base) {
        let ranked = report.board(&view);
        if figures(&ranked).eq(figures(&main)) {
            same.push(name);
        } else {
            let before = main.as_ref().ok().filter(|_| view.scope == Scope::Season);
            panels.push(Panel::new(name, about, &ranked, before.map(|(board, _)| board)));
        }
    }
    for season in earlier.iter().rev() {
        let mut alone = Report::new(report.kind, &report.policy, report.as_of);
        alone.seasons.push(season.clone());
        alone.cases.extend(report.cases.iter().filter(|case| case.season == season.id).cloned());
        let about = format!("An earlier season, {}", excerpt(&season.title, 120));
        panels.push(Panel::new(&excerpt(&season.id, 40), &about, &alone.board(&base), None));
    }
    let wanted = panels.len();
    let panels = room.fill(panels)?;
    Ok(Boards { left_out: wanted - panels.len(), panels, same, trends })
}

fn figures<'a>(ranked: &'a Ranked) -> impl Iterator<Item = (&'a Name, &'a [Option<f64>])> {
    ranked.iter().flat_map(|(board, _)| &board.rows).map(|row| (&row.entrant, &row.values[..]))
}

/// The other views. A "what if" is left out where no question gives cause for it.
fn views(report: &Report, base: &View) -> Vec<(&'static str, &'static str, View)> {
    let scoped = |scope| Some(View { scope, ..base.clone() });
    let what_if = |what_if, cause: fn(&Case) -> bool| {
        report.cases.iter().any(cause).then(|| View { what_if, ..base.clone() })
    };
    let none = WhatIf::default();
    [
        ("All history", "Every question and every active entrant", scoped(Scope::All)),
        ("Common questions", "Only what the whole roster answered", scoped(Scope::Common)),
        (
            "Only proven timely",
            "If only forecasts that are proven to predate their answer counted",
            what_if(WhatIf { only_timely: true, ..none }, |case| {
                case.timely.is_some_and(|grade| grade != Grade::Proven)
            }),
        ),
        (
            "Revised answers",
            "If the newest revisions were scored instead of the first releases",
            what_if(WhatIf { revised: true, ..none }, |case| case.revised.is_some()),
        ),
        (
            "Annulled restored",
            "If the questions that the operator chose to annul were put back",
            what_if(WhatIf { restore_annulled: true, ..none }, |case| {
                case.annulled.as_ref().is_some_and(|annulled| annulled.discretionary)
            }),
        ),
    ]
    .into_iter()
    .filter_map(|(name, about, view)| Some((name, about, view?)))
    .collect()
}

impl Panel {
    fn new(name: &str, about: &str, ranked: &Ranked, before: Option<&Board>) -> Self {
        let counted = match ranked {
            Ok((board, Selection { unit: Some(unit), .. })) => {
                format!("{} on {} ({})", count(board.questions, "question"), unit.event, unit.axis)
            }
            Ok((board, _)) => count(board.questions, "question"),
            Err(why) => why.to_string(),
        };
        let about = format!("{about}: {}.", excerpt(&counted, 300));
        let notes = ranked.iter().flat_map(|(board, selection)| {
            [about_board(board, selection), cautions(board, selection)]
        });
        let board = ranked.iter().map(|(board, _)| board).find(|board| !board.rows.is_empty());
        Self {
            name: name.into(),
            about,
            notes: notes.flatten().collect(),
            ranks_by: board.map_or("", Board::ranks_by),
            table: board.map(|board| table(board, before)),
            style: board.map(|board| board.style).unwrap_or_default(),
            has_leads: board.is_some_and(|board| board.rows.iter().any(|row| row.lead.is_some())),
            more_rows: board.map_or(0, |board| board.rows.len().saturating_sub(MAX_ROWS)),
        }
    }
}

fn table(board: &Board, before: Option<&Board>) -> Table {
    let mut sheet = tables::board(board, before, Format::Table);
    sheet.rows.truncate(MAX_ROWS);
    // On a page, the entrant's id is the link.
    if sheet.header.pop_if(|name| name == "link").is_some() {
        sheet.rows.iter_mut().for_each(|row| _ = row.pop());
    }
    let leads: Vec<_> = board.rows.iter().take(MAX_ROWS).map(|row| row.lead).collect();
    let ends = leads.iter().flatten().filter_map(|lead| lead.interval).flat_map(<[f64; 2]>::from);
    let scale = Scale::over(ends.chain(leads.iter().flatten().map(|lead| lead.gap)).chain([0.0]));
    let mut strip = Strip::new(3, "lead over next", Default::default());
    strip.rule(0..leads.len(), scale, 0.0);
    for (row, lead) in leads.iter().enumerate().filter_map(|(row, lead)| Some((row, (*lead)?))) {
        let (line, dot) = if lead.is_tie() { ("faint", "ring") } else { ("bar", "dot") };
        strip.span(line, row, scale, lead.interval.map_or([lead.gap; 2], <[f64; 2]>::from));
        strip.dot(dot, row, scale, lead.gap);
        if lead.is_tie() {
            strip.dot("hole", row, scale, lead.gap);
        }
    }
    let has_leads = leads.iter().any(Option::is_some);
    // The figure that ranks and its lead come first, so that a phone shows them without scrolling.
    let headline = sheet.header.iter().position(|name| name == board.ranks_by());
    let order = |at: &usize| (*at > 1, Some(*at) != headline, *at + 1 != sheet.header.len());
    let mut columns: Vec<usize> = (0..sheet.header.len()).collect();
    columns.sort_by_key(order);
    sheet.header.pop();
    sheet.header.push(if has_leads { "95% interval" } else { "" }.into());
    sheet.header = picked(&sheet.header, &columns);
    sheet.rows.iter_mut().for_each(|row| *row = picked(row, &columns));
    let classes =
        leads.iter().map(|lead| if lead.is_some_and(|lead| lead.is_tie()) { "tie" } else { "" });
    let links = board.rows.iter().map(|row| row.about.link.clone());
    Table::new("board", sheet).classed(classes).linked(links).beside(has_leads.then_some(strip))
}

fn picked<T: Clone>(row: &[T], columns: &[usize]) -> Vec<T> {
    columns.iter().filter_map(|at| row.get(*at).cloned()).collect()
}
