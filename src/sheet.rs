//! A table that can be printed aligned, as CSV or as JSON.

use serde_json::{Map, Value, json};

use crate::model::{number::decimal, text::printable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sheet {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    Empty,
    Text(String),
    /// Shown to people with this many decimals, if given. CSV and JSON have every digit.
    Number(f64, Option<usize>),
    /// Text, except that JSON has this value in its place.
    Structured(String, Value),
}

impl Sheet {
    pub(crate) fn new<T: ToString>(header: impl IntoIterator<Item = T>) -> Self {
        Self { header: header.into_iter().map(|name| name.to_string()).collect(), rows: Vec::new() }
    }

    /// The rows of both, with the columns that only `other` has at the end.
    pub(crate) fn stacked(mut self, other: Self) -> Self {
        let more = other.header.iter().filter(|name| !self.header.contains(name));
        self.header.extend(more.cloned().collect::<Vec<_>>());
        self.rows.iter_mut().for_each(|row| row.resize(self.header.len(), Cell::Empty));
        for row in other.rows {
            let cell = |name| row.get(other.header.iter().position(|own| own == name)?).cloned();
            self.rows
                .push(self.header.iter().map(|name| cell(name).unwrap_or(Cell::Empty)).collect());
        }
        self
    }

    pub(crate) fn render(&self, format: Format) -> String {
        match format {
            Format::Table => self.aligned(),
            Format::Csv => self.csv(true),
            Format::Json => format!("{:#}", self.json()),
        }
    }

    /// One object for each row.
    pub(crate) fn json(&self) -> Value {
        let row = |row: &Vec<Cell>| {
            Value::Object(
                self.header.iter().cloned().zip(row.iter().map(Cell::json)).collect::<Map<_, _>>(),
            )
        };
        self.rows.iter().map(row).collect()
    }

    /// The rows as CSV, to follow a header that has been written.
    pub(crate) fn csv_rows(&self) -> String {
        self.csv(false)
    }

    fn csv(&self, with_header: bool) -> String {
        let text = |text: &str| {
            // A spreadsheet would run these as formulas. Numbers are not text, and keep their sign.
            let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
            format!("{guard}{}", printable(text))
        };
        let cell = |cell: &Cell| match cell {
            Cell::Empty => String::new(),
            Cell::Text(value) | Cell::Structured(value, _) => text(value),
            Cell::Number(number, _) => Cell::Number(*number, None).to_string(),
        };
        // A field with the comment mark is quoted. Some spreadsheets split at a bare semicolon.
        let mut writer =
            csv::WriterBuilder::new().flexible(true).comment(Some(b';')).from_writer(Vec::new());
        let header = self.header.iter().map(|name| text(name)).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>());
        // Writing to memory cannot fail.
        with_header
            .then_some(header)
            .into_iter()
            .chain(rows)
            .for_each(|row| _ = writer.write_record(row));
        String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
    }

    fn aligned(&self) -> String {
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::to_string).collect());
        let lines: Vec<Vec<String>> =
            std::iter::once(self.header.iter().map(|name| printable(name)).collect())
                .chain(rows)
                .collect();
        let column = |at: usize| {
            let width =
                lines.iter().filter_map(|line| line.get(at)).map(|text| text.chars().count()).max();
            // One long cell should not push every other row off the screen.
            (
                width.unwrap_or(0).min(72),
                self.rows.iter().any(|row| matches!(row.get(at), Some(Cell::Number(..)))),
            )
        };
        let columns: Vec<(usize, bool)> = (0..self.header.len()).map(column).collect();
        let pad = |(text, &(width, numeric)): (&String, &(usize, bool))| {
            if numeric { format!("{text:>width$}") } else { format!("{text:width$}") }
        };
        lines
            .iter()
            .map(|line| {
                line.iter()
                    .zip(&columns)
                    .map(pad)
                    .collect::<Vec<_>>()
                    .join("  ")
                    .trim_end()
                    .to_owned()
                    + "\n"
            })
            .collect()
    }
}

impl Cell {
    pub(crate) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub(crate) fn maybe(text: Option<impl ToString>) -> Self {
        text.map_or(Self::Empty, Self::text)
    }

    /// Empty where the value is unknown or not a number.
    pub(crate) fn number(value: impl Into<Option<f64>>, places: usize) -> Self {
        value
            .into()
            .filter(|value| !value.is_nan())
            .map_or(Self::Empty, |value| Self::Number(value, Some(places)))
    }

    pub(crate) fn json(&self) -> Value {
        match *self {
            Cell::Empty => Value::Null,
            Cell::Text(ref text) => json!(text),
            Cell::Number(number, Some(0)) if number.fract() == 0.0 && number.abs() < 1e15 => {
                json!(number as i64)
            }
            Cell::Number(number, _) => json!(number),
            Cell::Structured(_, ref value) => value.clone(),
        }
    }

    pub(crate) fn count(count: impl TryInto<u64>) -> Self {
        count.try_into().map_or(Self::Empty, |count| Self::Number(count as f64, Some(0)))
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) | Self::Structured(text, _) => f.write_str(&printable(text)),
            Self::Number(number, _) if !number.is_finite() => write!(f, "{number}"),
            Self::Number(number, Some(places)) => {
                write!(f, "{:.places$}", crate::model::number::round(*number, *places as u8))
            }
            Self::Number(number, None) => f.write_str(&decimal(*number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_negative_numbers_stay_numbers() {
        let mut sheet = Sheet::new(["a", "b"]);
        sheet.rows.push(vec![Cell::text("=1+1,\"x\""), Cell::number(-1.25, 1)]);
        sheet.rows.push(vec![Cell::text("\u{1b}[2J\n"), Cell::text(" @sum")]);
        sheet.rows.push(vec![Cell::text("x;=1"), Cell::Empty]);
        assert_eq!(
            sheet.render(Format::Csv),
            "a,b\n\"'=1+1,\"\"x\"\"\",-1.25\n\\u001b[2J\\u000a,' @sum\n\"x;=1\",\n"
        );
    }
}
