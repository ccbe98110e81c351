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
    header: Vec<String>,
    rows: Vec<Row>,
    strip: Option<Strip>,
}

struct Row {
    class: &'static str,
    cells: Vec<String>,
    /// Where its second cell leads. Admission lets only web addresses through.
    link: Option<String>,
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
        let text = |cell: &Cell| excerpt(&cell.to_string(), MAX_CELL);
        let row = |cells: &Vec<Cell>| Row {
            class: "",
            cells: cells.iter().map(text).collect(),
            link: None,
        };
        let header = sheet.header.iter().map(|name| name.replace('_', " ")).collect();
        Self { class, header, rows: sheet.rows.iter().map(row).collect(), strip: None }
    }

    pub(super) fn beside(self, strip: Option<Strip>) -> Self {
        Self { strip, ..self }
    }

    pub(super) fn linked(mut self, links: impl IntoIterator<Item = Option<String>>) -> Self {
        self.rows.iter_mut().zip(links).for_each(|(row, link)| row.link = link);
        self
    }

    /// Gives each row a class.
    pub(super) fn classed(mut self, classes: impl IntoIterator<Item = &'static str>) -> Self {
        self.rows.iter_mut().zip(classes).for_each(|(row, class)| row.class = class);
        self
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
