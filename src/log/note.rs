//! Signed notes, checkpoints and witness cosignatures, as C2SP specifies them.

use std::{fmt, str::FromStr};

use super::{PublicKey, SecretKey, Signature};
use crate::model::{Bytes, Hash, ParseError, Time, serde_as_string};

pub(crate) const MAX_NOTE: u64 = 1 << 19;
const MAX_SIGNATURES: usize = 100;

/// A log's name, size and root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    pub(crate) origin: String,
    pub(crate) size: u64,
    pub(crate) root: Hash,
}

/// A checkpoint with signature lines, none of which has been checked yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SignedCheckpoint {
    pub(crate) checkpoint: Checkpoint,
    note: Note,
}

/// Any text with signature lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Note {
    text: String,
    lines: Vec<(String, Bytes)>,
}

/// A named public key, written `name+id+base64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Verifier {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) key: PublicKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Log = 1,
    Witness = 4,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoteError {
    #[error("not a signed checkpoint: {0}")]
    Malformed(&'static str),
    /// The limit is ours, and no rule of the format.
    #[error("it has more than the limit of {MAX_SIGNATURES} signatures")]
    TooManySignatures,
}

impl Checkpoint {
    /// The bytes that are signed and stamped.
    pub(crate) fn text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.size, self.root.base64())
    }

    pub(crate) fn tree(&self) -> (u64, Hash) {
        (self.size, self.root)
    }

    pub(crate) fn sign(self, key: &SecretKey) -> SignedCheckpoint {
        let (text, signer) = (self.text(), Verifier::log(&self.origin, key.public()));
        let payload = [&signer.id()[..], &key.sign(text.as_bytes()).0].concat();
        let note = Note { text, lines: vec![(signer.name, Bytes(payload))] };
        SignedCheckpoint { checkpoint: self, note }
    }
}

impl SignedCheckpoint {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, NoteError> {
        std::str::from_utf8(bytes).map_err(|_| NoteError::Malformed("it is not UTF-8"))?.parse()
    }

    pub(crate) fn is_signed_by(&self, log: &Verifier) -> bool {
        self.note.is_signed_by(log)
    }

    /// The time at which `witness` cosigned this, if it did.
    pub(crate) fn cosigned_at(&self, witness: &Verifier) -> Option<Time> {
        let (time, signature) = self.note.payloads(witness).next()?.split_first_chunk()?;
        let time = Time::try_from(i64::from_be_bytes(*time)).ok()?;
        let signature = Signature(signature.try_into().ok()?);
        let valid = witness.key.verifies(self.cosigned_text(time).as_bytes(), &signature);
        (valid && witness.role == Role::Witness).then_some(time)
    }

    /// The line with which a witness cosigns this.
    pub(crate) fn cosignature(&self, name: &str, key: &SecretKey, time: Time) -> String {
        let witness = Verifier { name: name.into(), role: Role::Witness, key: key.public() };
        let signature = key.sign(self.cosigned_text(time).as_bytes());
        let payload = [&witness.id()[..], &time.unix().to_be_bytes(), &signature.0].concat();
        format!("\u{2014} {name} {}\n", Bytes(payload))
    }

    /// Adds, from a witness's reply, its own line if that verifies.
    pub(crate) fn add_cosignature(&mut self, witness: &Verifier, reply: &str) -> Option<Time> {
        let mut theirs: Self = format!("{}\n{reply}", self.note.text).parse().ok()?;
        let is_theirs = |line: &(String, Bytes)| witness.payload(line).is_some();
        let time = theirs.cosigned_at(witness)?;
        theirs.note.lines.retain(is_theirs);
        self.note.lines.retain(|line| !is_theirs(line));
        self.note.lines.extend(theirs.note.lines.into_iter().take(1));
        Some(time)
    }

    fn cosigned_text(&self, time: Time) -> String {
        format!("cosignature/v1\ntime {}\n{}", time.unix(), self.note.text)
    }
}

impl FromStr for SignedCheckpoint {
    type Err = NoteError;

    fn from_str(text: &str) -> Result<Self, NoteError> {
        let note: Note = text.parse()?;
        let mut lines = note.text.lines();
        let origin = lines.next().filter(|origin| !origin.is_empty());
        let origin = origin.ok_or(NoteError::Malformed("line 1 names no origin"))?.to_owned();
        let size = lines
            .next()
            .and_then(decimal)
            .ok_or(NoteError::Malformed("line 2 is not a tree size"))?;
        let root = lines.next().and_then(Hash::from_base64);
        let root = root.ok_or(NoteError::Malformed("line 3 is not a root hash"))?;
        if lines.any(str::is_empty) {
            return Err(NoteError::Malformed("it has an empty extension line"));
        }
        Ok(Self { checkpoint: Checkpoint { origin, size, root }, note })
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.note.text)?;
        self.note.lines.iter().try_for_each(|(name, bytes)| writeln!(f, "\u{2014} {name} {bytes}"))
    }
}

serde_as_string!(SignedCheckpoint);

impl Note {
    /// Whether there is a line by this key, and every such line verifies.
    pub(crate) fn is_signed_by(&self, log: &Verifier) -> bool {
        let valid = |payload: &[u8]| {
            payload
                .try_into()
                .is_ok_and(|bytes| log.key.verifies(self.text.as_bytes(), &Signature(bytes)))
        };
        log.role == Role::Log
            && self.payloads(log).next().is_some()
            && self.payloads(log).all(valid)
    }

    fn payloads<'a>(&'a self, verifier: &'a Verifier) -> impl Iterator<Item = &'a [u8]> {
        self.lines.iter().filter_map(|line| verifier.payload(line))
    }
}

impl FromStr for Note {
    type Err = NoteError;

    fn from_str(note: &str) -> Result<Self, NoteError> {
        if note.contains("\r\n") {
            return Err(NoteError::Malformed(
                "its line endings were changed to CRLF; copy it byte for byte",
            ));
        }
        if note.chars().any(|c| c < ' ' && c != '\n') {
            return Err(NoteError::Malformed("it holds a control character"));
        }
        let (text, lines) =
            note.rsplit_once("\n\n").ok_or(NoteError::Malformed("it has no signatures"))?;
        let lines =
            lines.strip_suffix('\n').ok_or(NoteError::Malformed("its last line is cut short"))?;
        let line = |line: &str| {
            let (name, payload) = line.strip_prefix("\u{2014} ")?.split_once(' ')?;
            let payload = payload.parse().ok().filter(|bytes: &Bytes| bytes.0.len() > 4)?;
            is_name(name).then(|| (name.to_owned(), payload))
        };
        let lines: Option<Vec<_>> = lines.split('\n').map(line).collect();
        let lines = lines.ok_or(NoteError::Malformed("a signature line is malformed"))?;
        if lines.len() > MAX_SIGNATURES {
            return Err(NoteError::TooManySignatures);
        }
        Ok(Self { text: format!("{text}\n"), lines })
    }
}

impl Verifier {
    pub(crate) fn log(origin: &str, key: PublicKey) -> Self {
        Self { name: origin.into(), role: Role::Log, key }
    }

    fn id(&self) -> [u8; 4] {
        let [a, b, c, d, ..] =
            Hash::of_parts(&[self.name.as_bytes(), b"\n", &[self.role as u8], &self.key.0]).0;
        [a, b, c, d]
    }

    /// What follows the key id in a signature line, if the line names this key.
    fn payload<'a>(&self, (name, bytes): &'a (String, Bytes)) -> Option<&'a [u8]> {
        bytes.0.strip_prefix(&self.id()).filter(|_| *name == self.name)
    }
}

impl FromStr for Verifier {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (name, rest) = text.split_once('+').filter(|(name, _)| is_name(name))?;
            let bytes: Bytes = rest.split_once('+')?.1.parse().ok()?;
            let (role, key) = bytes.0.split_first()?;
            let role =
                [Role::Log, Role::Witness].into_iter().find(|known| *known as u8 == *role)?;
            Some(Self { name: name.into(), role, key: PublicKey(key.try_into().ok()?) })
        };
        let wanted = match parse() {
            Some(verifier) if verifier.to_string() == text => return Ok(verifier),
            Some(_) => "a verifier key: its id does not match its name and key, so look for a typo",
            None => "an Ed25519 verifier key (name+id+base64)",
        };
        Err(ParseError::new(text, wanted))
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = Bytes([&[self.role as u8][..], &self.key.0].concat());
        write!(f, "{}+{}+{key}", self.name, hex::encode(self.id()))
    }
}

serde_as_string!(Verifier);

/// Whether `name` can name a key, and so a ledger.
pub(crate) fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && !name.chars().any(|c| c.is_whitespace() || c.is_control() || c == '+')
}

/// A number without sign or leading zeros, below 2^63.
pub(crate) fn decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| *number < 1 << 63 && number.to_string() == text)
}
