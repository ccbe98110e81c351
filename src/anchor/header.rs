//! Bitcoin block headers, and the consensus rules that can be checked on a few of them.

use std::{collections::BTreeMap, fmt, str::FromStr};

use bitcoin::{CompactTarget, Target, params::Params};
use serde::{Deserialize, Serialize};

use crate::{
    model::{Hash, ParseError, Time, serde_as_string},
    store::disk::DiskError,
};

/// The blocks whose median time bounds a stamp: its own and the next ten.
pub(crate) const RUN: usize = 11;
const PERIOD: u32 = 2_016;

/// Height, block hash, and log2 of the least work that is believed of a block from there on, which
/// is about a sixteenth of the real work at that height.
const CHECKPOINTS: [(u32, &str, u32); 6] = [
    (0, "000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f", 32),
    (295_000, "00000000000000004d9b4ef50f0f9d686fd69db2e03af35a100370c64632a983", 60),
    (481_824, "0000000000000000001c8018d9cb3b742ef25114f27563e3fc4a1902167f9893", 67),
    (824_000, "000000000000000000026811d149d4d261995ec5b3f64f439a0a10e1a464af9a", 74),
    (840_000, "0000000000000000000320283a032748cef8227873ff4872689bf23f1cda83a5", 74),
    (953_567, "00000000000000000001b315e72169bef4867bf780527aa97c625ee9c001dc5d", 74),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Network {
    #[default]
    Mainnet,
    /// A test chain, whose blocks cost nothing to make.
    Regtest,
}

impl FromStr for Network {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text.to_lowercase().as_str() {
            "mainnet" => Ok(Self::Mainnet),
            "regtest" => Ok(Self::Regtest),
            _ => Err(ParseError::new(text, "mainnet or regtest")),
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Mainnet { "mainnet" } else { "regtest" })
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HeaderError {
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error("{0}")]
    Unreadable(String),
    #[error("the header at height {height} {rule}")]
    Broken { height: u32, rule: Rule },
    #[error("{from}: {cause}")]
    Source { from: String, cause: String },
}

/// The rule that a header breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Rule {
    #[error("states an invalid target")]
    Target,
    #[error("does not meet its own target")]
    Work,
    #[error("shows too little work for mainnet at that height (a test chain must be named)")]
    Cheap,
    #[error("does not follow the header before it")]
    Link,
    #[error("has the wrong difficulty")]
    Difficulty,
    #[error("is not dated after the median of the 11 before it")]
    MedianTime,
    #[error("is not the known block at that height")]
    Checkpoint,
}

/// The 80 bytes of a header, written as hex.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Header(pub(crate) [u8; 80]);

impl Header {
    /// As explorers show it.
    pub(crate) fn block_hash(&self) -> String {
        let mut id = self.id();
        id.0.reverse();
        id.to_string()
    }

    /// As explorers show it.
    pub(crate) fn parent_hash(&self) -> Hash {
        Hash(std::array::from_fn(|place| self.0[35 - place]))
    }

    /// The hash in the byte order in which the next header holds it.
    pub(crate) fn id(&self) -> Hash {
        Hash::of(&Hash::of(&self.0).0)
    }

    pub(crate) fn time(&self) -> Time {
        Time::from_unix(self.word(68).into())
    }

    pub(crate) fn merkle_root(&self) -> &[u8] {
        &self.0[36..68]
    }

    /// The whole part of log2 of the work that the target demands. Luck beyond it earns nothing.
    pub(crate) fn work_bits(&self) -> u32 {
        let target = self.target().to_be_bytes();
        let first = target.iter().enumerate().find(|(_, byte)| **byte != 0);
        first.map_or(0, |(zeros, byte)| 8 * zeros as u32 + byte.leading_zeros())
    }

    pub(crate) fn meets_target(&self) -> bool {
        Target::from_le_bytes(self.id().0) <= self.target()
    }

    fn bits(&self) -> CompactTarget {
        CompactTarget::from_consensus(self.word(72))
    }

    /// Zero if the bits are negative, overflow or are not in their shortest form.
    fn target(&self) -> Target {
        let fits = (3..=32).contains(&self.0[75]);
        let target = fits.then(|| Target::from_compact(self.bits()));
        target.filter(|target| target.to_compact_lossy() == self.bits()).unwrap_or(Target::ZERO)
    }

    fn word(&self, at: usize) -> u32 {
        u32::from_le_bytes([self.0[at], self.0[at + 1], self.0[at + 2], self.0[at + 3]])
    }
}

impl FromStr for Header {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut bytes = [0; 80];
        let wrong = |_| ParseError::new(text, "a block header of 160 hex digits");
        hex::decode_to_slice(text, &mut bytes).map_err(wrong)?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

serde_as_string!(Header);

/// The block at `height` and up to ten after it. Nothing about it has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    pub(crate) height: u32,
    pub(crate) headers: Vec<Header>,
}

impl Run {
    /// Whether it has all the blocks that the median time needs.
    pub(crate) fn is_full(&self) -> bool {
        self.headers.len() >= RUN
    }

    pub(crate) fn check(&self, network: Network) -> Result<(), HeaderError> {
        if self.headers.len() > RUN || self.height.checked_add(RUN as u32).is_none() {
            return Err(HeaderError::Unreadable("a run of headers is too long".to_owned()));
        }
        check(&(self.height..=u32::MAX).zip(self.headers.iter().cloned()).collect(), network)
    }
}

/// Applies each rule wherever the headers that it needs are present.
pub(crate) fn check(headers: &BTreeMap<u32, Header>, network: Network) -> Result<(), HeaderError> {
    let all: Vec<_> = headers.iter().map(|(height, header)| (*height, header)).collect();
    for (index, &(height, header)) in all.iter().enumerate() {
        let check = || {
            check_anywhere(height, header, &all[..index])?;
            match network {
                Network::Mainnet => check_on_mainnet(height, header, headers),
                Network::Regtest => Ok(()),
            }
        };
        check().map_err(|rule| HeaderError::Broken { height, rule })?;
    }
    Ok(())
}

fn check_anywhere(height: u32, header: &Header, below: &[(u32, &Header)]) -> Result<(), Rule> {
    require(header.target() != Target::ZERO, Rule::Target)?;
    require(header.meets_target(), Rule::Work)?;
    if let Some((_, parent)) = below.last().filter(|(last, _)| last + 1 == height) {
        require(header.0[4..36] == parent.id().0, Rule::Link)?;
    }
    if let Some(window) = below.last_chunk::<RUN>().filter(|w| height - w[0].0 == RUN as u32) {
        let median = median(window.map(|(_, header)| header.time()));
        require(header.time() > median, Rule::MedianTime)?;
    }
    Ok(())
}

fn check_on_mainnet(height: u32, header: &Header, all: &BTreeMap<u32, Header>) -> Result<(), Rule> {
    require(header.target() <= Target::MAX_ATTAINABLE_MAINNET, Rule::Cheap)?;
    if let Some(&(at, hash, floor)) = CHECKPOINTS.iter().rfind(|(at, ..)| *at <= height) {
        require(header.work_bits() >= floor, Rule::Cheap)?;
        require(at != height || header.block_hash() == hash, Rule::Checkpoint)?;
    }
    let Some((&below, earlier)) = all.range(..height).next_back() else { return Ok(()) };
    let after = |span: i64| {
        let span = span.max(0).unsigned_abs();
        CompactTarget::from_next_work_required(earlier.bits(), span, Params::MAINNET)
    };
    let fits = match height / PERIOD - below / PERIOD {
        0 => header.bits() == earlier.bits(),
        1 => match all.get(&(below - below % PERIOD)).filter(|_| below % PERIOD == PERIOD - 1) {
            Some(first) => header.bits() == after(earlier.time().since(first.time())),
            // Without both ends of the period, only the limit of a fourfold change is known.
            None => {
                let [least, most] = [0, i64::MAX].map(|span| Target::from_compact(after(span)));
                (least..=most).contains(&header.target())
            }
        },
        _ => true,
    };
    require(fits, Rule::Difficulty)
}

pub(crate) fn median(mut times: [Time; RUN]) -> Time {
    times.sort_unstable();
    times[RUN / 2]
}

fn require(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}
