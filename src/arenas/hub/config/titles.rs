//! A task in words, from the names that the hub gives its targets and its places.

use std::collections::HashMap;

use super::{Config, LOCATIONS, items};
use crate::{
    arenas::{Tree, hub::words::Word},
    input::{Table, json::Value},
    model::text::with_capital,
};

#[derive(Default)]
pub(in crate::arenas::hub) struct Titles {
    /// By a target's key: its name, and the unit of its horizons.
    targets: HashMap<String, (String, Option<String>)>,
    places: HashMap<String, String>,
}

impl Titles {
    /// Names change no score, so a task whose names cannot be read keeps its codes.
    pub(super) fn read(tree: &Tree, tasks: &Value) -> Self {
        let groups = items(tasks.get("rounds")).flat_map(|round| items(round.get("model_tasks")));
        let target = |metadata: &Value| {
            let text = |name: &str| metadata.get(name).as_str().map(String::from);
            let keys = metadata.get("target_keys").as_object().into_iter().flatten();
            let key: Vec<&str> = keys.filter_map(|(_, value)| value.as_str()).collect();
            Some((key.join("/"), (text("target_name")?, text("time_unit"))))
        };
        let targets =
            groups.flat_map(|group| items(group.get("target_metadata"))).filter_map(target);
        Self { targets: targets.collect(), places: places(tree).unwrap_or_default() }
    }
}

impl Config {
    /// Such as `Flu admissions in California on 2026-01-17, 1 week ahead`.
    pub(in crate::arenas::hub) fn title(&self, task: &[Word]) -> String {
        let value = |place: Option<usize>| {
            let word = *task.get(place?).filter(|word| **word != Word::NONE)?;
            Some(self.words.text(word).to_string())
        };
        let key = self.words.text(self.target(task)).to_string();
        let (name, unit) = self.titles.targets.get(&key).cloned().unwrap_or((key, None));
        let mut title = with_capital(&name);
        let location = self.place("location");
        if let Some(code) = value(location) {
            let is_a_number = code.chars().all(|c| c.is_ascii_digit());
            let unnamed = if is_a_number { format!("location {code}") } else { code.clone() };
            title += &format!(" in {}", self.titles.places.get(&code).unwrap_or(&unnamed));
        }
        title.extend(value(self.date_id).map(|day| format!(" on {day}")));
        let horizon = value(self.horizon_id).map(|steps| {
            let plural = if steps.trim_start_matches('-') == "1" { "" } else { "s" };
            format!("{steps} {}{plural} ahead", unit.as_deref().unwrap_or("step"))
        });
        title += &match (horizon, value(self.round_id)) {
            (Some(horizon), Some(round)) if value(self.date_id).is_none() => {
                format!(", {horizon} of {round}")
            }
            (Some(horizon), _) => format!(", {horizon}"),
            (None, Some(round)) => format!(", as forecast for {round}"),
            (None, None) => String::new(),
        };
        let told = [location, self.date_id, self.horizon_id, self.round_id];
        for (place, id) in self.ids.iter().enumerate() {
            if !told.contains(&Some(place)) && !self.target_ids.contains(&place) {
                title.extend(value(Some(place)).map(|value| format!(", {} {value}", id.name)));
            }
        }
        title.trim_start_matches([' ', ',']).into()
    }
}

fn places(tree: &Tree) -> Option<HashMap<String, String>> {
    const COLUMNS: [&[&str]; 2] = [&["location"], &["location_name"]];
    let table = Table::read(&tree.read(LOCATIONS).ok()??, &COLUMNS).ok()?;
    let [code, name] = COLUMNS.map(|names| table.column(names));
    let (code, name) = code.zip(name)?;
    Some(table.rows().map(|row| (row.text(code).into(), row.text(name).into())).collect())
}
