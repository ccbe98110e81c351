//! Admitting what sealed files hold, however they came, and answering with receipts.

use rayon::prelude::*;

use crate::{
    entrant::sealed_file::{Delivery, Refusal, Reply},
    log::Checkpoint,
    model::Hash,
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

/// Logs all that the rules allow in one commit. No receipt exists before that is durable.
pub(crate) fn accept(
    ledger: &mut Ledger,
    deliveries: Vec<Delivery>,
) -> Result<Vec<Reply>, WriteError> {
    let (mut replies, mut owed) = (vec![Reply::default(); deliveries.len()], Vec::new());
    for (place, (mut delivery, reply)) in deliveries.into_iter().zip(&mut replies).enumerate() {
        for (record, authentic) in std::mem::take(&mut delivery.records) {
            let (question, objects, next) =
                (record.question().cloned(), record.objects(), ledger.next());
            let index = matches!(record, Record::Submission(_)).then_some(next);
            let taken = match ledger.cache.screen(&record, authentic, &delivery)? {
                Screened::Known(index) => Ok(index),
                Screened::Refused(reason) => Err(reason),
                Screened::New => match ledger.admit(record, authentic, None) {
                    Ok(_) => {
                        let cited = delivery
                            .evidence
                            .iter()
                            .filter(|bytes| objects.contains(&Object::of(&bytes.0)));
                        cited.into_iter().try_for_each(|bytes| ledger.put(&bytes.0).map(drop))?;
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
    let fresh = ledger.commit_entries()?;
    let first = ledger.reader().size() - fresh.len() as u64;
    owed.retain(|(_, index)| *index < ledger.reader().size());
    let proofs =
        ledger.reader().as_newest(&owed.iter().map(|(_, index)| *index).collect::<Vec<_>>())?;
    let (reader, key) = (ledger.reader(), &ledger.key);
    let receipt = |(&(place, index), (checkpoint, path)): (&(usize, u64), (Checkpoint, _))| {
        let entry = index.checked_sub(first).and_then(|offset| fresh.get(offset as usize).cloned());
        let entry =
            String::from_utf8(entry.map_or_else(|| reader.entry(index), Ok)?).unwrap_or_default();
        Ok((place, Receipt { index, entry, path, checkpoint: checkpoint.sign(key) }))
    };
    // A signature for each receipt is most of the one writer's work.
    let receipts: Result<Vec<_>, WriteError> = owed.par_iter().zip(proofs).map(receipt).collect();
    for (place, receipt) in receipts? {
        replies[place].receipts.push(receipt);
    }
    Ok(replies)
}
