//! `blind`: each forecast was fixed before anybody could read a rival's.

use super::{Exemption, Outcome, QuestionFacts};
use crate::{
    evidence::{Claim::Blind, Code, Finding},
    model::time::span,
};

pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    let Some(opens) = facts.opens() else { return unsealed() };
    if facts.is_annulled() {
        return Outcome::excused(Blind, Exemption::Annulled);
    }
    let Some(manifest) = facts.state.manifest else {
        if !facts.ledger.has_passed(opens) {
            return Outcome::excused(Blind, Exemption::NotYetDue);
        }
        let message = format!("it has no manifest, and the opening ({opens}) has passed");
        return Outcome::short(
            Blind,
            Code::AnchorAfterOpening.unproven(message).at(facts.state.index),
        );
    };
    let short = |finding: Finding| Outcome::short(Blind, finding.at(manifest.index));
    if facts.rules.beacon.as_ref() != Some(&facts.ledger.policy.drand) {
        let message = "it is sealed to a drand chain that you have not trusted, whose owner could read the forecasts early";
        return short(Code::BeaconUntrusted.unproven(message));
    }
    match facts.ledger.anchors.bound(manifest.index, opens) {
        Some(bound) if bound.time < opens => {
            let word = bound.word().map(|word| Finding { code: Code::AnchorAttested, ..word });
            Outcome::proven(Blind).and(word).at(manifest.index)
        }
        Some(bound) => short(Code::AnchorAfterOpening.unproven(format!(
            "it is shown to exist only by {}, {} after the opening ({opens})",
            bound.time,
            span(bound.time.since(opens))
        ))),
        None => short(
            Code::AnchorAfterOpening
                .unproven(format!("no usable timestamp precedes the opening ({opens})")),
        ),
    }
}

/// Forecasts that the arena could read as they came in.
pub(crate) fn unsealed() -> Outcome {
    Outcome::excused(Blind, Exemption::OpenSeason)
}
