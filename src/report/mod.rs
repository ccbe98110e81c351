//! An audit's results as text, JSON, CSV and HTML.

pub(crate) mod board;
pub(crate) mod checker;
pub(crate) mod explain;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod personal;
pub(crate) mod proof;
pub(crate) mod records;
pub(crate) mod scores;
pub(crate) mod summary;
pub(crate) mod tables;
pub(crate) mod terminal;

use crate::{
    audit::{Kind, Report},
    evidence::{Claim, Finding},
    model::Grade,
};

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
fn statement(report: &Report, claim: Claim) -> &'static str {
    let archive =
        report.seasons.is_empty() && report.items.is_empty() && !report.sources.is_empty();
    match claim {
        Claim::Intact if report.kind == Kind::StampedFiles => "files match their proofs",
        Claim::Timely if report.kind == Kind::StampedFiles => "the files are timestamped",
        Claim::Timely if archive => "first releases are timestamped",
        Claim::Extracted if archive => "values follow from live snapshots",
        _ => claim.says(),
    }
}

/// The same with its grade. Only a claim that holds is worded as if it did.
pub(crate) fn says(report: &Report, claim: Claim) -> String {
    let says = statement(report, claim);
    match report.grade(claim) {
        Some(Grade::Proven) => says.into(),
        Some(Grade::Attested) => format!("{says}, on somebody's word"),
        Some(Grade::Unproven) => format!("not shown that {says}"),
        Some(Grade::Failed) => format!("not true that {says}"),
        None => format!("no claim that {says}"),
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
