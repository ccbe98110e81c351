//! The board in each of its views.

use askama::Template;
use rayon::prelude::*;

use super::{
    Budget, Html, Prose,
    links::Context,
    prose,
    standings::{MAX_ROWS, table, terms},
    table::Table,
    trends,
};
use crate::{
    analysis::view::{Scope, Selection, View, WhatIf},
    audit::{Kind, Report},
    board::{Board, Name, TeamError},
    evidence::Case,
    model::{
        Grade, Time, Verdict,
        text::{count, excerpt},
    },
    report::board::{about as about_board, cautions},
};

/// A caution names the view of common questions as the command line does, and a page has a tab for it.
const COMMON_FLAG: &str = "`--view common`";
const COMMON_TAB: &str = "\"Common questions\"";

type Ranked<'a> = Result<(Board, Selection<'a>), TeamError>;

#[derive(Template)]
#[template(path = "boards.html")]
pub(super) struct Boards {
    /// The season's own.
    pub(super) main: Option<Board>,
    verdict: Verdict,
    pub(super) panels: Vec<Html>,
    /// The views that change nothing.
    same: Vec<&'static str>,
    left_out: usize,
    pub(super) charts: trends::Charts,
}

/// One way to choose a board's questions and entrants.
struct Choice {
    id: String,
    name: String,
    about: String,
    /// Why nobody is ranked in it, if so.
    if_empty: &'static str,
}

#[derive(Template)]
#[template(path = "board.html")]
struct Panel {
    choice: Choice,
    counted: String,
    notes: Vec<Prose>,
    /// `None` if no question counts.
    table: Option<Table>,
    /// Each term in the table, with its meaning.
    terms: Vec<(String, &'static str)>,
    more_rows: usize,
}

pub(super) fn of(
    context: Context,
    as_of: Option<Time>,
    budget: &mut Budget,
) -> askama::Result<Boards> {
    let report = context.report;
    let mut boards = Boards {
        main: None,
        verdict: report.verdict(),
        panels: Vec::new(),
        same: Vec::new(),
        left_out: 0,
        charts: trends::Charts::default(),
    };
    let Some((season, earlier)) = report.seasons.split_last() else { return Ok(boards) };
    let base = View { as_of, ..View::default() };
    let main = report.board(&base);
    let charts = || match &main {
        Ok((board, selection)) => {
            budget.within(budget.free() / 2, |budget| trends::of(context, board, selection, budget))
        }
        Err(_) => Ok(trends::Charts::default()),
    };
    let views = views(report, &base);
    let others = || views.par_iter().map(|(.., view)| if_different(report, view, &main)).collect();
    let (charts, others): (_, Vec<Option<Ranked>>) = rayon::join(charts, others);
    boards.charts = charts?;
    let if_empty = match report.questions.scored {
        0 => "No question has been scored yet.",
        _ => "No scored question counts under this season's rules.",
    };
    let own = match report.kind {
        _ if report.is_personal() => {
            Choice::new("All", "Each scored or overdue forecast", if_empty)
        }
        Kind::Arena => Choice::new("Season", "The main board", if_empty),
        _ => Choice::new("Season", "By the season's own rules", if_empty),
    };
    let mut panels = vec![Panel::new(context, own, &main, None)];
    for ((name, about, if_empty, view), ranked) in views.into_iter().zip(others) {
        let Some(ranked) = ranked else {
            boards.same.push(name);
            continue;
        };
        let before = main.as_ref().ok().filter(|_| view.scope == Scope::Season);
        let choice = Choice::new(name, about, if_empty);
        panels.push(Panel::new(context, choice, &ranked, before.map(|(board, _)| board)));
    }
    for (number, season) in earlier.iter().enumerate().rev() {
        let mut alone = Report::new(report.kind, &report.policy, report.as_of);
        alone.seasons.push(season.clone());
        alone.entrants.clone_from(&report.entrants);
        alone.cases.extend(report.cases.iter().filter(|case| case.season == season.id).cloned());
        let choice = Choice {
            id: format!("view-season-{}", number + 1),
            name: excerpt(&season.id, 40),
            about: format!("An earlier season, {}", excerpt(&season.title, 120)),
            if_empty: "None of its questions was scored.",
        };
        panels.push(Panel::new(context, choice, &alone.board(&base), None));
    }
    if !earlier.is_empty() {
        panels[0].choice.about = format!("{}, by its own rules", excerpt(&season.title, 120));
    }
    let wanted = panels.len();
    boards.panels = budget.fill(panels)?;
    boards.left_out = wanted - boards.panels.len();
    boards.main = main.ok().map(|(board, _)| board);
    Ok(boards)
}

/// The board of a view, unless it has the figures of the `main` one.
fn if_different<'a>(report: &'a Report, view: &View, main: &Ranked) -> Option<Ranked<'a>> {
    let selection = match report.select(view) {
        Ok(selection) => selection,
        Err(why) => return Some(Err(why)),
    };
    let board = selection.board(&selection.heats);
    let is_same = main.as_ref().is_ok_and(|(main, _)| figures(main).eq(figures(&board)));
    (!is_same).then(|| Ok(report.with_leads(board, selection, view)))
}

fn figures(board: &Board) -> impl Iterator<Item = (&Name, &[Option<f64>])> {
    board.rows.iter().map(|row| (&row.entrant, &row.values[..]))
}

/// The other views, each with its name, what it counts, and why it may be empty. A "what if" is
/// left out where no question gives cause for it.
fn views(report: &Report, base: &View) -> Vec<(&'static str, &'static str, &'static str, View)> {
    let scoped = |scope| Some(View { scope, ..base.clone() });
    let what_if = |what_if, cause: fn(&Case) -> bool| {
        report.cases.iter().any(cause).then(|| View { what_if, ..base.clone() })
    };
    let none = WhatIf::default();
    [
        (
            "All history",
            "Every question and every active entrant",
            "Nobody who is still active has a score.",
            scoped(Scope::All),
        ),
        (
            "Common questions",
            "Only the questions that every row answered",
            "There is no question that every row answered.",
            scoped(Scope::Common),
        ),
        (
            "Only proven timely",
            "If only forecasts that are proven to predate their answer counted",
            "No scored forecast has that proof, which takes a Bitcoin timestamp and block headers \
             that the auditor trusts.",
            what_if(WhatIf { only_timely: true, ..none }, |case| {
                case.timely.is_some_and(|grade| grade != Grade::Proven)
            }),
        ),
        (
            "Revised answers",
            "If the newest revisions were scored instead of the first releases",
            "The newest revisions answer none of the questions.",
            what_if(WhatIf { revised: true, ..none }, |case| case.revised.is_some()),
        ),
        (
            "Annulled restored",
            "If the questions that the operator chose to annul were put back",
            "The evidence gives no answer to those questions.",
            what_if(WhatIf { restore_annulled: true, ..none }, |case| {
                case.annulled.as_ref().is_some_and(|annulled| annulled.discretionary)
            }),
        ),
    ]
    .into_iter()
    .filter_map(|(name, about, if_empty, view)| Some((name, about, if_empty, view?)))
    .collect()
}

impl Boards {
    fn has_rivals(&self) -> bool {
        self.main.as_ref().is_some_and(|board| board.rows.len() > 1)
    }
}

impl Choice {
    fn new(name: &str, about: &str, if_empty: &'static str) -> Self {
        let id = format!("view-{}", name.to_lowercase().replace(' ', "-"));
        Self { id, name: name.into(), about: about.into(), if_empty }
    }
}

impl Panel {
    fn new(context: Context, choice: Choice, ranked: &Ranked, before: Option<&Board>) -> Self {
        let counted = match ranked {
            Ok((board, Selection { unit: Some(unit), .. })) => {
                format!("{} on {} ({})", count(board.questions, "question"), unit.event, unit.axis)
            }
            Ok((board, _)) => count(board.questions, "question"),
            Err(why) => why.to_string(),
        };
        let notes = ranked.iter().flat_map(|(board, selection)| {
            [about_board(board, selection), cautions(board, selection)]
        });
        let board = ranked.iter().map(|(board, _)| board).find(|board| !board.rows.is_empty());
        Self {
            choice,
            counted: excerpt(&counted, 300),
            notes: notes
                .flatten()
                .map(|note| prose(&note.replace(COMMON_FLAG, COMMON_TAB)))
                .collect(),
            table: board.map(|board| table(context, board, before)),
            terms: board.map_or_else(Vec::new, |board| terms(context, board, before.is_some())),
            more_rows: board.map_or(0, |board| board.rows.len().saturating_sub(MAX_ROWS)),
        }
    }
}
