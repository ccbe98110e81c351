//! Which of a source's values is a question's answer. The operator chooses nothing here: a feed
//! names its period, or takes the first new one, and says which values are only provisional.

use std::ops::Bound::{Excluded, Unbounded};

use super::{
    QuestionState, State,
    archive::{Sighting, in_force},
    track::Track,
};
use crate::{
    model::{Date, Time},
    record::{Feed, Method},
};

/// A period that is a day, with its release.
type Day<'a> = (&'a str, &'a Sighting);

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

    /// The same, for a question that takes the next release and so names none itself.
    pub(crate) fn next_period<'a>(&'a self, state: &'a QuestionState) -> Option<&'a str> {
        state.question.feed().filter(|feed| feed.period.is_none()).and_then(|_| self.period(state))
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

    /// Another track's release of the period that the operator's `own` gives, or of its own next
    /// one while that gives none.
    pub(crate) fn first_in(self, track: &'a Track, own: &'a Track) -> Option<&'a Sighting> {
        let period = self.period(own).or_else(|| self.next_in(track, own))?;
        released(self.feed, track, period).first()
    }

    /// Whether a value was both fetched by the lock, and logged before the manifest.
    pub(crate) fn had_at_lock(self, value: &Sighting) -> bool {
        value.seen <= self.lock && value.index < self.locked
    }

    /// The latest day that was out by the lock.
    pub(crate) fn newest_at_lock(self, track: &'a Track) -> Option<&'a str> {
        self.presumed_out(track).map(|(day, _)| day).or_else(|| self.newest_seen(track))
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
    ) -> impl Iterator<Item = Day<'a>> {
        self.unseen_after(self.newest_at_lock(own), track, own)
    }

    /// Whether a poll also stated the newest day of the lock, and so can have skipped no later one.
    pub(crate) fn is_continued_by(self, track: &'a Track, poll: u64, time: Time) -> bool {
        let known = self.newest_at_lock(track).and_then(|known| in_force(track, known, time));
        known.is_some_and(|(_, stated_by)| stated_by.index == poll)
    }

    /// A past day that the first poll after the lock brings ahead of the declared release. It is far
    /// more likely the release before, which an outage hid, than the answer come early. Only the
    /// first record with anything new can have one, so no later record changes a question's period.
    pub(crate) fn presumed_out(self, track: &'a Track) -> Option<Day<'a>> {
        let unseen: Vec<Day> = self.unseen_after(self.newest_seen(track), track, track).collect();
        let record = unseen.iter().map(|(_, first)| first.index).min()?;
        let last_day = self.lock.date().to_string();
        unseen.into_iter().rfind(|(day, first)| {
            first.index == record
                && **day <= *last_day
                && first.method != Method::CatchUp
                && first.seen < self.release
                && first.shown_absent_at < Some(self.lock)
        })
    }

    /// A day after the lock's own does not count, since a mistyped year would put off every release.
    fn newest_seen(self, track: &'a Track) -> Option<&'a str> {
        let newest_first = track.periods.range(..=self.lock.date().to_string()).rev();
        newest_first
            .map(|(day, _)| day.as_str())
            .find(|day| is_day(day) && self.was_seen(track, day))
    }

    fn unseen_after(
        self,
        known: Option<&'a str>,
        track: &'a Track,
        own: &'a Track,
    ) -> impl Iterator<Item = Day<'a>> {
        let later = track.periods.range::<str, _>((known.map_or(Unbounded, Excluded), Unbounded));
        later.filter_map(move |(day, _)| {
            let first = released(self.feed, track, day).first()?;
            (is_day(day) && !self.was_seen(own, day)).then_some((day.as_str(), first))
        })
    }

    fn was_seen(self, track: &Track, period: &str) -> bool {
        released(self.feed, track, period).first().is_some_and(|first| self.had_at_lock(first))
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
