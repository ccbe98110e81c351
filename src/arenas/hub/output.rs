//! One file of model output.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, OUTPUT, Target, Task, fold};
use crate::{
    arenas::{self, FileError, Tree},
    input::{InputError, Row},
    model::{
        Distribution, Forecast, Number, Quantiles,
        forecast::{HubForecast, MAX_PARTS},
        number::decimal,
    },
    score::hub::{LEVEL_SLACK, Output},
};

/// How far from one the probabilities of a forecast may sum, as rounding each of them does.
const SUM_SLACK: f64 = 1e-3;

#[derive(Default)]
pub(crate) struct Submission {
    /// Each forecast, or why its rows are none.
    pub(crate) forecasts: Vec<(Task, Output, Result<Forecast, String>)>,
    pub(crate) rows: usize,
    /// Rows of the type `cdf`, which has no score.
    pub(crate) unscored: usize,
}

/// Each model's name with the path of each of its files.
pub(crate) fn paths(tree: &Tree) -> Result<Vec<(&str, &str)>, FileError> {
    let paths = tree.paths(OUTPUT).filter_map(|path| Some((path.split('/').nth_back(1)?, path)));
    let paths: Vec<_> = paths.filter(|(model, _)| *model != OUTPUT).collect();
    if paths.chunk_by(|a, b| a.0 == b.0).count() > arenas::MAX_ENTRANTS {
        return Err(FileError::new(OUTPUT, format!("more than {} models", arenas::MAX_ENTRANTS)));
    }
    Ok(paths)
}

pub(crate) fn read(tree: &Tree, path: &str, config: &Config) -> Result<Submission, FileError> {
    let required: [&[&str]; 3] = [&["output_type"], &["output_type_id"], &["value"]];
    arenas::table(tree, path, &required, |table| {
        let (kind, id, value) =
            (table.find(required[0])?, table.find(required[1])?, table.find(required[2])?);
        let columns = config.columns(table)?;
        let mut submission = Submission { rows: table.rows().len(), ..Submission::default() };
        // The rows of one forecast mostly spell their task alike, so it is parsed once.
        let (mut spelled, mut groups) = (BTreeMap::<Vec<&str>, Vec<Row>>::new(), BTreeMap::new());
        for row in table.rows() {
            let cells = columns.iter().flatten().chain([&kind]).map(|column| row.text(*column));
            spelled.entry(cells.collect()).or_default().push(row);
        }
        for rows in spelled.into_values() {
            let Some(row) = rows.first() else { continue };
            match Output::named(row.text(kind)) {
                Some(output) => {
                    let key = (config.task(row, &columns)?, output);
                    groups.entry(key).or_insert_with(Vec::new).extend(rows);
                }
                None if row.text(kind).eq_ignore_ascii_case("cdf") => {
                    submission.unscored += rows.len()
                }
                None => {
                    return Err(
                        row.refuse(kind, "is not quantile, mean, median, pmf, sample or cdf")
                    );
                }
            }
        }
        for ((task, output), rows) in groups {
            let target = config.targets.get(config.target(&task));
            let forecast = match config.misfit(&task) {
                Some(why) => Err(why),
                None => Rows { rows: &rows, id, value }
                    .forecast(output, target)
                    .map_err(|e| e.to_string()),
            };
            submission.forecasts.push((task, output, forecast));
        }
        Ok(submission)
    })
}

/// The rows of one forecast, of which there is at least one, and their two columns.
struct Rows<'a> {
    rows: &'a [Row<'a>],
    id: usize,
    value: usize,
}

impl Rows<'_> {
    fn forecast(&self, output: Output, target: Option<&Target>) -> Result<Forecast, InputError> {
        let (none, mut seen) = (Target::default(), BTreeSet::new());
        let target = target.unwrap_or(&none);
        let mut values = Vec::new();
        for row in self.rows {
            let name = match output {
                Output::Mean | Output::Median => String::new(),
                Output::Sample => row.text(self.id).into(),
                Output::Quantile | Output::Pmf => fold(row.text(self.id)),
            };
            if !seen.insert(name) {
                return Err(row.refuse(self.id, "is a duplicate row"));
            }
            let value = row.fraction(self.value)?.and_then(Number::new);
            values.push(value.ok_or_else(|| row.refuse(self.value, "is missing or beyond 1e30"))?);
        }
        Ok(match output {
            Output::Quantile => {
                Forecast::Number(Distribution::Quantiles(self.quantiles(values, target)?))
            }
            Output::Pmf => Forecast::Hub(self.masses(values, target)?),
            Output::Sample => Forecast::Hub(HubForecast::Samples(values)),
            Output::Mean | Output::Median => Forecast::Hub(HubForecast::Point(values[0])),
        })
    }

    /// WIS compares forecasts fairly only on the same levels, so the hub's own are enforced.
    fn quantiles(&self, values: Vec<Number>, target: &Target) -> Result<Quantiles, InputError> {
        if values.len() > MAX_PARTS {
            return Err(self.error(format!("there are more than {MAX_PARTS} quantiles")));
        }
        let mut pairs = Vec::new();
        for (row, value) in self.rows.iter().zip(values) {
            let level = row.fraction(self.id)?.filter(|level| 0.0 < *level && *level < 1.0);
            let level = level
                .ok_or_else(|| row.refuse(self.id, "is not a level strictly between 0 and 1"))?;
            let listed = target.levels.iter().find(|listed| (**listed - level).abs() < LEVEL_SLACK);
            if listed.is_none() && !target.levels.is_empty() {
                return Err(row.refuse(self.id, "is not one of the hub's levels"));
            }
            pairs.push((listed.copied().unwrap_or(level), value.get()));
        }
        let mut required =
            target.required_levels.iter().flatten().filter(|l| 0.0 < **l && **l < 1.0);
        if let Some(level) = required.find(|level| pairs.iter().all(|pair| pair.0 != **level)) {
            return Err(self.error(format!("the required level {} is missing", decimal(*level))));
        }
        Quantiles::new(pairs).map_err(|misfit| self.error(misfit))
    }

    fn masses(&self, values: Vec<Number>, target: &Target) -> Result<HubForecast, InputError> {
        if target.categories.len().max(values.len()) > MAX_PARTS {
            return Err(self.error(format!("there are more than {MAX_PARTS} categories")));
        }
        let zero = |name: &String| (name.clone(), Number::default());
        let mut masses: Vec<(String, Number)> = target.categories.iter().map(zero).collect();
        for (row, mass) in self.rows.iter().zip(values) {
            if !(0.0..=1.0).contains(&mass.get()) {
                return Err(row.refuse(self.value, "is not a probability from 0 to 1"));
            }
            let name = target.category(row, self.id);
            match masses.iter_mut().find(|(known, _)| *known == name) {
                Some(known) => known.1 = mass,
                None if target.categories.is_empty() => masses.push((name, mass)),
                None => return Err(row.refuse(self.id, "is not one of the hub's categories")),
            }
        }
        let sum = masses.iter().fold(0.0, |sum, mass| sum + mass.1.get());
        if (sum - 1.0).abs() > SUM_SLACK {
            return Err(self.error(format!("the probabilities sum to {sum:.4}, not to 1")));
        }
        Ok(HubForecast::Masses { ordered: target.ordered && !target.categories.is_empty(), masses })
    }

    fn error(&self, cause: impl std::fmt::Display) -> InputError {
        self.rows[0].error(self.value, cause)
    }
}

impl Target {
    /// The hub's own spelling of a category, which may be a day that a spreadsheet rewrote.
    pub(super) fn category(&self, row: &Row, column: usize) -> String {
        let cell = row.text(column);
        let find = |cell: &str| {
            let exact = self.categories.iter().find(|known| *known == cell);
            exact.or_else(|| self.categories.iter().find(|known| fold(known) == fold(cell)))
        };
        let known = find(cell).or_else(|| find(&row.date(column).ok()??.to_string()));
        known.map_or(cell, String::as_str).into()
    }
}
