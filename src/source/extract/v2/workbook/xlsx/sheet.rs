//! The cells of one sheet.

use super::{
    strings::{RichText, SharedStrings},
    styles::{CellStyle, Styles},
};
use crate::{
    input::{Grid, InputError, Layout},
    source::extract::{
        v2::{
            document::Room,
            marks,
            workbook::is_blank,
            xml::events::{Attributes, Event},
        },
        xlsx::{damaged, spell},
    },
};

pub(super) struct Reader<'a> {
    styles: &'a Styles,
    strings: &'a SharedStrings,
    room: Room,
    grid: Grid,
    /// The number of the grid's open row, from 1.
    open_row: usize,
    /// Where the next cell is, if it does not say: its row from 1, and its column from 0.
    row: usize,
    column: usize,
    /// The open cell's, if one is open.
    kind: Option<Kind>,
    style: CellStyle,
    value: String,
    is_in_value: bool,
    inline: RichText,
}

#[derive(Clone, Copy)]
enum Kind {
    Number,
    Shared,
    Inline,
    Boolean,
    /// A formula's text, an error, or a date that is written out.
    Text,
}

impl<'a> Reader<'a> {
    pub(super) fn new(styles: &'a Styles, strings: &'a SharedStrings, room: Room) -> Self {
        Self {
            styles,
            strings,
            room,
            grid: Grid::new(Layout { unit: "row", point: false }),
            open_row: 0,
            row: 0,
            column: 0,
            kind: None,
            style: CellStyle::default(),
            value: String::new(),
            is_in_value: false,
            inline: RichText::default(),
        }
    }

    pub(super) fn take(&mut self, event: Event) -> Result<(), InputError> {
        match (event, self.kind) {
            (Event::Start("row", row), None) => {
                self.row = row.number("r").unwrap_or(self.row.saturating_add(1));
                self.column = 0;
            }
            (Event::Start("c", cell), None) => self.start_cell(cell)?,
            (Event::Start("v", _), Some(_)) => self.is_in_value = true,
            (Event::End("v"), Some(_)) => self.is_in_value = false,
            (Event::Text(part), Some(_)) if self.is_in_value => self.value.push_str(part),
            (Event::End("c"), Some(kind)) => self.end_cell(kind)?,
            // Some writers leave out the type of an inline string, or name another.
            (Event::Start("is", _), Some(_)) => self.kind = Some(Kind::Inline),
            (event, Some(Kind::Inline)) => self.inline.take(event),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Grid {
        self.grid.end_row(self.open_row);
        self.grid
    }

    fn start_cell(&mut self, cell: &Attributes) -> Result<(), InputError> {
        if let Some(name) = cell.get("r") {
            (self.row, self.column) =
                place(name).ok_or_else(|| damaged("a cell has no valid name"))?;
        }
        self.style = self.styles.of_cell(cell.number("s").unwrap_or(0));
        self.value.clear();
        self.kind = Some(match cell.get("t") {
            None | Some("n") => Kind::Number,
            Some("s") => Kind::Shared,
            Some("b") => Kind::Boolean,
            Some(_) => Kind::Text,
        });
        Ok(())
    }

    fn end_cell(&mut self, kind: Kind) -> Result<(), InputError> {
        self.kind = None;
        let stored = self.value.trim_ascii();
        let whole = |(text, typed): (String, bool)| (text.len(), text, typed);
        let (unstyled, text, typed) = match kind {
            Kind::Inline => {
                let (text, unstyled) = self.inline.finish();
                (unstyled, text, false)
            }
            _ if stored.is_empty() => (0, String::new(), false),
            Kind::Shared => {
                let shared = stored.parse().ok().and_then(|number| self.strings.get(number));
                let (text, unstyled) = shared.ok_or_else(|| damaged("a string is absent"))?;
                (unstyled, text.into(), false)
            }
            Kind::Boolean => whole(((stored != "0").to_string(), false)),
            Kind::Text => whole((stored.into(), false)),
            Kind::Number => {
                let value = stored.parse().ok().map(|number| self.styles.value(number, self.style));
                whole(
                    value.and_then(|value| spell(&value)).unwrap_or_else(|| (stored.into(), false)),
                )
            }
        };
        match marks::in_font(&text, unstyled, self.style.font) {
            Some(marked) => self.push(&marked, false)?,
            None => self.push(&text, typed)?,
        }
        self.column += 1;
        Ok(())
    }

    fn push(&mut self, text: &str, typed: bool) -> Result<(), InputError> {
        self.room.spend(text.len())?;
        if is_blank(text) {
            return Ok(());
        }
        if (self.row, self.column) < (self.open_row, self.grid.open_width()) {
            return Err(damaged("its cells are out of order"));
        }
        if self.row > self.open_row {
            self.grid.end_row(self.open_row);
            self.open_row = self.row;
        }
        self.room.spend(Grid::CELL_BYTES * (self.column + 1 - self.grid.open_width()))?;
        (self.grid.open_width()..self.column).try_for_each(|_| self.grid.push("", false))?;
        self.grid.push(text, typed)
    }
}

/// The row, from 1, and the column, from 0, of a cell such as `B7`.
fn place(name: &str) -> Option<(usize, usize)> {
    let letters = name.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (column, row) = name.split_at(Some(letters).filter(|letters| (1..=3).contains(letters))?);
    let digit = |letter: u8| usize::from(letter.to_ascii_uppercase() - b'A') + 1;
    Some((
        row.parse().ok()?,
        column.bytes().fold(0, |column, letter| column * 26 + digit(letter)) - 1,
    ))
}
