//! Checking an entrant's answers against their questions, and sealing them.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use super::{
    kept::Kept,
    open_question::{Checked, OpenQuestion},
    program::Program,
};
use crate::{
    input::json::Value,
    log::{SecretKey, Signature},
    model::{Bytes, Hash, Id, Time},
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

/// Which open questions a program is given.
pub(crate) enum Wanted {
    All,
    /// Those on which the ledger has no forecast of this entrant.
    Unanswered,
    One(String),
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
    /// Checks every answer against its question, and then seals them all.
    pub(crate) fn seal(
        &self,
        ledger: &mut Opened,
        answers: &BTreeMap<String, Value>,
    ) -> Result<Vec<Kept>, SealError> {
        let entrant = self.who(ledger)?;
        let mut checked = Vec::new();
        for (name, answer) in answers {
            let question = self.question(ledger, &entrant, name)?;
            let answer = question.check(answer).map_err(|misfit| invalid(name, misfit))?;
            checked.push((question, answer));
        }
        self.seal_checked(ledger, &entrant, checked)
    }

    /// Has a program answer the open questions that are `wanted`, and seals what it gives. The
    /// others come back as problems, so that one failure does not cost the rest.
    pub(crate) fn seal_from_program(
        &self,
        ledger: &mut Opened,
        program: &Program,
        wanted: &Wanted,
    ) -> Result<(Vec<Kept>, Vec<String>), SealError> {
        let entrant = self.who(ledger)?;
        let names = match wanted {
            Wanted::One(name) => vec![name.clone()],
            Wanted::All | Wanted::Unanswered => {
                let live = ledger.cache.live().map_err(CacheError::from)?;
                let open = live.iter().filter_map(|id| ledger.cache.state.frozen(id));
                let open = open.filter(|(state, rules)| {
                    let is_wanted =
                        matches!(wanted, Wanted::All) || ledger.last_sequence(state, &entrant) == 0;
                    self.is_open(state) && state.bars(&entrant, rules).is_none() && is_wanted
                });
                let mut open: Vec<_> = open.map(|(state, _)| &state.question).collect();
                open.sort_by_key(|question| question.lock);
                open.iter().map(|question| question.id.to_string()).collect()
            }
        };
        let started = Instant::now();
        let bar = crate::progress::bar(names.len() as u64, "questions");
        let mut checked = Vec::new();
        let mut problems = Vec::new();
        for name in names {
            let question = self.question(ledger, &entrant, &name)?;
            let left = question.state.question.lock.since(self.now).clamp(0, u32::MAX.into());
            match program.ask(&question, Some(started + Duration::from_secs(left.unsigned_abs()))) {
                Ok(answer) => checked.push((question, answer)),
                Err(error) => problems.push(format!("{name}: the program gave no answer: {error}")),
            }
            bar.inc(1);
        }
        Ok((self.seal_checked(ledger, &entrant, checked)?, problems))
    }

    fn question(
        &self,
        ledger: &mut Opened,
        entrant: &Id,
        name: &str,
    ) -> Result<OpenQuestion, SealError> {
        let id: Id = name.parse().map_err(|error| invalid(name, error))?;
        ledger.cache.recall(&id).map_err(CacheError::from)?;
        let all = &ledger.cache.state;
        let ((state, rules), question) = all
            .frozen(&id)
            .zip(OpenQuestion::of(all, &id))
            .ok_or_else(|| invalid(name, "there is no question of this id that takes forecasts"))?;
        if !self.is_open(state) {
            let lock = state.question.lock;
            return Err(invalid(name, format!("it takes no more forecasts; its lock is {lock}")));
        }
        state.bars(entrant, rules).map_or(Ok(question), |why| Err(SealError::Invalid(why)))
    }

    fn is_open(&self, state: &QuestionState) -> bool {
        state.is_taking() && self.now < state.question.lock
    }

    /// An answer that is the same as the last one kept is not sealed anew.
    fn seal_checked(
        &self,
        ledger: &Opened,
        entrant: &Id,
        answers: Vec<(OpenQuestion, Checked)>,
    ) -> Result<Vec<Kept>, SealError> {
        let indexes: Vec<u64> = answers.iter().map(|(question, _)| question.state.index).collect();
        let mut records = ledger.carried(&indexes)?;
        let mut sealed = Vec::new();
        for (question, answer) in answers {
            let id = &question.state.question.id;
            let earlier = Kept::all(self.folder, Some(id))?.into_iter().filter(|kept| {
                let Submission { entrant: author, question: answered, .. } = &kept.submission;
                kept.ledger == question.ledger && author == entrant && answered == id
            });
            let last = earlier.max_by_key(|kept| kept.submission.sequence);
            let state = ledger.cache.state.questions.get(id);
            let logged = state.map_or(0, |state| ledger.last_sequence(state, entrant));
            let sequence = logged.max(last.as_ref().map_or(0, |kept| kept.submission.sequence));
            let is_current = |kept: &Kept| {
                (&kept.secret.forecast, &kept.secret.notes) == (&answer.forecast, &answer.notes)
                    && kept.submission.sequence >= logged
                    && kept.submission.key == self.key.public()
            };
            if let Some(kept) = last.filter(is_current) {
                sealed.push(kept);
                continue;
            }
            let record = records.remove(&question.state.index);
            let record = record.ok_or_else(|| CacheError::NoQuestion(id.to_string()))?;
            let next = sequence.saturating_add(1);
            sealed.push(Kept::seal(&question, record, (entrant, self.key), next, answer)?);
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
    secret: &Secret,
) -> Result<Submission, SealError> {
    let question = state.question.id.clone();
    let plaintext = secret.plaintext();
    // What is left over is room for the timelock's header.
    if plaintext.len() + 1_100 > MAX_PAYLOAD {
        return Err(SealError::Invalid(format!(
            "{question}: a sealed forecast is at most {MAX_PAYLOAD} bytes; use fewer quantiles or shorter notes"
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
    Ok(submission)
}

fn invalid(question: &str, why: impl std::fmt::Display) -> SealError {
    SealError::Invalid(format!("{question}: {why}"))
}
