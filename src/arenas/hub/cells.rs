//! Reading the task of each row. Most rows repeat the one above, and most cells an earlier one.

use std::ops::Range;

use foldhash::HashMap;

use super::{config::Config, words::Word};
use crate::{
    arenas::table,
    input::{InputError, Row, Table},
};

/// Where each task id is in one file, and what its cells have stood for so far.
pub(super) struct TaskCells<'a> {
    config: &'a Config,
    columns: Vec<Column>,
    /// The same columns, with neighbours joined.
    runs: Vec<Range<usize>>,
    task: Vec<Word>,
    given: Vec<bool>,
}

struct Column {
    /// In the table, and in the task.
    at: usize,
    place: usize,
    is_of_days: bool,
    known: HashMap<Box<str>, Word>,
    /// The cell that was read last.
    last: Option<String>,
}

impl<'a> TaskCells<'a> {
    /// A task id is a column of its name, or a folder of a partitioned table.
    pub(super) fn new(config: &'a Config, table: &Table, path: &str) -> Result<Self, InputError> {
        let size = config.ids.len();
        let mut cells = Self {
            config,
            columns: Vec::new(),
            runs: Vec::new(),
            task: vec![Word::NONE; size],
            given: vec![false; size],
        };
        for (place, id) in config.ids.iter().enumerate() {
            if table.column(&[&id.name]).is_some() {
                cells.take_column(place, table.find(&[&id.name])?, id.spelling.is_of_days());
            } else if let Some(value) = table::partition(path, &id.name) {
                cells.fix(place, config.words.of(&id.spelling.of_text(&value)));
            }
        }
        Ok(cells)
    }

    /// Reads the value at `place` from a column. A place beyond the task ids lengthens the task.
    pub(super) fn take_column(&mut self, place: usize, at: usize, is_of_days: bool) {
        self.fix(place, Word::NONE);
        self.columns.push(Column { at, place, is_of_days, known: HashMap::default(), last: None });
        self.watch(at);
    }

    /// Gives every row this value at `place`.
    pub(super) fn fix(&mut self, place: usize, value: Word) {
        if place >= self.task.len() {
            self.task.resize(place + 1, Word::NONE);
            self.given.resize(place + 1, false);
        }
        self.task[place] = value;
        self.given[place] = true;
    }

    /// Has [`TaskCells::repeats`] look at one more column.
    pub(super) fn watch(&mut self, at: usize) {
        let mut watched: Vec<usize> = self.runs.drain(..).flatten().chain([at]).collect();
        watched.sort_unstable();
        let runs = watched.chunk_by(|a, b| b - a <= 1);
        self.runs = runs.map(|run| run[0]..run[run.len() - 1] + 1).collect();
    }

    pub(super) fn has(&self, place: usize) -> bool {
        self.given.get(place) == Some(&true)
    }

    pub(super) fn uses(&self, at: usize) -> bool {
        self.columns.iter().any(|column| column.at == at)
    }

    /// True only if the row has the task of the other.
    #[inline]
    pub(super) fn repeats(&self, row: &Row, other: &Row) -> bool {
        self.runs.iter().all(|run| row.repeats(other, run))
    }

    pub(super) fn read(&mut self, row: &Row) -> Result<&[Word], InputError> {
        for column in &mut self.columns {
            let cell = row.text(column.at);
            if column.last.as_deref() == Some(cell) {
                continue;
            }
            cell.clone_into(column.last.get_or_insert_default());
            self.task[column.place] = match column.known.get(cell) {
                Some(word) => *word,
                None => {
                    let word = self.config.words.of(&column.spell(self.config, row)?);
                    column.known.insert(cell.into(), word);
                    word
                }
            };
        }
        Ok(&self.task)
    }

    /// Each value that has been read, with its place in the task.
    pub(super) fn seen(&self) -> impl Iterator<Item = (usize, Word)> {
        let read = self.columns.iter().flat_map(|c| c.known.values().map(|word| (c.place, *word)));
        read.chain(self.task.iter().copied().enumerate())
    }
}

impl Column {
    fn spell(&self, config: &Config, row: &Row) -> Result<String, InputError> {
        match config.ids.get(self.place) {
            Some(id) if self.is_of_days => id.spelling.of_day(row, self.at),
            Some(id) => id.spelling.of_cell(row, self.at),
            None => Ok(row.date(self.at)?.map_or_else(String::new, |day| day.to_string())),
        }
    }
}
