//! Scores and pools of probabilities.

use super::mean;
use crate::model::Answer;

/// 1 or 0; or a number, where an open market is scored against its price.
pub(crate) fn outcome(answer: &Answer) -> Option<f64> {
    match answer {
        Answer::Binary(yes) => Some(f64::from(u8::from(*yes))),
        Answer::Number(price) => Some(price.get()),
        _ => None,
    }
}

pub(crate) fn brier(p: f64, y: f64) -> f64 {
    (p - y) * (p - y)
}

/// The negative log of the probability given to what happened.
pub(crate) fn log_score(p: f64, yes: bool) -> f64 {
    0.0 - if yes { libm::log(p) } else { libm::log1p(-p) }
}

/// The log score, clamped so that one certain miss does not make a mean infinite.
pub(crate) fn log_loss(p: f64, yes: bool) -> f64 {
    log_score(p.clamp(1e-6, 1.0 - 1e-6), yes)
}

/// The result of a full-Kelly bet from a unit bankroll, at a price strictly between 0 and 1.
pub(crate) fn kelly(p: f64, price: f64, yes: bool) -> f64 {
    let (edge, cost, won) =
        if p > price { (p - price, price, yes) } else { (price - p, 1.0 - price, !yes) };
    if won { edge / cost } else { 0.0 - edge / (1.0 - cost) }
}

/// Blends a price, at `weight`, with the mean log-odds of the forecasts.
pub(crate) fn hybrid(price: f64, forecasts: &[f64], weight: f64) -> f64 {
    let logit = |p: f64| {
        let p = p.clamp(0.001, 0.999);
        libm::log(p / (1.0 - p))
    };
    let odds = weight * logit(price) + (1.0 - weight) * mean(forecasts.iter().map(|&p| logit(p)));
    1.0 / (1.0 + libm::exp(-odds))
}
