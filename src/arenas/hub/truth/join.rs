//! Which columns tie a table of truth to the hub's tasks. A number is never taken without its day.

use super::files::{NoTarget, Targets, TruthFile};
use crate::{
    arenas::hub::{cells::TaskCells, config::Config, words::Word},
    input::{InputError, Table},
    model::{Date, text::excerpt},
};

const USUAL_DAYS: [&str; 6] =
    ["date", "truth_date", "target_end_date", "target_date", "week_end_date", "time"];
const NOT_THE_DAY: [&str; 6] =
    ["as_of", "committed_at", "issue", "issue_date", "version", "report_date"];

pub(super) struct Join<'a> {
    pub(super) cells: TaskCells<'a>,
    /// The target that a table with no column for it is taken to be about.
    pub(super) assumed: Option<Word>,
}

/// Why a table is not used.
pub(super) enum Unused {
    /// It is about something else, such as a list of places.
    NotTruth(String),
    /// It may well be the truth, and nothing says which tasks its rows belong to.
    Unjoined(String),
    Unreadable(InputError),
}

impl From<InputError> for Unused {
    fn from(error: InputError) -> Self {
        Self::Unreadable(error)
    }
}

impl<'a> Join<'a> {
    /// `day_place` is where the day of an observation goes, if the hub's tasks have one.
    pub(super) fn new(
        config: &'a Config,
        targets: &Targets,
        day_place: Option<usize>,
        file: &TruthFile,
        table: &Table,
    ) -> Result<Self, Unused> {
        let mut cells = TaskCells::new(config, table, file.path)?;
        let has =
            |cells: &TaskCells, place: Option<usize>| place.is_some_and(|place| cells.has(place));
        let is_dated = has(&cells, day_place)
            || (has(&cells, config.round_id) && has(&cells, config.horizon_id));
        let days = if is_dated { Vec::new() } else { day_columns(config, &cells, table) };
        if days.is_empty() && !(0..config.ids.len()).any(|place| cells.has(place)) {
            return Err(Unused::NotTruth("it has none of the hub's task ids".into()));
        }
        match (day_place, &days[..]) {
            _ if is_dated => {}
            (Some(place), [column]) => cells.take_column(place, *column, true),
            (None, []) if config.horizon_id.is_none() => {}
            (Some(place), [])
                if has_undated_targets(config, place)
                    && has(&cells, config.target_ids.first().copied()) => {}
            _ => return Err(Unused::Unjoined(undated(config, day_place, table, &days))),
        }

        let mut assumed = None;
        if let [place] = config.target_ids[..]
            && !cells.has(place)
        {
            let target = targets.of(file).map_err(|why| match why {
                NoTarget::Elsewhere(why) => Unused::NotTruth(why.into()),
                NoTarget::Ambiguous => Unused::Unjoined(format!(
                    "it has no column {0}, and several targets were forecast; say which is meant \
                     with `board --where {0}=NAME`",
                    config.ids[place].name
                )),
            })?;
            cells.fix(place, target);
            assumed = Some(target);
        }
        // Without such a column, a row fits only the tasks that have no value there either.
        let is_always_needed =
            |place: usize| config.rounds.present.targets.values().all(|target| target.needs(place));
        let lacks = |place: &usize| {
            config.ids[*place].is_observed
                && is_always_needed(*place)
                && !cells.has(*place)
                && Some(*place) != day_place
        };
        match (0..config.ids.len()).find(lacks) {
            None => Ok(Self { cells, assumed }),
            Some(place) => Err(Unused::Unjoined(format!(
                "it has no column {}, which tells the hub's tasks apart; if the truth does not \
                 differ by it, leave it out of observable_unit in hub-config/target-data.json",
                config.ids[place].name
            ))),
        }
    }
}

/// The column of a usual name, or else all that start with a day.
fn day_columns(config: &Config, cells: &TaskCells, table: &Table) -> Vec<usize> {
    let is_free = |column: &usize| {
        !cells.uses(*column)
            && NOT_THE_DAY.iter().all(|name| table.column(&[name]) != Some(*column))
    };
    let mut names = config.date_column.as_deref().into_iter().chain(USUAL_DAYS);
    if let Some(column) = names.find_map(|name| table.column(&[name]).filter(is_free)) {
        return vec![column];
    }
    let starts_with_a_day = |column: &usize| {
        let first = table.rows().next().and_then(|row| row.text(*column).get(..10));
        first.is_some_and(|text| text.parse::<Date>().is_ok())
    };
    (0..table.header().len()).filter(is_free).filter(starts_with_a_day).collect()
}

/// Such as the size of a season's peak.
fn has_undated_targets(config: &Config, day_place: usize) -> bool {
    day_place < config.ids.len()
        && config.rounds.present.targets.values().any(|target| !target.needs(day_place))
}

fn undated(config: &Config, day_place: Option<usize>, table: &Table, days: &[usize]) -> String {
    let name = |place: Option<usize>, usual| {
        place.and_then(|place| config.ids.get(place)).map_or(usual, |id| &id.name[..])
    };
    if day_place.is_none() {
        return format!(
            "the hub's tasks name no day, so its rows cannot be joined to them; say how the day \
             follows, as in --target-date \"{} + 7*{} - 1\"",
            name(config.round_id, "origin_date"),
            name(config.horizon_id, "horizon")
        );
    }
    let columns: Vec<String> =
        days.iter().map(|column| excerpt(&table.header()[*column], 60)).collect();
    let found =
        if days.is_empty() { "no column".into() } else { format!("any of {}", columns.join(", ")) };
    format!(
        "{found} could give {}, and truth is never joined without its day; name the column as \
         date_col in hub-config/target-data.json",
        name(day_place, "the day")
    )
}
