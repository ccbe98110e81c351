//! One observer's polls of one source, and the values that the frozen extractor reads from them.

mod catch_up;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    archive::Horizon,
    polls::Polls,
    provenance::{Polled, Provenance},
    sighting::{Arrival, Confirmation, Sighting, Stated},
};
use crate::{
    model::{Date, Hash, Time},
    record::{Method, Poll, Storage},
    source::{
        Source, Validators,
        extract::{Figure, Length, Market, Window},
    },
    store::Object,
};

/// Bounds the work that each new version of a source causes.
const MAX_UNREAD: usize = 32;

/// One observer's polls, in order of time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Track {
    /// For each period, its first value and each revision.
    pub(crate) periods: BTreeMap<String, Vec<Sighting>>,
    /// The polls whose content is known.
    pub(crate) polls: Polls,
    /// The last that was no catch-up.
    pub(crate) last_poll: Option<Time>,
    pub(crate) last_catch_up: Option<Time>,
    /// The labels of a backfill, so that no version is logged twice.
    pub(crate) last_label: Option<String>,
    /// The indexes of snapshots whose bodies should exist and could not be read.
    pub(crate) withheld: Vec<u64>,
    /// When such a body was last fetched.
    pub(crate) withheld_at: Option<Time>,
    /// The indexes of snapshots whose changed bodies were not kept, or came past [`MAX_UNREAD`] and
    /// so were not read by a mended extractor.
    pub(crate) unkept: Vec<u64>,
    /// The last body that was run through the extractor, and the digest of what it read.
    pub(crate) last_read: Option<(Object, Option<Hash>)>,
    pub(crate) validators: Option<Validators>,
    /// The markets of that body, if the source is a listing.
    pub(crate) listed: Vec<Market>,
    /// When a market closed, as the first page that showed it closed said.
    pub(crate) closed_at: Option<Time>,
    /// The first few bodies that the extractor has failed on since it last read one.
    unread: Vec<(Polled, Poll)>,
    /// The indexes of the others.
    past_limit: Vec<u64>,
    /// How far back the bodies went, each time that this changed.
    reaches: Vec<Reach>,
    /// The last body that was not to be had.
    last_withheld: Option<Object>,
    /// The last of `polls` that can show a value to be absent.
    last_absence: Option<Time>,
    /// The last of those that was not unkept.
    last_shown: Option<Time>,
    /// The edition that read it.
    shown_edition: Option<u64>,
    /// Whether a body has been withheld since then.
    has_withheld_since: bool,
    /// The last unkept poll since that one.
    last_unkept: Option<u64>,
    /// The periods that the last body gave, in order.
    stated: Vec<String>,
    /// The days that it gave, if the source sums days.
    stated_days: Vec<Date>,
    /// The days of sums that no live poll was the last to state.
    weak_days: BTreeMap<Date, Provenance>,
    /// The periods whose first release is not live, and on which no live poll has followed yet.
    unconfirmed: Vec<String>,
    window: Window,
}

/// The oldest of what a body lists, in two senses.
#[derive(Clone, Serialize, Deserialize)]
struct Reach {
    /// The snapshot's record.
    from: u64,
    /// The period that sorts first.
    period: Option<String>,
    /// The earliest record that released any of its periods.
    release: Option<u64>,
}

/// The source that a poll is read by.
#[derive(Clone, Copy)]
pub(super) struct Edition<'a> {
    pub(super) source: &'a Source,
    pub(super) number: u64,
}

/// What a snapshot turned out to hold.
#[derive(Debug, PartialEq)]
pub(crate) enum Reading {
    Failed,
    Unchanged,
    Withheld,
    Unreadable(String),
    Read { new: usize, revised: usize },
}

impl Track {
    pub(crate) fn first(&self, period: &str) -> Option<&Sighting> {
        self.periods.get(period)?.first()
    }

    /// Whether the last poll failed, or its body could not be read.
    pub(crate) fn is_failing(&self) -> bool {
        self.last_poll > self.polls.last().map(|poll| poll.time)
    }

    /// The length of the source's periods, if its extractor knows it.
    pub(crate) fn length(&self) -> Option<Length> {
        self.window.length()
    }

    /// The first fetched, readable poll from `resolve_by` on, if it came before `release`.
    pub(crate) fn lapse(&self, release: Option<&Sighting>, resolve_by: Time) -> Option<Polled> {
        let late = self.polls.since(resolve_by);
        let released = release.map_or(u64::MAX, |first| first.index);
        let mut unreleased = late.iter().take_while(|poll| poll.index < released);
        unreleased.find(|poll| poll.provenance.is_fetched()).copied()
    }

    /// Whether the page of record `poll` went back far enough to list a period that was not out by
    /// record `since`. If not, it may have moved on, and its lack of that period shows nothing.
    pub(super) fn reached_back(&self, period: &str, since: u64, poll: u64) -> bool {
        let known = &self.reaches[..self.reaches.partition_point(|reach| reach.from <= poll)];
        known.last().is_some_and(|reach| match period.parse::<Date>() {
            Ok(_) => reach.period.as_deref().is_some_and(|earliest| earliest < period),
            // The order of names, such as those of markets, says nothing of time.
            Err(_) => reach.release.is_some_and(|release| release < since),
        })
    }

    /// Takes in a poll, calling `load` only if its body has not just been read.
    pub(super) fn observe(
        &mut self,
        polled: Polled,
        poll: &Poll,
        edition: Edition,
        load: impl FnOnce(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        self.last_poll = Some(poll.fetched);
        self.last_label = poll.label.clone();
        let Some(object) = poll.body else { return Reading::Failed };
        let Polled { index, provenance, .. } = polled;
        if poll.storage == Storage::None && self.last_withheld == Some(object) {
            self.withheld_at = Some(polled.time);
            return Reading::Withheld;
        }
        if self.last_read.is_some_and(|(last, _)| last == object) {
            if poll.status != Some(304) {
                self.keep_validators(poll);
            }
            return self.as_before(|track| track.show(polled, edition));
        }
        if poll.storage == Storage::None {
            self.unkept.push(index);
            self.last_unkept = Some(index);
            // A "not modified" must never vouch for a body that was not kept.
            self.validators = None;
            // Nor is the word that it read as before any stronger than what was read before.
            let before = self.polls.last().map_or(provenance, |last| last.provenance);
            let provenance = provenance.max(before);
            return self.as_before(|track| track.restate(Polled { provenance, ..polled }));
        }
        let Some(body) = load(&object) else {
            self.withheld.push(index);
            self.withheld_at = Some(polled.time);
            self.has_withheld_since = true;
            self.last_read = None;
            self.last_withheld = Some(object);
            return Reading::Withheld;
        };
        self.read(&body, object, poll, polled, edition)
    }

    /// Keeps of each period the values that were in force from the horizon on, and the first with
    /// each set of flags, since a question may wait for one that lacks a flag.
    pub(super) fn forget_before(&mut self, horizon: Horizon) {
        for sightings in self.periods.values_mut() {
            let in_force = sightings.iter().rposition(|each| each.seen <= horizon.values);
            if let Some(in_force) = in_force.filter(|place| *place > 1) {
                let current = sightings.split_off(in_force);
                for old in std::mem::take(sightings) {
                    let is_first = sightings.iter().all(|earlier| earlier.flags != old.flags);
                    sightings.extend(is_first.then_some(old));
                }
                sightings.extend(current);
            }
        }
        let named = self.periods.values().flatten().flat_map(|each| each.stated.places());
        self.polls.forget_before(horizon.polls.min(horizon.values), named);
        // Only a grade depends on these.
        self.unkept.clear();
    }

    /// Another extractor may read an unchanged body differently, so nothing counts as read.
    pub(super) fn forget_last_body(&mut self) {
        self.last_read = None;
        self.validators = None;
        self.window = Window::default();
        self.weak_days.clear();
    }

    /// Has a new version of the source read the bodies that the old one failed on, since one of them
    /// may hold a first release. `same_request` says whether the two versions fetch the same thing.
    pub(super) fn read_again(
        &mut self,
        edition: Edition,
        same_request: bool,
        mut load: impl FnMut(&Object) -> Option<Vec<u8>>,
    ) {
        let last_poll = self.last_poll;
        let mut skipped = std::mem::take(&mut self.past_limit);
        let at_best = if same_request { Provenance::Live } else { Provenance::OtherUrl };
        for (polled, poll) in std::mem::take(&mut self.unread) {
            let provenance = polled.provenance.max(at_best);
            self.observe(Polled { provenance, ..polled }, &poll, edition, &mut load);
        }
        self.last_unkept = skipped.last().copied().or(self.last_unkept);
        self.unkept.append(&mut skipped);
        self.unkept.sort();
        self.last_poll = last_poll;
        self.last_read = None;
        self.validators = None;
    }

    /// For a poll that brought no new body. It is taken in only if the last body was readable.
    fn as_before(&mut self, take: impl FnOnce(&mut Self)) -> Reading {
        match self.last_read {
            None => Reading::Withheld,
            Some((_, None)) => Reading::Unreadable("the same body as before".into()),
            Some(_) => {
                take(self);
                Reading::Unchanged
            }
        }
    }

    fn read(
        &mut self,
        body: &[u8],
        object: Object,
        poll: &Poll,
        polled: Polled,
        edition: Edition,
    ) -> Reading {
        self.last_withheld = None;
        self.keep_validators(poll);
        let source = edition.source;
        let read = source.read(body, poll.day(source)).and_then(|mut reading| {
            Ok((
                reading.digest(),
                reading.days(),
                std::mem::take(&mut reading.markets),
                self.window.add(source.extract.as_ref(), reading)?,
            ))
        });
        let (digest, days, markets, values) = match read {
            Ok(read) => read,
            Err(error) => {
                self.last_read = Some((object, None));
                if self.unread.len() < MAX_UNREAD {
                    self.unread.push((polled, poll.clone()));
                } else {
                    self.past_limit.push(polled.index);
                }
                return Reading::Unreadable(error.to_string());
            }
        };
        self.last_read = Some((object, Some(digest)));
        // A body that can be read shows that the earlier ones were only error pages.
        self.unread.clear();
        self.past_limit.clear();
        self.stated = values.keys().cloned().collect();
        self.stated_days = days;
        self.listed = markets.listed;
        let has_closed = || self.periods.values().flatten().any(|each| each.flags.is_empty());
        if markets.closed_at.is_some() && !has_closed() {
            self.closed_at = markets.closed_at;
        }
        self.weigh_days(polled.provenance);
        let reading = self.sight(values, object, poll.method, polled, edition);
        let released = self.stated.iter().filter_map(|period| self.first(period));
        self.note_reach(polled.index, released.map(|first| first.index).min());
        self.show(polled, edition);
        reading
    }

    /// Adds a sighting for each value that is new or has changed.
    fn sight(
        &mut self,
        values: BTreeMap<String, Figure>,
        body: Object,
        method: Method,
        polled: Polled,
        edition: Edition,
    ) -> Reading {
        let mut new = 0;
        let mut revised = 0;
        // The polls before a catch-up were of other days.
        let follows_polls = method != Method::CatchUp;
        let arrival = match follows_polls && self.shown_edition == Some(edition.number) {
            _ if self.has_withheld_since => Arrival::AfterWithheld,
            true => Arrival::Appeared,
            false => Arrival::AlreadyThere,
        };
        for (period, Figure { answer: value, flags }) in values {
            let provenance = polled.provenance.max(weakest_day(&self.weak_days, &period, edition));
            let known = self.periods.get(&period).map_or(&[][..], Vec::as_slice);
            match known.last() {
                Some(last) if last.value == value && last.flags == flags => continue,
                Some(_) => revised += 1,
                None => {
                    new += 1;
                    // A page of single days need not complete a sum, so its silence denies none.
                    let is_sum = edition.days_in(&period).is_some();
                    // Nor need today's list of names, such as markets, have a missed day's.
                    let is_older = method == Method::Backfill
                        || method == Method::CatchUp && period.parse::<Date>().is_err();
                    if provenance != Provenance::Live && !is_older && !is_sum {
                        self.unconfirmed.push(period.clone());
                    }
                }
            }
            let sighting = Sighting {
                value,
                flags,
                arrival,
                index: polled.index,
                seen: polled.time,
                until: polled.time,
                stated: Stated::first_by(self.polls.next_place()),
                absent_at: self.last_absence.filter(|_| follows_polls),
                shown_absent_at: self.last_shown.filter(|_| follows_polls),
                after_unkept: self.last_unkept,
                method,
                provenance,
                confirmed: None,
                denied_by: None,
                preceded_by: None,
                missed_day: None,
                out_by: None,
                body: body.sha256,
            };
            self.periods.entry(period).or_insert_with(|| Vec::with_capacity(1)).push(sighting);
        }
        Reading::Read { new, revised }
    }

    fn note_reach(&mut self, from: u64, release: Option<u64>) {
        let period = self.stated.first();
        let same = |last: &Reach| last.period.as_ref() == period && last.release == release;
        if !self.reaches.last().is_some_and(same) {
            self.reaches.push(Reach { from, period: period.cloned(), release });
        }
    }

    /// Takes in a poll whose bytes are known to give the stated values.
    fn show(&mut self, polled: Polled, edition: Edition) {
        self.weigh_days(polled.provenance);
        self.restate(polled);
        if polled.provenance.shows_absence() {
            self.last_shown = Some(polled.time);
            self.shown_edition = Some(edition.number);
            self.has_withheld_since = false;
            self.last_unkept = None;
        }
        if polled.provenance != Provenance::Live {
            return;
        }
        for period in &self.stated {
            let last = self.periods.get_mut(period).and_then(|sightings| sightings.last_mut());
            let Some(last) = last else { continue };
            if last.confirmed.is_none_or(|confirmed| confirmed.edition != edition.number)
                && weakest_day(&self.weak_days, period, edition) == Provenance::Live
            {
                last.confirmed = Some(Confirmation { time: polled.time, edition: edition.number });
            }
        }
        self.test_files(polled.index);
    }

    fn restate(&mut self, polled: Polled) {
        let place = self.polls.next_place();
        self.polls.push(polled);
        if polled.provenance.shows_absence() {
            self.last_absence = Some(polled.time);
        }
        for period in &self.stated {
            if let Some(last) = self.periods.get_mut(period).and_then(|values| values.last_mut()) {
                last.stated.again_by(place);
                last.until = polled.time;
            }
        }
    }

    /// Marks what files have released, and the live poll in record `index` should list but lacks.
    fn test_files(&mut self, index: u64) {
        for period in std::mem::take(&mut self.unconfirmed) {
            let Some(first) = self.first(&period) else { continue };
            // An empty page for today says nothing against the page of a missed day.
            if self.stated.is_empty() && first.method == Method::CatchUp {
                self.unconfirmed.push(period);
                continue;
            }
            let is_listed = self.stated.binary_search(&period).is_ok();
            let should_be =
                self.stated.is_empty() || self.reached_back(&period, first.index, index);
            let first = self.periods.get_mut(&period).and_then(|all| all.first_mut());
            if let Some(first) = first.filter(|_| is_listed || should_be) {
                first.denied_by = (!is_listed).then_some(index);
            }
        }
    }

    fn weigh_days(&mut self, provenance: Provenance) {
        for day in &self.stated_days {
            match provenance {
                Provenance::Live => self.weak_days.remove(day),
                weak => self.weak_days.insert(*day, weak),
            };
        }
    }

    fn keep_validators(&mut self, poll: &Poll) {
        let etag = poll.headers.get("etag").cloned();
        let last_modified = poll.headers.get("last-modified").cloned();
        let useful = etag.is_some() || last_modified.is_some();
        self.validators = useful.then(|| Validators { url: poll.url.clone(), etag, last_modified });
    }
}

impl Edition<'_> {
    fn days_in(&self, period: &str) -> Option<std::ops::RangeInclusive<Date>> {
        self.source.extract.as_ref()?.days_in(period)
    }
}

/// The weakest of the days that a period sums. `Live` where it is no sum.
fn weakest_day(weak: &BTreeMap<Date, Provenance>, period: &str, edition: Edition) -> Provenance {
    let days = edition.days_in(period);
    let weakest = days.and_then(|days| weak.range(days).map(|(_, provenance)| *provenance).max());
    weakest.unwrap_or(Provenance::Live)
}
