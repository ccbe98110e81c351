//! From values to places on an axis.

use crate::model::number::round;

/// A range of values, drawn from 0 to 1000.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Scale {
    /// The range of the finite values, widened if they are as good as one.
    pub(super) fn over(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        let pad = if high - low > 1e-12 * low.abs().max(1e-30) {
            0.0
        } else {
            (low.abs() / 100.0).max(1.0)
        };
        Self { low: low - pad, high: high + pad }
    }

    /// A range with the `fixed` value and the bulk of the others, so that one wild value does not
    /// squeeze them into a point.
    pub(super) fn around(mut values: Vec<f64>, fixed: Option<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let tenth = values.len() / 10;
        let bulk = values.iter().skip(tenth).take(values.len() - 2 * tenth).copied();
        let Self { low, high } = Self::over(bulk.chain(fixed));
        let near = |value: &f64| (2.0 * low - high..=2.0 * high - low).contains(value);
        Self::over(values.into_iter().filter(near).chain(fixed))
    }

    /// The range widened to round numbers, with a few of those from one end to the other.
    pub(super) fn rounded(self) -> (Self, Vec<f64>) {
        let rough = (self.high - self.low) / 5.0;
        let unit = libm::pow(10.0, libm::log10(rough).floor());
        let steps = [1.0, 2.0, 5.0].into_iter().map(|times| times * unit);
        let step = steps.into_iter().find(|step| *step >= rough * 0.999).unwrap_or(10.0 * unit);
        let (first, last) = ((self.low / step).floor(), (self.high / step).ceil());
        let ticks = (0..=(last - first).min(10.0) as u8).map(|at| (first + f64::from(at)) * step);
        (Self { low: first * step, high: last * step }, ticks.collect())
    }

    /// A value outside the range lands on its edge.
    pub(super) fn at(self, value: f64) -> u16 {
        (1000.0 * (value - self.low) / (self.high - self.low)).clamp(0.0, 1000.0).round() as u16
    }
}

/// A number as it is if that is short, or else with about four digits that matter.
pub(super) fn brief(value: f64) -> String {
    if value.abs() >= 1e12 || (value != 0.0 && value.abs() < 1e-6) {
        return format!("{value:.2e}");
    }
    let whole = (round(value, 9) + 0.0).to_string();
    if whole.trim_start_matches('-').len() <= 6 {
        return whole;
    }
    let places = (3.0 - libm::log10(value.abs()).floor()).clamp(0.0, 9.0);
    (round(value, places as u8) + 0.0).to_string()
}
