//! The outcome that the evidence so far gives a question, and whether a resolution agrees.

use std::collections::BTreeSet;

use super::{
    Archive, Provenance, QuestionState, State,
    admit::{Admission, require},
    provenance::Polled,
    question::Lapse,
};
use crate::{
    evidence::Code,
    model::{Answer, Shape, Time},
    record::{Choice, Oracle, Outcome, Panel, Question, Resolution, Rules, Timing},
};

/// Nothing was released by `resolve_by`.
pub(crate) const NO_RELEASE: &str = "no-release";
/// An open-ended question was decided before its lock.
pub(crate) const DECIDED_EARLY: &str = "decided-before-lock";
/// The source's value is neither yes nor no, or does not have the question's shape.
pub(crate) const VOID: &str = "void";
/// The panel voted to annul, or could not decide.
pub(crate) const PANEL: &str = "panel";

impl State {
    /// The resolution that the frozen rules force, if they force one yet.
    pub(crate) fn due_resolution(
        &self,
        state: &QuestionState,
        rules: &Rules,
    ) -> Option<Resolution> {
        let question = &state.question;
        let (mut snapshot, mut decided) = (None, None);
        let outcome = match &question.oracle {
            // Otherwise a late release would let the operator choose, having read the forecasts.
            Oracle::Source(_) if self.lapsed(state).is_some() => {
                Outcome::Annulled(NO_RELEASE.into())
            }
            Oracle::Source(_) => {
                let first = self.sightings(state).first()?;
                snapshot = Some(first.index);
                decided = Some(self.closed_at(state).map_or(first.seen, |at| at.min(first.seen)));
                read(question, &first.value)
            }
            Oracle::Hand { .. } => return None,
            Oracle::Panel => {
                decided = state.voted;
                match verdict(rules.panel.as_ref()?, state)? {
                    Choice::Annul => Outcome::Annulled(PANEL.into()),
                    choice => Outcome::Answer(Answer::Binary(choice == Choice::Yes)),
                }
            }
            Oracle::Key { id, .. } => {
                let answers = &self.head.answer_keys.get(id)?.disclosure.as_ref()?.answers;
                let entry = answers.get(&question.id);
                entry.map_or(Outcome::Annulled(VOID.into()), |entry| read(question, &entry.answer))
            }
        };
        let decided = decided.filter(|_| question.timing == Timing::OpenEnded);
        let early = decided.is_some_and(|time| time < question.lock);
        let outcome = if early { Outcome::Annulled(DECIDED_EARLY.into()) } else { outcome };
        Some(Resolution { snapshot, decided, ..Resolution::new(question.id.clone(), outcome) })
    }

    /// When a question's market closed, if its own page says.
    pub(crate) fn closed_at(&self, state: &QuestionState) -> Option<Time> {
        self.sources.get(&state.question.feed()?.source)?.own.closed_at
    }

    /// The first live, readable poll from `resolve_by` on, if there was still no release by then.
    pub(crate) fn lapsed(&self, state: &QuestionState) -> Option<Polled> {
        let sought = state.sought()?;
        let own = &self.sources.get(&sought.feed.source)?.own;
        own.lapse(sought.first(own), state.question.resolve_by)
    }

    /// The same poll, with how much it shows while the source is still as it was then.
    pub(super) fn lapse(&self, state: &QuestionState) -> Option<Lapse> {
        let Polled { index, time, provenance } = self.lapsed(state)?;
        let sought = state.sought()?;
        let archive = self.sources.get(&sought.feed.source)?;
        let live = archive.live();
        let reached_back = match &sought.feed.period {
            Some(period) => {
                let values = live.periods.get(period).into_iter().flatten();
                let mut provisional =
                    values.filter(|each| each.flags.has_any(&sought.feed.provisional));
                provisional.any(|each| each.until >= time)
                    || live.reached_back(period, state.index, index)
            }
            None => sought.is_continued_by(live, index, time),
        };
        let partial = archive.source.is_dated() || provenance != Provenance::Live || !reached_back;
        Some(Lapse { index, time, partial })
    }

    pub(super) fn check_resolution(&self, given: &Resolution, now: Time) -> Admission {
        let (state, rules) = self.unresolved(&given.question)?;
        self.check_resolution_of(state, rules, given, now)
    }

    pub(super) fn check_resolution_of(
        &self,
        state: &QuestionState,
        rules: &Rules,
        given: &Resolution,
        now: Time,
    ) -> Admission {
        let (question, due) = (&state.question, self.due_resolution(state, rules));
        let archive = question.feed().and_then(|feed| self.sources.get(&feed.source));
        let tied =
            self.lapsed(state).zip(archive).filter(|(lapse, archive)| is_tied(lapse, archive));
        let doubt = archive.and_then(|archive| archive.doubt());
        let doubt = doubt.or(tied.map(|_| "another poll has the same second as the lapse"));
        let evidence = match &due {
            Some(Resolution { outcome, snapshot: Some(index), .. }) => {
                format!("the snapshot in record {index} gives {outcome}")
            }
            Some(due) => format!("the evidence gives {}", due.outcome),
            None => "the evidence gives no outcome yet".into(),
        };
        let agrees = due
            .as_ref()
            .is_some_and(|due| (&due.outcome, due.snapshot) == (&given.outcome, given.snapshot));
        let open_ended = question.timing == Timing::OpenEnded;
        require(given.document.is_none() || matches!(given.outcome, Outcome::Answer(_)), || {
            "an annulment names no document".into()
        })?;
        match &given.outcome {
            Outcome::Answer(answer) => {
                require(state.manifest.is_some(), || format!("{} is not locked yet", question.id))?;
                if given.document.is_some() || matches!(question.oracle, Oracle::Hand { .. }) {
                    return self.check_hand_answer(question, given, answer, now);
                }
                if !agrees {
                    let finding = Code::NotFirstRelease
                        .failed(format!("it is resolved as {answer}, but {evidence}"));
                    return Err(finding.unless_explained_by(doubt));
                }
                let latest = due.and_then(|due| due.decided);
                let plausible = given
                    .decided
                    .zip(latest)
                    .is_some_and(|(time, latest)| (question.lock..=latest).contains(&time));
                require(if open_ended { plausible } else { given.decided.is_none() }, || {
                    "an open-ended question, and only that, is decided between its \
                     lock and its first sighting"
                        .into()
                })
            }
            Outcome::Annulled(_) if agrees => Ok(()),
            Outcome::Annulled(reason)
                if rules.annul_reasons.iter().any(|allowed| **allowed == **reason) =>
            {
                Ok(())
            }
            Outcome::Annulled(reason) if reason == DECIDED_EARLY && open_ended => {
                require(given.decided.is_some_and(|time| time < question.lock), || {
                    "say when it was decided, which must be before the lock".into()
                })
            }
            Outcome::Annulled(reason) if reason == NO_RELEASE && due.is_none() => {
                // Otherwise an operator who dislikes the forecasts could just keep the key shut.
                require(question.timing != Timing::Retrospective, || {
                    "an answer key is disclosed, not annulled".into()
                })?;
                require(now >= question.resolve_by, || {
                    format!("it may still resolve until {}", question.resolve_by)
                })
            }
            Outcome::Annulled(reason)
                if [NO_RELEASE, DECIDED_EARLY, VOID, PANEL].contains(&&**reason) =>
            {
                let finding = Code::AnnulmentContradicted
                    .failed(format!("it is annulled as {reason}, but {evidence}"));
                Err(finding.unless_explained_by(doubt))
            }
            Outcome::Annulled(reason) => {
                let allowed: Vec<&str> =
                    rules.annul_reasons.iter().map(|id| &**id).chain([NO_RELEASE]).collect();
                let message = format!(
                    "the frozen rules allow no annulment as \"{reason}\", only as {}",
                    allowed.join(", ")
                );
                Err(Code::AnnulmentContradicted.failed(message))
            }
        }
    }

    fn check_hand_answer(
        &self,
        question: &Question,
        given: &Resolution,
        answer: &Answer,
        now: Time,
    ) -> Admission {
        let Oracle::Hand { source } = &question.oracle else {
            let message = "its answer is read by hand, which the frozen question does not allow";
            return Err(Code::NotFirstRelease.failed(message));
        };
        let document = given.document.filter(|_| given.snapshot.is_none()).ok_or_else(|| {
            Code::RecordRefused.failed("an answer by hand names its document, and no snapshot")
        })?;
        let is_distinct = match answer {
            Answer::Ranking(items) => items.iter().collect::<BTreeSet<_>>().len() == items.len(),
            _ => true,
        };
        require(is_distinct && read(question, answer) == given.outcome, || {
            format!("{answer} is no answer to this {} question", question.shape.name())
        })?;
        let is_plausible = match given.decided {
            Some(time) => {
                question.timing == Timing::OpenEnded && (question.lock..=now).contains(&time)
            }
            None => question.timing != Timing::OpenEnded,
        };
        require(is_plausible, || {
            "an open-ended question, and only that, is decided between its lock and its answer"
                .into()
        })?;
        let Some(archive) = source.as_ref().map(|id| self.archive(id)).transpose()? else {
            return Ok(());
        };
        if archive.version_with(&document.sha256).is_some() {
            return Ok(());
        }
        let message = format!("its document is no logged version of {}", archive.source.id);
        Err(Code::NotFirstRelease.failed(message).unless_explained_by(archive.doubt()))
    }
}

/// What a source's value, or a key's, means for a question.
pub(crate) fn read(question: &Question, value: &Answer) -> Outcome {
    let threshold = question.feed().and_then(|feed| feed.threshold);
    let answer = match (&question.shape, value) {
        (Shape::Binary, Answer::Number(number)) => threshold.and_then(|threshold| {
            let yes = *number >= threshold.yes_from;
            (yes || threshold.no_up_to.is_none_or(|no| *number <= no))
                .then_some(Answer::Binary(yes))
        }),
        (Shape::Profile(cells), Answer::Profile(values)) => {
            let cells = cells.iter().map(|cell| Some((cell.clone(), *values.get(cell)?)));
            cells.collect::<Option<_>>().map(Answer::Profile)
        }
        (Shape::Ranking { length, items }, Answer::Ranking(ranked)) => {
            let mut seen = BTreeSet::new();
            let normal = ranked.iter().filter_map(|item| match question.normalise {
                Some(form) => Some(form.apply(item)).filter(|item| seen.insert(item.clone())),
                None => Some(item.clone()),
            });
            let eligible = normal.filter(|item| items.is_empty() || items.contains(item));
            let top: Vec<String> = eligible.take(*length).collect();
            (top.len() == *length).then_some(Answer::Ranking(top))
        }
        (Shape::Number, Answer::Number(_))
        | (Shape::Binary, Answer::Binary(_))
        | (Shape::Date, Answer::Date(_)) => Some(value.clone()),
        _ => None,
    };
    answer.map_or(Outcome::Annulled(VOID.into()), Outcome::Answer)
}

/// Whether another poll has the lapse's second. Writers of the first release saw no lapse then.
fn is_tied(lapse: &Polled, archive: &Archive) -> bool {
    let others =
        &archive.not_live[archive.not_live.partition_point(|poll| poll.time < lapse.time)..];
    [archive.own.polls.since(lapse.time), others].into_iter().any(|from| {
        from.iter().take(2).any(|poll| poll.time == lapse.time && poll.index != lapse.index)
    })
}

/// A majority is of the whole panel, so holding a vote back can delay a verdict but not turn it.
fn verdict(panel: &Panel, state: &QuestionState) -> Option<Choice> {
    let regular = panel.resolvers.keys().filter(|id| panel.tiebreaker.as_ref() != Some(id));
    let votes: Vec<Option<Choice>> = regular.map(|id| state.votes.get(id).copied()).collect();
    let needed = if panel.tiebreaker.is_some() { votes.len() } else { votes.len() / 2 + 1 };
    let carried =
        |choice: &Choice| votes.iter().filter(|vote| **vote == Some(*choice)).count() >= needed;
    [Choice::Yes, Choice::No, Choice::Annul].into_iter().find(carried).or_else(|| {
        let tiebreak = panel
            .tiebreaker
            .as_ref()
            .map_or(Some(Choice::Annul), |id| state.votes.get(id).copied());
        tiebreak.filter(|_| votes.iter().all(Option::is_some))
    })
}
