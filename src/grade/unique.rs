//! `unique`: the operator did not keep rival histories.

use super::{Exemption, Outcome, QuestionFacts};
use crate::evidence::{Claim::Unique, Code};

/// Somebody independent must have seen the manifest before the operator could know who would win.
pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    if facts.is_annulled() {
        return Outcome::excused(Unique, Exemption::Annulled);
    }
    let Some(manifest) = facts.state.manifest else { return not_yet_due() };
    let deadline = facts.deadline().time;
    let by = facts.opens().map_or(deadline, |opens| opens.min(deadline));
    if facts.ledger.seen.precedes(manifest.index, by) {
        return Outcome::proven(Unique);
    }
    unwitnessed(format!(
        "no quorum of your witnesses is known to have seen its manifest before {by}"
    ))
    .at(manifest.index)
}

/// For a history that nobody but its keeper vouches for.
pub(crate) fn unwitnessed(why: impl Into<String>) -> Outcome {
    Outcome::short(Unique, Code::NotWitnessed.attested(why))
}

/// Each question of a personal ledger, with the records that seal an answer to it.
pub(crate) fn items<'a>(questions: impl Iterator<Item = (&'a str, &'a [u64])>) -> Outcome {
    let twice = questions.filter(|(_, records)| records.len() > 1).map(|(question, records)| {
        let message = format!("it is sealed in records {records:?}");
        Code::QuestionSealedTwice.unproven(message).on(question)
    });
    unwitnessed("its author could keep a second ledger with the other outcomes").and(twice)
}

pub(crate) fn not_yet_due() -> Outcome {
    Outcome::excused(Unique, Exemption::NotYetDue)
}

pub(crate) fn unrecorded() -> Outcome {
    Outcome::excused(Unique, Exemption::Unrecorded)
}
