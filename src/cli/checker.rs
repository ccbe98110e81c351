//! The proof checker that runs in a browser. It shares no code with `check`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

use super::print;

/// Write a page that checks proof files in a browser, offline
#[derive(clap::Args)]
#[command(
    after_help = "The page loads nothing and sends nothing. Open it as a file, or serve it over HTTPS.\n\nExample:\n  foreseal checker -o checker.html"
)]
pub(super) struct Checker {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Checker {
    pub(super) fn run(self) -> Result<ExitCode> {
        match &self.output {
            Some(path) => print::file(path, page().as_bytes())?,
            None => print::raw(page().as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn page() -> String {
    let (style, script) = (inline(include_str!("../checker/page.css")), inline(MODULES));
    include_str!("../checker/page.html")
        .replace("{style-hash}", &STANDARD.encode(Sha256::digest(&style)))
        .replace("{script-hash}", &STANDARD.encode(Sha256::digest(&script)))
        .replace("{style}", &style)
        .replace("{script}", &script)
}

/// A page that is opened as a file cannot import, so the modules become one and lose their imports.
/// Line ends become LF, as they do in a browser before it checks the policy's hashes.
fn inline(source: &str) -> String {
    let (mut kept, mut lines) = (String::new(), source.lines());
    while let Some(line) = lines.next() {
        if !line.starts_with("import ") {
            kept.extend([line, "\n"]);
        } else if !line.ends_with(';') {
            lines.find(|line| line.ends_with(';'));
        }
    }
    kept
}

/// Each comes after those that it imports. Their top-level names must differ.
const MODULES: &str = concat!(
    include_str!("../checker/bytes.mjs"),
    include_str!("../checker/json.mjs"),
    include_str!("../checker/schema.mjs"),
    include_str!("../checker/formats.mjs"),
    include_str!("../checker/result.mjs"),
    include_str!("../checker/log.mjs"),
    include_str!("../checker/ots.mjs"),
    include_str!("../checker/bitcoin.mjs"),
    include_str!("../checker/time.mjs"),
    include_str!("../checker/records.mjs"),
    include_str!("../checker/forecast.mjs"),
    include_str!("../checker/ledger.mjs"),
    include_str!("../checker/proof.mjs"),
    include_str!("../checker/page.mjs"),
);
