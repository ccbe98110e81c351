//! Appending to a log, one writer at a time, so that a crash never forks it.
//!
//! A batch and its signed checkpoint go into a journal before any tile is touched. Once the
//! journal exists the batch is always rolled forward, so no tile path ever has two contents.

use std::{
    collections::BTreeSet,
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    CHECKPOINT, Checkpoint, LogError, Reader, SecretKey, SignedCheckpoint, merkle,
    note::MAX_NOTE,
    reader::read_checkpoint,
    tile::{self, MAX_ENTRY, Tile, WIDTH},
};
use crate::{
    model::Hash,
    store::{
        Folder, Object,
        disk::{self, DiskError},
        object::{self, MAX_OBJECT},
    },
};

/// How long to wait for another writer, such as a doubled cron job, before giving up.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);
pub(crate) const LOCK_POLL: Duration = Duration::from_millis(25);
/// The file on which those who wait for the lock hold a shared one.
const QUEUE: &str = "queue";
const MAX_JOURNAL: u64 = 1 << 30;

pub(crate) struct Writer {
    pub(crate) folder: PathBuf,
    pub(crate) work: PathBuf,
    pub(crate) reader: Reader,
    /// `None` until the first commit of a new log.
    pub(crate) signed: Option<SignedCheckpoint>,
    /// The entries of the last, partial bundle.
    tail: Vec<Vec<u8>>,
    /// Folders with new names that must be durable before the next checkpoint is.
    unsynced: BTreeSet<PathBuf>,
    broken: bool,
    _lock: File,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CommitError {
    #[error("another writer holds {0}; try again when it is done")]
    Busy(PathBuf),
    #[error(
        "this folder is not the ledger as it was last signed here, with {0} records, so signing \
         could fork it. Catch up first: `foreseal mirror URL-OR-FOLDER {1}` from a current copy"
    )]
    Behind(u64, PathBuf),
    #[error("{0} is larger than the limit of {1} bytes")]
    TooLarge(&'static str, u64),
    #[error("an earlier write failed; run the command again to recover")]
    Broken,
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// What a batch adds to the tree.
struct Growth {
    files: Vec<(String, Vec<u8>)>,
    edge: Vec<Vec<Hash>>,
    tail: Vec<Vec<u8>>,
    checkpoint: Checkpoint,
}

/// A folder beside the ledger, so that it is never served with it: `work` for the writer's lock,
/// journal and index, and `private` for what must be kept and not published.
pub(crate) fn beside(folder: &Path, suffix: &str) -> PathBuf {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.components().collect());
    let mut name = real.into_os_string();
    name.push(format!(".{suffix}"));
    name.into()
}

/// The size of a checkpoint that was signed from this work folder and that the log does not hold.
pub(crate) fn unheld(work: &Path, reader: &Reader) -> Result<Option<u64>, CommitError> {
    let journals = [read_journal(&work.join("signed"))?, read_journal(&work.join("journal"))?];
    let mut signed = journals.into_iter().flatten().map(|(_, signed)| signed.checkpoint);
    Ok(signed
        .find(|last| !reader.at(last.size).is_ok_and(|ours| ours == *last))
        .map(|last| last.size))
}

impl Writer {
    /// Locks the log in `folder` and finishes any commit that was cut short. A folder without a
    /// checkpoint is an empty log named `origin`.
    pub(crate) fn open(folder: &Path, origin: &str) -> Result<Self, CommitError> {
        disk::make_folder(folder)?;
        let work = beside(folder, "work");
        let lock = lock(&work)?;
        let files = Arc::new(Folder::open(folder)?);
        let signed = match read_checkpoint(&*files) {
            Err(LogError::Missing(_)) => None,
            other => Some(other?),
        };
        let empty = || Checkpoint { origin: origin.into(), size: 0, root: merkle::root(&[]) };
        let reader =
            Reader::open(files, signed.as_ref().map_or_else(empty, |s| s.checkpoint.clone()))?;
        let size = reader.size();
        let tail = if size % WIDTH == 0 { Vec::new() } else { reader.entries(size / WIDTH)? };
        let (folder, unsynced) = (folder.to_owned(), BTreeSet::new());
        let mut writer =
            Self { folder, work, reader, signed, tail, unsynced, broken: false, _lock: lock };
        writer.recover()?;
        Ok(writer)
    }

    /// Refuses a folder that has lost records since this machine last signed.
    pub(crate) fn check_not_rolled_back(&self) -> Result<(), CommitError> {
        match unheld(&self.work, &self.reader)? {
            Some(size) => Err(CommitError::Behind(size, self.folder.clone())),
            None => Ok(()),
        }
    }

    /// Whether the work folder holds a checkpoint that was signed from it.
    pub(crate) fn has_signed_here(&self) -> bool {
        self.work.join("signed").exists()
    }

    /// Whether `checkpoint` is this log at some size.
    pub(crate) fn holds(&self, checkpoint: &Checkpoint) -> bool {
        self.reader.at(checkpoint.size).is_ok_and(|ours| ours == *checkpoint)
    }

    /// Stores an object. Nothing refers to it until a later commit.
    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<Object, CommitError> {
        let object = Object::of(bytes);
        if object.length > MAX_OBJECT {
            return Err(CommitError::TooLarge("an object", MAX_OBJECT));
        }
        let path = self.folder.join(object::path(&object.sha256));
        if object.load(&*self.reader.files).is_err() {
            let stored = object::compress(bytes).map_err(DiskError::at(&path))?;
            disk::place(&path, &stored, Some(&self.work.join("staging")))?;
        }
        self.unsynced.insert(disk::parent(&path).into());
        Ok(object)
    }

    /// Puts a file beside the checkpoint that is no part of the log.
    pub(crate) fn replace(&self, name: &str, bytes: &[u8]) -> Result<(), DiskError> {
        disk::place(&self.folder.join(name), bytes, Some(&self.work.join("staging")))
    }

    /// Whether another writer is waiting for this one to let go.
    pub(crate) fn is_wanted(&self) -> bool {
        let queue = File::open(self.work.join(QUEUE));
        queue.is_ok_and(|queue| matches!(queue.try_lock(), Err(TryLockError::WouldBlock)))
    }

    /// Appends `entries` and signs the new tree. When this returns, both are durable.
    pub(crate) fn commit(
        &mut self,
        entries: &[Vec<u8>],
        key: &SecretKey,
    ) -> Result<(), CommitError> {
        // A backup may have been put in the folder's place while this writer held it.
        if let Some(last) = self.signed.as_ref().filter(|_| !self.broken) {
            let on_disk = disk::read_if_present(&self.folder.join(CHECKPOINT), MAX_NOTE)?;
            let on_disk = on_disk.and_then(|bytes| SignedCheckpoint::parse(&bytes).ok());
            if on_disk.is_none_or(|on_disk| on_disk.checkpoint != last.checkpoint) {
                return Err(CommitError::Behind(last.checkpoint.size, self.folder.clone()));
            }
        }
        let growth = self.grow(entries)?;
        let signed = growth.checkpoint.clone().sign(key);
        self.journalled(entries, growth, signed)
    }

    /// Appends entries that somebody else signed for, as a mirror does. Without a checkpoint they
    /// are only laid out, and a later call publishes them.
    pub(crate) fn adopt(
        &mut self,
        entries: &[Vec<u8>],
        signed: Option<&SignedCheckpoint>,
    ) -> Result<(), CommitError> {
        let growth = self.grow(entries)?;
        if signed.is_some_and(|signed| signed.checkpoint != growth.checkpoint) {
            return Err(LogError::Altered("the copy".into()).into());
        }
        self.publish(growth, signed.cloned())
    }

    /// Removes the partial files of every tile that is now full, as the format allows. With
    /// `all`, those of earlier checkpoints go too, which suits a log that nobody has yet read.
    pub(crate) fn prune(&self, since: u64, all: bool) -> Result<(), CommitError> {
        for tile in Tile::added(since, self.reader.size()) {
            let bundle = (tile.level == 0).then_some(Tile::bundle_path as fn(Tile) -> String);
            for path in bundle.into_iter().chain([Tile::path as fn(Tile) -> String]) {
                let partials = self.folder.join(path(tile.full()) + ".p");
                if tile.width == WIDTH && partials.exists() {
                    disk::remove(&partials)?;
                } else if all {
                    let (current, files) = (self.folder.join(path(tile)), disk::list(&partials)?);
                    files
                        .iter()
                        .filter(|file| **file != current)
                        .try_for_each(|f| disk::remove(f))?;
                }
            }
        }
        Ok(())
    }

    fn recover(&mut self) -> Result<(), CommitError> {
        let (path, staging) = (self.work.join("journal"), self.work.join("staging"));
        disk::make_folder(&staging)?;
        disk::list(&staging)?.iter().try_for_each(|leftover| disk::remove(leftover))?;
        let Some((entries, signed)) = read_journal(&path)? else { return Ok(()) };
        if self.reader.size() == 0 {
            self.reader.checkpoint.origin = signed.checkpoint.origin.clone();
        }
        if self.holds(&signed.checkpoint) {
            disk::sync_folder(&self.folder)?;
        } else {
            let growth = self.grow(&entries)?;
            if growth.checkpoint != signed.checkpoint {
                // The folder is not the one that the batch was for. The journal stays, so that a
                // writer refuses until a mirror has brought the folder up to date.
                return Ok(());
            }
            self.publish(growth, Some(signed))?;
        }
        Ok(disk::rename(&path, &self.work.join("signed"))?)
    }

    fn journalled(
        &mut self,
        entries: &[Vec<u8>],
        growth: Growth,
        signed: SignedCheckpoint,
    ) -> Result<(), CommitError> {
        // After a failed write or sync nothing is known about the disk, so only a new start goes on.
        if std::mem::replace(&mut self.broken, true) {
            return Err(CommitError::Broken);
        }
        let (path, note) = (self.work.join("journal"), signed.to_string().into_bytes());
        let journal = tile::encode_bundle(&entries.iter().chain([&note]).collect::<Vec<_>>());
        if journal.len() as u64 > MAX_JOURNAL {
            return Err(CommitError::TooLarge("a batch", MAX_JOURNAL));
        }
        self.sync()?;
        disk::write(&path, &journal)?;
        self.publish(growth, Some(signed))?;
        // Under either name it tells of this checkpoint, so the rename needs no sync.
        disk::rename(&path, &self.work.join("signed"))?;
        self.broken = false;
        Ok(())
    }

    fn grow(&self, entries: &[Vec<u8>]) -> Result<Growth, CommitError> {
        if entries.iter().any(|entry| entry.len() > MAX_ENTRY) {
            return Err(CommitError::TooLarge("a log entry", MAX_ENTRY as u64));
        }
        let (old, width) = (self.reader.size(), WIDTH as usize);
        let size = old + entries.len() as u64;
        let (mut files, mut edge) = (Vec::new(), self.reader.edge.clone());
        let unbundled: Vec<&Vec<u8>> = self.tail.iter().chain(entries).collect();
        for (bundle, tile) in unbundled.chunks(width).zip(Tile::added(old, size)) {
            files.push((tile.bundle_path(), tile::encode_bundle(bundle)));
        }
        let tail = unbundled.chunks_exact(width).remainder().iter().copied().cloned().collect();
        let mut rising: Vec<Hash> = entries.iter().map(|entry| merkle::leaf(entry)).collect();
        edge.resize(Tile::edge(size).count(), Vec::new());
        for (hashes, level) in edge.iter_mut().zip(0..) {
            hashes.append(&mut rising);
            let tiles = Tile::added(old, size).filter(|tile| tile.level == level);
            for (hashes, tile) in hashes.chunks(width).zip(tiles) {
                files.push((tile.path(), tile::encode_hashes(hashes)));
            }
            rising = hashes.chunks_exact(width).map(merkle::root).collect();
            hashes.drain(..rising.len() * width);
        }
        let root = tile::edge_root(&edge);
        let checkpoint = Checkpoint { size, root, ..self.reader.checkpoint.clone() };
        Ok(Growth { files, edge, tail, checkpoint })
    }

    fn publish(
        &mut self,
        growth: Growth,
        signed: Option<SignedCheckpoint>,
    ) -> Result<(), CommitError> {
        let staging = self.work.join("staging");
        for (path, bytes) in &growth.files {
            let path = self.folder.join(path);
            disk::place(&path, bytes, Some(&staging))?;
            self.unsynced.insert(disk::parent(&path).into());
        }
        let (files, old) = (self.reader.files.clone(), self.reader.size());
        self.reader = Reader::trusting(files, growth.checkpoint, growth.edge);
        self.tail = growth.tail;
        let Some(signed) = signed else { return Ok(()) };
        self.sync()?;
        disk::place(&self.folder.join(CHECKPOINT), signed.to_string().as_bytes(), Some(&staging))?;
        disk::sync_folder(&self.folder)?;
        let published = self.signed.replace(signed).map_or(old, |was| was.checkpoint.size);
        self.prune(published, false)
    }

    fn sync(&mut self) -> Result<(), DiskError> {
        std::mem::take(&mut self.unsynced).iter().try_for_each(|folder| disk::sync_folder(folder))
    }
}

/// The entries of a batch, and their checkpoint.
type Journal = (Vec<Vec<u8>>, SignedCheckpoint);

fn read_journal(path: &Path) -> Result<Option<Journal>, CommitError> {
    let Some(journal) = disk::read_if_present(path, MAX_JOURNAL)? else { return Ok(None) };
    let (mut entries, _) = tile::decode_bundle(&journal, u64::MAX);
    let signed = SignedCheckpoint::parse(&entries.pop().unwrap_or_default());
    Ok(Some((entries, signed.map_err(|error| DiskError::at(path)(std::io::Error::other(error)))?)))
}

fn lock(work: &Path) -> Result<File, CommitError> {
    disk::make_private_folder(work)?;
    let path = work.join("lock");
    let (file, started) = (File::create(&path).map_err(DiskError::at(&path))?, Instant::now());
    let mut in_queue = None;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(DiskError::at(&path)(cause).into()),
            Err(_) if started.elapsed() > LOCK_PATIENCE => return Err(CommitError::Busy(path)),
            Err(_) => {}
        }
        in_queue = in_queue.or_else(|| {
            File::create(work.join(QUEUE)).ok().filter(|queue| queue.try_lock_shared().is_ok())
        });
        std::thread::sleep(LOCK_POLL);
    }
}
