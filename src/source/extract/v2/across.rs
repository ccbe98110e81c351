//! Tables whose periods run across, turned so that each period has a row.

use std::collections::BTreeSet;

use super::{
    label::{self, Fault, Label},
    marks,
    table::{Wanted, called, keys_of},
};
use crate::{
    input::{Grid, InputError, Layout, Table, name_key},
    model::text::excerpt,
    source::extract::length::Length,
};

/// The column of the turned table that holds flags. No cell of a text can have this name.
pub(super) const FLAG: &str = "\0flag";

pub(super) struct Corner {
    /// The row of the periods.
    pub(super) periods: usize,
    /// The column of the labels.
    labels: usize,
}

pub(super) fn turn(wanted: &Wanted, grid: &Grid) -> Result<Table, InputError> {
    let Corner { periods: top, labels } = corner(wanted, grid)?;
    check_one_row(wanted, grid, top, labels)?;
    let rules = wanted.rules;
    let mut names = wanted.by_key();
    names.retain(|_, name| !rules.period.iter().any(|period| period == name));
    // "North*" answers to "North", unless another row is called just that.
    let exact: BTreeSet<String> = (top + 1..grid.height())
        .map(|row| name_key(grid.cell(row, labels).0))
        .filter(|key| names.contains_key(key))
        .collect();
    let is_wanted = |&row: &usize| {
        let label = grid.cell(row, labels).0;
        exact.contains(&name_key(label))
            || keys_of(label).any(|key| names.contains_key(&key) && !exact.contains(&key))
    };
    let rows: Vec<usize> = (top + 1..grid.height()).filter(is_wanted).collect();
    let cells = |column: usize| rows.iter().map(move |&row| grid.cell(row, column));
    // Eurostat puts a period's flags in a column of their own, which has no heading.
    let holds_flags = |column: usize| {
        grid.cell(top, column).0.is_empty()
            && cells(column)
                .all(|(cell, _)| cell.is_empty() || marks::is_only_flags(cell, &rules.marks))
    };
    let width = rows.iter().chain([&top]).map(|&row| grid.width(row)).max().unwrap_or(0);
    if rows.len().saturating_mul(width) > 20_000_000 {
        return Err(InputError::new(
            "the turned table would have over 20 million cells, the limit",
        ));
    }
    let mut turned = Grid::new(Layout { unit: "column", ..grid.layout });
    for column in (0..width).filter(|&column| column != labels && !holds_flags(column)) {
        let beside = cells(column + 1).map(|(flag, _)| flag).filter(|flag| !flag.is_empty());
        let mut flags: Vec<&str> =
            if holds_flags(column + 1) { beside.collect() } else { Vec::new() };
        flags.sort_unstable();
        flags.dedup();
        turned.push(grid.cell(top, column).0, false)?;
        turned.push(&flags.join(", "), false)?;
        cells(column).try_for_each(|(cell, typed)| turned.push(cell, typed))?;
        turned.end_row(column + 1);
    }
    let labelled = rows.iter().map(|&row| called(grid.cell(row, labels).0, &names));
    let mut seen = BTreeSet::new();
    if let Some(twice) = labelled.clone().find(|label| !seen.insert(*label)) {
        let twice = excerpt(twice, 60);
        return Err(InputError::new(format!(
            "several rows are labelled \"{twice}\"; a query can pick one"
        )));
    }
    let header = rules.period.iter().map(String::as_str).chain([FLAG]).chain(labelled);
    Ok(Table::named(turned, 0, header.map(String::from).collect()))
}

/// Refuses a row of years if a row beside it divides them, as with months or quarters.
fn check_one_row(
    wanted: &Wanted,
    grid: &Grid,
    top: usize,
    labels: usize,
) -> Result<(), InputError> {
    let reader = label::Reader::new(wanted.rules);
    let length = |text: &str| match reader.read(text) {
        Ok((Label::Known(_, length), _)) => Some(length),
        _ => None,
    };
    let years = grid
        .cells(top)
        .enumerate()
        .filter(|(at, cell)| *at != labels && length(cell) == Some(Length::Year));
    for (column, year) in years {
        for row in (top.saturating_sub(1)..=top + 2).filter(|row| *row != top) {
            let part = grid.cell(row, column).0;
            let joined =
                length(&format!("{year} {part}")).filter(|_| part.contains(char::is_alphabetic));
            if matches!(joined, Some(Length::Month | Length::Quarter)) {
                return Err(InputError::new(format!(
                    "{}s {} and {} each hold a part of the periods; a query can join them",
                    grid.layout.unit,
                    grid.number(top),
                    grid.number(row)
                )));
            }
        }
    }
    Ok(())
}

/// Finds the first label, and above it the row that has periods over its figures.
pub(super) fn corner(wanted: &Wanted, grid: &Grid) -> Result<Corner, InputError> {
    let rules = wanted.rules;
    let is_label = |name: &&&str| !rules.period.iter().any(|period| period == **name);
    let label = wanted.required.iter().find(is_label).copied().unwrap_or_default();
    let key = name_key(label);
    let label = excerpt(label, 60);
    let place = |row| grid.cells(row).position(|cell| keys_of(cell).any(|each| each == key));
    let (below, labels) = (0..grid.height())
        .find_map(|row| Some((row, place(row)?)))
        .ok_or_else(|| no_such_label(grid, &label, &key))?;

    let mut rows = rows_of_periods(wanted, grid, below, labels);
    let is_named = |row: &usize| {
        let period = rules.period.first().map(|name| name_key(name));
        grid.cells(*row).flat_map(keys_of).any(|key| Some(key) == period)
    };
    if rows.iter().any(is_named) {
        rows.retain(is_named);
    }
    let periods = |row: usize| grid.cells(row).skip(labels + 1);
    let nearest = *rows.last().ok_or_else(|| {
        InputError::new(format!("no row of periods stands above the row labelled \"{label}\". With across, each name in \
             value and where is the label of a row; to pick a row by several columns, use a query"))
    })?;
    match rows.iter().find(|row| !periods(**row).eq(periods(nearest))) {
        None => Ok(Corner { periods: nearest, labels }),
        Some(other) => Err(InputError::new(format!(
            "{unit}s {} and {} could both hold the periods of \"{label}\"; set period to a text \
             that only the right one has, or use a query",
            grid.number(*other),
            grid.number(nearest),
            unit = grid.layout.unit
        ))),
    }
}

fn no_such_label(grid: &Grid, label: &str, key: &str) -> InputError {
    let cells = (0..grid.height()).flat_map(|row| grid.cells(row).take(10));
    let near = cells.filter(|cell| cell.len() <= 200 && name_key(cell).starts_with(key));
    let near: Vec<String> = near.take(3).map(|cell| format!("\"{}\"", excerpt(cell, 60))).collect();
    let hint =
        if near.is_empty() { String::new() } else { format!("; there is {}", near.join(", ")) };
    InputError::new(format!("no row is labelled \"{label}\"{hint}"))
}

/// The rows above `below` with a period over most of its figures, or else over as many as any has.
fn rows_of_periods(wanted: &Wanted, grid: &Grid, below: usize, labels: usize) -> Vec<usize> {
    let reader = label::Reader::new(wanted.rules);
    let is_figure = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    let others = || (0..grid.width(below)).filter(|column| *column != labels);
    let mut figures: Vec<usize> =
        others().filter(|&at| is_figure(grid.cell(below, at).0)).collect();
    if figures.is_empty() {
        figures = (labels + 1..labels + 100).collect();
    }
    // Each row, how many periods it has, and whether those could as well be figures.
    let mut rows: Vec<(usize, usize, bool)> = Vec::new();
    for row in 0..below {
        let columns = figures.iter().take_while(|column| **column < grid.width(row));
        let read =
            columns.map(|&column| grid.cell(row, column).0).map(|cell| (cell, reader.read(cell)));
        // A two-digit year is refused later, with its remedy.
        let periods: Vec<(&str, Option<Label>)> = read
            .filter(|(_, read)| !matches!(read, Err(Fault::NoPeriod)))
            .map(|(cell, read)| (cell, read.ok().map(|(label, _)| label)))
            .collect();
        if !periods.is_empty() {
            rows.push((row, periods.len(), could_be_figures(&periods)));
        }
    }
    let most = rows.iter().map(|(_, count, _)| *count).max().unwrap_or(0);
    rows.retain(|(_, count, _)| *count == most || count * 2 > figures.len());
    if rows.iter().any(|(_, count, could_be_figures)| *count == most && !could_be_figures) {
        rows.retain(|(_, _, could_be_figures)| !could_be_figures);
    }
    rows.into_iter().map(|(row, ..)| row).collect()
}

/// Whether cells such as 1949 and 2034 are bare numbers of which none follows on from another.
fn could_be_figures(periods: &[(&str, Option<Label>)]) -> bool {
    let is_bare = |(cell, label): &(&str, Option<Label>)| {
        matches!(label, Some(Label::Known(_, Length::Year)))
            || cell.bytes().all(|b| b.is_ascii_digit())
    };
    let numbers: Vec<i64> = periods.iter().filter_map(|(cell, _)| cell.parse().ok()).collect();
    let is_next = |pair: &[i64]| pair[0].abs_diff(pair[1]) == 1;
    periods.iter().all(is_bare) && numbers.len() > 1 && !numbers.windows(2).any(is_next)
}
