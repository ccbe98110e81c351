//! Settings that people write.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, de};

use super::InputError;
use crate::{
    model::{Time, text::excerpt},
    store::disk::DiskError,
};

const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TomlError {
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error("{}: {cause}", path.display())]
    Invalid { path: PathBuf, cause: InputError },
}

pub(crate) fn read<T: de::DeserializeOwned>(path: &Path) -> Result<T, TomlError> {
    parse(&super::read(path, MAX_BYTES)?)
        .map_err(|cause| TomlError::Invalid { path: path.to_owned(), cause })
}

/// An error names its line but does not show it, since it may hold a secret.
pub(crate) fn parse<T: de::DeserializeOwned>(bytes: &[u8]) -> Result<T, InputError> {
    let text = super::text(bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    ::toml::from_str(&text).map_err(|error| {
        let mut cause = excerpt(error.message().trim_end(), 600);
        let Some(span) = error.span() else { return InputError(cause) };
        let rest = text.get(span.start..).and_then(|rest| rest.lines().next());
        if rest.is_some_and(|rest| rest.contains(['\u{a0}', '\u{201c}', '\u{201d}'])) {
            cause += " (this line has a no-break space or a curly quote)";
        }
        InputError::at(text.as_bytes(), span.start, cause)
    })
}

/// A time written as a TOML date-time with an offset, a TOML date, or a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct When(pub(crate) Time);

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match ::toml::Value::deserialize(input)? {
            ::toml::Value::String(text) => text,
            ::toml::Value::Datetime(time) => time.to_string(),
            _ => return Err(de::Error::custom("expected a time such as 2026-10-07T14:00:00Z")),
        };
        text.parse().map(Self).map_err(de::Error::custom)
    }
}

/// A period as people write it: a TOML date, a number or a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub(crate) String);

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match ::toml::Value::deserialize(input)? {
            ::toml::Value::String(text) => Ok(Self(text.trim().into())),
            ::toml::Value::Datetime(day) => Ok(Self(day.to_string())),
            ::toml::Value::Integer(number) => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a day such as 2026-10-07, or a name")),
        }
    }
}

/// A day written as a TOML date or a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Day(pub(crate) crate::model::Date);

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Label::deserialize(input)?.0.parse().map(Self).map_err(de::Error::custom)
    }
}
