//! SocietyBench's released answers, against its leaderboard.

pub(super) mod files;

use std::collections::{BTreeMap, BTreeSet};

use self::files::{CONTEXT, EDITIONS, Leaderboard, Place, Point, Question};
use super::unsigned::{Arena, board, compare_cell, unreadable};
use crate::{
    arenas::{FileError, Tree},
    board::{Board, Name, Pool, Style, Weight},
    evidence::{Case, Code, Entry, Role},
    grade::scored::{Cell, Digits},
    input::json::Value,
    inquiry::{Missing, Options, Report, Temporal},
    model::{Date, Forecast, Number, Shape},
    score::{Rule, temporal},
};

pub(crate) const TITLE: &str = "SocietyBench";
/// The prediction points of one edition of an event.
const POINTS: usize = 25;
const AXES: [&str; 2] = ["calibration", "temporal"];
/// Questions times systems, which imputation fills. A question itself weighs as much as ten.
const MAX_ANSWERS: usize = 1_500_000;

struct Release<'a> {
    points: Vec<(Place<'a>, Point)>,
    systems: BTreeSet<Name>,
    context: Value,
}

pub(super) fn audit(
    tree: &Tree,
    options: &Options,
    report: &mut Report,
) -> Result<Arena, FileError> {
    let (mut points, mut errors, mut systems, mut size) =
        (Vec::new(), Vec::new(), BTreeSet::new(), 0);
    for (place, path) in tree.paths("").filter_map(|path| Some((files::place(path)?, path))) {
        let Ok(point) = files::point(tree, path).map_err(|error| errors.push(error)) else {
            continue;
        };
        for question in &point.questions {
            systems.extend(question.forecasts.keys().cloned());
            for (system, _) in question.forecasts.iter().filter(|(_, given)| given.is_none()) {
                let note =
                    Code::ForecastVoid.note("it is no probability or date, and counts as missing");
                report.findings.add(note.on(&id(place, question)).by(system));
            }
        }
        size += point.questions.len();
        if size * (systems.len() + 10) > MAX_ANSWERS {
            return Err(FileError::new(path, "the release is past the limit of 1,500,000 answers"));
        }
        points.push((place, point));
    }
    let context = tree.json(CONTEXT).map_err(|error| errors.push(error)).ok().flatten();
    let published =
        files::leaderboard(tree).map_err(|error| errors.push(error)).unwrap_or_default();
    unreadable(errors, &mut report.findings);
    let release = Release { points, systems, context: context.unwrap_or(Value::Null) };
    // The leaderboard is held against its own rules, whichever the auditor wants to see.
    let mut cases = release.cases(Temporal::default(), Missing::default());
    let events: BTreeSet<&str> = release.points.iter().map(|(place, _)| place.event).collect();
    for event in events.into_iter().filter(|_| !published.is_empty()) {
        release.compare(event, &cases, &published, report);
    }
    if options.temporal.is_some() || options.missing.is_some() {
        cases.clear();
        cases = release
            .cases(options.temporal.unwrap_or_default(), options.missing.unwrap_or_default());
    }
    report.trust("that no system could recognise the disguised events, which had already happened");
    report.trust(
        "the leaderboard's averages over events, and its cells for events that are not here",
    );
    Ok(Arena::of(TITLE, Style::Calibration, cases))
}

impl Release<'_> {
    fn cases(&self, rule: Temporal, missing: Missing) -> Vec<Case> {
        let mut cases = Vec::new();
        for (place, point) in &self.points {
            let context = files::context(&self.context, *place);
            for question in &point.questions {
                let (mut case, default) = case(*place, point.cutoff, question, rule);
                for system in &self.systems {
                    let given = question.forecasts.get(system).cloned().flatten();
                    let imputed = given.is_none();
                    let default = || default.clone().filter(|_| missing == Missing::Impute);
                    let entry =
                        |f| Entry { imputed, ..Entry::new(system.clone(), Role::Entrant, Some(f)) };
                    case.entries.extend(given.or_else(default).map(entry));
                }
                if let Some((dates, window)) = context.as_ref().zip(question.window) {
                    let baselines = [
                        ("frequency", temporal::frequency(dates, point.cutoff, window)),
                        ("momentum", temporal::momentum(dates, point.cutoff, window)),
                    ];
                    let free =
                        baselines.into_iter().filter(|(name, _)| !self.systems.contains(*name));
                    case.entries.extend(
                        free.map(|(name, p)| Entry::new(name, Role::Derived, probability(p))),
                    );
                }
                case.score();
                cases.push(case);
            }
        }
        cases
    }

    /// The files do not name their event, so it is the published one that most of their cells fit.
    fn compare(&self, event: &str, cases: &[Case], published: &Leaderboard, report: &mut Report) {
        let derived =
            board(Style::Calibration, cases.iter().filter(|c| c.weight.pool.event == event));
        let full =
            |system: &str| derived.row(system).is_some_and(|row| row.answered == derived.questions);
        let fit = |name: &&String| {
            let cells = cells(name, published, &derived).filter(|cell| full(cell.entrant));
            cells.fold((0, 0), |(fit, all), cell| (fit + usize::from(cell.agrees()), all + 1))
        };
        let best = published.keys().max_by_key(fit).filter(|name| 2 * fit(name).0 > fit(name).1);
        let Some(name) = best else {
            let message = format!("no event of the leaderboard fits the released answers {event}");
            return report.findings.add(Code::LossUnchecked.unproven(message.trim_end()));
        };
        let points = |edition: &&str| {
            let here =
                self.points.iter().filter(|(p, _)| p.event == event && p.edition == *edition);
            here.map(|(place, _)| place.point).collect::<BTreeSet<_>>().len()
        };
        let partial = EDITIONS.iter().any(|edition| points(edition) != POINTS);
        let doubt = partial.then_some("the files are not 25 points in each of two editions");
        let mut short: BTreeMap<&str, String> = BTreeMap::new();
        for cell in cells(name, published, &derived) {
            if !full(cell.entrant) {
                let (column, published, derived) =
                    (cell.column, cell.published.value, cell.derived);
                let said = short.entry(cell.entrant).or_default();
                *said +=
                    &format!("; {column} is published as {published}, and they give {derived:.1}");
            } else {
                compare_cell(&cell, doubt, report);
            }
        }
        for system in published[name].keys().filter(|system| !full(system)) {
            let (answered, all) =
                (derived.row(system).map_or(0, |r| r.answered), derived.questions);
            let said = short.remove(system.as_str()).unwrap_or_default();
            let message = format!(
                "its {name} row does not follow from the released answers, {answered} of {all}{said}"
            );
            report.findings.add(Code::AnswersMissing.unproven(message).by(system));
        }
    }
}

fn cells<'a>(
    event: &'a str,
    published: &'a Leaderboard,
    derived: &'a Board,
) -> impl Iterator<Item = Cell<'a>> {
    published.get(event).into_iter().flatten().flat_map(move |(entrant, figures)| {
        AXES.into_iter().zip(*figures).filter_map(move |(column, published)| {
            Some(Cell {
                place: event,
                entrant,
                column,
                published,
                derived: derived.value(entrant, column)?,
                digits: Digits::Rounded,
            })
        })
    })
}

/// A question without its entries, and what stands in for a missing answer to it.
fn case(
    place: Place,
    cutoff: Date,
    question: &Question,
    rule: Temporal,
) -> (Case, Option<Forecast>) {
    let (day, middle) = (question.day, temporal::midpoint(question.day));
    let (shape, rule, weight, par) = match (question.window, rule) {
        (Some(window), _) => {
            (Shape::Binary, Rule::AbsoluteError, temporal::probability_weight(window, day), None)
        }
        (None, Temporal::DayMiss) => {
            (Shape::Date, Rule::DayMiss { cutoff }, temporal::date_weight(day), None)
        }
        (None, Temporal::DayError) => {
            (Shape::Date, Rule::DayError { cutoff }, temporal::date_weight(day), middle)
        }
    };
    let default = match question.window {
        Some(_) => probability(0.5),
        None => middle.map(|middle| Forecast::Date(cutoff.plus(middle.round_ties_even() as i64))),
    };
    let axis = AXES[usize::from(question.window.is_none())].into();
    let pool = Pool { axis, event: place.event.into(), edition: place.edition.into() };
    let horizon = question.window.or(temporal::bucket(day).map(|(_, last)| last));
    let tags = [
        ("edition", place.edition.into()),
        ("event", place.event.into()),
        ("point", place.point.into()),
        ("cutoff", cutoff.to_string()),
        ("horizon", horizon.map_or_else(String::new, |days| days.to_string())),
    ];
    let tags = tags.into_iter().filter(|tag| !tag.1.is_empty()).map(|(k, v)| (k.into(), v));
    let case = Case {
        text: question.text.clone(),
        tags: tags.chain(question.tags.clone()).collect(),
        // The two editions of a point ask the same questions, and all rest on one context.
        round: Some(format!("{}/{}", place.event, place.point).into()),
        lock: Some(cutoff.start()),
        rule: Some(rule),
        weight: Weight { pool, weight, par: par.map_or(0.0, |middle| (day as f64 - middle).abs()) },
        answer: Some(question.answer.clone()),
        ..Case::new(id(place, question), "", shape)
    };
    (case, default)
}

fn id(place: Place, question: &Question) -> String {
    let parts = [place.event, place.edition, place.point, &question.id];
    parts[usize::from(place.event.is_empty())..].join("/")
}

fn probability(p: f64) -> Option<Forecast> {
    Number::new(p).map(Forecast::Probability)
}
