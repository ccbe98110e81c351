//! A foreign arena's files, read alike from a checkout and from a ledger that imported them.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::Layout;
use crate::{
    input::json::{self, Value},
    store::{Files, Folder, Object, ReadError, disk, object::MAX_OBJECT},
};

const MAX_FILES: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Tree {
    pub(crate) layout: Layout,
    /// Where the files came from: a git commit, if there is one.
    pub(crate) from: String,
    files: Arc<dyn Files>,
    /// Each path's versions, oldest first. All imports of an arena share them.
    paths: Arc<BTreeMap<String, Vec<(usize, Version)>>>,
    /// Which of those imports this is.
    generation: usize,
}

#[derive(Clone, Copy)]
enum Version {
    OnDisk,
    Stored(Object),
    Removed,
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
}

impl Tree {
    /// Lists a folder of this layout. A single file is a tree of one.
    pub(crate) fn open(layout: Layout, path: &Path) -> Result<Self, ReadError> {
        let real = Folder::open(path)?.path().to_owned();
        let folder = Folder::open(if real.is_dir() { &real } else { disk::parent(&real) })?;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let paths = if real.is_dir() { layout.files(&folder)? } else { vec![name.clone()] };
        if paths.len() > MAX_FILES {
            let cause = std::io::Error::other(format!("holds more than {MAX_FILES} files"));
            return Err(disk::DiskError::at(path)(cause).into());
        }
        let from = git_commit(&folder).map_or(name, |commit| format!("git commit {commit}"));
        let paths = paths.into_iter().map(|path| (path, vec![(0, Version::OnDisk)])).collect();
        Ok(Self { layout, from, files: Arc::new(folder), paths: Arc::new(paths), generation: 0 })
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
            files: ledger.clone(),
            paths: paths.clone(),
            generation,
        };
        labels.into_iter().enumerate().map(tree).collect()
    }

    /// The paths that start with `prefix`, sorted.
    pub(crate) fn paths<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let from = self.paths.range(prefix.to_owned()..).map(|(path, _)| path.as_str());
        let under = from.take_while(move |path| path.starts_with(prefix));
        under.filter(|path| !matches!(self.version(path), Version::Removed))
    }

    /// The object that holds an imported file.
    pub(crate) fn object(&self, path: &str) -> Option<Object> {
        if let Version::Stored(object) = self.version(path) { Some(object) } else { None }
    }

    /// Only a listed path is ever opened, so no name inside a file can lead elsewhere.
    pub(crate) fn read(&self, path: &str) -> Result<Option<Vec<u8>>, FileError> {
        match self.version(path) {
            Version::Removed => Ok(None),
            Version::OnDisk => {
                self.files.read(path, MAX_OBJECT).map_err(|error| FileError(error.to_string()))
            }
            Version::Stored(object) => {
                object.load(&*self.files).map(Some).map_err(|error| FileError::new(path, error))
            }
        }
    }

    /// A JSON file. A byte-order mark, which no hash of parsed JSON sees, is passed over.
    pub(crate) fn json(&self, path: &str) -> Result<Option<Value>, FileError> {
        let parse =
            |bytes: Vec<u8>| json::parse(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        self.read(path)?.map(parse).transpose().map_err(|error| FileError::new(path, error))
    }

    fn version(&self, path: &str) -> Version {
        let all = self.paths.get(path).map_or(&[][..], Vec::as_slice);
        let known = all.partition_point(|(generation, _)| *generation <= self.generation);
        all[..known].last().map_or(Version::Removed, |(_, version)| *version)
    }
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
