//! Findings by cause, each with a link to its question.

use askama::Template;

use super::{Budget, Html, links::Context, prose, sign};
use crate::{
    evidence::{Claim, Code, Finding},
    model::{Grade, text::excerpt},
};

#[derive(Template)]
#[template(path = "findings.html")]
pub(super) struct Findings {
    groups: Vec<Group>,
    /// How a command names the ledger, if it is one.
    ledger: Option<String>,
}

struct Group {
    code: Code,
    /// `None` for notes.
    grade: Option<Grade>,
    count: usize,
    lines: Vec<Html>,
}

#[derive(Template)]
#[template(path = "finding.html")]
struct Line<'a> {
    finding: &'a Finding,
    /// Its question's address, if it has one.
    link: Option<String>,
}

pub(super) fn of(context: Context, budget: &mut Budget) -> askama::Result<Findings> {
    let all = context.report.groups();
    let mut groups = Vec::new();
    for (done, group) in all.iter().enumerate() {
        let Some(first) = group.first() else { continue };
        let lines = group.iter().map(|finding| Line {
            finding,
            link: finding.question.as_ref().and_then(|id| context.question_with(id)),
        });
        // The gravest come first, and may take more than the causes after them, but not all.
        let limit = budget.free() / (all.len() - done).min(3);
        groups.push(Group {
            code: first.code,
            grade: first.code.claim().map(|_| first.grade),
            count: group.len(),
            lines: budget.within(limit, |budget| budget.fill(lines))?,
        });
    }
    Ok(Findings { groups, ledger: context.report.checkpoint.as_ref().map(|_| context.target()) })
}

impl Findings {
    fn claims(&self) -> impl Iterator<Item = Claim> {
        let has =
            |claim: &Claim| self.groups.iter().any(|group| group.code.claim() == Some(*claim));
        Claim::ALL.into_iter().filter(has)
    }

    /// How many findings there are of each kind, the gravest first.
    fn kinds(&self) -> Vec<(String, usize)> {
        let alike = self.groups.chunk_by(|a, b| a.grade == b.grade);
        let total = |groups: &[Group]| groups.iter().map(|group| group.count).sum();
        alike.filter_map(|groups| Some((groups.first()?.kind(), total(groups)))).collect()
    }
}

impl Group {
    fn kind(&self) -> String {
        self.grade.map_or("note".into(), |grade| grade.to_string())
    }
}
