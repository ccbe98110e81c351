//! Rows of text cells: what every tabular format is reduced to.

use super::InputError;

pub(super) const MAX_BYTES: usize = 128 << 20;
const MAX_CELLS: usize = 20_000_000;
const MAX_ROWS: usize = 4_000_000;
const MAX_COLUMNS: usize = 16_384;

/// What a format implies about its cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// What a row is called in a message, such as "line".
    pub(crate) unit: &'static str,
    /// Whether `1.234` has a decimal point when nothing else in its column tells.
    pub(crate) point: bool,
}

/// All cells share one buffer, so that a million rows cost little more than their text.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    pub(crate) layout: Layout,
    text: String,
    /// The size of all cells before trimming, since a format can repeat one long cell at no cost.
    pushed: usize,
    /// Where each cell ends in `text`.
    ends: Vec<u32>,
    typed: Vec<bool>,
    /// Each row's number in the file, and where it ends in `ends`.
    rows: Vec<(u32, u32)>,
}

impl Grid {
    /// What a cell takes besides its text.
    pub(crate) const CELL_BYTES: usize = 5;

    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            layout,
            text: String::new(),
            pushed: 0,
            ends: Vec::new(),
            typed: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Adds a cell to the open row. A `typed` cell is a number that the format stores as one, so
    /// that no local spelling applies to it.
    pub(crate) fn push(&mut self, cell: &str, typed: bool) -> Result<(), InputError> {
        self.pushed += cell.len();
        let cell =
            cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
        let limit = if self.pushed > MAX_BYTES {
            format!("{MAX_BYTES} bytes")
        } else if self.ends.len() >= MAX_CELLS {
            format!("{MAX_CELLS} cells")
        } else if self.rows.len() >= MAX_ROWS {
            format!("{MAX_ROWS} rows")
        } else if self.open_width() >= MAX_COLUMNS {
            format!("{MAX_COLUMNS} columns")
        } else {
            self.text.push_str(cell);
            self.ends.push(self.text.len() as u32);
            self.typed.push(typed);
            return Ok(());
        };
        Err(InputError(format!("the table is larger than the limit of {limit}")))
    }

    /// Closes the open row, and drops it if it is blank.
    pub(crate) fn end_row(&mut self, number: usize) {
        let first = self.first_cell(self.rows.len());
        if self.start(first) == self.text.len() {
            self.ends.truncate(first);
            self.typed.truncate(first);
        } else {
            self.rows.push((number.try_into().unwrap_or(u32::MAX), self.ends.len() as u32));
        }
    }

    pub(crate) fn open_width(&self) -> usize {
        self.ends.len() - self.first_cell(self.rows.len())
    }

    /// The bytes of its text, with five for each cell and eight for each row.
    pub(crate) fn size(&self) -> usize {
        self.text.len() + Self::CELL_BYTES * self.ends.len() + 8 * self.rows.len()
    }

    pub(crate) fn height(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn width(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, |&(_, end)| end as usize - self.first_cell(row))
    }

    /// The row's number in the file.
    pub(crate) fn number(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, |&(number, _)| number as usize)
    }

    /// A cell's text, and whether it is typed. Outside the grid every cell is empty.
    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> (&str, bool) {
        if column >= self.width(row) {
            return ("", false);
        }
        let index = self.first_cell(row) + column;
        (&self.text[self.start(index)..self.ends[index] as usize], self.typed[index])
    }

    pub(crate) fn cells(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column).0)
    }

    fn first_cell(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |above| self.rows[above].1 as usize)
    }

    fn start(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }
}
