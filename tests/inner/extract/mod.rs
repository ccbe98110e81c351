//! Reading files, extractors and polling.

mod examples;
mod formats;
mod input;
mod poll;
mod rules;

use std::collections::BTreeMap;

use crate::{
    extract::{Extractor, Window},
    model::Answer,
};

fn parse(settings: &str) -> Result<Extractor, String> {
    crate::input::toml::parse(settings.replace("; ", "\n").as_bytes()).map_err(|e| e.to_string())
}

/// What an extractor, written as TOML with `; ` between lines, reads: its answers or its error.
fn read(settings: &str, body: impl AsRef<[u8]>) -> String {
    let extractor = parse(settings).unwrap();
    let reading = extractor.read(body.as_ref());
    let answers = reading.and_then(|reading| Window::default().add(&extractor, reading));
    answers.map_or_else(|error| format!("error: {error}"), |answers| show(&answers))
}

fn show(answers: &BTreeMap<String, Answer>) -> String {
    let one = |(period, answer): (&String, &Answer)| match answer {
        Answer::Number(number) => format!("{period}={number}"),
        Answer::Ranking(names) => format!("{period}={}", names.join(">")),
        Answer::Profile(cells) => {
            let cells: Vec<_> = cells.iter().map(|(name, n)| format!("{name}:{n}")).collect();
            format!("{period}={}", cells.join(","))
        }
        other => panic!("{other:?}"),
    };
    answers.iter().map(one).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn refused(settings: &str, body: impl AsRef<[u8]>, cause: &str) {
    let said = read(settings, body);
    assert!(said.starts_with("error: ") && said.contains(cause), "wanted `{cause}`, got `{said}`");
}
