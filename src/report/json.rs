//! The report of `verify` for programs. `specs/findings.md` lists its fields.

use serde_json::{Map, Value, json};

use crate::{
    audit::Report,
    evidence::{Claim, Finding},
};

pub(crate) fn render(report: &Report) -> Value {
    let claim = |claim: Claim| {
        (
            claim.to_string(),
            json!({ "grade": report.grade(claim), "required": report.policy.required(claim) }),
        )
    };
    let checkpoint = report.checkpoint.as_ref().map(|(checkpoint, key)| {
        json!({ "origin": checkpoint.origin, "size": checkpoint.size, "root": checkpoint.root.base64(), "log_key": key })
    });
    let source = |source: &crate::audit::SourceReport| json!({ "id": source.id, "releases": super::tables::releases(&source.releases).json() });
    json!({
        "verdict": report.verdict(),
        "subject": report.subject,
        "checkpoint": checkpoint,
        "as_of": report.as_of.to_string(),
        "test_roots": report.policy.test_roots().is_some(),
        "claims": Claim::ALL.into_iter().map(claim).collect::<Map<_, _>>(),
        "counts": report.counts(),
        "checked": report.checked.iter().map(|(names, count)| (names[1].to_owned(), json!(count))).collect::<Map<_, _>>(),
        "findings": report.findings().map(finding).collect::<Value>(),
        "notes": report.notes().map(finding).collect::<Value>(),
        "sources": report.sources.iter().map(source).collect::<Value>(),
        "items": super::tables::items(&report.items).json(),
        "trusted": report.trusted,
    })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "grade": finding.code.claim().map(|_| finding.grade),
        "claim": finding.code.claim(),
        "code": finding.code,
        "question": finding.question,
        "entrant": finding.entrant,
        "record": finding.record,
        "message": finding.message,
        "next": finding.code.advice(),
    })
}
