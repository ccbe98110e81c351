//! Logging what sources say: live polls, missed days, and bytes that were fetched another way.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{
    history,
    schedule::{self, Missing},
};
use crate::{
    fetch::{self, Outcome, Schedule},
    model::{
        Date, Hash, Id, Time,
        text::{count, excerpt},
        time::DAY,
    },
    net::Http,
    record::{Method, Poll, Snapshot, Storage},
    season::{Archive, archive::Reading},
    source::{Source, upgrade},
    store::{Object, disk, object::MAX_OBJECT},
    writer::{Ledger, Progress, WriteError},
};

/// Sources polled at a time, so that one that hangs holds up few others.
const AT_ONCE: usize = 8;

/// Logs each source that is new or has changed.
pub(crate) fn define_sources<'a>(
    ledger: &mut Ledger,
    sources: impl IntoIterator<Item = &'a Source>,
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
        progress.absorb(renew_histories(ledger, &source.id)?);
    }
    Ok(progress)
}

/// The sources of the answers and the prices that unresolved questions need.
pub(crate) fn awaited_sources(ledger: &mut Ledger) -> Result<BTreeSet<Id>, WriteError> {
    let live = ledger.cache.live()?;
    let states = live.iter().filter_map(|id| ledger.state().questions.get(id));
    let unresolved = states.filter(|state| state.resolution.is_none());
    Ok(unresolved.flat_map(|state| state.question.sources()).cloned().collect())
}

/// Polls each source, and then the days that it has missed. In this order a page that reaches back
/// gives its values live, and the missed days add only what it lacks. Only a day whose question that
/// poll would annul comes first.
pub(crate) fn poll_and_catch_up(
    ledger: &mut Ledger,
    sources: &[(Id, Schedule)],
    http: &dyn Http,
) -> Result<Progress, WriteError> {
    let ids: Vec<Id> = sources.iter().map(|(id, _)| id.clone()).collect();
    let mut progress = Progress::default();
    for (id, schedule) in sources {
        progress.absorb(catch_up(ledger, id, *schedule, |day| day.is_urgent, http)?);
    }
    progress.absorb(poll(ledger, &ids, http)?);
    for (id, schedule) in sources {
        progress.absorb(catch_up(ledger, id, *schedule, |_| true, http)?);
    }
    Ok(progress)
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
                let source = within_an_object(&archive.source);
                let validators = archive.own.validators.clone();
                let last = archive.own.last_read.map(|(object, _)| object);
                scope.spawn(move || {
                    (
                        source.id.clone(),
                        last,
                        fetch::poll(
                            http,
                            &source,
                            now.date(),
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
        for (source, last, fetched) in polled {
            progress.absorb(log_fetched(ledger, source, Method::Live, fetched, last)?);
        }
        ledger.commit()?;
        bar.inc(batch.len() as u64);
    }
    Ok(progress)
}

/// Fetches the days of a dated URL that were missed. One that is not to be had is no problem of this
/// run, since many sources have none for a weekend. `status` says when a question needs it.
fn catch_up(
    ledger: &mut Ledger,
    id: &Id,
    schedule: Schedule,
    is_wanted: fn(&Missing) -> bool,
    http: &dyn Http,
) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    ledger.cache.recall_source(id)?;
    let Some(archive) = ledger.state().sources.get(id) else { return Ok(progress) };
    let source = within_an_object(&archive.source);
    if !source.is_dated() {
        return Ok(progress);
    }
    ledger.cache.live()?;
    let state = ledger.state();
    let days = schedule::to_catch_up(state, &state.sources[id], schedule, ledger.now());
    for day in days.into_iter().filter(is_wanted) {
        let fetched = fetch::poll(http, &source, day.due, None, &environment);
        let is_silent = fetched.status.is_none();
        // The oldest day can pass out of reach while it is being fetched.
        if source.day_of(&fetched.url, ledger.now().plus(60)).is_some() {
            progress
                .absorb(log_fetched(ledger, id.clone(), Method::CatchUp, fetched, None)?.patient());
            ledger.commit()?;
        }
        if is_silent {
            break;
        }
    }
    Ok(progress)
}

fn within_an_object(source: &Source) -> Source {
    let mut source = source.clone();
    source.limits.max_bytes = source.limits.max_bytes.min(MAX_OBJECT);
    source
}

/// `last` is the body that a "not modified" stands for.
fn log_fetched(
    ledger: &mut Ledger,
    source: Id,
    method: Method,
    fetched: fetch::Poll,
    last: Option<Object>,
) -> Result<Progress, WriteError> {
    let warning = fetched.warning().map(|warning| format!("{source}: {warning}"));
    let fetch::Poll { url, status, headers, outcome, .. } = fetched;
    // The time is when the reply had come, since that is when the value was surely out.
    let mut poll = Poll { url, status, headers, ..blank(source, ledger.now(), method) };
    let mut body = None;
    match outcome {
        Outcome::Body(bytes) => body = Some(bytes),
        Outcome::NotModified => poll.body = last,
        Outcome::Failed(error) => poll.error = Some(excerpt(&error, 300)),
    }
    let mut progress = log_poll(ledger, poll, body.as_deref())?;
    progress.skipped.extend(warning);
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
    let id = poll.source.clone();
    let archive = ledger.state().sources.get(&id);
    let day = archive.and_then(|archive| poll.day(&archive.source));
    let is_document = archive.is_some_and(|archive| archive.source.is_document());
    let is_of_markets = archive.is_some_and(|archive| archive.source.markets.is_some());
    let name = match archive.zip(day).filter(|_| poll.method == Method::CatchUp) {
        Some((archive, day)) => format!("{id}, missed day {}", archive.source.day_named_on(day)),
        None => id.to_string(),
    };
    let is_first = |archive: &&Archive| {
        archive.track(None, poll.method).is_some_and(|track| track.last_read.is_none())
    };
    let difference = archive
        .filter(is_first)
        .zip(body)
        .and_then(|(archive, body)| upgrade::difference(&archive.source, body, day));
    difference.iter().for_each(|difference| crate::progress::warn(&format!("{id}: {difference}")));

    // A day's page often comes some hours into the day.
    let was_just_read = |archive: &Archive| {
        archive.own.polls.last().is_some_and(|last| poll.fetched.since(last.time) < 2 * DAY)
    };
    let is_not_out = poll.status == Some(404)
        && poll.method == Method::Live
        && archive.is_some_and(|archive| archive.source.is_dated() && was_just_read(archive));
    let line = format!("{name}: record {}", ledger.next());
    let error = poll.error.clone().unwrap_or_default();
    let mut progress = Progress::default();
    let reading = ledger.admit(Snapshot::sign(poll, &ledger.key).into(), true, body)?;
    let has_news = matches!(reading, Some(Reading::Read { new, revised }) if new + revised > 0);
    match reading {
        // Prices move all the time.
        Some(Reading::Read { .. }) if is_of_markets => {
            progress.routine.push(format!("{line}, read"))
        }
        Some(Reading::Read { .. }) if is_document && has_news => {
            progress.done.push(format!("{line}, a new version of the document"))
        }
        Some(Reading::Read { new, revised }) if !is_document => {
            let lines = if has_news { &mut progress.done } else { &mut progress.routine };
            lines.push(format!("{line}, {}, {revised} revised", count(new, "new period")));
        }
        // A problem names no record, so that `tick` knows it again.
        Some(Reading::Unreadable(why)) => {
            let why = why_unreadable(ledger, &id, body, day).unwrap_or(why);
            progress.problems.push(format!("{name}: kept and not readable: {why}"))
        }
        Some(Reading::Failed) if is_not_out => {
            progress.waiting.push(format!("{name}: today's page is not there yet"))
        }
        Some(Reading::Failed) => progress.problems.push(format!("{name}: failed: {error}")),
        _ => progress.routine.push(format!("{line}, unchanged")),
    }
    if has_news && !is_of_markets {
        progress.absorb(renew_histories(ledger, &id)?);
    }
    Ok(progress)
}

/// In the commit that changes a source's values, so that no entrant sees an older history.
fn renew_histories(ledger: &mut Ledger, source: &Id) -> Result<Progress, WriteError> {
    match ledger.state().sources.get(source) {
        Some(archive) if archive.waiting > 0 => history::renew(ledger),
        _ => Ok(Progress::default()),
    }
}

/// The state does not remember why a body was unreadable, so one that comes again is read again.
fn why_unreadable(
    ledger: &Ledger,
    source: &Id,
    body: Option<&[u8]>,
    day: Option<Date>,
) -> Option<String> {
    let archive = ledger.state().sources.get(source)?;
    let stored = || archive.own.last_read?.0.load(&*ledger.reader().files).ok();
    let body = body.map(<[u8]>::to_vec).or_else(stored)?;
    Some(archive.source.read(&body, day).err()?.to_string())
}

/// A body is kept unless it is the last one again, or reads the same while no question waits. A
/// listing states no values, and is evidence all the same.
fn storage(ledger: &Ledger, poll: &Poll, object: &Object, body: &[u8]) -> Storage {
    let Some(archive) = ledger.state().sources.get(&poll.source) else { return Storage::None };
    // A missed day's page is no sequel to the last one.
    let track = archive.track(None, poll.method).filter(|_| poll.method != Method::CatchUp);
    let last = track.and_then(|track| track.last_read);
    // A live body that reads like a file is still news to the live track.
    let follows_file = poll.method == Method::Live && archive.live().last_read != last;
    let reads_alike = |digest: Hash| {
        archive.waiting == 0
            && !follows_file
            && !archive.source.is_listing()
            && archive
                .source
                .read(body, poll.day(&archive.source))
                .is_ok_and(|reading| reading.digest() == digest)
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
