//! Who vouches for each forecast of a round: its entrant, the arena's seal, or nobody.

use super::round::Audited;
use crate::{
    arenas::ssa::{
        TEST_ACCOUNTS,
        receipt::{Posted, Seal},
    },
    evidence::{Code, Finding},
    grade::{Outcome, authored},
    input::json::Value,
    log::PublicKey,
    model::{Hash, Time, text::count},
};

/// How far a participant's clock may be from the arena's.
const CLOCK_SLACK: i64 = 300;

pub(super) fn check(audited: &mut Audited) {
    let (id, mut unsigned) = (audited.round.id, 0_u64);
    let mut files = std::mem::take(&mut audited.files);
    for (name, file) in files.iter_mut().filter(|(name, _)| {
        !TEST_ACCOUNTS.contains(&name.as_str()) && !super::scores::is_derived(name)
    }) {
        let path = format!("reveal-receipts/{id}/{name}.json");
        // The stamped version is the one that counts; a file that differs is already reported.
        let hash = file.stamped.or(file.content.as_ref().map(|(_, hash)| *hash));
        let content =
            file.content.as_ref().filter(|(_, own)| Some(*own) == hash).map(|(value, _)| value);
        let policy = audited.checkout.context.policy;
        audited.signers.push(name.clone());
        let graded = match audited.json(&path) {
            Err(()) => continue,
            Ok(None) if audited.json(&format!("sealed/{id}/{name}.json")) != Ok(None) => {
                Err(Code::KeyUnknown.unproven(format!(
                    "it has a sealed envelope, and {path}, which would tie that to it, is absent"
                )))
            }
            Ok(None) => {
                let told = "none: only the arena says who made it";
                file.trail.push(("signature", told.into()));
                if policy.entrants.contains_key(name) {
                    audited.record(authored::unsigned(name, told, policy));
                } else {
                    unsigned += 1;
                }
                continue;
            }
            Ok(Some(receipt)) if receipt.get("commitment_salt").is_null() => {
                posted(audited, name, &path, &receipt, hash).map(|key| {
                    audited.counts.push((["participant signature", "participant signatures"], 1));
                    let told = format!("verifies under the participant's key {key}");
                    (told, authored::unstamped_key(name, &key, policy))
                })
            }
            Ok(Some(receipt)) => sealed(audited, name, &receipt, content).map(|()| {
                audited.counts.push((["arena seal", "arena seals"], 1));
                let told = "the arena's seal verifies";
                (told.to_owned(), authored::unsigned(name, told, policy))
            }),
        };
        let (told, outcome): (String, Outcome) =
            graded.unwrap_or_else(|fault| (fault.to_string(), authored::faulty(fault.by(name))));
        file.trail.push(("signature", told));
        audited.record(outcome);
    }
    audited.files = files;
    if unsigned > 0 {
        let what = format!("{} without a receipt", count(unsigned, "forecast"));
        audited.record(authored::arenas_word(what));
    }
}

/// The key under which a participant's signature verifies.
fn posted(
    audited: &mut Audited,
    name: &str,
    path: &str,
    receipt: &Value,
    forecast: Option<Hash>,
) -> Result<PublicKey, Finding> {
    let posted = Posted::parse(receipt);
    let posted = posted.ok_or_else(|| {
        Code::KeyUnknown.unproven(format!(
            "{path} is not a receipt of a known kind, or its signature is malformed"
        ))
    })?;
    let registration =
        audited.json(&format!("entrants/{name}.json")).ok().flatten().unwrap_or(Value::Null);
    let absent = || {
        Code::KeyUnknown
            .unproven(format!("entrants/{name}.json is absent, or has no key {}", posted.key_id))
    };
    // The arena's files keep no history of keys, and an earlier import may.
    let earlier =
        audited.checkout.earlier.iter().filter_map(|(_, tree)| {
            posted.key(&tree.json(&format!("entrants/{name}.json")).ok()??)
        });
    // A key that is not the pinned one may be the entrant's all the same, so the signature is false
    // only if it is not the registered key's either.
    let pinned = audited.checkout.context.policy.entrants.get(name).map(|key| (*key, false));
    let mut known = pinned.into_iter().chain(earlier);
    let signer =
        known.find(|(key, _)| key.verifies(posted.message().as_bytes(), &posted.signature));
    let (key, revoked) = signer.or_else(|| posted.key(&registration)).ok_or_else(absent)?;
    let forecast = forecast.ok_or_else(|| {
        Code::KeyUnknown.unproven("there is no forecast to hold the signature against")
    })?;
    let replaced = (!key.verifies(posted.message().as_bytes(), &posted.signature))
        .then_some("the entrant could since have replaced the key of that id");
    posted.signs(&key, name, &forecast).map_err(|why| {
        Code::SignatureInvalid.failed(format!("{path}: {why}")).unless_explained_by(replaced)
    })?;
    if let Some(signed) = posted
        .signed_at
        .parse::<Time>()
        .ok()
        .filter(|signed| *signed > audited.round.lock.plus(CLOCK_SLACK))
    {
        return Err(
            Code::SubmissionLate.failed(format!("it was signed at {signed}, after the lock"))
        );
    }
    let envelope = audited
        .json(&format!("sealed/{}/{name}.json", audited.round.id))
        .ok()
        .flatten()
        .unwrap_or(Value::Null);
    if envelope
        .get("fingerprint")
        .as_str()
        .is_some_and(|print| print != Hash::of(&posted.signature.0).to_string())
    {
        return Err(Code::ManifestSuperseded.unproven(
            "its sealed envelope is that of another signed forecast, which may have come later",
        ));
    }
    if revoked {
        let message = "its key has been revoked, and only the arena says that this came later";
        audited.add(Code::KeyRevoked.attested(message).by(name));
    }
    Ok(key)
}

/// Checks the arena's own seal on a forecast.
fn sealed(
    audited: &mut Audited,
    name: &str,
    receipt: &Value,
    file: Option<&Value>,
) -> Result<(), Finding> {
    let round = audited.round;
    let path = format!("sealed/{}/{name}.json", round.id);
    let Ok(Some(envelope)) = audited.json(&path) else {
        return Err(Code::EnvelopeAbsent.unproven(format!("{path} is absent or unreadable")));
    };
    let seal = Seal::parse(receipt, &envelope).ok_or_else(|| {
        Code::KeyUnknown.unproven(format!("{path} is not an envelope of a known kind"))
    })?;
    let mut keys = audited.checkout.keys.get("keys").as_array().into_iter().flatten();
    let entry = keys.find(|key| key.get("key_id").as_str() == Some(seal.key_id));
    if seal.key_id == "ssa-test"
        || entry.is_some_and(|key| key.get("purpose").as_str() == Some("test"))
    {
        let message = format!("{path} is signed with a test key, whose private half is public");
        return Err(Code::SignatureInvalid.failed(message));
    }
    let key = entry.and_then(|key| key.get("public_key").as_str()?.parse().ok());
    let key = key.ok_or_else(|| {
        Code::KeyUnknown.unproven(format!("site/keys.json has no key {}", seal.key_id))
    })?;
    let file = file.ok_or_else(|| {
        Code::KeyUnknown.unproven("there is no stamped file to hold the seal against")
    })?;
    seal.seals(&key, round.id, name, file)
        .map_err(|why| Code::SignatureInvalid.failed(format!("{path}: {why}")))?;
    if seal.received >= round.lock {
        let message = format!("the arena received it at {}, after the lock", seal.received);
        return Err(Code::SubmissionLate.failed(message));
    }
    Ok(())
}
