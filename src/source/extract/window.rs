//! What a reading needs of the snapshots before it: the days of a sum, and the length of periods.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde::{Deserialize, Serialize};

use super::{
    ExtractError, Extractor, Figure, Flags, Found, Length, Reading, Values, exact::OUT_OF_RANGE,
};
use crate::{model::Date, source::MAX_CATCH_UP_DAYS};

/// The recent days of one source, as last seen. Start a new one when the extractor changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window {
    days: BTreeMap<Date, Values>,
    flags: BTreeMap<Date, Flags>,
    length: Option<Length>,
}

impl Reading {
    /// The days that it gives, if they are the parts of a sum.
    pub(crate) fn days(&self) -> Vec<Date> {
        match &self.found {
            Found::Days(days) => days.keys().copied().collect(),
            Found::Answers(_) => Vec::new(),
        }
    }
}

impl Extractor {
    pub(crate) fn sums_days(&self) -> bool {
        self.0.sum_days.is_some()
    }

    /// The days whose sum is the value of `period`, if it is a sum.
    pub(crate) fn days_in(&self, period: &str) -> Option<RangeInclusive<Date>> {
        let earlier = i64::from(self.0.sum_days?.saturating_sub(1));
        let end: Date = period.parse().ok()?;
        Some(end.plus(-earlier)..=end)
    }
}

impl Window {
    /// The length of the source's periods, once a body has shown it.
    pub(crate) fn length(&self) -> Option<Length> {
        self.length
    }

    /// The periods that this reading states or completes. After an error the window is unchanged.
    pub(crate) fn add(
        &mut self,
        extractor: Option<&Extractor>,
        reading: Reading,
    ) -> Result<BTreeMap<String, Figure>, ExtractError> {
        let last = reading.days().pop();
        let figures = self.take(extractor, reading)?;
        // The nearest days stay, not the latest, so that older pages can be fed in afterwards.
        if let Some((last, length)) = last.zip(extractor.and_then(|found| found.0.sum_days)) {
            self.keep_nearest(last, 2 * usize::from(length));
        }
        Ok(figures)
    }

    /// Like [`Self::add`] for a missed day, which replaces no day that is known and pushes none out.
    pub(crate) fn fill(
        &mut self,
        extractor: Option<&Extractor>,
        mut reading: Reading,
    ) -> Result<(Vec<Date>, BTreeMap<String, Figure>), ExtractError> {
        if let Found::Days(days) = &mut reading.found {
            days.retain(|day, _| !self.days.contains_key(day));
        }
        let added = reading.days();
        let figures = self.take(extractor, reading)?;
        if let Some(&last) = self.days.keys().next_back() {
            // The next poll cuts the window down to size again.
            self.keep_nearest(last, 4 * MAX_CATCH_UP_DAYS as usize);
        }
        Ok((added, figures))
    }

    fn take(
        &mut self,
        extractor: Option<&Extractor>,
        reading: Reading,
    ) -> Result<BTreeMap<String, Figure>, ExtractError> {
        let Reading { found, mut flags, length, .. } = reading;
        let shift = extractor.map_or(0, Extractor::shift_days);
        // A workbook's cell for a month holds the month's first day.
        let are_first_days = |length: Length| {
            let Found::Answers(answers) = &found else { return false };
            let mut days = answers.keys().filter_map(|period| period.parse::<Date>().ok());
            length == Length::Month
                && days.all(|day| length.start(day.plus(-shift)) == day.plus(-shift))
        };
        let length = match (self.length, length) {
            (None | Some(Length::Day), Some(now)) => Some(now),
            (Some(before), Some(now))
                if now != before && !(now == Length::Day && are_first_days(before)) =>
            {
                return Err(ExtractError::OtherLength { before, now });
            }
            (before, _) => before,
        };
        let figures = match found {
            Found::Days(days) => self.sum(extractor.ok_or(ExtractError::Mismatch)?, days, flags)?,
            Found::Answers(answers) => {
                let figure = |(period, answer)| {
                    let flags = flags.remove(&period).unwrap_or_default();
                    (period, Figure { answer, flags })
                };
                answers.into_iter().map(figure).collect()
            }
        };
        self.length = length;
        Ok(figures)
    }

    fn sum(
        &mut self,
        extractor: &Extractor,
        days: BTreeMap<Date, Values>,
        new_flags: BTreeMap<String, Flags>,
    ) -> Result<BTreeMap<String, Figure>, ExtractError> {
        let length = i64::from(extractor.0.sum_days.ok_or(ExtractError::Mismatch)?);
        let mut day_flags = self.flags.clone();
        day_flags.retain(|day, _| !days.contains_key(day));
        let dated =
            new_flags.into_iter().filter_map(|(day, flags)| Some((day.parse().ok()?, flags)));
        day_flags.extend(dated.filter(|(day, _)| days.contains_key(day)));

        let ends = days.keys().flat_map(|day| (0..length).map(|later| day.plus(later)));
        let mut figures = BTreeMap::new();
        for end in ends.filter(|end| extractor.0.wants(*end)).collect::<BTreeSet<_>>() {
            let known = |day: Date| days.get(&day).or_else(|| self.days.get(&day));
            let parts: Option<Vec<_>> = (1 - length..=0).map(|by| known(end.plus(by))).collect();
            let Some(parts) = parts else { continue };
            let period = end.to_string();
            let mut sums = Values::new();
            for (name, value) in parts.into_iter().flatten() {
                let sum = sums.entry(name.clone()).or_default();
                *sum =
                    sum.plus(*value).ok_or_else(|| ExtractError::period(&period, OUT_OF_RANGE))?;
            }
            let Some(answer) = extractor.answer(&period, sums)? else { continue };
            let mut flags = Flags::default();
            for (_, of_day) in day_flags.range(end.plus(1 - length)..=end) {
                flags.merge(of_day.clone());
            }
            figures.insert(period, Figure { answer, flags });
        }
        self.days.extend(days);
        self.flags = day_flags;
        Ok(figures)
    }

    fn keep_nearest(&mut self, to: Date, most: usize) {
        let mut kept: Vec<_> = std::mem::take(&mut self.days).into_iter().collect();
        kept.sort_by_key(|(day, _)| (day.since(to).abs(), *day));
        self.days = kept.into_iter().take(most).collect();
        self.flags.retain(|day, _| self.days.contains_key(day));
    }
}
