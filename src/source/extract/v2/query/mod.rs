//! One SQL `SELECT` over a body, for the layouts that settings cannot describe. A query is frozen
//! evidence and an auditor runs a stranger's, so it is bounded, and gives one result everywhere.

mod guard;
mod load;

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use rusqlite::{Connection, types::ValueRef};

use self::{guard::Meter, load::Direction};
use super::{
    document::{self, Document},
    nodes,
};
use crate::{
    input::{Grid, InputError, Layout},
    model::{number::decimal, text::excerpt},
};

const MAX_ROWS: usize = 200_000;
const MAX_RESULT_BYTES: usize = 48 << 20;

/// SQLite counts memory for the whole process, so one query must not be charged for another.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// What the queries of one reading have used, on all its pages.
#[derive(Default)]
pub(super) struct Spent {
    cells: usize,
    steps: u64,
}

/// A cell of the result: its text, and whether SQLite gave it as a number.
type Value = (String, bool);

/// The result, sorted, under a row that names its columns.
pub(super) fn run(
    sql: &str,
    document: &Document,
    sheets: &[Option<&str>],
    spent: &mut Spent,
) -> Result<Grid, InputError> {
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut once = |direction| {
        let mut database = guard::open().map_err(failed)?;
        load::all(&database, document, sheets, direction, spent)?;
        let meter = Meter::new(spent);
        guard::restrict(&mut database, &meter).map_err(failed)?;
        let result = select(&database, sql);
        spent.steps = meter.finish()?;
        result
    };
    let (names, rows) = once(Direction::Forwards)?;
    if once(Direction::Backwards)?.1 != rows {
        return Err(InputError::new(
            "the query's result depends on the order in which rows are stored; give each LIMIT, \
             subquery and window an ORDER BY without ties, and round any sum of decimals",
        ));
    }
    grid(&names, &rows, document, sheets)
}

fn select(database: &Connection, sql: &str) -> Result<(Vec<String>, Vec<Vec<Value>>), InputError> {
    let mut statement = database.prepare(sql).map_err(failed)?;
    if !statement.readonly() || statement.is_explain() != 0 || statement.column_count() == 0 {
        return Err(InputError::new("a query is one SELECT"));
    }
    let names: Vec<String> = statement.column_names().map(String::from).collect();
    let mut found = statement.query([]).map_err(failed)?;
    let mut rows = Vec::new();
    let mut bytes = 0;
    while let Some(row) = found.next().map_err(failed)? {
        let cells = (0..names.len()).map(|column| value(row.get_ref(column).map_err(failed)?));
        let cells: Vec<Value> = cells.collect::<Result<_, _>>()?;
        bytes += cells.iter().map(|(text, _)| text.len() + 48).sum::<usize>();
        rows.push(cells);
        if rows.len() > MAX_ROWS || bytes > MAX_RESULT_BYTES {
            return Err(InputError::new(format!(
                "the query returns more than the limit of {MAX_ROWS} rows or {MAX_RESULT_BYTES} bytes"
            )));
        }
    }
    rows.sort();
    Ok((names, rows))
}

fn value(value: ValueRef) -> Result<Value, InputError> {
    match value {
        ValueRef::Null => Ok((String::new(), false)),
        ValueRef::Integer(number) => Ok((number.to_string(), true)),
        ValueRef::Real(number) if number.is_finite() => Ok((decimal(number), true)),
        ValueRef::Text(text) => Ok((String::from_utf8_lossy(text).into_owned(), false)),
        ValueRef::Real(_) | ValueRef::Blob(_) => {
            Err(InputError::new("the query returns a blob or an infinite number"))
        }
    }
}

fn grid(
    names: &[String],
    rows: &[Vec<Value>],
    document: &Document,
    sheets: &[Option<&str>],
) -> Result<Grid, InputError> {
    // A stored number is text to the query, and must not come back as a 1.234 that may be 1234.
    let with_point =
        rows.iter().flatten().map(|(text, _)| &**text).filter(|text| text.contains('.'));
    let mut was_number: BTreeMap<&str, Option<bool>> =
        with_point.map(|text| (text, None)).collect();
    let mut note = |text: &str, typed: bool| {
        if let Some(always) = was_number.get_mut(text) {
            *always = Some(typed && always.unwrap_or(true));
        }
    };
    let mut point = true;
    if let Document::Sheets(all) = document {
        for (_, sheet) in document::chosen(all, sheets) {
            point &= sheet.layout.point;
            for row in 0..sheet.height() {
                let cells = (0..sheet.width(row)).map(|column| sheet.cell(row, column));
                cells.for_each(|(text, typed)| note(text, typed));
            }
        }
    }
    nodes::each(document, &mut |node| {
        note(node.text.unwrap_or_default(), node.is_number);
        Ok(())
    })?;
    let mut grid = Grid::new(Layout { unit: "row", point });
    names
        .iter()
        .try_for_each(|name| grid.push(if name.trim().is_empty() { "?" } else { name }, false))?;
    grid.end_row(0);
    for (number, row) in (1..).zip(rows) {
        for (text, typed) in row {
            grid.push(text, *typed || was_number.get(&**text) == Some(&Some(true)))?;
        }
        grid.end_row(number);
    }
    Ok(grid)
}

fn failed(error: rusqlite::Error) -> InputError {
    let cause = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        rusqlite::Error::MultipleStatement => "it is more than one statement".into(),
        _ if error.sqlite_error_code() == Some(rusqlite::ErrorCode::OutOfMemory) => {
            format!("it needs more than the limit of {} bytes of memory", guard::MAX_MEMORY)
        }
        _ => error.to_string(),
    };
    InputError::new(format!("the query failed: {}", excerpt(&cause, 300)))
}
