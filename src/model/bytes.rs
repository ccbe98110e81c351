//! Hashes and byte strings, each with exactly one spelling.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

use super::{ParseError, serde_as_string};

/// A SHA-256 digest or another 32-byte value, written as lower-case hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hash(pub(crate) [u8; 32]);

impl Hash {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The digest of `parts`, joined with nothing between them.
    pub(crate) fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        parts.iter().for_each(|part| hasher.update(part));
        Self(hasher.finalize().into())
    }

    /// The digest of [`framed`] input.
    pub(crate) fn tagged(domain: &str, parts: &[&[u8]]) -> Self {
        Self::of(&framed(domain, parts))
    }

    /// Fresh bytes from the operating system, for salts, nonces and keys.
    pub(crate) fn random() -> std::io::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(bytes))
    }

    pub(crate) fn from_base64(text: &str) -> Option<Self> {
        Some(Self(STANDARD.decode(text).ok()?.try_into().ok()?))
    }

    pub(crate) fn base64(&self) -> String {
        STANDARD.encode(self.0)
    }

    /// Enough digits for a person to tell two hashes apart.
    pub(crate) fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl FromStr for Hash {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        // A table, because a branch on each random digit is mispredicted half the time.
        const VALUE: [u8; 256] = {
            let (mut table, mut digit) = ([0xff; 256], 0);
            while digit < 16 {
                table[b"0123456789abcdef"[digit] as usize] = digit as u8;
                digit += 1;
            }
            table
        };
        let (mut bytes, mut seen) = ([0; 32], 0);
        for (byte, pair) in bytes.iter_mut().zip(text.as_bytes().as_chunks::<2>().0) {
            let (high, low) = (VALUE[usize::from(pair[0])], VALUE[usize::from(pair[1])]);
            seen |= high | low;
            *byte = high << 4 | low;
        }
        if text.len() != 64 || seen > 15 {
            return Err(ParseError::new(text, "64 lower-case hex digits"));
        }
        Ok(Self(bytes))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(std::str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serde_as_string!(Hash);

/// A byte string, written as canonical padded base64.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bytes(pub(crate) Vec<u8>);

impl FromStr for Bytes {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        STANDARD.decode(text).map(Self).map_err(|_| ParseError::new(text, "padded base64"))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&STANDARD.encode(&self.0))
    }
}

serde_as_string!(Bytes);

/// The input of every hash and signature of ours: a domain, then the parts, each behind its
/// length, so that no two purposes or splits share an encoding.
pub(crate) fn framed(domain: &str, parts: &[&[u8]]) -> Vec<u8> {
    let all = || std::iter::once(domain.as_bytes()).chain(parts.iter().copied());
    let mut out = Vec::with_capacity(all().map(|part| part.len() + 8).sum());
    for part in all() {
        out.extend((part.len() as u64).to_be_bytes());
        out.extend(part);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_has_one_spelling() {
        let text = Hash::of(b"").to_string();
        assert_eq!(text.parse(), Ok(Hash::of(b"")));
        for other in [text.to_uppercase(), format!("{text}00"), text[2..].to_owned()] {
            assert!(other.parse::<Hash>().is_err(), "{other}");
        }
    }

    #[test]
    fn framing_keeps_parts_apart() {
        assert_ne!(framed("d", &[b"ab", b"c"]), framed("d", &[b"a", b"bc"]));
    }
}
