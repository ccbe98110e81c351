//! What one source has said over time, as the frozen extractor reads it from the snapshots.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Change, Provenance, change,
    days::Days,
    provenance::Polled,
    track::{Edition, Track},
};
pub(crate) use super::{sighting::Sighting, track::Reading};
use crate::{
    log::PublicKey,
    model::{Answer, Date, Hash, Number, Time},
    record::{Method, Poll, Storage},
    source::{
        Source,
        extract::{DOCUMENT, Extractor},
    },
    store::Object,
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Archive {
    pub(crate) source: Source,
    /// The hash of the `source` record in force.
    pub(crate) version: Hash,
    /// The index of that record.
    pub(crate) defined: u64,
    /// How many of its versions changed what is fetched, or how that is read.
    edition: u64,
    /// The `source` records after the first.
    pub(crate) redefined: Vec<Change>,
    /// The operator's own polls. Questions resolve from these alone.
    pub(crate) own: Track,
    /// The same without the bodies that were not fetched live, once there has been one. Such a body
    /// takes the place of the last live one, so it can change what live polls go on to show.
    live: Option<Box<Track>>,
    /// The polls with those bodies, whether or not they could be read.
    pub(super) not_live: Vec<Polled>,
    /// What the operator's polls have had of a dated URL.
    pub(crate) days: Days,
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

/// How far back a writer's next records can depend on a source.
#[derive(Clone, Copy)]
pub(crate) struct Horizon {
    /// The earliest time at which a price, a history or a document may still be taken.
    pub(crate) values: Time,
    /// The earliest time from which a poll may still be a lapse.
    pub(crate) polls: Time,
}

impl Archive {
    pub(crate) fn new(index: u64, source: Source, version: Hash) -> Self {
        Self {
            source,
            version,
            defined: index,
            edition: 0,
            redefined: Vec::new(),
            own: Track::default(),
            live: None,
            not_live: Vec::new(),
            days: Days::default(),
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
        mut load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) {
        let old = &self.source;
        let same_request = old.fetches_like(&source);
        self.edition += u64::from(!same_request || !old.reads_like(&source));
        if !same_request {
            self.days = Days::default();
        } else if source.extract.as_ref().is_some_and(Extractor::sums_days) {
            // A new version starts its sums anew, so their days must be fetched again.
            self.days.forget_what_was_read();
        }
        self.redefined.push(Change {
            index,
            hash: version,
            what: change::describe(old, &source, None),
        });
        self.source = source;
        self.version = version;
        self.defined = index;
        self.observers.values_mut().chain([&mut self.backfill]).for_each(Track::forget_last_body);
        let edition = Edition { source: &self.source, number: self.edition };
        for track in [&mut self.own].into_iter().chain(self.live.as_deref_mut()) {
            track.forget_last_body();
            track.read_again(edition, same_request, &mut load);
        }
    }

    /// For a writer, so that a poll costs the same however many came before. An audit never forgets.
    pub(crate) fn forget_before(&mut self, horizon: Horizon) {
        let tracks = [&mut self.own, &mut self.backfill].into_iter();
        let tracks = tracks.chain(self.live.as_deref_mut()).chain(self.observers.values_mut());
        tracks.for_each(|track| track.forget_before(horizon));
    }

    /// What the operator's live polls show on their own.
    pub(crate) fn live(&self) -> &Track {
        self.live.as_deref().unwrap_or(&self.own)
    }

    /// The tracks that can contradict the operator's: each observer's, and the backfill.
    pub(crate) fn other_tracks(&self) -> impl Iterator<Item = &Track> {
        self.observers.values().chain([&self.backfill])
    }

    /// The values of a period that an observer is compared with.
    pub(crate) fn for_observers(&self, period: &str) -> Vec<&Sighting> {
        let [own, live] = [&self.own, self.live()].map(|track| track.periods.get(period));
        for_observers(own.and_then(|own| own.first()), live.map_or(&[], Vec::as_slice))
    }

    /// A period's first release, if live polls alone had given another value by then. To agree with
    /// those polls is then not to agree with the archive.
    pub(crate) fn displacing(&self, period: &str) -> Option<&Sighting> {
        let live = self.live().first(period)?;
        self.own.first(period).filter(|own| live.index <= own.index && live.value != own.value)
    }

    /// The version of a document whose bytes have this hash.
    pub(crate) fn version_with(&self, hash: &Hash) -> Option<&Sighting> {
        let value = Answer::Category(hash.to_string());
        self.own.periods.get(DOCUMENT)?.iter().find(|version| version.value == value)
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
        load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        let provenance = Provenance::of(poll, &self.source);
        let polled = Polled { index, time: poll.fetched, provenance };
        let reading = match poll.method {
            Method::CatchUp => self.catch_up(polled, poll, load),
            Method::Live | Method::File | Method::Backfill => {
                self.take(polled, observer, poll, load)
            }
        };
        if observer.is_none()
            && self.source.is_dated()
            && let Some(day) = poll.day(&self.source)
        {
            let is_read = !matches!(reading, Reading::Failed | Reading::Unreadable(_));
            self.days.note(day, poll, is_read);
        }
        reading
    }

    /// The operator chooses whether and when to catch up, so the live track goes on without it.
    fn catch_up(
        &mut self,
        polled: Polled,
        poll: &Poll,
        load: impl FnOnce(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        let edition = Edition { source: &self.source, number: self.edition };
        let not_found =
            poll.day(&self.source).and_then(|day| self.days.not_found.get(&day).copied());
        if poll.body.is_some() {
            self.live.get_or_insert_with(|| Box::new(self.own.clone()));
        }
        let reading = self.own.catch_up(polled, poll, edition, not_found, load);
        if let Some((live, day)) = self.live.as_deref().zip(poll.day(&self.source)) {
            self.own.test_catch_up(polled.index, day, live, edition);
        }
        reading
    }

    fn take(
        &mut self,
        polled: Polled,
        observer: Option<PublicKey>,
        poll: &Poll,
        mut load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        if observer.is_none() && poll.method != Method::Backfill {
            self.observe_if_live(polled, poll, &mut load);
        }
        let track = match observer {
            Some(key) => self.observers.entry(key).or_default(),
            None if poll.method == Method::Backfill => &mut self.backfill,
            None => &mut self.own,
        };
        track.observe(polled, poll, Edition { source: &self.source, number: self.edition }, load)
    }

    /// For one of the operator's polls that its own track has yet to take in.
    fn observe_if_live(
        &mut self,
        polled: Polled,
        poll: &Poll,
        load: impl FnOnce(&Object) -> Option<Vec<u8>>,
    ) {
        let Some(body) = poll.body else { return };
        if polled.provenance != Provenance::Live {
            self.live.get_or_insert_with(|| Box::new(self.own.clone()));
            self.not_live.push(polled);
        } else if let Some(live) = &mut self.live {
            // A body is not stored twice in a row, and the first of the two may have been a file.
            let is_repeat = self.own.last_read.is_some_and(|(last, _)| last == body);
            let storage = if is_repeat { Storage::Public } else { poll.storage };
            let edition = Edition { source: &self.source, number: self.edition };
            live.observe(polled, &Poll { storage, ..poll.clone() }, edition, load);
        }
    }

    /// Whether an earlier version of its source fetched or read something else.
    pub(super) fn has_changed(&self) -> bool {
        self.edition > 0
    }

    /// The probability in force at `time`.
    pub(crate) fn price(&self, period: &str, time: Time) -> Option<Price> {
        let (sighting, taken) = in_force(&self.own, period, time)?;
        let Answer::Number(value) = sighting.value else { return None };
        // A catch-up is none of the track's polls, and its price is as old as its page.
        let is_only_caught_up = sighting.method == Method::CatchUp
            && sighting.confirmed.is_none_or(|live| live.time > time);
        let taken =
            sighting.missed_day.filter(|_| is_only_caught_up).map_or(taken.time, Date::start);
        (0.0..=1.0).contains(&value.get()).then_some(Price { value, taken })
    }

    /// A value that is no probability has a provenance too, since it takes the price away.
    pub(super) fn price_provenance(&self, period: &str, time: Time) -> Provenance {
        let Some((sighting, taken)) = in_force(&self.own, period, time) else {
            return Provenance::Unpolled;
        };
        let alone = in_force(self.live(), period, time).map(|(alone, _)| &alone.value);
        let weakest = self.provenance(sighting, time).max(taken.provenance);
        unless_steered(weakest, alone != Some(&sighting.value))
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
                let next = self.own.polls.since(last.seen.plus(1)).first();
                let next = next.filter(|poll| poll.time <= live.until.min(as_of));
                sightings.extend(next.map(|poll| Sighting { seen: poll.time, ..live.clone() }));
            }
            sightings.dedup_by(|later, earlier| {
                later.value == earlier.value && later.flags == earlier.flags
            });
            !sightings.is_empty()
        });
        merged
    }

    /// What to tell a reader of an accusation that unread bodies might answer.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        (!self.own.withheld.is_empty()).then_some("some of the source's bodies could not be read")
    }

    /// A value is live once a live poll of the source, as it is now defined, has stated it.
    pub(super) fn provenance(&self, sighting: &Sighting, by: Time) -> Provenance {
        match sighting.confirmed.filter(|confirmed| confirmed.time <= by) {
            Some(confirmed) if confirmed.edition == self.edition => Provenance::Live,
            _ if sighting.provenance == Provenance::Live => Provenance::OldVersion,
            _ => sighting.provenance,
        }
    }
}

/// The values of the `live` track, after the first release if that came earlier. No other body can
/// then make or mend a disagreement.
pub(crate) fn for_observers<'a>(
    first: Option<&'a Sighting>,
    live: &'a [Sighting],
) -> Vec<&'a Sighting> {
    let is_earlier = |own: &&Sighting| live.first().is_none_or(|live| own.index < live.index);
    first.filter(is_earlier).into_iter().chain(live).collect()
}

/// The value of a period at `time`, and the last poll up to then that stated it.
pub(super) fn in_force<'a>(
    track: &'a Track,
    period: &str,
    time: Time,
) -> Option<(&'a Sighting, Polled)> {
    let sighting = track.periods.get(period)?.iter().rfind(|each| each.seen <= time)?;
    let newest = track.polls.newest_at(time)?;
    Some((sighting, track.polls.get(sighting.stated.last_up_to(newest))?))
}

/// Live values rest on a file all the same, if live polls alone would have given others.
pub(super) fn unless_steered(provenance: Provenance, differs: bool) -> Provenance {
    if provenance == Provenance::Live && differs { Provenance::File } else { provenance }
}
