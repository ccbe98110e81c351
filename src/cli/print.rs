//! The only way to the terminal, so that no control character from a ledger or a server gets there.

use std::io::{self, Write};

use crate::model::text::printable;

#[derive(Clone, Copy, clap::Args)]
pub(super) struct JsonArg {
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

impl JsonArg {
    /// Writes one result, in the form that was asked for.
    pub(super) fn print(self, value: serde_json::Value, text: impl AsRef<str>) -> io::Result<()> {
        if self.json { json(&value) } else { result(text) }
    }
}

/// Writes a result to stdout, with a final line feed.
pub(super) fn result(text: impl AsRef<str>) -> io::Result<()> {
    raw(inert(text.as_ref()).as_bytes())
}

/// Writes anything that is not a result to stderr.
pub(super) fn note(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(inert(text.as_ref()).as_bytes());
}

/// Writes JSON to stdout. What `printable` escapes can only occur inside a string, where its escape
/// is JSON's own, so the value is unchanged.
pub(super) fn json(value: &impl serde::Serialize) -> io::Result<()> {
    result(serde_json::to_string_pretty(value)?)
}

/// Writes a file that the user named, unless that would destroy a key or a salt.
pub(super) fn file(path: &std::path::Path, bytes: &[u8]) -> anyhow::Result<()> {
    let secret = path.is_file()
        && (crate::log::SecretKey::read(path).is_ok()
            || crate::entrant::kept::Kept::read(path).is_ok());
    anyhow::ensure!(
        !secret,
        "{} holds a secret key or a salt, and is never overwritten",
        path.display()
    );
    Ok(crate::store::disk::write(path, bytes)?)
}

/// Writes somebody else's bytes: exactly into a file or a pipe, and inert onto a terminal.
pub(super) fn evidence(bytes: &[u8]) -> io::Result<()> {
    if io::IsTerminal::is_terminal(&io::stdout()) {
        result(String::from_utf8_lossy(bytes))
    } else {
        raw(bytes)
    }
}

/// Writes exact bytes to stdout. A reader that has stopped listening, like `head`, is no error.
pub(super) fn raw(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn inert(text: &str) -> String {
    text.split_terminator('\n').map(|line| printable(line) + "\n").collect()
}
