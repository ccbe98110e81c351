//! A question's history: the earlier values of its source, from which its baselines are made.

use super::{
    Archive, Provenance, QuestionState, State,
    admit::{Admission, require},
    archive::{Sighting, unless_steered},
    release::released,
    track::Track,
};
use crate::{
    evidence::{Code, Finding},
    model::{Answer, Date, Shape, Time},
    record::{Feed, NewHistory, Oracle, Question, Rules},
};

const MAX_TYPED: usize = 1_000;
/// A day that is stated this long before it comes is a slip, such as a mistyped year.
const MAX_DAYS_AHEAD: i64 = 100;

type Point = (Date, Answer);

impl State {
    /// The archive and the feed that a question's history follows, if it follows any.
    pub(crate) fn followed<'a>(
        &'a self,
        state: &'a QuestionState,
        rules: &Rules,
    ) -> Option<(&'a Archive, &'a Feed)> {
        let history = state.question.history.as_ref()?;
        let feed = state.question.feed().filter(|_| rules.history_at_lock && !history.typed)?;
        Some((self.sources.get(&feed.source)?, feed))
    }

    pub(super) fn check_frozen_history(&self, question: &Question) -> Admission {
        let Some(history) = &question.history else { return Ok(()) };
        let is_read_by_hand = matches!(question.oracle, Oracle::Hand { .. });
        let feed = question.feed();
        require(feed.is_some() || is_read_by_hand && history.typed, || {
            "only a source has a history".into()
        })?;
        let Some(feed) = feed.filter(|_| !history.typed) else {
            let points = &history.points;
            return require(
                points.is_sorted_by(|a, b| a.0 < b.0) && points.len() <= MAX_TYPED,
                || format!("a typed history is at most {MAX_TYPED} points with rising dates"),
            );
        };
        let archive = self.archive(&feed.source)?;
        let due = archive.history(feed, &question.shape, Time::MAX);
        difference(archive, &due, &history.points).map_or(Ok(()), Err)
    }

    pub(super) fn check_new_history(&self, new: &NewHistory) -> Admission {
        let (state, rules) = self.unresolved(&new.question)?;
        require(state.manifest.is_none(), || "it is locked, so its history stays".into())?;
        let (archive, feed) = self.followed(state, rules).ok_or_else(|| {
            Code::RecordRefused.failed("its history stays as it was frozen, under its rules")
        })?;
        let due = archive.history(feed, &state.question.shape, state.question.lock);
        difference(archive, &due, &new.points).map_or(Ok(()), Err)
    }

    /// For a question that is being locked: where its history comes from, and how that falls short
    /// of the archive's. This is no objection to the manifest, which nothing may hold up.
    pub(super) fn history_at_lock(
        &self,
        state: &QuestionState,
        rules: &Rules,
    ) -> Option<(Provenance, Option<Finding>)> {
        let (archive, feed) = self.followed(state, rules)?;
        let Question { shape, lock, history, .. } = &state.question;
        let fault =
            difference(archive, &archive.history(feed, shape, *lock), &history.as_ref()?.points);
        Some((archive.history_provenance(feed, shape, *lock), fault))
    }
}

impl Archive {
    /// The newest values, as of a time, of the dated periods before a feed's.
    pub(crate) fn history(&self, feed: &Feed, shape: &Shape, as_of: Time) -> Vec<Point> {
        let point = |(period, latest): (&String, &Sighting)| {
            Some((period.parse().ok()?, latest.value.clone()))
        };
        let mut points: Vec<_> = before(&self.own, feed, shape, as_of).filter_map(point).collect();
        points.reverse();
        points
    }

    /// Periods that are no days count too, since they push days out of the history.
    pub(super) fn history_provenance(&self, feed: &Feed, shape: &Shape, as_of: Time) -> Provenance {
        let points = |track| before(track, feed, shape, as_of);
        let weakest = points(&self.own).map(|(_, latest)| self.provenance(latest, Time::MAX)).max();
        let values = |track| points(track).map(|(period, latest)| (period, &latest.value));
        unless_steered(
            weakest.unwrap_or(Provenance::Live),
            values(&self.own).ne(values(self.live())),
        )
    }
}

/// The latest values of the periods before a feed's, newest first.
fn before<'a>(
    track: &'a Track,
    feed: &'a Feed,
    shape: &Shape,
    as_of: Time,
) -> impl Iterator<Item = (&'a String, &'a Sighting)> + use<'a> {
    let latest = move |(period, values): (_, &'a [Sighting])| {
        Some((period, values.iter().rfind(|each| each.seen <= as_of)?))
    };
    candidates(track, feed).filter_map(latest).take(depth(shape))
}

/// How many periods a history goes back.
pub(crate) fn depth(shape: &Shape) -> usize {
    match shape {
        Shape::Number => 24,
        Shape::Profile(_) => 13,
        _ => 1,
    }
}

/// The periods that a feed's history is taken from, newest first. The provisional values of its
/// own period count too, since every entrant can copy those.
pub(crate) fn candidates<'a>(
    track: &'a Track,
    feed: &'a Feed,
) -> impl Iterator<Item = (&'a String, &'a [Sighting])> {
    let periods = match &feed.period {
        Some(period) => track.periods.range(..=period.clone()),
        None => track.periods.range::<String, _>(..),
    };
    periods.rev().filter_map(move |(period, values)| {
        let first = values.first()?;
        let is_slip = |day: Date| day.since(first.seen.date()) > MAX_DAYS_AHEAD;
        let count = match &feed.period {
            Some(own) if own == period => values.len() - released(feed, track, period).len(),
            None if period.parse().is_ok_and(is_slip) => 0,
            _ => values.len(),
        };
        (count > 0).then_some((period, &values[..count]))
    })
}

fn difference(archive: &Archive, due: &[Point], given: &[Point]) -> Option<Finding> {
    let message = match due.iter().zip(given).find(|(due, given)| due != given) {
        Some((due, given)) => {
            format!("it has {} for {}; the archive has {} for {}", given.1, given.0, due.1, due.0)
        }
        None if due.len() == given.len() => return None,
        None => format!("it has {} points; the archive gives {}", given.len(), due.len()),
    };
    Some(Code::HistoryDoctored.failed(message).unless_explained_by(archive.doubt()))
}
