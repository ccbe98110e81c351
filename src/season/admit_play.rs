//! Whether a record may follow in the life of a frozen question.

use std::collections::BTreeSet;

use super::{
    QuestionState, State,
    admit::{Admission, check_text, require},
    admit_question::check_order,
    question::Filed,
};
use crate::{
    evidence::{Code, Finding},
    model::{Id, Time},
    record::{
        Amendment, MAX_PAYLOAD, Manifest, Opening, Oracle, Outcome, Payload, Rules, Scores,
        Submission, Vote,
    },
    seal::timelock,
    store::Object,
};

/// How often an entrant may replace its forecast for one question.
pub(crate) const MAX_SUBMISSIONS: usize = 100;

/// The ciphertexts of one question, so that its opening always fits in a record.
const MAX_SEALED: usize = 14 << 20;

impl State {
    /// A question with the rules that it was frozen under.
    pub(crate) fn frozen(&self, id: &str) -> Option<(&QuestionState, &Rules)> {
        let state = self.questions.get(id)?;
        Some((state, self.head.rules.get(&state.question.rules)?))
    }

    pub(super) fn unresolved(&self, id: &Id) -> Result<(&QuestionState, &Rules), Finding> {
        let (state, rules) = self.asked(id)?;
        require(state.resolution.is_none(), || "it is already resolved".into())?;
        Ok((state, rules))
    }

    fn asked(&self, id: &Id) -> Result<(&QuestionState, &Rules), Finding> {
        self.frozen(id)
            .ok_or_else(|| Code::RecordRefused.failed(format!("there is no question {id}")))
    }

    pub(super) fn check_amendment(&self, amendment: &Amendment) -> Admission {
        let question = &self.unresolved(&amendment.question)?.0.question;
        check_text("reason", &amendment.reason)?;
        check_order(question.lock, amendment.release, amendment.resolve_by)?;
        let same = amendment.feed.as_ref().map(|f| &f.source) == question.feed().map(|f| &f.source);
        require(same, || "an amendment keeps the question's source".into())?;
        amendment.feed.iter().try_for_each(|feed| self.check_feed(feed, &question.shape))
    }

    pub(super) fn check_scores(&self, scores: &Scores) -> Admission {
        let id = &scores.question;
        let (state, _) = self.asked(id)?;
        require(state.scores.is_none(), || format!("{id} is already scored"))?;
        let ready = state.is_open() && matches!(state.outcome(), Some(Outcome::Answer(_)));
        require(ready, || format!("{id} is not opened and answered"))?;
        require(scores.rows.is_sorted_by(|a, b| a.entrant < b.entrant), || {
            "its rows are not in order of entrant, one for each".into()
        })
    }

    pub(super) fn check_submission(
        &self,
        submission: &Submission,
        spill: Option<Object>,
    ) -> Admission {
        let Submission { question, entrant, sequence, .. } = submission;
        let refuse = |why: String| Err(Code::SubmissionRefused.failed(why));
        let (state, rules) = self.asked(question)?;
        // A receipt carries only the entry, so that must hold the whole submission.
        if spill.is_some() {
            return refuse("it does not fit in one log entry".into());
        }
        if !state.is_taking() {
            return Err(Code::SubmissionLate.failed(format!("{question} is locked")));
        }
        if submission.question_hash != state.hash {
            return refuse(format!("it was signed for another wording of {question}"));
        }
        let Some(registered) = self.head.entrants.get(entrant) else {
            return refuse(format!("{entrant} is not registered"));
        };
        if registered.key != Some(submission.key) {
            let old = registered.keys.contains(&submission.key);
            let why = if old { "has been revoked or rotated" } else { "is not registered" };
            return Err(
                Code::KeyRevoked.failed(format!("the key {} {why} for {entrant}", submission.key))
            );
        }
        if let Some(why) = state.bars(entrant, rules) {
            return refuse(why);
        }
        let earlier = state.filed.get(entrant).map_or(&[][..], Vec::as_slice);
        if earlier.iter().any(|filed| filed.sequence == *sequence) {
            return refuse(format!(
                "{entrant} has already used sequence number {sequence}; seal again"
            ));
        }
        if earlier.len() >= MAX_SUBMISSIONS {
            return refuse(format!(
                "an entrant may send {MAX_SUBMISSIONS} forecasts for one question"
            ));
        }
        if state.payload + submission.payload.size() > MAX_SEALED {
            return refuse(format!("a question takes {MAX_SEALED} bytes of ciphertexts in all"));
        }
        match (&submission.payload, rules.beacon.as_ref().zip(state.question.round)) {
            (Payload::Ciphertext(bytes), _) if bytes.0.len() > MAX_PAYLOAD => {
                refuse(format!("a ciphertext is at most {MAX_PAYLOAD} bytes"))
            }
            (Payload::Ciphertext(bytes), Some((chain, round))) => match timelock::inspect(&bytes.0)
            {
                Ok(found) if found == (round, chain.hash()) => Ok(()),
                Ok((found, chain)) => Err(wrong_round(
                    format!("it is sealed to round {found} of chain {}", chain.short()),
                    round,
                )),
                Err(error) => Err(wrong_round(error.to_string(), round)),
            },
            (Payload::Plaintext(secret), None) => {
                state.check_secret(secret).or_else(|misfit| refuse(misfit.0))
            }
            (Payload::Plaintext(_), Some((_, round))) => {
                Err(wrong_round("it is not sealed".into(), round))
            }
            (Payload::Ciphertext(_), None) => refuse("an open season takes no ciphertext".into()),
        }
    }

    pub(super) fn check_manifest(&self, manifest: &Manifest, now: Time) -> Admission {
        let (state, _) = self.asked(&manifest.question)?;
        let (id, lock) = (&manifest.question, state.question.lock);
        require(state.is_taking(), || format!("{id} is already locked"))?;
        if now < lock {
            return Err(Code::ManifestEarly
                .failed(format!("it was locked at {now}, before its lock at {lock}")));
        }
        let due = state.due_manifest();
        if due.submissions == manifest.submissions && due.root == manifest.root {
            return Ok(());
        }
        let indexes: BTreeSet<u64> = manifest.submissions.iter().copied().collect();
        let listed = |filed: &Filed| indexes.contains(&filed.mark.index);
        let Some((entrant, counted)) = state.counted().find(|(_, filed)| !listed(filed)) else {
            return Err(Code::ManifestWrong
                .failed("its list or root is not that of the eligible submissions"));
        };
        let (index, sequence) = (counted.mark.index, counted.sequence);
        let finding =
            match state.filed.get(entrant).and_then(|all| all.iter().find(|filed| listed(filed))) {
                Some(older) => Code::ManifestSuperseded.failed(format!(
                    "it counts sequence number {}, not {sequence}",
                    older.sequence
                )),
                None => Code::ManifestOmits
                    .failed(format!("it leaves out the submission in record {index}")),
            };
        Err(finding.by(entrant))
    }

    pub(super) fn check_opening(&self, opening: &Opening, now: Time) -> Admission {
        let (state, rules) = self.asked(&opening.question)?;
        let id = &opening.question;
        require(state.manifest.is_some() && !state.is_open(), || {
            format!("{id} has nothing to open")
        })?;
        require(state.opens_at(rules).is_some_and(|time| time <= now), || {
            format!("the round of {id} is not due")
        })?;
        let given = opening.forecasts.iter().map(|opened| opened.submission);
        if given.eq(state.counted().map(|(_, filed)| filed.mark.index)) {
            return Ok(());
        }
        Err(Code::OpeningWrong.failed("it does not open exactly the eligible submissions"))
    }

    pub(super) fn check_vote(&self, vote: &Vote) -> Admission {
        let (state, rules) = self.unresolved(&vote.question)?;
        let (id, resolver) = (&vote.question, &vote.resolver);
        let judged = state.question.oracle == Oracle::Panel && vote.question_hash == state.hash;
        require(judged, || format!("{id} is not this judged question"))?;
        require(state.manifest.is_some(), || format!("{id} is not locked yet"))?;
        let key = rules.panel.as_ref().and_then(|panel| panel.resolvers.get(resolver));
        if key != Some(&vote.key) {
            return Err(Code::SignatureInvalid
                .failed(format!("the frozen panel has no {resolver} with this key")));
        }
        require(!state.votes.contains_key(resolver), || {
            format!("{resolver} has already voted on {id}")
        })
    }
}

impl QuestionState {
    /// Why an entrant may not answer it, if there is a reason.
    pub(crate) fn bars(&self, entrant: &Id, rules: &Rules) -> Option<String> {
        let question = &self.question.id;
        if rules.test_accounts.contains(entrant) {
            return None;
        }
        if !rules.latecomers && !rules.is_on_roster(entrant) {
            return Some(format!(
                "{entrant} is not on the roster of {question}, whose season takes no latecomers"
            ));
        }
        let (team, members) =
            rules.team_of(entrant).filter(|(team, _)| rules.merged.contains(team))?;
        let has_answered = |member: &&Id| {
            *member != entrant
                && self.filed.contains_key(*member)
                && !rules.test_accounts.contains(member)
        };
        let other = members.iter().find(has_answered)?;
        Some(format!("{other} has already answered {question} for the merged team {team}"))
    }
}

fn wrong_round(why: String, round: u64) -> Finding {
    Code::WrongRound.failed(format!("{why}; the question opens with round {round}"))
}
