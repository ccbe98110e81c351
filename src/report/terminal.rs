//! The report of `verify` for a terminal: one screen, however large the season.

use super::{checked, place, standing, summary, tables};
use crate::{
    audit::Report,
    evidence::{Claim, Code, Finding},
    inquiry::Content,
    model::{
        Grade,
        text::{excerpt, printable},
    },
    sheet::Format,
};

const WIDTH: usize = 100;
/// Causes beyond this many are only counted.
const MAX_GROUPS: usize = 14;
const MAX_SOURCES: usize = 4;
const MAX_UNSTAMPED: usize = 10;

/// With `all`, every finding is listed under its cause, with what to do next.
pub(crate) fn render(report: &Report, all: bool) -> String {
    let mut lines = vec![headline(report)];
    lines.extend(sentences(report));
    lines.push(String::new());
    lines.extend(stamped_files(report, all));
    // Of stamped files nothing else could be claimed.
    let is_shown = |claim: &Claim| report.stamped.is_empty() || report.grade(*claim).is_some();
    lines.extend(Claim::ALL.into_iter().filter(is_shown).map(|claim| {
        format!(
            "  {claim:10} {:28} {}",
            standing(report, claim),
            crate::report::says(report, claim)
        )
    }));
    lines.push(String::new());
    if !report.checked.is_empty() {
        lines.extend(wrap(&(checked(report).join(", ") + "."), "Checked: ", "  "));
    }
    for source in report.sources.iter().take(if all { usize::MAX } else { MAX_SOURCES }) {
        let skipped = if all { 0 } else { source.releases.len().saturating_sub(1) };
        for release in &source.releases[skipped..] {
            let by = release.existed_by.as_ref().map_or("is not timestamped yet".into(), |bound| {
                format!("existed by {} ({})", bound.time, bound.grade())
            });
            let method = release.values.first().map_or("", |first| first.method.name());
            lines.push(format!(
                "  {}: the first release for {} ({method}) {by}",
                source.id,
                excerpt(&release.period, 30)
            ));
        }
    }
    lines.extend(causes(report, all));
    if !all && !report.findings.list().is_empty() {
        let more = report.groups().len().checked_sub(most_causes(report)).filter(|more| *more > 0);
        let more = more.map_or(String::new(), |more| format!("{more} more causes; "));
        lines.push(format!("  ({more}--all lists each finding, and what to do about it)"));
    }
    lines.push("\nStill trusted:".into());
    report.trusted.iter().for_each(|line| lines.extend(wrap(line, "  - ", "    ")));
    lines.join("\n")
}

/// A line for each cause, with how many findings have it.
pub(super) fn causes(report: &Report, all: bool) -> Vec<String> {
    let shown = if all { usize::MAX } else { most_causes(report) };
    report.groups().iter().take(shown).flat_map(|group| cause(group, all)).collect()
}

fn most_causes(report: &Report) -> usize {
    MAX_GROUPS.max(report.groups().iter().filter(|group| group[0].grade == Grade::Failed).count())
}

/// The verdict and its subject. A test chain or beacon is named here, where nobody can miss it.
pub(crate) fn headline(report: &Report) -> String {
    let roots = report.policy.test_roots().map_or(String::new(), |roots| format!(" {roots}"));
    let subject = if report.subject.is_empty() { "this proof" } else { &report.subject };
    format!("{}{roots}: {}", report.verdict().to_string().to_uppercase(), printable(subject))
}

/// What was found, with each sentence on lines of its own.
pub(crate) fn sentences(report: &Report) -> Vec<String> {
    summary::sentences(report).iter().flat_map(|sentence| wrap(sentence, "", "  ")).collect()
}

/// A finding with its place.
pub(crate) fn line(finding: &Finding) -> String {
    let place = place(finding);
    printable(&if place.is_empty() {
        finding.message.clone()
    } else {
        format!("{place}: {}", finding.message)
    })
}

/// The table of a folder of timestamped files.
fn stamped_files(report: &Report, all: bool) -> Option<String> {
    let proofs = report.stamped.iter().filter(|file| file.content != Content::NoProof).count();
    let shown = if all { report.stamped.len() } else { proofs + MAX_UNSTAMPED };
    let mut sheet = tables::stamped(report.stamped.iter().take(shown));
    // The digest is too wide for a screen. A finding gives it where the file is absent.
    sheet.header.pop();
    let more = report.stamped.len().saturating_sub(shown);
    let more = (more > 0).then(|| format!("({more} more without a proof; --all lists them)\n"));
    (!report.stamped.is_empty()).then(|| sheet.render(Format::Table) + &more.unwrap_or_default())
}

fn cause(group: &[&Finding], all: bool) -> Vec<String> {
    let Some(first) = group.first() else { return Vec::new() };
    let (code, is_note) = (first.code, first.code.claim().is_none());
    let grade = if is_note { "note".into() } else { first.grade.to_string() };
    // A lone note is its own summary. The key to pin is never cut, since it is there to be copied.
    let summary = match code {
        Code::LogKeyUnpinned => code.title().into(),
        _ if is_note && group.len() == 1 && !all => {
            return wrap(
                &line(first),
                &format!("  {grade:8} {:4} {:24} ", 1, code.name()),
                &" ".repeat(41),
            );
        }
        _ => code.title().to_owned(),
    };
    let mut lines = vec![format!("  {grade:8} {:4} {:24} {summary}", group.len(), code.name())];
    let listed = if all {
        group.len()
    } else if first.grade == Grade::Failed {
        3
    } else {
        usize::from(matches!(code, Code::FileUnreadable | Code::TruthUnjoined | Code::FileAbsent))
    };
    group
        .iter()
        .take(listed)
        .for_each(|finding| lines.extend(wrap(&line(finding), "      ", "        ")));
    if listed > 0 {
        lines.extend(wrap(code.advice(), "      next: ", "        "));
    }
    lines
}

/// Breaks printable text at spaces, to fit the screen.
pub(crate) fn wrap(text: &str, first: &str, rest: &str) -> Vec<String> {
    let (mut lines, mut line, mut empty) = (Vec::new(), first.to_owned(), true);
    for word in printable(text).split(' ') {
        if !empty && line.chars().count() + 1 + word.chars().count() > WIDTH {
            lines.push(std::mem::replace(&mut line, rest.to_owned()));
        } else if !empty {
            line.push(' ');
        }
        line.push_str(word);
        empty = false;
    }
    lines.push(line);
    lines
}
