//! Holding a hub's published scores against its files, on the tasks that they cover.

mod tables;
mod vintage;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use foldhash::HashMap;
use rayon::prelude::*;

use self::{
    tables::{ScoreRow, ScoreTable},
    vintage::Chosen,
};
use super::{
    config::{Config, Key},
    truth::{Truth, Vintage},
    wanted::Wanted,
    words::Word,
};
use crate::{
    arenas::{FileError, Tree, table},
    board::{Name, relative::Pairs},
    evidence::{Code, Finding},
    grade::{
        Findings,
        scored::{Cell, Digits, Figure},
    },
    inquiry::{ArenaOptions, Report},
    model::{Forecast, Shape, text::count},
    score::{Rule, hub::Output, mean},
    store::Folder,
};

pub(super) const FOLDER: &str = "published";
/// The relative skills, and the figures that they are of.
const RELATIVE: [&str; 2] = ["relative_skill", "relative_skill of ae_median"];
const RELATIVE_OF: [&str; 2] = ["wis", "ae_median"];

/// Each table, with the tasks that it may cover.
#[derive(Default)]
pub(super) struct Published(Vec<(ScoreTable, Wanted)>);

/// Each model's forecast for one question, by name. A void one is `None`.
pub(super) type Filed = Vec<(Name, Option<Forecast>)>;

/// What is known beside the forecasts.
pub(super) struct Evidence<'a> {
    pub(super) config: &'a Config,
    pub(super) truth: &'a Truth<'a>,
    pub(super) baseline: Option<&'a Name>,
    /// The models whose forecasts have changed since some deadline, and so perhaps since they were scored.
    pub(super) changed: &'a BTreeSet<Name>,
    /// Set when a file could not be read, so that a wrong figure is unproven instead of failed.
    pub(super) doubt: Option<&'a str>,
}

/// A question with quantile forecasts.
struct Task<'a> {
    key: &'a Key,
    forecasts: &'a Filed,
    /// The first value of its truth, and each that differs from the one before.
    changes: Vec<&'a Vintage>,
    newest: Option<&'a Vintage>,
}

/// A table's rows over the same tasks, and those tasks by their place among all.
struct Group<'a> {
    rows: Vec<&'a ScoreRow>,
    tasks: Vec<usize>,
}

/// One model's figures on one task.
type Figures = Vec<(&'static str, f64)>;

/// How far the rows whose WIS matches bear out each task's truth.
#[derive(Default)]
struct Confirmed {
    rows: u64,
    votes: HashMap<usize, usize>,
}

/// What became of one table.
#[derive(Default)]
struct Compared {
    findings: Findings,
    figures: u64,
    rows: u64,
}

impl Published {
    /// A table that the auditor named must be readable. One in the hub is reported if it is not.
    pub(super) fn read(
        tree: &Tree,
        config: &Config,
        options: &ArenaOptions,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, FileError> {
        let covers = &options.published_where;
        if let Some((name, ..)) = covers.tests().find(|(name, ..)| config.place(name).is_none()) {
            return Err(FileError::new(
                "--published-where",
                format!("the hub has no task id {name}"),
            ));
        }
        let mut tables = Vec::new();
        for path in tree.paths("published/") {
            match tree.present(path).and_then(|bytes| tables::read(path, bytes, config, covers)) {
                Ok(table) => tables.push(table),
                Err(error) => findings.push(Code::FileUnreadable.unproven(error.to_string())),
            }
        }
        for given in &options.published {
            let paths = tables_under(given)?;
            let read = paths.par_iter().map(|path| tables::read_given(path, config, covers));
            for (path, table) in paths.iter().zip(read.collect::<Result<Vec<_>, _>>()?) {
                findings.extend(table.is_none().then(|| {
                    Code::LossUnchecked.unproven(format!(
                        "{}: {} does not list its target or its evaluation set; say which tasks it \
                         covers with --published-where",
                        path.display(),
                        tables::OPTIONS
                    ))
                }));
                tables.extend(table);
            }
        }
        if tables.is_empty() && options.published.is_empty() && covers.tests().next().is_some() {
            return Err(FileError::new(
                "--published-where",
                "there are no published scores; give --published",
            ));
        }
        let with_tasks = |table: ScoreTable| {
            let wanted = Wanted::new(config, &table.covers);
            (table, wanted)
        };
        Ok(Self(tables.into_iter().map(with_tasks).collect()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn covers(&self, key: &Key) -> bool {
        key.output == Output::Quantile && self.0.iter().any(|(_, wanted)| wanted.admits(key))
    }

    pub(super) fn compare(
        &self,
        forecasts: &[(Key, Filed)],
        evidence: &Evidence,
        report: &mut Report,
    ) {
        let truth = evidence.truth;
        let tasks = forecasts.par_iter().map(|(key, forecasts)| {
            let mut changes = truth.vintages(key);
            changes.dedup_by(|later, earlier| truth.answer(later) == truth.answer(earlier));
            Task { key, forecasts, changes, newest: truth.answers(key).newest }
        });
        let tasks: Vec<Task> = tasks.collect();
        let progress = crate::progress::bar(self.0.len() as u64, "published tables");
        let compared =
            self.0.par_iter().map(|(table, wanted)| evidence.compare(table, wanted, &tasks));
        for compared in compared.inspect(|_| progress.inc(1)).collect::<Vec<_>>() {
            report.findings.absorb(compared.findings);
            report.count(
                ["published figure re-derived", "published figures re-derived"],
                compared.figures,
            );
            report.count(["published row matched", "published rows matched"], compared.rows);
        }
    }
}

fn tables_under(given: &Path) -> Result<Vec<PathBuf>, FileError> {
    let name = given.display().to_string();
    if !given.is_dir() {
        return Ok(vec![given.into()]);
    }
    let folder = Folder::open(given).map_err(|error| FileError::new(&name, error.cause))?;
    let paths = folder.walk("", 6).map_err(|error| FileError::new(&name, error))?;
    let tables: Vec<PathBuf> =
        paths.iter().filter(|path| table::is_table(path)).map(|path| given.join(path)).collect();
    if tables.is_empty() {
        Err(FileError::new(&name, "it holds no table of scores"))
    } else {
        Ok(tables)
    }
}

impl Evidence<'_> {
    fn compare(&self, table: &ScoreTable, wanted: &Wanted, tasks: &[Task]) -> Compared {
        let groups = self.groups(table, wanted, tasks);
        let own = |group: &Group, row: &ScoreRow| -> Vec<(&Task, &Forecast)> {
            let tasks = group.tasks.iter().map(|place| &tasks[*place]);
            tasks.filter_map(|task| Some((task, task.forecast(&row.model)?.as_ref()?))).collect()
        };
        let rows =
            groups.iter().flat_map(|group| group.rows.iter().map(|row| (*row, own(group, row))));
        let chosen = vintage::choose(self.truth, &rows.collect::<Vec<_>>());

        let mut compared = Compared::default();
        let mut confirmed = Confirmed::default();
        let mut disputed = Vec::new();
        let mut absent = BTreeMap::<&Name, usize>::new();
        let mut relative_misses = Vec::new();
        for group in &groups {
            let scores: Vec<Vec<(usize, Figures)>> =
                group.rows.iter().map(|row| self.scores(row, group, tasks, chosen)).collect();
            let skills = self.relative_skills(table, group, &scores);
            for (number, (row, scores)) in group.rows.iter().zip(&scores).enumerate() {
                if scores.is_empty() {
                    *absent.entry(&row.model).or_default() += 1;
                    continue;
                }
                let place = self.place(table, row);
                let mut wrong = Vec::new();
                let mut right = 0;
                for &(column, published) in &row.cells {
                    let relative = RELATIVE.iter().position(|name| *name == column);
                    let derived = relative
                        .map_or_else(|| mean_of(scores, column), |which| skills[which][number]);
                    let cell = cell(&place, row, (column, published), derived);
                    if cell.agrees() {
                        right += 1;
                        compared.findings.record(cell.grade(None));
                        if column == "wis" {
                            confirmed.add(scores);
                        }
                    } else if relative.is_some() {
                        relative_misses.push((place.clone(), *row, (column, published), derived));
                    } else {
                        wrong.push(((column, published), derived));
                    }
                }
                compared.figures += right;
                compared.rows += u64::from(wrong.is_empty() && right > 0);
                if !wrong.is_empty() {
                    let made = group
                        .tasks
                        .iter()
                        .filter(|task| tasks[**task].forecast(&row.model).is_some())
                        .count();
                    disputed.push((
                        *row,
                        place,
                        wrong,
                        made,
                        Vec::from_iter(scores.iter().map(|(task, _)| *task)),
                    ));
                }
            }
        }
        for (row, place, wrong, made, scored) in disputed {
            let doubt = self.doubt_about(row, made, &scored, &confirmed);
            for (figure, derived) in wrong {
                let is_percent = figure.0.starts_with("coverage") && figure.1.value > 1.0;
                let doubt = doubt.as_deref().or(is_percent.then_some("it seems to be in percent"));
                compared.findings.record(cell(&place, row, figure, derived).grade(doubt));
            }
        }
        if let Some((place, row, figure, derived)) = relative_misses.first() {
            let doubt = format!(
                "a relative skill rests on every model that the hub scored, and this is one of {} that differ",
                relative_misses.len()
            );
            compared.findings.record(cell(place, row, *figure, *derived).grade(Some(&doubt)));
        }
        for (model, rows) in absent {
            let message = format!(
                "{}: the forecasts or the truth of {} are not here",
                table.name,
                count(rows, "row")
            );
            compared.findings.add(Code::AnswersMissing.unproven(message).by(model));
        }
        compared.findings.add(vintage_note(table, chosen, confirmed.rows));
        compared
    }

    /// Gathers the rows that name the same tasks, and finds those tasks.
    fn groups<'t>(&self, table: &'t ScoreTable, wanted: &Wanted, tasks: &[Task]) -> Vec<Group<'t>> {
        let config = self.config;
        let mut groups = indexmap::IndexMap::<&[Word], Group>::new();
        for row in &table.rows {
            groups
                .entry(&row.tasks)
                .or_insert_with(|| Group { rows: Vec::new(), tasks: Vec::new() })
                .rows
                .push(row);
        }
        let shapes: BTreeSet<Vec<bool>> = groups
            .keys()
            .map(|named| named.iter().map(|value| *value != Word::NONE).collect())
            .collect();
        // Unless a table names its horizons, it is taken to leave out those that look back.
        let names_horizons = |shape: &[bool]| {
            config
                .horizon_id
                .is_some_and(|place| shape[place] || table.covers.is_about(&config.ids[place].name))
        };
        let mut covered: Vec<usize> =
            (0..tasks.len()).filter(|place| wanted.admits(tasks[*place].key)).collect();
        if let Some((round, last)) = config.round_id.zip(table.last_rounds) {
            let of = |place: &usize| config.words.text(tasks[*place].key.task[round]);
            let rounds: BTreeSet<_> = covered.iter().map(of).collect();
            let first = rounds.iter().rev().take(last).next_back();
            covered.retain(|place| first.is_some_and(|first| of(place) >= *first));
        }
        for shape in &shapes {
            for &place in &covered {
                let task = &tasks[place].key.task;
                let named = task
                    .iter()
                    .zip(shape)
                    .map(|(value, is_named)| if *is_named { *value } else { Word::NONE });
                if let Some(group) = groups.get_mut(&named.collect::<Vec<_>>()[..])
                    && (names_horizons(shape) || config.looks_ahead(task))
                    && group.tasks.last() != Some(&place)
                {
                    group.tasks.push(place);
                }
            }
        }
        groups.into_values().map(|group| self.on_one_target(group, tasks)).collect()
    }

    /// No mean is over two targets. A table that names none is taken to be about the commonest.
    fn on_one_target<'t>(&self, mut group: Group<'t>, tasks: &[Task]) -> Group<'t> {
        let target = |place: &usize| self.config.target(&tasks[*place].key.task);
        let mut sizes = HashMap::<Word, usize>::default();
        group.tasks.iter().for_each(|place| {
            *sizes.entry(target(place)).or_default() += tasks[*place].forecasts.len()
        });
        let commonest =
            sizes.into_iter().max_by_key(|(target, size)| (*size, self.config.words.text(*target)));
        group
            .tasks
            .retain(|place| commonest.is_some_and(|(commonest, _)| target(place) == commonest));
        group
    }

    fn scores(
        &self,
        row: &ScoreRow,
        group: &Group,
        tasks: &[Task],
        chosen: Chosen,
    ) -> Vec<(usize, Figures)> {
        let rule = Rule::Hub(Output::Quantile);
        let score = |&place: &usize| {
            let forecast = tasks[place].forecast(&row.model)?.as_ref()?;
            let answer = self.truth.answer(chosen.of(&tasks[place])?)?;
            let mut figures = rule.extras(forecast, &answer);
            figures.push(("wis", rule.loss(&Shape::Number, forecast, &answer)?));
            Some((place, figures))
        };
        group.tasks.iter().filter_map(score).collect()
    }

    /// For each of [`RELATIVE`], that of each row among the group's rows.
    fn relative_skills(
        &self,
        table: &ScoreTable,
        group: &Group,
        scores: &[Vec<(usize, Figures)>],
    ) -> [Vec<f64>; 2] {
        let is_published =
            group.rows.iter().flat_map(|row| &row.cells).any(|(name, _)| RELATIVE.contains(name));
        let baseline = table.baseline.as_ref().or(self.baseline);
        RELATIVE_OF.map(|figure| {
            if !is_published || group.rows.len() > crate::arenas::MAX_ENTRANTS {
                return vec![f64::NAN; group.rows.len()];
            }
            let mut by_task = BTreeMap::<usize, Vec<(usize, f64)>>::new();
            for (row, (task, figures)) in scores
                .iter()
                .enumerate()
                .flat_map(|(row, own)| own.iter().map(move |score| (row, score)))
            {
                by_task
                    .entry(*task)
                    .or_default()
                    .extend(value_of(figures, figure).map(|loss| (row, loss)));
            }
            let mut pairs = Pairs::new(group.rows.len());
            by_task.values().for_each(|losses| pairs.add(losses));
            let skills = pairs.plain_skills();
            let scale = group
                .rows
                .iter()
                .position(|row| Some(&row.model) == baseline)
                .map_or(f64::NAN, |row| skills[row]);
            skills.into_iter().map(|skill| skill / scale).collect()
        })
    }

    /// Why a figure that differs is no accusation, if it is none. The model made `made` forecasts.
    fn doubt_about(
        &self,
        row: &ScoreRow,
        made: usize,
        scored: &[usize],
        confirmed: &Confirmed,
    ) -> Option<String> {
        let doubt = match row.count {
            Some(published) if published != made as f64 => {
                let here = count(made, "forecast");
                let advice = if published < made as f64 {
                    " (--published-where says which tasks a table covers)"
                } else {
                    ""
                };
                return Some(format!(
                    "it is published with n={published}, and the hub has {here} there{advice}"
                ));
            }
            None => "the table does not say how many forecasts it is over",
            _ if scored.len() != made => "not all of its forecasts are valid and have a truth",
            _ if self.changed.contains(&row.model) => {
                "some of the model's forecasts were changed after their deadline"
            }
            _ if !scored.iter().all(|task| confirmed.has(*task)) => {
                "nothing shows that it was scored on this vintage of the truth"
            }
            _ => self.doubt?,
        };
        Some(doubt.into())
    }

    fn place(&self, table: &ScoreTable, row: &ScoreRow) -> String {
        format!("{}, {}", table.name, self.config.id(&row.tasks, Output::Quantile))
    }
}

impl Confirmed {
    /// In one mean, two revisions can cancel out. So it takes two means, or a row for the one task.
    const ENOUGH: usize = 2;

    fn add(&mut self, scores: &[(usize, Figures)]) {
        self.rows += 1;
        for (task, _) in scores {
            *self.votes.entry(*task).or_default() +=
                if scores.len() == 1 { Self::ENOUGH } else { 1 };
        }
    }

    fn has(&self, task: usize) -> bool {
        self.votes.get(&task).is_some_and(|votes| *votes >= Self::ENOUGH)
    }
}

impl Task<'_> {
    fn forecast(&self, model: &Name) -> Option<&Option<Forecast>> {
        let place = self.forecasts.binary_search_by(|(own, _)| own.cmp(model)).ok()?;
        Some(&self.forecasts[place].1)
    }
}

fn cell<'a>(
    place: &'a str,
    row: &'a ScoreRow,
    (column, published): (&'a str, Figure),
    derived: f64,
) -> Cell<'a> {
    Cell { place, entrant: &row.model, column, published, derived, digits: Digits::Full }
}

fn value_of(figures: &Figures, name: &str) -> Option<f64> {
    figures.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}

fn mean_of(scores: &[(usize, Figures)], name: &str) -> f64 {
    mean(scores.iter().filter_map(|(_, figures)| value_of(figures, name)))
}

fn vintage_note(table: &ScoreTable, chosen: Chosen, matched: u64) -> Finding {
    let truth = match chosen {
        _ if matched == 0 => "any vintage of the truth".into(),
        Chosen::Newest => "the newest truth".into(),
        Chosen::First => "the first releases".into(),
        Chosen::AsOf(time) => format!("the truth as it stood on {}", time.date()),
    };
    Code::VintageMatched.note(format!(
        "{}: the WIS of {matched} of {} matches {truth}",
        table.name,
        count(table.rows.len(), "row")
    ))
}
