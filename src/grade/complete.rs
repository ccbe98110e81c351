//! `complete`: nothing was dropped or stalled.

use super::{Deadline, Exemption, Findings, Outcome, QuestionFacts};
use crate::{
    evidence::{
        Claim::{self, Complete},
        Code, Finding,
    },
    model::{
        Time,
        time::{DAY, span},
    },
    record::{self, Oracle},
    season::SeasonState,
};

/// How long the operator has to publish scores, and then the board.
const SCORING_GRACE: i64 = DAY;
/// How long it has to lock, open or resolve a question once it can.
pub(super) const STEP_GRACE: i64 = 7 * DAY;
/// An arena that declares no deadline for an answer is overdue this long after the release.
const ROUND_GRACE: i64 = 14 * DAY;
/// The longest time from a manifest to a release that such an arena's word is taken for.
const MAX_ROUND: i64 = 90 * DAY;

pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    let now = facts.ledger.now;
    match next_step(facts) {
        Some((due, lacks)) if now > due => {
            let message = format!("it {lacks}, {} after {due}", span(now.since(due)));
            Outcome::short(Complete, Code::QuestionOverdue.unproven(message).at(facts.state.index))
        }
        _ => Outcome::proven(Complete).and(buried(facts)),
    }
}

/// A season's board must not lag behind its scores.
pub(super) fn season(id: &str, season: &SeasonState, now: Time) -> Outcome {
    match season.stale {
        Some(since) if now > since.plus(SCORING_GRACE) => {
            let message = format!("the board of {id} lacks the scores published since {since}");
            Outcome::short(Complete, Code::QuestionOverdue.unproven(message))
        }
        _ if season.has_questions() => Outcome::proven(Complete),
        _ => Outcome::excused(Complete, Exemption::NotYetDue),
    }
}

/// Another arena's round, which may still await its answer. The arena could move a release that it
/// does not stamp, so that cannot put the answer off for longer than the stamped manifest allows.
pub(crate) fn round(
    awaited: bool,
    release: &Deadline,
    manifest: Option<Time>,
    now: Time,
) -> Outcome {
    let latest = manifest.filter(|_| release.is_word()).map(|made| made.plus(MAX_ROUND));
    let release = latest.map_or(release.time, |latest| latest.min(release.time));
    if awaited && now > release.plus(ROUND_GRACE) {
        let message = format!("it has no answer, {} after it was due", span(now.since(release)));
        return Outcome::short(Complete, Code::QuestionOverdue.unproven(message));
    }
    Outcome::proven(Complete)
}

/// An item must be revealed, unless the auditor knows that its answer is still to come. The
/// author's own release does not count, since it could put a miss off for ever.
pub(crate) fn item(revealed: bool, auditors_release: Option<Time>, now: Time) -> Outcome {
    if revealed || auditors_release.is_some_and(|release| release >= now) {
        return Outcome::proven(Complete);
    }
    Outcome::short(Complete, Code::ItemUnrevealed.unproven("it is sealed and not revealed"))
}

/// The same for the outcome of a forecast that is revealed. Without one it would never be scored.
pub(crate) fn outcome(is_owed: bool, auditors_release: Option<Time>, now: Time) -> Outcome {
    if !is_owed || auditors_release.is_some_and(|release| release >= now) {
        return Outcome::proven(Complete);
    }
    Outcome::short(
        Complete,
        Code::ItemUnresolved.unproven("it is revealed, and has no outcome to score it by"),
    )
}

/// The finding of an audit in which there was nothing to grade but hashes.
pub(crate) fn empty(findings: &Findings) -> Option<Finding> {
    let mut made = Claim::ALL.into_iter().filter(|claim| findings.own_grade(*claim).is_some());
    let faultless = findings.list().iter().all(|finding| finding.code.claim().is_none());
    (faultless && made.all(|claim| claim == Claim::Intact))
        .then(|| Code::LedgerEmpty.unproven("it holds no question, release or sealed item yet"))
}

pub(crate) fn unrecorded() -> Outcome {
    Outcome::excused(Complete, Exemption::Unrecorded)
}

/// When the question's next step is overdue, and what it then lacks.
fn next_step(facts: &QuestionFacts) -> Option<(Time, &'static str)> {
    let state = facts.state;
    if state.is_finished() {
        return None;
    }
    let lock = state.question.lock;
    let opens = facts.opens().unwrap_or(lock);
    // A distant `resolve_by` must not let the operator sit on an answer.
    let latest = state.question.resolve_by;
    let resolve_by =
        answer_known(facts).map_or(latest, |known| latest.min(known.max(opens).plus(STEP_GRACE)));
    let answered = matches!(state.outcome(), Some(record::Outcome::Answer(_)));
    let steps = [
        (state.resolution.is_none(), resolve_by, "is not resolved"),
        (answered, resolve_by.plus(SCORING_GRACE), "has no published scores"),
        (state.manifest.is_none(), lock.plus(STEP_GRACE), "is not locked"),
        (!state.is_open(), opens.plus(STEP_GRACE), "is not opened"),
    ];
    let owed = steps.into_iter().filter(|(owed, ..)| *owed);
    owed.map(|(_, due, lacks)| (due, lacks)).min_by_key(|(due, _)| *due)
}

/// Since when the operator could have resolved the question. A panel's first vote is not enough.
fn answer_known(facts: &QuestionFacts) -> Option<Time> {
    let forced = facts.forced().is_some();
    let seen = facts.first_seen.filter(|_| forced || facts.question().feed().is_some());
    // A retrospective question's release is only a date that the operator chose.
    let disclosed = match &facts.question().oracle {
        Oracle::Key { id, .. } => {
            facts.ledger.state.head.answer_keys.get(id).and_then(|key| key.disclosed)
        }
        Oracle::Source(_) | Oracle::Panel | Oracle::Hand { .. } => None,
    };
    let known = seen.or(disclosed).or(forced.then_some(facts.question().release));
    known.into_iter().chain(facts.ledger.policy.release(&facts.question().id)).min()
}

/// Forecasts that were annulled without a manifest are never opened, so nobody can see what the
/// annulment changed. That is harmless only if the operator could not read them either.
fn buried(facts: &QuestionFacts) -> Option<Finding> {
    let opens = facts.opens()?;
    let (annulment, _) = facts.state.resolution.as_ref()?;
    let shut = facts.state.manifest.is_none() && facts.state.payload > 0;
    let early = facts.ledger.anchors.precedes(annulment.index, opens);
    (shut && !early && facts.ledger.now > opens).then(|| {
        let message = "it was annulled without a manifest, and is not shown to have been so \
             before its forecasts could be read";
        Code::OpeningWithheld.unproven(message).at(annulment.index)
    })
}
