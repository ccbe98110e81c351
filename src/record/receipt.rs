//! The operator's signed word that an entry is in the ledger.

use serde::{Deserialize, Serialize};

use super::{Record, Submission};
use crate::{
    log::{SignedCheckpoint, merkle},
    model::Hash,
    store::object::ObjectError,
};

/// An inclusion proof in the signed checkpoint that ends with the entry. So an entry has one receipt
/// however often it is asked for, and any ledger that reaches its index can be held against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Receipt {
    pub(crate) index: u64,
    pub(crate) entry: String,
    pub(crate) path: Vec<Hash>,
    pub(crate) checkpoint: SignedCheckpoint,
}

impl Receipt {
    pub(crate) fn leaf(&self) -> Hash {
        merkle::leaf(self.entry.as_bytes())
    }

    /// The submission that the checkpoint holds. Who signed the checkpoint is for the caller to check.
    pub(crate) fn submission(&self) -> Option<Submission> {
        let (size, root) = self.checkpoint.checkpoint.tree();
        let included = merkle::includes(&root, size, self.index, &self.leaf(), &self.path);
        match Record::decode(self.entry.as_bytes(), |_| Err(ObjectError::Missing(String::new()))) {
            Ok((_, Record::Submission(submission), _)) if included => Some(*submission),
            _ => None,
        }
    }
}
