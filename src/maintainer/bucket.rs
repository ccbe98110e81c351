//! A published copy in an S3 bucket, where conditional writes stand in for a lock.

use std::{collections::BTreeSet, io, sync::Arc, time::Duration};

use object_store::{
    Attribute, Attributes, ClientConfigKey, ObjectStore, ObjectStoreExt, PutMode, PutOptions,
    RetryConfig, UpdateVersion,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    path::Path as Key,
};

use super::{
    publish::{PublishError, headers},
    site_files::Destination,
};
use crate::{
    log::{
        CHECKPOINT, LogError, Reader, SignedCheckpoint,
        reader::read_checkpoint,
        tile::{MAX_BUNDLE, Tile, WIDTH},
    },
    record::{
        Record,
        stream::{self, Gap, Signatures},
    },
    store::{
        Files,
        object::{self, MAX_STORED},
    },
    writer::listing::{LISTING, MAX_LISTING},
};

/// Uploads under way at a time.
const AT_ONCE: usize = 16;
/// A writer reads the checkpoint before it locks, and must not wait long for a silent bucket.
const CHECKPOINT_TIME: Duration = Duration::from_secs(20);

pub(crate) struct Bucket {
    store: Arc<dyn ObjectStore>,
    prefix: String,
    runtime: tokio::runtime::Runtime,
}

impl Bucket {
    /// Credentials, region and endpoint come from the usual `AWS_` variables.
    pub(crate) fn open(url: &str) -> Result<Self, PublishError> {
        let rest = url.strip_prefix("s3://").ok_or(PublishError::Destination)?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        crate::net::install_tls();
        let retry = RetryConfig { max_retries: 3, ..RetryConfig::default() };
        // Not every store has the bulk form of delete.
        let mut builder = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_retry(retry)
            .with_disable_bulk_delete(true);
        if std::env::var_os("AWS_TIMEOUT").is_none() {
            // The default of 30 s is too short for large objects that share a slow link.
            builder =
                builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "10m");
        }
        Self::new(Arc::new(builder.build()?), prefix)
    }

    pub(crate) fn new(store: Arc<dyn ObjectStore>, prefix: &str) -> Result<Self, PublishError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { store, prefix: prefix.into(), runtime })
    }

    /// Objects, then tiles, then the checkpoint, and that only if nobody else has replaced it.
    pub(crate) fn publish(&self, files: Arc<dyn Files>) -> Result<(u64, u64), PublishError> {
        let signed = read_checkpoint(&*files)?;
        let (reader, remote) =
            (Reader::open(files, signed.checkpoint.clone())?, self.checkpoint()?);
        let (had, size) =
            (remote.as_ref().map_or(0, |(theirs, _)| theirs.checkpoint.size), reader.size());
        if remote
            .as_ref()
            .is_some_and(|(theirs, _)| !reader.at(had).is_ok_and(|ours| ours == theirs.checkpoint))
        {
            return Err(PublishError::Behind);
        }
        if had == size {
            return Ok((had, size));
        }
        let (mut objects, mut removed) = (BTreeSet::new(), BTreeSet::new());
        stream::each(&reader, had, Signatures::Assume, |logged| {
            let logged = logged?;
            objects.extend(
                logged
                    .record
                    .objects()
                    .into_iter()
                    .chain(logged.spill)
                    .map(|object| object::path(&object.sha256)),
            );
            if let Record::Takedown(takedown) = logged.record {
                removed.insert(object::path(&takedown.body));
            }
            Ok::<(), Gap>(())
        })?;
        let paths = |tile: Tile| {
            (tile.level == 0).then(|| tile.bundle_path()).into_iter().chain([tile.path()])
        };
        let uploads: Vec<String> = objects
            .difference(&removed)
            .cloned()
            .chain(Tile::added(had, size).flat_map(paths))
            .collect();
        let bar = crate::progress::bar(uploads.len() as u64, "files");
        for batch in uploads.chunks(AT_ONCE) {
            let mut tasks = tokio::task::JoinSet::new();
            for path in batch {
                let bytes = reader
                    .files
                    .read(path, MAX_BUNDLE.max(MAX_STORED))
                    .map_err(LogError::from)?
                    .ok_or_else(|| LogError::Missing(path.clone()))?;
                tasks.spawn_on(
                    put_once(self.store.clone(), self.key(path), path.clone(), bytes),
                    self.runtime.handle(),
                );
            }
            self.runtime.block_on(tasks.join_all()).into_iter().collect::<Result<(), _>>()?;
            bar.inc(batch.len() as u64);
        }
        let listing = reader.files.read(LISTING, MAX_LISTING).map_err(LogError::from)?;
        self.runtime.block_on(async {
            // Before the checkpoint, so that a run which is cut short is done again.
            for path in &removed {
                self.delete(&self.key(path)).await?;
            }
            let mode = remote.map_or(PutMode::Create, |(_, version)| PutMode::Update(version));
            match self
                .store
                .put_opts(
                    &self.key(CHECKPOINT),
                    signed.to_string().into(),
                    options(CHECKPOINT, mode),
                )
                .await
            {
                Err(
                    object_store::Error::Precondition { .. }
                    | object_store::Error::AlreadyExists { .. },
                ) => return Err(PublishError::Raced("a checkpoint".into())),
                other => other?,
            };
            if let Some(listing) = listing {
                let options = options(LISTING, PutMode::Overwrite);
                self.store.put_opts(&self.key(LISTING), listing.into(), options).await?;
            }
            // Only a tile that the old checkpoint had in part can have published partials.
            let filled = Tile::edge(had)
                .filter(|tile| Tile::at(tile.level, tile.number, size).width == WIDTH);
            for path in filled.flat_map(|tile| paths(tile.full())) {
                for partial in self
                    .store
                    .list_with_delimiter(Some(&self.key(&format!("{path}.p"))))
                    .await?
                    .objects
                {
                    self.delete(&partial.location).await?;
                }
            }
            Ok((had, size))
        })
    }

    pub(crate) fn checkpoint(
        &self,
    ) -> Result<Option<(SignedCheckpoint, UpdateVersion)>, PublishError> {
        let read = async {
            let found = match self.store.get(&self.key(CHECKPOINT)).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                other => other?,
            };
            let version = UpdateVersion {
                e_tag: found.meta.e_tag.clone(),
                version: found.meta.version.clone(),
            };
            Ok(Some((
                SignedCheckpoint::parse(&found.bytes().await?).map_err(LogError::from)?,
                version,
            )))
        };
        let in_time =
            self.runtime.block_on(async { tokio::time::timeout(CHECKPOINT_TIME, read).await });
        in_time.map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
    }

    async fn delete(&self, key: &Key) -> Result<(), object_store::Error> {
        match self.store.delete(key).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            other => other,
        }
    }

    fn key(&self, path: &str) -> Key {
        Key::from(format!("{}/{path}", self.prefix))
    }
}

impl Destination for Bucket {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, PublishError> {
        self.runtime.block_on(async {
            match self.store.get(&self.key(path)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                Ok(found) if found.meta.size > limit => {
                    Err(io::Error::other(format!("{path} is over {limit} bytes")).into())
                }
                found => Ok(Some(found?.bytes().await?.into())),
            }
        })
    }

    /// Only the few in the top folder are worth a request each.
    fn is_taken(&self, path: &str) -> Result<bool, PublishError> {
        if path.contains('/') {
            return Ok(false);
        }
        match self.runtime.block_on(self.store.head(&self.key(path))) {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => Ok(found.map(|_| true)?),
        }
    }

    /// To ask would cost a request for each file.
    fn keeps(&self, _: &str, _: usize) -> bool {
        true
    }

    fn write(&self, mut files: Vec<(&str, Vec<u8>)>) -> Result<(), PublishError> {
        while !files.is_empty() {
            let mut tasks = tokio::task::JoinSet::new();
            for (path, bytes) in files.drain(..files.len().min(AT_ONCE)) {
                let (store, key) = (self.store.clone(), self.key(path));
                let options = options(path, PutMode::Overwrite);
                let put =
                    async move { store.put_opts(&key, bytes.into(), options).await.map(drop) };
                tasks.spawn_on(put, self.runtime.handle());
            }
            self.runtime.block_on(tasks.join_all()).into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    fn remove(&self, path: &str) -> Result<(), PublishError> {
        Ok(self.runtime.block_on(self.delete(&self.key(path)))?)
    }
}

/// Never overwrites, so that a writer who loses the race cannot damage the winner's tiles.
async fn put_once(
    store: Arc<dyn ObjectStore>,
    key: Key,
    path: String,
    bytes: Vec<u8>,
) -> Result<(), PublishError> {
    match store.put_opts(&key, bytes.clone().into(), options(&path, PutMode::Create)).await {
        Err(object_store::Error::AlreadyExists { .. }) if path.starts_with("objects/") => {
            // S3 also says this of a write that is still under way, and may yet fail.
            Ok(store.head(&key).await.map(drop)?)
        }
        Err(object_store::Error::AlreadyExists { .. })
            if store.get(&key).await?.bytes().await? == bytes =>
        {
            Ok(())
        }
        Err(object_store::Error::AlreadyExists { .. }) => Err(PublishError::Raced(path)),
        other => Ok(other.map(drop)?),
    }
}

fn options(path: &str, mode: PutMode) -> PutOptions {
    let (content_type, cache) = headers(path);
    PutOptions {
        mode,
        attributes: Attributes::from_iter([
            (Attribute::ContentType, content_type),
            (Attribute::CacheControl, cache),
        ]),
        ..PutOptions::default()
    }
}
