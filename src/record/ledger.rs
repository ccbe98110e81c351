//! Records about the ledger itself, and imported files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    anchor::Run,
    log::{PublicKey, Signature, SignedCheckpoint},
    model::{Hash, Id, bytes::framed},
    store::Object,
};

/// The first record. Its leaf hash is the ledger's id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Genesis {
    pub(crate) origin: String,
    pub(crate) key: PublicKey,
    pub(crate) nonce: Hash,
}

/// Hands the signing of checkpoints to a new key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LogKey {
    pub(crate) key: PublicKey,
    /// By the old key.
    pub(crate) signature: Signature,
}

impl LogKey {
    pub(crate) fn message(ledger: &Hash, index: u64, key: &PublicKey) -> Vec<u8> {
        framed("foreseal/log-key/v1", &[&ledger.0, &index.to_be_bytes(), &key.0])
    }

    /// Whether this, as record `index`, may follow the `earlier` keys, which are oldest first.
    pub(crate) fn check(
        &self,
        ledger: &Hash,
        index: u64,
        earlier: &[PublicKey],
    ) -> Result<(), &'static str> {
        let message = Self::message(ledger, index, &self.key);
        if !earlier.last().is_some_and(|old| old.verifies(&message, &self.signature)) {
            return Err("the old log key did not sign this rotation");
        }
        if earlier.contains(&self.key) || !self.key.is_usable() {
            return Err("the new log key is weak, or was used before");
        }
        Ok(())
    }
}

/// An OpenTimestamps proof of the checkpoint text at `size`. An upgrade is another such record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    pub(crate) proof: Object,
    pub(crate) headers: Vec<Run>,
}

/// A time-stamp authority's RFC 3161 reply for the checkpoint text at `size`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    pub(crate) size: u64,
    pub(crate) token: Object,
}

/// An earlier checkpoint with the witnesses' cosignatures that it gathered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cosigned {
    pub(crate) checkpoint: SignedCheckpoint,
}

/// The files of a foreign arena that changed since its last import.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Import {
    pub(crate) name: Id,
    pub(crate) layout: String,
    /// Where the files came from, in the importer's words: a git commit if there was one.
    pub(crate) from: String,
    pub(crate) files: BTreeMap<String, Object>,
    pub(crate) removed: Vec<String>,
}
