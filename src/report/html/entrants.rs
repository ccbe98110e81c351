//! One entrant: what it is, where it stands, and each question that it answered or skipped.

use std::ops::Range;

use askama::Template;

use super::{
    catalog::{Entrant, Turn},
    forecasts, glossary,
    links::{Context, Form},
    proofs, questions, standings,
    table::Table,
};
use crate::{
    board::{About, Board, Name},
    evidence::{Case, Entry, Role},
    model::text::{count, excerpt},
    sheet::{Cell, Sheet},
};

const MAX_MEMBERS: usize = 100;

#[derive(Template)]
#[template(path = "entrant.html")]
pub(super) struct Detail<'a> {
    context: Context<'a>,
    name: &'a Name,
    entrant: &'a Entrant,
    about: About,
    /// Its rank and the number of rows, if it is on the season's board.
    rank: Option<(usize, usize)>,
    /// Each of its figures there, with the meaning.
    terms: Vec<(String, &'static str)>,
    table: Table,
    /// How many earlier questions the table leaves out.
    earlier: usize,
}

impl<'a> Detail<'a> {
    pub(super) fn new(
        context: Context<'a>,
        (name, entrant): (&'a Name, &'a Entrant),
        board: Option<&Board>,
        turns: Range<usize>,
    ) -> Self {
        let standing = board.and_then(|board| Some((board, board.row(name)?)));
        let terms = standing.into_iter().flat_map(|(board, row)| {
            let values = row.values.iter().zip(&board.columns);
            let values =
                values.map(|(value, column)| value.map(|it| Cell::number(it, column.places)));
            let figures = standings::metrics(board).zip(values);
            figures.filter_map(|((name, meaning), value)| {
                Some((format!("{name} = {}", value?), meaning))
            })
        });
        Self {
            context,
            name,
            entrant,
            about: context.report.entrants.get(name).cloned().unwrap_or_default(),
            rank: standing.map(|(board, row)| (row.rank, board.rows.len())),
            terms: terms.collect(),
            earlier: turns.start,
            table: table(context, (name, entrant), turns),
        }
    }

    fn tally(&self) -> String {
        tally(self.context, self.entrant)
    }
}

/// `8 forecasts, 1 skipped`.
pub(super) fn tally(context: Context, entrant: &Entrant) -> String {
    let entry = |turn: &Turn| context.report.cases[turn.case].entries.get(turn.entry?);
    let made = entrant.turns.iter().filter_map(entry).filter(|entry| !entry.imputed).count();
    if entrant.is_derived {
        return count(made, "forecast");
    }
    format!("{}, {} skipped", count(made, "forecast"), entrant.turns.len() - made)
}

/// These of its turns, the newest first.
pub(super) fn table(
    context: Context,
    (name, entrant): (&Name, &Entrant),
    turns: Range<usize>,
) -> Table {
    let turns: Vec<(usize, &Case, Option<&Entry>)> = entrant.turns[turns]
        .iter()
        .rev()
        .map(|&Turn { case: place, entry }| {
            let case = &context.report.cases[place];
            (place, case, entry.and_then(|at| case.entries.get(at)))
        })
        .collect();
    let proof = |&(place, case, entry): &(usize, &Case, Option<&Entry>)| {
        let entry = entry.filter(|entry| proofs::is_provable(context, case, entry))?;
        Some(format!("{}#{}", context.question(place)?, proofs::anchor(context, entry)?))
    };
    let proofs: Vec<Option<String>> = match context.form {
        Form::Site { .. } => turns.iter().map(proof).collect(),
        Form::OneFile(_) => Vec::new(),
    };
    let has_proofs = proofs.iter().any(Option::is_some);
    let mut sheet = Sheet::new(["question", "forecast", "answer", "loss", "place"]);
    sheet.header.extend(has_proofs.then(|| "proof".into()));
    for (at, (_, case, entry)) in turns.iter().enumerate() {
        let forecast = entry.map_or("skipped".into(), |entry| forecasts::words(entry, case));
        let loss = entry.and_then(forecasts::loss);
        let mut row = vec![
            Cell::text(questions::title(case, 110)),
            Cell::text(excerpt(&forecast, 100)),
            Cell::text(questions::state(case, context.report.as_of)),
            Cell::number(loss, forecasts::places(case)),
            Cell::maybe(loss.and_then(|loss| place(case, loss))),
        ];
        row.extend(has_proofs.then(|| Cell::maybe(proofs[at].as_ref().map(|_| "proof"))));
        sheet.rows.push(row);
    }
    let remarks = turns.iter().map(|(_, _, entry)| match (*entry)? {
        entry if entry.imputed => Some("skipped; a default stands in".into()),
        entry if entry.entrant != *name => Some(format!("by {}", excerpt(&entry.entrant, 80))),
        _ => None,
    });
    let classes = turns.iter().map(|(place, _, entry)| match entry {
        None => "aside",
        Some(entry) => {
            let findings = context.catalog.findings(context.report, *place);
            if forecasts::has_failed(entry, &findings) { "flagged" } else { "" }
        }
    });
    let day = |case: &Case| Some(format!("(entries by {})", case.lock?.date()));
    Table::new("turns record", sheet)
        .classed(classes)
        .linked(0, turns.iter().map(|(place, ..)| context.question(*place)))
        .remarked(0, turns.iter().map(|(_, case, _)| day(case)))
        .remarked(1, remarks)
        .linked(5, proofs)
}

/// `2 of 8`, among the scored forecasts of a question.
fn place(case: &Case, loss: f64) -> Option<String> {
    let scored = case.entries.iter().filter(|entry| entry.role != Role::Unscored);
    let losses = scored.filter_map(forecasts::loss);
    let own = case.rounded(loss);
    let better = losses.clone().filter(|other| *other < loss && case.rounded(*other) < own).count();
    let all = losses.count();
    (all > 1).then(|| format!("{} of {all}", better + 1))
}
