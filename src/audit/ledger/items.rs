//! The questions of a personal ledger: each item graded, and the one that counts scored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Audited, describe, questions::first_seen};
use crate::{
    audit::{Item, Keep, Report, SeasonInfo},
    board::{OwnLoss, Pool, Style, Weight},
    evidence::{Annulment, Case, Code, Entry, Event, Role},
    grade::{
        Deadline, Findings, ItemGrades, OwnQuestionGrades, QuestionFacts, authored, complete,
        extracted, scored::Terms, timely, unique,
    },
    input::forecast::Stated,
    inquiry::{Stage, compare::Matched},
    model::{
        Shape, Time,
        text::{excerpt, one_line},
    },
    record::{Outcome, OwnOutcome, Sealed},
    season::personal::{self, ItemState, OwnQuestion, PRECISION, RULES},
};

/// The id of the season that a personal record is shown as, and its one entrant.
const SEASON: &str = "personal";
const AUTHOR: &str = "author";

/// What a replay keeps of the content of an item.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Revealed {
    Forecast(Box<Stated>),
    /// The start of anything else, if it is text.
    Other(Option<String>),
}

/// One question, with all that is known of it.
struct Own<'a> {
    audited: &'a Audited<'a>,
    question: &'a OwnQuestion,
    sourced: Option<QuestionFacts<'a>>,
    /// The kind of forecast that it is scored as, if it is.
    shape: Option<&'a Shape>,
    /// The last one that was logged, unless it only keeps a forecast from being scored.
    outcome: Option<&'a OwnOutcome>,
    is_scoring: bool,
}

/// What the author has scored, which says what else is owed an outcome.
#[derive(Clone, Copy)]
struct Scoring<'a> {
    /// Until there is an outcome, there is no score that a missing one could flatter.
    has_begun: bool,
    /// The kind of the last forecast that was sealed as a file, and scored.
    file: Option<&'a Shape>,
}

impl Revealed {
    pub(super) fn of(content: &[u8], sealed: &Sealed) -> Self {
        let text = || Some(one_line(&excerpt(std::str::from_utf8(content).ok()?.trim(), 60)));
        personal::forecast_in(content, sealed)
            .map_or_else(|| Self::Other(text()), |stated| Self::Forecast(stated.into()))
    }
}

pub(super) fn grade(audited: &Audited, report: &mut Report) {
    let state = audited.facts.state;
    let mut questions: Vec<&OwnQuestion> = state.personal.questions.values().collect();
    if questions.is_empty() || !audited.is_whole() {
        return;
    }
    questions.sort_by_key(|question| question.last.mark.index);
    let is_alone = state.head.seasons.is_empty() && state.head.imports.is_empty();
    let scoring = Scoring {
        has_begun: questions.iter().any(|question| question.outcome().is_some()),
        file: questions.iter().rev().find_map(|question| scored_as_file(question, audited)),
    };
    let mut findings = Findings::default();
    let mut matched = Matched::default();
    let mut cases = Vec::new();
    for question in &questions {
        let own = Own::new(audited, question, scoring);
        let mut case = own.case();
        own.grade(case.as_ref(), &mut matched, &mut findings);
        let items = question.items().map(|item| own.item(item, case.as_ref(), &mut findings));
        report.items.extend(items);
        if let Some((case, counted)) = case.as_mut().zip(report.items.last()) {
            own.describe(case, counted);
        }
        cases.extend(case);
    }
    report.items.sort_by_key(|item| item.record);
    let files = questions.iter().filter(|question| question.shape().is_none());
    let records = |question: &OwnQuestion| question.items().map(|item| item.mark.index).collect();
    let files: BTreeMap<&str, Vec<u64>> =
        files.filter_map(|question| Some((question.text()?, records(question)))).collect();
    findings.record(unique::items(files.iter().map(|(text, records)| (*text, &records[..]))));
    audited.enter_beside_seasons(findings, report);
    let revealed = report.items.iter().filter(|item| item.name.is_some()).count();
    report.count(["sealed item", "sealed items"], report.items.len() as u64);
    report.count(["revealed", "revealed"], revealed as u64);
    matched.report(report);
    report.trust("that the author kept no other ledger, and no other ending of this one");
    if is_alone {
        show_as_season(cases, &audited.context.options.keep, report);
    }
}

/// The kind of a forecast that was sealed as a file, and has been scored.
fn scored_as_file<'a>(question: &OwnQuestion, audited: &Audited<'a>) -> Option<&'a Shape> {
    question.outcome().filter(|given| given.loss.is_some() && question.shape().is_none())?;
    match audited.replay.revealed.get(&question.last.mark.index)? {
        Revealed::Forecast(stated) => Some(&stated.shape),
        Revealed::Other(_) => None,
    }
}

/// A record's figures come from its cases, so those are kept whatever else is not.
fn show_as_season(mut cases: Vec<Case>, keep: &Keep, report: &mut Report) {
    for case in &cases {
        let is_scored = case.entries.iter().any(|entry| entry.loss.is_some() && !entry.void);
        report.questions.add(case.annulled.is_some(), is_scored);
    }
    cases.retain(|case| !matches!(keep, Keep::Trail(_)) || keep.wants(&case.id));
    report.cases = cases;
    report.seasons.push(SeasonInfo {
        id: SEASON.into(),
        title: "A personal record".into(),
        style: Style::Personal(OwnLoss::Brier),
        ..SeasonInfo::default()
    });
}

impl<'a> Own<'a> {
    /// A file does not say that it is a forecast. Once one such has been scored,
    /// the others are owed an outcome too, or the author could pick the hits.
    fn new(audited: &'a Audited, question: &'a OwnQuestion, scoring: Scoring<'a>) -> Self {
        let sourced = question.sourced.as_deref().map(|state| QuestionFacts {
            ledger: &audited.facts,
            state,
            rules: &RULES,
            first_seen: first_seen(state, audited.replay),
        });
        let shape = match audited.replay.revealed.get(&question.last.mark.index) {
            _ if question.shape().is_some() => question.shape(),
            Some(Revealed::Forecast(stated)) => {
                match question.outcome().map(|given| &given.outcome) {
                    Some(Outcome::Answer(answer)) if stated.shape.admits(answer) => {
                        Some(&stated.shape)
                    }
                    Some(Outcome::Annulled(_)) => Some(&stated.shape),
                    _ => scoring.file.map(|_| &stated.shape),
                }
            }
            Some(Revealed::Other(_)) => None,
            None => scoring.file,
        };
        let outcome = question.outcome().filter(|given| match (&given.outcome, shape) {
            (Outcome::Answer(answer), Some(shape)) if question.shape().is_none() => {
                shape.admits(answer)
            }
            _ => true,
        });
        Self { audited, question, sourced, shape, outcome, is_scoring: scoring.has_begun }
    }

    fn revealed(&self, item: &ItemState) -> Option<&'a Revealed> {
        self.audited.replay.revealed.get(&item.mark.index)
    }

    fn deadline(&self, item: &ItemState) -> Option<Deadline> {
        let deadline = Deadline::of_item(&item.sealed, self.audited.facts.policy)?;
        let resolved = self.question.outcomes.first().map(|(mark, _)| mark.time);
        let seen = self.sourced.and_then(|facts| facts.first_seen);
        Some(deadline.or_at_outcome(resolved).or_earlier(seen, "the first sighting of the answer"))
    }

    fn is_overdue(&self) -> bool {
        let is_due = |deadline: Deadline| self.audited.facts.has_passed(deadline.time);
        let last = &self.question.last;
        self.outcome.is_none()
            && (self.is_scoring || last.reveal.is_none())
            && self.deadline(last).is_some_and(is_due)
    }

    /// `None` for a file that is not scored.
    fn case(&self) -> Option<Case> {
        let Self { question, shape, .. } = *self;
        let last = &question.last;
        let loss = OwnLoss::of(shape?);
        let given = self.outcome;
        let mut entry = Entry::new(AUTHOR, Role::Entrant, None);
        if let Some(Revealed::Forecast(stated)) = self.revealed(last) {
            entry.forecast = Some(stated.forecast.clone());
            entry.notes = stated.notes.as_deref().map(Box::from);
        }
        entry.void = self.is_overdue() || (given.is_some() && entry.forecast.is_none());
        entry.loss = loss.worst().filter(|_| self.is_overdue());
        entry.published_loss = given.and_then(|given| Some(given.loss?.get()));
        let forced = self.sourced.and_then(|facts| facts.forced());
        let (answer, annulled) = match (given.map(|given| &given.outcome), forced) {
            (None, _) => (None, None),
            (Some(Outcome::Answer(answer)), _) => (Some(answer.clone()), None),
            (Some(given @ Outcome::Annulled(reason)), forced) => {
                let discretionary = forced.as_ref() != Some(given);
                let typed = question.outcomes.iter().rev().map(|(_, was)| was.outcome.clone());
                let answer = forced.into_iter().chain(typed).find_map(|outcome| match outcome {
                    Outcome::Answer(answer) => Some(answer),
                    Outcome::Annulled(_) => None,
                });
                (answer, Some(Annulment { reason: reason.clone(), discretionary }))
            }
        };
        let source = last.sealed.feed.iter().map(|feed| ("source".into(), feed.source.to_string()));
        let pool = Pool { axis: loss.column().0.into(), ..Pool::default() };
        let mut case = Case {
            text: question.name(),
            tags: source.collect(),
            lock: Some(last.mark.time),
            release: last.sealed.release,
            resolved: question.outcomes.last().map(|(mark, _)| mark.time),
            rule: Some(personal::rule(shape?)),
            precision: Some(PRECISION),
            weight: Weight { pool, ..Weight::default() },
            answer,
            annulled,
            entries: vec![entry],
            ..Case::new(question.name(), SEASON, shape?.clone())
        };
        case.score();
        Some(case)
    }

    /// Grades the outcome, and the loss that was logged with it.
    fn grade(&self, case: Option<&Case>, matched: &mut Matched, findings: &mut Findings) {
        let Self { question, audited, .. } = *self;
        let last = &question.last;
        let name = question.name();
        let is_owed = self.is_scoring
            && self.shape.is_some()
            && last.reveal.is_some()
            && self.outcome.is_none();
        let auditors_release = audited.facts.policy.item_release(&last.sealed);
        let grades = OwnQuestionGrades {
            complete: complete::outcome(is_owed, auditors_release, audited.facts.now),
            extracted: extracted::own(question, self.sourced.as_ref()),
        };
        grades.enter(last.mark.index, &name, findings);
        let Some((mark, given)) = question.outcomes.last() else { return };
        let doubt = self.revealed(last).map_or(Some("its content is not to be had"), |_| None);
        let doubt = doubt.or(audited.facts.doubt);
        let scored = case.and_then(|case| Some((case, case.entries.first()?)));
        match scored.filter(|(_, entry)| !entry.void && entry.loss.is_some()) {
            Some((case, entry)) => {
                let outcomes =
                    matched.compare(case, entry, Terms { loss_doubt: doubt, ..Terms::default() });
                findings.extend(outcomes.map(|outcome| outcome.at(mark.index)));
            }
            None if given.loss.is_some() => {
                let wrong = Code::LossWrong
                    .failed("it has a published loss, and no forecast that gives one");
                findings.add(wrong.unless_explained_by(doubt).on(&name).at(mark.index));
            }
            None => {}
        }
        if question.shape().is_some() && matches!(self.revealed(last), Some(Revealed::Other(_))) {
            let message = "what was revealed is no valid forecast, so it counts at its worst";
            findings.add(Code::ForecastVoid.note(message).on(&name).at(last.mark.index));
        }
    }

    /// Grades one item, and gives its row of the record.
    fn item(&self, item: &ItemState, case: Option<&Case>, findings: &mut Findings) -> Item {
        let facts = &self.audited.facts;
        let record = item.mark.index;
        let deadline = self.deadline(item);
        let existed = facts.anchors.existence(record, deadline.map_or(Time::MAX, |by| by.time));
        let auditors_release = facts.policy.item_release(&item.sealed);
        let grades = ItemGrades {
            authored: authored::item(),
            timely: timely::item(existed.clone(), deadline.as_ref()),
            complete: complete::item(item.reveal.is_some(), auditors_release, facts.now),
        };
        let timely = grades.timely.grade();
        grades.enter(record, self.question.text(), findings);
        let counts = record == self.question.last.mark.index;
        let entry = case.filter(|_| counts).and_then(|case| case.entries.first());
        let outcome = self.outcome.filter(|_| counts).map(|given| given.outcome.clone());
        let stage = match (&outcome, entry) {
            _ if !counts => Stage::Replaced,
            (Some(Outcome::Annulled(_)), _) => Stage::Annulled,
            (_, Some(entry)) if entry.void => Stage::Overdue,
            (Some(_), Some(_)) => Stage::Scored,
            (Some(_), None) => Stage::Unscored,
            (None, _) if item.reveal.is_some() => Stage::Revealed,
            (None, _) if self.is_overdue() => Stage::Overdue,
            (None, _) => Stage::Sealed,
        };
        let (forecast, text) = match self.revealed(item) {
            Some(Revealed::Forecast(stated)) => (Some(stated.forecast.clone()), None),
            Some(Revealed::Other(text)) => (None, text.clone()),
            None => (None, None),
        };
        Item {
            record,
            question: item.sealed.question.clone(),
            name: item.reveal.as_ref().map(|reveal| reveal.name.clone()),
            release: auditors_release.or(item.sealed.release),
            existed_by: existed.ok(),
            timely,
            stage,
            forecast,
            text,
            outcome,
            feed: item.sealed.feed.clone(),
            loss: entry.and_then(|entry| entry.loss),
        }
    }

    fn describe(&self, case: &mut Case, counted: &Item) {
        case.timely = counted.timely;
        let sighted = self.sourced.and_then(|facts| facts.first_seen);
        let events = [
            (counted.existed_by.as_ref().map(|bound| bound.time), Event::Anchor),
            (counted.release, Event::Release),
            (sighted, Event::FirstSighting),
        ];
        case.timeline =
            events.into_iter().filter_map(|(time, event)| Some((time?, event))).collect();
        case.timeline.sort();
        case.trail.extend(counted.existed_by.as_ref().map(|bound| {
            (
                "timestamp",
                format!("existed by {} ({}); {}", bound.time, bound.grade(), bound.shown_by),
            )
        }));
        if let Some(facts) = &self.sourced {
            describe::answer(facts, case);
        }
    }
}
