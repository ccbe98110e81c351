//! The board on other sets of questions: resampled, split, growing, or short of one.

use std::collections::BTreeMap;

use chrono::Datelike;

use super::{AnalysisError, Study};
use crate::{
    board::{
        Heat, Standing, Style, Tally,
        relative::{self, Rivals},
        resample,
    },
    model::Date,
    sheet::{Cell, Sheet},
};

const DRAWS: u64 = 10_000;

pub(super) fn stability(study: &Study, seed: u64) -> Sheet {
    let (board, count) = (&study.board, study.board.rows.len());
    let mut held = vec![vec![0u32; count]; count];
    let heats = &study.selection.heats;
    let draws = match board.relative {
        Some(_) => relative::resampled_ranks(board, heats, DRAWS, seed),
        None => resample::figures(board, heats, DRAWS, seed)
            .iter()
            .map(|figures| board.style.ranks(figures))
            .collect(),
    };
    for ranks in draws {
        held.iter_mut().zip(ranks).for_each(|(held, rank)| held[rank.saturating_sub(1)] += 1);
    }
    let mut sheet = Sheet::new(["entrant", "board_rank", "rank", "percent", "draws", "n"]);
    for (row, held) in board.rows.iter().zip(held) {
        for (rank, times) in (1usize..).zip(held).filter(|(_, times)| *times > 0) {
            sheet.rows.push(vec![
                Cell::text(&row.entrant),
                Cell::count(row.rank),
                Cell::count(rank),
                Cell::number(100.0 * f64::from(times) / DRAWS as f64, 2),
                Cell::count(DRAWS),
                Cell::count(board.questions),
            ]);
        }
    }
    sheet
}

/// An odd question out goes to the second half.
pub(super) fn halves(study: &Study) -> Result<Sheet, AnalysisError> {
    let (first, second) = study.selection.heats.split_at(days(study)?.len() / 2);
    let boards = [first, second].map(|half| study.selection.board(half));
    let (figure, places) = study.board.style.headline();
    let columns =
        ["first", "second"].map(|half| ["rank", figure, "n"].map(|c| format!("{half}_{c}")));
    let mut sheet = Sheet::new(["entrant".into()].into_iter().chain(columns.concat()));
    for name in study.names() {
        let halves = boards.iter().flat_map(|board| cells(board.row(name), places));
        sheet.rows.push([Cell::text(name)].into_iter().chain(halves).collect());
    }
    Ok(sheet)
}

/// The board of all questions so far, on each day or Sunday (UTC) by which it has gained one.
pub(super) fn over_time(study: &Study, weekly: bool) -> Result<Sheet, AnalysisError> {
    let sunday = |day: Date| day.plus(6 - i64::from(day.0.weekday().num_days_from_monday()));
    let days = days(study)?.into_iter().map(|day| if weekly { sunday(day) } else { day });
    let dated: Vec<(Date, &Heat)> = days.zip(&study.selection.heats).collect();
    let (mut tally, (figure, places)) =
        (Tally::new(study.board.style), study.board.style.headline());
    let mut sheet = Sheet::new(["date", "entrant", "rank", figure, "n"]);
    let mut rivals = study.board.relative.as_ref().map(|_| Rivals::on(&study.board));
    for period in dated.chunk_by(|a, b| a.0 == b.0) {
        period.iter().for_each(|(_, heat)| tally.add(heat));
        let mut board = tally.board();
        if let Some(rivals) = &mut rivals {
            period.iter().for_each(|(_, heat)| rivals.add(heat));
            rivals.rank(&mut board, None);
        }
        for row in board.rows {
            let head = [Cell::text(period[0].0), Cell::text(&row.entrant)];
            sheet.rows.push(head.into_iter().chain(cells(Some(&row), places)).collect());
        }
    }
    Ok(sheet)
}

/// Questions without the tag make a group whose value is empty.
pub(super) fn breakdown(study: &Study, tag: &str) -> Sheet {
    let mut groups = BTreeMap::<&str, Vec<&Heat>>::new();
    for (case, heat) in study.selection.cases.iter().zip(&study.selection.heats) {
        groups.entry(case.tag(tag).unwrap_or_default()).or_default().push(heat);
    }
    let mut groups = Vec::from_iter(groups);
    // Horizon 7 comes before horizon 14. Text keeps its order.
    let number = |value: &str| value.parse().unwrap_or(f64::INFINITY);
    groups.sort_by(|a, b| number(a.0).total_cmp(&number(b.0)));
    let columns = study.board.columns.iter().map(|column| match column.name.as_str() {
        "answered" => "n",
        name => name,
    });
    let columns: Vec<&str> = ["entrant", "rank"].into_iter().chain(columns).collect();
    let mut sheet =
        Sheet::new([if columns.contains(&tag) { "tag" } else { tag }].iter().chain(&columns));
    for (value, heats) in groups {
        let board = study.selection.board(heats.iter().copied());
        for row in &board.rows {
            let values = row.values.iter().zip(&board.columns);
            let values = values.map(|(value, column)| Cell::number(*value, column.places));
            let head = [Cell::text(value), Cell::text(&row.entrant), Cell::count(row.rank)];
            sheet.rows.push(head.into_iter().chain(values).collect());
        }
    }
    sheet
}

/// For the figure that ranks and, on a pairwise board, for skill, which one miss can swamp.
pub(super) fn influence(study: &Study) -> Sheet {
    let (board, heats) = (&study.board, &study.selection.heats);
    let mut measures = vec![(board.style.headline(), vec![None; board.rows.len()])];
    for (question, figures) in resample::without_each(board, heats) {
        for ((most, row), without) in measures[0].1.iter_mut().zip(&board.rows).zip(figures) {
            Move { question, with: row.figure, without, count: row.answered }.keep_if_most(most);
        }
    }
    if board.style == Style::Pairwise {
        measures.push((("skill", 1), skill_moves(study)));
    }
    let mut sheet = Sheet::new(["entrant", "measure", "question", "with", "without", "n"]);
    for (row, name) in study.names().enumerate() {
        for ((measure, places), moves) in &measures {
            let Some(most) = moves[row] else { continue };
            sheet.rows.push(vec![
                Cell::text(name),
                Cell::text(measure),
                Cell::text(&study.selection.cases[most.question].id),
                Cell::number(most.with, *places),
                Cell::number(most.without, *places),
                Cell::count(most.count),
            ]);
        }
    }
    sheet
}

/// What leaving out one question does to a mean.
#[derive(Clone, Copy)]
struct Move {
    question: usize,
    with: f64,
    without: f64,
    count: u64,
}

impl Move {
    fn keep_if_most(self, most: &mut Option<Self>) {
        let size = |change: Self| (change.with - change.without).abs();
        if size(self).is_finite() && most.is_none_or(|most| size(self) > size(most)) {
            *most = Some(self);
        }
    }
}

fn skill_moves(study: &Study) -> Vec<Option<Move>> {
    let mut skills = vec![Vec::new(); study.board.rows.len()];
    let questions = study.selection.heats.iter().zip(&study.rows).enumerate();
    for (question, (heat, rows)) in questions.filter(|(_, (heat, _))| heat.scores.len() > 1) {
        for (row, skill) in heat.scores.iter().zip(rows).filter_map(|(s, row)| row.zip(s.skill)) {
            skills[row].push((question, 100.0 * skill));
        }
    }
    let most = |skills: Vec<(usize, f64)>| {
        let (total, count) = (skills.iter().fold(0.0, |sum, s| sum + s.1), skills.len() as u64);
        let mut most = None;
        for (question, skill) in skills {
            let (with, without) = (total / count as f64, (total - skill) / (count - 1) as f64);
            Move { question, with, without, count }.keep_if_most(&mut most);
        }
        most
    };
    skills.into_iter().map(most).collect()
}

/// The day on which each question counts. They are in order.
fn days(study: &Study) -> Result<Vec<Date>, AnalysisError> {
    let days = study.selection.cases.iter().map(|case| Some(case.counted_at()?.date()));
    let needs =
        "a date such as 2026-01-31 for each question; give --questions with a column resolved_on";
    days.collect::<Option<_>>().ok_or(AnalysisError::Needs(needs))
}

fn cells(row: Option<&Standing>, places: usize) -> [Cell; 3] {
    [
        row.map_or(Cell::Empty, |row| Cell::count(row.rank)),
        Cell::number(row.map(|row| row.figure), places),
        Cell::count(row.map_or(0, |row| row.answered)),
    ]
}
