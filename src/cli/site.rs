//! `site`, and the flags that it shares with `publish` and `serve`.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{print::JsonArg, trust::AuditArgs};
use crate::{
    audit::Keep,
    grade::Policy,
    maintainer::site_files::{self, Counts, InFolder},
    model::text::count,
    report::html::{
        scoring_flags,
        site::{self, Address, Host},
    },
};

/// Write a public website for a season, an archive, a personal record or another arena
#[derive(clap::Args)]
#[command(
    after_help = "The site is written for any verdict, and states it. Exit status 0 says only that it was written.

Examples:
  foreseal site ledger -o public --policy examples/sample/policy.toml
  foreseal site ledger -o public --online --by \"Example Arena\" --url https://example.org/ledger"
)]
pub(super) struct Site {
    /// A ledger's folder or URL, or another arena's folder
    target: String,
    /// The folder to write it into; only what has changed is written again
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    form: JsonArg,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    audit: AuditArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Site")]
pub(super) struct HostArgs {
    /// Who made the site, for its front page
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Where the public finds the ledger, for the commands that the site gives
    #[arg(long, value_name = "URL", value_parser = web_address)]
    url: Option<String>,
    /// Your own words on how to enter, such as where to send a key
    #[arg(long, value_name = "TEXT")]
    enter: Option<String>,
}

impl Site {
    pub(super) fn run(self) -> Result<ExitCode> {
        ensure!(
            self.audit.withheld.is_empty(),
            "a site shows only what the public can check, so it takes no --withheld"
        );
        let report = self.audit.run(&self.target, &self.audit.options(Keep::Forecasts)?)?;
        let verdict = report.verdict();
        let host = Host {
            flags: scoring_flags(super::arguments()),
            as_of: self.audit.as_of,
            ..self.host.host(self.address(), &report.policy)
        };
        let site = site::Site::new(report, host)?;
        let counts = site_files::put(&site, &InFolder(&self.output))
            .context(self.output.display().to_string())?;
        let front = self.output.join("index.html").display().to_string();
        let mut shown = json!(counts);
        shown["verdict"] = json!(verdict);
        self.form.print(
            shown,
            format!("{}; the verdict is {verdict}, and the front page is {front}", told(&counts)),
        )?;
        // Freeing a hub's million forecasts one by one takes seconds.
        std::mem::forget(site);
        Ok(ExitCode::SUCCESS)
    }

    fn address(&self) -> Address {
        let place = |path: &Path| path.canonicalize().ok();
        match place(Path::new(&self.target)) {
            None => Address::Url(self.target.clone()),
            folder if folder == place(&self.output) => Address::Beside,
            Some(folder) => Address::Unknown(name_of(&folder)),
        }
    }
}

impl HostArgs {
    /// `address` stands if `--url` gives none.
    pub(super) fn host(&self, address: Address, policy: &Policy) -> Host {
        Host {
            by: self.by.clone(),
            enter: self.enter.clone(),
            address: self.url.clone().map_or(address, Address::Url),
            local_names: local_names(policy),
            ..Host::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by.is_none() && self.url.is_none() && self.enter.is_none()
    }
}

pub(super) fn told(counts: &Counts) -> String {
    let Counts { files, written, removed } = counts;
    format!("the site has {}: {written} written, {removed} removed", count(*files, "file"))
}

/// The paths and addresses of this machine that an audit's messages may quote.
fn local_names(policy: &Policy) -> Vec<(String, String)> {
    let mut names = Vec::new();
    // Any flag may name a file, and so may one that is added later.
    for argument in super::arguments() {
        let joined = argument.strip_prefix("--").and_then(|flag| flag.split_once('='));
        let value = joined.map_or(&*argument, |(_, value)| value);
        let Ok(whole) = Path::new(value).canonicalize() else { continue };
        let name = name_of(&whole);
        let given = Some(value.trim_end_matches('/')).filter(|given| given.contains('/'));
        let paths = [whole.display().to_string()].into_iter().chain(given.map(String::from));
        names.extend(paths.filter(|path| path != "/").map(|path| (path, name.clone())));
    }
    // A path goes before the folder that holds it.
    names.sort_by_key(|(path, _)| Reverse(path.len()));
    let servers = policy.bitcoin.node.iter().chain(&policy.bitcoin.esplora);
    let servers = servers.filter_map(|server| url::Url::parse(server).ok());
    names.extend(
        servers.map(|url| {
            (url.origin().ascii_serialization(), "an address of the host's choice".into())
        }),
    );
    names
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn web_address(text: &str) -> Result<String> {
    let is_web = url::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
    ensure!(is_web, "give an address that starts with https:// or http://");
    Ok(text.into())
}
