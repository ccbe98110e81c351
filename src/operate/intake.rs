//! Taking in sealed files, by hand, from an inbox or over HTTP, and answering with receipts.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Book, Ledger, Progress, WriteError};
use crate::{
    input,
    log::{SecretKey, Signature},
    model::{Bytes, Hash, Id, Time, text::count},
    record::{Choice, Logged, Receipt, Record, Submission, Vote},
    season::QuestionState,
    store::{Files, Folder, Object, disk},
};

/// The largest sealed file.
pub(crate) const MAX_PARCEL: u64 = 8 << 20;
const MAX_ITEMS: usize = 2_000;

/// A sealed file: what an entrant or a resolver hands in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parcel {
    pub(crate) format: ParcelFormat,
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
pub(crate) enum ParcelFormat {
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
    ledger: Hash,
    records: Vec<(Record, bool)>,
    evidence: Vec<Bytes>,
    received: Time,
}

impl Parcel {
    pub(crate) fn new(ledger: Hash) -> Self {
        Self {
            format: ParcelFormat::V1,
            ledger,
            submissions: Vec::new(),
            votes: Vec::new(),
            evidence: Vec::new(),
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let parcel: Self =
            input::json::typed(bytes).map_err(|error| format!("not a sealed file: {error}"))?;
        let fits = (1..=MAX_ITEMS).contains(&(parcel.submissions.len() + parcel.votes.len()));
        if fits {
            Ok(parcel)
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
    pub(crate) fn refusing(reason: impl ToString) -> Self {
        Self {
            refused: vec![Refusal { question: None, reason: reason.to_string() }],
            ..Self::default()
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, WriteError> {
        let reply = input::json::typed(&disk::read(path, 8 * MAX_PARCEL)?);
        reply.map_err(|error| {
            WriteError::Invalid(format!("{}: not a file of receipts: {error}", path.display()))
        })
    }

    /// Writes the receipts, keeping those that the file already has: each is evidence.
    pub(crate) fn save(&self, path: &Path) -> Result<(), WriteError> {
        let mut receipts = if path.exists() { Self::read(path)?.receipts } else { Vec::new() };
        receipts.retain(|receipt| !self.receipts.contains(receipt));
        receipts.extend(self.receipts.iter().cloned());
        Ok(disk::write(path, &input::json::pretty(&Self { receipts, ..self.clone() }))?)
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
        Progress { done, waiting: Vec::new(), problems: self.refused.iter().map(refusal).collect() }
    }
}

/// What the door makes of a record before the rules see it.
enum Door {
    /// It is in the ledger already; for a submission, at this index.
    Known(Option<u64>),
    New,
    Refused(String),
}

impl Book {
    /// The refusals that a sealed file would meet now. Nothing is written, and no key is needed.
    pub(crate) fn refusals(
        &mut self,
        delivery: Delivery,
        next: u64,
    ) -> Result<Vec<Refusal>, WriteError> {
        let mut refused = Vec::new();
        for (record, authentic) in delivery.records.iter().cloned() {
            let question = record.question().cloned();
            let reason = match self.door(&record, authentic, &delivery)? {
                Door::Known(_) => None,
                Door::Refused(reason) => Some(reason),
                Door::New => {
                    let time = delivery.received.max(self.state.head.time);
                    let logged = Logged {
                        index: next,
                        hash: Hash::default(),
                        time,
                        record,
                        authentic,
                        spill: None,
                    };
                    self.state.check(&logged).err().map(|finding| finding.message)
                }
            };
            refused.extend(reason.map(|reason| Refusal { question, reason }));
        }
        Ok(refused)
    }

    fn door(
        &mut self,
        record: &Record,
        authentic: bool,
        delivery: &Delivery,
    ) -> Result<Door, WriteError> {
        if delivery.ledger != self.state.head.ledger {
            return Ok(Door::Refused("it was sealed for another ledger".into()));
        }
        let state = record.question().map(|id| self.recall(id)).transpose()?.flatten();
        Ok(match (record, state.filter(|_| authentic)) {
            (Record::Submission(given), Some(state)) => {
                let mut earlier = state.filed.get(&given.entrant).into_iter().flatten();
                match earlier.find(|filed| {
                    (filed.sequence, filed.commitment) == (given.sequence, given.commitment)
                }) {
                    Some(filed) => Door::Known(Some(filed.mark.index)),
                    None if delivery.received >= state.question.lock => {
                        Door::Refused(format!("it came after the lock at {}", state.question.lock))
                    }
                    None => Door::New,
                }
            }
            (Record::Vote(vote), Some(state))
                if state.votes.get(&vote.resolver) == Some(&vote.choice) =>
            {
                Door::Known(None)
            }
            (Record::Vote(vote), _)
                if !vote.evidence.iter().all(|object| {
                    delivery.evidence.iter().any(|bytes| Object::of(&bytes.0) == *object)
                }) =>
            {
                Door::Refused("the bytes of its evidence are missing".into())
            }
            _ => Door::New,
        })
    }
}

impl Ledger {
    /// Logs all that the rules allow in one commit. No receipt exists before that is durable.
    pub(crate) fn accept(&mut self, deliveries: Vec<Delivery>) -> Result<Vec<Reply>, WriteError> {
        let (mut replies, mut owed) = (vec![Reply::default(); deliveries.len()], Vec::new());
        for (place, (mut delivery, reply)) in deliveries.into_iter().zip(&mut replies).enumerate() {
            for (record, authentic) in std::mem::take(&mut delivery.records) {
                let (question, objects, next) =
                    (record.question().cloned(), record.objects(), self.next());
                let index = matches!(record, Record::Submission(_)).then_some(next);
                let taken = match self.book.door(&record, authentic, &delivery)? {
                    Door::Known(index) => Ok(index),
                    Door::Refused(reason) => Err(reason),
                    Door::New => match self.admit(record, authentic, None) {
                        Ok(_) => {
                            let cited = delivery
                                .evidence
                                .iter()
                                .filter(|bytes| objects.contains(&Object::of(&bytes.0)));
                            cited.into_iter().try_for_each(|bytes| self.put(&bytes.0).map(drop))?;
                            Ok(index)
                        }
                        Err(WriteError::Refused(finding)) => Err(finding.message),
                        Err(WriteError::Record(error)) => Err(error.to_string()),
                        Err(error) => return Err(error),
                    },
                };
                match taken {
                    Ok(Some(index)) => owed.push((place, index)),
                    Ok(None) => reply.votes += 1,
                    Err(reason) => reply.refused.push(Refusal { question, reason }),
                }
            }
        }
        let fresh = self.commit_entries()?;
        let first = self.reader().size() - fresh.len() as u64;
        owed.retain(|(_, index)| *index < self.reader().size());
        let proofs =
            self.reader().as_newest(&owed.iter().map(|(_, index)| *index).collect::<Vec<_>>())?;
        for ((place, index), (checkpoint, path)) in owed.into_iter().zip(proofs) {
            let entry =
                index.checked_sub(first).and_then(|offset| fresh.get(offset as usize).cloned());
            let entry = String::from_utf8(entry.map_or_else(|| self.reader().entry(index), Ok)?)
                .unwrap_or_default();
            replies[place].receipts.push(Receipt {
                index,
                entry,
                path,
                checkpoint: checkpoint.sign(&self.key),
            });
        }
        Ok(replies)
    }

    /// Takes in each `.json` file of the inbox, and answers in `receipts/` under the same name. A
    /// file's own time counts as its arrival, so that a late run turns nobody away.
    pub(crate) fn drain_inbox(
        &mut self,
        services: super::Services,
    ) -> Result<Progress, WriteError> {
        let (Some(inbox), mut progress) = (&services.config.inbox, Progress::default()) else {
            return Ok(Progress::default());
        };
        if !inbox.is_dir() {
            disk::make_folder(inbox)?;
            progress
                .problems
                .push(format!("there was no inbox {}; it is made now", inbox.display()));
        }
        let folder = Folder::open(inbox)?;
        let names = folder.walk("", 1).map_err(|error| WriteError::Invalid(error.to_string()))?;
        for name in names.into_iter().filter(|name| name.to_lowercase().ends_with(".json")) {
            let (path, answer) = (inbox.join(&name), inbox.join("receipts").join(&name));
            let before = Reply::read(&answer).ok();
            let parcel = folder
                .read(&name, MAX_PARCEL)
                .map_err(|error| error.to_string())
                .and_then(|bytes| Parcel::parse(&bytes.unwrap_or_default()));
            let reply = match parcel {
                Err(reason) => Reply::refusing(reason),
                Ok(parcel)
                    if before.as_ref().is_some_and(|reply| self.has_answered(reply, &parcel)) =>
                {
                    continue;
                }
                Ok(parcel) => {
                    let written = path
                        .metadata()
                        .and_then(|metadata| metadata.modified())
                        .ok()
                        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
                    let received = written
                        .map_or(Time::MAX, |since| Time::from_unix(since.as_secs() as i64))
                        .min(self.now());
                    self.accept(vec![parcel.deliver(received)])?.pop().unwrap_or_default()
                }
            };
            if before.as_ref() != Some(&reply) {
                disk::write(&answer, &input::json::pretty(&reply))?;
                // A refusal is the entrant's trouble, not the ledger's.
                let Progress { done, problems, .. } = reply.progress(&name);
                progress.done.extend(done.into_iter().chain(problems));
            }
        }
        Ok(progress)
    }

    /// Whether `reply` already holds a true receipt for all that `parcel` holds.
    fn has_answered(&self, reply: &Reply, parcel: &Parcel) -> bool {
        let honoured = |receipt: &Receipt| {
            receipt.submission().filter(|_| {
                self.reader().leaf(receipt.index).is_ok_and(|leaf| leaf == receipt.leaf())
            })
        };
        parcel.votes.is_empty()
            && reply.receipts.iter().map(honoured).eq(parcel.submissions.iter().cloned().map(Some))
    }
}
