//! The values that every other module speaks in: ids, hashes, times, numbers, forecasts, answers.

pub(crate) mod bytes;
mod entrant_kind;
pub(crate) mod forecast;
pub(crate) mod grade;
pub(crate) mod id;
mod normalisation;
pub(crate) mod number;
pub(crate) mod text;
pub(crate) mod time;

pub(crate) use bytes::{Bytes, Hash};
pub(crate) use entrant_kind::EntrantKind;
pub(crate) use forecast::{Answer, Distribution, Forecast, Quantiles, Shape};
pub(crate) use grade::{Grade, Verdict};
pub(crate) use id::Id;
pub(crate) use normalisation::Normalisation;
pub(crate) use number::Number;
pub(crate) use time::{Date, Time};

/// Stores a type as the string that its `Display` writes and its `FromStr` reads.
macro_rules! serde_as_string {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_str($crate::model::ParseVisitor(std::marker::PhantomData))
            }
        }
    };
}
pub(crate) use serde_as_string;

/// Parses a string in place, since a replay reads millions of them.
pub(crate) struct ParseVisitor<T>(pub(crate) std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err: std::fmt::Display>> serde::de::Visitor<'_> for ParseVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// A text that is not a value of the type that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{found}\" is not {wanted}")]
pub(crate) struct ParseError {
    found: String,
    wanted: &'static str,
}

impl ParseError {
    pub(crate) fn new(found: &str, wanted: &'static str) -> Self {
        Self { found: text::excerpt(found, 80), wanted }
    }
}
