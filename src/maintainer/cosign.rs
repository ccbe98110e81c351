//! Gathering witnesses' cosignatures, by the C2SP witness protocol.

use std::time::Duration;

use super::current;
use crate::{
    log::{
        SignedCheckpoint,
        note::{MAX_NOTE, decimal},
    },
    net::{Http, Request},
    record::Cosigned,
    writer::{Ledger, Progress, Services, WriteError, config},
};

enum Refusal {
    /// The witness has cosigned something that this ledger does not hold.
    Ahead(String),
    Unavailable(String),
}

/// Logs the witnesses' cosignatures, if there is a submission, manifest or result that none covers.
pub(crate) fn keep(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    if ledger.state().head.unwitnessed.is_none() {
        return Ok(Progress::default());
    }
    ledger.commit()?;
    let Some(mut checkpoint) = ledger.log.signed.clone() else { return Ok(Progress::default()) };
    let (names, problems) = gather(ledger, &mut checkpoint, services)?;
    let mut progress = Progress { problems, ..Progress::default() };
    if !names.is_empty() {
        let (names, size) = (names.join(", "), checkpoint.checkpoint.size);
        progress.done.push(format!("kept the cosignatures of {names} on size {size}"));
        ledger.append(Cosigned { checkpoint })?;
    }
    ledger.commit().map(|()| progress)
}

/// Adds each witness's line to `signed`, the newest checkpoint. Returns who cosigned, and why
/// the others did not. A witness that has seen more than this ledger holds is an error.
pub(crate) fn gather<'a>(
    ledger: &Ledger,
    signed: &mut SignedCheckpoint,
    services: Services<'a>,
) -> Result<(Vec<&'a str>, Vec<String>), WriteError> {
    let (mut names, mut problems) = (Vec::new(), Vec::new());
    for witness in &services.config.witnesses {
        match ask_witness(ledger, services.http, witness)
            .map(|lines| signed.add_cosignature(&witness.key, &lines))
        {
            Ok(Some(_)) => names.push(witness.key.name.as_str()),
            Ok(None) => problems.push(format!("{}: its cosignature does not verify", witness.url)),
            Err(Refusal::Unavailable(why)) => {
                problems.push(format!("{}: no cosignature: {why}", witness.url))
            }
            Err(Refusal::Ahead(why)) => {
                return Err(current::behind(
                    ledger,
                    &format!("the witness {} {why}", witness.key.name),
                ));
            }
        }
    }
    Ok((names, problems))
}

fn ask_witness(
    ledger: &Ledger,
    http: &dyn Http,
    witness: &config::Witness,
) -> Result<String, Refusal> {
    let (size, mut old) = (ledger.reader().size(), 0);
    let note = ledger.log.signed.as_ref().map(ToString::to_string).unwrap_or_default();
    for _ in 0..3 {
        let proof = ledger
            .reader()
            .consistency(old, size)
            .map_err(|error| Refusal::Unavailable(error.to_string()))?;
        let body = format!(
            "old {old}\n{}\n{note}",
            proof.iter().map(|hash| hash.base64() + "\n").collect::<String>()
        );
        let request = Request::post(
            format!("{}/add-checkpoint", witness.url.trim_end_matches('/')),
            body.into(),
            MAX_NOTE,
        );
        let reply = http
            .send(&Request { timeout: Duration::from_secs(10), ..request })
            .map_err(|error| Refusal::Unavailable(error.to_string()))?;
        let text = String::from_utf8_lossy(&reply.body);
        match (reply.status, decimal(text.trim_end())) {
            (200, _) => return Ok(text.into_owned()),
            (409, Some(seen)) if seen > size => {
                return Err(Refusal::Ahead(format!(
                    "has cosigned {seen} records, and this copy has {size}"
                )));
            }
            (409, Some(seen)) if seen != old => old = seen,
            (409 | 422, _) if old > 0 => {
                return Err(Refusal::Ahead(format!(
                    "has cosigned another history of {old} records"
                )));
            }
            (status @ (429 | 500..), _) => {
                return Err(Refusal::Unavailable(format!("HTTP status {status}")));
            }
            (status, _) => {
                return Err(Refusal::Unavailable(format!(
                    "HTTP status {status}; does it know this ledger's key?"
                )));
            }
        }
    }
    Err(Refusal::Unavailable("it keeps naming another size".into()))
}
