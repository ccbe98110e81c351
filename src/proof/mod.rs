//! The proof file: all that shows one forecast to have come first, or one operator to have signed
//! two histories. `specs/proof.md` describes it.

pub(crate) mod check;
mod check_arena;
mod check_entrant;
mod check_ledger;
mod check_time;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::check::altered;
use crate::{
    anchor::Run,
    arenas::ssa::receipt::Posted,
    audit::Kind,
    evidence::{Code, Finding},
    input::{InputError, json},
    log::{
        Checkpoint, PublicKey, Reader, SignedCheckpoint,
        conflict::Conflict,
        merkle,
        tile::{MAX_ENTRY, WIDTH},
    },
    model::{Bytes, Hash, Id, Time},
    record::{Item, Logged, Record, RecordError, Secret, Submission, stream::Gap},
    store::{Object, object::ObjectError},
};

/// The largest proof file. One for a forecast is some ten thousand times smaller.
pub(crate) const MAX_PROOF: u64 = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProofFile {
    format: Format,
    pub(crate) proof: Evidence,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "foreseal-proof-v1")]
    V1,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    /// A forecast, or a personal ledger's item, in a stamped log.
    Ledger(Box<InLedger>),
    /// A submission that its entrant stamped, which needs no arena.
    Own(Box<OwnStamp>),
    Ssa(Box<InArena>),
    /// All of an entrant's forecasts in one season.
    Entrant(Box<OfEntrant>),
    /// The files of a whole personal ledger, by path.
    TrackRecord(BTreeMap<String, Bytes>),
    Conflict(Box<Conflict>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InLedger {
    pub(crate) checkpoint: SignedCheckpoint,
    /// In order of index.
    pub(crate) records: Vec<Included>,
    pub(crate) secret: Option<Secret>,
    pub(crate) item: Option<Item>,
    /// From the submission to the root of the manifest, if that is among the records.
    pub(crate) manifest_path: Vec<Hash>,
    pub(crate) stamped: Option<Stamped>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) attested: Option<Attested>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OfEntrant {
    pub(crate) entrant: Id,
    pub(crate) season: Id,
    /// All under one checkpoint, which the other records are in too.
    pub(crate) forecasts: Vec<InLedger>,
    /// The locked questions on which the entrant has no forecast, or none that could be opened.
    pub(crate) skipped: Vec<Included>,
    pub(crate) unopened: Vec<Included>,
    pub(crate) standings: Option<Included>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Included {
    pub(crate) index: u64,
    pub(crate) record: Carried,
    pub(crate) path: Vec<Hash>,
}

/// A log entry, with its body if that was spilled.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Carried {
    pub(crate) entry: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) body: Option<String>,
}

/// An earlier size of the log, the proof that the checkpoint extends it, and its timestamp.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stamped {
    pub(crate) size: u64,
    pub(crate) root: Hash,
    pub(crate) path: Vec<Hash>,
    pub(crate) timestamp: Timestamp,
}

/// The same with RFC 3161 tokens, which need not be of the same size.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attested {
    pub(crate) size: u64,
    pub(crate) root: Hash,
    pub(crate) path: Vec<Hash>,
    pub(crate) tokens: Vec<Bytes>,
}

/// A submission's place among those that were sealed with it, and the tokens of them all.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Batch {
    pub(crate) size: u64,
    pub(crate) root: Hash,
    pub(crate) index: u64,
    pub(crate) path: Vec<Hash>,
    pub(crate) tokens: Vec<Bytes>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Timestamp {
    pub(crate) ots: Bytes,
    pub(crate) headers: Vec<Run>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnStamp {
    pub(crate) ledger: Hash,
    pub(crate) question: Carried,
    pub(crate) submission: Submission,
    pub(crate) secret: Secret,
    pub(crate) timestamp: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) batch: Option<Batch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InArena {
    pub(crate) forecast: Bytes,
    pub(crate) manifest: Bytes,
    pub(crate) signed: Option<(Posted, PublicKey)>,
    pub(crate) timestamp: Option<Timestamp>,
    /// The arena stamps none of these, so the proof cannot vouch for them.
    pub(crate) unvouched: Unvouched,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unvouched {
    pub(crate) text: String,
    pub(crate) release: Time,
    pub(crate) answer: Option<String>,
}

impl ProofFile {
    pub(crate) fn new(proof: Evidence) -> Self {
        Self { format: Format::V1, proof }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, InputError> {
        json::typed(bytes).map_err(|error| match error.to_string() {
            why if why.contains("foreseal-receipts") => {
                InputError::new("these are receipts, which go to `foreseal verify --receipt`")
            }
            why => InputError::new(format!("not a whole proof file: {why}")),
        })
    }
}

impl Evidence {
    fn kind(&self) -> Kind {
        match self {
            Self::Ledger(_) => Kind::LedgerProof,
            Self::Own(_) => Kind::OwnProof,
            Self::Ssa(_) => Kind::SsaProof,
            Self::Entrant(_) => Kind::EntrantProof,
            Self::TrackRecord(_) => Kind::TrackRecord,
            Self::Conflict(_) => Kind::Conflict,
        }
    }
}

impl InLedger {
    /// The text of the checkpoint at an earlier size, which is what was stamped.
    pub(crate) fn text_at(&self, size: u64, root: Hash) -> Vec<u8> {
        Checkpoint { size, root, ..self.checkpoint.checkpoint.clone() }.text().into_bytes()
    }
}

impl Included {
    /// Its record, if that is in the checkpoint.
    fn checked(&self, checkpoint: &Checkpoint) -> Result<Record, Finding> {
        let Self { index, record, path } = self;
        let hash = merkle::leaf(record.entry.as_bytes());
        if !merkle::includes(&checkpoint.root, checkpoint.size, *index, &hash, path) {
            return Err(altered(format!("record {index} is not in its checkpoint")));
        }
        record.decode(&format!("record {index}"))
    }
}

impl Batch {
    /// What the tokens of a batch are of.
    pub(crate) fn text(size: u64, root: &Hash) -> Vec<u8> {
        format!("foreseal/batch/v1\n{size}\n{root}\n").into_bytes()
    }
}

impl Carried {
    pub(crate) fn read(reader: &Reader, index: u64) -> Result<Self, Gap> {
        let entry = reader.entry(index).map_err(|error| Gap::Log(index, error))?;
        Self::with_body(reader, index, &entry)
    }

    /// Reads each bundle once, however many of its records are wanted.
    pub(crate) fn read_all(
        reader: &Reader,
        indexes: &BTreeSet<u64>,
    ) -> Result<BTreeMap<u64, Self>, Gap> {
        let mut carried = BTreeMap::new();
        for number in indexes.iter().map(|index| index / WIDTH).collect::<BTreeSet<_>>() {
            let first = number * WIDTH;
            let entries = reader.entries(number).map_err(|error| Gap::Log(first, error))?;
            for (index, entry) in
                (first..).zip(entries).filter(|(index, _)| indexes.contains(index))
            {
                carried.insert(index, Self::with_body(reader, index, &entry)?);
            }
        }
        Ok(carried)
    }

    /// The record as it would be read at `index`. Its signature is not checked.
    pub(crate) fn logged(&self, index: u64) -> Option<Logged> {
        let (time, record, spill) = Record::decode(self.entry.as_bytes(), |o| self.load(o)).ok()?;
        let hash = merkle::leaf(self.entry.as_bytes());
        Some(Logged { index, hash, time, record, authentic: true, spill })
    }

    fn with_body(reader: &Reader, index: u64, entry: &[u8]) -> Result<Self, Gap> {
        let mut body = None;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let load =
            |object: &Object| object.load(&*reader.files).inspect(|bytes| body = Some(text(bytes)));
        Record::decode(entry, load).map_err(|error| Gap::Record(index, error))?;
        Ok(Self { entry: text(entry), body })
    }

    fn load(&self, object: &Object) -> Result<Vec<u8>, ObjectError> {
        let body = self.body.as_ref().map(|body| body.as_bytes().to_vec());
        body.filter(|body| Object::of(body) == *object)
            .ok_or(ObjectError::Altered("the carried body".into()))
    }

    /// `name` is what a finding calls it.
    fn decode(&self, name: &str) -> Result<Record, Finding> {
        match Record::decode(self.entry.as_bytes(), |object| self.load(object)) {
            _ if self.entry.len() > MAX_ENTRY => {
                Err(altered(format!("{name} is too long for a log entry")))
            }
            Ok((_, _, None)) if self.body.is_some() => {
                Err(altered(format!("{name} has a second body")))
            }
            Ok((_, record, _)) => Ok(record),
            Err(error @ RecordError::Unknown(..)) => {
                Err(Code::RecordUnknown.unproven(format!("{name}: {error}")))
            }
            Err(error) => Err(altered(format!("{name}: {error}"))),
        }
    }
}
