//! Every score as a sheet, with or without what it is a score of.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::tables::value;
use crate::{
    evidence::{Case, Entry, Role},
    model::{Distribution, Forecast, forecast::HubForecast, number::decimal, text::one_line},
    sheet::{Cell, Format, Sheet},
};

const COLUMNS: [&str; 5] = ["question", "entrant", "loss", "skill", "published_loss"];
const DETAILS: [&str; 3] = ["forecast", "answer", "revised_answer"];

/// The further columns of `scores --details`.
pub(crate) struct Details {
    tags: Vec<String>,
    has_notes: bool,
    format: Format,
}

impl Details {
    pub(crate) fn new<'a>(cases: impl IntoIterator<Item = &'a Case>, format: Format) -> Self {
        let cases: Vec<&Case> = cases.into_iter().collect();
        let tags: BTreeSet<&String> = cases.iter().flat_map(|case| case.tags.keys()).collect();
        let has_notes =
            cases.iter().flat_map(|case| &case.entries).any(|entry| entry.notes.is_some());
        Self { tags: tags.into_iter().cloned().collect(), has_notes, format }
    }

    fn header(&self) -> impl Iterator<Item = String> {
        let is_taken = |tag: &str| {
            COLUMNS.contains(&tag) || DETAILS.contains(&tag) || self.has_notes && tag == "notes"
        };
        let tags = self
            .tags
            .iter()
            .map(move |tag| if is_taken(tag) { format!("tag_{tag}") } else { tag.clone() });
        tags.chain(DETAILS.map(String::from)).chain(self.has_notes.then(|| "notes".into()))
    }

    fn cells(&self, case: &Case, entry: &Entry) -> impl Iterator<Item = Cell> {
        let tags = self.tags.iter().map(|tag| match case.tags.get(tag) {
            // A horizon of -1 is no formula, and must not be guarded as one.
            Some(text) => match text.parse() {
                Ok(number @ ..0.0) if self.format == Format::Csv && decimal(number) == *text => {
                    Cell::Number(number, None)
                }
                _ => Cell::text(text),
            },
            None => Cell::Empty,
        });
        let forecast = entry.forecast.as_ref().map_or(Cell::Empty, |forecast| match self.format {
            Format::Table => Cell::text(forecast),
            Format::Csv => match in_full(forecast) {
                Value::Number(number) => Cell::Number(number.as_f64().unwrap_or_default(), None),
                Value::String(text) => Cell::Text(text),
                whole => Cell::text(whole),
            },
            Format::Json => Cell::Structured(String::new(), in_full(forecast)),
        });
        let answers =
            [&case.answer, &case.revised].map(|answer| answer.as_ref().map_or(Cell::Empty, value));
        let shown =
            |notes: &str| if self.format == Format::Table { one_line(notes) } else { notes.into() };
        let notes = self.has_notes.then(|| Cell::maybe(entry.notes.as_deref().map(shown)));
        tags.collect::<Vec<_>>().into_iter().chain([forecast]).chain(answers).chain(notes)
    }
}

/// Each loss and skill, re-derived, beside the published loss.
pub(crate) fn sheet<'a>(
    cases: impl IntoIterator<Item = &'a Case>,
    details: Option<&Details>,
) -> Sheet {
    let mut sheet = Sheet::new(
        COLUMNS.map(String::from).into_iter().chain(details.iter().flat_map(|more| more.header())),
    );
    for case in cases {
        let places = case.precision.map_or(6, usize::from);
        for entry in &case.entries {
            let is_scored =
                entry.role != Role::Unscored && entry.loss.is_some() && case.annulled.is_none();
            if !is_scored && entry.published_loss.is_none() {
                continue;
            }
            let mut row = vec![Cell::text(&case.id), Cell::text(&entry.entrant)];
            row.extend(
                [entry.loss, entry.skill, entry.published_loss]
                    .map(|value| Cell::number(value, places)),
            );
            row.extend(details.iter().flat_map(|more| more.cells(case, entry)));
            sheet.rows.push(row);
        }
    }
    sheet
}

/// A forecast with every digit, as JSON.
pub(super) fn in_full(forecast: &Forecast) -> Value {
    let distribution = |distribution: &Distribution| match distribution {
        Distribution::Normal { mean, sd } => json!({ "mean": mean.get(), "sd": sd.get() }),
        Distribution::Quantiles(quantiles) => {
            quantiles.pairs().map(|(level, value)| (decimal(level), value)).collect()
        }
    };
    match forecast {
        Forecast::Number(number) => distribution(number),
        Forecast::Profile(cells) => {
            cells.iter().map(|(name, cell)| (name, distribution(cell))).collect()
        }
        Forecast::Ranking(items) => json!(items),
        Forecast::Date(day) => json!(day),
        Forecast::Probability(number) | Forecast::Hub(HubForecast::Point(number)) => {
            json!(number.get())
        }
        Forecast::Hub(HubForecast::Samples(samples)) => {
            samples.iter().map(|sample| sample.get()).collect()
        }
        Forecast::Hub(_) => forecast.hub_values().into_iter().collect(),
    }
}
