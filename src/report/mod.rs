//! An audit's results as text, JSON, CSV and HTML.

pub(crate) mod checker;
pub(crate) mod explain;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod proof;
pub(crate) mod records;
pub(crate) mod tables;
pub(crate) mod terminal;

use crate::{
    audit::Report,
    evidence::{Claim, Finding},
    model::{Grade, Verdict},
};

/// The verdict in plain words.
pub(crate) fn meaning(report: &Report) -> String {
    let at = |grade: Grade| {
        let claims = Claim::ALL.into_iter().filter(|claim| report.grade(*claim) == Some(grade));
        claims.map(|claim| claim.to_string()).collect::<Vec<_>>().join(", ")
    };
    match report.verdict() {
        Verdict::Failed => format!("The evidence contradicts: {}.", at(Grade::Failed)),
        Verdict::Incomplete => {
            let short = Claim::ALL.into_iter().filter(|claim| report.falls_short(*claim));
            let short: Vec<String> = short.map(|claim| claim.to_string()).collect();
            format!("Nothing failed, but the evidence falls short on: {}.", short.join(", "))
        }
        Verdict::Verified if at(Grade::Attested).is_empty() => "Every claim made is proven.".into(),
        Verdict::Verified => format!(
            "Every claim made holds; these rest on somebody's word: {}.",
            at(Grade::Attested)
        ),
    }
}

/// `5 rounds`, `81 published losses re-derived`, and so on.
pub(crate) fn checked(report: &Report) -> Vec<String> {
    report
        .checked
        .iter()
        .map(|(names, count)| format!("{count} {}", names[usize::from(*count != 1)]))
        .collect()
}

/// A claim's grade in words, with what keeps it from being higher or enough.
pub(crate) fn standing(report: &Report, claim: Claim) -> String {
    match report.grade(claim) {
        None => "not claimed".into(),
        Some(grade) if report.findings.own_grade(claim) != Some(grade) => {
            format!("{grade}, as its inputs are")
        }
        Some(Grade::Attested) if report.falls_short(claim) => "attested; proof required".into(),
        Some(grade) => grade.to_string(),
    }
}

/// What a claim says of this kind of ledger.
pub(crate) fn says(report: &Report, claim: Claim) -> &'static str {
    match claim {
        Claim::Timely if report.seasons.is_empty() && !report.sources.is_empty() => {
            "first releases are timestamped"
        }
        Claim::Extracted if report.seasons.is_empty() && !report.sources.is_empty() => {
            "values follow from live snapshots"
        }
        _ => claim.says(),
    }
}

/// Where a finding is: its question, entrant and record.
pub(crate) fn place(finding: &Finding) -> String {
    let record = finding.record.map(|record| format!("record {record}"));
    [finding.question.clone(), finding.entrant.clone(), record]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}
