//! Tables and scripts in a page. It is only tokenised: building a tree takes quadratic time on
//! deep nesting, and would quietly close a table that was cut short. Both versions use this, so it
//! is frozen.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::{
    input::{Grid, InputError, Layout},
    model::text::excerpt,
};

const MAX_BYTES: usize = 16 << 20;
const MAX_TABLES: usize = 1000;
/// For all tables together, since spans multiply what the page holds.
const MAX_WEIGHT: usize = 64 << 20;

/// Every table, in the order of their start tags.
pub(super) fn tables(tokens: impl Iterator<Item = Token>) -> Result<Vec<Grid>, InputError> {
    let (mut open, mut done) = (Vec::<Open>::new(), Vec::new());
    let (mut hidden, mut weight) = (false, 0);
    for token in tokens {
        match (token, open.last_mut()) {
            (Token::StartTag(tag), _) if tag.name == b"table" => {
                if open.len() + done.len() >= MAX_TABLES {
                    return Err(too_large(MAX_TABLES, "tables"));
                }
                open.push(Open::new(open.len() + done.len()));
            }
            (Token::EndTag(tag), Some(table)) if tag.name == b"table" => {
                table.end_row(&mut weight)?;
                done.extend(open.pop().map(|table| (table.index, table.grid)));
            }
            (Token::StartTag(tag), Some(table)) => match &tag.name[..] {
                b"tr" | b"thead" | b"tbody" | b"tfoot" => table.end_row(&mut weight)?,
                b"td" | b"th" => table.start_cell(&tag, &mut weight)?,
                b"script" | b"style" | b"noscript" => hidden = true,
                // Without a mark, a footnote or a second line would join a number's digits.
                b"sup" => table.write('^'),
                b"br" | b"p" | b"div" | b"li" => table.write('\n'),
                _ => {}
            },
            (Token::EndTag(tag), Some(table)) => match &tag.name[..] {
                b"tr" => table.end_row(&mut weight)?,
                b"td" | b"th" => table.end_cell(&mut weight)?,
                b"script" | b"style" | b"noscript" => hidden = false,
                b"p" | b"div" | b"li" => table.write('\n'),
                _ => {}
            },
            (Token::String(text), Some(table)) if !hidden => {
                let space = |c: char| if c.is_ascii_whitespace() { ' ' } else { c };
                String::from_utf8_lossy(&text).chars().for_each(|c| table.write(space(c)));
            }
            _ => {}
        }
    }
    if !open.is_empty() {
        return Err(InputError::new("a table is never closed; is the page cut short?"));
    }
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, grid)| grid).collect())
}

/// The text of the one script element with this id.
pub(super) fn script(page: &str, id: &str) -> Result<String, InputError> {
    let (mut text, mut inside, mut count) = (String::new(), false, 0);
    for token in tokens(page)? {
        match token {
            Token::StartTag(tag) => {
                inside = tag.name == b"script" && attribute(&tag, "id") == Some(id);
                count += usize::from(inside);
            }
            Token::EndTag(_) => inside = false,
            Token::String(part) if inside => text.push_str(&String::from_utf8_lossy(&part)),
            _ => {}
        }
    }
    let id = excerpt(id, 80);
    match count {
        1 => Ok(text),
        _ => Err(InputError::new(format!("the page has {count} scripts with the id \"{id}\""))),
    }
}

pub(super) fn tokens(page: &str) -> Result<impl Iterator<Item = Token>, InputError> {
    if page.len() > MAX_BYTES {
        return Err(too_large(MAX_BYTES, "bytes"));
    }
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Ok(Tokenizer::new_with_emitter(page, emitter).flatten())
}

pub(super) fn attribute<'a>(tag: &'a StartTag<()>, name: &str) -> Option<&'a str> {
    std::str::from_utf8(tag.attributes.get(name.as_bytes())?).ok()
}

fn too_large(limit: usize, unit: &str) -> InputError {
    InputError::new(format!("the page is larger than the limit of {limit} {unit}"))
}

/// A table whose end tag is yet to come.
struct Open {
    index: usize,
    grid: Grid,
    rows: usize,
    /// The open cell's text, and how many columns and rows it spans.
    cell: Option<(String, usize, usize)>,
    /// For each column, the text of a cell from above and how many more rows it spans.
    above: Vec<(String, usize)>,
}

impl Open {
    fn new(index: usize) -> Self {
        let grid = Grid::new(Layout { unit: "row", point: false });
        Self { index, grid, rows: 0, cell: None, above: Vec::new() }
    }

    fn write(&mut self, c: char) {
        if let Some((text, ..)) = &mut self.cell
            && !(c == ' ' && text.ends_with([' ', '\n']))
        {
            text.push(c);
        }
    }

    fn start_cell(&mut self, tag: &StartTag<()>, weight: &mut usize) -> Result<(), InputError> {
        self.end_cell(weight)?;
        while self.above.get(self.grid.open_width()).is_some_and(|(_, left)| *left > 0) {
            self.inherit(weight)?;
        }
        let span = |name| attribute(tag, name).and_then(|n| n.trim().parse().ok()).unwrap_or(1);
        self.cell = Some((String::new(), span("colspan").clamp(1, 1000), span("rowspan").max(1)));
        Ok(())
    }

    fn end_cell(&mut self, weight: &mut usize) -> Result<(), InputError> {
        let Some((mut text, columns, rows)) = self.cell.take() else { return Ok(()) };
        for _ in 0..columns {
            let column = self.grid.open_width();
            self.above.resize(self.above.len().max(column + 1), Default::default());
            self.above[column] = (std::mem::take(&mut text), rows);
            self.inherit(weight)?;
        }
        Ok(())
    }

    fn end_row(&mut self, weight: &mut usize) -> Result<(), InputError> {
        self.end_cell(weight)?;
        if self.grid.open_width() > 0 {
            while self.grid.open_width() < self.above.len() {
                self.inherit(weight)?;
            }
            self.rows += 1;
            self.grid.end_row(self.rows);
        }
        Ok(())
    }

    /// Fills the next column with the cell that covers it, if any.
    fn inherit(&mut self, weight: &mut usize) -> Result<(), InputError> {
        let (text, left) = &mut self.above[self.grid.open_width()];
        let text = if *left > 0 { text.as_str() } else { "" };
        *left = left.saturating_sub(1);
        *weight += text.len() + 32;
        if *weight > MAX_WEIGHT {
            return Err(too_large(MAX_WEIGHT, "bytes of cells"));
        }
        self.grid.push(text, false)
    }
}
