//! Analyses of signed errors: how alike they are, and how much averaging cancels.

use std::collections::BTreeSet;

use super::{AnalysisError, Study};
use crate::{
    evidence::Role,
    model::{Answer, Forecast, forecast::HubForecast},
    score::{binary, crps, mean, statistics::pearson},
    sheet::{Cell, Sheet},
};

/// For each question, the row and the value of each entrant that has one.
type Values = Vec<Vec<(usize, f64)>>;

/// Where only losses are known there is no signed error, and pairwise points stand in.
pub(super) fn correlation(study: &Study) -> Sheet {
    let (mut of, mut values) = errors(study, true);
    if values.is_empty() {
        let points = study.selection.heats.iter().zip(&study.rows).filter_map(|(heat, rows)| {
            Some(
                rows.iter().zip(heat.points()?).filter_map(|(row, p)| Some(((*row)?, p))).collect(),
            )
        });
        (of, values) = ("points", points.collect());
    }
    let mut sheet = Sheet::new(["entrant", "other", "of", "correlation", "n"]);
    for (row, name) in study.names().enumerate() {
        let mut pairs = vec![Vec::new(); study.board.rows.len()];
        for question in &values {
            let Some(&(_, own)) = question.iter().find(|value| value.0 == row) else { continue };
            question.iter().for_each(|&(other, value)| pairs[other].push((own, value)));
        }
        for (other, pairs) in study.names().zip(pairs).skip(row + 1) {
            let (r, count) = (Cell::number(pearson(&pairs), 3), Cell::count(pairs.len()));
            sheet.rows.push(vec![Cell::text(name), Cell::text(other), Cell::text(of), r, count]);
        }
    }
    sheet
}

/// The squared error of the mean of k entrants, averaged over every choice of k.
pub(super) fn ensemble(study: &Study) -> Result<Sheet, AnalysisError> {
    let (of, mut questions) = errors(study, false);
    let members = questions.iter().flatten().map(|error| error.0).collect::<BTreeSet<_>>().len();
    if members == 0 {
        return Err(AnalysisError::Needs("forecasts of probabilities, numbers or dates"));
    }
    questions.retain(|errors| errors.len() == members);
    if questions.is_empty() {
        return Err(AnalysisError::Needs(
            "a question that all answered; choose some with --roster",
        ));
    }
    // Sampling k of m without replacement gives the mean over all subsets in closed form.
    let centre = |errors: &[(usize, f64)]| mean(errors.iter().map(|error| error.1));
    let bias = mean(questions.iter().map(|errors| binary::brier(centre(errors), 0.0)));
    let variance = mean(questions.iter().map(|errors| {
        let centre = centre(errors);
        mean(errors.iter().map(|error| binary::brier(error.1, centre)))
    }));
    let name = if of == "error" { "brier" } else { "relative_squared_error" };
    let mut sheet = Sheet::new(["size", name, "n"]);
    for size in 1..=members {
        let share = (members - size) as f64 / (size * (members - 1).max(1)) as f64;
        let loss = Cell::number(bias + share * variance, 4);
        sheet.rows.push(vec![Cell::count(size), loss, Cell::count(questions.len())]);
    }
    Ok(sheet)
}

/// The errors of probabilities if there are any. Else those of medians and dates, each divided by
/// its question's root mean square error, since questions differ in unit.
fn errors(study: &Study, with_derived: bool) -> (&'static str, Values) {
    let (mut plain, mut scaled) = (Values::new(), Values::new());
    for (case, mut entries) in study.entries() {
        entries.retain(|(_, entry)| with_derived || entry.role == Role::Entrant);
        let Some(answer) = &case.answer else { continue };
        let errors = entries
            .iter()
            .filter_map(|(row, entry)| Some((*row, error(entry.forecast.as_ref()?, answer)?)));
        let errors: Vec<(usize, f64)> = errors.collect();
        let scale = mean(errors.iter().map(|error| error.1 * error.1)).sqrt();
        if case.shape == crate::model::Shape::Binary && !errors.is_empty() {
            plain.push(errors);
        } else if scale > 0.0 {
            scaled.push(errors.into_iter().map(|(row, error)| (row, error / scale)).collect());
        }
    }
    if plain.is_empty() { ("scaled error", scaled) } else { ("error", plain) }
}

fn error(forecast: &Forecast, answer: &Answer) -> Option<f64> {
    Some(match (forecast, answer) {
        (Forecast::Probability(p), _) => p.get() - binary::outcome(answer)?,
        (Forecast::Number(given), Answer::Number(y)) => crps::quantile(given, 0.5) - y.get(),
        (Forecast::Hub(HubForecast::Point(x)), Answer::Number(y)) => x.get() - y.get(),
        (Forecast::Hub(HubForecast::Samples(samples)), Answer::Number(y)) => {
            mean(samples.iter().map(|x| x.get())) - y.get()
        }
        (Forecast::Date(given), Answer::Date(truth)) => given.since(*truth) as f64,
        _ => return None,
    })
}
