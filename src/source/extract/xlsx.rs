//! Sheets of a workbook, read cell by cell: a whole range would take memory for every empty cell
//! between two far corners. Both versions use this, so it is frozen.

use std::{
    fmt::Display,
    io::{self, Cursor, Read},
    panic::{AssertUnwindSafe, catch_unwind},
};

use calamine::{DataRef, Reader, SheetType, Xlsx};

use crate::{
    input::{Grid, InputError, Layout, name_key},
    model::{number::decimal, text::excerpt},
};

pub(super) const MAX_UNPACKED: u64 = 64 << 20;
pub(super) const MAX_PARTS: usize = 2000;
/// For all sheets that are read. Many sheets can name one part, so each counts as the largest.
const MAX_READ: u64 = 512 << 20;
const MAX_CELLS: usize = 20_000_000;

pub(super) struct Workbook<'a> {
    book: Xlsx<Cursor<&'a [u8]>>,
    largest_part: u64,
    read: u64,
    cells: usize,
}

impl<'a> Workbook<'a> {
    pub(super) fn open(body: &'a [u8]) -> Result<Self, InputError> {
        if !body.starts_with(b"PK") {
            return Err(InputError::new("the body is not an XLSX workbook; is it an error page?"));
        }
        guarded(|| {
            let largest_part = largest_part(body)?;
            let book = Xlsx::new(Cursor::new(body)).map_err(damaged)?;
            Ok(Self { book, largest_part, read: 0, cells: 0 })
        })
    }

    /// The worksheets named `wanted`, or all of them.
    pub(super) fn sheets(&self, wanted: Option<&str>) -> Result<Vec<String>, InputError> {
        let all = self.book.sheets_metadata().iter().filter(|s| s.typ == SheetType::WorkSheet);
        let all = all.map(|sheet| sheet.name.clone());
        let fits = |name: &String| wanted.is_none_or(|wanted| name_key(wanted) == name_key(name));
        let found: Vec<String> = all.clone().filter(fits).take(MAX_PARTS + 1).collect();
        if found.len() > MAX_PARTS {
            return Err(too_large(MAX_PARTS, "sheets"));
        }
        if found.is_empty() {
            let all: Vec<String> = all.take(40).map(|name| excerpt(&name, 40)).collect();
            let (wanted, all) = (excerpt(wanted.unwrap_or_default(), 60), all.join(", "));
            return Err(InputError::new(format!(
                "no sheet is named \"{wanted}\"; there are: {all}"
            )));
        }
        Ok(found)
    }

    pub(super) fn grid(&mut self, sheet: &str) -> Result<Grid, InputError> {
        self.read += self.largest_part;
        if self.read > MAX_READ {
            return Err(too_large(MAX_READ, "bytes of sheets to search"));
        }
        guarded(|| {
            let mut grid = Grid::new(Layout { unit: "row", point: false });
            let mut reader = self.book.worksheet_cells_reader(sheet).map_err(damaged)?;
            let mut current = 0;
            while let Some(cell) = reader.next_cell().map_err(damaged)? {
                let Some((text, typed)) = spell(cell.get_value()) else { continue };
                let (row, column) = cell.get_position();
                let (row, column) = (row as usize, column as usize);
                if (row, column) < (current, grid.open_width()) {
                    return Err(damaged("its cells are out of order"));
                }
                if row > current {
                    grid.end_row(current + 1);
                    current = row;
                }
                self.cells += column + 1 - grid.open_width();
                self.read += text.len() as u64;
                if self.cells > MAX_CELLS {
                    return Err(too_large(MAX_CELLS, "cells"));
                }
                (grid.open_width()..column).try_for_each(|_| grid.push("", false))?;
                grid.push(&text, typed)?;
            }
            grid.end_row(current + 1);
            Ok(grid)
        })
    }
}

/// Unpacks everything once, since the sizes that an archive declares can lie.
fn largest_part(body: &[u8]) -> Result<u64, InputError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(body)).map_err(damaged)?;
    if archive.len() > MAX_PARTS {
        return Err(too_large(MAX_PARTS, "parts"));
    }
    let (mut left, mut largest) = (MAX_UNPACKED, 0);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?.take(left + 1);
        let size = io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        left = left.checked_sub(size).ok_or_else(|| too_large(MAX_UNPACKED, "bytes unpacked"))?;
        largest = largest.max(size);
    }
    Ok(largest)
}

/// A cell's text, and whether it is stored as a number.
pub(super) fn spell(cell: &DataRef) -> Option<(String, bool)> {
    Some(match cell {
        DataRef::Empty => return None,
        DataRef::Int(number) => (number.to_string(), true),
        DataRef::Float(number) if number.is_finite() => (decimal(*number), true),
        DataRef::DateTime(time) if time.is_datetime() && (1.0..1e6).contains(&time.as_f64()) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            (format!("{year:04}-{month:02}-{day:02}"), false)
        }
        DataRef::Float(_) | DataRef::DateTime(_) => ("#VALUE!".into(), false),
        DataRef::Bool(value) => (value.to_string(), false),
        DataRef::Error(error) => (error.to_string(), false),
        DataRef::SharedString(text) => ((*text).to_owned(), false),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.clone(), false)
        }
    })
}

/// The readers index by numbers from the file, and a bad workbook must not end a verification.
pub(super) fn guarded<T>(read: impl FnOnce() -> Result<T, InputError>) -> Result<T, InputError> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("it cannot be parsed")))
}

pub(super) fn damaged(cause: impl Display) -> InputError {
    let cause = excerpt(&cause.to_string(), 200);
    InputError::new(format!("the workbook is damaged or cut short: {cause}"))
}

pub(super) fn too_large(limit: impl Display, unit: &str) -> InputError {
    InputError::new(format!("the workbook is larger than the limit of {limit} {unit}"))
}
