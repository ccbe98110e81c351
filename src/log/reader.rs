//! Reading a log. Tiles are unsigned, so each is hashed up to the checkpoint before it is used:
//! whatever a reader returns is what the checkpoint commits to, however the host behaves.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    CHECKPOINT, Checkpoint, SignedCheckpoint, merkle,
    note::{MAX_NOTE, NoteError},
    tile::{self, MAX_BUNDLE, Tile, WIDTH},
};
use crate::{
    model::Hash,
    store::{Files, ReadError},
};

pub(crate) struct Reader {
    pub(crate) files: Arc<dyn Files>,
    pub(crate) checkpoint: Checkpoint,
    /// The partial tile of each level, which together give the root.
    pub(super) edge: Vec<Vec<Hash>>,
    checked: Mutex<BTreeMap<Tile, Arc<[Hash]>>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LogError {
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0} differs from what the checkpoint commits to")]
    Altered(String),
    #[error("there is no record {0}: the ledger has {1}")]
    Beyond(u64, u64),
    #[error("checkpoint: {0}")]
    Checkpoint(#[from] NoteError),
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

/// The entries of one bundle. One that differs from the checkpoint's is `None`.
pub(crate) struct Bundle {
    pub(crate) entries: Vec<Option<(Hash, Vec<u8>)>>,
    /// Whether the file holds bytes that belong to no entry.
    pub(crate) surplus: bool,
}

pub(crate) fn read_checkpoint(files: &dyn Files) -> Result<SignedCheckpoint, LogError> {
    let bytes = files.read(CHECKPOINT, MAX_NOTE)?;
    Ok(SignedCheckpoint::parse(&bytes.ok_or(LogError::Missing(CHECKPOINT.into()))?)?)
}

impl Reader {
    /// Whose signature the checkpoint needs is the caller's business.
    pub(crate) fn open(files: Arc<dyn Files>, checkpoint: Checkpoint) -> Result<Self, LogError> {
        let edge = Tile::edge(checkpoint.size).map(|tile| read_hashes(&*files, tile));
        let edge = edge.collect::<Result<Vec<_>, _>>()?;
        if tile::edge_root(&edge) != checkpoint.root {
            let tiles = Tile::edge(checkpoint.size).filter(|tile| tile.width > 0).map(Tile::path);
            return Err(LogError::Altered(tiles.collect::<Vec<_>>().join(" or ")));
        }
        Ok(Self::trusting(files, checkpoint, edge))
    }

    pub(super) fn trusting(
        files: Arc<dyn Files>,
        checkpoint: Checkpoint,
        edge: Vec<Vec<Hash>>,
    ) -> Self {
        Self { files, checkpoint, edge, checked: Mutex::default() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.checkpoint.size
    }

    pub(crate) fn bundle(&self, number: u64) -> Result<Bundle, LogError> {
        let tile = Tile::at(0, number, self.size());
        let hashes = self.tile(0, number)?;
        let (bytes, found) = read_or_full(&*self.files, tile, Tile::bundle_path, MAX_BUNDLE)?;
        let (entries, whole) = tile::decode_bundle(&bytes, found.width);
        let surplus = !whole && entries.len() as u64 == found.width;
        let mut entries = entries.into_iter();
        let check = |hash: &Hash| {
            entries.next().filter(|entry| merkle::leaf(entry) == *hash).map(|entry| (*hash, entry))
        };
        Ok(Bundle { entries: hashes.iter().map(check).collect(), surplus })
    }

    /// The entries of a bundle, all of which must be intact.
    pub(crate) fn entries(&self, number: u64) -> Result<Vec<Vec<u8>>, LogError> {
        let entries = self.bundle(number)?.entries.into_iter().map(|entry| Some(entry?.1));
        let path = || Tile::at(0, number, self.size()).bundle_path();
        entries.collect::<Option<_>>().ok_or_else(|| LogError::Altered(path()))
    }

    pub(crate) fn entry(&self, index: u64) -> Result<Vec<u8>, LogError> {
        self.within(index.saturating_add(1))?;
        let entry = self.bundle(index / WIDTH)?.entries.into_iter().nth((index % WIDTH) as usize);
        Ok(entry.flatten().ok_or_else(|| LogError::Altered(format!("record {index}")))?.1)
    }

    pub(crate) fn leaf(&self, index: u64) -> Result<Hash, LogError> {
        self.root_of(index..index.saturating_add(1))
    }

    /// The checkpoint that this log had at an earlier `size`.
    pub(crate) fn at(&self, size: u64) -> Result<Checkpoint, LogError> {
        Ok(Checkpoint { size, root: self.root_of(0..size)?, ..self.checkpoint.clone() })
    }

    pub(crate) fn inclusion(&self, index: u64, size: u64) -> Result<Vec<Hash>, LogError> {
        merkle::inclusion_runs(index, size).into_iter().map(|run| self.root_of(run)).collect()
    }

    pub(crate) fn consistency(&self, old: u64, size: u64) -> Result<Vec<Hash>, LogError> {
        merkle::consistency_runs(old, size).into_iter().map(|run| self.root_of(run)).collect()
    }

    /// For each index, the checkpoint that ends with it and its inclusion proof in that. Neighbours
    /// share most of their hashes, so many cost little more than one.
    pub(crate) fn as_newest(
        &self,
        indexes: &[u64],
    ) -> Result<Vec<(Checkpoint, Vec<Hash>)>, LogError> {
        let mut known: BTreeMap<(u64, u64), Hash> = BTreeMap::new();
        let mut root_of = |run: Range<u64>| match known.get(&(run.start, run.end)) {
            Some(hash) => Ok(*hash),
            None => self
                .root_of(run.clone())
                .inspect(|hash| _ = known.insert((run.start, run.end), *hash)),
        };
        let prove = |&index: &u64| {
            let path = merkle::inclusion_runs(index, index + 1).into_iter().map(&mut root_of);
            let path = path.collect::<Result<Vec<Hash>, _>>()?;
            let root =
                path.iter().fold(self.leaf(index)?, |right, left| merkle::node(left, &right));
            Ok((Checkpoint { size: index + 1, root, ..self.checkpoint.clone() }, path))
        };
        indexes.iter().map(prove).collect()
    }

    /// The hashes of a tile, checked.
    pub(crate) fn tile(&self, level: u32, number: u64) -> Result<Arc<[Hash]>, LogError> {
        let tile = Tile::at(level, number, self.size());
        if tile.width < WIDTH {
            let edge = self.edge.get(level as usize).filter(|_| tile.width > 0);
            return Ok(edge.map_or(&[][..], Vec::as_slice).into());
        }
        let checked = || self.checked.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(hashes) = checked().get(&tile) {
            return Ok(hashes.clone());
        }
        let hashes: Arc<[Hash]> = read_hashes(&*self.files, tile)?.into();
        let parent = self.tile(level + 1, number / WIDTH)?;
        if parent.get((number % WIDTH) as usize) != Some(&merkle::root(&hashes)) {
            return Err(LogError::Altered(tile.path()));
        }
        let mut checked = checked();
        if checked.len() >= 256 {
            checked.pop_first();
        }
        checked.insert(tile, hashes.clone());
        Ok(hashes)
    }

    /// The root of a run that is a subtree of this log or of an earlier size of it.
    fn root_of(&self, run: Range<u64>) -> Result<Hash, LogError> {
        self.within(run.end)?;
        let count = run.end - run.start;
        if count == 0 {
            return Ok(merkle::root(&[]));
        }
        if !count.is_power_of_two() {
            let middle = run.start + merkle::split(count);
            let (left, right) = (self.root_of(run.start..middle)?, self.root_of(middle..run.end)?);
            return Ok(merkle::node(&left, &right));
        }
        let level = count.ilog2() / 8;
        let (first, count) = (run.start >> (8 * level), (count >> (8 * level)) as usize);
        let (tile, offset) = (self.tile(level, first / WIDTH)?, (first % WIDTH) as usize);
        let hashes = tile.get(offset..offset + count);
        hashes.map(merkle::root).ok_or(LogError::Beyond(run.end - 1, self.size()))
    }

    fn within(&self, size: u64) -> Result<(), LogError> {
        if size <= self.size() { Ok(()) } else { Err(LogError::Beyond(size - 1, self.size())) }
    }
}

fn read_hashes(files: &dyn Files, tile: Tile) -> Result<Vec<Hash>, LogError> {
    if tile.width == 0 {
        return Ok(Vec::new());
    }
    let (bytes, found) = read_or_full(files, tile, Tile::path, WIDTH * 32)?;
    if bytes.len() as u64 != found.width * 32 {
        return Err(LogError::Altered(found.path()));
    }
    Ok(bytes.as_chunks().0.iter().take(tile.width as usize).map(|bytes| Hash(*bytes)).collect())
}

/// A partial file may have been pruned since its checkpoint was read; the full one starts alike.
fn read_or_full(
    files: &dyn Files,
    tile: Tile,
    path: fn(Tile) -> String,
    limit: u64,
) -> Result<(Vec<u8>, Tile), LogError> {
    for tile in std::iter::once(tile).chain((tile.width < WIDTH).then_some(tile.full())) {
        match files.read(&path(tile), limit) {
            Ok(Some(bytes)) => return Ok((bytes, tile)),
            Ok(None) => {}
            Err(ReadError::TooLarge(..)) => return Err(LogError::Altered(path(tile))),
            Err(error) => return Err(error.into()),
        }
    }
    Err(LogError::Missing(path(tile)))
}
