//! Commands on a ledger as a whole: making it, importing into it, stamping it, and changing its key.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    print::{self, JsonArg},
    writer::{StampArgs, WriterArgs, clock},
};
use crate::{
    audit::Target,
    log::{SecretKey, Verifier},
    maintainer::import,
    model::{Hash, Id},
    writer::{Ledger, Pace, Progress, check_outside, stamp, upgrade},
};

/// Make a new ledger, and its key if the file is absent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal init ledger --key log.key --origin example.org/arena")]
pub(super) struct Init {
    /// A new or empty folder
    dir: PathBuf,
    /// The file with the ledger's secret key, outside that folder
    #[arg(long, value_name = "FILE", env = "FORESEAL_KEY")]
    key: PathBuf,
    /// The ledger's name: by custom its URL without the scheme
    #[arg(long, value_name = "NAME")]
    origin: String,
    #[command(flatten)]
    output: JsonArg,
}

/// Keep another arena's files in a ledger, byte for byte
#[derive(clap::Args)]
#[command(
    after_help = "Importing again appends only what changed.\n\nExample:\n  foreseal import social-sim-arena --into ledger --key log.key"
)]
pub(super) struct Import {
    /// Another arena's folder, or a table of probabilities
    target: String,
    /// The ledger's folder
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// The file with the ledger's secret key
    #[arg(long, value_name = "FILE", env = "FORESEAL_KEY")]
    key: PathBuf,
    /// The season's name in the ledger [default: that of its layout, such as ssa]
    #[arg(long, value_name = "ID")]
    name: Option<Id>,
    #[command(flatten)]
    config: super::writer::ConfigArg,
    /// Go on although drand and the calendars do not confirm this machine's clock
    #[arg(long)]
    trust_clock: bool,
    #[command(flatten)]
    output: JsonArg,
}

/// Timestamp the ledger's checkpoint with OpenTimestamps and RFC 3161
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal stamp ledger --key log.key")]
pub(super) struct Stamp {
    #[command(flatten)]
    writer: WriterArgs,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Complete the ledger's pending timestamps, and store their block headers
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that some are still pending.\n\nExample:\n  foreseal upgrade ledger --key log.key"
)]
pub(super) struct Upgrade {
    #[command(flatten)]
    writer: WriterArgs,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Hand the signing of checkpoints to a new key
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal rotate-key ledger --key log.key --new-key log-2.key --dry-run
  foreseal rotate-key ledger --key log.key --new-key log-2.key")]
pub(super) struct RotateKey {
    #[command(flatten)]
    writer: WriterArgs,
    /// The file with the new secret key; it is made if absent
    #[arg(long, value_name = "FILE")]
    new_key: PathBuf,
    /// Only print the new verifier key, to give to your witnesses first
    #[arg(long)]
    dry_run: bool,
}

impl Init {
    pub(super) fn run(self) -> Result<ExitCode> {
        Ledger::check_new(&self.dir, &self.origin)?;
        check_outside(&self.key, &self.dir)?;
        let ledger = Ledger::create(
            &self.dir,
            SecretKey::read_or_create(&self.key)?,
            &self.origin,
            Hash::random()?,
            clock()?,
        )?;
        print::note(format!(
            "made {}; auditors and witnesses pin this verifier key:",
            self.dir.display()
        ));
        if let Some(key) = ledger.state().head.verifier() {
            self.output.print(json!({ "log_key": key }), key.to_string())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Import {
    pub(super) fn run(self) -> Result<ExitCode> {
        let tree = match Target::open(&self.target)? {
            Target::Foreign(tree) => tree,
            Target::Ledger(_) => bail!("{} is a ledger; `foreseal mirror` copies one", self.target),
            Target::Stamped(_) => bail!("{} holds timestamped files, and no arena", self.target),
        };
        import::check_readable(&tree, clock()?.now())?;
        let name = self.name.map_or_else(|| tree.layout.name().parse(), Ok)?;
        WriterArgs {
            dir: self.into,
            key: self.key,
            config: self.config,
            trust_clock: self.trust_clock,
            output: self.output,
        }
        .write(None, |ledger, _| import::log_changes(ledger, &name, &tree).map(Progress::did))
    }
}

impl Stamp {
    pub(super) fn run(self) -> Result<ExitCode> {
        self.writer.write(Some(&self.stamping), stamp::request_anyway)
    }
}

impl Upgrade {
    pub(super) fn run(self) -> Result<ExitCode> {
        self.writer.write(Some(&self.stamping), |ledger, services| {
            upgrade::run(ledger, services, Pace::Now).map(Progress::impatient)
        })
    }
}

impl RotateKey {
    pub(super) fn run(self) -> Result<ExitCode> {
        check_outside(&self.new_key, &self.writer.dir)?;
        self.writer.write(None, |ledger, _| {
            let new = SecretKey::read_or_create(&self.new_key)?;
            let verifier = Verifier::log(&ledger.state().head.origin, new.public());
            if !self.dry_run {
                ledger.rotate_key(new)?;
            }
            Ok(Progress::did(verifier.to_string()))
        })
    }
}
