//! A hub's truth, in each vintage that its `target-data` holds.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, Task};
use crate::{
    arenas::{self, FileError, Tree},
    input::{InputError, Table},
    model::{Answer, Date, Number, Time},
};

const FOLDER: &str = "target-data/";
const VALUE: &[&str] = &["oracle_value", "observation", "value"];

/// One value of one observation.
#[derive(Clone)]
pub(crate) struct Vintage {
    /// From `as_of`, or else the file's name. Without either, it is taken to be the newest.
    pub(crate) day: Option<Date>,
    /// Whether it is from the oracle output, which is what a hub scores against.
    pub(crate) oracle: bool,
    committed: Option<Time>,
    pub(crate) value: Answer,
}

#[derive(Default)]
pub(crate) struct Truth(Vec<Source>);

/// One file: which task ids tell its rows apart, and the values of each task, numeric or not.
struct Source {
    keyed: Vec<bool>,
    values: BTreeMap<(Task, bool), Vec<Vintage>>,
}

impl Truth {
    /// `numeric` are the targets that were forecast as numbers. Other files than the two that
    /// hubverse specifies are read only in a hub that has neither.
    pub(crate) fn read(
        tree: &Tree,
        config: &Config,
        numeric: &BTreeSet<&str>,
    ) -> (Self, Vec<FileError>) {
        let is = |path: &str, name: &str| path[FOLDER.len()..].starts_with(name);
        let standard = |path: &&str| is(path, "time-series") || is(path, "oracle-output");
        let any_standard = tree.paths(FOLDER).any(|path| standard(&path));
        let (mut truth, mut errors) = (Self::default(), Vec::new());
        for path in tree.paths(FOLDER).filter(|path| standard(path) || !any_standard) {
            let (day, oracle) = (arenas::day_in_name(path), is(path, "oracle-output"));
            match arenas::table(tree, path, &[VALUE], |t| {
                Source::read(t, config, numeric, day, oracle)
            }) {
                Ok(source) => truth.0.push(source),
                Err(error) => errors.push(error),
            }
        }
        (truth, errors)
    }

    /// The values of a task, oldest first: categories or numbers.
    pub(crate) fn of(&self, task: &Task, category: bool) -> Vec<&Vintage> {
        let of_source = |source: &Source| {
            let key = task.iter().zip(&source.keyed).map(|(v, keyed)| if *keyed { v } else { "" });
            (key.map(str::to_owned).collect(), category)
        };
        let sources = self.0.iter().filter_map(|source| source.values.get(&of_source(source)));
        let mut vintages: Vec<&Vintage> = sources.flatten().collect();
        vintages.sort_by_key(|v| (v.day.is_none(), v.day, v.oracle, v.committed));
        vintages
    }
}

impl Source {
    fn read(
        table: &Table,
        config: &Config,
        numeric: &BTreeSet<&str>,
        named: Option<Date>,
        oracle: bool,
    ) -> Result<Self, InputError> {
        let mut columns = config.columns(table)?;
        for (id, column) in config.ids.iter().zip(&mut columns) {
            *column = column.or(table.column(&["date"]).filter(|_| id.name == "target_end_date"));
        }
        let mut keyed: Vec<bool> = columns.iter().map(Option::is_some).collect();
        if !keyed.contains(&true) {
            return Err(InputError::new("it has none of the hub's task ids"));
        }
        let unnamed = config.target_id.filter(|place| !keyed[*place]);
        if unnamed.is_some() && numeric.len() > 1 {
            return Err(InputError::new(
                "it has no target column, and several targets were forecast",
            ));
        }
        unnamed.into_iter().for_each(|place| keyed[place] = true);
        let (value, as_of) = (table.find(VALUE)?, table.column(&["as_of"]));
        let (kind, committed) = (table.column(&["output_type"]), table.column(&["committed_at"]));
        let (mut values, mut seen) = (BTreeMap::<_, Vec<Vintage>>::new(), BTreeMap::new());
        for row in table.rows() {
            let mut task = config.task(&row, &columns)?;
            if let Some((place, target)) = unnamed.zip(numeric.first()) {
                task[place] = (*target).into();
            }
            let Some(number) = row.number(value)? else { continue };
            let answer = match kind.map(|kind| row.text(kind).to_ascii_lowercase()).as_deref() {
                Some("pmf") if number == 1.0 => {
                    let id = table.find(&["output_type_id"])?;
                    let target = config.targets.get(config.target(&task));
                    Answer::Category(target.map_or(row.text(id).into(), |t| t.category(&row, id)))
                }
                Some("pmf" | "cdf") => continue,
                _ => Answer::Number(
                    Number::new(number).ok_or_else(|| row.refuse(value, "is beyond 1e30"))?,
                ),
            };
            let day = as_of.map(|column| row.date(column)).transpose()?.flatten().or(named);
            let committed = committed.and_then(|column| row.text(column).parse().ok());
            let key = (task, matches!(answer, Answer::Category(_)));
            match seen.insert((key.clone(), day, committed), answer.clone()) {
                Some(other) if other != answer => {
                    return Err(
                        row.refuse(value, "differs from another row of the same task and vintage")
                    );
                }
                Some(_) => {}
                None => values.entry(key).or_default().push(Vintage {
                    day,
                    oracle,
                    committed,
                    value: answer,
                }),
            }
        }
        Ok(Self { keyed, values })
    }
}
