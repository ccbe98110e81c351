//! Scoring each forecast as it is read, and gathering the scores into questions.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::{
    config::{Config, Key},
    deadlines::Dated,
    published::{Filed, Published},
    submission::{Forecasts, Submission, TWICE},
    truth::{Truth, Vintage},
    words::Word,
};
use crate::{
    board::{Name, Pool, Weight},
    evidence::{Case, Code, Entry, Finding, Role},
    inquiry::{Keep, Options, Rescoring},
    model::{Answer, Date, Forecast, Grade, Shape},
    score::{Rule, hub::on_log_scale},
};

/// Ten times those of the largest real hub.
pub(super) const MAX_QUESTIONS: usize = 40_000_000;

/// What turns a forecast into a loss.
pub(super) struct Scorer<'a> {
    pub(super) config: &'a Config,
    pub(super) truth: &'a Truth<'a>,
    pub(super) options: &'a Options,
    pub(super) published: &'a Published,
}

#[derive(Default)]
pub(super) struct Questions(Mutex<IndexMap<Key, Question, RandomState>>);

pub(super) struct Question {
    round: Word,
    /// Each model with a forecast, by its number, and whether that has a loss.
    filed: Vec<(u16, bool)>,
    /// `None` if no deadline was held against any of its forecasts.
    timely: Option<Grade>,
    /// Most questions of a large hub keep nothing.
    kept: Option<Box<Kept>>,
}

#[derive(Default)]
struct Kept {
    entries: Vec<Entry>,
    /// The same under the caller's "what if".
    rescored: Vec<Entry>,
    /// The forecasts that a published table may cover, as they were filed.
    forecasts: Filed,
    /// The models that have it in two submissions.
    repeated: Vec<Name>,
}

/// One forecast, ready to be added to its question.
struct Scored {
    key: Key,
    is_present: bool,
    has_loss: bool,
    timely: Option<Grade>,
    entry: Option<Entry>,
    rescored: Option<Entry>,
    for_tables: Option<Option<Forecast>>,
}

/// What the questions add up to.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) questions: u64,
    pub(super) scored: u64,
    pub(super) losses: u64,
    pub(super) without_truth: u64,
    pub(super) revised: u64,
    /// The questions whose first or newest truth has two values, each with a file that gives one.
    pub(super) unclear: Vec<(String, Name)>,
}

impl Scorer<'_> {
    /// The loss on the first release.
    pub(super) fn loss(&self, key: &Key, forecast: &Forecast) -> Option<f64> {
        let answer = self.answer(key, self.truth.answers(key).first?)?;
        Rule::Hub(key.output).loss(&Shape::Number, &self.on_scale(forecast), &answer)
    }

    fn score(
        &self,
        model: &Name,
        key: Key,
        forecast: Option<Forecast>,
        dated: Option<&Dated>,
        is_present: bool,
    ) -> Scored {
        let answers = self.truth.answers(&key);
        let first = answers.first.and_then(|vintage| self.answer(&key, vintage));
        let keeps_forecast = match &self.options.keep {
            Keep::Nothing | Keep::Scores | Keep::WhatIf => false,
            Keep::Forecasts => true,
            Keep::Trail(id) => *id == self.config.id(&key.task, key.output),
        };
        let keeps_score =
            keeps_forecast || matches!(self.options.keep, Keep::Scores | Keep::WhatIf);
        let entry = |forecast: Option<&Forecast>, answer: Option<&Answer>| {
            let scored = forecast.is_some() && answer.is_some();
            (keeps_forecast || (keeps_score && scored))
                .then(|| self.entry(model, &key, forecast, answer, keeps_forecast))
        };
        let earlier = dated.and_then(|dated| dated.at_deadline.get(&key));
        let Rescoring { revised, at_deadline } = self.options.rescoring;
        let rescored = (revised || at_deadline).then(|| {
            let forecast = earlier.filter(|_| at_deadline).unwrap_or(&forecast);
            let vintage = if revised { answers.newest } else { answers.first };
            entry(
                forecast.as_ref(),
                vintage.and_then(|vintage| self.answer(&key, vintage)).as_ref(),
            )
        });
        Scored {
            is_present,
            has_loss: forecast.is_some() && first.is_some(),
            timely: dated.map(|dated| {
                let round = self.config.round(&key.task, Word::NONE);
                let is_undated = dated.filings.is_empty() || dated.undated.contains(&round);
                let is_late = earlier.is_some() || dated.after_the_answer.contains(&key);
                if is_late || is_undated { Grade::Unproven } else { Grade::Attested }
            }),
            entry: is_present.then(|| entry(forecast.as_ref(), first.as_ref())).flatten(),
            rescored: rescored.flatten(),
            for_tables: (is_present && self.published.covers(&key)).then_some(forecast),
            key,
        }
    }

    fn entry(
        &self,
        model: &Name,
        key: &Key,
        forecast: Option<&Forecast>,
        answer: Option<&Answer>,
        keeps_forecast: bool,
    ) -> Entry {
        let forecast = forecast.map(|forecast| self.on_scale(forecast));
        let mut entry = Entry::new(model.clone(), Role::Entrant, None);
        if let Some((forecast, answer)) = forecast.as_ref().zip(answer) {
            let rule = Rule::Hub(key.output);
            entry.loss = rule.loss(&Shape::Number, forecast, answer);
            entry.extras = rule.extras(forecast, answer);
        }
        entry.forecast = forecast.filter(|_| keeps_forecast).map(Cow::into_owned);
        entry
    }

    fn answer(&self, key: &Key, vintage: &Vintage) -> Option<Answer> {
        Some(match self.truth.answer(vintage)? {
            Answer::Number(number) if self.options.arena.log_scale && key.output.is_numeric() => {
                Answer::Number(on_log_scale(number))
            }
            answer => answer,
        })
    }

    fn on_scale<'f>(&self, forecast: &'f Forecast) -> Cow<'f, Forecast> {
        if self.options.arena.log_scale {
            Cow::Owned(forecast.map_hub_values(on_log_scale))
        } else {
            Cow::Borrowed(forecast)
        }
    }

    fn case(&self, key: &Key, question: Question, baseline: Option<&Name>) -> Option<Case> {
        let kept =
            question.kept.filter(|kept| !kept.entries.is_empty() || !kept.rescored.is_empty())?;
        let Self { config, truth, .. } = *self;
        let answers = truth.answers(key);
        let [first, newest] = [answers.first, answers.newest].map(|found| self.answer(key, found?));
        let values = config.ids.iter().zip(&key.task).filter(|(_, value)| **value != Word::NONE);
        let mut tags: BTreeMap<String, String> = values
            .map(|(id, value)| (id.name.clone(), config.words.text(*value).to_string()))
            .collect();
        let text: Vec<String> =
            tags.iter().map(|(name, value)| [name, "=", value].concat()).collect();
        tags.insert("output_type".into(), key.output.name().into());
        let event = config.words.text(config.target(&key.task)).to_string();
        let pool = Pool { axis: key.output.name().into(), event, ..Pool::default() };
        let mut case = Case {
            text: text.join(", "),
            tags,
            round: Some(config.words.text(question.round)),
            lock: config.rounds.deadline(question.round),
            release: truth.day_of(&key.task).map(Date::start),
            in_season: config.looks_ahead(&key.task),
            rule: Some(Rule::Hub(key.output)),
            weight: Weight { pool, ..Weight::default() },
            revised: newest.clone().filter(|newest| first.as_ref() != Some(newest)),
            answer: first,
            answer_from: answers.first.map(|vintage| truth.origin(vintage)),
            newest_from: answers.newest.map(|vintage| truth.origin(vintage)),
            timely: question.timely,
            ..Case::new(config.id(&key.task, key.output), "", Shape::Number)
        };
        if self.options.rescoring != Rescoring::default() {
            let mut rescored = case.clone();
            if self.options.rescoring.revised {
                (rescored.answer, rescored.revised) = (newest, None);
            }
            fill(&mut rescored, kept.rescored, &kept.repeated, baseline);
            case.rescored = Some(Box::new(rescored));
        }
        fill(&mut case, kept.entries, &kept.repeated, baseline);
        Some(case)
    }
}

/// Gives a question its entries, each with its skill against the baseline.
fn fill(case: &mut Case, mut entries: Vec<Entry>, repeated: &[Name], baseline: Option<&Name>) {
    entries.retain(|entry| !repeated.contains(&entry.entrant));
    entries.sort_unstable_by(|a, b| a.entrant.cmp(&b.entrant));
    let reference = entries.iter().find(|entry| Some(&entry.entrant) == baseline);
    case.reference = reference.and_then(|entry| entry.forecast.clone());
    if let Some((rule, reference)) = case.rule.zip(reference.and_then(|entry| entry.loss)) {
        for entry in &mut entries {
            entry.skill = entry.loss.map(|loss| rule.skill(loss, reference));
        }
    }
    case.entries = entries;
}

impl Questions {
    /// Scores a submission of the model with this number. Says how many questions there are so far.
    pub(super) fn add(
        &self,
        scorer: &Scorer,
        number: u16,
        submission: &Submission,
        forecasts: Forecasts,
        dated: Option<&Dated>,
    ) -> usize {
        let model = &submission.model;
        let earlier = dated.iter().flat_map(|dated| dated.at_deadline.keys());
        let withdrawn = earlier
            .filter(|key| scorer.options.rescoring.at_deadline && !forecasts.contains_key(*key));
        let mut scored: Vec<Scored> =
            withdrawn.map(|key| scorer.score(model, key.clone(), None, dated, false)).collect();
        scored.extend(
            forecasts
                .into_iter()
                .map(|(key, forecast)| scorer.score(model, key, forecast.ok(), dated, true)),
        );

        let mut questions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for scored in scored {
            let round = scorer.config.round(&scored.key.task, submission.round);
            let new = || Question { round, filed: Vec::new(), timely: None, kept: None };
            let question = questions.entry(scored.key).or_insert_with(new);
            question.timely = question.timely.into_iter().chain(scored.timely).min();
            if scored.is_present {
                match question.filed.iter_mut().find(|(known, _)| *known == number) {
                    None => question.filed.push((number, scored.has_loss)),
                    Some((_, has_loss)) => {
                        *has_loss = false;
                        question.kept.get_or_insert_default().repeated.push(model.clone());
                    }
                }
            }
            if scored.entry.is_some() || scored.rescored.is_some() || scored.for_tables.is_some() {
                let kept = question.kept.get_or_insert_default();
                kept.entries.extend(scored.entry);
                kept.rescored.extend(scored.rescored);
                kept.forecasts.extend(scored.for_tables.map(|forecast| (model.clone(), forecast)));
            }
        }
        questions.len()
    }

    pub(super) fn close(self) -> Closed {
        Closed(self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect())
    }
}

/// The questions, once every file has been read. They are in no fixed order.
pub(super) struct Closed(Vec<(Key, Question)>);

impl Closed {
    pub(super) fn totals(&self, config: &Config, truth: &Truth) -> Totals {
        let mut totals = Totals::default();
        for (key, question) in self.0.iter().filter(|(_, question)| !question.filed.is_empty()) {
            let answers = truth.answers(key);
            let [first, newest] = [answers.first, answers.newest].map(|found| truth.answer(found?));
            let losses = question.filed.iter().filter(|(_, has_loss)| *has_loss).count() as u64;
            let unclear = answers
                .first
                .filter(|_| first.is_none())
                .or(answers.newest.filter(|_| newest.is_none()));
            totals.unclear.extend(
                unclear
                    .map(|vintage| (config.id(&key.task, key.output), truth.origin(vintage).file)),
            );
            totals.questions += 1;
            totals.scored += u64::from(losses > 0);
            totals.losses += losses;
            totals.without_truth += u64::from(first.is_none());
            totals.revised += u64::from(first.is_some() && newest != first);
        }
        totals
    }

    pub(super) fn repeats(&self, config: &Config) -> Vec<Finding> {
        let kept = self.0.iter().filter_map(|(key, question)| Some((key, question.kept.as_ref()?)));
        let repeats =
            kept.flat_map(|(key, kept)| kept.repeated.iter().map(move |model| (key, model)));
        let note = |(key, model): (&Key, &Name)| {
            let message = format!("{}/{model}: {TWICE}", config.output_folder);
            Code::ForecastVoid.note(message).on(&config.id(&key.task, key.output)).by(model)
        };
        repeats.map(note).collect()
    }

    /// The forecasts that published tables may cover, by question.
    pub(super) fn take_forecasts(&mut self, config: &Config) -> Vec<(Key, Filed)> {
        let mut all = Vec::new();
        for (key, question) in &mut self.0 {
            let Some(kept) = question.kept.as_mut().filter(|kept| !kept.forecasts.is_empty())
            else {
                continue;
            };
            let mut forecasts = std::mem::take(&mut kept.forecasts);
            forecasts.sort_by(|a, b| a.0.cmp(&b.0));
            forecasts.dedup_by(|a, b| a.0 == b.0);
            forecasts
                .iter_mut()
                .filter(|(model, _)| kept.repeated.contains(model))
                .for_each(|own| own.1 = None);
            all.push((key.clone(), forecasts));
        }
        all.sort_by_cached_key(|(key, _)| config.id(&key.task, key.output));
        all
    }

    pub(super) fn into_cases(self, scorer: &Scorer, baseline: Option<&Name>) -> Vec<Case> {
        self.0
            .into_par_iter()
            .filter_map(|(key, question)| scorer.case(&key, question, baseline))
            .collect()
    }
}
