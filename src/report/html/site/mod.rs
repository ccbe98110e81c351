//! The report as a site of many pages. Any one file can be made alone, so that a server need not
//! make them all. A page says nothing of the time or of other questions unless it must, so that few
//! change when the ledger grows.

mod feeds;
mod front;
mod host;
mod lists;
mod pages;

use std::collections::BTreeMap;

pub(crate) use self::host::{Address, Host};
use self::{feeds::Feed, lists::Part};
use super::{
    Budget, SCRIPT, STYLE,
    boards::{self, Boards},
    catalog::Catalog,
    links::{Context, Form},
    proofs, questions,
};
use crate::{audit::Report, board::Name};

/// Bytes for the parts of a page that can grow. The rest keeps it under 1 MB.
const PAGE_BYTES: usize = 900_000;

pub(crate) struct Site {
    report: Report,
    host: Host,
    catalog: Catalog,
    boards: Boards,
    files: BTreeMap<String, File>,
}

/// What lies at one path. A number is a place among the report's cases or sources.
enum File {
    Front,
    Evidence,
    Search,
    SearchIndex,
    Entrants,
    Sources,
    Questions(Part),
    Question(usize),
    Document(usize),
    Entrant(Name, Part),
    Source(usize),
    Feed(Feed),
    Checker,
    Fixed(&'static str),
}

impl Site {
    /// For a report made with `Keep::Forecasts`, and with nothing that the public lacks.
    pub(crate) fn new(mut report: Report, host: Host) -> askama::Result<Self> {
        host.hide_local_names(&mut report);
        let catalog = Catalog::new(&report);
        let form = Form::Site { host: &host, root: "" };
        let context = Context { report: &report, catalog: &catalog, form };
        let boards = boards::of(context, host.as_of, &mut Budget::new(600_000))?;
        let files = files(&report, &catalog);
        Ok(Self { report, host, catalog, boards, files })
    }

    /// The same audit as one page.
    pub(crate) fn one_file(&self) -> askama::Result<String> {
        super::render(
            &self.report,
            &(self.host.audit_command(&self.report) + " --html report.html"),
        )
    }

    pub(crate) fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// `None` if the site has no such file.
    pub(crate) fn file(&self, path: &str) -> askama::Result<Option<Vec<u8>>> {
        let Some(file) = self.files.get(path) else { return Ok(None) };
        let context = self.context(if path.contains('/') { "../" } else { "" });
        let text = match file {
            File::Front => front::page(context, &self.host, &self.boards)?,
            File::Evidence => pages::evidence(context, &self.host)?,
            File::Search => pages::search(context)?,
            File::SearchIndex => feeds::search_index(context),
            File::Entrants => lists::entrants(context, self.boards.main.as_ref())?,
            File::Sources => lists::sources(context)?,
            File::Questions(part) => lists::questions(context, *part)?,
            File::Question(place) => pages::question(context, *place)?,
            File::Entrant(name, part) => {
                lists::entrant(context, name, *part, self.boards.main.as_ref())?
            }
            File::Source(place) => pages::source(context, *place)?,
            File::Feed(feed) => feed.text(context, self.boards.main.as_ref()),
            File::Checker => crate::report::checker::page(),
            File::Fixed(text) => (*text).into(),
            File::Document(place) => {
                let document = self.report.cases[*place].document.as_ref();
                return Ok(document.and_then(|document| document.bytes.clone()));
            }
        };
        Ok(Some(text.into_bytes()))
    }

    /// The question and the entrant whose proof a server offers at `path`.
    pub(crate) fn proof_at(&self, path: &str) -> Option<(&str, &str)> {
        let (question, entrant) =
            path.strip_prefix("proofs/")?.strip_suffix(".json")?.split_once('/')?;
        let File::Question(place) = self.files.get(&format!("questions/{question}.html"))? else {
            return None;
        };
        let File::Entrant(name, _) = self.files.get(&format!("entrants/{entrant}.html"))? else {
            return None;
        };
        let case = &self.report.cases[*place];
        proofs::is_provable(self.context(""), case, case.entry(name)?).then_some((&case.id, name))
    }

    fn context(&self, root: &'static str) -> Context<'_> {
        let form = Form::Site { host: &self.host, root };
        Context { report: &self.report, catalog: &self.catalog, form }
    }
}

/// Whether a site could have had this file, and have it no longer. Any other is never removed.
pub(crate) fn is_passing(path: &str) -> bool {
    let Some((folder, name)) = path.split_once('/') else { return false };
    let end = match folder {
        "questions" | "entrants" | "sources" | "earlier" => ".html",
        "documents" => ".bin",
        _ => return false,
    };
    name.ends_with(end) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The `Content-Type` of one of a site's files.
pub(crate) fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("csv") => "text/csv; charset=utf-8",
        _ => "application/octet-stream",
    }
}

fn files(report: &Report, catalog: &Catalog) -> BTreeMap<String, File> {
    let fixed = [
        ("index.html", File::Front),
        ("evidence.html", File::Evidence),
        ("search.html", File::Search),
        ("search-index.js", File::SearchIndex),
        ("entrants.html", File::Entrants),
        ("sources.html", File::Sources),
        ("checker.html", File::Checker),
        ("site.css", File::Fixed(STYLE)),
        ("site.js", File::Fixed(SCRIPT)),
        ("search.js", File::Fixed(include_str!("search.js"))),
    ];
    let feeds = Feed::ALL.map(|(path, feed)| (path, File::Feed(feed)));
    let mut files: BTreeMap<String, File> =
        fixed.into_iter().chain(feeds).map(|(path, file)| (path.into(), file)).collect();
    for part in Part::all(report.cases.len()) {
        files.insert(part.path(None), File::Questions(part));
    }
    for (place, (case, question)) in report.cases.iter().zip(&catalog.questions).enumerate() {
        files.insert(format!("questions/{}.html", question.stem), File::Question(place));
        if let Some(document) = case.document.as_ref().filter(|each| each.bytes.is_some()) {
            files.insert(questions::document_path(document), File::Document(place));
        }
    }
    for (name, entrant) in &catalog.entrants {
        for part in Part::all(entrant.turns.len()) {
            files.insert(part.path(Some(entrant)), File::Entrant(name.clone(), part));
        }
    }
    for (place, stem) in catalog.sources.iter().enumerate() {
        files.insert(format!("sources/{stem}.html"), File::Source(place));
    }
    files
}
