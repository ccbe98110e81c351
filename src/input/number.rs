//! Numbers as people spell them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Evidence, plain_text};

/// The decimal mark. The other of the two may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// The only mark under which `cell` is a number, whatever unit stands around it.
pub(super) fn vote(cell: &str) -> Option<Mark> {
    let cell = cell.trim_matches(|c: char| !c.is_numeric() && c != '.' && c != ',');
    if !cell.contains(['.', ',', '\u{ff0c}', '\u{ff0e}']) {
        return None;
    }
    match (literal(cell, Mark::Point), literal(cell, Mark::Comma)) {
        (Some(_), None) => Some(Mark::Point),
        (None, Some(_)) => Some(Mark::Comma),
        _ => None,
    }
}

/// `cell` as a plain literal such as `-1234.5e3`, or why it is none.
pub(super) fn read(
    cell: &str,
    column: impl FnOnce() -> Evidence<Mark>,
    assume_point: bool,
) -> Result<Cow<'_, str>, &'static str> {
    let (point, comma) = (literal(cell, Mark::Point), literal(cell, Mark::Comma));
    if point == comma {
        return point.ok_or("is not a number");
    }
    match column() {
        Evidence::For(Mark::Point) => point.ok_or("is not a number with a decimal point"),
        Evidence::For(Mark::Comma) => comma.ok_or("is not a number with a decimal comma"),
        Evidence::Mixed => Err("is in a column that mixes decimal points and decimal commas"),
        Evidence::None => point.filter(|_| assume_point && cell.contains('.')).ok_or(
            "is ambiguous: nothing in its column shows whether the mark is decimal or groups \
             thousands; write it without grouping or with another digit after the mark (in an \
             extractor, set decimal to \".\" or \",\")",
        ),
    }
}

fn literal(cell: &str, mark: Mark) -> Option<Cow<'_, str>> {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if cell.is_empty() || cell.len() > 400 {
        return None;
    }
    if digits(cell) {
        return Some(cell.into());
    }
    let cell = plain_text(cell);
    let bracketed = || cell.strip_prefix('(')?.strip_suffix(')');
    let (sign, body) = match cell.strip_prefix('-').or(cell.strip_suffix('-')).or_else(bracketed) {
        Some(body) => ("-", body),
        None => ("", cell.strip_prefix('+').unwrap_or(&cell)),
    };
    let (body, power) = body.split_once(['e', 'E']).unwrap_or((body, "0"));
    let power: i16 = power.parse().ok()?;
    let (decimal, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = body.split_once(decimal).unwrap_or((body, ""));
    let whole = match whole.chars().find(|c| [other, ' ', '\''].contains(c)) {
        None => Cow::Borrowed(whole),
        Some(group) => {
            let (first, rest) = whole.split_once(group)?;
            let regular = (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.split(group).all(|part| part.len() == 3)
                && !cell.contains(['e', 'E']);
            regular.then(|| whole.replace(group, ""))?.into()
        }
    };
    let valid = digits(&whole) && digits(fraction) && whole.len() + fraction.len() > 0;
    valid.then(|| format!("{sign}0{whole}.{fraction}0e{power}").into())
}
