//! The costly part of a question's audit: decrypting each forecast and deriving each score.
//! Questions are independent here, so they are gathered and spread over all cores.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;

use crate::{
    audit::{Context, Keep},
    evidence::{Annulment, Case, Code, Entry, Finding, Role},
    grade::{Findings, scored::Terms},
    inquiry::compare::Matched,
    model::{Answer, Hash, Id},
    record::{Outcome, Payload, Rules, ScoreRow, Secret},
    seal::timelock::Opener,
    season::{QuestionState, State, question::Filed, resolve, scoring},
};

/// Forecasts gathered before a run: enough for every core, and little memory.
const BATCH: usize = 4_096;

/// A chain, a round and the signature that the ledger gives for it.
type BeaconId = (Hash, u64, Vec<u8>);

#[derive(Default)]
pub(super) struct Examiner {
    pub(super) cases: Vec<Case>,
    jobs: Vec<Job>,
    forecasts: usize,
    /// The last run's beacons, checked; `None` for one that does not verify.
    openers: BTreeMap<BeaconId, Option<Opener>>,
}

pub(super) struct Job {
    pub(super) state: QuestionState,
    rules: Arc<Rules>,
    answer: Option<Answer>,
    annulled: Option<Annulment>,
    published: Option<Vec<ScoreRow>>,
    /// Set when a record was not read, so that a wrong opening is unproven instead of failed.
    gap: Option<&'static str>,
    /// The same for a wrong score, which a missing body may explain too.
    doubt: Option<&'static str>,
}

/// A replay is copied only between two runs, when there are no jobs. The beacons are only a cache.
impl Clone for Examiner {
    fn clone(&self) -> Self {
        Self { cases: self.cases.clone(), ..Self::default() }
    }
}

impl Examiner {
    /// Returns whether it is time to run.
    pub(super) fn push(&mut self, job: Job) -> bool {
        self.forecasts += job.state.filed.len().max(job.published.as_ref().map_or(0, Vec::len)) + 1;
        self.jobs.push(job);
        self.forecasts >= BATCH
    }

    pub(super) fn run(&mut self, ledger: &Hash, context: &Context) -> (Findings, Matched) {
        let (jobs, mut known) = (std::mem::take(&mut self.jobs), std::mem::take(&mut self.openers));
        let needed: BTreeMap<_, _> = jobs
            .iter()
            .filter_map(|job| Some((job.beacon()?, job.rules.beacon.as_ref()?)))
            .collect();
        let needed: Vec<_> =
            needed.into_iter().map(|(id, chain)| (known.remove(&id), id, chain)).collect();
        let openers = needed.into_par_iter().map(|(known, id, chain)| {
            let opener = known.unwrap_or_else(|| {
                chain.verify(id.1, &id.2).ok().map(|beacon| Opener::new(chain, &beacon))
            });
            (id, opener)
        });
        (self.openers, self.forecasts) = (openers.collect(), 0);
        let examined = jobs.into_par_iter().map(|job| {
            let opener = job.beacon().and_then(|id| self.openers.get(&id));
            let (case, findings, matched) = job.examine(ledger, opener, context);
            (context.options.keep.trim(case), findings, matched)
        });
        let (mut all, mut total) = (Findings::default(), Matched::default());
        for (case, findings, matched) in examined.collect::<Vec<_>>() {
            self.cases.extend(case);
            all.absorb(findings);
            total.add(matched);
        }
        (all, total)
    }
}

impl Job {
    /// Leaves in the state only what later grading needs.
    pub(super) fn take(
        state: &mut State,
        id: &Id,
        published: Option<Vec<ScoreRow>>,
        gap: Option<&'static str>,
    ) -> Option<Self> {
        let (question, rules) = state.frozen(id)?;
        let doubt = gap
            .or(question.question.sources().find_map(|source| state.sources.get(source)?.doubt()));
        let due = state.due_resolution(question, rules).map(|due| due.outcome);
        let answer = |outcome: Option<&Outcome>| {
            if let Some(Outcome::Answer(answer)) = outcome { Some(answer.clone()) } else { None }
        };
        // A release after the deadline is not scored. The operator could have waited for it by
        // amending, so `board --restore-annulled` shows what that would have changed.
        let late = state.lapsed(question).and(state.sightings(question).first());
        let late = late.map(|first| resolve::read(&question.question, &first.value));
        let (derived, given) = (answer(late.as_ref().or(due.as_ref())), answer(question.outcome()));
        let annulled = match question.outcome() {
            Some(outcome @ Outcome::Annulled(reason)) => Some(Annulment {
                reason: reason.clone(),
                discretionary: due.as_ref() != Some(outcome) || late.is_some(),
            }),
            _ => None,
        };
        // With bodies missing, what the archive shows first may be a revision.
        let answer = if doubt.is_some() { given.or(derived) } else { derived.or(given) };
        let rules = state.head.rules.get(&question.question.rules)?.clone();
        let kept = state.questions.get_mut(id)?;
        let filed = std::mem::take(&mut kept.filed);
        let state = QuestionState { filed, ..QuestionState::clone(kept) };
        kept.shed();
        Some(Self { state, rules, answer, annulled, published, gap, doubt })
    }

    fn beacon(&self) -> Option<BeaconId> {
        let signature = self.state.opening.as_ref()?.1.as_ref()?;
        Some((self.rules.beacon.as_ref()?.hash(), self.state.question.round?, signature.0.clone()))
    }

    fn examine(
        self,
        ledger: &Hash,
        opener: Option<&Option<Opener>>,
        context: &Context,
    ) -> (Case, Findings, Matched) {
        let (state, id) = (&self.state, &self.state.question.id);
        let (mut findings, mut matched) = (Findings::default(), Matched::default());
        if let Some((mark, beacon)) = &state.opening {
            let finding = match opener {
                Some(None) => Some(
                    Code::BeaconInvalid
                        .failed("the logged signature is not that of the question's round"),
                ),
                _ if beacon.is_none() => Some(
                    Code::OpeningAttested
                        .attested("its forecasts were opened by hand, with no beacon"),
                ),
                _ => context
                    .options
                    .quick
                    .then(|| Code::OpeningAttested.attested("its forecasts were not decrypted")),
            };
            if let Some(finding) = finding {
                findings.add(finding.on(id).at(mark.index));
            }
        }
        let opener = opener.and_then(Option::as_ref);
        let counted: Vec<_> = state.counted().collect();
        let opened = counted
            .into_par_iter()
            .with_min_len(64)
            .map(|(entrant, filed)| self.open(entrant, filed, ledger, opener, context));
        let mut entries = Vec::with_capacity(state.filed.len() + self.rules.derived.len());
        for (entry, finding) in opened.collect::<Vec<_>>() {
            if let Some(finding) = finding {
                findings.add(finding.unless_explained_by(self.gap).on(id).by(&entry.entrant));
            }
            entries.push(entry);
        }
        let answer = self.answer.clone().filter(|_| state.resolution.is_some());
        let mut case = Case {
            annulled: self.annulled.clone(),
            ..scoring::case(state, &self.rules, answer, entries)
        };
        case.score();
        if let Some(why) = scoring::unknown_rule(&self.rules) {
            findings.add(Code::RuleUnknown.unproven(why).on(id));
        }
        let Some(published) = &self.published else { return (case, findings, matched) };
        let record = state.scores.map_or(0, |mark| mark.index);
        for row in published {
            let place = case.entries.binary_search_by(|entry| (*entry.entrant).cmp(&row.entrant));
            let entry = place.ok().and_then(|place| case.entries.get_mut(place));
            let finding = match entry {
                Some(entry) => {
                    (entry.published_loss, entry.published_skill) =
                        (Some(row.loss.get()), row.skill.map(|skill| skill.get()));
                    entry.loss.is_none().then(|| {
                        Code::LossWrong
                            .failed("it has a published loss, and the rules give it none")
                    })
                }
                None => Some(
                    Code::NotInManifest.failed("it has a published loss and no eligible forecast"),
                ),
            };
            if let Some(finding) = finding.filter(|_| case.rule.is_some()) {
                findings.add(
                    finding.unless_explained_by(self.doubt).on(id).by(&row.entrant).at(record),
                );
            }
        }
        let terms = Terms { loss_doubt: self.doubt, ..Terms::default() };
        for entry in &case.entries {
            findings.extend(matched.compare(&case, entry, terms).map(|outcome| outcome.at(record)));
        }
        (case, findings, matched)
    }

    /// The forecast that a counted submission holds, and what is wrong with its opening.
    fn open(
        &self,
        entrant: &Id,
        filed: &Filed,
        ledger: &Hash,
        opener: Option<&Opener>,
        context: &Context,
    ) -> (Entry, Option<Finding>) {
        let (state, index) = (&self.state, filed.mark.index);
        let mut entry = Entry::new(entrant.name(), Role::Entrant, None);
        let Some(submission) = &filed.submission else { return (entry, None) };
        let claimed = filed.opened.as_ref().and_then(|opened| opened.secret.as_ref());
        let (secret, finding, how): (Option<Secret>, _, _) =
            match (&submission.payload, opener) {
                (Payload::Plaintext(secret), _) => (Some(secret.clone()), None, "sent in the open"),
                _ if state.opening.is_none() => (None, None, "still sealed"),
                (_, Some(opener)) if !context.options.quick => {
                    let hint = filed.opened.as_ref().and_then(|opened| opened.hint.as_ref());
                    let (secret, _) = state.decrypt(ledger, opener, submission, hint);
                    let finding = match (&secret, claimed) {
                        (Some(secret), Some(claimed)) if secret == claimed => None,
                        (None, None) => Some(Code::ForecastVoid.note(
                            "it does not open to a valid forecast that matches its commitment",
                        )),
                        (Some(_), None) => Some(
                            Code::OpeningWrong
                                .failed("it is called unopenable, and opens to a valid forecast"),
                        ),
                        (Some(_), Some(_)) => {
                            Some(Code::OpeningWrong.failed("its ciphertext holds another forecast"))
                        }
                        (None, Some(_)) => Some(
                            Code::OpeningWrong
                                .failed("its ciphertext does not open to what it committed to"),
                        ),
                    };
                    (
                        secret,
                        finding,
                        "decrypted with the drand beacon, and held against the commitment",
                    )
                }
                _ => {
                    let secret =
                        claimed.filter(|secret| state.accepts(ledger, submission, secret)).cloned();
                    let finding = match (&secret, claimed) {
                        (Some(_), _) => None,
                        (None, Some(_)) => Some(Code::OpeningWrong.failed(
                            "the opened forecast is not the valid one that it committed to",
                        )),
                        (None, None) => Some(Code::OpeningWithheld.unproven(
                            "it is called unopenable, which only decryption can confirm",
                        )),
                    };
                    (secret, finding, "held against the commitment, not decrypted")
                }
            };
        entry.void = secret.is_none() && state.opening.is_some();
        if matches!(&context.options.keep, Keep::Trail(id) if *id == *state.question.id) {
            let (sequence, key, time) = (filed.sequence, submission.key, filed.mark.time);
            entry.trail.push((
                "submission",
                format!(
                    "record {index}, sequence number {sequence}, logged {time}, signed by {key}"
                ),
            ));
            entry.trail.push(("commitment", filed.commitment.to_string()));
            entry.trail.push(("opening", how.into()));
        }
        if let Some(Secret { forecast, notes, .. }) = secret {
            entry.forecast = Some(forecast);
            entry.notes = notes.map(Box::from);
        }
        (entry, finding.map(|finding| finding.at(index)))
    }
}
