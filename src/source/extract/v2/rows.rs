//! What each row of a table says about a series.

use std::collections::BTreeSet;

use super::{
    marks, number,
    period::{self, Found, Period},
    table, xml,
};
use crate::{
    input::{InputError, Row, Table, name_key},
    model::{
        Date,
        text::{count, excerpt},
    },
    source::extract::{
        ExtractError,
        columns::{self, Columns},
        exact::Exact,
        flags::Flags,
        gather::{Entry, Gathered, Slot, Tally},
        length::Length,
        rules::{Dates, Format, Rules, Series},
    },
};

/// With these statuses the Federal Reserve, among others, writes -9999 for no value.
const SDMX_NO_VALUE: [&str; 5] = ["ND", "NA", "NC", "M", "L"];
/// Reading this many bytes of cells counts as one more row.
const BYTES_PER_VISIT: usize = 32;

/// A table with its dates, which are the same for every series.
pub(super) struct Rows<'a> {
    rules: &'a Rules,
    table: &'a Table,
    /// One for each row, unless periods are text.
    periods: Vec<Found>,
    newest: Vec<Found>,
    flag: Option<usize>,
    /// The first row that has a period. Those above it may be headings.
    first_dated: usize,
    /// The lengths that its periods have.
    lengths: BTreeSet<Length>,
}

/// One series over all pages.
#[derive(Default)]
pub(super) struct SeriesTally {
    tally: Tally,
    /// The newest periods that have a value, whether or not they are wanted.
    held_back: BTreeSet<Date>,
    /// Rows that were left out for the length of their periods.
    other_lengths: usize,
}

/// The lengths of the periods that have values.
#[derive(Default)]
pub(super) struct Lengths {
    /// The first that is no day, and how it was written.
    longer: Option<(Length, String)>,
    days: BTreeSet<Date>,
}

type Term = (usize, Result<(Option<Exact>, Flags), InputError>);

impl<'a> Rows<'a> {
    pub(super) fn new(rules: &'a Rules, table: &'a Table) -> Result<Self, InputError> {
        let dates = |names: &[String]| -> Result<Vec<Found>, InputError> {
            let columns: Result<Vec<_>, _> =
                names.iter().map(|name| columns::find(table, name)).collect();
            Ok(if names.is_empty() { Vec::new() } else { period::of_rows(rules, table, &columns?) })
        };
        let periods = dates(if rules.dates == Some(Dates::Text) { &[] } else { &rules.period })?;
        Ok(Self {
            rules,
            table,
            first_dated: periods.iter().position(Result::is_ok).unwrap_or(0),
            lengths: periods.iter().flatten().map(|period| period.length).collect(),
            periods,
            newest: dates(rules.newest.as_slice())?,
            flag: table::flag_name(rules).and_then(|name| table.column(&[name])),
        })
    }

    pub(super) fn add(
        &self,
        series: &Series,
        tally: &mut SeriesTally,
        lengths: &mut Lengths,
        gathered: &mut Gathered,
    ) -> Result<(), ExtractError> {
        let columns = Columns::new(self.rules, series, self.table)?;
        gathered.visit(&mut tally.tally, self.table.rows().len())?;
        let tested = || columns.tests.iter().map(|test| test.column);
        for (index, row) in self.table.rows().enumerate() {
            let read = tested().chain(
                columns
                    .terms
                    .iter()
                    .flat_map(|(at, label)| label.iter().map(|named| named.0).chain([*at])),
            );
            gathered.charge(
                read.map(|column| row.text(column).len()).sum::<usize>() / BYTES_PER_VISIT,
            )?;
            if let Some(column) = tested().find(|column| row.text(*column) == xml::AMBIGUOUS) {
                return Err(row
                    .error(column, "where tests a field that the row has twice; use a query")
                    .into());
            }
            if columns
                .tests
                .iter()
                .all(|test| test.passes(&marks::spellings(row.text(test.column))))
            {
                let entry = self.entry(&columns, index, row, tally, lengths)?;
                gathered.take(self.rules, series, &mut tally.tally, entry)?;
            }
        }
        Ok(())
    }

    fn entry(
        &self,
        columns: &Columns,
        index: usize,
        row: Row,
        tally: &mut SeriesTally,
        lengths: &mut Lengths,
    ) -> Result<Option<Entry>, InputError> {
        let terms = self.terms(columns, row);
        let item = columns.item.map(|column| marks::unraised(row.text(column)));
        if terms.is_empty() || self.rules.excludes(item.as_deref().unwrap_or_default()) {
            return Ok(None);
        }
        // Notes and rows for periods to come have no value, and need no readable period.
        let is_blank = terms.iter().all(|(_, value)| matches!(value, Ok((None, _))));
        let (period, mut flags) = match self.periods.get(index) {
            None => match columns::name(row, columns.period[0]) {
                Err(_) if is_blank => return Ok(None),
                name => (marks::unraised(name?).into_owned(), Flags::default()),
            },
            Some(Err(_)) if is_blank || self.is_heading(columns, index, row, &terms) => {
                return Ok(None);
            }
            Some(Err(cause)) => return Err(refuse(row, &columns.period, cause)),
            // A year that heads its months is not their January.
            Some(Ok(period)) if is_blank && self.is_year_over_its_parts(period) => {
                return Ok(None);
            }
            Some(Ok(period)) if !is_blank && self.is_stray_day(period) => {
                let cause = "is one day, among periods of the length that frequency names; leave its row out with where";
                return Err(refuse(row, &columns.period, cause));
            }
            Some(Ok(period)) => {
                let Some(start) = self.start(period) else {
                    tally.other_lengths += 1;
                    return Ok(None);
                };
                if !is_blank {
                    tally.hold_back(self.rules, start);
                }
                // Each day may be part of a sum that ends on a wanted one.
                if self.rules.sum_days.is_none() && !self.rules.wants(start) {
                    return Ok(None);
                }
                if !is_blank && self.rules.frequency.is_none() {
                    lengths.add(period, row, &columns.period)?;
                }
                (start.to_string(), period.flags.clone())
            }
        };
        columns.item.map(|column| columns::name(row, column)).transpose()?;
        let newest = match self.newest.get(index).zip(columns.newest) {
            None => None,
            Some((Ok(newest), _)) => Some(newest.start),
            Some((Err(_), _)) if is_blank => return Ok(None),
            Some((Err(cause), column)) => return Err(row.refuse(column, cause)),
        };
        flags.add(self.flag.map_or("", |column| row.text(column)));
        let slot = |(term, read): Term| {
            let (value, own_flags) = read?;
            let mut slot = Slot::new(value, row, newest);
            slot.flags = own_flags;
            slot.flags.merge(flags.clone());
            Ok((term, slot))
        };
        let terms = terms.into_iter().map(slot).collect::<Result<_, InputError>>()?;
        Ok(Some(Entry { period, item: item.unwrap_or_default().into_owned(), terms }))
    }

    /// The terms that a row gives, by their place in the series.
    fn terms(&self, columns: &Columns, row: Row) -> Vec<Term> {
        let is_named = |(names, name): &(usize, String)| {
            marks::spellings(row.text(*names)).iter().any(|cell| name_key(cell) == *name)
        };
        let status = self
            .flag
            .filter(|_| {
                self.rules.format == Format::Xml
                    && table::flag_name(self.rules) == Some(table::SDMX_STATUS)
            })
            .map(|column| row.text(column));
        let read = |column: usize| match status {
            Some(status) if SDMX_NO_VALUE.contains(&status) => Ok((None, Flags::default())),
            _ => number::read(self.rules, &columns.words, row, column),
        };
        let terms = columns.terms.iter().enumerate();
        terms
            .filter(|(_, (_, label))| label.as_ref().is_none_or(is_named))
            .map(|(term, (column, _))| (term, read(*column)))
            .collect()
    }

    /// A row of units or titles: above all periods, with no digit for a period and no number.
    fn is_heading(&self, columns: &Columns, index: usize, row: Row, terms: &[Term]) -> bool {
        let has_digit = |column: &usize| row.text(*column).contains(|c: char| c.is_ascii_digit());
        index < self.first_dated
            && self.rules.query.is_none()
            && !columns.period.iter().any(has_digit)
            && !terms.iter().any(|(_, value)| matches!(value, Ok((Some(_), _))))
            && !columns.terms.iter().any(|(column, _)| is_figure(row.text(*column)))
    }

    fn is_year_over_its_parts(&self, period: &Period) -> bool {
        self.rules.period.len() > 1
            && self.rules.frequency.is_none()
            && period.length == Length::Year
            && self.lengths.len() > 1
    }

    /// A workbook may have dates for most of its months, and text for the flagged ones. Any other day
    /// among longer periods is a period of its own.
    fn is_stray_day(&self, period: &Period) -> bool {
        let Some(wanted) = self.rules.frequency.filter(|wanted| self.lengths.contains(wanted))
        else {
            return false;
        };
        let is_first = |day: Date| Length::Month.start(day) == day;
        let stands_for_month =
            wanted == Length::Month && (is_first(period.start) || is_first(period.start.plus(1)));
        period.length == Length::Day && wanted != Length::Day && !stands_for_month
    }

    /// The day that a period is written as, unless it has another length than the wanted one.
    fn start(&self, period: &Period) -> Option<Date> {
        let start = match self.rules.frequency {
            Some(wanted) if period.length == Length::Day => wanted.start(period.start),
            Some(wanted) if period.length != wanted => return None,
            _ => period.start,
        };
        Some(start.plus(self.rules.shift_days.into()))
    }
}

impl SeriesTally {
    fn hold_back(&mut self, rules: &Rules, start: Date) {
        self.held_back.insert(start);
        if self.held_back.len() > rules.hold_back.into() {
            self.held_back.pop_first();
        }
    }

    pub(super) fn finish(
        self,
        rules: &Rules,
        series: &Series,
        gathered: &mut Gathered,
    ) -> Result<(), ExtractError> {
        let was_barren = gathered.barren.is_some();
        gathered.finish(rules, series, self.tally)?;
        gathered.gaps.extend(self.held_back.iter().map(Date::to_string));
        if let Some(why) =
            gathered.barren.as_mut().filter(|_| !was_barren && self.other_lengths > 0)
        {
            let rows = count(self.other_lengths, "row");
            *why += &format!("; {rows} had a period of another length than frequency names");
        }
        Ok(())
    }
}

impl Lengths {
    fn add(&mut self, period: &Period, row: Row, columns: &[usize]) -> Result<(), InputError> {
        match &self.longer {
            _ if period.length == Length::Day => _ = self.days.insert(period.start),
            None => self.longer = Some((period.length, written(row, columns))),
            Some((length, _)) if *length == period.length => {}
            Some((length, example)) => {
                let cause = format!(
                    "is one {}, and \"{example}\" is one {length}; set frequency to the one that \
                     you want",
                    period.length
                );
                return Err(refuse(row, columns, &cause));
            }
        }
        Ok(())
    }

    pub(super) fn finish(self, rules: &Rules) -> Result<Option<Length>, InputError> {
        let Some((length, example)) = self.longer else {
            return Ok(rules.frequency.or((!self.days.is_empty()).then_some(Length::Day)));
        };
        if rules.sum_days.is_some() {
            return Err(InputError::new(format!("sum_days needs days, and \"{example}\" is none")));
        }
        // A workbook's cell for a month holds the month's first day.
        match self.days.iter().find(|day| length != Length::Month || length.start(**day) != **day) {
            None => Ok(Some(length)),
            Some(day) => Err(InputError::new(format!(
                "{day} is one day, and \"{example}\" is one {length}; leave one kind out with where"
            ))),
        }
    }
}

/// Whether a cell is a number, but for symbols such as `%` around it.
fn is_figure(cell: &str) -> bool {
    let bare = marks::split(cell, &[], "").0.trim_matches(|c: char| !c.is_alphanumeric());
    bare.starts_with(|c: char| c.is_ascii_digit())
        && bare.replace([',', ' '], "").parse::<f64>().is_ok()
}

/// An error that quotes a row's period, from all its columns.
fn refuse(row: Row, columns: &[usize], cause: &str) -> InputError {
    row.error(columns[0], format!("\"{}\" {cause}", written(row, columns)))
}

fn written(row: Row, columns: &[usize]) -> String {
    let parts: Vec<&str> = columns.iter().map(|column| row.text(*column)).collect();
    excerpt(parts.join(" ").trim(), 60)
}
