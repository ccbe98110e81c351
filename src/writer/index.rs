//! The writer's cache of the season state, so that an append costs the same at any size. It can be
//! deleted at any time, and no audit reads it.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use cbor4ii::serde as cbor;
use redb::{Database, DatabaseError, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};

const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("state");

pub(crate) struct Index(Database);

#[derive(Debug, thiserror::Error)]
#[error(
    "the index cannot be used ({0}); delete `index` in the ledger's .work folder, and it is rebuilt"
)]
pub(crate) struct IndexError(String);

impl Index {
    /// `None` if another process has it for longer than `patience`, or the disk will not hold one. If
    /// it is damaged, it starts empty.
    pub(crate) fn open(path: &Path, patience: Duration) -> Option<Self> {
        let started = Instant::now();
        loop {
            match create(path) {
                Some(Ok(database)) => return Some(Self(database)),
                Some(Err(DatabaseError::DatabaseAlreadyOpen)) if started.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Some(Err(DatabaseError::DatabaseAlreadyOpen)) => return None,
                Some(Err(_)) | None => return Self::empty(path),
            }
        }
    }

    /// In place of the one at `path`.
    pub(crate) fn empty(path: &Path) -> Option<Self> {
        std::fs::remove_file(path).ok()?;
        create(path)?.ok().map(Self)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, IndexError> {
        let table = self.0.begin_read().map_err(fault)?.open_table(TABLE).map_err(fault)?;
        let stored = table.get(key).map_err(fault)?;
        stored.map(|bytes| cbor::from_slice(bytes.value()).map_err(fault)).transpose()
    }

    /// The value with the first key from `from` on, among those that start with `prefix`.
    pub(crate) fn first<T: DeserializeOwned>(
        &self,
        prefix: &str,
        from: &str,
    ) -> Result<Option<T>, IndexError> {
        let table = self.0.begin_read().map_err(fault)?.open_table(TABLE).map_err(fault)?;
        let found = table.range(from..).map_err(fault)?.next().transpose().map_err(fault)?;
        let found = found.filter(|(key, _)| key.value().starts_with(prefix));
        found.map(|(_, bytes)| cbor::from_slice(bytes.value()).map_err(fault)).transpose()
    }

    /// Stores all of `values` or none.
    pub(crate) fn put(
        &self,
        values: impl Iterator<Item = Result<(String, Vec<u8>), IndexError>>,
    ) -> Result<(), IndexError> {
        let transaction = self.0.begin_write().map_err(fault)?;
        let mut table = transaction.open_table(TABLE).map_err(fault)?;
        for value in values {
            let (key, bytes) = value?;
            table.insert(key.as_str(), bytes.as_slice()).map_err(fault)?;
        }
        drop(table);
        transaction.commit().map_err(fault)
    }
}

pub(crate) fn pack(key: String, value: &impl Serialize) -> Result<(String, Vec<u8>), IndexError> {
    Ok((key, cbor::to_vec(Vec::new(), value).map_err(fault)?))
}

/// `None` if the file is so damaged that the library panics.
fn create(path: &Path) -> Option<Result<Database, DatabaseError>> {
    std::panic::catch_unwind(|| Database::builder().set_cache_size(16 << 20).create(path)).ok()
}

fn fault(error: impl std::fmt::Display) -> IndexError {
    IndexError(error.to_string())
}
