//! What a ledger holds outside any season: its sources' releases, and sealed items.

use askama::Template;

use super::{
    Html, Room,
    chart::{Axis, Chart},
    table::Table,
};
use crate::{
    audit::{Release, Report, SourceReport},
    model::{
        Answer,
        text::{count, excerpt},
    },
    report::{personal, tables},
    season::sighting::revisions,
    sheet::Format,
};

/// The newest periods of a source, and the newest items, that are shown.
const MAX_PERIODS: usize = 200;
const MAX_ITEMS: usize = 1_000;

pub(super) struct Archive {
    pub(super) sources: Vec<Html>,
    /// `None` if there are none, or they do not fit.
    pub(super) items: Option<Html>,
    pub(super) items_shown: usize,
}

#[derive(Template)]
#[template(path = "source.html")]
struct Source<'a> {
    source: &'a SourceReport,
    open: bool,
    revised: usize,
    chart: Option<Chart>,
    table: Table,
}

pub(super) fn of(report: &Report, room: &mut Room) -> askama::Result<Archive> {
    let newest = newest(&report.items, MAX_ITEMS);
    let table = Table::new("plain", personal::items(newest, Format::Table));
    let items = if newest.is_empty() { None } else { room.fit(&table)? };
    let open = |at: usize| at == 0 && report.seasons.is_empty();
    let sources = report.sources.iter().enumerate().map(|(at, each)| source(each, open(at)));
    let items_shown = items.as_ref().map_or(0, |_| newest.len());
    Ok(Archive { sources: room.fill(sources)?, items, items_shown })
}

fn source(source: &SourceReport, open: bool) -> Source<'_> {
    let releases = newest(&source.releases, MAX_PERIODS);
    let mut sheet = tables::releases(releases);
    sheet.rows.reverse();
    let is_revised = |release: &&Release| revisions(&release.values).next().is_some();
    let revised = source.releases.iter().filter(is_revised).count();
    Source { source, open, revised, chart: chart(releases), table: Table::new("plain", sheet) }
}

/// First releases against their newest revisions, where the values are numbers.
fn chart(releases: &[Release]) -> Option<Chart> {
    let (mut periods, mut first, mut latest) = (Vec::new(), Vec::new(), Vec::new());
    for (release, at) in releases.iter().zip((0..).map(f64::from)) {
        let ends = (&release.values.first()?.value, &release.values.last()?.value);
        let (Answer::Number(old), Answer::Number(new)) = ends else { continue };
        periods.push((at, release.period.clone()));
        first.push((at, old.get()));
        latest.push((at, new.get()));
    }
    periods.first()?;
    let y = Axis::numbers(first.iter().chain(&latest).map(|(_, value)| *value));
    let chart = Chart::new("First release against revisions", Axis::labelled(periods, 3), y);
    Some(chart.lines([("first release", first), ("newest value", latest)]))
}

fn newest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}
