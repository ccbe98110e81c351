//! Holding the log against other checkpoints: the auditor's, the witnesses', and those in receipts.

use super::{check_clock, replay::Replay};
use crate::{
    audit::{Context, Report},
    evidence::{Code, Finding},
    grade::{Bound, Existence, intact},
    log::{Reader, SignedCheckpoint, conflict::Conflict},
    model::{Grade, Time, text::excerpt},
    record::{Receipt, Submission, stream},
};

/// What others have seen of the log.
#[derive(Default)]
pub(super) struct Seen {
    /// For each size that somebody independent saw, the time by which they saw it.
    pub(super) bounds: Vec<(u64, Existence)>,
    /// The largest size that a quorum of witnesses cosigned.
    pub(super) cosigned: u64,
}

/// `saved` is the checkpoint that the auditor's saved state was made from.
pub(super) fn check(
    reader: &Reader,
    signed: &SignedCheckpoint,
    saved: Option<&SignedCheckpoint>,
    replay: &Replay,
    context: &Context,
    report: &mut Report,
) -> Seen {
    let mut history = History { reader, signed, replay, context, seen: Seen::default() };
    for (index, checkpoint, dated) in &replay.cosigned {
        match history.extends(checkpoint, report) {
            Ok(()) => {
                history.witnessed(checkpoint, Some(Kept { index: *index, dated: *dated }), report)
            }
            Err(finding) => report.findings.add(finding.at(*index)),
        }
    }
    // If the ledger's own checkpoint is not its key's, that is reported elsewhere.
    if history.is_ours(signed) {
        history.witnessed(signed, None, report);
    }
    let held = &context.options.held;
    for (place, (checkpoint, time)) in held.iter().enumerate() {
        history.check_held(checkpoint, *time, report);
        // Two checkpoints beyond the ledger's end can still contradict each other.
        let beyond =
            held[..place].iter().filter(|(other, _)| other.checkpoint.size > reader.size());
        for (other, _) in beyond {
            if history.record(checkpoint, other, report) {
                let size = other.checkpoint.size;
                let message = format!("two checkpoints of size {size} have different roots");
                report.findings.add(Code::HistoryRewritten.failed(message));
            }
        }
    }
    if let Some(Err(finding)) = saved.map(|saved| history.extends(saved, report)) {
        let message = format!("against your saved state: {finding}");
        report.findings.add(Finding { message, ..finding });
    }
    context.options.receipts.iter().for_each(|receipt| history.check_receipt(receipt, report));
    history.seen
}

/// The record in which the ledger keeps a checkpoint, and the date of the last record under that.
#[derive(Clone, Copy)]
struct Kept {
    index: u64,
    dated: Time,
}

struct History<'a> {
    reader: &'a Reader,
    signed: &'a SignedCheckpoint,
    replay: &'a Replay,
    context: &'a Context<'a>,
    seen: Seen,
}

impl History<'_> {
    fn check_held(&mut self, held: &SignedCheckpoint, time: Option<Time>, report: &mut Report) {
        if let Err(finding) = self.extends(held, report) {
            return report.findings.add(finding);
        }
        self.witnessed(held, None, report);
        if let Some(time) = time {
            self.saw(held.checkpoint.size, Bound::held(time), None, report);
        }
    }

    /// Takes in the cosignatures on a checkpoint that the log extends.
    fn witnessed(
        &mut self,
        checkpoint: &SignedCheckpoint,
        kept: Option<Kept>,
        report: &mut Report,
    ) {
        let witnesses = &self.context.policy.witnesses;
        for key in witnesses.keys() {
            if !report.used.witnesses.contains(key) && checkpoint.cosigned_at(key).is_some() {
                report.used.witnesses.push(key.clone());
            }
        }
        if let Some(time) = witnesses.cosigned(checkpoint) {
            let size = checkpoint.checkpoint.size;
            self.seen.cosigned = self.seen.cosigned.max(size);
            self.saw(size, Bound::cosigned(time), kept, report);
        }
    }

    fn saw(&mut self, size: u64, bound: Bound, kept: Option<Kept>, report: &mut Report) {
        let dated = match kept {
            Some(kept) => Ok(kept.dated),
            None => stream::one(self.reader, size.saturating_sub(1)).map(|last| last.time),
        };
        match dated {
            Ok(dated) => check_clock(size, dated, bound.time, kept.map(|kept| kept.index), report),
            Err(gap) => report.findings.add(Code::FileUnreadable.unproven(gap.to_string())),
        }
        self.seen.bounds.push((size, Ok(bound)));
    }

    fn is_ours(&self, checkpoint: &SignedCheckpoint) -> bool {
        let head = &self.replay.state.head;
        checkpoint.checkpoint.origin == head.origin
            && head.verifiers().any(|key| checkpoint.is_signed_by(&key))
    }

    /// Whether a record that could not be read may name the key of `checkpoint`.
    fn may_be_ours(&self, checkpoint: &SignedCheckpoint) -> bool {
        let head = &self.replay.state.head;
        self.replay.gap && (head.log_keys.is_empty() || checkpoint.checkpoint.origin == head.origin)
    }

    fn extends(&self, other: &SignedCheckpoint, report: &mut Report) -> Result<(), Finding> {
        let (size, ours) = (other.checkpoint.size, self.reader.size());
        if !self.is_ours(other) {
            let origin = excerpt(&other.checkpoint.origin, 100);
            let what = format!("a checkpoint of {origin} at size {size}");
            return Err(if self.may_be_ours(other) {
                let why = "a record that could not be read may name its key";
                Code::FileUnreadable.unproven(format!("{what} cannot be checked, since {why}"))
            } else {
                Code::LogKeyMismatch.unproven(format!("{what} is not signed by this ledger's key"))
            });
        }
        if size > ours {
            return Err(Code::LogTruncated.unproven(format!(
                "the ledger has {ours} records, and its key has signed for {size}"
            )));
        }
        if self.reader.at(size).map_err(|error| intact::log_fault(&error))? == other.checkpoint {
            return Ok(());
        }
        self.record(other, self.signed, report);
        Err(Code::HistoryRewritten.failed(format!(
            "its first {size} records are not those of the checkpoint signed at that size"
        )))
    }

    fn check_receipt(&self, receipt: &Receipt, report: &mut Report) {
        let index = receipt.index;
        let Some(submission) = receipt.submission().filter(|_| self.is_ours(&receipt.checkpoint))
        else {
            let why = match receipt.submission() {
                Some(_) if self.may_be_ours(&receipt.checkpoint) => {
                    "cannot be checked, since a record that could not be read may name its key"
                }
                _ => "is damaged, or not signed by this ledger's key",
            };
            let message = format!("the receipt for record {index} {why}");
            return report.findings.add(Code::ReceiptUnconfirmed.unproven(message));
        };
        let finding = match self.extends(&receipt.checkpoint, report) {
            Err(finding) if finding.grade != Grade::Failed => {
                Code::ReceiptUnconfirmed.unproven(format!("{finding}; this copy may be stale"))
            }
            Err(finding) if self.reader.leaf(index).is_ok_and(|leaf| leaf == receipt.leaf()) => {
                finding
            }
            Err(_) => Code::ReceiptBroken.failed(format!(
                "the receipt puts it at record {index}, where the ledger has another entry"
            )),
            Ok(()) if report.findings().any(|finding| finding.record == Some(index)) => {
                Code::ReceiptUnconfirmed.unproven("it is in the ledger, with a finding of its own")
            }
            Ok(()) => match self.replacement(&submission) {
                Some(later) => Code::ReceiptUnconfirmed.unproven(format!(
                    "it is in the ledger, but record {later} replaces it under a key that the \
                     operator issued"
                )),
                None => Code::ReceiptHonoured.note(format!(
                    "sequence number {} is in the ledger as receipted",
                    submission.sequence
                )),
            },
        };
        report.findings.add(finding.on(&submission.question).by(&submission.entrant).at(index));
    }

    /// The record that takes the place of a submission, and that its key did not sign or hand over to.
    fn replacement(&self, submission: &Submission) -> Option<u64> {
        let Submission { question, entrant, sequence, key, .. } = submission;
        let reissued = self.replay.reissued.get(&(question.clone(), entrant.clone()))?;
        let later = reissued.iter().find(|other| other.sequence > *sequence && other.key != *key);
        later.map(|later| later.index)
    }

    /// Keeps the two statements as evidence, if one key signed both and they do clash.
    fn record(
        &self,
        first: &SignedCheckpoint,
        second: &SignedCheckpoint,
        report: &mut Report,
    ) -> bool {
        let found = Conflict::find(self.replay.state.head.verifiers(), first, second, self.reader);
        found.map(|conflict| report.conflicts.push(conflict)).is_some()
    }
}
