//! Records of what a source said, and when.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::canonical;
use crate::{
    log::{PublicKey, SecretKey, Signature},
    model::{Date, Hash, Id, Time, bytes::framed},
    source::Source,
    store::Object,
};

/// One poll, signed by whoever made it. The signature names no ledger, so that an independent
/// observer's snapshots can be copied into any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Snapshot {
    pub(crate) poll: Poll,
    pub(crate) observer: PublicKey,
    pub(crate) signature: Signature,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Poll {
    pub(crate) source: Id,
    pub(crate) url: String,
    pub(crate) fetched: Time,
    pub(crate) method: Method,
    /// Where bytes that were not fetched live came from.
    pub(crate) label: Option<String>,
    pub(crate) status: Option<u16>,
    pub(crate) headers: BTreeMap<String, String>,
    /// Absent when the poll failed.
    pub(crate) body: Option<Object>,
    pub(crate) storage: Storage,
    pub(crate) error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    Live,
    File,
    Backfill,
    /// Fetched like a live poll, but from the URL of a day that was missed.
    #[serde(rename = "catch-up")]
    CatchUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Storage {
    /// The body is an object of the ledger.
    Public,
    /// The observer keeps the body outside the ledger.
    Private,
    /// No body is stored: there was none, or the observer says that it read as the last one did.
    None,
}

/// Says that a snapshot's body was removed on purpose.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Takedown {
    pub(crate) body: Hash,
    pub(crate) reason: String,
}

impl Snapshot {
    pub(crate) fn sign(poll: Poll, key: &SecretKey) -> Self {
        Self { signature: key.sign(&poll.message()), observer: key.public(), poll }
    }

    pub(super) fn is_authentic(&self) -> bool {
        self.observer.verifies(&self.poll.message(), &self.signature)
    }
}

impl Poll {
    /// The day whose URL of `source` it fetched, if it fetched one.
    pub(crate) fn day(&self, source: &Source) -> Option<Date> {
        match self.method {
            Method::Live | Method::CatchUp => source.day_of(&self.url, self.fetched),
            Method::File | Method::Backfill => None,
        }
    }

    fn message(&self) -> Vec<u8> {
        framed("foreseal/snapshot/v1", &[&canonical::encode(self)])
    }
}

impl Method {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::File => "file",
            Self::Backfill => "backfill",
            Self::CatchUp => "catch-up",
        }
    }
}
