//! What a forecaster does: sealing and handing in forecasts, keeping a personal ledger, and making
//! proofs. The sealed, kept and receipt files are released formats, which must go on opening.

pub(crate) mod answers;
mod best_stamp;
pub(crate) mod kept;
pub(crate) mod open_question;
pub(crate) mod plain;
pub(crate) mod program;
pub(crate) mod prove;
mod prove_season;
pub(crate) mod questions;
pub(crate) mod seal;
pub(crate) mod sealed_file;
pub(crate) mod solo;
pub(crate) mod submit;
pub(crate) mod vote;
