//! Holding a ledger's timestamps against Bitcoin's headers.

use super::{check_clock, replay::Replay};
use crate::{
    anchor::Proof,
    audit::{Context, Report},
    evidence::Code,
    grade::{Bound, Existence},
    model::{Grade, Time},
};

/// What each proof shows, with the size of the log that it stamps.
pub(super) fn judge(
    replay: &Replay,
    context: &Context,
    report: &mut Report,
) -> Vec<(u64, Existence)> {
    let progress = crate::progress::bar(replay.stamps.len() as u64, "timestamps");
    let mut evidence = Vec::new();
    for (size, stamps) in &replay.stamps {
        let mut earliest = None::<(Time, u64)>;
        for stamp in &stamps.proofs {
            let Ok(proof) = Proof::parse(&stamp.proof.0) else { continue };
            let existence = context.existence(&proof, &stamp.headers);
            match &existence {
                Ok(bound) => {
                    earliest = earliest.into_iter().chain([(bound.time, stamp.index)]).min()
                }
                Err(finding) if finding.grade == Grade::Failed => {
                    report.findings.add(Code::StampSetAside.note(&finding.message).at(stamp.index))
                }
                Err(_) => {}
            }
            evidence.push((*size, Bound::kept(existence)));
        }
        if let Some((existed_by, index)) = earliest {
            report.count(["timestamp", "timestamps"], 1);
            check_clock(*size, stamps.dated, existed_by, Some(index), report);
        }
        progress.inc(1);
    }
    evidence
}
