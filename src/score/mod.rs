//! Scoring rules: pure functions with the same bits on every platform. Transcendental functions
//! come from a pinned `libm`, and every sum has a fixed order.

pub(crate) mod baseline;
pub(crate) mod binary;
pub(crate) mod crowd;
pub(crate) mod crps;
pub(crate) mod energy;
pub(crate) mod hub;
pub(crate) mod ranking;
pub(crate) mod statistics;
pub(crate) mod temporal;

use serde::{Deserialize, Serialize};

use crate::model::{Answer, Date, Distribution, Forecast, Shape};

/// A way to turn a forecast and its answer into a loss. A name's meaning never changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Rule {
    Crps,
    /// Twice the mean pinball loss over levels that the entrant picks, which is not sound.
    SsaCrps,
    Energy,
    RankOverlap {
        p: f64,
    },
    Kendall,
    Brier,
    AbsoluteError,
    DayMiss {
        cutoff: Date,
    },
    DayError {
        cutoff: Date,
    },
    /// The Brier score of a ForecastBench market, which may still be open. No season can name it.
    MarketBrier,
    /// How many days a date is off, in a personal record. No season can name it.
    DaysOff,
    /// A hub's usual loss for one type of output. No season can name it.
    Hub(hub::Output),
}

impl Rule {
    /// `None` for a name that this build does not know, or a date rule without a cutoff.
    pub(crate) fn named(name: &str, cutoff: Option<Date>) -> Option<Self> {
        let plain = [Self::Crps, Self::SsaCrps, Self::Energy, Self::RankOverlap { p: 0.9 }];
        let dated = cutoff.map(|cutoff| [Self::DayMiss { cutoff }, Self::DayError { cutoff }]);
        let all = plain.into_iter().chain([Self::Kendall, Self::Brier, Self::AbsoluteError]);
        all.chain(dated.into_iter().flatten()).find(|rule| rule.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Crps => "crps-v1",
            Self::SsaCrps => "ssa-crps-v1",
            Self::Energy => "energy-v1",
            Self::RankOverlap { .. } => "rbo-v1",
            Self::Kendall => "kendall-v1",
            Self::Brier | Self::MarketBrier => "brier-v1",
            Self::Hub(output) => output.rule_name(),
            Self::AbsoluteError => "absolute-error-v1",
            Self::DayMiss { .. } => "day-miss-v1",
            Self::DayError { .. } => "day-error-v1",
            Self::DaysOff => "days-off-v1",
        }
    }

    /// Whether the rule can score every valid forecast of this shape.
    pub(crate) fn suits(self, shape: &Shape) -> bool {
        match (self, shape) {
            (Self::Kendall, Shape::Ranking { length, items }) => items.len() == *length,
            (Self::Crps | Self::SsaCrps, Shape::Number)
            | (Self::Energy, Shape::Profile(_))
            | (Self::RankOverlap { .. }, Shape::Ranking { .. })
            | (Self::Brier | Self::AbsoluteError, Shape::Binary)
            | (Self::DayMiss { .. } | Self::DayError { .. }, Shape::Date) => true,
            _ => false,
        }
    }

    /// `None` when the rule, the forecast and the answer do not go together.
    pub(crate) fn loss(self, shape: &Shape, forecast: &Forecast, answer: &Answer) -> Option<f64> {
        use {Answer as A, Forecast as F};
        Some(match (self, forecast, answer) {
            (Self::SsaCrps, F::Number(Distribution::Quantiles(q)), A::Number(y)) => {
                crps::twice_mean_pinball(q.pairs(), y.get())
            }
            (Self::Crps | Self::SsaCrps, F::Number(given), A::Number(y)) => {
                crps::of(given, y.get())
            }
            (Self::Energy, F::Profile(given), A::Profile(truth)) => {
                let Shape::Profile(cells) = shape else { return None };
                let pairs = cells.iter().map(|c| Some((given.get(c)?, truth.get(c)?.get())));
                energy::of_profile(&pairs.collect::<Option<Vec<_>>>()?)
            }
            (Self::RankOverlap { p }, F::Ranking(given), A::Ranking(truth)) => {
                1.0 - ranking::overlap(given, truth, p)
            }
            (Self::Kendall, F::Ranking(given), A::Ranking(truth)) => {
                ranking::kendall(given, truth)?
            }
            (Self::Hub(output), ..) => output.loss(forecast, answer)?,
            (Self::Brier | Self::MarketBrier, F::Probability(p), _) => {
                binary::brier(p.get(), binary::outcome(answer)?)
            }
            (Self::AbsoluteError, F::Probability(p), _) => {
                (p.get() - binary::outcome(answer)?).abs()
            }
            (Self::DayMiss { cutoff }, F::Date(given), A::Date(truth)) => {
                temporal::miss(truth.since(cutoff), given.since(*truth).abs())?
            }
            (Self::DayError { cutoff }, F::Date(given), A::Date(truth)) => {
                temporal::bucket(truth.since(cutoff)).map(|_| given.since(*truth).abs() as f64)?
            }
            (Self::DaysOff, F::Date(given), A::Date(truth)) => given.since(*truth).abs() as f64,
            _ => return None,
        })
    }

    /// Further figures of a scored forecast, which boards average into columns.
    pub(crate) fn extras(self, forecast: &Forecast, answer: &Answer) -> Vec<(&'static str, f64)> {
        match (self, forecast, answer) {
            (Self::Brier, Forecast::Probability(p), Answer::Binary(yes)) => {
                vec![("log_loss", binary::log_loss(p.get(), *yes))]
            }
            (Self::MarketBrier, ..) => {
                let open = matches!(answer, Answer::Number(_));
                let name = if open { "market_open" } else { "market_resolved" };
                Vec::from_iter(self.loss(&Shape::Binary, forecast, answer).map(|loss| (name, loss)))
            }
            (Self::Hub(_), ..) => hub::extras(forecast, answer),
            _ => Vec::new(),
        }
    }

    /// The gain over a reference: a difference for Brier scores, and otherwise a share.
    pub(crate) fn skill(self, loss: f64, reference: f64) -> f64 {
        match self {
            Self::Brier | Self::MarketBrier => reference - loss,
            _ if reference == 0.0 => 0.0,
            _ => 1.0 - loss / reference,
        }
    }

    /// The largest possible loss, where there is one and the rule scores this answer at all.
    pub(crate) fn ceiling(self, answer: &Answer) -> Option<f64> {
        match (self, answer) {
            (
                Self::Crps
                | Self::SsaCrps
                | Self::Energy
                | Self::DayError { .. }
                | Self::DaysOff
                | Self::Hub(_),
                _,
            ) => None,
            (Self::DayMiss { cutoff }, Answer::Date(day)) => {
                temporal::bucket(day.since(cutoff)).map(|_| 1.0)
            }
            _ => Some(1.0),
        }
    }
}

/// The mean, summed from left to right. NaN when there is nothing.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}
