//! One round: its files against its manifest, the manifest against its timestamp, and its answer.

use std::collections::BTreeMap;

use super::{audit::Checkout, authors, scores};
use crate::{
    anchor::{Coverage, Proof},
    arenas::{
        FileError,
        ssa::{self, Manifest, TEST_ACCOUNTS, definition::Round, python},
    },
    evidence::{Annulment, Case, Claim, Code, Event, Finding, Step},
    grade::{
        Bound, Deadline, Existence, Findings, Outcome, QuestionGrades, blind, complete, extracted,
        intact, scored, timely, unique,
    },
    input::json::Value,
    inquiry::compare::Matched,
    model::{Grade, Hash, Shape, time::span},
};

/// A round's audit, as it is built up.
pub(super) struct Audited<'a> {
    pub(super) case: Case,
    pub(super) findings: Findings,
    pub(super) matched: Matched,
    pub(super) counts: Vec<([&'static str; 2], u64)>,
    pub(super) checkout: &'a Checkout<'a>,
    pub(super) round: &'a Round<'a>,
    /// The round's entry in the published data, or null.
    pub(super) published: &'a Value,
    pub(super) manifest: Option<Manifest>,
    /// Every entrant that has a file, a place in the manifest or a published score.
    pub(super) files: BTreeMap<String, File>,
    /// The entrants whose forecasts were held against a signature, or found to lack one.
    pub(super) signers: Vec<String>,
    /// The lock file, and whether it is the stamped one.
    pub(super) lock_file: Option<(Value, bool)>,
}

pub(super) struct File {
    /// The parsed file and its hash, if it is there and can be read.
    pub(super) content: Option<(Value, Hash)>,
    pub(super) stamped: Option<Hash>,
    pub(super) trail: Vec<Step>,
}

pub(super) fn audit<'a>(checkout: &'a Checkout, round: &'a Round, withdrawn: bool) -> Audited<'a> {
    let (definition, policy) = (round.definition, checkout.context.policy);
    let published = checkout.published.get(round.id).copied().unwrap_or(&Value::Null);
    let tags = [
        ("source", definition.get("tracker")),
        ("series", definition.get("series")),
        ("topic", published.get("domain")),
    ];
    let case = Case {
        text: definition.get("question").as_str().unwrap_or_default().into(),
        tags: tags
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value.as_str()?.into())))
            .collect(),
        lock: Some(round.lock),
        release: Some(Deadline::of_round(round.id, round.release, policy).time),
        in_season: ssa::in_season(&checkout.registry, round.id, round.lock),
        rule: round.scoring.as_ref().ok().map(|(_, rule)| *rule),
        precision: Some(4),
        field: checkout.field.clone(),
        ..Case::new(
            round.id,
            checkout.name,
            round.scoring.as_ref().map_or(Shape::Number, |(shape, _)| shape.clone()),
        )
    };
    let mut audited = Audited {
        case,
        findings: Findings::default(),
        matched: Matched::default(),
        counts: Vec::new(),
        checkout,
        round,
        published,
        manifest: None,
        signers: Vec::new(),
        files: Default::default(),
        lock_file: Default::default(),
    };
    audited.counts.push((["round", "rounds"], 1));
    let now = checkout.context.options.now;
    let extracted = audited.answer();
    let release = Deadline::of_round(round.id, round.release, policy);
    let locked = round.lock.min(release.time) <= now
        || checkout.tree.paths(&Manifest::path(round.id)).next().is_some()
        || audited.case.answer.is_some()
        || audited.scores().is_some();
    let (timely, unique) = if locked {
        audited.read_files();
        let timely = audited.timing();
        authors::check(&mut audited);
        scores::check(&mut audited);
        (
            timely,
            unique::unwitnessed("nothing shows that the arena stamped only one manifest for it"),
        )
    } else {
        (timely::not_yet_due(), unique::not_yet_due())
    };
    let anchored = audited.case.timeline.iter().find(|(_, event)| *event == Event::Anchor);
    let built = audited.manifest.as_ref().map(|manifest| manifest.built);
    let made = built.into_iter().chain(anchored.map(|(time, _)| *time)).min();
    let awaited = audited.case.answer.is_none() && round.scoring.is_ok();
    let grades = QuestionGrades {
        timely,
        blind: blind::unsealed(),
        unique,
        complete: complete::round(awaited, &release, made, now),
        extracted,
        scored: scored::by_each_loss(),
    };
    grades.enter(Some(round.id), &mut audited.findings);
    let voided = checkout.resolved.get(round.id).get("voided").get("why").as_str();
    let reason =
        definition.get("withdrawn_reason").as_str().or(voided).unwrap_or("no reason is given");
    if withdrawn {
        // Nothing is published for it, and it is kept to be put back. So only tampering still counts.
        audited.signers.clear();
        let all = std::mem::take(&mut audited.findings);
        let tampering = all.list().iter().filter(|finding| {
            finding.grade == Grade::Failed && finding.code.claim() == Some(Claim::Intact)
        });
        tampering.for_each(|finding| audited.findings.add(finding.clone()));
        (audited.matched, audited.counts) = (Matched::default(), Vec::new());
        let known = if audited.case.answer.is_some() { ", with its result known" } else { "" };
        audited.add(Code::RoundVoided.note(format!("it was withdrawn{known}: {reason}")));
        if locked {
            audited.record(extracted::discretionary(format!(
                "it was withdrawn after its lock{known}"
            )));
        }
        audited.case.annulled = Some(Annulment { reason: reason.into(), discretionary: true });
    } else if voided.is_some() {
        audited.add(Code::RoundVoided.note(format!(
            "it is marked void, and is still among the rounds that count: {reason}"
        )));
    } else if definition.get("scored").as_bool() == Some(false) {
        audited.add(Code::RoundVoided.note("it is marked as a pilot, which counts on no board"));
        if locked {
            audited.record(extracted::discretionary(
                "it is marked as a pilot, and no stamp shows since when",
            ));
        }
        audited.case.annulled =
            Some(Annulment { reason: "a pilot, counted on no board".into(), discretionary: false });
    }
    audited
}

impl File {
    pub(super) fn is_altered(&self) -> bool {
        self.content.as_ref().zip(self.stamped).is_some_and(|((_, hash), stamped)| *hash != stamped)
    }
}

impl<'a> Audited<'a> {
    pub(super) fn add(&mut self, finding: Finding) {
        self.findings.add(finding.on(self.round.id));
    }

    pub(super) fn record(&mut self, outcome: Outcome) {
        self.findings.record(outcome.on(self.round.id));
    }

    /// A JSON file: `Ok(None)` if absent, and `Err` once reported as unreadable.
    pub(super) fn json(&mut self, path: &str) -> Result<Option<Value>, ()> {
        self.checkout.tree.json(path).map_err(|error| self.unreadable(&error))
    }

    /// The published scores, if there are any.
    pub(super) fn scores(&self) -> Option<&'a BTreeMap<String, Value>> {
        let published = self.published;
        ["scores", "pilot_scores"]
            .into_iter()
            .find_map(|name| published.get(name).as_object().filter(|scores| !scores.is_empty()))
    }

    fn unreadable(&mut self, error: &FileError) {
        self.add(Code::FileUnreadable.unproven(error.to_string()));
    }

    /// Reads the round's answer, and grades it.
    fn answer(&mut self) -> Outcome {
        let round = self.round;
        let (entry, shown) =
            (self.checkout.resolved.get(round.id), self.published.get("resolution"));
        let (recorded, scored_with) = (round.answer(entry), round.answer(shown));
        let corrected = entry.get("corrected");
        if let Some(before) = round.answer(corrected.get("replaces")) {
            let why = corrected.get("why").as_str().unwrap_or("no reason is given");
            self.add(
                Code::AnswerEdited
                    .attested(format!("the arena says that it corrected {before}: {why}")),
            );
        }
        if let Some((recorded, shown)) =
            recorded.as_ref().zip(scored_with.as_ref()).filter(|(a, b)| a != b)
        {
            self.add(Code::AnswerEdited.unproven(format!(
                "{} has {recorded}, and {} has {shown}",
                ssa::RESOLVED,
                ssa::DATA
            )));
        }
        // Scores that were generated before a correction are stale, not wrong.
        let stale =
            ssa::time(corrected.get("at")) > ssa::time(self.checkout.data.get("generated_at"));
        self.case.answer = if stale { scored_with.or(recorded) } else { recorded.or(scored_with) };
        self.case.resolved =
            ssa::time(entry.get("resolved_at")).or(ssa::time(shown.get("resolved_at")));
        if self.case.answer.is_none() {
            return extracted::not_yet_due();
        }
        self.case.trail.push(("answer from", "the arena's word".into()));
        extracted::stated("the arena cites no snapshot of its source that can be checked")
    }

    fn read_files(&mut self) {
        let (tree, id) = (self.checkout.tree, self.round.id);
        match Manifest::read(tree, id) {
            Ok(None) => {
                self.add(Code::ManifestAbsent.unproven(format!("{} is absent", Manifest::path(id))))
            }
            Ok(manifest) => self.manifest = manifest,
            Err(error) => self.unreadable(&error),
        }
        let (folder, stamped) = (
            format!("forecasts/{id}/"),
            self.manifest.as_ref().map(|m| m.forecasts.clone()).unwrap_or_default(),
        );
        let mut names: Vec<&str> =
            ssa::stems(tree, &folder).chain(stamped.keys().map(String::as_str)).collect();
        names
            .extend(self.scores().into_iter().flat_map(|scores| scores.keys().map(String::as_str)));
        let [sealed, receipts] =
            ["sealed", "reveal-receipts"].map(|folder| format!("{folder}/{id}/"));
        let mut omitted: Vec<&str> = ssa::stems(tree, &sealed)
            .chain(ssa::stems(tree, &receipts))
            .filter(|name| {
                self.manifest.is_some()
                    && !stamped.contains_key(*name)
                    && !TEST_ACCOUNTS.contains(name)
            })
            .collect();
        omitted.sort_unstable();
        omitted.dedup();
        // The arena may have had its reasons, such as an invalid or late forecast.
        omitted.into_iter().for_each(|name| {
            self.add(
                Code::ManifestOmits
                    .unproven("it has a sealed envelope or a receipt, and is not in the manifest")
                    .by(name),
            )
        });
        names.sort_unstable();
        names.dedup();
        for name in names {
            let (path, stamped) = (format!("{folder}{name}.json"), stamped.get(name).copied());
            let content = self
                .checkout
                .tree
                .json(&path)
                .map(|value| value.map(|value| (python::hash(&value), value)));
            let (finding, state) = match (&content, stamped) {
                (Err(error), _) => (
                    Some(Code::FileUnreadable.unproven(error.to_string())),
                    "cannot be read".into(),
                ),
                (Ok(None), _) if name.contains(['/', '\\']) => (
                    Some(Code::FileUnreadable.unproven(format!(
                        "{path} is a path that could leave the checkout, and is not opened"
                    ))),
                    "not opened".into(),
                ),
                (Ok(None), _) => (
                    (!TEST_ACCOUNTS.contains(&name))
                        .then(|| Code::ForecastAbsent.unproven(format!("{path} is absent"))),
                    "absent".into(),
                ),
                (Ok(Some((hash, _))), Some(stamped)) => {
                    let outcome = intact::listed(&path, *hash, stamped, Code::ForecastAltered);
                    let state = if outcome.is_proven() {
                        let names =
                            ["file matching its manifest", "files matching their manifests"];
                        self.counts.push((names, 1));
                        format!("hashes to {hash}, as in the manifest")
                    } else {
                        format!("hashes to {hash}, NOT to the manifest's {stamped}")
                    };
                    self.record(outcome.by(name));
                    (None, state)
                }
                (Ok(Some((hash, _))), None) => {
                    (None, format!("hashes to {hash}, and is in no manifest"))
                }
            };
            if let Some(finding) = finding {
                self.add(finding.by(name));
            }
            let content = content.ok().flatten().map(|(hash, value)| (value, hash));
            self.files.insert(
                name.into(),
                File { content, stamped, trail: vec![("file", format!("{path}: {state}"))] },
            );
        }
        let (path, stamped) = (
            format!("locks/{id}.json"),
            self.manifest.as_ref().and_then(|manifest| manifest.lock_file),
        );
        match (self.json(&path), stamped) {
            (Ok(None), Some(_)) => self.add(Code::LockAbsent.unproven(format!("{path} is absent"))),
            (Ok(Some(value)), stamped) => {
                let hash = python::hash(&value);
                if let Some(stamped) = stamped {
                    self.record(intact::listed(&path, hash, stamped, Code::LockAltered));
                }
                self.lock_file = Some((value, stamped == Some(hash)));
            }
            _ => {}
        }
    }

    fn timing(&mut self) -> Outcome {
        let (round, release) = (self.round, self.case.release.unwrap_or(self.round.release));
        self.case.timeline = vec![(round.lock, Event::Lock), (release, Event::Release)];
        self.case.timeline.extend(self.case.resolved.map(|time| (time, Event::FirstSighting)));
        let Some((built, lock)) =
            self.manifest.as_ref().map(|manifest| (manifest.built, manifest.lock))
        else {
            self.case.timely = Some(Grade::Unproven);
            return timely::stamped(Err(Code::StampAbsent.unproven("it has no manifest to stamp")));
        };
        if let Some(lock) = lock.filter(|lock| *lock != round.lock) {
            self.add(
                Code::QuestionAmended
                    .unproven(format!("its lock is now {}, and was stamped as {lock}", round.lock)),
            );
        }
        let gap = format!(
            "its manifest was made {} {} the lock",
            span(built.since(round.lock)),
            if built < round.lock { "before" } else { "after" }
        );
        self.case.trail.insert(0, ("manifest", format!("{}: {gap}", Manifest::path(round.id))));
        self.add(Code::LockGap.note(gap));
        let stamp = self.stamp();
        self.case.timeline.extend(
            [
                Some((built, Event::Manifest)),
                stamp.as_ref().ok().map(|bound| (bound.time, Event::Anchor)),
            ]
            .into_iter()
            .flatten(),
        );
        self.case.timeline.sort();
        let told = stamp.as_ref().map_or_else(Finding::to_string, |bound| {
            format!("existed by {} ({}); {}", bound.time, bound.grade(), bound.shown_by)
        });
        self.case.trail.insert(1, ("timestamp", told));
        self.counts.push((["timestamp", "timestamps"], stamp.is_ok().into()));
        let outcome = |deadline: Deadline| {
            let deadline = deadline.or_earlier(self.case.resolved, "the recorded answer");
            timely::manifest(built, stamp.clone(), &deadline)
        };
        let graded =
            outcome(Deadline::of_round(round.id, round.release, self.checkout.context.policy));
        // A board's "only timely" compares rounds, so it takes the arena's release times as given.
        self.case.timely = outcome(Deadline::declared(release)).grade();
        graded
    }

    fn stamp(&self) -> Existence {
        let (tree, path) = (self.checkout.tree, Manifest::path(self.round.id));
        let read = |path: &str| {
            let bytes = tree
                .read(path)
                .map_err(|error| Code::FileUnreadable.unproven(error.to_string()))?;
            bytes.ok_or_else(|| Code::StampAbsent.unproven(format!("{path} is absent")))
        };
        let proof = Proof::parse(&read(&format!("{path}.ots"))?);
        let proof = proof.map_err(|error| {
            Code::StampAbsent.unproven(format!("{path}.ots cannot be read: {error}"))
        })?;
        match proof.covers(&read(&path)?) {
            Coverage::Exact => Bound::kept(self.checkout.context.existence(&proof, &[])),
            Coverage::LineEndings => Err(Code::ManifestAltered.unproven(format!(
                "{path} misses its proof's digest only through its line endings; \
                 check it out again with core.autocrlf=false"
            ))),
            Coverage::No => Err(Code::ManifestAltered
                .failed(format!("{path} is not the file that {path}.ots stamps"))),
        }
    }
}
