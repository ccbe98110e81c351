//! The entrant's commands on an arena's ledger: `keygen`, `questions`, `seal`, `submit`, `vote`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    bitcoin::CalendarArgs,
    board::FormatArgs,
    print,
    writer::{ConfigArg, clock, tell},
};
use crate::{
    entrant::{
        answers,
        kept::Kept,
        questions,
        seal::Sealer,
        sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
        submit::submit,
        vote,
    },
    input::json::{self, Value},
    log::SecretKey,
    model::{Hash, Id, Verdict, text::count},
    net::Network,
    record::{Choice, KeyChange},
    sheet::{Cell, Format, Sheet},
    store::disk,
    writer::{Opened, Services},
};

/// Make a secret key that only you can read, and print its public half
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  foreseal keygen ada.key > ada.pub\n  foreseal keygen new.key --replace ada.key --ledger ledger --entrant ada"
)]
pub(super) struct Keygen {
    /// The file to make; an existing one is never overwritten
    file: PathBuf,
    /// Your old key: print also its signature on the new one, for the operator's `season rotate`
    #[arg(long, value_name = "FILE", requires_all = ["ledger", "entrant"])]
    replace: Option<PathBuf>,
    /// The ledger's folder or URL
    #[arg(long, requires = "replace")]
    ledger: Option<String>,
    /// Your id there
    #[arg(long, value_name = "ID", requires = "replace")]
    entrant: Option<Id>,
}

/// List the questions that take forecasts now
#[derive(clap::Args)]
#[command(
    after_help = "JSON has each question's cells, items and history too.\n\nExample:\n  foreseal questions https://example.org/ledger --json"
)]
pub(super) struct Questions {
    /// A ledger's folder or URL
    target: String,
    #[command(flatten)]
    output: FormatArgs,
}

/// Check answers against their questions, seal them, keep their salts, and timestamp them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal seal ledger --key ada.key --answers week.csv -o sealed.json
  foreseal seal ledger --key ada.key --question q1 --answer '{\"mean\": 41.5, \"sd\": 1.2}'")]
pub(super) struct Seal {
    /// The arena's ledger: a folder or a URL
    target: String,
    /// The file with your secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// A JSON or CSV file of answers; `-` is standard input
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "question",
        conflicts_with = "question"
    )]
    answers: Option<PathBuf>,
    /// The one question to answer
    #[arg(long, value_name = "ID", requires = "answer")]
    question: Option<String>,
    /// Its answer in JSON: {"mean":1,"sd":2}, {"quantiles":{"0.5":1}}, cells, a list, 0.35 or a day
    #[arg(long, value_name = "JSON", requires = "question")]
    answer: Option<String>,
    /// The sealed file to hand in
    #[arg(short, long, value_name = "FILE", default_value = "sealed.json")]
    output: PathBuf,
    /// Your id; needed only if the key is registered for several
    #[arg(long, value_name = "ID")]
    entrant: Option<Id>,
    /// Where the salts are kept; back it up, and do not publish it [default: the key's path and .kept]
    #[arg(long, value_name = "DIR")]
    kept: Option<PathBuf>,
    /// Contact no calendar
    #[arg(long)]
    no_stamp: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    calendars: CalendarArgs,
}

/// Hand a sealed file to an arena's server, and keep the receipts
#[derive(clap::Args)]
#[command(
    after_help = "Sending twice is safe. Exit status 3 says that something was refused.\n\nExample:\n  foreseal submit https://example.org sealed.json"
)]
pub(super) struct Submit {
    /// The server's URL
    url: String,
    /// The file from `foreseal seal` or `foreseal vote`
    file: PathBuf,
    /// Where to write the receipts [default: the file's path and .receipts]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the server's answer as JSON
    #[arg(long)]
    json: bool,
}

/// Sign a resolver's vote on a judged question
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal vote ledger --key judge.key --question q1 --choice yes --evidence report.html"
)]
pub(super) struct Vote {
    /// The arena's ledger: a folder or a URL
    target: String,
    /// The file with the resolver's secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The question's id
    #[arg(long, value_name = "ID")]
    question: Id,
    /// The vote
    #[arg(long, value_enum)]
    choice: Choice,
    /// A saved page or file that the vote rests on; it will be published
    #[arg(long, value_name = "FILE")]
    evidence: Vec<PathBuf>,
    /// The file to hand in [default: QUESTION.RESOLVER.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Keygen {
    pub(super) fn run(self) -> Result<ExitCode> {
        let old = self.replace.as_deref().map(SecretKey::read).transpose()?;
        let ledger = self
            .ledger
            .as_deref()
            .map(|target| anyhow::Ok(super::inspect::reader(target)?.leaf(0)?))
            .transpose()?;
        let public = SecretKey::create(&self.file)?.public();
        print::result(match (old, ledger, &self.entrant) {
            (Some(old), Some(ledger), Some(entrant)) => format!(
                "--public-key {public} --signature {}",
                old.sign(&KeyChange::message(&ledger, entrant, &public))
            ),
            _ => public.to_string(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Questions {
    pub(super) fn run(self) -> Result<ExitCode> {
        let open = questions::open(&mut for_entrant(&self.target)?.cache, clock()?.now())?;
        let mut sheet = Sheet::new(["id", "kind", "lock", "release", "text"]);
        let rows = open["questions"].as_array().into_iter().flatten();
        sheet.rows = rows
            .map(|question| {
                sheet.header.iter().map(|name| Cell::maybe(question[name].as_str())).collect()
            })
            .collect();
        match self.output.format() {
            Format::Json => print::json(&open)?,
            format => print::result(sheet.render(format))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Seal {
    pub(super) fn run(self) -> Result<ExitCode> {
        let answers = match (&self.answers, self.question.clone().zip(self.answer.as_ref())) {
            (Some(path), _) => read_answers(path)?,
            (None, one) => {
                let (question, text) = one.context("give --answers, or --question and --answer")?;
                let day =
                    text.parse::<crate::model::Date>().map(|day| Value::String(day.to_string()));
                BTreeMap::from([(
                    question,
                    day.or_else(|_| json::parse(text.as_bytes())).context("--answer")?,
                )])
            }
        };
        let mut config = self.config.read(None)?;
        self.calendars.apply(&mut config.calendars);
        let key = SecretKey::read(&self.key)?;
        let mut ledger = for_entrant(&self.target)?;
        let folder =
            self.kept.clone().unwrap_or_else(|| format!("{}.kept", self.key.display()).into());
        let mut kept = Sealer {
            key: &key,
            entrant: self.entrant.clone(),
            folder: &folder,
            now: clock()?.now(),
        }
        .seal(&mut ledger, &answers)?;
        let submissions = kept.iter().map(|kept| kept.submission.clone()).collect();
        let file = SealedFile { submissions, ..SealedFile::new(ledger.cache.state.head.ledger) };
        let file =
            file.to_bytes().context("that is too much for one sealed file; split the answers")?;
        print::file(&self.output, &file)?;
        if !self.no_stamp {
            match Kept::stamp(
                &mut kept,
                Services { config: &config, http: &Network::default() },
                Hash::random()?,
            ) {
                Ok(()) => kept.iter().try_for_each(|kept| kept.save(&folder))?,
                Err(error) => print::note(format!(
                    "warning: sealed, but not stamped; run this again to stamp: {error}"
                )),
            }
        }
        let describe = |Kept { submission, ots, .. }: &Kept| {
            json!({
                "question": submission.question,
                "entrant": submission.entrant,
                "sequence": submission.sequence,
                "commitment": submission.commitment,
                "stamped": ots.is_some(),
            })
        };
        if self.json {
            print::json(
                &json!({ "file": self.output, "kept": folder, "sealed": kept.iter().map(describe).collect::<Vec<_>>() }),
            )?;
        } else {
            print::result(format!(
                "sealed {} into {}; the salts are in {}",
                count(kept.len(), "forecast"),
                self.output.display(),
                folder.display()
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Submit {
    pub(super) fn run(self) -> Result<ExitCode> {
        let reply = submit(&Network::default(), &self.url, &SealedFile::read(&self.file)?)?;
        let (path, progress) = (
            self.output.unwrap_or_else(|| Reply::path_beside(&self.file)),
            reply.progress(&self.file.display().to_string()),
        );
        if self.json {
            print::json(&reply)?;
        }
        if !reply.receipts.is_empty() {
            reply.save(&path)?;
            print::note(format!("the receipts are in {}", path.display()));
        }
        if self.json {
            Ok(if reply.refused.is_empty() {
                ExitCode::SUCCESS
            } else {
                Verdict::Incomplete.exit_status().into()
            })
        } else {
            tell(&progress)
        }
    }
}

impl Vote {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (key, mut ledger) = (SecretKey::read(&self.key)?, Opened::at(&self.target)?);
        let evidence = self
            .evidence
            .iter()
            .map(|path| disk::read(path, MAX_SEALED_FILE / 2))
            .collect::<Result<_, _>>()?;
        let (resolver, sealed_file) =
            vote::sign(&mut ledger, &self.question, self.choice, evidence, &key)?;
        let path =
            self.output.unwrap_or_else(|| format!("{}.{resolver}.json", self.question).into());
        print::file(&path, &json::pretty(&sealed_file))?;
        print::result(format!("wrote the vote of {resolver} to {}", path.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn for_entrant(target: &str) -> Result<Opened> {
    Ok(Opened::for_entrant(crate::audit::Target::ledger(target)?, target)?)
}

pub(super) fn read_answers(path: &Path) -> Result<BTreeMap<String, Value>> {
    let source = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    answers::read(&crate::input::read(source, MAX_SEALED_FILE)?).context(path.display().to_string())
}

impl clap::ValueEnum for Choice {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Yes, Self::No, Self::Annul]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Annul => "annul",
        }))
    }
}
