//! How a reader gets the proof of a forecast: the command that makes it, and the file itself if a
//! server is there to make it.

use askama::Template;

use super::{
    command::{quoted, trust_flag},
    links::{Context, Form},
};
use crate::evidence::{Case, Entry, Event, Role};

#[derive(Template)]
#[template(path = "proofs.html")]
pub(super) struct Proofs {
    /// `None` in the one file, which has no checker beside it.
    checker: Option<String>,
    /// The flag with which `check` trusts what the audit did.
    trust: &'static str,
    lines: Vec<Line>,
}

struct Line {
    id: String,
    entrant: String,
    command: String,
    file: Option<String>,
}

/// Whether the ledger holds all that a proof of this forecast needs.
pub(super) fn is_provable(context: Context, case: &Case, entry: &Entry) -> bool {
    let is_listed = case.timeline.iter().any(|(_, event)| *event == Event::Manifest);
    let is_sent_in = entry.role != Role::Derived && !entry.imputed && entry.forecast.is_some();
    is_sent_in && (is_listed || context.report.is_personal())
}

/// The place of a forecast's proof on its question's page.
pub(super) fn anchor(context: Context, entry: &Entry) -> Option<String> {
    Some(format!("proof-{}", context.catalog.entrants.get(&entry.entrant)?.stem))
}

pub(super) fn of_question(context: Context, place: usize, entries: &[&Entry]) -> Option<Proofs> {
    let case = &context.report.cases[place];
    let mut provable: Vec<&Entry> =
        entries.iter().copied().filter(|entry| is_provable(context, case, entry)).collect();
    provable.sort_by_key(|entry| &entry.entrant);
    provable.first()?;
    let trust = trust_flag(context.report);
    let Form::Site { host, root } = context.form else {
        let command = command(context, case, "ENTRANT");
        let line = Line { id: String::new(), entrant: String::new(), command, file: None };
        return Some(Proofs { checker: None, trust, lines: vec![line] });
    };
    let line = |entry: &Entry| {
        let entrant = &context.catalog.entrants.get(&entry.entrant)?.stem;
        let question = &context.catalog.questions[place].stem;
        Some(Line {
            id: anchor(context, entry)?,
            entrant: context.label(&entry.entrant),
            command: command(context, case, &entry.entrant),
            file: host.is_server.then(|| format!("{root}proofs/{question}/{entrant}.json")),
        })
    };
    let lines = provable.into_iter().filter_map(line).collect();
    Some(Proofs { checker: Some(format!("{root}checker.html")), trust, lines })
}

fn command(context: Context, case: &Case, entrant: &str) -> String {
    // An item with no question is named after its record.
    let record = case.id.strip_prefix("record ").and_then(|index| index.parse::<u64>().ok());
    let items = &context.report.items;
    let is_unnamed = |index: &u64| {
        let place = items.binary_search_by_key(index, |item| item.record);
        place.is_ok_and(|place| items[place].question.is_none())
    };
    let record = record.filter(is_unnamed);
    let which = match (context.report.is_personal(), record) {
        (true, Some(index)) => format!("--record {index}"),
        (true, None) => flag("question", &case.id),
        (false, _) => format!("{} {}", flag("question", &case.id), flag("entrant", entrant)),
    };
    format!("foreseal prove {} {which} -o proof.json", context.target())
}

/// A value that starts like a flag must be joined to its own.
fn flag(name: &str, value: &str) -> String {
    format!("--{name}{}{}", if value.starts_with('-') { "=" } else { " " }, quoted(value))
}
