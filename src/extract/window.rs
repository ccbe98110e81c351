//! Sums over days that arrive in different snapshots.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde::{Deserialize, Serialize};

use super::{ExtractError, Extractor, Found, Reading, Values, exact::OUT_OF_RANGE};
use crate::model::{Answer, Date};

/// The recent days of one source, as last seen. Start a new one when the extractor changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window {
    days: BTreeMap<Date, Values>,
}

impl Reading {
    /// The days that it gives, if they are the parts of a sum.
    pub(crate) fn days(&self) -> Vec<Date> {
        match &self.0 {
            Found::Days(days) => days.keys().copied().collect(),
            Found::Answers(_) => Vec::new(),
        }
    }
}

impl Extractor {
    /// The days whose sum is the value of `period`, if it is a sum.
    pub(crate) fn days_in(&self, period: &str) -> Option<RangeInclusive<Date>> {
        let earlier = i64::from(self.0.sum_days?.saturating_sub(1));
        let end: Date = period.parse().ok()?;
        Some(end.plus(-earlier)..=end)
    }
}

impl Window {
    /// The periods that this reading states or completes. After an error the window is unchanged.
    pub(crate) fn add(
        &mut self,
        extractor: &Extractor,
        reading: Reading,
    ) -> Result<BTreeMap<String, Answer>, ExtractError> {
        let (days, length) = match (reading.0, extractor.0.sum_days) {
            (Found::Answers(answers), _) => return Ok(answers),
            (Found::Days(days), Some(length)) => (days, i64::from(length)),
            (Found::Days(_), None) => return Err(ExtractError::Mismatch),
        };
        let ends = days.keys().flat_map(|day| (0..length).map(|later| day.plus(later)));
        let mut answers = BTreeMap::new();
        for end in ends.filter(|end| extractor.0.wants(*end)).collect::<BTreeSet<_>>() {
            let known = |day: Date| days.get(&day).or_else(|| self.days.get(&day));
            let parts: Option<Vec<_>> = (1 - length..=0).map(|by| known(end.plus(by))).collect();
            let (Some(parts), period) = (parts, end.to_string()) else { continue };
            let mut sums = Values::new();
            for (name, value) in parts.into_iter().flatten() {
                let sum = sums.entry(name.clone()).or_default();
                *sum =
                    sum.plus(*value).ok_or_else(|| ExtractError::period(&period, OUT_OF_RANGE))?;
            }
            answers.extend(extractor.answer(&period, sums)?.map(|answer| (period, answer)));
        }
        // The nearest days stay, not the latest, so that older pages can be fed in afterwards.
        if let Some(&last) = days.keys().next_back() {
            self.days.extend(days);
            let mut kept: Vec<_> = std::mem::take(&mut self.days).into_iter().collect();
            kept.sort_by_key(|(day, _)| (day.since(last).abs(), *day));
            self.days = kept.into_iter().take(2 * length as usize).collect();
        }
        Ok(answers)
    }
}
