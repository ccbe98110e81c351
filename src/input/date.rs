//! Days as people spell them.

use chrono::{NaiveDate, NaiveTime};

use super::{Evidence, plain_text};
use crate::model::{Date, Time};

/// How to read `01/02/2026`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

/// The only order in which `cell` is a day.
pub(super) fn vote(cell: &str) -> Option<Order> {
    match (parse(cell, Order::DayFirst), parse(cell, Order::MonthFirst)) {
        (Some(_), None) => Some(Order::DayFirst),
        (None, Some(_)) => Some(Order::MonthFirst),
        _ => None,
    }
}

pub(super) fn read(
    cell: &str,
    column: impl FnOnce() -> Evidence<Order>,
) -> Result<Date, &'static str> {
    let (day, month) = (parse(cell, Order::DayFirst), parse(cell, Order::MonthFirst));
    if day == month {
        return day.ok_or("is not a date with a four-digit year, such as 2026-10-07");
    }
    match column() {
        Evidence::For(Order::DayFirst) => day.ok_or("is not a date with the day first"),
        Evidence::For(Order::MonthFirst) => month.ok_or("is not a date with the month first"),
        Evidence::Mixed => Err("is in a column that mixes day-first and month-first dates"),
        Evidence::None => Err(
            "is ambiguous: nothing in its column shows whether the day or the month comes first; \
             write it as 2026-10-07 (in an extractor, set dates to \"day-first\" or \
             \"month-first\")",
        ),
    }
}

/// A month or a year is its first day. A time with a zone gives the day in UTC.
pub(crate) fn parse(cell: &str, order: Order) -> Option<Date> {
    if cell.len() > 100 {
        return None;
    }
    let cell = plain_text(cell).to_ascii_lowercase();
    let Some(colon) = cell.find(':') else { return day(&cell, order) };
    let (date, time) = cell.split_at(cell[..colon].rfind([' ', 't'])?);
    let (date, time) = (day(date, order)?, time[1..].replace(' ', "").replace("gmt", "z"));
    let time = time.replace("utc", "z");
    let local = ["%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I:%M:%S%p"];
    if local.iter().any(|format| NaiveTime::parse_from_str(&time, format).is_ok()) {
        return Some(date);
    }
    format!("{date}T{time}").parse().ok().map(Time::date)
}

fn day(text: &str, order: Order) -> Option<Date> {
    // A spreadsheet may write 202601 as 202601.0.
    let text = text.strip_suffix(".0").unwrap_or(text);
    let words = text.split([' ', '-', '/', '.', ',']).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = words.collect();
    if words.first().is_some_and(|word| word.parse::<chrono::Weekday>().is_ok()) {
        words.remove(0);
    }
    let is_year = |word: &str| word.len() == 4 && number(word).is_some();
    let (year, month, day) = match words[..] {
        [all] if matches!(all.len(), 4 | 6 | 8) && all.starts_with(['1', '2']) => {
            (all.get(..4)?, all.get(4..6).unwrap_or("1"), all.get(6..8).unwrap_or("1"))
        }
        [year, month] | [month, year] if is_year(year) && !text.contains(['.', ',']) => {
            (year, month, "1")
        }
        [year, month, day] if is_year(year) => (year, month, day),
        [month, day, year] | [day, month, year] if named(month).is_some() => (year, month, day),
        [day, month, year] if order == Order::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day);
    let year = number(year).filter(|year| (1600..=2999).contains(year))?;
    NaiveDate::from_ymd_opt(year as i32, named(month).or(number(month))?, number(day)?).map(Date)
}

fn number(word: &str) -> Option<u32> {
    word.parse().ok().filter(|_| word.len() <= 4 && !word.starts_with('+'))
}

fn named(word: &str) -> Option<u32> {
    let word = if word == "sept" { "sep" } else { word };
    word.parse().ok().map(|month: chrono::Month| month.number_from_month())
}
