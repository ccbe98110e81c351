//! Strict JSON that keeps each number as it was written, which `serde_json::Value` does not.

use std::collections::BTreeMap;

use super::InputError;
use crate::model::text::excerpt;

const MAX_DEPTH: usize = 64;
/// A bound on the memory of the parsed value, which can be many times the size of its text.
const MAX_WEIGHT: usize = 320 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    /// The literal as written.
    Number(String),
    String(String),
    Array(Vec<Value>),
    Object(BTreeMap<String, Value>),
}

impl Value {
    /// The member named `key`, or null.
    pub(crate) fn get(&self, key: &str) -> &Self {
        self.as_object().and_then(|members| members.get(key)).unwrap_or(&Self::Null)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The nearest binary64, if that is finite.
    pub(crate) fn as_f64(&self) -> Option<f64> {
        let Self::Number(literal) = self else { return None };
        literal.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub(crate) fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub(crate) fn as_object(&self) -> Option<&BTreeMap<String, Self>> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

/// Reads evidence: RFC 8259 in UTF-8, with no byte-order mark and no repeated key.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, InputError> {
    let text = std::str::from_utf8(bytes)
        .map_err(|error| InputError::at(bytes, error.valid_up_to(), "this is not UTF-8"))?;
    let mut parser = Parser { text, at: 0, weight: 0 };
    let value = parser.value(0)?;
    match parser.peek() {
        None => Ok(value),
        Some(_) => Err(parser.expected("the end of the JSON")),
    }
}

/// Like [`parse`], in any encoding that an editor saves.
pub(crate) fn parse_saved(bytes: &[u8]) -> Result<Value, InputError> {
    parse(super::text(bytes)?.as_bytes())
}

/// Reads one of our own JSON files, as an editor or a mail program may have saved it again.
pub(crate) fn typed<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, InputError> {
    serde_json::from_str(&super::text(bytes)?).map_err(|error| match error.is_eof() {
        true => InputError::new(format!("it is cut short at line {}", error.line())),
        false => InputError::new(error.to_string()),
    })
}

/// The bytes of one of our own JSON files.
pub(crate) fn pretty(value: &impl serde::Serialize) -> Vec<u8> {
    [serde_json::to_vec_pretty(value).unwrap_or_default(), b"\n".into()].concat()
}

/// Reads the one value that starts at byte `at` of `text`, whatever follows it.
pub(crate) fn parse_at(text: &str, at: usize) -> Result<Value, InputError> {
    Parser { text, at, weight: 0 }.value(0)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    weight: usize,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Value, InputError> {
        self.weigh(64)?;
        match self.peek() {
            Some(b'[' | b'{') if depth >= MAX_DEPTH => {
                Err(self.error(format!("nested deeper than the limit of {MAX_DEPTH}")))
            }
            Some(b'[') => {
                let mut items = Vec::new();
                self.list(b']', |parser| parser.value(depth + 1).map(|item| items.push(item)))?;
                items.shrink_to_fit();
                Ok(Value::Array(items))
            }
            Some(b'{') => {
                let mut members = BTreeMap::new();
                self.list(b'}', |parser| parser.member(&mut members, depth + 1))?;
                Ok(Value::Object(members))
            }
            Some(b'"') => self.string().map(Value::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("null") => Ok(Value::Null),
            _ if self.eat("true") => Ok(Value::Bool(true)),
            _ if self.eat("false") => Ok(Value::Bool(false)),
            _ => Err(self.expected("a JSON value")),
        }
    }

    fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        self.at += 1;
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() != Some(close) {
                if !self.eat(",") {
                    return Err(self.expected(&format!("a comma or {}", char::from(close))));
                }
                item(self)?;
            }
        }
        self.at += 1;
        Ok(())
    }

    fn member(
        &mut self,
        members: &mut BTreeMap<String, Value>,
        depth: usize,
    ) -> Result<(), InputError> {
        // A map takes memory a node at a time.
        self.weigh(if members.is_empty() { 640 } else { 64 })?;
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let (start, key) = (self.at, self.string()?);
        if members.contains_key(&key) {
            self.at = start;
            return Err(self.error(format!("duplicate key \"{}\"", excerpt(&key, 60))));
        }
        if self.peek().is_none() || !self.eat(":") {
            return Err(self.expected("a colon"));
        }
        members.insert(key, self.value(depth)?);
        Ok(())
    }

    fn string(&mut self) -> Result<String, InputError> {
        let rest = self.rest();
        let (mut end, mut simple) = (1, true);
        loop {
            match rest.as_bytes().get(end) {
                None => return Err(self.error("a string is never closed; is the JSON cut short?")),
                Some(b'"') => break,
                Some(b'\\') => (end, simple) = (end + 2, false),
                Some(byte) => (end, simple) = (end + 1, simple && *byte >= b' '),
            }
        }
        self.weigh(end)?;
        let text = match simple {
            true => rest[1..end].to_owned(),
            false => serde_json::from_str(&rest[..=end])
                .map_err(|_| self.error("this string has a bad escape or a control character"))?,
        };
        self.at += end + 1;
        Ok(text)
    }

    fn number(&mut self) -> Result<Value, InputError> {
        let start = self.at;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        self.weigh(self.at - start)?;
        Ok(Value::Number(self.text[start..self.at].to_owned()))
    }

    fn digits(&mut self) -> Result<(), InputError> {
        let count = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.at += self.rest().bytes().take_while(|byte| b" \t\r\n".contains(byte)).count();
        self.rest().bytes().next()
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn weigh(&mut self, bytes: usize) -> Result<(), InputError> {
        self.weight += bytes;
        if self.weight > MAX_WEIGHT {
            let limit = MAX_WEIGHT >> 20;
            return Err(self.error(format!("the JSON needs over the limit of {limit} MiB")));
        }
        Ok(())
    }

    fn expected(&self, what: &str) -> InputError {
        self.error(match self.rest().lines().next() {
            None => format!("expected {what}, but the text ends; is it cut short?"),
            Some(found) if found.starts_with('\u{feff}') => {
                format!("expected {what}, found a byte-order mark")
            }
            Some(found) => format!("expected {what}, found `{}`", excerpt(found, 20)),
        })
    }

    fn error(&self, cause: impl std::fmt::Display) -> InputError {
        InputError::at(self.text.as_bytes(), self.at, cause)
    }
}
