//! Names of seasons, questions, entrants and sources.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use super::{ParseError, serde_as_string};

/// A name that is safe in a path, a URL and a terminal. Lower case only, so that two ids never
/// collide on a file system that ignores case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(Arc<str>);

impl Id {
    /// The same text as a name on a board, without a copy.
    pub(crate) fn name(&self) -> Arc<str> {
        self.0.clone()
    }
}

impl FromStr for Id {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let fits = text.len() <= 96
            && text.bytes().next().is_some_and(plain)
            && text.bytes().all(|byte| plain(byte) || b"._-".contains(&byte));
        let wanted = "an id (up to 96 of a-z 0-9 . _ -, starting with a letter or digit)";
        if fits { Ok(Self(text.into())) } else { Err(ParseError::new(text, wanted)) }
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Id {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_string!(Id);
