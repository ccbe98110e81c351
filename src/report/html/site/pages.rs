//! The frame of every page, and the pages that hold one part each.

use askama::Template;

use super::{Host, PAGE_BYTES};
use crate::{
    audit::Report,
    model::{Verdict, text::excerpt},
    report::html::{
        Budget, Html, archive, findings, forecasts,
        links::Context,
        overview::{self, Claims},
        questions,
    },
};

const MAX_PERIODS: usize = 2_000;

#[derive(Template)]
#[template(path = "site/page.html")]
pub(super) struct Page<'a> {
    report: &'a Report,
    root: &'static str,
    has_entrants: bool,
    site_title: String,
    title: String,
    /// A line under the title.
    subtitle: String,
    tells: Tells,
    parts: Vec<Html>,
}

/// How much of the verdict a page has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tells {
    /// One of its parts gives it in full.
    All,
    AnyShortfall,
    /// A running season is often incomplete for some hours, and that must not change every page.
    OnlyFailure,
}

#[derive(Template)]
#[template(path = "site/search.html")]
struct Search;

impl<'a> Page<'a> {
    pub(super) fn new(context: Context<'a>, title: &str, parts: Vec<Html>) -> Self {
        Self {
            report: context.report,
            root: context.root(),
            has_entrants: !context.catalog.entrants.is_empty(),
            site_title: overview::title(context.report),
            title: excerpt(title, 120),
            subtitle: String::new(),
            tells: Tells::OnlyFailure,
            parts,
        }
    }

    pub(super) fn under(self, subtitle: &str) -> Self {
        Self { subtitle: excerpt(subtitle, 200), ..self }
    }

    pub(super) fn telling(self, tells: Tells) -> Self {
        Self { tells, ..self }
    }
}

pub(super) fn evidence(context: Context, host: &Host) -> askama::Result<String> {
    let command = host.audit_command(context.report);
    let parts = vec![
        Html::of(&overview::Verdict::new(context, None))?,
        Html::of(&Claims::new(context.report, &command))?,
        Html::of(&findings::of(context, &mut Budget::new(PAGE_BYTES * 2 / 3))?)?,
    ];
    let subtitle = "Where this page says \"you\", it means whoever made the site.";
    Page::new(context, "The evidence", parts).under(subtitle).telling(Tells::All).render()
}

pub(super) fn search(context: Context) -> askama::Result<String> {
    Page::new(context, "Search", vec![Html::of(&Search)?]).render()
}

pub(super) fn question(context: Context, place: usize) -> askama::Result<String> {
    let case = &context.report.cases[place];
    let most = forecasts::MAX_ENTRIES.min(case.entries.len().max(1));
    let detail = Budget::new(PAGE_BYTES)
        .fit_rows(most, |most| questions::Detail::new(context, place, most))?;
    let title = questions::title(case, 110);
    let id = if title == case.id { "" } else { &case.id };
    Page::new(context, &title, vec![detail]).under(id).render()
}

pub(super) fn source(context: Context, place: usize) -> askama::Result<String> {
    let source = &context.report.sources[place];
    let detail =
        Budget::new(PAGE_BYTES).fit_rows(MAX_PERIODS, |most| archive::Source::new(source, most))?;
    Page::new(context, &source.id, vec![detail]).under(&source.url).render()
}
