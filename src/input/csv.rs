//! Splitting delimited text. The `csv` crate reports neither an unclosed quote, which is how a
//! cut-short file shows, nor reads a quoted field after padding.

use super::{Grid, InputError, Layout};

/// The separators that `text` may use, and how many lines to skip: Excel's `sep=` line names one.
pub(crate) fn separators(text: &str) -> (Vec<u8>, usize) {
    let first = text.split(['\r', '\n']).next().unwrap_or_default().trim_matches(['"', ' ']);
    match first.as_bytes().split_at_checked(4) {
        Some((word, [mark, rest @ ..]))
            if word.eq_ignore_ascii_case(b"sep=")
                && (mark.is_ascii_punctuation() || *mark == b'\t')
                && rest.iter().all(|byte| byte == mark) =>
        {
            (vec![*mark], 1)
        }
        _ => (b",;\t|".to_vec(), 0),
    }
}

/// Reads at most `rows` rows that are not blank, after the first `skip` lines.
pub(crate) fn split(text: &str, mark: u8, skip: usize, rows: usize) -> Result<Grid, InputError> {
    // Semicolons are what spreadsheets write where the comma is the decimal mark.
    let mut grid = Grid::new(Layout { unit: "line", point: mark != b';' });
    let is_end = |byte: u8| byte == b'\n' || byte == b'\r';
    let mut rest = text;
    let (mut line, mut row_line) = (1, 1);
    let mut quoted = String::new();
    while grid.height() < rows && (!rest.is_empty() || grid.open_width() > 0) {
        quoted.clear();
        let inside = rest.trim_start_matches(' ').strip_prefix('"').filter(|_| line > skip);
        if let Some(inside) = inside {
            rest = unquote(inside, &mut quoted).ok_or_else(|| {
                InputError(format!("line {line}: a quote is never closed; is the file cut short?"))
            })?;
            line += quoted.matches('\n').count();
        }
        let end = rest.bytes().position(|byte| byte == mark || is_end(byte)).unwrap_or(rest.len());
        let (bare, after) = rest.split_at(end);
        if inside.is_some() {
            quoted.push_str(bare);
        }
        if line > skip {
            grid.push(if inside.is_some() { &quoted } else { bare }, false)?;
        }
        rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
        if after.bytes().next().is_none_or(is_end) {
            grid.end_row(row_line);
            line += 1;
            row_line = line;
        }
    }
    Ok(grid)
}

/// Refuses a row that is wider than the `header` row, and a file that ends inside a row.
pub(crate) fn check_whole(
    text: &str,
    grid: &Grid,
    header: Option<usize>,
) -> Result<(), InputError> {
    let last = grid.height().saturating_sub(1);
    let head = header.unwrap_or(last);
    let width = grid.width(head);
    let long = |&row: &usize| grid.cells(row).skip(width).any(|cell| !cell.is_empty());
    if let Some(row) = (head..grid.height()).find(long) {
        let (line, cells) = (grid.number(row), grid.width(row));
        return Err(InputError(format!(
            "line {line}: {cells} cells in a table of {width} columns; is a quote missing?"
        )));
    }
    let full = width.min(grid.width(last.saturating_sub(1)));
    if last > head && grid.width(last) < full && !text.trim_end_matches(' ').ends_with(['\n', '\r'])
    {
        let line = grid.number(last);
        return Err(InputError(format!("line {line}: the file is cut short inside this row")));
    }
    Ok(())
}

/// Copies a quoted field's text to `out`, and returns what follows its closing quote.
fn unquote<'a>(mut rest: &'a str, out: &mut String) -> Option<&'a str> {
    loop {
        let (part, after) = rest.split_once('"')?;
        out.push_str(&part.replace("\r\n", "\n").replace('\r', "\n"));
        let Some(after) = after.strip_prefix('"') else { return Some(after) };
        out.push('"');
        rest = after;
    }
}
