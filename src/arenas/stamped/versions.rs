//! Looking in git for the version of a file that a proof is for.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    anchor::{Coverage, Proof, wire::Algorithm},
    arenas::{
        MAX_FILE, file_name,
        history::{Blob, Change, Commit, History, NoHistory},
        tree::lfs_target,
    },
    model::{Hash, Time},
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

struct Search<'a> {
    proof: &'a Proof,
    present: Vec<u8>,
    tried: BTreeSet<Blob>,
    /// Why some version of the file itself could not be tried.
    gap: Option<String>,
}

impl Checkouts {
    pub(crate) fn new(now: Time) -> Self {
        Self { now, histories: BTreeMap::new() }
    }

    /// Tries each version of `file`, on merged branches too, and of the file that its proof has lain
    /// beside. Last come the former versions of every file of its name, since folders get moved.
    pub(crate) fn find(&mut self, file: &Path, proof: &Proof) -> Earlier {
        let (history, own) = match self.locate(file) {
            Some((Ok(history), own)) => (history, own),
            None | Some((Err(NoHistory::NotACheckout), _)) => return Earlier::Nowhere,
            Some((Err(why), _)) => return Earlier::Unknown(why.to_string()),
        };
        let mut namesakes =
            history.files().map(|(path, _)| path).filter(|path| file_name(path) == file_name(&own));
        let stamp = format!("{own}.ots");
        let mut beside = history.names(&stamp).filter_map(|path| path.strip_suffix(".ots"));
        let mut search = Search {
            proof,
            present: disk::read(file, MAX_FILE).unwrap_or_default(),
            tried: BTreeSet::new(),
            gap: None,
        };
        search
            .among(history, &own, true)
            .or_else(|| beside.find_map(|path| search.among(history, path, false)))
            .or_else(|| search.among(&history.with_branches(&own).ok()?, &own, true))
            .or_else(|| namesakes.find_map(|path| search.among(history, path, false)))
            .or(search.gap.map(Earlier::Unknown))
            .unwrap_or(Earlier::Nowhere)
    }

    /// The proofs that the branch once had under `folder`, and that are for none of the `digests`.
    pub(crate) fn removed_proofs(
        &mut self,
        folder: &Path,
        digests: &BTreeSet<&str>,
    ) -> Vec<String> {
        let Some((Ok(history), inside)) = self.locate(&folder.join("x")) else { return Vec::new() };
        let inside = inside.strip_suffix('x').unwrap_or_default();
        let removed = |(path, changes): (&str, &[Change])| {
            let [.., Change { blob: Some(blob), .. }, removal] = changes else { return None };
            let proof = Proof::parse(&history.read_blob(*blob).ok()?).ok()?;
            (!digests.contains(&hex::encode(proof.digest())[..]))
                .then(|| format!("{path} was removed by {}", history.commit(removal)))
        };
        history
            .gone()
            .filter(|(path, _)| path.starts_with(inside) && path.ends_with(".ots"))
            .filter_map(removed)
            .collect()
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

impl Search<'_> {
    fn among(&mut self, history: &History, path: &str, is_own: bool) -> Option<Earlier> {
        for (commit, blob) in history.versions(path) {
            // What another file holds now is that file, and no earlier version of this one.
            if (!is_own && history.head(path) == Some(blob)) || !self.tried.insert(blob) {
                continue;
            }
            match history
                .read_blob(blob)
                .map_err(|why| why.to_string())
                .and_then(|bytes| self.has_grown_from(&bytes))
            {
                Ok(Some(has_only_grown)) => {
                    return Some(Earlier::Found {
                        commit: commit.clone(),
                        path: path.into(),
                        has_only_grown,
                    });
                }
                Err(why) if is_own => {
                    self.gap = Some(format!("the file as of {commit} cannot be read: {why}"))
                }
                _ => {}
            }
        }
        None
    }

    /// `None` if the proof is not for this version. Git may have changed its line endings, or hold only a pointer.
    fn has_grown_from(&self, version: &[u8]) -> Result<Option<bool>, String> {
        if let Some((hash, size)) = lfs_target(version) {
            let has_grown = self.present.get(..size).is_some_and(|start| Hash::of(start) == hash);
            let is_comparable = self.proof.algorithm() == Algorithm::Sha256;
            return is_comparable
                .then(|| (self.proof.digest() == hash.0).then_some(has_grown))
                .ok_or("it is in Git LFS".into());
        }
        let with_line_feeds =
            |text: &[u8]| text.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<u8>>();
        Ok(match self.proof.covers(version) {
            Coverage::Exact => Some(self.present.starts_with(version)),
            Coverage::LineEndings => {
                Some(with_line_feeds(&self.present).starts_with(&with_line_feeds(version)))
            }
            Coverage::No => None,
        })
    }
}
