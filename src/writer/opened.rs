//! A ledger that is only being read, to look something up.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{StateCache, listing::Listing, state_cache::CacheError};
use crate::{
    audit::Target,
    log::{Reader, SignedCheckpoint, reader::read_checkpoint, writer::beside},
    model::Id,
    proof::Carried,
    season::QuestionState,
    store::Files,
};

pub(crate) struct Opened {
    pub(crate) cache: StateCache,
    pub(crate) reader: Reader,
    pub(crate) signed: SignedCheckpoint,
    /// What stood in for the older records, if they were not read.
    listing: Option<Listing>,
}

impl Opened {
    /// Reads a folder or a URL, with the help of the writer's index if it lies beside the folder.
    pub(crate) fn at(place: &str) -> Result<Self, CacheError> {
        Self::of(Target::ledger(place)?, place)
    }

    /// The same, for a caller that has already found the ledger's files at `place`.
    pub(crate) fn of(files: Arc<dyn Files>, place: &str) -> Result<Self, CacheError> {
        let signed = read_checkpoint(&*files)?;
        let reader = Reader::open(files, signed.checkpoint.clone())?;
        let cache = StateCache::open(&reader, indexed(place))?;
        cache.check_signer(&signed)?;
        Ok(Self { cache, reader, signed, listing: None })
    }

    /// Knows the entrants and the questions that take forecasts, and perhaps nothing else. That takes
    /// a few requests however long the ledger is.
    pub(crate) fn for_entrant(files: Arc<dyn Files>, place: &str) -> Result<Self, CacheError> {
        if indexed(place).is_some() {
            return Self::of(files, place);
        }
        // Before the checkpoint, which is then at least as new.
        let Some(listing) = Listing::read(&*files).transpose() else {
            return Self::of(files, place);
        };
        let signed = read_checkpoint(&*files)?;
        let reader = Reader::open(files.clone(), signed.checkpoint.clone())?;
        match listing.and_then(|listing| Ok((listing.state(&reader)?, listing))) {
            Ok((state, listing)) => {
                let cache = StateCache::following(state, listing.size(), &reader)?;
                cache.check_signer(&signed)?;
                Ok(Self { cache, reader, signed, listing: Some(listing) })
            }
            Err(why) => {
                crate::progress::warn(&format!("{place}: {why}, so every record is read"));
                Self::of(files, place)
            }
        }
    }

    /// The records at these indexes, as a proof carries them.
    pub(crate) fn carried(&self, indexes: &[u64]) -> Result<BTreeMap<u64, Carried>, CacheError> {
        let listed = |index: &u64| Some((*index, self.listing.as_ref()?.record(*index)?.clone()));
        let mut carried: BTreeMap<_, _> = indexes.iter().filter_map(listed).collect();
        let others = indexes.iter().copied().filter(|index| !carried.contains_key(index)).collect();
        carried.extend(Carried::read_all(&self.reader, &others)?);
        Ok(carried)
    }

    /// The highest sequence number that an entrant has used on a question, or 0.
    pub(crate) fn last_sequence(&self, state: &QuestionState, entrant: &Id) -> u32 {
        let read = state.filed.get(entrant).and_then(|filed| Some(filed.last()?.sequence));
        let listed =
            self.listing.as_ref().and_then(|all| all.sequence(&state.question.id, entrant));
        read.max(listed).unwrap_or(0)
    }
}

fn indexed(place: &str) -> Option<&Path> {
    Some(Path::new(place)).filter(|folder| beside(folder, "work").join("index").is_file())
}
