//! The records that an entrant needs, gathered into one file so that nobody has to read a long
//! ledger to seal a forecast. `specs/ledger.md` has its format. No audit reads it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{StateCache, WriteError, state_cache::CacheError};
use crate::{
    input::json,
    log::{Reader, SecretKey, Signature, merkle},
    model::{Hash, Id, Shape},
    proof::Carried,
    record::{Record, canonical},
    season::{QuestionState, State},
    store::Files,
};

pub(crate) const LISTING: &str = "listing.json";
pub(crate) const MAX_LISTING: u64 = 64 << 20;
/// A shorter ledger takes few requests to read whole.
pub(crate) const LISTED_FROM: u64 = 1_024;

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    format: Format,
    content: Content,
    /// By the log's key. A proof shows that a record is there, and not that none was left out.
    signature: Signature,
}

#[derive(Serialize, Deserialize)]
enum Format {
    #[serde(rename = "foreseal-listing-v1")]
    V1,
}

#[derive(Serialize, Deserialize)]
struct Content {
    size: u64,
    /// In order of index.
    records: Vec<Listed>,
    /// By question and entrant, the highest sequence number so far.
    sequences: BTreeMap<Id, BTreeMap<Id, u32>>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    index: u64,
    record: Carried,
    path: Vec<Hash>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ListingError {
    #[error("{LISTING} cannot be read ({0})")]
    Unreadable(String),
    #[error("{LISTING} does not fit the checkpoint")]
    Unfit,
}

impl Listing {
    pub(super) fn make(
        cache: &mut StateCache,
        reader: &Reader,
        key: &SecretKey,
    ) -> Result<Self, WriteError> {
        let live = cache.live()?;
        let state = &cache.state;
        let live = live.iter().filter_map(|id| state.questions.get(id).map(Box::as_ref));
        let open: Vec<_> = live.filter(|question| question.manifest.is_none()).collect();
        let size = reader.size();
        let carried = Carried::read_all(reader, &needed(state, &open)).map_err(CacheError::from)?;
        let with_proof = |(index, record)| {
            reader.inclusion(index, size).map(|path| Listed { index, record, path })
        };
        let sequences = |question: &&QuestionState| {
            let counted = question.counted().map(|(id, filed)| (id.clone(), filed.sequence));
            (question.question.id.clone(), counted.collect())
        };
        let content = Content {
            size,
            records: carried.into_iter().map(with_proof).collect::<Result<_, _>>()?,
            sequences: open.iter().map(sequences).collect(),
        };
        let signature = key.sign(&content.digest(&reader.checkpoint.root).0);
        Ok(Self { format: Format::V1, content, signature })
    }

    /// Whether a record of this kind makes a listing out of date. A reader can catch up over the
    /// others, which are many and are seldom spilled.
    pub(super) fn is_outdated_by(record: &Record) -> bool {
        use Record::*;
        !matches!(
            record,
            Snapshot(_)
                | Submission(_)
                | Stamp(_)
                | Token(_)
                | Cosigned(_)
                | Sealed(_)
                | Reveal(_)
                | OwnOutcome(_)
        )
    }

    pub(super) fn read(files: &dyn Files) -> Result<Option<Self>, ListingError> {
        let unreadable = |why: &dyn std::fmt::Display| ListingError::Unreadable(why.to_string());
        let bytes = files.read(LISTING, MAX_LISTING).map_err(|why| unreadable(&why))?;
        bytes.map(|bytes| json::typed(&bytes).map_err(|why| unreadable(&why))).transpose()
    }

    /// What the listed records add up to, if each is in the log that `reader` reads.
    pub(super) fn state(&self, reader: &Reader) -> Result<State, ListingError> {
        let Content { size, records, .. } = &self.content;
        let root = reader.at(*size).map_err(|_| ListingError::Unfit)?.root;
        let mut state = State::default();
        for Listed { index, record, path } in records {
            let logged = record.logged(*index).ok_or(ListingError::Unfit)?;
            if !merkle::includes(&root, *size, *index, &logged.hash, path) {
                return Err(ListingError::Unfit);
            }
            state.apply(logged, |_| None);
        }
        let is_signed = state.head.verifier().is_some_and(|signer| {
            signer.key.verifies(&self.content.digest(&root).0, &self.signature)
        });
        let is_ordered = records.is_sorted_by(|earlier, later| earlier.index < later.index);
        if is_signed && is_ordered { Ok(state) } else { Err(ListingError::Unfit) }
    }

    pub(super) fn size(&self) -> u64 {
        self.content.size
    }

    pub(super) fn record(&self, index: u64) -> Option<&Carried> {
        let records = &self.content.records;
        let place = records.binary_search_by_key(&index, |listed| listed.index).ok()?;
        Some(&records[place].record)
    }

    pub(super) fn sequence(&self, question: &Id, entrant: &Id) -> Option<u32> {
        self.content.sequences.get(question)?.get(entrant).copied()
    }
}

impl Content {
    fn digest(&self, root: &Hash) -> Hash {
        Hash::tagged("foreseal/listing/v1", &[&root.0, &canonical::encode(self)])
    }
}

/// The log's keys, the seasons, the entrants, and the open questions with their histories and
/// answer keys. A ranking's source says which items it excludes.
fn needed(state: &State, open: &[&QuestionState]) -> BTreeSet<u64> {
    let head = &state.head;
    let mut indexes: BTreeSet<u64> = head.log_keys.iter().map(|(index, _)| *index).collect();
    for season in head.seasons.values() {
        indexes.insert(season.index);
        indexes.extend(season.amendments.iter().map(|change| change.index));
    }
    indexes.extend(head.entrants.values().flat_map(|entrant| &entrant.records));
    indexes.extend(head.answer_keys.values().filter(|key| key.unlocked > 0).map(|key| key.index));
    for question in open {
        indexes.insert(question.index);
        indexes.extend(question.history);
        let is_ranking = matches!(question.question.shape, Shape::Ranking { .. });
        let feed = question.question.feed().filter(|_| is_ranking);
        indexes.extend(feed.and_then(|feed| Some(state.sources.get(&feed.source)?.defined)));
        indexes.extend(question.amendments.iter().map(|change| change.index));
    }
    indexes
}
