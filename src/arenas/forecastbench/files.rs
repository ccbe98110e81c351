//! ForecastBench's question, forecast and resolution sets, told apart by their content.

use std::collections::BTreeMap;

use crate::{
    arenas::table,
    arenas::{self, FileError, MAX_ENTRANTS, Tree},
    grade::scored::Figure,
    input::{json::Value, name_key},
    model::{
        Date, Number,
        text::{excerpt, name},
    },
    store::{Folder, ReadError},
};

const MARKETS: [&str; 4] = ["manifold", "metaculus", "polymarket", "infer"];
const DATASETS: [&str; 5] = ["acled", "dbnomics", "fred", "wikipedia", "yfinance"];
const BOARDS: [&str; 2] = ["published", "leaderboards/csv"];
const PRICES: &str = "market_question_prices.csv";
/// The published name of each column of the board.
const COLUMNS: [(&str, &str); 6] = [
    ("Dataset Score", "dataset"),
    ("Market Score (resolved)", "market_resolved"),
    ("Market Score (unresolved)", "market_open"),
    ("Market Score (overall)", "market"),
    ("Overall Resolved Score", "overall_resolved"),
    ("Overall Score", "overall"),
];

/// What takes one forecast: a market, or a dataset question on one of its dates.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub(crate) source: &'static str,
    pub(crate) id: String,
    pub(crate) date: Option<Date>,
}

/// All that has one due date.
#[derive(Default)]
pub(crate) struct Round {
    /// For each question set's name, the text of each question, under a key without a date.
    pub(crate) questions: BTreeMap<String, BTreeMap<Key, String>>,
    /// Oldest first, going by the day in each file's name.
    pub(crate) resolutions: Vec<Resolutions>,
    pub(crate) forecasts: Vec<Forecasts>,
    /// Each market's price on the due date.
    pub(crate) prices: BTreeMap<Key, Number>,
}

pub(crate) struct Resolutions {
    pub(crate) path: String,
    pub(crate) day: Option<Date>,
    pub(crate) rows: BTreeMap<Key, Resolution>,
}

#[derive(Clone, Copy)]
pub(crate) struct Resolution {
    pub(crate) date: Date,
    /// The outcome, or an open market's latest price.
    pub(crate) value: Option<f64>,
    pub(crate) resolved: bool,
}

#[derive(Clone)]
pub(crate) struct Forecasts {
    pub(crate) path: String,
    pub(crate) organization: String,
    pub(crate) model: String,
    pub(crate) question_set: String,
    pub(crate) rows: BTreeMap<Key, Number>,
    /// Why rows were dropped.
    pub(crate) dropped: Vec<String>,
}

/// One model's published figures: the board's column, how many questions it is over, its value.
pub(crate) struct Published {
    pub(crate) organization: String,
    pub(crate) model: String,
    pub(crate) cells: Vec<(&'static str, Option<usize>, Figure)>,
}

pub(crate) fn list(folder: &Folder) -> Result<Vec<String>, ReadError> {
    let mut paths = folder.walk("", 1)?;
    for name in ["question_sets", "resolution_sets", "forecast_sets"] {
        paths.extend(folder.walk(name, 2)?);
        paths.extend(folder.walk(&format!("datasets/{name}"), 2)?);
    }
    paths.retain(|path| path.ends_with(".json") || path == PRICES);
    for name in BOARDS {
        paths.extend(folder.walk(name, 1)?.into_iter().filter(|path| is_board(path)));
    }
    Ok(paths)
}

pub(crate) fn is_board(path: &str) -> bool {
    BOARDS.iter().any(|folder| path.starts_with(&format!("{folder}/")))
        && path.contains("leaderboard")
        && path.ends_with(".csv")
}

/// The rounds by due date, and the files that could not be used.
pub(crate) fn rounds(tree: &Tree) -> (BTreeMap<Date, Round>, Vec<FileError>) {
    let (mut rounds, mut errors) = (BTreeMap::<Date, Round>::new(), Vec::new());
    for path in tree.paths("").filter(|path| path.ends_with(".json")) {
        let add = |file: Option<Value>| {
            let file = file.unwrap_or(Value::Null);
            add(&mut rounds, path, &file).map_err(|cause| FileError::new(path, cause))
        };
        errors.extend(tree.json(path).and_then(add).err());
    }
    if tree.paths(PRICES).next().is_some() {
        errors.extend(prices(tree, &mut rounds).err());
    }
    rounds
        .values_mut()
        .for_each(|round| round.resolutions.sort_by_key(|set| (set.day.is_none(), set.day)));
    (rounds, errors)
}

/// The forecast set in one version of a file, if it is one for the round that was due then.
pub(super) fn forecast_set(
    path: &str,
    file: &Value,
    due: Date,
) -> Result<Option<Forecasts>, FileError> {
    let mut rounds = BTreeMap::new();
    add(&mut rounds, path, file).map_err(|cause| FileError::new(path, cause))?;
    Ok(rounds.remove(&due).and_then(|mut round| round.forecasts.pop()))
}

/// A board's day and rows. There are no rows in a board of the difficulty-adjusted kind.
pub(crate) fn board(tree: &Tree, path: &str) -> Result<(Option<Date>, Vec<Published>), FileError> {
    let rows = table::whole(tree, path, &[&["model"]], |table| {
        let mut columns = Vec::new();
        for (at, name) in table.header().iter().enumerate() {
            let (name, count) = name.split_once("(N=").unwrap_or((name, ""));
            let count = count.trim_end_matches(')').replace(',', "").parse().ok();
            let known = COLUMNS.iter().find(|column| name_key(column.0) == name_key(name));
            columns.extend(known.map(|column| (at, column.1, count)));
        }
        let (model, mut rows) = (table.find(&["model"])?, Vec::new());
        for row in table.rows().filter(|_| !columns.is_empty()) {
            let mut cells = Vec::new();
            for &(at, name, count) in &columns {
                cells.extend(row.number(at)?.map(|value| (name, count, Figure::new(value, 3))));
            }
            let organization = row.name(table.find(&["organization"])?).into();
            rows.push(Published { organization, model: row.name(model).into(), cells });
        }
        Ok(rows)
    })?;
    Ok((arenas::day_in_name(path), rows))
}

impl Key {
    pub(crate) fn is_market(&self) -> bool {
        MARKETS.contains(&self.source)
    }

    pub(crate) fn undated(&self) -> Self {
        Self { date: None, ..self.clone() }
    }

    pub(super) fn new(source: &str, id: &str) -> Option<Self> {
        let source = MARKETS.into_iter().chain(DATASETS).find(|known| *known == source)?;
        Some(Self { source, id: id.into(), date: None })
    }

    fn of_question(item: &Value) -> Result<Self, &'static str> {
        let (source, id) = item
            .get("source")
            .as_str()
            .zip(item.get("id").as_str())
            .ok_or("it has no source or no id")?;
        Self::new(source, id).ok_or("its source is unknown")
    }

    fn of_row(item: &Value) -> Result<Self, &'static str> {
        let key = Self::of_question(item)?;
        if key.is_market() {
            return Ok(key);
        }
        Ok(Self {
            date: Some(date(item.get("resolution_date")).ok_or("it has no resolution_date")?),
            ..key
        })
    }
}

fn add(rounds: &mut BTreeMap<Date, Round>, path: &str, file: &Value) -> Result<(), String> {
    let mut lists = ["questions", "resolutions", "forecasts"].into_iter();
    let Some((list, items)) = lists.find_map(|list| Some((list, file.get(list).as_array()?)))
    else {
        let named = path.contains("_set");
        return if named {
            Err("it lists no questions, resolutions or forecasts".into())
        } else {
            Ok(())
        };
    };
    let text =
        |name: &str| file.get(name).as_str().map(str::to_owned).ok_or(format!("it has no {name}"));
    let question_set = text("question_set")?;
    let due = date(file.get("forecast_due_date")).or_else(|| arenas::day_in_name(&question_set));
    let round = rounds.entry(due.ok_or("it has no forecast_due_date")?).or_default();
    // A question about a pair has a list for its id. ForecastBench no longer scores these.
    let items = items.iter().enumerate().filter(|(_, item)| item.get("id").as_array().is_none());
    let at = |index: usize, cause: &str| format!("{list}[{index}]: {cause}");
    let twice = |index, key: &Key| at(index, &format!("a second row for {}", excerpt(&key.id, 70)));
    match list {
        "questions" => {
            let text = |item: &Value| item.get("question").as_str().unwrap_or_default().to_owned();
            let questions = items.filter_map(|(_, q)| Some((Key::of_question(q).ok()?, text(q))));
            round.questions.insert(question_set, questions.collect());
        }
        "resolutions" => {
            let mut rows = BTreeMap::new();
            for (index, item) in items {
                let key = Key::of_row(item).map_err(|cause| at(index, cause))?;
                let (date, resolved) = date(item.get("resolution_date"))
                    .zip(item.get("resolved").as_bool())
                    .ok_or_else(|| at(index, "it lacks resolution_date or resolved"))?;
                let row = Resolution { date, value: item.get("resolved_to").as_f64(), resolved };
                if rows.insert(key.clone(), row).is_some() {
                    return Err(twice(index, &key));
                }
            }
            round.resolutions.push(Resolutions {
                path: path.into(),
                day: arenas::day_in_name(path),
                rows,
            });
        }
        _ => {
            let organization = name(&text("organization")?).into_owned();
            let model = name(&text("model")?).into_owned();
            if round
                .forecasts
                .iter()
                .any(|set| set.organization == organization && set.model == model)
            {
                return Err("an earlier file is the same model's, for the same round".into());
            }
            if round.forecasts.len() >= MAX_ENTRANTS {
                return Err(format!("a round has more than {MAX_ENTRANTS} forecast sets"));
            }
            let (mut rows, mut dropped) = (BTreeMap::new(), Vec::new());
            for (index, item) in items {
                let p = item.get("forecast").as_f64().and_then(probability);
                match (Key::of_row(item), p) {
                    (Ok(key), Some(_)) if rows.contains_key(&key) => {
                        return Err(twice(index, &key));
                    }
                    (Ok(key), Some(p)) => _ = rows.insert(key, p),
                    (Ok(_), None) => dropped.push(at(index, "it is not a probability from 0 to 1")),
                    (Err(cause), _) => dropped.push(at(index, cause)),
                }
            }
            let path = path.into();
            round.forecasts.push(Forecasts {
                path,
                organization,
                model,
                question_set,
                rows,
                dropped,
            });
        }
    }
    Ok(())
}

fn prices(tree: &Tree, rounds: &mut BTreeMap<Date, Round>) -> Result<(), FileError> {
    table::whole(tree, PRICES, &[&["due"], &["source"], &["id"], &["mkt_due"]], |table| {
        let (due, price) = (table.find(&["due"])?, table.find(&["mkt_due"])?);
        let (source, id) = (table.find(&["source"])?, table.find(&["id"])?);
        for row in table.rows() {
            let Some(round) = row.date(due)?.and_then(|due| rounds.get_mut(&due)) else { continue };
            let checked = |p| probability(p).ok_or_else(|| row.refuse(price, "is not from 0 to 1"));
            let given = row.fraction(price)?.map(checked).transpose()?;
            round.prices.extend(Key::new(row.text(source), row.text(id)).zip(given));
        }
        Ok(())
    })
}

fn probability(p: f64) -> Option<Number> {
    Number::new(p).filter(|_| (0.0..=1.0).contains(&p))
}

fn date(value: &Value) -> Option<Date> {
    value.as_str()?.get(..10)?.parse().ok()
}
