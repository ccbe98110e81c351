//! A plain table of probabilities: `question,entrant,probability,outcome`, and perhaps `price`.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, btree_map},
};

use crate::{
    arenas::table,
    arenas::{FileError, Tree, check_size, losses},
    board::Name,
    evidence::{Annulment, Case, Entry, Role},
    input::{InputError, Row, Table, is_missing, name_key},
    model::{Answer, Forecast, Number, Shape, text::excerpt},
};

const QUESTION: &[&str] = &["question", "question_id", "market_id"];
const ENTRANT: &[&str] = &["entrant", "forecaster", "forecaster_id", "model"];
const PROBABILITY: &[&str] = &["probability", "prob_yes", "forecast"];
const OUTCOME: &[&str] = &["outcome"];
const PRICE: &[&str] = &["price", "crowd_price"];
const MAX_ROWS: usize = 500_000;
const MAX_COLUMNS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Happened(bool),
    Void,
}

/// One unscored case for each question. An entry without a forecast is a row that gave none.
pub(crate) fn read(tree: &Tree) -> Result<Vec<Case>, FileError> {
    let path = tree.paths("").next().unwrap_or_default();
    table::whole(tree, path, &[QUESTION, ENTRANT, PROBABILITY, OUTCOME], cases)
}

fn cases(table: &Table) -> Result<Vec<Case>, InputError> {
    let (question, entrant) = (table.find(QUESTION)?, table.find(ENTRANT)?);
    let (forecast, outcome) = (table.find(PROBABILITY)?, table.find(OUTCOME)?);
    let price = table.column(PRICE);
    let (mut questions, mut names) =
        (BTreeMap::<Cow<str>, BTreeMap<Cow<str>, Row>>::new(), BTreeSet::new());
    if table.rows().len() > MAX_ROWS || table.header().len() > MAX_COLUMNS {
        let limit = format!("it is past the limit of {MAX_ROWS} rows or {MAX_COLUMNS} columns");
        return Err(InputError::new(limit));
    }
    for row in table.rows() {
        if let Some(empty) = [question, entrant].into_iter().find(|c| row.text(*c).is_empty()) {
            return Err(row.error(empty, "it is empty"));
        }
        let (id, name) = (row.name(question), row.name(entrant));
        match questions.entry(id.clone()).or_default().entry(name.clone()) {
            btree_map::Entry::Vacant(place) => _ = place.insert(row),
            btree_map::Entry::Occupied(first) => {
                let (id, line) = (excerpt(&id, 60), first.get().line());
                return Err(
                    row.refuse(entrant, &format!("already has a row for {id}, on line {line}"))
                );
            }
        }
        names.insert(name);
        check_size(names.len(), questions.len()).map_err(|limit| row.error(question, limit))?;
    }
    let names: BTreeMap<&str, Name> =
        names.iter().map(|name| (&**name, Name::from(&**name))).collect();
    let own = [Some(question), Some(entrant), Some(forecast), Some(outcome), price];
    let mut cases = Vec::new();
    for (id, rows) in questions {
        let mut case = Case::new(&*id, "", Shape::Binary);
        match agreed(&rows, outcome, self::outcome)? {
            Some(Outcome::Happened(yes)) => case.answer = Some(Answer::Binary(yes)),
            Some(Outcome::Void) => {
                case.annulled = Some(Annulment { reason: "void".into(), discretionary: false })
            }
            None => {}
        }
        case.reference = price.map_or(Ok(None), |price| agreed(&rows, price, probability))?;
        for (name, row) in &rows {
            let entry =
                Entry::new(names[&**name].clone(), Role::Entrant, probability(row, forecast)?);
            case.entries.push(entry);
        }
        let Some(first) = rows.values().next() else { continue };
        // A date that cannot be read only means that the analyses over time ask for one.
        let _ = losses::date(&mut case, table, first);
        for (column, name) in table.header().iter().enumerate() {
            let shared = rows.values().all(|row| row.name(column) == first.name(column));
            if shared && !own.contains(&Some(column)) && !name_key(name).is_empty() {
                case.tags.insert(name.to_lowercase(), first.name(column).into());
            }
        }
        cases.push(case);
    }
    Ok(cases)
}

/// The value that all rows of a question give, apart from those that give none.
fn agreed<T: PartialEq>(
    rows: &BTreeMap<Cow<str>, Row>,
    column: usize,
    read: fn(&Row, usize) -> Result<Option<T>, InputError>,
) -> Result<Option<T>, InputError> {
    let mut found: Option<(T, usize)> = None;
    for row in rows.values() {
        match (read(row, column)?, &found) {
            (Some(value), None) => found = Some((value, row.line())),
            (Some(value), Some((first, line))) if value != *first => {
                let cause = format!("differs from line {line}, which is the same question");
                return Err(row.refuse(column, &cause));
            }
            _ => {}
        }
    }
    Ok(found.map(|(value, _)| value))
}

fn probability(row: &Row, column: usize) -> Result<Option<Forecast>, InputError> {
    let cause = "is not a probability from 0 to 1; write a percentage as 35% or 0.35";
    match row.fraction(column)? {
        Some(p) if !(0.0..=1.0).contains(&p) => Err(row.refuse(column, cause)),
        given => Ok(given.and_then(Number::new).map(Forecast::Probability)),
    }
}

fn outcome(row: &Row, column: usize) -> Result<Option<Outcome>, InputError> {
    Ok(Some(match (name_key(row.text(column)).as_str(), row.fraction(column)) {
        ("yes" | "true", _) | (_, Ok(Some(1.0))) => Outcome::Happened(true),
        ("no" | "false", _) | (_, Ok(Some(0.0))) => Outcome::Happened(false),
        ("void" | "annulled", _) => Outcome::Void,
        _ if is_missing(row.text(column)) => return Ok(None),
        _ => return Err(row.refuse(column, "is not 1, 0, yes, no, void, or empty for open")),
    }))
}
