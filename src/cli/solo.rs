//! `solo`: a personal ledger, with no operator.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    entrant::{one_answer, read_answers},
    print::{self, JsonArg},
    trust::TrustArgs,
    writer::{ConfigArg, StampArgs, clock, progress_json, tell_as},
};
use crate::{
    audit::{Options, Target},
    entrant::{
        prove::Recorder,
        solo::{self, Content, Given, MAX_ITEM, Terms, Which},
    },
    fetch::SourceFile,
    grade::Policy,
    input::json,
    maintainer::own_source::{self, Named},
    model::{Id, Number, Time, text::excerpt},
    net::{Http, Network},
    proof::{Evidence, ProofFile, check},
    record::{Outcome, Threshold},
    remote,
    report::tables,
    store::disk,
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
    Seal(Box<Seal>),
    Resolve(Resolve),
    Reveal(Reveal),
    Upgrade(Upgrade),
    Record(Record),
}

/// Seal and stamp a forecast or a file; only the question, its kind and the times are public
#[derive(clap::Args)]
#[command(after_help = "Seal a question again before its release to update your forecast.

Examples:
  foreseal solo seal --question \"Rain on Friday?\" --answer 0.8 --release 2027-01-08T14:00Z
  foreseal solo seal --question \"CPI for March\" --answer '{\"mean\": 3.1, \"sd\": 0.2}' \\
      --release 2027-04-13T12:30Z --source cpi --period 2027-03-01 --sources sources.toml
  foreseal solo seal --answers week.csv --release 2027-01-08
  foreseal solo seal essay.pdf --until 2027-04-11")]
struct Seal {
    /// Any files
    #[arg(required_unless_present_any = ["answers", "answer"])]
    files: Vec<PathBuf>,
    /// What you answer; public at once, so that a second answer would show
    #[arg(long, allow_hyphen_values = true)]
    question: Option<String>,
    /// Your forecast: 0.8 or 80%, {"mean":3,"sd":1}, {"quantiles":{"0.1":2,"0.9":4}}, an object of
    /// those, a ranked list, or a day
    #[arg(
        long,
        value_name = "JSON",
        requires = "question",
        conflicts_with = "files",
        allow_hyphen_values = true
    )]
    answer: Option<String>,
    /// Notes to seal with that forecast, which are revealed with it
    #[arg(long, value_name = "TEXT", requires = "answer", allow_hyphen_values = true)]
    notes: Option<String>,
    /// A JSON or CSV file of forecasts, each of which is sealed under its question
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "question"])]
    answers: Option<PathBuf>,
    /// When the answer comes out
    #[arg(long, value_name = "TIME")]
    release: Option<Time>,
    /// Also lock it to drand, so that anybody can open it from this time on
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// The policy whose drand chain --until uses [default: quicknet]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Allow a second, different file for a question
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    upkeep: Upkeep,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "An answer from a source")]
struct SourceArgs {
    /// The source whose first release answers the question
    #[arg(long, value_name = "ID", requires_all = ["answer", "period"])]
    source: Option<Id>,
    /// The period of that source, as `foreseal extract` writes it
    #[arg(long, requires = "source")]
    period: Option<String>,
    /// For a probability: the answer is yes if the source's value is at least this
    #[arg(long, value_name = "NUMBER", requires = "source", allow_hyphen_values = true, value_parser = number)]
    yes_from: Option<Number>,
    /// The file that defines the source [default: `sources` in the settings, or as it was last used]
    #[arg(long, value_name = "FILE", requires = "source")]
    sources: Option<PathBuf>,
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

impl Seal {
    fn run(self, folder: &Path) -> Result<ExitCode> {
        let contents = self.contents()?;
        let config = self.upkeep.settings()?;
        let named = self.source.named(&config)?;
        let chain = self.policy.as_deref().map(Policy::read).transpose()?.unwrap_or_default().drand;
        let until = self.until.map(|until| (until, chain));
        let mut terms = Terms { release: self.release, feed: None, until, again: self.again };
        self.upkeep.after(solo::open(folder, true, clock()?)?, &config, |ledger, http| {
            let mut progress = Progress::default();
            if let Some(named) = named {
                let (feed, polled) = own_source::feed(ledger, named, http)?;
                terms.feed = Some(feed);
                progress.absorb(polled);
            }
            let mut records = Vec::new();
            let bar = crate::progress::bar(contents.len() as u64, "items");
            for content in contents {
                let (record, sealed) = solo::seal(ledger, content, &terms)?;
                records.push(record);
                progress.absorb(sealed);
                bar.inc(1);
            }
            Ok((records, progress))
        })
    }

    /// All are checked before any is sealed.
    fn contents(&self) -> Result<Vec<Content>> {
        if let Some((question, text)) = self.question.clone().zip(self.answer.as_ref()) {
            let forms = "give a probability such as 0.8, {\"mean\": 3, \"sd\": 1}, {\"quantiles\": \
                         {\"0.1\": 2, \"0.9\": 4}}, an object of those, a ranked list, or a day";
            let answer = one_answer(text, self.notes.clone()).context(forms);
            let content =
                Content::answer(question, &answer.context("--answer")?).context("--answer")?;
            ensure!(content.shape.is_some(), "--answer is no forecast; {forms}");
            return Ok(vec![content]);
        }
        if let Some(path) = &self.answers {
            let checked = |(question, answer): (String, json::Value)| {
                let place = format!("{}: {}", path.display(), excerpt(&question, 200));
                let content = Content::answer(question, &answer).context(place.clone())?;
                if content.shape.is_none() {
                    print::note(format!(
                        "note: {place}: this is no forecast, so it will get no score"
                    ));
                }
                Ok(content)
            };
            return read_answers(path)?.into_iter().map(checked).collect();
        }
        ensure!(self.question.is_none() || self.files.len() == 1, "--question goes with one file");
        let read = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Content::file(self.question.clone(), name, disk::read(file, MAX_ITEM)?))
        };
        self.files.iter().map(read).collect()
    }
}

impl SourceArgs {
    fn named(&self, config: &Config) -> Result<Option<Named>> {
        let Some((id, period)) = self.source.clone().zip(self.period.clone()) else {
            return Ok(None);
        };
        let mut definition = None;
        if let Some(path) = self.sources.as_ref().or(config.sources.as_ref()) {
            let mut sources = SourceFile::read(path)?.into_iter().map(|watched| watched.source);
            let found = sources.find(|source| source.id == id);
            definition =
                Some(found.with_context(|| format!("{} has no source {id}", path.display()))?);
        }
        let threshold = self.yes_from.map(|yes_from| Threshold { yes_from, no_up_to: None });
        Ok(Some(Named { id, definition, period, threshold }))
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

fn number(text: &str) -> Result<Number> {
    text.trim().parse().ok().and_then(Number::new).context("give a number, such as 3.5")
}
