//! Keeping the histories of open questions in step with the archive.

use crate::{
    model::Id,
    record::NewHistory,
    season::Archive,
    writer::{Ledger, Progress, WriteError},
};

/// Logs the history of each question that is not locked, if the archive now gives another.
pub(super) fn renew(ledger: &mut Ledger) -> Result<Progress, WriteError> {
    let live = ledger.cache.live()?;
    let mut progress = Progress::default();
    let mut renewed = Vec::new();
    for id in &live {
        match outdated(ledger, id) {
            // A writer that lacks a body could replace a right history by a wrong one.
            Some((_, archive)) if archive.doubt().is_some() => progress.problems.push(format!(
                "the history of {id} is not renewed, since this copy lacks a body of its source. Put the \
                 ledger's .private folder back, and delete the file `index` in its .work folder"
            )),
            outdated => renewed.extend(outdated.map(|(history, _)| history)),
        }
    }
    for history in renewed {
        let reach = history.points.last().map(|(day, _)| format!(", up to {day}"));
        let told =
            format!("renewed the history of {}{}", history.question, reach.unwrap_or_default());
        ledger.append(history)?;
        progress.done.push(told);
    }
    Ok(progress)
}

fn outdated<'a>(ledger: &'a Ledger, id: &Id) -> Option<(NewHistory, &'a Archive)> {
    let all = ledger.state();
    let (state, rules) = all.frozen(id).filter(|(state, _)| state.is_taking())?;
    let (archive, feed) = all.followed(state, rules)?;
    let points = archive.history(feed, &state.question.shape, state.question.lock);
    (points != state.question.history.as_ref()?.points)
        .then(|| (NewHistory { question: id.clone(), points }, archive))
}
