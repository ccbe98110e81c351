//! A dashboard's tables of mean scores, by model and by some of the task ids.

use super::{Config, Task};
use crate::arenas::{self, Figure, FileError, Tree};

pub(crate) const FOLDER: &str = "published/";
/// The published name of each column of the board.
const COLUMNS: [(&str, &str); 4] = [
    ("wis", "wis"),
    ("ae_median", "ae_median"),
    ("interval_coverage_50", "coverage_50"),
    ("interval_coverage_95", "coverage_95"),
];

pub(crate) struct Published {
    pub(crate) model: String,
    /// The tasks that it averages over. An empty value stands for any.
    pub(crate) tasks: Task,
    /// How many forecasts the model made there.
    pub(crate) count: Option<f64>,
    pub(crate) cells: Vec<(&'static str, Figure)>,
}

/// A file named like `scores-by-reference-date-06.csv` is about the location at its name's end.
pub(crate) fn read(tree: &Tree, path: &str, config: &Config) -> Result<Vec<Published>, FileError> {
    arenas::table(tree, path, &[&["model_id"], &["wis"]], |table| {
        let (columns, model) = (config.columns(table)?, table.find(&["model_id"])?);
        let suffix = path.rsplit_once('.').and_then(|(stem, _)| stem.rsplit('-').next());
        let location = config.ids.iter().zip(&columns).position(|(id, column)| {
            let listed = !id.values.is_empty() && suffix.is_some_and(|suffix| id.allows(suffix));
            id.name == "location" && column.is_none() && listed
        });
        let mut rows = Vec::new();
        for row in table.rows() {
            let (mut tasks, mut cells) = (config.task(&row, &columns)?, Vec::new());
            if let Some((place, suffix)) = location.zip(suffix) {
                tasks[place] = suffix.into();
            }
            for (published, own) in COLUMNS {
                let value = table.column(&[published]).map(|at| row.number(at)).transpose()?;
                cells.extend(value.flatten().map(|value| (own, Figure::new(value, 2))));
            }
            let count = table.column(&["n"]).map(|at| row.number(at)).transpose()?.flatten();
            rows.push(Published { model: row.text(model).into(), tasks, count, cells });
        }
        Ok(rows)
    })
}
