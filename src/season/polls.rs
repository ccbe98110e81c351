//! A track's polls, by their places in it. A verifier keeps them all, and a writer forgets old ones.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::provenance::Polled;
use crate::model::Time;

/// In order of time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Polls {
    /// The place of the first of `recent`.
    start: usize,
    recent: Vec<Polled>,
    /// The polls before `start` that a sighting still names.
    spared: BTreeMap<usize, Polled>,
}

impl Polls {
    pub(super) fn push(&mut self, polled: Polled) {
        self.recent.push(polled);
    }

    /// The place that the next poll gets.
    pub(super) fn next_place(&self) -> usize {
        self.start + self.recent.len()
    }

    pub(crate) fn last(&self) -> Option<&Polled> {
        self.recent.last()
    }

    pub(super) fn get(&self, place: usize) -> Option<Polled> {
        match place.checked_sub(self.start) {
            Some(offset) => self.recent.get(offset).copied(),
            None => self.spared.get(&place).copied(),
        }
    }

    /// The polls from `time` on.
    pub(super) fn since(&self, time: Time) -> &[Polled] {
        &self.recent[self.recent.partition_point(|poll| poll.time < time)..]
    }

    /// The place of the last poll up to `time`.
    pub(super) fn newest_at(&self, time: Time) -> Option<usize> {
        let offset = self.recent.partition_point(|poll| poll.time <= time).checked_sub(1)?;
        Some(self.start + offset)
    }

    /// Afterwards the methods above give the same for `time` and later, and for the `named` places.
    pub(super) fn forget_before(&mut self, time: Time, named: impl Iterator<Item = usize>) {
        let old = self.recent.partition_point(|poll| poll.time < time).saturating_sub(1);
        let named = named.filter(|place| *place < self.start + old);
        self.spared = named.filter_map(|place| Some((place, self.get(place)?))).collect();
        self.recent.drain(..old);
        self.start += old;
    }
}
