//! The report as one page that loads nothing. What a site gives a page to, it lists and opens.

use std::cmp::Reverse;

use askama::Template;

use super::{
    Budget, Html, Inline, SCRIPT, STYLE, archive, boards,
    catalog::Catalog,
    entrants, findings, forecasts, glossary,
    links::{Context, Form, Listed},
    overview::{self, Claims, Verdict},
    questions,
};
use crate::{
    audit::Report,
    model::{
        Grade,
        text::{count, excerpt, one_line},
    },
};

/// Bytes for all that grows with a season. The rest of the page keeps the whole under 10 MB.
const BYTES: usize = 9_400_000;
/// More lines than these would leave no room for any detail.
const MAX_QUESTIONS: usize = 2_500;
const MAX_ENTRANTS: usize = 300;
/// The newest questions of an entrant that are shown.
const MAX_TURNS: usize = 400;

#[derive(Template)]
#[template(path = "one_file.html")]
struct Page<'a> {
    report: &'a Report,
    title: String,
    verdict: Verdict<'a>,
    claims: Claims<'a>,
    boards: boards::Boards,
    findings: findings::Findings,
    entrants: Vec<Html>,
    all_entrants: usize,
    questions: Questions,
    /// The plots and the steps of the timelines are explained once.
    key: String,
    terms: Vec<(&'static str, &'static str)>,
    sources: Vec<Html>,
    holdings: Html,
    style: Inline,
    script: Inline,
}

struct Questions {
    lines: Vec<Html>,
    detailed: usize,
}

/// A line of a list, which opens to its detail.
#[derive(Template)]
#[template(path = "opening.html")]
struct Opening<'a, T: Template> {
    id: String,
    name: String,
    words: &'a str,
    /// Each with its class.
    tags: Vec<(String, String)>,
    state: String,
    is_open: bool,
    detail: Option<T>,
}

/// The page for a report made with `Keep::Forecasts`. `command` is shown as the way to reproduce it.
pub(crate) fn render(report: &Report, command: &str) -> askama::Result<String> {
    let catalog = Catalog::new(report);
    let cases = gravest_then_newest(report, &catalog);
    let listed = Listed {
        cases: cases.iter().copied().collect(),
        entrants: catalog.entrants.keys().take(MAX_ENTRANTS).cloned().collect(),
    };
    let context = Context { report, catalog: &catalog, form: Form::OneFile(&listed) };
    let mut budget = Budget::new(BYTES);
    let boards =
        budget.within(1_000_000, |budget| boards::of(context, Some(report.as_of), budget))?;
    Page {
        report,
        title: overview::title(report),
        verdict: Verdict::new(context, boards.main.as_ref()),
        claims: Claims::new(report, command),
        findings: budget.within(1_200_000, |budget| findings::of(context, budget))?,
        holdings: budget.within(500_000, |budget| archive::holdings(context, budget))?,
        sources: budget.within(800_000, |budget| list_sources(context, budget))?,
        entrants: budget.within(1_500_000, |budget| list_entrants(context, &boards, budget))?,
        all_entrants: catalog.entrants.len(),
        questions: list_questions(context, &cases, &mut budget)?,
        key: forecasts::key(&report.cases),
        terms: glossary::steps(&report.cases),
        boards,
        style: Inline::new(STYLE),
        script: Inline::new(SCRIPT),
    }
    .render()
}

/// The places of the cases that the page lists.
fn gravest_then_newest(report: &Report, catalog: &Catalog) -> Vec<usize> {
    let mut cases: Vec<usize> = (0..report.cases.len()).rev().collect();
    cases.sort_by_cached_key(|case| catalog.flag(report, *case).unwrap_or(Grade::Proven));
    cases.truncate(MAX_QUESTIONS);
    cases
}

/// Every listed question gets a line, and then as many as fit get their detail.
fn list_questions(
    context: Context,
    places: &[usize],
    budget: &mut Budget,
) -> askama::Result<Questions> {
    let line = |place: usize, detail| {
        let case = &context.report.cases[place];
        Opening {
            id: format!("q-{}", context.catalog.questions[place].stem),
            name: questions::title(case, 110),
            words: if case.text.is_empty() || case.text == case.id { "" } else { &case.id },
            tags: questions::tags(context, place),
            state: questions::state(case, context.report.as_of),
            is_open: false,
            detail,
        }
    };
    let mut lines = budget.fill(places.iter().map(|place| line(*place, None)))?;
    let mut detailed = 0;
    for (place, short) in places.iter().zip(&mut lines) {
        let detail = questions::Detail::new(context, *place, forecasts::MAX_ENTRIES);
        if !budget.swap(short, &line(*place, Some(detail)))? {
            break;
        }
        detailed += 1;
    }
    let mut placed: Vec<_> =
        places.iter().map(|at| &context.report.cases[*at]).zip(lines).collect();
    placed.sort_by_key(|(case, _)| (Reverse(case.counted_at()), &case.id));
    Ok(Questions { lines: placed.into_iter().map(|(_, line)| line).collect(), detailed })
}

/// The entrants share the bytes evenly.
fn list_entrants(
    context: Context,
    boards: &boards::Boards,
    budget: &mut Budget,
) -> askama::Result<Vec<Html>> {
    let all = &context.catalog.entrants;
    let share = budget.free() / all.len().clamp(1, MAX_ENTRANTS);
    let lines = all.iter().take(MAX_ENTRANTS).map(|(name, entrant)| {
        let line = |most: usize| {
            let turns = entrant.turns.len().saturating_sub(most)..entrant.turns.len();
            let detail =
                entrants::Detail::new(context, (name, entrant), boards.main.as_ref(), turns);
            Opening {
                id: format!("e-{}", entrant.stem),
                name: context.label(name),
                words: context.full_name(name).unwrap_or_default(),
                tags: Vec::new(),
                state: entrants::tally(context, entrant),
                is_open: false,
                detail: Some(detail),
            }
        };
        budget.within(share, |budget| budget.fit_rows(MAX_TURNS.min(entrant.turns.len()), line))
    });
    lines.collect()
}

fn list_sources(context: Context, budget: &mut Budget) -> askama::Result<Vec<Html>> {
    let sources = context.report.sources.iter().zip(&context.catalog.sources).enumerate();
    budget.fill(sources.map(|(at, (source, stem))| Opening {
        id: format!("s-{stem}"),
        name: source.id.clone(),
        words: &source.url,
        tags: Vec::new(),
        state: format!(
            "{}, {} revised",
            count(source.releases.len(), "period"),
            archive::revised(source)
        ),
        is_open: at == 0 && context.report.seasons.is_empty(),
        detail: Some(archive::Source::new(source, 200)),
    }))
}
