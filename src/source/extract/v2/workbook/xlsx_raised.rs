//! Raised text in XLSX: runs inside a string, and cells whose whole font is raised.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::{
    input::{Grid, InputError},
    source::extract::{
        v2::{
            document,
            marks::{self, Style},
            preview::letters,
            xml::events::{self, Event},
        },
        xlsx::damaged,
    },
};

/// By their names, such as `B7`.
pub(super) type Cells = BTreeSet<String>;

/// The numbers of the styles of cell whose font is raised.
pub(super) fn styles(part: &[u8]) -> Result<BTreeSet<usize>, InputError> {
    let mut raised = BTreeSet::new();
    if memmem::find(part, b"vertAlign").is_none() {
        return Ok(raised);
    }
    let mut section = String::new();
    let mut fonts: Vec<bool> = Vec::new();
    let mut styles = 0;
    events::each(&document::text(part, None)?, &mut |event, _| {
        match (event, &*section) {
            (Event::Start(name @ ("fonts" | "cellXfs"), _), _) => section = name.into(),
            (Event::End("fonts" | "cellXfs"), _) => section.clear(),
            (Event::Start("font", _), "fonts") => fonts.push(false),
            (Event::Start("vertAlign", how), "fonts") if how.get("val") != Some("baseline") => {
                fonts.last_mut().into_iter().for_each(|font| *font = true);
            }
            (Event::Start("xf", style), "cellXfs") => {
                let font = style.get("fontId").and_then(|id| fonts.get(id.parse::<usize>().ok()?));
                raised.extend((font == Some(&true)).then_some(styles));
                styles += 1;
            }
            _ => {}
        }
        Ok(())
    })
    .map_err(damaged)?;
    Ok(raised)
}

/// The cells of a sheet that have one of these styles.
pub(super) fn cells(sheet: &[u8], styles: &BTreeSet<usize>) -> Result<Cells, InputError> {
    let mut cells = Cells::new();
    if styles.is_empty() {
        return Ok(cells);
    }
    events::each(&document::text(sheet, None)?, &mut |event, _| {
        if let Event::Start("c", cell) = event
            && cell
                .get("s")
                .and_then(|style| style.parse().ok())
                .is_some_and(|at| styles.contains(&at))
        {
            cells.extend(cell.get("r").map(String::from));
        }
        Ok(())
    })
    .map_err(damaged)?;
    Ok(cells)
}

/// The same grid, where each of `cells` that holds the number of a footnote says so.
pub(super) fn set_apart(grid: &Grid, cells: &Cells) -> Result<Grid, InputError> {
    let mut marked = Grid::new(grid.layout);
    for row in 0..grid.height() {
        for column in 0..grid.width(row) {
            let (text, typed) = grid.cell(row, column);
            let is_raised =
                |_: &String| cells.contains(&format!("{}{}", letters(column), grid.number(row)));
            match marks::as_note(text).filter(is_raised) {
                Some(note) => marked.push(&note, false)?,
                None => marked.push(text, typed)?,
            }
        }
        marked.end_row(grid.number(row));
    }
    Ok(marked)
}

/// The same part, where each string that is made of runs is one plain text.
pub(super) fn with_marks(part: &str) -> Result<String, InputError> {
    let mut out = String::new();
    let mut copied = 0;
    let mut string = RichString::default();
    events::each(part, &mut |event, span| {
        match event {
            Event::Start("si" | "is", _) => {
                string = RichString { start: span.end, ..Default::default() }
            }
            Event::End("si" | "is") if string.has_runs && string.start >= copied => {
                let text = quick_xml::escape::partial_escape(&*string.text);
                let before = part.get(copied..string.start).unwrap_or_default();
                out.extend([before, "<t xml:space=\"preserve\">", &text, "</t>"]);
                copied = span.start;
            }
            event => string.take(event),
        }
        Ok(())
    })
    .map_err(damaged)?;
    Ok(out + part.get(copied..).unwrap_or_default())
}

#[derive(Default)]
struct RichString {
    /// Where its content starts in the part.
    start: usize,
    has_runs: bool,
    text: String,
    style: Style,
    /// The text of the open `t` element.
    run: Option<String>,
    /// Japanese text can carry its pronunciation, which is not shown in the cell.
    is_phonetic: bool,
}

impl RichString {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start("r", _) => {
                self.has_runs = true;
                self.style = Style::Plain;
            }
            Event::Start("vertAlign", how) if how.get("val") != Some("baseline") => {
                self.style =
                    if self.style == Style::Hidden { Style::Hidden } else { Style::Raised };
            }
            Event::Start("strike", how) if !matches!(how.get("val"), Some("0" | "false")) => {
                self.style = Style::Hidden;
            }
            Event::Start("rPh", _) => self.is_phonetic = true,
            Event::End("rPh") => self.is_phonetic = false,
            Event::Start("t", _) if !self.is_phonetic => self.run = Some(String::new()),
            Event::Text(part) => self.run.iter_mut().for_each(|run| run.push_str(part)),
            Event::End("t") => {
                marks::write_run(&mut self.text, &self.run.take().unwrap_or_default(), self.style);
            }
            _ => {}
        }
    }
}
