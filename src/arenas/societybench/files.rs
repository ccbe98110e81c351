//! SocietyBench's released answers: `<edition>/Pnn.json`, or `<edition>/<event>/Pnn.json`.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    arenas::{FileError, Tree},
    board::Name,
    grade::scored::Figure,
    input::json::Value,
    model::{Answer, Date, Forecast, Number, text::excerpt},
    store::{Folder, ReadError},
};

pub(crate) const EDITIONS: [&str; 2] = ["en", "zh"];
pub(crate) const CONTEXT: &str = "context-dates.json";
const BOARDS: [&str; 2] = ["published-leaderboard.json", "leaderboard.json"];
const MAX_SYSTEMS: usize = 100;
const MAX_QUESTIONS: usize = 5_000;

/// Where a prediction point belongs. `event` is empty in a folder of one event.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) edition: &'a str,
    pub(crate) event: &'a str,
    pub(crate) point: &'a str,
}

pub(crate) struct Point {
    pub(crate) cutoff: Date,
    pub(crate) questions: Vec<Question>,
}

pub(crate) struct Question {
    /// Its list and its position there, since texts repeat.
    pub(crate) id: String,
    pub(crate) text: String,
    /// For a probability, the window in days.
    pub(crate) window: Option<i64>,
    /// Days from the cutoff to the event.
    pub(crate) day: i64,
    pub(crate) answer: Answer,
    pub(crate) tags: BTreeMap<String, String>,
    /// `None` for an answer that is not a probability, or not a date.
    pub(crate) forecasts: BTreeMap<Name, Option<Forecast>>,
}

/// For each event's name and each system, the calibration and the temporal score.
pub(crate) type Leaderboard = BTreeMap<String, BTreeMap<String, [Figure; 2]>>;

pub(crate) fn list(folder: &Folder) -> Result<Vec<String>, ReadError> {
    let mut paths = folder.walk("", 1)?;
    for edition in EDITIONS {
        paths.extend(folder.walk(edition, 2)?);
        paths.extend(folder.walk(&format!("demo/{edition}"), 2)?);
    }
    paths
        .retain(|path| place(path).is_some() || path == CONTEXT || BOARDS.contains(&path.as_str()));
    Ok(paths)
}

pub(crate) fn place(path: &str) -> Option<Place<'_>> {
    let (edition, rest) = path.strip_prefix("demo/").unwrap_or(path).split_once('/')?;
    let (event, point) = rest.rsplit_once('/').unwrap_or(("", rest));
    let point = point.strip_suffix(".json")?;
    point.strip_prefix('P')?.parse::<u8>().ok().map(|_| Place { edition, event, point })
}

pub(crate) fn point(tree: &Tree, path: &str) -> Result<Point, FileError> {
    let file = tree.json(path)?.unwrap_or(Value::Null);
    let lacks = |what: &str| FileError::new(path, format!("it has no valid {what}"));
    let cutoff = date(file.get("cutoff")).ok_or_else(|| lacks("cutoff"))?;
    let models = file.get("models").as_array().filter(|models| models.len() <= MAX_SYSTEMS);
    let named = |model: &Value| Some(Name::from(&*crate::model::text::name(model.as_str()?)));
    let models = models.and_then(|all| all.iter().map(named).collect());
    let models: Vec<Name> = models.ok_or_else(|| lacks("list of at most 100 models"))?;
    let mut questions = Vec::new();
    for list in ["cal", "time"] {
        let items = file.get(list).as_array().filter(|items| items.len() <= MAX_QUESTIONS);
        let items = items.ok_or_else(|| lacks(&format!("list \"{list}\" of at most 5,000")))?;
        for (index, item) in items.iter().enumerate() {
            let question = question(format!("{list}-{:03}", index + 1), item, cutoff, &models);
            let at = |cause| FileError::new(path, format!("{list}[{index}]: {cause}"));
            questions.push(question.map_err(at)?);
        }
    }
    Ok(Point { cutoff, questions })
}

/// The dates in a point's context, from the parsed `CONTEXT`.
pub(crate) fn context(file: &Value, place: Place) -> Option<Vec<Date>> {
    let edition = file.get(place.edition);
    let points = if place.event.is_empty() { edition } else { edition.get(place.event) };
    points.get(place.point).as_array()?.iter().map(date).collect()
}

pub(crate) fn leaderboard(tree: &Tree) -> Result<Leaderboard, FileError> {
    let mut board = Leaderboard::new();
    for path in BOARDS {
        let Some(file) = tree.json(path)? else { continue };
        let rows = file.get("validated").as_array();
        let mut seen = BTreeSet::new();
        for row in rows.ok_or_else(|| FileError::new(path, "it has no list \"validated\""))? {
            let system = row.get("system").as_str().map(crate::model::text::name);
            let system = system.filter(|system| seen.insert(system.clone()));
            let system =
                system.ok_or_else(|| FileError::new(path, "a system is unnamed or repeated"))?;
            for (event, cell) in row.get("per_event").as_object().into_iter().flatten() {
                let figure = |at: usize| Some(Figure::new(cell.as_array()?.get(at)?.as_f64()?, 1));
                let bad = || {
                    FileError::new(
                        path,
                        format!("a cell of {} is not two numbers", excerpt(&system, 60)),
                    )
                };
                let figures = figure(0).zip(figure(1)).ok_or_else(bad)?;
                board.entry(event.clone()).or_default().insert((*system).into(), figures.into());
            }
        }
        break;
    }
    Ok(board)
}

fn question(id: String, item: &Value, cutoff: Date, models: &[Name]) -> Result<Question, String> {
    let whole = |name: &str| {
        let days = item.get(name).as_f64().filter(|x| x.fract() == 0.0 && x.abs() < 1e5);
        days.map(|days| days as i64).ok_or(format!("\"{name}\" is not a number of days"))
    };
    let truth = item.get("gt");
    let (window, day, answer) = match (id.starts_with("cal"), truth.as_f64(), date(truth)) {
        (true, Some(y @ (0.0 | 1.0)), _) => {
            (Some(whole("wd")?), whole("dfc")?, Answer::Binary(y == 1.0))
        }
        (false, _, Some(date)) => (None, date.since(cutoff), Answer::Date(date)),
        _ => return Err("\"gt\" is not an outcome".into()),
    };
    if window.is_some_and(|window| window <= 0) {
        return Err("\"wd\" is not above 0".into());
    }
    let mut forecasts = BTreeMap::new();
    for given in item.get("r").as_array().ok_or("it has no list of answers")? {
        let Some([index, value, ..]) = given.as_array() else {
            return Err("an answer is not a model's index and a value".into());
        };
        let index = index.as_f64().filter(|index| index.fract() == 0.0 && *index >= 0.0);
        let model =
            index.and_then(|at| models.get(at as usize)).ok_or("an answer is by no model")?;
        let p = value.as_f64().filter(|p| (0.0..=1.0).contains(p)).and_then(Number::new);
        let forecast = match window {
            Some(_) => p.map(Forecast::Probability),
            None => date(value).map(Forecast::Date),
        };
        if forecasts.insert(model.clone(), forecast).is_some() {
            return Err(format!("{} answers twice", excerpt(model, 60)));
        }
    }
    let labels = [("difficulty", "diff"), ("topic", "dim"), ("type", "qt")];
    let labels =
        labels.map(|(tag, key)| Some((tag.to_owned(), item.get(key).as_str()?.to_owned())));
    let text = item.get("q").as_str().or(item.get("desc").as_str()).unwrap_or_default().into();
    Ok(Question {
        id,
        text,
        window,
        day,
        answer,
        tags: labels.into_iter().flatten().collect(),
        forecasts,
    })
}

fn date(value: &Value) -> Option<Date> {
    value.as_str()?.parse().ok()
}
