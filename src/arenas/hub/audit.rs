//! A forecast hub: each task and type of output is a question, scored on its first release.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::arenas::unsigned::{Arena, board, compare_cell, unreadable};
use crate::{
    arenas::{
        FileError, Tree,
        hub::{
            Config, OUTPUT, Task, output,
            published::{self, Published},
            truth::Truth,
        },
    },
    board::{Name, Pool, Style, Weight, relative},
    evidence::{Case, Code, Entry, Role},
    grade::scored::{Cell, Digits},
    inquiry::Report,
    model::{Date, Forecast, Shape, text::count},
    score::{Rule, hub::Output},
};

const STYLE: Style = Style::Hub(Output::Quantile);
const MAX_ROWS: usize = 16_000_000;
const MAX_FORECASTS: usize = 700_000;
const MAX_QUESTIONS: usize = 100_000;

/// For each question, each model's forecast; `None` where it is void.
type Forecasts = BTreeMap<(Task, Output), BTreeMap<Name, Option<Forecast>>>;

pub(crate) fn audit(tree: &Tree, report: &mut Report) -> Result<Arena, FileError> {
    let config = Config::read(tree)?;
    let (forecasts, mut errors) = read(tree, &config, report)?;
    let numeric = forecasts
        .iter()
        .filter(|(key, given)| key.1 != Output::Pmf && given.values().any(Option::is_some));
    let (truth, more) =
        Truth::read(tree, &config, &numeric.map(|(key, _)| config.target(&key.0)).collect());
    errors.extend(more);
    let doubt = unreadable(errors, &mut report.findings);
    let models: BTreeSet<Name> = forecasts.values().flat_map(BTreeMap::keys).cloned().collect();
    let baseline = relative::baseline(models.iter());
    let question = |((task, output), given): ((Task, Output), BTreeMap<Name, Option<Forecast>>)| {
        let mut case = case(&config, &task, output, &truth);
        case.reference = baseline.and_then(|name| given.get(name)?.clone());
        case.entries =
            given.into_iter().map(|(name, f)| Entry::new(name, Role::Entrant, f)).collect();
        case.score();
        (task, case)
    };
    let cases: Vec<(Task, Case)> = forecasts.into_iter().map(question).collect();
    let mut rows = Vec::new();
    for path in tree.paths(published::FOLDER) {
        match published::read(tree, path, &config) {
            Ok(more) => rows.extend(more.into_iter().map(|row| (path, row))),
            Err(error) => _ = unreadable([error], &mut report.findings),
        }
    }
    compare(&rows, &cases, &truth, doubt, report);
    let revised = cases.iter().filter(|(_, case)| case.revised.is_some()).count();
    if revised > 0 {
        let message = format!(
            "the truth of {} was revised; see `board --revised`",
            count(revised, "question")
        );
        report.findings.add(Code::AnswerRevised.note(message));
    }
    report.count(
        ["question without truth", "questions without truth"],
        cases.iter().filter(|c| c.1.answer.is_none()).count() as u64,
    );
    report.trust("that the oldest value in target-data is the first release");
    Ok(Arena {
        title: "A hubverse hub",
        style: STYLE,
        cases: cases.into_iter().map(|c| c.1).collect(),
    })
}

fn read(
    tree: &Tree,
    config: &Config,
    report: &mut Report,
) -> Result<(Forecasts, Vec<FileError>), FileError> {
    let (mut forecasts, mut errors, mut rows, mut total) = (Forecasts::new(), Vec::new(), 0, 0);
    let paths = output::paths(tree)?;
    let progress = crate::progress::bar(paths.len() as u64, "files");
    // A few at a time, so that the limits stop a huge hub before it fills the memory.
    for paths in paths.chunks(4) {
        let read = paths.par_iter().map(|(_, path)| output::read(tree, path, config));
        for (&(model, path), submission) in paths.iter().zip(read.collect::<Vec<_>>()) {
            progress.inc(1);
            let Ok(submission) = submission.map_err(|error| errors.push(error)) else { continue };
            report.count(
                ["cdf row, which has no score", "cdf rows, which have no score"],
                submission.unscored as u64,
            );
            (rows, total) = (rows + submission.rows, total + submission.forecasts.len());
            let name = Name::from(model);
            for (task, output, forecast) in submission.forecasts {
                let id = id(&task, output);
                let given = forecasts.entry((task, output)).or_default();
                let again =
                    given.contains_key(&name).then(|| "another file has this forecast too".into());
                let forecast = again.map_or(forecast, Err).map_err(|why| {
                    report
                        .findings
                        .add(Code::ForecastVoid.note(format!("{path}: {why}")).on(&id).by(model))
                });
                given.insert(name.clone(), forecast.ok());
            }
            if rows > MAX_ROWS || total > MAX_FORECASTS || forecasts.len() > MAX_QUESTIONS {
                let limits =
                    format!("{MAX_ROWS} rows, {MAX_FORECASTS} forecasts or {MAX_QUESTIONS} tasks");
                return Err(FileError::new(
                    OUTPUT,
                    format!("it has more than {limits}; check out fewer rounds"),
                ));
            }
        }
    }
    Ok((forecasts, errors))
}

fn case(config: &Config, task: &Task, output: Output, truth: &Truth) -> Case {
    let vintages = truth.of(task, output == Output::Pmf);
    let [first, last] = [vintages.first(), vintages.last()].map(|v| v.map(|v| v.value.clone()));
    let tags = config.ids.iter().map(|id| id.name.clone()).zip(task.iter().cloned());
    let mut tags: BTreeMap<_, _> = tags.filter(|(_, value)| !value.is_empty()).collect();
    let text =
        tags.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ");
    tags.insert("output_type".into(), output.name().into());
    let pool =
        Pool { axis: output.name().into(), event: config.target(task).into(), ..Pool::default() };
    let ends = config.value(task, "target_end_date").and_then(|day| day.parse::<Date>().ok());
    Case {
        text,
        tags,
        release: ends.map(Date::start),
        // A negative horizon is a week that was over when the forecast was made.
        in_season: !config.value(task, "horizon").is_some_and(|horizon| horizon.starts_with('-')),
        rule: Some(Rule::Hub(output)),
        weight: Weight { pool, ..Weight::default() },
        revised: last.filter(|last| first.as_ref() != Some(last)),
        answer: first,
        ..Case::new(id(task, output), "", Shape::Number)
    }
}

fn id(task: &Task, output: Output) -> String {
    let values = task.iter().map(String::as_str).filter(|value| !value.is_empty());
    values.chain([output.name()]).collect::<Vec<_>>().join("/")
}

/// Holds published means against the oracle output. A table does not say which vintage it was
/// scored on, so a row fails only if rows that match show each of its truths to be the one used.
fn compare(
    rows: &[(&str, Published)],
    cases: &[(Task, Case)],
    truth: &Truth,
    doubt: Option<&str>,
    report: &mut Report,
) {
    let mut by_model = BTreeMap::<&str, Vec<(&Task, &Case, &Entry)>>::new();
    for (task, case) in
        cases.iter().filter(|(_, c)| c.in_season && c.rule == Some(Rule::Hub(Output::Quantile)))
    {
        case.entries
            .iter()
            .for_each(|e| by_model.entry(&e.entrant).or_default().push((task, case, e)));
    }
    let (mut confirmed, mut disputed) = (BTreeSet::new(), Vec::new());
    let places: Vec<String> = rows
        .iter()
        .map(|(path, row)| format!("{path}, {}", id(&row.tasks, Output::Quantile)))
        .collect();
    for ((_, row), place) in rows.iter().zip(&places) {
        let within = |task: &Task| row.tasks.iter().zip(task).all(|(a, b)| a.is_empty() || a == b);
        let own =
            by_model.get(row.model.as_str()).into_iter().flatten().filter(|own| within(own.0));
        let rescored = own.map(|&(task, case, entry)| {
            let oracle = truth.of(task, false).into_iter().rfind(|vintage| vintage.oracle);
            let answer =
                oracle.map(|v| v.value.clone()).or(case.revised.clone()).or(case.answer.clone());
            let entries = vec![entry.clone()];
            let (rule, weight) = (case.rule, case.weight.clone());
            let mut case =
                Case { answer, entries, rule, weight, ..Case::new(&case.id, "", Shape::Number) };
            case.score();
            case
        });
        let own: Vec<Case> = rescored.collect();
        let derived = board(STYLE, &own);
        let cell = |&(column, published)| {
            let derived = derived.value(&row.model, column).unwrap_or(f64::NAN);
            Cell { place, entrant: &row.model, column, published, derived, digits: Digits::Full }
        };
        let (right, wrong): (Vec<Cell>, Vec<Cell>) =
            row.cells.iter().map(cell).partition(Cell::agrees);
        let whole = row.count == Some(own.len() as f64) && derived.questions == own.len() as u64;
        let ids: Vec<String> = own.into_iter().map(|case| case.id).collect();
        if derived.questions == 0 {
            let message = format!("{place}: its forecasts or their truth are not here");
            report.findings.add(Code::AnswersMissing.unproven(message).by(&row.model));
            continue;
        }
        right.iter().for_each(|cell| compare_cell(cell, None, report));
        if right.iter().any(|cell| cell.column == "wis") {
            confirmed.extend(ids.iter().cloned());
        }
        let matched = wrong.is_empty() && !right.is_empty();
        report.count(["published row matched", "published rows matched"], matched.into());
        disputed.push((wrong, ids, whole));
    }
    for (cells, ids, whole) in disputed {
        let sure = ids.iter().all(|id| confirmed.contains(id));
        let doubt = doubt
            .or((!whole).then_some("not all of its forecasts and truths are here and valid"))
            .or((!sure).then_some("nothing shows that it was scored on this vintage of the truth"));
        cells.iter().for_each(|cell| compare_cell(cell, doubt, report));
    }
    if !rows.is_empty() {
        report.trust("the published relative skills, which rest on every model of the hub");
    }
}
