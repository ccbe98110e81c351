//! Grading the archive: withheld bodies, first releases, and whether observers agree.

use std::collections::BTreeMap;

use super::Audited;
use crate::{
    audit::{Keep, Release, Report, SourceReport},
    evidence::{Code, Finding},
    grade::{self, Findings, extracted},
    model::{Id, Time, text::count},
    record::Storage,
    season::{Archive, archive::Sighting},
    store::object,
};

/// How questions use a source.
#[derive(Default)]
struct Use {
    /// The first manifest of any of them that has a bound.
    first_lock: Option<u64>,
}

pub(super) fn grade(audited: &Audited, report: &mut Report) {
    let (replay, head) = (audited.replay, &audited.replay.state.head);
    report.count(["snapshot", "snapshots"], replay.snapshots);
    for (index, source, body, storage) in &replay.unseen {
        let finding = match head.takedowns.get(body) {
            Some(reason) => Code::SnapshotWithheld
                .unproven(format!("the body {body} of {source} was taken down: {reason}")),
            None if *storage == Storage::Private => {
                Code::SnapshotWithheld.unproven(format!("the body {body} of {source} is private"))
            }
            None => Code::FileMissing.unproven(format!("{} is missing", object::path(body))),
        };
        report.findings.add(finding.at(*index));
    }
    let questions = &replay.state.questions;
    let uses = uses(audited);
    let listed = questions.is_empty() || audited.context.options.keep == Keep::Forecasts;
    let mut findings = Findings::default();
    for (id, archive) in &replay.state.sources {
        let vintages = archive.vintages(Time::MAX);
        if audited.is_whole() {
            report.count(["first release", "first releases"], vintages.len() as u64);
            let firsts = vintages.iter().filter_map(|(period, values)| {
                Some((values.first()?, archive.live().first(period)))
            });
            grade_releases(id, firsts, uses.get(id), audited, &mut findings);
            findings.add_all(erased(id, archive));
        }
        if audited.is_whole() || uses.contains_key(id) {
            compare_observers(id, archive, &mut findings);
        }
        if listed {
            let release = |(period, values): (&str, Vec<Sighting>)| {
                let anchors = &audited.facts.anchors;
                let existed_by =
                    values.first().and_then(|first| anchors.bound(first.index, Time::MAX));
                Release { period: period.into(), existed_by: existed_by.cloned(), values }
            };
            report.sources.push(SourceReport {
                id: id.to_string(),
                url: archive.source.url.clone(),
                withheld: archive.own.withheld.len(),
                releases: vintages.into_iter().map(release).collect(),
            });
        }
    }
    audited.enter_beside_seasons(findings, report);
}

/// The sources that the audited questions read.
fn uses<'a>(audited: &Audited<'a>) -> BTreeMap<&'a Id, Use> {
    let mut uses: BTreeMap<&Id, Use> = BTreeMap::new();
    let questions = audited.replay.state.questions.values();
    for state in questions.filter(|state| audited.context.options.wants(&state.question.season)) {
        let manifest = state.manifest.map(|mark| mark.index);
        let lock =
            manifest.filter(|index| audited.facts.anchors.bound(*index, Time::MAX).is_some());
        for source in state.question.sources() {
            let used = uses.entry(source).or_default();
            used.first_lock = used.first_lock.into_iter().chain(lock).min();
        }
    }
    uses
}

/// The first releases of one snapshot share their evidence, so they are graded together.
fn grade_releases<'a>(
    id: &Id,
    firsts: impl Iterator<Item = (&'a Sighting, Option<&'a Sighting>)>,
    used: Option<&Use>,
    audited: &Audited,
    findings: &mut Findings,
) {
    let mut snapshots: BTreeMap<u64, Vec<_>> = BTreeMap::new();
    firsts.for_each(|pair| snapshots.entry(pair.0.index).or_default().push(pair));
    for (index, beside_live) in snapshots {
        let firsts = beside_live.iter().map(|(first, _)| *first);
        let Some(first) = firsts.max_by_key(|first| first.provenance) else { continue };
        let periods = beside_live.len() as u64;
        let name = format!("{} of {id}", count(periods, "first release"));
        let follows_a_lock = used.and_then(|used| used.first_lock).is_some_and(|lock| lock < index);
        let release = grade::FirstReleases {
            name,
            first,
            periods,
            beside_live,
            serves_a_question: used.is_some(),
            follows_a_lock,
        };
        audited.facts.release(&release).enter(index, findings);
    }
}

fn erased<'a>(id: &'a Id, archive: &'a Archive) -> impl Iterator<Item = Finding> + 'a {
    let periods = archive.live().periods.iter();
    let absent = periods.filter(|(period, _)| !archive.own.periods.contains_key(*period));
    absent.filter_map(move |(period, values)| {
        Some(extracted::erased(&format!("{period} of {id}"), values.first()?))
    })
}

/// Every period counts, since a question also reads a price and a history.
fn compare_observers(id: &Id, archive: &Archive, findings: &mut Findings) {
    for (key, track) in &archive.observers {
        let mut shared = 0_u64;
        let mut disputes = Vec::new();
        for (period, theirs) in &track.periods {
            let ours = archive.for_observers(period);
            if ours.is_empty() {
                continue;
            }
            shared += 1;
            let whose = format!("for the observer {key}, {period} of {id}");
            disputes.extend(extracted::disputed(&whose, &ours, archive.displacing(period), theirs));
        }
        let agreed = shared - disputes.len() as u64;
        if agreed > 0 {
            let message =
                format!("{key} agrees on {agreed} of {} of {id}", count(shared, "period"));
            findings.add(Code::ObserversAgree.note(message));
        }
        findings.add_all(disputes);
    }
}
