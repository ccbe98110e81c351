//! The binary, run as its users run it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bucket;
mod commands;
mod format_v1;
mod format_v2;
mod frozen;
mod guides;
mod operating;
mod personal;
#[cfg(unix)]
mod programs;
mod questions;
mod seasons;
mod sentences;
mod server;
mod site;
mod sources;
mod support;
mod tokens;
mod vectors;
#[cfg(unix)]
mod workflows;
mod world;
