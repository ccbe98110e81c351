//! Files that nobody can read until a drand round, and anybody can afterwards: age with one `tlock`
//! stanza. The format is in `specs/timelock.md`.

mod chain;
mod comb;
mod file;
mod stanza;

pub(crate) use chain::{Chain, DEFAULT_RELAYS, round_point};
pub(crate) use file::{Opener, SealError, inspect, seal};
#[cfg(test)]
pub(crate) use {chain::BeaconError, file::OpenError};
