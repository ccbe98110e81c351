//! When each source is polled, and which missed days of a dated URL are fetched afterwards.

use std::ops::RangeInclusive;

use super::markets;
use crate::{
    fetch::Schedule,
    model::{
        Date, Id, Time,
        time::{DAY, HOUR},
    },
    record::Question,
    season::{Archive, State},
    writer::{Ledger, WriteError},
};

/// How long before a lock or a release the faster polls start, and how long after a lock they end.
const NEAR: i64 = HOUR;
/// So that cron at just the interval polls every time.
const EARLY_SECONDS: i64 = 30;

/// Between two polls of a market's page, away from its locks. Its outcome does not go away.
const MARKET_MINUTES: u32 = 4 * 60;

/// A day whose URL gave nothing that could be read.
pub(crate) struct Missing {
    /// The day on which it was due.
    pub(crate) due: Date,
    /// A question that cannot be answered without it.
    pub(crate) needed_by: Option<Id>,
    /// Whether the next ordinary poll would annul such a question.
    pub(crate) is_urgent: bool,
}

/// Those of `sources` that it is time to poll. `usual_minutes` is for one with no interval of its own.
pub(crate) fn due(
    ledger: &mut Ledger,
    sources: &[(Id, Schedule)],
    usual_minutes: u32,
) -> Result<Vec<(Id, Schedule)>, WriteError> {
    ledger.cache.live()?;
    sources.iter().try_for_each(|(id, _)| ledger.cache.recall_source(id))?;
    let now = ledger.now();
    let state = ledger.state();
    let is_due = |(id, schedule): &&(Id, Schedule)| {
        let Some(archive) = state.sources.get(id) else { return false };
        let is_older_than = |minutes: u32| {
            archive.own.last_poll <= Some(now.plus(EARLY_SECONDS - i64::from(minutes) * 60))
        };
        if archive.source.markets.is_some() && usual_minutes > 0 {
            return market_minutes(state, archive, *schedule, usual_minutes, now)
                .is_some_and(is_older_than);
        }
        let own = schedule.poll_minutes.unwrap_or(usual_minutes);
        let faster = own.min(usual_minutes);
        // After a failure or a new definition, a slow source must not wait out its whole interval.
        let is_unread = archive.own.last_read.is_none() || archive.own.is_failing();
        let minutes = if is_unread { faster } else { own };
        let minutes = match waiting_on(state, id).any(|question| is_near(question, id, now)) {
            true => schedule.release_poll_minutes.unwrap_or(faster).min(minutes),
            false => minutes,
        };
        is_older_than(minutes)
    };
    Ok(sources.iter().filter(is_due).cloned().collect())
}

/// The time between two polls of a listing, or of a market's page. A listing is polled only for a
/// round, and until it has been read once.
fn market_minutes(
    state: &State,
    archive: &Archive,
    schedule: Schedule,
    usual_minutes: u32,
    now: Time,
) -> Option<u32> {
    let id = &archive.source.id;
    let is_unread = archive.own.last_read.is_none() || archive.own.is_failing();
    if archive.source.is_listing() {
        let mut seasons = markets::picking(state).filter(|(.., pick)| pick.source == *id);
        let is_awaited =
            seasons.any(|(_, season, pick)| season.rounds.awaited(pick, now).is_some());
        return (is_awaited || is_unread).then_some(usual_minutes);
    }
    let own = schedule.poll_minutes.unwrap_or(MARKET_MINUTES);
    let locks_soon = waiting_on(state, id).any(|each| (1..=NEAR).contains(&each.lock.since(now)));
    Some(match (locks_soon, is_unread) {
        (true, _) => schedule.release_poll_minutes.unwrap_or(usual_minutes).min(own),
        (false, true) => own.min(60),
        (false, false) => own,
    })
}

/// The days that a source lacks: those since its first poll, and any that a question needs.
/// The state must hold the live questions.
pub(crate) fn missing(state: &State, archive: &Archive, now: Time) -> Vec<Missing> {
    let source = &archive.source;
    let Some(first) = archive.days.first else { return Vec::new() };
    let needs: Vec<_> = waiting_on(state, &source.id)
        .filter_map(|question| Some((question, days_needed(question, archive)?)))
        .collect();
    let today = now.date();
    let missing = archive.days.missing(source, today).into_iter().map(|due| {
        let named = source.day_named_on(due);
        let needing = || needs.iter().filter(|(_, days)| days.contains(&named)).map(|need| need.0);
        let needed_by = needing().next().map(|question| question.id.clone());
        Missing { due, needed_by, is_urgent: needing().any(|question| now >= question.resolve_by) }
    });
    missing.filter(|day| day.due >= first || day.needed_by.is_some()).collect()
}

/// The missing days that it is time to ask for. Some, such as weekends, will never be there.
pub(crate) fn to_catch_up(
    state: &State,
    archive: &Archive,
    schedule: Schedule,
    now: Time,
) -> Vec<Missing> {
    let is_due = |day: &Missing| {
        let wait = if day.needed_by.is_some() { HOUR } else { DAY };
        archive
            .days
            .tried
            .get(&day.due)
            .is_none_or(|tried| now.since(*tried) >= wait - EARLY_SECONDS)
    };
    let is_in_reach = |day: &Missing| match i64::from(schedule.catch_up_days) {
        0 => false,
        days => day.needed_by.is_some() || now.date().since(day.due) <= days,
    };
    missing(state, archive, now).into_iter().filter(is_in_reach).filter(is_due).collect()
}

/// The unresolved questions that take an answer or a price from a source.
fn waiting_on<'a>(state: &'a State, source: &'a Id) -> impl Iterator<Item = &'a Question> {
    let live = state.head.live.iter().filter_map(|id| state.questions.get(id));
    let live = live.map(Box::as_ref).chain(state.awaited_own());
    let unresolved = live.filter(|each| each.resolution.is_none()).map(|each| &each.question);
    unresolved.filter(move |question| question.sources().any(|id| id == source))
}

/// At a lock the price is taken, and an answer that is out early matters most.
fn is_near(question: &Question, source: &Id, now: Time) -> bool {
    let gives_answer = question.answer_source() == Some(source);
    now.since(question.lock).abs() <= NEAR || gives_answer && now >= question.release.plus(-NEAR)
}

/// The days of which a question's answer is made, while it has none.
fn days_needed(question: &Question, archive: &Archive) -> Option<RangeInclusive<Date>> {
    let feed = question.feed().filter(|feed| feed.source == archive.source.id)?;
    let period = feed.period.as_ref().filter(|period| archive.own.first(period).is_none())?;
    let day: Date = period.parse().ok()?;
    Some(archive.source.extract.as_ref()?.days_in(period).unwrap_or(day..=day))
}
