//! Reference forecasts that follow from a series' frozen history.

use super::mean;
use crate::model::{Date, Distribution, number::round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Baseline {
    Persistence,
    Trend,
    Ewma,
    Climatology,
}

/// How a baseline gets its spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    /// From the series alone, so that the unit does not matter.
    Scaled,
    /// The SSA's: floors of 1 and 1.5 whatever the unit, and two decimals.
    Ssa,
}

impl Baseline {
    pub(crate) const ALL: [Self; 4] =
        [Self::Persistence, Self::Trend, Self::Ewma, Self::Climatology];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Persistence => "persistence",
            Self::Trend => "trend",
            Self::Ewma => "ewma",
            Self::Climatology => "climatology",
        }
    }

    /// The forecast for `target` from a history, oldest first. It needs three points.
    pub(crate) fn forecast(
        self,
        history: &[(Date, f64)],
        target: Date,
        spread: Spread,
    ) -> Option<Distribution> {
        let &[_, _, .., (last_date, last)] = history else { return None };
        let recent = |count: usize| &history[history.len().saturating_sub(count)..];
        let steps = || recent(13).windows(2).map(|pair| (pair[1].1 - pair[0].1).abs());
        let floor = if spread == Spread::Ssa { 1.0 } else { 0.0 };
        let (centre, sd) = match self {
            Self::Persistence if spread == Spread::Ssa => (last, 1.5),
            Self::Persistence => (last, mean(steps().map(|step| step * step)).sqrt()),
            Self::Trend => {
                let Some((line, residual)) = least_squares(recent(8)) else {
                    return Self::Persistence.forecast(history, target, spread);
                };
                let horizon = target.since(last_date).max(0) as f64;
                let sd = (1.5 * residual).max(floor) * (1.0 + horizon / 30.0).sqrt();
                (line(target.min(last_date.plus(21))), sd)
            }
            Self::Ewma => {
                let values = history.iter().map(|point| point.1);
                (values.reduce(|level, x| 0.4 * x + 0.6 * level)?, mean(steps()).max(floor))
            }
            Self::Climatology => {
                let values = || recent(24).iter().map(|point| point.1);
                let centre = mean(values());
                let squares = values().fold(0.0, |sum, x| sum + (x - centre) * (x - centre));
                (centre, (squares / (values().len() - 1) as f64).sqrt().max(floor))
            }
        };
        Some(match spread {
            Spread::Ssa => Distribution::normal(round(centre, 2), round(sd, 2)),
            Spread::Scaled => Distribution::normal(centre, sd),
        })
    }
}

/// The fitted line and its residual standard error, unless all dates coincide.
fn least_squares(points: &[(Date, f64)]) -> Option<(impl Fn(Date) -> f64 + use<>, f64)> {
    // Python's day numbers: from another origin, a mean that lands on a half rounds the other way.
    let day = |date: Date| f64::from(chrono::Datelike::num_days_from_ce(&date.0));
    let xy = || points.iter().map(|(date, y)| (day(*date), *y));
    let (mean_x, mean_y) = (mean(xy().map(|p| p.0)), mean(xy().map(|p| p.1)));
    let sxx = xy().fold(0.0, |sum, (x, _)| sum + (x - mean_x) * (x - mean_x));
    let slope = xy().fold(0.0, |sum, (x, y)| sum + (x - mean_x) * (y - mean_y)) / sxx;
    let intercept = mean_y - slope * mean_x;
    let line = move |date: Date| intercept + slope * day(date);
    let errors = points.iter().map(|(date, y)| y - line(*date));
    let freedom = points.len().saturating_sub(2).max(1) as f64;
    (sxx > 0.0).then(|| (line, (errors.fold(0.0, |sum, e| sum + e * e) / freedom).sqrt()))
}
