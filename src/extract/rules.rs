//! An extractor's settings, as people write them and as records carry them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    exact::Exact,
    spelling::{List, Main, Short, Text},
};
use crate::{input::number::Mark, model::Date};

pub(crate) const VERSION: u32 = 1;
const MAX_BYTES: usize = 32 << 10;
const MAX_CELLS: usize = 256;
const MAX_SUM_DAYS: u8 = 31;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    #[serde(default = "first_version")]
    version: u32,
    pub(super) format: Format,

    // Where the table is.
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
    pub(super) period: List,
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

    // How cells are read.
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) decimal: Option<Mark>,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) unit: String,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) missing: List,
    #[serde(default, skip_serializing_if = "unset")]
    pub(super) words: BTreeMap<String, Exact>,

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
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Csv,
    Json,
    Html,
    Xlsx,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Dates {
    DayFirst,
    MonthFirst,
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
    pub(super) sheet: Option<&'a str>,
    pub(super) tests: Vec<(&'a str, &'a Test)>,
    pub(super) formula: &'a Formula,
    /// All that the formula and the check need, each once.
    pub(super) terms: Vec<&'a str>,
}

impl Rules {
    pub(super) fn validate(&self) -> Result<(), String> {
        if self.version != VERSION {
            return Err(format!("extractor version {} is unknown to this build", self.version));
        }
        let size = serde_json::to_vec(self).map_or(usize::MAX, |json| json.len());
        if size > MAX_BYTES || self.cells.len() > MAX_CELLS {
            return Err(format!(
                "an extractor has at most {MAX_BYTES} bytes and {MAX_CELLS} cells"
            ));
        }
        let series = self.series();
        let any = |test: &dyn Fn(&Series) -> bool| series.iter().any(test);
        let (format, parts) = (self.format, self.period.len());
        let (csv, json) = (format == Format::Csv, format == Format::Json);
        let embedded = self.script.is_some() || self.after.is_some();
        let spelled = matches!(self.dates, None | Some(Dates::DayFirst | Dates::MonthFirst));
        let dated = self.midpoint
            || self.first_year.is_some()
            || self.shift_days != 0
            || self.weekday.is_some()
            || self.since.is_some()
            || self.sum_days.is_some();
        let shares = any(&|series| !series.formula.over.is_empty());
        let ranked = |test: &dyn Fn(&Ranking) -> bool| self.ranking.as_ref().is_some_and(test);
        let cells = self.cells.len();
        let faults = [
            (series.len() < cells.max(1), "value is missing: name the column to read"),
            (any(&|s| s.formula.add.is_empty()), "value names no column"),
            (any(&|s| s.terms.len() > 64), "a value has at most 64 terms"),
            (any(&|s| s.tests.iter().any(|(_, t)| unset(*t))), "a test in where is empty"),
            (
                (json || self.across) && any(&|s| self.required(s).contains(&"")),
                "in JSON and with across, every column has a name",
            ),
            (self.cells.contains_key(""), "a cell's name is empty"),
            (!(1..=3).contains(&parts), "period names one to three columns"),
            (embedded && !json && self.path.is_none(), "script and after are for JSON"),
            (self.after.as_deref() == Some(""), "after is empty"),
            (self.path.is_some() && !json && !csv, "path is for JSON, or CSV inside JSON"),
            (
                self.path.as_ref().is_some_and(|path| !path.starts_with('/')),
                "path is a JSON pointer, such as /data/rows",
            ),
            (format != Format::Xlsx && any(&|s| s.sheet.is_some()), "sheet is for XLSX"),
            (format != Format::Html && self.table.is_some(), "table is for HTML"),
            (self.table == Some(0), "tables are counted from 1"),
            (!self.columns.is_empty() && !json && !csv, "columns is for CSV and JSON"),
            (
                self.across && (json || parts > 1 || !self.columns.is_empty() || !spelled),
                "across needs one period of spelled dates, no columns, and not JSON",
            ),
            (self.dates == Some(Dates::Text) && dated, "text periods take no setting about days"),
            (self.midpoint && parts != 2, "midpoint needs two period columns"),
            (
                parts > 1 && !self.midpoint && self.dates.is_some(),
                "dates is for a period in one column",
            ),
            (
                self.first_year.is_some()
                    && (self.weekday.is_none() || parts > 1 || !spelled || self.across)
                    || self.first_year.is_some() && self.sum_days.is_some(),
                "first_year needs weekday and one column of spelled dates, without across or sum_days",
            ),
            (self.since.is_some() && self.since().is_none(), "since is a day, such as 2026-10-07"),
            (
                self.sum_days.is_some_and(|n| !(2..=MAX_SUM_DAYS).contains(&n)),
                "sum_days is 2 to 31",
            ),
            (shares && self.sum_days.is_some(), "shares cannot be summed over days"),
            (shares && self.round.is_none(), "a share needs round, the number of decimal places"),
            (self.round > Some(12), "round is 0 to 12"),
            (self.check.as_ref().is_some_and(|c| c.add.is_empty()), "check names no column"),
            (ranked(&|r| !(1..=1000).contains(&r.top)), "ranking.top is 1 to 1000"),
            (ranked(&|r| r.item.is_some() == (cells > 0)), "a ranking needs either item or cells"),
            (ranked(&|r| cells > 0 && r.top > cells), "ranking.top is more than there are cells"),
            (
                ranked(&|r| cells > 0 && r.exclude.len() + r.exclude_prefixes.len() > 0),
                "exclusions are for a ranking by item",
            ),
        ];
        faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, why)| Err((*why).into()))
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
        Some(Series { name, sheet, tests, formula, terms })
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

    /// Whether `day` is a period that the extractor gives.
    pub(super) fn wants(&self, day: Date) -> bool {
        self.on_weekday(day) && self.since().is_none_or(|since| day >= since)
    }

    pub(super) fn on_weekday(&self, day: Date) -> bool {
        let actual = chrono::Datelike::weekday(&day.0).num_days_from_monday();
        self.weekday.is_none_or(|wanted| wanted as u32 == actual)
    }

    fn since(&self) -> Option<Date> {
        self.since.as_ref()?.parse().ok()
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

fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
