//! What changed between two imports of a checkout that should not have.

use std::collections::BTreeMap;

use crate::{
    arenas::{
        Tree,
        ssa::{self, DATA, Manifest, QUESTIONS, RESOLVED, definition::Round, python},
    },
    evidence::{Code, Finding},
    grade::Findings,
    input::json::Value,
    model::{Answer, text::excerpt},
};

/// What a forecast was made for, and how it is scored.
const FROZEN: [&str; 9] = [
    "question",
    "series",
    "lock_at",
    "release_at",
    "target_type",
    "cells",
    "ranking",
    "zero_point",
    "scored",
];

/// The files of one import that all its rounds share.
struct Shared {
    questions: Value,
    resolved: Value,
    answers: BTreeMap<String, Answer>,
}

pub(super) fn between(earlier: &[(u64, Tree)], newest: &Tree, findings: &mut Findings) {
    let later: Vec<&Tree> = earlier.iter().skip(1).map(|(_, tree)| tree).chain([newest]).collect();
    let mut parsed = None;
    for (place, ((record, old), new)) in earlier.iter().zip(&later).enumerate() {
        let mut add = |finding: Finding| findings.add(finding.at(*record));
        let previous = parsed.take().unwrap_or_else(|| Shared::of(old));
        let next: &Shared = parsed.insert(Shared::of(new));
        let (before, now) = (ssa::rounds(&previous.questions), ssa::rounds(&next.questions));
        for round in ssa::stems(old, "stamps/") {
            stamped_files(round, old, &later[place..], &mut add);
            let Some((was, is)) = before.get(round).zip(now.get(round)) else { continue };
            let changed: Vec<&str> = FROZEN
                .into_iter()
                .filter(|field| python::hash(was.get(field)) != python::hash(is.get(field)))
                .collect();
            if !changed.is_empty() {
                add(Code::QuestionAmended
                    .unproven(format!(
                        "it was stamped by this import, and the next changes its {}",
                        changed.join(", ")
                    ))
                    .on(round));
            }
        }
        for (round, was) in previous.answers {
            let is = next.answers.get(&round);
            if is == Some(&was) {
                continue;
            }
            let entry = next.resolved.get(&round);
            let disclosed = !entry.get("corrected").is_null()
                || !entry.get("voided").is_null()
                || !json(new, &format!("questions/legacy/{round}.json")).is_null();
            let (was, is) = (
                excerpt(&was.to_string(), 80),
                is.map_or("nothing".into(), |is| excerpt(&is.to_string(), 80)),
            );
            let message = format!("its answer was {was} in this import and {is} in the next");
            add(if disclosed {
                Code::AnswerEdited.attested(message)
            } else {
                Code::AnswerEdited.unproven(message + ", with no correction noted")
            }
            .on(&round));
        }
    }
}

fn stamped_files(round: &str, old: &Tree, later: &[&Tree], add: &mut impl FnMut(Finding)) {
    let Ok(Some(manifest)) = Manifest::read(old, round) else { return };
    let forecasts = manifest
        .forecasts
        .iter()
        .map(|(name, hash)| (format!("forecasts/{round}/{name}.json"), Some(name), Some(*hash)));
    let lock_file =
        manifest.lock_file.map(|hash| (format!("locks/{round}.json"), None, Some(hash)));
    for (path, entrant, stamped) in
        forecasts.chain(lock_file).chain([(Manifest::path(round), None, None)])
    {
        // An import that lacks the file must not hide an edit in the one after.
        let Some(&new) = later.iter().find(|tree| tree.object(&path).is_some()).or(later.first())
        else {
            continue;
        };
        if old.object(&path) == new.object(&path) {
            continue;
        }
        let hash = |tree: &Tree| tree.json(&path).ok().flatten().map(|value| python::hash(&value));
        let finding = match (hash(old), hash(new)) {
            (Some(was), Some(is)) if was != is => {
                let objects = [old, new].map(|tree| {
                    tree.object(&path).map(|object| object.sha256.to_string()).unwrap_or_default()
                });
                let finding = Code::EditedAfterStamp.failed(format!(
                    "{path} was edited after this import: object {} became {}",
                    objects[0], objects[1]
                ));
                finding.unless_explained_by(
                    (stamped == Some(is)).then_some("it is now the stamped version"),
                )
            }
            (Some(_), None) => Code::EditedAfterStamp
                .unproven(format!("{path} is in this import, and gone or unreadable in the next")),
            _ => continue,
        };
        add(Finding { entrant: entrant.cloned(), ..finding.on(round) });
    }
}

impl Shared {
    fn of(tree: &Tree) -> Self {
        let (questions, resolved, data) =
            (json(tree, QUESTIONS), json(tree, RESOLVED), json(tree, DATA));
        let published = ssa::rounds(&data);
        let answer = |(id, definition): (&str, &Value)| {
            let round = Round::parse(id, definition).ok()?;
            Some((
                id.to_owned(),
                round
                    .answer(resolved.get(id))
                    .or_else(|| round.answer(published.get(id)?.get("resolution")))?,
            ))
        };
        let answers = ssa::rounds(&questions).into_iter().filter_map(answer).collect();
        Self { questions, resolved, answers }
    }
}

fn json(tree: &Tree, path: &str) -> Value {
    tree.json(path).ok().flatten().unwrap_or(Value::Null)
}
