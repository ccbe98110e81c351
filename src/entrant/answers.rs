//! An entrant's answers, as typed into JSON or CSV.

use std::collections::BTreeMap;

use crate::{
    input::{
        self, InputError, Row, Table, forecast,
        json::{self, Value},
    },
    model::{Date, number::decimal, text::excerpt},
};

const QUESTION: &[&str] = &["question", "question_id", "round_id", "id"];

/// The other columns that a table of answers can have.
const COLUMNS: &[&str] =
    &["cell", "level", "quantile", "date", "mean", "sd", "probability", "value", "item", "rank"];

type Members = BTreeMap<String, Value>;

/// Each question's answer, in the form that JSON gives it.
pub(crate) fn read(bytes: &[u8]) -> Result<Members, InputError> {
    let is_json = input::text(bytes)?.trim_start().starts_with(['{', '[', '/', '`']);
    let answers = if is_json { from_json(json::parse_saved(bytes)?)? } else { from_table(bytes)? };
    if answers.is_empty() { Err(InputError::new("it holds no answers")) } else { Ok(answers) }
}

/// One answer in JSON. A day needs no quotes, and a probability may be a percentage.
pub(crate) fn one(bytes: &[u8]) -> Result<Value, InputError> {
    let text = input::text(bytes)?;
    if let Some(percent) = text.trim().strip_suffix('%').and_then(|n| n.trim().parse::<f64>().ok())
    {
        // Through text, since a division would make 0.07000000000000001 of 7%.
        let share = format!("{percent}e-2").parse().ok().filter(|share: &f64| share.is_finite());
        let share = share.ok_or_else(|| InputError::new("it is no percentage"))?;
        return Ok(Value::Number(decimal(share)));
    }
    match text.trim() {
        "" => Err(InputError::new("it is empty")),
        day if day.parse::<Date>().is_ok() => Ok(Value::String(day.into())),
        share if share.starts_with('.') => json::parse_saved(format!("0{share}").as_bytes()),
        _ => json::parse_saved(bytes),
    }
}

/// An answer, and the notes that stood beside it or among its members.
pub(crate) fn without_notes(given: &Value) -> (Value, Option<String>) {
    let (answer, notes) = forecast::without_notes(given);
    let notes = match notes {
        Value::String(text) => Some(text).filter(|text| !text.trim().is_empty()),
        Value::Null => None,
        _ => {
            crate::progress::warn("notes must be text, so these are left out");
            None
        }
    };
    (answer, notes)
}

/// What stands beside an `answer`, and so keeps it from being unwrapped.
pub(crate) fn stray_member(given: &Value) -> Option<&str> {
    let members = given.as_object().filter(|members| members.contains_key("answer"))?;
    members.keys().map(String::as_str).find(|name| *name != "answer")
}

/// An object of answers by question, or a list of answers that each name theirs.
fn from_json(value: Value) -> Result<Members, InputError> {
    let items = match value {
        Value::Object(members) if !members.contains_key("question") => return Ok(members),
        Value::Array(items) => items,
        single => vec![single],
    };
    let mut answers = Members::new();
    for (place, item) in items.into_iter().enumerate() {
        let mut members = item.as_object().cloned().unwrap_or_default();
        let Some(Value::String(id)) = members.remove("question") else {
            return Err(InputError::new(format!("item {} names no question", place + 1)));
        };
        if answers.insert(id.clone(), Value::Object(members)).is_some() {
            return Err(InputError::new(format!(
                "item {} answers {} a second time",
                place + 1,
                excerpt(&id, 96)
            )));
        }
    }
    Ok(answers)
}

/// A row for each number, cell, quantile, ranked item, probability or date.
fn from_table(bytes: &[u8]) -> Result<Members, InputError> {
    let table = Table::read(bytes, &[QUESTION])?;
    let (question, mut answers, mut ranked) =
        (table.find(QUESTION)?, Members::new(), BTreeMap::<&str, Vec<(f64, &str)>>::new());
    let column = |names: &[&str]| table.column(names);
    let known: Vec<usize> = COLUMNS.iter().filter_map(|name| column(&[name])).collect();
    for (place, name) in table.header().iter().enumerate() {
        if place != question && !known.contains(&place) && !name.trim().is_empty() {
            crate::progress::warn(&format!("the column {} is not read", excerpt(name, 60)));
        }
    }
    let literal = |value: f64| Value::Number(decimal(value));
    for row in table.rows() {
        let text = |names: &[&str]| {
            column(names).map(|column| row.text(column)).filter(|text| !text.is_empty())
        };
        let number = |names: &[&str]| {
            Ok::<_, InputError>(
                column(names).map(|column| row.number(column)).transpose()?.flatten(),
            )
        };
        let share = |names: &[&str]| {
            Ok::<_, InputError>(
                column(names).map(|column| row.fraction(column)).transpose()?.flatten(),
            )
        };
        let id = row.text(question);
        let within: Vec<&str> = [id]
            .into_iter()
            .chain(text(&["cell"]).into_iter().flat_map(|cell| ["cells", cell]))
            .collect();
        let level = share(&["level", "quantile"])?.map(decimal);
        let day = column(&["date"]).map(|column| row.date(column)).transpose()?.flatten();
        let values = [
            (vec!["mean"], number(&["mean"])?.map(literal)),
            (vec!["sd"], number(&["sd"])?.map(literal)),
            (vec!["probability"], share(&["probability"])?.map(literal)),
            (vec!["date"], day.map(|day| Value::String(day.to_string()))),
            (
                vec!["quantiles", level.as_deref().unwrap_or("no level")],
                number(&["value"])?.map(literal),
            ),
        ];
        let item = text(&["item"]);
        if id.is_empty() || (item.is_none() && values.iter().all(|(_, value)| value.is_none())) {
            return Err(row.error(
                question,
                "a row needs a question, and mean and sd, level and value, item, \
                 probability or date",
            ));
        }
        for (path, value) in values {
            value.into_iter().try_for_each(|value| {
                set(&mut answers, &[&within[..], &path].concat(), value, (&row, question))
            })?;
        }
        if let Some(item) = item {
            let list = ranked.entry(id).or_default();
            let rank = number(&["rank"])?.unwrap_or(list.len() as f64 + 1.0);
            if list.iter().any(|(taken, _)| *taken == rank) {
                return Err(row.error(question, format!("a second item has rank {rank}")));
            }
            list.push((rank, item));
        }
    }
    for (id, mut list) in ranked {
        list.sort_by(|a, b| a.0.total_cmp(&b.0));
        if answers
            .insert(
                id.into(),
                Value::Array(
                    list.into_iter().map(|(_, item)| Value::String(item.into())).collect(),
                ),
            )
            .is_some()
        {
            return Err(InputError::new(format!(
                "{} has both ranked items and other values",
                excerpt(id, 96)
            )));
        }
    }
    Ok(answers)
}

fn set(
    members: &mut Members,
    path: &[&str],
    value: Value,
    at: (&Row, usize),
) -> Result<(), InputError> {
    match path {
        [name] if !members.contains_key(*name) => Ok(_ = members.insert((*name).into(), value)),
        [name, rest @ ..] if !rest.is_empty() => {
            match members.entry((*name).into()).or_insert(Value::Object(Members::new())) {
                Value::Object(inner) => set(inner, rest, value, at),
                _ => Err(at.0.error(at.1, "it does not fit the earlier rows of its question")),
            }
        }
        _ => Err(at.0.error(at.1, "an earlier row has already given this value")),
    }
}
