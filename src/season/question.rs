//! Where one question stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Provenance, archive::Price};
use crate::{
    board::Pool,
    evidence::Finding,
    model::{Bytes, Date, Hash, Id, Time, forecast::Misfit},
    record::{Choice, Manifest, Opened, Outcome, Question, Resolution, Rules, Secret, Submission},
    seal::timelock::Opener,
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QuestionState {
    /// As amended.
    pub(crate) question: Question,
    pub(crate) index: u64,
    pub(crate) hash: Hash,
    pub(crate) frozen: Time,
    /// The release as it was frozen, whatever amendments have made of it.
    pub(crate) frozen_release: Time,
    pub(crate) amendments: Vec<Change>,
    /// The newest `history` record.
    pub(crate) history: Option<u64>,
    /// How its history fell short of the archive's at the lock.
    pub(crate) history_fault: Option<Box<Finding>>,
    pub(crate) inputs: Inputs,
    /// Whether its rules let a forecast carry notes.
    pub(crate) takes_notes: bool,
    /// Every submission, by entrant and in order of sequence number.
    pub(crate) filed: BTreeMap<Id, Vec<Filed>>,
    /// The bytes of the ciphertexts that count. It outlasts `filed`, which an audit takes away.
    pub(crate) payload: usize,
    pub(crate) manifest: Option<Mark>,
    /// The price at the lock.
    pub(crate) price: Option<Price>,
    pub(crate) opening: Option<(Mark, Option<Bytes>)>,
    pub(crate) votes: BTreeMap<Id, Choice>,
    /// When the first vote was logged.
    pub(crate) voted: Option<Time>,
    pub(crate) resolution: Option<(Mark, Resolution)>,
    /// The poll that had forced a `no-release` by the time of the resolution, if one had.
    pub(crate) lapse: Option<Lapse>,
    pub(crate) scores: Option<Mark>,
    pub(crate) setting: Option<Box<Setting>>,
}

/// Where the figures came from that a question took from the archive. Only at the moment of taking
/// does the archive show that. Each is `None` if the question took no such figure.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Inputs {
    pub(crate) history: Option<Provenance>,
    /// Of the price that passed the season's gate, at the freeze.
    pub(crate) gate: Option<Provenance>,
    /// Of the price at the lock, or of its absence.
    pub(crate) price: Option<Provenance>,
}

/// A poll from `resolve_by` on that still lacked the answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lapse {
    /// The snapshot's record.
    pub(crate) index: u64,
    pub(crate) time: Time,
    /// The page that it fetched need not have had the answer, even if that was out.
    pub(crate) partial: bool,
}

/// A record's place and time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) index: u64,
    pub(crate) time: Time,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Filed {
    pub(crate) sequence: u32,
    pub(crate) mark: Mark,
    pub(crate) hash: Hash,
    pub(crate) commitment: Hash,
    /// Kept only while it is the one that counts and its question is live.
    pub(crate) submission: Option<Box<Submission>>,
    pub(crate) opened: Option<Box<Opened>>,
}

/// What a retrospective question takes from its answer key.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub(crate) pool: Pool,
    /// The dates of the published timeline.
    pub(crate) context: Vec<Date>,
    /// The day that the question is about, once disclosed.
    pub(crate) date: Option<Date>,
}

impl QuestionState {
    /// A question that has just been frozen, in the record at `mark` with this `hash`.
    pub(super) fn new(question: Question, mark: Mark, hash: Hash) -> Self {
        Self {
            frozen_release: question.release,
            inputs: Inputs::default(),
            question,
            index: mark.index,
            hash,
            frozen: mark.time,
            amendments: Vec::new(),
            history: None,
            history_fault: None,
            takes_notes: false,
            filed: BTreeMap::new(),
            payload: 0,
            manifest: None,
            price: None,
            opening: None,
            votes: BTreeMap::new(),
            voted: None,
            resolution: None,
            lapse: None,
            scores: None,
            setting: None,
        }
    }

    /// Each entrant's submission with the highest sequence number, in order of entrant.
    pub(crate) fn counted(&self) -> impl Iterator<Item = (&Id, &Filed)> {
        self.filed.iter().filter_map(|(entrant, filed)| Some((entrant, filed.last()?)))
    }

    pub(crate) fn manifest_leaves(&self) -> Vec<Hash> {
        std::iter::once(self.hash).chain(self.counted().map(|(_, filed)| filed.hash)).collect()
    }

    /// The manifest that the submissions so far call for.
    pub(crate) fn due_manifest(&self) -> Manifest {
        Manifest {
            question: self.question.id.clone(),
            submissions: self.counted().map(|(_, filed)| filed.mark.index).collect(),
            root: Manifest::root(&self.manifest_leaves()),
        }
    }

    /// When anybody can read the sealed forecasts.
    pub(crate) fn opens_at(&self, rules: &Rules) -> Option<Time> {
        Some(rules.beacon.as_ref()?.time_of(self.question.round?))
    }

    /// When its manifest should be in Bitcoin: before anybody can read a forecast or the answer.
    pub(crate) fn anchor_by(&self, rules: &Rules) -> Time {
        self.opens_at(rules).map_or(self.question.release, |opens| opens.min(self.question.release))
    }

    /// Whether a submission is still admitted.
    pub(crate) fn is_taking(&self) -> bool {
        self.manifest.is_none() && self.resolution.is_none()
    }

    /// Whether the forecasts are locked and nothing is left to open.
    pub(crate) fn is_open(&self) -> bool {
        self.manifest.is_some() && (self.opening.is_some() || self.payload == 0)
    }

    pub(crate) fn outcome(&self) -> Option<&Outcome> {
        self.resolution.as_ref().map(|(_, resolution)| &resolution.outcome)
    }

    /// An annulled question that was locked is still opened, so that it can be put back.
    pub(crate) fn is_finished(&self) -> bool {
        let annulled = matches!(self.outcome(), Some(Outcome::Annulled(_)));
        self.scores.is_some() || (annulled && (self.manifest.is_none() || self.is_open()))
    }

    /// Drops what only scoring needed.
    pub(crate) fn shed(&mut self) {
        if let Some(history) = &mut self.question.history {
            history.points = Vec::new();
        }
        for filed in self.filed.values_mut().flatten() {
            (filed.submission, filed.opened) = (None, None);
        }
    }

    /// The valid forecast that a ciphertext holds, if it holds one, with the hint to log.
    pub(crate) fn decrypt(
        &self,
        ledger: &Hash,
        opener: &Opener,
        submission: &Submission,
        hint: Option<&Hash>,
    ) -> (Option<Secret>, Option<Hash>) {
        let crate::record::Payload::Ciphertext(ciphertext) = &submission.payload else {
            return (None, None);
        };
        let Ok(opened) = opener.open(&ciphertext.0, hint) else { return (None, None) };
        let secret = Secret::from_plaintext(&opened.plaintext);
        (secret.filter(|secret| self.accepts(ledger, submission, secret)), Some(opened.hint))
    }

    /// Whether `secret` is what the submission committed to, and answers the question.
    pub(crate) fn accepts(&self, ledger: &Hash, submission: &Submission, secret: &Secret) -> bool {
        submission.opens_to(ledger, secret) && self.check_secret(secret).is_ok()
    }

    pub(crate) fn check_secret(&self, secret: &Secret) -> Result<(), Misfit> {
        if secret.notes.is_some() && !self.takes_notes {
            return Err(Misfit("the rules of its season take no notes".into()));
        }
        let question = &self.question;
        match question.normalise {
            Some(_) => question.shape.check(&question.normalised(secret.forecast.clone())),
            None => question.shape.check(&secret.forecast),
        }
    }
}
