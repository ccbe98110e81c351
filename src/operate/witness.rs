//! Both ends of the C2SP witness protocol: gathering cosignatures, and giving them.

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use super::{Ledger, Progress, Services, WriteError, config};
use crate::{
    log::{
        SecretKey, SignedCheckpoint, Verifier, merkle,
        note::{MAX_NOTE, Role, decimal},
    },
    model::{Hash, Time},
    net::{Http, Request, Response},
    record::Cosigned,
    store::disk,
};

/// A witness for some logs. It cosigns a checkpoint only if it extends the last one that it did.
pub(crate) struct Witness {
    pub(crate) name: String,
    pub(crate) key: SecretKey,
    pub(crate) logs: Vec<Verifier>,
    /// Holds the last checkpoint of each log. The lock makes comparing and storing one step.
    pub(crate) folder: Mutex<PathBuf>,
}

enum Refusal {
    /// The witness has cosigned something that this ledger does not hold.
    Ahead(String),
    Unavailable(String),
}

impl Ledger {
    /// Has the witnesses cosign the checkpoint, and keeps their lines if they cover a new
    /// submission or manifest. A witness that has seen more than this ledger holds is an error.
    pub(crate) fn cosign(
        &mut self,
        services: Services,
        keep: bool,
    ) -> Result<Progress, WriteError> {
        self.commit()?;
        let (Some(mut signed), mut progress, mut names) =
            (self.log.signed.clone(), Progress::default(), Vec::new())
        else {
            return Ok(Progress::default());
        };
        for witness in &services.config.witnesses {
            match self
                .ask_witness(services.http, witness)
                .map(|lines| signed.add_cosignature(&witness.key, &lines))
            {
                Ok(Some(_)) => names.push(witness.key.name.as_str()),
                Ok(None) => progress
                    .problems
                    .push(format!("{}: its cosignature does not verify", witness.url)),
                Err(Refusal::Unavailable(why)) => {
                    progress.problems.push(format!("{}: no cosignature: {why}", witness.url))
                }
                Err(Refusal::Ahead(why)) => {
                    return Err(self.behind(&format!("the witness {} {why}", witness.key.name)));
                }
            }
        }
        if keep && !names.is_empty() && self.state().head.unwitnessed.is_some() {
            progress.done.push(format!(
                "kept the cosignatures of {} on size {}",
                names.join(", "),
                signed.checkpoint.size
            ));
            self.append(Cosigned { checkpoint: signed })?;
        }
        self.commit().map(|()| progress)
    }

    fn ask_witness(&self, http: &dyn Http, witness: &config::Witness) -> Result<String, Refusal> {
        let (size, mut old) = (self.reader().size(), 0);
        let note = self.log.signed.as_ref().map(ToString::to_string).unwrap_or_default();
        for _ in 0..3 {
            let proof = self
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
                (status, _) => {
                    return Err(Refusal::Unavailable(format!(
                        "HTTP status {status}; does it know this ledger's key?"
                    )));
                }
            }
        }
        Err(Refusal::Unavailable("it keeps naming another size".into()))
    }
}

impl Witness {
    pub(crate) fn verifier(&self) -> Verifier {
        Verifier { name: self.name.clone(), role: Role::Witness, key: self.key.public() }
    }

    /// Answers `POST /add-checkpoint`.
    pub(crate) fn add_checkpoint(&self, body: &[u8], now: Time) -> Response {
        let Some((old, proof, signed)) = parse_request(body) else {
            return Response::new(400, "malformed request\n");
        };
        let new = &signed.checkpoint;
        let keys: Vec<&Verifier> = self.logs.iter().filter(|key| key.name == new.origin).collect();
        match keys.first() {
            None => return Response::new(404, "unknown origin\n"),
            Some(_) if !keys.iter().any(|key| signed.is_signed_by(key)) => {
                return Response::new(403, "no signature by a trusted key\n");
            }
            Some(_) if old > new.size => {
                return Response::new(400, "the old size is larger than the new\n");
            }
            Some(_) => {}
        }
        let folder = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let path = folder.join(Hash::of(new.origin.as_bytes()).to_string()).join("checkpoint");
        let last = match disk::read_if_present(&path, MAX_NOTE)
            .map(|stored| stored.map(|bytes| SignedCheckpoint::parse(&bytes)))
        {
            Ok(None) => (0, merkle::root(&[])),
            Ok(Some(Ok(last))) => last.checkpoint.tree(),
            _ => return Response::new(500, "the witness cannot read its own state\n"),
        };
        if old != last.0 || (new.size == old && new.root != last.1 && old > 0) {
            return Response {
                headers: vec![("content-type".into(), "text/x.tlog.size".into())],
                ..Response::new(409, format!("{}\n", last.0))
            };
        }
        if !merkle::extends(new.tree(), last, &proof) {
            return Response::new(422, "the checkpoint does not extend the last one\n");
        }
        let line = signed.cosignature(&self.name, &self.key, now);
        if last != new.tree() && disk::write(&path, format!("{signed}{line}").as_bytes()).is_err() {
            return Response::new(500, "the witness cannot store its own state\n");
        }
        Response::new(200, line)
    }
}

fn parse_request(body: &[u8]) -> Option<(u64, Vec<Hash>, SignedCheckpoint)> {
    let (head, note) = std::str::from_utf8(body).ok()?.split_once("\n\n")?;
    let mut lines = head.split('\n');
    let old = decimal(lines.next()?.strip_prefix("old ")?)?;
    let proof: Vec<Hash> = lines.map(Hash::from_base64).collect::<Option<_>>()?;
    (proof.len() <= 63).then_some((old, proof, note.parse().ok()?))
}
