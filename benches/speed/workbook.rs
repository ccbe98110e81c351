//! Reading a workbook with extractor version 2.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use foreseal::internals::workbook;

use crate::measure::{Cost, Target, row};

const SHEET: &str = "Inflation expectations";
const COLUMN: &str = "Median one-year ahead expected inflation rate";

pub fn read() -> Result<()> {
    let data = std::env::var_os("FORESEAL_DATA").context("FORESEAL_DATA is not set")?;
    let body = std::fs::read(Path::new(&data).join("publishers/nyfed-sce.xlsx"))?;
    let settings =
        format!("version = 2\nformat = 'xlsx'\nsheet = '{SHEET}'\nperiod = ''\nvalue = '{COLUMN}'");
    // They take turns, so that both meet the same load.
    let (mut floors, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..50 {
        floors.push(Cost::best(1, 10, || workbook::load(SHEET, &body).map(drop)));
        ours.push(Cost::best(1, 10, || extract(&settings, &body, 143)));
    }
    let (floor, ours) = (Cost::fastest(floors.into_iter())?, Cost::fastest(ours.into_iter())?);
    row("NY Fed workbook, against calamine", ours, floor, Target::AtMost(1.5));

    let settings = "version = 2\nformat = 'xlsx'\nperiod = 'day'\nvalue = 'v'";
    let [small, large] = [9_000, 90_000].map(|rows| {
        let body = made_up(rows)?;
        Cost::best(9, 1, || extract(settings, &body, rows))
    });
    row("a sheet of 90,000 rows, against 9,000", large?, small?, Target::AtMost(12.0));
    Ok(())
}

fn extract(settings: &str, body: &[u8], periods: usize) -> Result<()> {
    let found = workbook::extract(settings, body)?;
    ensure!(found == periods, "{found} periods were read, not {periods}");
    Ok(())
}

/// A day and four numbers in each row.
fn made_up(rows: usize) -> Result<Vec<u8>> {
    let text = |text: &str| format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>");
    let mut sheet = format!("<worksheet><sheetData><row>{}{}</row>", text("day"), text("v"));
    let first = chrono::NaiveDate::from_ymd_opt(1780, 1, 1).context("no such day")?;
    for (number, day) in first.iter_days().take(rows).enumerate() {
        let figures = format!("<c><v>{number}.25</v></c>").repeat(4);
        sheet += &format!("<row>{}{figures}</row>", text(&day.to_string()));
    }
    workbook::xlsx((sheet + "</sheetData></worksheet>").as_bytes())
}
