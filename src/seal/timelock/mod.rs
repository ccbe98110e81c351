//! Files that nobody can read until a drand round, and anybody can afterwards: age with one `tlock`
//! stanza. The format is in `specs/timelock.md`.

mod chain;
mod comb;
mod file;
mod stanza;

pub(crate) use chain::{Beacon, BeaconError, Chain, round_point};
#[cfg(test)]
pub(crate) use file::OpenError;
pub(crate) use file::{Opener, SealError, inspect, seal};
