//! Checking a proof file with no ledger, and saying in plain words what it shows.

use std::{collections::BTreeMap, sync::Arc};

use super::{Batch, Evidence, OwnStamp, ProofFile, check_time::Clocks};
use crate::{
    audit::{self, AuditError, Context, Kind, Report, Target},
    evidence::{Claim, Code, Finding},
    grade::{Deadline, ProofGrades, authored, intact, timely, unused::Extent},
    inquiry::Stage,
    log::{conflict::Conflict, merkle},
    model::{
        Bytes, Grade, Hash, Verdict,
        text::{count, excerpt, one_line},
    },
    record::{Oracle, Payload, Question, Record, Secret, Submission, Timing, canonical},
    store::{Files, ReadError},
};

pub(super) struct Checker<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) report: Report,
}

pub(crate) fn run(file: &ProofFile, context: &Context) -> Result<Report, AuditError> {
    let report = Report::new(file.proof.kind(), context.policy, context.options.now);
    let mut checker = Checker { context, report };
    let graded = match &file.proof {
        Evidence::Ledger(proof) => checker.in_ledger(proof).map(|one| vec![one]),
        Evidence::Own(proof) => checker.own_stamp(proof).map(|one| vec![one]),
        Evidence::Ssa(proof) => checker.in_arena(proof).map(|one| vec![one]),
        Evidence::Entrant(proof) => checker.of_entrant(proof),
        Evidence::Conflict(conflict) => checker.conflict(conflict).map(|()| Vec::new()),
        Evidence::TrackRecord(files) => {
            return audit::run(&Target::Ledger(Arc::new(files.clone())), context).map(track_record);
        }
    };
    let mut report = checker.report;
    let findings = &mut report.findings;
    findings.record(intact::checked(graded.as_ref().map_err(Finding::clone)));
    match graded {
        Ok(grades) => {
            grades.into_iter().for_each(|grades| grades.enter(findings));
            report.note_unused(Extent::Other);
        }
        Err(_) => {
            if !matches!(file.proof, Evidence::Conflict(_)) {
                findings.leave_unproven(&[Claim::Authored, Claim::Timely]);
            }
            (report.shows, report.does_not_show, report.existed_by) = Default::default();
        }
    }
    report.note_failed_headers(context);
    Ok(report)
}

/// What the audit of a personal ledger says of its author's record.
pub(crate) fn track_record(report: Report) -> Report {
    let (items, mut shows) = (&report.items, Vec::new());
    let (opened, unnamed) = (
        items.iter().filter(|item| item.name.is_some()).count(),
        items.iter().filter(|item| item.question.is_none()).count(),
    );
    let twice =
        report.findings().filter(|finding| finding.code == Code::QuestionSealedTwice).count();
    let mut does_not_show = vec![
        "that its author kept no second ledger, or no copy of this one, with the other outcomes. \
         Only a checkpoint that holds an item, announced in public before that item's answer, \
         rules that out for it"
            .to_owned(),
        "that nothing was sealed after this checkpoint, or that two questions with \
         other words, or with letters that only look alike, are not the same one"
            .into(),
    ];
    if report.grade(Claim::Intact) == Some(Grade::Proven) && report.verdict() != Verdict::Failed {
        shows.push(format!(
            "{} sealed in this ledger, {opened} of them revealed, and none left out",
            count(items.len(), "item")
        ));
        let has_updates = items.iter().any(|item| item.stage == Stage::Replaced);
        shows.extend((twice == 0 && unnamed < items.len()).then(|| match has_updates {
            true => "one forecast counts for each question, and it is the last".into(),
            false => "no question's name is used twice".into(),
        }));
    }
    does_not_show.extend((twice > 0).then(|| {
        format!("one answer for each question: {} sealed more than once", count(twice, "question"))
    }));
    does_not_show.extend((unnamed > 0).then(|| {
        format!("one answer for each question among the {} that name none", count(unnamed, "item"))
    }));
    Report { kind: Kind::TrackRecord, shows, does_not_show, ..report }
}

pub(super) fn altered(what: impl Into<String>) -> Finding {
    Code::RecordAltered.failed(what)
}

impl Checker<'_> {
    pub(super) fn add(&mut self, finding: Finding) {
        self.report.findings.add(finding);
    }

    pub(super) fn shows(&mut self, line: impl Into<String>) {
        self.report.shows.push(line.into());
    }

    pub(super) fn lacks(&mut self, line: impl Into<String>) {
        self.report.does_not_show.push(line.into());
    }

    /// Checks that an entrant's key signed this forecast for this question, which has `hash`.
    pub(super) fn forecast(
        &mut self,
        ledger: &Hash,
        (question, hash): (&Question, Hash),
        submission: &Submission,
        secret: &Secret,
    ) -> Result<(), Finding> {
        let Submission { entrant, key, .. } = submission;
        if submission.question_hash != hash || submission.question != question.id {
            return Err(altered("the submission is for another question"));
        }
        if !submission.is_authentic(ledger) {
            return Err(Code::SignatureInvalid
                .failed(format!("the key {key} did not sign this submission")));
        }
        if !submission.opens_to(ledger, secret) {
            return Err(altered(
                "the forecast and salt are not the ones that the submission commits to",
            ));
        }
        self.report.subject = format!("the forecast of {entrant} for {}", question.id);
        self.report.used.question(&question.id, self.context.policy);
        self.shows(format!("the question: {}", one_line(&question.text)));
        self.shows(format!("the forecast: {}", secret.forecast));
        if let Some(notes) = &secret.notes {
            self.shows(format!("its notes: {}", excerpt(&one_line(notes), 300)));
        }
        self.shows(format!("the key {key} signed it as {entrant}"));
        if let Err(misfit) = question.shape.check(&question.normalised(secret.forecast.clone())) {
            self.lacks(format!("a valid forecast, since {misfit}"));
        }
        if let Payload::Ciphertext(_) = submission.payload {
            self.lacks("that its timelocked copy opens to this forecast");
        }
        self.lacks("that the answer was not out before its declared release");
        // Only a whole ledger has the question admitted, so an answer key tells as much as a label.
        if question.timing == Timing::Retrospective || matches!(question.oracle, Oracle::Key { .. })
        {
            self.add(
                Code::StampAfterRelease.unproven(
                    "the question is about the past, so no forecast can predate its answer",
                ),
            );
        }
        Ok(())
    }

    /// Says so, unless the auditor has pinned the entrant's key.
    pub(super) fn key_holder(&mut self, entrant: &str) {
        self.report.used.entrant(entrant, self.context.policy);
        if !self.context.policy.entrants.contains_key(entrant) {
            self.lacks(format!(
                "who holds the key of {entrant}; compare it with one that you know"
            ));
        }
    }

    fn own_stamp(&mut self, proof: &OwnStamp) -> Result<ProofGrades, Finding> {
        let Record::Question(question) = proof.question.decode("its question")? else {
            return Err(altered("it holds no question"));
        };
        self.forecast(
            &proof.ledger,
            (&question, merkle::leaf(proof.question.entry.as_bytes())),
            &proof.submission,
            &proof.secret,
        )?;
        let Submission { entrant, key, .. } = &proof.submission;
        let policy = self.context.policy;
        self.key_holder(entrant);
        self.no_log_key();
        let deadline = Deadline::of_copied_question(&question, policy);
        let stamped = canonical::encode(&proof.submission);
        let mut clocks = Clocks::default();
        if let Some(Batch { size, root, index, path, tokens }) = &proof.batch {
            if !merkle::includes(root, *size, *index, &merkle::leaf(&stamped), path) {
                return Err(altered("the submission is not in the batch that its tokens are of"));
            }
            clocks.tokens = Some((tokens, Batch::text(*size, root)));
        }
        clocks.bitcoin = proof.timestamp.as_ref().map(|timestamp| (timestamp, stamped));
        let existed = self.existence(clocks, Some(&deadline))?;
        self.lacks(
            "that any arena asked this question or took this forecast, or that its \
             author stamped no rival one",
        );
        Ok(ProofGrades {
            authored: authored::self_signed(entrant, key, policy),
            timely: timely::before(existed, &deadline).into(),
        })
    }

    fn conflict(&mut self, conflict: &Conflict) -> Result<(), Finding> {
        if !conflict.holds() {
            return Err(altered(
                "the two checkpoints are not shown to be signed by one key and to \
                 contradict each other",
            ));
        }
        if let Some(pinned) =
            self.context.policy.log_key.as_ref().filter(|pinned| **pinned != conflict.key)
        {
            self.add(Code::LogKeyMismatch.unproven(format!(
                "it concerns the key {}, and you pinned {pinned}",
                conflict.key
            )));
        }
        let (first, second) = (&conflict.first.checkpoint, &conflict.second.checkpoint);
        // Anybody can make a key and name it after an honest ledger.
        let pinned = self.context.policy.log_key.as_ref() == Some(&conflict.key);
        let culprit = if pinned { "" } else { "a key that calls itself " };
        self.report.subject = format!("evidence of MISCONDUCT by {culprit}{}", first.origin);
        if !pinned {
            self.lacks(
                "whose key this is; compare it with the one that the ledger's keeper publishes",
            );
        }
        self.shows(format!(
            "the key {} signed two histories that cannot both be true: one of {} \
             records, and one of {} that does not start with them",
            conflict.key, first.size, second.size
        ));
        self.lacks("which history came first, or whether the key was stolen or a backup restored");
        Ok(())
    }

    pub(super) fn no_log_key(&mut self) {
        if self.context.policy.log_key.is_some() {
            self.add(Code::LogKeyMismatch.unproven(
                "you pinned a ledger's key, and this proof holds no checkpoint of any ledger",
            ));
        }
    }
}

impl Files for BTreeMap<String, Bytes> {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        match self.get(path) {
            Some(bytes) if bytes.0.len() as u64 > limit => {
                Err(ReadError::TooLarge(path.into(), limit))
            }
            found => Ok(found.map(|bytes| bytes.0.clone())),
        }
    }
}
