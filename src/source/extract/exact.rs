//! Decimal arithmetic, so that 0.41 times 100 is 41.

use std::{fmt, str::FromStr};

use rust_decimal::{Decimal, RoundingStrategy};

use super::spelling::Text;
use crate::model::{Number, ParseError};

pub(super) const OUT_OF_RANGE: &str = "a result is out of range, or a share has a total of zero";

/// A decimal of up to 28 digits and 28 places. Records carry it as a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(try_from = "Text")]
pub(super) struct Exact(Decimal);

impl Exact {
    pub(super) fn plus(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    pub(super) fn minus(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    pub(super) fn times(self, other: Self) -> Option<Self> {
        self.0.checked_mul(other.0).map(Self)
    }

    pub(super) fn over(self, other: Self) -> Option<Self> {
        self.0.checked_div(other.0).map(Self)
    }

    pub(super) fn abs(self) -> Self {
        Self(self.0.abs())
    }

    pub(super) fn round(self, places: Option<u8>) -> Self {
        let even = RoundingStrategy::MidpointNearestEven;
        places.map_or(self, |places| Self(self.0.round_dp_with_strategy(places.into(), even)))
    }

    /// Through text, since only that conversion is correctly rounded.
    pub(super) fn number(self) -> Option<Number> {
        Number::new(self.to_string().parse().ok()?)
    }

    fn parse(text: &str) -> Option<Self> {
        let (digits, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_end_matches('0');
        let zeros = (all.len() - significant.len()) as i64;
        let power = i64::from(power.parse::<i16>().ok()?) + zeros - fraction.len() as i64;
        if zeros > 0 && matches!(significant, "" | "-" | "+") {
            return Some(Self::default());
        }
        let factor = 10_i128.checked_pow(power.max(0).try_into().ok()?)?;
        let coefficient = significant.parse::<i128>().ok()?.checked_mul(factor)?;
        let places = (-power).max(0).try_into().ok()?;
        Decimal::try_from_i128_with_scale(coefficient, places).ok().map(Self)
    }
}

impl FromStr for Exact {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text).ok_or_else(|| ParseError::new(text, "a decimal of up to 28 digits"))
    }
}

impl TryFrom<Text> for Exact {
    type Error = ParseError;

    fn try_from(text: Text) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.normalize().fmt(f)
    }
}

impl serde::Serialize for Exact {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
