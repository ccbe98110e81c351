//! Forecast and answer values, which records carry as decimal strings.

use std::{borrow::Cow, fmt, str::FromStr};

use super::{ParseError, serde_as_string};

/// A finite binary64 of at most [`Number::MAX`] in size, and never negative zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct Number(f64);

impl Eq for Number {}

impl Number {
    /// Far above any real figure, and low enough that no sum of squares or ratio overflows.
    pub(crate) const MAX: f64 = 1e30;

    pub(crate) fn new(value: f64) -> Option<Self> {
        (value.abs() <= Self::MAX).then_some(Self(value + 0.0))
    }

    /// For derived values: the nearest number in range, with NaN as zero.
    pub(crate) fn saturating(value: f64) -> Self {
        Self::new(value.clamp(-Self::MAX, Self::MAX)).unwrap_or_default()
    }

    pub(crate) fn get(self) -> f64 {
        self.0
    }
}

/// Reads the one spelling that `Display` writes. People's spellings are `table`'s business.
impl FromStr for Number {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let number = text.parse().ok().and_then(Self::new);
        number
            .filter(|number| spell(number.0, &mut ryu::Buffer::new()) == text)
            .ok_or_else(|| ParseError::new(text, "a decimal in its shortest form, such as -1.5"))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell(self.0, &mut ryu::Buffer::new()))
    }
}

serde_as_string!(Number);

/// The shortest digits that read back as finite `value`, and the power of ten of the first.
///
/// From Ryu, which breaks ties to even as Python and JavaScript do; the standard library does not.
pub(crate) fn shortest_digits(value: f64) -> (String, i32) {
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format_finite(value.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_start_matches('0');
    if significant.is_empty() {
        return ("0".into(), 0);
    }
    let point = whole.len() as i32 - (all.len() - significant.len()) as i32;
    (significant.trim_end_matches('0').into(), point - 1 + exponent.parse().unwrap_or(0))
}

/// For a sentence: to four significant digits.
pub(crate) fn significant(value: f64) -> String {
    decimal(format!("{value:.3e}").parse().unwrap_or(value))
}

/// Finite `value` in its shortest digits, without an exponent.
pub(crate) fn decimal(value: f64) -> String {
    spell(value, &mut ryu::Buffer::new()).into_owned()
}

/// Most numbers need no more room than `buffer`, and a replay spells millions.
fn spell(value: f64, buffer: &mut ryu::Buffer) -> Cow<'_, str> {
    let text = buffer.format_finite(value + 0.0);
    if !text.contains('e') {
        return text.strip_suffix(".0").unwrap_or(text).into();
    }
    let (digits, power) = shortest_digits(value);
    let sign = if value < 0.0 { "-" } else { "" };
    Cow::Owned(match usize::try_from(power) {
        Ok(power) => format!("{sign}{digits:0<width$}", width = power + 1),
        Err(_) => format!("{sign}0.{}{digits}", "0".repeat(power.unsigned_abs() as usize - 1)),
    })
}

/// Rounds the exact binary value to `places` decimals, ties to even, as Python's `round` does.
pub(crate) fn round(value: f64, places: u8) -> f64 {
    // Scaling is exact enough unless the product lands near a half; only then is text needed.
    let scale = (0..places).fold(1.0, |scale, _| scale * 10.0);
    let scaled = value * scale;
    if places <= 15 && scaled.abs() < 1e12 && ((scaled - scaled.floor()) - 0.5).abs() > 1e-3 {
        return scaled.round() / scale + 0.0;
    }
    format!("{value:.*}", usize::from(places)).parse().unwrap_or(value) + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_one_spelling() {
        for text in ["0", "-1.5", "39067", "0.00000012", "12000000000000000000"] {
            assert_eq!(text.parse::<Number>().unwrap().to_string(), text);
        }
        for text in ["-0", "1.50", "1e2", "+1", ".5", "01", "NaN", "inf", ""] {
            assert!(text.parse::<Number>().is_err(), "{text}");
        }
        assert_eq!(decimal(2f64.powi(-25)), "0.000000029802322387695312");
    }

    #[test]
    fn rounding_follows_the_binary_value() {
        assert_eq!((round(2.675, 2), round(0.125, 2), round(0.375, 2)), (2.67, 0.12, 0.38));
        for step in 0..20_000 {
            let value = f64::from(step) * 0.000_137_5 - 1.0;
            assert_eq!(round(value, 4), format!("{value:.4}").parse::<f64>().unwrap());
        }
    }
}
