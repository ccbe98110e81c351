//! The scores of a forecast hub, one set for each type of output.

use serde::{Deserialize, Serialize};

use super::{binary, crps};
use crate::model::{Answer, Distribution, Forecast, Number, Quantiles, forecast::HubForecast};

/// How far apart two spellings of one quantile level may be. A 32-bit float is off by up to 3e-8.
pub(crate) const LEVEL_SLACK: f64 = 1e-7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Output {
    Quantile,
    Mean,
    Median,
    Pmf,
    Sample,
    Cdf,
}

impl Output {
    pub(crate) const ALL: [Self; 6] =
        [Self::Quantile, Self::Mean, Self::Median, Self::Pmf, Self::Sample, Self::Cdf];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|output| output.name().eq_ignore_ascii_case(name))
    }

    /// Whether its values are in the unit of the truth, and not probabilities.
    pub(crate) fn is_numeric(self) -> bool {
        !matches!(self, Self::Pmf | Self::Cdf)
    }

    pub(crate) fn loss_name(self) -> &'static str {
        match self {
            Self::Quantile => "WIS",
            Self::Mean => "squared error",
            Self::Median => "absolute error",
            Self::Pmf => "log score",
            Self::Sample => "CRPS",
            Self::Cdf => "RPS",
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Quantile => "quantile",
            Self::Mean => "mean",
            Self::Median => "median",
            Self::Pmf => "pmf",
            Self::Sample => "sample",
            Self::Cdf => "cdf",
        }
    }

    pub(super) fn rule_name(self) -> &'static str {
        match self {
            Self::Quantile => "wis-v1",
            Self::Mean => "squared-error-v1",
            Self::Median => "median-error-v1",
            Self::Pmf => "log-score-v1",
            Self::Sample => "sample-crps-v1",
            Self::Cdf => "cdf-rps-v1",
        }
    }

    pub(super) fn loss(self, forecast: &Forecast, answer: &Answer) -> Option<f64> {
        use HubForecast::{Cumulative, Masses, Point, Samples};
        Some(match (self, forecast, answer) {
            (Self::Quantile, Forecast::Number(Distribution::Quantiles(q)), Answer::Number(y)) => {
                crps::twice_mean_pinball(q.pairs(), y.get())
            }
            (Self::Mean, Forecast::Hub(Point(x)), Answer::Number(y)) => {
                binary::brier(x.get(), y.get())
            }
            (Self::Median, Forecast::Hub(Point(x)), Answer::Number(y)) => (x.get() - y.get()).abs(),
            (Self::Sample, Forecast::Hub(Samples(samples)), Answer::Number(y)) => {
                crps::samples(&samples.iter().map(|x| x.get()).collect::<Vec<_>>(), y.get())
            }
            (Self::Pmf, Forecast::Hub(Masses { masses, .. }), Answer::Category(truth)) => {
                let mass = masses.iter().find(|(name, _)| name == truth).map_or(0.0, |m| m.1.get());
                // The floor keeps one certain miss from making a mean infinite.
                binary::log_score(mass.max(1e-6), true)
            }
            (Self::Cdf, Forecast::Hub(Cumulative(pairs)), Answer::Number(y)) => {
                let miss = |(at, p): &(Number, Number)| {
                    binary::brier(p.get(), f64::from(u8::from(y <= at)))
                };
                pairs.iter().map(miss).fold(0.0, |sum, miss| sum + miss)
            }
            _ => return None,
        })
    }
}

/// The median's error and the coverages where the levels are given, or the RPS of ordered masses.
pub(super) fn extras(forecast: &Forecast, answer: &Answer) -> Vec<(&'static str, f64)> {
    let figures = match (forecast, answer) {
        (Forecast::Number(Distribution::Quantiles(q)), Answer::Number(y)) => {
            let covers = |low, high| {
                Some(f64::from(u8::from((given(q, low)?..=given(q, high)?).contains(&y.get()))))
            };
            [
                ("ae_median", given(q, 0.5).map(|median| (median - y.get()).abs())),
                ("coverage_50", covers(0.25, 0.75)),
                ("coverage_95", covers(0.025, 0.975)),
            ]
        }
        (Forecast::Hub(HubForecast::Masses { ordered: true, masses }), Answer::Category(truth)) => {
            let outcome = masses.iter().position(|(name, _)| name == truth);
            let rps = outcome.map(|at| rps(masses.iter().map(|mass| mass.1.get()), at));
            return Vec::from_iter(rps.map(|rps| ("rps", rps)));
        }
        _ => return Vec::new(),
    };
    figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// FluSight's scale, log(1 + x), on which a small place counts as much as a large one. A negative value is taken as 0.
pub(crate) fn on_log_scale(value: Number) -> Number {
    Number::saturating(libm::log1p(value.get().max(0.0)))
}

/// The ranked probability score, not divided by the number of categories.
pub(crate) fn rps(masses: impl Iterator<Item = f64>, outcome: usize) -> f64 {
    let (mut below, mut sum) = (0.0, 0.0);
    for (category, mass) in masses.enumerate() {
        below += mass;
        sum += binary::brier(below, f64::from(u8::from(outcome <= category)));
    }
    sum
}

fn given(quantiles: &Quantiles, level: f64) -> Option<f64> {
    quantiles.pairs().find(|pair| (pair.0 - level).abs() < LEVEL_SLACK).map(|pair| pair.1)
}
