//! A hub's truth: each value that each observation has had, and when.
//!
//! A vintage is dated by its `as_of`, by the day in its path, or by its commit. One with none of
//! these is taken to be the newest.

pub(super) mod files;
mod gather;
mod join;
mod rows;

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::{
    files::{Kind, TruthFile},
    rows::Observations,
};
use super::{
    config::{Config, Key, MAX_TASK_IDS, TASKS},
    words::Word,
};
use crate::{
    arenas::FileError,
    board::Name,
    evidence::{Code, Finding, Origin},
    inquiry::DayRule,
    model::{Answer, Date, Number, Time, text::count},
    score::hub::Output,
};

/// A version is on another scale, such as percentages for shares, if most of at least so many
/// values are more than so many times the hub's last word on them, or less.
const SCALE_SAMPLE: u32 = 10;
const SCALE_FACTOR: f64 = 10.0;

pub(super) struct Truth<'a> {
    config: &'a Config,
    /// The places of the origin and the horizon, if the day of a task follows from them.
    day_rule: Option<(DayRule, usize, Option<usize>)>,
    /// Oldest first. An observation is a task and a derived day, with no value where its rows have none.
    observations: Observations,
    /// The sets of places that rows leave open, as bits.
    open_places: Vec<u32>,
    /// What a board calls each file.
    labels: Vec<Name>,
    pub(super) gives_shares: bool,
    /// How many rows of the present files are about no task.
    pub(super) unasked: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Observed {
    Number,
    Category,
    Threshold,
}

/// One value of one observation.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Vintage {
    /// [`Time::MAX`] if nothing dates it.
    time: Time,
    /// The day that its row or its path gives.
    stated: Option<Date>,
    kind: Kind,
    file: u32,
    version: u32,
    /// It is in a file that the hub overwrites, as that file is now.
    is_current: bool,
    value: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Number(Number),
    Category(Word),
    /// For a `cdf`: the lowest threshold that the truth does not exceed, or else the highest.
    AtMost(Number),
    Above(Number),
    /// The hub gives two values for one vintage.
    Unclear,
}

#[derive(Default)]
pub(super) struct Answers<'a> {
    pub(super) first: Option<&'a Vintage>,
    pub(super) newest: Option<&'a Vintage>,
}

impl<'a> Truth<'a> {
    pub(super) fn answers(&self, key: &Key) -> Answers<'_> {
        let mut answers = Answers::default();
        self.each_series(key, |vintages| {
            answers.first =
                answers.first.into_iter().chain(vintages.first()).min_by_key(|v| v.order());
            answers.newest =
                answers.newest.into_iter().chain(vintages.last()).max_by_key(|v| v.recency());
        });
        answers
    }

    /// Every value of a task in the order of time, and last what [`Answers::newest`] is.
    pub(super) fn vintages(&self, key: &Key) -> Vec<&Vintage> {
        let mut all = Vec::<&Vintage>::new();
        self.each_series(key, |vintages| all.extend(vintages));
        all.sort_by_key(|vintage| vintage.order());
        all
    }

    pub(super) fn answer(&self, vintage: &Vintage) -> Option<Answer> {
        Some(match vintage.value {
            Value::Number(number) | Value::AtMost(number) => Answer::Number(number),
            Value::Above(highest) => Answer::Number(Number::saturating(highest.get() + 1.0)),
            Value::Category(name) => Answer::Category(self.config.words.text(name).to_string()),
            Value::Unclear => return None,
        })
    }

    pub(super) fn origin(&self, vintage: &Vintage) -> Origin {
        Origin { file: self.labels[vintage.file as usize].clone(), time: vintage.time() }
    }

    /// The day that a task is about.
    pub(super) fn day_of(&self, task: &[Word]) -> Option<Date> {
        let text = |place: usize| self.config.words.text(task[place]);
        let Some((rule, origin, horizon)) = &self.day_rule else {
            return text(self.config.date_id?).parse().ok();
        };
        let steps = horizon.map_or(Some(0), |place| text(place).parse::<i32>().ok())?;
        Some(text(*origin).parse::<Date>().ok()?.plus(rule.days(steps)))
    }

    fn empty(config: &'a Config, day_rule: Option<&DayRule>) -> Result<Self, FileError> {
        let place = |name: &String| {
            let unknown = || {
                FileError::new(TASKS, format!("--target-date names {name}, which is no task id"))
            };
            config.place(name).ok_or_else(unknown)
        };
        if let Some(own) = config.date_id.filter(|_| day_rule.is_some()) {
            let why =
                format!("--target-date is not needed: the tasks have {}", config.ids[own].name);
            return Err(FileError::new(TASKS, why));
        }
        let day_rule = day_rule.map(|rule| {
            Ok::<_, FileError>((
                rule.clone(),
                place(&rule.origin)?,
                rule.horizon.as_ref().map(place).transpose()?,
            ))
        });
        Ok(Self {
            config,
            day_rule: day_rule.transpose()?,
            observations: Observations::default(),
            open_places: Vec::new(),
            labels: Vec::new(),
            gives_shares: false,
            unasked: 0,
        })
    }

    /// A derived day stands after the task ids.
    fn day_place(&self) -> Option<usize> {
        if self.day_rule.is_some() { Some(self.config.ids.len()) } else { self.config.date_id }
    }

    /// Each observation that fits a task: one table may name the horizon where another does not.
    fn each_series<'s>(&'s self, key: &Key, mut each: impl FnMut(&'s [Vintage])) {
        let size = key.task.len();
        let mut task = [Word::NONE; MAX_TASK_IDS + 1];
        task[..size].copy_from_slice(&key.task);
        if self.day_rule.is_some() {
            let Some(day) = self.day_of(&key.task) else { return };
            task[size] = self.config.words.of(&day.to_string());
        }
        let kinds: &[Observed] = match key.output {
            Output::Pmf => &[Observed::Category],
            Output::Cdf => &[Observed::Number, Observed::Threshold],
            _ => &[Observed::Number],
        };
        for observed in kinds {
            let mut is_found = false;
            for open in &self.open_places {
                let mut wanted = task;
                (0..=size)
                    .filter(|place| open >> place & 1 == 1)
                    .for_each(|place| wanted[place] = Word::NONE);
                if let Some(vintages) = self.observations[*observed as usize].get(&wanted[..=size])
                {
                    each(vintages);
                    is_found = true;
                }
            }
            if is_found {
                return;
            }
        }
    }

    /// Takes in all that was read, and leaves out what cannot be relied on.
    fn settle(&mut self, mut all: Observations, files: &[TruthFile], findings: &mut Vec<Finding>) {
        findings.extend(self.drop_undated(&mut all));
        findings.extend(self.drop_other_scales(&mut all, files));
        for observations in &mut all {
            observations.retain(|_, vintages| !vintages.is_empty());
            Vec::from_iter(observations.values_mut()).into_par_iter().for_each(put_in_order);
        }
        for key in all.iter().flat_map(|observations| observations.keys()) {
            let open = self.open_in(key);
            if !self.open_places.contains(&open) {
                self.open_places.push(open);
            }
        }
        self.observations = all;
    }

    /// The places at which an observation fits any value. Its day is one only where its round and
    /// its horizon give that.
    fn open_in(&self, key: &[Word]) -> u32 {
        let config = self.config;
        let has = |place: Option<usize>| place.is_some_and(|place| key[place] != Word::NONE);
        let is_open = |place: &usize| match config.ids.get(*place) {
            _ if key[*place] != Word::NONE => false,
            _ if Some(*place) == self.day_place() => has(config.round_id) && has(config.horizon_id),
            id => id.is_some_and(|id| !id.is_observed),
        };
        (0..key.len()).filter(is_open).fold(0, |bits, place| bits | 1 << place)
    }

    /// A value with no day, such as a season's peak, could be another season's.
    fn drop_undated(&self, all: &mut Observations) -> Option<Finding> {
        let round = self.config.round_id?;
        let days =
            || self.config.ids[round].spelling.values().filter_map(|day| day.parse::<Date>().ok());
        let span = days().max()?.since(days().min()?);
        let is_dated = |key: &[Word]| {
            key[round] != Word::NONE || self.day_place().is_some_and(|day| key[day] != Word::NONE)
        };
        let before: usize = all.iter().map(|observations| observations.len()).sum();
        all.iter_mut()
            .for_each(|observations| observations.retain(|key, _| span <= 366 || is_dated(key)));
        let dropped = before - all.iter().map(|observations| observations.len()).sum::<usize>();
        (dropped > 0).then(|| {
            Code::TruthUnjoined.unproven(format!(
                "the truth has {} with no day and no round, in a hub whose rounds span over a year",
                count(dropped, "value")
            ))
        })
    }

    fn drop_other_scales(&self, all: &mut Observations, files: &[TruthFile]) -> Vec<Finding> {
        let numbers = &mut all[Observed::Number as usize];
        // For each target, and each version of each file: the values that were compared, and those far off.
        let mut tallies = foldhash::HashMap::<(Word, u32, u32), (u32, u32)>::default();
        for (key, vintages) in numbers.iter() {
            let last_word =
                vintages.iter().max_by_key(|v| (v.kind >= Kind::TimeSeries, v.recency()));
            let Some((last, reference)) = last_word.and_then(|last| Some((last, last.size()?)))
            else {
                continue;
            };
            let target = self.config.target(key);
            for other in vintages
                .iter()
                .filter(|other| (other.file, other.version) != (last.file, last.version))
            {
                let Some(size) = other.size() else { continue };
                let (compared, far) =
                    tallies.entry((target, other.file, other.version)).or_default();
                *compared += 1;
                *far += u32::from(size.max(reference) > SCALE_FACTOR * size.min(reference));
            }
        }
        tallies.retain(|_, (compared, far)| *compared >= SCALE_SAMPLE && 2 * *far > *compared);
        if !tallies.is_empty() {
            for (key, vintages) in numbers.iter_mut() {
                let target = self.config.target(key);
                vintages.retain(|v| !tallies.contains_key(&(target, v.file, v.version)));
            }
        }
        let mut versions = BTreeMap::<_, usize>::new();
        for (target, file, _) in tallies.into_keys() {
            *versions
                .entry((&files[file as usize].family, self.config.words.text(target)))
                .or_default() += 1;
        }
        let note = |((family, target), versions)| {
            Code::FileUnread.note(format!(
                "{family}: {} left out for \"{target}\", since most values there are over \
                 {SCALE_FACTOR} times the hub's newest, or under a tenth",
                count(versions, "version")
            ))
        };
        versions.into_iter().map(note).collect()
    }
}

/// Sorts an observation's values, with the newest last, and marks those that contradict each other.
fn put_in_order(vintages: &mut Vec<Vintage>) {
    vintages.sort_unstable_by_key(Vintage::order);
    for together in
        vintages.chunk_by_mut(|a, b| (a.time, a.kind, a.stated) == (b.time, b.kind, b.stated))
    {
        // A later version of one file corrects an earlier one, and is no contradiction.
        let differ = |a: &Vintage, b: &Vintage| {
            !a.value.is_near(b.value) && (a.file != b.file || a.version == b.version)
        };
        if together.windows(2).any(|two| differ(&two[0], &two[1])) {
            together.iter_mut().for_each(|vintage| vintage.value = Value::Unclear);
        }
    }
    let newest = vintages.iter().max_by_key(|vintage| vintage.recency()).copied();
    vintages.extend(newest.filter(|newest| vintages.last() != Some(newest)));
}

impl Vintage {
    pub(super) fn time(&self) -> Option<Time> {
        Some(self.time).filter(|time| *time != Time::MAX)
    }

    fn order(&self) -> (Time, Kind, Option<Date>, u32, u32) {
        (self.time, self.kind, self.stated, self.file, self.version)
    }

    /// A file that the hub overwrites is its last word, whenever it was last committed. A late
    /// correction does not make an old vintage the newest.
    fn recency(&self) -> impl Ord + use<> {
        (
            self.is_current.then_some(self.kind),
            self.stated.unwrap_or(self.time.date()),
            self.order(),
        )
    }

    /// `None` for zero, which is the same on every scale.
    fn size(&self) -> Option<f64> {
        let Value::Number(number) = self.value else { return None };
        Some(number.get().abs()).filter(|size| *size > 0.0)
    }
}

impl Value {
    fn is_near(self, other: Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => (a.get() - b.get()).abs() <= 1e-9 * a.get().abs(),
            _ => self == other,
        }
    }

    /// What two rows of a `cdf` say together.
    fn narrowed(self, other: Self) -> Self {
        match (self, other) {
            (Self::AtMost(a), Self::AtMost(b)) if b < a => other,
            (Self::Above(a), Self::Above(b)) if b > a => other,
            (Self::Above(_), Self::AtMost(_)) => other,
            _ => self,
        }
    }
}
