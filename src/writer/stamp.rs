//! Timestamping the checkpoint, and completing the proofs as calendars reach Bitcoin.

use super::{Ledger, Progress, Services, WriteError, headers::Headers};
use crate::{
    anchor::Proof,
    model::{Hash, time::DAY},
    net::Impatient,
    record::Stamp,
    store::disk::{self, DiskError},
};

/// How long the other calendars are still asked once a proof has its block, or a later one has.
const PATIENCE: i64 = 14 * DAY;
/// The least time between two upgrades by `tick`. Calendars take hours and blocks ten minutes,
/// while public servers ration their requests.
const REST: i64 = 10 * 60;

/// Stamps the checkpoint if it holds anything that no stamp covers. Polls that found nothing
/// new count only with `everything`, so that a quiet source does not burden the calendars.
pub(crate) fn request(
    ledger: &mut Ledger,
    services: Services,
    everything: bool,
) -> Result<Progress, WriteError> {
    ledger.commit()?;
    let (head, size) = (&ledger.state().head, ledger.reader().size());
    let stamped = head.stamps.last_key_value().map_or(0, |(size, _)| *size);
    let newest_proof = head.stamps.values().map(|stamp| stamp.index + 1).max();
    if stamped >= head.unstamped && !(everything && newest_proof != Some(size)) {
        return Ok(Progress::default());
    }
    let digest = Hash::of(ledger.reader().checkpoint.text().as_bytes());
    let seed = Hash::random().map_err(DiskError::at(&ledger.log.folder))?;
    let mut progress = Progress::default();
    match services.config.calendars.stamp(services.http, &[digest], seed) {
        Err(error) => {
            progress.problems.push(format!("not stamped, which a later run makes up for: {error}"))
        }
        Ok(proofs) => {
            for proof in proofs {
                let proof = ledger.put(&proof.to_bytes())?;
                ledger.append(Stamp { size, proof, headers: Vec::new() })?;
            }
            progress.done.push(format!("stamped the checkpoint of size {size}"));
        }
    }
    ledger.commit().map(|()| progress)
}

/// Upgrades, unless that was tried a moment ago. Losing the note of when only costs requests.
pub(crate) fn upgrade_if_rested(
    ledger: &mut Ledger,
    services: Services,
) -> Result<Progress, WriteError> {
    let (path, now) = (ledger.log.work.join("upgraded"), ledger.now());
    let last = disk::read(&path, 64).ok().and_then(|text| str::from_utf8(&text).ok()?.parse().ok());
    if last.is_some_and(|last| (0..REST).contains(&now.since(last))) {
        return Ok(Progress::default());
    }
    disk::write(&path, now.to_string().as_bytes())?;
    upgrade(ledger, services)
}

/// Asks for each proof that may still improve, and logs it with its headers if it has.
pub(crate) fn upgrade(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let (now, stamps, mut progress) =
        (ledger.now(), &ledger.state().head.stamps, Progress::default());
    let confirmed =
        stamps.iter().rev().find(|(_, stamp)| stamp.run.is_some()).map_or(0, |(size, _)| *size);
    let open = stamps
        .iter()
        .filter(|(size, stamp)| **size > confirmed || now.since(stamp.since) < PATIENCE);
    let open: Vec<_> = open.map(|(size, stamp)| (*size, stamp.clone())).collect();
    let settings = services.config.header_source();
    let headers = Headers::open(&settings, services.http, now).map_err(WriteError::Invalid)?;
    let calendars = Impatient::new(services.http);
    for (size, stamp) in open {
        let proof = stamp
            .proof
            .load(&*ledger.reader().files)
            .ok()
            .and_then(|bytes| Proof::parse(&bytes).ok());
        let Some(mut proof) = proof else { continue };
        let upgrade = services.config.calendars.upgrade(&calendars, &mut proof);
        let name = format!("the stamp of size {size}");
        // Once a proof has its block, a calendar that is down costs nothing.
        progress.problems.extend(
            upgrade
                .errors
                .iter()
                .filter(|_| stamp.run.is_none())
                .map(|error| format!("{name}: {error}")),
        );
        if proof.heights().is_empty() {
            progress.waiting.push(format!("{name} is pending at {}", proof.pending().join(", ")));
            continue;
        }
        if !upgrade.changed && stamp.run.is_some_and(|(_, length)| length > 10) {
            continue;
        }
        // A proof that cannot be held against its block waits, since it might be false.
        if let Some(why) = headers.outage(&proof) {
            progress.problems.push(format!("{name} is left as it was: {why}"));
            continue;
        }
        let run = match headers.for_proof(&proof) {
            Ok(run) => run,
            Err(why) => {
                progress.problems.push(format!("{name} is left as it was: {why}"));
                continue;
            }
        };
        let found = run.as_ref().map(|run| (run.height, run.headers.len()));
        // A new record must not lose the headers of an older one, or it would be upgraded again.
        if (upgrade.changed || found != stamp.run) && (found.is_some() || stamp.run.is_none()) {
            let (height, object) =
                (proof.heights().first().copied().unwrap_or(0), ledger.put(&proof.to_bytes())?);
            let stored = found.map_or("; no headers are stored with it".into(), |(_, length)| {
                format!(", with {length} headers")
            });
            ledger.append(Stamp { size, proof: object, headers: run.into_iter().collect() })?;
            progress.done.push(format!("{name} is in block {height}{stored}"));
        }
    }
    ledger.commit().map(|()| progress)
}
