//! The sealed items of a personal ledger.

use std::collections::BTreeMap;

use super::Audited;
use crate::{
    audit::{Item, Report},
    grade::{Deadline, Findings, ItemGrades, LedgerFacts, authored, complete, timely, unique},
    model::Time,
};

pub(super) fn grade(audited: &Audited, report: &mut Report) {
    let LedgerFacts { state, policy, now, anchors, .. } = &audited.facts;
    let items = &state.head.items;
    if items.is_empty() || !audited.is_whole() {
        return;
    }
    let mut findings = Findings::default();
    // Each question under the spelling of its first item, with the records that answer it.
    let mut questions: BTreeMap<String, (&str, Vec<u64>)> = BTreeMap::new();
    for (&record, item) in items {
        let question = item.sealed.question.as_deref();
        let deadline = Deadline::of_item(&item.sealed, policy);
        let release = deadline.map(|deadline| deadline.time);
        let existed = anchors.existence(record, release.unwrap_or(Time::MAX));
        let grades = ItemGrades {
            authored: authored::item(),
            timely: timely::item(existed.clone(), deadline.as_ref()),
            complete: complete::item(
                item.reveal.is_some(),
                policy.item_release(&item.sealed),
                *now,
            ),
        };
        report.items.push(Item {
            record,
            question: question.map(String::from),
            name: item.reveal.as_ref().map(|(_, reveal)| reveal.name.clone()),
            release,
            existed_by: existed.ok(),
            timely: grades.timely.grade(),
        });
        grades.enter(record, question, &mut findings);
        if let Some((subject, question)) = item.sealed.subject().zip(question) {
            questions.entry(subject).or_insert((question, Vec::new())).1.push(record);
        }
    }
    let answers = questions.values().map(|(question, records)| (*question, &records[..]));
    findings.record(unique::items(answers));
    audited.enter_beside_seasons(findings, report);
    let revealed = items.values().filter(|item| item.reveal.is_some()).count();
    report.count(["sealed item", "sealed items"], items.len() as u64);
    report.count(["revealed", "revealed"], revealed as u64);
    report.trust("that the author kept no other ledger, and no other ending of this one");
}
