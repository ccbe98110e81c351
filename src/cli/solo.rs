//! `solo`: a personal ledger, with no operator.

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Result, ensure};

use super::{
    print,
    trust::TrustArgs,
    writer::{ConfigArg, StampArgs, clock, tell},
};
use crate::{
    arenas::ssa::python::{self, Form},
    audit::{Options, Target},
    entrant::{
        prove::Recorder,
        solo::{self, MAX_ITEM, Terms, Which},
    },
    grade::Policy,
    input::json,
    model::Time,
    net::Network,
    proof::{Evidence, ProofFile, check},
    remote,
    store::disk,
    writer::{Ledger, Pace, Progress, Services, WriteError, stamp, upgrade},
};

/// Seal files or answers into a personal ledger, with no operator and no set-up
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal solo seal forecast.txt --question \"US CPI for March\""
)]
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
    /// Seal and stamp; only the question and the times are public
    #[command(after_help = "Examples:
  foreseal solo seal forecast.txt --question \"US CPI for March\" --release 2026-04-10T12:30Z
  foreseal solo seal --answers week.csv --until 2026-04-11")]
    Seal {
        /// Any files
        #[arg(required_unless_present = "answers")]
        files: Vec<PathBuf>,
        /// A JSON or CSV file of answers, each of which is sealed under its question
        #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "question"])]
        answers: Option<PathBuf>,
        /// What the one file answers; public at once, so that a second answer would show
        #[arg(long)]
        question: Option<String>,
        /// When the answer comes out
        #[arg(long, value_name = "TIME")]
        release: Option<Time>,
        /// Also lock it to drand, so that anybody can open it from this time on
        #[arg(long, value_name = "TIME")]
        until: Option<Time>,
        /// The policy whose drand chain --until uses [default: quicknet]
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
        /// Allow a second answer to a question
        #[arg(long)]
        again: bool,
        #[command(flatten)]
        upkeep: Upkeep,
    },
    /// Publish an item and its salt
    #[command(after_help = "Example:\n  foreseal solo reveal --question \"US CPI for March\"", group = clap::ArgGroup::new("which").required(true))]
    Reveal {
        /// The items sealed under this question
        #[arg(long, group = "which")]
        question: Option<String>,
        /// The item in this record
        #[arg(long, value_name = "INDEX", group = "which")]
        record: Option<u64>,
        /// Every item
        #[arg(long, group = "which")]
        all: bool,
        #[command(flatten)]
        upkeep: Upkeep,
    },
    /// Complete pending timestamps, and reveal what a timelock has opened
    #[command(
        after_help = "Exit status 3 says that a timestamp is still pending.\n\nExample:\n  foreseal solo upgrade"
    )]
    Upgrade {
        #[command(flatten)]
        config: ConfigArg,
        #[command(flatten)]
        stamping: StampArgs,
    },
    /// Show the track record: what was sealed, what was revealed, and whether each question has one answer
    #[command(after_help = "Example:\n  foreseal solo record -o record.proof.json")]
    Record {
        /// Also write it as one file that `foreseal check` verifies
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        trust: TrustArgs,
    },
}

#[derive(clap::Args)]
struct Upkeep {
    /// Contact no calendar and no relay
    #[arg(long)]
    no_stamp: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    stamping: StampArgs,
}

impl Solo {
    pub(super) fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Seal { files, answers, question, release, until, policy, again, upkeep } => {
                ensure!(question.is_none() || files.len() == 1, "--question goes with one file");
                let mut items = Vec::new();
                for (question, answer) in answers
                    .as_deref()
                    .map(super::entrant::read_answers)
                    .transpose()?
                    .unwrap_or_default()
                {
                    items.push((
                        Some(question),
                        "answer.json".into(),
                        python::dumps(&answer, Form::Raw).into_bytes(),
                    ));
                }
                for file in &files {
                    items.push((
                        question.clone(),
                        file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                        disk::read(file, MAX_ITEM)?,
                    ));
                }
                let chain =
                    policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default().drand;
                let terms = Terms { release, until: until.map(|until| (until, chain)), again };
                upkeep.after(solo::open(&self.ledger, true, clock()?)?, |ledger, progress| {
                    items.into_iter().try_for_each(|(question, name, content)| {
                        solo::seal_item(ledger, question, name, content, &terms)
                            .map(|more| progress.absorb(more))
                    })
                })
            }
            Command::Reveal { question, record, upkeep, .. } => {
                let which = question.map(Which::Question).or(record.map(Which::Record));
                upkeep.after(solo::open(&self.ledger, false, clock()?)?, |ledger, progress| {
                    let revealed = solo::reveal_all(ledger, &which.unwrap_or(Which::All));
                    revealed.map(|more| progress.absorb(more))
                })
            }
            Command::Upgrade { config, stamping } => {
                let (mut ledger, config, http) = (
                    solo::open(&self.ledger, false, clock()?)?,
                    config.read(Some(&stamping))?,
                    Network::default(),
                );
                let services = Services { config: &config, http: &http };
                let mut progress = solo::reveal_due(&mut ledger, services)?;
                progress.absorb(stamp::request(&mut ledger, services)?);
                progress.absorb(upgrade::run(&mut ledger, services, Pace::Now)?.impatient());
                ledger.save()?;
                tell(&progress)
            }
            Command::Record { output, json, trust } => {
                let recorder = Arc::new(Recorder {
                    files: Target::ledger(&self.ledger.to_string_lossy())?,
                    read: Default::default(),
                });
                let options = Options { now: clock()?.now(), ..Options::default() };
                let report = remote::audit(
                    &Target::Ledger(recorder.clone()),
                    &trust.policy()?,
                    &options,
                    &Network::default(),
                )?;
                if let Some(path) = output {
                    print::file(
                        &path,
                        &json::pretty(&ProofFile::new(Evidence::TrackRecord(
                            recorder.files_read(),
                        ))),
                    )?;
                    print::note(format!("wrote {}", path.display()));
                }
                super::proof::tell(&check::track_record(report), json)
            }
        }
    }
}

impl Upkeep {
    /// Takes a step, and then does what earlier runs left over.
    fn after(
        &self,
        mut ledger: Ledger,
        step: impl FnOnce(&mut Ledger, &mut Progress) -> Result<(), WriteError>,
    ) -> Result<ExitCode> {
        let (config, http, mut progress) =
            (self.config.read(Some(&self.stamping))?, Network::default(), Progress::default());
        step(&mut ledger, &mut progress)?;
        ledger.commit()?;
        if !self.no_stamp {
            let services = Services { config: &config, http: &http };
            progress.absorb(solo::catch_up(&mut ledger, services)?);
        }
        ledger.save()?;
        tell(&progress)
    }
}
