//! Records of a question's life after it is frozen: forecasts, lock, opening, answer, scores.
//! Most declare their fields in sorted order, which [`canonical::encode`] is quicker for.

use serde::{Deserialize, Serialize};

use super::canonical;
use crate::{
    log::{PublicKey, Signature, merkle},
    model::{Answer, Bytes, Forecast, Hash, Id, Number, Time, bytes::framed},
    store::Object,
};

/// The largest ciphertext or plaintext forecast, so that a submission always fits in one entry.
pub(crate) const MAX_PAYLOAD: usize = 45_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Submission {
    pub(crate) commitment: Hash,
    pub(crate) entrant: Id,
    pub(crate) key: PublicKey,
    pub(crate) payload: Payload,
    pub(crate) question: Id,
    /// The `question` record, so that the entrant signs for its wording and rules too.
    pub(crate) question_hash: Hash,
    pub(crate) sequence: u32,
    pub(crate) signature: Signature,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Payload {
    Ciphertext(Bytes),
    Plaintext(Secret),
}

/// What a commitment hides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Secret {
    pub(crate) forecast: Forecast,
    /// The entrant's own words, such as a model's reasoning. No score depends on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notes: Option<String>,
    pub(crate) salt: Hash,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub(crate) question: Id,
    pub(crate) root: Hash,
    /// The indexes of the counted submissions, in order of entrant.
    pub(crate) submissions: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Opening {
    /// The drand signature of the question's round. Without it, entrants opened by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) beacon: Option<Bytes>,
    /// One for each submission of the manifest, in its order.
    pub(crate) forecasts: Vec<Opened>,
    pub(crate) question: Id,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Opened {
    /// The timelock's sigma and file key, which spare a verifier the pairing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<Hash>,
    /// Absent if the submission does not open to a valid forecast.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<Secret>,
    pub(crate) submission: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Vote {
    pub(crate) question: Id,
    pub(crate) question_hash: Hash,
    pub(crate) resolver: Id,
    pub(crate) choice: Choice,
    pub(crate) evidence: Vec<Object>,
    pub(crate) key: PublicKey,
    pub(crate) signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    Yes,
    No,
    Annul,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resolution {
    /// When the event of an open-ended question happened, on the operator's word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) decided: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
    /// What an answer was read from by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) document: Option<Object>,
    pub(crate) outcome: Outcome,
    pub(crate) question: Id,
    /// The index of the first snapshot that holds the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Answer(Answer),
    /// The reason.
    Annulled(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scores {
    pub(crate) question: Id,
    pub(crate) rows: Vec<ScoreRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScoreRow {
    pub(crate) entrant: Id,
    pub(crate) loss: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) skill: Option<Number>,
}

/// A season's board over all the scores published before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Standings {
    pub(crate) season: Id,
    pub(crate) rows: Vec<StandingRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StandingRow {
    pub(crate) rank: usize,
    pub(crate) entrant: String,
    pub(crate) figure: Number,
    pub(crate) answered: u64,
}

impl Submission {
    pub(crate) fn message(&self, ledger: &Hash) -> Vec<u8> {
        let ciphertext = match &self.payload {
            Payload::Ciphertext(bytes) => bytes.0.as_slice(),
            Payload::Plaintext(_) => &[],
        };
        let (entrant, sequence) = (self.entrant.as_bytes(), self.sequence.to_be_bytes());
        let parts =
            [&ledger.0, &self.question_hash.0, entrant, &sequence, &self.commitment.0, ciphertext];
        framed("foreseal/submission/v1", &parts)
    }

    /// Whether `secret` is what this submission committed to.
    pub(crate) fn opens_to(&self, ledger: &Hash, secret: &Secret) -> bool {
        secret.commitment(ledger, &self.question_hash, &self.entrant) == self.commitment
    }

    /// A plaintext is signed through the commitment, so that is part of this check.
    pub(crate) fn is_authentic(&self, ledger: &Hash) -> bool {
        self.key.verifies(&self.message(ledger), &self.signature)
            && match &self.payload {
                Payload::Plaintext(secret) => self.opens_to(ledger, secret),
                Payload::Ciphertext(_) => true,
            }
    }
}

impl Payload {
    /// The bytes of a ciphertext, which bound its share of the opening.
    pub(crate) fn size(&self) -> usize {
        if let Self::Ciphertext(bytes) = self { bytes.0.len() } else { 0 }
    }
}

impl Secret {
    pub(crate) fn commitment(&self, ledger: &Hash, question: &Hash, entrant: &Id) -> Hash {
        let forecast = canonical::encode(&self.forecast);
        let parts = [&ledger.0, &question.0, entrant.as_bytes(), &self.salt.0, &forecast];
        match &self.notes {
            None => Hash::tagged("foreseal/commitment/v1", &parts),
            Some(notes) => {
                Hash::tagged("foreseal/commitment/v2", &[&parts[..], &[notes.as_bytes()]].concat())
            }
        }
    }

    /// What is encrypted: padded, so that its length says little about the forecast.
    pub(crate) fn plaintext(&self) -> Vec<u8> {
        let mut bytes = canonical::encode(self);
        bytes.resize(bytes.len().next_multiple_of(256), b' ');
        bytes
    }

    pub(crate) fn from_plaintext(bytes: &[u8]) -> Option<Self> {
        let text = &bytes[..bytes.iter().rposition(|byte| *byte != b' ')? + 1];
        // Written back, so that no looseness of one JSON parser decides whether a forecast counts.
        serde_json::from_slice(text).ok().filter(|secret| canonical::encode(secret) == text)
    }
}

impl Vote {
    pub(crate) fn message(&self, ledger: &Hash) -> Vec<u8> {
        let (choice, evidence) =
            (canonical::encode(&self.choice), canonical::encode(&self.evidence));
        let parts =
            [&ledger.0, &self.question_hash.0, self.resolver.as_bytes(), &choice, &evidence];
        framed("foreseal/vote/v1", &parts)
    }

    pub(super) fn is_authentic(&self, ledger: &Hash) -> bool {
        self.key.verifies(&self.message(ledger), &self.signature)
    }
}

impl Resolution {
    pub(crate) fn new(question: Id, outcome: Outcome) -> Self {
        Self { decided: None, detail: None, document: None, outcome, question, snapshot: None }
    }
}

impl Manifest {
    /// The root over the leaf hashes of a question and its counted submissions.
    pub(crate) fn root(leaves: &[Hash]) -> Hash {
        tree(leaves).root().map_or_else(|| merkle::root(&[]), Hash)
    }

    /// Checked with [`merkle::includes`], since `rs_merkle` accepts surplus hashes.
    pub(crate) fn path(leaves: &[Hash], place: usize) -> Vec<Hash> {
        tree(leaves).proof(&[place]).proof_hashes().iter().copied().map(Hash).collect()
    }
}

fn tree(leaves: &[Hash]) -> rs_merkle::MerkleTree<Rfc6962> {
    rs_merkle::MerkleTree::from_leaves(&leaves.iter().map(|leaf| leaf.0).collect::<Vec<_>>())
}

#[derive(Clone)]
struct Rfc6962;

impl rs_merkle::Hasher for Rfc6962 {
    type Hash = [u8; 32];

    fn hash(entry: &[u8]) -> [u8; 32] {
        merkle::leaf(entry).0
    }

    fn concat_and_hash(left: &[u8; 32], right: Option<&[u8; 32]>) -> [u8; 32] {
        right.map_or(*left, |right| merkle::node(&Hash(*left), &Hash(*right)).0)
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Answer(answer) => answer.fmt(f),
            Self::Annulled(reason) => write!(f, "annulled ({reason})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_is_an_rfc_6962_tree() {
        let leaves: Vec<Hash> = (0..19).map(|i| merkle::leaf(&[i])).collect();
        for size in 1..=leaves.len() {
            let (leaves, root) = (&leaves[..size], Manifest::root(&leaves[..size]));
            assert_eq!(root, merkle::root(leaves));
            for (place, leaf) in leaves.iter().enumerate() {
                let path = Manifest::path(leaves, place);
                assert!(merkle::includes(&root, size as u64, place as u64, leaf, &path));
            }
        }
    }
}
