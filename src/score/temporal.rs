//! SocietyBench's weights, date scores and baselines. Days count from a question's cutoff.

use crate::model::Date;

/// The weight of a probability question about a window of days, for an event on `day`.
pub(crate) fn probability_weight(window: i64, day: i64) -> f64 {
    window as f64 / (window as f64 + 4.0) * date_weight(day)
}

pub(crate) fn date_weight(day: i64) -> f64 {
    1.0 / (1.0 + 0.04 * day.max(0) as f64)
}

/// The first and last day of the bucket that holds `day`. Days outside all are not scored.
pub(crate) fn bucket(day: i64) -> Option<(i64, i64)> {
    [(0, 30), (31, 60), (61, 90)].into_iter().find(|(low, high)| (*low..=*high).contains(&day))
}

/// The middle of that bucket, which is the guess of someone who knows nothing else.
pub(crate) fn midpoint(day: i64) -> Option<f64> {
    bucket(day).map(|(_, high)| high as f64 - 14.5)
}

/// How much of the bucket is at least as near to the true `day` as a guess `error` days off.
pub(crate) fn miss(day: i64, error: i64) -> Option<f64> {
    let (low, high) = bucket(day)?;
    Some(((high.min(day + error) - low.max(day - error)) as f64 / 30.0).min(1.0))
}

/// The probability of an event within `window` days, from the rate of all dates up to the cutoff.
pub(crate) fn frequency(dates: &[Date], cutoff: Date, window: i64) -> f64 {
    let mut days: Vec<i64> = dates.iter().map(|d| d.since(cutoff)).filter(|d| *d <= 0).collect();
    days.sort_unstable();
    days.dedup();
    let span = days.last().zip(days.first()).map_or(1, |(last, first)| (last - first).max(1));
    (days.len() as f64 / span as f64 * window as f64).clamp(0.02, 0.98)
}

/// The same from the last seven days alone.
pub(crate) fn momentum(dates: &[Date], cutoff: Date, window: i64) -> f64 {
    let recent: Vec<Date> = dates.iter().copied().filter(|d| cutoff.since(*d) <= 7).collect();
    frequency(&recent, cutoff, window)
}
