//! What a command is pointed at, told apart by its content.

use std::{path::Path, sync::Arc};

use super::site::Site;
use crate::{
    arenas::{Layout, Tree, stamped},
    audit::Target,
    log::CHECKPOINT,
    net::Network,
    store::{Files, Folder, ReadError, disk::DiskError},
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TargetError {
    #[error(
        "{0} is neither a ledger (it has no `checkpoint`) nor an arena that Foreseal reads, and holds no .ots file"
    )]
    Unknown(String),
    #[error("{0} is JSON, and no table of probabilities; a proof file goes to `foreseal check`")]
    Json(String),
    #[error("{0} is not a ledger")]
    NotALedger(String),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl Target {
    pub(crate) fn open(place: &str) -> Result<Self, TargetError> {
        if place.starts_with("http://") || place.starts_with("https://") {
            let site = Site::new(place, Arc::new(Network::default()));
            site.read(CHECKPOINT, crate::log::note::MAX_NOTE)?
                .ok_or(TargetError::Unknown(place.into()))?;
            return Ok(Self::Ledger(Arc::new(site)));
        }
        let (path, folder) = (Path::new(place), Folder::open(Path::new(place))?);
        if path.join(CHECKPOINT).exists() || path.join("tile").is_dir() {
            return Ok(Self::Ledger(Arc::new(folder)));
        }
        if path.is_file() && path.extension().is_some_and(|extension| extension == "json") {
            return Err(TargetError::Json(place.into()));
        }
        match Layout::of(path) {
            Some(_) if path.is_file() && stamped::is_proof(path) => {
                Ok(Self::Stamped(vec![path.into()]))
            }
            Some(layout) => Ok(Self::Foreign(Tree::open(layout, path)?)),
            None if stamped::holds_proofs(path) => Ok(Self::Stamped(vec![path.into()])),
            None => Err(TargetError::Unknown(place.into())),
        }
    }

    /// The files of the ledger in a folder or under a URL.
    pub(crate) fn ledger(place: &str) -> Result<Arc<dyn Files>, TargetError> {
        match Self::open(place)? {
            Self::Ledger(files) => Ok(files),
            Self::Foreign(_) | Self::Stamped(_) => Err(TargetError::NotALedger(place.into())),
        }
    }
}
