//! How often a number fell inside the central intervals of its forecasts.

use super::Study;
use crate::{
    model::{Answer, Distribution, Forecast},
    score::crps::quantile,
    sheet::{Cell, Sheet},
};

/// The share that each interval should hold, and the levels of its ends.
const INTERVALS: [(f64, [f64; 2]); 4] =
    [(0.5, [0.25, 0.75]), (0.8, [0.1, 0.9]), (0.9, [0.05, 0.95]), (0.95, [0.025, 0.975])];

pub(super) fn of(study: &Study) -> Sheet {
    let mut hits = vec![[const { Vec::new() }; INTERVALS.len()]; study.board.rows.len()];
    for (case, entries) in study.entries() {
        let Some(Answer::Number(answer)) = case.answer else { continue };
        for (row, entry) in entries {
            let Some(Forecast::Number(given)) = &entry.forecast else { continue };
            for (hits, (_, levels)) in hits[row].iter_mut().zip(INTERVALS) {
                hits.extend(holds(given, levels, answer.get()));
            }
        }
    }
    let mut sheet = Sheet::new(["entrant", "interval", "observed", "n"]);
    for (name, hits) in study.names().zip(hits) {
        for (hits, (share, _)) in hits.iter().zip(INTERVALS).filter(|(hits, _)| !hits.is_empty()) {
            let observed = hits.iter().filter(|hit| **hit).count() as f64 / hits.len() as f64;
            let figures =
                [Cell::number(share, 2), Cell::number(observed, 3), Cell::count(hits.len())];
            sheet.rows.push([Cell::text(name)].into_iter().chain(figures).collect());
        }
    }
    sheet
}

/// `None` for quantiles that do not reach so far, and thus state no such interval.
fn holds(given: &Distribution, [low, high]: [f64; 2], answer: f64) -> Option<bool> {
    if let Distribution::Quantiles(quantiles) = given {
        let levels = || quantiles.pairs().map(|(level, _)| level);
        (levels().next()? <= low && levels().last()? >= high).then_some(())?;
    }
    Some((quantile(given, low)..=quantile(given, high)).contains(&answer))
}
