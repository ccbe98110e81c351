//! Holding the rows of one forecast against the hub's rules.

use std::fmt::Display;

use super::{
    config::{Config, Key, Rules, Target},
    output::{File, Label, Part, Rows},
};
use crate::{
    model::{
        Distribution, Forecast, Number, Quantiles,
        forecast::{HubForecast, MAX_PARTS},
        number::decimal,
        text::excerpt,
    },
    score::hub::{LEVEL_SLACK, Output},
};

/// How far from one the probabilities of a forecast may sum, as rounding each of them does.
const SUM_SLACK: f64 = 1e-3;
/// Ten times those of the widest real hub.
const MAX_CATEGORIES: usize = 2_000;

/// The forecast, or why its rows are none.
pub(super) fn check(
    config: &Config,
    rules: &Rules,
    file: &File,
    key: &Key,
    rows: &Rows,
) -> Result<Forecast, String> {
    if let Some(why) = rules.misfit(config, &key.task) {
        return Err(why);
    }
    if let Some(fault) = &rows.fault {
        return Err(fault.to_string());
    }
    let unlisted = Target::default();
    let target = rules.targets.get(&config.target(&key.task)).unwrap_or(&unlisted);
    let rows = Checked { file, output: key.output, parts: &rows.parts, target };
    Ok(match key.output {
        Output::Quantile => Forecast::Number(Distribution::Quantiles(rows.quantiles()?)),
        Output::Pmf => Forecast::Hub(rows.masses()?),
        Output::Cdf => Forecast::Hub(rows.cumulative()?),
        Output::Sample => Forecast::Hub(rows.samples()?),
        Output::Mean | Output::Median => Forecast::Hub(rows.point()?),
    })
}

/// Whether two forecasts have the same values, to the ten digits that a spreadsheet keeps.
pub(super) fn same(a: &Forecast, b: &Forecast) -> bool {
    let near = |(x, y): (f64, f64)| (x - y).abs() <= 1e-9 * x.abs().max(y.abs());
    let (a, b) = (a.hub_values(), b.hub_values());
    a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| a.0 == b.0 && near((a.1, b.1)))
}

struct Checked<'a> {
    file: &'a File,
    output: Output,
    parts: &'a [Part],
    target: &'a Target,
}

impl Checked<'_> {
    /// WIS compares forecasts fairly only on the same levels, so the hub's own are enforced.
    fn quantiles(&self) -> Result<Quantiles, String> {
        if self.parts.len() > MAX_PARTS {
            return Err(self.error(format!("there are more than {MAX_PARTS} quantiles")));
        }
        let is_a_level = |level: f64| 0.0 < level && level < 1.0;
        let pairs = self.by_number(
            &self.target.levels,
            is_a_level,
            ["is not a level strictly between 0 and 1", "is not one of the hub's levels"],
        )?;
        // The levels are distinct and the hub's own, so none is missing if there are enough of them.
        if pairs.len() != self.target.levels.len() {
            self.require(self.target.required_levels.iter().flatten(), &pairs, "level")?;
        }
        Quantiles::try_from(pairs).map_err(|misfit| self.error(misfit))
    }

    /// The score is a sum over the thresholds, so a forecast needs all of the hub's.
    fn cumulative(&self) -> Result<HubForecast, String> {
        self.check_probabilities()?;
        let causes = ["is not a number or a day", "is not one of the hub's thresholds"];
        let pairs = self.by_number(&self.target.thresholds, f64::is_finite, causes)?;
        self.require(self.target.thresholds.iter(), &pairs, "threshold")?;
        // Probabilities that were summed by a program can dip in their last digits.
        match pairs.windows(2).find(|two| two[0].1.get() > two[1].1.get() + 1e-9) {
            Some(two) => {
                Err(self.error(format!("the probability falls from {} to {}", two[0].1, two[1].1)))
            }
            None => Ok(HubForecast::Cumulative(pairs)),
        }
    }

    fn masses(&self) -> Result<HubForecast, String> {
        self.check_probabilities()?;
        let listed = &self.target.categories;
        let mut masses: Vec<(&String, Option<Number>)> =
            listed.iter().map(|name| (name, None)).collect();
        for part in self.parts {
            let Label::Category(name) = self.file.label(self.output, part).1 else { continue };
            match masses.iter_mut().find(|(known, _)| *known == name) {
                Some((_, Some(_))) => return Err(self.refuse_label(part, "is a duplicate row")),
                Some((_, mass)) => *mass = Some(part.value),
                None if listed.is_empty() => masses.push((name, Some(part.value))),
                None => return Err(self.refuse_label(part, "is not one of the hub's categories")),
            }
        }
        if listed.is_empty() {
            masses.sort_by_key(|(name, _)| *name);
        }
        let masses =
            masses.into_iter().map(|(name, mass)| (name.clone(), mass.unwrap_or_default()));
        let masses: Vec<(String, Number)> = masses.collect();
        let sum = masses.iter().fold(0.0, |sum, mass| sum + mass.1.get());
        if (sum - 1.0).abs() > SUM_SLACK {
            return Err(self.error(format!("the probabilities sum to {sum:.4}, not to 1")));
        }
        Ok(HubForecast::Masses { ordered: self.target.is_ordered && !listed.is_empty(), masses })
    }

    fn samples(&self) -> Result<HubForecast, String> {
        let mut parts = self.parts.to_vec();
        parts.sort_by_key(|part| part.label);
        if let Some(two) = parts.windows(2).find(|two| two[0].label == two[1].label) {
            return Err(self.refuse_label(&two[1], "is a duplicate row"));
        }
        let mut samples: Vec<Number> = parts.iter().map(|part| part.value).collect();
        samples.sort_unstable_by(|a, b| a.get().total_cmp(&b.get()));
        Ok(HubForecast::Samples(samples))
    }

    fn point(&self) -> Result<HubForecast, String> {
        match self.parts {
            [only] => Ok(HubForecast::Point(only.value)),
            [_, second, ..] => Err(self.refuse_label(second, "is a duplicate row")),
            [] => Err("it has no value".into()),
        }
    }

    /// Each row's label and value, by rising label. `causes` are for a label that is not valid, and
    /// for one that is not among the hub's.
    fn by_number(
        &self,
        listed: &[f64],
        is_valid: impl Fn(f64) -> bool,
        causes: [&str; 2],
    ) -> Result<Vec<(Number, Number)>, String> {
        let mut pairs = Vec::with_capacity(self.parts.len());
        for (place, part) in self.parts.iter().enumerate() {
            let given = match self.file.label(self.output, part).1 {
                Label::Number(given) if is_valid(*given) => *given,
                _ => return Err(self.refuse_label(part, causes[0])),
            };
            let mut likeliest_first = listed.get(place).into_iter().chain(listed);
            let known = likeliest_first.find(|known| (**known - given).abs() < LEVEL_SLACK);
            if known.is_none() && !listed.is_empty() {
                return Err(self.refuse_label(part, causes[1]));
            }
            pairs.push((Number::saturating(known.copied().unwrap_or(given)), part.value));
        }
        if !pairs.is_sorted_by(|a, b| a.0 < b.0) {
            let mut rows: Vec<_> = pairs.into_iter().zip(self.parts).collect();
            rows.sort_by(|a, b| a.0.0.get().total_cmp(&b.0.0.get()));
            if let Some(two) = rows.windows(2).find(|two| two[0].0.0 == two[1].0.0) {
                return Err(self.refuse_label(two[1].1, "is a duplicate row"));
            }
            pairs = rows.into_iter().map(|(pair, _)| pair).collect();
        }
        Ok(pairs)
    }

    fn require<'b>(
        &self,
        mut labels: impl Iterator<Item = &'b f64>,
        pairs: &[(Number, Number)],
        noun: &str,
    ) -> Result<(), String> {
        match labels
            .find(|label| pairs.binary_search_by(|pair| pair.0.get().total_cmp(label)).is_err())
        {
            Some(label) => {
                Err(self.error(format!("the required {noun} {} is missing", decimal(*label))))
            }
            None => Ok(()),
        }
    }

    fn check_probabilities(&self) -> Result<(), String> {
        if self.parts.len().max(self.target.categories.len()) > MAX_CATEGORIES {
            return Err(self.error(format!("there are more than {MAX_CATEGORIES} categories")));
        }
        match self.parts.iter().find(|part| !(0.0..=1.0).contains(&part.value.get())) {
            Some(part) => Err(self.at(
                part,
                "value",
                format!("{} is not a probability from 0 to 1", part.value),
            )),
            None => Ok(()),
        }
    }

    fn refuse_label(&self, part: &Part, cause: &str) -> String {
        let (cell, _) = self.file.label(self.output, part);
        self.at(part, "output_type_id", format!("\"{}\" {cause}", excerpt(cell, 60)))
    }

    fn error(&self, cause: impl Display) -> String {
        self.parts
            .first()
            .map_or_else(|| cause.to_string(), |first| self.at(first, "value", &cause))
    }

    fn at(&self, part: &Part, column: &str, cause: impl Display) -> String {
        format!("{} {}, column \"{column}\": {cause}", self.file.unit, part.line)
    }
}
