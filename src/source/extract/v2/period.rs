//! The period of each row of a table.

use std::collections::BTreeSet;

use super::label::{self, Fault, Form, Label};
use crate::{
    input::{Row, Table, date::Order, is_missing},
    model::Date,
    source::extract::{
        flags::Flags,
        length::Length,
        rules::{Format, Rules},
    },
};

const WEEK_NAMES: [&str; 6] = ["week", "wk", "woche", "semaine", "semana", "kw"];
const QUARTER_NAMES: [&str; 4] = ["quarter", "qtr", "quartal", "trimestre"];
const MONTH_NAMES: [&str; 8] = ["month", "monat", "mois", "mes", "yyyymm", "mo", "mm", "m"];
const MAX_FLAGGED: usize = 100_000;
/// A year that is written once holds for rows that are no further apart than this.
const MAX_STEP_DAYS: i64 = 184;

#[derive(Clone)]
pub(super) struct Period {
    pub(super) start: Date,
    pub(super) length: Length,
    pub(super) flags: Flags,
}

/// A period, or why its cell is none, as the rest of a sentence that quotes the cell.
pub(super) type Found = Result<Period, &'static str>;

/// The period of each row, in `columns`, before any shift.
pub(super) fn of_rows(rules: &Rules, table: &Table, columns: &[usize]) -> Vec<Found> {
    if let (&[from, to], true) = (columns, rules.midpoint) {
        let ends = of_rows(rules, table, &[to]);
        return of_rows(rules, table, &[from]).into_iter().zip(ends).map(midpoint).collect();
    }
    let reader = label::Reader::new(rules);
    let texts = Texts::new(rules, columns);
    let mut flagged = 0;
    let mut read = |text: &str| {
        let (label, flags) = read(rules, &reader, text)?;
        flagged += usize::from(!flags.is_empty());
        match flagged {
            ..=MAX_FLAGGED => Ok((label, flags)),
            _ => Err("comes after 100,000 periods with flags, which is the limit"),
        }
    };
    let labels: Vec<_> = texts
        .of(table)
        .map(|text| text.and_then(|(text, is_filled)| Ok((read(&text)?, is_filled))))
        .collect();
    let names = columns.iter().filter_map(|column| table.header().get(*column));
    let column = Column::new(rules, names, labels.iter().flatten().map(|((label, _), _)| *label));
    let mut above: Option<(Date, Length)> = None;
    let period = |read: Result<((Label, Flags), bool), &'static str>| {
        let ((label, flags), is_filled) = read?;
        let (start, length) = column.settle(label)?;
        let is_far =
            |(day, kind): (Date, Length)| kind == length && start.since(day).abs() > MAX_STEP_DAYS;
        if is_filled && above.is_some_and(is_far) {
            return Err("has no year of its own, and does not follow on from the row above");
        }
        above = Some((start, length));
        Ok(Period { start, length, flags })
    };
    labels.into_iter().map(period).collect()
}

fn midpoint((start, end): (Found, Found)) -> Found {
    let (mut start, end) = (start?, end?);
    if start.length != Length::Day || end.length != Length::Day || end.start < start.start {
        return Err("and the next period column are not a first and a last day");
    }
    start.start = start.start.plus(end.start.since(start.start) / 2);
    start.flags.merge(end.flags);
    Ok(start)
}

fn read(rules: &Rules, reader: &label::Reader, text: &str) -> Result<(Label, Flags), &'static str> {
    if let Some(dates) = rules.dates.filter(|dates| dates.is_count()) {
        let day = dates.count(text).ok_or("is not a date in the form that dates names")?;
        return Ok((Label::of_day(day), Flags::default()));
    }
    reader.read(text).or_else(|fault| match (rules.first_year, fault) {
        (Some(first), _) => with_year(rules, reader, text, first),
        (_, Fault::ShortYear) => Err(
            "has no year of four digits; if it has one of two, set two_digit_years to the earliest \
             year that it can mean, such as 1970",
        ),
        (_, Fault::ShortYearOrder) => Err(
            "could be in any order; set dates to \"day-first\", \"month-first\" or \"year-first\"",
        ),
        (_, Fault::NoPeriod) if text.len() == 5 && text.bytes().all(|b| b.is_ascii_digit()) => {
            Err("is not a period; if it counts days as a spreadsheet does, set dates to \"serial\"")
        }
        (_, Fault::NoPeriod) => Err(
            "is not a period such as 2026-10-07, 2026-W41, Oct 2026, 2026 Q4 or 2026. If its row \
             is no period's, leave that out with where; if it is in another language, set months; \
             a query can rewrite any other spelling",
        ),
    })
}

/// Within five years a day of the year falls on a weekday at most once.
fn with_year(
    rules: &Rules,
    reader: &label::Reader,
    text: &str,
    first: u16,
) -> Result<(Label, Flags), &'static str> {
    let column = Column::new(rules, std::iter::empty(), std::iter::empty());
    let in_year = |year: u32| {
        let (label, flags) = reader.read(&format!("{text} {year}")).ok()?;
        let (day, length) = column.settle(label).ok()?;
        let fits = length == Length::Day && rules.on_weekday(day.plus(rules.shift_days.into()));
        fits.then_some((Label::of_day(day), flags))
    };
    (u32::from(first)..)
        .take(5)
        .find_map(in_year)
        .ok_or("is no clear day that falls on the weekday in the five years from first_year")
}

/// Joins the period columns of each row.
struct Texts<'a> {
    columns: &'a [usize],
    /// Whether a year stands for the rows under it. Only rows on a page have an order.
    fills_down: bool,
    /// For each column, its last cell that was not empty, if that was a year.
    years: Vec<Option<&'a str>>,
}

impl<'a> Texts<'a> {
    fn new(rules: &Rules, columns: &'a [usize]) -> Self {
        let is_page = !matches!(rules.format, Format::Json | Format::JsonStat | Format::Xml);
        let fills_down = is_page && rules.query.is_none() && rules.pattern.is_none();
        Self { columns, fills_down, years: vec![None; columns.len()] }
    }

    /// Each row's text, and whether its year came from above.
    fn of(
        mut self,
        table: &'a Table,
    ) -> impl Iterator<Item = Result<(String, bool), &'static str>> {
        table.rows().map(move |row| self.join(row))
    }

    fn join(&mut self, row: Row<'a>) -> Result<(String, bool), &'static str> {
        let cell =
            |column: &usize| row.text(*column).strip_suffix(".0").unwrap_or(row.text(*column));
        if let [column] = self.columns
            && !is_missing(row.text(*column))
        {
            return Ok((cell(column).into(), false));
        }
        let mut parts: Vec<&str> = self.columns.iter().map(cell).collect();
        let written: Vec<&str> = parts.iter().copied().filter(|part| !is_missing(part)).collect();
        let mut is_filled = false;
        for (part, year) in parts.iter_mut().zip(&mut self.years) {
            if !part.is_empty() {
                *year = Some(*part).filter(|part| self.fills_down && is_year(part));
            } else if let Some(year) = year.filter(|_| !written.is_empty()) {
                *part = year;
                is_filled = true;
            }
        }
        let with_text = parts.iter().filter(|part| !part.is_empty()).count();
        match written[..] {
            [] => Err("is no period, and its row has a value"),
            // A row for the whole year, among those for its months.
            [year] if with_text == 1 && is_year(year) => Ok((year.into(), false)),
            _ if parts.iter().any(|part| is_missing(part)) => Err("lacks a part of its period"),
            _ => Ok((parts.join(" "), is_filled)),
        }
    }
}

fn is_year(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    digits(cell) == 4 && !cell[4..].starts_with(['-', '/', '.']) && cell.starts_with(['1', '2'])
}

/// What the settings, a column's name and its cells together show about labels that are unclear.
struct Column {
    frequency: Option<Length>,
    /// `Err` says why the column shows none.
    order: Result<Order, &'static str>,
    is_named_for_weeks_or_quarters: bool,
    counts_months: bool,
    /// Whether some label is written as only months are.
    has_dashed: bool,
    /// Whether all its numbers are the last digits of the next year, as in `2025/26`.
    has_fiscal_years: bool,
}

impl Column {
    fn new<'a>(
        rules: &Rules,
        names: impl Iterator<Item = &'a String>,
        labels: impl Iterator<Item = Label>,
    ) -> Self {
        let mut only_day_first = false;
        let mut only_month_first = false;
        let mut has_dashed = false;
        let mut numbered = BTreeSet::new();
        for label in labels {
            match label {
                Label::Either { day_first: None, .. } => only_month_first = true,
                Label::Either { month_first: None, .. } => only_day_first = true,
                Label::Numbered { year, number, form } => {
                    numbered.insert((year, number));
                    has_dashed |= form == Form::Dashed;
                }
                _ => {}
            }
        }
        let order =
            match (rules.dates.and_then(|dates| dates.order()), only_day_first, only_month_first) {
                (Some(order), ..) => Ok(order),
                (None, true, false) => Ok(Order::DayFirst),
                (None, false, true) => Ok(Order::MonthFirst),
                (None, true, true) => {
                    Err("is in a column that mixes day-first and month-first dates")
                }
                (None, false, false) => {
                    Err("could have the day or the month first; set dates to \"day-first\" or \
                 \"month-first\"")
                }
            };
        let names = names.map(|name| name.to_lowercase()).collect::<Vec<_>>().join(" ");
        // A short name counts only as a whole word.
        let has = |name: &&str| match name.len() {
            ..=3 => names.split(|c: char| !c.is_alphabetic()).any(|word| word == *name),
            _ => names.contains(name),
        };
        let turns_after_twelve = numbered.iter().all(|(_, number)| *number <= 12)
            && numbered.iter().any(|&(year, n)| n == 12 && numbered.contains(&(year + 1, 1)));
        let names_next_year = |&(year, number): &(i32, u32)| (year + 1) % 100 == number as i32;
        let could_be_one_month =
            numbered.len() == 1 && rules.frequency.is_some_and(|kind| kind < Length::Year);
        Self {
            has_fiscal_years: numbered.iter().all(names_next_year) && !could_be_one_month,
            has_dashed,
            frequency: rules.frequency,
            order,
            is_named_for_weeks_or_quarters: WEEK_NAMES.iter().chain(&QUARTER_NAMES).any(has),
            counts_months: turns_after_twelve || MONTH_NAMES.iter().any(has),
        }
    }

    fn settle(&self, label: Label) -> Result<(Date, Length), &'static str> {
        match label {
            Label::Known(start, length) => Ok((start, length)),
            Label::Either { day_first: Some(day), month_first } if month_first == Some(day) => {
                Ok((day, Length::Day))
            }
            Label::Either { day_first, month_first } => match self.order? {
                Order::DayFirst => day_first.ok_or("is not a date with the day first"),
                Order::MonthFirst => month_first.ok_or("is not a date with the month first"),
            }
            .map(|day| (day, Length::Day)),
            Label::Numbered { year, number, form } => {
                let length = self.counted(form)?;
                let start = length.numbered(year, number).ok_or(match length {
                    Length::Month => {
                        "is no month; if its number counts weeks, set frequency to \"iso-week\" or \
                         \"epi-week\""
                    }
                    Length::Quarter => "is no quarter",
                    _ => "is no week of its year; are its weeks of the other kind?",
                })?;
                Ok((start, length))
            }
        }
    }

    /// What the number after a year counts.
    fn counted(&self, form: Form) -> Result<Length, &'static str> {
        let form = if form == Form::Bare && self.has_dashed { Form::Dashed } else { form };
        match (form, self.frequency) {
            (Form::Dashed, _) if self.has_fiscal_years => Err(
                "may be a fiscal year or a season, which does not say when it starts; a query can \
                 give it its first day",
            ),
            (_, Some(weeks)) if weeks.is_week() => Ok(weeks),
            (Form::IsoWeek, _) | (Form::Week, Some(_)) => Ok(Length::IsoWeek),
            (Form::Week, None) => {
                Err("does not say which kind of week it is; set frequency to \"iso-week\", which \
                 starts on Monday, or \"epi-week\", which starts on Sunday")
            }
            (Form::Bare, Some(Length::Quarter)) => Ok(Length::Quarter),
            (_, Some(Length::Month)) | (Form::Dashed, Some(_)) => Ok(Length::Month),
            (_, _)
                if !self.is_named_for_weeks_or_quarters
                    && (form == Form::Dashed || self.counts_months) =>
            {
                Ok(Length::Month)
            }
            _ => Err(
                "does not say what its number counts; set frequency to \"month\", \"quarter\", \
                 \"iso-week\" or \"epi-week\"",
            ),
        }
    }
}
