//! Taking in the sealed files of a folder, such as one that pull requests add to.

use std::path::Path;

use super::{house, intake, lifecycle};
use crate::{
    entrant::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
    input,
    model::Time,
    record::Receipt,
    store::{Files, Folder, ReadError, disk},
    writer::{Ledger, Progress, Services, WriteError},
};

pub(crate) struct Drained {
    pub(crate) progress: Progress,
    /// All that came before this time could be read. A later lock would shut out the rest.
    pub(crate) whole_until: Time,
}

/// Takes in what house programs have answered, and each `.json` file of the inbox. That is answered
/// in `receipts/` under the same name. A file's own time counts as its arrival, so that a late run
/// turns nobody away.
pub(crate) fn drain(ledger: &mut Ledger, services: Services) -> Result<Drained, WriteError> {
    let mut progress = house::take_in(ledger)?;
    let mut whole_until = Time::MAX;
    let Some(inbox) = &services.config.inbox else {
        return check_none_is_needed(ledger).map(|()| Drained { progress, whole_until });
    };
    let made = prepare(ledger, inbox)?;
    // With a question open, forecasts may be arriving in another folder.
    match ledger.state().head.live.is_empty() {
        true => progress.done.extend(made),
        false => progress.problems.extend(made),
    }
    let folder = Folder::open(inbox)?;
    let names = folder.walk("", 1).map_err(|error| WriteError::Invalid(error.to_string()))?;
    for name in names.into_iter().filter(|name| name.to_lowercase().ends_with(".json")) {
        let answer = inbox.join("receipts").join(&name);
        let before = Reply::read(&answer).ok();
        let bytes = match folder.read(&name, MAX_SEALED_FILE) {
            // That is the operator's trouble, not the entrant's.
            Err(ReadError::Disk(error)) => {
                progress.problems.push(format!("{name} is not taken in: {error}"));
                whole_until = whole_until.min(modified(&inbox.join(&name)).unwrap_or(Time::MIN));
                continue;
            }
            read => read.map_err(|error| error.to_string()),
        };
        let reply = match bytes.and_then(|bytes| SealedFile::parse(&bytes.unwrap_or_default())) {
            Err(reason) => Reply::refusing(reason),
            Ok(file) if before.as_ref().is_some_and(|old| has_answered(ledger, old, &file)) => {
                continue;
            }
            Ok(file) => {
                let arrived = modified(&inbox.join(&name)).unwrap_or(Time::MAX).min(ledger.now());
                intake::accept(ledger, vec![file.deliver(arrived)])?.pop().unwrap_or_default()
            }
        };
        let told = reply.progress(&name);
        let reply = reply.after(before.as_ref());
        if before.as_ref() == Some(&reply) {
            continue;
        }
        match disk::write(&answer, &input::json::pretty(&reply)) {
            // A refusal is the entrant's trouble, not the ledger's.
            Ok(()) => progress.done.extend(told.done.into_iter().chain(told.problems)),
            Err(error) => progress
                .problems
                .push(format!("{name} is taken in, but its answer cannot be written: {error}")),
        }
    }
    Ok(Drained { progress, whole_until })
}

/// A command that was given no settings must not lock out what waits in the inbox of `tick`.
fn check_none_is_needed(ledger: &mut Ledger) -> Result<(), WriteError> {
    let now = ledger.now();
    if ledger.memory.has_inbox && lifecycle::has_lock(ledger, ..=now)? {
        return Err(WriteError::Invalid(
            "a lock is due, and this run names no inbox, though the last tick had one. Forecasts \
             may be waiting there, so run `foreseal tick` as it usually runs"
                .into(),
        ));
    }
    Ok(())
}

/// Makes a first inbox, and says so. An inbox in use holds at least `receipts/`. So if one may have
/// been in use, a missing or empty one is more likely mistyped or not mounted.
fn prepare(ledger: &mut Ledger, inbox: &Path) -> Result<Option<String>, WriteError> {
    let path = inbox.display();
    let is_there = inbox.is_dir();
    let is_empty = !is_there || disk::list(inbox)?.is_empty();
    // Only the machine that made the ledger knows that no inbox was in use for the open questions.
    let locks_by = if ledger.memory.is_original { ledger.now() } else { Time::MAX };
    if is_empty && (ledger.memory.has_inbox || lifecycle::has_lock(ledger, ..=locks_by)?) {
        return Err(WriteError::Invalid(format!(
            "the inbox {path} is missing or has been emptied; mount it, correct the settings, or \
             make the folder {}",
            inbox.join("receipts").display()
        )));
    }
    if !ledger.memory.has_inbox {
        let is_marked = disk::make_folder(&inbox.join("receipts")).is_ok();
        ledger.memory.has_inbox = is_marked || !is_empty;
    }
    Ok((!is_there && inbox.is_dir()).then(|| format!("there was no inbox {path}; it is made now")))
}

/// Whether `reply` already holds a true receipt for all that `file` holds.
fn has_answered(ledger: &Ledger, reply: &Reply, file: &SealedFile) -> bool {
    let honoured = |receipt: &Receipt| {
        receipt.submission().filter(|_| {
            ledger.reader().leaf(receipt.index).is_ok_and(|leaf| leaf == receipt.leaf())
        })
    };
    // Those of the file's earlier versions come first.
    let newest = &reply.receipts[reply.receipts.len().saturating_sub(file.submissions.len())..];
    file.votes.is_empty()
        && reply.refused.is_empty()
        && newest.iter().map(honoured).eq(file.submissions.iter().cloned().map(Some))
}

fn modified(path: &Path) -> Option<Time> {
    let since =
        path.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(Time::from_unix(since.as_secs().try_into().ok()?))
}
