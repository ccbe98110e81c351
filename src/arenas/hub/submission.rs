//! One model's files for one round: which they are, what they were called before, and what they hold.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, fast::RandomState};
use indexmap::{IndexMap, map::Entry};

use super::{
    config::{Config, Key},
    forecast, output,
    wanted::Wanted,
    words::Word,
};
use crate::{
    arenas::{
        FileError, MAX_ENTRANTS, Tree, day_in_name, file_name,
        history::{Blob, Change, History, State, Timeline},
        table,
    },
    board::Name,
    model::{Forecast, Time, time::DAY},
};

/// A move may take two pull requests: one that adds the new file, and one that removes the old.
const MOVE_WITHIN: i64 = 7 * DAY;

pub(super) struct Submission<'a> {
    pub(super) model: Name,
    /// The round in the files' names.
    pub(super) round: Word,
    /// In the folder. There are none if the submission was withdrawn.
    pub(super) files: Vec<&'a str>,
    /// Its earlier files, which the branch no longer has.
    former: Vec<&'a str>,
}

/// Each forecast, or why its rows are none.
pub(super) type Forecasts = IndexMap<Key, Result<Forecast, String>, RandomState>;

/// What turns a submission's files into forecasts.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) config: &'a Config,
    pub(super) wanted: &'a Wanted,
    pub(super) round: Word,
    /// When the files were last changed.
    pub(super) changed: Time,
}

/// A model's name and a round's.
type Slot<'a> = (&'a str, String);

/// Every submission that is in the folder, or that ever was on the branch.
pub(super) fn all<'a>(
    tree: &'a Tree,
    config: &'a Config,
    history: Option<&'a History>,
    wanted: &Wanted,
) -> Result<Vec<Submission<'a>>, FileError> {
    let folder = &config.admin.output_folder;
    let mut slots = BTreeMap::<Slot, Submission>::new();
    for path in tree.paths("") {
        if let Some(slot) = slot(path, folder) {
            slots
                .entry(slot.clone())
                .or_insert_with(|| Submission::new(config, &slot))
                .files
                .push(path);
        }
    }
    if let Some(history) = history {
        add_former_files(&mut slots, tree, config, history);
        follow_renamed_models(&mut slots, config, history, wanted);
    }
    if slots.keys().map(|(model, _)| model).collect::<BTreeSet<_>>().len() > MAX_ENTRANTS {
        return Err(FileError::new(folder, format!("more than {MAX_ENTRANTS} models")));
    }
    Ok(slots.into_values().collect())
}

/// The model and the round of a file of model output: `FOLDER/MODEL/ROUND-MODEL.csv`.
pub(super) fn slot<'a>(path: &'a str, folder: &str) -> Option<Slot<'a>> {
    let (model, _) = path.strip_prefix(folder)?.strip_prefix('/')?.split_once('/')?;
    let model = model.strip_prefix("model_id=").unwrap_or(model);
    table::is_table(path).then(|| (model, round_in_name(path, model)))
}

fn round_in_name(path: &str, model: &str) -> String {
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match stem.strip_suffix(model).and_then(|rest| rest.strip_suffix('-')) {
        Some(round) => round.into(),
        None => path.rsplit('/').find_map(day_in_name).map_or(stem.into(), |day| day.to_string()),
    }
}

/// Whether two files were on the branch together, and ended with different bytes.
fn are_rival_drafts(one: &[Change], other: &[Change]) -> bool {
    let last_bytes = |file: &[Change]| file.iter().rev().find_map(|change| change.blob);
    let left_before = |file: &[Change], next: &[Change]| {
        let ends = file.last().zip(next.first());
        ends.is_some_and(|(last, first)| last.blob.is_none() && last.commit <= first.commit)
    };
    last_bytes(one) != last_bytes(other) && !left_before(one, other) && !left_before(other, one)
}

/// A file that came to be where it is now.
struct Arrival<'a> {
    path: &'a str,
    commit: usize,
    slot: Slot<'a>,
}

/// A file that is gone belongs to the submission that it was moved to, or else to the one that its
/// path gives. A copy of a file that stayed is no move.
fn add_former_files<'a>(
    slots: &mut BTreeMap<Slot<'a>, Submission<'a>>,
    tree: &Tree,
    config: &Config,
    history: &'a History,
) {
    let folders = || [&config.admin.output_folder].into_iter().chain(&config.admin.former_folders);
    let own_slot = |path: &'a str| folders().find_map(|folder| slot(path, folder));
    // By the bytes that they began with.
    let mut arrivals = BTreeMap::<Blob, Vec<Arrival>>::new();
    let note_arrival = |arrivals: &mut BTreeMap<_, Vec<_>>, path: &'a str, slot: &Slot<'a>| {
        if let Some(Change { commit, blob: Some(blob) }) = history.changes(path).first() {
            arrivals.entry(*blob).or_default().push(Arrival {
                path,
                commit: *commit,
                slot: slot.clone(),
            });
        }
    };
    for (slot, submission) in slots.iter() {
        submission.files.iter().for_each(|path| note_arrival(&mut arrivals, path, slot));
    }
    let mut strays = BTreeMap::<&str, Vec<&[Change]>>::new();
    for (path, changes) in history.files().filter(|(path, _)| own_slot(path).is_none()) {
        strays.entry(file_name(path)).or_default().push(changes);
    }
    // A file that the commit has and the folder lacks was not withdrawn. Its past is left alone.
    let absent: BTreeSet<Slot> =
        tree.lacking(history).filter_map(|path| slot(path, &config.admin.output_folder)).collect();
    let mut gone: Vec<_> = history.gone().filter(|(path, _)| !tree.has(path)).collect();
    // The newest first, so that a chain of moves is followed back link by link.
    gone.sort_by_key(|(_, changes)| std::cmp::Reverse(changes.last().map(|change| change.commit)));
    for (path, changes) in gone {
        let [.., Change { commit: since, blob: Some(blob) }, removal] = changes else { continue };
        let named = own_slot(path);
        let is_its_heir = |heir: &&Arrival| {
            let lag = history.commits()[heir.commit].time.since(history.commit(removal).time);
            // Outside the hub's folder, one could keep several drafts and move the best one in.
            let mut namesakes = strays.get(file_name(path)).into_iter().flatten();
            let was_filed = named.is_some()
                || (file_name(heir.path) == file_name(path)
                    && !namesakes.any(|other| are_rival_drafts(changes, other)));
            heir.commit >= *since && lag.abs() <= MOVE_WITHIN && was_filed
        };
        let heirs: Vec<&Slot> = arrivals
            .get(blob)
            .into_iter()
            .flatten()
            .filter(is_its_heir)
            .map(|heir| &heir.slot)
            .collect();
        // Two models can have the same bytes, so a file stays with its own model if that has them.
        let heir = heirs.iter().find(|slot| named.as_ref() == Some(slot)).or(heirs.first());
        let Some(slot) = heir.map(|slot| (*slot).clone()).or(named) else { continue };
        if slots.contains_key(&slot) || !absent.contains(&slot) {
            note_arrival(&mut arrivals, path, &slot);
            slots
                .entry(slot.clone())
                .or_insert_with(|| Submission::new(config, &slot))
                .former
                .push(path);
        }
    }
}

/// A commit that removes one model's file, and adds its values under another model's name for the
/// same round, has renamed the model, though the bytes may differ.
fn follow_renamed_models<'a>(
    slots: &mut BTreeMap<Slot<'a>, Submission<'a>>,
    config: &Config,
    history: &'a History,
    wanted: &Wanted,
) {
    let withdrawn = slots.iter().filter(|(_, submission)| submission.files.is_empty());
    for old in withdrawn.map(|(slot, _)| slot.clone()).collect::<Vec<_>>() {
        let timeline = slots[&old].timeline(history);
        let [.., last, removal] = timeline.states() else { continue };
        let reader = Reader { config, wanted, round: slots[&old].round, changed: last.commit.time };
        let is_its_heir = |submission: &Submission| {
            let timeline = submission.timeline(history);
            let first =
                timeline.states().first().filter(|first| first.commit.id == removal.commit.id);
            first.is_some_and(|first| {
                match (reader.state(history, last), reader.state(history, first)) {
                    (Ok(old), Ok(new)) => {
                        !old.is_empty() && differences(&old, &new, |_| true).is_empty()
                    }
                    _ => false,
                }
            })
        };
        let mut others = slots.iter().filter(|(slot, _)| slot.1 == old.1 && **slot != old);
        let heir = others.find(|(_, other)| is_its_heir(other)).map(|(slot, _)| slot.clone());
        if let Some(heir) = heir
            && let Some(old) = slots.remove(&old)
        {
            slots.entry(heir).and_modify(|heir| heir.former.extend(old.former));
        }
    }
}

/// The forecasts, among those `within` a round, that one version has and the other lacks or has otherwise.
pub(super) fn differences<'a>(
    old: &'a Forecasts,
    new: &'a Forecasts,
    within: impl Fn(&Key) -> bool,
) -> Vec<&'a Key> {
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    let differs = |key: &&Key| match (valid(old, key), valid(new, key)) {
        (Some(old), Some(new)) => !forecast::same(old, new),
        (old, new) => old.is_some() != new.is_some(),
    };
    keys.filter(|key| within(key)).filter(differs).collect()
}

/// An earlier version, with its tasks as they are named now. A hub may have added or renamed a task id.
/// One that chooses the answer is not filled in, since it could be chosen once the answers are out.
pub(super) fn aligned(config: &Config, old: Forecasts, new: &Forecasts) -> Forecasts {
    let has = |all: &Forecasts, place: usize| all.keys().any(|key| key.task[place] != Word::NONE);
    let is_harmless = |place: usize| config.date_id.is_some() && !config.ids[place].is_observed;
    let is_added = |place: &usize| is_harmless(*place) && has(new, *place) && !has(&old, *place);
    let added: Vec<usize> = (0..config.ids.len()).filter(is_added).collect();
    if added.is_empty() {
        return old;
    }
    let mut names = HashMap::<Key, Option<&Key>>::default();
    for key in new.keys() {
        let mut shorter = key.clone();
        added.iter().for_each(|place| shorter.task[*place] = Word::NONE);
        names.entry(shorter).and_modify(|several| *several = None).or_insert(Some(key));
    }
    old.into_iter()
        .map(|(key, forecast)| {
            (names.get(&key).copied().flatten().cloned().unwrap_or(key), forecast)
        })
        .collect()
}

pub(super) fn valid<'a>(forecasts: &'a Forecasts, key: &Key) -> Option<&'a Forecast> {
    forecasts.get(key)?.as_ref().ok()
}

impl<'a> Submission<'a> {
    fn new(config: &Config, (model, round): &Slot) -> Self {
        Self {
            model: (*model).into(),
            round: config.words.of(round),
            files: Vec::new(),
            former: Vec::new(),
        }
    }

    pub(super) fn timeline(&self, history: &'a History) -> Timeline<'a> {
        Timeline::of(history, self.files.iter().chain(&self.former).copied())
    }

    /// What a message calls it.
    pub(super) fn path(&self) -> &'a str {
        self.files.first().or(self.former.first()).copied().unwrap_or_default()
    }
}

impl Reader<'_> {
    /// Adds a file's forecasts. One that another file has too is void.
    pub(super) fn add(&self, forecasts: &mut Forecasts, path: &str, file: &output::File) {
        forecasts.reserve(file.forecasts.len());
        for (key, rows) in &file.forecasts {
            match forecasts.entry(key.clone()) {
                Entry::Occupied(mut known) => *known.get_mut() = Err(format!("{path}: {TWICE}")),
                Entry::Vacant(new) => {
                    new.insert(self.check(file, key, rows).map_err(|why| format!("{path}: {why}")));
                }
            }
        }
    }

    /// The forecasts after an earlier commit. A file that was saved in a new format may have stood
    /// beside the old one for a while, so here a repeat is a fault only if it differs.
    pub(super) fn state(&self, history: &History, state: &State) -> Result<Forecasts, FileError> {
        let mut all = Forecasts::default();
        for (path, blob) in &state.files {
            let bytes = history.read_blob(*blob).map_err(|error| FileError::new(path, error))?;
            let mut own = Forecasts::default();
            self.add(&mut own, path, &output::read(path, bytes, self.config, self.wanted)?);
            for (key, forecast) in own {
                let agrees = |known: &Forecast| {
                    forecast.as_ref().is_ok_and(|own| forecast::same(own, known))
                };
                match all.get_mut(&key) {
                    None => _ = all.insert(key, forecast),
                    Some(known) if known.as_ref().is_ok_and(agrees) => {}
                    Some(known) => *known = Err(format!("{path}: {TWICE}")),
                }
            }
        }
        Ok(all)
    }

    /// A forecast stands if it met the rules of its round's day, or those in force when it came.
    fn check(
        &self,
        file: &output::File,
        key: &Key,
        rows: &output::Rows,
    ) -> Result<Forecast, String> {
        let Self { config, changed, .. } = *self;
        let round = config.round(&key.task, self.round);
        forecast::check(config, config.rounds.rules(round), file, key, rows).or_else(|why| {
            let then = config.rounds.rules_at(round, changed);
            then.and_then(|rules| forecast::check(config, rules, file, key, rows).ok()).ok_or(why)
        })
    }
}

pub(super) const TWICE: &str = "another file has this forecast too";
