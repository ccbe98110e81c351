//! What lies outside any season: a source's releases, sealed items, and timestamped files.

use askama::Template;

use super::{
    Budget, Html,
    chart::{Axis, Chart},
    links::Context,
    minute, newest,
    table::Table,
};
use crate::{
    audit::{Release, Report, SourceReport},
    model::{Answer, text::excerpt},
    report::{personal, tables},
    season::sighting::revisions,
    sheet::{Cell, Format, Sheet},
};

const MAX_ITEMS: usize = 1_000;

#[derive(Template)]
#[template(path = "source.html")]
pub(super) struct Source<'a> {
    source: &'a SourceReport,
    shown: usize,
    chart: Option<Chart>,
    table: Table,
}

#[derive(Template)]
#[template(path = "holdings.html")]
struct Holdings<'a> {
    report: &'a Report,
    most: usize,
    items: Table,
    files: Table,
}

/// The newest sealed items and timestamped files, as many as fit.
pub(super) fn holdings(context: Context, budget: &mut Budget) -> askama::Result<Html> {
    let report = context.report;
    budget.fit_rows(MAX_ITEMS, |most| {
        let items = newest(&report.items, most);
        let links = items.iter().map(|item| context.question_with(item.question.as_ref()?));
        Holdings {
            report,
            most,
            items: Table::new("plain", personal::items(items, Format::Table)).linked(1, links),
            files: Table::new("plain", tables::stamped(newest(&report.stamped, most))),
        }
    })
}

/// How many of a source's periods have been revised.
pub(super) fn revised(source: &SourceReport) -> usize {
    source.releases.iter().filter(|release| revisions(&release.values).next().is_some()).count()
}

impl<'a> Source<'a> {
    /// With at most so many of its periods, the newest.
    pub(super) fn new(source: &'a SourceReport, most: usize) -> Self {
        let releases = newest(&source.releases, most);
        Self { source, shown: releases.len(), chart: chart(releases), table: table(releases) }
    }
}

fn table(releases: &[Release]) -> Table {
    let mut sheet = Sheet::new([
        "period",
        "first release",
        "revised to",
        "first seen",
        "timestamped by",
        "record",
    ]);
    for release in releases.iter().rev() {
        let Some(first) = release.values.first() else { continue };
        let revision = revisions(&release.values).last();
        let stamped = release.existed_by.as_ref();
        sheet.rows.push(vec![
            Cell::text(&release.period),
            tables::value(&first.value),
            revision.map_or(Cell::Empty, |revision| tables::value(&revision.value)),
            Cell::text(format!("{} ({})", minute(first.seen), first.method.name())),
            Cell::maybe(stamped.map(|bound| format!("{} ({})", minute(bound.time), bound.grade()))),
            Cell::count(first.index),
        ]);
    }
    Table::new("plain", sheet)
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
