//! What an auditor can say about another arena's files.

use std::{path::PathBuf, str::FromStr};

use super::Filter;
use crate::model::{ParseError, time::DAY};

/// A merge comes some time after its pull request.
const GRACE: i64 = DAY;

#[derive(Default)]
pub(crate) struct ArenaOptions {
    /// Seconds after a deadline in which a commit is still in time.
    pub(crate) grace: Option<i64>,
    /// The model that skill is measured against.
    pub(crate) baseline: Option<String>,
    /// The rest is for hubs alone.
    pub(crate) log_scale: bool,
    pub(crate) target_date: Option<DayRule>,
    /// Tables of scores, or folders of them, and the tasks that they are over.
    pub(crate) published: Vec<PathBuf>,
    pub(crate) published_where: Filter,
}

/// The "what ifs" that need the forecasts. A hub has too many to keep, so it works these out as it reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rescoring {
    pub(crate) revised: bool,
    pub(crate) at_deadline: bool,
}

/// How the day of an answer follows from a task: `origin_date + 7*horizon - 1`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DayRule {
    pub(crate) origin: String,
    pub(crate) horizon: Option<String>,
    days_in_a_step: i16,
    offset: i64,
}

impl ArenaOptions {
    pub(crate) fn grace(&self) -> i64 {
        self.grace.unwrap_or(GRACE)
    }

    pub(crate) fn is_for_a_hub(&self) -> bool {
        let names_tables =
            !self.published.is_empty() || self.published_where.tests().next().is_some();
        self.log_scale || self.target_date.is_some() || names_tables
    }
}

impl DayRule {
    /// From the origin to the day of the answer.
    pub(crate) fn days(&self, horizon: i32) -> i64 {
        i64::from(self.days_in_a_step) * i64::from(horizon) + self.offset
    }

    fn read(text: &str) -> Option<Self> {
        let text = text.replace(' ', "").replace('-', "+-");
        let mut terms = text.split('+');
        let origin = terms.next().filter(|name| !name.is_empty())?.into();
        let mut rule = Self { origin, horizon: None, days_in_a_step: 0, offset: 0 };
        for term in terms {
            if let Ok(days) = term.parse::<i16>() {
                rule.offset += i64::from(days);
                continue;
            }
            let (days, name) = match term.split_once('*') {
                None => (1, term),
                Some((left, right)) => left
                    .parse()
                    .map(|days| (days, right))
                    .or(right.parse().map(|days| (days, left)))
                    .ok()?,
            };
            rule.days_in_a_step = days;
            if !name.starts_with(char::is_alphabetic) || rule.horizon.replace(name.into()).is_some()
            {
                return None;
            }
        }
        Some(rule)
    }
}

impl FromStr for DayRule {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::read(text)
            .ok_or_else(|| ParseError::new(text, "a sum such as origin_date + 7*horizon - 1"))
    }
}
