//! Has each published loss and skill graded, and counts those that were re-derived.

use serde::{Deserialize, Serialize};

use super::Report;
use crate::{
    evidence::{Case, Entry},
    grade::{
        Outcome,
        scored::{self, Terms},
    },
};

/// How many published losses and skills were re-derived.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Matched {
    losses: u64,
    skills: u64,
}

impl Matched {
    /// Grades one entry of a case whose scores have been published. A wrong loss makes its skill
    /// wrong too, and is reported alone.
    pub(crate) fn compare(
        &mut self,
        case: &Case,
        entry: &Entry,
        terms: Terms,
    ) -> impl Iterator<Item = Outcome> + use<> {
        let loss = scored::loss(case, entry, terms);
        let loss_is_right = loss.as_ref().is_some_and(Outcome::is_proven);
        let skill = if loss_is_right { scored::skill(case, entry, terms) } else { None };
        self.losses += u64::from(loss_is_right);
        self.skills += u64::from(skill.as_ref().is_some_and(Outcome::is_proven));
        loss.into_iter().chain(skill)
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.losses += other.losses;
        self.skills += other.skills;
    }

    pub(crate) fn report(self, report: &mut Report) {
        report.losses += self.losses;
        report.count(["published loss re-derived", "published losses re-derived"], self.losses);
        report.count(["skill re-derived", "skills re-derived"], self.skills);
    }
}
