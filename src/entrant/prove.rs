//! Making a proof file from a ledger, an arena's checkout, or an entrant's own kept forecast.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    best_stamp::{Tokens, earliest_stamp, first_tokens},
    kept::Kept,
    seal::SealError,
    solo::kept_item,
};
use crate::{
    anchor::{ChainSettings, Proof, Run},
    arenas::{
        FileError, Layout, Tree,
        ssa::{self, Manifest, definition::Round, receipt::Posted},
    },
    input::json::Value,
    log::{LogError, Reader},
    model::{Bytes, Id, Time},
    proof::{
        Attested, Carried, Evidence, InArena, InLedger, Included, OwnStamp, Stamped, Timestamp,
        Unvouched,
    },
    record::{
        self, Item, Payload, Record, Stamp,
        stream::{self, Gap},
    },
    season::personal::Key,
    store::{Files, ReadError, object::ObjectError},
    writer::{Opened, Services, WriteError, headers::Headers, state_cache::CacheError},
};

/// A manifest with more entrants than this would be most of one forecast's proof, and is left out of that.
const MAX_LISTED: usize = 1_500;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProveError {
    #[error("{0}")]
    Missing(String),
    #[error(
        "the forecast is not opened in the ledger, and its salt is not at hand; give --kept with \
         the folder that `seal` wrote, or wait for the opening"
    )]
    Unopened,
    #[error(transparent)]
    Cache(#[from] CacheError),
    #[error(transparent)]
    Gap(#[from] Gap),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Object(#[from] ObjectError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Kept(#[from] SealError),
    #[error(transparent)]
    Item(#[from] WriteError),
}

/// Which forecast to prove, and what the prover has at hand.
pub(crate) struct Wanted<'a> {
    pub(crate) question: Option<&'a str>,
    pub(crate) entrant: Option<&'a str>,
    /// A personal ledger's item, by its record.
    pub(crate) record: Option<u64>,
    pub(crate) kept: Vec<Kept>,
    pub(crate) services: Services<'a>,
    pub(crate) now: Time,
}

impl Wanted<'_> {
    /// `place` is the ledger's folder, beside which a personal ledger keeps its salts. Without it,
    /// an item must have been revealed.
    pub(crate) fn in_ledger(
        &self,
        ledger: &mut Opened,
        place: Option<&Path>,
    ) -> Result<Evidence, ProveError> {
        let native = self.question.and_then(|name| name.parse::<Id>().ok());
        if let Some(id) = native
            && ledger.cache.recall(&id).map_err(CacheError::from)?.is_some()
        {
            return Ok(Evidence::Ledger(self.forecast(ledger, &id, self.both()?.1)?.into()));
        }
        if let Some(evidence) = self.item(ledger, place)? {
            return Ok(evidence);
        }
        let head = &ledger.cache.state.head;
        let mut imported =
            head.imports.values().filter(|state| Layout::named(&state.layout) == Some(Layout::Ssa));
        let tree = imported.next_back().and_then(|state| {
            Tree::imported(
                Layout::Ssa,
                &ledger.reader.files,
                [(&*state.from, &state.files, &[][..])],
            )
            .pop()
        });
        tree.map_or_else(
            || Err(ProveError::Missing("the ledger has no such question or sealed item".into())),
            |tree| self.in_arena(&tree),
        )
    }

    /// A personal ledger's item. Of a forecast that was updated, it is the one that counts.
    fn item(
        &self,
        ledger: &mut Opened,
        place: Option<&Path>,
    ) -> Result<Option<Evidence>, ProveError> {
        let question = match (self.record, self.question) {
            (Some(index), _) => ledger.cache.recall_item(index),
            (None, Some(text)) => ledger.cache.recall_own(Key::of_question(text)),
            (None, None) => Ok(None),
        };
        let Some(question) = question.map_err(CacheError::from)? else { return Ok(None) };
        if self.record.is_none() && question.shape().is_none() && !question.replaced.is_empty() {
            let why = "that question was sealed more than once; choose with --record";
            return Err(ProveError::Missing(why.into()));
        }
        let index = self.record.unwrap_or(question.last.mark.index);
        let Some(state) = ledger.cache.state.personal.item(index) else { return Ok(None) };
        let item = match &state.reveal {
            Some(reveal) => Item {
                salt: reveal.salt,
                name: reveal.name.clone(),
                content: Bytes(reveal.content.load(&*ledger.reader.files)?),
            },
            None => kept_item(place.ok_or(ProveError::Unopened)?, state)?,
        };
        let proof = InLedger { item: Some(item), ..self.records(ledger, index, Vec::new(), None)? };
        Ok(Some(Evidence::Ledger(proof.into())))
    }

    pub(crate) fn in_arena(&self, tree: &Tree) -> Result<Evidence, ProveError> {
        let (round, entrant) = self.both()?;
        let need = |path: String| {
            tree.read(&path)?.map(Bytes).ok_or(ProveError::Missing(format!("{path} is absent")))
        };
        let json = |path: &str| Ok::<_, FileError>(tree.json(path)?.unwrap_or(Value::Null));
        let (questions, data) = (json(ssa::QUESTIONS)?, json(ssa::DATA)?);
        let definition = ssa::rounds(&questions)
            .get(round)
            .and_then(|definition| Round::parse(round, definition).ok());
        let definition =
            definition.ok_or_else(|| ProveError::Missing(format!("there is no round {round}")))?;
        let answer = definition
            .answer(json(ssa::RESOLVED)?.get(round))
            .or_else(|| definition.answer(ssa::rounds(&data).get(round)?.get("resolution")));
        let posted = Posted::parse(&json(&format!("reveal-receipts/{round}/{entrant}.json"))?);
        let registration = json(&format!("entrants/{entrant}.json"))?;
        let text = definition.definition.get("question").as_str().unwrap_or_default().into();
        Ok(Evidence::Ssa(Box::new(InArena {
            forecast: need(format!("forecasts/{round}/{entrant}.json"))?,
            manifest: need(Manifest::path(round))?,
            signed: posted
                .and_then(|posted| posted.key(&registration).map(|(key, _)| (posted, key))),
            timestamp: tree
                .read(&(Manifest::path(round) + ".ots"))?
                .map(|ots| timestamp(ots, Vec::new(), &self.source(&self.services.config.bitcoin)?))
                .transpose()?,
            unvouched: Unvouched {
                text,
                release: definition.release,
                answer: answer.map(|answer| answer.to_string()),
            },
        })))
    }

    /// From the newest kept forecast alone. Its timestamp is upgraded first, and saved to `folder`.
    pub(crate) fn by_own_stamp(&self, folder: &Path) -> Result<Evidence, ProveError> {
        let matches = |kept: &&Kept| {
            self.question == Some(&kept.submission.question)
                && self.entrant.is_none_or(|name| *name == *kept.submission.entrant)
        };
        let kept = self.kept.iter().filter(matches).max_by_key(|kept| kept.submission.sequence);
        let mut kept = kept.cloned().ok_or_else(|| {
            ProveError::Missing(format!(
                "{} keeps no forecast for that question and entrant",
                folder.display()
            ))
        })?;
        if let Some(mut proof) = kept.ots.as_ref().and_then(|ots| Proof::parse(&ots.0).ok())
            && self.services.config.calendars.upgrade(self.services.http, &mut proof).changed
        {
            kept.ots = Some(Bytes(proof.to_bytes()));
            kept.save(folder).map_err(SealError::from)?;
        }
        // Elsewhere only a named source is asked, but here the calendars have just been asked too.
        let settings = self.services.config.header_source();
        let timestamp = kept
            .ots
            .map(|ots| timestamp(ots.0, Vec::new(), &self.source(&settings)?))
            .transpose()?;
        Ok(Evidence::Own(Box::new(OwnStamp {
            ledger: kept.ledger,
            question: kept.question,
            submission: kept.submission,
            secret: kept.secret,
            timestamp,
            batch: kept.batch,
        })))
    }

    pub(super) fn forecast(
        &self,
        ledger: &Opened,
        id: &Id,
        entrant: &str,
    ) -> Result<InLedger, ProveError> {
        let all = &ledger.cache.state;
        let reader = &ledger.reader;
        let absent =
            || ProveError::Missing(format!("{entrant} has no forecast for {id} in the ledger"));
        let state = all.questions.get(id).ok_or_else(absent)?;
        let (place, (_, filed)) = state
            .counted()
            .enumerate()
            .find(|(_, (name, _))| ***name == *entrant)
            .ok_or_else(absent)?;
        let index = filed.mark.index;
        let Record::Submission(submission) = stream::one(reader, index)?.record else {
            return Err(absent());
        };
        let opening =
            state.opening.as_ref().map(|(mark, _)| stream::one(reader, mark.index)).transpose()?;
        let opened = match (submission.payload.clone(), opening.map(|logged| logged.record)) {
            (Payload::Plaintext(secret), _) => Some(secret),
            (_, Some(Record::Opening(opening))) => opening
                .forecasts
                .into_iter()
                .find(|opened| opened.submission == index)
                .and_then(|opened| opened.secret),
            _ => None,
        };
        let kept = || {
            self.kept
                .iter()
                .map(|kept| &kept.secret)
                .find(|secret| submission.opens_to(&all.head.ledger, secret))
                .cloned()
        };
        let secret = opened.or_else(kept).ok_or(ProveError::Unopened)?;
        let is_whole_season = self.question.is_none();
        let manifest =
            state.manifest.filter(|_| is_whole_season || state.filed.len() <= MAX_LISTED);
        let mut indexes: Vec<u64> = all
            .head
            .entrants
            .get(entrant)
            .into_iter()
            .flat_map(|state| state.records.iter().copied())
            .filter(|key| *key < index)
            .collect();
        indexes.extend([state.index].into_iter().chain(manifest.map(|mark| mark.index)));
        indexes.extend(
            state
                .resolution
                .iter()
                .flat_map(|(mark, resolution)| [mark.index].into_iter().chain(resolution.snapshot)),
        );
        let manifest_path = manifest
            .map(|_| record::Manifest::path(&state.manifest_leaves(), place + 1))
            .unwrap_or_default();
        Ok(InLedger {
            secret: Some(secret),
            manifest_path,
            ..self.records(
                ledger,
                index,
                indexes,
                manifest.map(|mark| (mark.index, state.question.release)),
            )?
        })
    }

    /// The records with their paths, and the earliest stamp that covers `subject`; or that covers
    /// its manifest too, which shows more, if that one is safely before the release. Tokens are
    /// chosen in the same way.
    fn records(
        &self,
        ledger: &Opened,
        subject: u64,
        mut indexes: Vec<u64>,
        manifest: Option<(u64, Time)>,
    ) -> Result<InLedger, ProveError> {
        let (head, reader) = (&ledger.cache.state.head, &ledger.reader);
        indexes.extend(head.log_keys.iter().map(|(index, _)| *index).chain([subject]));
        indexes.sort_unstable();
        let settings = &self.services.config.bitcoin;
        let source = self.source(settings)?;
        let with_manifest = match manifest {
            Some((index, release)) => earliest_stamp(ledger, index, &source)?
                .filter(|(worth, _)| worth.time().is_some_and(|time| time < release)),
            None => None,
        };
        let stamp = match with_manifest {
            None => earliest_stamp(ledger, subject, &source)?,
            found => found,
        };
        let mut stamped = None;
        if let Some((_, Stamp { size, proof, headers })) = stamp {
            let timestamp = timestamp(proof.load(&*reader.files)?, headers, &source)?;
            stamped = Some(Stamped {
                size,
                root: reader.at(size)?.root,
                path: reader.consistency(size, reader.size())?,
                timestamp,
            });
        }
        let with_manifest = manifest.and_then(|(index, release)| {
            first_tokens(ledger, index).filter(|tokens| tokens.time < release)
        });
        let mut attested = None;
        if let Some(Tokens { size, replies, .. }) =
            with_manifest.or_else(|| first_tokens(ledger, subject))
        {
            let path = reader.consistency(size, reader.size())?;
            attested = Some(Attested { size, root: reader.at(size)?.root, path, tokens: replies });
        }
        let records =
            indexes.into_iter().map(|index| included(reader, index)).collect::<Result<_, _>>()?;
        Ok(InLedger {
            checkpoint: ledger.signed.clone(),
            records,
            secret: None,
            item: None,
            manifest_path: Vec::new(),
            stamped,
            attested,
        })
    }

    fn source<'a>(&'a self, settings: &'a ChainSettings) -> Result<Headers<'a>, ProveError> {
        Headers::open(settings, self.services.http, self.now).map_err(ProveError::Missing)
    }

    fn both(&self) -> Result<(&str, &str), ProveError> {
        self.question.zip(self.entrant).ok_or_else(|| {
            ProveError::Missing("name the forecast with --question and --entrant".into())
        })
    }
}

pub(super) fn included(reader: &Reader, index: u64) -> Result<Included, ProveError> {
    let path = reader.inclusion(index, reader.size())?;
    Ok(Included { index, record: Carried::read(reader, index)?, path })
}

/// A proof cut down to one block, with its headers.
fn timestamp(
    ots: Vec<u8>,
    mut headers: Vec<Run>,
    source: &Headers,
) -> Result<Timestamp, ProveError> {
    let proof = Proof::parse(&ots)
        .map_err(|error| ProveError::Missing(format!("the timestamp cannot be read: {error}")))?;
    if !headers.first().is_some_and(Run::is_full) {
        let found = source.for_proof(&proof).map_err(ProveError::Missing)?;
        headers = found.map_or(headers, |run| vec![run]);
    }
    Ok(Timestamp {
        ots: Bytes(headers.first().map_or(ots, |run| proof.pruned(run.height).to_bytes())),
        headers,
    })
}

/// Remembers each file that is read, so that a track record carries just what its audit needs.
pub(crate) struct Recorder {
    pub(crate) files: Arc<dyn Files>,
    pub(crate) read: Mutex<BTreeMap<String, Bytes>>,
}

impl Recorder {
    pub(crate) fn files_read(&self) -> BTreeMap<String, Bytes> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Files for Recorder {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let found = self.files.read(path, limit)?;
        self.read
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(found.clone().map(|bytes| (path.into(), Bytes(bytes))));
        Ok(found)
    }
}
