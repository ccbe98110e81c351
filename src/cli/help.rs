//! Help in two lengths: `-h` fits a screen, and `--help` has every command and flag.

use clap::{Arg, Command};

/// A command with more flags than this shows only some of them under `-h`.
const FEW_FLAGS: usize = 6;
/// Those flags, beside the required ones.
const EVERYDAY: &[(&str, &[&str])] = &[
    ("verify", &["json", "all", "board", "html", "policy", "online"]),
    ("board", &["format", "view", "where", "revised", "policy", "online"]),
    ("scores", &["format", "details", "where", "policy", "online"]),
    ("explain", &["json", "policy", "online"]),
    ("analyze", &["format", "where", "policy"]),
    ("releases", &["source", "vintages", "format", "policy", "online"]),
    ("check", &["json", "policy", "online", "headers"]),
    ("site", &["by", "url", "enter", "policy", "online"]),
    ("publish", &["site", "by", "url", "enter", "policy", "online"]),
    ("serve", &["listen", "config", "policy", "by", "url", "enter"]),
    ("seal", &["question", "answer", "answers", "release", "run", "output"]),
    ("prove", &["question", "entrant", "kept", "policy"]),
    ("resolve", &["question", "answer", "annul", "again"]),
    ("reveal", &["question", "record", "all"]),
    ("record", &["output", "json", "policy", "online"]),
    ("capture", &["sources", "source", "config", "json"]),
    ("extract", &["sources", "source", "format"]),
    ("register", &["public-key", "house", "name", "kind", "from"]),
];
const OTHERWISE: &[&str] = &["config", "dry-run", "json"];

const EXAMPLE: &str = "Example:
  foreseal rehearse demo && foreseal verify demo/ledger --policy demo/policy.toml --board";

/// `groups` has each heading, with the number of commands that stand under it. clap has one heading
/// for all commands, so the lists are written here.
pub(super) fn arrange(command: Command, groups: &[(&str, usize)]) -> Command {
    let mut brief = String::new();
    let mut full = String::new();
    let mut commands = command.get_subcommands();
    for (heading, count) in groups {
        let group: Vec<&Command> = commands.by_ref().take(*count).collect();
        let names: Vec<&str> = group.iter().map(|each| each.get_name()).collect();
        brief += &format!("{heading}:\n");
        brief.extend(names.chunks(11).map(|names| format!("  {}\n", names.join("  "))));
        full += &format!("{heading}:\n");
        for each in group {
            let about = each.get_about().map(ToString::to_string).unwrap_or_default();
            full += &format!("  {:12} {about}\n", each.get_name());
        }
        full.push('\n');
    }
    drop(commands);
    let more = "`foreseal --help` says what each does, and `foreseal COMMAND -h` how to use one.";
    command
        .max_term_width(100)
        .help_template("{about}\n\n{usage-heading} {usage}{after-help}")
        .after_help(format!("{brief}\n{more}\n\n{EXAMPLE}"))
        .after_long_help(format!("{full}`foreseal --version` prints the version.\n\n{EXAMPLE}"))
        .mut_subcommands(shorten)
}

fn shorten(command: Command) -> Command {
    let command = command.mut_subcommands(shorten);
    if command.get_arguments().filter(|each| !each.is_positional()).count() <= FEW_FLAGS {
        return command;
    }
    let own = EVERYDAY.iter().find(|(name, _)| *name == command.get_name());
    let everyday = own.map_or(OTHERWISE, |(_, flags)| flags);
    command.mut_args(|flag: Arg| {
        let is_rare = flag.get_long().is_some_and(|long| !everyday.contains(&long));
        if is_rare && !flag.is_required_set() { flag.hide_short_help(true) } else { flag }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_help_fits_a_screen_and_the_long_one_has_every_flag() {
        fn check(command: &mut Command, too_long: &mut Vec<(String, usize)>) {
            let lines = command.render_help().to_string().lines().count();
            too_long.extend((lines > 32).then(|| (command.get_name().into(), lines)));
            let long = command.render_long_help().to_string();
            let flags = command.get_arguments().filter(|flag| !flag.is_hide_set());
            for flag in flags.filter_map(Arg::get_long).filter(|flag| *flag != "help") {
                assert!(long.contains(&format!("--{flag}")), "{}: {flag}", command.get_name());
            }
            command.get_subcommands_mut().for_each(|each| check(each, too_long));
        }
        let mut too_long = Vec::new();
        check(&mut crate::cli::command(), &mut too_long);
        assert_eq!(too_long, []);
    }
}
