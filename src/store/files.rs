//! Read access to a tree of files that somebody else made, on disk or on a web server.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use super::disk::{self, DiskError};

const MAX_FOLDERS: usize = 100_000;

pub(crate) trait Files: Send + Sync {
    /// The file at a relative path with `/` separators, or `None` if there is none.
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("{0}: larger than the limit of {1} bytes")]
    TooLarge(String, u64),
    #[error("{0}: leads outside the folder, or is not a plain file")]
    Escapes(String),
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error("{0}: {1}")]
    Http(String, String),
}

/// A local folder. Links that leave it are refused, and so are pipes and devices.
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self, DiskError> {
        path.canonicalize().map(Self).map_err(DiskError::at(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// The paths of all files under `folder`, sorted, down to `depth` levels.
    pub(crate) fn walk(&self, folder: &str, depth: usize) -> Result<Vec<String>, ReadError> {
        let mut found = Vec::new();
        self.walk_into(folder, depth, &mut found, &mut 0).map(|()| found)
    }

    /// `folders` counts those that were entered, since links can make a small tree endless.
    fn walk_into(
        &self,
        folder: &str,
        depth: usize,
        found: &mut Vec<String>,
        folders: &mut usize,
    ) -> Result<(), ReadError> {
        let Some(real) = self.resolve(folder)?.filter(|real| real.is_dir()) else { return Ok(()) };
        *folders += 1;
        if *folders > MAX_FOLDERS {
            let cause = io::Error::other(format!("holds more than {MAX_FOLDERS} folders"));
            return Err(DiskError::at(&self.0)(cause).into());
        }
        for entry in disk::list(&real)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let path =
                if folder.is_empty() { name.to_string() } else { format!("{folder}/{name}") };
            match entry.is_dir() {
                _ if name.starts_with('.') => {}
                true if depth > 1 => self.walk_into(&path, depth - 1, found, folders)?,
                true => {}
                false => found.push(path),
            }
        }
        Ok(())
    }

    fn resolve(&self, path: &str) -> Result<Option<PathBuf>, ReadError> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        // The root is resolved already, so a path with no link below it needs no more.
        let direct = Path::new(path).components().try_fold(self.0.clone(), |mut real, part| {
            real.push(part);
            real.symlink_metadata().is_ok_and(|found| !found.is_symlink()).then_some(real)
        });
        match direct.map_or_else(|| self.0.join(path).canonicalize(), Ok) {
            Ok(real) if plain && real.starts_with(&self.0) => Ok(Some(real)),
            Err(cause) if plain && matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
            Err(cause) if plain => Err(DiskError::at(&self.0.join(path))(cause).into()),
            _ => Err(ReadError::Escapes(path.into())),
        }
    }
}

impl Files for Folder {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let Some(real) = self.resolve(path)? else { return Ok(None) };
        if !real.is_file() {
            return Err(ReadError::Escapes(path.into()));
        }
        disk::read_if_present(&real, limit).map_err(|error| match error.cause.kind() {
            io::ErrorKind::FileTooLarge => ReadError::TooLarge(path.into(), limit),
            _ => error.into(),
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn a_link_at_any_step_must_stay_inside() {
        let top = tempfile::tempdir().unwrap();
        let at = |path| top.path().join(path);
        fs::create_dir_all(at("root/a")).unwrap();
        fs::write(at("root/a/file"), "in").unwrap();
        fs::write(at("file"), "out").unwrap();
        for (link, to) in [("root/b", "a"), ("root/up", ".."), ("root/a/out", "../../file")] {
            symlink(to, at(link)).unwrap();
        }
        let folder = Folder::open(&at("root")).unwrap();
        for path in ["a/file", "b/file"] {
            assert_eq!(folder.read(path, 9).unwrap().unwrap(), b"in");
        }
        assert_eq!(folder.read("a/none", 9).unwrap(), None);
        for path in ["up/file", "a/out", "b/out", "../file", at("file").to_str().unwrap()] {
            assert!(matches!(folder.read(path, 9), Err(ReadError::Escapes(_))), "{path}");
        }
        assert!(matches!(folder.walk("up/", 1), Err(ReadError::Escapes(_))));
    }
}
