//! What a proof and some headers show about time, and how firmly.

use serde::{Deserialize, Serialize};

use super::{
    header::{self, Header, HeaderError, Network, RUN, Rule, Run},
    proof::Proof,
    source::{ChainSettings, HeaderSource},
    wire::Leaf,
};
use crate::model::{
    Grade, Time,
    time::{DAY, HOUR, span},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Judgement {
    pub(crate) grade: Grade,
    pub(crate) code: String,
    pub(crate) message: String,
    /// Present exactly when the grade is attested or proven.
    pub(crate) anchor: Option<Anchor>,
    /// The way to the anchor passes through SHA-1 or RIPEMD-160, so it could have been prepared to
    /// fit two files. The grade leaves this to the caller, whose code for it is `stamp-weak-hash`.
    pub(crate) weak_hash: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub(crate) height: u32,
    pub(crate) block_hash: String,
    /// The miner's word, and no bound.
    pub(crate) block_time: Time,
    /// The stamped bytes existed by this time.
    pub(crate) bound: Time,
    /// The bound rests on this block's time alone, with the wider margin.
    pub(crate) lone: bool,
}

/// Grades the claim that the proof's digest existed by some time. Whether that digest is the right
/// file's is for [`Proof::covers`] to say.
pub(crate) fn judge(
    proof: &Proof,
    supplied: &[Run],
    own: Option<&dyn HeaderSource>,
    settings: &ChainSettings,
    now: Time,
) -> Judgement {
    let case = Case { proof, supplied, own, settings, now };
    let (mut best, mut contradicted) = (None::<Judgement>, Vec::new());
    // One sound path is a proof whatever lies beside it, so the best grade counts, and among equals
    // the lowest height. It follows that a proof fails only if every block contradicts it.
    for height in proof.heights() {
        let judgement = case.at(height);
        let grade = judgement.grade;
        contradicted.extend((grade == Grade::Failed).then_some(height));
        if best.as_ref().is_none_or(|best| grade > best.grade) {
            best = Some(judgement);
        }
        if grade == Grade::Proven {
            break;
        }
    }
    let Some(mut best) = best else { return unanchored(proof, now) };
    if let Some(height) = contradicted.first().filter(|_| best.grade != Grade::Failed) {
        best.message += &format!("; its path to block {height} is wrong, and was set aside");
    }
    best
}

fn unanchored(proof: &Proof, now: Time) -> Judgement {
    if proof.pending().is_empty() {
        let message = "the proof names no Bitcoin block and awaits no calendar: stamp again";
        return unproven("stamp-unanchored", message.to_owned());
    }
    still_pending(proof, proof.promised_at(now), now)
}

/// For a proof that awaits a calendar, and has done so `since` then if that is known.
pub(crate) fn still_pending(proof: &Proof, since: Option<Time>, now: Time) -> Judgement {
    let calendars = proof.pending().join(", ");
    let message = match since.filter(|since| is_overdue(*since, now)) {
        Some(since) => format!(
            "the proof has held only a promise from {calendars} since {}: waiting will not help. \
             Upgrade it now; if no calendar completes it, it shows nothing",
            since.date()
        ),
        None => format!(
            "the proof holds only a promise from {calendars}: upgrade it once the calendar has \
             reached Bitcoin, which takes some hours"
        ),
    };
    unproven("stamp-pending", message)
}

/// Whether a calendar that made a promise at this time has had ample time to keep it.
pub(crate) fn is_overdue(promised: Time, now: Time) -> bool {
    now.since(promised) > 7 * DAY
}

struct Case<'a> {
    proof: &'a Proof,
    supplied: &'a [Run],
    own: Option<&'a dyn HeaderSource>,
    settings: &'a ChainSettings,
    now: Time,
}

impl Case<'_> {
    fn at(&self, height: u32) -> Judgement {
        if self.leaves(height).all(|leaf| leaf.message.len() != 32) {
            return mismatch(format!("the path to block {height} does not end in a Merkle root"));
        }
        let Some(own) = self.own else {
            let advice = "name a source of headers (--policy, --headers, --node or --online)";
            return self.by_supplied(height, advice);
        };
        let likely = self.supplied.iter().find(|run| run.height == height && run.is_full());
        let mut run = match likely.map_or_else(|| own.run(height), |run| own.run_like(run)) {
            Ok(run) => run,
            Err(error) => return self.by_supplied(height, &error.to_string()),
        };
        let source = own.describe();
        let Some(first) = run.headers.first() else {
            return self.by_supplied(height, &format!("it is not in {source}"));
        };
        if self.leaf_for(height, first).is_none() {
            // Real work on a matching block shows an honest stamp that lost a race.
            if self.by_supplied(height, "").grade == Grade::Attested {
                let message = format!(
                    "the proof leads to a well-mined block that is not block {height} in {source}, \
                     so probably to one that lost a race: upgrade the proof or stamp again"
                );
                return unproven("header-stale", message);
            }
            return mismatch(format!("the proof does not lead to block {height} in {source}"));
        }
        run.headers.truncate(run.headers.iter().take_while(|h| !self.is_future(h)).count());
        self.anchored(&run, Grade::Proven, &source).unwrap_or_else(|| {
            let message = format!("block {height} is dated after the time of this check");
            unproven("header-unavailable", message)
        })
    }

    /// Judges by headers that are not the auditor's. They never contradict a proof, since a header
    /// does not state its height and may be a stale block's.
    fn by_supplied(&self, height: u32, why: &str) -> Judgement {
        let runs = self.supplied.iter().filter(|run| run.height == height);
        let judgements = runs.filter_map(|run| {
            if self.leaf_for(height, run.headers.first()?).is_none() {
                let what = format!("the header supplied for block {height} is not the proof's");
                return Some(unproven("header-mismatch", what));
            }
            match self.check_supplied(run) {
                Ok(()) => self.anchored(run, Grade::Attested, "supplied headers"),
                Err(cause) => Some(unproven("header-low-work", cause)),
            }
        });
        let rank =
            |each: &Judgement| (each.grade, each.anchor.as_ref().map(|a| (!a.lone, a.bound)));
        let mut best = judgements.max_by_key(rank).unwrap_or_else(|| {
            unproven("header-unavailable", format!("no header for block {height}"))
        });
        best.message += &match best.grade {
            Grade::Attested => format!("; the block is not checked against the best chain: {why}"),
            _ => format!(": {why}"),
        };
        best
    }

    fn check_supplied(&self, run: &Run) -> Result<(), String> {
        let (height, least) = (run.height, self.settings.min_work_bits);
        let refuse = |cause: &str| Err(format!("the headers supplied for block {height} {cause}"));
        if self.settings.network == Network::Regtest {
            return refuse("are of a test chain, which anyone can make");
        }
        let too_little = format!("show less than 2^{least} hashes of work each");
        match run.check(Network::Mainnet) {
            Err(HeaderError::Broken { rule: Rule::Cheap, .. }) => {
                return refuse("show too little work for mainnet, as a test chain's do");
            }
            Err(error) => return refuse(&format!("are invalid ({error})")),
            Ok(()) if run.headers.iter().any(|header| header.work_bits() < least) => {
                return refuse(&too_little);
            }
            Ok(()) => {}
        }
        let times = || run.headers.iter().map(Header::time);
        let spread = times().max().zip(times().min()).map(|(last, first)| last.since(first));
        if spread > Some(DAY) || run.headers.iter().any(|header| self.is_future(header)) {
            return refuse("are dated in the future or more than a day apart");
        }
        Ok(())
    }

    fn anchored(&self, run: &Run, grade: Grade, source: &str) -> Option<Judgement> {
        let (height, first) = (run.height, run.headers.first()?);
        let weak_hash = self.leaf_for(height, first)?.weak;
        let full = run.headers.first_chunk::<RUN>();
        let (time, minutes, basis) = match full {
            Some(headers) => (
                header::median(headers.each_ref().map(Header::time)),
                self.settings.margin_minutes,
                "the median time of it and the next ten",
            ),
            None => (first.time(), self.settings.lone_margin_minutes, "this one block's time"),
        };
        let margin = i64::from(minutes) * 60;
        let (bound, margin) = (time.plus(margin), span(margin));
        let message =
            format!("existed by {bound}: block {height} in {source}, by {basis} plus {margin}");
        let (block_hash, block_time, lone) = (first.block_hash(), first.time(), full.is_none());
        let anchor = Some(Anchor { height, block_hash, block_time, bound, lone });
        let code = if grade == Grade::Proven { "stamp-confirmed" } else { "header-attested" };
        Some(Judgement { grade, code: code.to_owned(), message, anchor, weak_hash })
    }

    fn leaves(&self, height: u32) -> impl Iterator<Item = &Leaf> {
        self.proof.leaves().iter().filter(move |leaf| leaf.attestation.height() == Some(height))
    }

    fn leaf_for(&self, height: u32, header: &Header) -> Option<&Leaf> {
        let matching = self.leaves(height).filter(|leaf| leaf.message == header.merkle_root());
        matching.min_by_key(|leaf| leaf.weak)
    }

    /// No node would accept this header yet.
    fn is_future(&self, header: &Header) -> bool {
        header.time() > self.now.plus(2 * HOUR)
    }
}

fn unproven(code: &str, message: String) -> Judgement {
    let code = code.to_owned();
    Judgement { grade: Grade::Unproven, code, message, anchor: None, weak_hash: false }
}

fn mismatch(message: String) -> Judgement {
    Judgement { grade: Grade::Failed, ..unproven("stamp-mismatch", message) }
}
