//! What an entrant says, and what turns out to be so.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Date, Number};

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Number(Number),
    Profile(BTreeMap<String, Number>),
    /// Best first.
    Ranking(Vec<String>),
    Binary(bool),
    Date(Date),
    Category(String),
}
