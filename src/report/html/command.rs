//! The command line that a published page may show.

use crate::model::Time;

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

fn without_login(argument: &str) -> String {
    let Some((scheme, rest)) = argument.split_once("://") else { return argument.into() };
    let host = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    format!("{scheme}://{}", host.map_or(rest, |at| &rest[at + 1..]))
}

fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,+@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
