//! `timely`: each forecast existed before its answer.

use super::{Bound, Deadline, Exemption, Existence, Outcome, QuestionFacts};
use crate::{
    anchor::Judgement,
    evidence::{Claim::Timely, Code},
    model::{Grade, Time, Verdict, time::span},
    record::Timing,
};

/// The rule itself: a bound strictly before the deadline, and no stronger than either of them.
pub(crate) fn before(existed: Existence, deadline: &Deadline) -> Outcome {
    let Deadline { time, name, .. } = *deadline;
    let outcome = match existed {
        Ok(bound) if bound.time >= time => {
            let message = format!(
                "it is shown to exist only by {}, {} after {name} ({time})",
                bound.time,
                span(bound.time.since(time))
            );
            Outcome::short(Timely, Code::StampAfterRelease.unproven(message))
        }
        existed => stamped(existed),
    };
    outcome.and(deadline.word())
}

/// For a first release or a lone file, of which no more is claimed than that it has a bound.
pub(crate) fn stamped(existed: Existence) -> Outcome {
    match existed {
        Ok(bound) => Outcome::proven(Timely).and(bound.word()),
        Err(why) => Outcome::short(Timely, why),
    }
}

/// A manifest that says when it was made is late by its own word, whatever its timestamp shows.
pub(crate) fn manifest(made: Time, existed: Existence, deadline: &Deadline) -> Outcome {
    let Deadline { time, name, .. } = *deadline;
    if made < time {
        return before(existed, deadline);
    }
    let message = format!("its manifest was made at {made}, after {name} ({time})");
    Outcome::short(Timely, Code::StampAfterRelease.unproven(message)).and(existed.err())
}

/// Nothing is scored on an annulled question, so nothing is claimed of its forecasts.
pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    if facts.is_annulled() && facts.question().timing != Timing::Retrospective {
        return Outcome::excused(Timely, Exemption::Annulled);
    }
    forecasts(facts)
}

/// A question's forecasts, whether or not they came to be scored.
pub(crate) fn forecasts(facts: &QuestionFacts) -> Outcome {
    if facts.question().timing == Timing::Retrospective {
        return Outcome::excused(Timely, Exemption::Retrospective);
    }
    let deadline = facts.deadline();
    let Some(mark) = facts.state.manifest else {
        return not_yet_due();
    };
    let existed = facts.ledger.anchors.existence(mark.index, deadline.time);
    manifest(mark.time, existed, &deadline).at(mark.index)
}

/// A sealed item, which may name no release.
pub(crate) fn item(existed: Existence, deadline: Option<&Deadline>) -> Outcome {
    match deadline {
        Some(deadline) => before(existed, deadline),
        None => stamped(existed),
    }
}

/// The first releases that one snapshot gave.
pub(crate) fn releases(existed: Existence, what: &str, periods: u64) -> Outcome {
    stamped(existed).covering(periods).map(|mut finding| {
        finding.message = format!("{what}: {}", finding.message);
        finding
    })
}

pub(crate) fn not_yet_due() -> Outcome {
    Outcome::excused(Timely, Exemption::NotYetDue)
}

/// The verdict on a lone `.ots` file, of which nothing else is claimed.
pub(crate) fn lone_file(judgement: &Judgement) -> Verdict {
    match stamped(Bound::stamped_by_any_hash(judgement)).grade() {
        Some(Grade::Proven | Grade::Attested) => Verdict::Verified,
        Some(Grade::Unproven) | None => Verdict::Incomplete,
        Some(Grade::Failed) => Verdict::Failed,
    }
}
