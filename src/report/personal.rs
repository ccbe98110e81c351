//! A personal record: each item with its outcome and loss, and what they add up to.

use serde_json::{Value, json};

use super::{scores::in_full, tables};
use crate::{
    analysis::{
        self, Kind, Settings,
        means::{self, Mean},
        view::View,
    },
    audit::Report,
    inquiry::{Item, Stage},
    model::{
        Grade,
        text::{count, excerpt, one_line},
    },
    record::Outcome,
    sheet::{Cell, Format, Sheet},
};

/// For programs a name and a source have columns of their own, and nothing is cut short.
pub(crate) fn items(items: &[Item], format: Format) -> Sheet {
    let is_table = format == Format::Table;
    let header = "record question forecast outcome loss state release existed_by timing";
    let more = ["revealed", "source", "period"].into_iter().filter(|_| !is_table);
    let mut sheet = Sheet::new(header.split(' ').chain(more));
    let short = |cell: Cell| match cell {
        Cell::Text(text) | Cell::Structured(text, _) if is_table => {
            Cell::Text(excerpt(&one_line(&text), 70))
        }
        cell => cell,
    };
    for item in items {
        let forecast = match (&item.forecast, &item.name, &item.text) {
            (Some(forecast), ..) => Cell::Structured(forecast.to_string(), in_full(forecast)),
            (None, Some(name), Some(text)) if is_table => Cell::text(format!("{name}: {text}")),
            (None, name, _) => Cell::maybe(name.as_ref().filter(|_| is_table)),
        };
        let outcome = match (&item.outcome, &item.feed) {
            (Some(outcome), Some(feed)) if is_table => {
                Cell::text(format!("{outcome}, from {}", feed.source))
            }
            (Some(Outcome::Answer(answer)), _) if !is_table => tables::value(answer),
            (outcome, _) => Cell::maybe(outcome.as_ref()),
        };
        let mut row = vec![
            Cell::count(item.record),
            short(Cell::maybe(item.question.as_ref())),
            short(forecast),
            short(outcome),
            Cell::number(item.loss, 4),
            Cell::text(item.stage.name()),
            Cell::maybe(item.release),
            Cell::maybe(item.existed_by.as_ref().map(|bound| bound.time)),
            Cell::text(item.timely.map_or("not claimed".into(), |grade| grade.to_string())),
        ];
        if !is_table {
            let feed = item.feed.as_ref();
            row.push(Cell::maybe(item.name.as_ref()));
            row.push(Cell::maybe(feed.map(|feed| &feed.source)));
            row.push(Cell::maybe(feed.and_then(|feed| feed.period.as_ref())));
        }
        sheet.rows.push(row);
    }
    sheet
}

/// The items, and below them their calibration.
pub(super) fn text(report: &Report) -> Vec<String> {
    if report.items.is_empty() {
        return Vec::new();
    }
    let mut parts =
        vec![format!("\n{}", items(&report.items, Format::Table).render(Format::Table))];
    let Some(all) = calibration(report) else { return parts };
    for (about, columns) in [
        ("it came true, for each range of probability", "from to mean_forecast observed n"),
        ("the answer fell within each central interval", "interval observed n"),
    ] {
        let mut sheet = Sheet::new(columns.split(' '));
        let place = |name| all.header.iter().position(|each| each == name);
        let places: Option<Vec<usize>> = sheet.header.iter().map(place).collect();
        let cells = |row: &Vec<Cell>| -> Option<Vec<Cell>> {
            let filled =
                |place: &usize| row.get(*place).filter(|cell| **cell != Cell::Empty).cloned();
            places.as_ref()?.iter().map(filled).collect()
        };
        sheet.rows = all.rows.iter().filter_map(cells).collect();
        if !sheet.rows.is_empty() {
            parts.push(format!("Calibration: how often {about}\n{}", sheet.render(Format::Table)));
        }
    }
    parts
}

/// `null` for a ledger with no item.
pub(super) fn json(report: &Report) -> Value {
    if !report.is_personal() {
        return Value::Null;
    }
    let means = means::of(&report.cases).into_iter().map(|each| {
        json!({
            "loss": each.loss.column().0, "mean": each.mean, "mean_of_scored": each.of_scored,
            "scored": each.scored, "overdue": each.overdue, "withdrawn": each.withdrawn,
            "mean_with_withdrawn": each.with_withdrawn,
        })
    });
    let states = Stage::ALL.map(|stage| (stage.name(), at(report, stage)));
    json!({
        "means": means.collect::<Value>(),
        "states": states.into_iter().collect::<Value>(),
        "calibration": calibration(report).map_or(json!([]), |sheet| sheet.json()),
    })
}

/// How many items have come how far.
pub(super) fn progress(report: &Report) -> String {
    let words = [
        (Stage::Scored, "scored"),
        (Stage::Sealed, "still sealed"),
        (Stage::Overdue, "overdue"),
        (Stage::Revealed, "revealed with no outcome"),
        (Stage::Unscored, "resolved with no score"),
        (Stage::Annulled, "annulled"),
        (Stage::Replaced, "replaced by a later one"),
    ];
    let counts = words.into_iter().map(|(stage, words)| (stage, at(report, stage), words));
    let counts = counts.filter(|(stage, n, _)| *n > 0 || *stage == Stage::Sealed);
    let counts: Vec<String> = counts.map(|(_, n, words)| format!("{n} {words}")).collect();
    format!("Of {}: {}.", count(report.items.len(), "item"), counts.join(", "))
}

/// The mean loss of each kind, and what it cannot be taken for.
pub(super) fn score(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    for each in means::of(&report.cases) {
        let title = each.loss.title();
        let places = each.loss.column().1;
        let all = count(each.scored + each.overdue, "forecast");
        let overdue = each.overdue;
        let mut sentence = match each.mean {
            Some(mean) if overdue == 0 => {
                format!("The mean {title} is {mean:.places$}, over {all}.")
            }
            Some(mean) => format!(
                "The mean {title} is {mean:.places$}, over {all}, with {overdue} overdue and counted \
                 as the worst, 1."
            ),
            None if overdue == 0 => format!("There is no mean {title} yet."),
            None => format!(
                "There is no mean {title}, with {overdue} of {all} overdue: such a loss has no limit."
            ),
        };
        if let Some(mean) = each.of_scored.filter(|_| overdue > 0) {
            sentence += &format!(" The scored ones alone give {mean:.places$}.");
        }
        sentences.push(sentence);
        sentences.extend(withdrawn(&each));
    }
    let is_doubtful =
        |item: &&Item| item.stage == Stage::Scored && item.timely < Some(Grade::Attested);
    if let doubtful @ 1.. = report.items.iter().filter(is_doubtful).count() {
        sentences.push(format!(
            "That includes {} not shown to have come before the answer.",
            count(doubtful, "forecast")
        ));
    }
    sentences
}

/// What the mean could have been if its author had withdrawn nothing.
pub(super) fn withdrawn(kind: &Mean) -> Option<String> {
    let (title, places) = (kind.loss.title(), kind.loss.column().1);
    let could = match kind.with_withdrawn {
        Some(mean) => format!("up to {mean:.places$}"),
        None => "anything".into(),
    };
    let forecasts = count(kind.withdrawn, "forecast");
    (kind.withdrawn > 0).then(|| {
        format!("With the {forecasts} that its author withdrew, the mean {title} could be {could}.")
    })
}

fn at(report: &Report, stage: Stage) -> usize {
    report.items.iter().filter(|item| item.stage == stage).count()
}

fn calibration(report: &Report) -> Option<Sheet> {
    let selection = report.select(&View::default()).ok().filter(|_| report.is_personal())?;
    analysis::run(Kind::Calibration, &selection, &Settings::default()).ok()
}
