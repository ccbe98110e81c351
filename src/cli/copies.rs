//! `publish` and `mirror`: copies of a ledger, from the giving end and from the taking one.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    print::{self, JsonArg},
    proof::write_conflict,
    site::{self, HostArgs},
    trust::TrustArgs,
    writer::{ConfigArg, clock},
};
use crate::{
    audit::{Keep, Options, Target},
    grade::Policy,
    log::Verifier,
    maintainer::publish::{publish, publish_site},
    model::Verdict,
    net::Network,
    observer::mirror::MirrorError,
    remote,
    report::html::site::{Address, Site},
};

/// Copy what is new to a folder or an S3 bucket, the checkpoint last
#[derive(clap::Args)]
#[command(
    after_help = "S3 takes its credentials, region and endpoint from the usual AWS_ variables.\n\nExamples:\n  foreseal publish ledger s3://my-bucket/arena\n  foreseal publish ledger public --site --online --by \"Example Arena\""
)]
pub(super) struct Publish {
    /// The ledger's folder
    dir: String,
    /// A folder, or s3://bucket/prefix [default: `publish` in the settings file]
    to: Option<String>,
    /// Also audit the ledger, and put its website beside it
    #[arg(long)]
    site: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    trust: TrustArgs,
}

/// Follow a ledger: fetch what is new, and refuse a history that does not extend yours
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 1 says that the histories differ.\n\nExample:\n  foreseal mirror https://example.org/ledger my-copy"
)]
pub(super) struct Mirror {
    /// The ledger's URL or folder
    from: String,
    /// Your copy
    dir: PathBuf,
    /// Where to write the two checkpoints, if they contradict each other
    #[arg(long, value_name = "FILE", default_value = "conflict.proof.json")]
    evidence: PathBuf,
    /// The ledger's verifier key, as you got it from its operator
    #[arg(long, value_name = "KEY")]
    log_key: Option<Verifier>,
    /// A policy file, of which only log_key is used
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    output: JsonArg,
}

impl Publish {
    pub(super) fn run(self) -> Result<ExitCode> {
        let to = self.to.or(self.config.read(None)?.publish).context("say where to publish")?;
        ensure!(self.site || self.host.is_empty(), "--by, --url and --enter go with --site");
        let policy = self.trust.policy()?;
        let files = Target::ledger(&self.dir)?;
        let (had, size) = publish(files.clone(), &to).context(to.clone())?;
        let mut told = format!("{to} has {size} records, {} of them new", size - had);
        let mut shown = json!({ "had": had, "size": size });
        if self.site {
            let options =
                Options { now: clock()?.now(), keep: Keep::Forecasts, ..Options::default() };
            let report =
                remote::audit(&Target::Ledger(files), &policy, &options, &Network::default())?;
            let verdict = report.verdict();
            let site = Site::new(report, self.host.host(Address::Beside, &policy))?;
            let counts = publish_site(&site, &to).context(to.clone())?;
            told += &format!("\n{}; the verdict is {verdict}", site::told(&counts));
            shown["site"] = json!(counts);
            shown["site"]["verdict"] = json!(verdict);
        }
        self.output.print(shown, told)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Mirror {
    pub(super) fn run(self) -> Result<ExitCode> {
        let policy = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
        let pinned = self.log_key.or(policy.log_key);
        match crate::observer::mirror::mirror(
            Target::ledger(&self.from)?,
            &self.dir,
            pinned.as_ref(),
        ) {
            Ok((had, size)) => {
                let told = match size.checked_sub(had) {
                    Some(new) => {
                        format!("{} has {size} records, {new} of them new", self.dir.display())
                    }
                    None => format!(
                        "{} has only {size} of your {had} records; it is stale, or cut short",
                        self.from
                    ),
                };
                self.output.print(json!({ "had": had, "size": size }), told)?
            }
            Err(error @ (MirrorError::Fork(_) | MirrorError::Unsigned(_))) => {
                print::note(format!("error: {}: {error}", self.from));
                if let MirrorError::Fork(Some(conflict)) = error {
                    write_conflict(&self.evidence, *conflict)?;
                }
                return Ok(Verdict::Failed.exit_status().into());
            }
            Err(error) => return Err(error).context(self.from),
        }
        Ok(ExitCode::SUCCESS)
    }
}
