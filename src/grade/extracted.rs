//! `extracted`: each answer is its source's first release. Admission has already held a resolution
//! against the logged snapshots; this rule is about how far those snapshots can be believed.

use std::collections::BTreeMap;

use super::{Accepted, Exemption, FirstReleases, Outcome, QuestionFacts, next_release};
use crate::{
    evidence::{Claim::Extracted, Code, Finding},
    model::{Grade, Time},
    record::{self, Feed, Oracle, Resolution},
    season::{
        Archive, Change, Provenance,
        archive::{Sighting, for_observers},
        personal::OwnQuestion,
        question::{Lapse, Mark},
        release::released,
        resolve::{DECIDED_EARLY, NO_RELEASE},
    },
};

/// Versions of one source beyond this many are named once the first have been accepted.
const MAX_VERSIONS: usize = 8;

pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    let outcome = match &facts.state.resolution {
        None => not_yet_due(),
        Some((mark, resolution)) => resolved(facts, *mark, resolution)
            .map(|finding| finding.unless_explained_by(facts.ledger.doubt))
            .at(mark.index)
            .and(second_opinions(facts, facts.state.lapse.map_or(mark.time, |lapse| lapse.time))),
    };
    outcome.and(amendments(facts)).and(gate(facts)).and(price(facts))
}

/// A personal ledger's question. With a source it is graded as a season's is.
pub(crate) fn own(own: &OwnQuestion, sourced: Option<&QuestionFacts>) -> Outcome {
    if let Some(facts) = sourced {
        return question(facts);
    }
    let Some(((mark, last), earlier)) = own.outcomes.split_last() else { return not_yet_due() };
    let outcome = match &last.outcome {
        record::Outcome::Answer(_) => stated("its author typed it in"),
        record::Outcome::Annulled(_) => discretionary(format!(
            "its author withdrew it: {}",
            last.detail.as_deref().unwrap_or("-")
        )),
    };
    let corrected = earlier.iter().map(|(_, was)| {
        Code::AnswerEdited.attested(format!("its outcome was {}, and was corrected", was.outcome))
    });
    outcome.and(corrected).at(mark.index)
}

/// The first releases that one snapshot gave.
pub(super) fn releases(release: &FirstReleases) -> Outcome {
    let FirstReleases { name, first, periods, .. } = release;
    let supplied = first.provenance.weakness();
    let supplied = supplied
        .map(|weakness| Code::SnapshotNotLive.attested(format!("{name} came from {weakness}")));
    // An archive may well start from old files, and see their revisions live. So a value that is not
    // live is held against the live track only if that had the period by then.
    let live = release.beside_live.iter().filter(|(first, alone)| match first.provenance {
        Provenance::Live => true,
        Provenance::Backfill => false,
        _ => alone.is_some_and(|alone| alone.index <= first.index),
    });
    let alone = live.clone().filter_map(|(_, alone)| *alone);
    let unkept = alone.chain([*first]).find_map(|first| first.after_unkept).map(|index| {
        let message =
            format!("{name} could have been in record {index}, whose body was never read");
        Code::SnapshotNotKept.attested(message)
    });
    let steered = live.filter_map(|(first, alone)| steered(name, first, *alone));
    let steered = steered.min_by_key(|finding| finding.grade);
    Outcome::proven(Extracted).covering(*periods).and(supplied).and(unkept).and(steered)
}

/// The finding of a period that live polls alone would have released, and that the archive lacks.
pub(crate) fn erased(name: &str, alone: &Sighting) -> Finding {
    let message = format!("a body that was not fetched live kept {name} out of the archive");
    Code::SnapshotNotLive.attested(message).at(alone.index)
}

/// The finding of a period of which an independent observer saw a value that the operator did not.
/// `displacing` is a first release that took the place of the one that live polls gave.
pub(crate) fn disputed(
    whose: &str,
    ours: &[&Sighting],
    displacing: Option<&Sighting>,
    theirs: &[Sighting],
) -> Option<Finding> {
    let differs = |first: &&Sighting| displacing.is_some_and(|own| own.value != first.value);
    let Sighting { value, seen, index, .. } =
        dissent(ours, theirs).or(theirs.first().filter(differs))?;
    let message = format!("{whose} was {value} at {seen}, which the archive does not show");
    Some(Code::ObserverDisagrees.unproven(message).at(*index))
}

/// An answer that comes with no snapshot of a source.
pub(crate) fn stated(why: impl Into<String>) -> Outcome {
    Outcome::short(Extracted, Code::AnswerAttested.attested(why))
}

pub(crate) fn not_yet_due() -> Outcome {
    Outcome::excused(Extracted, Exemption::NotYetDue)
}

/// The first of another observer's sightings of a period that ours do not account for.
fn dissent<'a>(ours: &[&Sighting], theirs: &'a [Sighting]) -> Option<&'a Sighting> {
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
fn agrees(ours: &[&Sighting], theirs: &Sighting) -> bool {
    let next = ours.partition_point(|sighting| sighting.seen <= theirs.seen);
    let around = ours.get(next.saturating_sub(1)..ours.len().min(next + 1)).unwrap_or_default();
    let since_our_last_poll = ours.last().is_some_and(|last| theirs.seen > last.until);
    since_our_last_poll || around.iter().any(|sighting| sighting.value == theirs.value)
}

fn resolved(facts: &QuestionFacts, mark: Mark, resolution: &Resolution) -> Outcome {
    let first = facts.first_release();
    if let record::Outcome::Annulled(reason) = &resolution.outcome {
        if reason == NO_RELEASE {
            return unreleased(facts, mark).and(next_release::presumed(facts));
        }
        if reason == DECIDED_EARLY
            && !closed_early(facts)
            && first.is_some_and(|first| may_be_backdated(facts, first))
        {
            return discretionary(
                "the snapshot that dates it before the lock is not proven to have been logged \
                 before its forecasts could be read",
            );
        }
        if facts.forced().as_ref() != Some(&resolution.outcome) {
            let mut firsts = first.into_iter().chain(first_live(facts));
            let known = firsts.find(|first| first.index < mark.index);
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
        Oracle::Hand { .. } => stated(format!(
            "the operator read it by hand from the document {}",
            resolution.document.map(|document| document.sha256).unwrap_or_default()
        )),
        Oracle::Source(feed) => {
            let until = first.map_or(mark.index, |first| first.index);
            let doubt = unseen(facts, feed, until).or_else(|| not_live(facts, feed, first?));
            Outcome::proven(Extracted)
                .and(doubt)
                .and(closed_late(facts))
                .and(next_release::findings(facts))
        }
    }
}

/// Whether the market's own page says that it closed before the lock.
fn closed_early(facts: &QuestionFacts) -> bool {
    facts.ledger.state.closed_at(facts.state).is_some_and(|time| time < facts.question().lock)
}

/// A poll between `resolve_by` and the close would have annulled it, so to make none was a choice.
fn closed_late(facts: &QuestionFacts) -> Option<Finding> {
    let resolve_by = facts.question().resolve_by;
    let closed = facts.ledger.state.closed_at(facts.state).filter(|time| *time > resolve_by)?;
    let message = format!(
        "its market closed at {closed}; a poll from {resolve_by} on would have annulled it"
    );
    Some(Code::AnswerAttested.attested(message))
}

/// A poll's time is the operator's word, so only a bound shows that it was not chosen afterwards.
fn may_be_backdated(facts: &QuestionFacts, first: &Sighting) -> bool {
    let readable = facts.opens().unwrap_or(facts.question().lock);
    let bound = facts.ledger.anchors.bound(first.index, readable);
    facts.state.manifest.is_some_and(|manifest| first.index > manifest.index)
        || !bound.is_some_and(|bound| bound.time < readable && bound.grade() == Grade::Proven)
}

/// An answer that live polls alone do not give is the operator's word, and less if they say otherwise.
fn not_live(facts: &QuestionFacts, feed: &Feed, first: &Sighting) -> Option<Finding> {
    let live = facts.archive(Some(feed))?.live();
    let alone = first_live(facts);
    let Some(weakness) = first.provenance.weakness() else {
        let lapse = live.lapse(alone, facts.question().resolve_by);
        let hidden_lapse = lapse.filter(|_| facts.state.lapse.is_none()).map(|lapse| {
            let message = format!("live polls alone give no release, by record {}", lapse.index);
            Code::SnapshotNotLive.attested(message)
        });
        return steered("its answer", first, alone).or(hidden_lapse);
    };
    let message = format!("its answer rests on {weakness}");
    let differing = alone.filter(|alone| alone.value != first.value).map(|alone| alone.index);
    Some(match first.denied_by.or(differing) {
        Some(poll) => Code::SnapshotNotLive.unproven(format!(
            "{message}, and the live poll in record {poll} does not show {}",
            first.value
        )),
        None => Code::SnapshotNotLive.attested(message),
    })
}

/// Holds a first release against the one that there would be if every body had been live.
fn steered(what: &str, first: &Sighting, alone: Option<&Sighting>) -> Option<Finding> {
    let message = format!("{what} depends on an earlier body that was not fetched live");
    match alone {
        Some(Sighting { value, index, .. }) if *value != first.value => {
            let message =
                format!("{message}; live polls alone first give {value}, in record {index}");
            Some(Code::SnapshotNotLive.unproven(message))
        }
        Some(alone) if alone.index == first.index => None,
        Some(_) | None => Some(Code::SnapshotNotLive.attested(message)),
    }
}

/// An annulment because nothing was released in time.
fn unreleased(facts: &QuestionFacts, mark: Mark) -> Outcome {
    let question = facts.question();
    // A mended extractor may since have found an earlier release, so the lapse must still stand.
    let lapse = facts.state.lapse.filter(|_| facts.ledger.state.lapsed(facts.state).is_some());
    if let Some((lapse, feed)) = lapse.zip(question.feed()) {
        let lost = first_live(facts).filter(|first| first.index <= lapse.index).map(lost);
        return lapsed(facts, feed, lapse).and(unseen(facts, feed, mark.index).or(lost));
    }
    // A release that was logged before the annulment has been reported on admission. Within one
    // second, and after a lapse, the order of the records is the only order known.
    let is_hidden = |first: &&Sighting| {
        facts.state.lapse.is_none() && first.index > mark.index && first.seen < mark.time
    };
    if let Some(Sighting { index, seen, .. }) = facts.first_release().filter(is_hidden) {
        let message = format!("record {index} shows that the answer was seen at {seen}");
        return Outcome::short(Extracted, Code::AnnulmentContradicted.failed(message));
    }
    let is_lost = |live: &&Sighting| {
        let is_own = facts.first_release().is_some_and(|own| own.index <= live.index);
        !is_own && (live.index <= mark.index || is_hidden(live))
    };
    discretionary("no poll after resolve_by shows that there was no release")
        .and(first_live(facts).filter(is_lost).map(lost))
}

/// How far a poll that lacked the answer shows that there was none.
fn lapsed(facts: &QuestionFacts, feed: &Feed, lapse: Lapse) -> Outcome {
    let live = facts.archive(Some(feed)).map(Archive::live);
    let alone = live.and_then(|live| live.lapse(first_live(facts), facts.question().resolve_by));
    if lapse.partial {
        discretionary("the poll that lacked the answer was of a page that need not have had it")
    } else if alone.is_none() {
        let message = "its lapse depends on an earlier body that was not fetched live";
        Outcome::short(Extracted, Code::SnapshotNotLive.attested(message))
    } else {
        Outcome::proven(Extracted)
    }
}

/// The first release of a question's answer that live polls alone give.
fn first_live<'a>(facts: &'a QuestionFacts) -> Option<&'a Sighting> {
    let sought = facts.state.sought()?;
    sought.first(facts.archive(Some(sought.feed))?.live())
}

/// The finding of such a release, on a question that was annulled for having none.
fn lost(Sighting { value, index, .. }: &Sighting) -> Finding {
    Code::SnapshotNotLive.unproven(format!(
        "it lacks an answer only because of a body that was not fetched live; live polls alone \
         give {value}, in record {index}"
    ))
}

/// An annulment that no frozen rule forced.
pub(crate) fn discretionary(why: impl Into<String>) -> Outcome {
    Outcome::short(Extracted, Code::AnnulmentDiscretionary.attested(why))
}

/// A body between the freeze and record `until` that could have held an earlier value.
fn unseen(facts: &QuestionFacts, feed: &Feed, until: u64) -> Option<Finding> {
    let archive = facts.archive(Some(feed))?;
    let within = |indexes: &[u64]| {
        let next = indexes.get(indexes.partition_point(|index| *index < facts.state.index));
        next.copied().filter(|index| *index <= until)
    };
    let (code, index) = [&archive.own, archive.live()].into_iter().find_map(|track| {
        let withheld = within(&track.withheld).map(|index| (Code::SnapshotWithheld, index));
        withheld.or(within(&track.unkept).map(|index| (Code::SnapshotNotKept, index)))
    })?;
    Some(code.unproven(format!("the body of record {index}, from while it waited, was never read")))
}

/// What backfills, missed days and independent observers say of the first release.
fn second_opinions(facts: &QuestionFacts, unreleased_at: Time) -> Vec<Finding> {
    let archive = facts.archive(facts.question().feed());
    let Some((sought, archive)) = facts.state.sought().zip(archive) else { return Vec::new() };
    let first = facts.first_release();
    let period = sought.period(&archive.own);
    let live = period.map(|period| released(sought.feed, archive.live(), period));
    let ours = for_observers(first, live.unwrap_or_default());
    let unreleased = facts.state.outcome() == Some(&record::Outcome::Annulled(NO_RELEASE.into()));
    let disagrees = |theirs: &&Sighting| match unreleased {
        true => theirs.seen <= unreleased_at,
        false => dissent(&ours, std::slice::from_ref(*theirs)).is_some(),
    };
    let firsts = archive.other_tracks().filter_map(|track| sought.first_in(track, &archive.own));
    let dissenting = firsts.filter(disagrees);
    let finding = |Sighting { value, seen, index, .. }: &Sighting| {
        let message = format!("another observer, or a backfill, has {value} at {seen}");
        Code::ObserverDisagrees.unproven(message).at(*index)
    };
    let preceding = first.and_then(|first| first.preceded_by).map(|index| {
        let message = "the source's page for an earlier day, which was missed, has another value";
        Code::ObserverDisagrees.unproven(message).at(index)
    });
    dissenting.map(finding).chain(preceding).collect()
}

/// Each change to the frozen question or its sources, unless the policy accepts that record.
fn amendments(facts: &QuestionFacts) -> Vec<Finding> {
    let state = facts.state;
    let resolved = state.resolution.as_ref().map(|(mark, _)| *mark);
    let sources = [
        (state.question.answer_source(), resolved),
        (state.question.price.as_ref().map(|feed| &feed.source), state.manifest.or(resolved)),
    ];
    let mut changes: BTreeMap<u64, (&Change, String)> = BTreeMap::new();
    for (source, until) in sources {
        let Some(archive) = source.and_then(|id| facts.ledger.state.sources.get(id)) else {
            continue;
        };
        let waiting = state.index..until.map_or(u64::MAX, |mark| mark.index);
        let versions = archive.redefined.iter().filter(|change| waiting.contains(&change.index));
        let accepted = |change: &&Change| facts.ledger.policy.accepts(change);
        let unaccepted = versions.clone().filter(|change| accepted(change).is_none());
        let by_index =
            versions.filter(|change| matches!(accepted(change), Some(Accepted::Index(_))));
        for change in unaccepted.take(MAX_VERSIONS).chain(by_index.take(MAX_VERSIONS)) {
            let what = format!("its source {} was redefined: {}", archive.source.id, change.what);
            changes.insert(change.index, (change, what));
        }
    }
    for change in &state.amendments {
        changes.insert(change.index, (change, format!("it was amended: {}", change.what)));
    }
    let finding = |(change, what): (&Change, String)| {
        let finding = match facts.ledger.policy.accepts(change) {
            Some(Accepted::Hash(_)) => return None,
            Some(Accepted::Index(_)) => Code::QuestionAmended.attested(format!(
                "{what}. You accept it by its index, where another history can have another \
                 amendment; its hash is {}",
                change.hash
            )),
            None => Code::QuestionAmended.unproven(format!("{what}. Its hash is {}", change.hash)),
        };
        Some(finding.at(change.index))
    };
    changes.into_values().filter_map(finding).collect()
}

/// A gate keeps the operator from choosing its markets only if the price that passed it was real.
fn gate(facts: &QuestionFacts) -> Option<Finding> {
    let weakness = facts.state.inputs.gate.and_then(Provenance::weakness)?;
    let message = format!("the price that passed the gate rests on {weakness}");
    Some(Code::SnapshotNotLive.attested(message).at(facts.state.index))
}

/// The price sets the crowd's loss and every skill, so it needs the evidence that an answer does.
/// So does its absence, which takes them away.
fn price(facts: &QuestionFacts) -> Option<Finding> {
    let feed = facts.question().price.as_ref()?;
    let manifest = facts.state.manifest?;
    let record::Outcome::Answer(_) = facts.state.outcome()? else { return None };
    let what = if facts.state.price.is_some() { "its price" } else { "that it has no price" };
    let weakness = facts.state.inputs.price.and_then(Provenance::weakness);
    let supplied = weakness
        .map(|weakness| Code::SnapshotNotLive.attested(format!("{what} rests on {weakness}")));
    Some(unseen(facts, feed, manifest.index).or(supplied)?.at(manifest.index))
}
