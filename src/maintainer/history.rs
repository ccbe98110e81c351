//! Keeping the histories of open questions in step with the archive.

use crate::{
    model::Id,
    record::NewHistory,
    writer::{Ledger, Progress, WriteError},
};

/// Logs the history of each question that is not locked, if the archive now gives another.
pub(super) fn renew(ledger: &mut Ledger) -> Result<Progress, WriteError> {
    let live = ledger.cache.live()?;
    let renewed = live.iter().filter_map(|id| outdated(ledger, id));
    let mut progress = Progress::default();
    for history in renewed.collect::<Vec<_>>() {
        let reach = history.points.last().map(|(day, _)| format!(", up to {day}"));
        let told =
            format!("renewed the history of {}{}", history.question, reach.unwrap_or_default());
        ledger.append(history)?;
        progress.done.push(told);
    }
    Ok(progress)
}

fn outdated(ledger: &Ledger, id: &Id) -> Option<NewHistory> {
    let all = ledger.state();
    let (state, rules) = all.frozen(id).filter(|(state, _)| state.is_taking())?;
    // A writer that lacks a body would replace a right history by a wrong one.
    let (archive, _) = all.followed(state, rules)?;
    let points = all.due_history(state, rules).filter(|_| archive.doubt().is_none())?;
    (points != state.question.history.as_ref()?.points)
        .then(|| NewHistory { question: id.clone(), points })
}
