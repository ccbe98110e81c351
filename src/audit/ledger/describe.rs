//! What boards and reports say of questions and entrants. Nothing here is graded.

use std::collections::BTreeMap;

use crate::{
    board::{About, Name},
    evidence::{AnswerSnapshot, Case, Event},
    grade::{Deadline, QuestionFacts},
    model::time::span,
    record::{Description, Oracle, Outcome},
    season::{Head, archive::Price, resolve, sighting::revisions},
};

pub(super) fn question(facts: &QuestionFacts, case: &mut Case) {
    let QuestionFacts { ledger, state, rules, .. } = facts;
    let question = &state.question;
    let Deadline { time: deadline, name: what, .. } = facts.deadline();
    let sightings = ledger.state.sightings(state);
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
        "period",
        ledger.state.next_period(state).map(|period| {
            format!("{period}, the first new one that the source stated after the lock")
        }),
    );
    step(
        "document",
        case.document.as_ref().map(|document| {
            format!(
                "the answer was read by hand; `foreseal show LEDGER {}` prints it",
                document.sha256
            )
        }),
    );
    let votes: Vec<String> =
        state.votes.iter().map(|(id, choice)| format!("{id}: {choice:?}").to_lowercase()).collect();
    step("votes", (!votes.is_empty()).then(|| votes.join(", ")));
    answer(facts, case);
}

/// Where in the archive the answer came from, and what has become of it since.
pub(super) fn answer(facts: &QuestionFacts, case: &mut Case) {
    let question = &facts.state.question;
    let sightings = facts.ledger.state.sightings(facts.state);
    if let [_, .., last] = sightings
        && let Outcome::Answer(answer) = resolve::read(question, &last.value)
    {
        case.revised = Some(answer).filter(|answer| Some(answer) != case.answer.as_ref());
    }
    case.outcome = outcome(facts).map(Name::from);
    case.snapshot = question.feed().zip(sightings.first()).map(|(feed, first)| {
        let source = feed.source.to_string();
        Box::new(AnswerSnapshot { source, record: first.index, seen: first.seen, body: first.body })
    });
    case.trail.extend(sightings.first().map(|first| {
        let absent = first.absent_at.map(|time| format!("; the poll at {time} did not have it"));
        let read = format!(
            "record {}: the extractor first reads the answer at {}",
            first.index, first.seen
        );
        ("snapshot", read + &absent.unwrap_or_default())
    }));
}

pub(super) fn entrants(head: &Head) -> BTreeMap<Name, About> {
    let accounts: BTreeMap<Name, About> = head
        .entrants
        .iter()
        .map(|(id, state)| {
            let Description { name, kind, link, .. } = state.description.clone();
            (id.name(), About { name: Some(name).filter(|name| **name != **id), kind, link })
        })
        .collect();
    let rules = head.seasons.values().filter_map(|season| head.rules.get(&season.rules));
    let teams = rules.flat_map(|rules| &rules.teams).map(|(team, members)| {
        let registered = || members.iter().filter_map(|id| accounts.get(&**id));
        let first = registered().next().cloned().unwrap_or_default();
        let kind = first.kind.filter(|_| registered().all(|other| other.kind == first.kind));
        (team.name(), About { kind, ..first })
    });
    let teams: Vec<_> = teams.collect();
    accounts.into_iter().chain(teams).collect()
}

/// Names what answers a question, so that a repeat of it is not taken for new evidence.
fn outcome(facts: &QuestionFacts) -> Option<String> {
    let question = &facts.state.question;
    match &question.oracle {
        Oracle::Source(feed) => {
            Some(format!("{} {}", feed.source, facts.ledger.state.period(facts.state)?))
        }
        Oracle::Panel | Oracle::Hand { .. } => {
            Some(format!("{} {}", question.release, question.words()))
        }
        Oracle::Key { .. } => None,
    }
}
