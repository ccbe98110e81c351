//! From values to places on an axis.

use crate::model::number::round;

/// A range of values, drawn from 0 to 1000.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Scale {
    /// The range of the finite values, widened if they are all one.
    pub(super) fn over(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        let pad = if low < high { 0.0 } else { (low.abs() / 100.0).max(1.0) };
        Self { low: low - pad, high: high + pad }
    }

    /// A value outside the range lands on its edge.
    pub(super) fn at(self, value: f64) -> u16 {
        (1000.0 * (value - self.low) / (self.high - self.low)).clamp(0.0, 1000.0).round() as u16
    }
}

/// A number with about four digits that matter.
pub(super) fn brief(value: f64) -> String {
    if value.abs() >= 1e12 || (value != 0.0 && value.abs() < 1e-6) {
        return format!("{value:.2e}");
    }
    let places = (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0);
    (round(value, places as u8) + 0.0).to_string()
}
