//! Each question: its text, its forecasts against the answer, and its timeline.

use std::{cmp::Reverse, collections::BTreeMap};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Html, Room, forecasts, sign, table::Table, timeline};
use crate::{
    audit::Report,
    evidence::{Case, Code, Document, Finding},
    model::{
        Answer, Grade,
        text::{excerpt, one_line, printable},
    },
};

/// More lines than this would leave no room for any detail.
const MAX_LISTED: usize = 2_500;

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
        let own = findings.get(&*case.id).map_or(&[][..], Vec::as_slice);
        let mut causes = BTreeMap::new();
        for finding in own {
            *causes.entry((finding.grade, finding.code)).or_default() += 1;
        }
        let season = (report.seasons.len() > 1).then_some(case.season.as_str());
        let (cells, forecasts) = (forecasts::cells(case), forecasts::table(case, own));
        let detail = Detail { causes, season, cells, forecasts, timeline: timeline::table(case) };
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

/// The document itself, as a download. Its type is one that no browser runs or shows.
fn document_link(document: &Document) -> Option<String> {
    let bytes = document.bytes.as_ref()?;
    Some(format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes)))
}

fn document_name(document: &Document) -> String {
    let is_pdf = document.bytes.as_ref().is_some_and(|bytes| bytes.starts_with(b"%PDF-"));
    format!("{}{}", document.sha256.short(), if is_pdf { ".pdf" } else { "" })
}

/// An excerpt that keeps its line breaks.
fn lines(text: &str, limit: usize) -> String {
    let (start, rest) =
        text.split_at(text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at));
    let lines: Vec<String> = start.lines().map(printable).collect();
    lines.join("\n") + if rest.is_empty() { "" } else { "..." }
}

fn by_question(report: &Report) -> BTreeMap<&str, Vec<&Finding>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for finding in report.findings.list() {
        if let Some(id) = &finding.question {
            found.entry(id.as_str()).or_default().push(finding);
        }
    }
    found
}

fn flag(findings: Option<&Vec<&Finding>>) -> Option<Grade> {
    findings?.iter().map(|finding| finding.grade).min().filter(|grade| *grade < Grade::Attested)
}

impl Line<'_> {
    fn outcome(&self) -> String {
        match (&self.case.annulled, &self.case.answer) {
            (Some(_), _) => "annulled".into(),
            (None, None) => "no answer yet".into(),
            (None, Some(Answer::Profile(cells))) => format!("{} values", cells.len()),
            (None, Some(Answer::Ranking(items))) => format!("a list of {}", items.len()),
            (None, Some(answer)) => format!("answer {}", excerpt(&answer.to_string(), 24)),
        }
    }
}
