//! Files that nobody can read until a drand round, and anybody can afterwards: age with one `tlock`
//! stanza. The format is in `specs/timelock.md`.

mod chain;
mod comb;
mod file;
mod stanza;

pub(crate) use chain::{Beacon, BeaconError, Chain, DEFAULT_RELAYS, round_point};
pub(crate) use file::{OpenError, Opened, Opener, SealError, inspect, seal};
