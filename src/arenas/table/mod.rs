//! An arena's tables, in CSV, Parquet or Arrow. A long one is handed over in parts.

mod arrow;
mod parquet;
mod parquet_sizes;
mod typed;

use super::{FileError, Tree, tree::refuse_lfs_pointer};
use crate::input::{InputError, Table};

/// The rows of a part: enough to show a column's decimal mark, and few enough to cost little memory.
const PART_ROWS: usize = 100_000;
/// A shorter text is one part, so that all its cells have a say on a decimal mark.
const WHOLE_TEXT: usize = 64 << 20;
const ENDINGS: [&str; 7] = [".csv", ".tsv", ".parquet", ".pqt", ".arrow", ".feather", ".ipc"];

/// Each item lists the accepted names of one column.
type Required<'a> = &'a [&'a [&'a str]];

pub(super) fn is_table(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Reads a listed file in one piece, and names the file in any error of `parse`.
pub(super) fn whole<T>(
    tree: &Tree,
    path: &str,
    required: Required,
    mut parse: impl FnMut(&Table) -> Result<T, InputError>,
) -> Result<T, FileError> {
    let mut parsed = None;
    let bytes = tree.read(path)?.ok_or_else(|| FileError::new(path, "it is not there"))?;
    read(path, bytes, required, usize::MAX, &mut |table| {
        parse(table).map(|value| parsed = Some(value))
    })?;
    parsed.ok_or_else(|| FileError::new(path, "it holds no table"))
}

/// Hands over each part of a table. There is at least one, and all have the same header.
pub(super) fn parts(
    path: &str,
    bytes: Vec<u8>,
    required: Required,
    mut each: impl FnMut(&Table) -> Result<(), InputError>,
) -> Result<(), FileError> {
    read(path, bytes, required, PART_ROWS, &mut each)
}

/// The value that a partitioned folder gives a column, as in `target=cases/part-0.csv`.
pub(super) fn partition(path: &str, column: &str) -> Option<String> {
    let mut folders = path.rsplit('/').skip(1);
    let value = folders.find_map(|folder| folder.strip_prefix(column)?.strip_prefix('='))?;
    let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
    Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
}

fn read(
    path: &str,
    bytes: Vec<u8>,
    required: Required,
    rows: usize,
    each: &mut dyn FnMut(&Table) -> Result<(), InputError>,
) -> Result<(), FileError> {
    refuse_lfs_pointer(path, &bytes)?;
    let read = if bytes.starts_with(parquet::MAGIC)
        && (bytes.ends_with(parquet::MAGIC) || !path.ends_with(".csv"))
    {
        typed::Rows::read("Parquet", required, rows, each, |out| parquet::read(bytes.into(), out))
    } else if arrow::is_arrow(&bytes) {
        typed::Rows::read("Arrow", required, rows, each, |out| arrow::read(&bytes, out))
    } else {
        if !bytes.is_ascii() {
            crate::input::warn_unless_unicode(&path, &bytes);
        }
        let rows = if bytes.len() > WHOLE_TEXT { rows } else { usize::MAX };
        Table::read_in_parts(&bytes, required, rows, each)
    };
    read.map_err(|error| FileError::new(path, error))
}
