//! A dashboard's tables of scores, and which tasks each covers.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    arenas::{
        FileError, MAX_FILE,
        hub::{
            cells::TaskCells,
            config::{self, Config},
            words::Word,
        },
        table,
    },
    board::Name,
    grade::scored::Figure,
    input::{
        InputError, Table,
        json::{self, Value},
    },
    inquiry::Filter,
    store::disk,
};

/// What hubPredEvalsData writes beside its folder `scores/TARGET/SET/`.
pub(super) const OPTIONS: &str = "predevals-options.json";
/// The published name of each figure, and ours.
const COLUMNS: [(&str, &str); 6] = [
    ("wis", "wis"),
    ("ae_median", "ae_median"),
    ("interval_coverage_50", "coverage_50"),
    ("interval_coverage_95", "coverage_95"),
    ("wis_scaled_relative_skill", super::RELATIVE[0]),
    ("ae_median_scaled_relative_skill", super::RELATIVE[1]),
];

pub(super) struct ScoreTable {
    pub(super) name: String,
    /// Which tasks it is over, beside what each row says.
    pub(super) covers: Filter,
    /// Only so many of the last rounds count.
    pub(super) last_rounds: Option<usize>,
    pub(super) baseline: Option<Name>,
    pub(super) rows: Vec<ScoreRow>,
}

pub(super) struct ScoreRow {
    pub(super) model: Name,
    /// The tasks that it averages over. No value stands for any.
    pub(super) tasks: Box<[Word]>,
    /// How many forecasts the model made there.
    pub(super) count: Option<f64>,
    pub(super) cells: Vec<(&'static str, Figure)>,
}

/// Reads a table that the auditor named. If it lies in a dashboard's folder, that says what it covers.
/// `None` for a table that the dashboard has left behind, and no longer describes.
pub(super) fn read_given(
    path: &Path,
    config: &Config,
    covers: &Filter,
) -> Result<Option<ScoreTable>, FileError> {
    let name = path.display().to_string();
    let bytes = disk::read(path, MAX_FILE).map_err(|error| FileError::new(&name, error.cause))?;
    let mut table = read(&name, bytes, config, covers)?;
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    if let Some((options, within)) = dashboard(&real) {
        let fault =
            |cause: &dyn std::fmt::Display| FileError::new(&options.display().to_string(), cause);
        let bytes = disk::read(&options, MAX_FILE).map_err(|error| fault(&error.cause))?;
        let options = json::parse_saved(&bytes).map_err(|error| fault(&error))?;
        let is_described = table.take_scope(config, &options, &within).is_some();
        return Ok(Some(table).filter(|_| is_described || covers.tests().next().is_some()));
    }
    Ok(Some(table))
}

pub(super) fn read(
    name: &str,
    bytes: Vec<u8>,
    config: &Config,
    covers: &Filter,
) -> Result<ScoreTable, FileError> {
    let mut read = ScoreTable {
        name: name.into(),
        covers: covers.clone(),
        last_rounds: None,
        baseline: None,
        rows: Vec::new(),
    };
    table::parts(name, bytes, &[&["model_id"], &["wis", "metric"]], |table| {
        let mut cells = TaskCells::new(config, table, name)?;
        // A file named like `scores-by-reference-date-06.csv` is about the location at its name's end.
        let suffix = name.rsplit_once('.').and_then(|(stem, _)| stem.rsplit('-').next());
        if let Some((place, suffix)) = config.place("location").zip(suffix)
            && !cells.has(place)
            && config.ids[place].spelling.lists(suffix)
        {
            cells.fix(place, config.words.of(suffix));
        }
        match table.column(&["wis"]) {
            Some(_) => read.add_means(table, &mut cells),
            None => read.add_single_scores(table, &mut cells),
        }
    })?;
    Ok(read)
}

/// The options of the dashboard that a table belongs to, and the table's folders under `scores/`.
fn dashboard(path: &Path) -> Option<(PathBuf, Vec<String>)> {
    path.ancestors().skip(1).take(5).find_map(|folder| {
        let within = path.parent()?.strip_prefix(folder.join("scores")).ok()?;
        let within = within.iter().map(|step| step.to_string_lossy().into_owned()).collect();
        Some((folder.join(OPTIONS), within)).filter(|(options, _)| options.is_file())
    })
}

impl ScoreTable {
    /// A row for each model and group of tasks, with a column for each figure.
    fn add_means(&mut self, table: &Table, cells: &mut TaskCells) -> Result<(), InputError> {
        let model = table.find(&["model_id"])?;
        let count = table.column(&["n"]);
        let columns = COLUMNS.map(|(published, own)| Some((table.column(&[published])?, own)));
        for row in table.rows() {
            let mut figures = Vec::new();
            for &(at, own) in columns.iter().flatten() {
                // R writes these where a relative skill divides by a loss of zero.
                if !["inf", "nan"].iter().any(|word| row.text(at).eq_ignore_ascii_case(word)) {
                    figures.extend(row.number(at)?.map(|value| (own, Figure::new(value, 2))));
                }
            }
            self.rows.push(ScoreRow {
                model: row.text(model).into(),
                tasks: cells.read(&row)?.into(),
                count: count.map(|at| row.number(at)).transpose()?.flatten(),
                cells: figures,
            });
        }
        Ok(())
    }

    /// RespiCast's form: a row for each forecast and metric. Only the WIS has one meaning everywhere.
    fn add_single_scores(
        &mut self,
        table: &Table,
        cells: &mut TaskCells,
    ) -> Result<(), InputError> {
        let model = table.find(&["model_id"])?;
        let team = table.column(&["team_id"]);
        let metric = table.find(&["metric"])?;
        let value = table.find(&["value_absolute"])?;
        for row in table.rows().filter(|row| row.text(metric).eq_ignore_ascii_case("wis")) {
            let name: Vec<&str> = team.into_iter().chain([model]).map(|at| row.text(at)).collect();
            let figure = row.number(value)?.map(|value| ("wis", Figure::new(value, 2)));
            let tasks = cells.read(&row)?.into();
            self.rows.push(ScoreRow {
                model: name.join("-").into(),
                tasks,
                count: Some(1.0),
                cells: Vec::from_iter(figure),
            });
        }
        Ok(())
    }

    /// `within` is the target's folder and the evaluation set's.
    fn take_scope(&mut self, config: &Config, options: &Value, within: &[String]) -> Option<()> {
        let named = |list: &str, key: &str, place: usize| {
            let mut all = options.get(list).as_array()?.iter();
            all.find(|item| item.get(key).as_str() == within.get(place).map(String::as_str))
        };
        let target = named("targets", "target_id", 0)?;
        let set = named("eval_sets", "eval_set_name", 1)?;
        self.baseline = target.get("baseline").as_str().map(Name::from);
        let mut only = BTreeMap::<&str, BTreeSet<String>>::new();
        if let [place] = config.target_ids[..] {
            only.insert(&config.ids[place].name, within[..1].iter().cloned().collect());
        }
        for (name, values) in set.get("task_filters").as_object().into_iter().flatten() {
            let values = values.as_array().unwrap_or(std::slice::from_ref(values));
            only.insert(name, values.iter().filter_map(config::text).collect());
        }
        only.into_iter().for_each(|(name, values)| self.covers.require(name, values));
        let rounds = set.get("round_filters");
        if let Some((id, first)) =
            config.round_id.map(|place| &config.ids[place]).zip(rounds.get("min").as_str())
        {
            let since = id.spelling.values().filter(|round| *round >= first);
            self.covers.require(&id.name, since.map(str::to_owned).collect());
        }
        self.last_rounds = rounds.get("n_last").as_f64().map(|rounds| rounds as usize);
        Some(())
    }
}
