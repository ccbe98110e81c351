//! The entrant's commands on an arena's ledger: `keygen`, `questions`, `seal`, `submit`, `vote`.

use std::{
    collections::BTreeMap,
    num::NonZeroU16,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    bitcoin::{AuthorityArgs, CalendarArgs},
    board::FormatArgs,
    print::{self, JsonArg},
    writer::{ConfigArg, clock, exit_status, print_lines, tell},
};
use crate::{
    entrant::{
        answers,
        kept::Kept,
        program::Program,
        questions,
        seal::{Sealer, Wanted},
        sealed_file::{MAX_SEALED_FILE, Reply, SealedFile},
        submit::submit,
        vote,
    },
    input::json::{self, Value},
    log::SecretKey,
    model::{
        Hash, Id, Verdict,
        text::{count, one_line},
    },
    net::Network,
    record::{Choice, KeyChange},
    sheet::{Cell, Format, Sheet},
    store::disk,
    writer::{Opened, Progress, Services},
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
    #[command(flatten)]
    form: JsonArg,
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
  foreseal seal ledger --key ada.key --question q1 --answer '{\"mean\": 41.5, \"sd\": 1.2}'
  foreseal seal ledger --key ada.key --run 'python3 model.py'

With --run, exit status 3 says that some question got no answer; the others are sealed.")]
pub(super) struct Seal {
    /// The arena's ledger: a folder or a URL
    target: String,
    /// The file with your secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// A JSON or CSV file of answers; `-` is standard input
    #[arg(long, value_name = "FILE", required_unless_present_any = ["question", "run"], conflicts_with_all = ["question", "run"])]
    answers: Option<PathBuf>,
    /// The one question to answer
    #[arg(long, value_name = "ID")]
    question: Option<String>,
    /// Its answer in JSON: {"mean":1,"sd":2}, {"quantiles":{"0.5":1}}, cells, a list, 0.35 or a day
    #[arg(long, value_name = "JSON", requires = "question")]
    answer: Option<String>,
    /// Notes to seal with that answer, which are opened with it
    #[arg(long, value_name = "TEXT", requires = "answer")]
    notes: Option<String>,
    /// A command that reads one question as JSON, and prints its answer; it is run for each open one
    #[arg(long, value_name = "COMMAND", conflicts_with = "answer")]
    run: Option<String>,
    /// Run it only for the questions on which the ledger has no forecast of yours
    #[arg(long, requires = "run", conflicts_with = "question")]
    unanswered: bool,
    /// How long one run may take [default: 300]
    #[arg(long, value_name = "SECONDS", requires = "run")]
    timeout: Option<NonZeroU16>,
    /// How often it is run again after a failure [default: 2]
    #[arg(long, value_name = "N", requires = "run")]
    retries: Option<u8>,
    /// The sealed file to hand in
    #[arg(short, long, value_name = "FILE", default_value = "sealed.json")]
    output: PathBuf,
    /// Your id; needed only if the key is registered for several
    #[arg(long, value_name = "ID")]
    entrant: Option<Id>,
    /// Where the salts are kept; back it up, and do not publish it [default: the key's path and .kept]
    #[arg(long, value_name = "DIR")]
    kept: Option<PathBuf>,
    /// Contact no calendar and no authority
    #[arg(long)]
    no_stamp: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigArg,
    #[command(flatten)]
    calendars: CalendarArgs,
    #[command(flatten)]
    authorities: AuthorityArgs,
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
    #[command(flatten)]
    form: JsonArg,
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
        let signature = match (old, ledger, &self.entrant) {
            (Some(old), Some(ledger), Some(entrant)) => {
                Some(old.sign(&KeyChange::message(&ledger, entrant, &public)))
            }
            _ => None,
        };
        let told = match signature {
            Some(signature) => format!("--public-key {public} --signature {signature}"),
            None => public.to_string(),
        };
        self.form.print(json!({ "public_key": public, "signature": signature }), told)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Questions {
    pub(super) fn run(self) -> Result<ExitCode> {
        let open = questions::open(&mut for_entrant(&self.target)?.cache, clock()?.now())?;
        let mut sheet = Sheet::new(["id", "kind", "lock", "release", "text"]);
        let is_table = self.output.format() == Format::Table;
        let shown = |text: &str| if is_table { one_line(text) } else { text.into() };
        let rows = open["questions"].as_array().into_iter().flatten();
        sheet.rows = rows
            .map(|question| {
                sheet
                    .header
                    .iter()
                    .map(|name| Cell::maybe(question[name].as_str().map(shown)))
                    .collect()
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
        let answers = self.run.is_none().then(|| self.answers()).transpose()?;
        let mut config = self.config.read(None)?;
        self.calendars.apply(&mut config.calendars);
        self.authorities.apply(&mut config);
        let key = SecretKey::read(&self.key)?;
        let mut ledger = for_entrant(&self.target)?;
        let folder =
            self.kept.clone().unwrap_or_else(|| format!("{}.kept", self.key.display()).into());
        let sealer = Sealer {
            key: &key,
            entrant: self.entrant.clone(),
            folder: &folder,
            now: clock()?.now(),
        };
        let (mut kept, problems) = match (answers, self.run.clone()) {
            (Some(answers), _) => (sealer.seal(&mut ledger, &answers)?, Vec::new()),
            (None, command) => {
                let program = Program::new(command.unwrap_or_default(), self.timeout, self.retries);
                let all = if self.unanswered { Wanted::Unanswered } else { Wanted::All };
                let wanted = self.question.clone().map_or(all, Wanted::One);
                sealer.seal_from_program(&mut ledger, &program, &wanted)?
            }
        };
        let progress = Progress { problems, ..Progress::default() };
        print_lines(&progress)?;
        if kept.is_empty() {
            print::note(format!("nothing is sealed, so {} is not written", self.output.display()));
            if self.json {
                print::json(&json!({ "file": null, "kept": folder, "sealed": [] }))?;
            }
            return Ok(exit_status(&progress));
        }
        let submissions = kept.iter().map(|kept| kept.submission.clone()).collect();
        let file = SealedFile { submissions, ..SealedFile::new(ledger.cache.state.head.ledger) };
        let file =
            file.to_bytes().context("that is too much for one sealed file; split the answers")?;
        print::file(&self.output, &file)?;
        if !self.no_stamp {
            let services = Services { config: &config, http: &Network::default() };
            for error in Kept::ask_authorities(&mut kept, services) {
                print::note(format!("warning: {error}"));
            }
            if let Err(error) = Kept::stamp(&mut kept, services, Hash::random()?) {
                print::note(format!(
                    "warning: sealed, but not stamped; run this again to stamp: {error}"
                ));
            }
            kept.iter().try_for_each(|kept| kept.save(&folder))?;
        }
        let describe = |Kept { submission, ots, batch, .. }: &Kept| {
            json!({
                "question": submission.question,
                "entrant": submission.entrant,
                "sequence": submission.sequence,
                "commitment": submission.commitment,
                "stamped": ots.is_some(),
                "tokens": batch.as_ref().map_or(0, |batch| batch.tokens.len()),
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
        Ok(exit_status(&progress))
    }

    fn answers(&self) -> Result<BTreeMap<String, Value>> {
        if let Some(path) = &self.answers {
            return read_answers(path);
        }
        let one = self.question.clone().zip(self.answer.as_ref());
        let (question, text) = one.context("give --answer or --run with --question")?;
        Ok([(question, one_answer(text, self.notes.clone()).context("--answer")?)].into())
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
            tell(&progress, JsonArg { json: false })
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
        let file = path.display().to_string();
        let told = format!("wrote the vote of {resolver} to {file}");
        self.form.print(json!({ "file": file, "resolver": resolver }), told)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn for_entrant(target: &str) -> Result<Opened> {
    Ok(Opened::for_entrant(crate::audit::Target::ledger(target)?, target)?)
}

pub(super) fn one_answer(text: &str, notes: Option<String>) -> Result<Value> {
    let answer = answers::one(text.as_bytes())?;
    Ok(match notes {
        Some(notes) => Value::Object(
            [("answer".into(), answer), ("notes".into(), Value::String(notes))].into(),
        ),
        None => answer,
    })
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
