//! RFC 8785 canonical JSON, for the subset that records use: no null, and only integers that a
//! double holds exactly.

use serde::Serialize;
use serde_json::Value;

const MAX_DEPTH: usize = 32;
const MAX_INTEGER: u64 = (1 << 53) - 1;
/// Room for a sealed submission, which is what a busy writer encodes.
const USUAL_BYTES: usize = 2_048;

/// The canonical bytes of `value`. A member that is null is left out.
///
/// Sorting goes through a tree of values, which is slow. A type that a replay meets for each
/// forecast avoids that by declaring its fields in sorted order and skipping the absent ones.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(USUAL_BYTES);
    if serde_json::to_writer(&mut out, value).is_ok() && is_canonical(&out) {
        return out;
    }
    out.clear();
    // Only a map with keys that are not strings fails, and then `is_canonical` refuses the result.
    write(&serde_json::to_value(value).unwrap_or_default(), &mut out);
    out
}

/// Whether `text`, which is known to be canonical, is what `value` encodes to.
pub(crate) fn spells(value: &impl Serialize, text: &[u8]) -> bool {
    let mut out = Vec::with_capacity(text.len());
    (serde_json::to_writer(&mut out, value).is_ok() && out == text) || encode(value) == text
}

/// Whether JSON text has the one spelling that [`encode`] gives. That rules out duplicate keys.
/// Text that is not JSON at all may pass, and is left for the parser to refuse.
pub(crate) fn is_canonical(text: &[u8]) -> bool {
    skip(text, 0).is_some_and(<[u8]>::is_empty)
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Array(items) => {
            out.push(b'[');
            for (place, item) in items.iter().enumerate() {
                out.extend((place > 0).then_some(b','));
                write(item, out);
            }
            out.push(b']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> =
                members.iter().filter(|(_, value)| !value.is_null()).collect();
            members.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
            out.push(b'{');
            for (place, (key, value)) in members.into_iter().enumerate() {
                out.extend((place > 0).then_some(b','));
                let _ = serde_json::to_writer(&mut *out, key);
                out.push(b':');
                write(value, out);
            }
            out.push(b'}');
        }
        scalar => drop(serde_json::to_writer(out, scalar)),
    }
}

/// What follows the canonical value at the start of `text`.
fn skip(text: &[u8], depth: usize) -> Option<&[u8]> {
    match text {
        _ if depth > MAX_DEPTH => None,
        [b'"', ..] => string(text).map(|(_, rest)| rest),
        [b'[', b']', rest @ ..] | [b'{', b'}', rest @ ..] => Some(rest),
        [open @ (b'[' | b'{'), rest @ ..] => {
            let (mut rest, mut previous) = (rest, None);
            loop {
                if *open == b'{' {
                    let (key, after) = string(rest)?;
                    if previous.replace(key).is_some_and(|previous| !ascends(previous, key)) {
                        return None;
                    }
                    rest = after.strip_prefix(b":")?;
                }
                match skip(rest, depth + 1)?.split_first()? {
                    (b',', after) => rest = after,
                    (b']' | b'}', after) => return Some(after),
                    _ => return None,
                }
            }
        }
        [b't', ..] => text.strip_prefix(b"true"),
        [b'f', ..] => text.strip_prefix(b"false"),
        [b'0', rest @ ..] => Some(rest),
        _ => {
            let text = text.strip_prefix(b"-").unwrap_or(text);
            let (digits, rest) =
                text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
            let value: u64 = std::str::from_utf8(digits).ok()?.parse().ok()?;
            (value <= MAX_INTEGER && !digits.starts_with(b"0")).then_some(rest)
        }
    }
}

/// The string at the start of `text`, with its quotes, and what follows it.
fn string(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        rest = match &rest[memchr::memchr2(b'"', b'\\', rest)?..] {
            [b'"', rest @ ..] => return Some((&text[..text.len() - rest.len()], rest)),
            [_, b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..]
            | [_, b'u', b'0', b'0', b'0', b'0'..=b'7' | b'b' | b'e' | b'f', rest @ ..]
            | [_, b'u', b'0', b'0', b'1', b'0'..=b'9' | b'a'..=b'f', rest @ ..] => rest,
            _ => return None,
        };
    }
}

/// Whether one quoted key sorts before another, by UTF-16 code units.
fn ascends(a: &[u8], b: &[u8]) -> bool {
    let plain = |key: &[u8]| key.iter().all(|byte| byte.is_ascii() && *byte != b'\\');
    if plain(a) && plain(b) {
        return a[..a.len() - 1] < b[..b.len() - 1];
    }
    let text = |key| serde_json::from_slice::<String>(key).ok();
    text(a).zip(text(b)).is_some_and(|(a, b)| a.encode_utf16().lt(b.encode_utf16()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_canonical() {
        let controls: String = (0..=0x7f_u8).map(char::from).collect();
        let value = serde_json::json!({"\u{fb33}": [1, -2, {}], "\u{1f600}": controls, "a": null, "a b": true, "a!": 0});
        let bytes = encode(&value);
        assert!(is_canonical(&bytes));
        assert!(bytes.starts_with("{\"a b\":true,\"a!\":0,\"\u{1f600}\":".as_bytes()));
    }

    #[test]
    fn every_other_spelling_is_refused() {
        let deep = "[".repeat(40) + "1" + &"]".repeat(40);
        let texts =
            [r#"{"b":1,"a":1}"#, r#"{"a":1,"a":1}"#, r#"{"a": 1}"#, r#""\u0041""#, r#""\/""#];
        let scalars =
            [r#""\u000a""#, "1.0", "1e2", "-0", "01", "null", "9007199254740992", "1 ", &deep];
        for text in texts.into_iter().chain(scalars) {
            assert!(!is_canonical(text.as_bytes()), "{text}");
        }
    }
}
