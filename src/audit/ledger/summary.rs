//! What is graded or noted once for a whole ledger: keys, gaps, prices and panels.

use std::collections::BTreeMap;

use super::Audited;
use crate::{
    audit::Report,
    evidence::Code,
    grade::authored::{self, Signed},
    model::{
        text::count,
        time::{HOUR, span},
    },
    record::{Oracle, Outcome, Timing},
    season::{QuestionState, archive::Price},
};

/// The longest that an answer can go unpolled without a note.
const MAX_QUIET_GAP: i64 = HOUR;

pub(super) fn grade(audited: &Audited, report: &mut Report) {
    let replay = audited.replay;
    let questions: Vec<&QuestionState> = replay
        .state
        .questions
        .values()
        .map(Box::as_ref)
        .filter(|state| replay.wants(&state.question.id, audited.context))
        .collect();
    authors(audited, report);
    replay.matched.report(report);
    lock_gap(audited, &questions, report);
    let own = replay.state.personal.questions.values().filter(|_| audited.is_whole());
    let own = own.filter_map(|own| Some((own.sourced.as_deref()?, own.text()?)));
    poll_gap(
        audited,
        questions.iter().map(|state| (*state, &*state.question.id)).chain(own),
        report,
    );
    prices(&questions, report);
    panel(&questions, report);
    if questions.iter().any(|state| state.question.round.is_some()) {
        report.trust("that drand's nodes did not collude to open forecasts early");
    }
    if !audited.context.policy.accept_amendments.is_empty() {
        report.trust("the amendments that your policy accepts");
    }
    if !questions.is_empty() {
        report.trust(
            "that the operator turned nobody away at the door, and runs no parallel \
             ledger under another name",
        );
    }
}

fn authors(audited: &Audited, report: &mut Report) {
    let Audited { replay, facts, .. } = audited;
    for (id, entrant) in &replay.state.head.entrants {
        let Some(&[own, by_operator]) = replay.signed.get(id) else {
            report.findings.add_all(authored::idle(entrant, facts.policy));
            continue;
        };
        let signed =
            Signed { entrant, forecasts: own + by_operator, by_operator, doubt: facts.doubt };
        report.count(["signed forecast", "signed forecasts"], signed.forecasts);
        report.findings.record(authored::registered(&signed, facts.policy));
        if !facts.policy.entrants.contains_key(&**id) {
            report.trust("that the entrants' keys which you did not pin belong to whom they name");
        }
    }
}

fn lock_gap(audited: &Audited, questions: &[&QuestionState], report: &mut Report) {
    let (mut early, mut gaps, mut overdue) = (0_u64, Vec::new(), 0_u64);
    for state in questions.iter().filter(|state| state.manifest.is_some()) {
        let Some(newest) = audited.replay.newest.get(&state.question.id) else { continue };
        let lock = state.question.lock;
        overdue += u64::from(newest.time >= lock);
        match audited.facts.anchors.bound(newest.index, lock).map(|bound| bound.time.since(lock)) {
            Some(..0) => early += 1,
            gap => gaps.extend(gap),
        }
    }
    report.count(
        [
            "question whose forecasts all predate its lock",
            "questions whose forecasts all predate their locks",
        ],
        early,
    );
    if let Some((least, most)) = gaps.iter().min().zip(gaps.iter().max()) {
        let (least, most) = (span(*least), span(*most));
        let gap = if least == most { least } else { format!("{least} to {most}") };
        let late = if overdue > 0 {
            format!("; on {overdue}, a submission was logged only after the lock")
        } else {
            String::new()
        };
        let message = format!(
            "on {}, the earliest independent evidence comes {gap} after the lock{late}",
            count(gaps.len(), "question")
        );
        report.findings.add(Code::LockGap.note(message));
    }
}

/// A value can be published and revised between two polls, and the ledger would show only the second.
fn poll_gap<'a>(
    audited: &Audited,
    questions: impl Iterator<Item = (&'a QuestionState, &'a str)>,
    report: &mut Report,
) {
    let gap = |(state, name): (&QuestionState, &'a str)| {
        let question = &state.question;
        let first = audited.replay.state.sightings(state).first()?;
        let release = audited.facts.policy.release(name).unwrap_or(question.release);
        let could_be_out =
            if question.timing == Timing::Scheduled { release } else { question.lock };
        let from = first.shown_absent_at.map_or(could_be_out, |polled| polled.max(could_be_out));
        // An outcome that comes with its closing time is no value that could have been revised unseen.
        let is_dated = audited.replay.state.closed_at(state).is_some();
        let gap = if is_dated { 0 } else { first.seen.since(from) };
        (gap > MAX_QUIET_GAP && state.resolution.is_some()).then_some((gap, name, first.index))
    };
    let gaps: Vec<_> = questions.filter_map(gap).collect();
    if let Some((longest, id, record)) = gaps.iter().max() {
        let others = match gaps.len() - 1 {
            0 => String::new(),
            more => {
                format!("; {} had a shorter gap of over an hour", count(more, "other question"))
            }
        };
        let message = format!(
            "its answer could have been out for {} before a poll is shown to have seen it{others}",
            span(*longest)
        );
        report.findings.add(Code::PollGap.note(message).on(id).at(*record));
    }
}

fn prices(questions: &[&QuestionState], report: &mut Report) {
    let mut ages = Vec::new();
    for state in
        questions.iter().filter(|state| state.question.price.is_some() && state.manifest.is_some())
    {
        match state.price {
            Some(Price { taken, .. }) => {
                ages.push((state.question.lock.since(taken), &state.question.id))
            }
            None => report.findings.add(
                Code::PriceAge.note("no price was captured before its lock").on(&state.question.id),
            ),
        }
    }
    ages.sort();
    if let (Some((median, _)), Some((oldest, id))) = (ages.get(ages.len() / 2), ages.last()) {
        let message = format!(
            "the oldest of {} was {} old at the lock, and the median {}",
            count(ages.len(), "price"),
            span(*oldest),
            span(*median)
        );
        report.findings.add(Code::PriceAge.note(message).on(id));
    }
}

fn panel(questions: &[&QuestionState], report: &mut Report) {
    let mut judged: Vec<_> =
        questions.iter().filter(|state| state.question.oracle == Oracle::Panel).collect();
    judged.sort_by_key(|state| state.index);
    let mut texts = BTreeMap::new();
    for state in &judged {
        let words = state.question.words();
        let (id, first) = (&state.question.id, texts.entry(words).or_insert(&state.question.id));
        if *first != id {
            report.findings.add(
                Code::QuestionRepeated
                    .note(format!("it has the words of {first}"))
                    .on(id)
                    .at(state.index),
            );
        }
    }
    judged.retain(|state| state.resolution.is_some());
    let annulled =
        judged.iter().filter(|state| matches!(state.outcome(), Some(Outcome::Annulled(_)))).count();
    let split = judged
        .iter()
        .filter(|state| state.votes.values().any(|vote| Some(vote) != state.votes.values().next()))
        .count();
    if !judged.is_empty() {
        let (low, high) = wilson(annulled as f64, judged.len() as f64);
        let rate = 100.0 * annulled as f64 / judged.len() as f64;
        let message = format!(
            "{annulled} of {} annulled ({rate:.1}%, 95% interval {low:.1} to \
             {high:.1}%); resolvers disagreed on {split}",
            judged.len()
        );
        report.findings.add(Code::PanelReport.note(message));
    }
}

/// Wilson's 95% interval of a share, in percent.
fn wilson(hits: f64, trials: f64) -> (f64, f64) {
    const Z: f64 = 1.959_964;
    let (centre, spread) =
        (hits + Z * Z / 2.0, Z * (hits * (trials - hits) / trials + Z * Z / 4.0).sqrt());
    (
        100.0 * (centre - spread).max(0.0) / (trials + Z * Z),
        100.0 * (centre + spread) / (trials + Z * Z),
    )
}
