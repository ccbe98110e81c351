//! One spelling for the ranked items that a question takes for the same.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::text;

/// `specs/scoring.md` defines each. What one gives never changes, since scores depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Normalisation {
    /// A page's title: `taylor Swift` is `Taylor_Swift`.
    Wikipedia,
    /// `Taylor_SWIFT` is `taylor swift`.
    Caseless,
}

impl Normalisation {
    pub(crate) fn apply(self, item: &str) -> String {
        // No title has such an escape, and one that is copied from a URL may.
        let decoded =
            percent_decode_str(item).decode_utf8().ok().filter(|_| self == Self::Wikipedia);
        let item = text::name(decoded.as_deref().unwrap_or(item));
        let words = item.split(|c: char| c.is_whitespace() || c == '_');
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        match self {
            Self::Caseless => words.join(" ").to_lowercase(),
            Self::Wikipedia => {
                let title = words.join("_");
                let mut rest = title.chars();
                rest.next().map(capital).into_iter().chain(rest).collect()
            }
        }
    }

    /// The same for the start of an item, which may end in the space between two words.
    pub(crate) fn apply_to_prefix(self, prefix: &str) -> String {
        let mut normal = self.apply(&format!("{prefix}."));
        normal.pop();
        normal
    }
}

/// `ß` stays, since `SS` is another page.
fn capital(letter: char) -> char {
    let mut upper = letter.to_uppercase();
    upper.next().filter(|_| upper.next().is_none()).unwrap_or(letter)
}

#[cfg(test)]
mod tests {
    use super::Normalisation::*;

    #[test]
    fn spellings_of_one_item_agree_and_others_stay_apart() {
        for spelling in ["Taylor_Swift", " taylor  Swift_", "Taylor\u{a0}Swift"] {
            assert_eq!(Wikipedia.apply(spelling), "Taylor_Swift");
            assert_eq!(Caseless.apply(spelling), "taylor swift");
        }
        assert_eq!(Wikipedia.apply("e\u{301}cole"), "École");
        assert_eq!(Wikipedia.apply("Caf%C3%A9 100%"), "Café_100%");
        assert_eq!(Wikipedia.apply("ß"), "ß");
        assert_ne!(Wikipedia.apply("Red meat"), Wikipedia.apply("Red Meat"));
        assert_eq!(Wikipedia.apply_to_prefix("list of "), "List_of_");
    }
}
