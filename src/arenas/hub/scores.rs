//! Scoring each forecast as it is read. A hub has millions, so a score is kept in a lean form, and
//! becomes an entry only if the caller is to see it.

use std::borrow::Cow;

use super::{
    config::{Config, Key},
    deadlines::Dated,
    published::Published,
    truth::{Truth, Vintage},
    words::Word,
};
use crate::{
    board::Name,
    evidence::{Entry, Role},
    inquiry::{Keep, Options, Rescoring},
    model::{Answer, Forecast, Grade, Shape},
    score::{Rule, hub::on_log_scale},
};

/// The further figures that some type of output has.
const EXTRAS: [&str; 4] = ["ae_median", "coverage_50", "coverage_95", "rps"];

pub(super) struct Scorer<'a> {
    pub(super) config: &'a Config,
    pub(super) truth: &'a Truth<'a>,
    pub(super) options: &'a Options,
    pub(super) published: &'a Published,
    /// Sorted. A model's number is its place here.
    pub(super) models: Vec<Name>,
}

/// What is kept of one forecast under one truth. A figure that it does not have is NaN.
pub(super) struct Score {
    pub(super) model: u16,
    loss: f64,
    extras: [f64; EXTRAS.len()],
    forecast: Option<Box<Forecast>>,
}

/// All that one forecast adds to its question.
pub(super) struct Scored {
    pub(super) has_loss: bool,
    /// `None` if the hub has no history.
    pub(super) timely: Option<Grade>,
    pub(super) plain: Option<Score>,
    /// Under the caller's "what if".
    pub(super) rescored: Option<Score>,
}

impl Score {
    pub(super) fn has_loss(&self) -> bool {
        !self.loss.is_nan()
    }

    /// Whether the two are different forecasts of one model.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        self.model == other.model && self.has_loss() && other.has_loss() && self.loss != other.loss
    }
}

impl Scorer<'_> {
    /// The loss on the first release.
    pub(super) fn loss(&self, key: &Key, forecast: &Forecast) -> Option<f64> {
        let answer = self.answer(key, self.truth.answers(key).first)?;
        Rule::Hub(key.output).loss(&Shape::Number, &self.on_scale(forecast), &answer)
    }

    /// `forecast` is `None` where it is void, or was withdrawn after its deadline.
    pub(super) fn score(
        &self,
        model: u16,
        key: &Key,
        forecast: Option<&Forecast>,
        dated: Option<&Dated>,
    ) -> Scored {
        let answers = self.truth.answers(key);
        let first = self.answer(key, answers.first);
        let earlier = dated.and_then(|dated| dated.at_deadline.get(key));
        let Rescoring { revised, at_deadline } = self.options.rescoring;
        let rescored = (revised || at_deadline).then(|| {
            let forecast = earlier.filter(|_| at_deadline).map_or(forecast, Option::as_ref);
            let answer = if revised { self.answer(key, answers.newest) } else { first.clone() };
            self.keep(model, key, forecast, answer.as_ref())
        });
        let timely = |dated: &Dated| {
            let round = self.config.round(&key.task, Word::NONE);
            let is_undated = dated.filings.is_empty() || dated.undated.contains(&round);
            let is_late = earlier.is_some() || dated.after_the_answer.contains(key);
            if is_late || is_undated { Grade::Unproven } else { Grade::Attested }
        };
        Scored {
            has_loss: forecast.is_some() && first.is_some(),
            timely: dated.map(timely),
            plain: self.keep(model, key, forecast, first.as_ref()),
            rescored: rescored.flatten(),
        }
    }

    /// A vintage's value, on the scale that the caller asked for.
    pub(super) fn answer(&self, key: &Key, vintage: Option<&Vintage>) -> Option<Answer> {
        Some(match self.truth.answer(vintage?)? {
            Answer::Number(number) if self.options.arena.log_scale && key.output.is_numeric() => {
                Answer::Number(on_log_scale(number))
            }
            answer => answer,
        })
    }

    pub(super) fn entry(&self, score: Score) -> Entry {
        let extras = EXTRAS.into_iter().zip(score.extras).filter(|(_, value)| !value.is_nan());
        let mut entry = Entry::new(
            self.models[usize::from(score.model)].clone(),
            Role::Entrant,
            score.forecast.map(|boxed| *boxed),
        );
        entry.loss = Some(score.loss).filter(|loss| !loss.is_nan());
        entry.extras.reserve_exact(extras.clone().count());
        entry.extras.extend(extras);
        entry
    }

    /// `None` if the caller wants nothing of it.
    fn keep(
        &self,
        model: u16,
        key: &Key,
        forecast: Option<&Forecast>,
        answer: Option<&Answer>,
    ) -> Option<Score> {
        let keeps_forecast = match &self.options.keep {
            Keep::Nothing => return None,
            Keep::Trail(id) if *id != self.config.id(&key.task, key.output) => return None,
            Keep::Scores | Keep::WhatIf => forecast.and(answer).map(|_| false)?,
            Keep::Forecasts | Keep::Trail(_) => true,
        };
        let forecast = forecast.map(|forecast| self.on_scale(forecast));
        let mut score =
            Score { model, loss: f64::NAN, extras: [f64::NAN; EXTRAS.len()], forecast: None };
        if let Some((forecast, answer)) = forecast.as_ref().zip(answer) {
            let rule = Rule::Hub(key.output);
            let extras = rule.extras(forecast, answer);
            score.loss = rule.loss(&Shape::Number, forecast, answer).unwrap_or(f64::NAN);
            score.extras = EXTRAS.map(|name| {
                extras.iter().find(|(own, _)| *own == name).map_or(f64::NAN, |(_, value)| *value)
            });
        }
        score.forecast =
            forecast.filter(|_| keeps_forecast).map(|forecast| Box::new(forecast.into_owned()));
        Some(score)
    }

    fn on_scale<'f>(&self, forecast: &'f Forecast) -> Cow<'f, Forecast> {
        if self.options.arena.log_scale {
            Cow::Owned(forecast.map_hub_values(on_log_scale))
        } else {
            Cow::Borrowed(forecast)
        }
    }
}
