//! The short ways in which people write settings, each stored in one way. Serde's untagged enums
//! would read them too, but with errors that name no cause.

use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::model::number::decimal;

/// A string, which may be written as a bare number, boolean or TOML date.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Text(String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) if number.is_finite() => decimal(number),
            toml::Value::Boolean(value) => value.to_string(),
            toml::Value::Datetime(time) => time.to_string(),
            _ => return Err(de::Error::custom("expected a string or a number")),
        }))
    }
}

/// Strings, where one stands for a list of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct List(Vec<String>);

impl List {
    pub(super) fn of(one: &str) -> Self {
        Self(vec![one.into()])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Deref for List {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl Serialize for List {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [one] => one.serialize(out),
            all => all.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(input)? {
            toml::Value::Array(items) => items,
            one => vec![one],
        };
        let texts: Result<_, toml::de::Error> =
            items.into_iter().map(|item| Text::deserialize(item).map(|text| text.0)).collect();
        texts.map(Self).map_err(|error| de::Error::custom(error.message()))
    }
}

/// A table of settings that can be written as just its main list.
pub(super) trait Main: Default + PartialEq {
    fn of(list: List) -> Self;
    fn main(&self) -> &List;
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Short<T>(T);

impl<T: Main> Short<T> {
    pub(super) fn of(one: &str) -> Self {
        Self(T::of(List::of(one)))
    }
}

impl<T> Deref for Short<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Main + Serialize> Serialize for Short<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let main = self.0.main();
        if self.0 == T::of(main.clone()) { main.serialize(out) } else { self.0.serialize(out) }
    }
}

impl<'de, T: Main + de::DeserializeOwned> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let read = match toml::Value::deserialize(input)? {
            table @ toml::Value::Table(_) => T::deserialize(table),
            list => List::deserialize(list).map(T::of),
        };
        read.map(Self).map_err(|error| de::Error::custom(error.message()))
    }
}
