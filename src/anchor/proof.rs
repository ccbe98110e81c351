//! A detached OpenTimestamps proof: the content of an `.ots` file.

use super::wire::{self, Algorithm, Item, Leaf, Path, ProofError, Reader, Tree};
use crate::model::Time;

const MAGIC: &[u8] = b"\0OpenTimestamps\0\0Proof\0\xbf\x89\xe2\xe8\x84\xe8\x92\x94";

/// Well formed, and already replayed: the message at each attestation is known.
#[derive(Clone, Debug)]
pub(crate) struct Proof {
    algorithm: Algorithm,
    digest: Vec<u8>,
    tree: Vec<u8>,
    leaves: Vec<Leaf>,
}

/// Whether a proof is about a given file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Exact,
    /// It is about this file with LF for CRLF, or CRLF for LF.
    LineEndings,
    No,
}

/// A calendar's promise that has not been kept yet.
pub(crate) struct Promise<'a> {
    pub(crate) uri: &'a str,
    pub(crate) commitment: &'a [u8],
    /// The operations that lead to the commitment.
    pub(crate) way: Path<'a>,
}

impl Proof {
    pub(crate) const MAX_BYTES: u64 = 256 * 1_024;

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, ProofError> {
        if !bytes.starts_with(MAGIC) {
            return Err(ProofError::NotAProof);
        }
        wire::within(bytes.len(), Self::MAX_BYTES as usize, "bytes")?;
        let mut input = Reader { bytes, at: MAGIC.len() };
        match input.byte()? {
            1 => {}
            version => return Err(ProofError::Version(version)),
        }
        let algorithm = Algorithm::from_tag(input.byte()?);
        let algorithm = algorithm.ok_or_else(|| input.malformed("an unknown kind of digest"))?;
        let digest = input.take(algorithm.length())?.to_vec();
        let tree = bytes[input.at..].to_vec();
        let leaves = Tree::read(&mut input)?.replay(&digest)?;
        input.end()?;
        Ok(Self { algorithm, digest, tree, leaves })
    }

    /// Goes through `parse`, so that nothing is ever written that cannot be read.
    pub(crate) fn from_paths(
        algorithm: Algorithm,
        digest: &[u8],
        paths: Vec<Path>,
    ) -> Result<Self, ProofError> {
        Self::parse(&encode(algorithm, digest, paths))
    }

    /// The canonical bytes, which are those that the reference client writes.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        encode(self.algorithm, &self.digest, self.paths())
    }

    pub(crate) fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The digest of the stamped file.
    pub(crate) fn digest(&self) -> &[u8] {
        &self.digest
    }

    pub(crate) fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// One path for each leaf, in the same order.
    pub(crate) fn paths(&self) -> Vec<Path<'_>> {
        Tree::read(&mut Reader { bytes: &self.tree, at: 0 }).map(Tree::paths).unwrap_or_default()
    }

    pub(crate) fn covers(&self, file: &[u8]) -> Coverage {
        let matches = |file: &[u8]| self.algorithm.digest(file).is_ok_and(|d| d == self.digest);
        if matches(file) {
            return Coverage::Exact;
        }
        let ending_in = |ending: &[u8]| {
            let mut out = Vec::with_capacity(file.len());
            for line in file.split_inclusive(|&byte| byte == b'\n') {
                match line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) {
                    Some(text) => out.extend(text.iter().chain(ending)),
                    None => out.extend(line),
                }
            }
            out
        };
        if matches(&ending_in(b"\n")) || matches(&ending_in(b"\r\n")) {
            Coverage::LineEndings
        } else {
            Coverage::No
        }
    }

    /// The Bitcoin heights that the proof names, ascending.
    pub(crate) fn heights(&self) -> Vec<u32> {
        let mut heights: Vec<_> =
            self.leaves.iter().filter_map(|leaf| leaf.attestation.height()).collect();
        heights.sort_unstable();
        heights.dedup();
        heights
    }

    /// The calendars that have not answered yet, sorted.
    pub(crate) fn pending(&self) -> Vec<String> {
        let mut uris: Vec<_> = self.promises().iter().map(|each| each.uri.to_owned()).collect();
        uris.sort();
        uris.dedup();
        uris
    }

    /// When the newest calendar that has not answered got it, by that calendar's own clock. The usual
    /// server puts the time in the first 4 of its commitment's 44 bytes. It is for advice, and no grade.
    pub(crate) fn promised_at(&self, now: Time) -> Option<Time> {
        const FIRST_CALENDARS: i64 = 1_451_606_400;
        let time = |promise: &Promise| {
            let seconds = u32::from_be_bytes(*promise.commitment.first_chunk()?).into();
            let is_a_time =
                promise.commitment.len() == 44 && (FIRST_CALENDARS..=now.unix()).contains(&seconds);
            is_a_time.then(|| Time::from_unix(seconds))
        };
        self.promises().iter().filter_map(time).max()
    }

    /// A pending attestation stays in a proof for good. It is answered once a block lies below it.
    pub(crate) fn promises(&self) -> Vec<Promise<'_>> {
        let paths = self.paths();
        let all = || self.leaves.iter().zip(&paths);
        let promises = all().filter_map(|(leaf, path)| {
            let (uri, (_, way)) = (leaf.attestation.uri()?, path.split_last()?);
            let answered =
                all().any(|(end, path)| end.attestation.names_a_block() && path.starts_with(way));
            (!answered).then(|| Promise { uri, commitment: &leaf.message, way: way.to_vec() })
        });
        promises.collect()
    }

    /// Only the way to the block at `height`. A proof that does not name that block stays whole.
    pub(crate) fn pruned(&self, height: u32) -> Self {
        let mut paths = self.paths();
        let end = Item::Attest(wire::Attestation::bitcoin(height));
        paths.retain(|path| path.last() == Some(&end));
        Self::from_paths(self.algorithm, &self.digest, paths).unwrap_or_else(|_| self.clone())
    }
}

impl PartialEq for Proof {
    fn eq(&self, other: &Self) -> bool {
        self.to_bytes() == other.to_bytes()
    }
}

/// Each of `paths`, behind `way`.
pub(crate) fn joined<'a>(way: &[Item<'a>], paths: &[Path<'a>]) -> Vec<Path<'a>> {
    paths.iter().map(|path| [way, path].concat()).collect()
}

fn encode(algorithm: Algorithm, digest: &[u8], paths: Vec<Path>) -> Vec<u8> {
    [MAGIC, &[1, algorithm as u8], digest, &wire::write(paths)].concat()
}
