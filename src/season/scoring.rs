//! A native question as evidence: its forecasts, the entrants derived from them, and its weight.

use std::sync::Arc;

use super::QuestionState;
use crate::{
    board::{Field, Name, Style, Team, Weight},
    evidence::{Case, Entry, Role},
    model::{Answer, Date, Distribution, Forecast, Id, Number, Shape, time::HOUR},
    record::{Oracle, Question, Rules},
    score::{
        Rule,
        baseline::{Baseline, Spread},
        binary, crowd, temporal,
    },
};

/// Every entrant that can be derived. No real one may take these names.
pub(crate) const DERIVED: [&str; 9] = [
    "persistence",
    "trend",
    "ewma",
    "climatology",
    "crowd",
    "ensemble",
    "hybrid",
    "frequency",
    "momentum",
];
pub(crate) const PENALTY: &str = "last-v1";
pub(crate) const SKIP: &str = "skip-v1";
pub(crate) const IMPUTE: &str = "impute-v1";

/// Says which of the rules this build lacks, if any.
pub(crate) fn unknown_rule(rules: &Rules) -> Option<String> {
    let any_day = Some(Date(chrono::NaiveDate::default()));
    let losses = rules.losses.values().filter(|name| Rule::named(name, any_day).is_none());
    let unknown = losses
        .chain(rules.derived.iter().filter(|name| !DERIVED.contains(&name.as_str())))
        .chain(Some(&rules.board).filter(|name| Style::named(name).is_none()))
        .chain(Some(&rules.penalty).filter(|name| *name != PENALTY))
        .chain(Some(&rules.missing).filter(|name| *name != SKIP && *name != IMPUTE))
        .next();
    unknown.map(|name| format!("this build has no rule \"{name}\""))
}

pub(crate) fn rule(rules: &Rules, question: &Question) -> Option<Rule> {
    Rule::named(rules.losses.get(question.shape.name())?, cutoff(question))
}

pub(crate) fn field(rules: &Rules) -> Field {
    let names = |ids: &[Id]| ids.iter().map(Id::name).collect::<Vec<_>>();
    let team = |(id, members): (&Id, &Vec<Id>)| Team {
        name: id.name(),
        members: names(members),
        by_priority: true,
    };
    // Without latecomers the roster is enforced at the door, so everybody with a score is on it.
    let roster = rules.roster.as_ref().filter(|_| rules.latecomers).map(|roster| {
        let on_board = |id| rules.team_of(id).map_or(id, |(team, _)| team).name();
        roster.iter().map(on_board).chain(DERIVED.map(Name::from)).collect()
    });
    Field {
        teams: rules.teams.iter().map(team).collect(),
        roster,
        excluded: names(&rules.test_accounts).into_iter().collect(),
    }
}

/// Brings a question into the form that is scored. `entries` are its counted submissions.
pub(crate) fn case(
    state: &QuestionState,
    rules: &Rules,
    answer: Option<Answer>,
    mut entries: Vec<Entry>,
) -> Case {
    let (question, field) = (&state.question, field(rules));
    let rule = rule(rules, question).filter(|_| unknown_rule(rules).is_none());
    for entry in entries.iter_mut().filter(|entry| field.excluded.contains(&entry.entrant)) {
        entry.role = Role::Unscored;
    }
    if question.normalise.is_some() {
        for entry in &mut entries {
            entry.forecast = entry.forecast.take().map(|forecast| question.normalised(forecast));
        }
    }
    let answered = |name: &Name| entries.iter().any(|entry| entry.entrant == *name);
    // A latecomer is in no pool, since it must not move the season's board.
    let speakers = entries.iter().filter(|entry| {
        field.speaks(&entry.entrant, answered).unwrap_or(false)
            && field.is_on_roster(&entry.entrant)
    });
    let members: Vec<&Forecast> = speakers.filter_map(|entry| entry.forecast.as_ref()).collect();
    let price = state.price.map(|price| Forecast::Probability(price.value));
    let derive = |name: &String| {
        Some(Entry::new(name.as_str(), Role::Derived, Some(derived(name, state, &members)?)))
    };
    let mut added: Vec<Entry> = rules.derived.iter().filter_map(derive).collect();
    if let (IMPUTE, Some(roster)) = (rules.missing.as_str(), &rules.roster) {
        for id in roster {
            let accounts = rules.teams.get(id).map_or(std::slice::from_ref(id), Vec::as_slice);
            let mut counting = accounts.iter().filter(|id| !rules.test_accounts.contains(id));
            if let Some(first) =
                counting.clone().next().filter(|_| !counting.any(|id| answered(&id.name())))
            {
                let default = default_forecast(question, answer.as_ref());
                added.extend(default.map(|forecast| Entry {
                    imputed: true,
                    ..Entry::new(first.name(), Role::Entrant, Some(forecast))
                }));
            }
        }
    }
    entries.extend(added);
    entries.sort_by(|a, b| a.entrant.cmp(&b.entrant));
    entries.dedup_by(|a, b| a.entrant == b.entrant);
    Case {
        text: question.text.clone(),
        tags: question.tags.clone().into_iter().chain(price_age(state)).collect(),
        lock: Some(question.lock),
        release: Some(question.release),
        resolved: state.resolution.as_ref().map(|(mark, _)| mark.time),
        rule,
        precision: Some(rules.precision),
        weight: weight(state, rule, answer.as_ref()),
        field: Arc::new(field),
        answer,
        reference: price.or_else(|| baseline(Baseline::Persistence, question)),
        entries,
        ..Case::new(&*question.id, &*question.season, question.shape.clone())
    }
}

/// A tag by which a board can be split, since a stale price flatters whoever reads the news.
fn price_age(state: &QuestionState) -> Option<(String, String)> {
    state.question.price.as_ref().and(state.manifest)?;
    let band = match state.price.map(|price| state.question.lock.since(price.taken)) {
        Some(age) if age <= HOUR => "0-1h",
        Some(age) if age <= 6 * HOUR => "1-6h",
        Some(age) if age <= 24 * HOUR => "6-24h",
        Some(_) => "over-24h",
        None => "unpriced",
    };
    Some(("price_age".into(), band.into()))
}

pub(super) fn weight(state: &QuestionState, rule: Option<Rule>, answer: Option<&Answer>) -> Weight {
    let (Some(setting), Oracle::Key { cutoff, window_days, .. }) =
        (&state.setting, &state.question.oracle)
    else {
        return Weight::default();
    };
    let pool = setting.pool.clone();
    match (answer, window_days) {
        (Some(Answer::Date(date)), _) => {
            let day = date.since(*cutoff);
            let par =
                temporal::midpoint(day).filter(|_| matches!(rule, Some(Rule::DayError { .. })));
            Weight {
                pool,
                weight: temporal::date_weight(day),
                par: par.map_or(0.0, |middle| (day as f64 - middle).abs()),
            }
        }
        (_, window) => {
            let day = setting.date.map_or(0, |date| date.since(*cutoff));
            Weight {
                pool,
                weight: temporal::probability_weight(window.unwrap_or(0).into(), day),
                par: 0.0,
            }
        }
    }
}

fn derived(name: &str, state: &QuestionState, members: &[&Forecast]) -> Option<Forecast> {
    let (question, binary) = (&state.question, state.question.shape == Shape::Binary);
    let probability = |p: f64| Number::new(p).map(Forecast::Probability);
    match name {
        "crowd" if binary => probability(state.price?.value.get()),
        "crowd" => crowd::pool(&question.shape, members, None),
        "ensemble" if binary => crowd::pool(&question.shape, members, None),
        "hybrid" => probability(binary::hybrid(
            state.price?.value.get(),
            &crowd::probabilities(members),
            0.8,
        )),
        "frequency" | "momentum" if binary => {
            let Oracle::Key { cutoff, window_days, .. } = question.oracle else { return None };
            let rule = if name == "frequency" { temporal::frequency } else { temporal::momentum };
            probability(rule(&state.setting.as_ref()?.context, cutoff, window_days?.into()))
        }
        _ => {
            baseline(Baseline::ALL.into_iter().find(|baseline| baseline.name() == name)?, question)
        }
    }
}

fn baseline(baseline: Baseline, question: &Question) -> Option<Forecast> {
    let (points, persistent) =
        (&question.history.as_ref()?.points, baseline == Baseline::Persistence);
    let target = question.feed().and_then(|feed| feed.period.as_ref()?.parse().ok());
    let target = target.unwrap_or(question.release.date());
    let of_cell = |cell: Option<&String>| -> Option<Distribution> {
        let value = |answer: &Answer| match answer {
            Answer::Number(number) => Some(number.get()),
            Answer::Profile(cells) => cells.get(cell?).map(|number| number.get()),
            _ => None,
        };
        let series: Vec<_> =
            points.iter().filter_map(|(date, answer)| Some((*date, value(answer)?))).collect();
        baseline.forecast(&series, target, Spread::Scaled)
    };
    match &question.shape {
        Shape::Number => of_cell(None).map(Forecast::Number),
        Shape::Profile(cells) if persistent => {
            let cells = cells.iter().map(|cell| Some((cell.clone(), of_cell(Some(cell))?)));
            cells.collect::<Option<_>>().map(Forecast::Profile)
        }
        Shape::Ranking { .. } if persistent => {
            match super::resolve::read(question, &points.last()?.1) {
                crate::record::Outcome::Answer(Answer::Ranking(items)) => {
                    Some(Forecast::Ranking(items))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// What stands in for a missing answer: an even chance, or the middle of the answer's bucket.
fn default_forecast(question: &Question, answer: Option<&Answer>) -> Option<Forecast> {
    match answer? {
        Answer::Binary(_) => Number::new(0.5).map(Forecast::Probability),
        Answer::Date(date) => {
            let cutoff = cutoff(question)?;
            let middle = temporal::midpoint(date.since(cutoff))?;
            Some(Forecast::Date(cutoff.plus(middle.round_ties_even() as i64)))
        }
        _ => None,
    }
}

/// The day from which a date question counts.
fn cutoff(question: &Question) -> Option<Date> {
    match question.oracle {
        Oracle::Key { cutoff, .. } => Some(cutoff),
        Oracle::Hand { .. } => Some(question.lock.date()),
        Oracle::Source(_) | Oracle::Panel => None,
    }
}
