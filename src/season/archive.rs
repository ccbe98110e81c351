//! What one source has said over time, as the frozen extractor reads it from the snapshots.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use super::track::{Reading, Sighting};
use super::{
    Change, Provenance, change,
    provenance::Polled,
    track::{Edition, Track},
};
use crate::{
    log::PublicKey,
    model::{Answer, Date, Hash, Number, Shape, Time},
    record::{Method, Poll, Source},
    store::Object,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Archive {
    pub(crate) source: Source,
    /// The hash of the `source` record in force.
    pub(crate) version: Hash,
    /// How many of its versions changed what is fetched, or how that is read.
    edition: u64,
    /// The `source` records after the first.
    pub(crate) redefined: Vec<Change>,
    /// The operator's own polls. Questions resolve from these alone.
    pub(crate) own: Track,
    pub(crate) backfill: Track,
    pub(crate) observers: BTreeMap<PublicKey, Track>,
    /// How many frozen questions still wait on it. While any does, every distinct body is kept.
    pub(crate) waiting: u64,
}

/// A market's probability at some time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Price {
    pub(crate) value: Number,
    /// The last poll up to that time that stated it.
    pub(crate) taken: Time,
}

impl Archive {
    pub(crate) fn new(source: Source, version: Hash) -> Self {
        Self {
            source,
            version,
            edition: 0,
            redefined: Vec::new(),
            own: Track::default(),
            backfill: Track::default(),
            observers: BTreeMap::new(),
            waiting: 0,
        }
    }

    pub(super) fn redefine(
        &mut self,
        index: u64,
        source: Source,
        version: Hash,
        load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) {
        let old = &self.source;
        let same_request = old.url == source.url && old.headers == source.headers;
        self.edition += u64::from(!same_request || old.extract != source.extract);
        self.redefined.push(Change {
            index,
            hash: version,
            what: change::describe(old, &source, None),
        });
        self.source = source;
        self.version = version;
        let tracks =
            [&mut self.own, &mut self.backfill].into_iter().chain(self.observers.values_mut());
        tracks.for_each(Track::forget_last_body);
        self.own.read_again(
            Edition { source: &self.source, number: self.edition },
            same_request,
            load,
        );
    }

    /// The track of a poll. `observer` is `None` for the operator.
    pub(crate) fn track(&self, observer: Option<&PublicKey>, method: Method) -> Option<&Track> {
        match observer {
            Some(key) => self.observers.get(key),
            None if method == Method::Backfill => Some(&self.backfill),
            None => Some(&self.own),
        }
    }

    /// Takes in a poll, calling `load` only if its body has not just been read.
    pub(super) fn observe(
        &mut self,
        index: u64,
        observer: Option<PublicKey>,
        poll: &Poll,
        load: impl FnOnce(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        let track = match observer {
            Some(key) => self.observers.entry(key).or_default(),
            None if poll.method == Method::Backfill => &mut self.backfill,
            None => &mut self.own,
        };
        let polled =
            Polled { index, time: poll.fetched, provenance: Provenance::of(poll, &self.source) };
        track.observe(polled, poll, Edition { source: &self.source, number: self.edition }, load)
    }

    /// The newest values of the dated periods before `period`: what a question freezes.
    pub(crate) fn history(&self, period: &str, shape: &Shape) -> Vec<(Date, Answer)> {
        let point = |(period, latest): (&String, &Sighting)| {
            Some((period.parse().ok()?, latest.value.clone()))
        };
        let mut points: Vec<_> = self.before(period, shape).filter_map(point).collect();
        points.reverse();
        points
    }

    /// Periods that are no days count too, since they push days out of the history.
    pub(super) fn history_provenance(&self, period: &str, shape: &Shape) -> Provenance {
        let points =
            self.before(period, shape).map(|(_, latest)| self.provenance(latest, Time::MAX));
        points.max().unwrap_or(Provenance::Live)
    }

    /// The probability in force at `time`.
    pub(crate) fn price(&self, period: &str, time: Time) -> Option<Price> {
        let (sighting, taken) = self.in_force(period, time)?;
        let Answer::Number(value) = sighting.value else { return None };
        (0.0..=1.0).contains(&value.get()).then_some(Price { value, taken: taken.time })
    }

    /// A value that is no probability has a provenance too, since it takes the price away.
    pub(super) fn price_provenance(&self, period: &str, time: Time) -> Provenance {
        self.in_force(period, time).map_or(Provenance::Unpolled, |(sighting, taken)| {
            self.provenance(sighting, time).max(taken.provenance)
        })
    }

    /// Each period's values from the operator's polls and its backfill together, oldest first.
    pub(crate) fn vintages(&self, as_of: Time) -> BTreeMap<&str, Vec<Sighting>> {
        let mut merged: BTreeMap<&str, Vec<Sighting>> = BTreeMap::new();
        for (period, sightings) in self.backfill.periods.iter().chain(&self.own.periods) {
            let known = sightings.iter().filter(|sighting| sighting.seen <= as_of);
            merged.entry(period).or_default().extend(known.cloned());
        }
        merged.retain(|period, sightings| {
            sightings.sort_by_key(|sighting| (sighting.seen, sighting.index));
            // A live value that outlasts the newest backfilled one is current again from its next poll.
            let live = self
                .own
                .periods
                .get(*period)
                .and_then(|all| all.iter().rfind(|each| each.seen <= as_of));
            if let Some((live, last)) = live.zip(sightings.last()) {
                let next = self
                    .own
                    .polls
                    .get(self.own.polls.partition_point(|poll| poll.time <= last.seen));
                let next = next.filter(|poll| poll.time <= live.until.min(as_of));
                sightings.extend(next.map(|poll| Sighting { seen: poll.time, ..live.clone() }));
            }
            sightings.dedup_by(|later, earlier| later.value == earlier.value);
            !sightings.is_empty()
        });
        merged
    }

    /// What to tell a reader of an accusation that unread bodies might answer.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        (!self.own.withheld.is_empty()).then_some("some of the source's bodies could not be read")
    }

    /// Whether the source still listed a period before `period` at this time. If not, its page may
    /// have moved on, and its lack of that period shows nothing.
    pub(super) fn reached_back(&self, period: &str, time: Time) -> bool {
        let mut earlier =
            self.own.periods.range(..period.to_owned()).rev().flat_map(|(_, all)| all);
        earlier.any(|sighting| {
            let silent = sighting.silences.iter().any(|(from, to)| *from < time && time < *to);
            (sighting.seen..=sighting.until).contains(&time) && !silent
        })
    }

    /// The latest values of the periods before `period`, newest first.
    fn before(&self, period: &str, shape: &Shape) -> impl Iterator<Item = (&String, &Sighting)> {
        let depth = match shape {
            Shape::Number => 24,
            Shape::Profile(_) => 13,
            _ => 1,
        };
        let earlier = self.own.periods.range(..period.to_owned()).rev().take(depth);
        earlier.filter_map(|(period, values)| Some((period, values.last()?)))
    }

    /// The value of a period at `time`, and the last poll up to then that stated it.
    fn in_force(&self, period: &str, time: Time) -> Option<(&Sighting, Polled)> {
        let sighting = self.own.periods.get(period)?.iter().rfind(|each| each.seen <= time)?;
        let silence = sighting.silences.iter().find(|(from, to)| (*from..*to).contains(&time));
        let stated = silence.map_or(time.min(sighting.until), |(from, _)| *from);
        let polls = self.own.polls.partition_point(|poll| poll.time <= stated);
        Some((sighting, *self.own.polls.get(polls.checked_sub(1)?)?))
    }

    /// A value is live once a live poll of the source, as it is now defined, has stated it.
    fn provenance(&self, sighting: &Sighting, by: Time) -> Provenance {
        match sighting.confirmed.filter(|confirmed| confirmed.time <= by) {
            Some(confirmed) if confirmed.edition == self.edition => Provenance::Live,
            _ if sighting.provenance == Provenance::Live => Provenance::OldVersion,
            _ => sighting.provenance,
        }
    }
}
