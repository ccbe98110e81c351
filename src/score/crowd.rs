//! The equal-weight pool of several forecasts.

use std::collections::BTreeMap;

use super::{crps::quantile, mean};
use crate::model::{Distribution, Forecast, Number, Quantiles, Shape, number::round};

/// Pools forecasts that fit `shape`. Quantiles are rounded to `places` if given. It takes two
/// members, except that one probability is enough.
pub(crate) fn pool(shape: &Shape, members: &[&Forecast], places: Option<u8>) -> Option<Forecast> {
    let numbers = |cell: Option<&String>| {
        let parts = members.iter().filter_map(|member| match member {
            Forecast::Number(distribution) => Some(distribution),
            Forecast::Profile(cells) => cells.get(cell?),
            _ => None,
        });
        distributions(parts, places)
    };
    match shape {
        Shape::Binary if !members.is_empty() => {
            Number::new(mean(probabilities(members))).map(Forecast::Probability)
        }
        _ if members.len() < 2 => None,
        Shape::Number => numbers(None).map(Forecast::Number),
        Shape::Profile(cells) => {
            let cells = cells.iter().map(|cell| Some((cell.clone(), numbers(Some(cell))?)));
            cells.collect::<Option<_>>().map(Forecast::Profile)
        }
        Shape::Ranking { length, .. } => Some(Forecast::Ranking(rankings(members, *length))),
        Shape::Binary | Shape::Date => None,
    }
}

pub(crate) fn probabilities(members: &[&Forecast]) -> Vec<f64> {
    let probability = |member: &&Forecast| match member {
        Forecast::Probability(p) => Some(p.get()),
        _ => None,
    };
    members.iter().filter_map(probability).collect()
}

fn distributions<'a>(
    members: impl Iterator<Item = &'a Distribution>,
    places: Option<u8>,
) -> Option<Distribution> {
    let levels = || (1..40).map(|i| f64::from(i) / 40.0);
    let mut values: Vec<f64> = members.flat_map(|m| levels().map(|p| quantile(m, p))).collect();
    values.sort_unstable_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    let mut highest = f64::MIN;
    let pooled = levels().map(|level| {
        let position = level * last as f64;
        let (low, share) = (position as usize, position.fract());
        let value = values[low] * (1.0 - share) + values[last.min(low + 1)] * share;
        // Rounding error must not make equal neighbours cross.
        highest = highest.max(places.map_or(value, |places| round(value, places)));
        (level, Number::saturating(highest).get())
    });
    Quantiles::new(pooled).ok().map(Distribution::Quantiles)
}

/// Most often named first, then best mean place, then by name.
fn rankings(members: &[&Forecast], length: usize) -> Vec<String> {
    let mut votes: BTreeMap<&String, (usize, usize)> = BTreeMap::new();
    for member in members {
        let Forecast::Ranking(items) = member else { continue };
        for (place, item) in items.iter().enumerate() {
            let (lists, places) = votes.entry(item).or_default();
            (*lists, *places) = (*lists + 1, *places + place);
        }
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_by_key(|&(item, (lists, places))| (std::cmp::Reverse(lists), places, item));
    votes.into_iter().take(length).map(|(item, _)| item.clone()).collect()
}
