//! Which of a hub's files are its truth, how each is dated, and which target it is about.

use std::{collections::BTreeSet, sync::OnceLock};

use crate::{
    arenas::{
        Tree, day_in_name,
        hub::{config::Config, words::Word},
        table,
    },
    board::Name,
    model::Date,
};

pub(crate) const FOLDER: &str = "target-data";
/// Where hubs keep the vintages that they have replaced.
pub(crate) const AUXILIARY: &str = "auxiliary-data";

pub(super) struct TruthFile<'a> {
    pub(super) path: &'a str,
    pub(super) kind: Kind,
    /// The vintage that its path gives.
    pub(super) day: Option<Date>,
    /// Its path with each day as `*`, which is what a board calls it.
    pub(super) family: Name,
}

/// Among values of one moment, the last kind is the hub's last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Dated,
    InSubfolder,
    Other,
    TimeSeries,
    Oracle,
}

/// Decides what a file with no target column is about.
pub(super) struct Targets<'a> {
    /// Each target that a dated number could be the truth of, with the words that only it has.
    candidates: Vec<(Word, Vec<String>)>,
    /// Those that some file is named after.
    claimed: Vec<Word>,
    has_standard_files: bool,
    /// Up to two of the numeric targets that have forecasts. Finding them reads the forecasts.
    forecast: &'a (dyn Fn() -> Vec<Word> + Sync),
    found: OnceLock<Vec<Word>>,
}

pub(super) enum NoTarget {
    /// The file is about something else, for this reason.
    Elsewhere(&'static str),
    Ambiguous,
}

/// Whether a file under `auxiliary-data/` may be a vintage of the truth.
pub(crate) fn is_archived(path: &str) -> bool {
    let folder = path.strip_prefix(AUXILIARY).and_then(|rest| rest.rsplit_once('/'));
    folder.is_some_and(|(folder, _)| folder.contains("target") || folder.contains("truth"))
}

pub(crate) fn is_truth(path: &str) -> bool {
    (path.starts_with("target-data/") || is_archived(path)) && table::is_table(path)
}

pub(super) fn all(tree: &Tree) -> Vec<TruthFile<'_>> {
    let paths = tree.paths("target-data/").chain(tree.paths("auxiliary-data/"));
    paths.filter(|path| is_truth(path)).map(TruthFile::new).collect()
}

impl<'a> TruthFile<'a> {
    fn new(path: &'a str) -> Self {
        // A folder such as `nowcast_date=2026-01-07` says what the rows are about, and not when they came.
        let mut steps = path.rsplit('/').filter(|step| !step.contains('='));
        let stated = table::partition(path, "as_of").and_then(|day| day.get(..10)?.parse().ok());
        let day = stated.or_else(|| steps.find_map(day_in_name));
        let kind = match path.strip_prefix("target-data/") {
            Some(name) if name.starts_with("oracle-output") => Kind::Oracle,
            Some(name) if name.starts_with("time-series") => Kind::TimeSeries,
            _ if day.is_some() => Kind::Dated,
            Some(name) if !name.contains('/') => Kind::Other,
            _ => Kind::InSubfolder,
        };
        let starred = |step: &str| match (step.split_once('='), day_in_name(step)) {
            (Some((name, _)), _) => format!("{name}=*"),
            (None, Some(day)) => step.replace(&day.to_string(), "*"),
            (None, None) => step.into(),
        };
        let family = path.split('/').map(starred).collect::<Vec<_>>().join("/").into();
        Self { path, kind, day, family }
    }

    /// Whether it is one of the two tables that hubverse specifies.
    pub(super) fn is_standard(&self) -> bool {
        self.kind >= Kind::TimeSeries
    }
}

impl<'a> Targets<'a> {
    pub(super) fn new(
        config: &Config,
        files: &[TruthFile],
        forecast: &'a (dyn Fn() -> Vec<Word> + Sync),
    ) -> Self {
        let all = config.rounds.present.targets.iter();
        let dated = all.filter(|(_, target)| {
            target.is_numeric && config.date_id.is_none_or(|date| target.needs(date))
        });
        let names: BTreeSet<_> = dated.map(|(target, _)| config.words.text(*target)).collect();
        let is_common =
            |word: &String| names.len() > 1 && names.iter().all(|name| words(name).contains(word));
        let own_words =
            |name: &str| words(name).into_iter().filter(|word| !is_common(word)).collect();
        let mut targets = Self {
            candidates: names.iter().map(|name| (config.words.of(name), own_words(name))).collect(),
            claimed: Vec::new(),
            has_standard_files: files.iter().any(TruthFile::is_standard),
            forecast,
            found: OnceLock::new(),
        };
        targets.claimed = files.iter().filter_map(|file| targets.named_in(file)).collect();
        targets
    }

    pub(super) fn of(&self, file: &TruthFile) -> Result<Word, NoTarget> {
        if self.has_standard_files && !file.is_standard() && file.day.is_none() {
            return Err(NoTarget::Elsewhere(
                "it names no target, and the hub has a time series or an oracle",
            ));
        }
        if let Some(target) = self.named_in(file) {
            return Ok(target);
        }
        let only = match (&self.candidates[..], || self.found.get_or_init(self.forecast)) {
            ([(only, _)], _) => *only,
            (_, forecast) => match forecast()[..] {
                [only] => only,
                _ => return Err(NoTarget::Ambiguous),
            },
        };
        if self.claimed.contains(&only) && !file.is_standard() {
            return Err(NoTarget::Elsewhere(
                "it names no target, and another file is named after the hub's",
            ));
        }
        Ok(only)
    }

    /// The one target whose own words are most in a path: `hosp` is in `target-hospital-admissions.csv`.
    fn named_in(&self, file: &TruthFile) -> Option<Word> {
        let in_path = words(file.path.split_once('/')?.1);
        let is_in_path = |word: &&String| {
            in_path
                .iter()
                .any(|other| *word == other || (word.len() >= 4 && other.starts_with(*word)))
        };
        let mut scores: Vec<(usize, Word)> = self
            .candidates
            .iter()
            .map(|(target, own)| (own.iter().filter(is_in_path).count(), *target))
            .collect();
        scores.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let runner_up = scores.get(1).map_or(0, |(score, _)| *score);
        scores.first().filter(|(score, _)| *score > runner_up).map(|(_, target)| *target)
    }
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1);
    words.map(str::to_lowercase).collect()
}
