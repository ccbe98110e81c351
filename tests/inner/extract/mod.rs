//! Reading files, extractors and polling.

mod examples;
mod formats;
mod input;
mod poll;
mod query;
mod routes;
mod rules;
mod vectors;

use std::collections::BTreeMap;

use crate::{
    model::Answer,
    source::extract::{ExtractError, Extractor, Figure, Reading, Window},
};

fn parse(settings: &str) -> Result<Extractor, String> {
    crate::input::toml::parse(settings.replace("; ", "\n").as_bytes()).map_err(|e| e.to_string())
}

/// What an extractor, written as TOML with `; ` between lines, reads: its answers or its error.
fn read(settings: &str, body: impl AsRef<[u8]>) -> String {
    read_by(&parse(settings).unwrap(), body.as_ref())
}

fn read_by(extractor: &Extractor, body: &[u8]) -> String {
    let figures = reading(extractor, body)
        .and_then(|reading| Window::default().add(Some(extractor), reading));
    figures.map_or_else(|error| format!("error: {error}"), |figures| show(&figures))
}

fn reading(extractor: &Extractor, body: &[u8]) -> Result<Reading, ExtractError> {
    extractor.read(&[(None, vec![body])].into())
}

/// Each period as `period=answer`, with any flags in square brackets.
fn show(figures: &BTreeMap<String, Figure>) -> String {
    let one = |(period, Figure { answer, flags }): (&String, &Figure)| {
        let answer = match answer {
            Answer::Number(number) => number.to_string(),
            Answer::Ranking(names) => names.join(">"),
            Answer::Profile(cells) => {
                cells.iter().map(|(name, n)| format!("{name}:{n}")).collect::<Vec<_>>().join(",")
            }
            other => other.to_string(),
        };
        if flags.is_empty() {
            format!("{period}={answer}")
        } else {
            format!("{period}={answer}[{flags}]")
        }
    };
    figures.iter().map(one).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn refused(settings: &str, body: impl AsRef<[u8]>, cause: &str) {
    let said = read(settings, body);
    assert!(said.starts_with("error: ") && said.contains(cause), "wanted `{cause}`, got `{said}`");
}
