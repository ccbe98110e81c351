//! A ledger's season state, brought up to date with its log. This is for looking things up and for
//! writing; it checks no forecast's signature, so it is no audit.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    index::{Index, IndexError, pack},
    upgrade::PATIENCE,
};
use crate::{
    log::{LogError, Reader, SignedCheckpoint, writer::beside},
    model::{Hash, Id},
    record::{
        Logged, Record,
        stream::{self, Gap, Signatures},
    },
    remote::TargetError,
    season::{
        Head, QuestionState, StampState, State,
        archive::{Horizon, Reading},
        personal::{Key, OwnQuestion},
    },
    store::{Object, disk, object::MAX_OBJECT},
};

/// An index from another build is made again, never read.
static HEAD: std::sync::LazyLock<String> =
    std::sync::LazyLock::new(|| format!("head/{}", disk::build()));
/// Records between saves while an index is rebuilt, which bounds the memory that takes.
const SAVE_EVERY: u64 = 5_000;
const STAMPS: &str = "stamp/";
const ITEMS: &str = "item/";

#[derive(Default)]
pub(crate) struct StateCache {
    pub(crate) state: State,
    index: Option<Index>,
    /// Where private bodies are. Without it no body is read, and sources' values are not known.
    private: Option<PathBuf>,
    changed_questions: BTreeSet<Id>,
    changed_sources: BTreeSet<Id>,
    /// The items of a personal ledger whose questions have changed.
    changed_items: BTreeSet<u64>,
    saved: u64,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CacheError {
    #[error("the ledger is damaged or too new ({0}); `foreseal verify` says more")]
    Gap(#[from] Gap),
    #[error("the checkpoint is not signed by the ledger's key; `foreseal verify` says more")]
    Unsigned,
    #[error("there is no question {0}")]
    NoQuestion(String),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    Index(#[from] IndexError),
}

impl StateCache {
    /// With `folder`, uses and keeps the index beside it.
    pub(crate) fn open(reader: &Reader, folder: Option<&Path>) -> Result<Self, CacheError> {
        let path = folder.map(|folder| beside(folder, "work").join("index"));
        // It is worth waiting for the index about as long as doing without it would take.
        let patience = Duration::from_micros(reader.size().saturating_mul(10));
        let mut index = path.as_ref().and_then(|path| Index::open(path, patience));
        let head: Option<(u64, Hash, Head)> =
            index.as_ref().and_then(|index| index.get(&HEAD).ok().flatten());
        let head =
            head.filter(|(size, root, _)| reader.at(*size).is_ok_and(|then| then.root == *root));
        if head.is_none() && index.take().is_some() {
            index = path.and_then(|path| Index::empty(&path));
        }
        let (saved, head) = head.map_or_else(Default::default, |(size, _, head)| (size, head));
        let mut cache = Self {
            state: State { head, ..State::default() },
            index,
            private: folder.map(|folder| beside(folder, "private")),
            saved,
            ..Self::default()
        };
        if saved == 0 {
            cache.save(reader, 0);
        }
        cache.catch_up(reader, saved).map(|()| cache)
    }

    /// From `state`, which stands for the first `size` records. There is no index.
    pub(super) fn following(state: State, size: u64, reader: &Reader) -> Result<Self, CacheError> {
        let mut cache = Self { state, ..Self::default() };
        cache.catch_up(reader, size).map(|()| cache)
    }

    fn catch_up(&mut self, reader: &Reader, from: u64) -> Result<(), CacheError> {
        stream::each(reader, from, Signatures::Assume, |logged| {
            let logged = logged?;
            let size = logged.index + 1;
            self.recall_for(&logged.record)?;
            self.apply(logged, reader, None);
            if size % SAVE_EVERY == 0 {
                self.save(reader, size);
            }
            Ok::<(), CacheError>(())
        })?;
        self.save(reader, reader.size());
        Ok(())
    }

    pub(crate) fn check_signer(&self, signed: &SignedCheckpoint) -> Result<(), CacheError> {
        let key = self.state.head.verifier();
        if key.is_some_and(|key| signed.is_signed_by(&key)) {
            Ok(())
        } else {
            Err(CacheError::Unsigned)
        }
    }

    /// Brings a question and its sources into the state, if there is such a question.
    pub(crate) fn recall(&mut self, id: &Id) -> Result<Option<&QuestionState>, IndexError> {
        if let Some(index) = self.index.as_ref().filter(|_| !self.state.questions.contains_key(id))
        {
            self.state
                .questions
                .extend(index.get(&format!("question/{id}"))?.map(|state| (id.clone(), state)));
        }
        let sources: Vec<Id> = self
            .state
            .questions
            .get(id)
            .iter()
            .flat_map(|state| state.question.sources())
            .cloned()
            .collect();
        sources.iter().try_for_each(|source| self.recall_source(source))?;
        Ok(self.state.questions.get(id).map(Box::as_ref))
    }

    pub(crate) fn question(&mut self, id: &Id) -> Result<&QuestionState, CacheError> {
        self.recall(id)?.ok_or_else(|| CacheError::NoQuestion(id.to_string()))
    }

    pub(crate) fn recall_source(&mut self, id: &Id) -> Result<(), IndexError> {
        if let Some(index) = self.index.as_ref().filter(|_| !self.state.sources.contains_key(id)) {
            self.state
                .sources
                .extend(index.get(&format!("source/{id}"))?.map(|archive| (id.clone(), archive)));
        }
        Ok(())
    }

    /// Brings a personal question and its source into the state, if there is such a question.
    pub(crate) fn recall_own(&mut self, key: Key) -> Result<Option<&OwnQuestion>, IndexError> {
        let personal = &mut self.state.personal;
        if let Some(index) = self.index.as_ref().filter(|_| !personal.questions.contains_key(&key))
            && let Some(question) = index.get::<OwnQuestion>(&format!("own/{}", key.0))?
        {
            personal.keys.extend(question.items().map(|item| (item.mark.index, key)));
            personal.questions.insert(key, question);
        }
        let feed = personal.questions.get(&key).and_then(|found| found.last.sealed.feed.clone());
        feed.iter().try_for_each(|feed| self.recall_source(&feed.source))?;
        Ok(self.state.personal.questions.get(&key))
    }

    /// The same for the question of the item in a record.
    pub(crate) fn recall_item(&mut self, record: u64) -> Result<Option<&OwnQuestion>, IndexError> {
        let key = match (self.state.personal.keys.get(&record), &self.index) {
            (None, Some(index)) => index.get(&item_key(record))?.map(|(_, key): (u64, Key)| key),
            (key, _) => key.copied(),
        };
        key.map_or(Ok(None), |key| self.recall_own(key))
    }

    /// The record of each item of a personal ledger.
    pub(crate) fn items(&self) -> Result<BTreeSet<u64>, IndexError> {
        let mut records: BTreeSet<u64> = self.state.personal.keys.keys().copied().collect();
        let Some(index) = &self.index else { return Ok(records) };
        let mut from = 0;
        while let Some((record, _)) = index.first::<(u64, Key)>(ITEMS, &item_key(from))? {
            records.insert(record);
            from = record + 1;
        }
        Ok(records)
    }

    /// The questions with a step still to take, all brought into the state. So are the personal ones
    /// that wait for a source.
    pub(crate) fn live(&mut self) -> Result<Vec<Id>, IndexError> {
        let awaited = self.state.head.awaited.clone();
        awaited.into_iter().try_for_each(|key| self.recall_own(key).map(drop))?;
        let live: Vec<Id> = self.state.head.live.iter().cloned().collect();
        live.iter().try_for_each(|id| self.recall(id).map(drop))?;
        Ok(live)
    }

    /// Every stamp of this size or a larger one, with its size, in order.
    pub(crate) fn stamps_from(
        &self,
        size: u64,
    ) -> impl Iterator<Item = Result<(u64, StampState), IndexError>> {
        let mut from = Some(size);
        std::iter::from_fn(move || {
            let found = self.first_stamp(from.take()?).transpose()?;
            from = found.as_ref().ok().and_then(|(size, _)| size.checked_add(1));
            Some(found)
        })
    }

    fn first_stamp(&self, from: u64) -> Result<Option<(u64, StampState)>, IndexError> {
        let at_hand = self.state.head.stamps.range(from..).next();
        let at_hand = at_hand.map(|(size, stamp)| (*size, stamp.clone()));
        let stored = self.index.as_ref().map(|index| index.first(STAMPS, &stamp_key(from)));
        // Of two with one size the first is taken, and the one at hand is the newer.
        Ok(at_hand.into_iter().chain(stored.transpose()?.flatten()).min_by_key(|(size, _)| *size))
    }

    /// Brings in all that admitting `record` looks at, and marks it as about to change.
    pub(crate) fn recall_for(&mut self, record: &Record) -> Result<(), IndexError> {
        if let Record::Stamp(stamp) = record {
            let known = self.first_stamp(stamp.size)?.filter(|(size, _)| *size == stamp.size);
            self.state.head.stamps.extend(known);
        }
        let mut sources: Vec<Id> = match record {
            Record::Source(source) => vec![source.id.clone()],
            Record::Snapshot(snapshot) => vec![snapshot.poll.source.clone()],
            Record::Question(question) => question.sources().cloned().collect(),
            Record::Sealed(sealed) => {
                if let Some(question) = &sealed.question {
                    self.recall_own(Key::of_question(question))?;
                }
                sealed.feed.iter().map(|feed| feed.source.clone()).collect()
            }
            Record::Reveal(reveal) => self.recall_item(reveal.sealed).map(|_| Vec::new())?,
            Record::OwnOutcome(given) => {
                let feed =
                    self.recall_item(given.sealed)?.and_then(|own| own.last.sealed.feed.clone());
                feed.into_iter().map(|feed| feed.source).collect()
            }
            _ => Vec::new(),
        };
        if let Record::Question(question) = record
            && let Some(rules) = self.state.head.rules.get(&question.rules)
            && let Some(listing) = rules.pick.as_ref().map(|pick| pick.source.clone())
        {
            self.recall_source(&listing)?;
        }
        if let Some(id) = record.question() {
            let known = self.recall(id)?.filter(|_| matches!(record, Record::Resolution(_)));
            sources.extend(known.iter().flat_map(|state| state.question.sources()).cloned());
            self.changed_questions.insert(id.clone());
        }
        sources.iter().try_for_each(|source| self.recall_source(source))?;
        self.changed_sources.extend(sources);
        Ok(())
    }

    /// Takes a record in. `body` spares reading back a snapshot's body that was just stored.
    pub(crate) fn apply(
        &mut self,
        logged: Logged,
        reader: &Reader,
        body: Option<&[u8]>,
    ) -> Option<Reading> {
        self.changed_items.extend(match &logged.record {
            Record::Sealed(_) => Some(logged.index),
            Record::Reveal(reveal) => Some(reveal.sealed),
            Record::OwnOutcome(given) => Some(given.sealed),
            _ => None,
        });
        let (question, private) = (logged.record.question().cloned(), self.private.as_ref());
        let reading = self.state.apply(logged, |object| {
            let kept = || {
                disk::read(&private?.join(object.sha256.to_string()), MAX_OBJECT)
                    .ok()
                    .filter(|bytes| Object::of(bytes) == *object)
            };
            body.map(<[u8]>::to_vec)
                .or_else(|| private.and_then(|_| object.load(&*reader.files).ok()))
                .or_else(kept)
        });
        let touched = question.and_then(|id| self.state.questions.get_mut(&id));
        if let Some(state) = touched.filter(|state| state.is_finished()) {
            state.shed();
        }
        reading
    }

    /// Writes what changed up to `size` into the index, and lets go of what is finished. A failure
    /// costs only time, since the next run catches up from the log.
    pub(crate) fn save(&mut self, reader: &Reader, size: u64) {
        if self.index.is_none() || (size == self.saved && size > 0) {
            return;
        }
        let Ok(checkpoint) = reader.at(size) else { return };
        let settled = self.take_settled_stamps();
        match self.forget_old_polls().and_then(|()| self.store(size, checkpoint.root, &settled)) {
            Ok(()) => {
                self.changed_questions.clear();
                self.changed_sources.clear();
                self.changed_items.clear();
                self.saved = size;
                self.state.questions.retain(|id, _| self.state.head.live.contains(id));
            }
            Err(_) => {
                self.state.head.stamps.extend(settled);
                self.index.take_if(|_| self.saved == 0);
            }
        }
    }

    fn store(
        &self,
        size: u64,
        root: Hash,
        settled: &[(u64, StampState)],
    ) -> Result<(), IndexError> {
        let Some(index) = &self.index else { return Ok(()) };
        let State { head, questions, sources, personal } = &self.state;
        let items = self.changed_items.iter();
        let items = items.filter_map(|record| Some((*record, *personal.keys.get(record)?)));
        let own = items.clone().map(|(_, key)| key).collect::<BTreeSet<_>>().into_iter();
        let own = own
            .filter_map(|key| Some(pack(format!("own/{}", key.0), personal.questions.get(&key)?)));
        let items = items.map(|item| pack(item_key(item.0), &item));
        let questions = self
            .changed_questions
            .iter()
            .filter_map(|id| Some(pack(format!("question/{id}"), questions.get(id)?)));
        let sources = self
            .changed_sources
            .iter()
            .filter_map(|id| Some(pack(format!("source/{id}"), sources.get(id)?)));
        let stamps = settled.iter().map(|settled| pack(stamp_key(settled.0), settled));
        let head = pack(HEAD.clone(), &(size, root, head));
        index.put(questions.chain(sources).chain(own).chain(items).chain(stamps).chain([head]))
    }

    /// The stamps that no scheduled upgrade asks for again. The head is written at every save, so it
    /// must not grow with them.
    fn take_settled_stamps(&mut self) -> Vec<(u64, StampState)> {
        let head = &mut self.state.head;
        let now = head.time;
        let is_settled = |stamp: &StampState| match stamp.run {
            None if stamp.is_anchored() => true,
            _ => stamp.has_full_run() || now.since(stamp.since) >= PATIENCE,
        };
        let anchored = head.anchored();
        let mut settled = Vec::new();
        head.stamps.retain(|size, stamp| {
            let goes = *size < anchored && is_settled(stamp);
            settled.extend(goes.then(|| (*size, stamp.clone())));
            !goes
        });
        settled
    }

    /// A question takes its price at its lock, and an amendment can move its deadline back to then.
    /// A question that is frozen later locks later.
    fn forget_old_polls(&mut self) -> Result<(), IndexError> {
        let is_awaited = |id| self.state.sources.get(id).is_some_and(|source| source.waiting > 0);
        if self.changed_sources.iter().any(is_awaited) {
            self.live()?;
        }
        let State { head, questions, sources, personal } = &mut self.state;
        let own =
            head.awaited.iter().filter_map(|key| personal.questions.get(key)?.sourced.as_ref());
        for (id, archive) in sources.iter_mut().filter(|(id, _)| self.changed_sources.contains(*id))
        {
            let mut horizon = Horizon { values: head.time, polls: head.time };
            for state in
                questions.values().chain(own.clone()).filter(|state| state.resolution.is_none())
            {
                let question = &state.question;
                if question.feed().is_some_and(|feed| feed.source == *id) {
                    horizon.polls = horizon.polls.min(question.lock);
                }
                let takes_values = state.manifest.is_none() || archive.source.is_document();
                if takes_values && question.sources().any(|source| source == id) {
                    horizon.values = horizon.values.min(question.lock);
                }
            }
            archive.forget_before(horizon);
        }
        Ok(())
    }
}

/// Sorts as the record does.
fn item_key(record: u64) -> String {
    format!("{ITEMS}{record:020}")
}

/// Sorts as the size does.
fn stamp_key(size: u64) -> String {
    format!("{STAMPS}{size:020}")
}
