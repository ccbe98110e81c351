//! What a cell's style says about its value: that it is a date, or that it is raised or struck out.

use std::collections::BTreeMap;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType};

use crate::{
    input::InputError,
    source::extract::{
        v2::{
            marks::Style,
            xml::events::{Attributes, Event},
        },
        xlsx::too_large,
    },
};

const MAX_FORMATS: usize = 100_000;

#[derive(Default)]
pub(super) struct Styles {
    is_from_1904: bool,
    section: Section,
    /// The workbook's own number formats, by their ids.
    formats: BTreeMap<u32, Shows>,
    /// How many `Choice` elements are open. Each has a fallback beside it, which alone is counted.
    open_choices: usize,
    fonts: Vec<Style>,
    cells: Vec<CellStyle>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct CellStyle {
    shows: Shows,
    pub(super) font: Style,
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
            (Event::Start("Choice", _), _) => self.open_choices += 1,
            (Event::End("Choice"), _) => self.open_choices = self.open_choices.saturating_sub(1),
            _ if self.open_choices > 0 => {}
            (Event::Start("numFmts", _), _) => self.section = Section::Formats,
            (Event::Start("fonts", _), _) => self.section = Section::Fonts,
            (Event::Start("cellXfs", _), _) => self.section = Section::Cells,
            (Event::End("numFmts" | "fonts" | "cellXfs"), _) => self.section = Section::Other,
            (Event::Start("numFmt", format), Section::Formats) => {
                let shows = Shows::of_code(format.get("formatCode").unwrap_or_default());
                self.formats.extend(format.number("numFmtId").map(|id| (id, shows)));
            }
            (Event::Start("font", _), Section::Fonts) => self.fonts.push(Style::Plain),
            (Event::Start(name, how), Section::Fonts) => {
                if let Some(font) = self.fonts.last_mut() {
                    *font = with_property(*font, name, how);
                }
            }
            (Event::Start("xf", style), Section::Cells) => {
                let id = style.number("numFmtId").unwrap_or(0);
                let shows = self.formats.get(&id).copied().unwrap_or(Shows::built_in(id));
                let font = style.number("fontId").and_then(|font: usize| self.fonts.get(font));
                self.cells.push(CellStyle { shows, font: font.copied().unwrap_or_default() });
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

/// A font's style once it has one more property.
pub(super) fn with_property(style: Style, name: &str, how: &Attributes) -> Style {
    match (name, how.get("val")) {
        ("strike", Some("0" | "false")) | ("vertAlign", Some("baseline")) => style,
        ("strike", _) => Style::Hidden,
        ("vertAlign", _) if style == Style::Plain => Style::Raised,
        _ => style,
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
