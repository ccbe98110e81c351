//! XLS, the format of Excel 97 to 2003. `calamine` reads the values. It drops the formatting that
//! tells a footnote from a digit, so that is read here, from the records of [MS-XLS].

use std::{
    collections::BTreeMap,
    io::{Cursor, Read, Write},
    ops::Range,
};

use calamine::{Data, DataRef, Reader, SheetType, Xls, XlsOptions};
use cfb::CompoundFile;

use super::{Sheets, check_names};
use crate::{
    input::{Grid, InputError, Layout},
    source::extract::{
        v2::{
            document::{Allowance, is_chosen},
            marks::{self, Style},
        },
        xlsx::{MAX_PARTS, damaged, spell, too_large},
    },
};

const MAX_BYTES: usize = 24 << 20;
const MAX_CELLS: usize = 3_000_000;
/// Many cells can name one long string.
const MAX_CHARACTERS: usize = 24 << 20;

const FORMULA: u16 = 0x0006;
const END: u16 = 0x000a;
const DEFINED_NAME: u16 = 0x0018;
const PASSWORD: u16 = 0x002f;
const FONT: u16 = 0x0031;
const CONTINUE: u16 = 0x003c;
const SHEET: u16 = 0x0085;
const NUMBER_CELLS: u16 = 0x00bd;
const OLD_RICH_STRING: u16 = 0x00d6;
const STYLE: u16 = 0x00e0;
const SHARED_STRINGS: u16 = 0x00fc;
const OLD_STRING_CELL: u16 = 0x0204;
const STRING_CELL: u16 = 0x00fd;
const NUMBER_CELL: u16 = 0x0203;
const ARRAY_FORMULA: u16 = 0x0221;
const SHORT_NUMBER_CELL: u16 = 0x027e;
const SHARED_FORMULA: u16 = 0x04bc;
const START: u16 = 0x0809;
const UNKNOWN: u16 = 0xffff;

/// What the records say beyond the values.
#[derive(Default)]
struct Formatting {
    fonts: Vec<Style>,
    /// The font of each style of cell.
    styles: Vec<u16>,
    strings: Vec<SharedString>,
    /// Where each sheet starts.
    sheets: Vec<usize>,
    /// The string of each cell that has runs, by its sheet, row and column.
    rich_cells: BTreeMap<(usize, usize, usize), usize>,
    /// The cells whose own font is not plain.
    cell_fonts: BTreeMap<(usize, usize, usize), Style>,
    characters: usize,
}

struct SharedString {
    length: u16,
    /// Where each run starts, in UTF-16 units, and its font.
    runs: Box<[(u16, u16)]>,
}

pub(super) fn sheets(
    body: &[u8],
    wanted: &[Option<&str>],
    allowance: &mut Allowance,
) -> Result<Sheets, InputError> {
    let mut stream = workbook_stream(body)?;
    let formatting = Formatting::read(&mut stream)?;
    let mut copy = CompoundFile::create(Cursor::new(Vec::new())).map_err(damaged)?;
    copy.create_stream("Workbook").and_then(|mut to| to.write_all(&stream)).map_err(damaged)?;
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELLS;
    let mut book = Xls::new_with_options(copy.into_inner(), options).map_err(damaged)?;

    let listed = book.sheets_metadata().to_vec();
    check_names(listed.iter().map(|sheet| &*sheet.name), wanted)?;
    let mut sheets = Vec::new();
    for (index, sheet) in listed.into_iter().enumerate() {
        if sheet.typ == SheetType::WorkSheet && is_chosen(&sheet.name, wanted) {
            let range = book.worksheet_range(&sheet.name).map_err(damaged)?;
            let grid = formatting.grid(index, &range)?;
            allowance.count(&grid)?;
            sheets.push((sheet.name, grid));
        }
    }
    Ok(sheets)
}

fn workbook_stream(body: &[u8]) -> Result<Vec<u8>, InputError> {
    if body.len() > MAX_BYTES {
        return Err(too_large(MAX_BYTES, "bytes"));
    }
    let mut file = CompoundFile::open(Cursor::new(body)).map_err(damaged)?;
    let found = file.open_stream("Workbook").or_else(|_| file.open_stream("Book"));
    let found = found.map_err(|_| {
        InputError::new(
            "the body is an Office file with no workbook in it, or with an encrypted one",
        )
    })?;
    let mut stream = Vec::new();
    found.take(body.len() as u64).read_to_end(&mut stream).map_err(damaged)?;
    Ok(stream)
}

impl Formatting {
    /// Also blanks the formulas in `stream`. Only their stored results count, and `calamine` would
    /// write each one out, at any length.
    fn read(stream: &mut [u8]) -> Result<Self, InputError> {
        let mut formatting = Self::default();
        let mut end = formatting.read_globals(stream)?;
        let mut starts: Vec<(usize, usize)> = formatting.sheets.iter().copied().zip(0..).collect();
        starts.sort_unstable();
        for (start, sheet) in starts {
            if start < end {
                return Err(damaged("its sheets overlap"));
            }
            end = formatting.read_sheet(stream, sheet, start)?;
        }
        Ok(formatting)
    }

    /// Returns where they end.
    fn read_globals(&mut self, stream: &mut [u8]) -> Result<usize, InputError> {
        let mut at = 0;
        loop {
            let (kind, data) = record(stream, at)?;
            let field = |offset| word(&stream[data.clone()], offset);
            match kind {
                END => return Ok(data.end),
                PASSWORD => return Err(InputError::new("the workbook is encrypted")),
                FONT if field(2)? & 0x8 != 0 => self.fonts.push(Style::Hidden),
                FONT => self.fonts.push(if field(8)? == 0 { Style::Plain } else { Style::Raised }),
                SHEET if self.sheets.len() == MAX_PARTS => {
                    return Err(too_large(MAX_PARTS, "sheets"));
                }
                SHEET => self.sheets.push(usize::from(field(0)?) + (usize::from(field(2)?) << 16)),
                SHARED_STRINGS => {
                    let strings = Pieces { stream, data: data.start + 8..data.end }.strings();
                    self.strings = strings.ok_or_else(|| damaged("its strings are cut short"))?;
                }
                STYLE => self.styles.push(field(0)?),
                DEFINED_NAME => stream[at..at + 2].copy_from_slice(&UNKNOWN.to_le_bytes()),
                _ => {}
            }
            at = data.end;
        }
    }

    /// Returns where it ends.
    fn read_sheet(
        &mut self,
        stream: &mut [u8],
        sheet: usize,
        start: usize,
    ) -> Result<usize, InputError> {
        let mut at = start;
        // A chart inside a sheet has a start and an end of its own.
        let mut depth = 0;
        loop {
            let (kind, data) = record(stream, at)?;
            let field = |offset| word(&stream[data.clone()], offset).map(usize::from);
            // Each cell has its style in six bytes of its own.
            let cells = match kind {
                STRING_CELL | NUMBER_CELL | SHORT_NUMBER_CELL | FORMULA | OLD_STRING_CELL => 1,
                NUMBER_CELLS => data.len().saturating_sub(6) / 6,
                _ => 0,
            };
            for index in 0..cells {
                let font = self.styles.get(field(4 + 6 * index)?);
                let font = font.map_or(Style::Plain, |font| self.font(*font));
                if font != Style::Plain {
                    self.cell_fonts.insert((sheet, field(0)?, field(2)? + index), font);
                }
            }
            match kind {
                START => depth += 1,
                END if depth <= 1 => return Ok(data.end),
                END => depth -= 1,
                STRING_CELL => {
                    let string = field(6)? + (field(8)? << 16);
                    let shared =
                        self.strings.get(string).ok_or_else(|| damaged("a string is absent"))?;
                    self.characters += usize::from(shared.length);
                    if !shared.runs.is_empty() {
                        self.rich_cells.insert((sheet, field(0)?, field(2)?), string);
                    }
                }
                OLD_RICH_STRING if self.fonts.iter().any(|font| *font != Style::Plain) => {
                    let cause =
                        "the workbook is from Excel 95, whose raised digits cannot be told apart";
                    return Err(InputError::new(cause));
                }
                FORMULA if data.len() >= 22 => stream[data.start + 20..data.start + 22].fill(0),
                SHARED_FORMULA | ARRAY_FORMULA => {
                    stream[at..at + 2].copy_from_slice(&UNKNOWN.to_le_bytes());
                }
                _ => {}
            }
            if self.characters > MAX_CHARACTERS {
                return Err(too_large(MAX_CHARACTERS, "characters"));
            }
            at = data.end;
        }
    }

    fn grid(&self, sheet: usize, range: &calamine::Range<Data>) -> Result<Grid, InputError> {
        let (top, left) = range.start().unwrap_or_default();
        let mut grid = Grid::new(Layout { unit: "row", point: false });
        for (row, cells) in (top as usize..).zip(range.rows()) {
            for (column, cell) in (left as usize..).zip(cells) {
                let Some((text, typed)) = spell(&borrowed(cell)) else { continue };
                let string = self.rich_cells.get(&(sheet, row, column));
                let own = self.cell_fonts.get(&(sheet, row, column)).copied().unwrap_or_default();
                let marked = match string {
                    Some(at) => Some(self.marked(&text, &self.strings[*at], own)),
                    None => marks::in_font(&text, text.len(), own),
                };
                let (text, typed) = marked.map_or((text, typed), |marked| (marked, false));
                (grid.open_width()..column).try_for_each(|_| grid.push("", false))?;
                grid.push(&text, typed)?;
            }
            grid.end_row(row + 1);
        }
        Ok(grid)
    }

    /// `style` is that of the text before the first run.
    fn marked(&self, plain: &str, string: &SharedString, mut style: Style) -> String {
        let units: Vec<u16> = plain.encode_utf16().collect();
        let mut text = String::new();
        let mut from = 0;
        for &(start, font) in string.runs.iter().take(units.len()).chain([&(u16::MAX, 0)]) {
            let to = usize::from(start).clamp(from, units.len());
            marks::write_run(&mut text, &String::from_utf16_lossy(&units[from..to]), style);
            from = to;
            style = self.font(font);
        }
        text
    }

    fn font(&self, number: u16) -> Style {
        // No font has the number 4.
        self.fonts.get(usize::from(number) - usize::from(number > 4)).copied().unwrap_or_default()
    }
}

/// The data of a record and of those that continue it.
struct Pieces<'a> {
    stream: &'a [u8],
    data: Range<usize>,
}

impl Pieces<'_> {
    fn strings(mut self) -> Option<Vec<SharedString>> {
        let mut strings = Vec::new();
        while !self.data.is_empty() || self.advance().is_some() {
            if self.data.is_empty() {
                return None;
            }
            strings.push(self.string()?);
        }
        Some(strings)
    }

    fn string(&mut self) -> Option<SharedString> {
        let length = self.word()?;
        let mut flags = self.byte()?;
        let runs = if flags & 0x8 == 0 { 0 } else { self.word()? };
        let phonetic = match flags & 0x4 {
            0 => 0,
            _ => usize::from(self.word()?) + (usize::from(self.word()?) << 16),
        };
        let mut left = usize::from(length);
        loop {
            // Each piece says anew whether its characters have one byte or two.
            let width = 1 + usize::from(flags & 0x1);
            let here = left.min(self.data.len() / width);
            self.data.start += here * width;
            left -= here;
            if left == 0 {
                break;
            }
            self.advance()?;
            flags = self.byte()?;
        }
        let runs = (0..runs).map(|_| Some((self.word()?, self.word()?))).collect::<Option<_>>()?;
        (0..phonetic).try_for_each(|_| self.byte().map(drop))?;
        Some(SharedString { length, runs })
    }

    fn word(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes([self.byte()?, self.byte()?]))
    }

    fn byte(&mut self) -> Option<u8> {
        while self.data.is_empty() {
            self.advance()?;
        }
        self.stream.get(self.data.next()?).copied()
    }

    fn advance(&mut self) -> Option<()> {
        let (kind, data) = record(self.stream, self.data.end).ok()?;
        (kind == CONTINUE).then(|| self.data = data)
    }
}

/// The kind of the record at `at`, and where its data is.
fn record(stream: &[u8], at: usize) -> Result<(u16, Range<usize>), InputError> {
    let kind = word(stream, at)?;
    let data = at + 4..at + 4 + usize::from(word(stream, at + 2)?);
    stream.get(data.clone()).map(|_| (kind, data)).ok_or_else(|| damaged("a record is cut short"))
}

fn word(bytes: &[u8], at: usize) -> Result<u16, InputError> {
    let pair = bytes.get(at..).and_then(<[u8]>::first_chunk);
    pair.copied().map(u16::from_le_bytes).ok_or_else(|| damaged("a record is cut short"))
}

fn borrowed(cell: &Data) -> DataRef<'_> {
    match cell {
        Data::Empty => DataRef::Empty,
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(value) => DataRef::Bool(*value),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            DataRef::SharedString(text)
        }
    }
}
