//! Gathering the facts about each question, now that all records are known.

use std::collections::BTreeMap;

use super::{Audited, describe, replay::Replay};
use crate::{
    audit::Report,
    evidence::{Case, Code, Finding},
    grade::{QuestionFacts, timely},
    model::Time,
    record::{Oracle, Outcome},
    season::{QuestionState, resolve},
};

pub(super) fn grade(audited: &Audited, report: &mut Report) {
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

/// When anybody first voted on the answer, or fetched bytes that hold it.
fn first_seen(state: &QuestionState, replay: &Replay) -> Option<Time> {
    let Some(feed) = state.question.feed() else { return state.voted };
    let archive = replay.state.sources.get(&feed.source)?;
    let tracks = [&archive.own, archive.live(), &archive.backfill]
        .into_iter()
        .chain(archive.observers.values());
    let firsts = tracks.filter_map(|track| track.first(&feed.period));
    let fetched = firsts.map(|first| *replay.fetched.get(&first.body).unwrap_or(&first.seen));
    // The page of a missed day says that the answer was out by the end of that day.
    let missed = archive.own.first(&feed.period).and_then(|first| first.out_by);
    fetched.chain(missed).min()
}

/// A note, if the source's newest value would give another answer. A file must not hide one.
fn revision(facts: &QuestionFacts) -> Option<Finding> {
    let question = &facts.state.question;
    let feed = question.feed()?;
    let archive = facts.ledger.state.sources.get(&feed.source)?;
    let answer @ Outcome::Answer(_) = facts.state.outcome()? else { return None };
    [&archive.own, archive.live()].into_iter().find_map(|track| {
        let [first, .., last] = &track.periods.get(&feed.period)?[..] else { return None };
        (resolve::read(question, &last.value) != *answer).then(|| {
            let message = format!("{} became {} by {}", first.value, last.value, last.seen);
            Code::AnswerRevised.note(message).at(last.index)
        })
    })
}
