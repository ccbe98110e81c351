//! The tables that a query sees: `cells` and `rows` for sheets, and `nodes` for JSON and XML.

use rusqlite::{Connection, params};

use super::{Spent, failed};
use crate::{
    input::{Grid, InputError},
    source::extract::v2::{
        document::{self, Document},
        nodes,
        preview::letters,
    },
};

/// Each is loaded twice, once in each direction.
const MAX_CELLS: usize = 1_000_000;
/// A longer text is a note, and is cut to this and an ellipsis.
const MAX_TEXT: usize = 512;
/// From A to ZZ.
const MAX_LETTERED: usize = 702;

/// The order in which SQLite goes through rows that the query does not order.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forwards,
    Backwards,
}

pub(super) fn all(
    database: &Connection,
    document: &Document,
    sheets: &[Option<&str>],
    direction: Direction,
    spent: &mut Spent,
) -> Result<(), InputError> {
    let way = match direction {
        Direction::Forwards => "ASC",
        Direction::Backwards => "DESC",
    };
    let mut count = || {
        spent.cells += 1;
        match spent.cells {
            cells if cells <= 2 * MAX_CELLS => Ok(()),
            _ => Err(InputError::new(format!("a query reads at most {MAX_CELLS} cells or nodes"))),
        }
    };
    database.execute_batch("BEGIN").map_err(failed)?;
    match document {
        Document::Sheets(all) => {
            let chosen: Vec<_> = document::chosen(all, sheets).collect();
            cells(database, &chosen, way, &mut count)?;
        }
        Document::Json(_) | Document::Xml(_) => nodes(database, document, way, &mut count)?,
    }
    database.execute_batch("COMMIT").map_err(failed)
}

fn cells(
    database: &Connection,
    sheets: &[&(String, Grid)],
    way: &str,
    count: &mut dyn FnMut() -> Result<(), InputError>,
) -> Result<(), InputError> {
    let widths = sheets.iter().flat_map(|(_, grid)| (0..grid.height()).map(|row| grid.width(row)));
    let column = |index: usize| {
        format!(
            "(SELECT text FROM cells c WHERE c.row = l.row AND c.col = {} AND c.sheet = l.sheet) \
             AS \"{}\"",
            index + 1,
            letters(index).to_lowercase()
        )
    };
    let width = widths.max().unwrap_or(0).clamp(26, MAX_LETTERED);
    let columns = (0..width).map(column).collect::<Vec<_>>().join(", ");
    database
        .execute_batch(&format!(
            "CREATE TABLE cells(sheet TEXT, row INT, col INT, text TEXT,
                 PRIMARY KEY (row {way}, col {way}, sheet {way})) WITHOUT ROWID;
             CREATE TABLE lines(sheet TEXT, row INT,
                 PRIMARY KEY (row {way}, sheet {way})) WITHOUT ROWID;
             CREATE VIEW rows AS SELECT sheet, row, {columns} FROM lines l"
        ))
        .map_err(failed)?;
    let mut add_line = database.prepare("INSERT INTO lines VALUES (?, ?)").map_err(failed)?;
    let mut add_cell = database.prepare("INSERT INTO cells VALUES (?, ?, ?, ?)").map_err(failed)?;
    for (name, grid) in sheets {
        let name = cut(name);
        for row in 0..grid.height() {
            let number = grid.number(row) as i64;
            add_line.execute(params![name, number]).map_err(failed)?;
            for (column, text) in (1..).zip(grid.cells(row)).filter(|(_, text)| !text.is_empty()) {
                count()?;
                add_cell.execute(params![name, number, column, cut(text)]).map_err(failed)?;
            }
        }
    }
    let index = format!("CREATE INDEX by_column ON cells(col {way}, row {way}, sheet {way}, text)");
    database.execute_batch(&index).map_err(failed)
}

fn nodes(
    database: &Connection,
    document: &Document,
    way: &str,
    count: &mut dyn FnMut() -> Result<(), InputError>,
) -> Result<(), InputError> {
    let table = format!(
        "CREATE TABLE nodes(id INT, parent INT, name TEXT, path TEXT, text TEXT,
             PRIMARY KEY (id {way})) WITHOUT ROWID"
    );
    database.execute_batch(&table).map_err(failed)?;
    let mut add = database.prepare("INSERT INTO nodes VALUES (?, ?, ?, ?, ?)").map_err(failed)?;
    nodes::each(document, &mut |node| {
        count()?;
        let parent = node.parent.map(|parent| parent as i64);
        let row = params![node.id as i64, parent, node.name, node.path, node.text.map(cut)];
        add.execute(row).map(drop).map_err(failed)
    })?;
    let index = format!("CREATE INDEX by_parent ON nodes(parent {way}, name {way}, id {way})");
    database.execute_batch(&index).map_err(failed)
}

fn cut(text: &str) -> std::borrow::Cow<'_, str> {
    if text.len() <= MAX_TEXT {
        return text.into();
    }
    let end = (0..=MAX_TEXT).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
    format!("{}…", &text[..end]).into()
}
