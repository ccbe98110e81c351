//! The one place that reads files as people save them.
//!
//! Extractors read sources through this module, so what it accepts is part of a frozen rule: see
//! `specs/extraction.md` before changing how any cell is read.

pub(crate) mod csv;
pub(crate) mod date;
pub(crate) mod forecast;
mod grid;
pub(crate) mod json;
pub(crate) mod number;
mod table;
pub(crate) mod toml;

use std::{borrow::Cow, path::Path};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
pub(crate) use grid::{Grid, Layout};
pub(crate) use table::{HEADER_ROWS, Row, Table};

use crate::store::disk::{self, DiskError};

/// A place in a file and what is wrong there. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct InputError(String);

impl InputError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// An error at a byte offset of `text`.
    pub(crate) fn at(text: &[u8], offset: usize, cause: impl std::fmt::Display) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let last = before.iter().rev().take_while(|&&byte| byte != b'\n');
        let column = 1 + last.filter(|&&byte| byte & 0xc0 != 0x80).count();
        Self(format!("line {line}, column {column}: {cause}"))
    }
}

/// Reads a file that a person may have typed.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, DiskError> {
    disk::read(path, limit).inspect(|bytes| warn_unless_unicode(&path.display(), bytes))
}

/// Windows-1252 is only a guess, and any bytes can be read as that.
pub(crate) fn warn_unless_unicode(name: &dyn std::fmt::Display, bytes: &[u8]) {
    // UTF-16 has zero bytes, and Windows-1252 text has none.
    if str::from_utf8(bytes).is_err() && !bytes.contains(&0) && text(bytes).is_ok() {
        crate::progress::warn(&format!(
            "{name} is not Unicode, so it was read as Windows-1252. If its letters come out \
             wrong, save it as UTF-8"
        ));
    }
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, or else Windows-1252.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>, InputError> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(InputError::new("this is a workbook or a zip archive, not a text file"));
    }
    let text = match Encoding::for_bom(bytes).or_else(|| Some((bare_utf16(bytes)?, 0))) {
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .ok_or_else(|| InputError(format!("damaged or cut-short {} text", encoding.name())))?,
        None => match std::str::from_utf8(bytes) {
            Ok(text) => Cow::Borrowed(text),
            // Once a multi-byte character has decoded, a fallback would only garble it.
            Err(error) if !bytes[..error.valid_up_to()].is_ascii() => {
                return Err(InputError::at(bytes, error.valid_up_to(), "damaged UTF-8 text"));
            }
            Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        },
    };
    match memchr::memchr(0, text.as_bytes()) {
        Some(at) => Err(InputError::at(text.as_bytes(), at, "a NUL byte, so this is not text")),
        None => Ok(text),
    }
}

/// Mostly Latin text in UTF-16 has a zero in every other byte.
fn bare_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = || bytes.as_chunks::<2>().0.iter().take(256);
    let mostly_zero = |side: usize| pairs().filter(|p| p[side] == 0).count() * 2 > pairs().count();
    match (mostly_zero(0), mostly_zero(1)) {
        (true, false) => Some(UTF_16BE),
        (false, true) => Some(UTF_16LE),
        _ => None,
    }
}

/// The form in which two names of a column are compared.
pub(crate) fn name_key(name: &str) -> String {
    let mut key = String::with_capacity(name.len());
    for c in name.chars().filter(|c| c.is_ascii_alphanumeric() || !is_spacing(*c)).map(plain) {
        // A hyphen joins words, but before a digit it may be a sign.
        if key.as_bytes().last() == Some(&b'-') && c.is_alphabetic() {
            key.pop();
        }
        if c.is_ascii() { key.push(c.to_ascii_lowercase()) } else { key.extend(c.to_lowercase()) }
    }
    key
}

fn is_spacing(c: char) -> bool {
    let c = plain(c);
    c.is_whitespace() || c == '_'
}

/// The ASCII character that a word processor or an East Asian keyboard replaced with `c`.
pub(crate) fn plain(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{a0}' | '\u{2009}' | '\u{202f}' | '\u{3000}' => ' ',
        _ => c,
    }
}

pub(crate) fn plain_text(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.chars().map(plain).collect() }
}

/// Whether a cell says that it has no value.
pub(crate) fn is_missing(cell: &str) -> bool {
    let words = ["", "-", "--", ".", "na", "n/a", "#n/a", "null"];
    cell.len() <= 12 && words.iter().any(|word| plain_text(cell).eq_ignore_ascii_case(word))
}

/// What the cells of a column show about a spelling that can be read in two ways.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Evidence<T> {
    None,
    For(T),
    Mixed,
}

impl<T: PartialEq> FromIterator<T> for Evidence<T> {
    fn from_iter<I: IntoIterator<Item = T>>(votes: I) -> Self {
        let mut votes = votes.into_iter();
        match votes.next() {
            None => Self::None,
            Some(first) if votes.all(|vote| vote == first) => Self::For(first),
            Some(_) => Self::Mixed,
        }
    }
}
