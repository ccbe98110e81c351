//! Gathering witnesses' cosignatures, by the C2SP witness protocol. Public witnesses ration their
//! requests, so one is asked only when there is news for it, or a doubt that it can settle.

use std::time::Duration;

use super::current;
use crate::{
    log::{
        SignedCheckpoint,
        note::{MAX_NOTE, decimal},
    },
    net::{Http, Request},
    record::Cosigned,
    writer::{
        Ledger, Pace, Progress, Services, WriteError,
        config::Witness,
        memory::{Ahead, Backoff, TheirRoot, WitnessFailure},
    },
};

const TIMEOUT: Duration = Duration::from_secs(10);

enum Failure {
    /// The witness has cosigned something that this ledger does not hold.
    Ahead(Ahead),
    Refused(String),
    Unavailable(String),
}

/// Logs the witnesses' cosignatures, if there is a submission, manifest or result that none covers,
/// or if a witness that had failed is back.
pub(crate) fn keep(
    ledger: &mut Ledger,
    services: Services,
    pace: Pace,
) -> Result<Progress, WriteError> {
    ledger.commit()?;
    let Some(mut checkpoint) = ledger.log.signed.clone() else { return Ok(Progress::default()) };
    let unwitnessed = ledger.state().head.unwitnessed;
    let is_due = |witness: &&Witness| match failure(ledger, witness) {
        None => unwitnessed.is_some(),
        Some(failure) => {
            pace == Pace::Now
                || unwitnessed > Some(failure.size)
                || failure.backoff.is_over(ledger.now())
        }
    };
    let (due, mut others): (Vec<_>, Vec<_>) = services.config.witnesses.iter().partition(is_due);
    others.retain(|witness| failure(ledger, witness).is_none());
    let mut names = gather(ledger, &mut checkpoint, &due, services.http)?;
    let mut progress = Progress::default();
    if !names.is_empty() {
        // A quorum counts only on one checkpoint.
        names.extend(gather(ledger, &mut checkpoint, &others, services.http)?);
        let size = checkpoint.checkpoint.size;
        progress.done.push(format!("kept the cosignatures of {} on size {size}", names.join(", ")));
        ledger.append(Cosigned { checkpoint })?;
        ledger.commit()?;
    }
    progress.problems = failures(ledger, services);
    Ok(progress)
}

/// Makes sure that no witness has seen more than this folder holds. That goes without asking if the
/// folder is as this writer left it. Returns why any witness could not say.
pub(super) fn compare(ledger: &mut Ledger, services: Services) -> Result<Vec<String>, WriteError> {
    let Some(mut checkpoint) = ledger.log.signed.clone() else { return Ok(Vec::new()) };
    let is_due = |witness: &&Witness| match ledger.memory.witnesses.get(&witness.url) {
        None => true,
        Some(_) if ledger.is_witnessed => false,
        Some(known) => known.failure.as_ref().is_none_or(|failure| {
            !ledger.is_presumed_current || failure.backoff.is_over(ledger.now())
        }),
    };
    let due: Vec<_> = services.config.witnesses.iter().filter(is_due).collect();
    let answered = gather(ledger, &mut checkpoint, &due, services.http)?;
    ledger.is_witnessed |= !answered.is_empty();
    Ok(if ledger.is_witnessed && due.is_empty() { Vec::new() } else { failures(ledger, services) })
}

fn failure<'a>(ledger: &'a Ledger, witness: &Witness) -> Option<&'a WitnessFailure> {
    ledger.memory.witnesses.get(&witness.url)?.failure.as_ref()
}

fn failures(ledger: &Ledger, services: Services) -> Vec<String> {
    let line = |witness: &Witness| {
        Some(format!("{}: no cosignature: {}", witness.url, failure(ledger, witness)?.why))
    };
    services.config.witnesses.iter().filter_map(line).collect()
}

/// Adds each witness's line to `signed`, the newest checkpoint, and returns who cosigned. A witness
/// that has seen more than this ledger holds is an error.
fn gather<'a>(
    ledger: &mut Ledger,
    signed: &mut SignedCheckpoint,
    witnesses: &[&'a Witness],
    http: &dyn Http,
) -> Result<Vec<&'a str>, WriteError> {
    let size = signed.checkpoint.size;
    let now = ledger.now();
    let mut names = Vec::new();
    for witness in witnesses {
        let cosigned = ask(ledger, http, witness).and_then(|lines| {
            let added = signed.add_cosignature(&witness.key, &lines);
            added.ok_or(Failure::Refused("its cosignature does not verify under its key".into()))
        });
        let (why, is_refusal) = match cosigned {
            Ok(_) => {
                let known = ledger.memory.witnesses.entry(witness.url.clone()).or_default();
                known.size = size;
                known.failure = None;
                names.push(witness.key.name.as_str());
                // It has the same history after all, so its refusal had another cause.
                ledger.memory.ahead.retain(|place, ahead| {
                    *place != witness.url || !matches!(ahead.root, TheirRoot::IsNot(_))
                });
                continue;
            }
            Err(Failure::Ahead(ahead)) => {
                let what = match ahead.size > size {
                    true => format!("{} records, and this copy has {size}", ahead.size),
                    false => format!("another history of {} records", ahead.size),
                };
                let why = format!("the witness {} has cosigned {what}", witness.key.name);
                return Err(current::behind(ledger, Some((&witness.url, ahead)), &why));
            }
            Err(Failure::Refused(why)) => (why, true),
            Err(Failure::Unavailable(why)) => (why, false),
        };
        let known = ledger.memory.witnesses.entry(witness.url.clone()).or_default();
        let backoff = Backoff::after(known.failure.as_ref().map(|failure| failure.backoff), now);
        known.failure = Some(WitnessFailure { why, is_refusal, size, backoff });
    }
    Ok(names)
}

/// The witness's lines for the newest checkpoint. If it is at another size than is remembered, it
/// says which, and is asked again.
fn ask(ledger: &Ledger, http: &dyn Http, witness: &Witness) -> Result<String, Failure> {
    let size = ledger.reader().size();
    let remembered = ledger.memory.witnesses.get(&witness.url).map(|known| known.size);
    let mut old = remembered.filter(|old| *old <= size).unwrap_or(0);
    let note = ledger.log.signed.as_ref().map(ToString::to_string).unwrap_or_default();
    let url = format!("{}/add-checkpoint", witness.url.trim_end_matches('/'));
    let unavailable = |why: &dyn std::fmt::Display| Failure::Unavailable(why.to_string());
    for _ in 0..3 {
        let proof = ledger.reader().consistency(old, size).map_err(|why| unavailable(&why))?;
        let proof: String = proof.iter().map(|hash| hash.base64() + "\n").collect();
        let request = Request::post(&url, format!("old {old}\n{proof}\n{note}").into(), MAX_NOTE);
        let reply =
            http.send(&Request { timeout: TIMEOUT, ..request }).map_err(|why| unavailable(&why))?;
        let text = String::from_utf8_lossy(&reply.body);
        return match (reply.status, decimal(text.trim_end())) {
            (200, _) => Ok(text.into_owned()),
            (409, Some(seen)) if seen > size => {
                Err(Failure::Ahead(Ahead { size: seen, root: TheirRoot::Unknown }))
            }
            (409, Some(seen)) if seen != old => {
                old = seen;
                continue;
            }
            (409 | 422, _) if old > 0 => {
                let ours = ledger.reader().at(old).map_err(|why| unavailable(&why))?;
                Err(Failure::Ahead(Ahead { size: old, root: TheirRoot::IsNot(ours.root) }))
            }
            (status @ (408 | 429 | 500..), _) => Err(unavailable(&format!("HTTP status {status}"))),
            (status, _) => Err(Failure::Refused(format!(
                "HTTP status {status}; does it know this ledger's key?"
            ))),
        };
    }
    Err(unavailable(&"it keeps naming another size"))
}
