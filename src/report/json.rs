//! The report of `verify` for programs. `docs/reference/json.md` lists its fields.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{personal, tables};
use crate::{
    audit::{Questions, Report, SourceReport},
    evidence::{Claim, Code, Finding},
    model::{Grade, Verdict},
    sheet::Format,
};

/// Borrowed from the report, since a large season has tens of thousands of findings.
#[derive(Serialize)]
pub(crate) struct Json<'a> {
    verdict: Verdict,
    summary: Vec<String>,
    subject: &'a str,
    checkpoint: Option<Value>,
    as_of: String,
    test_roots: bool,
    claims: BTreeMap<Claim, Value>,
    questions: Questions,
    counts: BTreeMap<Grade, u64>,
    checked: BTreeMap<&'a str, u64>,
    findings: Vec<Line<'a>>,
    notes: Vec<Line<'a>>,
    sources: Vec<Value>,
    items: Value,
    record: Value,
    files: Value,
    trusted: &'a [String],
}

#[derive(Serialize)]
struct Line<'a> {
    grade: Option<Grade>,
    claim: Option<Claim>,
    code: Code,
    question: Option<&'a str>,
    entrant: Option<&'a str>,
    record: Option<u64>,
    message: &'a str,
    next: &'a str,
}

pub(crate) fn render(report: &Report) -> Json<'_> {
    let claim = |claim: Claim| {
        (claim, json!({ "grade": report.grade(claim), "required": report.policy.required(claim) }))
    };
    let checkpoint = report.checkpoint.as_ref().map(|(checkpoint, key)| {
        let (origin, size, root) = (&checkpoint.origin, checkpoint.size, checkpoint.root.base64());
        json!({ "origin": origin, "size": size, "root": root, "log_key": key })
    });
    let source = |source: &SourceReport| json!({ "id": source.id, "releases": tables::releases(&source.releases).json() });
    Json {
        verdict: report.verdict(),
        summary: super::summary::sentences(report),
        questions: report.questions,
        subject: &report.subject,
        checkpoint,
        as_of: report.as_of.to_string(),
        test_roots: report.policy.test_roots().is_some(),
        claims: Claim::ALL.into_iter().map(claim).collect(),
        counts: report.counts(),
        checked: report.checked.iter().map(|(names, count)| (names[1], *count)).collect(),
        findings: report.findings().map(line).collect(),
        notes: report.notes().map(line).collect(),
        sources: report.sources.iter().map(source).collect(),
        items: personal::items(&report.items, Format::Json).json(),
        record: personal::json(report),
        files: tables::stamped(&report.stamped).json(),
        trusted: &report.trusted,
    }
}

fn line(finding: &Finding) -> Line<'_> {
    Line {
        grade: finding.code.claim().map(|_| finding.grade),
        claim: finding.code.claim(),
        code: finding.code,
        question: finding.question.as_deref(),
        entrant: finding.entrant.as_deref(),
        record: finding.record,
        message: &finding.message,
        next: finding.code.advice(),
    }
}
