//! The commands that listen: `serve` and `witness`.

use std::{
    net::{SocketAddr, TcpListener},
    num::NonZeroU32,
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{
    print::{self, JsonArg},
    site::HostArgs,
    unattended::WebhookArg,
    writer::{StampArgs, WriterArgs, clock},
};
use crate::{
    grade::Policy,
    log::{
        SecretKey, Verifier,
        note::{MAX_NOTE, is_name},
    },
    maintainer::serve,
    net::{Network, Response, listen},
    observer::witness,
    report::html::site::{Address, Host},
};

/// Take submissions over HTTP, serve the ledger and its site, and tick
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal serve ledger --key log.key --config foreseal.toml --listen 127.0.0.1:8080"
)]
pub(super) struct Serve {
    #[command(flatten)]
    writer: WriterArgs,
    /// The address to listen on; put a proxy with TLS in front of it
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Seconds between ticks; 0 never ticks
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    tick_every: u64,
    /// Requests a second from one address; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 200)]
    rate: u32,
    /// The policy under which the site is made
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    webhook: WebhookArg,
    #[command(flatten)]
    stamping: StampArgs,
    #[command(flatten)]
    host: HostArgs,
}

/// Cosign a ledger's checkpoints, so that its operator cannot keep two histories
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal witness witness-state --key witness.key --name example.net/witness --log-key \"$(cat ledger.vkey)\""
)]
pub(super) struct Witness {
    /// The folder in which the last checkpoint of each ledger is kept; never restore it from a backup
    dir: PathBuf,
    /// The file with the witness's secret key; it is made if absent
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The witness's name: by custom its URL without the scheme
    #[arg(long)]
    name: String,
    /// The verifier key of a ledger to witness; may be repeated
    #[arg(long, value_name = "KEY", required = true)]
    log_key: Vec<Verifier>,
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    listen: SocketAddr,
    #[command(flatten)]
    output: JsonArg,
}

impl Serve {
    pub(super) fn run(self) -> Result<ExitCode> {
        let policy = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default();
        let host = self.host.host(Address::Beside, &policy);
        let settings = serve::Settings {
            key: SecretKey::read(&self.writer.key)?,
            config: self.webhook.settings(&self.writer, &self.stamping)?,
            folder: self.writer.dir,
            clock: clock()?,
            http: Arc::new(Network::default()),
            tick: (self.tick_every > 0).then(|| Duration::from_secs(self.tick_every)),
            rate: NonZeroU32::new(self.rate),
            policy,
            host: Host { is_server: true, ..host },
        };
        serve::serve(listener(self.listen, self.writer.output)?, settings)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Witness {
    pub(super) fn run(self) -> Result<ExitCode> {
        ensure!(is_name(&self.name), "a name is 1 to 255 bytes with no space and no +");
        let _claim = witness::claim(&self.dir)?;
        let witness = witness::Witness {
            name: self.name,
            key: SecretKey::read_or_create(&self.key)?,
            logs: self.log_key,
            folder: self.dir.into(),
        };
        let (clock, listener) = (clock()?, listener(self.listen, self.output)?);
        let key = witness.verifier().to_string();
        print::result(if self.output.json { json!({ "key": key }).to_string() } else { key })?;
        listen::simple(listener, MAX_NOTE, move |path, body| match body {
            Some(body) if path == "/add-checkpoint" => witness.add_checkpoint(body, clock.now()),
            _ => Response::new(404, "not found\n"),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Binds, starts the log on stderr, and prints the URL, so that port 0 is of use.
/// A server does not end, so its JSON has a line for each object.
pub(super) fn listener(address: SocketAddr, output: JsonArg) -> Result<TcpListener> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    // Its own errors would go to the same stderr, and that panics if the disk is full.
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
    log.with_target(false).init();
    let url = format!("http://{}", listener.local_addr()?);
    let told =
        if output.json { json!({ "url": url }).to_string() } else { format!("listening on {url}") };
    print::result(told)?;
    Ok(listener)
}
