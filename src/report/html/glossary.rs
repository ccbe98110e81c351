//! What each metric, derived entrant, loss and step of a timeline means, in plain words.

use std::collections::BTreeSet;

use super::catalog::Entrant;
use crate::{
    board::Style,
    evidence::{Case, Event},
    score::{Rule, hub::Output},
};

/// A column of a board as a page heads it.
pub(super) fn heading(column: &str) -> String {
    match column {
        "skill_vs_crowd" => "gain over price".into(),
        "ae_median" => "median's error".into(),
        "wis" | "crps" | "rps" => column.to_uppercase(),
        "brier" => "Brier".into(),
        _ => column.replace('_', " "),
    }
}

pub(super) fn metric(column: &str, style: Style) -> Option<&'static str> {
    Some(match column {
        "pairwise" => {
            "The share of rivals beaten on a question, on average and out of 100. A skipped \
             question earns nothing. Higher is better."
        }
        "skill" => {
            "How much smaller the loss is than that of the market's price, or else of repeating \
             the last value, in percent. Higher is better."
        }
        "answered" => "How many of these questions it has a score on.",
        "brier" => {
            "The mean squared error of the probabilities. Always saying 50% earns 0.25. Lower is better."
        }
        "log_loss" => "Like Brier, but a confident miss costs far more. Lower is better.",
        "skill_vs_crowd" => {
            "The Brier score of the market's price, minus its own. Above zero beats the market."
        }
        "calibration" => "How good its probabilities are, out of 100. Higher is better.",
        "temporal" => "How good its guesses at dates are, out of 100. Higher is better.",
        "overall" if style == Style::Calibration => "The mean of those two. Higher is better.",
        "overall" => "The mean of its dataset and market Brier scores. Lower is better.",
        "dataset" => "The mean Brier score on questions that a data series answers.",
        "market" => "The mean Brier score on prediction markets, open ones too.",
        "market_resolved" => "The same on the markets that have closed.",
        "market_open" => "The mean squared distance from the price of markets that are still open.",
        "overall_resolved" => "The overall figure, without the markets that are still open.",
        "imputed" => "How many missing forecasts a default stands in for.",
        "relative_skill" => {
            "Its mean loss against each rival's, on the questions that both answered. Lower is better."
        }
        "wis" => {
            "The weighted interval score: how far its intervals were from the answer, in the \
             answer's unit. Lower is better."
        }
        "ae_median" => "How far its median was from the answer, on average. Lower is better.",
        "coverage_50" => "How often the answer fell in its 50% interval. The ideal is 0.50.",
        "coverage_95" => "How often the answer fell in its 95% interval. The ideal is 0.95.",
        "squared_error" => "The mean squared distance from the answer. Lower is better.",
        "log_score" => {
            "Minus the logarithm of the probability that it gave the answer. Lower is better."
        }
        "rps" => "The ranked probability score, in which a near miss costs less. Lower is better.",
        "crps" => "How far its ranges were from the answer, in the answer's unit. Lower is better.",
        "energy" => "Like CRPS, for several numbers at once. Lower is better.",
        "rank_loss" => "How little its lists overlap the true ones, from 0 to 1. Lower is better.",
        "days_off" => "How many days its dates were off, on average.",
        _ => return None,
    })
}

/// What a forecast is that nobody sent in.
pub(super) fn derived(name: &str, entrant: &Entrant) -> &'static str {
    match name {
        _ if entrant.is_price && entrant.is_pool => {
            "The market's price on a question of yes or no, and else all the entrants' forecasts pooled."
        }
        _ if entrant.is_price => "The market's price when entries closed, taken as a probability.",
        "crowd" => "All the entrants' forecasts pooled into one.",
        "ensemble" => "The mean of the entrants' probabilities.",
        "hybrid" => {
            "A blend of four parts of the market's price and one of the entrants' forecasts."
        }
        "persistence" => "A baseline that repeats the last known value.",
        "trend" => "A baseline that extends a straight line through the latest values.",
        "ewma" => "A baseline that averages the past values, and gives the latest most weight.",
        "climatology" => "A baseline that takes the mean of the last 24 values.",
        "frequency" => "A baseline that goes by how often such events came before the cutoff.",
        "momentum" => "A baseline that goes by how often such events came just before the cutoff.",
        _ => "A baseline that a fixed rule gives.",
    }
}

/// How the loss on one question is worked out.
pub(super) fn loss(rule: Rule) -> &'static str {
    match rule {
        Rule::Brier | Rule::MarketBrier => {
            "the Brier score, which is the squared error of a probability"
        }
        Rule::Crps | Rule::SsaCrps | Rule::Hub(Output::Sample) => {
            "the CRPS, which is how far a forecast's range is from the answer"
        }
        Rule::Energy => {
            "the energy score, which is how far a forecast is from all the values at once"
        }
        Rule::RankOverlap { .. } => {
            "how little a list overlaps the true one, the top counting most"
        }
        Rule::Kendall => "the share of pairs that a list has in the wrong order",
        Rule::AbsoluteError | Rule::Hub(Output::Median) => "the distance from the answer",
        Rule::DayMiss { .. } => {
            "the share of the days in its period that are as near to the answer"
        }
        Rule::DayError { .. } | Rule::DaysOff => "how many days a date is off",
        Rule::Hub(Output::Quantile) => {
            "the weighted interval score, which is how far a forecast's intervals are from the answer"
        }
        Rule::Hub(Output::Mean) => "the squared distance from the answer",
        Rule::Hub(Output::Pmf) => "minus the logarithm of the probability given to the answer",
        Rule::Hub(Output::Cdf) => "the ranked probability score, in which a near miss costs less",
    }
}

/// Each step that the timelines of these questions have.
pub(super) fn steps<'a>(
    cases: impl IntoIterator<Item = &'a Case>,
) -> Vec<(&'static str, &'static str)> {
    let events = cases.into_iter().flat_map(|case| &case.timeline).map(|(_, event)| *event);
    events.collect::<BTreeSet<_>>().into_iter().map(step).collect()
}

/// A step's name, and what happened at it.
pub(super) fn step(event: Event) -> (&'static str, &'static str) {
    match event {
        Event::Freeze => ("question asked", "Its text and rules were fixed."),
        Event::Lock => ("entries close", "No forecast counts that comes later."),
        Event::Manifest => ("forecasts listed", "The operator listed the forecasts that count."),
        Event::Anchor => (
            "timestamped",
            "An outside clock, such as Bitcoin's, shows that the forecasts existed by then. That \
             must be before the answer is due or seen, which is shaded.",
        ),
        Event::Opening => {
            ("forecasts can open", "Until then they are encrypted, and nobody can read them.")
        }
        Event::Release => ("answer due", "When the question says that its answer comes out."),
        Event::FirstSighting => ("answer seen", "When the answer was first on record."),
        Event::Revision => {
            ("answer revised", "The source changed its value, which changes no score.")
        }
    }
}
