//! A question's forecasts against its answer.

use super::{
    links::Context,
    scale::{Scale, brief},
    table::{Strip, Table},
};
use crate::{
    evidence::{Case, Entry, Event, Finding, Role},
    model::{Answer, Date, Distribution, Forecast, Grade, Number, Shape, forecast::HubForecast},
    score::crps,
    sheet::{Cell, Sheet},
};

pub(super) const MAX_ENTRIES: usize = 300;

/// How to read the tables of these questions.
pub(super) fn key<'a>(cases: impl IntoIterator<Item = &'a Case> + Clone) -> String {
    let any = |test: fn(&Case) -> bool| cases.clone().into_iter().any(test);
    let parts = [
        (
            any(|case| case.answer.is_some() && !matches!(case.shape, Shape::Ranking { .. })),
            "The upright line is the answer, and a dot is a forecast's middle.",
        ),
        (
            any(|case| case.shape == Shape::Number),
            "A bar holds 80%, and an arrow is off the scale.",
        ),
        (
            any(|case| matches!(case.shape, Shape::Ranking { .. })),
            "A tick marks a ranked item that is in the answer.",
        ),
        (
            any(|case| case.entries.iter().any(|entry| entry.role == Role::Derived)),
            "Rows in italics are computed, and nobody sent them in.",
        ),
    ];
    parts
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, part)| *part)
        .collect::<Vec<_>>()
        .join(" ")
}

/// At most so many entries, the best first.
pub(super) fn best(case: &Case, most: usize) -> Vec<&Entry> {
    let key = |entry: &Entry| loss(entry).unwrap_or(f64::INFINITY);
    let mut entries: Vec<&Entry> = case.entries.iter().collect();
    entries.sort_by(|a, b| key(a).total_cmp(&key(b)));
    entries.truncate(most);
    entries
}

/// A published loss stands in where none was derived.
pub(super) fn loss(entry: &Entry) -> Option<f64> {
    entry.loss.or(entry.published_loss)
}

pub(super) fn places(case: &Case) -> usize {
    case.precision.map_or(4, usize::from)
}

/// Whether one of a question's findings has failed, and is about this entrant.
pub(super) fn has_failed(entry: &Entry, findings: &[&Finding]) -> bool {
    let mut failed = findings.iter().take_while(|finding| finding.grade == Grade::Failed);
    failed.any(|finding| finding.entrant.as_deref() == Some(&entry.entrant))
}

pub(super) fn table(
    context: Context,
    case: &Case,
    entries: &[&Entry],
    findings: &[&Finding],
) -> Table {
    let shown = |value: Option<f64>| Cell::number(value, places(case));
    let differs = |entry: &Entry| {
        entry.published_loss.is_some()
            && shown(entry.loss).to_string() != shown(entry.published_loss).to_string()
    };
    let published = entries.iter().any(|entry| differs(entry));
    let header = ["entrant", "loss"].into_iter().chain(published.then_some("published"));
    let mut sheet = Sheet::new(header.chain(["forecast"]));
    for entry in entries {
        let mark = if has_failed(entry, findings) { "✕ " } else { "" };
        let name = format!("{mark}{}", context.label(&entry.entrant));
        let cells = [Cell::text(name), shown(entry.loss)].into_iter();
        let cells = cells.chain(published.then(|| shown(entry.published_loss)));
        sheet.rows.push(cells.chain([Cell::text(words(entry, case))]).collect());
    }
    let remarks = entries.iter().map(|entry| match entry.role {
        Role::Unscored => Some("not scored".into()),
        _ => entry.imputed.then(|| "a default".into()),
    });
    let classes = entries.iter().map(|entry| match entry.role {
        _ if has_failed(entry, findings) => "flagged",
        Role::Entrant => "",
        _ => "aside",
    });
    let strip = strip(case, entries);
    Table::new(if strip.is_some() { "forecasts" } else { "forecasts long" }, sheet)
        .classed(classes)
        .linked(0, entries.iter().map(|entry| context.entrant(&entry.entrant)))
        .remarked(0, remarks)
        .beside(strip)
}

/// An entry's forecast in brief, or why it is not shown.
pub(super) fn words(entry: &Entry, case: &Case) -> String {
    let Some(forecast) = &entry.forecast else {
        let is_sealed = case.timeline.iter().any(|(_, event)| *event == Event::Opening);
        let absent = if is_sealed { "not opened" } else { "not available" };
        return if entry.void { "void" } else { absent }.into();
    };
    let percent = |p: &Number| format!("{}%", brief(100.0 * p.get()));
    match (forecast, &case.answer) {
        (Forecast::Number(Distribution::Normal { mean, sd }), _) => {
            format!("{} ± {}", brief(mean.get()), brief(sd.get()))
        }
        (Forecast::Number(quantiles), _) => {
            let [low, middle, high] = spread(quantiles).map(brief);
            format!("{middle} ({low} to {high})")
        }
        (Forecast::Profile(cells), _) => {
            cells.values().map(|cell| brief(spread(cell)[1])).collect::<Vec<_>>().join(", ")
        }
        (Forecast::Probability(p), _) => percent(p),
        (Forecast::Hub(HubForecast::Masses { masses, .. }), _) => {
            let masses = masses.iter().map(|(name, p)| format!("{name} {}", percent(p)));
            masses.collect::<Vec<_>>().join(", ")
        }
        (Forecast::Ranking(given), Some(Answer::Ranking(truth))) => {
            let tick = |item| if truth.contains(item) { "✓\u{a0}" } else { "" };
            given.iter().map(|item| format!("{}{item}", tick(item))).collect::<Vec<_>>().join(", ")
        }
        _ => forecast.to_string(),
    }
}

/// The 10%, 50% and 90% quantiles.
fn spread(distribution: &Distribution) -> [f64; 3] {
    [0.1, 0.5, 0.9].map(|level| crps::quantile(distribution, level))
}

/// Forecasts that lie on one axis, against the answer.
fn strip(case: &Case, entries: &[&Entry]) -> Option<Strip> {
    let day = |date: &Date| date.since(Date(Default::default())) as f64;
    let place = |entry: &&Entry| match entry.forecast.as_ref()? {
        Forecast::Number(distribution) => Some(spread(distribution)),
        Forecast::Probability(x) | Forecast::Hub(HubForecast::Point(x)) => Some([x.get(); 3]),
        Forecast::Date(date) => Some([day(date); 3]),
        _ => None,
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
        _ => Scale::around(places.iter().flatten().flatten().copied().collect(), answer),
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
        if low < high && low < scale.high && high > scale.low {
            strip.span("faint", row, scale, [low, high]);
        }
        strip.dot("dot", row, scale, middle);
    }
    Some(strip)
}

/// A resolved profile's cells, each with how far every forecast's median was from the answer.
pub(super) fn cells(case: &Case, entries: &[&Entry]) -> Option<Table> {
    let Some(Answer::Profile(answers)) = &case.answer else { return None };
    let scored = || entries.iter().filter(|entry| entry.role != Role::Unscored);
    let (mut sheet, mut misses) = (Sheet::new(["cell", "answer"]), Vec::new());
    for (row, (name, answer)) in answers.iter().enumerate() {
        sheet.rows.push(vec![Cell::text(name), Cell::text(brief(answer.get()))]);
        for entry in scored() {
            let Some(Forecast::Profile(cells)) = &entry.forecast else { continue };
            misses.extend(cells.get(name).map(|cell| (row, spread(cell)[1] - answer.get())));
        }
    }
    let scale = Scale::around(misses.iter().map(|(_, miss)| *miss).collect(), Some(0.0));
    let mut strip = Strip::new(1, "miss", [scale.low, scale.high].map(brief));
    strip.rule(0..answers.len(), scale, 0.0);
    misses.into_iter().for_each(|(row, miss)| strip.dot("speck", row, scale, miss));
    Some(Table::new("cells", sheet).beside(Some(strip)))
}
