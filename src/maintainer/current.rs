//! Never signing unless this folder is the newest copy of the ledger, as far as that can be shown.

use std::{path::Path, sync::Arc};

use super::{bucket::Bucket, cosign};
use crate::{
    log::{CHECKPOINT, LogError, SignedCheckpoint, reader::read_checkpoint},
    net::Network,
    remote::Site,
    store::Folder,
    writer::{Ledger, Progress, Services, WriteError},
};

/// Refuses to go on if a published copy or a witness has records that this folder lacks. The
/// ledger takes no record while its published copy is absent. The problems are those of the copies and witnesses that could not be asked.
pub(crate) fn check(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let config = services.config;
    let mut progress = Progress::default();
    if let Some(place) = &config.publish {
        progress.absorb(compare_published(ledger, place)?);
    }
    for place in &config.mirrors {
        progress.absorb(match checkpoint_at(place) {
            Ok(Some(theirs)) => compare(ledger, place, &theirs)?,
            Ok(None) => ride_out(ledger, place, &"it has no checkpoint")?,
            Err(error) => ride_out(ledger, place, &error)?,
        });
    }
    let silent = cosign::compare(ledger, services)?;
    let is_compared = ledger.log.has_signed_here()
        || ledger.is_witnessed
        || config.publish.is_some()
        || !config.mirrors.is_empty();
    if !is_compared && !silent.is_empty() {
        let silent = silent.join("; ");
        let why = format!("no witness answers ({silent}), and this machine has not signed before");
        return Err(behind(ledger, &why));
    }
    progress.problems.extend(silent);
    Ok(progress)
}

pub(super) fn behind(ledger: &Ledger, why: &str) -> WriteError {
    let folder = ledger.log.folder.display();
    WriteError::NotCurrent(format!(
        "{why}, so signing could fork the ledger. Catch up first: `foreseal mirror URL-OR-FOLDER \
         {folder}` from a current copy"
    ))
}

/// An empty place looks just like a volume that is not mounted. Only the machine that has signed
/// the ledger so far can know that nothing was ever published.
fn compare_published(ledger: &mut Ledger, place: &str) -> Result<Progress, WriteError> {
    ledger.absent_copy = None;
    match checkpoint_at(place) {
        Ok(Some(theirs)) => {
            ledger.memory.has_published = true;
            compare(ledger, place, &theirs)
        }
        Ok(None) if ledger.log.has_signed_here() && !ledger.memory.has_published => {
            Ok(Progress::default())
        }
        Ok(None) => {
            ledger.absent_copy = Some(place.into());
            Ok(Progress::default())
        }
        Err(error) => ride_out(ledger, place, &error),
    }
}

fn compare(
    ledger: &Ledger,
    place: &str,
    theirs: &SignedCheckpoint,
) -> Result<Progress, WriteError> {
    if ledger.log.holds(&theirs.checkpoint) {
        return Ok(Progress::default());
    }
    let size = theirs.checkpoint.size;
    let ours = ledger.reader().size();
    Err(behind(ledger, &format!("{place} has {size} records that are not this copy's {ours}")))
}

/// A machine that signed the last checkpoint itself may go on through an outage.
fn ride_out(
    ledger: &Ledger,
    place: &str,
    why: &dyn std::fmt::Display,
) -> Result<Progress, WriteError> {
    if ledger.log.has_signed_here() {
        return Ok(Progress::problem(format!("{place} could not be compared: {why}")));
    }
    let why =
        format!("{place} could not be compared ({why}), and this machine has not signed before");
    Err(behind(ledger, &why))
}

/// The checkpoint of a copy, or `None` if nothing is there.
fn checkpoint_at(place: &str) -> Result<Option<SignedCheckpoint>, Box<dyn std::error::Error>> {
    let read = if place.starts_with("s3://") {
        return Ok(Bucket::open(place)?.checkpoint()?.map(|(signed, _)| signed));
    } else if place.contains("://") {
        read_checkpoint(&Site::new(place, Arc::new(Network::default())).in_a_hurry())
    } else if Path::new(place).join(CHECKPOINT).exists() {
        read_checkpoint(&Folder::open(Path::new(place))?)
    } else {
        return Ok(None);
    };
    match read {
        Err(LogError::Missing(_)) => Ok(None),
        read => Ok(Some(read?)),
    }
}
