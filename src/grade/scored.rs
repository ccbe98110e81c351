//! `scored`: each published loss, skill and board is the one that the evidence gives.

use super::{Exemption, Outcome, QuestionFacts, history};
use crate::{
    evidence::{Case, Claim::Scored, Code, Entry, Finding, Role},
    model::{Distribution, Forecast, Number, number::decimal},
    record::Standings,
    season::Provenance,
};

/// How a published loss or skill is held against a derived one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms<'a> {
    /// The publisher's arithmetic may differ in the last bits, and so round the other way.
    pub(crate) foreign: bool,
    /// Set when evidence is missing, so that a wrong loss is unproven instead of failed.
    pub(crate) loss_doubt: Option<&'a str>,
    /// Set when the reference behind the skills is not certain.
    pub(crate) skill_doubt: Option<&'a str>,
}

/// One figure of another arena's published board, beside the derived one.
pub(crate) struct Cell<'a> {
    pub(crate) place: &'a str,
    pub(crate) entrant: &'a str,
    pub(crate) column: &'a str,
    pub(crate) published: Figure,
    pub(crate) derived: f64,
    pub(crate) digits: Digits,
}

/// A figure that an arena published, with the decimals that it was written to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure {
    pub(crate) value: f64,
    pub(crate) places: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Digits {
    /// The figure is rounded for people to read.
    Rounded,
    /// It is written in full, though a spreadsheet may have kept fewer digits.
    Full,
}

/// What the scores of a ledger's question rest on. Each of them is then graded by [`loss`].
pub(super) fn question(facts: &QuestionFacts) -> Outcome {
    if facts.is_annulled() {
        return Outcome::excused(Scored, Exemption::Annulled);
    }
    let weakness = facts.state.inputs.history.and_then(Provenance::weakness);
    by_each_loss()
        .and(weakness.map(|weakness| {
            let message = format!("its baselines and skills rest on {weakness}");
            Code::HistoryTyped.attested(message).at(facts.state.index)
        }))
        .and(history::at_lock(facts))
}

/// A question is no more scored than its published losses are, and there may be none yet.
pub(crate) fn by_each_loss() -> Outcome {
    Outcome::excused(Scored, Exemption::NotYetDue)
}

/// `None` where the rules give no loss, and a published one is for the caller to object to.
pub(crate) fn loss(case: &Case, entry: &Entry, terms: Terms) -> Option<Outcome> {
    let derived = entry.loss?;
    let shown = || decimal(case.rounded(derived));
    let fault = match entry.published_loss {
        Some(published) if agrees(case, derived, published, terms) => {
            return Some(Outcome::proven(Scored));
        }
        Some(published) => Code::LossWrong.failed(format!(
            "the published loss is {}, and the forecast gives {}",
            decimal(published),
            shown()
        )),
        None if entry.role == Role::Unscored => return None,
        None => {
            Code::ScoreMissing.failed(format!("it has no published score; its loss is {}", shown()))
        }
    };
    Some(short(case, entry, fault.unless_explained_by(terms.loss_doubt)))
}

/// For an entry whose loss is right. `None` where there is no skill to compare.
pub(crate) fn skill(case: &Case, entry: &Entry, terms: Terms) -> Option<Outcome> {
    let (derived, published) = match (entry.skill, entry.published_skill) {
        (Some(derived), Some(published)) if agrees(case, derived, published, terms) => {
            return Some(Outcome::proven(Scored));
        }
        (None, None) => return None,
        (Some(_), None) if terms.foreign => return None,
        // Without any reference, the caller says so once for the whole question.
        (None, Some(_)) if terms.skill_doubt.is_some() => return None,
        differing => differing,
    };
    let message = format!(
        "the published skill is {}, and the reference gives {}",
        published.map_or("none".into(), decimal),
        derived.map_or("none".into(), |skill| decimal(case.rounded(skill)))
    );
    let fault = match terms.skill_doubt {
        Some(doubt) => Code::SkillUncertain.unproven(format!("{message}; but {doubt}")),
        None => Code::SkillWrong.failed(message).unless_explained_by(terms.loss_doubt),
    };
    Some(short(case, entry, fault))
}

/// A board that admission has held against the published losses. An empty one shows nothing.
pub(crate) fn admitted_board(board: &Standings) -> Option<Outcome> {
    (!board.rows.is_empty()).then(|| Outcome::proven(Scored))
}

/// A crowd that an arena filed, against the pool of the `present` members. `named` is how many
/// members the arena says that it had.
pub(crate) fn crowd(
    filed: Option<&Forecast>,
    pooled: Option<&Forecast>,
    named: Option<usize>,
    present: usize,
) -> Outcome {
    if pooled.zip(filed).is_some_and(|(pooled, filed)| near(pooled, filed, 0.500_1e-4)) {
        return Outcome::proven(Scored);
    }
    let fault = match named {
        Some(named) if named == present => {
            Code::CrowdWrong.failed(format!("it is not the pool of its {named} members"))
        }
        Some(named) => Code::CrowdUncertain.unproven(format!(
            "its note names {named} members, and {present} are present and stamped"
        )),
        None => Code::CrowdUncertain.unproven(format!(
            "it is not the pool of the {present} forecasts present, and its note names no number"
        )),
    };
    Outcome::short(Scored, fault)
}

/// Whether two forecasts have the same form, and their numbers are within `slack`.
pub(crate) fn near(a: &Forecast, b: &Forecast, slack: f64) -> bool {
    let close = |x: f64, y: f64| (x - y).abs() <= slack + 1e-9 * x.abs();
    let same = |a: &Distribution, b: &Distribution| match (a, b) {
        (Distribution::Normal { mean, sd }, Distribution::Normal { mean: m, sd: s }) => {
            close(mean.get(), m.get()) && close(sd.get(), s.get())
        }
        (Distribution::Quantiles(a), Distribution::Quantiles(b)) => {
            a.pairs().len() == b.pairs().len()
                && a.pairs().zip(b.pairs()).all(|(a, b)| a.0 == b.0 && close(a.1, b.1))
        }
        _ => false,
    };
    match (a, b) {
        (Forecast::Number(a), Forecast::Number(b)) => same(a, b),
        (Forecast::Profile(a), Forecast::Profile(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}

impl Figure {
    /// Trailing zeros are dropped in many files, so `least` says how many decimals are meant.
    pub(crate) fn new(value: f64, least: u8) -> Self {
        let written = decimal(value);
        let places = written.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        Self { value, places: (places.min(20) as u8).max(least) }
    }

    /// Close enough to have been worked out from the same inputs. It decides no grade.
    pub(crate) fn is_near(self, derived: f64) -> bool {
        let share = (derived - self.value).abs() / self.value.abs();
        derived == self.value || share <= 1e-9 || self.steps_from(derived) <= 0.500_001
    }

    /// How far `derived` is from it, in units of its last decimal.
    fn steps_from(self, derived: f64) -> f64 {
        (0..self.places).fold((derived - self.value).abs(), |gap, _| gap * 10.0)
    }
}

impl Cell<'_> {
    pub(crate) fn agrees(&self) -> bool {
        let rounds_to_it = self.published.steps_from(self.derived) <= 0.500_001;
        match self.digits {
            Digits::Rounded => rounds_to_it,
            Digits::Full => self.within(1e-12) || (self.within(1e-6) && rounds_to_it),
        }
    }

    /// A figure that differs is a failure only if nothing is in doubt.
    pub(crate) fn grade(&self, doubt: Option<&str>) -> Outcome {
        if self.agrees() {
            return Outcome::proven(Scored);
        }
        // A spreadsheet that saves the inputs again keeps about ten digits of them.
        let near = self.within(1e-7) || self.published.steps_from(self.derived) <= 1.000_001;
        let doubt = doubt.or(near.then_some("the figures or their inputs are rounded"));
        let Self { place, column, derived, .. } = self;
        let published = decimal(self.published.value);
        let message =
            format!("{place}: {column} is published as {published}, and the files give {derived}");
        let fault = Code::BoardWrong.failed(message).by(self.entrant);
        Outcome::short(Scored, fault.unless_explained_by(doubt))
    }

    fn within(&self, share: f64) -> bool {
        (self.derived - self.published.value).abs() <= share * self.derived.abs()
    }
}

fn agrees(case: &Case, derived: f64, published: f64, terms: Terms) -> bool {
    if Number::saturating(case.rounded(derived)).get() == published {
        return true;
    }
    let unit = (0..case.precision.unwrap_or(12)).fold(1.0, |unit, _| unit / 10.0);
    let near = (derived - published).abs() <= 0.500_01 * unit + 1e-11 * derived.abs();
    terms.foreign && near && case.rounded(published) == published
}

fn short(case: &Case, entry: &Entry, fault: Finding) -> Outcome {
    Outcome::short(Scored, fault.on(&case.id).by(&entry.entrant))
}
