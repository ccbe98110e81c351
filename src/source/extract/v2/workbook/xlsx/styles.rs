//! What a cell's style says about its value: that it is a date, or that it is raised.

use std::collections::BTreeMap;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType};

use crate::{
    input::InputError,
    source::extract::{v2::xml::events::Event, xlsx::too_large},
};

const MAX_FORMATS: usize = 100_000;

#[derive(Default)]
pub(super) struct Styles {
    is_from_1904: bool,
    section: Section,
    /// The workbook's own number formats, by their ids.
    formats: BTreeMap<u32, Shows>,
    /// Whether each font is raised.
    fonts: Vec<bool>,
    cells: Vec<CellStyle>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct CellStyle {
    shows: Shows,
    pub(super) is_raised: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shows {
    #[default]
    Number,
    Date,
    Duration,
}

/// The same elements stand in other sections too, with other meanings.
#[derive(Clone, Copy, Default)]
enum Section {
    Formats,
    Fonts,
    Cells,
    #[default]
    Other,
}

impl Styles {
    pub(super) fn new(is_from_1904: bool) -> Self {
        Self { is_from_1904, ..Self::default() }
    }

    pub(super) fn take(&mut self, event: Event) -> Result<(), InputError> {
        match (event, self.section) {
            (Event::Start("numFmts", _), _) => self.section = Section::Formats,
            (Event::Start("fonts", _), _) => self.section = Section::Fonts,
            (Event::Start("cellXfs", _), _) => self.section = Section::Cells,
            (Event::End("numFmts" | "fonts" | "cellXfs"), _) => self.section = Section::Other,
            (Event::Start("numFmt", format), Section::Formats) => {
                let shows = Shows::of_code(format.get("formatCode").unwrap_or_default());
                self.formats.extend(format.number("numFmtId").map(|id| (id, shows)));
            }
            (Event::Start("font", _), Section::Fonts) => self.fonts.push(false),
            (Event::Start("vertAlign", how), Section::Fonts)
                if how.get("val") != Some("baseline") =>
            {
                self.fonts.last_mut().into_iter().for_each(|font| *font = true);
            }
            (Event::Start("xf", style), Section::Cells) => {
                let id = style.number("numFmtId").unwrap_or(0);
                let shows = self.formats.get(&id).copied().unwrap_or(Shows::built_in(id));
                let font = style.number("fontId").and_then(|font: usize| self.fonts.get(font));
                self.cells.push(CellStyle { shows, is_raised: font == Some(&true) });
            }
            _ => {}
        }
        if self.formats.len() > MAX_FORMATS {
            Err(too_large(MAX_FORMATS, "number formats"))
        } else {
            Ok(())
        }
    }

    pub(super) fn of_cell(&self, style: usize) -> CellStyle {
        self.cells.get(style).copied().unwrap_or_default()
    }

    /// What a stored number stands for under a style.
    pub(super) fn value(&self, number: f64, style: CellStyle) -> DataRef<'static> {
        let time = |kind| DataRef::DateTime(ExcelDateTime::new(number, kind, self.is_from_1904));
        match style.shows {
            Shows::Number => DataRef::Float(number),
            Shows::Date => time(ExcelDateTimeType::DateTime),
            Shows::Duration => time(ExcelDateTimeType::TimeDelta),
        }
    }
}

impl Shows {
    fn built_in(id: u32) -> Self {
        match id {
            46 => Self::Duration,
            14..=22 | 27..=36 | 45 | 47 | 50..=58 => Self::Date,
            _ => Self::Number,
        }
    }

    /// By the letters that stand for parts of a date, outside a format's literal text.
    fn of_code(code: &str) -> Self {
        let mut letters = code.chars().map(|c| c.to_ascii_lowercase());
        while let Some(letter) = letters.next() {
            match letter {
                ';' => break,
                '\\' | '_' | '*' => _ = letters.next(),
                '"' => _ = letters.find(|c| *c == '"'),
                '[' => {
                    let inside: String = letters.by_ref().take_while(|c| *c != ']').collect();
                    if ["h", "hh", "m", "mm", "s", "ss"].contains(&&*inside) {
                        return Self::Duration;
                    }
                }
                'y' | 'm' | 'd' | 'h' | 's' => return Self::Date,
                _ => {}
            }
        }
        Self::Number
    }
}
