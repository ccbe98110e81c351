//! Whether an extractor's settings make sense together. A logged source is held to this too, so
//! what a version accepts is frozen.

use super::{
    length::Length,
    rules::{Dates, Duplicates, Format, Ranking, Rules, Series, VERSION, unset},
    v2,
};

const MAX_BYTES: usize = 32 << 10;
const MAX_CELLS: usize = 256;
const MAX_SUM_DAYS: u8 = 31;

impl Rules {
    pub(super) fn validate(&self) -> Result<(), String> {
        if !(1..=VERSION).contains(&self.version) {
            return Err(format!("extractor version {} is unknown to this build", self.version));
        }
        let size = serde_json::to_vec(self).map_or(usize::MAX, |json| json.len());
        if size > MAX_BYTES || self.cells.len() > MAX_CELLS {
            return Err(format!(
                "an extractor has at most {MAX_BYTES} bytes and {MAX_CELLS} cells"
            ));
        }
        let rules = self.with_defaults();
        match self.version {
            1 => rules.check_version_1()?,
            _ => rules.check_version_2()?,
        }
        rules.check_common()
    }

    fn check_version_1(&self) -> Result<(), String> {
        let formats = [Format::Csv, Format::Json, Format::Html, Format::Xlsx];
        let newer = [
            (!formats.contains(&self.format), "this format"),
            (self.dates == Some(Dates::YearFirst), "year-first"),
            (self.file.is_some(), "file"),
            (self.encoding.is_some(), "encoding"),
            (self.separator.is_some(), "separator"),
            (self.element.is_some(), "element"),
            (self.pattern.is_some(), "pattern"),
            (self.query.is_some(), "query"),
            (self.frequency.is_some(), "frequency"),
            (self.two_digit_years.is_some(), "two_digit_years"),
            (!self.months.is_empty(), "months"),
            (self.sum_rows.is_some(), "sum_rows"),
            (self.hold_back > 0, "hold_back"),
            (self.brackets.is_some(), "brackets"),
            (!self.marks.is_empty(), "marks"),
            (self.flag.is_some(), "flag"),
            (self.cells.values().any(|cell| cell.url.is_some()), "a cell's url"),
        ];
        first_fault(&newer).map_err(|what| format!("{what} needs version = 2 in extract"))?;
        let has_columns = !self.columns.is_empty();
        first_fault(&[
            (
                has_columns && !matches!(self.format, Format::Csv | Format::Json),
                "columns is for CSV and JSON",
            ),
            (
                self.period.len() > 1 && !self.midpoint && self.dates.is_some(),
                "dates is for a period in one column",
            ),
        ])
    }

    fn check_version_2(&self) -> Result<(), String> {
        let format = self.format;
        let is_query = self.query.is_some();
        let is_text = self.dates == Some(Dates::Text);
        let is_spelled = !is_text && !self.dates.is_some_and(Dates::is_count);
        let has_layout = self.across || !self.columns.is_empty();
        let is_picky = matches!(self.duplicates, Some(Duplicates::First | Duplicates::Last));
        let is_dated = self.frequency.is_some()
            || self.two_digit_years.is_some()
            || !self.months.is_empty()
            || self.hold_back > 0;
        first_fault(&[
            (
                self.encoding.as_ref().is_some_and(|label| v2::encoding(label).is_none()),
                "encoding is a name such as windows-1252, iso-8859-2, shift_jis or utf-16le",
            ),
            (self.encoding.is_some() && format.is_workbook(), "a workbook takes no encoding"),
            (self.separator.is_some() && format != Format::Csv, "separator is for CSV"),
            (
                self.separator.is_some_and(|c| c == '"' || !c.is_ascii_punctuation() && c != '\t'),
                "separator is a tab or a punctuation mark",
            ),
            (self.element.is_some() && format != Format::Xml, "element is for XML"),
            (
                self.pattern.is_some() && !matches!(format, Format::Text | Format::Html),
                "pattern is for text and HTML",
            ),
            (self.pattern.is_some() && self.table.is_some(), "a pattern reads no table"),
            (
                has_layout
                    && (is_query
                        || self.pattern.is_some()
                        || matches!(format, Format::Xml | Format::JsonStat)),
                "across and columns do not go with a query, a pattern, XML or JSON-stat",
            ),
            (
                is_query && self.element.is_some(),
                "a query sees all of the XML, so it takes no element",
            ),
            (is_query && is_picky, "a query's rows have no order, so duplicates can only be sum"),
            (
                self.period.len() > 1 && !self.midpoint && !is_spelled,
                "a period in several columns is a spelled date",
            ),
            (is_text && is_dated, "text periods take no setting about days"),
            (
                self.two_digit_years.is_some_and(|year| !(1600..=2900).contains(&year)),
                "two_digit_years is the earliest year that two digits can mean, such as 1970",
            ),
            (
                self.two_digit_years.is_some() && self.first_year.is_some(),
                "first_year is for dates with no year, and two_digit_years for dates with one",
            ),
            (![0, 12].contains(&self.months.len()), "months lists twelve names, from January"),
            (self.marks.iter().any(|mark| !v2::can_be_a_mark(mark)), "a mark has no digit or sign"),
            (self.flag.as_deref() == Some(""), "flag names a column"),
            (
                self.sum_rows
                    .is_some_and(|rows| rows == 0 || self.duplicates != Some(Duplicates::Sum)),
                "sum_rows is at least 1, and needs duplicates = \"sum\"",
            ),
            (
                self.sum_days.is_some() && self.frequency.is_some_and(|kind| kind != Length::Day),
                "sum_days needs days",
            ),
        ])?;
        self.pattern.as_deref().map_or(Ok(()), |pattern| v2::compile(pattern).map(drop))
    }

    fn check_common(&self) -> Result<(), String> {
        let series = self.series();
        let any = |test: &dyn Fn(&Series) -> bool| series.iter().any(test);
        let (format, parts) = (self.format, self.period.len());
        let (csv, json) = (format == Format::Csv, format == Format::Json);
        let embedded = self.script.is_some() || self.after.is_some();
        let spelled = self.dates.is_none_or(|dates| dates != Dates::Text && !dates.is_count());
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
            (
                self.path.is_some() && !json && !csv && format != Format::JsonStat,
                "path is for JSON, or CSV inside JSON",
            ),
            (
                self.path.as_ref().is_some_and(|path| !path.starts_with('/')),
                "path is a JSON pointer, such as /data/rows",
            ),
            (
                !format.is_workbook() && any(&|s| s.sheet.is_some()),
                "sheet is for XLSX and other workbooks",
            ),
            (format != Format::Html && self.table.is_some(), "table is for HTML"),
            (self.table == Some(0), "tables are counted from 1"),
            (
                self.across && (json || parts > 1 || !self.columns.is_empty() || !spelled),
                "across needs one period of spelled dates, no columns, and not JSON",
            ),
            (self.dates == Some(Dates::Text) && dated, "text periods take no setting about days"),
            (self.midpoint && parts != 2, "midpoint needs two period columns"),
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
        first_fault(&faults)
    }
}

fn first_fault(faults: &[(bool, &str)]) -> Result<(), String> {
    faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, why)| Err((*why).into()))
}
