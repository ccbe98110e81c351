//! Which of a source's values is a question's answer. The operator chooses nothing here: a feed
//! names its period, or takes the first new one, and says which values are only provisional.

use std::ops::Bound::{Excluded, Included, Unbounded};

use super::{
    QuestionState, State,
    archive::{Sighting, in_force},
    track::Track,
};
use crate::{
    model::{Date, Time},
    record::Feed,
};

/// What a question waits for. The same is sought in each track, so that they can be compared.
#[derive(Clone, Copy)]
pub(crate) struct Sought<'a> {
    pub(crate) feed: &'a Feed,
    lock: Time,
    /// As it was frozen.
    release: Time,
    /// The index of the manifest. What is logged after it cannot be dated back before the lock.
    locked: u64,
}

impl QuestionState {
    pub(crate) fn sought(&self) -> Option<Sought<'_>> {
        let locked = self.manifest.map_or(u64::MAX, |mark| mark.index);
        Some(Sought {
            feed: self.question.feed()?,
            lock: self.question.lock,
            release: self.frozen_release,
            locked,
        })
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
            None => self.next_in(track, track),
        }
    }

    /// The first release in this track, and its revisions.
    pub(crate) fn values(self, track: &'a Track) -> &'a [Sighting] {
        self.period(track).map_or(&[], |period| released(self.feed, track, period))
    }

    pub(crate) fn first(self, track: &'a Track) -> Option<&'a Sighting> {
        self.values(track).first()
    }

    /// The latest day that had been released by the lock. One after the lock's own does not count,
    /// since a mistyped year would put off every release.
    pub(crate) fn newest_at_lock(self, track: &'a Track) -> Option<&'a str> {
        let mut newest_first = track.periods.range(..=self.lock.date().to_string()).rev();
        let is_known = |period: &str| is_day(period) && self.was_out(track, period);
        newest_first.find(|(period, _)| is_known(period)).map(|(period, _)| period.as_str())
    }

    /// The new day that `track` released first, and of several in one poll the earliest.
    pub(crate) fn next_in(self, track: &'a Track, own: &'a Track) -> Option<&'a str> {
        self.new_days(track, own).map(|(day, first)| (first.index, day)).min().map(|(_, day)| day)
    }

    /// The days that `track` has released, and that the operator's `own` did not have at the lock.
    /// Others may have begun to watch later, so their own past says nothing of what is new.
    pub(crate) fn new_days(
        self,
        track: &'a Track,
        own: &'a Track,
    ) -> impl Iterator<Item = (&'a str, &'a Sighting)> {
        let known = self.newest_at_lock(own).map_or(Unbounded, Excluded);
        let later = track.periods.range::<str, _>((known, Unbounded));
        later.filter_map(move |(day, _)| {
            let first = released(self.feed, track, day).first()?;
            (is_day(day) && !self.was_out(own, day)).then_some((day.as_str(), first))
        })
    }

    /// Whether a poll also stated the newest day of the lock, and so can have skipped no later one.
    pub(crate) fn is_continued_by(self, track: &'a Track, poll: u64, time: Time) -> bool {
        let known = self.newest_at_lock(track).and_then(|known| in_force(track, known, time));
        known.is_some_and(|(_, stated_by)| stated_by.index == poll)
    }

    /// A day that counts as out by the lock, though no poll saw it then.
    pub(crate) fn presumed_out(self, track: &'a Track) -> Option<(&'a str, &'a Sighting)> {
        let known = self.newest_at_lock(track).map_or(Unbounded, Included);
        track.periods.range::<str, _>((known, Unbounded)).find_map(|(day, _)| {
            let first = released(self.feed, track, day).first()?;
            let is_presumed = is_day(day) && self.was_out(track, day) && !self.was_seen(first);
            is_presumed.then_some((day.as_str(), first))
        })
    }

    /// What the first poll after the lock brings ahead of the declared release is far more likely
    /// the release before, which an outage hid, than the answer come early.
    fn was_out(self, track: &Track, period: &str) -> bool {
        released(self.feed, track, period).first().is_some_and(|first| {
            self.was_seen(first)
                || first.seen < self.release && first.shown_absent_at < Some(self.lock)
        })
    }

    fn was_seen(self, first: &Sighting) -> bool {
        first.seen <= self.lock && first.index < self.locked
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
