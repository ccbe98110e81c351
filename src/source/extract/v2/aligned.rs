//! Text whose columns are made with spaces. A blank cell leaves no trace but its place, so a line
//! with too few cells is laid against a full one.

use std::{collections::BTreeSet, ops::Range};

use crate::input::{Grid, InputError, Layout};

const MAX_LINE: usize = 64 << 10;

/// A word, or several that make one cell.
#[derive(Clone)]
struct Piece {
    bytes: Range<usize>,
    /// Where it stands on the page, in characters.
    columns: Range<usize>,
    has_digit: bool,
    has_letter: bool,
    has_dash: bool,
}

struct Line<'a> {
    text: &'a str,
    words: Vec<Piece>,
    /// Whether one space never parts two cells, as in a table of `Jan 2026` and `1 005`.
    is_by_phrases: bool,
}

pub(super) fn grid(text: &str) -> Result<Grid, InputError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(long) = text.lines().position(|line| line.len() > MAX_LINE) {
        let number = long + 1;
        return Err(InputError::new(format!("line {number} is over {MAX_LINE} bytes, the limit")));
    }
    let lines = |is_by_phrases| {
        let numbered = (1..).zip(text.lines());
        let kept = numbered.filter(|(_, line)| !line.trim().is_empty() && !is_comment(line));
        kept.map(move |(number, line)| (number, Line::new(line, is_by_phrases)))
    };
    let is_by_phrases = header_shows_phrases(lines(false).map(|(_, line)| line));
    let lines = || lines(is_by_phrases);
    // Until a later line as full is passed.
    let mut model = fullest(lines().map(|(_, line)| line));
    let mut grid = Grid::new(Layout { unit: "line", point: true });
    for (number, line) in lines() {
        for cell in line.lay_out(model.as_deref().unwrap_or_default()) {
            grid.push(cell, false)?;
        }
        grid.end_row(number);
        let cells = Some(line.cells()).filter(|_| line.is_data());
        let known = model.as_deref().unwrap_or_default();
        // A later block may add columns to the right.
        let is_model = |cells: &Vec<Piece>| {
            cells.len() == known.len()
                || cells.len() > known.len() && is_in_step(&cells[..known.len()], known)
        };
        model = cells.filter(is_model).or(model);
    }
    Ok(grid)
}

/// The cells of the first fullest line in the longest run of data lines. A sentence in a preamble can
/// have many figures too.
fn fullest<'a>(lines: impl Iterator<Item = Line<'a>>) -> Option<Vec<Piece>> {
    // Each has the length of a run, and its fullest line.
    let mut best: (usize, Vec<Piece>) = (0, Vec::new());
    let mut run = (0, Vec::new());
    for line in lines.map(Some).chain([None]) {
        match line.filter(Line::is_data).map(|line| line.cells()) {
            Some(cells) if cells.len() > run.1.len() => run = (run.0 + 1, cells),
            Some(_) => run.0 += 1,
            None if run.0 >= best.0 => best = std::mem::take(&mut run),
            None => run = Default::default(),
        }
    }
    (best.0 > 0).then_some(best.1)
}

/// Whether some heading has as many phrases as the figures have, and none has a word for each of
/// their cells.
fn header_shows_phrases<'a>(lines: impl Iterator<Item = Line<'a>>) -> bool {
    let mut most_cells = 0;
    let mut most_phrases = 0;
    // How many phrases and words each other line has.
    let mut headings = BTreeSet::new();
    for line in lines {
        let phrases = line.joined(|_, _| true).len();
        if line.is_data() {
            most_cells = most_cells.max(line.cells().len());
            most_phrases = most_phrases.max(phrases);
        } else if phrases > 1 {
            headings.insert((phrases, line.words.len()));
        }
    }
    headings.iter().any(|(phrases, _)| *phrases == most_phrases)
        && headings.iter().all(|(_, words)| *words != most_cells)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

impl<'a> Line<'a> {
    fn new(text: &'a str, is_by_phrases: bool) -> Self {
        let mut words: Vec<Piece> = Vec::new();
        let mut column = 0;
        for (at, c) in text.char_indices() {
            let end = at + c.len_utf8();
            let piece = Piece {
                bytes: at..end,
                columns: column..column + 1,
                has_digit: c.is_ascii_digit(),
                has_letter: c.is_alphabetic(),
                has_dash: c == '-',
            };
            match words.last_mut() {
                _ if c == ' ' || c == '\t' || c == '\u{c}' => {}
                Some(word) if word.bytes.end == at => word.extend(&piece),
                _ => words.push(piece),
            }
            column = if c == '\t' { (column / 8 + 1) * 8 } else { column + 1 };
        }
        Self { text, words, is_by_phrases }
    }

    /// Whether it has a figure, and at least half of its cells are figures or signs such as `---`.
    fn is_data(&self) -> bool {
        let cells = self.cells();
        let figures = cells.iter().filter(|cell| !cell.is_word()).count();
        cells.iter().any(|cell| cell.has_digit) && figures * 2 >= cells.len()
    }

    /// Its words, where those of a name such as "New York" are one.
    fn cells(&self) -> Vec<Piece> {
        self.joined(|left, right| self.is_by_phrases || left.is_word() && right.is_word())
    }

    /// Its words, joined over one space where `joins` allows.
    fn joined(&self, joins: impl Fn(&Piece, &Piece) -> bool) -> Vec<Piece> {
        let mut pieces: Vec<Piece> = Vec::new();
        for (index, word) in self.words.iter().enumerate() {
            let before = index.checked_sub(1).map(|before| &self.words[before]);
            let is_joined = before.is_some_and(|before| {
                &self.text[before.bytes.end..word.bytes.start] == " " && joins(before, word)
            });
            match pieces.last_mut().filter(|_| is_joined) {
                Some(piece) => piece.extend(word),
                None => pieces.push(word.clone()),
            }
        }
        pieces
    }

    fn lay_out(&self, model: &[Piece]) -> Vec<&'a str> {
        let texts = |pieces: &[Piece]| pieces.iter().map(|piece| self.text_of(piece)).collect();
        let is_data = self.is_data();
        let cells = if is_data { self.cells() } else { self.joined(|_, _| false) };
        let phrases = self.joined(|_, _| true);
        if model.is_empty() || phrases.len() == model.len() {
            return texts(&phrases);
        }
        // With single spaces throughout, no blank cell can hide between two others.
        let is_close = is_data && phrases.len() == 1 && cells.len() > 1 && !is_spread(model);
        if cells.len() == model.len() || is_close {
            return texts(&cells);
        }
        if let Some(placed) = self.place(if is_data { &cells } else { &phrases }, model) {
            return placed;
        }
        // Some lines end in a remark, such as "Provisional".
        let columns = &model[..before_remarks(model)];
        let fits = match is_data {
            true => is_in_step(&cells[..before_remarks(&cells)], columns),
            false => cells.len() == columns.len(),
        };
        if fits {
            return texts(&cells);
        }
        // Figures that fit no column stand in all, so that reading any is refused.
        let figures = cells.iter().filter(|cell| cell.has_digit).count();
        let times = if figures > 1 && (is_data || phrases.len() > 1) { model.len() } else { 1 };
        vec![self.text.trim(); times]
    }

    /// Puts each piece under the one cell of the model that it overlaps, if there always is one.
    fn place(&self, pieces: &[Piece], model: &[Piece]) -> Option<Vec<&'a str>> {
        let mut cells = Vec::new();
        for piece in pieces {
            let first = model.partition_point(|cell| cell.columns.end <= piece.columns.start);
            let after = model.partition_point(|cell| cell.columns.start < piece.columns.end);
            if first == model.len() && cells.len() >= first {
                // A note after a full line.
                cells.push(self.text_of(piece));
                continue;
            }
            if after != first + 1 || first < cells.len() {
                return None;
            }
            cells.resize(first, "");
            cells.push(self.text_of(piece));
        }
        Some(cells)
    }

    fn text_of(&self, piece: &Piece) -> &'a str {
        &self.text[piece.bytes.clone()]
    }
}

impl Piece {
    fn extend(&mut self, next: &Self) {
        self.bytes.end = next.bytes.end;
        self.columns.end = next.columns.end;
        self.has_digit |= next.has_digit;
        self.has_letter |= next.has_letter;
        self.has_dash |= next.has_dash;
    }

    fn is_word(&self) -> bool {
        self.has_letter && !self.has_digit
    }
}

/// How many cells a line has, up to its last figure or `---`.
fn before_remarks(cells: &[Piece]) -> usize {
    cells
        .iter()
        .rposition(|cell| cell.has_digit || cell.has_dash && !cell.has_letter)
        .map_or(0, |last| last + 1)
}

/// Whether two lines have as many cells, and none of the first reaches a neighbour of its fellow.
fn is_in_step(cells: &[Piece], model: &[Piece]) -> bool {
    let is_before = |(left, right): (&Piece, &Piece)| left.columns.end <= right.columns.start;
    cells.len() == model.len()
        && cells.iter().zip(model.iter().skip(1)).all(is_before)
        && model.iter().zip(cells.iter().skip(1)).all(is_before)
}

/// Whether a line has more than one space between two of its cells.
fn is_spread(cells: &[Piece]) -> bool {
    cells.windows(2).any(|pair| pair[1].columns.start > pair[0].columns.end + 1)
}
