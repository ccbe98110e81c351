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
    let root = parse_json(body)?;
    let text = |value: &Value| match value {
        Value::String(text) | Value::Number(text) => Some(Ok(text.clone())),
        Value::Null | Value::Bool(false) => None,
        _ => Some(Err(fault(pointer, "leads to something other than a string or a number"))),
    };
    values_at(&root, pointer).into_iter().filter_map(text).collect()
}

/// The items of the arrays at a JSON pointer. An error in place of a page must not pass for the end.
pub(crate) fn count_items(body: &[u8], pointer: &str) -> Result<usize, InputError> {
    let root = parse_json(body)?;
    let has_error = ["error", "errors"].iter().any(|name| match root.get(name) {
        Value::Null | Value::Bool(false) => false,
        Value::Array(errors) => !errors.is_empty(),
        _ => true,
    });
    let length = |value: &Value| match value {
        Value::Null => Some(0),
        list => list.as_array().map(<[_]>::len),
    };
    let lists = Some(values_at(&root, pointer)).filter(|lists| !lists.is_empty());
    match lists.and_then(|lists| lists.into_iter().map(length).sum()) {
        Some(0) if has_error => Err(InputError::new("the page has no rows, and reports an error")),
        Some(rows) => Ok(rows),
        None if pointer.is_empty() => {
            Err(InputError::new("the page is no array; set rows to say where its rows are"))
        }
        None => Err(fault(pointer, "leads to no array in the JSON")),
    }
}

/// The rows of a page of CSV, each of which must be as wide as the first row of the `first` page.
/// Otherwise a title would be counted, or an error message pass for the header of an empty page.
pub(crate) fn count_lines(
    first: &[u8],
    page: &[u8],
    has_header: bool,
) -> Result<usize, InputError> {
    let first = String::from_utf8_lossy(first);
    let top = first.lines().next().unwrap_or_default();
    let separator = b"\t;|,".iter().copied().find(|each| top.as_bytes().contains(each));
    let top = csv::split(&first, separator.unwrap_or(b','), 0, 1)?;
    let grid =
        csv::split(&String::from_utf8_lossy(page), separator.unwrap_or(b','), 0, usize::MAX)?;
    let is_unlike = |&row: &usize| {
        grid.width(row) != top.width(0) || has_header && row == 0 && !grid.cells(0).eq(top.cells(0))
    };
    match (0..grid.height()).find(is_unlike) {
        Some(row) => Err(InputError::new(format!(
            "line {} is not like the first line of the first page, so the rows cannot be counted",
            grid.number(row)
        ))),
        None => Ok(grid.height().saturating_sub(has_header.into())),
    }
}

pub(crate) fn parse_json(body: &[u8]) -> Result<Value, InputError> {
    json::parse(document::text(body, None)?.as_bytes())
}

fn values_at<'a>(root: &'a Value, pointer: &str) -> Vec<&'a Value> {
    steps(pointer).fold(vec![root], |found, step| match &*step {
        "*" => found.into_iter().filter_map(children).flatten().map(|(_, item)| item).collect(),
        step => found.into_iter().filter_map(|value| child(value, step)).collect(),
    })
}
