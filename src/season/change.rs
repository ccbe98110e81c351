//! What an amendment really changed. Its reason is the operator's, and may leave something out.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Hash, text::excerpt};

/// Changes beyond this many are only named.
const MAX_SPELLED: usize = 6;

/// A record that amends a question, a source or a season's rules.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) index: u64,
    pub(crate) hash: Hash,
    /// In words, with the old and the new values.
    pub(crate) what: String,
}

/// Says how two versions of a record's settings differ, and quotes the reason that was given.
pub(super) fn describe(old: &impl Serialize, new: &impl Serialize, reason: Option<&str>) -> String {
    let old = serde_json::to_value(old).unwrap_or_default();
    let new = serde_json::to_value(new).unwrap_or_default();
    let mut found = Vec::new();
    differences("", &old, &new, &mut found);
    let changes = match &found[..] {
        [] => "nothing changed".into(),
        _ => excerpt(&found.join(", "), 2_000),
    };
    match reason {
        Some(reason) => format!("{changes}; the reason given is \"{}\"", excerpt(reason, 300)),
        None => changes,
    }
}

fn differences(name: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(before), Value::Object(after)) => {
            let added = after.keys().filter(|key| !before.contains_key(*key));
            for key in before.keys().chain(added) {
                let inner = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
                differences(&excerpt(&inner, 80), &old[key], &new[key], found);
            }
        }
        _ if found.len() >= MAX_SPELLED => found.push(format!("{name} changed")),
        _ => found.push(format!("{name} changed from {} to {}", shown(old), shown(new))),
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::Null => "nothing".into(),
        Value::String(text) => excerpt(text, 100),
        other => excerpt(&other.to_string(), 100),
    }
}
