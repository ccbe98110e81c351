//! Records about the ledger itself, imported files, and a personal ledger's sealed items.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    anchor::Run,
    log::{PublicKey, Signature, SignedCheckpoint},
    model::{Bytes, Hash, Id, Time, bytes::framed},
    seal::timelock::Chain,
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

/// A commitment to a file or an answer, made with no operator.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sealed {
    /// Public from the start, so that a second answer to one question shows.
    pub(crate) question: Option<String>,
    pub(crate) release: Option<Time>,
    pub(crate) commitment: Hash,
    pub(crate) timelock: Option<Timelock>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Timelock {
    pub(crate) chain: Chain,
    pub(crate) round: u64,
    pub(crate) ciphertext: Object,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reveal {
    /// The index of the `sealed` record.
    pub(crate) sealed: u64,
    pub(crate) salt: Hash,
    pub(crate) name: String,
    pub(crate) content: Object,
}

/// All that a `sealed` record hides. Its author keeps it, and a timelock holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Item {
    pub(crate) salt: Hash,
    pub(crate) name: String,
    pub(crate) content: Bytes,
}

impl Sealed {
    /// Its question without letter case and invisible characters, which must not tell two questions apart.
    pub(crate) fn subject(&self) -> Option<String> {
        self.question.as_deref().map(subject)
    }

    pub(crate) fn answers(&self, question: &str) -> bool {
        self.subject() == Some(subject(question))
    }
}

fn subject(question: &str) -> String {
    let unseen = |c: &char| {
        c.is_whitespace()
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
            || matches!(c, '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
    };
    // Composed last, since a character that is dropped may stand between a letter and its accent.
    let visible = question.chars().filter(|c| !unseen(c)).collect::<String>().to_lowercase();
    crate::model::text::name(&visible).into_owned()
}

impl Reveal {
    pub(crate) fn of(sealed: u64, item: &Item) -> Self {
        Self {
            sealed,
            salt: item.salt,
            name: item.name.clone(),
            content: Object::of(&item.content.0),
        }
    }

    pub(crate) fn commitment(&self, ledger: &Hash) -> Hash {
        let parts: [&[u8]; 4] =
            [&ledger.0, &self.salt.0, self.name.as_bytes(), &self.content.sha256.0];
        Hash::tagged("foreseal/item/v1", &parts)
    }
}
