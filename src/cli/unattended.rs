//! Running a season with nobody watching: `tick`, `status`, `serve`, `publish`, `mirror`, `witness`.

use crate::sheet::{Cell, Sheet};
use std::{
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{
    board::FormatArgs,
    print,
    trust::TrustArgs,
    writer::{ConfigArg, StampArgs, WriterArgs, clock, tell},
};
use crate::{
    audit::{self, Keep, Options, Policy, Target},
    input::json,
    log::{
        SecretKey, Verifier,
        conflict::Conflict,
        note::{MAX_NOTE, is_name},
    },
    model::{Verdict, time::span},
    net::{Network, Response},
    operate::{
        self, Ledger, Services,
        book::Opened,
        mirror::MirrorError,
        serve::{self, listen},
    },
    proof::{Evidence, ProofFile},
    report::html,
    store::disk,
};

/// Do whatever is due, from taking in forecasts to publishing scores
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that an outage left something for the next run.\n\nExample:\n  foreseal tick ledger --key log.key --config foreseal.toml"
)]
pub(super) struct Tick {
    #[command(flatten)]
    writer: WriterArgs,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Show what is next and what is overdue
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that a person is needed.\n\nExample:\n  foreseal status ledger"
)]
pub(super) struct Status {
    /// A ledger's folder or URL
    target: String,
    #[command(flatten)]
    output: FormatArgs,
}

/// Take submissions over HTTP, serve the ledger and its report, and tick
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
    /// The policy under which the report is made
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Copy what is new to a folder or an S3 bucket, the checkpoint last
#[derive(clap::Args)]
#[command(
    after_help = "S3 takes its credentials, region and endpoint from the usual AWS_ variables.\n\nExample:\n  foreseal publish ledger s3://my-bucket/arena"
)]
pub(super) struct Publish {
    /// The ledger's folder
    dir: String,
    /// A folder, or s3://bucket/prefix [default: `publish` in the settings file]
    to: Option<String>,
    #[command(flatten)]
    config: ConfigArg,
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
    #[command(flatten)]
    trust: TrustArgs,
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
}

impl Tick {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (config, http) = (self.writer.config.read(Some(&self.stamping))?, Network::default());
        let mut ledger =
            Ledger::open(&self.writer.dir, SecretKey::read(&self.writer.key)?, clock()?)?;
        tell(&ledger.tick(Services { config: &config, http: &http }, |_| Ok(()))?)
    }
}

impl Status {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (now, mut sheet) =
            (clock()?.now(), Sheet::new(["due", "step", "subject", "state", "advice"]));
        let tasks = Opened::at(&self.target)?.tasks(Path::new(&self.target), now)?;
        for task in &tasks {
            let state = match task.overdue {
                Some(_) => "overdue".into(),
                None if task.due > now => format!("in {}", span(task.due.since(now))),
                None => "due".into(),
            };
            sheet.rows.push(vec![
                Cell::text(task.due),
                Cell::text(task.step),
                Cell::text(&task.subject),
                Cell::text(state),
                Cell::maybe(task.overdue),
            ]);
        }
        print::result(sheet.render(self.output.format()))?;
        Ok(if tasks.iter().any(|task| task.overdue.is_some()) {
            Verdict::Incomplete.exit_status().into()
        } else {
            ExitCode::SUCCESS
        })
    }
}

impl Serve {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (folder, clock) = (self.writer.dir.clone(), clock()?);
        let (policy, target, time) = (
            self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default(),
            folder.to_string_lossy().into_owned(),
            clock.clone(),
        );
        let report = move || {
            let options = Options { now: time.now(), keep: Keep::Forecasts, ..Options::default() };
            let report =
                audit::audit(&Target::open(&target)?, &policy, &options, &Network::default())?;
            anyhow::Ok(html::render(
                &report,
                "foreseal verify URL-OF-THIS-SERVER --html report.html",
            )?)
        };
        let settings = serve::Settings {
            folder,
            key: SecretKey::read(&self.writer.key)?,
            config: self.writer.config.read(Some(&self.stamping))?,
            clock,
            tick: (self.tick_every > 0).then(|| Duration::from_secs(self.tick_every)),
            rate: self.rate,
            report: Box::new(move || report().map_err(|error| format!("{error:#}"))),
        };
        serve::serve(listener(self.listen)?, settings)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Publish {
    pub(super) fn run(self) -> Result<ExitCode> {
        let to = self.to.or(self.config.read(None)?.publish).context("say where to publish")?;
        let (had, size) =
            operate::publish::publish(Target::ledger(&self.dir)?, &to).context(to.clone())?;
        print::result(format!("{to} has {size} records, {} of them new", size - had))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Mirror {
    pub(super) fn run(self) -> Result<ExitCode> {
        match operate::mirror::mirror(
            Target::ledger(&self.from)?,
            &self.dir,
            self.trust.policy()?.log_key.as_ref(),
        ) {
            Ok((had, size)) if had > size => print::result(format!(
                "{} has only {size} of your {had} records; it is stale, or cut short",
                self.from
            ))?,
            Ok((had, size)) => print::result(format!(
                "{} has {size} records, {} of them new",
                self.dir.display(),
                size - had
            ))?,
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

impl Witness {
    pub(super) fn run(self) -> Result<ExitCode> {
        ensure!(is_name(&self.name), "a name is 1 to 255 bytes with no space and no +");
        // Two witnesses on one folder could each cosign another history.
        disk::make_folder(&self.dir)?;
        let lock = std::fs::File::create(self.dir.join("lock"))?;
        lock.try_lock().with_context(|| format!("another witness uses {}", self.dir.display()))?;
        let witness = operate::witness::Witness {
            name: self.name,
            key: SecretKey::read_or_create(&self.key)?,
            logs: self.log_key,
            folder: self.dir.into(),
        };
        let (clock, listener) = (clock()?, listener(self.listen)?);
        print::result(witness.verifier().to_string())?;
        listen::simple(listener, MAX_NOTE, move |path, body| match body {
            Some(body) if path == "/add-checkpoint" => witness.add_checkpoint(body, clock.now()),
            _ => Response::new(404, "not found\n"),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn write_conflict(path: &Path, conflict: Conflict) -> Result<()> {
    print::file(path, &json::pretty(&ProofFile::new(Evidence::Conflict(conflict.into()))))?;
    print::note(format!(
        "wrote the two signed statements to {}; anyone can `foreseal check` it",
        path.display()
    ));
    Ok(())
}

/// Binds, starts the log on stderr, and prints the URL, so that port 0 is of use.
pub(super) fn listener(address: SocketAddr) -> Result<TcpListener> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    print::result(format!("listening on http://{}", listener.local_addr()?))?;
    Ok(listener)
}
