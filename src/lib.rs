//! A verifiable ledger and audit tool for forecasting seasons.

mod anchor;
mod board;
mod cli;
mod clock;
mod evidence;
mod extract;
mod fetch;
mod input;
mod log;
mod model;
mod net;
mod progress;
mod record;
mod rehearsal;
mod score;
mod seal;
mod season;
mod store;
#[cfg(test)]
#[path = "../tests/inner/mod.rs"]
mod tests;

pub use cli::run;
pub use evidence::{Claim, Code, Finding};
pub use model::grade::{Grade, Verdict};
