//! Never signing while behind a published copy or a witness.

use std::path::Path;

use super::{bucket::Bucket, cosign};
use crate::{
    audit::Target,
    log::{CHECKPOINT, SignedCheckpoint, reader::read_checkpoint},
    writer::{Ledger, Progress, Services, WriteError},
};

/// Refuses to go on if a published copy or a witness has records that this folder lacks.
pub(crate) fn check(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    for place in services.config.publish.iter().chain(&services.config.mirrors) {
        match published(place) {
            Ok(Some(theirs)) if !ledger.log.holds(&theirs.checkpoint) => {
                let (size, ours) = (theirs.checkpoint.size, ledger.reader().size());
                return Err(behind(
                    ledger,
                    &format!("{place} has {size} records that are not this copy's {ours}"),
                ));
            }
            Ok(_) => {}
            // A machine that signed the last checkpoint itself may ride out an outage.
            Err(error) if ledger.log.work.join("signed").exists() => {
                progress.problems.push(format!("{place} could not be compared: {error}"))
            }
            Err(error) => {
                return Err(behind(
                    ledger,
                    &format!(
                        "{place} could not be compared ({error}), and this machine has \
                 not signed before"
                    ),
                ));
            }
        }
    }
    let (config, mut signed) = (services.config, ledger.log.signed.clone());
    let asked =
        signed.as_mut().map(|signed| cosign::gather(ledger, signed, services)).transpose()?;
    let (_, silent) = asked.unwrap_or_default();
    let compared = ledger.log.work.join("signed").exists()
        || config.publish.is_some()
        || !config.mirrors.is_empty();
    if !compared && !silent.is_empty() && silent.len() == config.witnesses.len() {
        return Err(behind(
            ledger,
            &format!(
                "no witness answers ({}), and this machine has not signed before",
                silent.join("; ")
            ),
        ));
    }
    progress.problems.extend(silent);
    Ok(progress)
}

pub(crate) fn behind(ledger: &Ledger, why: &str) -> WriteError {
    let folder = ledger.log.folder.display();
    WriteError::Invalid(format!(
        "{why}, so signing could fork the ledger. Catch up first: `foreseal \
         mirror URL-OR-FOLDER {folder}` from a current copy"
    ))
}

/// The checkpoint of a copy, or `None` if nothing is there yet.
fn published(place: &str) -> Result<Option<SignedCheckpoint>, Box<dyn std::error::Error>> {
    if place.starts_with("s3://") {
        return Ok(Bucket::open(place)?.checkpoint()?.map(|(signed, _)| signed));
    }
    if !place.contains("://") && !Path::new(place).join(CHECKPOINT).exists() {
        return Ok(None);
    }
    Ok(Some(read_checkpoint(&*Target::ledger(place)?)?))
}
