//! What `hub-config/` says of the hub as a whole: its task ids, and what each of them stands for.

mod admin;
mod rounds;
mod rules;
mod spelling;
mod titles;

use std::collections::{BTreeMap, BTreeSet};

use self::{admin::Admin, rounds::Versions, spelling::Spelling};
pub(super) use self::{
    admin::output_folder,
    rounds::Rounds,
    rules::{Rules, Target},
};
use super::words::{Word, Words};
use crate::{
    arenas::{FileError, Tree, history::History},
    evidence::{Code, Finding},
    input::{
        is_missing,
        json::{self, Value},
    },
    model::{Date, number::decimal},
    score::hub::Output,
};

pub(crate) const TASKS: &str = "hub-config/tasks.json";
pub(super) const ADMIN: &str = "hub-config/admin.json";
pub(super) const TARGET_DATA: &str = "hub-config/target-data.json";
/// Where hubs name their places, by custom.
pub(super) const LOCATIONS: &str = "auxiliary-data/locations.csv";
pub(super) const MAX_TASK_IDS: usize = 16;

/// A task and a type of output: what one forecast is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// A value for each of the hub's task ids, in their order.
    pub(super) task: Box<[Word]>,
    pub(super) output: Output,
}

pub(super) struct Config {
    pub(super) words: Words,
    pub(super) ids: Vec<TaskId>,
    /// The places in `ids` of those that name the round, the day of the answer, and so on.
    pub(super) round_id: Option<usize>,
    pub(super) date_id: Option<usize>,
    pub(super) horizon_id: Option<usize>,
    pub(super) target_ids: Vec<usize>,
    /// The categories and thresholds of all targets.
    pub(super) categories: Spelling,
    /// What the truth calls its column of days, if the hub says.
    pub(super) date_column: Option<String>,
    pub(super) admin: Admin,
    pub(super) rounds: Rounds,
    titles: titles::Titles,
}

pub(super) struct TaskId {
    pub(super) name: String,
    pub(super) spelling: Spelling,
    /// Whether the truth differs by it, as by location, and not by scenario or by round.
    pub(super) is_observed: bool,
}

impl Config {
    /// `grace` is how long after a deadline a change to `tasks.json` still counts for that round.
    pub(super) fn read(
        tree: &Tree,
        history: Option<&History>,
        grace: i64,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, FileError> {
        let tasks = settings(tree, TASKS)?;
        if tasks.is_null() {
            return Err(FileError::new(TASKS, "a hub needs it, and it is not there"));
        }
        let mut optional = |path| {
            let fault = |error: FileError| Code::FileUnreadable.unproven(error.to_string());
            settings(tree, path).map_err(|error| findings.push(fault(error))).unwrap_or(Value::Null)
        };
        let admin = optional(ADMIN);
        let target_data = optional(TARGET_DATA);
        let versions = Versions::read(&tasks, history, findings);
        let mut config = Self {
            words: Words::new(),
            ids: task_ids(&tasks, &versions)?,
            round_id: None,
            date_id: None,
            horizon_id: None,
            target_ids: Vec::new(),
            categories: categories(&versions),
            date_column: target_data.get("date_col").as_str().map(str::to_owned),
            admin: Admin::new(&admin, history, findings),
            rounds: Rounds::default(),
            titles: titles::Titles::read(tree, &tasks),
        };
        config.find_roles(&tasks, &target_data);
        config.rounds = Rounds::new(&config, &versions, grace);
        Ok(config)
    }

    pub(super) fn place(&self, name: &str) -> Option<usize> {
        self.ids.iter().position(|id| id.name == name)
    }

    /// None in a hub that has one target and no column for it.
    pub(super) fn target(&self, task: &[Word]) -> Word {
        match self.target_ids[..] {
            [] => Word::NONE,
            [place] => task[place],
            _ => {
                let parts = self.target_ids.iter().map(|place| self.words.text(task[*place]));
                self.words.of(&parts.collect::<Vec<_>>().join("/"))
            }
        }
    }

    /// The round of a task, or else the one in its file's name.
    pub(super) fn round(&self, task: &[Word], named: Word) -> Word {
        self.round_id.map(|place| task[place]).filter(|round| *round != Word::NONE).unwrap_or(named)
    }

    /// A negative horizon is a week that was over when the forecast was made.
    pub(super) fn looks_ahead(&self, task: &[Word]) -> bool {
        !self.horizon_id.is_some_and(|place| self.words.text(task[place]).starts_with('-'))
    }

    /// The id of a question, such as `0/06/2026-01-10/hosp/2026-01-10/quantile`.
    pub(super) fn id(&self, task: &[Word], output: Output) -> String {
        let values = task.iter().filter(|word| **word != Word::NONE);
        let values = values.map(|word| self.words.text(*word)).chain([output.name().into()]);
        values.collect::<Vec<_>>().join("/")
    }

    fn find_roles(&mut self, tasks: &Value, target_data: &Value) {
        let mut variables =
            items(tasks.get("rounds")).filter(|round| rules::literal_id(round).is_none());
        self.round_id = variables.find_map(|round| self.place(round.get("round_id").as_str()?));
        self.horizon_id = self.ids.iter().position(|id| id.name.starts_with("horizon"));

        let groups = items(tasks.get("rounds")).flat_map(|round| items(round.get("model_tasks")));
        let metadata = groups.flat_map(|group| items(group.get("target_metadata")));
        let keys = metadata.filter_map(|target| target.get("target_keys").as_object()).last();
        self.target_ids = match keys.filter(|keys| !keys.is_empty()) {
            Some(keys) => keys.keys().filter_map(|name| self.place(name)).collect(),
            None => Vec::from_iter(self.place("target")),
        };

        let usual = [self.date_column.as_deref(), Some("target_end_date"), Some("target_date")];
        let is_other_day =
            |place: &usize| self.ids[*place].spelling.is_of_days() && Some(*place) != self.round_id;
        let other_days: Vec<usize> = (0..self.ids.len()).filter(is_other_day).collect();
        let is_origin = |place: usize| {
            let name = &self.ids[place].name;
            ["origin", "reference", "forecast", "nowcast"].iter().any(|word| name.contains(word))
        };
        let only_day =
            other_days.first().copied().filter(|day| other_days.len() == 1 && !is_origin(*day));
        let date_id = usual.into_iter().find_map(|name| self.place(name?)).or(only_day);
        self.round_id = self.round_id.or(other_days.into_iter().find(|day| is_origin(*day)));
        self.date_id = date_id;

        let stated = target_data.get("observable_unit").as_array();
        let derived: Vec<&Value> = items(tasks.get("derived_task_ids")).collect();
        for (place, id) in self.ids.iter_mut().enumerate() {
            let is_it = |name: &Value| name.as_str() == Some(&id.name);
            let is_about_the_forecast = id.spelling.is_of_days()
                || derived.iter().copied().any(is_it)
                || ["horizon", "scenario", "round", "origin"]
                    .iter()
                    .any(|word| id.name.contains(word));
            let differs = stated.map_or(!is_about_the_forecast, |unit| unit.iter().any(is_it));
            id.is_observed = Some(place) == self.date_id
                || self.target_ids.contains(&place)
                || (differs && id.spelling.values().count() != 1 && Some(place) != self.round_id);
        }
    }
}

/// A threshold as a number that rises with it. A day counts from 1970, and `EW202245` by its digits.
pub(super) fn threshold(text: &str) -> Option<f64> {
    if let Ok(day) = text.parse::<Date>() {
        return Some(day.since(Date(Default::default())) as f64);
    }
    let digits = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    digits.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A file that people edit by hand. Null if it is not there.
fn settings(tree: &Tree, path: &str) -> Result<Value, FileError> {
    let parse = |bytes: Vec<u8>| json::parse_saved(&bytes).map_err(|e| FileError::new(path, e));
    tree.read(path)?.map_or(Ok(Value::Null), parse)
}

/// Today's task ids, each with all the values that it has ever had.
fn task_ids(tasks: &Value, versions: &Versions) -> Result<Vec<TaskId>, FileError> {
    let of_round = |round| {
        items(Value::get(round, "model_tasks"))
            .filter_map(|group| group.get("task_ids").as_object())
    };
    let names = items(tasks.get("rounds")).flat_map(of_round).flat_map(BTreeMap::keys);
    let mut values: BTreeMap<&String, BTreeSet<String>> =
        names.map(|name| (name, BTreeSet::new())).collect();
    if values.is_empty() || values.len() > MAX_TASK_IDS {
        return Err(FileError::new(TASKS, format!("it must name 1 to {MAX_TASK_IDS} task ids")));
    }
    for (name, allowed) in versions.blocks().iter().flat_map(of_round).flatten() {
        if let Some(values) = values.get_mut(name) {
            values.extend(texts(allowed));
        }
    }
    let id = |(name, values): (&String, _)| TaskId {
        name: name.clone(),
        spelling: Spelling::new(values),
        is_observed: true,
    };
    Ok(values.into_iter().map(id).collect())
}

fn categories(versions: &Versions) -> Spelling {
    let groups = versions.blocks().iter().flat_map(|round| items(round.get("model_tasks")));
    let listed =
        groups.flat_map(|group| [Output::Pmf, Output::Cdf].map(|output| labels(group, output)));
    Spelling::new(listed.flat_map(texts).collect())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap_or_default().iter()
}

/// What a group of tasks allows as the `output_type_id` of an output.
fn labels(group: &Value, output: Output) -> &Value {
    group.get("output_type").get(output.name()).get("output_type_id")
}

fn listed(allowed: &Value) -> impl Iterator<Item = &Value> {
    items(allowed.get("required")).chain(items(allowed.get("optional")))
}

fn texts(allowed: &Value) -> impl Iterator<Item = String> {
    listed(allowed).filter_map(text).filter(|value| !is_missing(value))
}

pub(super) fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_f64().map(decimal))
}
