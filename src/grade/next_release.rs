//! The part of `extracted` for a question that takes its source's next release. The logged polls
//! give one period; this rule is about whether other polls could have given another.

use super::QuestionFacts;
use crate::{
    evidence::{Code, Finding},
    season::{
        Archive,
        archive::Sighting,
        release::{Sought, released},
    },
};

/// For a question whose outcome was taken from a release.
pub(super) fn findings(facts: &QuestionFacts) -> Vec<Finding> {
    let Some((sought, archive)) = next_sought(facts) else { return Vec::new() };
    let Some((period, first)) = sought.period(&archive.own).zip(sought.first(&archive.own)) else {
        return Vec::new();
    };
    let known = sought.newest_at_lock(&archive.own);
    let early = may_predate_lock(facts).map(|first| {
        let polled = first.shown_absent_at.map_or("ever".into(), |time| format!("at {time}"));
        Code::NextReleaseAttested.attested(format!(
            "{period} may have been out by the lock: it was first seen at {}, and last shown to be \
             absent {polled}",
            first.seen
        ))
    });
    let skipped = (!sought.is_continued_by(&archive.own, first.index, first.seen)).then(|| {
        Code::NextReleaseAttested.attested(format!(
            "the page that gave {period} does not have {}, so it may have passed over a release",
            known.unwrap_or("any earlier period")
        ))
    });
    let mut new_days = sought.new_days(&archive.own, &archive.own);
    let twin = new_days.find(|(day, other)| *day != period && other.index == first.index);
    let unordered = twin.map(|(other, _)| {
        let message =
            format!("one poll gave both {period} and {other}, so either may have come first");
        Code::NextReleaseAttested.attested(message)
    });
    let steered = sought.period(archive.live()).filter(|alone| *alone != period).map(|alone| {
        let message = format!("its period is {period}, and live polls alone give {alone}");
        Code::SnapshotNotLive.unproven(message)
    });
    let others = archive.other_tracks().filter_map(|track| {
        let theirs = sought.next_in(track, &archive.own)?;
        let Sighting { seen, index, .. } = released(sought.feed, track, theirs).first()?;
        let message =
            format!("another observer, or a backfill, has {theirs} at {seen}, before {period}");
        (theirs != period && *seen <= first.seen)
            .then(|| Code::ObserverDisagrees.unproven(message).at(*index))
    });
    early
        .into_iter()
        .chain(skipped)
        .chain(unordered)
        .chain(presumed(facts))
        .chain(steered)
        .chain(others)
        .chain(passed_over(facts, known, period))
        .collect()
}

/// A day that was passed over, since no poll shows that it came after the lock.
pub(super) fn presumed(facts: &QuestionFacts) -> Option<Finding> {
    let (sought, archive) = next_sought(facts)?;
    let (day, first) = sought.presumed_out(&archive.own)?;
    let mut theirs =
        archive.other_tracks().filter_map(|track| released(sought.feed, track, day).first());
    if let Some(later) = theirs.find(|their| their.absent_at >= Some(facts.question().lock)) {
        let message = format!("another observer, or a backfill, saw {day} come out after the lock");
        return Some(Code::ObserverDisagrees.unproven(message).at(later.index));
    }
    let message = format!(
        "{day} is taken to have been out by the lock, and was first seen at {}",
        first.seen
    );
    Some(Code::NextReleaseAttested.attested(message).at(first.index))
}

/// The release, unless a poll from the lock on is shown to have lacked it.
pub(super) fn may_predate_lock<'a>(facts: &QuestionFacts<'a>) -> Option<&'a Sighting> {
    let (sought, archive) = next_sought(facts)?;
    sought.first(&archive.own).filter(|first| first.shown_absent_at < Some(facts.question().lock))
}

/// A catch-up shows that a missed day's page had an earlier release than the one that was taken.
fn passed_over(facts: &QuestionFacts, known: Option<&str>, period: &str) -> Option<Finding> {
    let (sought, archive) = next_sought(facts)?;
    let taken = sought.first(&archive.own)?;
    let between = archive.own.periods.keys().rev().skip_while(|other| other.as_str() >= period);
    between.take_while(|other| Some(other.as_str()) > known).find_map(|other| {
        let first = released(sought.feed, &archive.own, other).first()?;
        let message = format!("the page of a day that was missed has {other}, before {period}");
        first.out_by.filter(|out| *out <= taken.seen)?;
        Some(Code::ObserverDisagrees.unproven(message).at(first.index))
    })
}

fn next_sought<'a>(facts: &QuestionFacts<'a>) -> Option<(Sought<'a>, &'a Archive)> {
    let sought = facts.state.sought().filter(|sought| sought.feed.period.is_none())?;
    Some((sought, facts.archive(Some(sought.feed))?))
}
