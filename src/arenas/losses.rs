//! A plain table of losses, and an optional table of what its questions are.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::check_size;
use crate::{
    board::Name,
    evidence::{Case, Entry, Role},
    input::{InputError, Row, Table},
    model::{Number, Shape, Time, text::excerpt},
};

/// Room for the scores of a season of a million forecasts.
const MAX_ROWS: usize = 1_500_000;

const QUESTION: &[&str] = &["question", "question_id", "round_id", "round"];
const LOCK: &[&str] = &["lock_at", "lock"];
const RELEASE: &[&str] = &["release_at", "release"];
const RESOLVED: &[&str] = &["resolved_on", "resolved_at", "resolved", "date"];

/// One case for each question, in the table's order. An empty loss is a skipped question.
pub(crate) fn read(bytes: &[u8]) -> Result<Vec<Case>, InputError> {
    let table = Table::read(bytes, &[QUESTION, &["loss"]])?;
    let (question, loss, skill) =
        (table.find(QUESTION)?, table.find(&["loss"])?, table.column(&["skill"]));
    // Where both stand, the method is the name on the board and the entrant is its account.
    let entrant =
        table.column(&["method"]).map_or_else(|| table.find(&["entrant", "model"]), Ok)?;
    let (mut cases, mut places, mut seen) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
    if let Some(row) = table.rows().nth(MAX_ROWS) {
        return Err(row.error(question, format!("past the limit of {MAX_ROWS} rows")));
    }
    let mut names = BTreeMap::<Cow<str>, Name>::new();
    for row in table.rows() {
        let (id, name) = (row.name(question), row.name(entrant));
        if let Some(empty) =
            [question, entrant].into_iter().find(|column| row.text(*column).is_empty())
        {
            return Err(row.error(empty, "it is empty"));
        }
        if !seen.insert((id.clone(), name.clone())) {
            return Err(row.error(
                entrant,
                format!("a second row for {} on {}", excerpt(&name, 60), excerpt(&id, 60)),
            ));
        }
        let mut entry = Entry::new(
            names.entry(name).or_insert_with_key(|name| Name::from(&**name)).clone(),
            Role::Entrant,
            None,
        );
        entry.published_loss = row.number(loss)?;
        entry.published_skill = skill.map(|column| row.fraction(column)).transpose()?.flatten();
        if [entry.published_loss, entry.published_skill]
            .into_iter()
            .flatten()
            .any(|x| Number::new(x).is_none())
        {
            return Err(row.error(loss, "a loss or skill is beyond 1e30"));
        }
        let place = *places.entry(id.clone()).or_insert(cases.len());
        check_size(names.len(), places.len()).map_err(|limit| row.error(question, limit))?;
        if place == cases.len() {
            let mut case = Case::new(&*id, "table", Shape::Number);
            date(&mut case, &table, &row)?;
            cases.push(case);
        }
        if entry.published_loss.is_some() {
            cases[place].entries.push(entry);
        }
    }
    Ok(cases)
}

/// Takes dates from a table with a row for each question. Its other columns become tags.
/// Returns the rows that name no question.
pub(crate) fn describe(cases: &mut [Case], bytes: &[u8]) -> Result<Vec<String>, InputError> {
    let table = Table::read(bytes, &[QUESTION])?;
    let question = table.find(QUESTION)?;
    let rows: BTreeMap<Cow<str>, Row> = table.rows().map(|row| (row.name(question), row)).collect();
    let mut unused: BTreeSet<&str> = rows.keys().map(|id| &**id).collect();
    for case in cases {
        let id = crate::model::text::name(&case.id);
        let Some(row) = rows.get(&*id) else { continue };
        unused.remove(&*id);
        date(case, &table, row)?;
        let tags = table.header().iter().enumerate().filter(|(column, _)| *column != question);
        case.tags.extend(
            tags.map(|(column, name)| (name.to_lowercase(), row.name(column).into_owned())),
        );
    }
    Ok(unused.into_iter().map(String::from).collect())
}

pub(super) fn date(case: &mut Case, table: &Table, row: &Row) -> Result<(), InputError> {
    for (names, field) in
        [(LOCK, &mut case.lock), (RELEASE, &mut case.release), (RESOLVED, &mut case.resolved)]
    {
        let Some(column) = table.column(names) else { continue };
        *field = match row.text(column).parse::<Time>() {
            Ok(time) => Some(time),
            Err(_) => row.date(column)?.map(|day| day.start()),
        };
    }
    Ok(())
}
