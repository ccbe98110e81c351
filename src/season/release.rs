//! Which of a source's values is a question's answer. The operator chooses nothing here: a feed
//! names its period, or takes the first new one, and says which values are only provisional.

use std::ops::Bound::{Excluded, Unbounded};

use super::{QuestionState, State, archive::Sighting, track::Track};
use crate::{
    model::{Date, Time},
    record::Feed,
};

/// What a question waits for. The same is sought in each track, so that they can be compared.
#[derive(Clone, Copy)]
pub(crate) struct Sought<'a> {
    pub(crate) feed: &'a Feed,
    lock: Time,
    /// The index of the manifest. What is logged after it cannot be dated back before the lock.
    locked: u64,
}

impl QuestionState {
    pub(crate) fn sought(&self) -> Option<Sought<'_>> {
        let locked = self.manifest.map_or(u64::MAX, |mark| mark.index);
        Some(Sought { feed: self.question.feed()?, lock: self.question.lock, locked })
    }
}

impl State {
    /// The period that answers a question, once that is known.
    pub(crate) fn period<'a>(&'a self, state: &'a QuestionState) -> Option<&'a str> {
        let sought = state.sought()?;
        sought.period(&self.sources.get(&sought.feed.source)?.own)
    }

    /// The first release of a question's answer, and its revisions.
    pub(crate) fn sightings<'a>(&'a self, state: &'a QuestionState) -> &'a [Sighting] {
        let own =
            |sought: Sought<'a>| Some(sought.values(&self.sources.get(&sought.feed.source)?.own));
        state.sought().and_then(own).unwrap_or_default()
    }
}

impl<'a> Sought<'a> {
    pub(crate) fn period(self, track: &'a Track) -> Option<&'a str> {
        match &self.feed.period {
            Some(period) => Some(period),
            None => self.next_after(self.newest_at_lock(track), track),
        }
    }

    /// The first release in this track, and its revisions.
    pub(crate) fn values(self, track: &'a Track) -> &'a [Sighting] {
        self.period(track).map_or(&[], |period| released(self.feed, track, period))
    }

    pub(crate) fn first(self, track: &'a Track) -> Option<&'a Sighting> {
        self.values(track).first()
    }

    /// The latest day that had been released by the lock.
    pub(crate) fn newest_at_lock(self, track: &'a Track) -> Option<&'a str> {
        let was_out = |first: &Sighting| first.seen <= self.lock && first.index < self.locked;
        let mut newest_first = track.periods.keys().rev().map(String::as_str);
        newest_first.find(|period| {
            is_day(period) && released(self.feed, track, period).first().is_some_and(was_out)
        })
    }

    /// Of the days after `known`, the one that was released first. Of several in one poll it is the
    /// earliest, so that a later poll gives the same.
    pub(crate) fn next_after(self, known: Option<&str>, track: &'a Track) -> Option<&'a str> {
        let later = track.periods.range::<str, _>((known.map_or(Unbounded, Excluded), Unbounded));
        let days = later.map(|(period, _)| period.as_str()).filter(|period| is_day(period));
        let first = |day| Some((released(self.feed, track, day).first()?.index, day));
        days.filter_map(first).min().map(|(_, day)| day)
    }
}

/// A period's values, from the first that is not provisional.
pub(crate) fn released<'a>(feed: &Feed, track: &'a Track, period: &str) -> &'a [Sighting] {
    let all = track.periods.get(period).map_or(&[][..], Vec::as_slice);
    let provisional = all.iter().take_while(|each| each.flags.has_any(&feed.provisional)).count();
    &all[provisional..]
}

fn is_day(period: &str) -> bool {
    period.parse::<Date>().is_ok()
}
