//! Facts and the auditor's policy, turned into grades. Ledgers, proof files and other arenas all go
//! through these rules, one file for each claim. Nothing here reads a file, a clock or the network.
//!
//! A reader can lower a grade from anywhere, by adding a finding. It cannot raise one: that takes
//! an [`Outcome`], which only a rule in this folder can make.

pub(crate) mod authored;
pub(crate) mod blind;
pub(crate) mod bound;
pub(crate) mod complete;
mod deadline;
pub(crate) mod extracted;
mod findings;
mod history;
pub(crate) mod intact;
mod next_release;
mod picked;
mod policy;
pub(crate) mod scored;
mod subject;
pub(crate) mod timely;
pub(crate) mod token;
pub(crate) mod unique;
pub(crate) mod unused;

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

pub use self::policy::Policy;
#[cfg(test)]
pub(crate) use self::policy::Witnesses;
pub(crate) use self::{
    bound::{Bound, Existence, Timeline},
    deadline::Deadline,
    findings::Findings,
    policy::{Accepted, Requirement},
    subject::*,
};
use crate::{
    evidence::{Claim, Finding},
    model::Grade,
};

/// What one rule makes of one claim about one subject. It has no default, so silence is no outcome.
#[must_use]
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    claim: Claim,
    standing: Standing,
}

#[derive(Clone, Debug)]
enum Standing {
    /// This many checks passed.
    Proven(NonZeroU64),
    /// At least one thing stands against the claim.
    Short(Finding, Vec<Finding>),
    NotClaimed(Exemption),
}

/// Why a claim is not made of a subject, from the weightiest reason on. `specs/findings.md` lists these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exemption {
    /// Forecasts are not sealed, so somebody could read them early.
    OpenSeason,
    /// The answer was out before the question was asked.
    Retrospective,
    /// A sealed item names no release that it could have come before.
    NoDeadline,
    /// Another arena's files keep no record that the claim could be checked against.
    Unrecorded,
    NotYetDue,
    Annulled,
}

impl Exemption {
    /// Whether the subject counts towards results without the claim. The claim is then not made of
    /// the whole, however well it holds of the other subjects.
    fn leaves_a_hole(self) -> bool {
        match self {
            Self::OpenSeason | Self::Retrospective | Self::NoDeadline | Self::Unrecorded => true,
            Self::NotYetDue | Self::Annulled => false,
        }
    }
}

impl Outcome {
    /// This outcome, with more that stands against it.
    pub(crate) fn and(self, findings: impl IntoIterator<Item = Finding>) -> Self {
        findings.into_iter().fold(self, |Self { claim, standing }, finding| match standing {
            Standing::Short(first, mut more) => {
                more.push(finding);
                Self { claim, standing: Standing::Short(first, more) }
            }
            Standing::Proven(_) | Standing::NotClaimed(_) => Self::short(claim, finding),
        })
    }

    /// Names a record in each finding that names none yet.
    pub(crate) fn at(self, record: u64) -> Self {
        self.map(|finding| Finding { record: finding.record.or(Some(record)), ..finding })
    }

    pub(crate) fn on(self, question: &str) -> Self {
        self.map(|finding| finding.on(question))
    }

    pub(crate) fn by(self, entrant: &str) -> Self {
        self.map(|finding| finding.by(entrant))
    }

    /// `None` if the claim is not made. A fault that belongs to another claim leaves this one
    /// without support, but does not contradict it.
    pub(crate) fn grade(&self) -> Option<Grade> {
        let bearing = |finding: &Finding| match finding.code.claim() {
            Some(claim) if claim == self.claim => finding.grade,
            _ => finding.grade.clamp(Grade::Unproven, Grade::Attested),
        };
        match &self.standing {
            Standing::Proven(_) => Some(Grade::Proven),
            Standing::Short(..) => self.findings().map(bearing).min(),
            Standing::NotClaimed(_) => None,
        }
    }

    pub(crate) fn is_proven(&self) -> bool {
        matches!(self.standing, Standing::Proven(_))
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        let (first, more) = match &self.standing {
            Standing::Short(first, more) => (Some(first), &more[..]),
            Standing::Proven(_) | Standing::NotClaimed(_) => (None, &[][..]),
        };
        first.into_iter().chain(more)
    }

    fn proven(claim: Claim) -> Self {
        Self { claim, standing: Standing::Proven(NonZeroU64::MIN) }
    }

    fn short(claim: Claim, finding: Finding) -> Self {
        Self { claim, standing: Standing::Short(finding, Vec::new()) }
    }

    fn excused(claim: Claim, exemption: Exemption) -> Self {
        Self { claim, standing: Standing::NotClaimed(exemption) }
    }

    /// For one check that covers several things at once. It changes only the count in a report.
    fn covering(mut self, things: u64) -> Self {
        if let Standing::Proven(checks) = &mut self.standing {
            *checks = NonZeroU64::new(things).unwrap_or(*checks);
        }
        self
    }

    fn map(self, change: impl Fn(Finding) -> Finding) -> Self {
        let standing = match self.standing {
            Standing::Short(first, more) => {
                Standing::Short(change(first), more.into_iter().map(&change).collect())
            }
            unchanged => unchanged,
        };
        Self { claim: self.claim, standing }
    }
}
