//! Two signed checkpoints that cannot both be true, in a form that anyone can check.

use serde::{Deserialize, Serialize};

use super::{LogError, Reader, SignedCheckpoint, Verifier, merkle};
use crate::model::Hash;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conflict {
    pub(crate) key: Verifier,
    pub(crate) first: SignedCheckpoint,
    pub(crate) second: SignedCheckpoint,
    pub(crate) clash: Clash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Clash {
    /// At the first one's size, the second had this other root.
    Prefix { root: Hash, path: Vec<Hash> },
    /// At one index, each holds another entry.
    Entry { index: u64, first: Hash, first_path: Vec<Hash>, second: Hash, second_path: Vec<Hash> },
}

impl Clash {
    /// Shows that the log of `reader` does not extend a checkpoint of `size`.
    pub(crate) fn prefix(reader: &Reader, size: u64) -> Result<Self, LogError> {
        Ok(Self::Prefix {
            root: reader.at(size)?.root,
            path: reader.consistency(size, reader.size())?,
        })
    }
}

impl Conflict {
    pub(crate) fn holds(&self) -> bool {
        let (a, b) = (&self.first.checkpoint, &self.second.checkpoint);
        let signed = self.first.is_signed_by(&self.key) && self.second.is_signed_by(&self.key);
        let clashes = match &self.clash {
            Clash::Prefix { root, path } => {
                *root != a.root && merkle::extends(b.tree(), (a.size, *root), path)
            }
            Clash::Entry { index, first, first_path, second, second_path } => {
                first != second
                    && merkle::includes(&a.root, a.size, *index, first, first_path)
                    && merkle::includes(&b.root, b.size, *index, second, second_path)
            }
        };
        signed && a.origin == b.origin && clashes
    }
}
