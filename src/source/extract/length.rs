//! How long a period is. Whatever its length, it is written as its first day.

use std::fmt;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::model::Date;

/// From the shortest to the longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Length {
    Day,
    /// Monday to Sunday.
    IsoWeek,
    /// Sunday to Saturday, as the CDC counts them.
    EpiWeek,
    Month,
    Quarter,
    Year,
}

impl Length {
    /// The first day of the period that `day` is in.
    pub(crate) fn start(self, day: Date) -> Date {
        let first_of = |month| NaiveDate::from_ymd_opt(day.0.year(), month, 1).map_or(day, Date);
        match self {
            Self::Day => day,
            Self::IsoWeek => day.plus(-i64::from(day.0.weekday().num_days_from_monday())),
            Self::EpiWeek => day.plus(-i64::from(day.0.weekday().num_days_from_sunday())),
            Self::Month => first_of(day.0.month()),
            Self::Quarter => first_of(day.0.month0() / 3 * 3 + 1),
            Self::Year => first_of(1),
        }
    }

    /// The first day of a year's period with this number, counted from 1.
    pub(super) fn numbered(self, year: i32, number: u32) -> Option<Date> {
        let first_of = |month| NaiveDate::from_ymd_opt(year, month, 1).map(Date);
        match self {
            Self::Day => NaiveDate::from_yo_opt(year, number).map(Date),
            Self::IsoWeek | Self::EpiWeek => {
                // A week belongs to the year that has four or more of its days.
                let week_one = self.start(first_of(1)?.plus(3));
                let start = week_one.plus(7 * (i64::from(number) - 1));
                (start.plus(3).0.year() == year).then_some(start)
            }
            Self::Month => first_of(number),
            Self::Quarter => first_of(number.checked_sub(1).filter(|before| *before < 4)? * 3 + 1),
            Self::Year => first_of(1).filter(|_| number == 1),
        }
    }

    pub(super) fn is_week(self) -> bool {
        matches!(self, Self::IsoWeek | Self::EpiWeek)
    }
}

/// As the setting `frequency` spells it.
impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Day => "day",
            Self::IsoWeek => "iso-week",
            Self::EpiWeek => "epi-week",
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
        })
    }
}
