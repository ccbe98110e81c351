//! The command line: it parses and prints, and nothing else.

mod extract;
mod ots;
mod print;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "foreseal", version)]
enum Command {
    Ots(ots::Args),
    Extract(extract::Args),
}

/// Runs the `foreseal` command with this process's arguments.
pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Ots(args) => ots::run(args),
        Command::Extract(args) => extract::run(args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
