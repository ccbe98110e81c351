//! Commands on a ledger as a whole: making it, importing into it, stamping it, and looking inside.

use crate::sheet::Sheet;
use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    board::FormatArgs,
    print,
    writer::{StampArgs, WriterArgs, clock},
};
use crate::{
    audit::Target,
    log::{Reader, SecretKey, reader::read_checkpoint},
    model::{Hash, Id},
    operate::{Ledger, Progress},
    record::{
        Record,
        stream::{self, Gap, Signatures},
    },
    report::records,
    store::object::{self, MAX_OBJECT},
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
}

/// Timestamp the ledger's checkpoint with OpenTimestamps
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
#[command(
    after_help = "Give the new verifier key to your witnesses first.\n\nExample:\n  foreseal rotate-key ledger --key log.key --new-key log-2.key"
)]
pub(super) struct RotateKey {
    #[command(flatten)]
    writer: WriterArgs,
    /// The file with the new secret key; it is made if absent
    #[arg(long, value_name = "FILE")]
    new_key: PathBuf,
}

/// List a ledger's records
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal log ledger --type resolution")]
pub(super) struct Log {
    /// A ledger's folder or URL
    target: String,
    /// Only records of this type
    #[arg(long = "type", value_name = "TYPE", value_parser = clap::builder::PossibleValuesParser::new(Record::KINDS))]
    kind: Option<String>,
    /// Only records about this question
    #[arg(long, value_name = "ID")]
    question: Option<Id>,
    /// Start at this record
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    from: u64,
    #[command(flatten)]
    output: FormatArgs,
}

/// Print one record, or an object's exact bytes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  foreseal show ledger 0\n  foreseal show ledger 12 --body > snapshot.csv"
)]
pub(super) struct Show {
    /// A ledger's folder or URL
    target: String,
    /// A record's index, or an object's SHA-256
    what: String,
    /// Print the bytes that the record refers to: a snapshot's body, a proof, a revealed item
    #[arg(long)]
    body: bool,
}

impl Init {
    pub(super) fn run(self) -> Result<ExitCode> {
        Ledger::check_new(&self.dir, &self.origin)?;
        outside(&self.key, &self.dir)?;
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
        ledger.state().head.verifier().iter().try_for_each(|key| print::result(key.to_string()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Import {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Target::Foreign(tree) = Target::open(&self.target)? else {
            bail!("{} is a ledger; `foreseal mirror` copies one", self.target)
        };
        // What no audit can read would stay in the ledger for good.
        let options = crate::audit::Options { now: clock()?.now(), ..Default::default() };
        crate::audit::audit(
            &Target::Foreign(tree.clone()),
            &Default::default(),
            &options,
            &crate::net::Network::default(),
        )?;
        let name = self.name.map_or_else(|| tree.layout.name().parse(), Ok)?;
        WriterArgs { dir: self.into, key: self.key, config: self.config }
            .write(None, |ledger, _| ledger.import(&name, &tree).map(Progress::did))
    }
}

impl Stamp {
    pub(super) fn run(self) -> Result<ExitCode> {
        self.writer.write(Some(&self.stamping), |ledger, services| ledger.stamp(services, true))
    }
}

impl Upgrade {
    pub(super) fn run(self) -> Result<ExitCode> {
        self.writer.write(Some(&self.stamping), |ledger, services| {
            ledger.upgrade(services).map(Progress::impatient)
        })
    }
}

impl RotateKey {
    pub(super) fn run(self) -> Result<ExitCode> {
        outside(&self.new_key, &self.writer.dir)?;
        self.writer.write(None, |ledger, _| {
            ledger.rotate_key(SecretKey::read_or_create(&self.new_key)?)?;
            Ok(Progress {
                done: ledger.state().head.verifier().iter().map(ToString::to_string).collect(),
                ..Progress::default()
            })
        })
    }
}

impl Log {
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut sheet = Sheet::new(records::HEADER);
        stream::each(&reader(&self.target)?, self.from, Signatures::Assume, |logged| {
            let logged = logged?;
            let about =
                self.question.as_ref().is_none_or(|id| logged.record.question() == Some(id));
            if about && self.kind.as_ref().is_none_or(|kind| kind == logged.record.kind()) {
                sheet.rows.push(records::row(&logged));
            }
            Ok::<(), Gap>(())
        })?;
        print::result(sheet.render(self.output.format()))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Show {
    pub(super) fn run(self) -> Result<ExitCode> {
        let reader = reader(&self.target)?;
        let hash = match (self.what.parse::<Hash>(), self.what.parse::<u64>()) {
            (Ok(hash), _) => hash,
            (_, Ok(index)) => {
                let logged = stream::one(&reader, index)?;
                if !self.body {
                    print::json(
                        &serde_json::json!({ "index": index, "hash": logged.hash, "time": logged.time.to_string(), "type": logged.record.kind(), "body": logged.record }),
                    )?;
                    return Ok(ExitCode::SUCCESS);
                }
                let snapshot = if let Record::Snapshot(snapshot) = &logged.record {
                    snapshot.poll.body
                } else {
                    None
                };
                match (snapshot, &logged.record.objects()[..]) {
                    (Some(object), _) | (_, &[object]) => object.sha256,
                    _ => bail!(
                        "record {index} does not refer to exactly one object; name one by its SHA-256"
                    ),
                }
            }
            _ => bail!("{} is neither a record's index nor an object's SHA-256", self.what),
        };
        let bytes = object::load(&*reader.files, &hash, MAX_OBJECT).map_err(|error| {
            anyhow!("{error}; a private, taken-down or unchanged body is not stored")
        })?;
        print::evidence(&bytes)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn reader(target: &str) -> Result<Reader> {
    let files = Target::ledger(target)?;
    read_checkpoint(&*files)
        .and_then(|signed| Reader::open(files.clone(), signed.checkpoint))
        .context(target.to_owned())
}

/// A secret inside the ledger's folder would be published with it.
pub(super) fn outside(key: &std::path::Path, ledger: &std::path::Path) -> Result<()> {
    let real = |path: &std::path::Path| {
        let absolute = std::path::absolute(path)?;
        let found = absolute.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?))
        });
        Ok::<_, std::io::Error>(found.unwrap_or(absolute))
    };
    ensure!(
        !real(key)?.starts_with(real(ledger)?),
        "{} is inside the ledger's folder, which is public; put it elsewhere",
        key.display()
    );
    Ok(())
}
