//! From the rows of a table to a value for each period.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    ExtractError, Values,
    decode::Document,
    exact::{Exact, OUT_OF_RANGE},
    period,
    rules::{Dates, Duplicates, Rules, Series, Test},
};
use crate::{
    input::{InputError, Row, Table, date::Order, name_key, plain},
    model::{Date, text::count},
};

/// For all cells together: each term of each item of each period is one.
const MAX_TERMS: usize = 500_000;
const MAX_PERIODS: usize = 100_000;
const MAX_ITEMS: usize = 20_000;
/// Rows times cells.
const MAX_VISITS: usize = 20_000_000;

/// The values of each period that has all of them, and what to say if that gives no answer.
pub(super) fn values(
    rules: &Rules,
    body: &[u8],
) -> Result<(BTreeMap<String, Values>, String), ExtractError> {
    let all = rules.series();
    let mut document = Document::open(rules, body)?;
    let mut found = Gathered::default();
    for sheet in all.iter().map(|series| series.sheet).collect::<BTreeSet<_>>() {
        let here = || all.iter().filter(|series| series.sheet == sheet);
        let names: BTreeSet<&str> = here().flat_map(|series| rules.required(series)).collect();
        let mut table = document.table(rules, sheet, &Vec::from_iter(names))?;
        let order = match rules.dates {
            Some(Dates::DayFirst) => Some(Order::DayFirst),
            Some(Dates::MonthFirst) => Some(Order::MonthFirst),
            _ => None,
        };
        table.assume(rules.decimal, order);
        for series in here() {
            found.add(rules, series, &table).map_err(|error| match (error, series.name) {
                (error, "") => error,
                (error, name) => ExtractError::Cell(name.to_owned(), Box::new(error)),
            })?;
        }
    }
    let Gathered { mut periods, gaps, barren, .. } = found;
    if rules.first_year.is_some() {
        check_years(periods.keys())?;
    }
    periods.retain(|period, values| !gaps.contains(period) && values.len() >= rules.cells.len());
    Ok((periods, barren.unwrap_or_else(|| "no period has all the values that it needs".into())))
}

#[derive(Default)]
struct Gathered {
    periods: BTreeMap<String, Values>,
    /// Periods in which something has no value yet.
    gaps: BTreeSet<String>,
    /// Why the first series without any value has none.
    barren: Option<String>,
    terms: usize,
    visits: usize,
}

impl Gathered {
    fn add(&mut self, rules: &Rules, series: &Series, table: &Table) -> Result<(), ExtractError> {
        self.visits += table.rows().len();
        if self.visits > MAX_VISITS {
            return Err(ExtractError::TooMany(MAX_VISITS, "rows times cells"));
        }
        let columns = Columns::new(rules, series, table)?;
        let mut slots = BTreeMap::<(String, &str), Vec<Option<Slot>>>::new();
        let mut passed = 0_usize;
        for row in table.rows().filter(|row| columns.tests.iter().all(|test| test.passes(*row))) {
            passed += 1;
            let Some((key, terms)) = columns.read(rules, series, row)? else { continue };
            let entry = slots.entry(key).or_insert_with(|| {
                self.terms += series.terms.len();
                vec![None; series.terms.len()]
            });
            for (term, slot) in terms {
                entry[term] =
                    Some(entry[term].map_or(slot, |old| old.merge(slot, rules.duplicates)));
            }
            if self.terms > MAX_TERMS {
                return Err(ExtractError::TooMany(MAX_TERMS, "values"));
            }
        }
        if slots.is_empty() && self.barren.is_none() {
            let cell = if series.name.is_empty() { "" } else { " for the cell " };
            let (name, rows) = (series.name, count(table.rows().len(), "row"));
            self.barren = Some(format!(
                "of {rows}, {passed} pass where{cell}{name}, and none has a value in a wanted period"
            ));
        }
        for ((period, item), slots) in slots {
            let value = compute(rules, series, &slots);
            let Some(value) = value.map_err(|cause| ExtractError::period(&period, cause))? else {
                self.gaps.insert(period);
                continue;
            };
            let values = self.periods.entry(period).or_default();
            values.insert([series.name, item].concat(), value);
            if values.len() > MAX_ITEMS {
                return Err(ExtractError::TooMany(MAX_ITEMS, "items in a period"));
            }
            if self.periods.len() > MAX_PERIODS {
                return Err(ExtractError::TooMany(MAX_PERIODS, "periods"));
            }
        }
        Ok(())
    }
}

/// Where a series' columns are in one table.
struct Columns {
    tests: Vec<Matcher>,
    period: Vec<usize>,
    item: Option<usize>,
    newest: Option<usize>,
    /// For each term, its column, and under a pivot the column and name that mark its rows.
    terms: Vec<(usize, Option<(usize, String)>)>,
    missing: Vec<String>,
    words: BTreeMap<String, Exact>,
}

/// A row's period and item, and the terms that it gives, by their place in the series.
type Contribution<'a> = ((String, &'a str), Vec<(usize, Slot)>);

impl Columns {
    fn new(rules: &Rules, series: &Series, table: &Table) -> Result<Self, InputError> {
        let find = |name: &str| if name.is_empty() { table.unnamed() } else { table.find(&[name]) };
        let term = |name: &&str| match &rules.pivot {
            Some(pivot) => Ok((find(&pivot.values)?, Some((find(&pivot.names)?, name_key(name))))),
            None => find(name).map(|column| (column, None)),
        };
        let test = |(name, test): &(&str, &Test)| find(name).map(|at| Matcher::new(at, test));
        Ok(Self {
            tests: series.tests.iter().map(test).collect::<Result<_, _>>()?,
            period: rules.period.iter().map(|name| find(name)).collect::<Result<_, _>>()?,
            item: rules.item().map(find).transpose()?,
            newest: rules.newest.as_deref().map(find).transpose()?,
            terms: series.terms.iter().map(term).collect::<Result<_, _>>()?,
            missing: rules.missing.iter().map(|word| fold(word)).collect(),
            words: rules.words.iter().map(|(word, value)| (fold(word), *value)).collect(),
        })
    }

    fn read<'a>(
        &self,
        rules: &Rules,
        series: &Series,
        row: Row<'a>,
    ) -> Result<Option<Contribution<'a>>, InputError> {
        let mut values = Vec::with_capacity(series.terms.len());
        let item = self.item.map_or("", |column| row.text(column));
        if let Some(ranking) = &rules.ranking
            && (ranking.exclude.iter().any(|name| name == item)
                || ranking.exclude_prefixes.iter().any(|prefix| item.starts_with(prefix)))
        {
            return Ok(None);
        }
        for (term, (column, label)) in self.terms.iter().enumerate() {
            if label.as_ref().is_none_or(|(names, name)| name_key(row.text(*names)) == *name) {
                values.push((term, self.number(rules, row, *column)));
            }
        }
        // Notes and rows for periods to come have no value, and need no readable period.
        let blank = values.iter().all(|(_, value)| matches!(value, Ok(None)));
        let period = match period::of(rules, row, &self.period) {
            Ok(Some(period)) if !values.is_empty() => period,
            Err(error) if !blank => return Err(error),
            _ => return Ok(None),
        };
        let item = self.item.map_or(Ok(""), |column| period::name(row, column))?;
        let newest = match self.newest.map(|column| period::day(rules, row, column)).transpose() {
            Err(_) if blank => return Ok(None),
            newest => newest?,
        };
        let slot = |(term, value): (usize, Result<_, _>)| {
            Ok((term, Slot { value: value?, line: row.line(), newest, fault: None }))
        };
        Ok(Some(((period, item), values.into_iter().map(slot).collect::<Result<_, InputError>>()?)))
    }

    fn number(&self, rules: &Rules, row: Row, column: usize) -> Result<Option<Exact>, InputError> {
        if self.missing.len() + self.words.len() > 0 {
            let word = fold(row.text(column));
            if self.missing.contains(&word) || self.words.contains_key(&word) {
                return Ok(self.words.get(&word).copied());
            }
        }
        if rules.unit.is_empty() && row.text(column).ends_with('%') {
            return Err(row.refuse(column, "is a percentage; set unit = \"%\" to read it"));
        }
        let too_long = |_| row.refuse(column, "needs more than 28 digits or places");
        row.literal(column, &rules.unit)?.map(|text| text.parse().map_err(too_long)).transpose()
    }
}

/// What the rows so far say about one term.
#[derive(Clone, Copy)]
struct Slot {
    value: Option<Exact>,
    line: usize,
    newest: Option<Date>,
    /// Kept, not raised, since a newer row may still replace both rows.
    fault: Option<Fault>,
}

#[derive(Clone, Copy)]
enum Fault {
    DiffersFrom(usize),
    Overflow,
}

impl Slot {
    fn merge(self, next: Self, duplicates: Option<Duplicates>) -> Self {
        let failed = |fault| Self { fault: self.fault.or(Some(fault)), ..self };
        match (duplicates, self.value.zip(next.value)) {
            _ if next.newest > self.newest => next,
            _ if next.newest < self.newest => self,
            (Some(Duplicates::First), _) => self,
            (Some(Duplicates::Last), _) => next,
            (Some(Duplicates::Sum), None) => Self { value: None, ..self },
            (Some(Duplicates::Sum), Some((sum, more))) => match sum.plus(more) {
                None => failed(Fault::Overflow),
                value => Self { value, ..self },
            },
            (None, _) if self.value == next.value => self,
            (None, _) => failed(Fault::DiffersFrom(next.line)),
        }
    }
}

/// The formula's value, or `None` while a term is missing.
fn compute(
    rules: &Rules,
    series: &Series,
    slots: &[Option<Slot>],
) -> Result<Option<Exact>, String> {
    match slots.iter().flatten().find_map(|slot| Some((slot.line, slot.fault?))) {
        Some((line, Fault::DiffersFrom(other))) => {
            return Err(format!(
                "rows {line} and {other} give different values; narrow where, or set newest or \
                 duplicates"
            ));
        }
        Some((_, Fault::Overflow)) => return Err(OUT_OF_RANGE.into()),
        None => {}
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

/// A [`Test`] with its words folded.
struct Matcher {
    column: usize,
    /// `is`, `not`, `prefix` and `contains`.
    lists: [Vec<String>; 4],
}

impl Matcher {
    fn new(column: usize, test: &Test) -> Self {
        let lists = [&test.is, &test.not, &test.prefix, &test.contains];
        Self { column, lists: lists.map(|list| list.iter().map(|word| fold(word)).collect()) }
    }

    fn passes(&self, row: Row) -> bool {
        let (cell, [is, not, prefix, contains]) = (fold(row.text(self.column)), &self.lists);
        let any = |words: &[String], test: fn(&str, &str) -> bool| {
            words.is_empty() || words.iter().any(|word| test(&cell, word))
        };
        any(is, |cell, word| bare(cell) == bare(word))
            && !not.iter().any(|word| bare(&cell) == bare(word))
            && any(prefix, |cell, word| cell.starts_with(word))
            && any(contains, |cell, word| cell.contains(word))
    }
}

/// The form in which a cell and a word of the extractor are compared.
fn fold(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").chars().map(plain).flat_map(char::to_lowercase).collect()
}

/// Without a final point, or the zeros that a spreadsheet adds to a whole number.
fn bare(text: &str) -> &str {
    text.trim_end_matches('0').strip_suffix('.').unwrap_or(text)
}
