//! Holding a submission against the deadline of each round that it has forecasts for.

use std::{collections::BTreeMap, rc::Rc};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::{
    config::Key,
    scores::Scorer,
    submission::{Forecasts, Reader, Submission, aligned, differences, valid},
    words::Word,
};
use crate::{
    arenas::{
        FileError, Tree,
        history::{Blob, Commit, Filed, History, State, Timeline, after},
        tree::lfs_target,
    },
    grade::timely::Filing,
    model::{Forecast, Hash, Time, number::significant, text::count},
    score::mean,
};

/// What the history says of one submission.
#[derive(Default)]
pub(super) struct Dated {
    /// For each of its rounds.
    pub(super) filings: Vec<Filing>,
    /// What had been filed by the deadline, where that is not the present forecast.
    pub(super) at_deadline: HashMap<Key, Option<Forecast>>,
    /// The rounds that have no deadline.
    pub(super) undated: Vec<Word>,
    /// Forecasts that met their deadline, and whose answer the hub had even earlier.
    pub(super) after_the_answer: HashSet<Key>,
}

pub(super) struct Dater<'a> {
    pub(super) history: &'a History,
    pub(super) submission: &'a Submission<'a>,
    pub(super) timeline: &'a Timeline<'a>,
    pub(super) reader: Reader<'a>,
    pub(super) scorer: &'a Scorer<'a>,
    pub(super) present: &'a Forecasts,
    /// Why one of the files in the folder cannot be read.
    pub(super) unread: Option<&'a FileError>,
    pub(super) tree: &'a Tree,
    /// The files in the folder, if all of them are as they were committed.
    pub(super) blobs: Option<Vec<Blob>>,
    pub(super) grace: i64,
}

/// The earlier versions that have been read, by their bytes.
type Versions = BTreeMap<Vec<Blob>, Rc<Result<Forecasts, FileError>>>;

impl Dater<'_> {
    pub(super) fn date(&self) -> Dated {
        let config = self.reader.config;
        let mut dated = Dated::default();
        let mut versions = Versions::new();
        // A file's name need not tell the truth about its rows, now or in an earlier version.
        let mut rounds: IndexSet<Word> =
            self.present.keys().map(|key| self.round_of(key)).collect();
        rounds.insert(self.submission.round);
        for state in
            self.timeline.states().iter().filter(|state| !self.has_the_present_bytes(state))
        {
            let version = self.version(state, &mut versions);
            rounds.extend(version.iter().flat_map(Forecasts::keys).map(|key| self.round_of(key)));
        }
        for round in rounds {
            match config.rounds.deadline(round) {
                Some(deadline) => self.date_round(round, deadline, &mut versions, &mut dated),
                None if self.of_round(round).next().is_some() => dated.undated.push(round),
                None => {}
            }
        }
        dated
    }

    fn date_round(&self, round: Word, deadline: Time, versions: &mut Versions, dated: &mut Dated) {
        let within = |key: &Key| self.round_of(key) == round;
        let has_the_present_values = |state: &State| {
            self.has_the_present_bytes(state)
                || match &*self.version(state, versions) {
                    Ok(then) if self.unread.is_none() => {
                        differences(then, self.present, within).is_empty()
                    }
                    _ => self.differs_only_by_lfs(state),
                }
        };
        let (commit, at_cutoff) =
            match self.timeline.filed(deadline.plus(self.grace), has_the_present_values) {
                Filed::InTime(commit) => {
                    let suspect = self.after_the_answer(self.of_round(round), commit, versions);
                    dated.after_the_answer.extend(suspect);
                    dated.filings.extend(self.of_round(round).next().map(|_| Filing::InTime));
                    return;
                }
                Filed::Late { commit, at_cutoff } => (Some(commit), at_cutoff),
                Filed::Uncommitted { at_cutoff } => (None, at_cutoff),
            };
        let version = at_cutoff.map(|state| self.version(state, versions));
        let nothing = Forecasts::default();
        let then = version.as_deref().map_or(Ok(&nothing), Result::as_ref);
        let changed = differences(then.unwrap_or(&nothing), self.present, within);
        let earlier = |key: &Key| valid(then.ok()?, key).cloned();
        dated.at_deadline.extend(changed.iter().map(|key| ((*key).clone(), earlier(key))));
        if let Some(state) = at_cutoff {
            let unchanged =
                self.of_round(round).filter(|key| !dated.at_deadline.contains_key(*key));
            dated.after_the_answer.extend(self.after_the_answer(unchanged, state.commit, versions));
        }
        let path = self.submission.path();
        dated.filings.extend(match commit {
            _ if changed.is_empty() => None,
            None => Some(Filing::Undated(format!("{path}: its present values are in no commit"))),
            Some(commit) => Some(self.late((round, deadline), commit, then, &changed)),
        });
    }

    /// What to say of a round whose present values came with `commit`. `then` is what it had at the cutoff.
    fn late(
        &self,
        (round, deadline): (Word, Time),
        commit: &Commit,
        then: Result<&Forecasts, &FileError>,
        changed: &[&Key],
    ) -> Filing {
        let path = self.submission.path();
        let name = self.reader.config.words.text(round);
        let when = format!(
            "{commit}, {} the deadline of round {name} ({deadline})",
            after(commit.time, deadline)
        );
        let answers = self.answers_out(changed, commit);
        let had_some = |then: &Forecasts| {
            then.iter().any(|(key, forecast)| self.round_of(key) == round && forecast.is_ok())
        };
        match (then, self.unread) {
            (Err(why), _) | (_, Some(why)) => Filing::Edited(format!(
                "{path} got its present bytes with {when}. {answers}. The values may be the same, but \
                 one version cannot be read: {why}"
            )),
            (Ok(then), None) if had_some(then) => {
                let loss = self.change_of_loss(then, changed).unwrap_or_default();
                Filing::Edited(format!(
                    "{path} had {} by {when}. {answers}{loss}",
                    self.edits(then, changed)
                ))
            }
            (Ok(_), None) => {
                let first = self.timeline.states().first().map(|state| state.commit);
                let more = match first.filter(|first| first.id != commit.id) {
                    Some(first) => format!(". The file first came with {first}"),
                    None if self
                        .history
                        .commits()
                        .first()
                        .is_some_and(|root| root.id == commit.id) =>
                    {
                        ". That is the repository's first commit, so the file may be older".into()
                    }
                    None => String::new(),
                };
                Filing::Late(format!("{path} got its forecasts with {when}. {answers}{more}"))
            }
        }
    }

    fn has_the_present_bytes(&self, state: &State) -> bool {
        self.blobs.as_ref().is_some_and(|blobs| state.blobs().eq(blobs.iter().copied()))
    }

    /// Whether the same bytes have moved into Git LFS, or out of it.
    fn differs_only_by_lfs(&self, state: &State) -> bool {
        let hash =
            |bytes: Vec<u8>| lfs_target(&bytes).map_or_else(|| Hash::of(&bytes), |(hash, _)| hash);
        let then: Option<Vec<Hash>> =
            state.blobs().map(|blob| self.history.read_blob(blob).ok().map(hash)).collect();
        then.is_some()
            && then
                == self
                    .submission
                    .files
                    .iter()
                    .map(|path| self.tree.present(path).ok().map(hash))
                    .collect()
    }

    /// Those of the forecasts, all present at `commit`, that got their values once the answer was out.
    fn after_the_answer<'k>(
        &self,
        keys: impl Iterator<Item = &'k Key>,
        commit: &Commit,
        versions: &mut Versions,
    ) -> Vec<Key> {
        let mut open: Vec<&Key> = keys.filter(|key| self.answered(key, commit).is_some()).collect();
        let mut found = Vec::new();
        let states = self.timeline.states().iter().rev();
        for earlier in states.skip_while(|state| state.commit.id != commit.id).skip(1) {
            if open.is_empty() {
                break;
            }
            let version = self.version(earlier, versions);
            let Ok(then) = &*version else { break };
            let came_later: HashSet<&Key> =
                differences(then, self.present, |_| true).into_iter().collect();
            found.extend(open.extract_if(.., |key| came_later.contains(*key)));
            open.retain(|key| self.answered(key, earlier.commit).is_some());
        }
        found.into_iter().chain(open).cloned().collect()
    }

    fn version(&self, state: &State, versions: &mut Versions) -> Rc<Result<Forecasts, FileError>> {
        // Each is as large as the present one, and a file can have hundreds.
        if versions.len() > 2 {
            versions.clear();
        }
        let read = || {
            let then = self.reader.state(self.history, state);
            Rc::new(then.map(|then| aligned(self.reader.config, then, self.present)))
        };
        versions.entry(state.blobs().collect()).or_insert_with(read).clone()
    }

    fn round_of(&self, key: &Key) -> Word {
        self.reader.config.round(&key.task, self.submission.round)
    }

    fn of_round(&self, round: Word) -> impl Iterator<Item = &Key> {
        let valid = self.present.iter().filter(|(_, forecast)| forecast.is_ok());
        valid.map(|(key, _)| key).filter(move |key| self.round_of(key) == round)
    }

    /// When the hub got the answer, if that was before `commit` and the forecast looks ahead.
    fn answered(&self, key: &Key, commit: &Commit) -> Option<Time> {
        let out = self.scorer.truth.answers(key).first?.time().filter(|out| *out <= commit.time)?;
        self.reader.config.looks_ahead(&key.task).then_some(out)
    }

    fn answers_out(&self, keys: &[&Key], commit: &Commit) -> String {
        let out: Vec<Time> = keys.iter().filter_map(|key| self.answered(key, commit)).collect();
        let all = count(keys.len(), "forecast");
        if let Some(first) = out.iter().min() {
            let since = after(commit.time, *first);
            return format!(
                "The answer was out for {} of {all}; the commit came {since} the first",
                out.len()
            );
        }
        // The hub may have had no truth for them, or have filled it in long afterwards.
        let is_over = |key: &&&Key| {
            self.scorer.truth.day_of(&key.task).is_some_and(|day| day < commit.time.date())
        };
        match keys.iter().filter(is_over).count() {
            0 => "The hub shows no answer that was out by then".into(),
            over => format!(
                "The hub shows no answer that was out by then, but for {over} of {all} the day in question had passed"
            ),
        }
    }

    /// `3 forecasts changed and 1 removed`.
    fn edits(&self, then: &Forecasts, keys: &[&Key]) -> String {
        let verb = |key: &Key| match (valid(then, key), self.present.get(key)) {
            (None, _) => "added",
            (Some(_), Some(Ok(_))) => "changed",
            (Some(_), Some(Err(_))) => "made void",
            (Some(_), None) => "removed",
        };
        let mut parts = Vec::new();
        for edit in ["changed", "added", "removed", "made void"] {
            match keys.iter().filter(|key| verb(key) == edit).count() {
                0 => {}
                edits if parts.is_empty() => {
                    parts.push(format!("{} {edit}", count(edits, "forecast")))
                }
                edits => parts.push(format!("{edits} {edit}")),
            }
        }
        parts.join(" and ")
    }

    /// Losses have a unit for each target and type of output, so this takes the one with the most.
    fn change_of_loss(&self, then: &Forecasts, keys: &[&Key]) -> Option<String> {
        let config = self.reader.config;
        let mut units = BTreeMap::<_, Vec<[Option<f64>; 2]>>::new();
        for key in keys {
            let loss = |forecasts| self.scorer.loss(key, valid(forecasts, key)?);
            let losses = [loss(then), loss(self.present)];
            if losses != [None, None] {
                let is_paired = !losses.contains(&None);
                let target = config.words.text(config.target(&key.task));
                units.entry((is_paired, target, key.output)).or_default().push(losses);
            }
        }
        let ((_, target, output), losses) =
            units.into_iter().max_by_key(|((is_paired, ..), losses)| (*is_paired, losses.len()))?;
        let of = |side: usize| {
            Some(mean(losses.iter().filter_map(|pair| pair[side]))).filter(|mean| !mean.is_nan())
        };
        let on = if target.is_empty() { String::new() } else { format!(" of \"{target}\"") };
        let subject = format!(
            "Over {}{on}, the mean {}",
            count(losses.len(), "forecast"),
            output.loss_name()
        );
        Some(match (of(0).map(significant), of(1).map(significant)) {
            (Some(was), Some(is)) if losses.iter().all(|pair| !pair.contains(&None)) => {
                format!(". {subject} went from {was} to {is}")
            }
            (Some(was), Some(is)) => {
                format!(". {subject} was {was} before, and is {is} for the added")
            }
            (Some(was), None) => format!(". {subject} was {was} before"),
            (None, is) => format!(". {subject} that was added is {}", is?),
        })
    }
}
