//! Published losses and skills against the re-derived ones.

use crate::{
    evidence::{Case, Claim, Code, Entry, Finding, Findings, Role},
    model::number::decimal,
};

/// How a published figure is held against a derived one.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms<'a> {
    /// The publisher's arithmetic may differ in the last bits, and so round the other way.
    pub(super) foreign: bool,
    /// Why a wrong loss would be no accusation.
    pub(super) loss_doubt: Option<&'a str>,
    /// Why the reference behind the skills is not certain.
    pub(super) skill_doubt: Option<&'a str>,
}

/// How many published losses and skills were re-derived.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Matched {
    pub(super) losses: u64,
    pub(super) skills: u64,
}

impl Matched {
    pub(super) fn add(&mut self, other: Self) {
        (self.losses, self.skills) = (self.losses + other.losses, self.skills + other.skills);
    }

    pub(super) fn report(self, report: &mut super::Report) {
        report.count(["published loss re-derived", "published losses re-derived"], self.losses);
        report.count(["skill re-derived", "skills re-derived"], self.skills);
    }
}

/// Checks one entry of a scored case whose scores have been published.
pub(super) fn entry(case: &Case, entry: &Entry, terms: Terms, findings: &mut Findings) -> Matched {
    let mut matched = Matched::default();
    let mut add = |finding: Finding| findings.add(finding.on(&case.id).by(&entry.entrant));
    let shown = |value: f64| decimal(case.rounded(value));
    let agrees = |derived: f64, published: f64| {
        let unit = (0..case.precision.unwrap_or(12)).fold(1.0, |unit, _| unit / 10.0);
        let near = (derived - published).abs() <= 0.500_01 * unit + 1e-11 * derived.abs();
        let exact = crate::model::Number::saturating(case.rounded(derived)).get() == published;
        exact || (terms.foreign && near && case.rounded(published) == published)
    };
    match (entry.loss, entry.published_loss) {
        (Some(derived), Some(published)) if agrees(derived, published) => matched.losses = 1,
        (Some(derived), Some(published)) => {
            let message = format!(
                "the published loss is {}, and the forecast gives {}",
                decimal(published),
                shown(derived)
            );
            add(Code::LossWrong.failed(message).unless_explained_by(terms.loss_doubt));
        }
        (Some(derived), None) if entry.role != Role::Unscored => {
            let message = format!("it has no published score; its loss is {}", shown(derived));
            add(Code::ScoreMissing.failed(message).unless_explained_by(terms.loss_doubt));
        }
        _ => {}
    }
    match (entry.skill, entry.published_skill) {
        _ if matched.losses == 0 => {}
        (Some(derived), Some(published)) if agrees(derived, published) => matched.skills = 1,
        (None, None) => {}
        (Some(_), None) if terms.foreign => {}
        (derived, published) => {
            let (derived, published) =
                (derived.map_or("none".into(), shown), published.map_or("none".into(), decimal));
            let message =
                format!("the published skill is {published}, and the reference gives {derived}");
            match terms.skill_doubt {
                None => add(Code::SkillWrong.failed(message).unless_explained_by(terms.loss_doubt)),
                Some(doubt) if entry.skill.is_some() => {
                    add(Code::SkillUncertain.unproven(format!("{message}; but {doubt}")))
                }
                // Without any reference, the caller says so once for the whole question.
                Some(_) => {}
            }
        }
    }
    findings.prove(Claim::Scored, matched.losses + matched.skills);
    matched
}
