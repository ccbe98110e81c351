//! Taking in the sealed files of a folder, such as one that pull requests add to.

use super::intake;
use crate::{
    entrant::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
    input,
    model::Time,
    record::Receipt,
    store::{Files, Folder, disk},
    writer::{Ledger, Progress, WriteError},
};

/// Takes in each `.json` file of the inbox, and answers in `receipts/` under the same name. A
/// file's own time counts as its arrival, so that a late run turns nobody away.
pub(crate) fn drain(
    ledger: &mut Ledger,
    services: crate::writer::Services,
) -> Result<Progress, WriteError> {
    let (Some(inbox), mut progress) = (&services.config.inbox, Progress::default()) else {
        return Ok(Progress::default());
    };
    if !inbox.is_dir() {
        disk::make_folder(inbox)?;
        progress.problems.push(format!("there was no inbox {}; it is made now", inbox.display()));
    }
    let folder = Folder::open(inbox)?;
    let names = folder.walk("", 1).map_err(|error| WriteError::Invalid(error.to_string()))?;
    for name in names.into_iter().filter(|name| name.to_lowercase().ends_with(".json")) {
        let (path, answer) = (inbox.join(&name), inbox.join("receipts").join(&name));
        let before = Reply::read(&answer).ok();
        let sealed_file = folder
            .read(&name, MAX_SEALED_FILE)
            .map_err(|error| error.to_string())
            .and_then(|bytes| SealedFile::parse(&bytes.unwrap_or_default()));
        let reply = match sealed_file {
            Err(reason) => Reply::refusing(reason),
            Ok(sealed_file)
                if before
                    .as_ref()
                    .is_some_and(|reply| has_answered(ledger, reply, &sealed_file)) =>
            {
                continue;
            }
            Ok(sealed_file) => {
                let written = path
                    .metadata()
                    .and_then(|metadata| metadata.modified())
                    .ok()
                    .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
                let received = written
                    .map_or(Time::MAX, |since| Time::from_unix(since.as_secs() as i64))
                    .min(ledger.now());
                intake::accept(ledger, vec![sealed_file.deliver(received)])?
                    .pop()
                    .unwrap_or_default()
            }
        };
        if before.as_ref() != Some(&reply) {
            disk::write(&answer, &input::json::pretty(&reply))?;
            // A refusal is the entrant's trouble, not the ledger's.
            let Progress { done, problems, .. } = reply.progress(&name);
            progress.done.extend(done.into_iter().chain(problems));
        }
    }
    Ok(progress)
}

/// Whether `reply` already holds a true receipt for all that `sealed_file` holds.
fn has_answered(ledger: &Ledger, reply: &Reply, sealed_file: &SealedFile) -> bool {
    let honoured = |receipt: &Receipt| {
        receipt.submission().filter(|_| {
            ledger.reader().leaf(receipt.index).is_ok_and(|leaf| leaf == receipt.leaf())
        })
    };
    sealed_file.votes.is_empty()
        && reply.receipts.iter().map(honoured).eq(sealed_file.submissions.iter().cloned().map(Some))
}
