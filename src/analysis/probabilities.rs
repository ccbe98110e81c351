//! Analyses of probabilities on questions that ended in yes or no.

use super::{AnalysisError, Study};
use crate::{
    evidence::Role,
    model::{Answer, Forecast},
    score::{binary, mean},
    sheet::{Cell, Sheet},
};

const NO_PRICES: &str = "probabilities on resolved questions that have a price";

/// One probability, and what it is held against.
#[derive(Clone, Copy)]
struct Call {
    p: f64,
    yes: bool,
    price: Option<f64>,
}

/// A bucket's number, size, mean probability and share of yes.
type Bucket = (usize, usize, f64, f64);

pub(super) fn calibration(study: &Study) -> Result<Sheet, AnalysisError> {
    let mut sheet = Sheet::new(["entrant", "from", "to", "mean_forecast", "observed", "n"]);
    for (name, calls) in study.names().zip(calls(study)?) {
        for (bucket, count, forecast, observed) in buckets(&calls) {
            let edge = |tenths: usize| Cell::number(tenths as f64 / 10.0, 1);
            let (forecast, observed) = (Cell::number(forecast, 3), Cell::number(observed, 3));
            let (name, count) = (Cell::text(name), Cell::count(count));
            sheet.rows.push(vec![name, edge(bucket), edge(bucket + 1), forecast, observed, count]);
        }
    }
    Ok(sheet)
}

/// Murphy's terms. `remainder` is what bucketing leaves out, so that the terms add up.
pub(super) fn decomposition(study: &Study) -> Result<Sheet, AnalysisError> {
    let mut sheet =
        Sheet::new("entrant brier reliability resolution uncertainty remainder ece n".split(' '));
    for (name, calls) in study.names().zip(calls(study)?).filter(|(_, calls)| !calls.is_empty()) {
        let base = mean(calls.iter().map(Call::outcome));
        let brier = mean(calls.iter().map(|call| binary::brier(call.p, call.outcome())));
        let (mut reliability, mut resolution, mut ece) = (0.0, 0.0, 0.0);
        for (_, count, forecast, observed) in buckets(&calls) {
            let share = count as f64 / calls.len() as f64;
            reliability += share * binary::brier(forecast, observed);
            resolution += share * binary::brier(observed, base);
            ece += share * (forecast - observed).abs();
        }
        let uncertainty = base * (1.0 - base);
        let remainder = brier - (reliability - resolution + uncertainty);
        let terms = [brier, reliability, resolution, uncertainty, remainder, ece];
        let cells = [Cell::text(name)].into_iter().chain(terms.map(|term| Cell::number(term, 4)));
        sheet.rows.push(cells.chain([Cell::count(calls.len())]).collect());
    }
    Ok(sheet)
}

pub(super) fn hybrid(study: &Study, least: usize) -> Result<Sheet, AnalysisError> {
    let mut questions = Vec::new();
    for (case, entries) in study.entries() {
        let (Some(Answer::Binary(yes)), Some(price)) = (&case.answer, probability(&case.reference))
        else {
            continue;
        };
        let members = entries.iter().filter(|(_, entry)| entry.role == Role::Entrant);
        let members: Vec<f64> = members.filter_map(|(_, e)| probability(&e.forecast)).collect();
        questions.push((price, members, *yes));
    }
    if questions.is_empty() {
        return Err(AnalysisError::Needs(NO_PRICES));
    }
    questions.retain(|(_, members, _)| members.len() >= least.max(1));
    if questions.is_empty() {
        return Err(AnalysisError::Needs("more forecasts on a question; lower --min-forecasts"));
    }
    let mut sheet = Sheet::new(["price_weight", "brier", "log_loss", "n"]);
    for weight in (0..=20).map(|step| f64::from(step) / 20.0) {
        let blended =
            || questions.iter().map(|(c, ps, yes)| (binary::hybrid(*c, ps, weight), *yes));
        sheet.rows.push(vec![
            Cell::number(weight, 2),
            Cell::number(mean(blended().map(|(p, y)| binary::brier(p, u8::from(y).into()))), 4),
            Cell::number(mean(blended().map(|(p, yes)| binary::log_loss(p, yes))), 4),
            Cell::count(questions.len()),
        ]);
    }
    Ok(sheet)
}

/// Each bet is staked from a fresh bankroll of 100, without fees.
pub(super) fn profit(study: &Study) -> Result<Sheet, AnalysisError> {
    let mut sheet = Sheet::new(["entrant", "profit", "bets", "won", "n"]);
    for (name, calls) in study.names().zip(calls(study)?) {
        let result = |call: &Call| {
            let price = call.price.filter(|price| 0.0 < *price && *price < 1.0)?;
            Some(binary::kelly(call.p, price, call.yes))
        };
        let results: Vec<f64> = calls.iter().filter_map(result).collect();
        if !results.is_empty() {
            sheet.rows.push(vec![
                Cell::text(name),
                Cell::number(100.0 * results.iter().fold(0.0, |sum, result| sum + result), 2),
                Cell::count(results.iter().filter(|result| **result != 0.0).count()),
                Cell::count(results.iter().filter(|result| **result > 0.0).count()),
                Cell::count(results.len()),
            ]);
        }
    }
    if sheet.rows.is_empty() { Err(AnalysisError::Needs(NO_PRICES)) } else { Ok(sheet) }
}

/// The calls of each row of the board.
fn calls(study: &Study) -> Result<Vec<Vec<Call>>, AnalysisError> {
    let mut calls = vec![Vec::new(); study.board.rows.len()];
    for (case, entries) in study.entries() {
        let Some(Answer::Binary(yes)) = case.answer else { continue };
        let price = probability(&case.reference);
        for (row, entry) in entries {
            calls[row].extend(probability(&entry.forecast).map(|p| Call { p, yes, price }));
        }
    }
    if calls.iter().all(Vec::is_empty) {
        return Err(AnalysisError::Needs("probabilities on questions that ended in yes or no"));
    }
    Ok(calls)
}

/// The buckets that are not empty. Dividing by 0.1 would put 0.3, 0.6 and 0.7 one bucket low.
fn buckets(calls: &[Call]) -> impl Iterator<Item = Bucket> {
    (0..10).filter_map(|bucket| {
        let inside = || calls.iter().filter(|call| ((10.0 * call.p) as usize).min(9) == bucket);
        let (forecast, observed) = (mean(inside().map(|c| c.p)), mean(inside().map(Call::outcome)));
        Some((bucket, inside().count(), forecast, observed)).filter(|bucket| bucket.1 > 0)
    })
}

fn probability(forecast: &Option<Forecast>) -> Option<f64> {
    if let Some(Forecast::Probability(p)) = forecast { Some(p.get()) } else { None }
}

impl Call {
    fn outcome(&self) -> f64 {
        u8::from(self.yes).into()
    }
}
