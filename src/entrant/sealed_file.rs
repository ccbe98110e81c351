//! The sealed file that an entrant or a resolver hands in, and the receipts that answer it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    input,
    log::{SecretKey, Signature},
    model::{Bytes, Hash, Id, Time, text::count},
    record::{Choice, Receipt, Record, Submission, Vote},
    season::QuestionState,
    store::{Object, disk},
    writer::{Progress, WriteError},
};

/// The largest sealed file.
pub(crate) const MAX_SEALED_FILE: u64 = 8 << 20;

const MAX_ITEMS: usize = 2_000;

/// A sealed file: what an entrant or a resolver hands in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SealedFile {
    pub(crate) format: SealedFormat,
    pub(crate) ledger: Hash,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) submissions: Vec<Submission>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) votes: Vec<Vote>,
    /// The bytes of the votes' evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) evidence: Vec<Bytes>,
}

/// The answer to a sealed file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) format: ReplyFormat,
    pub(crate) receipts: Vec<Receipt>,
    /// How many of its votes are in the ledger.
    pub(crate) votes: u64,
    pub(crate) refused: Vec<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) question: Option<Id>,
    pub(crate) reason: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum SealedFormat {
    #[serde(rename = "foreseal-sealed-v1")]
    V1,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum ReplyFormat {
    #[default]
    #[serde(rename = "foreseal-receipts-v1")]
    V1,
}

/// A sealed file whose signatures have been checked, with the time at which it reached the door.
pub(crate) struct Delivery {
    pub(crate) ledger: Hash,
    /// Each with whether its signature holds.
    pub(crate) records: Vec<(Record, bool)>,
    pub(crate) evidence: Vec<Bytes>,
    pub(crate) received: Time,
}

impl SealedFile {
    pub(crate) fn new(ledger: Hash) -> Self {
        Self {
            format: SealedFormat::V1,
            ledger,
            submissions: Vec::new(),
            votes: Vec::new(),
            evidence: Vec::new(),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, WriteError> {
        Self::parse(&disk::read(path, MAX_SEALED_FILE)?)
            .map_err(|why| WriteError::Invalid(format!("{}: {why}", path.display())))
    }

    /// The file's bytes, unless an arena would refuse them for their size.
    pub(crate) fn to_bytes(&self) -> Option<Vec<u8>> {
        let bytes = input::json::pretty(self);
        (bytes.len() as u64 <= MAX_SEALED_FILE && Self::parse(&bytes).is_ok()).then_some(bytes)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let sealed_file: Self =
            input::json::typed(bytes).map_err(|error| format!("not a sealed file: {error}"))?;
        let fits =
            (1..=MAX_ITEMS).contains(&(sealed_file.submissions.len() + sealed_file.votes.len()));
        if fits {
            Ok(sealed_file)
        } else {
            Err(format!("a sealed file holds 1 to {MAX_ITEMS} forecasts or votes"))
        }
    }

    /// Signs a resolver's vote on a question, and adds it with its evidence.
    pub(crate) fn add_vote(
        &mut self,
        state: &QuestionState,
        resolver: Id,
        choice: Choice,
        files: Vec<Vec<u8>>,
        key: &SecretKey,
    ) {
        let (question, evidence) =
            (state.question.id.clone(), files.iter().map(|bytes| Object::of(bytes)).collect());
        let mut vote = Vote {
            question,
            question_hash: state.hash,
            resolver,
            choice,
            evidence,
            key: key.public(),
            signature: Signature::default(),
        };
        vote.signature = key.sign(&vote.message(&self.ledger));
        self.votes.push(vote);
        for bytes in files.into_iter().map(Bytes) {
            self.evidence.extend((!self.evidence.contains(&bytes)).then_some(bytes));
        }
    }

    /// Checks the signatures, which needs no ledger and so can be done on any thread.
    pub(crate) fn deliver(self, received: Time) -> Delivery {
        let records = self
            .submissions
            .into_iter()
            .map(Record::from)
            .chain(self.votes.into_iter().map(Record::from));
        let checked = |record: Record| {
            let authentic = record.is_authentic(&self.ledger);
            (record, authentic)
        };
        Delivery {
            ledger: self.ledger,
            records: records.map(checked).collect(),
            evidence: self.evidence,
            received,
        }
    }
}

impl Reply {
    /// Where the answer to a sealed file goes, unless it came through an inbox.
    pub(crate) fn path_beside(sealed: &Path) -> PathBuf {
        let mut path = sealed.as_os_str().to_owned();
        path.push(".receipts");
        path.into()
    }

    pub(crate) fn refusing(reason: impl ToString) -> Self {
        Self {
            refused: vec![Refusal { question: None, reason: reason.to_string() }],
            ..Self::default()
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, WriteError> {
        let reply = input::json::typed(&disk::read(path, 8 * MAX_SEALED_FILE)?);
        reply.map_err(|error| {
            WriteError::Invalid(format!("{}: not a file of receipts: {error}", path.display()))
        })
    }

    /// Writes the receipts, keeping those that the file already has: each is evidence.
    pub(crate) fn save(&self, path: &Path) -> Result<(), WriteError> {
        let earlier = path.exists().then(|| Self::read(path)).transpose()?;
        Ok(disk::write(path, &input::json::pretty(&self.clone().after(earlier.as_ref())))?)
    }

    /// This reply, with the other receipts of an earlier one before its own.
    pub(crate) fn after(self, earlier: Option<&Self>) -> Self {
        let earlier = earlier.into_iter().flat_map(|earlier| &earlier.receipts);
        let mut receipts: Vec<_> =
            earlier.filter(|receipt| !self.receipts.contains(receipt)).cloned().collect();
        receipts.extend(self.receipts);
        Self { receipts, ..self }
    }

    pub(crate) fn progress(&self, name: &str) -> Progress {
        let refusal = |Refusal { question, reason }: &Refusal| {
            format!(
                "{name}: refused{}: {reason}",
                question.as_ref().map_or(String::new(), |id| format!(" for {id}"))
            )
        };
        let taken = [(self.receipts.len() as u64, "forecast"), (self.votes, "vote")]
            .into_iter()
            .filter(|(number, _)| *number > 0);
        let done = taken
            .map(|(number, noun)| format!("{name}: {} accepted", count(number, noun)))
            .collect();
        Progress {
            done,
            problems: self.refused.iter().map(refusal).collect(),
            ..Progress::default()
        }
    }
}
