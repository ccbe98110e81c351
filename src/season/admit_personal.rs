//! Whether an item may be sealed, revealed or resolved.

use super::{
    State,
    admit::{Admission, check_text, require},
    personal::{Key, OwnQuestion, RULES, WITHDRAWN},
};
use crate::{
    evidence::Code,
    model::{Shape, Time},
    record::{Outcome, OwnOutcome, Reveal, Sealed},
};

/// How often a forecast can be updated, or an outcome corrected.
pub(crate) const MAX_UPDATES: usize = 1_000;

impl State {
    pub(super) fn check_sealed(&self, sealed: &Sealed, index: u64, now: Time) -> Admission {
        check_text("question", sealed.question.as_deref().unwrap_or("-"))?;
        if let Some(earlier) = self.personal.questions.get(&Key::of_item(sealed, index)) {
            return self.check_update(earlier, sealed, now);
        }
        let Some(shape) = &sealed.shape else {
            return require(sealed.feed.is_none(), || "only a forecast has a source".into());
        };
        require(sealed.question.is_some(), || "a forecast names its question".into())?;
        shape.check_parts().map_err(|misfit| Code::RecordRefused.failed(misfit.0))?;
        require(!matches!(shape, Shape::Ranking { items, .. } if !items.is_empty()), || {
            "a personal ranking has no list of items".into()
        })?;
        let Some(feed) = &sealed.feed else { return Ok(()) };
        require(sealed.release.is_some() && feed.period.is_some(), || {
            "a question with a source needs its period and its release".into()
        })?;
        self.check_feed(feed, shape)?;
        self.check_unreleased(feed)
    }

    /// The terms of a forecast are those of its first item, so that a bad one cannot be put off.
    fn check_update(&self, earlier: &OwnQuestion, sealed: &Sealed, now: Time) -> Admission {
        let last = &earlier.last.sealed;
        require(earlier.outcomes.is_empty(), || "it is already resolved".into())?;
        require((&last.shape, &last.feed) == (&sealed.shape, &sealed.feed), || {
            let kind = last.shape.as_ref().map_or("file", Shape::name);
            format!(
                "an update keeps the form and the source of the {kind} question that was sealed"
            )
        })?;
        if sealed.shape.is_none() {
            return Ok(());
        }
        if let Some(release) = last.release {
            require(sealed.release == Some(release), || {
                format!("an update keeps the release that was sealed, which is {release}")
            })?;
        }
        require(sealed.release.is_none_or(|release| now < release), || {
            "its release has passed, so it takes no update".into()
        })?;
        require(earlier.replaced.len() < MAX_UPDATES, || {
            format!("a forecast can be updated {MAX_UPDATES} times")
        })?;
        sealed.feed.iter().try_for_each(|feed| self.check_unreleased(feed))
    }

    pub(super) fn check_reveal(&self, reveal: &Reveal) -> Admission {
        let item = self.personal.item(reveal.sealed).filter(|item| item.reveal.is_none());
        require(item.is_some(), || format!("record {} is not an unrevealed item", reveal.sealed))?;
        if item.is_some_and(|item| item.sealed.commitment == reveal.commitment(&self.head.ledger)) {
            return Ok(());
        }
        Err(Code::OpeningWrong
            .failed(format!("this is not what record {} committed to", reveal.sealed)))
    }

    pub(super) fn check_outcome(&self, given: &OwnOutcome, now: Time) -> Admission {
        let counts = |question: &&OwnQuestion| {
            question.last.mark.index == given.sealed && question.last.reveal.is_some()
        };
        let question = self.personal.question_of(given.sealed).filter(counts).ok_or_else(|| {
            let why =
                format!("record {} is not the revealed, last item of a question", given.sealed);
            Code::RecordRefused.failed(why)
        })?;
        given.detail.iter().try_for_each(|detail| check_text("reason", detail))?;
        require(given.loss.is_none() || matches!(given.outcome, Outcome::Answer(_)), || {
            "an annulment has no loss".into()
        })?;
        if let Some(state) = &question.sourced {
            require(question.outcomes.is_empty(), || "it is already resolved".into())?;
            let resolution = given.resolution(state.question.id.clone());
            return self.check_resolution_of(state, &RULES, &resolution, now);
        }
        require(given.snapshot.is_none(), || "it has no source, so no snapshot answers it".into())?;
        require(question.outcomes.len() <= MAX_UPDATES, || {
            format!("an outcome can be corrected {MAX_UPDATES} times")
        })?;
        match (&given.outcome, question.shape()) {
            (Outcome::Answer(answer), Some(shape)) => require(shape.admits(answer), || {
                format!("{answer} is no answer to this {} question", shape.name())
            }),
            (Outcome::Answer(_), None) => Ok(()),
            (Outcome::Annulled(reason), _) => {
                require(reason == WITHDRAWN, || format!("an author annuls only as {WITHDRAWN}"))
            }
        }
    }
}
