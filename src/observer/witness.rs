//! Giving cosignatures, by the C2SP witness protocol.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use crate::{
    log::{
        SecretKey, SignedCheckpoint, Verifier, merkle,
        note::{MAX_NOTE, Role, decimal},
    },
    model::{Hash, Time},
    net::Response,
    store::disk::{self, DiskError},
};

/// A witness for some logs. It cosigns a checkpoint only if it extends the last one that it did.
pub(crate) struct Witness {
    pub(crate) name: String,
    pub(crate) key: SecretKey,
    pub(crate) logs: Vec<Verifier>,
    /// Holds the last checkpoint of each log. The lock makes comparing and storing one step.
    pub(crate) folder: Mutex<PathBuf>,
}

/// Takes a witness's folder for as long as the file is open. Two witnesses on one folder could each
/// cosign another history.
pub(crate) fn claim(folder: &Path) -> Result<File, DiskError> {
    disk::make_folder(folder)?;
    let lock = File::create(folder.join("lock")).map_err(DiskError::at(folder))?;
    let taken =
        |_| DiskError::at(folder)(std::io::Error::other("another witness uses this folder"));
    lock.try_lock().map(|()| lock).map_err(taken)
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
