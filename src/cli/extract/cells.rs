//! `extract --cells`: a body as an extractor sees it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Body;
use crate::{
    cli::print,
    input::Grid,
    model::text::{count, excerpt},
    sheet::{Cell, Format, Sheet},
    source::{
        Source,
        extract::{Preview, View},
    },
};

/// Without `--all`, these many are shown from the start and from the end.
const ROWS: Ends = Ends { first: 16, last: 6 };
const COLUMNS: Ends = Ends { first: 7, last: 3 };
const SHEETS_SHOWN: usize = 3;
const NODES_SHOWN: usize = 80;
/// Of the JSON values whose paths differ only in numbers.
const NODES_ALIKE: usize = 2;

#[derive(clap::Args)]
#[group(id = "view")]
#[command(next_help_heading = "With --cells, in place of the extractor's settings")]
pub(super) struct Args {
    /// csv, text, json, json-stat, xml, html or xlsx. With no extractor it is guessed
    #[arg(long, value_name = "FORMAT", requires = "cells")]
    format: Option<String>,
    /// The encoding of a text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", requires = "cells")]
    encoding: Option<String>,
    /// The file inside a zip archive
    #[arg(long, value_name = "NAME", requires = "cells")]
    file: Option<String>,
    /// Only this sheet of a workbook
    #[arg(long, value_name = "NAME", requires = "cells")]
    sheet: Option<String>,
    /// Only this table of a web page, counted from 1
    #[arg(long, value_name = "NUMBER", requires = "cells")]
    table: Option<usize>,
    /// The XML element that makes a row
    #[arg(long, value_name = "NAME", requires = "cells")]
    element: Option<String>,
}

#[derive(Clone, Copy)]
struct Ends {
    first: usize,
    last: usize,
}

impl Args {
    pub(super) fn show(&self, source: Option<&Source>, body: &Body, all: bool) -> Result<()> {
        let view = View {
            format: self.format.clone(),
            encoding: self.encoding.clone(),
            file: self.file.clone(),
            sheet: self.sheet.clone(),
            table: self.table,
            element: self.element.clone(),
        };
        let extractor = source.and_then(|source| source.extract.as_ref());
        let first_page =
            source.map(|source| source.first_page(&body.bytes, body.day)).transpose()?;
        let preview = Preview::of(extractor, &view, first_page.as_deref().unwrap_or(&body.bytes))?;
        print::result(format!("format = \"{}\"", preview.format))?;
        let noun = if preview.format == "html" { "table" } else { "sheet" };
        for (place, (name, grid)) in preview.sheets.iter().enumerate() {
            let size = format!("{}, {}", count(grid.height(), "row"), count(width(grid), "column"));
            let title = if name.is_empty() {
                size
            } else {
                format!("{noun} {}: {size}", excerpt(name, 80))
            };
            let is_shown = all || place < SHEETS_SHOWN;
            print::result(if is_shown || place == SHEETS_SHOWN {
                format!("\n{title}")
            } else {
                title
            })?;
            if is_shown {
                print::result(table(grid, all))?;
            }
        }
        print::result(nodes(&preview.nodes, all))?;
        if !all {
            let one = if preview.sheets.len() > 1 {
                format!("--{noun} shows one {noun}, and ")
            } else {
                String::new()
            };
            print::note(format!("{one}--all shows everything, at full length"));
        }
        if let Some(result) = preview.result.transpose()? {
            print::result(format!("\nthe query returns {}", count(result.height() - 1, "row")))?;
            print::result(table(&result, all))?;
        }
        Ok(())
    }
}

fn table(grid: &Grid, all: bool) -> String {
    let columns = COLUMNS.of(width(grid), all);
    let letters = columns.iter().map(|column| column.map_or("...".into(), Preview::letters));
    let mut sheet = Sheet::new(["row".into()].into_iter().chain(letters));
    for row in ROWS.of(grid.height(), all) {
        let cell = |column: &Option<usize>| match row.zip(*column) {
            Some((row, column)) => {
                Cell::text(excerpt(grid.cell(row, column).0, if all { 2000 } else { 28 }))
            }
            None => Cell::Empty,
        };
        let number = row.map_or(Cell::text("..."), |row| Cell::text(grid.number(row)));
        sheet.rows.push([number].into_iter().chain(columns.iter().map(cell)).collect());
    }
    sheet.render(Format::Table)
}

fn nodes(nodes: &[(String, String)], all: bool) -> String {
    let mut seen = BTreeMap::<String, usize>::new();
    let is_among_the_first = |(path, _): &&(String, String)| {
        let times = seen.entry(path.replace(|c: char| c.is_ascii_digit(), "")).or_default();
        *times += 1;
        all || *times <= NODES_ALIKE
    };
    let shown =
        nodes.iter().filter(is_among_the_first).take(if all { usize::MAX } else { NODES_SHOWN });
    let line = |(path, text): &(String, String)| {
        format!("{} = {}\n", excerpt(path, 1000), excerpt(text, if all { 2000 } else { 60 }))
    };
    shown.map(line).collect()
}

fn width(grid: &Grid) -> usize {
    (0..grid.height()).map(|row| grid.width(row)).max().unwrap_or(0)
}

impl Ends {
    /// The places to show out of `total`, with `None` where some are left out.
    fn of(self, total: usize, all: bool) -> Vec<Option<usize>> {
        if all || total <= self.first + self.last + 1 {
            return (0..total).map(Some).collect();
        }
        (0..self.first)
            .map(Some)
            .chain([None])
            .chain((total - self.last..total).map(Some))
            .collect()
    }
}
