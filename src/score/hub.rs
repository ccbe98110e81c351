//! The scores of a forecast hub, one set for each type of output.

use serde::{Deserialize, Serialize};

use super::{binary, crps};
use crate::model::{Answer, Distribution, Forecast, Quantiles, forecast::HubForecast};

/// How far apart two spellings of one quantile level may be. A 32-bit float is off by up to 3e-8.
pub(crate) const LEVEL_SLACK: f64 = 1e-7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Output {
    Quantile,
    Mean,
    Median,
    Pmf,
    Sample,
}

impl Output {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Quantile, Self::Mean, Self::Median, Self::Pmf, Self::Sample];
        all.into_iter().find(|output| output.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Quantile => "quantile",
            Self::Mean => "mean",
            Self::Median => "median",
            Self::Pmf => "pmf",
            Self::Sample => "sample",
        }
    }

    pub(super) fn rule_name(self) -> &'static str {
        match self {
            Self::Quantile => "wis-v1",
            Self::Mean => "squared-error-v1",
            Self::Median => "median-error-v1",
            Self::Pmf => "log-score-v1",
            Self::Sample => "sample-crps-v1",
        }
    }

    pub(super) fn loss(self, forecast: &Forecast, answer: &Answer) -> Option<f64> {
        use HubForecast::{Masses, Point, Samples};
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
            vec![
                ("ae_median", given(q, 0.5).map(|median| (median - y.get()).abs())),
                ("coverage_50", covers(0.25, 0.75)),
                ("coverage_95", covers(0.025, 0.975)),
            ]
        }
        (Forecast::Hub(HubForecast::Masses { ordered: true, masses }), Answer::Category(truth)) => {
            let outcome = masses.iter().position(|(name, _)| name == truth);
            vec![("rps", outcome.map(|at| rps(masses.iter().map(|mass| mass.1.get()), at)))]
        }
        _ => Vec::new(),
    };
    figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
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
