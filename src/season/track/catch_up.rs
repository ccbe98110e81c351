//! What the page of a missed day adds to a track, and what it says against it.

use super::{Edition, Reading, Track};
use crate::{
    model::{Date, Time},
    record::{Method, Poll},
    season::provenance::Polled,
    source::extract::Window,
    store::Object,
};

impl Track {
    /// Takes in the poll of a missed day. Its page is older than the last one that was read, so it
    /// only adds what the track lacks. It revises nothing, and shows no absence. `not_found` is the last
    /// time after its day at which the page was not yet out.
    pub(in crate::season) fn catch_up(
        &mut self,
        polled: Polled,
        poll: &Poll,
        edition: Edition,
        not_found: Option<Time>,
        load: impl FnOnce(&Object) -> Option<Vec<u8>>,
    ) -> Reading {
        self.last_catch_up = Some(poll.fetched);
        let Some(object) = poll.body else { return Reading::Failed };
        let Some(body) = load(&object) else {
            self.withheld.push(polled.index);
            return Reading::Withheld;
        };
        let source = edition.source;
        let extractor = source.extract.as_ref();
        let day = poll.day(source);
        let read = source.read(&body, day).and_then(|reading| {
            let by_itself = Window::default().add(extractor, reading.clone())?;
            Ok((by_itself, self.window.fill(extractor, reading)?))
        });
        let (by_itself, (days, mut figures)) = match read {
            Ok(read) => read,
            Err(error) => return Reading::Unreadable(error.to_string()),
        };
        self.weak_days.extend(days.into_iter().map(|day| (day, polled.provenance)));
        figures.retain(|period, _| !self.periods.contains_key(period));
        let reading = self.sight(figures, object, poll.method, polled, edition);
        for (period, figure) in by_itself {
            let first = self.periods.get_mut(&period).and_then(|all| all.first_mut());
            let Some((first, day)) = first.zip(day).filter(|(first, day)| *day < first.seen.date())
            else {
                continue;
            };
            first.missed_day = Some(first.missed_day.map_or(day, |known| known.min(day)));
            if not_found.is_none() {
                let end = day.plus(1).start();
                first.out_by = Some(first.out_by.map_or(end, |known| known.min(end)));
            }
            if not_found.is_some_and(|time| first.seen <= time) {
                continue;
            }
            // Another extractor may give another value for the same figure.
            let is_comparable = first.confirmed.is_some_and(|live| live.edition == edition.number);
            if first.method == Method::Live && is_comparable && first.value != figure.answer {
                first.preceded_by.get_or_insert(polled.index);
            }
        }
        reading
    }

    /// Marks what the catch-up in record `index` has released, and the last poll of the `live` track
    /// should list but lacks. The operator chooses which of the two comes first.
    pub(in crate::season) fn test_catch_up(
        &mut self,
        index: u64,
        day: Date,
        live: &Self,
        edition: Edition,
    ) {
        let is_comparable = live.shown_edition == Some(edition.number);
        let Some(last) = live.polls.last().filter(|last| is_comparable && day < last.time.date())
        else {
            return;
        };
        for period in &self.unconfirmed {
            let first = self.periods.get_mut(period).and_then(|all| all.first_mut());
            if let Some(first) = first.filter(|first| first.index == index)
                && live.stated.binary_search(period).is_err()
                && live.reached_back(period, index, last.index)
            {
                first.denied_by = Some(last.index);
            }
        }
    }
}
