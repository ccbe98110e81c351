//! What a page says about where to go next.

use super::document;
use crate::{
    input::{
        InputError, csv,
        json::{self, Value},
    },
    source::extract::json::{child, children, fault, steps},
};

/// The strings and numbers at a JSON pointer, in which a step `*` takes every item.
pub(crate) fn texts_at(body: &[u8], pointer: &str) -> Result<Vec<String>, InputError> {
    let root = parse(body)?;
    let text = |value: &Value| match value {
        Value::String(text) | Value::Number(text) => Some(Ok(text.clone())),
        Value::Null | Value::Bool(false) => None,
        _ => Some(Err(fault(pointer, "leads to something other than a string or a number"))),
    };
    values_at(&root, pointer).into_iter().filter_map(text).collect()
}

/// The items of the arrays at a JSON pointer, or without one the rows of CSV under its header.
pub(crate) fn count_rows(body: &[u8], pointer: Option<&str>) -> Result<usize, InputError> {
    let Some(pointer) = pointer else {
        let grid = csv::split(&String::from_utf8_lossy(body), b',', 0, usize::MAX)?;
        return Ok(grid.height().saturating_sub(1));
    };
    let root = parse(body)?;
    let length =
        |value: &Value| if value.is_null() { Some(0) } else { value.as_array().map(<[_]>::len) };
    // An error in place of a page must not pass for the end.
    let lists = Some(values_at(&root, pointer)).filter(|lists| !lists.is_empty());
    let rows = lists.and_then(|lists| lists.into_iter().map(length).sum());
    rows.ok_or_else(|| {
        fault(if pointer.is_empty() { "/" } else { pointer }, "leads to no array in the JSON")
    })
}

fn parse(body: &[u8]) -> Result<Value, InputError> {
    json::parse(document::text(body, None)?.as_bytes())
}

fn values_at<'a>(root: &'a Value, pointer: &str) -> Vec<&'a Value> {
    steps(pointer).fold(vec![root], |found, step| match &*step {
        "*" => found.into_iter().filter_map(children).flatten().map(|(_, item)| item).collect(),
        step => found.into_iter().filter_map(|value| child(value, step)).collect(),
    })
}
