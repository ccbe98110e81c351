//! What the outcomes of all subjects add up to: a grade for each claim, and the verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Exemption, Outcome, Policy, Standing};
use crate::{
    evidence::{Claim, Code, Finding},
    model::{Grade, Verdict},
};

/// Everything that an audit has found so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    list: Vec<Finding>,
    claims: BTreeMap<Claim, Tally>,
}

/// The outcomes of one claim.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Tally {
    passed: u64,
    lowest: Option<Grade>,
    /// Whether one of the subjects that the audit is about has a grade.
    made: bool,
    excused: BTreeSet<Exemption>,
}

impl Findings {
    /// Adds a note, or a fault that a reader met on its way.
    pub(crate) fn add(&mut self, finding: Finding) {
        if let Some(claim) = finding.code.claim() {
            self.tally(claim).lower(finding.grade.min(Grade::Attested));
        }
        self.list.push(finding);
    }

    pub(crate) fn add_all(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }

    pub(crate) fn record(&mut self, outcome: Outcome) {
        let grade = outcome.grade();
        let tally = self.tally(outcome.claim);
        grade.into_iter().for_each(|grade| tally.lower(grade));
        match outcome.standing {
            Standing::Proven(checks) => tally.passed += checks.get(),
            Standing::NotClaimed(exemption) => _ = tally.excused.insert(exemption),
            Standing::Short(first, more) => self.add_all([first].into_iter().chain(more)),
        }
    }

    /// For claims whose checks were never reached, because of a fault that is reported once.
    pub(crate) fn leave_unproven(&mut self, claims: &[Claim]) {
        claims.iter().for_each(|claim| self.tally(*claim).lower(Grade::Unproven));
    }

    /// Takes in the findings on what a ledger holds beside its seasons. They can lower a claim, but
    /// cannot lend the seasons one that those do not make.
    pub(crate) fn absorb_beside(&mut self, mut other: Self) {
        for tally in other.claims.values_mut() {
            tally.made = false;
            tally.excused.retain(|why| why.leaves_a_hole());
        }
        self.absorb(other);
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.list.extend(other.list);
        for (claim, theirs) in other.claims {
            let ours = self.tally(claim);
            ours.passed += theirs.passed;
            ours.lowest = ours.lowest.into_iter().chain(theirs.lowest).min();
            ours.made |= theirs.made;
            ours.excused.extend(theirs.excused);
        }
    }

    /// Failed if anything failed; verified only if every claim made reaches its required grade.
    pub(crate) fn verdict(&self, policy: &Policy) -> Verdict {
        if self.claims.values().any(|tally| tally.lowest == Some(Grade::Failed)) {
            Verdict::Failed
        } else if Claim::ALL.into_iter().any(|claim| self.falls_short(claim, policy)) {
            Verdict::Incomplete
        } else {
            Verdict::Verified
        }
    }

    /// Whether a claim is below its required grade, or is required by name and not made.
    pub(crate) fn falls_short(&self, claim: Claim, policy: &Policy) -> bool {
        match self.grade(claim) {
            Some(grade) => grade < policy.required(claim),
            None => {
                claim == Claim::Intact
                    || policy.require.contains_key(&claim)
                    || self.lowest(claim).is_some_and(|grade| grade < policy.required(claim))
            }
        }
    }

    /// The grade of a claim, or `None` if it is not made.
    pub(crate) fn grade(&self, claim: Claim) -> Option<Grade> {
        Some(self.own_grade(claim)?.min(self.support(claim)))
    }

    /// The grade that a claim's own checks give, before its inputs are considered.
    pub(crate) fn own_grade(&self, claim: Claim) -> Option<Grade> {
        let tally = self.claims.get(&claim)?;
        let whole = tally.made && !tally.excused.iter().any(|why| why.leaves_a_hole());
        tally.lowest.filter(|lowest| whole || *lowest < Grade::Attested)
    }

    /// The weightiest reason for which some subject was excused from a claim.
    pub(crate) fn exemption(&self, claim: Claim) -> Option<Exemption> {
        self.claims.get(&claim)?.excused.first().copied()
    }

    /// Findings and notes.
    pub(crate) fn list(&self) -> &[Finding] {
        &self.list
    }

    /// To reword them, which changes no grade.
    pub(crate) fn messages(&mut self) -> impl Iterator<Item = &mut String> {
        self.list.iter_mut().map(|finding| &mut finding.message)
    }

    /// Only a note can be dropped, since it changes no grade.
    pub(crate) fn drop_notes(&mut self, codes: &[Code]) {
        self.list.retain(|each| each.code.claim().is_some() || !codes.contains(&each.code));
    }

    pub(crate) fn passed(&self) -> u64 {
        self.claims.values().map(|tally| tally.passed).sum()
    }

    /// Puts the gravest first.
    pub(crate) fn sort(&mut self) {
        let order =
            |f: &Finding| (f.grade, f.code, f.question.clone(), f.entrant.clone(), f.record);
        self.list.sort_by_cached_key(order);
    }

    /// The weakest of the claims that `claim` rests on. A failed one leaves it without support, but
    /// does not itself contradict it.
    fn support(&self, claim: Claim) -> Grade {
        use Claim::*;
        let inputs: &[Claim] = match claim {
            Intact => &[],
            Scored => &[Intact, Authored, Complete, Extracted],
            Authored | Timely | Blind | Unique | Complete | Extracted => &[Intact],
        };
        let grades = inputs.iter().filter_map(|input| self.lowest(*input));
        grades.fold(Grade::Proven, Grade::min).max(Grade::Unproven)
    }

    fn lowest(&self, claim: Claim) -> Option<Grade> {
        self.claims.get(&claim)?.lowest
    }

    fn tally(&mut self, claim: Claim) -> &mut Tally {
        self.claims.entry(claim).or_default()
    }
}

impl Extend<Outcome> for Findings {
    fn extend<I: IntoIterator<Item = Outcome>>(&mut self, outcomes: I) {
        outcomes.into_iter().for_each(|outcome| self.record(outcome));
    }
}

impl Tally {
    fn lower(&mut self, grade: Grade) {
        self.lowest = Some(self.lowest.map_or(grade, |lowest| lowest.min(grade)));
        self.made = true;
    }
}
