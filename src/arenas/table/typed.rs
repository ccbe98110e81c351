//! Turning the typed cells of Parquet and Arrow into the tables that CSV gives.

use std::{fmt::Write, panic};

use foldhash::HashMap;

use super::Required;
use crate::{
    input::{Grid, InputError, Layout, Table},
    model::{Time, text::excerpt, time::DAY},
};

pub(super) const DAMAGED: &str = "it is damaged or cut short";
pub(super) const MAX_COLUMNS: usize = 64;
const MAX_ROWS: u64 = 50_000_000;
/// Of all cells together, since a dictionary repeats a long one at no cost.
const MAX_TEXT: u64 = 8 << 30;

pub(super) type Cause = Box<dyn std::error::Error>;

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Empty,
    Text(&'a [u8]),
    Flag(bool),
    /// The digits, and how many of them follow the decimal mark.
    Decimal(i128, i32),
    Single(f32),
    Double(f64),
    /// Days since 1970.
    Day(i64),
}

/// Takes in cells row by row, and hands over a table whenever a part is full.
pub(super) struct Rows<'a> {
    required: Required<'a>,
    part_rows: usize,
    each: &'a mut dyn FnMut(&Table) -> Result<(), InputError>,
    header: Vec<String>,
    grid: Grid,
    rows: u64,
    bytes: u64,
    days: HashMap<i64, String>,
    digits: String,
}

impl<'a> Rows<'a> {
    /// Runs a reader of `format`, and hands over the last part.
    pub(super) fn read(
        format: &str,
        required: Required<'a>,
        part_rows: usize,
        each: &'a mut dyn FnMut(&Table) -> Result<(), InputError>,
        reader: impl FnOnce(&mut Self) -> Result<(), Cause>,
    ) -> Result<(), InputError> {
        let mut rows = Self {
            required,
            part_rows,
            each,
            header: Vec::new(),
            grid: empty_grid(),
            rows: 0,
            bytes: 0,
            days: HashMap::default(),
            digits: String::new(),
        };
        // The crates that decode these formats panic on some damaged files.
        let read = panic::catch_unwind(panic::AssertUnwindSafe(|| reader(&mut rows)));
        match read
            .unwrap_or_else(|_| Err(DAMAGED.into()))
            .map_err(|cause| cause.downcast::<InputError>())
        {
            Ok(()) => rows.hand_over(),
            Err(Ok(error)) => Err(*error),
            Err(Err(cause)) => {
                Err(InputError::new(format!("{format}: {}", excerpt(&cause.to_string(), 200))))
            }
        }
    }

    /// Comes before any cell. `rows` is how many the file says that it has, if it says.
    pub(super) fn start(&mut self, header: Vec<String>, rows: u64) -> Result<(), Cause> {
        if header.is_empty() || header.len() > MAX_COLUMNS {
            return Err(format!("it must have 1 to {MAX_COLUMNS} columns").into());
        }
        self.expect(rows)?;
        self.header = header;
        Ok(self.start_part()?)
    }

    /// Refuses at once if so many more rows would be too many.
    pub(super) fn expect(&self, rows: u64) -> Result<(), Cause> {
        if self.rows.saturating_add(rows) > MAX_ROWS {
            return Err(format!("it has more than the limit of {MAX_ROWS} rows").into());
        }
        Ok(())
    }

    pub(super) fn push(&mut self, cell: Cell) -> Result<(), InputError> {
        match cell {
            Cell::Empty => self.grid.push("", false),
            Cell::Text(bytes) => {
                self.bytes += bytes.len() as u64;
                match str::from_utf8(bytes) {
                    Ok(text) => self.grid.push(text, false),
                    Err(_) => Err(InputError::new(format!("row {}: not UTF-8", self.rows + 1))),
                }
            }
            Cell::Flag(flag) => self.grid.push(if flag { "true" } else { "false" }, true),
            Cell::Decimal(digits, places) => {
                self.digits.clear();
                // Writing to a string cannot fail.
                let _ = match places {
                    0 => write!(self.digits, "{digits}"),
                    _ => write!(self.digits, "{digits}e{}", -i64::from(places)),
                };
                self.grid.push(&self.digits, true)
            }
            Cell::Single(number) => self.grid.push(ryu::Buffer::new().format(number), true),
            Cell::Double(number) => self.grid.push(ryu::Buffer::new().format(number), true),
            Cell::Day(days) => {
                let spell = || Time::from_unix(days.saturating_mul(DAY)).date().to_string();
                self.grid.push(self.days.entry(days).or_insert_with(spell), true)
            }
        }
    }

    pub(super) fn end_row(&mut self) -> Result<(), Cause> {
        self.rows += 1;
        self.grid.end_row(self.rows as usize);
        if self.bytes > MAX_TEXT {
            return Err(format!("its cells hold more than the limit of {MAX_TEXT} bytes").into());
        }
        if self.grid.height() > self.part_rows {
            self.hand_over()?;
            self.start_part()?;
        }
        Ok(())
    }

    fn start_part(&mut self) -> Result<(), InputError> {
        self.days.clear();
        self.header.iter().try_for_each(|name| self.grid.push(name, false))?;
        self.grid.end_row(0);
        Ok(())
    }

    fn hand_over(&mut self) -> Result<(), InputError> {
        let grid = std::mem::replace(&mut self.grid, empty_grid());
        (self.each)(&Table::new(grid, self.required)?)
    }
}

fn empty_grid() -> Grid {
    Grid::new(Layout { unit: "row", point: true })
}
