//! The time before which a forecast must have existed, and whose word that time is.

use super::Policy;
use crate::{
    evidence::{Code, Finding},
    model::Time,
    record::{Question, Sealed, Timing},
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
    /// The audited party could have chosen it, for this reason.
    Word(&'static str),
}

impl Deadline {
    /// The release of a question that is frozen in a log.
    pub(crate) fn of_question(question: &Question, policy: &Policy) -> Self {
        let basis = match question.timing {
            Timing::OpenEnded => {
                Basis::Word("the event may have been known before it was recorded")
            }
            Timing::Scheduled | Timing::Retrospective => Basis::Checked,
        };
        Self { basis, ..Self::declared(policy.release(&question.id).unwrap_or(question.release)) }
    }

    /// The release of a round of an arena that stamps no release times.
    pub(crate) fn of_round(round: &str, stated: Time, policy: &Policy) -> Self {
        let why = "the arena does not stamp release times, so this one is only its word";
        Self::stated(policy.release(round), stated, why)
    }

    /// The release of a personal ledger's item, if it has one.
    pub(crate) fn of_item(item: &Sealed, policy: &Policy) -> Option<Self> {
        policy.item_release(item).or(item.release).map(Self::declared)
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

    /// The finding of a deadline that is only somebody's word.
    pub(super) fn word(&self) -> Option<Finding> {
        match self.basis {
            Basis::Checked => None,
            Basis::Word(why) => Some(Code::EventTimeAttested.attested(why)),
        }
    }

    /// The auditor's time if they gave one, and otherwise the audited party's.
    fn stated(auditors: Option<Time>, stated: Time, why: &'static str) -> Self {
        match auditors {
            Some(time) => Self::declared(time),
            None => Self { basis: Basis::Word(why), ..Self::declared(stated) },
        }
    }
}
