//! The things that claims are made of. Each has a field for every claim that bears on it, so code
//! that grades one does not compile until it has an outcome for them all.

use super::{
    Accepted, Deadline, Findings, Outcome, Policy, Timeline, blind, complete, extracted,
    next_release, picked, scored, timely, unique,
};
use crate::{
    model::Time,
    record::{self, Feed, Question, Rules},
    season::{Archive, QuestionState, SeasonState, State, archive::Sighting},
};

/// A replayed ledger, with what is known of its timing.
pub(crate) struct LedgerFacts<'a> {
    pub(crate) state: &'a State,
    pub(crate) policy: &'a Policy,
    /// The auditor's clock.
    pub(crate) now: Time,
    /// When each record existed, by timestamps, witnesses and the auditor's own checkpoints.
    pub(crate) anchors: Timeline,
    /// When somebody independent saw each record. A timestamp is no part of this, since rival
    /// histories can each have one.
    pub(crate) seen: Timeline,
    /// How many records a quorum of witnesses has cosigned.
    pub(crate) cosigned: u64,
    /// Set when a record could not be read, so that a broken rule is unproven instead of failed.
    pub(crate) doubt: Option<&'static str>,
}

/// One question of a ledger.
#[derive(Clone, Copy)]
pub(crate) struct QuestionFacts<'a> {
    pub(crate) ledger: &'a LedgerFacts<'a>,
    pub(crate) state: &'a QuestionState,
    pub(crate) rules: &'a Rules,
    /// When anybody first voted on the answer, or fetched bytes that hold it.
    pub(crate) first_seen: Option<Time>,
}

/// The first releases that one snapshot gave.
pub(crate) struct FirstReleases<'a> {
    /// What a message calls them.
    pub(crate) name: String,
    /// The one among them whose provenance is weakest.
    pub(crate) first: &'a Sighting,
    pub(crate) periods: u64,
    /// Each of them, with the first value of its period by the operator's live polls alone.
    pub(crate) beside_live: Vec<(&'a Sighting, Option<&'a Sighting>)>,
    pub(crate) serves_a_question: bool,
    /// Whether such a question had a manifest with a bound before these were logged.
    pub(crate) follows_a_lock: bool,
}

/// A ledger's question, or another arena's round. `intact` is graded for each record and file, and
/// `authored` for each entrant.
pub(crate) struct QuestionGrades {
    pub(crate) timely: Outcome,
    pub(crate) blind: Outcome,
    pub(crate) unique: Outcome,
    pub(crate) complete: Outcome,
    pub(crate) extracted: Outcome,
    /// Each published loss and skill has an outcome of its own beside this.
    pub(crate) scored: Outcome,
}

/// What is claimed of a season beyond its questions: its board and its end.
pub(crate) struct SeasonGrades {
    unique: Outcome,
    complete: Outcome,
    /// Only what stands against it: the questions have their own.
    extracted: Option<Outcome>,
}

pub(crate) struct ReleaseGrades {
    timely: Outcome,
    extracted: Outcome,
}

/// A sealed item of a personal ledger.
pub(crate) struct ItemGrades {
    pub(crate) authored: Outcome,
    pub(crate) timely: timely::Timeliness,
    pub(crate) complete: Outcome,
}

/// What is claimed of a personal question beyond its items. Its loss has an outcome of its own.
pub(crate) struct OwnQuestionGrades {
    pub(crate) complete: Outcome,
    pub(crate) extracted: Outcome,
}

/// The one forecast or item of a proof file.
pub(crate) struct ProofGrades {
    pub(crate) authored: Outcome,
    pub(crate) timely: timely::Timeliness,
}

impl LedgerFacts<'_> {
    pub(crate) fn season(&self, id: &str, season: &SeasonState) -> SeasonGrades {
        SeasonGrades {
            unique: unique::season(id, season, self),
            complete: complete::season(id, season, self.now)
                .and(picked::left_out(id, season, self)),
            extracted: picked::discretion(id, season, self),
        }
    }

    pub(crate) fn release(&self, release: &FirstReleases) -> ReleaseGrades {
        ReleaseGrades {
            timely: timely::releases(release, self),
            extracted: extracted::releases(release),
        }
    }

    /// Whether a time has come, by the auditor's clock or by the ledger's own.
    pub(crate) fn has_passed(&self, time: Time) -> bool {
        self.now.max(self.state.head.time) >= time
    }
}

impl<'a> QuestionFacts<'a> {
    pub(crate) fn grades(&self) -> QuestionGrades {
        QuestionGrades {
            timely: timely::question(self),
            blind: blind::question(self),
            unique: unique::question(self),
            complete: complete::question(self),
            extracted: extracted::question(self),
            scored: scored::question(self),
        }
    }

    /// The earliest time at which the answer may have been known.
    pub(crate) fn deadline(&self) -> Deadline {
        let decided = self.state.resolution.as_ref().and_then(|(_, resolution)| resolution.decided);
        let policy = self.ledger.policy;
        let mut deadline = Deadline::of_question(self.question(), policy);
        let accepted = |change| matches!(policy.accepts(change), Some(Accepted::Hash(_)));
        if !self.state.amendments.iter().all(accepted)
            && policy.release(&self.question().id).is_none()
        {
            deadline = deadline.amended_from(self.state.frozen_release);
        }
        if next_release::may_predate_lock(self).is_some() {
            deadline =
                deadline.on_word("no poll after the lock shows that its answer was not yet out");
        }
        deadline
            .or_earlier(self.first_seen, "the first sighting of the answer")
            .or_earlier(decided, "the event")
    }

    pub(super) fn question(&self) -> &'a Question {
        &self.state.question
    }

    /// When anybody can read the forecasts, in a sealed season.
    pub(super) fn opens(&self) -> Option<Time> {
        self.state.opens_at(self.rules)
    }

    pub(super) fn is_annulled(&self) -> bool {
        matches!(self.state.outcome(), Some(record::Outcome::Annulled(_)))
    }

    /// The outcome that the evidence forces, if it forces one.
    pub(crate) fn forced(&self) -> Option<record::Outcome> {
        self.ledger.state.due_resolution(self.state, self.rules).map(|due| due.outcome)
    }

    pub(super) fn archive(&self, feed: Option<&Feed>) -> Option<&'a Archive> {
        self.ledger.state.sources.get(&feed?.source)
    }

    pub(super) fn first_release(&self) -> Option<&'a Sighting> {
        self.ledger.state.sightings(self.state).first()
    }
}

impl QuestionGrades {
    /// With `id`, each finding names that question.
    pub(crate) fn enter(self, id: Option<&str>, findings: &mut Findings) {
        let Self { timely, blind, unique, complete, extracted, scored } = self;
        enter([timely, blind, unique, complete, extracted, scored], id, findings);
    }
}

impl SeasonGrades {
    pub(crate) fn enter(self, findings: &mut Findings) {
        let Self { unique, complete, extracted } = self;
        findings.extend([unique, complete].into_iter().chain(extracted));
    }
}

impl ReleaseGrades {
    pub(crate) fn enter(self, snapshot: u64, findings: &mut Findings) {
        let Self { timely, extracted } = self;
        findings.extend([timely, extracted].map(|outcome| outcome.at(snapshot)));
    }
}

impl ItemGrades {
    pub(crate) fn enter(self, record: u64, question: Option<&str>, findings: &mut Findings) {
        let Self { authored, timely, complete } = self;
        let outcomes = [authored, complete].into_iter().chain(timely.outcomes());
        enter(outcomes.map(|outcome| outcome.at(record)), question, findings);
    }
}

impl OwnQuestionGrades {
    pub(crate) fn enter(self, record: u64, question: &str, findings: &mut Findings) {
        let Self { complete, extracted } = self;
        enter([complete, extracted].map(|outcome| outcome.at(record)), Some(question), findings);
    }
}

impl ProofGrades {
    /// For a file with several forecasts, whose findings must say which they are about.
    pub(crate) fn on(self, question: &str) -> Self {
        Self { authored: self.authored.on(question), timely: self.timely.on(question) }
    }

    pub(crate) fn enter(self, findings: &mut Findings) {
        let Self { authored, timely } = self;
        findings.extend([authored].into_iter().chain(timely.outcomes()));
    }
}

fn enter(
    outcomes: impl IntoIterator<Item = Outcome>,
    question: Option<&str>,
    findings: &mut Findings,
) {
    findings.extend(outcomes.into_iter().map(|outcome| match question {
        Some(question) => outcome.on(question),
        None => outcome,
    }));
}
