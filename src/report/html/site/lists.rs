//! The pages that list things. A long list is cut from its oldest end, so that old parts stay as they are.

use std::ops::Range;

use askama::Template;

use super::{
    PAGE_BYTES,
    pages::{Page, Tells},
};
use crate::{
    board::{Board, Name},
    model::text::excerpt,
    report::html::{
        Budget, Html, archive, catalog::Entrant, entrants, links::Context, questions, table::Table,
    },
    sheet::{Cell, Sheet},
};

/// The rows of an earlier part. The newest has up to twice as many.
const ROWS: usize = 200;
const MAX_ENTRANTS: usize = 5_000;
const MAX_SOURCES: usize = 2_000;

/// One page of a list.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Newest,
    /// From 0, which is the oldest.
    Earlier(usize),
}

#[derive(Template)]
#[template(path = "site/pager.html")]
struct Pager {
    /// Each with its words.
    links: Vec<(String, String)>,
}

#[derive(Template)]
#[template(path = "site/list.html")]
struct List {
    table: Table,
    left_out: usize,
}

impl Part {
    pub(super) fn all(rows: usize) -> impl Iterator<Item = Self> {
        (0..earlier_parts(rows)).map(Self::Earlier).chain([Self::Newest])
    }

    /// For the list of an entrant's questions, or else of all.
    pub(super) fn path(self, entrant: Option<&Entrant>) -> String {
        match (self, entrant) {
            (Self::Newest, None) => "questions.html".into(),
            (Self::Newest, Some(entrant)) => format!("entrants/{}.html", entrant.stem),
            (Self::Earlier(at), None) => format!("earlier/questions.{}.html", at + 1),
            (Self::Earlier(at), Some(entrant)) => {
                format!("earlier/entrant-{}.{}.html", entrant.stem, at + 1)
            }
        }
    }

    fn rows(self, rows: usize) -> Range<usize> {
        match self {
            Self::Newest => earlier_parts(rows) * ROWS..rows,
            Self::Earlier(at) => at * ROWS..(at + 1) * ROWS,
        }
    }

    /// An earlier part leads only back and to the newest, which stays true as the list grows.
    fn pager(
        self,
        context: Context,
        entrant: Option<&Entrant>,
        rows: usize,
    ) -> askama::Result<Html> {
        let link = |part: Self, words: String| {
            (format!("{}{}", context.root(), part.path(entrant)), words)
        };
        let links = match self {
            Self::Newest => (0..earlier_parts(rows))
                .rev()
                .map(|at| link(Self::Earlier(at), (at + 1).to_string()))
                .collect(),
            Self::Earlier(at) => {
                let before =
                    at.checked_sub(1).map(|at| link(Self::Earlier(at), "the part before".into()));
                before.into_iter().chain([link(Self::Newest, "the newest".into())]).collect()
            }
        };
        Html::of(&Pager { links })
    }

    fn name(self) -> String {
        match self {
            Self::Newest => String::new(),
            Self::Earlier(at) => format!("Earlier questions, part {}", at + 1),
        }
    }
}

pub(super) fn questions(context: Context, part: Part) -> askama::Result<String> {
    let report = context.report;
    let places = || part.rows(report.cases.len()).rev();
    let mut sheet = Sheet::new(["question", "answer"]);
    for case in places().map(|place| &report.cases[place]) {
        let state = questions::state(case, report.as_of);
        sheet.rows.push(vec![Cell::text(questions::title(case, 110)), Cell::text(state)]);
    }
    let tags = places().map(|place| {
        let tags: Vec<String> =
            questions::tags(context, place).into_iter().map(|(_, tag)| tag).collect();
        (!tags.is_empty()).then(|| tags.join(", "))
    });
    let table = Table::new("turns", sheet)
        .linked(0, places().map(|place| context.question(place)))
        .remarked(0, places().map(|place| Some(excerpt(&report.cases[place].id, 100))))
        .remarked(1, tags);
    let parts = vec![Html::of(&table)?, part.pager(context, None, report.cases.len())?];
    Page::new(context, "Questions", parts).under(&part.name()).render()
}

pub(super) fn entrant(
    context: Context,
    name: &Name,
    part: Part,
    board: Option<&Board>,
) -> askama::Result<String> {
    let Some(entrant) = context.catalog.entrants.get(name) else { return Ok(String::new()) };
    let turns = part.rows(entrant.turns.len());
    let (list, subtitle) = match part {
        Part::Newest => {
            let detail = entrants::Detail::new(context, (name, entrant), board, turns);
            (Html::of(&detail)?, context.full_name(name).unwrap_or_default().into())
        }
        Part::Earlier(_) => {
            (Html::of(&entrants::table(context, (name, entrant), turns))?, part.name())
        }
    };
    let parts = vec![list, part.pager(context, Some(entrant), entrant.turns.len())?];
    let tells = if matches!(part, Part::Newest) { Tells::AnyShortfall } else { Tells::OnlyFailure };
    Page::new(context, &context.label(name), parts).under(&subtitle).telling(tells).render()
}

/// Everybody, also those who are not on the season's board.
pub(super) fn entrants(context: Context, board: Option<&Board>) -> askama::Result<String> {
    let all = &context.catalog.entrants;
    let list = Budget::new(PAGE_BYTES).fit_rows(MAX_ENTRANTS, |most| {
        let mut sheet = Sheet::new(["entrant", "rank", "record"]);
        for (name, entrant) in all.iter().take(most) {
            let rank = board.and_then(|board| Some(board.row(name)?.rank));
            let tally = Cell::text(entrants::tally(context, entrant));
            sheet.rows.push(vec![Cell::text(context.label(name)), Cell::maybe(rank), tally]);
        }
        let names = all.keys().map(|name| context.full_name(name));
        let table = Table::new("turns", sheet)
            .linked(0, all.keys().map(|name| context.entrant(name)))
            .remarked(0, names.map(|name| Some(excerpt(name?, 60))));
        List { table, left_out: all.len().saturating_sub(most) }
    })?;
    Page::new(context, "Entrants", vec![list]).render()
}

pub(super) fn sources(context: Context) -> askama::Result<String> {
    Page::new(context, "Sources", vec![of_sources(context, &mut Budget::new(PAGE_BYTES))?]).render()
}

pub(super) fn of_sources(context: Context, budget: &mut Budget) -> askama::Result<Html> {
    let all = &context.report.sources;
    budget.fit_rows(MAX_SOURCES, |most| {
        let mut sheet = Sheet::new(["source", "periods", "revised", "newest period"]);
        for source in all.iter().take(most) {
            sheet.rows.push(vec![
                Cell::text(&source.id),
                Cell::count(source.releases.len()),
                Cell::count(archive::revised(source)),
                Cell::maybe(source.releases.last().map(|release| &release.period)),
            ]);
        }
        let table = Table::new("turns", sheet)
            .linked(0, all.iter().map(|source| context.source(&source.id)))
            .remarked(0, all.iter().map(|source| Some(excerpt(&source.url, 100))));
        List { table, left_out: all.len().saturating_sub(most) }
    })
}

fn earlier_parts(rows: usize) -> usize {
    (rows / ROWS).saturating_sub(1)
}
