//! What is watched, which requests a poll of it makes, and how the replies are read. Nothing here
//! opens a connection, since a verifier runs it on what was logged.

pub(crate) mod extract;
pub(crate) mod fetches;
mod follow;
mod pages;
pub(crate) mod route;
mod template;
pub(crate) mod upgrade;

use std::collections::BTreeMap;

use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, Serialize};

use self::{
    extract::{Documents, ExtractError, Extractor, Kind, MarketFields, Reading},
    route::RouteError,
};
pub(crate) use self::{
    follow::Follow,
    pages::{Pages, RESERVED, next_link},
    template::dated,
};
use crate::model::{Date, Hash, Id, Time, time::DAY};

pub(crate) const MAX_URL: usize = 2048;
/// How far back a poll may catch up on a missed day.
pub(crate) const MAX_CATCH_UP_DAYS: i64 = 31;

/// It is logged as it is, so it names its secrets and never holds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub(crate) id: Id,
    /// A template, as written.
    pub(crate) url: String,
    /// The values are templates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) headers: BTreeMap<String, String>,
    /// The links that lead from the URL to the data, one for each page on the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) follow: Vec<Follow>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pages: Option<Pages>,
    /// Without this or `markets`, the source is a document that is kept whenever its bytes change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extract: Option<Extractor>,
    /// Makes it a listing of markets or, with `market`, the page of the one with that id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) markets: Option<Box<MarketFields>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) market: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) private: bool,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// For each request.
    pub(crate) timeout_seconds: u64,
    pub(crate) retries: u32,
    /// For all replies of a poll together.
    pub(crate) max_bytes: u64,
    pub(crate) redirects: u32,
}

/// What the last reply from `url` called its body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Validators {
    pub(crate) url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) etag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_modified: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error(transparent)]
    Extract(#[from] ExtractError),
}

impl Source {
    /// What a snapshot's body says. `day` is the day whose URL was fetched, and `None` for bytes
    /// that came another way, which need not show how they were reached.
    pub(crate) fn read(&self, body: &[u8], day: Option<Date>) -> Result<Reading, ReadError> {
        let read = |documents: &Documents| match (&self.extract, &self.markets, &self.market) {
            (Some(extractor), ..) => extractor.read(documents),
            (None, Some(fields), Some(market)) => fields.read_page(market, body),
            (None, Some(fields), None) => fields.read_listing(documents),
            (None, None, _) => Ok(Reading::of_document(documents)),
        };
        if self.is_routed(body, day) {
            return Ok(read(&route::retrace(self, body, day)?.documents())?);
        }
        if self.starts().iter().any(Option::is_some) {
            return Err(RouteError::OneFile.into());
        }
        Ok(read(&[(None, vec![body])].into())?)
    }

    pub(crate) fn is_document(&self) -> bool {
        self.extract.is_none() && self.markets.is_none()
    }

    pub(crate) fn is_listing(&self) -> bool {
        self.extract.is_none() && self.markets.is_some() && self.market.is_none()
    }

    /// What its periods hold. A document and a listing give no answers.
    pub(crate) fn kind(&self) -> Option<Kind> {
        let price = self.markets.as_ref().and(self.market.as_ref()).map(|_| Kind::Number);
        self.extract.as_ref().map(Extractor::kind).or(price)
    }

    /// The source that polls one market of this listing for its price and its outcome.
    pub(crate) fn page_of(&self, market: &str) -> Option<Self> {
        let fields = self.markets.as_ref().filter(|_| self.is_listing())?;
        // Many a market's id is no id of ours.
        let hashed = || format!("{}.{:.16}", self.id, Hash::of(market.as_bytes()).to_string());
        let id = format!("{}.{market}", self.id).parse().or_else(|_| hashed().parse()).ok()?;
        let url =
            fields.page.url.replace("{market}", &utf8_percent_encode(market, RESERVED).to_string());
        let page = Self {
            id,
            url,
            follow: Vec::new(),
            pages: None,
            markets: Some(fields.for_page().into()),
            market: Some(market.into()),
            ..self.clone()
        };
        Some(page).filter(|page| page.url.len() <= MAX_URL)
    }

    /// Whether either would read the same from a body.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        self.extract == other.extract
            && self.markets == other.markets
            && self.market == other.market
    }

    /// The first page of data in a snapshot's body.
    pub(crate) fn first_page(&self, body: &[u8], day: Option<Date>) -> Result<Vec<u8>, RouteError> {
        if !self.is_routed(body, day) {
            return Ok(body.into());
        }
        let walk = route::retrace(self, body, day)?;
        Ok(walk.documents().into_values().flatten().next().unwrap_or_default().into())
    }

    fn is_routed(&self, body: &[u8], day: Option<Date>) -> bool {
        self.has_route() && (day.is_some() || fetches::is_one(body))
    }

    /// Whether a poll can make more than one request, so that its body is a list of fetches.
    pub(crate) fn has_route(&self) -> bool {
        !self.follow.is_empty() || self.pages.is_some() || self.starts().iter().any(Option::is_some)
    }

    /// The URLs at which a poll starts: a cell's as it is written, or `None` for the source's own.
    pub(crate) fn starts(&self) -> Vec<Option<&str>> {
        self.extract.as_ref().map_or(vec![None], |extractor| extractor.urls().into_iter().collect())
    }

    /// Whether a poll of either would make the same requests.
    pub(crate) fn fetches_like(&self, other: &Self) -> bool {
        self.url == other.url
            && self.headers == other.headers
            && self.follow == other.follow
            && self.pages == other.pages
            && self.starts() == other.starts()
    }

    /// The URL as a poll at `time` logs it: with dates filled in, and variables not.
    pub(crate) fn url_at(&self, time: Time) -> String {
        dated(&self.url, time).unwrap_or_else(|_| self.url.clone())
    }

    pub(crate) fn is_dated(&self) -> bool {
        self.url_at(Time::default()) != self.url
    }

    /// The latest day up to `time` on which a poll asks for `url`, as far back as one may catch up.
    pub(crate) fn day_of(&self, url: &str, time: Time) -> Option<Date> {
        let mut times = (0..=MAX_CATCH_UP_DAYS).map(|days| time.plus(-days * DAY));
        times.find(|time| self.url_at(*time) == url).map(Time::date)
    }

    /// The day that the URL names when it is polled on `day`.
    pub(crate) fn day_named_on(&self, day: Date) -> Date {
        day.plus(template::first_offset(&self.url))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout_seconds: 30, retries: 2, max_bytes: 32 << 20, redirects: 5 }
    }
}

impl Limits {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
