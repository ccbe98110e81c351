//! Logging an answer that the operator has read from a document.

use std::path::Path;

use crate::{
    input::forecast,
    model::{Answer, Id, Time},
    record::{Oracle, Outcome, Question, Resolution},
    score::temporal,
    season::{QuestionState, resolve},
    source::extract::DOCUMENT,
    store::{
        Object, disk,
        object::{self, MAX_OBJECT},
    },
    writer::{Ledger, Progress, WriteError},
};

pub(crate) struct HandAnswer<'a> {
    pub(crate) question: &'a Id,
    /// As it was typed.
    pub(crate) answer: &'a str,
    /// Without one, it is the newest version of the question's source.
    pub(crate) document: Option<&'a Path>,
    pub(crate) detail: Option<String>,
    pub(crate) decided: Option<Time>,
}

pub(crate) fn resolve(ledger: &mut Ledger, given: HandAnswer) -> Result<Progress, WriteError> {
    let id = given.question;
    let invalid = |why: String| WriteError::Invalid(format!("{id}: {why}"));
    let state = ledger.cache.question(id)?.clone();
    if !matches!(state.question.oracle, Oracle::Hand { .. }) {
        return Err(invalid(
            "it was not frozen with by_hand = true, so it takes no typed answer".into(),
        ));
    }
    let answer = answer(&state.question, given.answer).map_err(invalid)?;
    let is_unscored = matches!(answer, Answer::Date(day) if temporal::bucket(day.since(state.question.lock.date())).is_none());
    let outcome = Outcome::Answer(answer);
    if state.outcome() == Some(&outcome) {
        return Ok(Progress::default());
    }
    let bytes = match given.document {
        Some(path) => disk::read(path, MAX_OBJECT)?,
        None => newest_version(ledger, &state).map_err(invalid)?,
    };
    let document = Object::of(&bytes);
    let told = format!("resolved {id}: {outcome}, read by hand from {}", document.sha256);
    ledger.append(Resolution {
        document: Some(document),
        detail: given.detail,
        decided: given.decided,
        ..Resolution::new(id.clone(), outcome)
    })?;
    if !ledger.state().head.takedowns.contains_key(&document.sha256) {
        ledger.put(&bytes)?;
    }
    let unscored = format!("{id} gives no scores, since its day is not within 90 after its lock");
    Ok(Progress { skipped: Vec::from_iter(is_unscored.then_some(unscored)), ..Progress::did(told) })
}

/// The bytes of a document that has changed since the lock. An older one cannot hold the answer.
fn newest_version(ledger: &Ledger, state: &QuestionState) -> Result<Vec<u8>, String> {
    let source = state.question.answer_source();
    let archive = source.and_then(|id| ledger.state().sources.get(id));
    let archive = archive.ok_or("give the file that you read it from with --document")?;
    let id = &archive.source.id;
    let newest = archive.own.periods.get(DOCUMENT).and_then(|versions| versions.last());
    let newest = newest.filter(|version| version.seen > state.question.lock).ok_or(format!(
        "{id} has not changed since the lock; run `foreseal tick` once the answer is out"
    ))?;
    let body = object::load(&*ledger.reader().files, &newest.body, MAX_OBJECT);
    let body = body.map_err(|error| error.to_string())?;
    archive.source.first_page(&body, None).map_err(|error| error.to_string())
}

fn answer(question: &Question, text: &str) -> Result<Answer, String> {
    let typed = forecast::outcome(text, &question.shape);
    match typed.map(|answer| resolve::read(question, &answer)) {
        Some(Outcome::Answer(answer)) => Ok(answer),
        _ => Err(format!("--answer must be {}", forecast::form_of_outcome(&question.shape))),
    }
}
