//! A ledger that is open for writing. Records are admitted one by one and committed together.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    StateCache,
    index::IndexError,
    listing::{LISTED_FROM, LISTING, Listing},
    memory::{Ahead, Memory, THIS_MACHINE, TheirRoot},
    state_cache::CacheError,
};
use crate::{
    arenas::FileError,
    clock::Clock,
    evidence::Finding,
    grade::intact,
    input::toml::TomlError,
    log::{
        CHECKPOINT, LogError, Reader, SecretKey,
        key::KeyError,
        merkle,
        note::is_name,
        tile::WIDTH,
        writer::{CommitError, Writer, beside},
    },
    model::{Hash, Time},
    record::{Genesis, LogKey, Logged, Record, RecordError, canonical},
    season::{State, archive::Reading},
    store::{
        Object,
        disk::{self, DiskError},
    },
};

pub(crate) struct Ledger {
    pub(crate) cache: StateCache,
    pub(crate) log: Writer,
    pub(crate) key: SecretKey,
    pub(crate) memory: Memory,
    /// Whether the witnesses are known to have seen nothing that this folder lacks.
    pub(crate) is_witnessed: bool,
    /// Whether this folder counts as the newest while no copy and no witness answers. It does if
    /// this machine signed it and left it so, or once they have answered.
    pub(crate) is_presumed_current: bool,
    /// The place whose published copy is absent. Nothing can be logged, though the rest may be done.
    pub(crate) absent_copy: Option<String>,
    clock: Arc<dyn Clock + Send>,
    pending: Vec<Vec<u8>>,
    is_listing_outdated: bool,
    /// Makes this writer dishonest: each record is replaced by what this returns, unchecked.
    #[cfg(test)]
    pub(crate) tamper: Option<Box<crate::tests::Tamper>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    /// The rules do not allow the record. Nothing has changed, so the caller may go on.
    #[error("{}{}", .0.question.as_ref().map_or(String::new(), |id| format!("{id}: ")), .0)]
    Refused(Box<Finding>),
    #[error("{0}")]
    Invalid(String),
    /// Signing could fork the ledger. `ahead` is the copy or the witness that showed so, and what it has.
    #[error("{why}")]
    NotCurrent { why: String, ahead: Option<(String, Ahead)> },
    #[error(
        "there is no published copy in {place}, so signing could fork the ledger. If that is a \
         volume, mount it. If nothing was ever published there, run `foreseal publish {folder} \
         {place}` once"
    )]
    NoCopy { place: String, folder: PathBuf },
    #[error("{0}")]
    Clock(String),
    #[error("{0} is inside the ledger's folder, which is public; put it elsewhere")]
    Inside(PathBuf),
    #[error("{0} is not a ledger; `foreseal init` makes one")]
    NotALedger(PathBuf),
    #[error("this is not the key that signs the ledger, which is {0}")]
    WrongKey(String),
    #[error("a record cannot be written: {0}")]
    Record(#[from] RecordError),
    #[error(transparent)]
    Commit(#[from] CommitError),
    #[error(transparent)]
    Cache(#[from] CacheError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Toml(#[from] TomlError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl WriteError {
    /// Whether nothing more can be written safely. Any other error is the trouble of one step.
    pub(crate) fn stops_the_writer(&self) -> bool {
        use WriteError::*;
        match self {
            NotCurrent { .. } | NoCopy { .. } | Clock(_) | NotALedger(_) | WrongKey(_) => true,
            Cache(CacheError::NoQuestion(_) | CacheError::Target(_)) => false,
            Commit(_) | Cache(_) | Index(_) | Log(_) => true,
            Refused(_) | Invalid(_) | Inside(_) | Record(_) => false,
            Key(_) | Toml(_) | File(_) | Disk(_) => false,
        }
    }

    /// Who was seen to have records that the folder lacks, and what they have.
    pub(crate) fn ahead(&self) -> Option<(&str, Ahead)> {
        match self {
            Self::NotCurrent { ahead: Some((place, ahead)), .. } => Some((place, *ahead)),
            Self::Commit(CommitError::Behind(size, _)) => {
                Some((THIS_MACHINE, Ahead { size: *size, root: TheirRoot::Unknown }))
            }
            _ => None,
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::Commit(CommitError::Busy(_)))
    }
}

impl Ledger {
    /// Makes a ledger in an empty or new folder.
    pub(crate) fn create(
        folder: &Path,
        key: SecretKey,
        origin: &str,
        nonce: Hash,
        clock: Arc<dyn Clock + Send>,
    ) -> Result<Self, WriteError> {
        Self::check_new(folder, origin)?;
        let log = Writer::open(folder, origin)?;
        if log.signed.is_some() {
            return Err(WriteError::Invalid(format!("{} is already a ledger", folder.display())));
        }
        // Whatever was signed in this place before was another ledger, with another id.
        ["signed", "journal", "memory.json"]
            .into_iter()
            .try_for_each(|name| disk::remove(&log.work.join(name)))?;
        disk::write(&folder.join(".gitattributes"), b"* -text\n")?;
        let genesis = Genesis { origin: origin.into(), key: key.public(), nonce };
        let mut ledger = Self::with(log, key, clock)?;
        ledger.append(genesis)?;
        ledger.commit()?;
        ledger.is_presumed_current = true;
        ledger.memory.is_original = true;
        ledger.memory.save(&ledger.log.work);
        Ok(ledger)
    }

    /// What `create` would refuse, for a caller that is about to make a key.
    pub(crate) fn check_new(folder: &Path, origin: &str) -> Result<(), WriteError> {
        let ours = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let why = match disk::list(folder)?.iter().all(ours) {
            _ if !is_name(origin) => {
                "an origin is 1 to 255 bytes with no space and no +, such as example.org/arena"
                    .into()
            }
            _ if folder.join(CHECKPOINT).exists() => {
                format!("{} is already a ledger", folder.display())
            }
            false => format!("{} is not empty", folder.display()),
            true => return Ok(()),
        };
        Err(WriteError::Invalid(why))
    }

    pub(crate) fn open(
        folder: &Path,
        key: SecretKey,
        clock: Arc<dyn Clock + Send>,
    ) -> Result<Self, WriteError> {
        if !folder.join(CHECKPOINT).exists() && !beside(folder, "work").join("journal").exists() {
            return Err(WriteError::NotALedger(folder.into()));
        }
        let log = Writer::open(folder, "")?;
        log.check_not_rolled_back()?;
        let ledger = Self::with(log, key, clock)?;
        ledger.cache.check_signer(
            ledger.log.signed.as_ref().ok_or_else(|| WriteError::NotALedger(folder.into()))?,
        )?;
        let (now, last) = (ledger.clock.now(), ledger.state().head.time);
        match ledger.state().head.verifier() {
            // Dating records by the log's time would lock questions and turn entrants away early.
            _ if intact::is_ahead(last, now) => Err(WriteError::Clock(format!(
                "the clock says {now}, and the ledger's last record is dated {last}; \
                 set the clock right, or wait until then"
            ))),
            Some(signer) if signer.key != ledger.key.public() => {
                Err(WriteError::WrongKey(signer.to_string()))
            }
            _ => Ok(ledger),
        }
    }

    fn with(log: Writer, key: SecretKey, clock: Arc<dyn Clock + Send>) -> Result<Self, WriteError> {
        let cache = StateCache::open(&log.reader, Some(&log.folder))?;
        let mut memory = Memory::load(&log.work);
        let is_as_left = log.has_signed_here() && memory.is_as_left(&log.folder);
        memory.is_original &= is_as_left;
        Ok(Self {
            is_witnessed: is_as_left && memory.is_witnessed(&log.work),
            is_presumed_current: is_as_left,
            memory,
            absent_copy: None,
            is_listing_outdated: false,
            cache,
            log,
            key,
            clock,
            pending: Vec::new(),
            #[cfg(test)]
            tamper: None,
        })
    }

    pub(crate) fn state(&self) -> &State {
        &self.cache.state
    }

    /// The committed log.
    pub(crate) fn reader(&self) -> &Reader {
        &self.log.reader
    }

    /// The clock's time, unless that would run backwards from the last record.
    pub(crate) fn now(&self) -> Time {
        self.clock.now().max(self.state().head.time)
    }

    /// The index that the next record gets.
    pub(crate) fn next(&self) -> u64 {
        self.reader().size() + self.pending.len() as u64
    }

    /// Admits a record whose signature, if it has one, is checked here.
    pub(crate) fn append(&mut self, record: impl Into<Record>) -> Result<(), WriteError> {
        let record = record.into();
        let authentic = record.is_authentic(&self.state().head.ledger);
        self.admit(record, authentic, None).map(drop)
    }

    /// Admits a record whose signature the caller has checked. `body` is a snapshot's.
    pub(crate) fn admit(
        &mut self,
        record: Record,
        authentic: bool,
        body: Option<&[u8]>,
    ) -> Result<Option<Reading>, WriteError> {
        self.admit_at(self.now(), record, authentic, body)
    }

    /// The same, for a caller that has read the clock once for many records.
    pub(crate) fn admit_at(
        &mut self,
        now: Time,
        record: Record,
        authentic: bool,
        body: Option<&[u8]>,
    ) -> Result<Option<Reading>, WriteError> {
        #[cfg(test)]
        if let Some(mut tamper) = self.tamper.take() {
            let forged = tamper(record, self);
            let reading = forged
                .into_iter()
                .map(|record| self.take(self.now(), record, authentic, None, false))
                .last();
            self.tamper = Some(tamper);
            return reading.unwrap_or(Ok(None));
        }
        self.take(now, record, authentic, body, true)
    }

    fn take(
        &mut self,
        now: Time,
        record: Record,
        authentic: bool,
        body: Option<&[u8]>,
        honest: bool,
    ) -> Result<Option<Reading>, WriteError> {
        self.check_copy_present()?;
        let time = now.max(self.state().head.time);
        let (entry, spilled) = record.encode(time)?;
        self.cache.recall_for(&record)?;
        let logged = Logged {
            index: self.next(),
            hash: merkle::leaf(&entry),
            time,
            record,
            authentic,
            spill: spilled.as_deref().map(Object::of),
        };
        let unfounded = crate::writer::missing_body::objection(self.state(), &logged.record);
        if let Some(objection) = unfounded.filter(|_| honest) {
            return Err(WriteError::Refused(Box::new(objection)));
        }
        let stands = match self.state().check(&logged) {
            Err(objection) if honest => return Err(WriteError::Refused(Box::new(objection))),
            Err(objection) => State::stands_despite(&objection, &logged.record),
            Ok(()) => true,
        };
        if let Some(body) = &spilled {
            self.put(body)?;
        }
        self.pending.push(entry);
        self.is_listing_outdated |= Listing::is_outdated_by(&logged.record);
        Ok(stands.then(|| self.cache.apply(logged, &self.log.reader, body)).flatten())
    }

    pub(crate) fn check_copy_present(&self) -> Result<(), WriteError> {
        let Some(place) = self.absent_copy.clone() else { return Ok(()) };
        Err(WriteError::NoCopy { place, folder: self.log.folder.clone() })
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<Object, WriteError> {
        Ok(self.log.put(bytes)?)
    }

    /// A path in the folder that is kept and never published.
    pub(crate) fn private(&self, name: &str) -> PathBuf {
        beside(&self.log.folder, "private").join(name)
    }

    pub(crate) fn keep_private(&self, name: &str, bytes: &[u8]) -> Result<(), WriteError> {
        let path = self.private(name);
        disk::make_private_folder(disk::parent(&path))?;
        if disk::read_if_present(&path, u64::MAX)?.is_some_and(|kept| kept == bytes) {
            return Ok(());
        }
        disk::remove(&path)?;
        Ok(disk::write_secret(&path, bytes)?)
    }

    /// Makes the admitted records durable under a new checkpoint.
    pub(crate) fn commit(&mut self) -> Result<(), WriteError> {
        self.commit_entries().map(drop)
    }

    /// Commits, and hands back the entries that were committed.
    pub(crate) fn commit_entries(&mut self) -> Result<Vec<Vec<u8>>, WriteError> {
        if !self.pending.is_empty() {
            self.log.commit(&self.pending, &self.key)?;
            self.memory.leave(&self.log.folder, self.is_witnessed);
        }
        Ok(std::mem::take(&mut self.pending))
    }

    /// Commits, and brings the index, the listing and the memory up to date.
    pub(crate) fn save(&mut self) -> Result<(), WriteError> {
        self.commit()?;
        self.cache.save(&self.log.reader, self.log.reader.size());
        // An old listing only costs its readers some requests.
        if let Err(error) = self.renew_listing() {
            crate::progress::warn(&format!("{LISTING} is not renewed: {error}"));
        }
        // A run that has asked nobody and signed nothing settles no doubt.
        if self.is_presumed_current {
            self.memory.leave(&self.log.folder, self.is_witnessed);
        }
        self.memory.save(&self.log.work);
        Ok(())
    }

    /// Lets go after a failure. What is not committed is dropped, and what is committed does not make
    /// the next writer take the folder for a restored one.
    pub(crate) fn abandon(self) {
        self.memory.save_only_how_left(&self.log.work);
    }

    fn renew_listing(&mut self) -> Result<(), WriteError> {
        let size = self.reader().size();
        let is_far_back = size / WIDTH != self.memory.listed / WIDTH;
        if size >= LISTED_FROM && (is_far_back || self.is_listing_outdated) {
            let listing = Listing::make(&mut self.cache, &self.log.reader, &self.key)?;
            self.log.replace(LISTING, &canonical::encode(&listing))?;
            self.memory.listed = size;
            self.is_listing_outdated = false;
        }
        Ok(())
    }

    /// Removes the partial tiles of all earlier checkpoints, for a ledger that nobody has read yet.
    pub(crate) fn tidy(&self) -> Result<(), WriteError> {
        Ok(self.log.prune(0, true)?)
    }

    pub(crate) fn rotate_key(&mut self, new: SecretKey) -> Result<(), WriteError> {
        self.commit()?;
        let signature =
            self.key.sign(&LogKey::message(&self.state().head.ledger, self.next(), &new.public()));
        self.append(LogKey { key: new.public(), signature })?;
        self.key = new;
        self.commit()
    }
}

/// A secret inside the ledger's folder would be published with it.
pub(crate) fn check_outside(secret: &Path, ledger: &Path) -> Result<(), WriteError> {
    let real = |path: &Path| {
        let absolute = std::path::absolute(path).map_err(DiskError::at(path))?;
        let found = absolute.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?))
        });
        Ok::<_, DiskError>(found.unwrap_or(absolute))
    };
    if real(secret)?.starts_with(real(ledger)?) {
        return Err(WriteError::Inside(secret.into()));
    }
    Ok(())
}
