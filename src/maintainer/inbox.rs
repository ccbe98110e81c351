//! Taking in the sealed files of a folder, such as one that pull requests add to.

use std::path::Path;

use super::intake;
use crate::{
    entrant::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
    input,
    model::Time,
    record::Receipt,
    store::{Files, Folder, disk},
    writer::{Ledger, Progress, Services, WriteError},
};

/// Takes in each `.json` file of the inbox, and answers in `receipts/` under the same name. A
/// file's own time counts as its arrival, so that a late run turns nobody away.
pub(crate) fn drain(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    let Some(inbox) = &services.config.inbox else { return Ok(progress) };
    if !inbox.is_dir() {
        disk::make_folder(inbox)?;
        progress.problems.push(format!("there was no inbox {}; it is made now", inbox.display()));
    }
    let folder = Folder::open(inbox)?;
    let names = folder.walk("", 1).map_err(|error| WriteError::Invalid(error.to_string()))?;
    for name in names.into_iter().filter(|name| name.to_lowercase().ends_with(".json")) {
        let answer = inbox.join("receipts").join(&name);
        let before = Reply::read(&answer).ok();
        let bytes = folder.read(&name, MAX_SEALED_FILE).map_err(|error| error.to_string());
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
    Ok(progress)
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
