//! `timely`: each forecast existed before its answer.

use super::{
    Deadline, Exemption, Existence, FirstReleases, LedgerFacts, Outcome, QuestionFacts,
    complete::STEP_GRACE,
};
use crate::{
    evidence::{Claim::Timely, Code},
    model::{Grade, Time, Verdict, time::span},
    record::Timing::Retrospective,
};

/// What an item's or a proof's timestamp shows, and why that may be no claim of `timely`.
pub(crate) struct Timeliness {
    bound: Outcome,
    excuse: Option<Outcome>,
}

/// How one entrant's forecasts for one round reached a repository's main branch. Each text gives the particulars.
pub(crate) enum Filing {
    InTime,
    Late(String),
    Edited(String),
    /// It met a deadline that lies after its answer.
    AfterTheAnswer(String),
    Undated(String),
}

/// The rule itself: a bound strictly before the deadline, and no stronger than either of them.
pub(crate) fn before(existed: Existence, deadline: &Deadline) -> Outcome {
    let Deadline { time, name, .. } = *deadline;
    let word = deadline.word(existed.as_ref().map_or(Time::default(), |bound| bound.time));
    let outcome = match existed {
        Ok(bound) if bound.time >= time => {
            let message = format!(
                "it is shown to exist only by {}, {} after {name} ({time})",
                bound.time,
                span(bound.time.since(time))
            );
            Outcome::short(Timely, Code::StampAfterRelease.unproven(message))
        }
        existed => stamped(existed),
    };
    outcome.and(word)
}

/// For a first release or a lone file, of which no more is claimed than that it has a bound.
pub(crate) fn stamped(existed: Existence) -> Outcome {
    match existed {
        Ok(bound) => Outcome::proven(Timely).and(bound.word()),
        Err(why) => Outcome::short(Timely, why),
    }
}

/// A manifest that says when it was made is late by its own word, whatever its timestamp shows.
pub(crate) fn manifest(made: Time, existed: Existence, deadline: &Deadline) -> Outcome {
    let Deadline { time, name, .. } = *deadline;
    if made < time {
        return before(existed, deadline);
    }
    let message = format!("its manifest was made at {made}, after {name} ({time})");
    Outcome::short(Timely, Code::StampAfterRelease.unproven(message)).and(existed.err())
}

/// Nothing is scored on an annulled question, so nothing is claimed of its forecasts.
pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    if facts.is_annulled() && facts.question().timing != Retrospective {
        return Outcome::excused(Timely, Exemption::Annulled);
    }
    forecasts(facts)
}

/// A question's forecasts, whether or not they came to be scored.
pub(crate) fn forecasts(facts: &QuestionFacts) -> Outcome {
    if facts.question().timing == Retrospective {
        return Outcome::excused(Timely, Exemption::Retrospective);
    }
    let deadline = facts.deadline();
    let Some(mark) = facts.state.manifest else {
        // Until there is a manifest, a forecast of the known answer would still be admitted.
        if !facts.ledger.has_passed(deadline.time) {
            return not_yet_due();
        }
        let message =
            format!("it has no manifest, and {} ({}) has passed", deadline.name, deadline.time);
        return Outcome::short(
            Timely,
            Code::StampAfterRelease.unproven(message).at(facts.state.index),
        );
    };
    let existed = facts.ledger.anchors.existence(mark.index, deadline.time);
    manifest(mark.time, existed, &deadline).at(mark.index)
}

/// A sealed item. One that names no release needs a bound all the same, but has come before nothing.
pub(crate) fn item(existed: Existence, deadline: Option<&Deadline>) -> Timeliness {
    match deadline {
        Some(deadline) => Timeliness { bound: before(existed, deadline), excuse: None },
        None => Timeliness {
            bound: stamped(existed),
            excuse: Some(Outcome::excused(Timely, Exemption::NoDeadline)),
        },
    }
}

/// The first releases that one snapshot gave. A season does not wait for Bitcoin, so those of its
/// sources are given a week. It may also end within that week, and then never log their stamps.
pub(super) fn releases(releases: &FirstReleases, ledger: &LedgerFacts) -> Outcome {
    let FirstReleases { name, first, periods, serves_a_question, follows_a_lock, .. } = releases;
    let due = first.seen.plus(STEP_GRACE);
    let ended_in_time = *follows_a_lock && ledger.state.head.time < due;
    if (*serves_a_question && !ledger.has_passed(due)) || ended_in_time {
        return not_yet_due();
    }
    let outcome = stamped(ledger.anchors.existence(first.index, Time::MAX)).covering(*periods);
    outcome.map(|mut finding| {
        finding.message = format!("{name}: {}", finding.message);
        finding
    })
}

/// A commit's date is its host's word, and a merge can lag its pull request. So a late one accuses
/// nobody. `None` for a filing that was in time, which [`by_commits`] grades with all the others.
pub(crate) fn filed(filing: Filing) -> Option<Outcome> {
    let finding = match filing {
        Filing::InTime => return None,
        Filing::Late(message) => Code::FiledLate.unproven(message),
        Filing::Edited(message) => Code::EditedAfterDeadline.unproven(message),
        Filing::AfterTheAnswer(message) => Code::StampAfterRelease.unproven(message),
        Filing::Undated(message) => Code::StampAbsent.unproven(message),
    };
    Some(Outcome::short(Timely, finding))
}

/// What commits can show at best.
pub(crate) fn by_commits(message: String) -> Outcome {
    Outcome::short(Timely, Code::CommitTime.attested(message))
}

pub(crate) fn not_yet_due() -> Outcome {
    Outcome::excused(Timely, Exemption::NotYetDue)
}

/// The verdict on a lone `.ots` or `.tsr` file, of which nothing else is claimed.
pub(crate) fn lone_file(existed: Existence) -> Verdict {
    let outcome = stamped(existed);
    // A proof for other bytes is a fault of `intact`, and fails the file all the same.
    match outcome.findings().map(|finding| finding.grade).chain(outcome.grade()).min() {
        Some(Grade::Proven | Grade::Attested) => Verdict::Verified,
        Some(Grade::Unproven) | None => Verdict::Incomplete,
        Some(Grade::Failed) => Verdict::Failed,
    }
}

impl Timeliness {
    pub(crate) fn grade(&self) -> Option<Grade> {
        self.bound.grade().filter(|grade| self.excuse.is_none() || *grade < Grade::Attested)
    }

    pub(super) fn on(self, question: &str) -> Self {
        Self { bound: self.bound.on(question), ..self }
    }

    pub(super) fn outcomes(self) -> impl Iterator<Item = Outcome> {
        [self.bound].into_iter().chain(self.excuse)
    }
}

impl From<Outcome> for Timeliness {
    fn from(bound: Outcome) -> Self {
        Self { bound, excuse: None }
    }
}
