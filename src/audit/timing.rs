//! What timestamps and witnesses show about when a record existed.

use super::Context;
use crate::{
    anchor::{Judgement, Proof, Run, judge},
    evidence::{Code, Finding},
    model::{Grade, Time, time::span},
};

/// A time by which something is shown to have existed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) time: Time,
    pub(crate) grade: Grade,
    /// What shows it, in words.
    pub(crate) basis: String,
    /// The cause to give if this is only attested.
    pub(crate) code: Code,
}

/// Judges a proof whose digest is known to be the right one.
pub(crate) fn bound(proof: &Proof, supplied: &[Run], context: &Context) -> Result<Bound, Finding> {
    let judgement =
        judge(proof, supplied, context.headers, &context.policy.bitcoin, context.options.now);
    let Judgement { grade, code, message, anchor, weak_hash } = judgement;
    match anchor {
        Some(_) if weak_hash => {
            Err(Code::StampWeakHash.unproven("its path to the block uses SHA-1 or RIPEMD-160"))
        }
        Some(anchor) => {
            let lone = if anchor.lone { ", by its own time plus the wider margin" } else { "" };
            let basis = format!("Bitcoin block {} ({}){lone}", anchor.height, anchor.block_hash);
            Ok(Bound { time: anchor.bound, grade, basis, code: Code::HeaderAttested })
        }
        None => Err(Code::named(&code).unwrap_or(Code::HeaderUnavailable).graded(grade, message)),
    }
}

impl Bound {
    /// Nothing if this proves that the thing existed before `deadline`, which is called `what`.
    pub(crate) fn before(&self, deadline: Time, what: &str, late: Code) -> Option<Finding> {
        let (time, basis, gap) = (self.time, &self.basis, span(deadline.since(self.time)));
        match self.grade {
            _ if time >= deadline => Some(late.unproven(format!(
                "it is shown to exist only by {time}, {gap} after {what} ({deadline})"
            ))),
            Grade::Proven => None,
            grade => Some(self.code.graded(
                grade,
                format!("it existed by {time}, {gap} before {what}, going by {basis}"),
            )),
        }
    }
}

/// The bounds on a log's prefixes, arranged so that the best for any record is found at once.
#[derive(Default)]
pub(super) struct Timeline {
    /// By size: the earliest proven bound and the earliest of any grade, at this size or later.
    best: Vec<(u64, [Option<Bound>; 2])>,
    /// By size: why a stamp gives no bound.
    lacking: Vec<(u64, Finding)>,
}

impl Timeline {
    pub(super) fn new(mut evidence: Vec<(u64, Result<Bound, Finding>)>) -> Self {
        evidence.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
        let (mut timeline, mut best) = (Self::default(), [None::<Bound>, None]);
        for (size, outcome) in evidence {
            match outcome {
                Ok(bound) => {
                    for slot in &mut best[usize::from(bound.grade != Grade::Proven)..] {
                        if slot.as_ref().is_none_or(|known| bound.time <= known.time) {
                            *slot = Some(bound.clone());
                        }
                    }
                    timeline.best.push((size, best.clone()));
                }
                Err(finding) => timeline.lacking.push((size, finding)),
            }
        }
        timeline.best.reverse();
        timeline.lacking.reverse();
        timeline
    }

    /// The best-graded bound on a record that precedes `deadline`, or else its earliest.
    pub(super) fn bound(&self, index: u64, deadline: Time) -> Option<&Bound> {
        let (_, [proven, any]) =
            self.best.get(self.best.partition_point(|(size, _)| *size <= index))?;
        proven.as_ref().filter(|bound| bound.time < deadline).or(any.as_ref())
    }

    /// Nothing if the record is proven to precede `deadline`.
    pub(super) fn before(
        &self,
        index: u64,
        deadline: Time,
        what: &str,
        late: Code,
    ) -> Option<Finding> {
        if let Some(bound) = self.bound(index, deadline) {
            return bound.before(deadline, what, late);
        }
        Some(match self.lacking.get(self.lacking.partition_point(|(size, _)| *size <= index)) {
            // A stamp that fails is reported once, and leaves what it covers unproven.
            Some((_, why)) if why.grade != Grade::Failed => why.code.unproven(&why.message),
            _ => Code::StampAbsent.unproven(format!("no valid stamp covers record {index}")),
        })
    }
}
