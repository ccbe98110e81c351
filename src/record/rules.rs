//! Records that say who competes, and under which rules.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    log::{PublicKey, Signature},
    model::{Hash, Id, Number, bytes::framed},
    seal::timelock::Chain,
};

/// Opens a season, or with `reason` amends its rules for later questions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Season {
    pub(crate) id: Id,
    pub(crate) title: String,
    pub(crate) rules: Arc<Rules>,
    pub(crate) reason: Option<String>,
}

/// Rules go by name, so that a build which lacks one can say so instead of guessing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    /// The drand chain that forecasts are sealed to. Without one the season is open.
    pub(crate) beacon: Option<Chain>,
    pub(crate) lead_hours: u32,
    pub(crate) window_hours: u32,
    /// Decimals of a loss.
    pub(crate) precision: u8,
    /// For each answer kind, the name of its loss.
    pub(crate) losses: BTreeMap<String, String>,
    pub(crate) board: String,
    /// Baselines and pools that compete beside the entrants.
    pub(crate) derived: Vec<String>,
    pub(crate) penalty: String,
    pub(crate) missing: String,
    pub(crate) roster: Option<Vec<Id>>,
    /// For each team, its members in order of priority.
    pub(crate) teams: BTreeMap<Id, Vec<Id>>,
    pub(crate) test_accounts: Vec<Id>,
    pub(crate) retire_after_days: Option<u32>,
    /// The reasons for which the operator may annul at its discretion.
    pub(crate) annul_reasons: Vec<Id>,
    pub(crate) gate: Option<Gate>,
    pub(crate) panel: Option<Panel>,
}

/// Which markets may become questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gate {
    pub(crate) min_price: Number,
    pub(crate) max_price: Number,
    pub(crate) min_days: u32,
    pub(crate) max_days: u32,
    pub(crate) excluded_categories: Vec<String>,
}

/// Who resolves judged questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Panel {
    pub(crate) resolvers: BTreeMap<Id, PublicKey>,
    /// The resolver who decides whenever the others are not unanimous. Without one, a majority of
    /// all resolvers decides.
    pub(crate) tiebreaker: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Close {
    pub(crate) season: Id,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entrant {
    pub(crate) id: Id,
    pub(crate) name: String,
    pub(crate) key: PublicKey,
    /// The operator holds this key.
    pub(crate) house: bool,
}

/// With a key and a signature, a rotation. With neither, a revocation. With a key alone, the
/// operator's word that a revoked entrant has a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyChange {
    pub(crate) entrant: Id,
    pub(crate) key: Option<PublicKey>,
    pub(crate) signature: Option<Signature>,
}

impl KeyChange {
    pub(crate) fn message(ledger: &Hash, entrant: &Id, key: &PublicKey) -> Vec<u8> {
        framed("foreseal/key/v1", &[&ledger.0, entrant.as_bytes(), &key.0])
    }
}
