//! Extractor version 1. It is a frozen format: a verifier runs it on every ledger that names it,
//! so nothing here may change what it reads or refuses, faults included. New work goes into `v2`.

mod decode;
mod json;
mod period;

use std::collections::{BTreeMap, BTreeSet};

use self::decode::Document;
use super::{
    ExtractError,
    columns::{self, Columns, fold},
    exact::Exact,
    gather::{Entry, Gathered, Slot, Tally},
    rules::{Rules, Series},
};
use crate::input::{InputError, Row, name_key};

pub(super) fn gather(rules: &Rules, body: &[u8]) -> Result<Gathered, ExtractError> {
    let all = rules.series();
    let mut document = Document::open(rules, body)?;
    let mut gathered = Gathered::default();
    for sheet in all.iter().map(|series| series.sheet).collect::<BTreeSet<_>>() {
        let here = || all.iter().filter(|series| series.sheet == sheet);
        let names: BTreeSet<&str> = here().flat_map(|series| rules.required(series)).collect();
        let mut table = document.table(rules, sheet, &Vec::from_iter(names))?;
        table.assume(rules.decimal, rules.dates.and_then(|dates| dates.order()));
        for series in here() {
            let mut add = || {
                let columns = Columns::new(rules, series, &table)?;
                let mut tally = Tally::default();
                gathered.visit(&mut tally, table.rows().len())?;
                let passes = |row: &Row| {
                    columns.tests.iter().all(|test| test.passes(&[row.text(test.column)]))
                };
                for row in table.rows().filter(passes) {
                    gathered.take(
                        rules,
                        series,
                        &mut tally,
                        entry(rules, series, &columns, row)?,
                    )?;
                }
                gathered.finish(rules, series, tally)
            };
            add().map_err(|error| error.in_cell(series.name))?;
        }
    }
    Ok(gathered)
}

fn entry(
    rules: &Rules,
    series: &Series,
    columns: &Columns,
    row: Row,
) -> Result<Option<Entry>, InputError> {
    if rules.excludes(columns.item.map_or("", |column| row.text(column))) {
        return Ok(None);
    }
    let mut values = Vec::with_capacity(series.terms.len());
    for (term, (column, label)) in columns.terms.iter().enumerate() {
        if label.as_ref().is_none_or(|(names, name)| name_key(row.text(*names)) == *name) {
            values.push((term, number(rules, &columns.words, row, *column)));
        }
    }
    // Notes and rows for periods to come have no value, and need no readable period.
    let blank = values.iter().all(|(_, value)| matches!(value, Ok(None)));
    let period = match period::of(rules, row, &columns.period) {
        Ok(Some(period)) if !values.is_empty() => period,
        Err(error) if !blank => return Err(error),
        _ => return Ok(None),
    };
    let item = columns.item.map_or(Ok(""), |column| columns::name(row, column))?.to_owned();
    let newest = match columns.newest.map(|column| period::day(rules, row, column)).transpose() {
        Err(_) if blank => return Ok(None),
        newest => newest?,
    };
    let slot = |(term, value): (usize, Result<_, _>)| Ok((term, Slot::new(value?, row, newest)));
    let terms = values.into_iter().map(slot).collect::<Result<_, InputError>>()?;
    Ok(Some(Entry { period, item, terms }))
}

fn number(
    rules: &Rules,
    words: &BTreeMap<String, Option<Exact>>,
    row: Row,
    column: usize,
) -> Result<Option<Exact>, InputError> {
    if !words.is_empty()
        && let Some(value) = words.get(&fold(row.text(column)))
    {
        return Ok(*value);
    }
    if rules.unit.is_empty() && row.text(column).ends_with('%') {
        return Err(row.refuse(column, "is a percentage; set unit = \"%\" to read it"));
    }
    let too_long = |_| row.refuse(column, "needs more than 28 digits or places");
    row.literal(column, &rules.unit)?.map(|text| text.parse().map_err(too_long)).transpose()
}
