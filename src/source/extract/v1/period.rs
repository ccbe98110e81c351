//! The period that a row belongs to.

use crate::{
    input::{
        InputError, Row,
        date::{self, Order},
        is_missing,
    },
    model::Date,
    source::extract::{
        columns::name,
        rules::{Dates, Rules},
    },
};

/// The period in `columns` of `row`, or `None` if the extractor leaves it out.
pub(super) fn of(rules: &Rules, row: Row, columns: &[usize]) -> Result<Option<String>, InputError> {
    let Some(&first) = columns.first() else { return Ok(None) };
    let day = match *columns {
        _ if rules.dates == Some(Dates::Text) => return name(row, first).map(|n| Some(n.into())),
        [_] => day(rules, row, first)?,
        [_, last] if rules.midpoint => {
            let (start, end) = (day(rules, row, first)?, day(rules, row, last)?);
            if end < start {
                return Err(row.refuse(last, "is before the start"));
            }
            start.plus(end.since(start) / 2)
        }
        _ => {
            let parts = columns.iter().map(|&column| row.text(column).trim_end_matches(".0"));
            let parts: Vec<&str> = parts.collect();
            let read =
                |order| date::parse(&parts.join(" "), order).filter(|_| !parts.contains(&""));
            let day = read(Order::DayFirst).filter(|day| Some(*day) == read(Order::MonthFirst));
            let cause = "and the other period columns are not a date (list the year first)";
            day.ok_or_else(|| row.refuse(first, cause))?
        }
    };
    let day = day.plus(rules.shift_days.into());
    // Each day may be part of a sum that ends on a wanted one.
    Ok((rules.sum_days.is_some() || rules.wants(day)).then(|| day.to_string()))
}

pub(super) fn day(rules: &Rules, row: Row, column: usize) -> Result<Date, InputError> {
    let absent = || row.error(column, "a row with a value has no date");
    let cell = row.text(column);
    if is_missing(cell) {
        return Err(absent());
    }
    match (rules.dates, rules.first_year) {
        (Some(dates), _) if dates.is_count() => dates
            .count(cell)
            .ok_or_else(|| row.refuse(column, "is not a date in the form that dates names")),
        (_, Some(first)) => with_year(rules, row, column, first),
        (_, None) => row.date(column)?.ok_or_else(absent),
    }
}

/// Within five years a day of the year falls on a weekday at most once.
fn with_year(rules: &Rules, row: Row, column: usize, first: u16) -> Result<Date, InputError> {
    let cell = row.text(column);
    let read = |text: &str| match rules.dates {
        Some(Dates::DayFirst) => date::parse(text, Order::DayFirst),
        Some(Dates::MonthFirst) => date::parse(text, Order::MonthFirst),
        _ => date::parse(text, Order::DayFirst)
            .filter(|day| Some(*day) == date::parse(text, Order::MonthFirst)),
    };
    // A month alone is not a day, and with a year it would read as one.
    let has_day = cell.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).count() > 1;
    let years = (u32::from(first)..).take(5).filter_map(|year| read(&format!("{cell} {year}")));
    let mut fitting = years.filter(|day| rules.on_weekday(day.plus(rules.shift_days.into())));
    let cause = "is no clear day that falls on the weekday in the five years from first_year";
    read(cell)
        .or_else(|| fitting.next())
        .filter(|_| has_day)
        .ok_or_else(|| row.refuse(column, cause))
}
