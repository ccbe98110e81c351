//! Keeping other people's text inert, and our own grammatical.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

/// One spelling for names that look alike: composed (NFC), and with plain spaces.
pub(crate) fn name(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(text);
    composed.replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ").trim().to_owned().into()
}

/// `text` with everything that could steer a terminal or reorder a line written as an escape.
pub(crate) fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            out.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            out.push(c);
        }
    }
    out
}

/// At most `limit` characters of `text`, printable, for quoting in a message.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}

/// With its first letter in upper case.
pub(crate) fn with_capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A text of several lines, for a place that has one.
pub(crate) fn one_line(text: &str) -> String {
    text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether all of `text` is like `pattern`, in any case, where `*` stands for any text.
pub(crate) fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let text = text.to_lowercase();
    let mut pieces = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// `1 question`, `2 questions`.
pub(crate) fn count(n: impl TryInto<u64>, noun: &str) -> String {
    let n = n.try_into().unwrap_or(u64::MAX);
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}
