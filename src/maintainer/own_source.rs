//! The sources of a personal ledger. Its author captures them as a maintainer would, and its
//! questions are answered by their first releases.

use std::collections::BTreeSet;

use super::{ask::check_period, capture};
use crate::{
    entrant::solo,
    fetch::Schedule,
    model::Id,
    net::Http,
    record::{Feed, OwnOutcome, Threshold},
    season::personal::{OwnQuestion, RULES},
    source::Source,
    writer::{Ledger, Progress, WriteError},
};

/// The source that a forecast names when it is sealed.
pub(crate) struct Named {
    pub(crate) id: Id,
    /// From the sources file. Without it, the ledger must know the source already.
    pub(crate) definition: Option<Source>,
    pub(crate) period: String,
    pub(crate) threshold: Option<Threshold>,
}

/// Logs the source and polls it, so that the ledger shows that the answer is not out yet. In an
/// outage the poll is logged as failed, and the seal goes on.
pub(crate) fn feed(
    ledger: &mut Ledger,
    named: Named,
    http: &dyn Http,
) -> Result<(Feed, Progress), WriteError> {
    let Named { id, definition, period, threshold } = named;
    let mut progress = capture::define_sources(ledger, &definition)?;
    ledger.cache.recall_source(&id)?;
    let unknown =
        || WriteError::Invalid(format!("there is no source {id}; give its file with --sources"));
    ledger.state().sources.get(&id).ok_or_else(unknown)?;
    progress.absorb(capture::poll(ledger, std::slice::from_ref(&id), http)?.patient());
    let archive = ledger.state().sources.get(&id).ok_or_else(unknown)?;
    let period = Some(period);
    let feed = Feed {
        source: id.clone(),
        version: archive.version,
        period,
        provisional: Vec::new(),
        threshold,
    };
    check_period(archive, &feed).map_err(|why| WriteError::Invalid(format!("--period: {why}")))?;
    Ok((feed, progress))
}

/// Resolves each question whose source has given its answer. Returns their records.
pub(crate) fn resolve_all(
    ledger: &mut Ledger,
    http: &dyn Http,
) -> Result<(Vec<u64>, Progress), WriteError> {
    ledger.cache.live()?;
    let state = ledger.state();
    let awaited = state.head.awaited.iter().filter_map(|key| state.personal.questions.get(key));
    let mut awaited: Vec<OwnQuestion> = awaited.cloned().collect();
    awaited.sort_by_key(|question| question.last.mark.index);
    let mut progress = poll(ledger, &awaited, http)?;
    let mut resolved = Vec::new();
    for question in &awaited {
        match log_if_out(ledger, question) {
            Ok(Some(more)) => {
                progress.absorb(more);
                resolved.push(question.last.mark.index);
            }
            Ok(None) => progress.waiting.push(not_out(question)),
            Err(error) if error.stops_the_writer() => return Err(error),
            Err(error) => progress.problems.push(error.to_string()),
        }
    }
    Ok((resolved, progress))
}

/// The same for one question, whose answer the user expects to be out.
pub(crate) fn resolve_one(
    ledger: &mut Ledger,
    question: &OwnQuestion,
    http: &dyn Http,
) -> Result<Progress, WriteError> {
    if let Some(given) = question.outcome() {
        return Ok(Progress::did(format!(
            "{} is already resolved: {}",
            question.name(),
            given.outcome
        )));
    }
    let mut progress = poll(ledger, std::slice::from_ref(question), http)?;
    let logged = log_if_out(ledger, question)?;
    progress.absorb(logged.unwrap_or_else(|| Progress::problem(not_out(question))));
    Ok(progress)
}

fn poll(
    ledger: &mut Ledger,
    questions: &[OwnQuestion],
    http: &dyn Http,
) -> Result<Progress, WriteError> {
    let feeds = questions.iter().filter_map(|question| question.last.sealed.feed.as_ref());
    let sources: BTreeSet<Id> = feeds.map(|feed| feed.source.clone()).collect();
    let sources: Vec<_> = sources.into_iter().map(|id| (id, Schedule::default())).collect();
    capture::poll_and_catch_up(ledger, &sources, http)
}

fn not_out(question: &OwnQuestion) -> String {
    let feed = question.last.sealed.feed.as_ref();
    let period = feed.and_then(|feed| feed.period.as_deref()).unwrap_or_default();
    format!("{}: its source has not released {period} yet", question.name())
}

fn log_if_out(ledger: &mut Ledger, question: &OwnQuestion) -> Result<Option<Progress>, WriteError> {
    let state = ledger.state();
    let due = question.sourced.as_ref().and_then(|sourced| state.due_resolution(sourced, &RULES));
    let Some(due) = due else { return Ok(None) };
    let outcome = OwnOutcome {
        sealed: question.last.mark.index,
        outcome: due.outcome,
        snapshot: due.snapshot,
        detail: None,
        loss: None,
    };
    solo::log_outcome(ledger, question, outcome).map(Some)
}
