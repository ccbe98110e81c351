//! The time before which a forecast must have existed, and whose word that time is. A deadline that
//! the audited party can set afterwards is that party's word, unless the auditor gives it.

use super::Policy;
use crate::{
    evidence::{Code, Finding},
    model::Time,
    record::{Feed, Oracle, Question, Sealed, Timing},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub(crate) time: Time,
    /// What a message calls it.
    pub(crate) name: &'static str,
    basis: Basis,
}

#[derive(Clone, Copy, Debug)]
enum Basis {
    /// The auditor gave it, or it was frozen in a log before any forecast was made.
    Checked,
    /// Whatever existed only from `from` on is in time on somebody's word, for this reason.
    Word { from: Time, why: &'static str },
}

impl Deadline {
    /// The release of a question that is frozen in a log.
    pub(crate) fn of_question(question: &Question, policy: &Policy) -> Self {
        let auditors = policy.release(&question.id);
        let declared = auditors.map_or(Self::declared(question.release), Self::given);
        // Markets and panels are about events, whatever the operator calls their timing.
        let about_an_event = question.price.is_some() || question.oracle == Oracle::Panel;
        if question.timing == Timing::OpenEnded || (about_an_event && auditors.is_none()) {
            return declared.on_word("the event may have been known before it was recorded");
        }
        declared
    }

    /// The same in a proof. That lacks the polls which show when an answer with no fixed period came.
    pub(crate) fn of_proved_question(question: &Question, policy: &Policy) -> Self {
        let deadline = Self::of_question(question, policy);
        let has_no_period = matches!(
            &question.oracle,
            Oracle::Hand { .. } | Oracle::Source(Feed { period: None, .. })
        );
        match policy.release(&question.id) {
            None if has_no_period => {
                deadline.on_word("only the whole ledger shows when its answer came out")
            }
            _ => deadline,
        }
    }

    /// The release of a question that comes with an entrant's own proof, and with no log.
    pub(crate) fn of_copied_question(question: &Question, policy: &Policy) -> Self {
        let deadline = Self::of_question(question, policy);
        match policy.release(&question.id) {
            Some(_) => deadline,
            None => deadline.on_word("the question and its release come from the prover alone"),
        }
    }

    /// The release of a round of an arena that stamps no release times.
    pub(crate) fn of_round(round: &str, stated: Time, policy: &Policy) -> Self {
        let why = "the arena does not stamp release times, so this one is only its word";
        policy.release(round).map_or(Self::declared(stated).on_word(why), Self::given)
    }

    /// The release of a personal ledger's item, if it has one.
    pub(crate) fn of_item(item: &Sealed, policy: &Policy) -> Option<Self> {
        let why = "its author chose the release time";
        let authors = item.release.map(|release| Self::declared(release).on_word(why));
        policy.item_release(item).map(Self::given).or(authors)
    }

    /// A release that is taken as it stands.
    pub(crate) fn declared(time: Time) -> Self {
        Self { time, name: "the declared release", basis: Basis::Checked }
    }

    /// This deadline, or the sign that the answer was out sooner.
    pub(crate) fn or_earlier(self, sign: Option<Time>, name: &'static str) -> Self {
        match sign {
            Some(time) if time < self.time => Self { time, name, ..self },
            _ => self,
        }
    }

    /// This deadline, or the time at which an item's author logged its outcome. That is by their own
    /// clock, which may be some minutes behind an authority's.
    pub(crate) fn or_at_outcome(self, logged: Option<Time>) -> Self {
        self.or_earlier(logged.map(|time| time.plus(5 * 60)), "five minutes past its outcome")
    }

    /// This deadline, where an amendment that the auditor has not accepted moved it from `frozen`.
    pub(super) fn amended_from(self, frozen: Time) -> Self {
        let why = "it is in time only for a release that the operator postponed";
        match self.basis {
            Basis::Checked => Self { basis: Basis::Word { from: frozen, why }, ..self },
            Basis::Word { .. } => self,
        }
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self.basis, Basis::Word { .. })
    }

    /// The finding, if something that existed by this time meets the deadline only on somebody's word.
    pub(super) fn word(&self, existed_by: Time) -> Option<Finding> {
        match self.basis {
            Basis::Checked => None,
            Basis::Word { from, why } => {
                (existed_by >= from).then(|| Code::EventTimeAttested.attested(why))
            }
        }
    }

    fn given(time: Time) -> Self {
        Self { time, name: "the release in your policy", basis: Basis::Checked }
    }

    pub(super) fn on_word(self, why: &'static str) -> Self {
        Self { basis: Basis::Word { from: Time::default(), why }, ..self }
    }
}
