//! Bounded reads and all-or-nothing writes. Every file operation of a commit passes through here,
//! which is what lets the crash test fail each one in turn.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub(crate) struct DiskError {
    pub(crate) path: PathBuf,
    pub(crate) cause: io::Error,
}

impl DiskError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self { path: path.to_owned(), cause }
    }
}

/// Reads a file that the user named. Pipes are fine; more than `limit` bytes are not.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, DiskError> {
    let read = || {
        let too_large = || {
            let message = format!("larger than the limit of {limit} bytes");
            io::Error::new(io::ErrorKind::FileTooLarge, message)
        };
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        if length > limit {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(length as usize + 1);
        let length = file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        if length as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    };
    read().map_err(DiskError::at(path))
}

/// Like [`read`], for a file that need not exist.
pub(crate) fn read_if_present(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, DiskError> {
    match read(path, limit) {
        Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces `path` with `bytes`, durably and in one step, making its folders as needed.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
    place(path, bytes, None)?;
    sync_folder(parent(path))
}

/// The same without waiting for the disk, for the many files that can be made again.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
    let temporary = parent(path).join(temporary_name());
    let attempt = || {
        fs::create_dir_all(parent(path))?;
        fs::write(&temporary, bytes)?;
        fs::rename(&temporary, path)
    };
    attempt().inspect_err(|_| _ = remove(&temporary)).map_err(DiskError::at(path))
}

/// Writes a file that only its owner can read, and never over an existing one.
pub(crate) fn write_secret(path: &Path, bytes: &[u8]) -> Result<(), DiskError> {
    make_folder(parent(path))?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path).map_err(DiskError::at(path))?;
    if let Err(cause) = file.write_all(bytes).and_then(|()| file.sync_all()) {
        let _ = fs::remove_file(path);
        return Err(DiskError::at(path)(cause));
    }
    sync_folder(parent(path))
}

/// Puts synced bytes at `path` by a rename, from `staging` if given so that no temporary file ever
/// lies in a served folder. The new name is durable only after [`sync_folder`].
pub(crate) fn place(path: &Path, bytes: &[u8], staging: Option<&Path>) -> Result<(), DiskError> {
    make_folder(parent(path))?;
    let temporary = staging.unwrap_or(parent(path)).join(temporary_name());
    let attempt = || {
        step()?;
        let mut file = File::create(&temporary)?;
        step()?;
        file.write_all(bytes)?;
        step()?;
        file.sync_data()?;
        step()?;
        fs::rename(&temporary, path)
    };
    let Err(cause) = attempt() else { return Ok(()) };
    let _ = remove(&temporary);
    match cause.kind() {
        io::ErrorKind::CrossesDevices if staging.is_some() => place(path, bytes, None),
        _ => Err(DiskError::at(path)(cause)),
    }
}

fn temporary_name() -> String {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    format!(".tmp-{}-{}", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed))
}

/// Makes `folder` and its parents, durably.
pub(crate) fn make_folder(folder: &Path) -> Result<(), DiskError> {
    if folder.is_dir() {
        return Ok(());
    }
    if parent(folder) != folder {
        make_folder(parent(folder))?;
    }
    step().and_then(|()| fs::create_dir_all(folder)).map_err(DiskError::at(folder))?;
    sync_folder(parent(folder))
}

/// Makes a folder that only its owner can enter and that git leaves alone, so that `git add -A`
/// cannot publish it.
pub(crate) fn make_private_folder(folder: &Path) -> Result<(), DiskError> {
    let ignore = folder.join(".gitignore");
    if ignore.exists() {
        return Ok(());
    }
    make_folder(folder)?;
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .map_err(DiskError::at(folder))?;
    write(&ignore, b"*\n")
}

pub(crate) fn sync_folder(folder: &Path) -> Result<(), DiskError> {
    // Windows cannot open a folder as a file.
    let sync = || if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) };
    step().and_then(|()| sync()).map_err(DiskError::at(folder))
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), DiskError> {
    step().and_then(|()| fs::rename(from, to)).map_err(DiskError::at(from))
}

/// Removes a file or a folder. One that is already gone is no error.
pub(crate) fn remove(path: &Path) -> Result<(), DiskError> {
    let remove = || if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match step().and_then(|()| remove()) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(DiskError::at(path)(cause)),
        _ => Ok(()),
    }
}

/// The paths in `folder`, sorted. A folder that does not exist is empty.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, DiskError> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(DiskError::at(folder))?,
    };
    let paths: io::Result<Vec<PathBuf>> = entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths = paths.map_err(DiskError::at(folder))?;
    paths.sort();
    Ok(paths)
}

/// Tells one build of this program from another, which the version number alone does not. What one
/// build cached, another must not read.
pub(crate) fn build() -> String {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    format!(
        "{} {:?}",
        env!("CARGO_PKG_VERSION"),
        program.map(|file| (file.len(), file.modified().ok()))
    )
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(not(test))]
fn step() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
use fault::step;

/// Makes this thread's file operations fail on demand.
#[cfg(test)]
pub(crate) mod fault {
    use std::{cell::Cell, io};

    #[derive(Clone, Copy, Debug)]
    pub(crate) enum Fault {
        /// One operation fails, and the next ones work.
        Error,
        /// One operation finds the disk full.
        Full,
        /// Nothing from here on happens, not even cleaning up.
        Stop,
    }

    thread_local!(static PLAN: Cell<Option<(u32, Fault)>> = const { Cell::new(None) });

    /// Lets `operations` more succeed, and then strikes.
    pub(crate) fn arm(operations: u32, fault: Fault) {
        PLAN.set(Some((operations + 1, fault)));
    }

    /// Ends the plan, and says whether it struck.
    pub(crate) fn disarm() -> bool {
        PLAN.take().is_some_and(|(left, _)| left == 0)
    }

    pub(super) fn step() -> io::Result<()> {
        let Some((left, fault)) = PLAN.get() else { return Ok(()) };
        PLAN.set(Some((left.saturating_sub(1), fault)));
        match (left, fault) {
            (1, Fault::Full) => Err(io::ErrorKind::StorageFull.into()),
            (1, _) | (0, Fault::Stop) => Err(io::Error::other("injected fault")),
            _ => Ok(()),
        }
    }
}
