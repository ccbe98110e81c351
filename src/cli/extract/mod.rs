//! The `extract` command.

mod cells;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};

use super::print;
use crate::{
    clock::{Clock, ProcessClock},
    fetch::{self, Outcome, SourceFile},
    model::{
        Answer, Date, Id,
        text::{count, excerpt, printable},
    },
    net::Network,
    progress::warn,
    source::{
        Source,
        extract::{Figure, MAX_BODY, Market, MarketFacts, Window},
        fetches,
        route::MAX_FETCHES,
        upgrade,
    },
    store::disk,
};

/// How many periods are printed without `--all`.
const NEWEST: usize = 10;
/// Numbers that publishers write for "no value".
const STAND_INS: [f64; 7] = [-99999.0, -9999.0, -999.99, -999.9, -999.0, -99.99, -99.9];

/// Show what a source's extractor reads, without writing anything
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal extract --sources sources.toml
  foreseal extract --sources sources.toml --source admissions --from-file data.csv
  foreseal extract --sources sources.toml --source admissions --cells
  foreseal extract --cells --from-file report.xlsx --sheet \"Table 1\"")]
pub(super) struct Args {
    /// The sources file
    #[arg(long, value_name = "FILE", required_unless_present_all = ["cells", "from_file"])]
    sources: Option<PathBuf>,
    /// Only this source
    #[arg(long, value_name = "ID", requires = "sources")]
    source: Option<Id>,
    /// Read these files, as successive snapshots, instead of polling the source
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from_file: Vec<PathBuf>,
    /// Print every period, and not only the newest ten; with --cells, every cell
    #[arg(long)]
    all: bool,
    /// Changes nothing, since this command never writes
    #[arg(long)]
    dry_run: bool,
    /// Print JSON: for each source, the answer for every period
    #[arg(long, conflicts_with = "cells")]
    json: bool,
    /// Show the body's sheets and cells as an extractor sees them, and what its query returns
    #[arg(long)]
    cells: bool,
    #[command(flatten)]
    view: cells::Args,
}

/// A snapshot's body that is not logged.
struct Body {
    /// Its file or URL.
    name: String,
    bytes: Vec<u8>,
    /// The day whose URL was fetched.
    day: Option<Date>,
}

/// The latest figure for each period.
#[derive(Default)]
struct Periods {
    figures: BTreeMap<String, Figure>,
    window: Window,
    markets: MarketFacts,
}

impl Args {
    pub(super) fn run(self) -> Result<ExitCode> {
        let sources = self.chosen()?;
        let network = Network::default();
        if self.cells {
            for body in self.bodies(sources.first(), &network)? {
                self.view.show(sources.first(), &body, self.all).context(body.name)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        let mut read = BTreeMap::new();
        for source in &sources {
            match self.bodies(Some(source), &network).and_then(|bodies| periods(source, bodies)) {
                Ok(periods) => _ = read.insert(&source.id, periods),
                Err(error) => print::note(format!("error: {}: {error:#}", source.id)),
            }
        }
        if self.json {
            print::json(
                &read.iter().map(|(id, each)| (id, each.json())).collect::<BTreeMap<_, _>>(),
            )?;
        } else {
            read.iter().try_for_each(|(id, periods)| periods.print(id, self.all))?;
        }
        Ok(ExitCode::from(if read.len() == sources.len() { 0 } else { 2 }))
    }

    fn chosen(&self) -> Result<Vec<Source>> {
        let Some(path) = &self.sources else { return Ok(Vec::new()) };
        let mut sources: Vec<_> =
            SourceFile::read(path)?.into_iter().map(|each| each.source).collect();
        let ids = sources.iter().map(|source| &*source.id).collect::<Vec<_>>().join(", ");
        sources.retain(|source| self.source.as_ref().is_none_or(|id| *id == source.id));
        ensure!(!sources.is_empty(), "{} has no such source; it has: {ids}", path.display());
        let needs_one = self.cells || !self.from_file.is_empty();
        ensure!(!needs_one || sources.len() == 1, "choose a --source from: {ids}");
        Ok(sources)
    }

    fn bodies(&self, source: Option<&Source>, network: &Network) -> Result<Vec<Body>> {
        let Some(source) = source.filter(|_| self.from_file.is_empty()) else {
            let read = |file: &PathBuf| {
                let bytes = disk::read(file, MAX_BODY)?;
                Ok(Body { name: file.display().to_string(), bytes, day: None })
            };
            return self.from_file.iter().map(read).collect();
        };
        let day = ProcessClock::new()?.now().date();
        let poll = fetch::poll(network, source, day, None, &|name| std::env::var(name).ok());
        poll.warning().iter().for_each(|warning| warn(&format!("{}: {warning}", source.id)));
        match poll.outcome {
            Outcome::Body(bytes) => {
                let all = fetches::decode(&bytes, MAX_FETCHES).unwrap_or_default();
                if let [_, .., last] = &all[..] {
                    let requests = count(all.len(), "request");
                    print::note(format!(
                        "{}: {requests}, the last for {}",
                        source.id,
                        excerpt(&last.url, 300)
                    ));
                }
                Ok(vec![Body { name: poll.url, bytes, day: Some(day) }])
            }
            // The cause names the request that failed.
            Outcome::Failed(cause) if source.has_route() => bail!(cause),
            Outcome::Failed(cause) => bail!("{}: {cause}", poll.url),
            Outcome::NotModified => bail!("{}: the source sent no body", poll.url),
        }
    }
}

fn periods(source: &Source, bodies: Vec<Body>) -> Result<Periods> {
    let mut periods = Periods::default();
    let mut differences =
        bodies.iter().filter_map(|body| upgrade::difference(source, &body.bytes, body.day));
    differences.next().iter().for_each(|difference| warn(&format!("{}: {difference}", source.id)));
    for Body { name, bytes, day } in bodies {
        let reading = source.read(&bytes, day).context(name.clone())?;
        periods.markets = reading.markets.clone();
        periods.figures.extend(periods.window.add(source.extract.as_ref(), reading).context(name)?);
    }
    periods
        .doubts(ProcessClock::new()?.now().date())
        .for_each(|doubt| warn(&format!("{}: {doubt}", source.id)));
    if source.is_listing() {
        print::note(format!(
            "{}: {}, the largest first; {} left out as closed, unwanted or incomplete",
            source.id,
            count(periods.markets.listed.len(), "open market"),
            periods.markets.left_out
        ));
    } else if source.is_document() {
        print::note(format!(
            "{}: it has no extractor, so it is kept whenever this SHA-256 changes. --cells shows \
             what is in it",
            source.id
        ));
    } else if periods.figures.is_empty() {
        print::note(format!("{}: read without error, but no period is complete yet", source.id));
    }
    Ok(periods)
}

impl Periods {
    /// What was read without fault, and is likely wrong all the same.
    fn doubts(&self, today: Date) -> impl Iterator<Item = String> {
        let stand_in = self.figures.iter().find_map(|(period, figure)| match figure.answer {
            Answer::Number(number) if STAND_INS.contains(&number.get()) => Some(printable(&format!(
                "{period} is {number}; if that stands for no value, set missing = [\"{number}\"]"
            ))),
            _ => None,
        });
        let newest = self.figures.keys().next_back().and_then(|period| period.parse::<Date>().ok());
        let future = newest.filter(|newest| newest.since(today) > 2 * 366);
        stand_in
            .into_iter()
            .chain(future.map(|newest| format!("the newest period, {newest}, is years ahead")))
    }

    fn json(&self) -> BTreeMap<&str, serde_json::Value> {
        let value = |figure: &Figure| match &figure.answer {
            Answer::Category(hash) => serde_json::json!({ "sha256": hash }),
            answer => serde_json::json!(answer),
        };
        let markets = self.markets.listed.iter().map(|market| {
            let Market { id, text, category, rank, ends, price } = market;
            let ends = ends.to_string();
            let facts = serde_json::json!({
                "number": price, "text": text, "category": category, "rank": rank, "ends": ends
            });
            (&**id, facts)
        });
        self.figures
            .iter()
            .map(|(period, figure)| (&**period, value(figure)))
            .chain(markets)
            .collect()
    }

    /// Each line has the same three fields, so lengths and flags are told beside them.
    fn print(&self, id: &Id, all: bool) -> Result<()> {
        let skipped = if all { 0 } else { self.figures.len().saturating_sub(NEWEST) };
        let shown = || self.figures.iter().skip(skipped);
        let line = |(period, figure): (&String, &Figure)| {
            printable(&format!("{id}  {period}  {}", spelled(&figure.answer))) + "\n"
        };
        print::result(shown().map(line).collect::<String>())?;
        for market in self.markets.listed.iter().take(if all { usize::MAX } else { NEWEST }) {
            let Market { price, ends, text, .. } = market;
            let title = excerpt(text.lines().next().unwrap_or_default(), 80);
            print::result(printable(&format!(
                "{id}  {}  {price}  ends {ends}  {title}",
                market.id
            )))?;
        }
        let flagged = shown().filter(|(_, figure)| !figure.flags.is_empty());
        for (period, figure) in flagged {
            print::note(printable(&format!("{id}: {period} is flagged {}", figure.flags)));
        }
        let length = self.window.length().map(|length| format!(" of one {length}"));
        let rest = (skipped > 0).then(|| format!("; --all prints the {skipped} before these"));
        if !self.figures.is_empty() && (length.is_some() || rest.is_some()) {
            let periods = count(self.figures.len(), "period");
            print::note(format!(
                "{id}: {periods}{}{}",
                length.unwrap_or_default(),
                rest.unwrap_or_default()
            ));
        }
        Ok(())
    }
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
