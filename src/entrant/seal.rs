//! Checking an entrant's answers against their questions, and sealing them.

use std::{collections::BTreeMap, path::Path};

use super::{
    answers,
    kept::{Kept, KeptFormat},
};
use crate::{
    input::json::Value,
    log::{SecretKey, Signature},
    model::{Bytes, Forecast, Hash, Id, Time},
    record::{MAX_PAYLOAD, Payload, Rules, Secret, Submission},
    seal::timelock,
    season::QuestionState,
    store::disk::DiskError,
    writer::{Opened, state_cache::CacheError},
};

/// Who seals, and where their secrets are kept.
pub(crate) struct Sealer<'a> {
    pub(crate) key: &'a SecretKey,
    /// Needed only if one key is registered for several entrants.
    pub(crate) entrant: Option<Id>,
    pub(crate) folder: &'a Path,
    pub(crate) now: Time,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SealError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Cache(#[from] CacheError),
    #[error(transparent)]
    Timelock(#[from] timelock::SealError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl Sealer<'_> {
    /// Checks every answer against its question, and then seals them all. An answer that is the
    /// same as the last one kept is not sealed anew.
    pub(crate) fn seal(
        &self,
        ledger: &mut Opened,
        answers: &BTreeMap<String, Value>,
    ) -> Result<Vec<Kept>, SealError> {
        let (id, entrant) = (ledger.cache.state.head.ledger, self.who(ledger)?);
        let mut sealed = Vec::new();
        let mut indexes = Vec::new();
        for id in answers.keys().filter_map(|name| name.parse().ok()) {
            indexes.extend(ledger.cache.recall(&id).map_err(CacheError::from)?.map(|q| q.index));
        }
        let mut carried = ledger.carried(&indexes)?;
        for (name, answer) in answers {
            let invalid =
                |why: &dyn std::fmt::Display| SealError::Invalid(format!("{name}: {why}"));
            let question: Id = name.parse().map_err(|error| invalid(&error))?;
            let unknown = || invalid(&"there is no question of this id that takes forecasts");
            let (state, rules) = ledger.cache.state.frozen(&question).ok_or_else(unknown)?;
            if state.question.lock <= self.now
                || state.manifest.is_some()
                || state.resolution.is_some()
            {
                return Err(invalid(&format!(
                    "it takes no more forecasts; its lock is {}",
                    state.question.lock
                )));
            }
            let forecast = answers::forecast(answer, &state.question.shape)
                .map_err(|misfit| invalid(&misfit))?;
            let mut earlier = Kept::all(self.folder, Some(&question))?;
            earlier.retain(|kept| kept.ledger == id && kept.submission.entrant == entrant);
            let last = earlier
                .iter()
                .filter(|kept| kept.submission.question == question)
                .max_by_key(|kept| kept.submission.sequence);
            let logged = ledger.last_sequence(state, &entrant);
            let current = |kept: &&Kept| {
                kept.secret.forecast == forecast
                    && kept.submission.sequence >= logged
                    && kept.submission.key == self.key.public()
            };
            if let Some(kept) = last.filter(current) {
                sealed.push(kept.clone());
                continue;
            }
            let sequence =
                logged.max(last.map_or(0, |kept| kept.submission.sequence)).saturating_add(1);
            let salt = Hash::random().map_err(DiskError::at(self.folder))?;
            let (submission, secret) =
                submission(&id, (state, rules), (&entrant, self.key), sequence, forecast, salt)?;
            let question = carried.remove(&state.index).ok_or_else(unknown)?;
            sealed.push(Kept {
                format: KeptFormat::V1,
                ledger: id,
                question,
                submission,
                secret,
                ots: None,
            });
        }
        sealed.iter().try_for_each(|kept| kept.save(self.folder))?;
        Ok(sealed)
    }

    fn who(&self, ledger: &Opened) -> Result<Id, SealError> {
        let (key, entrants) = (self.key.public(), ledger.cache.state.head.entrants.iter());
        let named =
            entrants.filter(|(id, _)| self.entrant.as_ref().is_none_or(|wanted| wanted == *id));
        let holders: Vec<_> = named.filter(|(_, state)| state.keys.contains(&key)).collect();
        Err(SealError::Invalid(match holders[..] {
            [(id, state)] if state.key == Some(key) => return Ok(id.clone()),
            [(id, _)] => format!("this key of {id} has been revoked or replaced"),
            [] => format!(
                "this key is not registered{}; give the operator its public half, {key}",
                self.entrant.as_ref().map_or(String::new(), |id| format!(" for {id}"))
            ),
            _ => "this key is registered for several entrants; name one with --entrant".into(),
        }))
    }
}

/// Commits to a forecast, seals it to the question's round if it has one, and signs.
pub(crate) fn submission(
    ledger: &Hash,
    (state, rules): (&QuestionState, &Rules),
    (entrant, key): (&Id, &SecretKey),
    sequence: u32,
    forecast: Forecast,
    salt: Hash,
) -> Result<(Submission, Secret), SealError> {
    let (question, secret) = (state.question.id.clone(), Secret { forecast, salt });
    let plaintext = secret.plaintext();
    // What is left over is room for the timelock's header.
    if plaintext.len() + 1_100 > MAX_PAYLOAD {
        return Err(SealError::Invalid(format!(
            "{question}: a sealed forecast is at most {MAX_PAYLOAD} bytes; use fewer quantiles"
        )));
    }
    let payload = match rules.beacon.as_ref().zip(state.question.round) {
        Some((chain, round)) => {
            Payload::Ciphertext(Bytes(timelock::seal(chain, round, &plaintext)?))
        }
        None => Payload::Plaintext(secret.clone()),
    };
    let (commitment, entrant, signature) =
        (secret.commitment(ledger, &state.hash, entrant), entrant.clone(), Signature::default());
    let mut submission = Submission {
        question,
        question_hash: state.hash,
        entrant,
        sequence,
        commitment,
        payload,
        key: key.public(),
        signature,
    };
    submission.signature = key.sign(&submission.message(ledger));
    Ok((submission, secret))
}
