//! The number in a cell, and the flags beside it.

use std::collections::BTreeMap;

use super::marks;
use crate::{
    input::{InputError, Row, is_missing},
    source::extract::{
        columns::fold,
        exact::Exact,
        flags::Flags,
        rules::{Brackets, Rules},
    },
};

/// What statistical offices write for "no value", beside the words of [`is_missing`].
const NO_VALUE: [&str; 9] = [":", "..", "...", "…", "---", "x", "nd", "nan", "n.a."];

pub(super) fn read(
    rules: &Rules,
    words: &BTreeMap<String, Option<Exact>>,
    row: Row,
    column: usize,
) -> Result<(Option<Exact>, Flags), InputError> {
    let (value, flags) = as_written(rules, words, row, column)?;
    // To `missing`, -1 and -1.0 are the same.
    let is_missing = |value: &Exact| {
        rules.missing.iter().any(|word| word.parse().is_ok_and(|none: Exact| none == *value))
    };
    Ok((value.filter(|value| !is_missing(value)), flags))
}

fn as_written(
    rules: &Rules,
    words: &BTreeMap<String, Option<Exact>>,
    row: Row,
    column: usize,
) -> Result<(Option<Exact>, Flags), InputError> {
    let word = |text: &str| if words.is_empty() { None } else { words.get(&fold(text)).copied() };
    if let Some(value) = word(row.text(column)) {
        return Ok((value, Flags::default()));
    }
    // A stored number has no marks, and only one spelling.
    if row.is_typed(column)
        && rules.unit.is_empty()
        && let Ok(value) = row.text(column).parse()
    {
        return Ok((Some(value), Flags::default()));
    }
    let (figure, mut flags) = marks::split(row.text(column), &rules.marks, &rules.unit);
    if let Some(value) = word(figure) {
        return Ok((value, flags));
    }
    if is_missing(figure) || NO_VALUE.iter().any(|word| figure.eq_ignore_ascii_case(word)) {
        return Ok((None, flags));
    }
    if figure.contains(marks::SEAM) {
        let cause = "changes its formatting between two digits, so some may be a footnote's";
        return Err(row.refuse(column, cause));
    }
    let Some(inside) = bracketed(figure) else {
        return Ok((exact(rules, row, column, figure)?, flags));
    };
    let is_signed = inside.starts_with(['-', '+', '\u{2212}']) || inside.ends_with('-');
    let value = match rules.brackets {
        Some(Brackets::Footnote) => None,
        Some(Brackets::Flag) => {
            flags.add("()");
            exact(rules, row, column, inside)?
        }
        Some(Brackets::Minus) if !is_signed => {
            exact(rules, row, column, inside)?.and_then(|value| Exact::default().minus(value))
        }
        Some(Brackets::Minus) => return Err(row.refuse(column, "has both brackets and a sign")),
        None => {
            let cause = "is in brackets; set brackets to \"footnote\" if it is no figure, to \
                         \"minus\" if it is negative, or to \"flag\" if it is only uncertain";
            return Err(row.refuse(column, cause));
        }
    };
    Ok((value, flags))
}

fn exact<'a>(
    rules: &Rules,
    row: Row<'a>,
    column: usize,
    figure: &'a str,
) -> Result<Option<Exact>, InputError> {
    // Brackets that are left, as in $(12), would be read as a minus sign.
    if figure.contains(['(', '\u{ff08}']) && !rules.unit.contains('(') {
        return Err(row.refuse(column, "is not a number"));
    }
    if rules.unit.is_empty() && figure.ends_with('%') {
        return Err(row.refuse(column, "is a percentage; set unit = \"%\" to read it"));
    }
    let too_long = |_| row.refuse(column, "needs more than 28 digits or places");
    let literal = row.literal_in(column, figure, &rules.unit).map_err(|error| {
        let bare = figure.trim_matches(|c: char| !c.is_numeric() && !"+-.,<>".contains(c));
        match bare.len() < figure.len() && row.literal_in(column, bare, "").is_ok_and(|n| n.is_some()) {
            true if rules.unit.is_empty() => InputError::new(format!(
                "{error}. If what stands beside the digits is a flag after them, list it in marks; if \
                 every figure has it, set unit"
            )),
            _ => error,
        }
    })?;
    literal.map(|text| text.parse().map_err(too_long)).transpose()
}

fn bracketed(figure: &str) -> Option<&str> {
    let inside = |(open, close)| figure.strip_prefix(open)?.strip_suffix(close);
    [('(', ')'), ('[', ']')].into_iter().find_map(inside).map(str::trim)
}
