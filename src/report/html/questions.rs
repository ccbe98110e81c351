//! Each question: its text, its forecasts against the answer, and its timeline.

use std::{cmp::Reverse, collections::BTreeMap};

use askama::Template;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    Html, Room,
    scale::{Scale, brief},
    sign,
    table::{Strip, Table},
    timeline,
};
use crate::{
    audit::Report,
    evidence::{Case, Code, Entry, Finding, Role},
    model::{Answer, Date, Distribution, Forecast, Grade, Shape, text::excerpt},
    report::sheet::{Cell, Sheet},
};

/// So few that their lines always fit, however long their texts.
const MAX_LISTED: usize = 2_500;
const MAX_ENTRIES: usize = 300;
/// The standard deviations on each side of a normal's mean that hold 80% of it.
const Z_80: f64 = 1.281_551_565_544_6;

pub(super) struct Questions {
    pub(super) lines: Vec<Html>,
    pub(super) detailed: usize,
}

#[derive(Template)]
#[template(path = "question.html")]
struct Line<'a> {
    case: &'a Case,
    /// The gravest finding, if it is worse than somebody's word.
    flag: Option<Grade>,
    detail: Option<Detail<'a>>,
}

struct Detail<'a> {
    /// How many findings there are of each grade and cause.
    causes: BTreeMap<(Grade, Code), usize>,
    season: Option<&'a str>,
    cells: Option<Table>,
    forecasts: Table,
    timeline: Option<Table>,
}

/// The questions that the page lists, those with the gravest findings first and then the newest.
pub(super) fn listed(report: &Report) -> Vec<&Case> {
    let findings = by_question(report);
    let mut cases: Vec<&Case> = report.cases.iter().rev().collect();
    cases.sort_by_cached_key(|case| flag(findings.get(&*case.id)).unwrap_or(Grade::Proven));
    cases.truncate(MAX_LISTED);
    cases
}

/// Every listed question gets a line, and then as many as fit get their detail.
pub(super) fn of(report: &Report, listed: &[&Case], room: &mut Room) -> askama::Result<Questions> {
    let findings = by_question(report);
    let line = |case, detail| Line { case, flag: flag(findings.get(&*case.id)), detail };
    let mut lines = room.fill(listed.iter().map(|case| line(*case, None)))?;
    let mut detailed = 0;
    for (case, short) in listed.iter().zip(&mut lines) {
        let mut causes = BTreeMap::new();
        for finding in findings.get(&*case.id).into_iter().flatten() {
            *causes.entry((finding.grade, finding.code)).or_default() += 1;
        }
        let season = (report.seasons.len() > 1).then_some(case.season.as_str());
        let (cells, forecasts, timeline) = (cells(case), forecasts(case), timeline::table(case));
        let detail = Detail { causes, season, cells, forecasts, timeline };
        if !room.swap(short, &line(*case, Some(detail)))? {
            break;
        }
        detailed += 1;
    }
    let mut placed: Vec<_> = listed.iter().zip(lines).collect();
    placed.sort_by_key(|(case, _)| (Reverse(case.counted_at()), &case.id));
    Ok(Questions { lines: placed.into_iter().map(|(_, line)| line).collect(), detailed })
}

/// The element id of a question, which stays the same from one report to the next.
pub(super) fn anchor(id: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    format!("q-{}", utf8_percent_encode(&excerpt(id, 120), ESCAPED))
}

fn by_question(report: &Report) -> BTreeMap<&str, Vec<&Finding>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for finding in &report.findings.list {
        finding.question.iter().for_each(|id| found.entry(id.as_str()).or_default().push(finding));
    }
    found
}

fn flag(findings: Option<&Vec<&Finding>>) -> Option<Grade> {
    findings?.iter().map(|finding| finding.grade).min().filter(|grade| *grade < Grade::Attested)
}

/// The forecasts, best first.
fn forecasts(case: &Case) -> Table {
    let loss = |entry: &Entry| entry.loss.or(entry.published_loss).unwrap_or(f64::INFINITY);
    let mut entries: Vec<&Entry> = case.entries.iter().collect();
    entries.sort_by(|a, b| loss(a).total_cmp(&loss(b)));
    entries.truncate(MAX_ENTRIES);
    let places = case.precision.map_or(4, usize::from);
    let shown = |value: Option<f64>| Cell::number(value, places);
    let differs = |entry: &Entry| {
        entry.published_loss.is_some()
            && shown(entry.loss).to_string() != shown(entry.published_loss).to_string()
    };
    let published = entries.iter().any(|entry| differs(entry));
    let header = ["entrant", "forecast", "loss"].into_iter();
    let mut sheet = Sheet::new(header.chain(published.then_some("published")));
    for entry in &entries {
        let absent = if entry.void { "void" } else { "sealed or absent" };
        let forecast = entry.forecast.as_ref().map_or(absent.into(), words);
        let unscored = if entry.role == Role::Unscored { " (not scored)" } else { "" };
        let name = excerpt(&entry.entrant, 80) + unscored;
        let cells = [Cell::text(name), Cell::text(forecast), shown(entry.loss)].into_iter();
        sheet.rows.push(cells.chain(published.then(|| shown(entry.published_loss))).collect());
    }
    let classes =
        entries.iter().map(|entry| if entry.role == Role::Entrant { "" } else { "aside" });
    let strip = strip(case, &entries);
    Table::new(if strip.is_some() { "forecasts" } else { "forecasts long" }, sheet)
        .classed(classes)
        .beside(strip)
}

fn words(forecast: &Forecast) -> String {
    let short = |distribution: &Distribution| match distribution {
        Distribution::Normal { mean, sd } => format!("{} ± {}", brief(mean.get()), brief(sd.get())),
        Distribution::Quantiles(_) => {
            let [low, middle, high] = spread(distribution).map(brief);
            format!("{middle} ({low} to {high})")
        }
    };
    match forecast {
        Forecast::Number(distribution) => short(distribution),
        Forecast::Profile(cells) => cells.values().map(short).collect::<Vec<_>>().join("; "),
        Forecast::Probability(p) => format!("{}%", brief(100.0 * p.get())),
        Forecast::Ranking(_) | Forecast::Date(_) => forecast.to_string(),
    }
}

/// The 10%, 50% and 90% quantiles.
fn spread(distribution: &Distribution) -> [f64; 3] {
    match distribution {
        Distribution::Normal { mean, sd } => [-Z_80, 0.0, Z_80].map(|z| mean.get() + z * sd.get()),
        Distribution::Quantiles(quantiles) => [0.1, 0.5, 0.9].map(|level| quantiles.at(level)),
    }
}

/// Forecasts that lie on one axis, against the answer.
fn strip(case: &Case, entries: &[&Entry]) -> Option<Strip> {
    let day = |date: &Date| date.since(Date(Default::default())) as f64;
    let place = |entry: &&Entry| match entry.forecast.as_ref()? {
        Forecast::Number(distribution) => Some(spread(distribution)),
        Forecast::Probability(p) => Some([p.get(); 3]),
        Forecast::Date(date) => Some([day(date); 3]),
        Forecast::Profile(_) | Forecast::Ranking(_) => None,
    };
    let places: Vec<Option<[f64; 3]>> = entries.iter().map(place).collect();
    let answer = match &case.answer {
        Some(Answer::Number(number)) => Some(number.get()),
        Some(Answer::Binary(yes)) => Some(f64::from(*yes)),
        Some(Answer::Date(date)) => Some(day(date)),
        _ => None,
    };
    places.iter().flatten().next()?;
    let scale = match case.shape {
        Shape::Binary => Scale::over([0.0, 1.0]),
        _ => around(places.iter().flatten().flatten().copied().collect(), answer),
    };
    let ends = [scale.low, scale.high].map(|end| match case.shape {
        Shape::Binary => if end > 0.5 { "yes" } else { "no" }.into(),
        Shape::Date => Date(Default::default()).plus(end as i64).to_string(),
        _ => brief(end),
    });
    let mut strip = Strip::new(1, "", ends);
    answer.into_iter().for_each(|answer| strip.rule(0..entries.len(), scale, answer));
    for (row, place) in places.into_iter().enumerate() {
        let Some([low, middle, high]) = place else { continue };
        if low < high {
            strip.span("faint", row, scale, [low, high]);
        }
        if (scale.low..=scale.high).contains(&middle) {
            strip.dot("dot", row, scale, middle);
        }
    }
    Some(strip)
}

/// A range with the answer and the bulk of the values, so that one wild forecast does not squeeze
/// the others into a point.
fn around(mut values: Vec<f64>, answer: Option<f64>) -> Scale {
    values.sort_by(f64::total_cmp);
    let tenth = values.len() / 10;
    let bulk = values.iter().skip(tenth).take(values.len() - 2 * tenth).copied();
    let Scale { low, high } = Scale::over(bulk.chain(answer));
    let near = |value: &f64| (2.0 * low - high..=2.0 * high - low).contains(value);
    Scale::over(values.into_iter().filter(near).chain(answer))
}

/// A profile's cells, each with every forecast's median against the answer.
fn cells(case: &Case) -> Option<Table> {
    let Shape::Profile(names) = &case.shape else { return None };
    // The order in which `words` gives a forecast's cells.
    let mut names: Vec<&String> = names.iter().collect();
    names.sort();
    let answer = |name: &String| match &case.answer {
        Some(Answer::Profile(cells)) => cells.get(name).map(|number| number.get()),
        _ => None,
    };
    let medians = |name: &String| -> Vec<f64> {
        let median = |entry: &Entry| match &entry.forecast {
            Some(Forecast::Profile(cells)) => cells.get(name).map(|cell| spread(cell)[1]),
            _ => None,
        };
        case.entries.iter().take(MAX_ENTRIES).filter_map(median).collect()
    };
    let scale = Scale::over(names.iter().flat_map(|n| medians(n).into_iter().chain(answer(n))));
    let mut sheet = Sheet::new(["cell", "answer"]);
    let mut strip = Strip::new(1, "", [scale.low, scale.high].map(brief));
    for (row, name) in names.into_iter().enumerate() {
        sheet.rows.push(vec![Cell::text(name), Cell::maybe(answer(name).map(brief))]);
        medians(name).into_iter().for_each(|median| strip.dot("speck", row, scale, median));
        answer(name).into_iter().for_each(|answer| strip.rule(row..row + 1, scale, answer));
    }
    Some(Table::new("cells", sheet).beside(Some(strip)))
}

impl Line<'_> {
    fn outcome(&self) -> String {
        match (&self.case.annulled, &self.case.answer) {
            (Some(_), _) => "annulled".into(),
            (None, None) => "no answer yet".into(),
            (None, Some(Answer::Profile(cells))) => format!("{} values", cells.len()),
            (None, Some(answer)) => excerpt(&answer.to_string(), 24),
        }
    }
}
