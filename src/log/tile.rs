//! The names and bytes of hash tiles and entry bundles.

use super::merkle;
use crate::model::Hash;

/// Hashes in a full tile, and entries in a full bundle.
pub(crate) const WIDTH: u64 = 256;
pub(crate) const MAX_ENTRY: usize = u16::MAX as usize;
pub(crate) const MAX_BUNDLE: u64 = WIDTH * (MAX_ENTRY as u64 + 2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tile {
    pub(crate) level: u32,
    pub(crate) number: u64,
    pub(crate) width: u64,
}

impl Tile {
    /// Tile `number` of `level`, as wide as it is in a tree of `size` entries.
    pub(crate) fn at(level: u32, number: u64, size: u64) -> Self {
        let width = hashes_at(level, size).saturating_sub(number.saturating_mul(WIDTH));
        Self { level, number, width: width.min(WIDTH) }
    }

    /// The last, partial tile of each level, lowest first. Some may have no width.
    pub(crate) fn edge(size: u64) -> impl Iterator<Item = Self> {
        let levels = (0..8).take_while(move |level| hashes_at(*level, size) > 0);
        levels.map(move |level| Self::at(level, hashes_at(level, size) / WIDTH, size))
    }

    /// The tiles of a tree of `size` that a tree of `old` lacks, lowest level first.
    pub(crate) fn added(old: u64, size: u64) -> impl Iterator<Item = Self> {
        let grown = (0..8).filter(move |level| hashes_at(*level, size) > hashes_at(*level, old));
        grown.flat_map(move |level| {
            let numbers = hashes_at(level, old) / WIDTH..hashes_at(level, size).div_ceil(WIDTH);
            numbers.map(move |number| Self::at(level, number, size))
        })
    }

    pub(crate) fn full(self) -> Self {
        Self { width: WIDTH, ..self }
    }

    pub(crate) fn path(self) -> String {
        format!("tile/{}/{}", self.level, self.name())
    }

    /// The path of the entries behind a tile of level 0.
    pub(crate) fn bundle_path(self) -> String {
        format!("tile/entries/{}", self.name())
    }

    fn name(self) -> String {
        let (mut name, mut rest) = (format!("{:03}", self.number % 1000), self.number / 1000);
        while rest > 0 {
            name = format!("x{:03}/{name}", rest % 1000);
            rest /= 1000;
        }
        if self.width == WIDTH { name } else { format!("{name}.p/{}", self.width) }
    }
}

/// The root of a tree from the hashes of its edge tiles, lowest level first.
pub(crate) fn edge_root(edge: &[Vec<Hash>]) -> Hash {
    let mut root: Option<Hash> = None;
    for tile in edge {
        let mut rest = tile.as_slice();
        while !rest.is_empty() {
            let (left, peak) = rest.split_at(rest.len() - (1 << rest.len().trailing_zeros()));
            let peak = merkle::root(peak);
            (root, rest) = (Some(root.map_or(peak, |right| merkle::node(&peak, &right))), left);
        }
    }
    root.unwrap_or_else(|| merkle::root(&[]))
}

pub(crate) fn encode_hashes(hashes: &[Hash]) -> Vec<u8> {
    hashes.iter().flat_map(|hash| hash.0).collect()
}

/// Entries must be at most [`MAX_ENTRY`] bytes long.
pub(crate) fn encode_bundle(entries: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let entries = || entries.iter().map(AsRef::as_ref);
    let mut bytes = Vec::with_capacity(entries().map(|entry| 2 + entry.len()).sum());
    for entry in entries() {
        bytes.extend((entry.len() as u16).to_be_bytes());
        bytes.extend(entry);
    }
    bytes
}

/// Up to `limit` whole entries from the start of `bytes`, and whether nothing is left over.
pub(crate) fn decode_bundle(mut bytes: &[u8], limit: u64) -> (Vec<Vec<u8>>, bool) {
    let mut entries = Vec::new();
    while (entries.len() as u64) < limit
        && let Some((length, rest)) = bytes.split_first_chunk()
        && let Some((entry, rest)) = rest.split_at_checked(u16::from_be_bytes(*length).into())
    {
        entries.push(entry.to_vec());
        bytes = rest;
    }
    (entries, bytes.is_empty())
}

fn hashes_at(level: u32, size: u64) -> u64 {
    size.checked_shr(8 * level).unwrap_or(0)
}
