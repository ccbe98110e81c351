//! Gathering the facts about each question, now that all records are known.

use std::collections::BTreeMap;

use super::{Audited, describe, replay::Replay};
use crate::{
    audit::{Keep, Report},
    evidence::{Case, Code, Document, Finding},
    grade::{QuestionFacts, timely},
    model::Time,
    record::{Oracle, Outcome},
    season::{QuestionState, release::released, resolve},
    store::Files,
};

const MAX_SHOWN_DOCUMENT: u64 = 1 << 20;

pub(super) fn grade(audited: &Audited, files: &dyn Files, report: &mut Report) {
    let Audited { replay, context, facts: ledger } = audited;
    let mut cases = std::mem::take(&mut report.cases);
    let mut kept: BTreeMap<String, &mut Case> =
        cases.iter_mut().map(|case| (case.id.clone(), case)).collect();
    for id in replay.state.questions.keys().filter(|id| replay.wants(id, context)) {
        let Some((state, rules)) = replay.state.frozen(id) else { continue };
        let facts = QuestionFacts { ledger, state, rules, first_seen: first_seen(state, replay) };
        facts.grades().enter(Some(id), &mut report.findings);
        report.findings.add_all(revision(&facts).map(|note| note.on(id)));
        if let Some(case) = kept.get_mut(&**id) {
            case.timely = timely::forecasts(&facts).grade();
            case.document = document(state, files, &context.options.keep).map(Box::new);
            describe::question(&facts, case);
        }
        let annulled = matches!(state.outcome(), Some(Outcome::Annulled(_)));
        report.questions.add(annulled, state.scores.is_some());
        report.judged.extend((state.question.oracle == Oracle::Panel).then(|| id.to_string()));
        report.count(["question", "questions"], 1);
    }
    report.cases = cases;
    for (id, season) in replay.state.head.seasons.iter().filter(|(id, _)| context.options.wants(id))
    {
        ledger.season(id, season).enter(&mut report.findings);
        for change in &season.amendments {
            let message = format!("the rules of {id} were amended: {}", change.what);
            report.findings.add(Code::RulesAmended.note(message).at(change.index));
        }
    }
}

/// The document that an answer was read from. A page can hold a small one.
fn document(state: &QuestionState, files: &dyn Files, keep: &Keep) -> Option<Document> {
    let object = state.resolution.as_ref()?.1.document?;
    let is_shown = *keep == Keep::Forecasts && object.length <= MAX_SHOWN_DOCUMENT;
    let bytes = is_shown.then(|| object.load(files).ok()).flatten();
    Some(Document { sha256: object.sha256, bytes })
}

/// When anybody first voted on the answer, or fetched bytes that hold it.
pub(super) fn first_seen(state: &QuestionState, replay: &Replay) -> Option<Time> {
    if let Some(document) = state.resolution.as_ref().and_then(|(_, given)| given.document) {
        let source = state.question.answer_source().and_then(|id| replay.state.sources.get(id));
        let version = source.and_then(|archive| archive.version_with(&document.sha256));
        let fetched = replay.fetched.get(&document.sha256).copied();
        return fetched.into_iter().chain(version.map(|version| version.seen)).min();
    }
    let Some(sought) = state.sought() else { return state.voted };
    let archive = replay.state.sources.get(&sought.feed.source)?;
    let tracks = [&archive.own, archive.live()].into_iter().chain(archive.other_tracks());
    let firsts = tracks.filter_map(|track| sought.first_in(track, &archive.own));
    let fetched = firsts.map(|first| *replay.fetched.get(&first.body).unwrap_or(&first.seen));
    // The page of a missed day says that the answer was out by the end of that day.
    let missed = sought.first(&archive.own).and_then(|first| first.out_by);
    fetched.chain(missed).min()
}

/// A note, if the source's newest value would give another answer. A file must not hide one.
fn revision(facts: &QuestionFacts) -> Option<Finding> {
    let question = &facts.state.question;
    let feed = question.feed()?;
    let archive = facts.ledger.state.sources.get(&feed.source)?;
    let period = facts.ledger.state.period(facts.state)?;
    let answer @ Outcome::Answer(_) = facts.state.outcome()? else { return None };
    [&archive.own, archive.live()].into_iter().find_map(|track| {
        let [first, .., last] = released(feed, track, period) else { return None };
        (resolve::read(question, &last.value) != *answer).then(|| {
            let message = format!("{} became {} by {}", first.value, last.value, last.seen);
            Code::AnswerRevised.note(message).at(last.index)
        })
    })
}
