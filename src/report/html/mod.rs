//! The report as one page that loads nothing. Rust decides what is shown and where each mark lies;
//! the templates write all markup, and escape all text.

mod archive;
mod boards;
mod chart;
mod command;
mod findings;
mod forecasts;
mod questions;
mod room;
mod scale;
mod table;
mod timeline;
mod trends;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use command::command;
use sha2::{Digest, Sha256};

use self::room::{Html, Room};
use super::{checked, standing, summary::sentences};
use crate::{
    audit::Report,
    evidence::Claim,
    model::{Grade, Time, text::excerpt},
};

/// Bytes for all that grows with a season. The rest of the page keeps the whole under 10 MB.
const ROOM: usize = 9_400_000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    report: &'a Report,
    title: String,
    command: &'a str,
    claims: [ClaimLine; 8],
    boards: boards::Boards,
    findings: findings::Findings,
    archive: archive::Archive,
    questions: questions::Questions,
    style: Inline,
    script: Inline,
}

struct ClaimLine {
    claim: Claim,
    grade: Option<Grade>,
    standing: String,
    says: String,
    has_findings: bool,
}

/// A page's own style or script, with the hash by which its policy admits that and nothing else.
pub(super) struct Inline {
    pub(super) text: String,
    pub(super) hash: String,
}

/// The page for a report made with `Keep::Forecasts`. `command` is shown as the way to reproduce it.
pub(crate) fn render(report: &Report, command: &str) -> askama::Result<String> {
    let mut room = Room::new(ROOM);
    let listed = questions::listed(report);
    let boards = room.within(1_000_000, |room| boards::of(report, room))?;
    let findings = room.within(1_200_000, |room| findings::of(report, &listed, room))?;
    let archive = room.within(1_000_000, |room| archive::of(report, room))?;
    let questions = questions::of(report, &listed, &mut room)?;
    let claims = Claim::ALL.map(|claim| ClaimLine {
        claim,
        grade: report.grade(claim),
        standing: standing(report, claim),
        says: super::says(report, claim),
        has_findings: report.findings().any(|finding| finding.code.claim() == Some(claim)),
    });
    let (style, script) = (
        Inline::new(concat!(include_str!("../theme.css"), include_str!("page.css"))),
        Inline::new(include_str!("page.js")),
    );
    let title = title(report);
    Page { report, title, command, claims, boards, findings, archive, questions, style, script }
        .render()
}

fn title(report: &Report) -> String {
    match &report.seasons[..] {
        [season] if season.title.is_empty() => excerpt(&season.id, 120),
        [season] => excerpt(&season.title, 120),
        [] if !report.stamped.is_empty() => "Timestamped files".into(),
        [] if !report.sources.is_empty() => "An archive of first releases".into(),
        [] => "A ledger".into(),
        seasons => format!("A ledger of {} seasons", seasons.len()),
    }
}

impl Inline {
    pub(super) fn new(text: &str) -> Self {
        // A browser hashes the text after it has normalised line ends.
        let text = text.replace('\r', "");
        Self { hash: BASE64_STANDARD.encode(Sha256::digest(&text)), text }
    }
}

/// A sign for each grade, so that none is told by its colour alone.
fn sign(grade: Grade) -> &'static str {
    match grade {
        Grade::Proven => "✓",
        Grade::Attested => "~",
        Grade::Unproven => "?",
        Grade::Failed => "✕",
    }
}

fn minute(time: Time) -> String {
    time.utc().format("%Y-%m-%d %H:%M").to_string()
}
