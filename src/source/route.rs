//! The requests of one poll. A writer walks the route over the network, and a verifier walks it
//! again over the logged replies, so both hold the poll to the same links and the same last page.

use url::Url;

use super::{
    MAX_URL, Source, dated,
    extract::Documents,
    fetches::{self, Fetch},
};
use crate::model::{Date, text::excerpt};

pub(crate) const MAX_FETCHES: usize = 300;

/// The next request.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) url: String,
    /// Whether the source's author wrote it. Only then may `${NAME}` in it stand for a secret.
    pub(crate) is_template: bool,
    /// Whether a new chain of links starts with it.
    pub(crate) is_start: bool,
}

/// What a walk fetched.
pub(crate) struct Walk<'a> {
    pub(crate) fetches: Vec<Fetch>,
    /// The fetches that hold data, each with the start that led to it.
    data: Vec<(Option<&'a str>, usize)>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RouteError {
    #[error("{}: {cause}", excerpt(url, 120))]
    At { url: String, cause: String },
    #[error("a poll makes at most {MAX_FETCHES} requests; ask for larger or fewer pages")]
    TooLong,
    #[error("the body is not the list of fetches that a poll of this source makes")]
    OtherPath,
    #[error("its cells have URLs of their own, so one file cannot stand for it")]
    OneFile,
    #[error("a cell's url has a date, so the source's url needs one too")]
    UndatedSource,
}

type Get<'a> = dyn FnMut(&Target) -> Result<Fetch, RouteError> + 'a;

/// Makes each request of a poll on `day` through `get`.
pub(crate) fn walk<'a>(
    source: &'a Source,
    day: Date,
    get: &mut Get,
) -> Result<Walk<'a>, RouteError> {
    let mut walk = Walk { fetches: Vec::new(), data: Vec::new() };
    for start in source.starts() {
        let template = start.unwrap_or(&source.url);
        let url = dated(template, day.start()).unwrap_or_else(|_| template.into());
        if url != template && !source.is_dated() {
            return Err(RouteError::UndatedSource);
        }
        let mut target = Target { url, is_template: true, is_start: true };
        for step in &source.follow {
            let page = walk.fetch(&target, get)?;
            target = step.link(page).map(Target::link).map_err(|cause| page.fault(cause))?;
        }
        walk.pages(source, start, target, get)?;
    }
    Ok(walk)
}

/// Walks over the fetches in `body`, which must be just those that the walk asks for. Without a
/// `day`, the URLs that it starts from are taken as they are given.
pub(super) fn retrace<'a>(
    source: &'a Source,
    body: &[u8],
    day: Option<Date>,
) -> Result<Walk<'a>, RouteError> {
    let mut logged = fetches::decode(body, MAX_FETCHES).ok_or(RouteError::OtherPath)?.into_iter();
    let mut get = |target: &Target| {
        let fits = |fetch: &Fetch| fetch.url == target.url || day.is_none() && target.is_start;
        logged.next().filter(fits).ok_or(RouteError::OtherPath)
    };
    let walk = walk(source, day.unwrap_or(Date(Default::default())), &mut get)?;
    if logged.next().is_some() { Err(RouteError::OtherPath) } else { Ok(walk) }
}

impl<'a> Walk<'a> {
    pub(crate) fn documents(&self) -> Documents<'_> {
        let mut documents = Documents::new();
        for (start, place) in &self.data {
            documents.entry(*start).or_default().push(&self.fetches[*place].body);
        }
        documents
    }

    /// Fetches `target` and the pages after it.
    fn pages(
        &mut self,
        source: &Source,
        start: Option<&'a str>,
        mut target: Target,
        get: &mut Get,
    ) -> Result<(), RouteError> {
        let first = self.fetches.len();
        loop {
            let place = self.fetches.len();
            self.fetch(&target, get)?;
            let page = &self.fetches[place];
            let Some(pages) = &source.pages else {
                self.data.push((start, place));
                return Ok(());
            };
            let after = pages
                .after(source, &self.fetches[first], page, &target)
                .map_err(|cause| page.fault(cause))?;
            // The empty page after the last holds no table to read.
            if !after.is_empty || place == first {
                self.data.push((start, place));
            }
            let Some(next) = after.next else { return Ok(()) };
            let earlier = &self.fetches[first..place];
            if next.url == page.url
                || earlier.iter().any(|seen| seen.url == next.url || seen.body == page.body)
            {
                return Err(
                    page.fault("the pages repeat; does the source know this way of paging?")
                );
            }
            target = next;
        }
    }

    fn fetch(&mut self, target: &Target, get: &mut Get) -> Result<&Fetch, RouteError> {
        if self.fetches.len() == MAX_FETCHES {
            return Err(RouteError::TooLong);
        }
        self.fetches.push(get(target)?);
        self.fetches.last().ok_or(RouteError::OtherPath)
    }
}

impl Target {
    /// A URL that a reply gave.
    pub(super) fn link(url: Url) -> Self {
        Self { url: url.into(), is_template: false, is_start: false }
    }
}

impl Fetch {
    /// The URL of a link in this reply, without its fragment.
    pub(super) fn resolve(&self, base: Option<&str>, link: &str) -> Result<Url, String> {
        let page = Url::parse(self.redirected.as_ref().unwrap_or(&self.url));
        let url = page.and_then(|page| base.map_or(Ok(page.clone()), |base| page.join(base)));
        let mut url = url
            .and_then(|base| base.join(link))
            .ok()
            .filter(|url| url.as_str().len() <= 4 * MAX_URL)
            .ok_or_else(|| format!("the link \"{}\" is no URL", excerpt(link, 80)))?;
        url.set_fragment(None);
        Ok(url)
    }

    fn fault(&self, cause: impl Into<String>) -> RouteError {
        RouteError::At { url: self.url.clone(), cause: cause.into() }
    }
}
