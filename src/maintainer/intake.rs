//! Admitting what sealed files hold, however they came, and answering with receipts.

use rayon::prelude::*;

use crate::{
    entrant::sealed_file::{Delivery, Refusal, Reply},
    log::{Checkpoint, SecretKey},
    model::{Hash, Time},
    record::{Logged, Receipt, Record},
    store::Object,
    writer::{Ledger, StateCache, WriteError},
};

/// What intake makes of a record before the rules see it.
enum Screened {
    /// It is in the ledger already; for a submission, at this index.
    Known(Option<u64>),
    New,
    Refused(String),
}

impl StateCache {
    /// The refusals that a sealed file would meet now. Nothing is written, and no key is needed.
    pub(crate) fn refusals(
        &mut self,
        delivery: Delivery,
        next: u64,
    ) -> Result<Vec<Refusal>, WriteError> {
        let mut refused = Vec::new();
        for (record, authentic) in delivery.records.iter().cloned() {
            let question = record.question().cloned();
            let reason = match self.screen(&record, authentic, &delivery)? {
                Screened::Known(_) => None,
                Screened::Refused(reason) => Some(reason),
                Screened::New => {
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

    fn screen(
        &mut self,
        record: &Record,
        authentic: bool,
        delivery: &Delivery,
    ) -> Result<Screened, WriteError> {
        if delivery.ledger != self.state.head.ledger {
            return Ok(Screened::Refused("it was sealed for another ledger".into()));
        }
        let state = record.question().map(|id| self.recall(id)).transpose()?.flatten();
        Ok(match (record, state.filter(|_| authentic)) {
            (Record::Submission(given), Some(state)) => {
                let mut earlier = state.filed.get(&given.entrant).into_iter().flatten();
                match earlier.find(|filed| {
                    (filed.sequence, filed.commitment) == (given.sequence, given.commitment)
                }) {
                    Some(filed) => Screened::Known(Some(filed.mark.index)),
                    None if delivery.received >= state.question.lock => Screened::Refused(format!(
                        "it came after the lock at {}",
                        state.question.lock
                    )),
                    None => Screened::New,
                }
            }
            (Record::Vote(vote), Some(state))
                if state.votes.get(&vote.resolver) == Some(&vote.choice) =>
            {
                Screened::Known(None)
            }
            (Record::Vote(vote), _)
                if !vote.evidence.iter().all(|object| {
                    delivery.evidence.iter().any(|bytes| Object::of(&bytes.0) == *object)
                }) =>
            {
                Screened::Refused("the bytes of its evidence are missing".into())
            }
            _ => Screened::New,
        })
    }
}

/// What has been committed of one sealed file. Signing its receipts is most of the work, so a server
/// leaves that to other threads than its one writer.
#[derive(Default)]
pub(crate) struct Accepted {
    reply: Reply,
    receipts: Vec<Unsigned>,
}

struct Unsigned {
    index: u64,
    entry: String,
    path: Vec<Hash>,
    checkpoint: Checkpoint,
}

/// Logs all that the rules allow in one commit. No receipt exists before that is durable.
pub(crate) fn accept(
    ledger: &mut Ledger,
    deliveries: Vec<Delivery>,
) -> Result<Vec<Reply>, WriteError> {
    let accepted = commit(ledger, deliveries)?;
    let key = &ledger.key;
    Ok(accepted.into_par_iter().map(|accepted| accepted.sign(key)).collect())
}

/// The same, short of signing.
pub(crate) fn commit(
    ledger: &mut Ledger,
    deliveries: Vec<Delivery>,
) -> Result<Vec<Accepted>, WriteError> {
    let now = ledger.now();
    let mut all = Vec::with_capacity(deliveries.len());
    // Each submission's record, and which delivery it came in.
    let mut owed = Vec::new();
    for mut delivery in deliveries {
        let mut accepted = Accepted::default();
        for (record, authentic) in std::mem::take(&mut delivery.records) {
            let question = record.question().cloned();
            match take(ledger, now, record, authentic, &delivery)? {
                Screened::Known(Some(index)) => owed.push((index, all.len())),
                Screened::Known(None) | Screened::New => accepted.reply.votes += 1,
                Screened::Refused(reason) => {
                    accepted.reply.refused.push(Refusal { question, reason })
                }
            }
        }
        all.push(accepted);
    }
    let fresh = ledger.commit_entries()?;
    let reader = ledger.reader();
    let first_fresh = reader.size() - fresh.len() as u64;
    // Only a dishonest writer, in a test, promises an index and logs nothing.
    owed.retain(|(index, _)| *index < reader.size());
    let proofs = reader.as_newest(&owed.iter().map(|(index, _)| *index).collect::<Vec<_>>())?;
    for ((index, place), (checkpoint, path)) in owed.into_iter().zip(proofs) {
        let entry = index.checked_sub(first_fresh).and_then(|offset| fresh.get(offset as usize));
        let entry = entry.map_or_else(|| reader.entry(index), |entry| Ok(entry.clone()))?;
        let entry = String::from_utf8(entry).unwrap_or_default();
        all[place].receipts.push(Unsigned { index, entry, path, checkpoint });
    }
    Ok(all)
}

/// Admits a record if it is new, after which it is known.
fn take(
    ledger: &mut Ledger,
    now: Time,
    record: Record,
    authentic: bool,
    delivery: &Delivery,
) -> Result<Screened, WriteError> {
    match ledger.cache.screen(&record, authentic, delivery)? {
        Screened::New => {}
        settled => return Ok(settled),
    }
    let objects = record.objects();
    let index = matches!(record, Record::Submission(_)).then(|| ledger.next());
    match ledger.admit_at(now, record, authentic, None) {
        Ok(_) => {}
        Err(WriteError::Refused(finding)) => return Ok(Screened::Refused(finding.message)),
        Err(WriteError::Record(error)) => return Ok(Screened::Refused(error.to_string())),
        Err(error) => return Err(error),
    }
    for bytes in delivery.evidence.iter().filter(|bytes| objects.contains(&Object::of(&bytes.0))) {
        ledger.put(&bytes.0)?;
    }
    Ok(Screened::Known(index))
}

impl Accepted {
    pub(crate) fn refused(&self) -> usize {
        self.reply.refused.len()
    }

    pub(crate) fn sign(self, key: &SecretKey) -> Reply {
        let sign = |Unsigned { index, entry, path, checkpoint }| Receipt {
            index,
            entry,
            path,
            checkpoint: checkpoint.sign(key),
        };
        Reply { receipts: self.receipts.into_iter().map(sign).collect(), ..self.reply }
    }
}
