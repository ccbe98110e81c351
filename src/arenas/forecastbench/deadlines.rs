//! Holding each forecast set against the end of its due date, in UTC.

use super::{
    answer,
    files::{self, Forecasts, Key, Round},
};
use crate::{
    arenas::{
        FileError, Tree,
        history::{Filed, History, State, Timeline, after},
        tree::parse_json,
    },
    grade::timely::Filing,
    model::{Date, number::significant, text::count, time::DAY},
    score::{binary, mean},
};

/// How a set was filed, and the set as it stood at the deadline, if there was one.
pub(super) fn date(
    tree: &Tree,
    history: &History,
    (due, round): (Date, &Round),
    set: &Forecasts,
    grace: i64,
) -> (Filing, Option<Forecasts>) {
    let path = &set.path;
    let deadline = due.start().plus(DAY - 1);
    let bytes = tree.read(path).ok().flatten().unwrap_or_default();
    let blob = history.committed(path, &bytes);
    let read = |state: &State| -> Result<Option<Forecasts>, FileError> {
        let Some((path, blob)) = state.files.last() else { return Ok(None) };
        let bytes = history.read_blob(*blob).map_err(|error| FileError::new(path, error))?;
        files::forecast_set(path, &parse_json(path, &bytes)?, due)
    };
    let has_them = |state: &State| {
        blob.is_some_and(|blob| state.blobs().eq([blob]))
            || read(state).is_ok_and(|then| then.is_some_and(|then| then.rows == set.rows))
    };
    let timeline = Timeline::of(history, history.names(path));
    let (commit, at_cutoff) = match timeline.filed(deadline.plus(grace), has_them) {
        Filed::InTime(_) => return (Filing::InTime, Some(set.clone())),
        Filed::Late { commit, at_cutoff } => (Some(commit), at_cutoff),
        Filed::Uncommitted { at_cutoff } => (None, at_cutoff),
    };
    let then = at_cutoff.map_or(Ok(None), read);
    let earlier = then
        .as_ref()
        .ok()
        .and_then(Option::as_ref)
        .map(|then| Forecasts { rows: then.rows.clone(), ..set.clone() });
    let Some(commit) = commit else {
        return (Filing::Undated(format!("{path}: its present values are in no commit")), earlier);
    };

    let forecast_then = |key: &Key| earlier.as_ref().and_then(|then| then.rows.get(key));
    let removed =
        earlier.iter().flat_map(|then| then.rows.keys()).filter(|key| !set.rows.contains_key(*key));
    let changed: Vec<&Key> = set
        .rows
        .keys()
        .filter(|key| set.rows.get(*key) != forecast_then(key))
        .chain(removed)
        .collect();
    let row = |key: &Key| round.resolutions.first()?.rows.get(key);
    let out = changed
        .iter()
        .filter(|key| row(key).is_some_and(|row| row.resolved && row.date < commit.time.date()));
    let when = format!(
        "{commit}, {} the deadline of round {due} ({deadline}). The answer was out for {} of {}",
        after(commit.time, deadline),
        out.count(),
        count(changed.len(), "forecast")
    );
    let brier = |set: &Forecasts| {
        let loss = |key: &&Key| {
            let outcome = binary::outcome(&answer(due, key, row(key)?)?)?;
            Some(binary::brier(set.rows.get(*key).map_or(0.5, |p| p.get()), outcome))
        };
        Some(mean(changed.iter().filter_map(loss))).filter(|mean| !mean.is_nan()).map(significant)
    };
    let filing = match (&then, &earlier) {
        (Err(why), _) => Filing::Edited(format!(
            "{path} got its present values with {when}. The earlier version cannot be compared: {why}"
        )),
        (_, Some(then)) => {
            let losses = brier(then).zip(brier(set));
            let loss =
                losses.map(|(was, is)| format!(". Their mean Brier score went from {was} to {is}"));
            Filing::Edited(format!(
                "{path} got its present values with {when}{}",
                loss.unwrap_or_default()
            ))
        }
        (_, None) => Filing::Late(format!("{path} got its forecasts with {when}")),
    };
    (filing, earlier)
}
