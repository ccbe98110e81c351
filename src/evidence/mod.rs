//! The evidence about one question, in the one form that every kind of season is brought into.
//! The writer scores from it, and so does the audit, for native and foreign seasons alike.

mod code;
mod finding;

use std::{collections::BTreeMap, sync::Arc};

pub use code::{Claim, Code};
pub use finding::Finding;

use crate::{
    board::{Field, Group, Heat, Name, Score, TeamError, Weight},
    model::{Answer, Forecast, Grade, Hash, Shape, Time, number::round},
    score::Rule,
};

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) id: String,
    pub(crate) season: String,
    pub(crate) text: String,
    pub(crate) shape: Shape,
    pub(crate) tags: BTreeMap<String, String>,
    /// The round that it shares with other questions, in an arena that has rounds.
    pub(crate) round: Option<Name>,
    /// Names the event or figure that answers it, and perhaps other questions too.
    pub(crate) outcome: Option<Name>,
    /// What its answer was read from by hand.
    pub(crate) document: Option<Box<Document>>,
    /// Where a source first gave its answer.
    pub(crate) snapshot: Option<Box<AnswerSnapshot>>,
    pub(crate) lock: Option<Time>,
    pub(crate) release: Option<Time>,
    /// When the answer was recorded.
    pub(crate) resolved: Option<Time>,
    /// Whether the season view counts it. The all-history view counts every question.
    pub(crate) in_season: bool,
    /// `None` if this build does not know the rule, or the reader sets the losses itself.
    pub(crate) rule: Option<Rule>,
    /// Decimals to which losses are rounded before ties are decided.
    pub(crate) precision: Option<u8>,
    pub(crate) weight: Weight,
    pub(crate) field: Arc<Field>,
    /// What is scored. An annulled question has one too if the evidence shows it.
    pub(crate) answer: Option<Answer>,
    /// The newest value, if the source has revised the answer.
    pub(crate) revised: Option<Answer>,
    /// Where a hub has its answer, and its newest value.
    pub(crate) answer_from: Option<Origin>,
    pub(crate) newest_from: Option<Origin>,
    /// The newest revision has no answer at all.
    pub(crate) withdrawn: bool,
    pub(crate) annulled: Option<Annulment>,
    /// What skill is measured against: persistence, or a market's price.
    pub(crate) reference: Option<Forecast>,
    pub(crate) entries: Vec<Entry>,
    /// How well the forecasts are shown to have come first; `None` where that is not claimed.
    pub(crate) timely: Option<Grade>,
    pub(crate) timeline: Vec<(Time, Event)>,
    /// For `explain`: each step from the manifest to the answer.
    pub(crate) trail: Vec<Step>,
    /// The question under the "what if" that the audit was given, where its arena worked that out.
    pub(crate) rescored: Option<Box<Case>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub(crate) sha256: Hash,
    /// Left out of a large one, and where the report shows no forecasts.
    pub(crate) bytes: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub(crate) struct AnswerSnapshot {
    pub(crate) source: String,
    pub(crate) record: u64,
    pub(crate) seen: Time,
    pub(crate) body: Hash,
}

/// A vintage of a hub's truth.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) file: Name,
    /// `None` if nothing dates it.
    pub(crate) time: Option<Time>,
}

/// A heading, and what the evidence shows under it.
pub(crate) type Step = (&'static str, String);

#[derive(Clone, Debug)]
pub(crate) struct Annulment {
    pub(crate) reason: String,
    /// The operator chose it; no frozen rule forced it.
    pub(crate) discretionary: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) entrant: Name,
    pub(crate) role: Role,
    /// `None` if it is absent, still sealed or void.
    pub(crate) forecast: Option<Forecast>,
    /// What its entrant sealed with it.
    pub(crate) notes: Option<Box<str>>,
    /// It did not open to a valid forecast, and takes the penalty.
    pub(crate) void: bool,
    /// A default stands in for a missing forecast.
    pub(crate) imputed: bool,
    /// Re-derived, at full precision.
    pub(crate) loss: Option<f64>,
    pub(crate) skill: Option<f64>,
    pub(crate) extras: Vec<(&'static str, f64)>,
    pub(crate) published_loss: Option<f64>,
    pub(crate) published_skill: Option<f64>,
    /// For `explain`: each step from the forecast's bytes to the manifest.
    pub(crate) trail: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Entrant,
    /// A baseline, a pool or a price: computed, not sent in.
    Derived,
    /// A test account or a placeholder, which is never scored.
    Unscored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    Freeze,
    Lock,
    Manifest,
    Anchor,
    Opening,
    Release,
    FirstSighting,
    Revision,
}

impl Case {
    pub(crate) fn new(id: impl Into<String>, season: impl Into<String>, shape: Shape) -> Self {
        Self {
            id: id.into(),
            season: season.into(),
            text: String::new(),
            shape,
            tags: BTreeMap::new(),
            round: None,
            outcome: None,
            document: None,
            snapshot: None,
            lock: None,
            release: None,
            resolved: None,
            in_season: true,
            rule: None,
            precision: None,
            weight: Weight::default(),
            field: Arc::default(),
            answer: None,
            revised: None,
            answer_from: None,
            newest_from: None,
            withdrawn: false,
            annulled: None,
            reference: None,
            entries: Vec::new(),
            timely: None,
            timeline: Vec::new(),
            trail: Vec::new(),
            rescored: None,
        }
    }

    pub(crate) fn entry(&self, entrant: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| &*entry.entrant == entrant)
    }

    /// A tag's value. Every question has `kind` and `season`, unless its own tags say otherwise.
    pub(crate) fn tag(&self, name: &str) -> Option<&str> {
        self.tags.get(name).map(String::as_str).or(match name {
            "kind" => Some(self.shape.name()),
            "season" => Some(&self.season),
            _ => None,
        })
    }

    /// Derives each entry's loss and skill from its forecast and the answer.
    pub(crate) fn score(&mut self) {
        let (Some(rule), Some(answer), None) = (self.rule, &self.answer, &self.annulled) else {
            return;
        };
        let loss = |forecast: &Option<Forecast>| rule.loss(&self.shape, forecast.as_ref()?, answer);
        for entry in self.entries.iter_mut().filter(|entry| entry.role != Role::Unscored) {
            entry.loss = loss(&entry.forecast);
            if let Some(forecast) = &entry.forecast {
                entry.extras = rule.extras(forecast, answer);
            }
        }
        // The penalty is last place, so that not opening never beats opening.
        let worst = self.entries.iter().filter_map(|entry| entry.loss).reduce(f64::max);
        let step = (0..self.precision.unwrap_or(0)).fold(1.0, |step, _| step / 10.0);
        let penalty = rule.ceiling(answer).or(worst.map(|worst| worst + 2.0 * step));
        let reference = loss(&self.reference);
        for entry in self.entries.iter_mut().filter(|entry| entry.role != Role::Unscored) {
            entry.loss = if entry.void { penalty } else { entry.loss };
            entry.skill = entry.loss.zip(reference).map(|(loss, by)| rule.skill(loss, by));
        }
    }

    pub(crate) fn rounded(&self, value: f64) -> f64 {
        self.precision.map_or(value, |places| round(value, places))
    }

    /// The scores as a board takes them. A published figure stands in where none was derived.
    pub(crate) fn heat(&self, field: &Field, roster_only: bool) -> Result<Heat, TeamError> {
        let score = |entry: &Entry| {
            let loss = self.rounded(entry.loss.or(entry.published_loss)?);
            let skill = entry.skill.or(entry.published_skill).map(|skill| self.rounded(skill));
            Some(Score {
                entrant: entry.entrant.clone(),
                loss,
                skill,
                extras: entry
                    .extras
                    .iter()
                    .copied()
                    .chain(entry.imputed.then_some(("imputed", 1.0)))
                    .collect(),
            })
        };
        let counted = self.entries.iter().filter(|entry| entry.role != Role::Unscored);
        let scores: Vec<Score> =
            counted.filter(|_| self.annulled.is_none()).filter_map(score).collect();
        let scores = if field.is_open() { scores } else { field.apply(&scores, roster_only)? };
        let group =
            self.round.clone().map(Group::Round).or(self.outcome.clone().map(Group::Outcome));
        Ok(Heat { weight: self.weight.clone(), group, scores })
    }

    /// The time by which boards order questions and cut them off.
    pub(crate) fn counted_at(&self) -> Option<Time> {
        self.resolved.or(self.release).or(self.lock)
    }
}

impl Entry {
    pub(crate) fn new(entrant: impl Into<Name>, role: Role, forecast: Option<Forecast>) -> Self {
        Self {
            entrant: entrant.into(),
            role,
            forecast,
            notes: None,
            void: false,
            imputed: false,
            loss: None,
            skill: None,
            extras: Vec::new(),
            published_loss: None,
            published_skill: None,
            trail: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Date;

    #[test]
    fn a_void_forecast_takes_no_penalty_where_nobody_is_scored() {
        let cutoff: Date = "2026-01-01".parse().unwrap();
        let penalties = [30, 200].map(|days| {
            let mut case = Case {
                rule: Some(Rule::DayMiss { cutoff }),
                answer: Some(Answer::Date(cutoff.plus(days))),
                entries: vec![Entry { void: true, ..Entry::new("ada", Role::Entrant, None) }],
                ..Case::new("q", "s", Shape::Date)
            };
            case.score();
            case.entries[0].loss
        });
        assert_eq!(penalties, [Some(1.0), None]);
    }
}
