//! A verifiable ledger and audit tool for forecasting seasons.

mod analysis;
mod anchor;
mod audit;
mod board;
mod cli;
mod clock;
mod evidence;
mod extract;
mod fetch;
mod import;
mod input;
mod log;
mod model;
mod net;
mod operate;
mod progress;
mod proof;
mod record;
mod rehearsal;
mod report;
mod score;
mod seal;
mod season;
mod store;
#[cfg(test)]
#[path = "../tests/inner/mod.rs"]
mod tests;

pub use audit::{Policy, Report};
pub use cli::run;
pub use evidence::{Claim, Code, Finding};
pub use model::grade::{Grade, Verdict};
