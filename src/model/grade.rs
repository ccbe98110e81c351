//! How strongly the evidence supports a claim, and what that adds up to.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Ordered from weakest to strongest, so a derived claim takes the `min` of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// The evidence contradicts the claim.
    Failed,
    /// The evidence is missing, pending, withheld, or of an unknown version.
    Unproven,
    /// Consistent, but resting on a named party's word.
    Attested,
    /// Follows from hashes, signatures, arithmetic and the auditor's own trust roots.
    Proven,
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Failed => "failed",
            Self::Unproven => "unproven",
            Self::Attested => "attested",
            Self::Proven => "proven",
        })
    }
}

/// The result of a whole check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Some evidence contradicts a claim.
    Failed,
    /// Nothing failed, but something is unproven or below the required grade.
    Incomplete,
    /// Every claim reaches the required grade.
    Verified,
}

impl Verdict {
    /// The process exit status: 0 verified, 1 failed, 3 incomplete.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Verified => 0,
            Self::Failed => 1,
            Self::Incomplete => 3,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
            Self::Verified => "verified",
        })
    }
}
