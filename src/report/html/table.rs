//! A sheet as a table, in which one column can be a plot with a line for each row.

use askama::Template;

use super::scale::Scale;
use crate::{
    model::text::excerpt,
    sheet::{Cell, Sheet},
};

const MAX_CELL: usize = 1_200;

#[derive(Template)]
#[template(path = "table.html")]
pub(super) struct Table {
    class: &'static str,
    header: Vec<Datum>,
    rows: Vec<Row>,
    strip: Option<Strip>,
}

struct Row {
    class: &'static str,
    cells: Vec<Datum>,
}

#[derive(Default)]
struct Datum {
    text: String,
    class: &'static str,
    link: Option<String>,
    /// Smaller words after the text.
    remark: Option<String>,
}

/// One drawing beside all rows. A path for each kind of mark keeps a large season's page small.
#[derive(Default)]
pub(super) struct Strip {
    /// The column before which it stands.
    column: usize,
    title: String,
    ends: [String; 2],
    paths: Vec<(&'static str, String)>,
}

impl Table {
    pub(super) fn new(class: &'static str, sheet: Sheet) -> Self {
        let datum = |text| Datum { text, ..Datum::default() };
        let row = |cells: &Vec<Cell>| Row {
            class: "",
            cells: cells.iter().map(|cell| datum(excerpt(&cell.to_string(), MAX_CELL))).collect(),
        };
        let header = sheet.header.iter().map(|name| datum(name.replace('_', " "))).collect();
        Self { class, header, rows: sheet.rows.iter().map(row).collect(), strip: None }
    }

    pub(super) fn beside(self, strip: Option<Strip>) -> Self {
        Self { strip, ..self }
    }

    /// Gives each cell of a column the address that it leads to.
    pub(super) fn linked(
        mut self,
        column: usize,
        links: impl IntoIterator<Item = Option<String>>,
    ) -> Self {
        self.column(column).zip(links).for_each(|(cell, link)| cell.link = link);
        self
    }

    pub(super) fn remarked(
        mut self,
        column: usize,
        remarks: impl IntoIterator<Item = Option<String>>,
    ) -> Self {
        self.column(column).zip(remarks).for_each(|(cell, remark)| cell.remark = remark);
        self
    }

    /// Gives each row a class.
    pub(super) fn classed(mut self, classes: impl IntoIterator<Item = &'static str>) -> Self {
        self.rows.iter_mut().zip(classes).for_each(|(row, class)| row.class = class);
        self
    }

    pub(super) fn column_classed(mut self, column: usize, class: &'static str) -> Self {
        self.column(column).for_each(|cell| cell.class = class);
        self.header.get_mut(column).into_iter().for_each(|cell| cell.class = class);
        self
    }

    fn column(&mut self, column: usize) -> impl Iterator<Item = &mut Datum> {
        self.rows.iter_mut().filter_map(move |row| row.cells.get_mut(column))
    }
}

impl Strip {
    pub(super) fn new(column: usize, title: impl Into<String>, ends: [String; 2]) -> Self {
        Self { column, title: title.into(), ends, paths: Vec::new() }
    }

    /// A line across a row. The style draws one of no length as a dot.
    pub(super) fn span(&mut self, class: &'static str, row: usize, scale: Scale, ends: [f64; 2]) {
        let [from, to] = ends.map(|value| scale.at(value));
        self.draw(class, format!("M{from} {}h{}", 2 * row + 1, to.saturating_sub(from)));
    }

    /// A value off the scale gets an arrow at the edge instead.
    pub(super) fn dot(&mut self, class: &'static str, row: usize, scale: Scale, value: f64) {
        match value {
            _ if value < scale.low => self.draw("off", format!("M-10 {}.6l-20 .4 20 .4", 2 * row)),
            _ if value > scale.high => self.draw("off", format!("M1010 {}.6l20 .4-20 .4", 2 * row)),
            _ => self.span(class, row, scale, [value; 2]),
        }
    }

    /// A line down through `rows`.
    pub(super) fn rule(&mut self, rows: std::ops::Range<usize>, scale: Scale, value: f64) {
        self.draw("rule", format!("M{} {}v{}", scale.at(value), 2 * rows.start, 2 * rows.len()));
    }

    /// Shades all that lies after `value`.
    pub(super) fn shade(&mut self, rows: usize, scale: Scale, value: f64) {
        self.draw("shade", format!("M{} 0H1040v{}H{0}", scale.at(value), 2 * rows));
    }

    fn draw(&mut self, class: &'static str, steps: String) {
        match self.paths.iter_mut().find(|(known, _)| *known == class) {
            Some((_, path)) => path.push_str(&steps),
            None => self.paths.push((class, steps)),
        }
    }
}
