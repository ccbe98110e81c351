//! Findings by cause, each with a link to its question.

use std::collections::BTreeSet;

use askama::Template;

use super::{Html, Room, questions};
use crate::{
    audit::Report,
    evidence::{Case, Code, Finding},
    model::{Grade, text::excerpt},
};

pub(super) struct Findings {
    pub(super) groups: Vec<Group>,
}

pub(super) struct Group {
    pub(super) code: Code,
    /// `None` for notes.
    pub(super) grade: Option<Grade>,
    pub(super) count: usize,
    pub(super) lines: Vec<Html>,
}

#[derive(Template)]
#[template(path = "finding.html")]
struct Line<'a> {
    finding: &'a Finding,
    /// Its question's place on the page, if it has one.
    link: Option<String>,
}

pub(super) fn of(report: &Report, listed: &[&Case], room: &mut Room) -> askama::Result<Findings> {
    let listed: BTreeSet<&str> = listed.iter().map(|case| case.id.as_str()).collect();
    let (all, mut groups) = (report.groups(), Vec::new());
    for (done, group) in all.iter().enumerate() {
        let Some(first) = group.first() else { continue };
        let lines = group.iter().map(|finding| {
            let question = finding.question.as_deref().filter(|id| listed.contains(id));
            Line { finding, link: question.map(questions::anchor) }
        });
        // The gravest come first, and may take more than the causes after them, but not all.
        let limit = room.free() / (all.len() - done).min(3);
        groups.push(Group {
            code: first.code,
            grade: first.code.claim().map(|_| first.grade),
            count: group.len(),
            lines: room.within(limit, |room| room.fill(lines))?,
        });
    }
    Ok(Findings { groups })
}

impl Findings {
    /// How many findings there are of each kind, the gravest first.
    pub(super) fn kinds(&self) -> Vec<(String, usize)> {
        let alike = self.groups.chunk_by(|a, b| a.grade == b.grade);
        let total = |groups: &[Group]| groups.iter().map(|group| group.count).sum();
        alike.filter_map(|groups| Some((groups.first()?.kind(), total(groups)))).collect()
    }
}

impl Group {
    pub(super) fn kind(&self) -> String {
        self.grade.map_or("note".into(), |grade| grade.to_string())
    }
}
