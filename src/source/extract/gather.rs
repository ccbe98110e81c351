//! From what the rows say to a value for each period. Both versions use this, so it is frozen.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    ExtractError, Values,
    exact::{Exact, OUT_OF_RANGE},
    flags::Flags,
    length::Length,
    rules::{Duplicates, Rules, Series},
};
use crate::{
    input::Row,
    model::{Date, text::count},
};

/// For all cells together: each term of each item of each period is one.
const MAX_TERMS: usize = 500_000;
const MAX_PERIODS: usize = 100_000;
const MAX_ITEMS: usize = 20_000;
/// Rows times cells.
const MAX_VISITS: usize = 20_000_000;

/// What all series have given so far.
#[derive(Default)]
pub(super) struct Gathered {
    pub(super) periods: BTreeMap<String, Values>,
    pub(super) flags: BTreeMap<String, Flags>,
    /// The length of the periods, where the version knows it.
    pub(super) length: Option<Length>,
    /// Periods in which something has no value yet.
    pub(super) gaps: BTreeSet<String>,
    /// Why the first series without any value has none.
    pub(super) barren: Option<String>,
    terms: usize,
    visits: usize,
}

/// What the rows so far say about one series.
#[derive(Default)]
pub(super) struct Tally {
    /// By period and item, a slot for each term.
    slots: BTreeMap<(String, String), Vec<Option<Slot>>>,
    rows: usize,
    passed: usize,
}

/// What one row says.
pub(super) struct Entry {
    pub(super) period: String,
    pub(super) item: String,
    /// The terms that it gives, by their place in the series.
    pub(super) terms: Vec<(usize, Slot)>,
}

/// What the rows so far say about one term.
#[derive(Clone)]
pub(super) struct Slot {
    value: Option<Exact>,
    pub(super) flags: Flags,
    line: usize,
    /// How many rows were added up.
    parts: u32,
    newest: Option<Date>,
    /// Kept, not raised, since a newer row may still replace both rows.
    fault: Option<Fault>,
}

#[derive(Clone, Copy)]
enum Fault {
    DiffersFrom(usize),
    Overflow,
}

impl Gathered {
    /// Counts the rows of a table that a series is about to go through.
    pub(super) fn visit(&mut self, tally: &mut Tally, rows: usize) -> Result<(), ExtractError> {
        tally.rows += rows;
        self.charge(rows)
    }

    /// Counts work that is worth this many rows.
    pub(super) fn charge(&mut self, rows: usize) -> Result<(), ExtractError> {
        self.visits += rows;
        if self.visits > MAX_VISITS {
            return Err(ExtractError::TooMany(MAX_VISITS, "rows times cells"));
        }
        Ok(())
    }

    /// Takes in a row that passed `where`, and what it says, if anything.
    pub(super) fn take(
        &mut self,
        rules: &Rules,
        series: &Series,
        tally: &mut Tally,
        entry: Option<Entry>,
    ) -> Result<(), ExtractError> {
        tally.passed += 1;
        let Some(Entry { period, item, terms }) = entry else { return Ok(()) };
        let slots = tally.slots.entry((period, item)).or_insert_with(|| {
            self.terms += series.terms.len();
            vec![None; series.terms.len()]
        });
        for (term, slot) in terms {
            slots[term] = Some(match slots[term].take() {
                Some(old) => old.merge(slot, rules.duplicates),
                None => slot,
            });
        }
        if self.terms > MAX_TERMS {
            return Err(ExtractError::TooMany(MAX_TERMS, "values"));
        }
        Ok(())
    }

    /// Computes a series' values, once all its rows are in.
    pub(super) fn finish(
        &mut self,
        rules: &Rules,
        series: &Series,
        tally: Tally,
    ) -> Result<(), ExtractError> {
        if tally.slots.is_empty() && self.barren.is_none() {
            let cell = if series.name.is_empty() { "" } else { " for the cell " };
            self.barren = Some(format!(
                "of {}, {} pass where{cell}{}, and none has a value in a wanted period",
                count(tally.rows, "row"),
                tally.passed,
                series.name
            ));
        }
        for ((period, item), slots) in tally.slots {
            let value = compute(rules, series, &slots);
            let Some(value) = value.map_err(|cause| ExtractError::period(&period, cause))? else {
                self.gaps.insert(period);
                continue;
            };
            for slot in slots.into_iter().flatten().filter(|slot| !slot.flags.is_empty()) {
                self.flags.entry(period.clone()).or_default().merge(slot.flags);
            }
            let values = self.periods.entry(period).or_default();
            values.insert([series.name, &item].concat(), value);
            if values.len() > MAX_ITEMS {
                return Err(ExtractError::TooMany(MAX_ITEMS, "items in a period"));
            }
            if self.periods.len() > MAX_PERIODS {
                return Err(ExtractError::TooMany(MAX_PERIODS, "periods"));
            }
        }
        Ok(())
    }

    /// Leaves the periods that have all their values.
    pub(super) fn keep_complete(&mut self, rules: &Rules) -> Result<(), ExtractError> {
        if rules.first_year.is_some() {
            check_years(self.periods.keys())?;
        }
        let cells = rules.cells.len();
        self.periods.retain(|period, values| !self.gaps.contains(period) && values.len() >= cells);
        self.flags.retain(|period, _| self.periods.contains_key(period));
        Ok(())
    }
}

impl Slot {
    pub(super) fn new(value: Option<Exact>, row: Row, newest: Option<Date>) -> Self {
        Self { value, flags: Flags::default(), line: row.line(), parts: 1, newest, fault: None }
    }

    fn merge(mut self, next: Self, duplicates: Option<Duplicates>) -> Self {
        match (duplicates, self.value.zip(next.value)) {
            _ if next.newest > self.newest => return next,
            _ if next.newest < self.newest => return self,
            (Some(Duplicates::First), _) => return self,
            (Some(Duplicates::Last), _) => return next,
            (Some(Duplicates::Sum), None) => self.value = None,
            (Some(Duplicates::Sum), Some((sum, more))) => match sum.plus(more) {
                None => _ = self.fault.get_or_insert(Fault::Overflow),
                value => self.value = value,
            },
            (None, _) if self.value == next.value => {}
            (None, _) => _ = self.fault.get_or_insert(Fault::DiffersFrom(next.line)),
        }
        self.parts += 1;
        self.flags.merge(next.flags);
        self
    }
}

/// The formula's value, or `None` while a term is missing.
fn compute(
    rules: &Rules,
    series: &Series,
    slots: &[Option<Slot>],
) -> Result<Option<Exact>, String> {
    match slots.iter().flatten().find_map(|slot| Some((slot.line, slot.fault?))) {
        Some((_, Fault::DiffersFrom(_))) if rules.query.is_some() => {
            return Err("the query returns two different values for it".into());
        }
        Some((line, Fault::DiffersFrom(other))) => {
            return Err(format!(
                "rows {line} and {other} give different values; narrow where, or set newest or \
                 duplicates"
            ));
        }
        Some((_, Fault::Overflow)) => return Err(OUT_OF_RANGE.into()),
        None => {}
    }
    if let Some(wanted) = rules.sum_rows {
        let counts = || slots.iter().flatten().map(|slot| slot.parts);
        if let Some(found) = counts().find(|found| *found > wanted) {
            return Err(format!("it has {found} rows, and sum_rows is {wanted}"));
        }
        if counts().any(|found| found < wanted) {
            return Ok(None);
        }
    }
    let values: Option<Vec<Exact>> = slots.iter().map(|slot| slot.as_ref()?.value).collect();
    let Some(values) = values else { return Ok(None) };
    let sum = |names: &[String]| {
        names.iter().try_fold(Exact::default(), |sum, name| {
            sum.plus(*values.get(series.terms.binary_search(&name.as_str()).ok()?)?)
        })
    };
    if let Some(check) = &rules.check {
        let total = sum(&check.add).ok_or(OUT_OF_RANGE)?;
        if total.minus(check.total).is_none_or(|off| off.abs() > check.within) {
            return Err(format!("the checked columns add up to {total}, not {}", check.total));
        }
    }
    let formula = series.formula;
    let value = || {
        let net = sum(&formula.add)?.minus(sum(&formula.subtract)?)?;
        let scaled = rules.scale.map_or(Some(net), |scale| net.times(scale))?;
        if formula.over.is_empty() { Some(scaled) } else { scaled.over(sum(&formula.over)?) }
    };
    Ok(Some(value().ok_or(OUT_OF_RANGE)?))
}

/// A date that is off its weekday is given a wrong year, and so lands far from the others.
fn check_years<'a>(periods: impl Iterator<Item = &'a String>) -> Result<(), ExtractError> {
    let days: Vec<Date> = periods.filter_map(|period| period.parse().ok()).collect();
    let cause = "it is far from the period before it, so a date is off its weekday or first_year";
    match days.windows(2).find(|pair| pair[1].since(pair[0]) > 62) {
        Some(pair) => Err(ExtractError::period(&pair[1].to_string(), cause)),
        None => Ok(()),
    }
}
