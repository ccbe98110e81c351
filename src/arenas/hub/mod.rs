//! A forecast hub in the hubverse layout: its configuration, model output, truth and scores.

pub(super) mod audit;
pub(crate) mod output;
pub(crate) mod published;
pub(crate) mod truth;

use std::collections::{BTreeMap, BTreeSet};

use super::{FileError, Tree};
use crate::{
    input::{
        InputError, Row, Table,
        date::{self, Order},
        is_missing,
        json::Value,
        name_key,
    },
    model::{Date, number::decimal, text::excerpt},
    store::{Folder, ReadError},
};

pub(crate) const OUTPUT: &str = "model-output";
const TASKS: &str = "hub-config/tasks.json";
const MAX_TASK_IDS: usize = 16;

/// One value for each of the hub's task ids, in their order. Empty where one does not apply.
pub(crate) type Task = Vec<String>;

/// What `tasks.json` allows.
pub(crate) struct Config {
    pub(crate) ids: Vec<TaskId>,
    /// The place in `ids` of the one that names the target.
    target_id: Option<usize>,
    targets: BTreeMap<String, Target>,
}

pub(crate) struct TaskId {
    pub(crate) name: String,
    /// Each allowed value under its folded spelling. Empty if the hub lists none.
    values: BTreeMap<String, BTreeSet<String>>,
    is_date: bool,
}

#[derive(Default)]
struct Target {
    /// The task ids that it has a value for in every round.
    needs: Option<BTreeSet<String>>,
    /// The levels that every round requires, and those that any allows.
    required_levels: Option<Vec<f64>>,
    levels: Vec<f64>,
    categories: Vec<String>,
    ordered: bool,
}

pub(super) fn files(folder: &Folder) -> Result<Vec<String>, ReadError> {
    let mut paths = folder.walk(OUTPUT, 2)?;
    for name in ["target-data", "published", "hub-config"] {
        paths.extend(folder.walk(name, 1)?);
    }
    // Output in a format that is not read stays listed, so that the audit says so.
    let formats = [".csv", ".parquet", ".arrow"];
    paths.retain(|path| path == TASKS || formats.iter().any(|format| path.ends_with(format)));
    Ok(paths)
}

impl Config {
    pub(crate) fn read(tree: &Tree) -> Result<Self, FileError> {
        let file = tree.json(TASKS)?;
        let file =
            file.ok_or_else(|| FileError::new(TASKS, "a hub needs it, and it is not there"))?;
        let rounds = file.get("rounds").as_array().unwrap_or_default();
        let groups =
            rounds.iter().flat_map(|r| r.get("model_tasks").as_array().unwrap_or_default());
        let mut ids = BTreeMap::<&String, BTreeMap<String, BTreeSet<String>>>::new();
        let (mut targets, mut target_name) = (BTreeMap::<String, Target>::new(), "target");
        for group in groups {
            let mut needs = BTreeSet::new();
            for (name, allowed) in group.get("task_ids").as_object().into_iter().flatten() {
                let values = ids.entry(name).or_default();
                for value in listed(allowed).filter_map(text).filter(|value| !is_missing(value)) {
                    values.entry(fold(&value)).or_default().insert(value);
                    needs.insert(name.clone());
                }
                if listed(allowed).any(|value| text(value).is_none_or(|value| is_missing(&value))) {
                    needs.remove(name);
                }
            }
            let ids_of = |output: &str| group.get("output_type").get(output).get("output_type_id");
            for metadata in group.get("target_metadata").as_array().unwrap_or_default() {
                let key =
                    metadata.get("target_keys").as_object().and_then(|keys| keys.iter().next());
                target_name = key.map_or(target_name, |(name, _)| name);
                let name = key.and_then(|(_, value)| text(value)).unwrap_or_default();
                let target = targets.entry(name).or_default();
                target.needs.get_or_insert_with(|| needs.clone()).retain(|id| needs.contains(id));
                target.allow(ids_of("quantile"), ids_of("pmf"));
                target.ordered |= metadata.get("target_type").as_str() == Some("ordinal");
            }
        }
        if ids.is_empty() || ids.len() > MAX_TASK_IDS {
            return Err(FileError::new(
                TASKS,
                format!("it must name 1 to {MAX_TASK_IDS} task ids"),
            ));
        }
        let id = |(name, values): (&String, BTreeMap<String, BTreeSet<String>>)| {
            let is_day = |value: &String| value.parse::<Date>().is_ok();
            let is_date = !values.is_empty() && values.values().flatten().all(is_day);
            TaskId { name: name.clone(), values, is_date }
        };
        let ids: Vec<TaskId> = ids.into_iter().map(id).collect();
        Ok(Self { target_id: ids.iter().position(|id| id.name == target_name), ids, targets })
    }

    pub(crate) fn value<'a>(&self, task: &'a Task, name: &str) -> Option<&'a str> {
        let place = self.ids.iter().position(|id| id.name == name)?;
        task.get(place).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Empty in a hub that has one target and no column for it.
    pub(crate) fn target<'a>(&self, task: &'a Task) -> &'a str {
        self.target_id.and_then(|place| task.get(place)).map_or("", String::as_str)
    }

    /// Why a task is none of the hub's, if it is not.
    fn misfit(&self, task: &Task) -> Option<String> {
        let needs = self.targets.get(self.target(task)).and_then(|target| target.needs.as_ref());
        self.ids.iter().zip(task).enumerate().find_map(|(place, (id, value))| {
            let names_target = Some(place) == self.target_id && !id.values.is_empty();
            if value.is_empty() && needs.map_or(names_target, |needs| needs.contains(&id.name)) {
                return Some(format!("it has no {}", id.name));
            }
            (!id.allows(value))
                .then(|| format!("the hub has no {} \"{}\"", id.name, excerpt(value, 60)))
        })
    }

    /// Where each task id is in a table.
    fn columns(&self, table: &Table) -> Result<Vec<Option<usize>>, InputError> {
        let column = |id: &TaskId| table.column(&[&id.name]).map(|_| table.find(&[&id.name]));
        self.ids.iter().map(|id| column(id).transpose()).collect()
    }

    fn task(&self, row: &Row, columns: &[Option<usize>]) -> Result<Task, InputError> {
        let value = |(id, column): (&TaskId, &Option<usize>)| match *column {
            Some(column) if id.is_date => {
                let day = row
                    .date(column)
                    .or_else(|error| id.only_reading(row.text(column)).map(Some).ok_or(error));
                Ok(day?.map_or_else(String::new, |day| day.to_string()))
            }
            Some(column) => Ok(id.spell(row.text(column))),
            None => Ok(String::new()),
        };
        self.ids.iter().zip(columns).map(value).collect()
    }
}

impl TaskId {
    /// The hub's own spelling of a cell: a spreadsheet turns the location `06` into `6`.
    fn spell(&self, cell: &str) -> String {
        match self.values.get(&fold(cell)) {
            Some(known) if known.len() == 1 => known.first().cloned().unwrap_or_default(),
            None if is_missing(cell) => String::new(),
            _ => cell.into(),
        }
    }

    /// The day that a cell such as `1/10/2026` means, if the hub lists just one of its readings.
    fn only_reading(&self, cell: &str) -> Option<Date> {
        let days = [Order::DayFirst, Order::MonthFirst].map(|order| date::parse(cell, order));
        let mut days: BTreeSet<Date> =
            days.into_iter().flatten().filter(|day| self.allows(&day.to_string())).collect();
        days.pop_first().filter(|_| days.is_empty())
    }

    fn allows(&self, value: &str) -> bool {
        let known = self.values.get(&fold(value)).is_some_and(|known| known.contains(value));
        known || value.is_empty() || self.values.is_empty()
    }
}

impl Target {
    fn allow(&mut self, levels: &Value, categories: &Value) {
        if !levels.is_null() {
            let required = levels.get("required").as_array().unwrap_or_default();
            let required: Vec<f64> = required.iter().filter_map(Value::as_f64).collect();
            let so_far = self.required_levels.get_or_insert_with(|| required.clone());
            so_far.retain(|level| required.contains(level));
            self.levels.extend(listed(levels).filter_map(Value::as_f64));
            self.levels.sort_unstable_by(f64::total_cmp);
            self.levels.dedup();
        }
        let mut seen: BTreeSet<String> = self.categories.iter().cloned().collect();
        let names = listed(categories).filter_map(text);
        self.categories.extend(names.filter(|name| seen.insert(name.clone())));
    }
}

fn listed(allowed: &Value) -> impl Iterator<Item = &Value> {
    ["required", "optional"]
        .into_iter()
        .flat_map(|key| allowed.get(key).as_array().unwrap_or_default())
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_f64().map(decimal))
}

/// The form in which two spellings of one value are equal.
fn fold(value: &str) -> String {
    let key = name_key(value);
    key.replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite()).map_or(key, decimal)
}
