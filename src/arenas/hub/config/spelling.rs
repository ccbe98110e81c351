//! The hub's own spelling of a cell, which a spreadsheet may have rewritten.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    input::{
        InputError, Row,
        date::{self, Order},
        is_missing, name_key,
    },
    model::{Date, number::decimal},
};

/// The values that `tasks.json` has ever listed for something, under their folded spellings.
#[derive(Default)]
pub(crate) struct Spelling {
    values: BTreeMap<String, BTreeSet<String>>,
    all_are_days: bool,
}

impl Spelling {
    pub(super) fn new(listed: BTreeSet<String>) -> Self {
        let is_day = |value: &String| value.parse::<Date>().is_ok();
        let all_are_days = !listed.is_empty() && listed.iter().all(is_day);
        let mut values = BTreeMap::<String, BTreeSet<String>>::new();
        for value in listed {
            values.entry(fold(&value)).or_default().insert(value);
        }
        Self { values, all_are_days }
    }

    pub(crate) fn is_of_days(&self) -> bool {
        self.all_are_days
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.values.values().flatten().map(String::as_str)
    }

    pub(crate) fn lists(&self, value: &str) -> bool {
        self.values.get(&fold(value)).is_some_and(|known| known.contains(value))
    }

    /// The location `6` is `06`. Empty for a cell that says it has no value.
    pub(crate) fn of_text(&self, cell: &str) -> String {
        match self.values.get(&fold(cell)) {
            Some(known) if known.len() == 1 => known.first().cloned().unwrap_or_default(),
            None if is_missing(cell) => String::new(),
            _ => cell.into(),
        }
    }

    /// The same for a task id, whose values may be days.
    pub(crate) fn of_cell(&self, row: &Row, column: usize) -> Result<String, InputError> {
        if self.all_are_days {
            self.of_day(row, column)
        } else {
            Ok(self.of_text(row.text(column)))
        }
    }

    pub(crate) fn of_day(&self, row: &Row, column: usize) -> Result<String, InputError> {
        let cell = row.text(column);
        if cell.parse::<Date>().is_ok() {
            return Ok(cell.into());
        }
        let day = row.date(column).or_else(|error| self.only_reading(cell).map(Some).ok_or(error));
        Ok(day?.map_or_else(String::new, |day| day.to_string()))
    }

    /// The same for a category or a threshold, of which only some may be days.
    pub(crate) fn of_category(&self, row: &Row, column: usize) -> String {
        let spelled = self.of_text(row.text(column));
        if self.lists(&spelled) {
            return spelled;
        }
        self.of_day(row, column).ok().filter(|day| self.lists(day)).unwrap_or(spelled)
    }

    /// The day that a cell such as `1/10/2026` means, if the hub lists just one of its readings.
    fn only_reading(&self, cell: &str) -> Option<Date> {
        let days = [Order::DayFirst, Order::MonthFirst].map(|order| date::parse(cell, order));
        let mut days: BTreeSet<Date> =
            days.into_iter().flatten().filter(|day| self.lists(&day.to_string())).collect();
        days.pop_first().filter(|_| days.is_empty())
    }
}

/// The form in which two spellings of one value are equal.
fn fold(value: &str) -> String {
    let key = name_key(value);
    key.replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite()).map_or(key, decimal)
}
