//! The library's entry points. Each is a promise, so there are few.

use std::path::Path;

use crate::{
    audit::{Options, Report, Target},
    clock::{Clock, ProcessClock},
    grade::Policy,
    net::Network,
    proof::ProofFile,
    remote,
};

/// The input could not be read, so there is no verdict. Its text names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

/// Audits a ledger's folder or URL, or another arena's folder, as of now. It blocks, so call it
/// outside any async runtime.
pub fn verify(target: &str, policy: &Policy) -> Result<Report, Error> {
    let options = Options { now: ProcessClock::new().map_err(error)?.now(), ..Options::default() };
    remote::audit(&Target::open(target).map_err(error)?, policy, &options, &Network::default())
        .map_err(error)
}

/// Checks the bytes of a proof file, as of now.
pub fn check(proof: &[u8], policy: &Policy) -> Result<Report, Error> {
    let (file, now) =
        (ProofFile::parse(proof).map_err(error)?, ProcessClock::new().map_err(error)?.now());
    remote::check(&file, policy, now, &Network::default()).map_err(error)
}

impl Policy {
    /// Reads a policy file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(path.as_ref()).map_err(error)
    }
}

fn error(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error(Box::new(cause))
}
