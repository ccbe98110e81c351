//! Publishing a ledger, and its site, to a folder or a bucket.

use std::{path::Path, sync::Arc};

use super::{
    bucket::Bucket,
    site_files::{self, Counts, InFolder},
};
use crate::{
    log::{CHECKPOINT, LogError},
    observer::mirror::{MirrorError, mirror},
    record::stream::Gap,
    report::html::site::{self, Site},
    store::{Files, disk::DiskError},
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum PublishError {
    #[error(
        "the published copy holds records that this one lacks; catch up with `foreseal mirror` first"
    )]
    Behind,
    #[error(
        "another writer has published {0} in the meantime. If the bucket's \
         checkpoint stays as it was, that writer gave up: delete the file and \
         publish again"
    )]
    Raced(String),
    #[error("a destination is a folder or s3://bucket/prefix")]
    Destination,
    #[error("its {0} is not Foreseal's, so nothing of the site was written")]
    Taken(String),
    #[error("its {0} is not a list of a site's files; remove the site, and try again")]
    FileList(&'static str),
    #[error("a page cannot be made: {0}")]
    Page(#[from] askama::Error),
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error(transparent)]
    Store(#[from] object_store::Error),
    #[error(transparent)]
    Mirror(#[from] MirrorError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Gap(#[from] Gap),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Publishes the checkpoint that `files` has now. Returns the sizes before and after.
pub(crate) fn publish(
    files: Arc<dyn Files>,
    destination: &str,
) -> Result<(u64, u64), PublishError> {
    if destination.contains(":/") {
        return Bucket::open(destination)?.publish(files);
    }
    match mirror(files, Path::new(destination), None)? {
        (had, size) if had > size => Err(PublishError::Behind),
        sizes => Ok(sizes),
    }
}

/// Puts a site beside a ledger that has been published.
pub(crate) fn publish_site(site: &Site, destination: &str) -> Result<Counts, PublishError> {
    if destination.contains(":/") {
        return site_files::put(site, &Bucket::open(destination)?);
    }
    site_files::put(site, &InFolder(Path::new(destination)))
}

/// The `Content-Type` and `Cache-Control` of a file of a ledger or its site, wherever it is served from.
pub(crate) fn headers(path: &str) -> (&'static str, &'static str) {
    match path {
        CHECKPOINT => ("text/plain; charset=utf-8", "no-cache"),
        // An object never changes, but a takedown must be able to reach the caches.
        _ if path.starts_with("objects/") => ("application/octet-stream", "public, max-age=86400"),
        _ if path.starts_with("tile/") => {
            ("application/octet-stream", "public, max-age=31536000, immutable")
        }
        _ => (site::content_type(path), "no-cache"),
    }
}
