//! One step taken by hand, with the same care as `tick` takes.

use std::{
    ops::Bound::{Excluded, Included},
    path::{Path, PathBuf},
};

use super::{
    alert,
    clock_check::{self, Caller},
    cosign, current, inbox, intake, lifecycle,
};
use crate::{
    entrant::sealed_file::{Reply, SealedFile},
    model::Time,
    writer::{Ledger, Opened, Pace, Progress, Services, WriteError},
};

/// Checks that the ledger is current and the clock sound, and then takes `step` and commits it. A
/// step that fails leaves nothing behind.
pub(crate) fn write(
    mut ledger: Ledger,
    services: Services,
    caller: Caller,
    step: impl FnOnce(&mut Ledger, Services) -> Result<Progress, WriteError>,
) -> Result<Progress, WriteError> {
    let checked_step = |ledger: &mut Ledger| {
        clock_check::check(ledger, services, caller)?;
        let outages = current::check(ledger, services)?.problems;
        outages.iter().for_each(|outage| crate::progress::warn(outage));
        if ledger.absent_copy.is_none() {
            ledger.memory.refusal = None;
        }
        step(ledger, services)
    };
    let error = match checked_step(&mut ledger) {
        Ok(progress) => return ledger.save().map(|()| progress),
        Err(error) => error,
    };
    if error.stops_the_writer() {
        alert::note_refusal(&ledger.log.folder, &error, ledger.now());
    }
    ledger.abandon();
    Err(error)
}

/// A step whose records show that there is one history only once the witnesses have seen them.
pub(crate) fn cosigned(
    step: impl FnOnce(&mut Ledger) -> Result<Progress, WriteError>,
) -> impl FnOnce(&mut Ledger, Services) -> Result<Progress, WriteError> {
    |ledger, services| {
        let mut progress = step(ledger)?;
        progress.absorb(cosign::keep(ledger, services, Pace::Now)?);
        Ok(progress)
    }
}

/// For a step that may make a manifest, which must hold all that came in time. `step` is told the
/// time up to which that is so. What the inbox held stays logged if the step is refused, so it is
/// told of in `drained`.
pub(crate) fn after_inbox<'a>(
    drained: &'a mut Progress,
    step: impl FnOnce(&mut Ledger, Time) -> Result<Progress, WriteError> + 'a,
) -> impl FnOnce(&mut Ledger, Services) -> Result<Progress, WriteError> + 'a {
    |ledger, services| {
        let taken_in = ledger.now();
        let inbox::Drained { progress, whole_until } = inbox::drain(ledger, services)?;
        *drained = progress;
        let due_since = (Excluded(whole_until), Included(ledger.now()));
        if lifecycle::has_lock(ledger, due_since)? {
            let why = "a lock is due, and it would shut out the files that cannot be read";
            return Err(WriteError::Invalid(why.into()));
        }
        let progress = cosigned(|ledger| step(ledger, taken_in))(ledger, services)?;
        drained.absorb(progress);
        Ok(std::mem::take(drained))
    }
}

/// Logs sealed files, and writes the receipts beside each. `saved` is told where.
pub(crate) fn accept(
    ledger: &mut Ledger,
    paths: &[PathBuf],
    saved: impl Fn(&Path),
) -> Result<Progress, WriteError> {
    let now = ledger.now();
    let deliver = |path: &PathBuf| SealedFile::read(path).map(|file| file.deliver(now));
    let deliveries = paths.iter().map(deliver).collect::<Result<_, _>>()?;
    let mut progress = Progress::default();
    for (path, reply) in paths.iter().zip(intake::accept(ledger, deliveries)?) {
        progress.absorb(reply.progress(&path.display().to_string()));
        if reply.receipts.is_empty() {
            continue;
        }
        let receipts = Reply::path_beside(path);
        match reply.save(&receipts) {
            Ok(()) => saved(&receipts),
            Err(error) => {
                progress.problems.push(format!("{error}; accept it again for its receipts"))
            }
        }
    }
    Ok(progress)
}

/// Says whether a sealed file would be accepted. Nothing is written, and no key is needed.
pub(crate) fn screen(ledger: &mut Opened, path: &Path, now: Time) -> Result<Progress, WriteError> {
    let delivery = SealedFile::read(path)?.deliver(now);
    let refused = ledger.cache.refusals(delivery, ledger.reader.size())?;
    if refused.is_empty() {
        return Ok(Progress::did(format!("{}: would be accepted", path.display())));
    }
    Ok(Reply { refused, ..Reply::default() }.progress(&path.display().to_string()))
}
