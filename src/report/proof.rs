//! What `check` says of a proof file.

use serde::Serialize;

use super::{
    personal,
    terminal::{causes, headline, line, sentences, wrap},
};
use crate::inquiry::{Kind, Listed, Report};

pub(crate) fn text(report: &Report) -> String {
    let Report { shows, does_not_show, .. } = report;
    let mut lines = vec![headline(report)];
    lines.extend(sentences(report));
    lines.extend(personal::text(report));
    // These have some findings for each of their forecasts.
    let is_of_many = matches!(report.kind, Kind::TrackRecord | Kind::EntrantProof);
    if is_of_many && !report.findings.list().is_empty() {
        lines.push(if report.items.is_empty() { "\nFindings:" } else { "Findings:" }.into());
        lines.extend(causes(report, false));
    }
    let findings: Vec<String> = report
        .findings()
        .filter(|_| !is_of_many)
        .map(|finding| format!("{} ({}): {}", finding.grade, finding.code.name(), line(finding)))
        .collect();
    for (heading, items) in
        [("Findings:", &findings), ("It shows:", shows), ("It does not show:", does_not_show)]
    {
        lines.extend((!items.is_empty()).then(|| format!("\n{heading}")));
        items.iter().for_each(|item| lines.extend(wrap(item, "  - ", "    ")));
    }
    lines.join("\n")
}

pub(crate) fn json(report: &Report) -> impl Serialize {
    #[derive(Serialize)]
    struct Json<'a> {
        kind: &'a str,
        #[serde(flatten)]
        report: super::json::Json<'a>,
        shows: &'a [String],
        does_not_show: &'a [String],
        existed_by: Option<String>,
        listed: Option<&'a Listed>,
    }
    let Report { shows, does_not_show, existed_by, .. } = report;
    let kind = report.kind.name();
    let existed_by = existed_by.as_ref().map(|bound| bound.time.to_string());
    Json {
        kind,
        report: super::json::render(report),
        shows,
        does_not_show,
        existed_by,
        listed: report.listed.as_ref(),
    }
}
