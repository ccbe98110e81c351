//! A drand chain of the scheme `bls-unchained-g1-rfc9380`, and its beacons.

use blst::blst_fp12;
use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective};
use group::Group;
use serde::{Deserialize, Serialize};

use crate::model::{Hash, ParseError, Time};

const QUICKNET_KEY: &str = "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c\
                            8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb\
                            5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";
const QUICKNET_GROUP: &str = "f477d5c89f21a17c863a7f937c6a6d15859414d2be09cd448d4279af331c5d3e";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Chain {
    pub(super) key: G2Affine,
    genesis_time: Time,
    period: u32,
    group_hash: Hash,
    beacon_id: String,
    /// Of the fields above. It is kept because each submission is held against it.
    hash: Hash,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    public_key: String,
    genesis_time: Time,
    period: u32,
    group_hash: Hash,
    beacon_id: String,
}

/// The one valid signature of a round.
#[derive(Clone, Debug)]
pub(crate) struct Beacon {
    pub(super) round: u64,
    pub(super) point: G1Affine,
    /// The Miller loop of the signature and the generator of G2, left over from verifying.
    pub(super) miller: Box<blst_fp12>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BeaconError {
    #[error("not the chain's signature for round {0}")]
    Invalid(u64),
    #[error("round {0} has not been published yet")]
    NotYet(u64),
    #[error("no relay gave round {round}: {}", causes.join("; "))]
    Unavailable { round: u64, causes: Vec<String> },
}

impl Chain {
    pub(crate) fn quicknet() -> Self {
        // The constants are valid, as a test of the chain hash shows.
        let key = public_key(QUICKNET_KEY).unwrap_or_default();
        let group_hash = QUICKNET_GROUP.parse().unwrap_or_default();
        Self::new(key, Time::from_unix(1_692_803_367), 3, group_hash, "quicknet")
    }

    /// A chain with quicknet's period and a key of one's own, for rehearsals.
    pub(crate) fn simulated(key: G2Affine, genesis_time: Time, group_hash: Hash) -> Self {
        Self::new(key, genesis_time, 3, group_hash, "rehearsal")
    }

    fn new(key: G2Affine, genesis_time: Time, period: u32, group_hash: Hash, id: &str) -> Self {
        let hash = Hash::of_parts(&[
            &period.to_be_bytes(),
            &genesis_time.unix().to_be_bytes(),
            &key.to_compressed(),
            &group_hash.0,
            if id == "default" { &[] } else { id.as_bytes() },
        ]);
        Self { key, genesis_time, period, group_hash, beacon_id: id.to_owned(), hash }
    }

    /// drand's name for the chain, which commits to all its parameters.
    pub(crate) fn hash(&self) -> Hash {
        self.hash
    }

    /// The first round that is due at or after `time`.
    pub(crate) fn round_at(&self, time: Time) -> u64 {
        time.since(self.genesis_time).max(0).unsigned_abs().div_ceil(self.period.into()) + 1
    }

    pub(crate) fn time_of(&self, round: u64) -> Time {
        let seconds = round.saturating_sub(1).saturating_mul(self.period.into());
        self.genesis_time.plus(seconds.try_into().unwrap_or(i64::MAX))
    }

    pub(crate) fn verify(&self, round: u64, signature: &[u8]) -> Result<Beacon, BeaconError> {
        let bytes = signature.try_into().map_err(|_| BeaconError::Invalid(round))?;
        let point = G1Affine::from_compressed(bytes).into_option();
        let point = point.filter(|point| *point != G1Affine::default());
        let point = point.ok_or(BeaconError::Invalid(round))?;
        let generator = G2Affine::from(G2Projective::generator());
        let miller = blst_fp12::miller_loop(generator.as_ref(), point.as_ref());
        let message = G1Affine::from(round_point(round));
        let expected = blst_fp12::miller_loop(self.key.as_ref(), message.as_ref());
        if !blst_fp12::finalverify(&miller, &expected) {
            return Err(BeaconError::Invalid(round));
        }
        Ok(Beacon { round, point, miller: Box::new(miller) })
    }
}

impl Default for Chain {
    fn default() -> Self {
        Self::quicknet()
    }
}

impl TryFrom<Written> for Chain {
    type Error = ParseError;

    fn try_from(written: Written) -> Result<Self, ParseError> {
        let Written { public_key: key, genesis_time, period, group_hash, beacon_id } = written;
        let wanted = "a drand public key: a compressed point of G2 in 192 lower-case hex digits";
        let key = public_key(&key).ok_or_else(|| ParseError::new(&key, wanted))?;
        if period == 0 {
            return Err(ParseError::new("0", "a period of at least one second"));
        }
        Ok(Self::new(key, genesis_time, period, group_hash, &beacon_id))
    }
}

impl From<Chain> for Written {
    fn from(Chain { key, genesis_time, period, group_hash, beacon_id, .. }: Chain) -> Self {
        let public_key = hex::encode(key.to_compressed());
        Self { public_key, genesis_time, period, group_hash, beacon_id }
    }
}

impl Beacon {
    pub(crate) fn round(&self) -> u64 {
        self.round
    }

    pub(crate) fn signature(&self) -> Vec<u8> {
        self.point.to_compressed().to_vec()
    }
}

/// The point that a chain signs in a round.
pub(crate) fn round_point(round: u64) -> G1Projective {
    let domain = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";
    G1Projective::hash_to_curve(&Hash::of(&round.to_be_bytes()).0, domain, &[])
}

/// Refuses the identity, under which every ciphertext would be open.
fn public_key(text: &str) -> Option<G2Affine> {
    let bytes = hex::decode(text).ok().filter(|bytes| hex::encode(bytes) == text)?;
    let key = G2Affine::from_compressed(&bytes.try_into().ok()?).into_option()?;
    (key != G2Affine::default()).then_some(key)
}
