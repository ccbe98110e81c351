//! Working with snapshots that are already logged: another observer's, takedowns and comparisons.

use std::collections::BTreeMap;

use crate::{
    log::Reader,
    model::{Answer, text::count},
    record::{
        Method, Record, Storage, Takedown,
        stream::{self, Signatures},
    },
    source::{Source, extract::Window},
    store::{disk, object},
    writer::{Ledger, Opened, Progress, WriteError},
};

/// Copies the live snapshots that another ledger's operator signed, of sources that both watch.
pub(crate) fn add_observer(ledger: &mut Ledger, theirs: &Opened) -> Result<Progress, WriteError> {
    let mut defined = BTreeMap::new();
    let mut seen = BTreeMap::new();
    let mut added = 0_u64;
    stream::each(&theirs.reader, 0, Signatures::Check, |logged| {
        let snapshot = match logged.map_err(crate::writer::state_cache::CacheError::from)?.record {
            Record::Source(source) => {
                defined.insert(source.id.clone(), *source);
                return Ok(());
            }
            Record::Snapshot(snapshot) => snapshot,
            _ => return Ok(()),
        };
        let (poll, observer) = (&snapshot.poll, snapshot.observer);
        ledger.cache.recall_source(&poll.source)?;
        let ours = ledger.state().sources.get(&poll.source).filter(|archive| {
            defined.get(&poll.source).is_some_and(|theirs| is_same(theirs, &archive.source))
        });
        let independent = ledger.state().head.log_keys.iter().all(|(_, key)| *key != observer)
            && poll.method == Method::Live;
        let Some(archive) = ours.filter(|_| independent) else { return Ok(()) };
        let known = *seen
            .entry((poll.source.clone(), observer))
            .or_insert(archive.observers.get(&observer).and_then(|track| track.last_poll));
        // Their bytes would be published here, which a private source or a takedown forbids.
        let forbidden = poll.storage == Storage::Private
            || archive.source.private
            || poll
                .body
                .is_some_and(|body| ledger.state().head.takedowns.contains_key(&body.sha256));
        if forbidden
            || poll.fetched > ledger.now()
            || known.is_some_and(|known| poll.fetched <= known)
        {
            return Ok(());
        }
        if let Some(object) = poll.body.filter(|_| poll.storage == Storage::Public) {
            let Ok(bytes) = object.load(&*theirs.reader.files) else { return Ok(()) };
            ledger.put(&bytes)?;
        }
        added += 1;
        ledger.append(*snapshot)
    })?;
    Ok(Progress::did(format!(
        "added {} of sources that are not private, and have the same id, URLs, follow and pages",
        count(added, "snapshot")
    )))
}

/// Headers may differ, since each observer has secrets and a name of their own.
fn is_same(theirs: &Source, ours: &Source) -> bool {
    Source { headers: ours.headers.clone(), ..theirs.clone() }.fetches_like(ours)
}

/// Logs that a snapshot's body is removed, and moves it out of the published folder.
pub(crate) fn take_down(
    ledger: &mut Ledger,
    index: u64,
    reason: &str,
) -> Result<Progress, WriteError> {
    let logged = stream::one(ledger.reader(), index)
        .map_err(crate::writer::state_cache::CacheError::from)?;
    let body = match &logged.record {
        Record::Snapshot(snapshot) => snapshot.poll.body,
        Record::Resolution(resolution) => resolution.document,
        _ => None,
    };
    let body = body.ok_or_else(|| {
        WriteError::Invalid(format!(
            "record {index} is not a snapshot with a body, or an answer with a document"
        ))
    })?;
    if let Ok(bytes) = body.load(&*ledger.reader().files) {
        ledger.keep_private(&body.sha256.to_string(), &bytes)?;
    }
    if !ledger.state().head.takedowns.contains_key(&body.sha256) {
        ledger.append(Takedown { body: body.sha256, reason: reason.into() })?;
        ledger.commit()?;
    }
    disk::remove(&ledger.log.folder.join(object::path(&body.sha256)))?;
    Ok(Progress::did(format!(
        "took down {}; a copy is in {}",
        body.sha256,
        ledger.private("").display()
    )))
}

/// What the snapshot in record `index` says by itself, read by the extractor that was then in force.
pub(crate) fn values(
    reader: &Reader,
    index: u64,
) -> Result<BTreeMap<String, Answer>, Box<dyn std::error::Error>> {
    let Record::Snapshot(snapshot) = stream::one(reader, index)?.record else {
        return Err("it is not a snapshot".into());
    };
    let mut defined = None;
    stream::each(reader, 0, Signatures::Assume, |logged| {
        logged.map(|logged| match logged.record {
            Record::Source(source) if logged.index < index && source.id == snapshot.poll.source => {
                defined = Some(source)
            }
            _ => {}
        })
    })?;
    let source = defined.ok_or("its source is not defined")?;
    let body = snapshot.poll.body.ok_or("the poll failed")?;
    let body =
        body.load(&*reader.files).map_err(|error| format!("its body is not stored: {error}"))?;
    let reading = source.read(&body, snapshot.poll.day(&source))?;
    let figures = Window::default().add(source.extract.as_ref(), reading)?;
    Ok(figures.into_iter().map(|(period, figure)| (period, figure.answer)).collect())
}
