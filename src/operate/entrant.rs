//! The entrant's side: sealing answers, keeping their secrets, and handing them in.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    Services, answers,
    book::{BookError, Opened},
    parcel::{MAX_PARCEL, Parcel, Reply},
};
use crate::{
    input::json::{self, Value},
    log::{SecretKey, Signature},
    model::{Bytes, Forecast, Hash, Id, Time},
    net::{Http, Request},
    proof::Carried,
    record::{MAX_PAYLOAD, Payload, Rules, Secret, Submission, canonical},
    remote::StampError,
    seal::timelock,
    season::QuestionState,
    store::{
        disk::{self, DiskError},
        object::MAX_OBJECT,
    },
};

const ATTEMPTS: u32 = 6;

/// All that an entrant needs to open a forecast, or to prove it without the arena.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kept {
    format: KeptFormat,
    pub(crate) ledger: Hash,
    pub(crate) question: Carried,
    pub(crate) submission: Submission,
    pub(crate) secret: Secret,
    /// An OpenTimestamps proof of the submission's canonical JSON.
    pub(crate) ots: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum KeptFormat {
    #[serde(rename = "foreseal-kept-v1")]
    V1,
}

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
    Book(#[from] BookError),
    #[error(transparent)]
    Timelock(#[from] timelock::SealError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SubmitError {
    #[error("{0} did not take the file ({1}); sending it again is safe")]
    Failed(String, String),
    #[error(
        "{0} is not a server's URL; an arena without one takes the file by hand, or in its inbox"
    )]
    NotAUrl(String),
    #[error("{0} answered with receipts that do not hold what was sent")]
    BadReceipts(String),
}

impl Sealer<'_> {
    /// Checks every answer against its question, and then seals them all. An answer that is the
    /// same as the last one kept is not sealed anew.
    pub(crate) fn seal(
        &self,
        ledger: &mut Opened,
        answers: &BTreeMap<String, Value>,
    ) -> Result<Vec<Kept>, SealError> {
        let (id, entrant) = (ledger.book.state.head.ledger, self.who(ledger)?);
        let mut sealed = Vec::new();
        for (name, answer) in answers {
            let invalid =
                |why: &dyn std::fmt::Display| SealError::Invalid(format!("{name}: {why}"));
            let question: Id = name.parse().map_err(|error| invalid(&error))?;
            ledger.book.question(&question)?;
            let Some((state, rules)) = ledger.book.state.frozen(&question) else { continue };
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
            let logged = state
                .filed
                .get(&entrant)
                .and_then(|filed| filed.last())
                .map_or(0, |filed| filed.sequence);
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
            let question = Carried::read(&ledger.reader, state.index).map_err(BookError::from)?;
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
        let (key, entrants) = (self.key.public(), ledger.book.state.head.entrants.iter());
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

impl Kept {
    pub(crate) fn read(path: &Path) -> Result<Self, SealError> {
        json::typed(&disk::read(path, MAX_OBJECT)?).map_err(|error| {
            SealError::Invalid(format!("{}: not a kept forecast: {error}", path.display()))
        })
    }

    /// Those of one question, so that a damaged file stands in the way of no other.
    pub(crate) fn all(folder: &Path, question: Option<&str>) -> Result<Vec<Self>, SealError> {
        let prefix = format!("{}.", question.unwrap_or_default());
        let wanted = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.starts_with(&prefix) && name.ends_with(".kept.json"))
        };
        disk::list(folder)?.into_iter().filter(wanted).map(|path| Self::read(&path)).collect()
    }

    pub(crate) fn path(&self, folder: &Path) -> PathBuf {
        let Submission { question, entrant, sequence, .. } = &self.submission;
        folder.join(format!("{question}.{entrant}.{sequence}.{}.kept.json", self.ledger.short()))
    }

    /// Replaces the file in one step, so that the salt is never lost on the way.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), DiskError> {
        disk::make_private_folder(folder)?;
        disk::write(&self.path(folder), &json::pretty(self))
    }

    /// Gives a timestamp of their own to those that lack one.
    pub(crate) fn stamp(
        all: &mut [Self],
        services: Services,
        seed: Hash,
    ) -> Result<(), StampError> {
        let mut lacking: Vec<&mut Self> =
            all.iter_mut().filter(|kept| kept.ots.is_none()).collect();
        let digests: Vec<Hash> =
            lacking.iter().map(|kept| Hash::of(&canonical::encode(&kept.submission))).collect();
        let proofs = services.config.calendars.stamp(services.http, &digests, seed)?;
        lacking
            .iter_mut()
            .zip(proofs)
            .for_each(|(kept, proof)| kept.ots = Some(Bytes(proof.to_bytes())));
        Ok(())
    }
}

/// Posts a sealed file to `serve`. A repeat gets the first receipt, so every failure is retried.
pub(crate) fn submit(http: &dyn Http, url: &str, parcel: &Parcel) -> Result<Reply, SubmitError> {
    let mut request = Request::post(
        format!("{}/submissions", url.trim_end_matches('/')),
        canonical::encode(parcel),
        4 * MAX_PARCEL,
    );
    request.headers.push(("content-type".into(), "application/json".into()));
    request.timeout = Duration::from_secs(120);
    let (mut cause, mut wait) = (String::new(), Duration::ZERO);
    for attempt in 0..ATTEMPTS {
        http.pause(wait);
        wait = Duration::from_millis(250 << attempt);
        match http.send(&request) {
            Err(crate::net::HttpError::BadRequest(_)) => {
                return Err(SubmitError::NotAUrl(url.into()));
            }
            Err(error) => cause = error.to_string(),
            Ok(reply) if reply.status == 429 || reply.status >= 500 => {
                let asked = reply.header("retry-after").and_then(|seconds| seconds.parse().ok());
                (cause, wait) = (
                    format!("HTTP status {}", reply.status),
                    wait.max(Duration::from_secs(asked.unwrap_or(0).min(30))),
                );
            }
            Ok(reply) => {
                let reply: Reply = json::typed(&reply.body).map_err(|_| {
                    SubmitError::Failed(
                        url.into(),
                        format!("HTTP status {} with no receipts", reply.status),
                    )
                })?;
                let sent = |receipt: &crate::record::Receipt| {
                    receipt.submission().is_some_and(|held| parcel.submissions.contains(&held))
                };
                let whole =
                    !reply.refused.is_empty() || reply.receipts.len() == parcel.submissions.len();
                return if whole && reply.receipts.iter().all(sent) {
                    Ok(reply)
                } else {
                    Err(SubmitError::BadReceipts(url.into()))
                };
            }
        }
    }
    Err(SubmitError::Failed(url.into(), cause))
}
