//! A verifiable ledger and audit tool for forecasting seasons.
//!
//! Nearly everything is done through the `foreseal` command, whose JSON is the interface for other
//! languages. The library offers the two verdicts: [`verify`] for a season and [`check`] for a proof.
//!
//! ```
//! use foreseal::{Claim, Grade, Kind, Policy, Verdict};
//!
//! let policy = Policy::load("examples/sample/policy.toml")?;
//! let report = foreseal::verify("ledger", &policy)?;
//! assert_eq!(report.kind(), Kind::Ledger);
//! assert_eq!(report.verdict(), Verdict::Verified);
//! assert_eq!(report.grade(Claim::Timely), Some(Grade::Proven));
//! # Ok::<(), foreseal::Error>(())
//! ```

mod analysis;
mod anchor;
mod api;
mod arenas;
mod audit;
mod board;
mod cli;
mod clock;
mod entrant;
mod evidence;
mod fetch;
mod grade;
mod input;
mod inquiry;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod log;
mod maintainer;
mod model;
mod net;
mod observer;
mod progress;
mod proof;
mod record;
mod rehearsal;
mod remote;
mod report;
mod score;
mod seal;
mod season;
mod sheet;
mod source;
mod store;
#[cfg(test)]
#[path = "../tests/inner/mod.rs"]
mod tests;
mod writer;

pub use api::{Error, check, verify};
pub use audit::{Kind, Report};
pub use cli::run;
pub use evidence::{Claim, Code, Finding};
pub use grade::Policy;
pub use model::grade::{Grade, Verdict};
