//! Logging what sources say: live polls, bytes fetched another way, and other observers' snapshots.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use crate::{
    fetch::{self, Outcome},
    model::{
        Hash, Id, Time,
        text::{count, excerpt},
    },
    net::Http,
    record::{
        Method, Poll, Record, Snapshot, Source, Storage, Takedown,
        stream::{self, Signatures},
    },
    season::archive::Reading,
    store::{
        Object, disk,
        object::{self, MAX_OBJECT},
    },
    writer::{Ledger, Opened, Progress, WriteError},
};

/// Sources polled at a time, so that one that hangs holds up few others.
const AT_ONCE: usize = 8;

/// Logs each source that is new or has changed.
pub(crate) fn define_sources(
    ledger: &mut Ledger,
    sources: &[Source],
) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    for source in sources {
        ledger.cache.recall_source(&source.id)?;
        match ledger.state().sources.get(&source.id) {
            Some(archive) if archive.source == *source => continue,
            Some(archive) if archive.waiting > 0 => {
                let waiting = count(archive.waiting, "frozen question");
                progress.done.push(format!(
                    "{}: redefined; an audit will show this on the {waiting} that it serves",
                    source.id
                ));
            }
            Some(_) => progress.done.push(format!("{}: redefined", source.id)),
            None => {}
        }
        ledger.append(source.clone())?;
    }
    Ok(progress)
}

/// The sources of the answers and the prices that unresolved questions need.
pub(crate) fn awaited_sources(ledger: &mut Ledger) -> Result<BTreeSet<Id>, WriteError> {
    let live = ledger.cache.live()?;
    let states = live.iter().filter_map(|id| ledger.state().questions.get(id));
    let unresolved = states.filter(|state| state.resolution.is_none());
    let feeds =
        unresolved.flat_map(|state| state.question.feed().into_iter().chain(&state.question.price));
    Ok(feeds.map(|feed| feed.source.clone()).collect())
}

/// Polls each source once, committing as it goes.
pub(crate) fn poll(
    ledger: &mut Ledger,
    sources: &[Id],
    http: &dyn Http,
) -> Result<Progress, WriteError> {
    let (mut progress, bar) =
        (Progress::default(), crate::progress::bar(sources.len() as u64, "sources"));
    for batch in sources.chunks(AT_ONCE) {
        batch.iter().try_for_each(|id| ledger.cache.recall_source(id))?;
        let (now, archives) =
            (ledger.now(), batch.iter().filter_map(|id| ledger.state().sources.get(id)));
        let polled: Vec<(Id, Option<Object>, fetch::Poll)> = std::thread::scope(|scope| {
            let start = |archive: &'_ crate::season::Archive| {
                let (mut source, validators) =
                    (archive.source.clone(), archive.own.validators.clone());
                source.limits.max_bytes = source.limits.max_bytes.min(MAX_OBJECT);
                let last = archive.own.last_read.map(|(object, _)| object);
                scope.spawn(move || {
                    (
                        source.id.clone(),
                        last,
                        fetch::poll(
                            http,
                            &source,
                            now,
                            validators.as_ref().filter(|_| last.is_some()),
                            &environment,
                        ),
                    )
                })
            };
            archives
                .map(start)
                .collect::<Vec<_>>()
                .into_iter()
                .filter_map(|thread| thread.join().ok())
                .collect()
        });
        for (source, last, fetch::Poll { url, status, headers, outcome }) in polled {
            // The time is when the reply had come, since that is when the value was surely out.
            let mut poll =
                Poll { url, status, headers, ..blank(source, ledger.now(), Method::Live) };
            let mut body = None;
            match outcome {
                Outcome::Body(bytes) => body = Some(bytes),
                Outcome::NotModified => poll.body = last,
                Outcome::Failed(error) => poll.error = Some(excerpt(&error, 300)),
            }
            progress.absorb(log_poll(ledger, poll, body.as_deref())?);
        }
        ledger.commit()?;
        bar.inc(batch.len() as u64);
    }
    Ok(progress)
}

/// Logs a file as a source's present content, marked as not fetched live.
pub(crate) fn log_file(
    ledger: &mut Ledger,
    source: &Source,
    path: &Path,
) -> Result<Progress, WriteError> {
    let label = path.file_name().map(|name| name.to_string_lossy().into_owned());
    let poll = Poll {
        label,
        url: source.url.clone(),
        ..blank(source.id.clone(), ledger.now(), Method::File)
    };
    log_supplied(ledger, source, poll, &disk::read(path, MAX_OBJECT)?)
}

/// Logs the versions of a file in a git repository that are newer than the last backfill.
pub(crate) fn backfill(
    ledger: &mut Ledger,
    source: &Source,
    repository: &Path,
    file: &Path,
) -> Result<Progress, WriteError> {
    let failed = |error| WriteError::Invalid(format!("{}: {error}", repository.display()));
    let track = ledger.state().sources.get(&source.id).map(|archive| &archive.backfill);
    let (mut time, mut resume) =
        track.map_or((None, None), |track| (track.last_poll, track.last_label.clone()));
    let mut progress = Progress::default();
    for version in fetch::git_history(repository, file).map_err(failed)? {
        let version = version.map_err(failed)?;
        let label = format!("git commit {}", version.commit);
        if resume.is_some() && time.is_some_and(|time| version.time <= time) {
            resume.take_if(|last| *last == label);
            continue;
        }
        // Commit dates may run backwards, and the order of the commits is what is certain.
        (time, resume) = (time.max(Some(version.time.min(ledger.now()))), None);
        let poll = Poll {
            label: Some(label),
            url: source.url.clone(),
            ..blank(source.id.clone(), time.unwrap_or_default(), Method::Backfill)
        };
        progress.absorb(log_supplied(ledger, source, poll, &version.body)?);
    }
    Ok(progress)
}

/// Copies the live snapshots that another ledger's operator signed, of sources that both watch.
pub(crate) fn add_observer(ledger: &mut Ledger, theirs: &Opened) -> Result<Progress, WriteError> {
    let (mut urls, mut added, mut seen) = (BTreeMap::new(), 0_u64, BTreeMap::new());
    stream::each(&theirs.reader, 0, Signatures::Check, |logged| {
        let snapshot = match logged.map_err(crate::writer::state_cache::CacheError::from)?.record {
            Record::Source(source) => {
                urls.insert(source.id, source.url);
                return Ok(());
            }
            Record::Snapshot(snapshot) => snapshot,
            _ => return Ok(()),
        };
        let (poll, observer) = (&snapshot.poll, snapshot.observer);
        ledger.cache.recall_source(&poll.source)?;
        let ours = ledger
            .state()
            .sources
            .get(&poll.source)
            .filter(|archive| urls.get(&poll.source) == Some(&archive.source.url));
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
        "added {} of sources with the same id and URL",
        count(added, "snapshot")
    )))
}

/// Logs that a snapshot's body is removed, and moves it out of the published folder.
pub(crate) fn take_down(
    ledger: &mut Ledger,
    index: u64,
    reason: &str,
) -> Result<Progress, WriteError> {
    let logged = stream::one(ledger.reader(), index)
        .map_err(crate::writer::state_cache::CacheError::from)?;
    let body =
        if let Record::Snapshot(snapshot) = &logged.record { snapshot.poll.body } else { None };
    let body = body.ok_or_else(|| {
        WriteError::Invalid(format!("record {index} is not a snapshot with a body"))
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

fn log_supplied(
    ledger: &mut Ledger,
    source: &Source,
    poll: Poll,
    body: &[u8],
) -> Result<Progress, WriteError> {
    if fetch::echoes_secret(source, body, &environment) {
        return Err(WriteError::Invalid(format!(
            "{}: the bytes hold one of the source's secrets, so nothing was logged",
            source.id
        )));
    }
    log_poll(ledger, poll, Some(body))
}

pub(crate) fn log_poll(
    ledger: &mut Ledger,
    mut poll: Poll,
    body: Option<&[u8]>,
) -> Result<Progress, WriteError> {
    if let Some(body) = body {
        let object = Object::of(body);
        (poll.body, poll.storage) = (Some(object), storage(ledger, &poll, &object, body));
        match poll.storage {
            Storage::Public => _ = ledger.put(body)?,
            Storage::Private => ledger.keep_private(&object.sha256.to_string(), body)?,
            Storage::None => {}
        }
    }
    let source = poll.source.clone();
    let line = format!("{source}: record {}", ledger.next());
    let error = poll.error.clone().unwrap_or_default();
    let mut progress = Progress::default();
    match ledger.admit(Snapshot::sign(poll, &ledger.key).into(), true, body)? {
        Some(Reading::Read { new, revised }) => {
            let lines = if new + revised > 0 { &mut progress.done } else { &mut progress.routine };
            lines.push(format!("{line}, {}, {revised} revised", count(new, "new period")));
        }
        // A problem names no record, so that `tick` knows it again.
        Some(Reading::Unreadable(why)) => {
            let why = why_unreadable(ledger, &source, body).unwrap_or(why);
            progress.problems.push(format!("{source}: kept and not readable: {why}"))
        }
        Some(Reading::Failed) => progress.problems.push(format!("{source}: failed: {error}")),
        _ => progress.routine.push(format!("{line}, unchanged")),
    }
    Ok(progress)
}

/// The state does not remember why a body was unreadable, so one that comes again is read again.
fn why_unreadable(ledger: &Ledger, source: &Id, body: Option<&[u8]>) -> Option<String> {
    let archive = ledger.state().sources.get(source)?;
    let stored = || archive.own.last_read?.0.load(&*ledger.reader().files).ok();
    let body = body.map(<[u8]>::to_vec).or_else(stored)?;
    Some(archive.source.extract.read(&body).err()?.to_string())
}

/// A body is kept unless it is the last one again, or reads the same while no question waits.
fn storage(ledger: &Ledger, poll: &Poll, object: &Object, body: &[u8]) -> Storage {
    let Some(archive) = ledger.state().sources.get(&poll.source) else { return Storage::None };
    let last = archive.track(None, poll.method).and_then(|track| track.last_read);
    // A live body that reads like a file is still news to the live track.
    let follows_file = poll.method == Method::Live && archive.live().last_read != last;
    let reads_alike = |digest: Hash| {
        archive.waiting == 0
            && !follows_file
            && archive.source.extract.read(body).is_ok_and(|reading| reading.digest() == digest)
    };
    match last {
        Some((last, digest)) if last == *object || digest.is_some_and(reads_alike) => Storage::None,
        _ if archive.source.private
            || ledger.state().head.takedowns.contains_key(&object.sha256) =>
        {
            Storage::Private
        }
        _ => Storage::Public,
    }
}

/// A poll that has yet to be given its URL and its outcome.
pub(crate) fn blank(source: Id, fetched: Time, method: Method) -> Poll {
    Poll {
        source,
        url: String::new(),
        fetched,
        method,
        label: None,
        status: None,
        headers: BTreeMap::new(),
        body: None,
        storage: Storage::None,
        error: None,
    }
}

fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// What the snapshot in record `index` says by itself, read by the extractor that was then in force.
pub(crate) fn values(
    reader: &crate::log::Reader,
    index: u64,
) -> Result<BTreeMap<String, crate::model::Answer>, Box<dyn std::error::Error>> {
    let Record::Snapshot(snapshot) = stream::one(reader, index)?.record else {
        return Err("it is not a snapshot".into());
    };
    let mut extractor = None;
    stream::each(reader, 0, Signatures::Assume, |logged| {
        logged.map(|logged| match logged.record {
            Record::Source(source) if logged.index < index && source.id == snapshot.poll.source => {
                extractor = Some(source.extract)
            }
            _ => {}
        })
    })?;
    let (extractor, body) = (
        extractor.ok_or("its source is not defined")?,
        snapshot.poll.body.ok_or("the poll failed")?,
    );
    let body =
        body.load(&*reader.files).map_err(|error| format!("its body is not stored: {error}"))?;
    Ok(crate::extract::Window::default().add(&extractor, extractor.read(&body)?)?)
}
