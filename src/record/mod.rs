//! What a ledger's entries say. `specs/records.md` describes each field.

mod archive;
pub(crate) mod canonical;
mod ledger;
mod personal;
mod play;
mod question;
mod receipt;
mod rules;
pub(crate) mod stream;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) use self::{
    archive::*, ledger::*, personal::*, play::*, question::*, receipt::Receipt, rules::*,
};
use crate::{
    log::tile::MAX_ENTRY,
    model::{Hash, Id, Time},
    source::{Source, extract},
    store::{Object, object::ObjectError},
};

/// The record types that have a version 2. Every type has a version 1.
const HAVE_VERSION_2: [&str; 9] = [
    "sealed",
    "source",
    "snapshot",
    "season",
    "question",
    "amendment",
    "submission",
    "opening",
    "resolution",
];
/// The largest body of a record, once spilled into an object.
pub(crate) const MAX_BODY: u64 = 16 << 20;

macro_rules! records {
    ($($name:literal => $variant:ident,)*) => {
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub(crate) enum Record {
            $($variant(Box<$variant>),)*
        }

        impl Record {
            pub(crate) const KINDS: &[&str] = &[$($name),*];

            pub(crate) fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            fn from_body(kind: &str, body: &str) -> Result<Self, RecordError> {
                if let Some(version) = newer_extractor(kind, body) {
                    return Err(RecordError::Unknown("extractor".into(), version));
                }
                let record = match kind {
                    $($name => Self::$variant(serde_json::from_str(body)?),)*
                    _ => return Err(RecordError::Unknown(kind.into(), 1)),
                };
                record.is_spelled(body).then_some(record).ok_or(RecordError::NotCanonical)
            }
        }

        $(impl From<$variant> for Record {
            fn from(body: $variant) -> Self {
                Self::$variant(Box::new(body))
            }
        })*
    };
}

records! {
    "ledger" => Genesis,
    "log-key" => LogKey,
    "stamp" => Stamp,
    "token" => Token,
    "cosigned" => Cosigned,
    "import" => Import,
    "sealed" => Sealed,
    "reveal" => Reveal,
    "outcome" => OwnOutcome,
    "source" => Source,
    "snapshot" => Snapshot,
    "takedown" => Takedown,
    "season" => Season,
    "close" => Close,
    "entrant" => Entrant,
    "description" => Description,
    "key" => KeyChange,
    "answer-key" => AnswerKey,
    "disclosure" => Disclosure,
    "question" => Question,
    "amendment" => Amendment,
    "history" => NewHistory,
    "submission" => Submission,
    "manifest" => Manifest,
    "opening" => Opening,
    "vote" => Vote,
    "resolution" => Resolution,
    "scores" => Scores,
    "standings" => Standings,
}

/// When a record was logged, what it says, and where its body was spilled to.
pub(crate) type Decoded = (Time, Record, Option<Object>);

/// A record in its place in a log.
#[derive(Clone, Debug)]
pub(crate) struct Logged {
    pub(crate) index: u64,
    /// The entry's leaf hash, by which other records name it.
    pub(crate) hash: Hash,
    /// When the writer says that it logged this.
    pub(crate) time: Time,
    pub(crate) record: Record,
    /// False if the record carries a signature that does not verify.
    pub(crate) authentic: bool,
    /// The object that holds the body, if it was too large for the entry.
    pub(crate) spill: Option<Object>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error("this build does not know version {1} of \"{0}\"")]
    Unknown(String, u32),
    #[error("it is not canonical JSON, or not in the one spelling that its type has")]
    NotCanonical,
    #[error("it is larger than the limit of {MAX_BODY} bytes")]
    TooLarge,
    #[error("{0}")]
    Malformed(#[from] serde_json::Error),
    #[error("its body is not to be had: {0}")]
    Spill(#[from] ObjectError),
}

/// The outside of every record. Later versions may add members, so unknown ones are let through.
#[derive(Serialize, Deserialize)]
struct Envelope<'a, Body> {
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spill: Option<Object>,
    time: Time,
    #[serde(rename = "type", borrow)]
    kind: std::borrow::Cow<'a, str>,
    v: u32,
}

/// All of an envelope that a later version cannot change.
#[derive(Deserialize)]
struct Label {
    #[serde(rename = "type")]
    kind: String,
    v: u32,
}

impl Record {
    /// The log entry, and the body that must be stored as an object if it did not fit.
    pub(crate) fn encode(&self, time: Time) -> Result<(Vec<u8>, Option<Vec<u8>>), RecordError> {
        let kind = self.kind().into();
        let v = self.version();
        let inline = Envelope { body: Some(self), question: None, spill: None, time, kind, v };
        let entry = canonical::encode(&inline);
        if !canonical::is_canonical(&entry) {
            return Err(RecordError::NotCanonical);
        }
        if entry.len() <= MAX_ENTRY {
            return Ok((entry, None));
        }
        let body = canonical::encode(self);
        if body.len() as u64 > MAX_BODY {
            return Err(RecordError::TooLarge);
        }
        let (question, spill) = (self.question().cloned(), Some(Object::of(&body)));
        Ok((canonical::encode(&Envelope { body: None, question, spill, ..inline }), Some(body)))
    }

    /// Reads an entry, calling `load` if its body was spilled.
    pub(crate) fn decode(
        entry: &[u8],
        load: impl FnOnce(&Object) -> Result<Vec<u8>, ObjectError>,
    ) -> Result<Decoded, RecordError> {
        let known = |kind: &str, v: u32| match v {
            1 => Self::KINDS.contains(&kind),
            2 => HAVE_VERSION_2.contains(&kind),
            _ => false,
        };
        let envelope: Envelope<&RawValue> =
            serde_json::from_slice(entry).map_err(|error| match serde_json::from_slice(entry) {
                Ok(Label { kind, v }) if !known(&kind, v) => RecordError::Unknown(kind, v),
                _ => error.into(),
            })?;
        if !known(&envelope.kind, envelope.v) {
            return Err(RecordError::Unknown(envelope.kind.into(), envelope.v));
        }
        let record = match (envelope.body, &envelope.spill) {
            _ if !entry.starts_with(b"{") || !canonical::is_canonical(entry) => {
                return Err(RecordError::NotCanonical);
            }
            (Some(body), None) => Self::from_body(&envelope.kind, body.get())?,
            (None, Some(object)) if object.length > MAX_BODY => return Err(RecordError::TooLarge),
            (None, Some(object)) => {
                let body = String::from_utf8(load(object)?).ok();
                let body = body.filter(|body| canonical::is_canonical(body.as_bytes()));
                Self::from_body(&envelope.kind, &body.ok_or(RecordError::NotCanonical)?)?
            }
            _ => return Err(RecordError::NotCanonical),
        };
        if record.version() != envelope.v {
            return Err(RecordError::NotCanonical);
        }
        Ok((envelope.time, record, envelope.spill))
    }

    /// The lowest version that can say this, so that an older verifier reads all that it can.
    fn version(&self) -> u32 {
        let is_newer = match self {
            Self::Sealed(sealed) => sealed.shape.is_some() || sealed.feed.is_some(),
            Self::Source(source) => {
                source.extract.is_none() || source.pages.is_some() || !source.follow.is_empty()
            }
            Self::Snapshot(snapshot) => snapshot.poll.method == Method::CatchUp,
            Self::Season(season) => season.rules.needs_version_2(),
            Self::Question(question) => question.needs_version_2(),
            Self::Amendment(amendment) => amendment.feed.iter().any(Feed::needs_version_2),
            Self::Submission(submission) => {
                matches!(&submission.payload, Payload::Plaintext(secret) if secret.notes.is_some())
            }
            Self::Opening(opening) => {
                let mut secrets = opening.forecasts.iter().flat_map(|opened| &opened.secret);
                secrets.any(|secret| secret.notes.is_some())
            }
            Self::Resolution(resolution) => resolution.document.is_some(),
            _ => false,
        };
        if is_newer { 2 } else { 1 }
    }

    /// Whether `body`, which is canonical and parses to this, is also what this is written as. A
    /// parser lets more through than the format does, such as a list in place of an object.
    fn is_spelled(&self, body: &str) -> bool {
        match self {
            // Most of a sealed season. It nests no object and has no default, so this is all.
            Self::Submission(submission)
                if matches!(submission.payload, Payload::Ciphertext(_)) =>
            {
                body.starts_with('{')
            }
            _ => canonical::spells(self, body.as_bytes()),
        }
    }

    /// Checks the signature of a record that names its own signer. Whether that key may sign it
    /// is for admission to say, so this part can run on any thread.
    pub(crate) fn is_authentic(&self, ledger: &Hash) -> bool {
        match self {
            Self::Submission(submission) => submission.is_authentic(ledger),
            Self::Snapshot(snapshot) => snapshot.is_authentic(),
            Self::Vote(vote) => vote.is_authentic(ledger),
            // These are signed by a key that only the state knows, so admission checks them.
            Self::LogKey(_) | Self::KeyChange(_) => true,
            // These are the operator's own, and the checkpoint signs them.
            Self::Genesis(_)
            | Self::Stamp(_)
            | Self::Token(_)
            | Self::Cosigned(_)
            | Self::Import(_)
            | Self::Sealed(_)
            | Self::Reveal(_)
            | Self::OwnOutcome(_)
            | Self::Source(_)
            | Self::Takedown(_)
            | Self::Season(_)
            | Self::Close(_)
            | Self::Entrant(_)
            | Self::Description(_)
            | Self::AnswerKey(_)
            | Self::Disclosure(_)
            | Self::Question(_)
            | Self::Amendment(_)
            | Self::NewHistory(_)
            | Self::Manifest(_)
            | Self::Opening(_)
            | Self::Resolution(_)
            | Self::Scores(_)
            | Self::Standings(_) => true,
        }
    }

    pub(crate) fn question(&self) -> Option<&Id> {
        match self {
            Self::Question(body) => Some(&body.id),
            Self::Amendment(body) => Some(&body.question),
            Self::NewHistory(body) => Some(&body.question),
            Self::Submission(body) => Some(&body.question),
            Self::Manifest(body) => Some(&body.question),
            Self::Opening(body) => Some(&body.question),
            Self::Vote(body) => Some(&body.question),
            Self::Resolution(body) => Some(&body.question),
            Self::Scores(body) => Some(&body.question),
            _ => None,
        }
    }

    pub(crate) fn entrant(&self) -> Option<&Id> {
        match self {
            Self::Entrant(body) => Some(&body.id),
            Self::Description(body) => Some(&body.entrant),
            Self::KeyChange(body) => Some(&body.entrant),
            Self::Submission(body) => Some(&body.entrant),
            _ => None,
        }
    }

    /// The objects that the published folder should hold for this record.
    pub(crate) fn objects(&self) -> Vec<Object> {
        match self {
            Self::Stamp(body) => vec![body.proof],
            Self::Token(body) => vec![body.token],
            Self::Import(body) => body.files.values().copied().collect(),
            Self::Sealed(body) => body.timelock.iter().map(|lock| lock.ciphertext).collect(),
            Self::Reveal(body) => vec![body.content],
            Self::Snapshot(body) if body.poll.storage == Storage::Public => {
                body.poll.body.into_iter().collect()
            }
            Self::Question(body) => body.drawn_from.into_iter().collect(),
            Self::Vote(body) => body.evidence.clone(),
            Self::Resolution(body) => body.document.into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

/// A source's extractor has a version of its own, and a newer one is no more malformed than a
/// newer record is.
fn newer_extractor(kind: &str, body: &str) -> Option<u32> {
    let source: serde_json::Value =
        serde_json::from_str(Some(body).filter(|_| kind == "source")?).ok()?;
    let version = source.pointer("/extract/version")?.as_u64()?;
    u32::try_from(version).ok().filter(|version| *version > extract::VERSION)
}
