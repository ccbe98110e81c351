//! Rows of text cells: what every tabular format is reduced to.

use std::ops::Range;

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
    /// The cells, with one byte after each.
    text: String,
    /// The size of all cells.
    bytes: usize,
    /// The size of all cells before trimming, since a format can repeat one long cell at no cost.
    pushed: usize,
    /// Where each cell ends in `text`.
    ends: Vec<End>,
    /// Each row's number in the file, and where it ends in `ends`.
    rows: Vec<(u32, u32)>,
}

/// A place in a grid's text, which the limits keep within 30 bits, and two bits about the cell before it.
#[derive(Clone, Copy, Debug)]
struct End(u32);

/// The cells of one row.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    text: &'a str,
    start: usize,
    ends: &'a [End],
}

impl End {
    /// The cell stands between quotes, which are no part of it.
    const QUOTED: u32 = 1 << 30;
    const TYPED: u32 = 1 << 31;

    #[inline]
    fn place(self) -> usize {
        (self.0 & (Self::QUOTED - 1)) as usize
    }
}

impl<'a> Cells<'a> {
    /// A cell's text, and whether it is typed. Beyond the row every cell is empty.
    #[inline]
    pub(super) fn get(&self, column: usize) -> (&'a str, bool) {
        let Some(end) = self.ends.get(column) else { return ("", false) };
        let quote = usize::from(end.0 & End::QUOTED != 0);
        (&self.text[self.start(column) + quote..end.place() - quote], end.0 & End::TYPED != 0)
    }

    /// Neighbouring cells as they are stored. In two rows of one grid, equal runs hold equal cells.
    #[inline]
    pub(super) fn run(&self, columns: &Range<usize>) -> Option<&'a [u8]> {
        let end = self.ends.get(columns.end - 1)?.place();
        self.text.as_bytes().get(self.start(columns.start)..end)
    }

    #[inline]
    fn start(&self, column: usize) -> usize {
        column.checked_sub(1).map_or(self.start, |before| self.ends[before].place() + 1)
    }
}

impl Grid {
    /// What a cell takes besides its text.
    pub(crate) const CELL_BYTES: usize = 5;

    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            layout,
            text: String::new(),
            bytes: 0,
            pushed: 0,
            ends: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Adds a cell to the open row. A `typed` cell is a number that the format stores as one, so
    /// that no local spelling applies to it.
    #[inline]
    pub(crate) fn push(&mut self, cell: &str, typed: bool) -> Result<(), InputError> {
        self.pushed += cell.len();
        let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}';
        let cell = if is_bare(cell.as_bytes()) { cell } else { cell.trim_matches(is_padding) };
        let limit = if self.pushed > MAX_BYTES {
            format!("{MAX_BYTES} bytes")
        } else if self.ends.len() >= MAX_CELLS {
            format!("{MAX_CELLS} cells")
        } else if self.rows.len() >= MAX_ROWS {
            format!("{MAX_ROWS} rows")
        } else if self.open_width() >= MAX_COLUMNS {
            format!("{MAX_COLUMNS} columns")
        } else {
            // Or the byte after a huge cell would double the buffer.
            self.text.reserve(cell.len() + 1);
            self.text.push_str(cell);
            self.ends.push(End(self.text.len() as u32 | if typed { End::TYPED } else { 0 }));
            self.text.push('\0');
            self.bytes += cell.len();
            return Ok(());
        };
        Err(InputError(format!("the table is larger than the limit of {limit}")))
    }

    /// Adds a line of delimited text in one piece, which is several times faster than cell by cell.
    /// Does nothing, and says so, if a cell has padding or a quote inside, or a limit is near.
    pub(super) fn push_line(&mut self, line: &str, mark: u8, number: usize) -> bool {
        let first = self.ends.len();
        let has_room = line.len() < MAX_COLUMNS
            && self.pushed + line.len() <= MAX_BYTES
            && first + line.len() < MAX_CELLS
            && self.rows.len() < MAX_ROWS;
        let Some(bytes) = has_room.then(|| self.mark_cells(line.as_bytes(), mark)).flatten() else {
            self.ends.truncate(first);
            return false;
        };
        self.text.push_str(line);
        self.text.push('\n');
        self.bytes += bytes;
        self.pushed += bytes;
        self.rows.push((number.try_into().unwrap_or(u32::MAX), self.ends.len() as u32));
        true
    }

    /// Notes where the cells of a line will end, and gives their size if they are plain and not all empty.
    fn mark_cells(&mut self, line: &[u8], mark: u8) -> Option<usize> {
        let offset = self.text.len();
        let mut start = 0;
        let mut quotes = 0;
        let mut quoted = 0;
        let mut is_plain = true;
        let first = self.ends.len();
        for block in (0..=line.len()).step_by(64) {
            let (mut marks, more_quotes) = find_marks(line, block, mark);
            quotes += more_quotes;
            while marks != 0 {
                let end = block + marks.trailing_zeros() as usize;
                marks &= marks - 1;
                let (cell, form) = match line.get(start..end)? {
                    [b'"', inside @ .., b'"'] => (inside, End::QUOTED),
                    bare => (bare, 0),
                };
                is_plain &= is_bare(cell);
                quoted += usize::from(form != 0);
                self.ends.push(End((offset + end) as u32 | form));
                start = end + 1;
            }
        }
        let bytes = line.len() + 1 - (self.ends.len() - first) - 2 * quoted;
        (is_plain && quotes == 2 * quoted && bytes > 0).then_some(bytes)
    }

    /// Makes room for so much delimited text, so that the buffers are not copied as they grow.
    pub(super) fn reserve(&mut self, bytes: usize) {
        let bytes = bytes.min(MAX_BYTES / 8);
        self.text.reserve(bytes);
        self.ends.reserve(bytes / 8);
        self.rows.reserve(bytes / 64);
    }

    /// Closes the open row, and drops it if it is blank.
    pub(crate) fn end_row(&mut self, number: usize) {
        let first = self.first_cell(self.rows.len());
        if self.start(first) + self.open_width() == self.text.len() {
            self.text.truncate(self.start(first));
            self.ends.truncate(first);
        } else {
            self.rows.push((number.try_into().unwrap_or(u32::MAX), self.ends.len() as u32));
        }
    }

    pub(crate) fn open_width(&self) -> usize {
        self.ends.len() - self.first_cell(self.rows.len())
    }

    /// The bytes of its text, with five for each cell and eight for each row.
    pub(crate) fn size(&self) -> usize {
        self.bytes + Self::CELL_BYTES * self.ends.len() + 8 * self.rows.len()
    }

    pub(crate) fn height(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub(crate) fn width(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, |&(_, end)| end as usize - self.first_cell(row))
    }

    /// The row's number in the file.
    #[inline]
    pub(crate) fn number(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, |&(number, _)| number as usize)
    }

    /// A cell's text, and whether it is typed. Outside the grid every cell is empty.
    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> (&str, bool) {
        self.row(row).get(column)
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> Cells<'_> {
        let Some(&(_, end)) = self.rows.get(row) else {
            return Cells { text: "", start: 0, ends: &[] };
        };
        let first = self.first_cell(row);
        Cells { text: &self.text, start: self.start(first), ends: &self.ends[first..end as usize] }
    }

    pub(crate) fn cells(&self, row: usize) -> impl Iterator<Item = &str> {
        (0..self.width(row)).map(move |column| self.cell(row, column).0)
    }

    #[inline]
    fn first_cell(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |above| self.rows[above].1 as usize)
    }

    #[inline]
    fn start(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.ends[before].place() + 1)
    }
}

/// True only if a cell has no padding.
#[inline]
fn is_bare(cell: &[u8]) -> bool {
    match cell {
        [] => true,
        [only] => only.is_ascii_graphic(),
        [first, .., last] => first.is_ascii_graphic() & last.is_ascii_graphic(),
    }
}

/// Of the 64 bytes of `line` from `from` on: a bit for each that is `mark` and for the line's end,
/// and how many are quotes. It takes eight bytes at a time, with no branch that depends on them.
#[inline]
fn find_marks(line: &[u8], from: usize, mark: u8) -> (u64, usize) {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    const LOW_BITS: u64 = 0x7f * EACH_BYTE;
    // 1 in each byte of a word that equals the given one, and 0 in the others.
    let equal = |word: u64, byte: u8| {
        let differs = word ^ (u64::from(byte) * EACH_BYTE);
        !(((differs & LOW_BITS) + LOW_BITS) | differs | LOW_BITS) >> 7
    };
    let block = &line[from..line.len().min(from + 64)];
    let (words, rest) = block.as_chunks::<8>();
    let last = match line.last_chunk() {
        Some(end) => u64::from_le_bytes(*end).checked_shr(64 - 8 * rest.len() as u32).unwrap_or(0),
        None => rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    // The product gathers the eight ones and zeros into its top byte.
    let bits = |word: u64| equal(word, mark).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let mut marks =
        if block.len() < 64 { 1 << block.len() | bits(last) << (8 * words.len()) } else { 0 };
    let mut quotes = equal(last, b'"');
    for (place, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        marks |= bits(word) << (8 * place);
        quotes += equal(word, b'"');
    }
    (marks, (quotes.wrapping_mul(EACH_BYTE) >> 56) as usize)
}
