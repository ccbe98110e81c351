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
    Splitter::new(text, mark, skip).part(&[], rows)
}

/// Splits a text some rows at a time.
pub(super) struct Splitter<'a> {
    rest: &'a str,
    mark: u8,
    skip: usize,
    line: usize,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(text: &'a str, mark: u8, skip: usize) -> Self {
        Self { rest: text, mark, skip, line: 1 }
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// A grid of at most `rows` rows: `header`, unless it is empty, and then the next of the text.
    pub(super) fn part(&mut self, header: &[String], rows: usize) -> Result<Grid, InputError> {
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let mut grid = Grid::new(Layout { unit: "line", point: self.mark != b';' });
        header.iter().try_for_each(|name| grid.push(name, false))?;
        grid.end_row(0);
        grid.reserve(self.rest.len().min(rows.saturating_mul(128)));
        while grid.height() < rows && !self.is_done() {
            let end = memchr::memchr2(b'\n', b'\r', self.rest.as_bytes());
            let (line, after) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            if self.line > self.skip && grid.push_line(line, self.mark, self.line) {
                self.rest = past_mark(after);
            } else {
                self.cell_by_cell(&mut grid)?;
            }
            self.line += 1;
        }
        Ok(grid)
    }

    /// Reads one row, which may span lines.
    fn cell_by_cell(&mut self, grid: &mut Grid) -> Result<(), InputError> {
        let is_end = |byte: u8| byte == b'\n' || byte == b'\r';
        let first_line = self.line;
        let is_read = first_line > self.skip;
        let mut quoted = String::new();
        loop {
            quoted.clear();
            let inside = self.rest.trim_start_matches(' ').strip_prefix('"').filter(|_| is_read);
            if let Some(inside) = inside {
                let line = self.line;
                self.rest = unquote(inside, &mut quoted).ok_or_else(|| {
                    InputError(format!(
                        "line {line}: a quote is never closed; is the file cut short?"
                    ))
                })?;
                self.line += quoted.matches('\n').count();
            }
            let end = self.rest.bytes().position(|byte| byte == self.mark || is_end(byte));
            let (bare, after) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            if inside.is_some() {
                quoted.push_str(bare);
            }
            if is_read {
                grid.push(if inside.is_some() { &quoted } else { bare }, false)?;
            }
            self.rest = past_mark(after);
            if after.bytes().next().is_none_or(is_end) {
                grid.end_row(first_line);
                return Ok(());
            }
        }
    }
}

/// What follows the separator or the line ending at the start of `text`.
fn past_mark(text: &str) -> &str {
    text.get(if matches!(text.as_bytes(), [b'\r', b'\n', ..]) { 2 } else { 1 }..)
        .unwrap_or_default()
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
    let long = |&row: &usize| (width..grid.width(row)).any(|at| !grid.cell(row, at).0.is_empty());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::resample::SplitMix;

    #[test]
    fn whole_lines_give_what_single_cells_give() {
        let pieces = [
            ",",
            ",",
            ",",
            "\"",
            "\"a\"",
            "\"\"",
            " ",
            "é",
            "\n",
            "\r\n",
            "b",
            "0123456789012",
            "\u{a0}",
        ];
        let rows = |grid: Grid| {
            let row =
                |row| (grid.number(row), grid.cells(row).map(str::to_owned).collect::<Vec<_>>());
            (grid.size(), (0..grid.height()).map(row).collect::<Vec<_>>())
        };
        let mut random = SplitMix(1);
        for round in 0..20_000 {
            // Long lines are plain only if they have few kinds of piece.
            let kinds: Vec<&str> =
                (0..2 + round % 5).map(|_| pieces[random.below(pieces.len())]).collect();
            let text: String =
                (0..random.below(60)).map(|_| kinds[random.below(kinds.len())]).collect();
            let mut slow = Splitter::new(&text, b',', 0);
            let mut grid = Grid::new(Layout { unit: "line", point: true });
            let mut outcome = Ok(());
            while outcome.is_ok() && !slow.is_done() {
                outcome = slow.cell_by_cell(&mut grid);
                slow.line += 1;
            }
            assert_eq!(
                split(&text, b',', 0, usize::MAX).map(rows),
                outcome.map(|()| rows(grid)),
                "{text:?}"
            );
        }
    }
}
