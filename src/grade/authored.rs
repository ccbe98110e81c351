//! `authored`: the entrant's own key signed each forecast. The signatures themselves are checked as
//! records are read; this rule is about whose key it was.

use super::{Outcome, Policy};
use crate::{
    evidence::{Claim::Authored, Code, Finding},
    log::PublicKey,
    model::text::count,
    season::EntrantState,
};

/// One entrant's forecasts whose signatures verify.
pub(crate) struct Signed<'a> {
    pub(crate) entrant: &'a EntrantState,
    pub(crate) forecasts: u64,
    /// How many of them were signed with a key that the operator holds or issued.
    pub(crate) by_operator: u64,
    /// Set when some of the entrant's keys may be missing, so that another key than the pinned one
    /// is unproven instead of failed.
    pub(crate) doubt: Option<&'a str>,
}

/// Forecasts under a key that a ledger registers.
pub(crate) fn registered(signed: &Signed, policy: &Policy) -> Outcome {
    let entrant = &signed.entrant.entrant;
    let word = (signed.by_operator > 0).then(|| {
        let why = if entrant.house {
            "is a house entrant, whose key the operator holds"
        } else {
            "got a new key on the operator's word"
        };
        let submissions = count(signed.by_operator, "submission");
        Code::OperatorSigned.attested(format!("it {why} ({submissions})"))
    });
    let pinned = policy.entrants.get(&*entrant.id);
    Outcome::proven(Authored)
        .covering(signed.forecasts)
        .and(word)
        .and(pinned.and_then(|pinned| against_pin(signed, pinned)))
        .by(&entrant.id)
}

/// For a pinned account that has signed nothing here. Under another key it can be on a board all the
/// same, with imputed answers. Under the pinned one, a look-alike name may be playing in its place.
pub(crate) fn idle(entrant: &EntrantState, policy: &Policy) -> Option<Finding> {
    let id = &entrant.entrant.id;
    let doubt = Some("it has no forecast here");
    let signed = Signed { entrant, forecasts: 0, by_operator: 0, doubt };
    let unused = || Code::PolicyUnused.note(format!("the key of \"{id}\""));
    Some(against_pin(&signed, policy.entrants.get(&**id)?).unwrap_or_else(unused).by(id))
}

/// A forecast that its entrant stamped alone. Only the key is claimed, and no ledger names it.
pub(crate) fn self_signed(entrant: &str, key: &PublicKey, policy: &Policy) -> Outcome {
    let other = policy.entrants.get(entrant).filter(|pinned| *pinned != key).map(|pinned| {
        let message = format!("the key of {entrant} here is {key}, and you pinned {pinned}");
        Code::EntrantKeyMismatch.unproven(message)
    });
    Outcome::proven(Authored).and(other).by(entrant)
}

/// A forecast under a key from a file that its arena does not stamp, and so could have swapped.
pub(crate) fn unstamped_key(entrant: &str, key: &PublicKey, policy: &Policy) -> Outcome {
    let word = (!policy.entrants.contains_key(entrant)).then(|| {
        Code::KeyUnknown.attested("the arena does not stamp keys, so this one is only its word")
    });
    self_signed(entrant, key, policy).and(word).by(entrant)
}

/// A forecast that its entrant did not sign. `vouched` says what the arena offers instead.
pub(crate) fn unsigned(entrant: &str, vouched: &str, policy: &Policy) -> Outcome {
    if policy.entrants.contains_key(entrant) {
        let message = "you pinned its key, and only the arena vouches for it";
        return Outcome::short(Authored, Code::EntrantKeyMismatch.unproven(message).by(entrant));
    }
    arenas_word(vouched).by(entrant)
}

/// Forecasts of entrants who signed nothing and whose keys are not pinned.
pub(crate) fn arenas_word(what: impl Into<String>) -> Outcome {
    Outcome::short(Authored, Code::OperatorSigned.attested(what))
}

/// A forecast whose signature is false, or could not be checked.
pub(crate) fn faulty(fault: Finding) -> Outcome {
    Outcome::short(Authored, fault)
}

/// A personal ledger's item is signed by the checkpoint over it, which `intact` covers.
pub(crate) fn item() -> Outcome {
    Outcome::proven(Authored)
}

fn against_pin(signed: &Signed, pinned: &PublicKey) -> Option<Finding> {
    let EntrantState { entrant, keys, reissued, .. } = signed.entrant;
    let code = Code::EntrantKeyMismatch;
    if entrant.key == *pinned {
        let message = "the operator replaced the pinned key, and the new one has signed forecasts";
        return (*reissued && signed.by_operator > 0).then(|| code.unproven(message));
    }
    // A later key proves nothing of earlier ones: anyone can sign a rotation to it.
    if keys.contains(pinned) {
        let message = "the pinned key is a later one; pin the key that it registered with";
        return Some(code.unproven(message));
    }
    let message = format!("it registered with {}, not {pinned}", entrant.key);
    Some(code.failed(message).unless_explained_by(signed.doubt))
}
