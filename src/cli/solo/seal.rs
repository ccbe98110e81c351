//! `solo seal`: what to seal, and on which terms.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow, ensure};

use super::Upkeep;
use crate::{
    cli::{
        entrant::{one_answer, read_answers},
        print,
        writer::clock,
    },
    entrant::solo::{self, Content, MAX_ITEM, Terms},
    fetch::SourceFile,
    grade::Policy,
    input::json,
    maintainer::own_source::{self, Named},
    model::{Id, Number, Shape, Time, text::excerpt},
    record::Threshold,
    store::disk,
    writer::{Config, Progress},
};

const FORMS: &str = r#"give a probability such as 0.8, {"mean": 3, "sd": 1}, {"quantiles": {"0.1": 2, "0.9": 4}}, an object of those, a ranked list, or a day"#;
const NUMBER: &str = r#"; a forecast of a number needs its spread, as in {"mean": 3, "sd": 1}"#;

/// Seal and stamp a forecast or a file; only the question, its kind and the times are public
#[derive(clap::Args)]
#[command(after_help = "Seal a question again before its release to update your forecast.

Examples:
  foreseal solo seal --question \"Rain on Friday?\" --answer 0.8 --release 2027-01-08T14:00Z
  foreseal solo seal --question \"CPI for March\" --answer '{\"mean\": 3.1, \"sd\": 0.2}' \\
      --release 2027-04-13T12:30Z --source cpi --period 2027-03-01 --sources sources.toml
  foreseal solo seal --answers week.csv --release 2027-01-08
  foreseal solo seal essay.pdf --until 2027-04-11")]
pub(super) struct Seal {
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

impl Seal {
    pub(super) fn run(self, folder: &Path) -> Result<ExitCode> {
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
            let unknown = || anyhow!("--answer: `{}` is no forecast; {FORMS}", excerpt(text, 60));
            // A word is a likelier slip than bad JSON, whose place and cause are worth showing.
            let answer = one_answer(text, self.notes.clone()).map_err(|error| {
                if text.contains(['{', '[']) { error.context("--answer") } else { unknown() }
            })?;
            let hint = if text.parse::<f64>().is_ok() { NUMBER } else { "" };
            let content = Content::answer(question, &answer)
                .map_err(|why| anyhow!("--answer: {why}{hint}"))?;
            let is_probability = *content.shape.as_ref().ok_or_else(unknown)? == Shape::Binary;
            ensure!(
                self.source.source.is_none() || is_probability == self.source.yes_from.is_some(),
                "with --source, a probability needs --yes-from, and no other forecast takes it"
            );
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

fn number(text: &str) -> Result<Number> {
    text.trim().parse().ok().and_then(Number::new).context("give a number, such as 3.5")
}
