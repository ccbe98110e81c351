//! The command line: it parses and prints, and nothing else.

mod analyze;
mod bitcoin;
mod board;
mod extract;
mod ots;
mod print;
mod trust;
mod verify;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "foreseal", version)]
enum Command {
    Verify(verify::Verify),
    Board(board::Board),
    Scores(board::Scores),
    Analyze(analyze::Analyze),
    Explain(verify::Explain),
    Ots(ots::Args),
    Extract(extract::Args),
}

/// Runs the `foreseal` command with this process's arguments.
pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Verify(args) => args.run(),
        Command::Board(args) => args.run(),
        Command::Scores(args) => args.run(),
        Command::Analyze(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Ots(args) => ots::run(args),
        Command::Extract(args) => extract::run(args),
    };
    result.unwrap_or_else(|error| {
        print::note(format!("error: {}", crate::model::text::printable(&format!("{error:#}"))));
        ExitCode::from(2)
    })
}
