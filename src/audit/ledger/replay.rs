//! The one pass over a ledger's records. Nothing here depends on the policy or the clock, which is
//! what lets an auditor save its result and go on from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    examine::{Examiner, Job},
    items::Revealed,
    tokens::Tokens,
};
use crate::{
    anchor::{Coverage, Proof, ProofError, Run},
    audit::Context,
    evidence::{Case, Code},
    grade::{Findings, intact, scored},
    inquiry::compare::Matched,
    log::{PublicKey, Reader, SignedCheckpoint},
    model::{Bytes, Hash, Id, Time},
    record::{
        Import, Logged, Record, Resolution, Reveal, ScoreRow, Stamp, Storage, Submission, Token,
        stream::{self, Signatures},
    },
    season::{State, archive::Reading, personal::MAX_FORECAST, question::Mark},
    store::{
        Object, disk,
        object::{MAX_OBJECT, ObjectError},
    },
};

/// A spilled body compresses to almost nothing and may stay in memory, so their weight is bounded.
const MAX_SPILLED: i64 = 32 << 20;
/// The room that each record makes for more, beside the size of a ciphertext in it.
const ROOM: i64 = 512;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Replay {
    pub(super) size: u64,
    /// How many of those records could be read.
    pub(super) read: u64,
    pub(super) state: State,
    pub(super) findings: Findings,
    pub(super) matched: Matched,
    /// Whether a record could not be read. After that, a broken rule is no longer an accusation.
    pub(super) gap: bool,
    /// The proofs of each stamped size. One that names a block is never replaced, since the next
    /// may be false.
    pub(super) stamps: BTreeMap<u64, Stamps>,
    pub(super) tokens: Tokens,
    /// Each kept checkpoint with its record, and the date of the last record under it.
    pub(super) cosigned: Vec<(u64, SignedCheckpoint, Time)>,
    pub(super) imports: Vec<(u64, Import)>,
    /// Snapshots whose bodies were not to be had: the record, the source, the body, its storage.
    pub(super) unseen: Vec<(u64, Id, Hash, Storage)>,
    pub(super) snapshots: u64,
    /// When each body was first fetched, for whichever source and however it was stored.
    pub(super) fetched: BTreeMap<Hash, Time>,
    /// The weight of the spilled bodies so far, less what the records have made room for.
    spilled: i64,
    /// For each entrant, how many submissions rest on its own key and how many on the operator.
    pub(super) signed: BTreeMap<Id, [u64; 2]>,
    /// By question and entrant, the submissions under a key that the operator issued.
    pub(super) reissued: BTreeMap<(Id, Id), Vec<Reissued>>,
    /// What each revealed item of a personal ledger holds, by the index of its `sealed` record.
    pub(super) revealed: BTreeMap<u64, Revealed>,
    /// For each examined question, its newest counted submission.
    pub(super) newest: BTreeMap<Id, Mark>,
    /// Objects already hashed, so that naming one many times costs nothing.
    #[serde(skip)]
    checked: BTreeSet<Object>,
    #[serde(skip)]
    examiner: Examiner,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reissued {
    pub(super) index: u64,
    pub(super) sequence: u32,
    pub(super) key: PublicKey,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stamps {
    /// When the writer says that it logged the last record under them.
    pub(super) dated: Time,
    pub(super) proofs: Vec<Stamped>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stamped {
    pub(super) index: u64,
    pub(super) proof: Bytes,
    pub(super) headers: Vec<Run>,
    anchored: bool,
}

impl Replay {
    /// Reads on to the end of the log.
    pub(super) fn advance(&mut self, reader: &Reader, context: &Context) {
        let ended = stream::each(reader, self.size, Signatures::Check, |item| {
            self.findings.record(intact::record(&item));
            match item {
                Ok(logged) if self.outweighs(&logged) => return Err(logged.index),
                Ok(logged) => self.take(logged, reader, context),
                Err(_) => self.gap = true,
            }
            Ok(())
        });
        if let Err(index) = ended {
            self.gap = true;
            let message = format!(
                "its spilled records exceed the limit of {MAX_SPILLED} bytes, so the audit stopped here"
            );
            self.findings.add(Code::FileUnreadable.unproven(message).at(index));
        }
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
        let season = || self.state.questions.get(question).map(|state| &state.question.season);
        context.options.season.is_none() || season().is_none_or(|id| context.options.wants(id))
    }

    fn outweighs(&mut self, logged: &Logged) -> bool {
        let weight = match (&logged.record, logged.spill.map(|body| body.length as i64)) {
            // An opening is no larger than its ciphertexts.
            (Record::Submission(submission), None) => -(submission.payload.size() as i64),
            (_, None) | (Record::Standings(_), _) => 0,
            // Only a name that is new to the board stays.
            (Record::Scores(scores), _) => {
                let question = self.state.questions.get(&scores.question);
                let season =
                    question.and_then(|state| self.state.head.seasons.get(&state.question.season));
                let known =
                    |row: &&ScoreRow| season.is_some_and(|season| season.tally.has(&row.entrant));
                ROOM * scores.rows.iter().filter(|row| !known(row)).count() as i64
            }
            (Record::Import(_), Some(length)) => length / 4,
            (_, Some(length)) => length,
        };
        self.spilled += weight - ROOM;
        self.spilled > MAX_SPILLED
    }

    fn take(&mut self, logged: Logged, reader: &Reader, context: &Context) {
        let (index, question) = (logged.index, logged.record.question().cloned());
        // A question that reuses another season's id belongs to both.
        let asked =
            matches!(&logged.record, Record::Question(new) if context.options.wants(&new.season));
        let wanted = asked || question.as_ref().is_none_or(|id| self.wants(id, context));
        self.read += 1;
        match (self.state.check(&logged), &logged.record) {
            (Err(objection), record) => {
                let stands = State::stands_despite(&objection, record);
                let doubt = self.doubt().filter(|_| logged.authentic);
                if wanted {
                    self.findings.add(objection.unless_explained_by(doubt));
                }
                if !stands {
                    return;
                }
            }
            (Ok(()), Record::Standings(board)) if context.options.wants(&board.season) => {
                self.findings.extend(scored::admitted_board(board));
            }
            _ => {}
        }
        let mut scores = None;
        match &logged.record {
            Record::Snapshot(_) => return self.take_snapshot(logged, reader, context),
            Record::Stamp(stamp) => self.take_stamp(stamp, index, reader),
            Record::Token(token) => self.take_token(token, index, reader),
            Record::Cosigned(kept) => {
                let dated = self.dated(kept.checkpoint.checkpoint.size, index, reader);
                self.cosigned.push((index, kept.checkpoint.clone(), dated));
            }
            Record::Reveal(reveal) => self.take_reveal(reveal, index, reader),
            Record::Import(import) => self.imports.push((index, (**import).clone())),
            Record::Resolution(given) => self.take_document(given, index, reader, context),
            Record::Scores(body) => scores = Some(body.rows.clone()),
            Record::Submission(submission) => self.take_submission(submission, index, wanted),
            _ => {}
        }
        if !matches!(
            logged.record,
            Record::Stamp(_) | Record::Token(_) | Record::Reveal(_) | Record::Resolution(_)
        ) {
            for object in logged.record.objects() {
                if self.checked.insert(object) {
                    self.load(&object, index, reader);
                }
            }
        }
        // A new version of a source reads earlier bodies again.
        self.state.apply(logged, |object| body(object, Storage::Public, reader, context).ok());
        if let (Some(id), Some(rows)) = (question, scores) {
            self.queue(&id, Some(rows), context);
        }
    }

    /// Content that is too large for a forecast is only hashed, and that once.
    fn take_reveal(&mut self, reveal: &Reveal, index: u64, reader: &Reader) {
        let object = reveal.content;
        let revealed = if object.length <= MAX_FORECAST {
            let content = self.load(&object, index, reader);
            let item = self.state.personal.item(reveal.sealed);
            content.zip(item).map(|(content, item)| Revealed::of(&content, &item.sealed))
        } else {
            if self.checked.insert(object) {
                self.load(&object, index, reader);
            }
            Some(Revealed::Other(None))
        };
        self.revealed.extend(revealed.map(|revealed| (reveal.sealed, revealed)));
    }

    fn take_submission(&mut self, submission: &Submission, index: u64, wanted: bool) {
        let Submission { question, entrant: id, sequence, key, .. } = submission;
        let Some(entrant) = self.state.head.entrants.get(id) else { return };
        if wanted {
            let by_operator = entrant.entrant.house || entrant.reissued;
            self.signed.entry(id.clone()).or_default()[usize::from(by_operator)] += 1;
        }
        if entrant.reissued {
            let filed = self.reissued.entry((question.clone(), id.clone())).or_default();
            filed.push(Reissued { index, sequence: *sequence, key: *key });
        }
    }

    fn take_snapshot(&mut self, logged: Logged, reader: &Reader, context: &Context) {
        let Record::Snapshot(snapshot) = &logged.record else { return };
        let (index, poll) = (logged.index, &snapshot.poll);
        let (source, storage) = (poll.source.clone(), poll.storage);
        if let Some(object) = poll.body {
            let first = self.fetched.entry(object.sha256).or_insert(poll.fetched);
            *first = poll.fetched.min(*first);
        }
        let mut lacking = None;
        let reading = self.state.apply(logged, |object| match storage {
            // It repeats an earlier snapshot's body, whose loss is reported there.
            Storage::None => body(object, Storage::Public, reader, context).ok(),
            Storage::Public | Storage::Private => body(object, storage, reader, context)
                .map_err(|error| lacking = Some((object.sha256, error)))
                .ok(),
        });
        self.snapshots += 1;
        match (lacking, reading) {
            (Some((body, ObjectError::Missing(_))), _) => {
                self.unseen.push((index, source, body, storage))
            }
            (Some((_, error)), _) => self.findings.add(intact::unloaded(&error).at(index)),
            (_, Some(Reading::Unreadable(why))) => {
                self.findings.add(Code::ExtractionFailed.note(format!("{source}: {why}")).at(index))
            }
            _ => {}
        }
    }

    /// Like a snapshot's body, it can be taken down.
    fn take_document(
        &mut self,
        given: &Resolution,
        index: u64,
        reader: &Reader,
        context: &Context,
    ) {
        let Some(document) = given.document else { return };
        match body(&document, Storage::Public, reader, context) {
            Ok(_) => {}
            Err(ObjectError::Missing(_)) => {
                self.unseen.push((index, given.question.clone(), document.sha256, Storage::Public))
            }
            Err(error) => self.findings.add(intact::unloaded(&error).at(index)),
        }
    }

    fn take_stamp(&mut self, stamp: &Stamp, index: u64, reader: &Reader) {
        let Some(bytes) = self.load(&stamp.proof, index, reader) else { return };
        let finding = match (Proof::parse(&bytes), reader.at(stamp.size)) {
            (Ok(proof), Ok(checkpoint))
                if proof.covers(checkpoint.text().as_bytes()) == Coverage::Exact =>
            {
                let known = self.stamps.get(&stamp.size).map(|known| known.dated);
                let dated = known.unwrap_or_else(|| self.dated(stamp.size, index, reader));
                let (anchored, headers) = (!proof.heights().is_empty(), stamp.headers.clone());
                let stamps =
                    self.stamps.entry(stamp.size).or_insert(Stamps { dated, proofs: Vec::new() });
                return stamps.add(Stamped { index, proof: Bytes(bytes), headers, anchored });
            }
            (Ok(_), Ok(_)) => Code::StampMismatch
                .failed(format!("it is not a proof of this log at size {}", stamp.size)),
            (Err(error @ ProofError::Version(_)), _) => {
                Code::RecordUnknown.unproven(error.to_string())
            }
            (Err(error), _) => {
                Code::RecordMalformed.failed(format!("its timestamp proof is malformed: {error}"))
            }
            (_, Err(error)) => intact::log_fault(&error),
        };
        self.findings.add(finding.at(index));
    }

    fn take_token(&mut self, token: &Token, index: u64, reader: &Reader) {
        let Some(bytes) = self.load(&token.token, index, reader) else { return };
        let dated = self.dated(token.size, index, reader);
        let checkpoint = reader.at(token.size).map_err(|error| intact::log_fault(&error));
        let taken = checkpoint.and_then(|then| self.tokens.take(&bytes, index, &then, dated));
        self.findings.add_all(taken.err().map(|fault| fault.at(index)));
    }

    /// The date of the last record under `size`, while record `index` is being taken.
    fn dated(&mut self, size: u64, index: u64, reader: &Reader) -> Time {
        if size == index {
            return self.state.head.time;
        }
        match stream::one(reader, size.saturating_sub(1)) {
            Ok(last) => return last.time,
            // After a saved state nothing else would notice that the record is gone.
            Err(gap) if !self.gap => {
                self.gap = true;
                self.findings.add(intact::unread(&gap));
            }
            Err(_) => {}
        }
        Time::default()
    }

    fn load(&mut self, object: &Object, index: u64, reader: &Reader) -> Option<Vec<u8>> {
        let loaded = object.load(&*reader.files);
        self.findings.record(intact::object(&loaded).at(index));
        loaded.ok()
    }

    /// Moves a question's forecasts out of the state, to be decrypted and scored with others.
    fn queue(&mut self, id: &Id, published: Option<Vec<ScoreRow>>, context: &Context) {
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

impl Stamps {
    fn add(&mut self, new: Stamped) {
        self.proofs.retain(|known| known.anchored);
        match self.proofs.iter_mut().find(|known| known.proof == new.proof) {
            Some(known) => known.headers.extend(new.headers),
            None => self.proofs.push(new),
        }
    }
}

/// A snapshot's body, from the ledger if it is public, or else from what the auditor supplied.
fn body(
    object: &Object,
    storage: Storage,
    reader: &Reader,
    context: &Context,
) -> Result<Vec<u8>, ObjectError> {
    let stored = match storage {
        Storage::Public => object.load(&*reader.files),
        _ => Err(ObjectError::Missing(String::new())),
    };
    let given = || disk::read(context.options.withheld.get(&object.sha256)?, MAX_OBJECT).ok();
    stored.or_else(|error| match error {
        ObjectError::Missing(_) => {
            given().filter(|bytes| Object::of(bytes) == *object).ok_or(error)
        }
        _ => Err(error),
    })
}
