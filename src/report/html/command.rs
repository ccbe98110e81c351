//! The command lines that a published page may show.

use crate::{audit::Report, model::Time};

/// The flags that change a score and name no file, each with whether it takes a value.
const SCORING: [(&str, bool); 9] = [
    ("--season", true),
    ("--as-of", true),
    ("--quick", false),
    ("--temporal", true),
    ("--missing", true),
    ("--grace", true),
    ("--baseline", true),
    ("--log-scale", false),
    ("--target-date", true),
];

/// The process's arguments, without its name, as a shell command that gives the same page later.
/// `--node` and the user and password of any URL are left out, since the page is for publishing.
pub(crate) fn command(arguments: impl IntoIterator<Item = String>, as_of: Time) -> String {
    let (mut words, mut arguments) = (vec!["foreseal".to_owned()], arguments.into_iter());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--node" | "--as-of" => _ = arguments.next(),
            flag if flag.starts_with("--node=") || flag.starts_with("--as-of=") => {}
            _ => words.push(quoted(&without_login(&argument))),
        }
    }
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(end, format!("--as-of {as_of}"));
    words.join(" ")
}

/// Those of the arguments that a reader needs to get the same figures, quoted for a shell.
pub(crate) fn scoring_flags(arguments: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut arguments = arguments.into_iter();
    let mut kept = Vec::new();
    while let Some(argument) = arguments.next() {
        let name = argument.split('=').next().unwrap_or_default();
        if let Some((_, takes_value)) = SCORING.iter().find(|(flag, _)| *flag == name) {
            let value = (*takes_value && name == argument).then(|| arguments.next()).flatten();
            kept.extend([argument].iter().chain(&value).map(|word| quoted(word)));
        }
    }
    kept
}

/// The flag with which a reader checks the timestamps for themselves.
pub(super) fn trust_flag(report: &Report) -> &'static str {
    if report.policy.test_roots().is_some() { "--policy policy.toml" } else { "--online" }
}

pub(super) fn without_login(argument: &str) -> String {
    let Some((scheme, rest)) = argument.split_once("://") else { return argument.into() };
    let host = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    format!("{scheme}://{}", host.map_or(rest, |at| &rest[at + 1..]))
}

pub(super) fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,+@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
