//! A ledger's season state, brought up to date with its log. This is for looking things up and for
//! writing; it checks no forecast's signature, so it is no audit.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::index::{Index, IndexError, pack};
use crate::{
    audit::Target,
    log::{LogError, Reader, SignedCheckpoint, reader::read_checkpoint, writer::beside},
    model::{Hash, Id},
    record::{
        Logged, Record,
        stream::{self, Gap, Signatures},
    },
    remote::TargetError,
    season::{Head, QuestionState, State, archive::Reading},
    store::{Files, Object, disk, object::MAX_OBJECT},
};

/// An index from another build is made again, never read.
static HEAD: std::sync::LazyLock<String> =
    std::sync::LazyLock::new(|| format!("head/{}", disk::build()));
/// Records between saves while an index is rebuilt, which bounds the memory that takes.
const SAVE_EVERY: u64 = 50_000;

pub(crate) struct StateCache {
    pub(crate) state: State,
    index: Option<Index>,
    /// Where private bodies are. Without it no body is read, and sources' values are not known.
    private: Option<PathBuf>,
    changed_questions: BTreeSet<Id>,
    changed_sources: BTreeSet<Id>,
    saved: u64,
}

/// A ledger that is only being read.
pub(crate) struct Opened {
    pub(crate) cache: StateCache,
    pub(crate) reader: Reader,
    pub(crate) signed: SignedCheckpoint,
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

impl Opened {
    /// Reads a folder or a URL, with the help of the writer's index if it lies beside the folder.
    pub(crate) fn at(place: &str) -> Result<Self, CacheError> {
        Self::of(Target::ledger(place)?, place)
    }

    /// The same, for a caller that has already found the ledger's files at `place`.
    pub(crate) fn of(files: Arc<dyn Files>, place: &str) -> Result<Self, CacheError> {
        let signed = read_checkpoint(&*files)?;
        let reader = Reader::open(files, signed.checkpoint.clone())?;
        let folder =
            Some(Path::new(place)).filter(|folder| beside(folder, "work").join("index").is_file());
        let cache = StateCache::open(&reader, folder)?;
        cache.check_signer(&signed)?;
        Ok(Self { cache, reader, signed })
    }
}

impl StateCache {
    /// With `folder`, uses and keeps the index beside it.
    pub(crate) fn open(reader: &Reader, folder: Option<&Path>) -> Result<Self, CacheError> {
        let path = folder.map(|folder| beside(folder, "work").join("index"));
        let mut index = path.as_ref().and_then(|path| Index::open(path, false));
        let head: Option<(u64, Hash, Head)> =
            index.as_ref().and_then(|index| index.get(&HEAD).ok().flatten());
        let head =
            head.filter(|(size, root, _)| reader.at(*size).is_ok_and(|then| then.root == *root));
        if head.is_none() && index.take().is_some() {
            index = path.and_then(|path| Index::open(&path, true));
        }
        let (saved, head) = head.map_or_else(Default::default, |(size, _, head)| (size, head));
        let (state, private) =
            (State { head, ..State::default() }, folder.map(|folder| beside(folder, "private")));
        let mut cache = Self {
            state,
            index,
            private,
            changed_questions: BTreeSet::new(),
            changed_sources: BTreeSet::new(),
            saved,
        };
        if saved == 0 {
            cache.save(reader, 0);
        }
        stream::each(reader, saved, Signatures::Assume, |logged| {
            let logged = logged?;
            let size = logged.index + 1;
            cache.recall_for(&logged.record)?;
            cache.apply(logged, reader, None);
            if size % SAVE_EVERY == 0 {
                cache.save(reader, size);
            }
            Ok::<(), CacheError>(())
        })?;
        cache.save(reader, reader.size());
        Ok(cache)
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

    /// The questions with a step still to take, all brought into the state.
    pub(crate) fn live(&mut self) -> Result<Vec<Id>, IndexError> {
        let live: Vec<Id> = self.state.head.live.iter().cloned().collect();
        live.iter().try_for_each(|id| self.recall(id).map(drop))?;
        Ok(live)
    }

    /// Brings in all that admitting `record` looks at, and marks it as about to change.
    pub(crate) fn recall_for(&mut self, record: &Record) -> Result<(), IndexError> {
        let mut sources: Vec<Id> = match record {
            Record::Source(source) => vec![source.id.clone()],
            Record::Snapshot(snapshot) => vec![snapshot.poll.source.clone()],
            Record::Question(question) => question.sources().cloned().collect(),
            _ => Vec::new(),
        };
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

    /// Writes what changed up to `size` into the index, and lets go of finished questions. A
    /// failure costs only time, since the next run catches up from the log.
    pub(crate) fn save(&mut self, reader: &Reader, size: u64) {
        let (Some(index), Ok(checkpoint), true) =
            (&self.index, reader.at(size), size != self.saved || size == 0)
        else {
            return;
        };
        let questions = self
            .changed_questions
            .iter()
            .filter_map(|id| Some(pack(format!("question/{id}"), self.state.questions.get(id)?)));
        let sources = self
            .changed_sources
            .iter()
            .filter_map(|id| Some(pack(format!("source/{id}"), self.state.sources.get(id)?)));
        let head = pack(HEAD.clone(), &(size, checkpoint.root, &self.state.head));
        match index.put(questions.chain(sources).chain([head])) {
            Ok(()) => {
                (self.changed_questions, self.changed_sources, self.saved) =
                    (BTreeSet::new(), BTreeSet::new(), size);
                self.state.questions.retain(|id, _| self.state.head.live.contains(id));
            }
            Err(_) if self.saved == 0 => self.index = None,
            Err(_) => {}
        }
    }
}
