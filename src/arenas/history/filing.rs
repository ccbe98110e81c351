//! When one entrant's answer to one round reached the main branch.

use std::collections::BTreeMap;

use super::{Blob, Commit, History};
use crate::model::Time;

/// The states that some files went through together: a forecast's file, under each name that it has had.
pub(crate) struct Timeline<'a>(Vec<State<'a>>);

pub(crate) struct State<'a> {
    pub(crate) commit: &'a Commit,
    /// The files that were there after it. None, if it removed the last.
    pub(crate) files: Vec<(&'a str, Blob)>,
}

pub(crate) enum Filed<'a> {
    /// What was there at the cutoff has the present values. They came with this commit.
    InTime(&'a Commit),
    /// The present values came with `commit`, after the cutoff.
    Late { commit: &'a Commit, at_cutoff: Option<&'a State<'a>> },
    /// The folder's values are not those of the checked-out commit.
    Uncommitted { at_cutoff: Option<&'a State<'a>> },
}

impl<'a> Timeline<'a> {
    pub(crate) fn of(history: &'a History, paths: impl IntoIterator<Item = &'a str>) -> Self {
        let changes = paths
            .into_iter()
            .flat_map(|path| history.changes(path).iter().map(move |change| (change, path)));
        let mut changes: Vec<_> = changes.collect();
        changes.sort_by_key(|(change, _)| change.commit);
        let mut present = BTreeMap::new();
        let mut states = Vec::new();
        for together in changes.chunk_by(|a, b| a.0.commit == b.0.commit) {
            present.extend(together.iter().map(|(change, path)| (*path, change.blob)));
            let files = present.iter().filter_map(|(path, blob)| Some((*path, (*blob)?)));
            states.push(State { commit: history.commit(together[0].0), files: files.collect() });
        }
        Self(states)
    }

    pub(crate) fn states(&self) -> &[State<'a>] {
        &self.0
    }

    /// Holds the present values against `cutoff`. `has_them` says whether a state has those values,
    /// so that a file which was moved, or saved again in another way, has not been edited.
    pub(crate) fn filed(
        &self,
        cutoff: Time,
        mut has_them: impl FnMut(&State) -> bool,
    ) -> Filed<'_> {
        let by_cutoff = self.0.iter().rposition(|state| state.commit.time <= cutoff);
        let (early, late) = self.0.split_at(by_cutoff.map_or(0, |last| last + 1));
        let at_cutoff = early.last();
        if let Some(last) = at_cutoff.filter(|state| has_them(state)) {
            let unchanged = early.iter().rev().skip(1).take_while(|state| has_them(state));
            return Filed::InTime(unchanged.last().unwrap_or(last).commit);
        }
        match late.iter().rev().take_while(|state| has_them(state)).last() {
            Some(state) => Filed::Late { commit: state.commit, at_cutoff },
            None => Filed::Uncommitted { at_cutoff },
        }
    }
}

impl State<'_> {
    pub(crate) fn blobs(&self) -> impl Iterator<Item = Blob> {
        self.files.iter().map(|(_, blob)| *blob)
    }
}
