//! The continuous ranked probability score of a forecast for one number.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::mean;
use crate::model::{Distribution, Quantiles};

const FRAC_1_SQRT_PI: f64 = FRAC_2_SQRT_PI / 2.0;

pub(crate) fn of(distribution: &Distribution, y: f64) -> f64 {
    match distribution {
        Distribution::Normal { mean, sd } => normal(mean.get(), sd.get(), y),
        Distribution::Quantiles(quantiles) => interpolated(quantiles, y),
    }
}

pub(crate) fn normal(mean: f64, sd: f64, y: f64) -> f64 {
    let error = y - mean;
    if sd <= 0.0 {
        return error.abs();
    }
    // The error is kept outside the product, so that a tiny sd cannot overflow it.
    let z = error / sd;
    let density = libm::exp(-z * z / 2.0) * FRAC_1_SQRT_PI / SQRT_2;
    error * libm::erf(z / SQRT_2) + sd * (2.0 * density - FRAC_1_SQRT_PI)
}

/// The exact CRPS of the distribution that [`Quantiles::at`] describes. Since that is a real
/// distribution, no choice of levels does better, on average, than telling the truth.
pub(crate) fn interpolated(quantiles: &Quantiles, y: f64) -> f64 {
    // Between knots the pinball loss is quadratic in the level, so Simpson's rule is exact.
    let piece = |(p0, q0): (f64, f64), (p1, q1): (f64, f64)| {
        let middle = pinball((p0 + p1) / 2.0, (q0 + q1) / 2.0, y);
        (p1 - p0) * (pinball(p0, q0, y) + 4.0 * middle + pinball(p1, q1, y)) / 6.0
    };
    let (mut from, mut sum) = ((0.0, quantiles.at(0.0)), 0.0);
    for to in quantiles.pairs().chain([(1.0, quantiles.at(1.0))]) {
        if from.1 < y && y < to.1 {
            let crossing = (from.0 + (y - from.1) / (to.1 - from.1) * (to.0 - from.0), y);
            sum += piece(from, crossing);
            from = crossing;
        }
        sum += piece(from, to);
        from = to;
    }
    2.0 * sum
}

/// The weighted interval score, and the SSA's stand-in for CRPS. It compares forecasts fairly only
/// when all use the same levels.
pub(crate) fn twice_mean_pinball(pairs: impl Iterator<Item = (f64, f64)>, y: f64) -> f64 {
    mean(pairs.map(|(level, value)| 2.0 * pinball(level, value, y)))
}

pub(crate) fn pinball(level: f64, value: f64, y: f64) -> f64 {
    if y >= value { level * (y - value) } else { (1.0 - level) * (value - y) }
}

/// The CRPS of equally weighted samples.
pub(crate) fn samples(samples: &[f64], y: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let levels = sorted.iter().enumerate().map(|(i, &x)| ((i as f64 + 0.5) / count, x));
    twice_mean_pinball(levels, y)
}

/// The value below which `distribution` puts probability `level`.
pub(crate) fn quantile(distribution: &Distribution, level: f64) -> f64 {
    match distribution {
        Distribution::Normal { mean, sd } => mean.get() + sd.get() * probit(level),
        Distribution::Quantiles(quantiles) => quantiles.at(level),
    }
}

/// Acklam's approximation of the standard normal quantile, without refinement.
fn probit(level: f64) -> f64 {
    #[rustfmt::skip]
    const TERMS: [&[f64]; 4] = [
        &[-39.69683028665376, 220.9460984245205, -275.9285104469687, 138.357751867269,
            -30.66479806614716, 2.506628277459239],
        &[-54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972,
            -13.28068155288572, 1.0],
        &[-0.007784894002430293, -0.3223964580411365, -2.400758277161838, -2.549732539343734,
            4.374664141464968, 2.938163982698783],
        &[0.007784695709041462, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0],
    ];
    let polynomial = |which: usize, x: f64| TERMS[which].iter().fold(0.0, |sum, c| sum * x + c);
    let tail = |p: f64| {
        let t = (-2.0 * libm::log(p)).sqrt();
        polynomial(2, t) / polynomial(3, t)
    };
    match level.clamp(1e-9, 1.0 - 1e-9) {
        p if p < 0.02425 => tail(p),
        p if p > 0.97575 => -tail(1.0 - p),
        p => {
            let u = p - 0.5;
            polynomial(0, u * u) * u / polynomial(1, u * u)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_choice_of_levels_beats_the_honest_normal() {
        let truth = Distribution::normal(0.0, 1.0);
        let draws = || (0..2000).map(|i| probit((f64::from(i) + 0.5) / 2000.0));
        let honest = mean(draws().map(|y| of(&truth, y)));
        for levels in [&[0.001, 0.5, 0.999][..], &[0.05, 0.5, 0.95], &[0.5], &[0.2, 0.5, 0.8]] {
            let q = Quantiles::new(levels.iter().map(|&p| (p, probit(p)))).unwrap();
            assert!(mean(draws().map(|y| interpolated(&q, y))) > honest, "{levels:?}");
        }
        let sparse = Quantiles::new([0.001, 0.5, 0.999].map(|p| (p, probit(p)))).unwrap();
        let flattered = mean(draws().map(|y| twice_mean_pinball(sparse.pairs(), y)));
        assert!((honest - 0.564).abs() < 1e-3 && (flattered - 0.270).abs() < 1e-3);
    }

    #[test]
    fn the_interpolated_score_is_the_limit_of_dense_samples() {
        let q = Quantiles::new([(0.1, -2.0), (0.5, 1.0), (0.7, 1.0), (0.9, 7.0)]).unwrap();
        let dense: Vec<f64> = (0..20_000).map(|i| q.at((f64::from(i) + 0.5) / 2e4)).collect();
        for y in [-9.0, -0.5, 1.0, 3.0, 12.0] {
            assert!((interpolated(&q, y) - samples(&dense, y)).abs() < 1e-6, "{y}");
        }
    }
}
