//! Forecasts and outcomes as people type them in JSON. A personal ledger seals a forecast in this
//! form, so what is read here is a format: `specs/personal.md` states it.

use super::json::{self, Value};
use crate::model::{
    Answer, Date, Distribution, Forecast, Number, Quantiles, Shape, forecast::Misfit, text::excerpt,
};

/// A forecast that is valid for its shape.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Stated {
    pub(crate) shape: Shape,
    pub(crate) forecast: Forecast,
    pub(crate) notes: Option<String>,
}

/// Reads a forecast with any notes. `None` if there is no `shape`, and it has the form of none.
pub(crate) fn stated(given: &Value, shape: Option<&Shape>) -> Option<Result<Stated, Misfit>> {
    let (answer, notes) = without_notes(given);
    let shape = shape.cloned().or_else(|| shape_of(&answer))?;
    let checked = read(&answer, &shape).and_then(|forecast| {
        shape.check_parts()?;
        shape.check(&forecast).map(|()| forecast)
    });
    let notes = notes.as_str().map(String::from);
    Some(checked.map(|forecast| Stated { shape, forecast, notes }))
}

/// An answer, and the notes that stood beside it or among its members.
pub(crate) fn without_notes(given: &Value) -> (Value, Value) {
    let Some(mut members) = given.as_object().cloned() else { return (given.clone(), Value::Null) };
    // A profile may have a cell of that name.
    let is_cell = members.get("notes").is_some_and(|notes| notes.as_object().is_some());
    let notes = if is_cell { None } else { members.remove("notes") };
    let wrapped = members.get("answer").filter(|_| members.len() == 1).cloned();
    (wrapped.unwrap_or(Value::Object(members)), notes.unwrap_or(Value::Null))
}

/// The forecast that an answer gives, if it has the form of this shape. Whether it fits is not checked.
pub(crate) fn read(answer: &Value, shape: &Shape) -> Result<Forecast, Misfit> {
    let within = |names: &[&str]| {
        names.iter().map(|name| answer.get(name)).find(|value| !value.is_null()).unwrap_or(answer)
    };
    let one = |value: &Value| match value
        .as_object()
        .into_iter()
        .flatten()
        .find(|(name, _)| !["mean", "sd", "quantiles"].contains(&name.as_str()))
    {
        Some((name, _)) => {
            Err(Misfit(format!("\"{}\" is none of mean, sd and quantiles", excerpt(name, 40))))
        }
        None if !value.get("quantiles").is_null() && !value.get("sd").is_null() => {
            Err(Misfit("give mean and sd, or quantiles, and not both".into()))
        }
        None => distribution(value),
    };
    let forecast = match shape {
        Shape::Number => Some(Forecast::Number(one(answer)?)),
        Shape::Profile(_) => {
            let cells = within(&["profile", "cells"]).as_object().into_iter().flatten();
            let cell = |(name, value): (&String, &Value)| {
                Ok((
                    name.clone(),
                    one(value)
                        .map_err(|why| Misfit(format!("cell {}: {why}", excerpt(name, 40))))?,
                ))
            };
            Some(Forecast::Profile(cells.map(cell).collect::<Result<_, Misfit>>()?))
        }
        Shape::Ranking { .. } => within(&["ranking"])
            .as_array()
            .and_then(|items| items.iter().map(|item| item.as_str().map(String::from)).collect())
            .map(Forecast::Ranking),
        Shape::Binary => {
            within(&["probability"]).as_f64().and_then(Number::new).map(Forecast::Probability)
        }
        Shape::Date => {
            within(&["date"]).as_str().and_then(|day| day.parse().ok()).map(Forecast::Date)
        }
    };
    let form = match shape {
        Shape::Binary => "a number such as 0.35, without quotes",
        Shape::Date => "a day such as \"2026-03-01\"",
        _ => "a list of names",
    };
    forecast
        .ok_or_else(|| Misfit(format!("the answer to this {} question is {form}", shape.name())))
}

/// With both forms in a file, only the quantiles are scored.
pub(crate) fn distribution(value: &Value) -> Result<Distribution, Misfit> {
    let Some(quantiles) =
        value.get("quantiles").as_object().filter(|quantiles| !quantiles.is_empty())
    else {
        let number = |name| match value.get(name) {
            Value::Null => Err(Misfit("it has neither a mean and an sd nor quantiles".into())),
            given => given.as_f64().and_then(Number::new).ok_or_else(|| {
                Misfit(format!("its {name} is not a number of at most 1e30 in size"))
            }),
        };
        return Ok(Distribution::Normal { mean: number("mean")?, sd: number("sd")? });
    };
    let pairs = quantiles.iter().map(|(level, value)| Some((level.parse().ok()?, value.as_f64()?)));
    let pairs: Option<Vec<(f64, f64)>> = pairs.collect();
    Quantiles::new(pairs.ok_or_else(|| Misfit("a quantile is not a number".into()))?)
        .map(Distribution::Quantiles)
}

/// What happened, if `text` gives that in the form which a question of this shape needs.
pub(crate) fn outcome(text: &str, shape: &Shape) -> Option<Answer> {
    let text = text.trim();
    let value = json::parse(text.as_bytes()).unwrap_or(Value::Null);
    let answer = match (shape, text.to_lowercase().as_str()) {
        (Shape::Binary, "1") => Answer::Binary(true),
        (Shape::Binary, "0") => Answer::Binary(false),
        _ => any_outcome(value.as_str().unwrap_or(text))?,
    };
    shape.admits(&answer).then_some(answer)
}

/// What happened, in whichever form it is given.
pub(crate) fn any_outcome(text: &str) -> Option<Answer> {
    let text = text.trim();
    let number = |value: &Value| Number::new(value.as_f64()?);
    match (text.to_lowercase().as_str(), json::parse(text.as_bytes())) {
        ("yes" | "true", _) => Some(Answer::Binary(true)),
        ("no" | "false", _) => Some(Answer::Binary(false)),
        (_, Ok(Value::Object(cells))) => {
            let cells = cells.iter().map(|(cell, value)| Some((cell.clone(), number(value)?)));
            cells.collect::<Option<_>>().map(Answer::Profile)
        }
        (_, Ok(Value::Array(items))) => names(&items).map(Answer::Ranking),
        (_, Ok(Value::String(day))) => day.parse().ok().map(Answer::Date),
        (_, Ok(value)) => number(&value).map(Answer::Number),
        (_, Err(_)) => text.parse().ok().map(Answer::Date),
    }
}

pub(crate) fn form_of_outcome(shape: &Shape) -> String {
    match shape {
        Shape::Number => "a number, such as 41.5".into(),
        Shape::Binary => "yes or no".into(),
        Shape::Date => "a day, such as 2026-03-01".into(),
        Shape::Profile(cells) => {
            format!("a JSON object with a number for each of {}", cells.join(", "))
        }
        Shape::Ranking { length, .. } => format!("a JSON list of {length} items, each once"),
    }
}

/// The question that an answer looks like the answer to, where no question says.
fn shape_of(answer: &Value) -> Option<Shape> {
    let is_distribution = |value: &Value| {
        ["mean", "sd"].iter().any(|name| matches!(value.get(name), Value::Number(_)))
            || value.get("quantiles").as_object().is_some()
    };
    let mut wrapped = ["probability", "date", "ranking", "profile", "cells"].iter();
    match wrapped.find(|name| !answer.get(name).is_null()).map_or(answer, |name| answer.get(name)) {
        Value::Number(_) => Some(Shape::Binary),
        Value::String(day) => day.parse::<Date>().ok().map(|_| Shape::Date),
        Value::Array(items) => {
            names(items).map(|names| Shape::Ranking { length: names.len(), items: Vec::new() })
        }
        number if is_distribution(number) => Some(Shape::Number),
        Value::Object(cells) if cells.values().any(is_distribution) => {
            Some(Shape::Profile(cells.keys().cloned().collect()))
        }
        Value::Object(_) | Value::Bool(_) | Value::Null => None,
    }
}

fn names(items: &[Value]) -> Option<Vec<String>> {
    items.iter().map(|item| item.as_str().map(String::from)).collect()
}
