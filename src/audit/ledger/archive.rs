//! Grading the archive: withheld bodies, first releases, and whether observers agree.

use std::collections::BTreeMap;

use super::Audited;
use crate::{
    audit::{Keep, Release, Report, SourceReport},
    evidence::Code,
    grade::{ReleaseGrades, extracted, timely},
    model::{Id, Time, text::count},
    record::Storage,
    season::{Archive, archive::Sighting},
    store::object,
};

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
    // In a season the questions carry these claims, and a source's other periods do not matter.
    let alone = replay.state.questions.is_empty();
    for (id, archive) in &replay.state.sources {
        compare_observers(id, archive, alone, report);
        if !alone && audited.context.options.keep != Keep::Forecasts {
            continue;
        }
        let release = |(period, values): (&str, Vec<Sighting>)| {
            let existed_by = values
                .first()
                .and_then(|first| audited.facts.anchors.bound(first.index, Time::MAX))
                .cloned();
            Release { period: period.into(), values, existed_by }
        };
        let releases: Vec<Release> = archive.vintages(Time::MAX).into_iter().map(release).collect();
        if alone {
            grade_releases(id, archive, &releases, audited, report);
        }
        report.sources.push(SourceReport {
            id: id.to_string(),
            url: archive.source.url.clone(),
            releases,
        });
    }
}

fn grade_releases(
    id: &Id,
    archive: &Archive,
    releases: &[Release],
    audited: &Audited,
    report: &mut Report,
) {
    report.count(["first release", "first releases"], releases.len() as u64);
    let mut snapshots: BTreeMap<u64, (&Sighting, u64)> = BTreeMap::new();
    for first in releases.iter().filter_map(|release| release.values.first()) {
        snapshots.entry(first.index).or_insert((first, 0)).1 += 1;
    }
    for (index, (first, periods)) in snapshots {
        let what = format!("{} of {id}", count(periods, "first release"));
        let existed = audited.facts.anchors.existence(index, Time::MAX);
        let grades = ReleaseGrades {
            timely: timely::releases(existed, &what, periods),
            extracted: extracted::releases(first, &what, periods),
        };
        grades.enter(index, &mut report.findings);
    }
    if let Some(first) = archive.own.unkept.first() {
        let message = format!(
            "{} of {id} changed without changing what is extracted",
            count(archive.own.unkept.len(), "poll")
        );
        report.findings.add(Code::SnapshotNotKept.attested(message).at(*first));
    }
}

fn compare_observers(id: &Id, archive: &Archive, alone: bool, report: &mut Report) {
    for (key, track) in &archive.observers {
        let (mut agreed, mut differed) = (0_u64, 0_u64);
        for (period, theirs) in &track.periods {
            let Some(ours) = archive.own.periods.get(period) else { continue };
            let Some(odd) = extracted::dissent(ours, theirs) else {
                agreed += 1;
                continue;
            };
            differed += 1;
            let message = format!(
                "{key} saw {} for {period} of {id} at {}, which the archive does not show",
                odd.value, odd.seen
            );
            if alone {
                report.findings.add(Code::ObserverDisagrees.unproven(message).at(odd.index));
            }
        }
        if agreed > 0 {
            report.findings.add(Code::ObserversAgree.note(format!(
                "{key} agrees on {agreed} of {} of {id}",
                count(agreed + differed, "period")
            )));
        }
    }
}
