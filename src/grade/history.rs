//! The part of `scored` for a history that follows the archive: whether it had all that was out by
//! the lock. An older one would make the baselines too easy to beat.

use super::QuestionFacts;
use crate::{
    evidence::{Code, Finding},
    model::time::HOUR,
    season::{
        Archive,
        archive::Sighting,
        history::{candidates, depth},
        release::Sought,
    },
};

/// A locked question, with what its history follows.
struct Locked<'a> {
    facts: &'a QuestionFacts<'a>,
    archive: &'a Archive,
    sought: Sought<'a>,
    manifest: u64,
}

pub(super) fn at_lock(facts: &QuestionFacts) -> Option<Finding> {
    let (archive, _) = facts.ledger.state.followed(facts.state, facts.rules)?;
    let locked = Locked {
        facts,
        archive,
        sought: facts.state.sought()?,
        manifest: facts.state.manifest?.index,
    };
    locked.not_renewed().or_else(|| locked.held_back()).or_else(|| locked.unwatched())
}

impl<'a> Locked<'a> {
    fn not_renewed(&self) -> Option<Finding> {
        let ledger = self.facts.ledger;
        let mut fault = *self.facts.state.history_fault.clone()?;
        fault.message = format!("at the lock, {}", fault.message);
        // A writer that lacks a body renews no history, and must lock all the same.
        let may_have_lacked =
            self.archive.source.private || !ledger.state.head.takedowns.is_empty();
        let doubt = may_have_lacked.then_some("the writer may have lacked a body");
        Some(fault.unless_explained_by(ledger.doubt.or(doubt)).at(self.manifest))
    }

    fn held_back(&self) -> Option<Finding> {
        let question = self.facts.question();
        let reach = self.newer().count() + depth(&question.shape);
        let is_late =
            |each: &&Sighting| each.seen < question.lock && !self.sought.had_at_lock(each);
        let mut periods = candidates(&self.archive.own, self.sought.feed).take(reach);
        let (period, late) =
            periods.find_map(|(period, values)| Some((period, values.iter().find(is_late)?)))?;
        let message =
            format!("{period} was fetched at {}, and logged only after the lock", late.seen);
        let doubt = self.facts.ledger.doubt.or(self.archive.doubt());
        Some(Code::HistoryDoctored.failed(message).unless_explained_by(doubt).at(late.index))
    }

    fn unwatched(&self) -> Option<Finding> {
        let answered_by = self.facts.ledger.state.period(self.facts.state)?;
        let firsts =
            self.newer().filter_map(|(period, values)| Some((period.as_str(), values.first()?)));
        // When the answer itself came is a matter for `timely`.
        let is_history = |(period, first): &(&str, &Sighting)| {
            *period < answered_by
                || *period == answered_by && first.flags.has_any(&self.sought.feed.provisional)
        };
        let (period, first) =
            firsts.filter(is_history).min_by_key(|(_, first)| first.shown_absent_at)?;
        let is_unwatched = first.shown_absent_at < Some(self.facts.question().lock.plus(-HOUR));
        let message = format!(
            "it lacks {period}, and no poll shows that to be absent an hour before the lock"
        );
        is_unwatched.then(|| Code::HistoryStale.attested(message).at(first.index))
    }

    /// The periods after all those that were known at the lock.
    fn newer(&self) -> impl Iterator<Item = (&'a String, &'a [Sighting])> {
        let periods = candidates(&self.archive.own, self.sought.feed);
        periods.take_while(|(_, values)| !values.iter().any(|each| self.sought.had_at_lock(each)))
    }
}
