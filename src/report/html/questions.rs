//! One question: its text, its forecasts against the answer, its timeline, and where the answer came from.

use std::collections::BTreeMap;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    forecasts, glossary,
    links::{Context, Form},
    minute,
    proofs::{self, Proofs},
    sign,
    table::Table,
    timeline,
};
use crate::{
    evidence::{Case, Code, Document, Entry, Role},
    model::{
        Answer, Grade, Time,
        text::{excerpt, one_line, printable},
    },
};

#[derive(Template)]
#[template(path = "question.html")]
pub(super) struct Detail<'a> {
    context: Context<'a>,
    case: &'a Case,
    causes: Vec<Cause>,
    cells: Option<Table>,
    /// The best of the case's entries, which are those that are shown.
    entries: Vec<&'a Entry>,
    forecasts: Table,
    timeline: Option<Table>,
    /// What the page must explain. The one file does that once, elsewhere.
    derived: Vec<(String, &'static str)>,
    steps: Vec<(&'static str, &'static str)>,
    proofs: Option<Proofs>,
}

/// The findings on a question that have one grade and one code.
struct Cause {
    kind: String,
    code: Code,
    count: usize,
}

impl<'a> Detail<'a> {
    /// For the case at `place`, with at most so many forecasts.
    pub(super) fn new(context: Context<'a>, place: usize, most: usize) -> Self {
        let case = &context.report.cases[place];
        let findings = context.catalog.findings(context.report, place);
        let mut causes = BTreeMap::<(Grade, Code), usize>::new();
        for finding in &findings {
            *causes.entry((finding.grade, finding.code)).or_default() += 1;
        }
        let causes = causes.into_iter().map(|((grade, code), count)| {
            let kind = code.claim().map_or("note".into(), |_| grade.to_string());
            Cause { kind, code, count }
        });
        let entries = forecasts::best(case, most);
        Self {
            context,
            case,
            causes: causes.collect(),
            cells: forecasts::cells(case, &entries).filter(|_| most > 0),
            forecasts: forecasts::table(context, case, &entries, &findings),
            timeline: timeline::table(case),
            derived: derived(context, &entries),
            steps: glossary::steps([case]),
            proofs: proofs::of_question(context, place, &entries),
            entries,
        }
    }

    fn key(&self) -> String {
        forecasts::key([self.case])
    }

    /// The document itself, as a download. Its type is one that no browser runs or shows.
    fn document_link(&self, document: &Document) -> Option<String> {
        let bytes = document.bytes.as_ref()?;
        Some(match self.context.form {
            Form::Site { root, .. } => format!("{root}{}", document_path(document)),
            Form::OneFile(_) => {
                format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes))
            }
        })
    }
}

/// The start of its text, or its id if it has none.
pub(super) fn title(case: &Case, limit: usize) -> String {
    excerpt(&one_line(if case.text.trim().is_empty() { &case.id } else { &case.text }), limit)
}

pub(super) fn is_open(case: &Case, now: Time) -> bool {
    case.answer.is_none() && case.annulled.is_none() && case.lock.is_some_and(|lock| lock > now)
}

/// How far it has come, in a few words.
pub(super) fn state(case: &Case, now: Time) -> String {
    match (&case.annulled, &case.answer) {
        (Some(_), _) => "annulled".into(),
        (None, None) if is_open(case, now) => "open".into(),
        (None, None) => "no answer yet".into(),
        (None, Some(Answer::Profile(cells))) => format!("{} values", cells.len()),
        (None, Some(Answer::Ranking(items))) => format!("a list of {}", items.len()),
        (None, Some(answer)) => excerpt(&answer.to_string(), 24),
    }
}

/// What is wrong with it, each with the class of its grade.
pub(super) fn tags(context: Context, place: usize) -> Vec<(String, String)> {
    let is_late = timeline::has_late_event(&context.report.cases[place]);
    let late = is_late.then(|| ("unproven".into(), "stamped late".into()));
    let flag = context.catalog.flag(context.report, place);
    let flag = flag.map(|grade| (grade.to_string(), format!("{} {grade}", sign(grade))));
    late.into_iter().chain(flag).collect()
}

pub(super) fn document_path(document: &Document) -> String {
    format!("documents/{}.bin", document.sha256)
}

fn document_name(document: &Document) -> String {
    let is_pdf = document.bytes.as_ref().is_some_and(|bytes| bytes.starts_with(b"%PDF-"));
    format!("{}{}", document.sha256.short(), if is_pdf { ".pdf" } else { "" })
}

fn derived(context: Context, entries: &[&Entry]) -> Vec<(String, &'static str)> {
    let term = |entry: &&Entry| {
        let entrant = context.catalog.entrants.get(&entry.entrant)?;
        Some((context.label(&entry.entrant), glossary::derived(&entry.entrant, entrant)))
    };
    entries.iter().filter(|entry| entry.role == Role::Derived).filter_map(term).collect()
}

/// An excerpt that keeps its line breaks.
fn lines(text: &str, limit: usize) -> String {
    let (start, rest) =
        text.split_at(text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at));
    let lines: Vec<String> = start.lines().map(printable).collect();
    lines.join("\n") + if rest.is_empty() { "" } else { "..." }
}
