//! The records of a personal ledger: what was sealed, what was revealed, and how it turned out.

use serde::{Deserialize, Serialize};

use super::{Feed, Outcome, Resolution};
use crate::{
    model::{Bytes, Hash, Id, Number, Shape, Time},
    seal::timelock::Chain,
    store::Object,
};

/// A commitment to a file or an answer, made with no operator.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sealed {
    /// Public from the start, so that a second answer to one question shows.
    pub(crate) question: Option<String>,
    pub(crate) release: Option<Time>,
    pub(crate) commitment: Hash,
    pub(crate) timelock: Option<Timelock>,

    // The rest is version 2.
    /// Says that it is a forecast, and of which kind, so that a miss cannot pass for something else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shape: Option<Shape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) feed: Option<Feed>,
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

/// How a personal question turned out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnOutcome {
    /// The index of its last `sealed` record, which is the one that counts.
    pub(crate) sealed: u64,
    pub(crate) outcome: Outcome,
    pub(crate) loss: Option<Number>,
    /// The index of the first snapshot that holds the answer.
    pub(crate) snapshot: Option<u64>,
    /// Why it was withdrawn.
    pub(crate) detail: Option<String>,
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
    pub(crate) fn answers(&self, question: &str) -> bool {
        self.question.as_deref().map(subject) == Some(subject(question))
    }
}

impl OwnOutcome {
    /// The same as a season would log it.
    pub(crate) fn resolution(&self, question: Id) -> Resolution {
        let Self { outcome, snapshot, detail, .. } = self.clone();
        Resolution { snapshot, detail, ..Resolution::new(question, outcome) }
    }
}

/// A question without letter case and invisible characters, which must not tell two questions apart.
pub(crate) fn subject(question: &str) -> String {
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
