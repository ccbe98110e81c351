//! The verdict in plain sentences, and the claims behind it.

use askama::Template;

use super::{links::Context, minute, prose, sign, standings};
use crate::{
    audit::Report,
    board::Board,
    evidence::Claim,
    model::{Grade, text::excerpt},
    report::{checked, says, standing, summary},
};

const MAX_TRUSTED: usize = 40;

#[derive(Template)]
#[template(path = "verdict.html")]
pub(super) struct Verdict<'a> {
    report: &'a Report,
    sentences: Vec<String>,
    leader: Option<String>,
    findings: String,
}

#[derive(Template)]
#[template(path = "claims.html")]
pub(super) struct Claims<'a> {
    report: &'a Report,
    lines: [ClaimLine; 8],
    /// The command that repeats the audit.
    command: &'a str,
}

struct ClaimLine {
    claim: Claim,
    grade: Option<Grade>,
    standing: String,
    says: String,
    has_findings: bool,
}

pub(super) fn title(report: &Report) -> String {
    match &report.seasons[..] {
        [season] if season.title.is_empty() => excerpt(&season.id, 120),
        [season] => excerpt(season.own_name.as_ref().unwrap_or(&season.title), 120),
        [] if !report.stamped.is_empty() => "Timestamped files".into(),
        [] if !report.sources.is_empty() => "An archive of first releases".into(),
        [] => "A ledger".into(),
        seasons => format!("A ledger of {} seasons", seasons.len()),
    }
}

impl<'a> Verdict<'a> {
    pub(super) fn new(context: Context<'a>, board: Option<&Board>) -> Self {
        Self {
            report: context.report,
            sentences: summary::for_newcomers(context.report),
            findings: context.evidence("findings"),
            leader: board.and_then(|board| standings::leader(context, board)),
        }
    }
}

impl<'a> Claims<'a> {
    pub(super) fn new(report: &'a Report, command: &'a str) -> Self {
        let lines = Claim::ALL.map(|claim| ClaimLine {
            claim,
            grade: report.grade(claim),
            standing: standing(report, claim),
            says: says(report, claim),
            has_findings: report.findings().any(|finding| finding.code.claim() == Some(claim)),
        });
        Self { report, lines, command }
    }
}
