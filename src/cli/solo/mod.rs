//! `solo`: a personal ledger, with no operator.

mod seal;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    print::{self, JsonArg},
    trust::TrustArgs,
    writer::{ConfigArg, StampArgs, clock, progress_json, tell_as},
};
use crate::{
    audit::{Options, Target},
    entrant::{
        prove::Recorder,
        solo::{self, Given, Which},
    },
    maintainer::own_source,
    net::{Http, Network},
    proof::{Evidence, ProofFile, check},
    record::Outcome,
    remote,
    report::tables,
    writer::{Config, Ledger, Pace, Progress, Services, WriteError, stamp, upgrade},
};

/// Keep a scored record of your own forecasts, with no operator and no set-up
#[derive(clap::Args)]
#[command(after_help = "Example:
  foreseal solo seal --question \"Rain on Friday?\" --answer 0.8 --release 2027-01-08T14:00Z
  foreseal solo resolve --question \"Rain on Friday?\" --answer yes
  foreseal solo record")]
pub(super) struct Solo {
    /// The personal ledger, which is safe to publish; its key and salts are beside it, in DIR.private
    #[arg(
        long,
        value_name = "DIR",
        default_value = "my-ledger",
        global = true,
        env = "FORESEAL_SOLO"
    )]
    ledger: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Seal(Box<seal::Seal>),
    Resolve(Resolve),
    Reveal(Reveal),
    Upgrade(Upgrade),
    Record(Record),
}

/// Reveal a forecast, log how it turned out, and score it
#[derive(clap::Args)]
#[command(after_help = "A question with a source takes no --answer: the source is polled. With no question, that is done
for all of them. Exit status 3 says that the one you named has no answer yet.

Examples:
  foreseal solo resolve --question \"Rain on Friday?\" --answer yes
  foreseal solo resolve --question \"CPI for March\"",
    group = clap::ArgGroup::new("which"),
    group = clap::ArgGroup::new("given").requires("which"))]
struct Resolve {
    /// The question, as you sealed it
    #[arg(long, group = "which", allow_hyphen_values = true)]
    question: Option<String>,
    /// Or the record of an item
    #[arg(long, value_name = "INDEX", group = "which")]
    record: Option<u64>,
    /// What happened: yes or no, a number, a day, or JSON for a ranking or several numbers
    #[arg(long, group = "given", allow_hyphen_values = true)]
    answer: Option<String>,
    /// Withdraw the question, for this reason; your record will show it
    #[arg(long, value_name = "REASON", group = "given")]
    annul: Option<String>,
    /// Correct an outcome that you logged before; your record will show that too
    #[arg(long, requires = "given")]
    again: bool,
    #[command(flatten)]
    upkeep: Upkeep,
}

/// Publish an item and its salt, with no outcome
#[derive(clap::Args)]
#[command(after_help = "Example:\n  foreseal solo reveal --question \"US CPI for March\"", group = clap::ArgGroup::new("which").required(true))]
struct Reveal {
    /// The items sealed under this question
    #[arg(long, group = "which", allow_hyphen_values = true)]
    question: Option<String>,
    /// The item in this record
    #[arg(long, value_name = "INDEX", group = "which")]
    record: Option<u64>,
    /// Every item
    #[arg(long, group = "which")]
    all: bool,
    #[command(flatten)]
    upkeep: Upkeep,
}

/// Complete pending timestamps, reveal what a timelock has opened, and resolve what a source has answered
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that a timestamp is still pending.\n\nExample:\n  foreseal solo upgrade"
)]
struct Upgrade {
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    stamping: StampArgs,
}

/// Show the track record: each forecast with its outcome and loss, the mean score, and calibration
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 verified, 1 failed, 2 unreadable, 3 incomplete, as it is while anything is sealed.

Example:
  foreseal solo record -o record.proof.json"
)]
struct Record {
    /// Also write it as one file that `foreseal check` verifies
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

#[derive(clap::Args)]
struct Upkeep {
    /// Contact no calendar, authority or relay
    #[arg(long)]
    no_stamp: bool,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    stamping: StampArgs,
}

/// The records of the items that a step was about, and what it did.
type Stepped = Result<(Vec<u64>, Progress), WriteError>;

impl Solo {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Seal(args) => args.run(&self.ledger),
            Command::Resolve(args) => args.run(&self.ledger),
            Command::Reveal(args) => args.run(&self.ledger),
            Command::Upgrade(args) => args.run(&self.ledger),
            Command::Record(args) => args.run(&self.ledger),
        }
    }
}

impl Resolve {
    fn run(self, folder: &Path) -> Result<ExitCode> {
        let config = self.upkeep.settings()?;
        let mut ledger = solo::open(folder, false, clock()?)?;
        let which = self.question.map(Which::Question).or(self.record.map(Which::Record));
        let question = which.map(|which| which.find(&mut ledger.cache)).transpose()?;
        let given = self.answer.map(Given::Answer).or(self.annul.map(Given::Withdrawn));
        if let Some(typed) =
            question.as_ref().filter(|own| own.sourced.is_none() && given.is_none())
        {
            bail!("{} has no source, so say what happened with --answer", typed.name());
        }
        self.upkeep.after(ledger, &config, |ledger, http| {
            let Some(question) = &question else { return own_source::resolve_all(ledger, http) };
            let progress = match given {
                Some(given) => solo::resolve(ledger, question, given, self.again)?,
                None => own_source::resolve_one(ledger, question, http)?,
            };
            Ok((vec![question.last.mark.index], progress))
        })
    }
}

impl Reveal {
    fn run(self, folder: &Path) -> Result<ExitCode> {
        let config = self.upkeep.settings()?;
        self.upkeep.after(solo::open(folder, false, clock()?)?, &config, |ledger, _| {
            let records: Vec<u64> = match (self.question, self.record) {
                (Some(question), _) => {
                    let found = Which::Question(question).find(&mut ledger.cache)?;
                    found.items().map(|item| item.mark.index).collect()
                }
                (None, Some(record)) => vec![record],
                (None, None) => ledger.cache.items()?.into_iter().collect(),
            };
            let mut progress = Progress::default();
            for record in &records {
                progress.absorb(solo::reveal(ledger, *record)?);
            }
            Ok((records, progress))
        })
    }
}

impl Upgrade {
    fn run(self, folder: &Path) -> Result<ExitCode> {
        let mut ledger = solo::open(folder, false, clock()?)?;
        let config = self.config.read(Some(&self.stamping))?;
        let services = Services { config: &config, http: &Network::default() };
        let (records, mut progress) = own_source::resolve_all(&mut ledger, services.http)?;
        ledger.commit()?;
        progress.absorb(solo::reveal_due(&mut ledger, services)?);
        progress.absorb(stamp::request(&mut ledger, services)?);
        progress.absorb(upgrade::run(&mut ledger, services, Pace::Now)?.impatient());
        finish(ledger, &records, &progress, self.output)
    }
}

impl Record {
    fn run(self, folder: &Path) -> Result<ExitCode> {
        ensure!(folder.exists() || folder.to_string_lossy().contains("://"), solo::absent(folder));
        let files = Target::ledger(&folder.to_string_lossy())?;
        let recorder = Arc::new(Recorder { files, read: Default::default() });
        let options = Options { now: clock()?.now(), ..Options::default() };
        let target = Target::Ledger(recorder.clone());
        let report = remote::audit(&target, &self.trust.policy()?, &options, &Network::default())?;
        if let Some(path) = self.output {
            let file = ProofFile::new(Evidence::TrackRecord(recorder.files_read()));
            super::proof::write(&path, &file)?;
            print::note(format!("wrote {}", path.display()));
        }
        super::proof::tell(&check::track_record(report), self.json)
    }
}

impl Upkeep {
    fn settings(&self) -> Result<Config, WriteError> {
        self.config.read(Some(&self.stamping))
    }

    /// Takes a step, and then does what earlier runs left over.
    fn after(
        &self,
        mut ledger: Ledger,
        config: &Config,
        step: impl FnOnce(&mut Ledger, &dyn Http) -> Stepped,
    ) -> Result<ExitCode> {
        let services = Services { config, http: &Network::default() };
        let (records, mut progress) = step(&mut ledger, services.http)?;
        ledger.commit()?;
        if !self.no_stamp {
            progress.absorb(solo::catch_up(&mut ledger, services)?);
        }
        finish(ledger, &records, &progress, self.output)
    }
}

fn finish(
    mut ledger: Ledger,
    records: &[u64],
    progress: &Progress,
    output: JsonArg,
) -> Result<ExitCode> {
    ledger.save()?;
    let describe = |record: &u64| {
        let question = ledger.state().personal.question_of(*record)?;
        let given = question.outcome().filter(|given| given.sealed == *record);
        let outcome = given.map(|given| match &given.outcome {
            Outcome::Answer(answer) => tables::value(answer).json(),
            annulled => annulled.to_string().into(),
        });
        let loss = given.and_then(|given| Some(given.loss?.get()));
        Some(
            json!({ "record": record, "question": question.text(), "outcome": outcome, "loss": loss }),
        )
    };
    let mut told = progress_json(progress);
    told["items"] = records.iter().filter_map(describe).collect::<Value>();
    tell_as(progress, output.json.then_some(told))
}
