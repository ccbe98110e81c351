//! The rows of one file of model output, gathered into forecasts.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{
    cells::TaskCells,
    config::{Config, Key, threshold},
    wanted::Wanted,
    words::Word,
};
use crate::{
    arenas::{FileError, table},
    input::{InputError, Row, Table},
    model::Number,
    score::hub::Output,
};

const COLUMNS: [&[&str]; 3] = [&["output_type"], &["output_type_id"], &["value"]];

/// In one file. The largest real ones have 45,000.
const MAX_FORECASTS: usize = 500_000;

/// What a file holds, before any forecast is held against the hub's rules.
#[derive(Default)]
pub(super) struct File {
    pub(super) forecasts: IndexMap<Key, Rows, RandomState>,
    /// For each type of output, the cells under `output_type_id`.
    labels: [IndexMap<Box<str>, Label, RandomState>; Output::ALL.len()],
    /// What a message calls a row.
    pub(super) unit: &'static str,
    pub(super) rows: u64,
    /// The values of the task ids, wanted or not, each with its place.
    pub(super) seen: Vec<(usize, Word)>,
    pub(super) outputs: [bool; Output::ALL.len()],
}

/// The rows of one forecast.
#[derive(Default)]
pub(super) struct Rows {
    pub(super) parts: Vec<Part>,
    /// The first value that is no number.
    pub(super) fault: Option<InputError>,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) label: u32,
    pub(super) line: u32,
    pub(super) value: Number,
}

/// What a cell under `output_type_id` stands for.
pub(super) enum Label {
    /// A quantile's level, or a threshold.
    Number(f64),
    /// A category, in the hub's spelling.
    Category(String),
    /// A sample's name, or what stands beside a mean.
    Other,
    Unreadable,
}

struct Reader<'a> {
    config: &'a Config,
    wanted: &'a Wanted,
    file: File,
    /// The key of the row that was read last.
    key: Key,
}

pub(super) fn read(
    path: &str,
    bytes: Vec<u8>,
    config: &Config,
    wanted: &Wanted,
) -> Result<File, FileError> {
    let key = Key { task: vec![Word::NONE; config.ids.len()].into(), output: Output::Quantile };
    let mut reader = Reader { config, wanted, file: File::default(), key };
    let mut cells = None;
    table::parts(path, bytes, &COLUMNS, |table| {
        let cells = match &mut cells {
            Some(cells) => cells,
            None => cells.insert(TaskCells::new(config, table, path)?),
        };
        reader.take_in(table, cells)
    })?;
    reader.file.seen = cells.iter().flat_map(TaskCells::seen).collect();
    Ok(reader.file)
}

impl File {
    /// The cell as it was written, and what it stands for.
    pub(super) fn label(&self, output: Output, part: &Part) -> (&str, &Label) {
        let found = self.labels[output as usize].get_index(part.label as usize);
        found.map_or(("", &Label::Unreadable), |(text, label)| (text, label))
    }
}

impl Reader<'_> {
    fn take_in(&mut self, table: &Table, cells: &mut TaskCells) -> Result<(), InputError> {
        let [kind, id, value] =
            [table.find(COLUMNS[0])?, table.find(COLUMNS[1])?, table.find(COLUMNS[2])?];
        cells.watch(kind);
        self.file.unit = table.unit();
        self.file.rows += table.rows().len() as u64;
        let plain = table.plain_numbers(value);
        // The place of the row's forecast, or `None` if that is not wanted.
        let mut forecast = None;
        let mut first_of_task = None;
        let mut label = 0;
        for (index, row) in table.rows().enumerate() {
            if !first_of_task.as_ref().is_some_and(|first| cells.repeats(&row, first)) {
                first_of_task = Some(row);
                self.key.task.copy_from_slice(cells.read(&row)?);
                self.key.output = Output::named(row.text(kind)).ok_or_else(|| {
                    row.refuse(kind, "is not quantile, mean, median, pmf, sample or cdf")
                })?;
                forecast = self.place_of_key();
                if self.file.forecasts.len() > MAX_FORECASTS {
                    return Err(InputError::new(format!(
                        "it has more than the limit of {MAX_FORECASTS} forecasts"
                    )));
                }
            }
            let Some(forecast) = forecast else { continue };
            label = self.place_of_label(&row, id, label + 1);
            let rows = &mut self.file.forecasts[forecast];
            let number = plain.as_ref().and_then(|numbers| Number::new(numbers[index]));
            match number.map_or_else(|| spelled_out(&row, value), Ok) {
                Ok(value) => {
                    rows.parts.push(Part { label: label as u32, line: row.line() as u32, value })
                }
                Err(fault) => _ = rows.fault.get_or_insert(fault),
            }
        }
        Ok(())
    }

    fn place_of_key(&mut self) -> Option<usize> {
        self.file.outputs[self.key.output as usize] = true;
        if !self.wanted.admits(&self.key) {
            return None;
        }
        let forecasts = &mut self.file.forecasts;
        Some(forecasts.get_index_of(&self.key).unwrap_or_else(|| {
            // One forecast is mostly as long as the one before.
            let size = forecasts.last().map_or(0, |(_, rows)| rows.parts.len().min(32));
            let rows = Rows { parts: Vec::with_capacity(size), fault: None };
            forecasts.insert_full(self.key.clone(), rows).0
        }))
    }

    /// Forecasts mostly list their labels in one order, so the `likely` one is tried first.
    fn place_of_label(&mut self, row: &Row, column: usize, likely: usize) -> usize {
        let cell = row.text(column);
        let labels = &mut self.file.labels[self.key.output as usize];
        if labels.get_index(likely).is_some_and(|(text, _)| **text == *cell) {
            return likely;
        }
        labels.get_index_of(cell).unwrap_or_else(|| {
            let number = |number: Option<f64>| number.map_or(Label::Unreadable, Label::Number);
            let spelled = || self.config.categories.of_category(row, column);
            let label = match self.key.output {
                Output::Quantile => {
                    number(cell.parse().ok().or_else(|| row.fraction(column).ok()?))
                }
                Output::Cdf => number(threshold(&spelled()).or_else(|| row.number(column).ok()?)),
                Output::Pmf => Label::Category(spelled()),
                Output::Mean | Output::Median | Output::Sample => Label::Other,
            };
            labels.insert_full(cell.into(), label).0
        })
    }
}

/// A value however a spreadsheet has written it.
fn spelled_out(row: &Row, column: usize) -> Result<Number, InputError> {
    let number = row.fraction(column)?.and_then(Number::new);
    number.ok_or_else(|| row.refuse(column, "is missing or beyond 1e30"))
}
