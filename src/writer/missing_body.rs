//! A writer that lacks a snapshot's body works from less evidence than an auditor who has it, and
//! could sign an answer that the auditor then finds false. So it refuses what rests on such a body.

use crate::{
    evidence::{Code, Finding},
    record::{Feed, Outcome, Record, Rules},
    season::{QuestionState, State, personal},
};

/// Why `record` cannot be written from what this writer has, if it cannot.
pub(crate) fn objection(state: &State, record: &Record) -> Option<Finding> {
    let unread = |feed: Option<&Feed>, from: u64, until: u64| {
        let withheld = &state.sources.get(&feed?.source)?.own.withheld;
        withheld.iter().copied().find(|index| (from..until).contains(index))
    };
    let behind = |outcome: &Outcome, frozen: &QuestionState, rules: &Rules| {
        let at_will = matches!(outcome, Outcome::Annulled(reason)
            if rules.annul_reasons.iter().any(|allowed| **allowed == **reason));
        let feed = frozen.question.feed().filter(|_| !at_will)?;
        // Which period is new depends on all that came before.
        let from = if feed.period.is_some() { frozen.index } else { 0 };
        unread(Some(feed), from, u64::MAX)
    };
    let index = match record {
        Record::Question(question) => match &state.head.rules.get(&question.rules)?.pick {
            Some(pick) => {
                let listing = &state.sources.get(&pick.source)?.own;
                let is_of_round = listing.withheld_at >= Some(pick.opens(question.lock));
                *listing.withheld.last().filter(|_| is_of_round)?
            }
            None => {
                let derived = question.history.as_ref().is_some_and(|history| !history.typed);
                let history = question.feed().filter(|_| derived);
                unread(history, 0, u64::MAX).or(unread(question.price.as_ref(), 0, u64::MAX))?
            }
        },
        Record::Resolution(resolution) => {
            let (frozen, rules) = state.frozen(&resolution.question)?;
            behind(&resolution.outcome, frozen, rules)?
        }
        Record::OwnOutcome(given) => {
            let frozen = state.personal.question_of(given.sealed)?.sourced.as_deref()?;
            behind(&given.outcome, frozen, &personal::RULES)?
        }
        Record::Scores(scores) => {
            let (frozen, _) = state.frozen(&scores.question)?;
            unread(frozen.question.price.as_ref(), 0, frozen.manifest?.index)?
        }
        _ => return None,
    };
    let message = format!(
        "its {} would rest on the body of record {index}, which this copy lacks. Put the ledger's \
         .private folder back beside it, delete the file `index` in its .work folder, and run this \
         again",
        record.kind()
    );
    let question = record.question().map(|id| id.to_string());
    Some(Finding { question, ..Code::SnapshotWithheld.unproven(message) })
}
