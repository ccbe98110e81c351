//! Following a ledger: copying what is new, and only if it extends what is already here.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use crate::{
    log::{
        LogError, Reader, Verifier,
        conflict::Conflict,
        reader::read_checkpoint,
        tile::WIDTH,
        writer::{CommitError, Writer},
    },
    model::Hash,
    record::{
        Record, RecordError,
        stream::{self, Gap, Signatures},
    },
    store::{
        Files, Object,
        disk::{self, DiskError},
        object::{self, ObjectError},
    },
    writer::listing::{LISTED_FROM, LISTING, MAX_LISTING},
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum MirrorError {
    #[error("the two are different histories, so nothing was copied")]
    Fork(Option<Box<Conflict>>),
    #[error("its checkpoint is not signed by {0}, so nothing was copied")]
    Unsigned(String),
    #[error("{0} is not empty, and is not a ledger")]
    Occupied(String),
    #[error("the copy is left at its old checkpoint: {0}")]
    Object(#[from] ObjectError),
    #[error("the copy is left at its old checkpoint: {0}")]
    Gap(#[from] Gap),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Commit(#[from] CommitError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// Brings `folder` up to the source's checkpoint. Returns the sizes of the copy before, and of the source.
pub(crate) fn mirror(
    source: Arc<dyn Files>,
    folder: &Path,
    pinned: Option<&Verifier>,
) -> Result<(u64, u64), MirrorError> {
    let signed = read_checkpoint(&*source)?;
    let theirs = Reader::open(source, signed.checkpoint.clone())?;
    let foreign = |path: &std::path::PathBuf| {
        path.file_name().is_some_and(|name| {
            !name.as_encoded_bytes().starts_with(b".") && name != "tile" && name != "objects"
        })
    };
    if !folder.join(crate::log::CHECKPOINT).exists() && disk::list(folder)?.iter().any(foreign) {
        return Err(MirrorError::Occupied(folder.display().to_string()));
    }
    let mut copy = Writer::open(folder, &signed.checkpoint.origin)?;
    let (had, size) = (copy.reader.size(), theirs.size());
    let mut keys = Keys::of(if had > 0 { &copy.reader } else { &theirs })?;
    if let Some(ours) = &copy.signed {
        if !keys.signs(ours) {
            keys.follow(&copy.reader, 0)?;
        }
        let (short, long, reader) =
            if had <= size { (ours, &signed, &theirs) } else { (&signed, ours, &copy.reader) };
        if reader.at(short.checkpoint.size)? != short.checkpoint {
            return Err(MirrorError::Fork(
                Conflict::find(keys.all.iter().cloned(), short, long, reader).map(Box::new),
            ));
        }
    }
    if had >= size {
        return Ok((had, size));
    }
    // Only after a rotation is it worth reading the new records twice.
    let mut ahead = keys.clone();
    if !ahead.signs(&signed) || pinned.is_some_and(|pinned| !ahead.all.contains(pinned)) {
        ahead.follow(&theirs, had)?;
    }
    if !ahead.signs(&signed) || pinned.is_some_and(|pinned| !ahead.all.contains(pinned)) {
        return Err(MirrorError::Unsigned(
            pinned.map_or("the ledger's key".into(), ToString::to_string),
        ));
    }
    disk::write(&folder.join(".gitattributes"), b"* -text\n")?;
    let (mut missing, mut takedowns, bar) =
        (BTreeSet::new(), BTreeSet::new(), crate::progress::bar(size - had, "records"));
    for number in had / WIDTH..size.div_ceil(WIDTH) {
        let first = had.max(number * WIDTH);
        let entries = theirs.entries(number)?.split_off((first % WIDTH) as usize);
        for (index, entry) in (first..).zip(&entries) {
            let mut spilled = None;
            let (_, record, _) = match Record::decode(entry, |object| {
                object.load(&*theirs.files).inspect(|bytes| spilled = Some(bytes.clone()))
            }) {
                // A record that breaks the format is still history; it is the audit that objects.
                Err(RecordError::Malformed(_) | RecordError::NotCanonical) => continue,
                other => other.map_err(|error| Gap::Record(index, error))?,
            };
            if let Some(body) = &spilled {
                copy.put(body)?;
            }
            for object in record
                .objects()
                .into_iter()
                .filter(|object: &Object| !folder.join(object::path(&object.sha256)).exists())
            {
                match object.load(&*theirs.files) {
                    Err(ObjectError::Missing(_)) => _ = missing.insert(object.sha256),
                    bytes => _ = copy.put(&bytes?)?,
                }
            }
            keys.take(index, &record);
            if let Record::Takedown(takedown) = record {
                takedowns.insert(takedown.body);
            }
        }
        copy.adopt(&entries, None)?;
        bar.inc(entries.len() as u64);
    }
    if let Some(lost) = missing.difference(&takedowns).next() {
        return Err(ObjectError::Missing(object::path(lost)).into());
    }
    if !keys.signs(&signed) {
        return Err(MirrorError::Unsigned("the ledger's newest key".into()));
    }
    copy.adopt(&[], Some(&signed))?;
    // Its readers check it, and can do without it.
    if size >= LISTED_FROM
        && let Ok(Some(listing)) = theirs.files.read(LISTING, MAX_LISTING)
    {
        copy.replace(LISTING, &listing)?;
    }
    // An operator can name any object in a takedown, so the copy's owner keeps the bytes in private.
    for body in &takedowns {
        let private = crate::log::writer::beside(folder, "private");
        if let Ok(bytes) = object::load(&*copy.reader.files, body, object::MAX_OBJECT) {
            disk::make_private_folder(&private)?;
            disk::write(&private.join(body.to_string()), &bytes)?;
            disk::remove(&folder.join(object::path(body)))?;
        }
    }
    Ok((had, size))
}

/// The keys that have signed a log, oldest first.
#[derive(Clone)]
struct Keys {
    ledger: Hash,
    all: Vec<Verifier>,
}

impl Keys {
    fn of(reader: &Reader) -> Result<Self, MirrorError> {
        let first = stream::one(reader, 0)?;
        let Record::Genesis(genesis) = first.record else {
            return Err(MirrorError::Unsigned("a key that its first record names".into()));
        };
        Ok(Self { ledger: first.hash, all: vec![Verifier::log(&genesis.origin, genesis.key)] })
    }

    fn signs(&self, signed: &crate::log::SignedCheckpoint) -> bool {
        self.all.last().is_some_and(|key| signed.is_signed_by(key))
    }

    fn follow(&mut self, reader: &Reader, from: u64) -> Result<(), Gap> {
        stream::each(reader, from, Signatures::Assume, |logged| {
            logged.map(|logged| self.take(logged.index, &logged.record))
        })
    }

    fn take(&mut self, index: u64, record: &Record) {
        let (Record::LogKey(change), Some(old)) = (record, self.all.last()) else { return };
        let earlier: Vec<_> = self.all.iter().map(|verifier| verifier.key).collect();
        if change.check(&self.ledger, index, &earlier).is_ok() {
            self.all.push(Verifier::log(&old.name, change.key));
        }
    }
}
