//! The one pass over a ledger's records. Nothing here depends on the policy or the clock, which is
//! what lets an auditor save its result and go on from it.

use std::{collections::BTreeMap, convert::Infallible};

use serde::{Deserialize, Serialize};

use super::{
    examine::{Examiner, Job},
    log_finding,
};
use crate::{
    anchor::{Coverage, Proof, Run},
    audit::{Context, compare::Matched},
    evidence::{Case, Claim, Code, Finding, Findings},
    log::{Reader, SignedCheckpoint},
    model::{Bytes, Hash, Id},
    record::{
        Import, Logged, Record, RecordError, Stamp, Storage,
        stream::{self, Gap, Signatures},
    },
    season::{State, archive::Reading, question::Mark},
    store::{
        Object, disk,
        object::{MAX_OBJECT, ObjectError},
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Replay {
    pub(super) size: u64,
    pub(super) state: State,
    pub(super) findings: Findings,
    pub(super) matched: Matched,
    /// Whether a record could not be read. After that, a broken rule is no longer an accusation.
    pub(super) gap: bool,
    /// The newest proof of each stamped size.
    pub(super) stamps: BTreeMap<u64, Stamped>,
    pub(super) cosigned: Vec<(u64, SignedCheckpoint)>,
    pub(super) imports: Vec<(u64, Import)>,
    /// Snapshots whose bodies were not to be had: the record, the source, the body, its storage.
    pub(super) unseen: Vec<(u64, Id, Hash, Storage)>,
    pub(super) snapshots: u64,
    /// For each entrant, how many submissions rest on its own key and how many on the operator.
    pub(super) signed: BTreeMap<Id, [u64; 2]>,
    /// For each examined question, its newest counted submission.
    pub(super) newest: BTreeMap<Id, Mark>,
    /// Objects already hashed, so that naming one many times costs nothing.
    #[serde(skip)]
    checked: std::collections::BTreeSet<Object>,
    #[serde(skip)]
    examiner: Examiner,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stamped {
    pub(super) index: u64,
    /// When the writer says that it logged the last record under the stamp.
    pub(super) dated: crate::model::Time,
    pub(super) proof: Bytes,
    pub(super) headers: Vec<Run>,
}

impl Replay {
    /// Reads on to the end of the log.
    pub(super) fn advance(&mut self, reader: &Reader, context: &Context) {
        let Ok(()) = stream::each(reader, self.size, Signatures::Check, |item| {
            match item {
                Ok(logged) => self.take(logged, reader, context),
                Err(gap) => self.note_gap(&gap),
            }
            Ok::<(), Infallible>(())
        });
        self.size = reader.size();
        self.flush(context);
    }

    /// Examines the questions that have no published scores, and returns the cases that are kept.
    pub(super) fn finish(&mut self, context: &Context) -> Vec<Case> {
        let unscored = self.state.questions.iter().filter(|(_, state)| state.scores.is_none());
        for id in unscored.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.queue(&id, None, context);
        }
        self.flush(context);
        std::mem::take(&mut self.examiner.cases)
    }

    pub(super) fn doubt(&self) -> Option<&'static str> {
        self.gap.then_some("an earlier record could not be read")
    }

    /// Whether a question is in the season that is being audited.
    pub(super) fn wants(&self, question: &str, context: &Context) -> bool {
        let season = self.state.questions.get(question).map(|state| &state.question.season);
        context
            .options
            .season
            .as_ref()
            .zip(season)
            .is_none_or(|(wanted, season)| *wanted == **season)
    }

    fn take(&mut self, logged: Logged, reader: &Reader, context: &Context) {
        let (index, question) = (logged.index, logged.record.question().cloned());
        let wanted = question.as_ref().is_none_or(|id| self.wants(id, context));
        self.findings.prove(Claim::Intact, 1);
        if let Err(objection) = self.state.check(&logged) {
            let stands = State::stands_despite(&objection, &logged.record);
            let doubt = self.doubt().filter(|_| logged.authentic);
            if wanted {
                self.findings.add(objection.unless_explained_by(doubt));
            }
            if !stands {
                return;
            }
        } else if matches!(logged.record, Record::Standings(_)) {
            self.findings.prove(Claim::Scored, 1);
        }
        let (mut scores, mut snapshot) = (None, None);
        match &logged.record {
            Record::Snapshot(body) => {
                snapshot = Some((body.poll.source.clone(), body.poll.storage))
            }
            Record::Stamp(stamp) => self.take_stamp(stamp, index, reader),
            Record::Cosigned(kept) => self.cosigned.push((index, kept.checkpoint.clone())),
            Record::Import(import) => self.imports.push((index, (**import).clone())),
            Record::Scores(body) => scores = Some(body.rows.clone()),
            Record::Submission(submission) if wanted => {
                let entrant = self.state.head.entrants.get(&submission.entrant);
                let operators = entrant.is_some_and(|state| state.entrant.house || state.reissued);
                self.signed.entry(submission.entrant.clone()).or_default()
                    [usize::from(operators)] += 1;
            }
            _ => {}
        }
        if !matches!(logged.record, Record::Snapshot(_) | Record::Stamp(_)) {
            for object in logged.record.objects() {
                if self.checked.insert(object) {
                    self.load(&object, index, reader);
                } else {
                    self.findings.prove(Claim::Intact, 1);
                }
            }
        }
        let mut lacking = None;
        let reading = self.state.apply(logged, |object| {
            let stored = match snapshot {
                // Without a snapshot, a new version of a source is reading earlier bodies again.
                Some((_, Storage::Public)) | None => object.load(&*reader.files),
                _ => Err(ObjectError::Missing(String::new())),
            };
            let given =
                || disk::read(context.options.withheld.get(&object.sha256)?, MAX_OBJECT).ok();
            let stored = stored.or_else(|error| match error {
                ObjectError::Missing(_) => {
                    given().filter(|bytes| Object::of(bytes) == *object).ok_or(error)
                }
                _ => Err(error),
            });
            stored.map_err(|error| lacking = Some((object.sha256, error))).ok()
        });
        if let Some((source, storage)) = snapshot {
            self.snapshots += 1;
            match (lacking, reading) {
                (Some((body, ObjectError::Missing(_))), _) => {
                    self.unseen.push((index, source, body, storage))
                }
                (Some((_, error)), _) => self.findings.add(object_finding(&error).at(index)),
                (_, Some(Reading::Unreadable(why))) => self
                    .findings
                    .add(Code::ExtractionFailed.note(format!("{source}: {why}")).at(index)),
                _ => {}
            }
        }
        if let (Some(id), Some(rows)) = (question, scores) {
            self.queue(&id, Some(rows), context);
        }
    }

    fn take_stamp(&mut self, stamp: &Stamp, index: u64, reader: &Reader) {
        let Some(bytes) = self.load(&stamp.proof, index, reader) else { return };
        let finding = match (Proof::parse(&bytes), reader.at(stamp.size)) {
            (Ok(proof), Ok(checkpoint))
                if proof.covers(checkpoint.text().as_bytes()) == Coverage::Exact =>
            {
                let last = || {
                    stream::one(reader, stamp.size.saturating_sub(1))
                        .map(|last| last.time)
                        .unwrap_or_default()
                };
                let dated = match self.stamps.get(&stamp.size) {
                    Some(known) => known.dated,
                    None if stamp.size == index => self.state.head.time,
                    None => last(),
                };
                self.stamps.insert(
                    stamp.size,
                    Stamped { index, dated, proof: Bytes(bytes), headers: stamp.headers.clone() },
                );
                return;
            }
            (Ok(_), Ok(_)) => Code::StampMismatch
                .failed(format!("it is not a proof of this log at size {}", stamp.size)),
            (Err(error), _) => {
                Code::RecordMalformed.failed(format!("its timestamp proof is malformed: {error}"))
            }
            (_, Err(error)) => log_finding(&error),
        };
        self.findings.add(finding.at(index));
    }

    fn load(&mut self, object: &Object, index: u64, reader: &Reader) -> Option<Vec<u8>> {
        let loaded = object.load(&*reader.files).inspect(|_| self.findings.prove(Claim::Intact, 1));
        loaded.map_err(|error| self.findings.add(object_finding(&error).at(index))).ok()
    }

    fn note_gap(&mut self, gap: &Gap) {
        self.gap = true;
        self.findings.add(match gap {
            Gap::Altered(index) => Code::RecordAltered.failed(gap.to_string()).at(*index),
            Gap::Log(index, error) => log_finding(error).at(*index),
            Gap::Record(index, RecordError::Spill(error)) => object_finding(error).at(*index),
            Gap::Record(index, RecordError::Unknown(..) | RecordError::TooLarge) => {
                Code::RecordUnknown.unproven(gap.to_string()).at(*index)
            }
            Gap::Record(index, _) => Code::RecordMalformed.failed(gap.to_string()).at(*index),
        });
    }

    /// Moves a question's forecasts out of the state, to be decrypted and scored with others.
    fn queue(
        &mut self,
        id: &Id,
        published: Option<Vec<crate::record::ScoreRow>>,
        context: &Context,
    ) {
        let (wanted, doubt) = (self.wants(id, context), self.doubt());
        let Some(job) = Job::take(&mut self.state, id, published, doubt).filter(|_| wanted) else {
            return;
        };
        let newest = job.state.counted().map(|(_, filed)| filed.mark).max_by_key(|mark| mark.index);
        self.newest.extend(newest.map(|mark| (id.clone(), mark)));
        if self.examiner.push(job) {
            self.flush(context);
        }
    }

    fn flush(&mut self, context: &Context) {
        let (findings, matched) = self.examiner.run(&self.state.head.ledger, context);
        self.findings.absorb(findings);
        self.matched.add(matched);
    }
}

fn object_finding(error: &ObjectError) -> Finding {
    match error {
        ObjectError::Missing(_) => Code::FileMissing.unproven(error.to_string()),
        ObjectError::Altered(_) => Code::FileAltered.failed(error.to_string()),
        ObjectError::Unreadable(_) => Code::FileUnreadable.unproven(error.to_string()),
    }
}
