//! By what time something is shown to have existed, and what shows it.

use crate::{
    anchor::Judgement,
    evidence::{Code, Finding},
    model::{Grade, Time},
};

/// A bound, or why there is none.
pub(crate) type Existence = Result<Bound, Finding>;

/// A time by which something is shown to have existed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) time: Time,
    basis: Basis,
    /// What shows it, in words.
    pub(crate) shown_by: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Basis {
    /// The auditor's own headers, or their own clock.
    Checked,
    /// Somebody's word, which this code names.
    Word(Code),
}

/// The bounds on a log's prefixes, arranged so that the best for any record is found at once.
pub(crate) struct Timeline {
    /// By size, the best bounds at this size or a later one.
    best: Vec<(u64, Best)>,
    /// By size, why a stamp gives no bound.
    lacking: Vec<(u64, Finding)>,
}

#[derive(Clone, Default)]
struct Best {
    proven: Option<Bound>,
    any: Option<Bound>,
}

impl Bound {
    /// What a timestamp shows of bytes that it is known to cover. A path through a weak hash could
    /// have been prepared to fit two files, so it shows nothing.
    pub(crate) fn stamped(judgement: &Judgement) -> Existence {
        if judgement.weak_hash {
            let message = "its path to the block uses SHA-1 or RIPEMD-160";
            return Err(Code::StampWeakHash.unproven(message));
        }
        Self::stamped_by_any_hash(judgement)
    }

    /// The same for a lone `.ots` file, whose weak hash is reported beside its grade.
    pub(crate) fn stamped_by_any_hash(judgement: &Judgement) -> Existence {
        let Judgement { grade, code, message, anchor, .. } = judgement;
        let Some(anchor) = anchor else {
            let code = Code::named(code).unwrap_or(Code::HeaderUnavailable);
            return Err(code.graded(*grade.min(&Grade::Unproven), message));
        };
        let lone = if anchor.lone { ", by its own time plus the wider margin" } else { "" };
        Ok(Self {
            time: anchor.bound,
            basis: match grade {
                Grade::Proven => Basis::Checked,
                _ => Basis::Word(Code::HeaderAttested),
            },
            shown_by: format!("Bitcoin block {} ({}){lone}", anchor.height, anchor.block_hash),
        })
    }

    /// The same for a timestamp that an operator or an arena keeps. A calendar can answer falsely,
    /// and a block can lose a race, so a false path gives no bound and accuses nobody.
    pub(crate) fn kept(existence: Existence) -> Existence {
        existence.map_err(|why| Finding { grade: Grade::Unproven, ..why })
    }

    /// A witness's clock is its word, however much the auditor trusts it to keep one history.
    pub(crate) fn cosigned(time: Time) -> Self {
        let shown_by = "a quorum of witnesses".into();
        Self { time, basis: Basis::Word(Code::WitnessTime), shown_by }
    }

    /// An authority can be wrong, or lose its key, whichever root stands behind it.
    pub(super) fn by_authority(time: Time, name: &str) -> Self {
        let shown_by = format!("the time-stamp authority {name}");
        Self { time, basis: Basis::Word(Code::TokenTime), shown_by }
    }

    pub(crate) fn is_by_authority(&self) -> bool {
        self.basis == Basis::Word(Code::TokenTime)
    }

    pub(crate) fn held(time: Time) -> Self {
        Self { time, basis: Basis::Checked, shown_by: "the checkpoint that you held".into() }
    }

    pub(crate) fn grade(&self) -> Grade {
        match self.basis {
            Basis::Checked => Grade::Proven,
            Basis::Word(_) => Grade::Attested,
        }
    }

    /// The finding of a bound that is only somebody's word.
    pub(super) fn word(&self) -> Option<Finding> {
        let Basis::Word(code) = self.basis else { return None };
        Some(code.attested(format!("it existed by {}, going by {}", self.time, self.shown_by)))
    }
}

impl Timeline {
    /// Each piece of evidence is about the log's first so many records. Of two reasons why one size
    /// has no bound, the later is given.
    pub(crate) fn new(mut evidence: Vec<(u64, Existence)>) -> Self {
        evidence.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
        let mut timeline = Self { best: Vec::new(), lacking: Vec::new() };
        let mut best = Best::default();
        for (size, existence) in evidence {
            match existence {
                Ok(bound) => {
                    if bound.grade() == Grade::Proven {
                        keep_earlier(&mut best.proven, &bound);
                    }
                    keep_earlier(&mut best.any, &bound);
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
    pub(crate) fn bound(&self, record: u64, deadline: Time) -> Option<&Bound> {
        let Best { proven, any } = covering(&self.best, record)?;
        proven.as_ref().filter(|bound| bound.time < deadline).or(any.as_ref())
    }

    /// Whether a bound of any grade puts a record before `deadline`.
    pub(super) fn precedes(&self, record: u64, deadline: Time) -> bool {
        self.bound(record, deadline).is_some_and(|bound| bound.time < deadline)
    }

    /// The same bound, or why there is none.
    pub(crate) fn existence(&self, record: u64, deadline: Time) -> Existence {
        self.bound(record, deadline).cloned().ok_or_else(|| match covering(&self.lacking, record) {
            Some(why) => why.code.unproven(&why.message),
            None => Code::StampAbsent.unproven(format!("no valid stamp covers record {record}")),
        })
    }
}

/// What belongs to the smallest size that holds `record`.
fn covering<T>(by_size: &[(u64, T)], record: u64) -> Option<&T> {
    by_size.get(by_size.partition_point(|(size, _)| *size <= record)).map(|(_, found)| found)
}

fn keep_earlier(known: &mut Option<Bound>, bound: &Bound) {
    if known.as_ref().is_none_or(|known| bound.time <= known.time) {
        *known = Some(bound.clone());
    }
}
