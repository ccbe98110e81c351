//! An extractor's settings, as people write them and as records carry them.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use super::{
    exact::Exact,
    length::Length,
    spelling::{List, Main, Short, Text},
};
use crate::{
    input::{date::Order, number::Mark},
    model::{Date, Time, time::DAY},
};

/// The newest version.
pub(crate) const VERSION: u32 = 2;

/// [`Rules::validate`] says which of these need version 2.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    #[serde(default = "first_version")]
    pub(super) version: u32,
    pub(super) format: Format,

    // Where the table is.
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) file: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) encoding: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) separator: Option<char>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) element: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) pattern: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) query: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) script: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) after: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) path: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) sheet: Option<Text>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) table: Option<usize>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) columns: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) across: bool,

    // Which rows count, and for which period.
    #[serde(default, rename = "where", skip_serializing_if = "unset")]
    pub(super) filter: Filter,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) period: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) frequency: Option<Length>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) two_digit_years: Option<u16>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) months: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) dates: Option<Dates>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) midpoint: bool,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) first_year: Option<u16>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) shift_days: i16,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) weekday: Option<Weekday>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) since: Option<Text>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) newest: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) duplicates: Option<Duplicates>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) sum_rows: Option<u32>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) hold_back: u8,

    // How cells are read.
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) decimal: Option<Mark>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) unit: String,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) missing: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) words: BTreeMap<String, Exact>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) brackets: Option<Brackets>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) marks: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) flag: Option<String>,

    // What is computed.
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) pivot: Option<Pivot>,
    #[serde(default, skip_serializing_if = "unset")]
    value: Option<Short<Formula>>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) check: Option<Check>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) scale: Option<Exact>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) sum_days: Option<u8>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) round: Option<u8>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) cells: BTreeMap<String, Cell>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) ranking: Option<Ranking>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) allow_empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Format {
    Csv,
    Json,
    Html,
    Xlsx,
    Xls,
    Ods,
    Xml,
    Text,
    JsonStat,
}

/// What brackets around a whole number mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Brackets {
    Minus,
    Flag,
    Footnote,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Dates {
    DayFirst,
    MonthFirst,
    YearFirst,
    Serial,
    Unix,
    UnixMs,
    Text,
}

/// In the order of chrono's `num_days_from_monday`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Weekday {
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Duplicates {
    First,
    Last,
    Sum,
}

/// A test for each of some columns.
pub(super) type Filter = BTreeMap<String, Short<Test>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Test {
    #[serde(skip_serializing_if = "unset")]
    pub(super) is: List,
    #[serde(skip_serializing_if = "unset")]
    pub(super) not: List,
    #[serde(skip_serializing_if = "unset")]
    pub(super) prefix: List,
    #[serde(skip_serializing_if = "unset")]
    pub(super) contains: List,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Formula {
    pub(super) add: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) subtract: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) over: List,
}

/// For a table with one row for each term of the formula.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pivot {
    pub(super) names: String,
    pub(super) values: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    pub(super) add: List,
    pub(super) total: Exact,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) within: Exact,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Cell {
    #[serde(skip_serializing_if = "unset")]
    pub(super) url: Option<String>,
    #[serde(skip_serializing_if = "unset")]
    sheet: Option<Text>,
    #[serde(rename = "where", skip_serializing_if = "unset")]
    filter: Filter,
    #[serde(skip_serializing_if = "unset")]
    value: Option<Short<Formula>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ranking {
    pub(super) top: usize,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) item: Option<String>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) exclude: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) exclude_prefixes: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) ties: List,
}

/// How one cell, or the only value, is read: its own settings over the common ones.
pub(super) struct Series<'a> {
    pub(super) name: &'a str,
    /// `None` for the source's own.
    pub(super) url: Option<&'a str>,
    pub(super) sheet: Option<&'a str>,
    pub(super) tests: Vec<(&'a str, &'a Test)>,
    pub(super) formula: &'a Formula,
    /// All that the formula and the check need, each once.
    pub(super) terms: Vec<&'a str>,
}

impl Rules {
    /// The same with what a query implies: its columns have the names of what they hold.
    pub(super) fn with_defaults(&self) -> Self {
        let mut rules = self.clone();
        if rules.query.is_none() {
            return rules;
        }
        if rules.period.is_empty() {
            rules.period = List::of("period");
        }
        rules.value.get_or_insert_with(|| Short::of("value"));
        if let Some(ranking) = rules.ranking.as_mut().filter(|_| self.cells.is_empty()) {
            ranking.item.get_or_insert_with(|| "item".into());
        }
        for (name, cell) in rules.cells.iter_mut().filter(|(_, cell)| unset(*cell)) {
            cell.filter.insert("cell".into(), Short::of(name));
        }
        rules
    }

    pub(super) fn series(&self) -> Vec<Series<'_>> {
        if self.cells.is_empty() {
            return self.one_series("", None).into_iter().collect();
        }
        self.cells.iter().filter_map(|(name, cell)| self.one_series(name, Some(cell))).collect()
    }

    fn one_series<'a>(&'a self, name: &'a str, cell: Option<&'a Cell>) -> Option<Series<'a>> {
        let formula = cell.and_then(|cell| cell.value.as_deref()).or(self.value.as_deref())?;
        let checked = self.check.iter().map(|check| &check.add);
        let lists = [&formula.add, &formula.subtract, &formula.over].into_iter().chain(checked);
        let mut terms: Vec<&str> = lists.flat_map(|list| list.iter().map(String::as_str)).collect();
        terms.sort_unstable();
        terms.dedup();
        let tests = self.filter.iter().chain(cell.into_iter().flat_map(|cell| &cell.filter));
        let tests = tests.map(|(column, test)| (column.as_str(), &**test)).collect();
        let sheet = cell.and_then(|cell| cell.sheet.as_deref()).or(self.sheet.as_deref());
        let url = cell.and_then(|cell| cell.url.as_deref());
        Some(Series { name, url, sheet, tests, formula, terms })
    }

    /// The columns that `series` reads.
    pub(super) fn required<'a>(&'a self, series: &Series<'a>) -> Vec<&'a str> {
        let mut names = match &self.pivot {
            Some(pivot) => vec![pivot.names.as_str(), &pivot.values],
            None => series.terms.clone(),
        };
        names.extend(self.period.iter().map(String::as_str));
        names.extend(series.tests.iter().map(|(column, _)| *column));
        names.extend(self.newest.as_deref().into_iter().chain(self.item()));
        names
    }

    pub(super) fn item(&self) -> Option<&str> {
        self.ranking.as_ref()?.item.as_deref()
    }

    pub(super) fn excludes(&self, item: &str) -> bool {
        self.ranking.as_ref().is_some_and(|ranking| {
            ranking.exclude.iter().any(|name| name == item)
                || ranking.exclude_prefixes.iter().any(|prefix| item.starts_with(prefix))
        })
    }

    /// Whether `day` is a period that the extractor gives.
    pub(super) fn wants(&self, day: Date) -> bool {
        self.on_weekday(day) && self.since().is_none_or(|since| day >= since)
    }

    pub(super) fn on_weekday(&self, day: Date) -> bool {
        let actual = day.0.weekday().num_days_from_monday();
        self.weekday.is_none_or(|wanted| wanted as u32 == actual)
    }

    pub(super) fn since(&self) -> Option<Date> {
        self.since.as_ref()?.parse().ok()
    }
}

impl Format {
    pub(super) fn is_workbook(self) -> bool {
        matches!(self, Self::Xlsx | Self::Xls | Self::Ods)
    }
}

impl Dates {
    pub(super) fn order(self) -> Option<Order> {
        match self {
            Self::DayFirst => Some(Order::DayFirst),
            Self::MonthFirst => Some(Order::MonthFirst),
            _ => None,
        }
    }

    pub(super) fn is_count(self) -> bool {
        matches!(self, Self::Serial | Self::Unix | Self::UnixMs)
    }

    /// The day that a count of days, seconds or milliseconds stands for.
    pub(super) fn count(self, cell: &str) -> Option<Date> {
        let epoch = Time::default().date();
        let (per_day, zero) = match self {
            Self::Serial => (1, Date(NaiveDate::from_ymd_opt(1899, 12, 30)?)),
            Self::Unix => (DAY, epoch),
            Self::UnixMs => (DAY * 1000, epoch),
            _ => return None,
        };
        let whole =
            cell.split_once('.').filter(|(_, rest)| rest.bytes().all(|b| b.is_ascii_digit()));
        let days = whole.map_or(cell, |(whole, _)| whole).parse::<i64>().ok()? / per_day;
        // Narrow enough that seconds never pass for milliseconds, or the reverse.
        let day = zero.plus(days);
        (days > 365 && day != zero && day.0.year() < 2200).then_some(day)
    }
}

impl Test {
    pub(super) fn only_excludes(&self) -> bool {
        self.is.is_empty() && self.prefix.is_empty() && self.contains.is_empty()
    }
}

impl Main for Test {
    fn of(is: List) -> Self {
        Self { is, ..Self::default() }
    }

    fn main(&self) -> &List {
        &self.is
    }
}

impl Main for Formula {
    fn of(add: List) -> Self {
        Self { add, ..Self::default() }
    }

    fn main(&self) -> &List {
        &self.add
    }
}

fn first_version() -> u32 {
    1
}

pub(super) fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
