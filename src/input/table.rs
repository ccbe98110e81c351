//! A grid with a header, whose cells are read as text, numbers or days.

use std::{borrow::Cow, collections::BTreeMap, fmt::Display, ops::Range, sync::OnceLock};

use super::{
    Evidence, Grid, InputError, csv,
    date::{self, Order},
    grid::{Cells, MAX_BYTES},
    is_missing, name_key,
    number::{self, Mark},
};
use crate::model::{Date, text::excerpt};

/// How many rows that are not blank are searched for the header.
pub(crate) const HEADER_ROWS: usize = 100;

#[derive(Debug)]
pub(crate) struct Table {
    grid: Grid,
    /// The first row of data.
    first: usize,
    header: Vec<String>,
    columns: Vec<Column>,
    /// The part of a cell that has a say on its column's decimal mark.
    figure: fn(&str) -> &str,
}

#[derive(Debug, Default)]
struct Column {
    key: String,
    repeated: bool,
    mark: OnceLock<Evidence<Mark>>,
    order: OnceLock<Evidence<Order>>,
}

impl Table {
    /// Reads CSV. Each item of `required` lists the accepted names of one column, best first.
    pub(crate) fn read(bytes: &[u8], required: &[&[&str]]) -> Result<Self, InputError> {
        Self::from_csv(bytes, |grid| header_row(grid, required), |grid| Self::new(grid, required))
    }

    /// Reads CSV that `shape` makes a table of. The separator is the one under which `find` gives
    /// the earliest row, and then the widest.
    pub(crate) fn from_csv(
        bytes: &[u8],
        find: impl Fn(&Grid) -> Option<usize>,
        shape: impl FnOnce(Grid) -> Result<Self, InputError>,
    ) -> Result<Self, InputError> {
        if bytes.len() > MAX_BYTES {
            return Err(InputError(format!("larger than the limit of {MAX_BYTES} bytes")));
        }
        let text = super::text(bytes)?;
        let (mark, skip) = separator(&text, &find)?;
        let grid = csv::split(&text, mark, skip, usize::MAX)?;
        csv::check_whole(&text, &grid, find(&grid))?;
        shape(grid)
    }

    /// Like [`Table::read`], for a text of any length: each part has at most `rows` rows.
    pub(crate) fn read_in_parts(
        bytes: &[u8],
        required: &[&[&str]],
        rows: usize,
        each: &mut dyn FnMut(&Self) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let text = super::text(bytes)?;
        let find = |grid: &Grid| header_row(grid, required);
        // A hub has thousands of files, so the usual header spares them the search for one.
        let is_usual = required.len() > 1
            && csv::split(&text, b',', 0, 1).is_ok_and(|top| find(&top).is_some());
        let (mark, skip) = if is_usual { (b',', 0) } else { separator(&text, &find)? };
        let mut splitter = csv::Splitter::new(&text, mark, skip);
        let mut header = Vec::new();
        loop {
            let grid = splitter.part(&header, rows)?;
            let head = find(&grid);
            csv::check_whole(if splitter.is_done() { &text } else { "\n" }, &grid, head)?;
            header = head.into_iter().flat_map(|row| grid.cells(row)).map(str::to_owned).collect();
            each(&Self::new(grid, required)?)?;
            if splitter.is_done() {
                return Ok(());
            }
        }
    }

    /// The table under the first row of `grid` that has all `required` columns.
    pub(crate) fn new(grid: Grid, required: &[&[&str]]) -> Result<Self, InputError> {
        let row = header_row(&grid, required).ok_or_else(|| no_header(&grid, required))?;
        let header = grid.cells(row).map(str::to_owned).collect();
        let table = Self::named(grid, row + 1, header);
        required.iter().try_for_each(|names| table.find(names).map(drop))?;
        Ok(table)
    }

    /// The rows of `grid` from `first` on, under names that come from elsewhere.
    pub(crate) fn named(grid: Grid, first: usize, mut header: Vec<String>) -> Self {
        header.truncate(header.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1));
        let mut uses = BTreeMap::<String, usize>::new();
        header.iter().for_each(|name| *uses.entry(name_key(name)).or_default() += 1);
        let column = |key: String| Column {
            repeated: uses[&key] > 1 && !key.is_empty(),
            key,
            ..Column::default()
        };
        let mut columns: Vec<_> = header.iter().map(|name| column(name_key(name))).collect();
        let width =
            (first..grid.height()).map(|row| grid.width(row)).fold(header.len(), usize::max);
        columns.resize_with(width, Column::default);
        Self { grid, first, header, columns, figure: |cell| cell }
    }

    /// Which row of `grid` [`Table::new`] would take as the header.
    pub(crate) fn header_row(grid: &Grid, required: &[&[&str]]) -> Option<usize> {
        header_row(grid, required)
    }

    /// Settles what the columns' own cells would otherwise have to show.
    pub(crate) fn assume(&mut self, mark: Option<Mark>, order: Option<Order>) {
        for column in &mut self.columns {
            column.mark = mark.map_or_else(OnceLock::new, |mark| Evidence::For(mark).into());
            column.order = order.map_or_else(OnceLock::new, |order| Evidence::For(order).into());
        }
    }

    /// Has only the `figure` of each cell vote on the decimal mark.
    pub(crate) fn vote_by(&mut self, figure: fn(&str) -> &str) {
        self.figure = figure;
    }

    pub(crate) fn header(&self) -> &[String] {
        &self.header
    }

    /// The column with the earliest of `names`. If the name is repeated, reading a number or a day
    /// from it is an error; [`Table::find`] says so at once.
    pub(crate) fn column(&self, names: &[&str]) -> Option<usize> {
        let position = |key: String| self.columns.iter().position(|column| column.key == key);
        names.iter().find_map(|name| position(name_key(name)))
    }

    /// Like [`Table::column`], for a column that must be there exactly once.
    pub(crate) fn find(&self, names: &[&str]) -> Result<usize, InputError> {
        let absent = || InputError(format!("no column is named {}", either(names)));
        let column = self.column(names).ok_or_else(absent)?;
        self.unique(column).map(|_| column)
    }

    /// The one column that has cells but no name.
    pub(crate) fn unnamed(&self) -> Result<usize, InputError> {
        let mut found = std::collections::BTreeSet::new();
        let nameless = |column: &usize| self.columns[*column].key.is_empty();
        let nameless: Vec<usize> = (0..self.columns.len()).filter(nameless).collect();
        for row in self.rows() {
            let within = nameless.iter().take_while(|column| **column < self.grid.width(row.index));
            found.extend(within.copied().filter(|column| !row.text(*column).is_empty()));
        }
        let count = found.len();
        found.pop_first().filter(|_| count == 1).ok_or_else(|| {
            InputError(format!("{count} columns have cells but no name, and one is wanted"))
        })
    }

    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (self.first..self.grid.height()).map(|index| Row {
            table: self,
            index,
            cells: self.grid.row(index),
        })
    }

    /// A whole column at once, with NaN where a cell has no value, if every number in it is written
    /// as programs write them. It then has no other reading, and no cell needs to vote on one.
    pub(crate) fn plain_numbers(&self, column: usize) -> Option<Vec<f64>> {
        let mut numbers = Vec::with_capacity(self.rows().len());
        for row in self.rows() {
            let cell = row.text(column);
            let number = cell.parse().ok().filter(|number: &f64| number.is_finite());
            numbers.push(number.or_else(|| is_missing(cell).then_some(f64::NAN))?);
        }
        self.grid.layout.point.then_some(numbers)
    }

    /// What a message calls a row, such as "line".
    pub(crate) fn unit(&self) -> &'static str {
        self.grid.layout.unit
    }

    fn unique(&self, column: usize) -> Result<&Column, InputError> {
        let name = || excerpt(self.header.get(column).map_or("", String::as_str), 80);
        match self.columns.get(column) {
            Some(found) if !found.repeated => Ok(found),
            Some(_) => Err(InputError(format!("the header has \"{}\" more than once", name()))),
            None => Err(InputError(format!("the header has no column {}", column + 1))),
        }
    }

    fn evidence<T: PartialEq>(
        &self,
        column: usize,
        vote: impl Fn(&str) -> Option<T>,
    ) -> Evidence<T> {
        let cells = self.rows().map(|row| self.grid.cell(row.index, column));
        cells.filter(|(_, typed)| !typed).filter_map(|(cell, _)| vote(cell)).collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    table: &'a Table,
    index: usize,
    cells: Cells<'a>,
}

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn line(&self) -> usize {
        self.table.grid.number(self.index)
    }

    /// The cell without its padding.
    #[inline]
    pub(crate) fn text(&self, column: usize) -> &'a str {
        self.cells.get(column).0
    }

    /// True only if another row of the table has the same cells in these neighbouring columns.
    #[inline]
    pub(crate) fn repeats(&self, other: &Self, columns: &Range<usize>) -> bool {
        self.cells.run(columns).is_some_and(|own| other.cells.run(columns) == Some(own))
    }

    /// Whether the format stores the cell as a number.
    pub(crate) fn is_typed(&self, column: usize) -> bool {
        self.cells.get(column).1
    }

    /// The cell as a name, which is the same however its spaces and accents were typed.
    pub(crate) fn name(&self, column: usize) -> std::borrow::Cow<'a, str> {
        crate::model::text::name(self.text(column))
    }

    /// The nearest binary64, or `None` for a cell that says it has no value.
    pub(crate) fn number(&self, column: usize) -> Result<Option<f64>, InputError> {
        self.literal(column, "")?.map(|literal| self.finite(column, &literal)).transpose()
    }

    /// Like [`Row::number`], and `12%` is 0.12.
    pub(crate) fn fraction(&self, column: usize) -> Result<Option<f64>, InputError> {
        if !self.text(column).ends_with('%') {
            return self.number(column);
        }
        let Some(literal) = self.literal(column, "%")? else { return Ok(None) };
        // Moving the exponent rounds once; dividing by 100 would round twice.
        let (digits, power) = literal.split_once('e').unwrap_or((&literal, "0"));
        self.finite(column, &format!("{digits}e{}", power.parse().unwrap_or(0) - 2)).map(Some)
    }

    /// The exact number, spelled like `-1234.5e3`. The cell must carry `unit`, before or after it.
    pub(crate) fn literal(
        &self,
        column: usize,
        unit: &str,
    ) -> Result<Option<Cow<'a, str>>, InputError> {
        self.literal_in(column, self.text(column), unit)
    }

    /// Like [`Row::literal`], for the part `cell` of the cell.
    pub(crate) fn literal_in(
        &self,
        column: usize,
        cell: &'a str,
        unit: &str,
    ) -> Result<Option<Cow<'a, str>>, InputError> {
        let (table, known) = (self.table, self.table.unique(column)?);
        let (_, typed) = table.grid.cell(self.index, column);
        if is_missing(cell) {
            return Ok(None);
        }
        let bare = cell.strip_suffix(unit).or_else(|| cell.strip_prefix(unit));
        let lacks = || self.refuse(column, &format!("lacks the unit \"{}\"", excerpt(unit, 20)));
        let mark = || match typed {
            true => Evidence::For(Mark::Point),
            false => *known
                .mark
                .get_or_init(|| table.evidence(column, |cell| number::vote((table.figure)(cell)))),
        };
        let literal = number::read(bare.ok_or_else(lacks)?.trim(), mark, table.grid.layout.point);
        literal.map(Some).map_err(|cause| self.refuse(column, cause))
    }

    pub(crate) fn date(&self, column: usize) -> Result<Option<Date>, InputError> {
        let (cell, known) = (self.text(column), self.table.unique(column)?);
        if is_missing(cell) {
            return Ok(None);
        }
        let order = || *known.order.get_or_init(|| self.table.evidence(column, date::vote));
        date::read(cell, order).map(Some).map_err(|cause| self.refuse(column, cause))
    }

    pub(crate) fn error(&self, column: usize, message: impl Display) -> InputError {
        let name = excerpt(self.table.header.get(column).map_or("", String::as_str), 80);
        let (unit, line) = (self.table.grid.layout.unit, self.line());
        let field = if unit == "column" { "row" } else { "column" };
        InputError(format!("{unit} {line}, {field} \"{name}\": {message}"))
    }

    /// An error that quotes the cell before `cause`.
    pub(crate) fn refuse(&self, column: usize, cause: &str) -> InputError {
        self.error(column, format!("\"{}\" {cause}", excerpt(self.text(column), 60)))
    }

    fn finite(&self, column: usize, literal: &str) -> Result<f64, InputError> {
        let number = literal.parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| self.refuse(column, "is too large a number"))
    }
}

/// The separator under which `find` gives the earliest row, and how many lines to skip.
fn separator(
    text: &str,
    find: &impl Fn(&Grid) -> Option<usize>,
) -> Result<(u8, usize), InputError> {
    let (marks, skip) = csv::separators(text);
    let rank = |mark: &u8| {
        let top = csv::split(text, *mark, skip, HEADER_ROWS).ok()?;
        let row = find(&top);
        let width = top.width(row.unwrap_or_else(|| widest(&top)));
        Some((row.map(|row| std::cmp::Reverse(top.number(row))), width))
    };
    let mark = marks.iter().copied().rev().max_by_key(rank).unwrap_or(b',');
    // A separator that splits nothing must not hide the damage that the right one found.
    if rank(&mark).is_none_or(|(row, _)| row.is_none()) {
        marks.iter().try_for_each(|&m| csv::split(text, m, skip, HEADER_ROWS).map(drop))?;
    }
    Ok((mark, skip))
}

fn header_row(grid: &Grid, required: &[&[&str]]) -> Option<usize> {
    if required.is_empty() {
        return (grid.height() > 0).then(|| widest(grid));
    }
    (0..grid.height().min(HEADER_ROWS)).find(|&row| absent(grid, row, required).is_empty())
}

/// The first of the top rows with the most cells that are not empty.
fn widest(grid: &Grid) -> usize {
    let filled = |&row: &usize| grid.cells(row).filter(|cell| !cell.is_empty()).count();
    (0..grid.height().min(HEADER_ROWS)).rev().max_by_key(filled).unwrap_or(0)
}

fn absent<'a>(grid: &Grid, row: usize, required: &[&'a [&'a str]]) -> Vec<&'a [&'a str]> {
    // Under the wrong separator a whole file can be one cell, far too long to equal any name.
    let may_be_a_name =
        |cell: &&str| cell.chars().filter(|c| !super::is_spacing(*c)).nth(1 << 20).is_none();
    let keys: std::collections::BTreeSet<String> =
        grid.cells(row).filter(may_be_a_name).map(name_key).collect();
    let present = |names: &[&str]| names.iter().any(|name| keys.contains(&name_key(name)));
    required.iter().copied().filter(|names| !present(names)).collect()
}

fn no_header(grid: &Grid, required: &[&[&str]]) -> InputError {
    let rows = 0..grid.height().min(HEADER_ROWS);
    let likeliest = widest(grid);
    let distance = |&row: &usize| (absent(grid, row, required).len(), row != likeliest);
    let Some(row) = rows.min_by_key(distance) else { return InputError::new("the table is empty") };
    let wanted: Vec<String> = absent(grid, row, required).into_iter().map(either).collect();
    let found: Vec<String> =
        grid.cells(row).take(30).map(|cell| excerpt(&cell.replace('\n', " "), 60)).collect();
    InputError(format!(
        "no column is named {}; the likeliest header, {} {}, has: {}",
        wanted.join(", nor "),
        grid.layout.unit,
        grid.number(row),
        found.join(", ")
    ))
}

fn either(names: &[&str]) -> String {
    names.iter().map(|name| format!("\"{}\"", excerpt(name, 80))).collect::<Vec<_>>().join(" or ")
}
