//! An RFC 6962 Merkle log in the C2SP `tlog-tiles` layout. It knows nothing of what entries say.

pub(crate) mod conflict;
pub(crate) mod key;
pub(crate) mod merkle;
pub(crate) mod note;
pub(crate) mod reader;
pub(crate) mod tile;
pub(crate) mod writer;

pub(crate) use key::{PublicKey, SecretKey, Signature};
pub(crate) use note::{Checkpoint, SignedCheckpoint, Verifier};
pub(crate) use reader::{LogError, Reader};

/// The one file of a ledger that changes.
pub(crate) const CHECKPOINT: &str = "checkpoint";
