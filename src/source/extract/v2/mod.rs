//! Extractor version 2: `specs/extraction.md`. A body becomes a [`document`], that becomes a
//! [`table`] by the settings or by a [`query`], and the table's [`rows`] give periods and numbers.

mod across;
mod aligned;
mod csv;
mod document;
mod json;
mod json_stat;
mod label;
mod marks;
mod nodes;
mod number;
mod page;
mod paging;
mod pattern;
mod period;
mod preview;
mod query;
mod rows;
mod table;
mod unpack;
mod workbook;
mod xml;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::{document::encoding, marks::can_be_a_mark, pattern::compile};
use self::{
    document::{Allowance, Document},
    rows::{Lengths, Rows, SeriesTally},
    table::Wanted,
};
pub(crate) use self::{
    page::{Link, links},
    paging::{count_items, count_lines, parse_json, texts_at},
    preview::{Preview, View},
    unpack::any_inside,
};
use super::{
    Documents, ExtractError,
    gather::Gathered,
    rules::{Rules, Series},
};

pub(super) fn gather(rules: &Rules, documents: &Documents) -> Result<Gathered, ExtractError> {
    let all = rules.series();
    let mut reader = Reader {
        rules,
        gathered: Gathered::default(),
        tallies: BTreeMap::new(),
        lengths: Lengths::default(),
        allowance: Allowance::default(),
    };
    for url in all.iter().map(|series| series.url).collect::<BTreeSet<_>>() {
        let here: Vec<&Series> = all.iter().filter(|series| series.url == url).collect();
        let pages = documents.get(&url).ok_or(ExtractError::Mismatch)?;
        for (number, page) in (1..).zip(pages) {
            reader.page(&here, page).map_err(|error| {
                let error =
                    if pages.len() > 1 { error.within(format!("page {number}")) } else { error };
                match (url, here.first()) {
                    (Some(_), Some(series)) => error.in_cell(series.name),
                    _ => error,
                }
            })?;
        }
    }
    reader.finish(&all)
}

struct Reader<'a> {
    rules: &'a Rules,
    gathered: Gathered,
    /// By the name of the series.
    tallies: BTreeMap<&'a str, SeriesTally>,
    lengths: Lengths,
    allowance: Allowance,
}

impl<'a> Reader<'a> {
    fn page(&mut self, all: &[&Series<'a>], body: &[u8]) -> Result<(), ExtractError> {
        let rules = self.rules;
        let (document, looks) = Document::open(&Wanted::by(rules, all), body, &mut self.allowance)?;
        for sheet in all.iter().map(|series| series.sheet).collect::<BTreeSet<_>>() {
            let here: Vec<&Series> = all.iter().copied().filter(|s| s.sheet == sheet).collect();
            let found = document.table(&Wanted::by(rules, &here), &mut self.allowance);
            let (place, table) = found.map_err(|error| looks.explain(rules, error))?;
            let placed = |error: ExtractError| match &place {
                Some(place) => error.within(place.clone()),
                None => error,
            };
            let rows = Rows::new(rules, &table).map_err(|error| placed(error.into()))?;
            for series in here {
                let tally = self.tallies.entry(series.name).or_default();
                // A cell with a URL of its own is named by the caller.
                let name = if series.url.is_some() { "" } else { series.name };
                rows.add(series, tally, &mut self.lengths, &mut self.gathered)
                    .map_err(|error| placed(error).in_cell(name))?;
            }
        }
        Ok(())
    }

    fn finish(mut self, all: &[Series]) -> Result<Gathered, ExtractError> {
        for series in all {
            let tally = self.tallies.remove(series.name).unwrap_or_default();
            tally
                .finish(self.rules, series, &mut self.gathered)
                .map_err(|error| error.in_cell(series.name))?;
        }
        self.gathered.length = self.lengths.finish(self.rules)?;
        Ok(self.gathered)
    }
}
