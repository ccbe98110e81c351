//! Freezing questions from a file.

mod file;
mod question;

use std::path::Path;

use self::{file::Occurrence, question::question};
pub(crate) use self::{file::QuestionsFile, question::check_period};
use super::{answer_key, setup};
use crate::{
    input::toml,
    model::{Id, text::count},
    record::{Disclosure, Oracle, Outcome, Question},
    season::{QuestionState, State, disguise, resolve},
    source::extract::Extractor,
    store::{Object, disk, object::MAX_OBJECT},
    writer::{Ledger, Progress, WriteError},
};

/// Freezes each question of a file that is not frozen yet. The first that is refused ends the
/// step, unless `carry_on`.
pub(crate) fn freeze_all(
    ledger: &mut Ledger,
    path: &Path,
    carry_on: bool,
) -> Result<Progress, WriteError> {
    let file: QuestionsFile = toml::read(path)?;
    let mut progress = Progress::default();
    let now = ledger.now();
    let invalid =
        |id: &str, why: &dyn std::fmt::Display| format!("{}: question {id}: {why}", path.display());
    for template in &file.questions {
        let instances = file.occurrences(template);
        let mut missed = Vec::new();
        for spec in instances.map_err(|why| WriteError::Invalid(invalid(&template.id, &why)))? {
            if let Some(due) = spec.freezes_at().filter(|due| *due > now) {
                progress.waiting.push(format!("{} will be frozen at {due}", spec.id));
                let mistake = foreseen_mistake(ledger, &spec, file.season.clone())?;
                progress.problems.extend(mistake.map(|why| invalid(&spec.id, &why)));
                break;
            }
            let why = match freeze(ledger, &spec, file.season.clone(), disk::parent(path)) {
                Ok(Freeze::Done(told)) => {
                    progress.done.push(told);
                    continue;
                }
                Ok(Freeze::Already) => continue,
                Ok(Freeze::AsBefore) => {
                    let told =
                        format!("{} stays as it was frozen; the change is for later ones", spec.id);
                    progress.skipped.push(told);
                    continue;
                }
                Ok(Freeze::TooLate) => {
                    missed.push(spec.id);
                    continue;
                }
                Err(WriteError::Refused(finding)) => invalid(&spec.id, &finding),
                Err(WriteError::Invalid(why)) => invalid(&spec.id, &why),
                Err(error) => return Err(error),
            };
            if !carry_on {
                return Err(WriteError::Invalid(why));
            }
            progress.problems.push(why);
        }
        progress.skipped.extend(never_asked(&missed));
    }
    Ok(progress)
}

enum Freeze {
    /// With the sentence that says so.
    Done(String),
    Already,
    /// A recurring question that is open, and was frozen before the file was changed.
    AsBefore,
    /// A recurring question whose lock went by before it was frozen.
    TooLate,
}

fn never_asked(ids: &[String]) -> Option<String> {
    Some(match ids.split_last()? {
        (last, []) => format!("{last} was not frozen before its lock, so it is never asked"),
        (last, earlier) => format!(
            "{last} and {} were not frozen before their locks, so they are never asked",
            count(earlier.len(), "earlier question")
        ),
    })
}

/// What would keep a later question from being frozen, so that there is time to mend it.
fn foreseen_mistake(
    ledger: &mut Ledger,
    spec: &Occurrence,
    season: Option<Id>,
) -> Result<Option<String>, WriteError> {
    // Its season may be yet to start.
    let season = setup::season_or_only(ledger, season).ok();
    let Some(season) = season.filter(|id| ledger.state().head.seasons.contains_key(id)) else {
        return Ok(None);
    };
    recall_sources(ledger, spec)?;
    let id = spec.id.parse::<Id>().map_err(|error| error.to_string());
    Ok(id.and_then(|id| question(ledger.state(), spec, id, season)).err())
}

fn freeze(
    ledger: &mut Ledger,
    spec: &Occurrence,
    season: Option<Id>,
    folder: &Path,
) -> Result<Freeze, WriteError> {
    let id: Id = spec.id.parse().map_err(|error| WriteError::Invalid(format!("{error}")))?;
    let now = ledger.now();
    if let Some(known) = ledger.cache.recall(&id)? {
        return match (is_as_written(known, spec), spec.recurs()) {
            (true, _) => Ok(Freeze::Already),
            (false, true) if known.manifest.is_some() => Ok(Freeze::Already),
            (false, true) => Ok(Freeze::AsBefore),
            (false, false) => Err(WriteError::Invalid(
                "it is frozen with another text, period or time. `season amend` moves a release or \
                 a period; another text or lock needs another id"
                    .into(),
            )),
        };
    }
    if spec.recurs() && spec.lock <= now {
        return Ok(Freeze::TooLate);
    }
    recall_sources(ledger, spec)?;
    let drawn_from = spec.spec.drawn_from.as_ref().map(|file| folder.join(file));
    let drawn_from = drawn_from.map(|path| disk::read(&path, MAX_OBJECT)).transpose()?;
    let season = setup::season_or_only(ledger, season)?;
    let question = question(ledger.state(), spec, id, season).map_err(WriteError::Invalid)?;
    let question = Question { drawn_from: drawn_from.as_deref().map(Object::of), ..question };
    check_answer_key(ledger, &question)?;
    let told = told(ledger.state(), &question);
    ledger.append(question)?;
    if let Some(bytes) = &drawn_from {
        ledger.put(bytes)?;
    }
    Ok(Freeze::Done(told))
}

fn is_as_written(known: &QuestionState, written: &Occurrence) -> bool {
    let question = &known.question;
    let has_period = question.feed().is_none_or(|feed| feed.period == written.period);
    let as_amended =
        !known.amendments.is_empty() || (question.release == written.release && has_period);
    question.text == written.text && question.lock == written.lock && as_amended
}

/// Found only at the disclosure, either fault would leave the season unable to finish.
fn check_answer_key(ledger: &Ledger, question: &Question) -> Result<(), WriteError> {
    let Oracle::Key { id: key, .. } = &question.oracle else { return Ok(()) };
    let committed = answer_key::kept(ledger, key)?.zip(ledger.state().head.answer_keys.get(key));
    let answers = |secret: &Disclosure| {
        let entry = secret.answers.get(&question.id);
        matches!(
            entry.map(|entry| resolve::read(question, &entry.answer)),
            Some(Outcome::Answer(_))
        )
    };
    let Some((secret, state)) = committed.filter(|(secret, _)| answers(secret)) else {
        return Err(WriteError::Invalid(format!(
            "no committed answer key {key} has an answer of its kind; a probability needs `happened`"
        )));
    };
    disguise::check(&secret, &state.key, &[(question.id.clone(), question.text.clone())].into())
        .map_err(|finding| WriteError::Refused(finding.into()))
}

/// Says that a question is frozen, and what about it may be a surprise.
fn told(state: &State, question: &Question) -> String {
    let mut told = format!("froze {}, which locks at {}", question.id, question.lock);
    if question.history.as_ref().is_none_or(|history| history.points.is_empty()) {
        told += " and has no history";
    }
    let Some(feed) = question.feed() else { return told };
    let Some(archive) = state.sources.get(&feed.source) else { return told };
    if archive.source.extract.as_ref().is_some_and(Extractor::holds_back) {
        told += &format!(
            ". Its source has hold_back, so a later period must be out by {}, or it is annulled",
            question.resolve_by
        );
    }
    let mut values = archive.own.periods.values().flatten();
    if !feed.provisional.is_empty() && !values.any(|each| each.flags.has_any(&feed.provisional)) {
        told += ". Its source has flagged nothing as provisional so far; `foreseal extract` shows its flags";
    }
    told
}

fn recall_sources(ledger: &mut Ledger, written: &Occurrence) -> Result<(), WriteError> {
    let mut sources = written.spec.source.iter().chain(&written.spec.price_source);
    Ok(sources.try_for_each(|source| ledger.cache.recall_source(source))?)
}
