//! Gathering the scores of all submissions into questions.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::{
    config::{Config, Key},
    deadlines::Dated,
    published::Filed,
    scores::{Score, Scorer},
    submission::{Forecasts, Submission, TWICE},
    truth::Truth,
    wanted::Wanted,
    words::Word,
};
use crate::{
    board::{Name, Pool, Weight},
    evidence::{Case, Code, Finding},
    inquiry::Rescoring,
    model::{Date, Grade, Shape},
    score::Rule,
};

/// Ten times those of the largest real hub.
pub(super) const MAX_QUESTIONS: usize = 40_000_000;

/// The questions while files are being read.
#[derive(Default)]
pub(super) struct Gathering(Mutex<IndexMap<Key, Question, RandomState>>);

/// The questions once every file has been read. They are in no fixed order.
pub(super) struct Questions(Vec<(Key, Question)>);

struct Question {
    round: Word,
    /// Each model with a forecast, by its number, and whether that has a loss.
    filed: Vec<(u16, bool)>,
    timely: Option<Grade>,
    /// Most questions of a large hub keep nothing.
    kept: Option<Box<Kept>>,
}

#[derive(Default)]
struct Kept {
    plain: Vec<Score>,
    rescored: Vec<Score>,
    /// The forecasts that a published table may cover, as they were filed.
    forecasts: Filed,
    /// The models that have it in two submissions.
    repeated: Vec<u16>,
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

impl Gathering {
    /// Scores a submission, and says how many questions there are so far.
    pub(super) fn add(
        &self,
        scorer: &Scorer,
        submission: &Submission,
        forecasts: Forecasts,
        dated: Option<&Dated>,
    ) -> usize {
        let model = scorer.models.partition_point(|model| *model < submission.model) as u16;
        let earlier = dated.iter().flat_map(|dated| dated.at_deadline.keys());
        let withdrawn = earlier
            .filter(|key| scorer.options.rescoring.at_deadline && !forecasts.contains_key(*key));
        let withdrawn: Vec<_> = withdrawn
            .map(|key| (key.clone(), scorer.score(model, key, None, dated).rescored))
            .collect();
        let present = forecasts.into_iter().map(|(key, forecast)| {
            let scored = scorer.score(model, &key, forecast.as_ref().ok(), dated);
            let for_tables =
                scorer.published.covers(&key).then(|| (submission.model.clone(), forecast.ok()));
            (key, scored, for_tables)
        });
        let present: Vec<_> = present.collect();

        let mut questions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = |key: &Key| Question {
            round: scorer.config.round(&key.task, submission.round),
            filed: Vec::new(),
            timely: None,
            kept: None,
        };
        for (key, rescored) in withdrawn {
            questions
                .entry(key)
                .or_insert_with_key(new)
                .kept
                .get_or_insert_default()
                .rescored
                .extend(rescored);
        }
        for (key, scored, for_tables) in present {
            let question = questions.entry(key).or_insert_with_key(new);
            question.timely = question.timely.into_iter().chain(scored.timely).min();
            match question.filed.iter_mut().find(|(known, _)| *known == model) {
                None => question.filed.push((model, scored.has_loss)),
                Some((_, has_loss)) => {
                    *has_loss = false;
                    question.kept.get_or_insert_default().repeated.push(model);
                }
            }
            if scored.plain.is_some() || scored.rescored.is_some() || for_tables.is_some() {
                let kept = question.kept.get_or_insert_default();
                kept.plain.extend(scored.plain);
                kept.rescored.extend(scored.rescored);
                kept.forecasts.extend(for_tables);
            }
        }
        questions.len()
    }

    pub(super) fn close(self) -> Questions {
        Questions(self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect())
    }
}

impl Questions {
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

    pub(super) fn repeats(&self, scorer: &Scorer) -> Vec<Finding> {
        let config = scorer.config;
        let kept = self.0.iter().filter_map(|(key, question)| Some((key, question.kept.as_ref()?)));
        let repeats =
            kept.flat_map(|(key, kept)| kept.repeated.iter().map(move |model| (key, *model)));
        let note = |(key, model): (&Key, u16)| {
            let model = &scorer.models[usize::from(model)];
            let message = format!("{}/{model}: {TWICE}", config.admin.output_folder);
            Code::ForecastVoid.note(message).on(&config.id(&key.task, key.output)).by(model)
        };
        repeats.map(note).collect()
    }

    /// The forecasts that published tables may cover, by question.
    pub(super) fn take_forecasts(&mut self, scorer: &Scorer) -> Vec<(Key, Filed)> {
        let mut all = Vec::new();
        for (key, question) in &mut self.0 {
            let Some(kept) = question.kept.as_mut().filter(|kept| !kept.forecasts.is_empty())
            else {
                continue;
            };
            let mut forecasts = std::mem::take(&mut kept.forecasts);
            forecasts.sort_by(|a, b| a.0.cmp(&b.0));
            forecasts.dedup_by(|a, b| a.0 == b.0);
            let is_repeated = |name: &Name| {
                kept.repeated.iter().any(|model| scorer.models[usize::from(*model)] == *name)
            };
            forecasts.iter_mut().filter(|(name, _)| is_repeated(name)).for_each(|own| own.1 = None);
            all.push((key.clone(), forecasts));
        }
        all.sort_by_cached_key(|(key, _)| scorer.config.id(&key.task, key.output));
        all
    }

    pub(super) fn into_cases(mut self, scorer: &Scorer, baseline: Option<&Name>) -> Vec<Case> {
        let wanted = Wanted::new(scorer.config, &scorer.options.filter);
        self.0.retain(|(key, question)| question.kept.is_some() && wanted.admits(key));
        if scorer.options.one_board {
            self.keep_largest_unit(scorer.config);
        }
        self.0
            .into_par_iter()
            .filter_map(|(key, question)| question.into_case(&key, scorer, baseline))
            .collect()
    }

    /// A board counts one target and type of output, so the others need not be built.
    fn keep_largest_unit(&mut self, config: &Config) {
        let unit = |key: &Key| (key.output, config.target(&key.task));
        let mut sizes = HashMap::<_, [usize; 3]>::default();
        for (key, question) in &self.0 {
            let losses = question.filed.iter().filter(|(_, has_loss)| *has_loss).count();
            let [ahead, all, rescored] = sizes.entry(unit(key)).or_default();
            *ahead += if config.looks_ahead(&key.task) { losses } else { 0 };
            *all += losses;
            *rescored += question.kept.as_ref().map_or(0, |kept| kept.rescored.len());
        }
        let largest = sizes.into_iter().max_by_key(|((output, target), [ahead, all, rescored])| {
            (
                *ahead,
                *all,
                if *all == 0 { *rescored } else { 0 },
                output.name(),
                config.words.text(*target),
            )
        });
        self.0.retain(|(key, _)| largest.is_some_and(|(largest, _)| unit(key) == largest));
    }
}

impl Question {
    fn into_case(self, key: &Key, scorer: &Scorer, baseline: Option<&Name>) -> Option<Case> {
        let Kept { plain, rescored, repeated, .. } = *self.kept?;
        if plain.is_empty() && rescored.is_empty() {
            return None;
        }
        let Scorer { config, truth, options, .. } = *scorer;
        let answers = truth.answers(key);
        let [first, newest] =
            [answers.first, answers.newest].map(|found| scorer.answer(key, found));
        let values = config.ids.iter().zip(&key.task).filter(|(_, value)| **value != Word::NONE);
        let mut tags: BTreeMap<String, String> = values
            .map(|(id, value)| (id.name.clone(), config.words.text(*value).to_string()))
            .collect();
        tags.insert("output_type".into(), key.output.name().into());
        let event = config.words.text(config.target(&key.task)).to_string();
        let pool = Pool { axis: key.output.name().into(), event, ..Pool::default() };
        let mut case = Case {
            text: config.title(&key.task),
            tags,
            round: Some(config.words.text(self.round)),
            lock: config.rounds.deadline(self.round),
            release: truth.day_of(&key.task).map(Date::start),
            in_season: config.looks_ahead(&key.task),
            rule: Some(Rule::Hub(key.output)),
            weight: Weight { pool, ..Weight::default() },
            revised: newest.clone().filter(|newest| first.as_ref() != Some(newest)),
            answer: first,
            answer_from: answers.first.map(|vintage| truth.origin(vintage)),
            newest_from: answers.newest.map(|vintage| truth.origin(vintage)),
            timely: self.timely,
            ..Case::new(config.id(&key.task, key.output), "", Shape::Number)
        };
        let fill = |case: &mut Case, mut scores: Vec<Score>, repeated: &[u16]| {
            scores.sort_by_key(|score| (score.model, !score.has_loss()));
            let differing = scores.windows(2).filter(|two| two[0].contradicts(&two[1]));
            let void: Vec<u16> =
                differing.map(|two| two[0].model).chain(repeated.iter().copied()).collect();
            scores.retain(|score| !void.contains(&score.model));
            scores.dedup_by_key(|score| score.model);
            case.entries = scores.into_iter().map(|score| scorer.entry(score)).collect();
            add_skills(case, baseline);
        };
        if options.rescoring != Rescoring::default() {
            let mut other = case.clone();
            if options.rescoring.revised {
                other.answer = newest;
                other.revised = None;
            }
            // A repeat that came after the deadline voids nothing that was there before.
            fill(&mut other, rescored, if options.rescoring.at_deadline { &[] } else { &repeated });
            case.rescored = Some(Box::new(other));
        }
        fill(&mut case, plain, &repeated);
        Some(case)
    }
}

fn add_skills(case: &mut Case, baseline: Option<&Name>) {
    let Some(reference) = baseline.and_then(|name| case.entry(name)) else { return };
    let (forecast, loss) = (reference.forecast.clone(), reference.loss);
    case.reference = forecast;
    if let Some((rule, reference)) = case.rule.zip(loss) {
        for entry in &mut case.entries {
            entry.skill = entry.loss.map(|loss| rule.skill(loss, reference));
        }
    }
}
