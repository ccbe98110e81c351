//! What one entry under `rounds` in `tasks.json` allows, and when its forecasts are due.

use foldhash::{HashMap, HashSet};

use super::{Config, items, labels, listed, text, texts, threshold};
use crate::{
    arenas::hub::words::Word,
    input::{is_missing, json::Value},
    model::{Date, text::excerpt},
    score::hub::Output,
};

#[derive(Default)]
pub(crate) struct Rules {
    /// For each task id, its values. Empty if any will do.
    allowed: Vec<HashSet<Word>>,
    pub(crate) targets: HashMap<Word, Target>,
    /// The rounds that these rules are for, each with the last day to file.
    pub(super) rounds: HashMap<Word, Option<Date>>,
}

#[derive(Default)]
pub(crate) struct Target {
    /// The places of the task ids that each of its tasks has a value for.
    needs: Option<Vec<usize>>,
    /// The quantile levels that every group of its tasks requires, and those that any allows.
    pub(crate) required_levels: Option<Vec<f64>>,
    pub(crate) levels: Vec<f64>,
    pub(crate) thresholds: Vec<f64>,
    pub(crate) categories: Vec<String>,
    pub(crate) is_ordered: bool,
    /// Its values are shares of a whole.
    pub(crate) is_compositional: bool,
    /// Its forecasts are held against a number.
    pub(crate) is_numeric: bool,
}

impl Rules {
    /// Several entries give what any of them allows.
    pub(super) fn new<'a>(config: &Config, entries: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut rules =
            Self { allowed: vec![HashSet::default(); config.ids.len()], ..Self::default() };
        for entry in entries {
            items(entry.get("model_tasks")).for_each(|group| rules.allow(config, group));
            rules.add_rounds(config, entry);
        }
        rules
    }

    /// Why a task is none of these rules', if it is not.
    pub(crate) fn misfit(&self, config: &Config, task: &[Word]) -> Option<String> {
        let needs = self.targets.get(&config.target(task)).and_then(|target| target.needs.as_ref());
        task.iter().zip(&self.allowed).enumerate().find_map(|(place, (value, allowed))| {
            let name = &config.ids[place].name;
            if *value == Word::NONE {
                let names_target = config.target_ids.contains(&place) && !allowed.is_empty();
                let is_needed = needs.map_or(names_target, |needs| needs.contains(&place));
                return is_needed.then(|| format!("it has no {name}"));
            }
            (!allowed.is_empty() && !allowed.contains(value)).then(|| {
                format!("the hub has no {name} \"{}\"", excerpt(&config.words.text(*value), 60))
            })
        })
    }

    fn allow(&mut self, config: &Config, group: &Value) {
        let mut needs = Vec::new();
        for (place, id) in config.ids.iter().enumerate() {
            let allowed = group.get("task_ids").get(&id.name);
            self.allowed[place].extend(texts(allowed).map(|value| config.words.of(&value)));
            let is_a_value = |value| text(value).is_some_and(|value| !is_missing(&value));
            if listed(allowed).next().is_some() && listed(allowed).all(is_a_value) {
                needs.push(place);
            }
        }
        for (name, kind) in targets(config, group) {
            let target = self.targets.entry(config.words.of(&name)).or_default();
            target.needs.get_or_insert_with(|| needs.clone()).retain(|id| needs.contains(id));
            target.allow(group);
            target.is_ordered |= kind == Some("ordinal");
            target.is_compositional |= kind == Some("compositional");
        }
    }

    fn add_rounds(&mut self, config: &Config, entry: &Value) {
        let names: Vec<String> = match (literal_id(entry), config.round_id) {
            (Some(name), _) => vec![name.into()],
            (None, Some(place)) => values(entry, &config.ids[place].name).collect(),
            (None, None) => Vec::new(),
        };
        let due = entry.get("submissions_due");
        let relative_to = due.get("relative_to").as_str();
        for name in names {
            let last_day = match relative_to {
                None => due.get("end").as_str().and_then(|day| day.parse().ok()),
                Some(id) => {
                    let is_round_id = entry.get("round_id").as_str() == Some(id);
                    let day =
                        if is_round_id { Some(name.clone()) } else { only(values(entry, id)) };
                    let day = day.and_then(|day| day.parse::<Date>().ok());
                    day.zip(due.get("end").as_f64()).map(|(day, days)| day.plus(days as i64))
                }
            };
            self.rounds.insert(config.words.of(&name), last_day);
        }
    }
}

impl Target {
    /// Whether each of its tasks has a value for the task id at this place.
    pub(crate) fn needs(&self, place: usize) -> bool {
        self.needs.as_ref().is_some_and(|needs| needs.contains(&place))
    }

    fn allow(&mut self, group: &Value) {
        let levels = labels(group, Output::Quantile);
        if !levels.is_null() {
            let required: Vec<f64> =
                items(levels.get("required")).filter_map(Value::as_f64).collect();
            let so_far = self.required_levels.get_or_insert_with(|| required.clone());
            so_far.retain(|level| required.contains(level) && 0.0 < *level && *level < 1.0);
            add_sorted(&mut self.levels, listed(levels).filter_map(Value::as_f64));
        }
        let thresholds = texts(labels(group, Output::Cdf)).filter_map(|label| threshold(&label));
        add_sorted(&mut self.thresholds, thresholds);
        let mut seen: HashSet<String> = self.categories.iter().cloned().collect();
        let categories = texts(labels(group, Output::Pmf));
        self.categories.extend(categories.filter(|name| seen.insert(name.clone())));
        let is_offered = |output: Output| !group.get("output_type").get(output.name()).is_null();
        self.is_numeric |=
            Output::ALL.into_iter().any(|output| output.is_numeric() && is_offered(output));
    }
}

/// The round's own id, unless a task id gives that.
pub(super) fn literal_id(entry: &Value) -> Option<&str> {
    entry
        .get("round_id")
        .as_str()
        .filter(|_| entry.get("round_id_from_variable").as_bool() == Some(false))
}

/// Each target of a group of tasks, with its `target_type`.
fn targets<'a>(config: &Config, group: &'a Value) -> Vec<(String, Option<&'a str>)> {
    let kind = |metadata: &'a Value| metadata.get("target_type").as_str();
    let keyed = items(group.get("target_metadata")).filter_map(|metadata| {
        let key = |place: &usize| {
            let key = metadata.get("target_keys").get(&config.ids[*place].name);
            text(items(key).next().unwrap_or(key))
        };
        let keys: Vec<String> = config.target_ids.iter().map(key).collect::<Option<_>>()?;
        Some((keys.join("/"), kind(metadata)))
    });
    let keyed: Vec<_> = keyed.collect();
    let kind = items(group.get("target_metadata")).find_map(kind);
    match config.target_ids[..] {
        _ if !keyed.is_empty() => keyed,
        [place] => texts(group.get("task_ids").get(&config.ids[place].name))
            .map(|name| (name, kind))
            .collect(),
        _ => vec![(String::new(), kind)],
    }
}

fn values(entry: &Value, id: &str) -> impl Iterator<Item = String> {
    items(entry.get("model_tasks")).flat_map(move |group| texts(group.get("task_ids").get(id)))
}

fn only(mut values: impl Iterator<Item = String>) -> Option<String> {
    values.next().filter(|first| values.all(|other| other == *first))
}

fn add_sorted(known: &mut Vec<f64>, more: impl Iterator<Item = f64>) {
    known.extend(more);
    known.sort_unstable_by(f64::total_cmp);
    known.dedup();
}
