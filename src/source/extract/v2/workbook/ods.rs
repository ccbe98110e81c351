//! OpenDocument spreadsheets. `calamine` joins raised digits to their figure, and fills gigabytes
//! for a few repeated cells, so they are read here.

use std::collections::BTreeMap;

use super::{Sheets, check_names, is_blank};
use crate::{
    input::{Grid, InputError, Layout},
    model::number::decimal,
    source::extract::{
        v2::{
            document::{self, Allowance, Room, is_chosen},
            marks::{self, Style},
            unpack::{self, Zip},
            xml::events::{self, Attributes, Event},
        },
        xlsx::{MAX_PARTS, damaged, too_large},
    },
};

const MAX_STYLES: usize = 100_000;
const MAX_ROW: usize = 16_384;
/// Neither a number nor a period, so a cell that matters is refused.
const MIXED_FONTS: &str = "#MIXED FONTS";

pub(super) fn sheets(
    mut zip: Zip,
    wanted: &[Option<&str>],
    allowance: &mut Allowance,
) -> Result<Sheets, InputError> {
    let mut book = Book::default();
    for name in ["styles.xml", "content.xml"] {
        let Some(index) = zip.index_for_name(name) else { continue };
        let part = unpack::read(zip.by_index(index).map_err(damaged)?, allowance)?;
        let text = document::text(&part, None).map_err(damaged)?;
        events::each(&text, &mut |event| book.take(event, wanted, allowance))?;
    }
    check_names(book.names.iter().map(String::as_str), wanted)?;
    Ok(book.sheets)
}

#[derive(Default)]
struct Book {
    /// The styles of text that is not plain, by name.
    styles: BTreeMap<String, Style>,
    open_style: String,
    names: Vec<String>,
    sheets: Sheets,
    /// The sheet that is being read, if it is wanted.
    sheet: Option<Sheet>,
    cell: Option<Cell>,
}

struct Sheet {
    name: String,
    room: Room,
    grid: Grid,
    rows: usize,
    /// The open row's cells that are not empty: their first column, repeats, text and type.
    row: Vec<(usize, usize, String, bool)>,
    columns: usize,
    row_repeats: usize,
}

struct Cell {
    repeats: usize,
    font: Style,
    has_span: bool,
    /// Its text and whether that is a number, if its attributes give them.
    stored: Option<(String, bool)>,
    text: String,
    run: String,
    /// The style inside each open element.
    open: Vec<Style>,
}

impl Book {
    fn take(
        &mut self,
        event: Event,
        wanted: &[Option<&str>],
        allowance: &mut Allowance,
    ) -> Result<(), InputError> {
        if let Some(cell) = &mut self.cell {
            if !(cell.open.is_empty() && matches!(event, Event::End(_))) {
                cell.take(event, &self.styles);
            } else if let Some((cell, sheet)) = self.cell.take().zip(self.sheet.as_mut()) {
                sheet.add(cell)?;
            }
            return Ok(());
        }
        match (event, &mut self.sheet) {
            (Event::Start("style", style), _) => {
                self.open_style = style.get("name").unwrap_or_default().chars().take(200).collect();
            }
            (Event::Start("text-properties", properties), _) => {
                self.styles.extend(style(properties).map(|style| (self.open_style.clone(), style)));
                if self.styles.len() > MAX_STYLES {
                    return Err(too_large(MAX_STYLES, "styles"));
                }
            }
            (Event::Start("table", _), _) if self.names.len() == MAX_PARTS => {
                return Err(too_large(MAX_PARTS, "sheets"));
            }
            (Event::Start("table", table), None) => {
                let Some(name) = table.get("name") else { return Ok(()) };
                self.names.push(name.into());
                self.sheet = is_chosen(name, wanted).then(|| Sheet::new(name, allowance.room()));
            }
            (Event::Start("table-row", row), Some(sheet)) => {
                sheet.row_repeats = repeats(row, "number-rows-repeated");
            }
            (Event::Start("table-cell" | "covered-table-cell", cell), Some(_)) => {
                self.cell = Some(Cell::new(cell, &self.styles));
            }
            (Event::End("table-row"), Some(sheet)) => sheet.end_row()?,
            (Event::End("table"), Some(sheet)) => {
                allowance.count(&sheet.grid)?;
                self.sheets.extend(self.sheet.take().map(|sheet| (sheet.name, sheet.grid)));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Sheet {
    fn new(name: &str, room: Room) -> Self {
        let grid = Grid::new(Layout { unit: "row", point: false });
        Self { name: name.into(), room, grid, rows: 0, row: Vec::new(), columns: 0, row_repeats: 1 }
    }

    fn add(&mut self, cell: Cell) -> Result<(), InputError> {
        // A span keeps what it does not set of the cell's font, and which that is, is not read.
        let is_unclear = cell.has_span && cell.font != Style::Plain && cell.stored.is_none();
        let (text, typed) = cell.stored.unwrap_or((cell.text, false));
        let marked = match is_unclear {
            true => Some(MIXED_FONTS.into()),
            false => marks::in_font(&text, text.len(), cell.font),
        };
        let (text, typed) = marked.map_or((text, typed), |marked| (marked, false));
        let first = self.columns;
        self.columns = first.saturating_add(cell.repeats);
        if is_blank(&text) {
            return Ok(());
        }
        self.row.push((first, cell.repeats, text, typed));
        if self.columns > MAX_ROW { Err(too_large(MAX_ROW, "columns")) } else { Ok(()) }
    }

    /// Empty cells and rows are only counted, since a sheet often ends in a million of them.
    fn end_row(&mut self) -> Result<(), InputError> {
        let texts = self.row.iter().map(|(_, repeats, text, _)| repeats.saturating_mul(text.len()));
        let width = self.row.last().map_or(0, |(column, repeats, ..)| column + repeats);
        let bytes = texts.fold(width * Grid::CELL_BYTES, usize::saturating_add);
        self.room.spend(bytes.saturating_mul(self.row_repeats))?;
        let first = self.rows.saturating_add(1);
        self.rows = self.rows.saturating_add(self.row_repeats);
        for number in (first..=self.rows).take_while(|_| !self.row.is_empty()) {
            for (column, repeats, text, typed) in &self.row {
                (self.grid.open_width()..*column).try_for_each(|_| self.grid.push("", false))?;
                (0..*repeats).try_for_each(|_| self.grid.push(text, *typed))?;
            }
            self.grid.end_row(number);
        }
        self.row.clear();
        self.columns = 0;
        Ok(())
    }
}

impl Cell {
    fn new(attributes: &Attributes, styles: &BTreeMap<String, Style>) -> Self {
        let text = |name| attributes.get(name).map(|text| (text.to_owned(), false));
        let stored = match attributes.get("value-type") {
            _ if attributes.all("value-type").any(|kind| kind == "error") => None,
            Some("float" | "percentage" | "currency") => {
                let number = attributes.get("value").and_then(|text| text.parse::<f64>().ok());
                let number = number.filter(|number| number.is_finite());
                Some(number.map_or(("#VALUE!".into(), false), |number| (decimal(number), true)))
            }
            Some("date") => {
                text("date-value").map(|(day, _)| (day.chars().take(10).collect(), false))
            }
            Some("boolean") => text("boolean-value"),
            Some("time") => Some(("#VALUE!".into(), false)),
            _ => None,
        };
        let repeats = repeats(attributes, "number-columns-repeated");
        let font = attributes.get("style-name").and_then(|name| styles.get(name).copied());
        Self {
            repeats,
            font: font.unwrap_or_default(),
            has_span: false,
            stored,
            text: String::new(),
            run: String::new(),
            open: Vec::new(),
        }
    }

    fn take(&mut self, event: Event, styles: &BTreeMap<String, Style>) {
        // Outside its paragraphs a cell holds comments and drawings.
        let current = self.open.last().copied().unwrap_or(Style::Hidden);
        if let Event::Text(part) = event {
            return self.run.push_str(part);
        }
        marks::write_run(&mut self.text, &std::mem::take(&mut self.run), current);
        let Event::Start(name, attributes) = event else {
            self.open.pop();
            return;
        };
        let named = attributes.get("style-name").and_then(|name| styles.get(name).copied());
        self.has_span |= name == "span" && current == Style::Plain;
        self.open.push(match name {
            "p" if self.open.is_empty() => {
                self.text.push('\n');
                Style::Plain
            }
            "span" | "a" if current == Style::Plain => named.unwrap_or(current),
            "span" | "a" => current,
            "s" | "tab" | "line-break" if current == Style::Plain => {
                self.text.push(' ');
                current
            }
            _ => Style::Hidden,
        });
    }
}

fn style(properties: &Attributes) -> Option<Style> {
    let is_struck = properties.get("text-line-through-style").is_some_and(|line| line != "none");
    if is_struck || properties.get("display") == Some("none") {
        return Some(Style::Hidden);
    }
    let position = properties.get("text-position")?;
    (!position.starts_with('0')).then_some(Style::Raised)
}

fn repeats(attributes: &Attributes, name: &str) -> usize {
    attributes.number(name).unwrap_or(1).max(1)
}
