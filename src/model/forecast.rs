//! What an entrant says, what turns out to be so, and the form that a question asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Date, Number, number::round, text::excerpt};

/// The most quantiles, cells or ranked items in one forecast.
pub(crate) const MAX_PARTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Forecast {
    Number(Distribution),
    Profile(BTreeMap<String, Distribution>),
    /// Best first.
    Ranking(Vec<String>),
    Probability(Number),
    Date(Date),
    /// Only a forecast hub has this form; no record can carry it.
    #[serde(skip)]
    Hub(HubForecast),
}

/// A hub's outputs other than quantiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HubForecast {
    /// A mean or a median.
    Point(Number),
    Samples(Vec<Number>),
    /// Rising thresholds, each with the probability of at most that.
    Cumulative(Vec<(Number, Number)>),
    /// Probabilities that sum to one, in the categories' order if they have one.
    Masses {
        ordered: bool,
        masses: Vec<(String, Number)>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Distribution {
    Normal { mean: Number, sd: Number },
    Quantiles(Quantiles),
}

/// At least one (level, value) pair. Levels rise strictly inside (0, 1), and values never fall.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<(Number, Number)>")]
pub(crate) struct Quantiles(Vec<(Number, Number)>);

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Number(Number),
    Profile(BTreeMap<String, Number>),
    /// Best first.
    Ranking(Vec<String>),
    Binary(bool),
    Date(Date),
    /// Only a forecast hub has this form; no record can carry it.
    #[serde(skip)]
    Category(String),
}

/// The form of answer that a question asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Shape {
    Number,
    /// The cells, in the order in which they are scored.
    Profile(Vec<String>),
    /// With `items`, only those may be named.
    Ranking {
        length: usize,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        items: Vec<String>,
    },
    Binary,
    Date,
}

/// Why a forecast is not an answer to its question.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Misfit(pub(crate) String);

impl Shape {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Profile(_) => "profile",
            Self::Ranking { .. } => "ranking",
            Self::Binary => "binary",
            Self::Date => "date",
        }
    }

    pub(crate) fn check_parts(&self) -> Result<(), Misfit> {
        let fits = match self {
            Self::Profile(cells) => (2..=MAX_PARTS).contains(&cells.len()) && are_distinct(cells),
            Self::Ranking { length, items } => {
                (2..=MAX_PARTS).contains(length)
                    && are_distinct(items)
                    && (items.is_empty() || items.len() >= *length)
            }
            Self::Number | Self::Binary | Self::Date => true,
        };
        let misfit = || Misfit(format!("a profile or ranking has 2 to {MAX_PARTS} distinct parts"));
        fits.then_some(()).ok_or_else(misfit)
    }

    /// Whether an answer has this form, with no part more or less.
    pub(crate) fn admits(&self, answer: &Answer) -> bool {
        match (self, answer) {
            (Self::Profile(cells), Answer::Profile(given)) => {
                cells.len() == given.len() && cells.iter().all(|cell| given.contains_key(cell))
            }
            (Self::Ranking { length, .. }, Answer::Ranking(given)) => {
                given.len() == *length && are_distinct(given)
            }
            (Self::Number, Answer::Number(_))
            | (Self::Binary, Answer::Binary(_))
            | (Self::Date, Answer::Date(_)) => true,
            _ => false,
        }
    }

    pub(crate) fn check(&self, forecast: &Forecast) -> Result<(), Misfit> {
        let misfit = |why: String| Err(Misfit(why));
        match (self, forecast) {
            (Self::Number, Forecast::Number(distribution)) => distribution.check(),
            (Self::Profile(cells), Forecast::Profile(given)) => {
                if let Some(cell) = given.keys().find(|cell| !cells.contains(cell)) {
                    return misfit(format!("the question has no cell \"{}\"", excerpt(cell, 60)));
                }
                if let Some(cell) = cells.iter().find(|cell| !given.contains_key(*cell)) {
                    return misfit(format!("the cell \"{}\" is missing", excerpt(cell, 60)));
                }
                given.values().try_for_each(Distribution::check)
            }
            (Self::Ranking { length, items }, Forecast::Ranking(given)) => {
                let mut seen = BTreeSet::new();
                for item in given {
                    let why = match item.chars().count() {
                        0 | 257.. => "is not 1 to 256 characters long",
                        _ if !seen.insert(item) => "is ranked twice",
                        _ if !items.is_empty() && !items.contains(item) => {
                            "is not one of the items"
                        }
                        _ => continue,
                    };
                    return misfit(format!("\"{}\" {why}", excerpt(item, 60)));
                }
                if given.len() != *length {
                    return misfit(format!("{} items are ranked, not {length}", given.len()));
                }
                Ok(())
            }
            (Self::Binary, Forecast::Probability(p)) if (0.0..=1.0).contains(&p.get()) => Ok(()),
            (Self::Binary, Forecast::Probability(p)) => {
                misfit(format!("{p} is not a probability from 0 to 1 (write 35% as 0.35)"))
            }
            (Self::Date, Forecast::Date(_)) => Ok(()),
            _ => misfit(format!("the question asks for a {} forecast", self.name())),
        }
    }
}

impl Forecast {
    /// A hub's forecast as its rows: each value with its level, category or threshold, if it has one.
    pub(crate) fn hub_values(&self) -> Vec<(String, f64)> {
        let labelled = |pairs: &[(Number, Number)]| {
            pairs.iter().map(|(label, value)| (label.to_string(), value.get())).collect()
        };
        match self {
            Self::Number(Distribution::Quantiles(Quantiles(pairs))) => labelled(pairs),
            Self::Hub(HubForecast::Cumulative(pairs)) => labelled(pairs),
            Self::Hub(HubForecast::Point(value)) => vec![(String::new(), value.get())],
            Self::Hub(HubForecast::Samples(all)) => {
                all.iter().map(|value| (String::new(), value.get())).collect()
            }
            Self::Hub(HubForecast::Masses { masses, .. }) => {
                masses.iter().map(|(name, mass)| (name.clone(), mass.get())).collect()
            }
            _ => Vec::new(),
        }
    }

    /// A hub's forecast of a number on another scale. `scale` must keep the order of values.
    pub(crate) fn map_hub_values(&self, scale: fn(Number) -> Number) -> Self {
        match self {
            Self::Number(Distribution::Quantiles(Quantiles(pairs))) => {
                let pairs = pairs.iter().map(|(level, value)| (*level, scale(*value)));
                Self::Number(Distribution::Quantiles(Quantiles(pairs.collect())))
            }
            Self::Hub(HubForecast::Point(value)) => Self::Hub(HubForecast::Point(scale(*value))),
            Self::Hub(HubForecast::Samples(all)) => {
                Self::Hub(HubForecast::Samples(all.iter().copied().map(scale).collect()))
            }
            other => other.clone(),
        }
    }
}

impl Distribution {
    pub(crate) fn normal(mean: f64, sd: f64) -> Self {
        Self::Normal { mean: Number::saturating(mean), sd: Number::saturating(sd) }
    }

    fn check(&self) -> Result<(), Misfit> {
        match self {
            Self::Normal { sd, .. } if sd.get() <= 0.0 => {
                Err(Misfit(format!("sd must be above 0, and is {sd}")))
            }
            Self::Quantiles(quantiles) if quantiles.0.len() > MAX_PARTS => {
                Err(Misfit(format!("there are more than {MAX_PARTS} quantiles")))
            }
            _ => Ok(()),
        }
    }
}

impl Quantiles {
    /// Takes the pairs in any order.
    pub(crate) fn new(pairs: impl IntoIterator<Item = (f64, f64)>) -> Result<Self, Misfit> {
        let number = |x| Number::new(x).ok_or_else(|| Misfit(format!("{x:e} is out of range")));
        let pairs = pairs.into_iter().map(|(level, value)| Ok((number(level)?, number(value)?)));
        let mut pairs = pairs.collect::<Result<Vec<_>, Misfit>>()?;
        pairs.sort_by(|a, b| a.0.get().total_cmp(&b.0.get()));
        pairs.try_into()
    }

    pub(crate) fn pairs(&self) -> impl ExactSizeIterator<Item = (f64, f64)> + Clone {
        self.0.iter().map(|(level, value)| (level.get(), value.get()))
    }

    /// The value at `level`: linear between neighbours, and flat beyond the ends.
    pub(crate) fn at(&self, level: f64) -> f64 {
        let above = self.0.partition_point(|pair| pair.0.get() < level);
        let pair = |index: usize| self.0.get(index).map(|(p, q)| (p.get(), q.get()));
        match (above.checked_sub(1).and_then(pair), pair(above)) {
            (Some((p0, q0)), Some((p1, q1))) => q0 + (level - p0) / (p1 - p0) * (q1 - q0),
            (Some((_, value)), None) | (None, Some((_, value))) => value,
            (None, None) => 0.0,
        }
    }
}

impl TryFrom<Vec<(Number, Number)>> for Quantiles {
    type Error = Misfit;

    fn try_from(pairs: Vec<(Number, Number)>) -> Result<Self, Misfit> {
        if let Some((level, _)) = pairs.iter().find(|(p, _)| p.get() <= 0.0 || p.get() >= 1.0) {
            return Err(Misfit(format!("the level {level} is not strictly between 0 and 1")));
        }
        for (&(p0, q0), &(p1, q1)) in pairs.iter().zip(pairs.iter().skip(1)) {
            if p0 >= p1 {
                return Err(Misfit(format!("the level {p1} is repeated or out of order")));
            }
            if q0 > q1 {
                return Err(Misfit(format!("quantiles cross: {q0} at {p0}, but {q1} at {p1}")));
            }
        }
        if pairs.is_empty() {
            Err(Misfit("there are no quantiles".into()))
        } else {
            Ok(Self(pairs))
        }
    }
}

impl std::fmt::Display for Distribution {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Normal { mean, sd } => write!(f, "{} ± {}", brief(mean.get()), brief(sd.get())),
            Self::Quantiles(q) => {
                let (low, middle, high) = (brief(q.at(0.1)), brief(q.at(0.5)), brief(q.at(0.9)));
                write!(f, "median {middle}, 80% in {low} to {high}")
            }
        }
    }
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(distribution) => distribution.fmt(f),
            Self::Profile(cells) => f.write_str(&by_cell(cells)),
            Self::Ranking(items) => f.write_str(&items.join(", ")),
            Self::Probability(p) => write!(f, "probability {}", brief(p.get())),
            Self::Date(date) => date.fmt(f),
            Self::Hub(HubForecast::Point(value)) => brief(value.get()).fmt(f),
            Self::Hub(HubForecast::Samples(samples)) => write!(f, "{} samples", samples.len()),
            Self::Hub(HubForecast::Cumulative(pairs)) => {
                write!(f, "a cdf at {} thresholds", pairs.len())
            }
            Self::Hub(HubForecast::Masses { masses, .. }) => {
                f.write_str(&by_cell(&masses.iter().cloned().collect()))
            }
        }
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Profile(cells) => f.write_str(&by_cell(cells)),
            Self::Ranking(items) => f.write_str(&items.join(", ")),
            Self::Binary(yes) => f.write_str(if *yes { "yes" } else { "no" }),
            Self::Date(date) => date.fmt(f),
            Self::Category(name) => f.write_str(name),
        }
    }
}

fn are_distinct(names: &[String]) -> bool {
    names.iter().collect::<BTreeSet<_>>().len() == names.len()
}

/// Four decimals, unless that would hide a small value.
fn brief(value: f64) -> Number {
    Number::saturating(if value.abs() < 0.01 { value } else { round(value, 4) })
}

fn by_cell(cells: &BTreeMap<String, impl std::fmt::Display>) -> String {
    cells.iter().map(|(cell, value)| format!("{cell}: {value}")).collect::<Vec<_>>().join("; ")
}
