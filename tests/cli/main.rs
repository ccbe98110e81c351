//! The binary, run as its users run it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bucket;
mod commands;
mod format_v1;
mod guides;
mod sentences;
mod server;
mod support;
mod vectors;
