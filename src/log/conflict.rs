//! Two signed checkpoints that cannot both be true, in a form that anyone can check.

use serde::{Deserialize, Serialize};

use super::{Reader, SignedCheckpoint, Verifier, merkle};
use crate::model::Hash;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conflict {
    pub(crate) key: Verifier,
    pub(crate) first: SignedCheckpoint,
    pub(crate) second: SignedCheckpoint,
    /// The other root that the second had at the first one's size, and the proof of that.
    pub(crate) root: Hash,
    pub(crate) path: Vec<Hash>,
}

impl Conflict {
    /// The evidence that `signed`, the checkpoint of `reader`, does not extend `earlier`; if one of
    /// `keys` signed both.
    pub(crate) fn find(
        mut keys: impl Iterator<Item = Verifier>,
        earlier: &SignedCheckpoint,
        signed: &SignedCheckpoint,
        reader: &Reader,
    ) -> Option<Self> {
        let (key, size) = (
            keys.find(|key| earlier.is_signed_by(key) && signed.is_signed_by(key))?,
            earlier.checkpoint.size,
        );
        let (root, path) = if size == signed.checkpoint.size {
            (signed.checkpoint.root, Vec::new())
        } else {
            (reader.at(size).ok()?.root, reader.consistency(size, reader.size()).ok()?)
        };
        Some(Self { key, first: earlier.clone(), second: signed.clone(), root, path })
            .filter(Self::holds)
    }

    pub(crate) fn holds(&self) -> bool {
        let (first, second) = (&self.first.checkpoint, &self.second.checkpoint);
        self.first.is_signed_by(&self.key)
            && self.second.is_signed_by(&self.key)
            && first.origin == second.origin
            && self.root != first.root
            && merkle::extends(second.tree(), (first.size, self.root), &self.path)
    }
}
