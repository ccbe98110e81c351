//! Simulated services, so that a season can be run without the outside world.

pub(crate) mod beacon;
pub(crate) mod chain;
