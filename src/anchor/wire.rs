//! The bytes of an OpenTimestamps tree. It is read into a flat list, which is quick to replay, and
//! written from a set of paths, which makes merging a union and pruning a filter.

use std::{borrow::Cow, fmt, io};

use bitcoin::hashes::{Hash as _, HashEngine, ripemd160, sha1, sha256};
use sha3::{Digest, Keccak256};

use crate::model::Hash;

const MAX_MESSAGE: usize = 4_096;
const MAX_PAYLOAD: usize = 8_192;
const MAX_URI: usize = 1_000;
const MAX_DEPTH: usize = 255;
const MAX_ITEMS: usize = 8_192;
const MAX_ATTESTATIONS: usize = 128;

const BITCOIN: [u8; 8] = [0x05, 0x88, 0x96, 0x0d, 0x73, 0xd7, 0x19, 0x01];
const LITECOIN: [u8; 8] = [0x06, 0x86, 0x9a, 0x0d, 0x73, 0xd7, 0x1b, 0x45];
const ETHEREUM: [u8; 8] = [0x30, 0xfe, 0x80, 0x87, 0xb5, 0xc7, 0xea, 0xd7];
const PENDING: [u8; 8] = [0x83, 0xdf, 0xe3, 0x0d, 0x2e, 0xf9, 0x0c, 0x8e];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ProofError {
    #[error("not an OpenTimestamps proof")]
    NotAProof,
    #[error("the proof has version {0}, and only version 1 is known")]
    Version(u8),
    #[error("the proof is cut short")]
    CutShort,
    #[error("the proof has {what} at byte {at}")]
    Malformed { what: &'static str, at: usize },
    #[error("the proof is past the limit of {0} {1}")]
    Limit(usize, &'static str),
}

/// A hash that can digest the stamped file. The value is its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Algorithm {
    Sha1 = 0x02,
    Ripemd160 = 0x03,
    Sha256 = 0x08,
}

impl Algorithm {
    pub(crate) fn from_tag(tag: u8) -> Option<Self> {
        [Self::Sha1, Self::Ripemd160, Self::Sha256].into_iter().find(|each| *each as u8 == tag)
    }

    pub(crate) fn length(self) -> usize {
        if self == Self::Sha256 { 32 } else { 20 }
    }

    /// Hashes a file of any size.
    pub(crate) fn digest(self, mut input: impl io::BufRead) -> io::Result<Vec<u8>> {
        match self {
            Self::Sha1 => drain::<sha1::Hash>(&mut input),
            Self::Ripemd160 => drain::<ripemd160::Hash>(&mut input),
            Self::Sha256 => drain::<sha256::Hash>(&mut input),
        }
    }
}

pub(super) fn drain<H: bitcoin::hashes::Hash>(input: &mut dyn io::BufRead) -> io::Result<Vec<u8>> {
    let mut engine = H::engine();
    loop {
        let bytes = input.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            return Ok(H::from_engine(engine)[..].to_vec());
        }
        engine.input(bytes);
        input.consume(length);
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sha1 => "sha1",
            Self::Ripemd160 => "ripemd160",
            Self::Sha256 => "sha256",
        })
    }
}

/// An attestation or an operation. The variants are in the order of their tags, so the derived
/// order is the one in which siblings are written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Item<'a> {
    Attest(Attestation),
    Digest(Algorithm),
    Keccak256,
    Append(Cow<'a, [u8]>),
    Prepend(Cow<'a, [u8]>),
    Reverse,
    Hexlify,
}

pub(crate) const SHA256: Item<'static> = Item::Digest(Algorithm::Sha256);

/// Operations from the first message, and then one attestation.
pub(crate) type Path<'a> = Vec<Item<'a>>;

impl fmt::Display for Item<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attest(attestation) => write!(f, "attested {attestation}"),
            Self::Digest(algorithm) => algorithm.fmt(f),
            Self::Keccak256 => f.write_str("keccak256"),
            Self::Append(bytes) => write!(f, "append {}", hex::encode(bytes)),
            Self::Prepend(bytes) => write!(f, "prepend {}", hex::encode(bytes)),
            Self::Reverse => f.write_str("reverse"),
            Self::Hexlify => f.write_str("hexlify"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Attestation {
    tag: [u8; 8],
    payload: Payload,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Payload {
    Height(u32),
    Uri(String),
    Unknown(Vec<u8>),
}

impl Attestation {
    pub(crate) fn bitcoin(height: u32) -> Self {
        Self { tag: BITCOIN, payload: Payload::Height(height) }
    }

    pub(crate) fn pending(uri: &str) -> Self {
        Self { tag: PENDING, payload: Payload::Uri(uri.to_owned()) }
    }

    /// The height, if the chain is Bitcoin.
    pub(crate) fn height(&self) -> Option<u32> {
        match self.payload {
            Payload::Height(height) if self.tag == BITCOIN => Some(height),
            _ => None,
        }
    }

    pub(crate) fn uri(&self) -> Option<&str> {
        match &self.payload {
            Payload::Uri(uri) => Some(uri),
            _ => None,
        }
    }

    pub(crate) fn names_a_block(&self) -> bool {
        matches!(self.payload, Payload::Height(_))
    }
}

impl fmt::Display for Attestation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.payload, self.tag) {
            (Payload::Height(height), BITCOIN) => write!(f, "bitcoin:{height}"),
            (Payload::Height(height), LITECOIN) => write!(f, "litecoin:{height}"),
            (Payload::Height(height), _) => write!(f, "ethereum:{height}"),
            (Payload::Uri(uri), _) => write!(f, "pending:{uri}"),
            (Payload::Unknown(_), tag) => write!(f, "unknown:{}", hex::encode(tag)),
        }
    }
}

/// An attestation and the message that it speaks of.
#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    pub(crate) attestation: Attestation,
    pub(crate) message: Vec<u8>,
    /// A 160-bit hash lies on the way here.
    pub(crate) weak: bool,
}

/// Items in the order of the file, each with the number of operations above it.
pub(crate) struct Tree<'a>(Vec<(usize, Item<'a>)>);

impl<'a> Tree<'a> {
    pub(crate) fn read(input: &mut Reader<'a>) -> Result<Self, ProofError> {
        let mut items = Vec::with_capacity((input.bytes.len() / 8).min(MAX_ITEMS));
        // The depths at which a sibling is still to come.
        let mut forks = Vec::new();
        let (mut depth, mut attestations) = (0, 0);
        loop {
            let mut tag = input.byte()?;
            if tag == 0xff {
                forks.push(depth);
                tag = input.byte()?;
            }
            items.push((depth, input.item(tag)?));
            if tag == 0 {
                attestations += 1;
                within(attestations, MAX_ATTESTATIONS, "attestations")?;
                let Some(fork) = forks.pop() else { return Ok(Self(items)) };
                depth = fork;
            } else {
                depth += 1;
                within(depth, MAX_DEPTH, "operations on one path")?;
                within(items.len(), MAX_ITEMS, "operations")?;
            }
        }
    }

    /// Runs every operation once. The messages along the current path share one buffer.
    pub(crate) fn replay(&self, first: &[u8]) -> Result<Vec<Leaf>, ProofError> {
        let mut buffer = Vec::with_capacity(8_192);
        buffer.extend(first);
        let mut above = Vec::with_capacity(128);
        above.push((0..first.len(), first.len() < 32));
        let mut leaves = Vec::new();
        for (depth, item) in &self.0 {
            above.truncate(depth + 1);
            let Some((message, weak)) = above.last().cloned() else { break };
            let start = message.end;
            buffer.truncate(start);
            match item {
                Item::Attest(attestation) => {
                    let message = buffer[message].to_vec();
                    leaves.push(Leaf { attestation: attestation.clone(), message, weak });
                    continue;
                }
                Item::Digest(Algorithm::Sha256) => buffer.extend(Hash::of(&buffer[message]).0),
                Item::Digest(Algorithm::Sha1) => {
                    buffer.extend(sha1::Hash::hash(&buffer[message]).to_byte_array());
                }
                Item::Digest(Algorithm::Ripemd160) => {
                    buffer.extend(ripemd160::Hash::hash(&buffer[message]).to_byte_array());
                }
                Item::Keccak256 => buffer.extend(Keccak256::digest(&buffer[message])),
                Item::Append(bytes) => {
                    buffer.extend_from_within(message);
                    buffer.extend_from_slice(bytes);
                }
                Item::Prepend(bytes) => {
                    buffer.extend_from_slice(bytes);
                    buffer.extend_from_within(message);
                }
                Item::Reverse => {
                    buffer.extend_from_within(message);
                    buffer[start..].reverse();
                }
                Item::Hexlify => buffer.extend(hex::encode(&buffer[message]).bytes()),
            }
            let length = buffer.len() - start;
            within(length, MAX_MESSAGE, "bytes in one message")?;
            above.push((start..buffer.len(), weak || length < 32));
        }
        Ok(leaves)
    }

    /// One path for each leaf, in the same order.
    pub(crate) fn paths(self) -> Vec<Path<'a>> {
        let (mut paths, mut path) = (Vec::new(), Vec::new());
        for (depth, item) in self.0 {
            path.truncate(depth);
            path.push(item);
            if matches!(path.last(), Some(Item::Attest(_))) {
                paths.push(path.clone());
            }
        }
        paths
    }
}

/// The canonical bytes of the tree that holds exactly these paths.
pub(crate) fn write(mut paths: Vec<Path>) -> Vec<u8> {
    fn node(out: &mut Vec<u8>, paths: &[Path], depth: usize) {
        let mut siblings = paths.chunk_by(|a, b| a.get(depth) == b.get(depth)).peekable();
        while let Some(group) = siblings.next() {
            let Some(item) = group[0].get(depth) else { continue };
            if siblings.peek().is_some() {
                out.push(0xff);
            }
            write_item(out, item);
            node(out, group, depth + 1);
        }
    }
    paths.sort();
    let mut out = Vec::new();
    node(&mut out, &paths, 0);
    out
}

/// Pairs neighbours level by level, and gives the tip and the way to it from each leaf.
pub(crate) fn aggregate(leaves: &[Hash]) -> (Hash, Vec<Path<'static>>) {
    let (mut level, mut ways) = (leaves.to_vec(), vec![Vec::new(); leaves.len()]);
    let mut height = 0;
    while level.len() > 1 {
        for (leaf, way) in ways.iter_mut().enumerate() {
            let place = leaf >> height;
            let Some(other) = level.get(place ^ 1) else { continue };
            let join = if place & 1 == 0 { Item::Append } else { Item::Prepend };
            way.extend([join(other.0.to_vec().into()), SHA256]);
        }
        let parent = |pair: &[Hash]| match pair {
            [left, right] => Hash::of_parts(&[&left.0, &right.0]),
            _ => pair[0],
        };
        level = level.chunks(2).map(parent).collect();
        height += 1;
    }
    (level.first().copied().unwrap_or_default(), ways)
}

fn write_item(out: &mut Vec<u8>, item: &Item) {
    match item {
        Item::Attest(Attestation { tag, payload }) => {
            let mut inner = Vec::new();
            match payload {
                Payload::Height(height) => write_number(&mut inner, u64::from(*height)),
                Payload::Uri(uri) => write_bytes(&mut inner, &[], uri.as_bytes()),
                Payload::Unknown(bytes) => inner.extend(bytes),
            }
            out.push(0);
            write_bytes(out, tag, &inner);
        }
        Item::Digest(algorithm) => out.push(*algorithm as u8),
        Item::Keccak256 => out.push(0x67),
        Item::Append(bytes) => write_bytes(out, &[0xf0], bytes),
        Item::Prepend(bytes) => write_bytes(out, &[0xf1], bytes),
        Item::Reverse => out.push(0xf2),
        Item::Hexlify => out.push(0xf3),
    }
}

fn write_bytes(out: &mut Vec<u8>, tag: &[u8], bytes: &[u8]) {
    out.extend(tag);
    write_number(out, bytes.len() as u64);
    out.extend(bytes);
}

fn write_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(crate) fn within(found: usize, limit: usize, of: &'static str) -> Result<(), ProofError> {
    if found > limit { Err(ProofError::Limit(limit, of)) } else { Ok(()) }
}

pub(crate) struct Reader<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) at: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8], ProofError> {
        let taken = self.bytes.get(self.at..self.at + length).ok_or(ProofError::CutShort)?;
        self.at += length;
        Ok(taken)
    }

    pub(crate) fn byte(&mut self) -> Result<u8, ProofError> {
        Ok(self.take(1)?[0])
    }

    pub(crate) fn end(&self) -> Result<(), ProofError> {
        let extra = ProofError::Malformed { what: "surplus data", at: self.at };
        if self.at == self.bytes.len() { Ok(()) } else { Err(extra) }
    }

    /// Blames the byte that was read last.
    pub(crate) fn malformed(&self, what: &'static str) -> ProofError {
        ProofError::Malformed { what, at: self.at.saturating_sub(1) }
    }

    fn item(&mut self, tag: u8) -> Result<Item<'a>, ProofError> {
        Ok(match tag {
            0x00 => Item::Attest(self.attestation()?),
            0x67 => Item::Keccak256,
            0xf0 | 0xf1 => match self.sized(MAX_MESSAGE, "bytes in one message")? {
                [] => return Err(self.malformed("an empty argument")),
                bytes if tag == 0xf0 => Item::Append(bytes.into()),
                bytes => Item::Prepend(bytes.into()),
            },
            0xf2 => Item::Reverse,
            0xf3 => Item::Hexlify,
            _ => Item::Digest(
                Algorithm::from_tag(tag).ok_or_else(|| self.malformed("an unknown operation"))?,
            ),
        })
    }

    fn attestation(&mut self) -> Result<Attestation, ProofError> {
        let tag = self.take(8)?.try_into().map_err(|_| ProofError::CutShort)?;
        let bytes = self.sized(MAX_PAYLOAD, "bytes in one attestation")?;
        let mut inner = Self { bytes: &self.bytes[..self.at], at: self.at - bytes.len() };
        let payload = match tag {
            BITCOIN | LITECOIN | ETHEREUM => Payload::Height(inner.number()?),
            PENDING => {
                let uri = inner.sized(MAX_URI, "bytes in a calendar's address")?;
                if !uri.iter().all(|c| c.is_ascii_alphanumeric() || b"-._/:".contains(c)) {
                    return Err(inner.malformed("a forbidden character in the address that ends"));
                }
                Payload::Uri(String::from_utf8_lossy(uri).into_owned())
            }
            _ => Payload::Unknown(inner.take(bytes.len())?.to_vec()),
        };
        inner.end()?;
        Ok(Attestation { tag, payload })
    }

    fn sized(&mut self, limit: usize, of: &'static str) -> Result<&'a [u8], ProofError> {
        let length = self.number()? as usize;
        within(length, limit, of)?;
        self.take(length)
    }

    fn number(&mut self) -> Result<u32, ProofError> {
        let mut number = 0_u128;
        for shift in (0..70).step_by(7) {
            let byte = self.byte()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().map_err(|_| self.malformed("a number above 32 bits"));
            }
        }
        Err(self.malformed("a number of more than 10 bytes"))
    }
}
