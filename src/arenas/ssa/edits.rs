//! What changed between two imports or commits of a checkout that should not have.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    arenas::{
        Layout, Tree,
        history::History,
        ssa::{self, DATA, Manifest, QUESTIONS, RESOLVED, definition::Round, python},
        tree::Version,
    },
    evidence::{Code, Finding},
    grade::Findings,
    input::json::Value,
    model::{Answer, Grade, text::excerpt},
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

/// The files of one version that all its rounds share.
struct Shared {
    questions: Value,
    resolved: Value,
    answers: BTreeMap<String, Answer>,
}

pub(super) fn between_imports(earlier: &[(u64, Tree)], newest: &Tree, findings: &mut Findings) {
    let trees: Vec<&Tree> = earlier.iter().map(|(_, tree)| tree).chain([newest]).collect();
    let names = |_: &Tree, _: &Tree| ["this import".into(), "the next".into()];
    between(&trees, names, |place, finding| findings.add(finding.at(earlier[place].0)));
}

/// A commit is its host's word, so what it shows is never a failure. The files as they are now are
/// held against their stamps by each round's audit.
pub(super) fn in_git(history: &Arc<History>, findings: &mut Findings) {
    let mut commits = BTreeSet::new();
    for (path, changes) in history.files() {
        let stamped_since = match path.trim_end_matches(".json").split('/').collect::<Vec<_>>()[..]
        {
            ["forecasts", round, _] | ["locks" | "stamps", round] if path.ends_with(".json") => {
                history.changes(&Manifest::path(round)).first().map(|change| change.commit)
            }
            _ => [QUESTIONS, RESOLVED].contains(&path).then_some(0),
        };
        let edits = changes
            .iter()
            .skip(1)
            .filter(|change| stamped_since.is_some_and(|since| change.commit > since));
        commits.extend(edits.flat_map(|change| [change.commit - 1, change.commit]));
    }
    let trees = Tree::committed(Layout::Ssa, history, &Vec::from_iter(commits));
    let names = |old: &Tree, new: &Tree| [old.from.clone(), new.from.clone()];
    between(&Vec::from_iter(&trees), names, |_, finding| {
        findings.add(Finding { grade: finding.grade.max(Grade::Unproven), ..finding });
    });
}

/// Compares each version with the next. `names` says what a message calls two of them, and `report`
/// gets each finding with the place of the earlier one.
fn between(
    trees: &[&Tree],
    names: impl Fn(&Tree, &Tree) -> [String; 2],
    mut report: impl FnMut(usize, Finding),
) {
    let progress = crate::progress::bar(trees.len() as u64, "versions");
    let mut parsed = None;
    for (place, (old, new)) in trees.iter().zip(trees.iter().skip(1)).enumerate() {
        progress.inc(1);
        let mut add = |finding: Finding| report(place, finding);
        let [this, following] = names(old, new);
        let previous = parsed.take().unwrap_or_else(|| Shared::of(old));
        let next: &Shared = parsed.insert(Shared::of(new));
        let (before, now) = (ssa::rounds(&previous.questions), ssa::rounds(&next.questions));
        for round in ssa::stems(old, "stamps/") {
            stamped_files(round, old, &trees[place + 1..], &names, &mut add);
            let Some((was, is)) = before.get(round).zip(now.get(round)) else { continue };
            let changed: Vec<&str> = FROZEN
                .into_iter()
                .filter(|field| python::hash(was.get(field)) != python::hash(is.get(field)))
                .collect();
            if !changed.is_empty() {
                add(Code::QuestionAmended
                    .unproven(format!(
                        "it was stamped by {this}, and {following} changes its {}",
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
            let message = format!("its answer was {was} in {this} and {is} in {following}");
            add(if disclosed {
                Code::AnswerEdited.attested(message)
            } else {
                Code::AnswerEdited.unproven(message + ", with no correction noted")
            }
            .on(&round));
        }
    }
}

fn stamped_files(
    round: &str,
    old: &Tree,
    later: &[&Tree],
    names: &impl Fn(&Tree, &Tree) -> [String; 2],
    add: &mut impl FnMut(Finding),
) {
    let folder = format!("forecasts/{round}/");
    let others = [Manifest::path(round), format!("locks/{round}.json")];
    let mut paths = old.paths(&folder).chain(others.iter().map(String::as_str));
    if later.first().is_none_or(|next| paths.all(|path| old.version(path) == next.version(path))) {
        return;
    }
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
        // A version that lacks the file must not hide an edit in the one after.
        let Some(&new) = later.iter().find(|tree| tree.has(&path)).or(later.first()) else {
            continue;
        };
        if old.version(&path) == new.version(&path) {
            continue;
        }
        let [this, following] = names(old, new);
        let hash = |tree: &Tree| tree.json(&path).ok().flatten().map(|value| python::hash(&value));
        let finding = match (hash(old), hash(new)) {
            (Some(was), Some(is)) if was != is => {
                let message = match [old, new].map(|tree| tree.version(&path)) {
                    [Version::Stored(was), Version::Stored(is)] => {
                        format!(
                            "{path} was edited after {this}: object {} became {}",
                            was.sha256, is.sha256
                        )
                    }
                    _ => format!("{path} was edited by {following}, after its round was stamped"),
                };
                let finding = Code::EditedAfterStamp.failed(message);
                finding.unless_explained_by(
                    (stamped == Some(is)).then_some("it is now the stamped version"),
                )
            }
            (Some(_), None) => Code::EditedAfterStamp
                .unproven(format!("{path} is in {this}, and gone or unreadable in {following}")),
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
