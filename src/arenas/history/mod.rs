//! What a git checkout says of each file's past. All of it is the word of whoever hosts the
//! repository, so it can attest a date and never prove one.
//!
//! Only the first parents of the checked-out commit count. A pull request is thus dated by its
//! merge, and not by its author's own clock.

mod filing;
pub(crate) mod git;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

pub(crate) use self::{
    filing::{Filed, State, Timeline},
    git::{Blob, GitError},
};
use super::{MAX_FILE, tree::lfs_target};
use crate::model::{
    Hash, Time,
    time::{DAY, span},
};

const MAX_LOG: u64 = 256 << 20;

pub(crate) struct History {
    /// Oldest first.
    commits: Vec<Commit>,
    /// Every path that the branch has ever had, from the top of the repository.
    files: BTreeMap<String, Vec<Change>>,
    /// For a path that a commit gave the bytes of one that it removed: that one.
    moved_from: BTreeMap<String, String>,
    blobs: git::Blobs,
    folder: PathBuf,
}

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: String,
    /// Its committer's date, or its parent's if that is later.
    pub(crate) time: Time,
    dated: Time,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// How many commits came before it.
    pub(crate) commit: usize,
    /// `None` where the commit removed the file.
    pub(crate) blob: Option<Blob>,
}

/// Why a folder has no past to show.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoHistory {
    #[error("the folder is not the top of a git checkout")]
    NotACheckout,
    #[error("it is a shallow clone, which shows nothing of the past; run `git fetch --unshallow`")]
    Shallow,
    #[error("its git history cannot be read: {0}")]
    Git(#[from] GitError),
}

impl History {
    /// The history of the checkout whose top is `folder`. `now` is the auditor's clock.
    pub(crate) fn read(folder: &Path, now: Time) -> Result<Self, NoHistory> {
        if !folder.join(".git").exists() {
            return Err(NoHistory::NotACheckout);
        }
        // With a damaged `.git`, git would go on to a repository further up.
        let asked = ["rev-parse", "--is-shallow-repository", "--show-cdup"];
        match git::output(git::offline(folder).args(asked), 1 << 16)?.trim_ascii() {
            b"false" => {}
            b"true" => return Err(NoHistory::Shallow),
            _ => return Err(NoHistory::NotACheckout),
        }
        Ok(Self::log(folder, &["--first-parent", "--diff-merges=first-parent"], &[], now)?)
    }

    /// One file's versions on every branch that was merged. Their dates mean nothing for the main one.
    pub(crate) fn with_branches(&self, path: &str) -> Result<Self, GitError> {
        Self::log(
            &self.folder,
            &["--full-history", "--diff-merges=first-parent"],
            &[path],
            Time::MIN,
        )
    }

    pub(crate) fn commits(&self) -> &[Commit] {
        &self.commits
    }

    pub(crate) fn commit(&self, change: &Change) -> &Commit {
        &self.commits[change.commit]
    }

    /// Each path with its changes, of which there is at least one, oldest first.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &[Change])> {
        self.files.iter().map(|(path, changes)| (path.as_str(), changes.as_slice()))
    }

    pub(crate) fn changes(&self, path: &str) -> &[Change] {
        self.files.get(path).map_or(&[], Vec::as_slice)
    }

    /// The paths that a file has had, from the present one back.
    pub(crate) fn names<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(path), |path| self.moved_from.get(*path).map(String::as_str))
    }

    /// Each content that a file has had, with the commit that brought it, oldest first. A move is no new version.
    pub(crate) fn versions(&self, path: &str) -> Vec<(&Commit, Blob)> {
        let mut changes: Vec<&Change> =
            self.names(path).flat_map(|path| self.changes(path)).collect();
        changes.sort_by_key(|change| change.commit);
        let mut versions: Vec<_> =
            changes.iter().filter_map(|change| Some((self.commit(change), change.blob?))).collect();
        versions.dedup_by_key(|(_, blob)| *blob);
        versions
    }

    /// Whether a blob has these bytes, or is the Git LFS pointer to them.
    pub(crate) fn holds(&self, blob: Blob, bytes: &[u8]) -> bool {
        let points_to_them = |pointer: Vec<u8>| {
            lfs_target(&pointer).is_some_and(|(hash, _)| hash == Hash::of(bytes))
        };
        blob.is_of(bytes) || self.read_blob(blob).is_ok_and(points_to_them)
    }

    /// The checked-out commit's blob at a path, if it has these bytes.
    pub(crate) fn committed(&self, path: &str, bytes: &[u8]) -> Option<Blob> {
        self.head(path).filter(|blob| self.holds(*blob, bytes))
    }

    /// The paths that the branch once had and no longer has, each with its changes.
    pub(crate) fn gone(&self) -> impl Iterator<Item = (&str, &[Change])> {
        self.files().filter(|(_, changes)| changes.last().is_some_and(|last| last.blob.is_none()))
    }

    /// What the checked-out commit has at a path.
    pub(crate) fn head(&self, path: &str) -> Option<Blob> {
        self.changes(path).last()?.blob
    }

    pub(crate) fn read_blob(&self, blob: Blob) -> Result<Vec<u8>, GitError> {
        self.blobs.read(blob, MAX_FILE)
    }

    fn log(folder: &Path, options: &[&str], paths: &[&str], now: Time) -> Result<Self, GitError> {
        let mut log = git::offline(folder);
        log.arg("log").args(options).args(["--root", "--reverse", "--raw", "-z", "--no-renames"]);
        log.args(["--no-abbrev", "--no-color", "--no-ext-diff", "--encoding=UTF-8"]);
        log.args(["--format=%H %ct", "HEAD", "--"]).args(paths);
        let mut history = Self {
            commits: Vec::new(),
            files: BTreeMap::new(),
            moved_from: BTreeMap::new(),
            blobs: git::Blobs::new(folder),
            folder: folder.into(),
        };
        let unknown = || GitError::Refused("a log in a form that Foreseal does not know".into());
        history.take_in(&git::output(&mut log, MAX_LOG)?, now).ok_or_else(unknown)?;
        history.moved_from = history.moves();
        Ok(history)
    }

    /// Only a path that stayed away counts as moved, and only to one that is younger, so no chain has a loop.
    fn moves(&self) -> BTreeMap<String, String> {
        let mut removed = BTreeMap::new();
        for (path, changes) in self.files() {
            if let [.., Change { blob: Some(blob), .. }, Change { commit, blob: None }] = changes {
                removed.insert((*commit, *blob), path);
            }
        }
        let moved = self.files().filter_map(|(path, changes)| {
            let first = changes.first()?;
            Some((path.to_owned(), (*removed.get(&(first.commit, first.blob?))?).to_owned()))
        });
        moved.collect()
    }

    /// The log is a row of fields: a commit, then `:MODE MODE BLOB BLOB STATUS` and a path for each change.
    fn take_in(&mut self, log: &[u8], now: Time) -> Option<()> {
        let mut fields = log.split(|byte| *byte == 0).map(String::from_utf8_lossy);
        let mut not_before = Time::MIN;
        while let Some(field) = fields.next() {
            match field.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [id, time] => {
                    // A commit can be dated at will, but cannot have arrived before its parent.
                    let dated = Time::from_unix(time.parse().ok()?);
                    let time = dated.max(not_before);
                    // One clock that was years ahead must not make all that follows late.
                    if time <= now {
                        not_before = time;
                    }
                    self.commits.push(Commit { id: id.into(), time, dated });
                }
                [_, mode, _, blob, _] => {
                    let is_file = !matches!(mode, "000000" | "160000");
                    let blob = Some(Blob::parse(blob)?).filter(|_| is_file);
                    let change = Change { commit: self.commits.len().checked_sub(1)?, blob };
                    self.files.entry(fields.next()?.into_owned()).or_default().push(change);
                }
                _ => return None,
            }
        }
        Some(())
    }
}

/// `18.7 days after`, for a sentence about a commit and an earlier time.
pub(crate) fn after(time: Time, earlier: Time) -> String {
    match time.since(earlier) {
        seconds if seconds >= 2 * DAY => format!("{:.1} days after", seconds as f64 / DAY as f64),
        seconds => format!("{} after", span(seconds)),
    }
}

/// As a message names it: `commit 7ab5c8501f (2026-01-05T20:48:58Z)`.
impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, time, dated } = self;
        if dated == time {
            return write!(f, "commit {id:.10} ({time})");
        }
        write!(f, "commit {id:.10} (dated {dated}, but it follows one dated {time}, which counts)")
    }
}
