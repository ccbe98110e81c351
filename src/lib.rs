//! A verifiable ledger and audit tool for forecasting seasons.

mod anchor;
mod cli;
mod clock;
mod extract;
mod fetch;
mod input;
mod model;
mod net;
mod rehearsal;
mod seal;
mod store;
#[cfg(test)]
#[path = "../tests/inner/mod.rs"]
mod tests;

pub use cli::run;
pub use model::grade::{Grade, Verdict};
