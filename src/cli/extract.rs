//! The `extract` command.

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, bail, ensure};

use super::print;
use crate::{
    clock::{Clock, ProcessClock},
    extract::{MAX_BODY, Window},
    fetch::{self, Outcome, SourceFile},
    model::{Answer, Id, text::printable},
    net::Network,
    record::Source,
    store::disk,
};

/// Show what a source's extractor reads, without writing anything
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal extract --sources sources.toml
  foreseal extract --sources sources.toml --source admissions --from-file data.csv")]
pub(super) struct Args {
    /// The sources file
    #[arg(long, value_name = "FILE")]
    sources: PathBuf,
    /// Only this source
    #[arg(long, value_name = "ID")]
    source: Option<Id>,
    /// Read these files, as successive snapshots, instead of polling the source
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from_file: Vec<PathBuf>,
    /// Changes nothing, since this command never writes
    #[arg(long)]
    dry_run: bool,
    /// Print JSON: for each source, the answer for each period
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut sources = SourceFile::read(&self.sources)?;
        let ids = sources.iter().map(|source| &*source.id).collect::<Vec<_>>().join(", ");
        sources.retain(|source| self.source.as_ref().is_none_or(|id| *id == source.id));
        ensure!(
            !sources.is_empty(),
            "{} has no such source; it has: {ids}",
            self.sources.display()
        );
        ensure!(self.from_file.is_empty() || sources.len() == 1, "choose a --source from: {ids}");

        let (network, mut read) = (Network::default(), BTreeMap::new());
        for source in &sources {
            match periods(source, &self.from_file, &network) {
                Ok(periods) => drop(read.insert(&source.id, periods)),
                Err(error) => print::note(format!("error: {}: {error:#}", source.id)),
            }
        }
        if self.json {
            print::json(&read)?;
        } else {
            for (id, periods) in &read {
                let line = |(period, answer): (&String, _)| {
                    printable(&format!("{id}  {period}  {}", spelled(answer))) + "\n"
                };
                print::result(periods.iter().map(line).collect::<String>())?;
            }
        }
        Ok(ExitCode::from(if read.len() == sources.len() { 0 } else { 2 }))
    }
}

/// The latest answer for each period.
fn periods(
    source: &Source,
    files: &[PathBuf],
    network: &Network,
) -> anyhow::Result<BTreeMap<String, Answer>> {
    let (mut window, mut periods) = (Window::default(), BTreeMap::new());
    let mut add = |body: &[u8]| {
        let answers = window.add(&source.extract, source.extract.read(body)?);
        answers.map(|answers| periods.extend(answers))
    };
    for file in files {
        add(&disk::read(file, MAX_BODY)?).with_context(|| file.display().to_string())?;
    }
    if files.is_empty() {
        let now = ProcessClock::new()?.now();
        let poll = fetch::poll(network, source, now, None, &|name| std::env::var(name).ok());
        match poll.outcome {
            Outcome::Body(body) => add(&body).context(poll.url)?,
            Outcome::Failed(cause) => bail!("{}: {cause}", poll.url),
            Outcome::NotModified => bail!("{}: the source sent no body", poll.url),
        }
    }
    if periods.is_empty() {
        print::note(format!("{}: read without error, but no period is complete yet", source.id));
    }
    Ok(periods)
}

fn spelled(answer: &Answer) -> String {
    match answer {
        Answer::Number(number) => number.to_string(),
        Answer::Profile(cells) => {
            let cells = cells.iter().map(|(name, value)| format!("{name}={value}"));
            cells.collect::<Vec<_>>().join("  ")
        }
        Answer::Ranking(names) => names.join(" > "),
        Answer::Binary(value) => value.to_string(),
        Answer::Date(day) => day.to_string(),
        Answer::Category(name) => name.clone(),
    }
}
