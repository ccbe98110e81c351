//! Looking in git for the version of a file that a proof is for.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    anchor::{Coverage, Proof},
    arenas::{
        MAX_FILE,
        history::{Commit, History, NoHistory},
    },
    model::Time,
    store::disk,
};

/// The checkouts that files have turned out to lie in.
pub(crate) struct Checkouts {
    now: Time,
    histories: BTreeMap<PathBuf, Result<History, NoHistory>>,
}

/// What git says of a proof that is not for the present file.
pub(crate) enum Earlier {
    Found {
        commit: Commit,
        path: String,
        has_only_grown: bool,
    },
    /// The history is not all there, for this reason, and may hold it.
    Unknown(String),
    Nowhere,
}

impl Checkouts {
    pub(crate) fn new(now: Time) -> Self {
        Self { now, histories: BTreeMap::new() }
    }

    /// Tries each version of `file`, and then of every file of its name, since folders get moved.
    pub(crate) fn find(&mut self, file: &Path, proof: &Proof) -> Earlier {
        let (history, own) = match self.locate(file) {
            Some((Ok(history), own)) => (history, own),
            None | Some((Err(NoHistory::NotACheckout), _)) => return Earlier::Nowhere,
            Some((Err(why), _)) => return Earlier::Unknown(why.to_string()),
        };
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let namesakes =
            history.files().map(|(path, _)| path).filter(|path| name(path) == name(&own));
        let mut tried = BTreeSet::new();
        let mut gap = None;
        for path in [own.as_str()].into_iter().chain(namesakes) {
            for (commit, blob) in
                history.versions(path).into_iter().filter(|(_, blob)| tried.insert(*blob))
            {
                match history.read_blob(blob) {
                    Ok(bytes) if proof.covers(&bytes) == Coverage::Exact => {
                        let present = disk::read(file, MAX_FILE);
                        let has_only_grown =
                            present.is_ok_and(|present| present.starts_with(&bytes));
                        return Earlier::Found {
                            commit: commit.clone(),
                            path: path.into(),
                            has_only_grown,
                        };
                    }
                    Err(why) if path == own => {
                        gap = Some(format!("the file as of {commit} cannot be read: {why}"))
                    }
                    _ => {}
                }
            }
        }
        gap.map_or(Earlier::Nowhere, Earlier::Unknown)
    }

    /// When a file got its present content, if it has been committed.
    pub(crate) fn last_change(&mut self, file: &Path) -> Option<Time> {
        let (history, path) = self.locate(file)?;
        let history = history.as_ref().ok()?;
        let (commit, blob) = history.versions(&path).pop()?;
        blob.is_of(&disk::read(file, MAX_FILE).ok()?).then_some(commit.time)
    }

    /// The history of the nearest checkout above a file, and the file's path in it.
    fn locate(&mut self, file: &Path) -> Option<(&Result<History, NoHistory>, String)> {
        let real = disk::parent(file).canonicalize().ok()?.join(file.file_name()?);
        let top = real.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
        let steps: Vec<_> =
            real.strip_prefix(top).ok()?.iter().map(|step| step.to_string_lossy()).collect();
        let history =
            self.histories.entry(top.into()).or_insert_with(|| History::read(top, self.now));
        Some((history, steps.join("/")))
    }
}
