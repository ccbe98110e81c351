//! Instants and days, always in UTC.

use std::{fmt, str::FromStr};

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::{ParseError, serde_as_string};

pub(crate) const HOUR: i64 = 3_600;
pub(crate) const DAY: i64 = 24 * HOUR;

/// Unix seconds from 1970 to the end of 9999. Records carry it as an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct Time(i64);

impl Time {
    pub(crate) const MAX: Self = Self(253_402_300_799);
    pub(crate) const MIN: Self = Self(0);

    /// The nearest time in range.
    pub(crate) fn from_unix(seconds: i64) -> Self {
        Self(seconds.clamp(0, Self::MAX.0))
    }

    pub(crate) fn unix(self) -> i64 {
        self.0
    }

    pub(crate) fn plus(self, seconds: i64) -> Self {
        Self::from_unix(self.0.saturating_add(seconds))
    }

    /// Seconds from `earlier` to this time.
    pub(crate) fn since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }

    pub(crate) fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default()
    }

    pub(crate) fn date(self) -> Date {
        Date(self.utc().date_naive())
    }

    /// Like `parse`, but a bare day includes all of that day, as "as of" does.
    pub(crate) fn parse_inclusive(text: &str) -> Result<Self, ParseError> {
        text.parse::<Date>().map(|day| day.start().plus(DAY - 1)).or_else(|_| text.parse())
    }
}

impl TryFrom<i64> for Time {
    type Error = ParseError;

    fn try_from(seconds: i64) -> Result<Self, ParseError> {
        let time = Self::from_unix(seconds);
        let error = || ParseError::new(&seconds.to_string(), "a time from 1970 to 9999");
        if time.0 == seconds { Ok(time) } else { Err(error()) }
    }
}

/// Reads RFC 3339 with or without seconds, or a bare day as its first second. A time of day
/// without a zone is refused: a guess could move a deadline by hours.
impl FromStr for Time {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if let Ok(day) = text.parse::<Date>() {
            return Ok(day.start());
        }
        let tidy = text.trim().to_uppercase().replace(" UTC", "Z").replacen(' ', "T", 1);
        let tidy = tidy.replace('Z', "+00:00");
        let parsed = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z"]
            .iter()
            .find_map(|format| DateTime::parse_from_str(&tidy, format).ok());
        let wanted = "a time with a zone, such as 2026-10-07T14:00:00Z";
        parsed.ok_or_else(|| ParseError::new(text, wanted))?.timestamp().try_into()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.utc().format("%Y-%m-%dT%H:%M:%SZ"))
    }
}

/// A calendar day, written `YYYY-MM-DD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Date(pub(crate) NaiveDate);

impl Date {
    pub(crate) fn start(self) -> Time {
        Time::from_unix(self.since(Self(NaiveDate::default())) * DAY)
    }

    /// Days from `earlier` to this day.
    pub(crate) fn since(self, earlier: Self) -> i64 {
        (self.0 - earlier.0).num_days()
    }

    /// This day moved by `days`, or unchanged if that would leave the calendar.
    pub(crate) fn plus(self, days: i64) -> Self {
        let moved = chrono::TimeDelta::try_days(days).and_then(|by| self.0.checked_add_signed(by));
        moved.map_or(self, Self)
    }
}

impl FromStr for Date {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let digits = |from, to| {
            let part = text.get(from..to).filter(|part| part.bytes().all(|b| b.is_ascii_digit()));
            part?.parse::<u16>().ok()
        };
        let day = || {
            let shaped = matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]);
            let (year, month, day) = (digits(0, 4)?, digits(5, 7)?, digits(8, 10)?);
            NaiveDate::from_ymd_opt(year.into(), month.into(), day.into()).filter(|_| shaped)
        };
        day().map(Self).ok_or_else(|| ParseError::new(text, "a day such as 2026-10-07"))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

serde_as_string!(Date);

/// A length of time for people: `45 min`, `7.3 hours`, `12 days`.
pub(crate) fn span(seconds: i64) -> String {
    match seconds.saturating_abs() {
        s @ 0..120 => format!("{s} s"),
        s @ 120..7_200 => format!("{} min", s / 60),
        s @ 7_200..345_600 => format!("{:.1} hours", s as f64 / HOUR as f64),
        s => format!("{} days", s / DAY),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_has_one_spelling() {
        assert_eq!("0999-02-28".parse::<Date>().unwrap().to_string(), "0999-02-28");
        for text in
            ["2026-2-28", "2026-02-30", "+026-02-28", "2026/02/28", "2026-02-28 ", "2026-é-28"]
        {
            assert!(text.parse::<Date>().is_err(), "{text}");
        }
    }

    #[test]
    fn spellings_of_one_instant_agree_and_a_missing_zone_is_refused() {
        for text in ["2026-10-07T14:00Z", "2026-10-07 16:00:00+02:00", "2026-10-07 14:00 UTC"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), "2026-10-07T14:00:00Z");
        }
        assert!("2026-10-07T14:00:00".parse::<Time>().is_err());
        let end = Time::parse_inclusive("2026-10-07").unwrap();
        assert_eq!(end.to_string(), "2026-10-07T23:59:59Z");
    }
}
