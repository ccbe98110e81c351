//! `unique`: the operator did not keep rival histories.

use super::{Exemption, LedgerFacts, Outcome, QuestionFacts};
use crate::{
    evidence::{Claim::Unique, Code},
    season::SeasonState,
};

/// Somebody independent must have seen the manifest before the operator could know who would win.
/// That says nothing of what follows, so the result must be cosigned too.
pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    let state = facts.state;
    let resolution = state.resolution.as_ref().map(|(mark, _)| *mark);
    let result =
        state.scores.or(resolution).map(|mark| cosigned(mark.index, "its result", facts.ledger));
    if facts.is_annulled() {
        return result.unwrap_or_else(not_yet_due);
    }
    let deadline = facts.deadline().time;
    let by = facts.opens().map_or(deadline, |opens| opens.min(deadline));
    match state.manifest {
        Some(manifest) if facts.ledger.seen.precedes(manifest.index, by) => {
            result.unwrap_or(Outcome::proven(Unique))
        }
        None if !facts.ledger.has_passed(by) => not_yet_due(),
        manifest => {
            let why = format!(
                "no quorum of your witnesses is known to have seen its manifest before {by}"
            );
            unwitnessed(why).at(manifest.map_or(state.index, |mark| mark.index))
        }
    }
}

/// A season's board and its end. A season with no question has nothing that could have a rival.
pub(super) fn season(id: &str, season: &SeasonState, ledger: &LedgerFacts) -> Outcome {
    let what = if season.closed { "the close" } else { "the newest board" };
    match season.last_result.filter(|_| season.has_questions()) {
        Some(record) => cosigned(record, &format!("{what} of {id}"), ledger),
        None => not_yet_due(),
    }
}

/// Only witnesses count here. A checkpoint that the auditor holds does not show that others were
/// given the same ending.
fn cosigned(record: u64, what: &str, ledger: &LedgerFacts) -> Outcome {
    if record < ledger.cosigned {
        return Outcome::proven(Unique);
    }
    unwitnessed(format!("no quorum of your witnesses has cosigned {what}")).at(record)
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
