//! Which days of a dated URL have been fetched, so that a missed one can be named and caught up on.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Date, Time},
    record::Poll,
    source::{MAX_CATCH_UP_DAYS, Source},
};

/// A day here is the one on which a URL is due, which need not be the one that it names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Days {
    /// The day of the first poll.
    pub(crate) first: Option<Date>,
    read: BTreeSet<Date>,
    /// When a catch-up last failed.
    pub(crate) tried: BTreeMap<Date, Time>,
    /// When a day's page was last not found, if that was after the day had ended.
    pub(super) not_found: BTreeMap<Date, Time>,
}

impl Days {
    /// Takes in a poll of the URL of `day`.
    pub(super) fn note(&mut self, day: Date, poll: &Poll, is_read: bool) {
        let time = poll.fetched;
        self.first.get_or_insert(day);
        if is_read {
            self.read.insert(day);
        } else if day < time.date() {
            self.tried.insert(day, time);
            self.not_found.extend((poll.status == Some(404)).then_some((day, time)));
        }
        let oldest = time.date().plus(-MAX_CATCH_UP_DAYS);
        self.read.retain(|day| *day >= oldest);
        self.tried.retain(|day, _| *day >= oldest);
        self.not_found.retain(|day, _| *day >= oldest);
    }

    pub(super) fn forget_what_was_read(&mut self) {
        self.read.clear();
    }

    /// The days within reach, up to yesterday, on which no body could be read, oldest first. Of days
    /// that share a URL only the last counts, since its page has the most.
    pub(crate) fn missing(&self, source: &Source, today: Date) -> Vec<Date> {
        let url = |day: Date| source.url_at(day.start());
        let mut later = BTreeSet::from([url(today)]);
        let days = (1..=MAX_CATCH_UP_DAYS).map(|back| today.plus(-back));
        let last_days = days.filter(|day| later.insert(url(*day)));
        let mut missing: Vec<Date> = last_days.filter(|day| !self.read.contains(day)).collect();
        missing.reverse();
        missing
    }
}
