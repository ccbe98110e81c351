//! What a third party does to keep an operator to one history: mirroring a ledger, and witnessing it.

pub(crate) mod mirror;
pub(crate) mod witness;
