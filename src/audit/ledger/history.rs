//! Holding the log against other checkpoints: the auditor's, the witnesses', and those in receipts.

use super::{check_clock, replay::Replay};
use crate::{
    audit::{Context, Report},
    evidence::{Code, Finding},
    grade::{Bound, Existence, intact},
    log::{Reader, SignedCheckpoint, conflict::Conflict},
    model::{Grade, Time},
    record::{Receipt, stream},
};

/// Returns, for each size that somebody independent saw, the time by which they saw it.
pub(super) fn check(
    reader: &Reader,
    signed: &SignedCheckpoint,
    replay: &Replay,
    context: &Context,
    report: &mut Report,
) -> Vec<(u64, Existence)> {
    let history = History { reader, signed, replay };
    let (mut fixed, held) = (Vec::new(), &context.options.held);
    // A checkpoint that the ledger keeps comes with its record, and with the date of its last one.
    let mut saw = |checkpoint: &SignedCheckpoint,
                   kept: Option<(u64, Time)>,
                   bound: Bound,
                   report: &mut Report| {
        let size = checkpoint.checkpoint.size;
        let dated = kept.map_or_else(
            || stream::one(reader, size.saturating_sub(1)).map(|last| last.time),
            |(_, dated)| Ok(dated),
        );
        match dated {
            Ok(dated) => check_clock(size, dated, bound.time, kept.map(|(index, _)| index), report),
            Err(gap) => report.findings.add(Code::FileUnreadable.unproven(gap.to_string())),
        }
        fixed.push((size, Ok(bound)));
    };
    let kept = replay
        .cosigned
        .iter()
        .map(|(index, checkpoint, dated)| (Some((*index, *dated)), checkpoint));
    for (kept, checkpoint) in
        kept.chain([(None, signed)]).chain(held.iter().map(|(checkpoint, _)| (None, checkpoint)))
    {
        match (history.extends(checkpoint, report), context.policy.witnesses.cosigned(checkpoint)) {
            (Ok(()), Some(time)) => saw(checkpoint, kept, Bound::cosigned(time), report),
            (Ok(()), None) => {}
            // The ledger's own checkpoint has a check of its own.
            (Err(_), _) if std::ptr::eq(checkpoint, signed) => {}
            (Err(finding), _) => {
                report.findings.add(Finding { record: kept.map(|(index, _)| index), ..finding })
            }
        }
    }
    for (place, (checkpoint, time)) in held.iter().enumerate() {
        if reader.at(checkpoint.checkpoint.size).is_ok_and(|ours| ours == checkpoint.checkpoint) {
            if let Some(time) = *time {
                saw(checkpoint, None, Bound::held(time), report);
            }
        }
        // Two checkpoints beyond the ledger's end can still contradict each other.
        for (other, _) in
            held[..place].iter().filter(|(other, _)| other.checkpoint.size > reader.size())
        {
            if history.record(checkpoint, other, report) {
                report.findings.add(Code::HistoryRewritten.failed(format!(
                    "two checkpoints of size {} have different roots",
                    other.checkpoint.size
                )));
            }
        }
    }
    context.options.receipts.iter().for_each(|receipt| history.check_receipt(receipt, report));
    fixed
}

struct History<'a> {
    reader: &'a Reader,
    signed: &'a SignedCheckpoint,
    replay: &'a Replay,
}

impl History<'_> {
    fn is_ours(&self, checkpoint: &SignedCheckpoint) -> bool {
        let head = &self.replay.state.head;
        checkpoint.checkpoint.origin == head.origin
            && head.verifiers().any(|key| checkpoint.is_signed_by(&key))
    }

    fn extends(&self, other: &SignedCheckpoint, report: &mut Report) -> Result<(), Finding> {
        let (size, ours) = (other.checkpoint.size, self.reader.size());
        if !self.is_ours(other) {
            return Err(Code::LogKeyMismatch.unproven(format!(
                "the checkpoint of size {size} is not signed by this ledger's key"
            )));
        }
        if size > ours {
            return Err(Code::LogTruncated
                .unproven(format!("it has {ours} records, and its key has signed for {size}")));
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
            let message = format!(
                "the receipt for record {index} is damaged, or not signed by this ledger's key"
            );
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
            Ok(()) => Code::ReceiptHonoured.note(format!(
                "sequence number {} is in the ledger as receipted",
                submission.sequence
            )),
        };
        report.findings.add(finding.on(&submission.question).by(&submission.entrant).at(index));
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
