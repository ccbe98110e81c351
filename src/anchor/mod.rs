//! When some bytes existed: OpenTimestamps proofs, Bitcoin headers, and what the two show together.
//! The rules are in `specs/time.md`.

mod calendar;
mod header;
mod header_file;
mod judge;
mod proof;
mod remote;
mod source;
pub(crate) mod wire;

pub(crate) use calendar::{Calendars, StampError, Upgrade};
pub(crate) use header::{Header, HeaderError, Network, Run};
pub(crate) use header_file::HeaderFile;
pub(crate) use judge::{Anchor, Judgement, judge};
pub(crate) use proof::{Coverage, Proof};
pub(crate) use source::{Chain, ChainSettings, HeaderSource};
pub(crate) use wire::ProofError;
