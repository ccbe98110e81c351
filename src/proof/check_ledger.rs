//! Checking a proof that is made of a ledger's records.

use super::{
    Attested, InLedger, Stamped,
    check::{Checker, altered},
    check_time::Clocks,
};
use crate::{
    evidence::{Code, Finding},
    grade::{
        Deadline, Outcome, ProofGrades,
        authored::{self, Signed},
        intact, timely,
    },
    log::merkle,
    model::{Hash, Time, text::excerpt},
    record::{Logged, Record, Reveal, Sealed, Submission},
    season::{State, personal},
};

impl Checker<'_> {
    pub(super) fn in_ledger(&mut self, proof: &InLedger) -> Result<ProofGrades, Finding> {
        let (checkpoint, mut records, mut keys) =
            (&proof.checkpoint.checkpoint, Vec::new(), State::default());
        for included in &proof.records {
            let (index, hash) = (included.index, merkle::leaf(included.record.entry.as_bytes()));
            let ordered = records.last().map_or(index == 0, |last: &Logged| last.index < index);
            if !ordered {
                return Err(altered(format!("record {index} is out of order")));
            }
            let record = included.checked(checkpoint)?;
            let logged =
                Logged { index, hash, time: Time::default(), record, authentic: true, spill: None };
            // Keys are admitted by the same rules as in a whole ledger.
            if index == 0
                || matches!(
                    logged.record,
                    Record::Genesis(_)
                        | Record::LogKey(_)
                        | Record::Entrant(_)
                        | Record::KeyChange(_)
                )
            {
                keys.check(&logged)?;
                keys.apply(logged.clone(), |_| None);
            }
            records.push(logged);
        }
        let head = &keys.head;
        let signer = intact::signer(&proof.checkpoint, head, self.context.policy, None);
        if let Some(fault) = signer.findings().next() {
            return Err(fault.clone());
        }
        if let (None, Some(key)) = (&self.context.policy.log_key, head.verifier()) {
            self.lacks(format!("that this is the ledger you have in mind, and not one that the prover made with a release of their choice; its key is {key}"));
        }
        let subjects: Vec<&Logged> = records
            .iter()
            .filter(|logged| matches!(logged.record, Record::Submission(_) | Record::Sealed(_)))
            .collect();
        let mut manifest = None;
        let (index, authored, deadline) = match subjects[..] {
            [logged @ Logged { record: Record::Submission(submission), .. }] => {
                let (authored, deadline) =
                    self.submitted(proof, &records, (logged, submission), &keys)?;
                manifest = first(&records, "manifest", submission).map(|logged| logged.index);
                (logged.index, authored, Some(deadline))
            }
            [Logged { index, record: Record::Sealed(sealed), .. }] => {
                self.item(proof, sealed, &head.ledger)?;
                (*index, authored::item(), Deadline::of_item(sealed, self.context.policy))
            }
            _ => return Err(altered("it must hold exactly one submission or sealed item")),
        };
        self.shows(format!("it is record {index} of the ledger {}", head.origin));
        let existed = self.existence(clocks(proof, index)?, deadline.as_ref())?;
        if let Some(manifest) = manifest {
            self.tell_of_manifest(proof, manifest);
        }
        Ok(ProofGrades { authored, timely: timely::item(existed, deadline.as_ref()) })
    }

    /// Returns whose forecast it is, and the time before which it must have existed.
    fn submitted(
        &mut self,
        proof: &InLedger,
        records: &[Logged],
        (logged, submission): (&Logged, &Submission),
        keys: &State,
    ) -> Result<(Outcome, Deadline), Finding> {
        let find = |kind: &str| first(records, kind, submission);
        let Some(Logged { record: Record::Question(question), hash, .. }) = find("question") else {
            return Err(altered("it lacks the question"));
        };
        let secret = proof
            .secret
            .as_ref()
            .filter(|_| proof.item.is_none())
            .ok_or_else(|| altered("it lacks the forecast and its salt"))?;
        self.forecast(&keys.head.ledger, (question, *hash), submission, secret)?;
        let entrant = keys.head.entrants.get(&submission.entrant).filter(|state| {
            state.key == Some(submission.key)
                && state.records.iter().all(|index| *index < logged.index)
        });
        let entrant = entrant.ok_or_else(|| {
            Code::KeyRevoked
                .failed(format!("the ledger's records do not give {} this key", submission.entrant))
        })?;
        self.key_holder(&submission.entrant);
        let signed = Signed {
            entrant,
            forecasts: 1,
            by_operator: (entrant.entrant.house || entrant.reissued).into(),
            doubt: Some("a proof need not carry every change of key"),
        };
        match find("manifest").map(|logged| &logged.record) {
            Some(Record::Manifest(manifest)) => {
                let place = manifest
                    .submissions
                    .iter()
                    .position(|index| *index == logged.index)
                    .map_or(u64::MAX, |place| place as u64 + 1);
                if !merkle::includes(
                    &manifest.root,
                    manifest.submissions.len() as u64 + 1,
                    place,
                    &logged.hash,
                    &proof.manifest_path,
                ) {
                    return Err(altered("the submission is not in the manifest"));
                }
            }
            _ if proof.manifest_path.is_empty() => self.lacks(
                "that it is the forecast that counted, and not one replaced before the lock",
            ),
            _ => return Err(altered("it lacks the manifest")),
        }
        let mut deadline = Deadline::of_proved_question(question, self.context.policy);
        if let Some(Record::Resolution(resolution)) =
            find("resolution").map(|logged| &logged.record)
        {
            self.shows(format!("the operator resolved the question as: {}", resolution.outcome));
            let snapshot = records
                .iter()
                .find(|other| Some(other.index) == resolution.snapshot)
                .map(|other| &other.record);
            let seen = if let Some(Record::Snapshot(snapshot)) = snapshot {
                Some(snapshot.poll.fetched)
            } else {
                None
            };
            deadline = deadline
                .or_earlier(seen, "the first sighting of the answer")
                .or_earlier(resolution.decided, "the event");
        }
        self.lacks(
            "what a prover can leave out: that the key was revoked, that the release was moved, or \
             that the answer was seen earlier",
        );
        self.lacks(
            "that the answer is right, or that the same person did not enter under \
             other names; `foreseal verify` audits the season",
        );
        Ok((authored::registered(&signed, self.context.policy), deadline))
    }

    /// Only the stamp that gave the bound says when the manifest in record `index` existed.
    fn tell_of_manifest(&mut self, proof: &InLedger, index: u64) {
        let size = match self.report.existed_by.as_ref().filter(|bound| bound.is_by_authority()) {
            Some(_) => proof.attested.as_ref().map(|attested| attested.size),
            None => proof.stamped.as_ref().map(|stamped| stamped.size),
        };
        if size.is_some_and(|size| size > index) {
            self.shows("the stamped manifest lists it");
            self.lacks("that the manifest lists no other forecast of this entrant, or is the question's only one");
        } else {
            self.lacks(
                "that it was chosen as the forecast that counts in time, \
                 since the timestamp predates the manifest",
            );
        }
    }

    fn item(&mut self, proof: &InLedger, sealed: &Sealed, ledger: &Hash) -> Result<(), Finding> {
        let item = proof
            .item
            .as_ref()
            .filter(|_| proof.secret.is_none() && proof.manifest_path.is_empty())
            .ok_or_else(|| altered("it lacks the item and its salt"))?;
        if Reveal::of(0, item).commitment(ledger) != sealed.commitment {
            return Err(altered("the item and salt are not the ones that were sealed"));
        }
        let name = sealed.shape.as_ref().map_or(&item.name[..], |_| "a forecast");
        self.report.subject = format!("{name} in a personal ledger");
        if let Some(question) = &sealed.question {
            self.shows(format!("the question: {question}"));
        }
        let text = std::str::from_utf8(&item.content.0)
            .map_or("not text".into(), |text| excerpt(text.trim(), 300));
        self.shows(format!("the content, with SHA-256 {}: {text}", Hash::of(&item.content.0)));
        match (&sealed.shape, personal::forecast_in(&item.content.0, sealed)) {
            (Some(_), Some(stated)) => self.shows(format!("the forecast: {}", stated.forecast)),
            (Some(shape), None) => self.lacks(format!("a valid {} forecast", shape.name())),
            (None, _) => {}
        }
        self.lacks(
            "that its author sealed no rival or later answer; a track record shows that for this ledger",
        );
        let given = self.context.policy.item_releases(sealed).map(|(name, _)| name.clone());
        self.report.used.releases.extend(given);
        if self.report.used.releases.is_empty() {
            self.lacks(match sealed.release {
                Some(_) => "when the answer came out; the release time here is the author's own",
                None => "that it came before any answer, since it names no release",
            });
        }
        Ok(())
    }
}

/// Of several records of one type for the submission's question, the first counts.
fn first<'a>(records: &'a [Logged], kind: &str, submission: &Submission) -> Option<&'a Logged> {
    records.iter().find(|other| {
        other.record.kind() == kind && other.record.question() == Some(&submission.question)
    })
}

/// Each stamp with the text of its checkpoint, which must hold record `subject`.
fn clocks(proof: &InLedger, subject: u64) -> Result<Clocks<'_>, Finding> {
    let text = |size: u64, root: Hash, path: &[Hash]| {
        if size <= subject
            || !merkle::extends(proof.checkpoint.checkpoint.tree(), (size, root), path)
        {
            return Err(altered(
                "the stamped checkpoint is not an earlier one that holds the record",
            ));
        }
        Ok(proof.text_at(size, root))
    };
    let mut clocks = Clocks::default();
    if let Some(Stamped { size, root, path, timestamp }) = &proof.stamped {
        clocks.bitcoin = Some((timestamp, text(*size, *root, path)?));
    }
    if let Some(Attested { size, root, path, tokens }) = &proof.attested {
        clocks.tokens = Some((tokens, text(*size, *root, path)?));
    }
    Ok(clocks)
}
