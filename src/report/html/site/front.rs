//! The front page: the verdict, the board, what is open, and how to check all that.

use askama::Template;

use super::{
    Address, Host, PAGE_BYTES,
    feeds::Feed,
    lists,
    pages::{Page, Tells},
};
use crate::{
    audit::Report,
    evidence::Case,
    model::{Shape, text::excerpt},
    report::html::{
        Budget, Html, archive,
        boards::Boards,
        command::quoted,
        links::Context,
        minute,
        overview::{self, Verdict},
        questions,
        table::Table,
    },
    sheet::{Cell, Sheet},
};

const MAX_OPEN: usize = 100;

#[derive(Template)]
#[template(path = "site/enter.html")]
struct Enter<'a> {
    host: &'a Host,
    /// The questions that close soonest.
    table: Table,
    open: usize,
    /// The flags that answer one question, as an example, if a season takes forecasts that are sealed with Foreseal.
    question: Option<String>,
}

#[derive(Template)]
#[template(path = "site/check.html")]
struct Check<'a> {
    report: &'a Report,
    host: &'a Host,
}

pub(super) fn page(context: Context, host: &Host, boards: &Boards) -> askama::Result<String> {
    let report = context.report;
    let mut parts =
        vec![Html::of(&Verdict::new(context, boards.main.as_ref()))?, Html::of(boards)?];
    let enter = Enter::new(context, host);
    if enter.open > 0 || enter.question.is_some() || host.enter.is_some() {
        parts.push(Html::of(&enter)?);
    }
    parts.push(archive::holdings(context, &mut Budget::new(PAGE_BYTES / 5))?);
    parts.push(Html::of(&boards.charts)?);
    if report.seasons.is_empty() && !report.sources.is_empty() {
        parts.push(lists::of_sources(context, &mut Budget::new(PAGE_BYTES / 2))?);
    }
    parts.push(Html::of(&Check { report, host })?);
    Page::new(context, &overview::title(report), parts).telling(Tells::All).render()
}

impl<'a> Enter<'a> {
    fn new(context: Context, host: &'a Host) -> Self {
        let report = context.report;
        let is_open = |(_, case): &(usize, &Case)| questions::is_open(case, report.as_of);
        let mut open: Vec<(usize, &Case)> =
            report.cases.iter().enumerate().filter(is_open).collect();
        open.sort_by_key(|(_, case)| case.lock);
        let soonest = &open[..open.len().min(MAX_OPEN)];
        let mut sheet = Sheet::new(["question", "closes (UTC)"]);
        for (_, case) in soonest {
            let title = Cell::text(questions::title(case, 110));
            sheet.rows.push(vec![title, Cell::maybe(case.lock.map(minute))]);
        }
        let table = Table::new("turns", sheet)
            .linked(0, soonest.iter().map(|(place, _)| context.question(*place)))
            .remarked(0, soonest.iter().map(|(_, case)| Some(excerpt(&case.id, 100))));
        let example = open.first().map_or("--question ID --answer ANSWER".into(), |(_, case)| {
            let answer = match case.shape {
                Shape::Binary => "0.7",
                Shape::Number => r#"'{"mean": 44, "sd": 2}'"#,
                Shape::Date => "2030-03-01",
                Shape::Profile(_) => r#"'{"CELL": {"mean": 44, "sd": 2}, ...}'"#,
                Shape::Ranking { .. } => r#"'["FIRST", "SECOND", ...]'"#,
            };
            format!("--question {} --answer {answer}", quoted(&case.id))
        });
        let question = report.seasons.iter().any(|season| season.takes_entries).then_some(example);
        Self { host, table, open: open.len(), question }
    }
}

impl Check<'_> {
    fn maker(&self) -> String {
        match (&self.host.by, &self.host.address) {
            (Some(name), _) => excerpt(name, 200),
            (None, Address::Beside) => "The ledger's publisher".into(),
            (None, _) => "The host of these pages".into(),
        }
    }
}
