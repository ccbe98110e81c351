//! Files: durable writes, bounded reads of other people's folders, and the object store.

pub(crate) mod disk;
pub(crate) mod files;
pub(crate) mod object;

pub(crate) use files::{Files, Folder, ReadError};
pub(crate) use object::Object;
