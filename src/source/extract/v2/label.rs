//! What the text of a period says by itself. Where that can be read in two ways, the settings or
//! the rest of its column decide, in `period.rs`.

use chrono::NaiveDate;

use super::marks::{self, BRACKETS, SEAM};
use crate::{
    input::plain_text,
    model::Date,
    source::extract::{
        flags::Flags,
        length::Length,
        rules::{Dates, Rules},
    },
};

const MAX_BYTES: usize = 200;
const ENGLISH_MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEK_PREFIXES: [&str; 5] = ["week ending", "week ended", "week of", "week beginning", "w/e"];
const FILLERS: [&str; 3] = ["of", "de", "del"];
const ORDINALS: [&str; 6] = ["st", "nd", "rd", "th", "er", "º"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Label {
    Known(Date, Length),
    /// A year and a number, which may count months, weeks or quarters.
    Numbered {
        year: i32,
        number: u32,
        form: Form,
    },
    /// Two numbers and a year. At least one order gives a day.
    Either {
        day_first: Option<Date>,
        month_first: Option<Date>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// `2025 3`, `2025-3` or `202503`.
    Bare,
    /// `2025-03` or `3/2025`, which is how months are written.
    Dashed,
    /// `2025-W03`, which is how ISO 8601 writes its weeks.
    IsoWeek,
    /// `2025 week 3`.
    Week,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    NoPeriod,
    ShortYear,
    ShortYearOrder,
}

#[derive(Clone, Copy)]
enum Word<'a> {
    Digits(&'a str),
    Month(u32),
    Other(&'a str),
}

/// Reads labels by one extractor's settings.
pub(super) struct Reader<'a> {
    rules: &'a Rules,
    /// In lower case, from January.
    months: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(rules: &'a Rules) -> Self {
        let months = rules.months.iter().map(|name| name.trim_end_matches('.').to_lowercase());
        Self { rules, months: months.collect() }
    }

    pub(super) fn read(&self, cell: &str) -> Result<(Label, Flags), Fault> {
        if cell.len() > MAX_BYTES {
            return Err(Fault::NoPeriod);
        }
        let mut flags = Flags::default();
        // Most periods are like 2026-01-09, and have nothing to take off.
        if cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            return self.parse_plain(cell, &mut flags).map(|label| (label, flags));
        }
        let cell = plain_text(cell);
        let bare = self.without_marks(&cell, &mut flags).ok_or(Fault::NoPeriod)?;
        // In "2025 (Q1)" the brackets hold a part of the period, and no flag.
        if flags.texts().iter().any(|flag| flag.contains(char::is_alphabetic)) {
            let opened = marks::unraised(&cell).replace(['(', ')', '[', ']'], " ");
            let mut flags_then = Flags::default();
            let first = self.parse(&opened, &mut flags_then);
            if first.is_ok() && first != self.parse(&bare, &mut Flags::default()) {
                return first.map(|label| (label, flags_then));
            }
        }
        match self.parse(&bare, &mut flags)? {
            Label::Known(_, Length::Year)
                if flags.texts().iter().any(|flag| self.is_part_of_year(flag)) =>
            {
                Err(Fault::NoPeriod)
            }
            label => Ok((label, flags)),
        }
    }

    /// Whether a text such as `IV`, `H1` or `Jan-Jun` narrows a year down.
    fn is_part_of_year(&self, text: &str) -> bool {
        let is_numbered = matches!(
            text.as_bytes(),
            [b'H' | b'S' | b'Q', b'1'..=b'4', ..] | [b'1'..=b'4', b'H' | b'Q']
        );
        let lower = text.to_lowercase();
        is_numbered
            || ["I", "II", "III", "IV"].contains(&text)
            || lower.split(|c: char| !c.is_alphabetic()).any(|word| self.month(word).is_some())
    }

    fn without_marks(&self, cell: &str, flags: &mut Flags) -> Option<String> {
        let mut text = cell.to_owned();
        // A year that was typed over has a seam in it. Any other may hide a footnote's digit.
        while let Some((before, after)) = text.split_once(SEAM) {
            let left = before.bytes().rev().take_while(u8::is_ascii_digit).count();
            let right = after.bytes().take_while(u8::is_ascii_digit).count();
            text = (left + right == 4).then(|| [before, after].concat())?;
        }
        for (open, close) in BRACKETS {
            while let Some((before, rest)) = text.split_once(open) {
                let (mark, after) = rest.split_once(close)?;
                if !ORDINALS.contains(&mark) {
                    flags.add(mark);
                }
                text = format!("{before} {after}");
            }
        }
        text.split(|c| !marks::is_symbol(c)).for_each(|symbols| flags.add(symbols));
        let mut text = text.replace(marks::is_symbol, " ").trim().to_owned();
        let is_note = |word: &&str| word.strip_suffix('/').is_some_and(marks::is_note_number);
        if text.split(' ').skip(1).any(|word| is_note(&word)) && text.matches('/').count() == 1 {
            text.split(' ').filter(is_note).for_each(|note| flags.add(note));
            text = text.split(' ').filter(|word| !is_note(word)).collect::<Vec<_>>().join(" ");
        }
        if let Some(mark) = self.rules.marks.iter().find(|mark| is_last_word(&text, mark)) {
            flags.add(mark);
            text.truncate(text.len() - mark.len());
        }
        Some(text)
    }

    fn parse(&self, text: &str, flags: &mut Flags) -> Result<Label, Fault> {
        let lower = text.trim().to_lowercase().replace(['年', '년'], " ");
        // A month's sign follows its number, and stands for nothing in a day.
        let month = if lower.contains(['日', '일']) { " " } else { "m" };
        let lower = lower.replace(['月', '월'], month).replace(['日', '일'], " ");
        let text =
            WEEK_PREFIXES.iter().find_map(|start| lower.strip_prefix(start)).unwrap_or(&lower);
        // A spreadsheet may write 202601 as 202601.0.
        let text = without_time(text.strip_suffix(".0").unwrap_or(text));
        self.parse_plain(text, flags)
    }

    /// For a text in lower case, with no time of day.
    fn parse_plain(&self, text: &str, flags: &mut Flags) -> Result<Label, Fault> {
        let words = self.words(text, flags).ok_or(Fault::NoPeriod)?;
        let label = match words[..] {
            [Word::Digits(all)] => self.compact(all),
            [first, second] => self.pair(first, second, text)?,
            [first, second, third] => self.triple(first, second, third)?,
            [
                Word::Digits(y),
                Word::Other("m"),
                Word::Digits(m),
                Word::Other("d"),
                Word::Digits(d),
            ] => full_year(y).and_then(|year| day(year, number(m)?, d)).map(Label::of_day),
            _ => None,
        };
        label.ok_or(Fault::NoPeriod)
    }

    /// Runs of digits and of letters, without those that say nothing about the period.
    fn words<'t>(&self, text: &'t str, flags: &mut Flags) -> Option<Vec<Word<'t>>> {
        let mut words = Vec::new();
        let mut rest = text;
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "-/.,:_'".contains(c));
            let Some(first) = rest.chars().next() else { return Some(words) };
            let is_digits = first.is_ascii_digit();
            let belongs = |c: char| if is_digits { c.is_ascii_digit() } else { c.is_alphabetic() };
            let end = rest.find(|c| !belongs(c)).unwrap_or(rest.len());
            let (word, after) = rest.split_at(Some(end).filter(|end| *end > 0)?);
            rest = after;
            let follows_digits = matches!(words.last(), Some(Word::Digits(_)));
            match if is_digits { None } else { self.month(word) } {
                _ if is_digits => words.push(Word::Digits(word)),
                Some(month) => words.push(Word::Month(month)),
                None if marks::is_flag_word(word) => flags.add(word),
                None if FILLERS.contains(&word) || follows_digits && ORDINALS.contains(&word) => {}
                None if words.is_empty() && word.parse::<chrono::Weekday>().is_ok() => {}
                None => words.push(Word::Other(word)),
            }
        }
    }

    /// A month's whole name, or three or more letters that only its name starts with.
    fn month(&self, word: &str) -> Option<u32> {
        fn find<'n>(names: impl Iterator<Item = &'n str> + Clone, word: &str) -> Option<u32> {
            let numbered = (1..).zip(names);
            let whole = numbered.clone().find(|(_, name)| *name == word);
            let mut started =
                numbered.filter(|(_, name)| word.len() >= 3 && name.starts_with(word));
            whole.or(started.next().filter(|_| started.next().is_none())).map(|(month, _)| month)
        }
        match self.months.is_empty() {
            true => find(ENGLISH_MONTHS.into_iter(), word),
            false => find(self.months.iter().map(String::as_str), word),
        }
    }

    fn compact(&self, digits: &str) -> Option<Label> {
        let year = full_year(digits.get(..4)?)?;
        let rest = &digits[4..];
        match rest.len() {
            0 => Label::numbered(Length::Year, year, 1),
            1 if self.rules.frequency != Some(Length::Quarter) => None,
            1 | 2 => Some(Label::Numbered { year, number: number(rest)?, form: Form::Bare }),
            // Wikimedia adds the hour. Seconds since 1970 start with 1 until 2033.
            6 if !(rest.ends_with("00") && year >= 2000) => None,
            4 | 6 => day(year, number(&rest[..2])?, &rest[2..4]).map(Label::of_day),
            _ => None,
        }
    }

    fn pair(&self, first: Word, second: Word, text: &str) -> Result<Option<Label>, Fault> {
        use Word::*;
        Ok(match (first, second) {
            (Digits(year), Month(month)) if year.len() == 4 || self.is_year_first() => {
                Label::numbered(Length::Month, self.year(year)?, month)
            }
            (Month(month), Digits(year)) => Label::numbered(Length::Month, self.year(year)?, month),
            (Digits(year), Other("annual" | "year" | "a")) | (Other("year"), Digits(year)) => {
                full_year(year).and_then(|year| Label::numbered(Length::Year, year, 1))
            }
            (Digits(year), Digits(count)) | (Digits(count), Digits(year))
                if year.len() == 4 && count.len() <= 2 =>
            {
                // 2025.1 may be October, or a tenth of the way through the year.
                let is_decimal = text.contains(['.', ',']);
                let is_like_a_month = count.len() == 2 || !text.trim_start().starts_with(year);
                let form = if text.contains(['-', '/']) && is_like_a_month {
                    Form::Dashed
                } else {
                    Form::Bare
                };
                let is_clear = !is_decimal || count.len() == 2 && self.rules.frequency.is_some();
                let parts = full_year(year).zip(number(count)).filter(|_| is_clear);
                parts.map(|(year, number)| Label::Numbered { year, number, form })
            }
            _ => None,
        })
    }

    fn triple(&self, first: Word, second: Word, third: Word) -> Result<Option<Label>, Fault> {
        use Word::*;
        let starts_with_year = |word: &str| word.len() == 4 || self.is_year_first();
        let known = |year, month, number| day(year, month, number).map(Label::of_day);
        Ok(match (first, second, third) {
            // 1Q25 and 1st quarter 2025, and then 25Q1 and 2025-W03.
            (Digits(count), Other(unit), Digits(year)) if count.len() == 1 || year.len() == 4 => {
                self.part_of_year(year, unit, count)?
            }
            (Digits(year), Other(unit), Digits(count))
            | (Other(unit), Digits(count), Digits(year))
            | (Digits(year), Digits(count), Other(unit)) => self.part_of_year(year, unit, count)?,
            (Digits(year), Month(month), Digits(number)) if starts_with_year(year) => {
                known(self.year(year)?, month, number)
            }
            (Digits(number), Month(month), Digits(year))
            | (Month(month), Digits(number), Digits(year)) => {
                known(self.year(year)?, month, number)
            }
            (Digits(year), Digits(month), Digits(last)) if starts_with_year(year) => {
                let year = self.year(year)?;
                number(month).and_then(|month| known(year, month, last))
            }
            (Digits(first), Digits(second), Digits(written)) => {
                let year = self.year(written)?;
                // No column can show that 25-01-04 does not start with its year.
                if written.len() == 2 && self.rules.dates.is_none() {
                    return Err(Fault::ShortYearOrder);
                }
                let day_first = number(second).and_then(|month| day(year, month, first));
                let month_first = number(first).and_then(|month| day(year, month, second));
                day_first.or(month_first).map(|_| Label::Either { day_first, month_first })
            }
            _ => None,
        })
    }

    fn part_of_year(&self, year: &str, unit: &str, count: &str) -> Result<Option<Label>, Fault> {
        let Some(number) = number(count) else { return Ok(None) };
        let (length, number) = match (unit, number) {
            // The BLS files a year's average as its thirteenth month or fifth quarter.
            ("m", 13) | ("q", 5) | ("a", 1) => (Length::Year, 1),
            ("m", _) => (Length::Month, number),
            ("q" | "t" | "k" | "qtr" | "quarter" | "quartal" | "trimestre", _) => {
                (Length::Quarter, number)
            }
            ("w" | "u" | "kw" | "wk" | "week" | "ew", _) => {
                let form =
                    if ["w", "u", "kw"].contains(&unit) { Form::IsoWeek } else { Form::Week };
                return Ok(Some(Label::Numbered { year: self.year(year)?, number, form }));
            }
            _ => return Ok(None),
        };
        Ok(Label::numbered(length, self.year(year)?, number))
    }

    fn year(&self, digits: &str) -> Result<i32, Fault> {
        if digits.len() != 2 {
            return full_year(digits).ok_or(Fault::NoPeriod);
        }
        let earliest = i32::from(self.rules.two_digit_years.ok_or(Fault::ShortYear)?);
        let last_two: i32 = digits.parse().map_err(|_| Fault::NoPeriod)?;
        Ok(earliest + (last_two - earliest).rem_euclid(100))
    }

    fn is_year_first(&self) -> bool {
        self.rules.dates == Some(Dates::YearFirst)
    }
}

impl Label {
    pub(super) fn of_day(day: Date) -> Self {
        Self::Known(day, Length::Day)
    }

    fn numbered(length: Length, year: i32, number: u32) -> Option<Self> {
        Some(Self::Known(length.numbered(year, number)?, length))
    }
}

/// The day is the one that is written, whatever the zone, so that a local midnight keeps its date.
fn without_time(text: &str) -> &str {
    let Some((before, after)) = text.split_once(':') else { return text };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_time = (1..=2).contains(&(before.len() - date.len()))
        && after.starts_with(|c: char| c.is_ascii_digit())
        && after.chars().all(|c| c.is_ascii_alphanumeric() || ":.+- ".contains(c))
        && after.chars().filter(char::is_ascii_alphabetic).count() <= 6;
    date.strip_suffix([' ', 't']).filter(|_| is_time).unwrap_or(text)
}

fn is_last_word(text: &str, word: &str) -> bool {
    text.strip_suffix(word).is_some_and(|before| !before.ends_with(char::is_alphabetic))
}

fn full_year(digits: &str) -> Option<i32> {
    digits.parse().ok().filter(|year| digits.len() == 4 && (1600..=2999).contains(year))
}

fn number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

fn day(year: i32, month: u32, day: &str) -> Option<Date> {
    NaiveDate::from_ymd_opt(year, month, number(day)?).map(Date)
}
