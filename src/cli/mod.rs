//! The command line: it parses and prints, and nothing else.

mod analyze;
mod archive;
mod bitcoin;
mod board;
mod checker;
mod copies;
mod entrant;
mod extract;
mod help;
mod inspect;
mod ledger;
mod manual;
mod ots;
mod print;
mod proof;
mod rehearse;
mod season;
mod serve;
mod site;
mod solo;
mod trust;
mod unattended;
mod verify;
mod writer;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};

use crate::model::text::printable;

/// Lists each command once, under the heading of those who use it.
macro_rules! commands {
    ($($heading:literal { $($variant:ident($args:ty),)* })*) => {
        #[derive(clap::Parser)]
        #[command(name = "foreseal", version, about = "A verifiable ledger and audit tool for forecasting seasons")]
        enum Command {
            $($($variant(Box<$args>),)*)*
        }

        const GROUPS: &[(&str, usize)] = &[$(($heading, [$(stringify!($variant)),*].len())),*];

        impl Command {
            fn run(self) -> Result<ExitCode> {
                match self {
                    $($(Self::$variant(args) => args.run(),)*)*
                }
            }
        }
    };
}

commands! {
    "For auditors" {
        Verify(verify::Verify),
        Board(board::Board),
        Scores(board::Scores),
        Explain(verify::Explain),
        Analyze(analyze::Analyze),
        Releases(archive::Releases),
        Check(proof::Check),
        Log(inspect::Log),
        Show(inspect::Show),
        Mirror(copies::Mirror),
        Witness(serve::Witness),
    }
    "For entrants" {
        Keygen(entrant::Keygen),
        Questions(entrant::Questions),
        Seal(entrant::Seal),
        Submit(entrant::Submit),
        Prove(proof::Prove),
        Solo(solo::Solo),
        Vote(entrant::Vote),
    }
    "For maintainers" {
        Init(ledger::Init),
        Import(ledger::Import),
        Extract(extract::Args),
        Capture(archive::Capture),
        Snapshot(archive::Snapshot),
        Stamp(ledger::Stamp),
        Upgrade(ledger::Upgrade),
        Season(season::Season),
        Tick(unattended::Tick),
        Status(unattended::Status),
        Serve(serve::Serve),
        Publish(copies::Publish),
        RotateKey(ledger::RotateKey),
        Rehearse(rehearse::Rehearse),
    }
    "For anyone" {
        Site(site::Site),
        Checker(checker::Checker),
        Ots(ots::Args),
        Completions(manual::Completions),
        Man(manual::Man),
    }
}

/// Runs the `foreseal` command with this process's arguments. It is public only for `main.rs`.
#[doc(hidden)]
pub fn run() -> ExitCode {
    let mut matches = command().get_matches();
    let result =
        Command::from_arg_matches_mut(&mut matches).map_err(Into::into).and_then(Command::run);
    result.unwrap_or_else(|error| {
        // Some errors quote their cause and also chain it.
        let mut message = String::new();
        for cause in error.chain().map(ToString::to_string) {
            if !message.contains(&cause) {
                message += &format!(": {cause}");
            }
        }
        print::note(format!("error{}", printable(&message)));
        ExitCode::from(2)
    })
}

/// As they were typed, without the program's name.
fn arguments() -> impl Iterator<Item = String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into())
}

fn command() -> clap::Command {
    help::arrange(Command::command(), GROUPS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_has_a_summary_and_an_example() {
        fn check(command: &clap::Command) {
            for each in command.get_subcommands() {
                let help = each.get_after_help().map(ToString::to_string).unwrap_or_default();
                assert!(
                    each.get_about().is_some() && help.contains("  foreseal "),
                    "{}",
                    each.get_name()
                );
                check(each);
            }
        }
        super::command().debug_assert();
        check(&super::command());
    }

    #[test]
    fn every_command_that_writes_no_page_or_script_can_print_json() {
        fn lacking(command: &clap::Command) -> Vec<&str> {
            let has_json = command.get_arguments().any(|each| each.get_long() == Some("json"));
            let own = (!has_json && !command.has_subcommands()).then(|| command.get_name());
            own.into_iter().chain(command.get_subcommands().flat_map(lacking)).collect()
        }
        assert_eq!(lacking(&super::command()), ["checker", "completions", "man"]);
    }

    /// `flags.txt` has each command with the flags that it had at a release.
    #[test]
    fn no_command_or_flag_is_removed() {
        let all = super::command();
        let read = |version| std::fs::read_to_string(format!("tests/format-v{version}/flags.txt"));
        for line in [1, 2].map(|version| read(version).unwrap()).concat().lines() {
            let (names, flags) = line.split_once(':').unwrap();
            let command =
                names.split(' ').fold(&all, |outer, name| outer.find_subcommand(name).expect(line));
            for flag in flags.split_whitespace() {
                let is = |each: &clap::Arg| {
                    each.get_long().is_some_and(|long| format!("--{long}") == flag)
                        || each.get_short().is_some_and(|short| format!("-{short}") == flag)
                };
                assert!(command.get_arguments().any(is), "{names} lacks {flag}");
            }
        }
    }
}
