//! The writer's cache of the season state, so that an append costs the same at any size. It can be
//! deleted at any time, and no audit reads it.

use std::path::Path;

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
    /// `None` if another process has it, or the disk will not hold one. With `fresh`, or if it is
    /// damaged, it starts empty.
    pub(crate) fn open(path: &Path, fresh: bool) -> Option<Self> {
        let create = || {
            std::panic::catch_unwind(|| Database::builder().set_cache_size(16 << 20).create(path))
        };
        match create() {
            Ok(Ok(database)) if !fresh => return Some(Self(database)),
            Ok(Err(DatabaseError::DatabaseAlreadyOpen)) => return None,
            other => drop(other),
        }
        std::fs::remove_file(path).ok()?;
        create().ok()?.ok().map(Self)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, IndexError> {
        let table = self.0.begin_read().map_err(fault)?.open_table(TABLE).map_err(fault)?;
        let stored = table.get(key).map_err(fault)?;
        stored.map(|bytes| rmp_serde::from_slice(bytes.value()).map_err(fault)).transpose()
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
    Ok((key, rmp_serde::to_vec_named(value).map_err(fault)?))
}

fn fault(error: impl std::fmt::Display) -> IndexError {
    IndexError(error.to_string())
}
