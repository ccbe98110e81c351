//! A foreign arena's files, read alike from a checkout and from a ledger that imported them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Layout, MAX_FILE,
    history::{Blob, History, NoHistory},
};
use crate::{
    input::json::{self, Value},
    model::{Hash, Time},
    store::{Files, Folder, Object, ReadError, disk, object::MAX_OBJECT},
};

const MAX_FILES: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Tree {
    pub(crate) layout: Layout,
    /// Where the files came from: a git commit, if there is one.
    pub(crate) from: String,
    /// Files that lie among the arena's own, in a format that is not read.
    pub(super) unread: Vec<String>,
    /// `None` for a single file, and for a ledger's import.
    folder: Option<PathBuf>,
    source: Source,
    /// Each path's versions, oldest first. All imports or commits of an arena share them.
    paths: Arc<BTreeMap<String, Vec<(usize, Version)>>>,
    /// Which of those imports or commits this is.
    generation: usize,
}

#[derive(Clone)]
enum Source {
    Files(Arc<dyn Files>),
    Git(Arc<History>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    OnDisk,
    Stored(Object),
    Committed(Blob),
    Removed,
}

/// The files of a folder that an audit reads, and those beside them that it cannot.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) read: Vec<String>,
    pub(super) unread: Vec<String>,
}

/// Where an import came from, the files that it adds or changes, and the paths that it removes.
pub(crate) type Change<'a> = (&'a str, &'a BTreeMap<String, Object>, &'a [String]);

/// A file that is there and cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct FileError(String);

impl FileError {
    pub(crate) fn new(path: &str, cause: impl std::fmt::Display) -> Self {
        Self(format!("{path}: {cause}"))
    }

    /// The message without the file's name.
    pub(super) fn cause(&self, path: &str) -> String {
        self.0.strip_prefix(&format!("{path}: ")).unwrap_or(&self.0).into()
    }
}

impl Tree {
    /// Lists a folder of this layout. A single file is a tree of one.
    pub(crate) fn open(layout: Layout, path: &Path) -> Result<Self, ReadError> {
        let real = Folder::open(path)?.path().to_owned();
        let folder = Folder::open(if real.is_dir() { &real } else { disk::parent(&real) })?;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Listing { read: paths, unread } =
            if real.is_dir() { layout.files(&folder)? } else { vec![name.clone()].into() };
        if paths.len() > MAX_FILES {
            let cause = std::io::Error::other(format!("holds more than {MAX_FILES} files"));
            return Err(disk::DiskError::at(path)(cause).into());
        }
        let from = git_commit(&folder).map_or(name, |commit| format!("git commit {commit}"));
        let paths = paths.into_iter().map(|path| (path, vec![(0, Version::OnDisk)])).collect();
        Ok(Self {
            layout,
            from,
            unread,
            folder: real.is_dir().then_some(real),
            source: Source::Files(Arc::new(folder)),
            paths: Arc::new(paths),
            generation: 0,
        })
    }

    /// The tree after each of an arena's imports.
    pub(crate) fn imported<'a>(
        layout: Layout,
        ledger: &Arc<dyn Files>,
        changes: impl IntoIterator<Item = Change<'a>>,
    ) -> Vec<Self> {
        let (mut paths, mut labels) = (BTreeMap::<String, Vec<_>>::new(), Vec::new());
        for (generation, (from, files, removed)) in changes.into_iter().enumerate() {
            let removed = removed.iter().map(|path| (path, Version::Removed));
            let stored = files.iter().map(|(path, object)| (path, Version::Stored(*object)));
            for (path, version) in removed.chain(stored) {
                let versions = paths.entry(path.clone()).or_insert_with(|| Vec::with_capacity(1));
                versions.push((generation, version));
            }
            labels.push(from);
        }
        let paths = Arc::new(paths);
        let tree = |(generation, from): (usize, &str)| Self {
            layout,
            from: from.into(),
            unread: Vec::new(),
            folder: None,
            source: Source::Files(ledger.clone()),
            paths: paths.clone(),
            generation,
        };
        labels.into_iter().enumerate().map(tree).collect()
    }

    /// The tree after each of these commits, which are given by their place in the history.
    pub(super) fn committed(
        layout: Layout,
        history: &Arc<History>,
        commits: &[usize],
    ) -> Vec<Self> {
        let paths = history.files().map(|(path, changes)| {
            let versions = changes.iter().map(|change| {
                (change.commit, change.blob.map_or(Version::Removed, Version::Committed))
            });
            (path.to_owned(), versions.collect())
        });
        let paths = Arc::new(paths.collect::<BTreeMap<_, _>>());
        let tree = |&generation: &usize| Self {
            layout,
            from: history.commits()[generation].to_string(),
            unread: Vec::new(),
            folder: None,
            source: Source::Git(history.clone()),
            paths: paths.clone(),
            generation,
        };
        commits.iter().map(tree).collect()
    }

    pub(super) fn history(&self, now: Time) -> Result<History, NoHistory> {
        History::read(self.folder.as_deref().ok_or(NoHistory::NotACheckout)?, now)
    }

    /// The paths that start with `prefix`, sorted.
    pub(crate) fn paths<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let from = self.paths.range(prefix.to_owned()..).map(|(path, _)| path.as_str());
        let under = from.take_while(move |path| path.starts_with(prefix));
        under.filter(|path| !matches!(self.version(path), Version::Removed))
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.version(path) != Version::Removed
    }

    /// The paths that the checked-out commit has and this tree does not.
    pub(super) fn lacking<'a>(&self, history: &'a History) -> impl Iterator<Item = &'a str> {
        let paths = history.files().map(|(path, _)| path);
        paths.filter(move |path| history.head(path).is_some() && !self.has(path))
    }

    /// Only a listed path is ever opened, so no name inside a file can lead elsewhere.
    pub(crate) fn read(&self, path: &str) -> Result<Option<Vec<u8>>, FileError> {
        self.read_at_most(path, MAX_OBJECT)
    }

    /// The bytes of a hub's table. In a folder, one may be larger than a ledger could keep.
    pub(super) fn present(&self, path: &str) -> Result<Vec<u8>, FileError> {
        self.read_at_most(path, MAX_FILE)?.ok_or_else(|| FileError::new(path, "it is not there"))
    }

    pub(crate) fn json(&self, path: &str) -> Result<Option<Value>, FileError> {
        self.read(path)?.map(|bytes| parse_json(path, &bytes)).transpose()
    }

    fn read_at_most(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, FileError> {
        match (self.version(path), &self.source) {
            (Version::OnDisk, Source::Files(files)) => {
                files.read(path, limit).map_err(|error| FileError(error.to_string()))
            }
            (Version::Stored(object), Source::Files(files)) => {
                object.load(&**files).map(Some).map_err(|error| FileError::new(path, error))
            }
            (Version::Committed(blob), Source::Git(history)) => {
                history.read_blob(blob).map(Some).map_err(|error| FileError::new(path, error))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn version(&self, path: &str) -> Version {
        let all = self.paths.get(path).map_or(&[][..], Vec::as_slice);
        let known = all.partition_point(|(generation, _)| *generation <= self.generation);
        all[..known].last().map_or(Version::Removed, |(_, version)| *version)
    }
}

impl Listing {
    pub(super) fn add(&mut self, path: String, is_read: bool) {
        if is_read { self.read.push(path) } else { self.unread.push(path) }
    }
}

impl From<Vec<String>> for Listing {
    fn from(read: Vec<String>) -> Self {
        Self { read, unread: Vec::new() }
    }
}

/// A byte-order mark, which no hash of parsed JSON sees, is passed over.
pub(super) fn parse_json(path: &str, bytes: &[u8]) -> Result<Value, FileError> {
    refuse_lfs_pointer(path, bytes)?;
    json::parse(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
        .map_err(|error| FileError::new(path, error))
}

/// Without Git LFS, a clone holds a few lines of text in place of each large file.
pub(super) fn refuse_lfs_pointer(path: &str, bytes: &[u8]) -> Result<(), FileError> {
    if is_lfs_pointer(bytes) {
        return Err(FileError::new(path, "this is a Git LFS pointer; run `git lfs pull`"));
    }
    Ok(())
}

/// The hash and the size of the file that a Git LFS pointer stands for.
pub(super) fn lfs_target(pointer: &[u8]) -> Option<(Hash, usize)> {
    let text = str::from_utf8(Some(pointer).filter(|bytes| is_lfs_pointer(bytes))?).ok()?;
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    Some((field("oid sha256:")?.parse().ok()?, field("size ")?.parse().ok()?))
}

fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

/// The commit that is checked out. The files may differ from it, so it is only a label.
fn git_commit(folder: &Folder) -> Option<String> {
    let text =
        |path: &str| String::from_utf8(folder.read(&format!(".git/{path}"), 16 << 20).ok()??).ok();
    let head = text("HEAD")?;
    let commit = match head.trim().strip_prefix("ref: ") {
        None => head.clone(),
        Some(name) => text(name).or_else(|| {
            text("packed-refs")?
                .lines()
                .find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        })?,
    };
    Some(commit.trim().to_owned())
        .filter(|commit| commit.len() >= 40 && hex::decode(commit).is_ok())
}
