//! Keys, commitments and the drand timelock.

pub(crate) mod timelock;
