//! Files on disk: durable writes, bounded reads, and the content-addressed object store.

pub(crate) mod disk;
