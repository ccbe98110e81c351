//! From a body in any format to the one table that has the wanted columns.

use crate::{
    input::{self, Grid, InputError, Layout, Table, date, name_key},
    model::text::excerpt,
    source::extract::{
        html, json,
        rules::{Format, Rules},
        shape::Shape,
        xlsx::Workbook,
    },
};

/// A body, opened once however many of its sheets are read.
pub(super) enum Document<'a> {
    Csv(std::borrow::Cow<'a, [u8]>),
    Json(input::json::Value),
    Html(&'a [u8]),
    Xlsx(Box<Workbook<'a>>),
}

impl<'a> Document<'a> {
    pub(super) fn open(rules: &Rules, body: &'a [u8]) -> Result<Self, InputError> {
        Ok(match (rules.format, &rules.path) {
            (Format::Csv, None) => Self::Csv(body.into()),
            (Format::Csv, Some(path)) => {
                let root = json::parse(rules, input::text(body)?)?;
                Self::Csv(json::string(&root, path)?.into_bytes().into())
            }
            (Format::Json, _) => Self::Json(json::parse(rules, input::text(body)?)?),
            (Format::Html, _) => Self::Html(body),
            (Format::Xlsx, _) => Self::Xlsx(Box::new(Workbook::open(body)?)),
            _ => return Err(InputError::new("version 1 does not read this format")),
        })
    }

    pub(super) fn table(
        &mut self,
        rules: &Rules,
        sheet: Option<&str>,
        names: &[&str],
    ) -> Result<Table, InputError> {
        let required = names.chunks(1).filter(|name| *name != [""]);
        let shape = Header { rules, names, required: required.collect() };
        match self {
            Self::Csv(text) => {
                Table::from_csv(text, |grid| shape.find(grid), |grid| shape.of(grid))
            }
            Self::Json(root) => super::json::table(rules, root, names),
            Self::Html(body) => {
                let tables = (1..).zip(html::tables(html::tokens(&input::text(body)?)?)?);
                let tables = tables.filter(|(n, _)| rules.table.is_none_or(|wanted| wanted == *n));
                Ok(shape.only("table", tables.map(|(n, grid)| Ok((n.to_string(), grid))))?.1)
            }
            Self::Xlsx(book) => {
                let sheets = book.sheets(sheet)?.into_iter();
                let read =
                    |name: String| Ok((format!("\"{}\"", excerpt(&name, 60)), book.grid(&name)?));
                Ok(shape.only("sheet", sheets.map(read))?.1)
            }
        }
    }
}

/// How a grid becomes a table.
struct Header<'a> {
    rules: &'a Rules,
    names: &'a [&'a str],
    required: Vec<&'a [&'a str]>,
}

impl Shape for Header<'_> {
    fn find(&self, grid: &Grid) -> Option<usize> {
        if self.rules.across {
            return self.corner(grid).map(|(row, _)| row);
        }
        match self.rules.columns.len() {
            0 => Table::header_row(grid, &self.required),
            width => (grid.width(0) >= width).then_some(0),
        }
    }

    fn of(&self, grid: Grid) -> Result<Table, InputError> {
        if self.rules.across {
            return self.turned(&grid);
        }
        let columns = &self.rules.columns;
        if columns.is_empty() {
            return Table::new(grid, &self.required);
        }
        if grid.width(0) < columns.len() || grid.cells(0).skip(columns.len()).any(|c| !c.is_empty())
        {
            let (found, named) = (grid.width(0), columns.len());
            return Err(InputError::new(format!("the first row has {found} cells, not {named}")));
        }
        Ok(Table::named(grid, 0, columns.to_vec()))
    }
}

impl Header<'_> {
    /// Where periods run across: the row of the periods and the column of the labels.
    fn corner(&self, grid: &Grid) -> Option<(usize, usize)> {
        let key = name_key(self.labels().next()?);
        let (below, labels) = (0..grid.height())
            .find_map(|row| Some((row, grid.cells(row).position(|cell| name_key(cell) == key)?)))?;
        let orders = [date::Order::DayFirst, date::Order::MonthFirst];
        let is_period = |(column, cell): (usize, &str)| {
            column != labels && orders.iter().any(|&order| date::parse(cell, order).is_some())
        };
        Some(((0..below).find(|&row| grid.cells(row).enumerate().any(is_period))?, labels))
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        self.names.iter().copied().filter(|name| !self.rules.period.iter().any(|p| p == name))
    }

    fn turned(&self, grid: &Grid) -> Result<Table, InputError> {
        let (top, labels) = self.corner(grid).ok_or_else(|| {
            let label = excerpt(self.labels().next().unwrap_or_default(), 60);
            InputError::new(format!("no row labelled \"{label}\" lies under a row of dates"))
        })?;
        let keys: std::collections::BTreeSet<String> = self.labels().map(name_key).collect();
        let wanted = |&row: &usize| keys.contains(&name_key(grid.cell(row, labels).0));
        let rows: Vec<usize> = (top + 1..grid.height()).filter(wanted).collect();
        let mut turned = Grid::new(Layout { unit: "column", ..grid.layout });
        for column in (0..grid.width(top)).filter(|&column| column != labels) {
            for &row in [top].iter().chain(&rows) {
                let (cell, typed) = grid.cell(row, column);
                turned.push(cell, typed)?;
            }
            turned.end_row(column + 1);
        }
        let named = rows.iter().map(|&row| grid.cell(row, labels).0.to_owned());
        Ok(Table::named(turned, 0, self.rules.period.iter().cloned().chain(named).collect()))
    }
}
