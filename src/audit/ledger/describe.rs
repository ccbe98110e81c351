//! A question's timeline and trail, for `explain` and the HTML report. Nothing here is graded.

use crate::{
    evidence::{Case, Event},
    grade::{Deadline, QuestionFacts},
    model::time::span,
    record::Outcome,
    season::{archive::Price, resolve, sighting::revisions},
};

pub(super) fn question(facts: &QuestionFacts, case: &mut Case) {
    let QuestionFacts { ledger, state, rules, .. } = facts;
    let question = &state.question;
    let Deadline { time: deadline, name: what, .. } = facts.deadline();
    let sightings = ledger.state.sightings(question);
    let bound = state.manifest.and_then(|mark| ledger.anchors.bound(mark.index, deadline));
    let events = [
        (Some(state.frozen), Event::Freeze),
        (Some(question.lock), Event::Lock),
        (state.manifest.map(|mark| mark.time), Event::Manifest),
        (bound.map(|bound| bound.time), Event::Anchor),
        (state.opens_at(rules), Event::Opening),
        (Some(Deadline::of_question(question, ledger.policy).time), Event::Release),
        (sightings.first().map(|first| first.seen).or(state.voted), Event::FirstSighting),
    ];
    case.timeline = events.into_iter().filter_map(|(time, event)| Some((time?, event))).collect();
    case.timeline.extend(revisions(sightings).map(|revision| (revision.seen, Event::Revision)));
    case.timeline.sort();
    if let [_, .., last] = sightings
        && let Outcome::Answer(answer) = resolve::read(question, &last.value)
    {
        case.revised = Some(answer).filter(|answer| Some(answer) != case.answer.as_ref());
    }
    let mut step =
        |heading, text: Option<String>| case.trail.extend(text.map(|text| (heading, text)));
    step(
        "manifest",
        state.manifest.map(|mark| {
            format!(
                "record {}, made {} after the lock",
                mark.index,
                span(mark.time.since(question.lock))
            )
        }),
    );
    step(
        "timestamp",
        state.manifest.map(|_| match bound {
            Some(bound) => {
                let side = if bound.time < deadline { "before" } else { "after" };
                format!(
                    "existed by {} ({}): {} after the lock, {} {side} {what}; {}",
                    bound.time,
                    bound.grade(),
                    span(bound.time.since(question.lock)),
                    span(deadline.since(bound.time)),
                    bound.shown_by
                )
            }
            None => "none that can be checked".into(),
        }),
    );
    step(
        "price",
        state.price.map(|Price { value: price, taken }| {
            format!("{price}, taken {} before the lock", span(question.lock.since(taken)))
        }),
    );
    step(
        "snapshot",
        sightings.first().map(|first| {
            let absent = first
                .absent_at
                .map_or(String::new(), |time| format!("; the poll at {time} did not have it"));
            format!(
                "record {}: the extractor first reads the answer at {}{absent}",
                first.index, first.seen
            )
        }),
    );
    let votes: Vec<String> =
        state.votes.iter().map(|(id, choice)| format!("{id}: {choice:?}").to_lowercase()).collect();
    step("votes", (!votes.is_empty()).then(|| votes.join(", ")));
}
