//! When some bytes existed: OpenTimestamps proofs with the Bitcoin headers that they lead to, and
//! the tokens of time-stamp authorities. The rules are in `specs/time.md`.

pub(crate) mod header;
mod header_file;
mod judge;
pub(crate) mod proof;
mod source;
pub(crate) mod token;
pub(crate) mod wire;

pub(crate) use header::{Header, HeaderError, Network, Run};
pub(crate) use header_file::HeaderFile;
pub(crate) use judge::{Judgement, is_overdue, judge, still_pending};
pub(crate) use proof::{Coverage, Proof};
pub(crate) use source::{ChainSettings, HeaderSource};
pub(crate) use wire::ProofError;
