//! What a publisher says beside a figure, such as `p` for provisional.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

const MAX_FLAGS: usize = 8;
const MAX_CHARACTERS: usize = 40;

/// The flags of all that went into one answer. Past the limit, those that sort first are kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flags(BTreeSet<String>);

impl Flags {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has one of these flags, in any letter case.
    pub(crate) fn has_any(&self, flags: &[String]) -> bool {
        self.0.iter().any(|own| flags.iter().any(|flag| flag.eq_ignore_ascii_case(own)))
    }

    pub(super) fn add(&mut self, flag: &str) {
        let flag = flag.trim();
        if !flag.is_empty() {
            self.0.insert(flag.chars().take(MAX_CHARACTERS).collect());
        }
        if self.0.len() > MAX_FLAGS {
            self.0.pop_last();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.0.iter().for_each(|flag| self.add(flag));
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.texts().join(", "))
    }
}
