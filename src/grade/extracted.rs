//! `extracted`: each answer is its source's first release. Admission has already held a resolution
//! against the logged snapshots; this rule is about how far those snapshots can be believed.

use std::collections::BTreeMap;

use super::{Exemption, Outcome, QuestionFacts};
use crate::{
    evidence::{Claim::Extracted, Code, Finding},
    model::Time,
    record::{self, Feed, Method, Oracle, Resolution},
    season::{
        archive::Sighting,
        question::Mark,
        resolve::{DECIDED_EARLY, NO_RELEASE},
    },
};

pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    let outcome = match &facts.state.resolution {
        None => not_yet_due(),
        Some((mark, resolution)) => resolved(facts, *mark, resolution)
            .map(|finding| finding.unless_explained_by(facts.ledger.doubt))
            .at(mark.index)
            .and(second_opinions(facts, facts.state.lapse.unwrap_or(mark.time))),
    };
    outcome.and(amendments(facts)).and(price(facts))
}

/// The first releases that one snapshot gave.
pub(crate) fn releases(first: &Sighting, what: &str, periods: u64) -> Outcome {
    match first.method {
        Method::Live => Outcome::proven(Extracted).covering(periods),
        method => {
            let message = format!("{what} came from a {}", method.name());
            Outcome::short(Extracted, Code::SnapshotNotLive.attested(message))
        }
    }
}

/// An answer that comes with no snapshot of a source.
pub(crate) fn stated(why: impl Into<String>) -> Outcome {
    Outcome::short(Extracted, Code::AnswerAttested.attested(why))
}

pub(crate) fn not_yet_due() -> Outcome {
    Outcome::excused(Extracted, Exemption::NotYetDue)
}

/// The first of another observer's sightings of a period that ours do not account for.
pub(crate) fn dissent<'a>(ours: &[Sighting], theirs: &'a [Sighting]) -> Option<&'a Sighting> {
    let our_first = ours.first()?;
    let their_first = theirs.first()?;
    // If they still saw nothing after we had a value, theirs is no revision of it.
    let saw_nothing = their_first.shown_absent_at >= Some(our_first.seen);
    if saw_nothing && their_first.value != our_first.value {
        return Some(their_first);
    }
    theirs.iter().find(|sighting| !agrees(ours, sighting))
}

/// Polls are not simultaneous, so a value agrees if it was ours then, or was about to be.
fn agrees(ours: &[Sighting], theirs: &Sighting) -> bool {
    let next = ours.partition_point(|sighting| sighting.seen <= theirs.seen);
    let around = ours.get(next.saturating_sub(1)..ours.len().min(next + 1)).unwrap_or_default();
    let since_our_last_poll = ours.last().is_some_and(|last| theirs.seen > last.until);
    since_our_last_poll || around.iter().any(|sighting| sighting.value == theirs.value)
}

fn resolved(facts: &QuestionFacts, mark: Mark, resolution: &Resolution) -> Outcome {
    let first = facts.first_release();
    if let record::Outcome::Annulled(reason) = &resolution.outcome {
        if reason == NO_RELEASE {
            return unreleased(facts, mark);
        }
        let backdated = facts.state.manifest.zip(first);
        let backdated = backdated.is_some_and(|(manifest, first)| first.index > manifest.index);
        if reason == DECIDED_EARLY && backdated {
            return discretionary(
                "the snapshot that dates it before the lock was logged only after the manifest",
            );
        }
        if facts.forced().as_ref() != Some(&resolution.outcome) {
            let known = first.filter(|first| first.index < mark.index);
            let known = known.map_or("", |_| ", when its answer was already known");
            let detail = resolution.detail.as_ref().map(|detail| format!(": {detail}"));
            let detail = detail.unwrap_or_default();
            return discretionary(format!("it was annulled as {reason}{known}{detail}"));
        }
    }
    match &facts.question().oracle {
        Oracle::Panel => stated("it follows from the signed votes of the frozen panel"),
        Oracle::Key { .. } => {
            stated("it is the one that the operator committed to before the lock")
        }
        Oracle::Source(feed) => {
            let supplied = first.filter(|first| first.method != Method::Live).map(|first| {
                let message = format!("its answer came from a {}", first.method.name());
                Code::SnapshotNotLive.attested(message)
            });
            let unseen = unseen(facts, feed, resolution.snapshot.unwrap_or(mark.index));
            Outcome::proven(Extracted).and(unseen.or(supplied))
        }
    }
}

/// An annulment because nothing was released in time.
fn unreleased(facts: &QuestionFacts, mark: Mark) -> Outcome {
    let question = facts.question();
    // A mended extractor may since have found an earlier release, so the lapse must still stand.
    let lapse = facts.state.lapse.and(facts.ledger.state.lapsed(question));
    if let (Some(_), Some(feed)) = (lapse, question.feed()) {
        return Outcome::proven(Extracted).and(unseen(facts, feed, mark.index));
    }
    // A release that was logged before the annulment has been reported on admission. Within one
    // second, and after a lapse, the order of the records is the only order known.
    let hidden = facts.first_release().filter(|first| {
        facts.state.lapse.is_none() && first.index > mark.index && first.seen < mark.time
    });
    match hidden {
        Some(Sighting { index, seen, .. }) => {
            let message = format!("record {index} shows that the answer was seen at {seen}");
            Outcome::short(Extracted, Code::AnnulmentContradicted.failed(message))
        }
        None => discretionary("no poll after resolve_by shows that there was no release"),
    }
}

fn discretionary(why: impl Into<String>) -> Outcome {
    Outcome::short(Extracted, Code::AnnulmentDiscretionary.attested(why))
}

/// A body between the freeze and record `until` that could have held an earlier value.
fn unseen(facts: &QuestionFacts, feed: &Feed, until: u64) -> Option<Finding> {
    let track = &facts.archive(Some(feed))?.own;
    let within = |indexes: &[u64]| {
        let next = indexes.get(indexes.partition_point(|index| *index < facts.state.index));
        next.copied().filter(|index| *index <= until)
    };
    let withheld = within(&track.withheld).map(|index| (Code::SnapshotWithheld, index));
    let unkept = within(&track.unkept).map(|index| (Code::SnapshotNotKept, index));
    let (code, index) = withheld.or(unkept)?;
    Some(
        code.unproven(format!(
            "the body of record {index}, from while it waited, is not to be had"
        )),
    )
}

/// What backfills and independent observers say of the first release.
fn second_opinions(facts: &QuestionFacts, unreleased_at: Time) -> Vec<Finding> {
    let feed = facts.question().feed();
    let Some((feed, archive)) = feed.zip(facts.archive(feed)) else { return Vec::new() };
    let ours = facts.ledger.state.sightings(facts.question());
    let unreleased = facts.state.outcome() == Some(&record::Outcome::Annulled(NO_RELEASE.into()));
    let disagrees = |theirs: &&Sighting| match unreleased {
        true => theirs.seen <= unreleased_at,
        false => dissent(ours, std::slice::from_ref(*theirs)).is_some(),
    };
    let tracks = archive.observers.values().chain([&archive.backfill]);
    let dissenting = tracks.filter_map(|track| track.first(&feed.period)).filter(disagrees);
    let finding = |Sighting { value, seen, index, .. }: &Sighting| {
        let message = format!("another observer, or a backfill, has {value} at {seen}");
        Code::ObserverDisagrees.unproven(message).at(*index)
    };
    dissenting.map(finding).collect()
}

/// Each change to the frozen question or its sources, unless the policy accepts that record.
fn amendments(facts: &QuestionFacts) -> Vec<Finding> {
    let state = facts.state;
    let resolved = state.resolution.as_ref().map(|(mark, _)| *mark);
    let feeds = [
        (state.question.feed(), resolved),
        (state.question.price.as_ref(), state.manifest.or(resolved)),
    ];
    let mut changes: BTreeMap<u64, String> = BTreeMap::new();
    for (feed, until) in feeds {
        let Some(archive) = facts.archive(feed) else { continue };
        let waiting = state.index..until.map_or(u64::MAX, |mark| mark.index);
        for index in archive.redefined.iter().filter(|index| waiting.contains(index)) {
            changes.insert(*index, format!("its source {} was redefined", archive.source.id));
        }
    }
    for (index, reason) in &state.amendments {
        changes.insert(*index, format!("it was amended: {reason}"));
    }
    changes.retain(|index, _| !facts.ledger.policy.accept_amendments.contains(index));
    let finding = |(index, change): (u64, String)| Code::QuestionAmended.unproven(change).at(index);
    changes.into_iter().map(finding).collect()
}

/// The price sets the crowd's loss and every skill, so it needs the evidence that an answer does.
fn price(facts: &QuestionFacts) -> Option<Finding> {
    let feed = facts.question().price.as_ref()?;
    let manifest = facts.state.manifest?;
    let record::Outcome::Answer(_) = facts.state.outcome()? else { return None };
    let archive = facts.archive(Some(feed))?;
    let supplied = facts.state.price.filter(|(_, taken, _)| archive.own.supplied.contains(taken));
    let supplied = supplied.map(|_| Code::SnapshotNotLive.attested("its price came from a file"));
    Some(unseen(facts, feed, manifest.index).or(supplied)?.at(manifest.index))
}
