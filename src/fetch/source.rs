//! The file that lists what is watched.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use serde::{Deserialize, Deserializer, de};

use super::template;
use crate::{
    input::toml::{self, TomlError},
    model::{Id, Time, text::excerpt},
    source::{
        Follow, Limits, MAX_CATCH_UP_DAYS, MAX_URL, Pages, Source, dated,
        extract::{Extractor, MAX_BODY, MarketFields},
    },
};

const MAX_SOURCES: usize = 1000;
const MAX_HEADERS: usize = 16;
const MAX_LINKS: usize = 4;
const MAX_POLL_MINUTES: u32 = 366 * 24 * 60;
/// What each variable is filled in with, to check the text around it.
const STAND_IN: &str = "foreseal-variable";

#[derive(Deserialize)]
#[serde(try_from = "Listed")]
pub(crate) struct SourceFile(Vec<Watched>);

/// A source that has passed the checks below. A logged one is not held to them, so that they can
/// be tightened without failing an old ledger.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Watched {
    pub(crate) source: Source,
    pub(crate) schedule: Schedule,
}

/// When a source is polled. It is not logged, so changing it does not redefine the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub(crate) poll_minutes: Option<u32>,
    /// Around a lock or a release that a question waits on.
    pub(crate) release_poll_minutes: Option<u32>,
    pub(crate) catch_up_days: u8,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    #[serde(default)]
    source: Vec<Watched>,
}

/// A source as a maintainer writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Id,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "one_or_many")]
    follow: Vec<Follow>,
    pages: Option<Pages>,
    extract: Option<Extractor>,
    markets: Option<Box<MarketFields>>,
    #[serde(default)]
    private: bool,
    #[serde(default)]
    limits: Limits,
    poll_minutes: Option<u32>,
    release_poll_minutes: Option<u32>,
    catch_up_days: Option<u8>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { poll_minutes: None, release_poll_minutes: None, catch_up_days: 7 }
    }
}

impl SourceFile {
    pub(crate) fn read(path: &Path) -> Result<Vec<Watched>, TomlError> {
        toml::read(path).map(|file: Self| file.0)
    }
}

impl TryFrom<Listed> for SourceFile {
    type Error = String;

    fn try_from(listed: Listed) -> Result<Self, String> {
        let sources = listed.source;
        if !(1..=MAX_SOURCES).contains(&sources.len()) {
            return Err(format!("a sources file has 1 to {MAX_SOURCES} [[source]] tables"));
        }
        let mut seen = BTreeSet::new();
        match sources.iter().map(|each| &each.source).find(|source| !seen.insert(&source.id)) {
            Some(twin) => Err(format!("two sources have the id {}", twin.id)),
            None => Ok(Self(sources)),
        }
    }
}

impl TryFrom<Written> for Watched {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let Written { id, headers, follow, pages, extract, markets, private, limits, .. } = written;
        let fault = |cause: &str| format!("source {id}: {cause}");
        let first_cell = || Some(extract.as_ref()?.urls().pop_first()??.to_owned());
        let url = written.url.or_else(first_cell).ok_or_else(|| fault("it has no url"))?;
        let schedule = Schedule {
            poll_minutes: written.poll_minutes,
            release_poll_minutes: written.release_poll_minutes,
            catch_up_days: written.catch_up_days.unwrap_or(Schedule::default().catch_up_days),
        };
        if schedule.poll_minutes.max(schedule.release_poll_minutes) > Some(MAX_POLL_MINUTES) {
            return Err(fault("the time between two polls is at most a year"));
        }
        if i64::from(schedule.catch_up_days) > MAX_CATCH_UP_DAYS {
            return Err(fault(&format!("catch_up_days must be from 0 to {MAX_CATCH_UP_DAYS}")));
        }
        let source = Source {
            id: id.clone(),
            url,
            headers,
            follow,
            pages,
            extract,
            markets,
            market: None,
            private,
            limits,
        };
        source.validate().map_err(|cause| fault(&cause))?;
        Ok(Self { source, schedule })
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Follow>, D::Error> {
    let steps = match ::toml::Value::deserialize(input)? {
        ::toml::Value::Array(steps) => steps,
        step => vec![step],
    };
    let read = |step| match step {
        ::toml::Value::Table(_) => {
            Follow::deserialize(step).map_err(|e| de::Error::custom(e.message()))
        }
        _ => {
            Err(de::Error::custom("follow is written { link = \"*.xlsx\" }, or as a list of those"))
        }
    };
    steps.into_iter().map(read).collect()
}

impl Source {
    /// No message quotes the URL or a header's value.
    fn validate(&self) -> Result<(), String> {
        let Limits { timeout_seconds, retries, max_bytes, redirects } = self.limits;
        let ranges = [
            ("limits.timeout_seconds", timeout_seconds, 1, 600),
            ("limits.retries", retries.into(), 0, 5),
            ("limits.max_bytes", max_bytes, 1, MAX_BODY),
            ("limits.redirects", redirects.into(), 0, 10),
            ("the number of headers", self.headers.len() as u64, 0, MAX_HEADERS as u64),
            ("the number of links to follow", self.follow.len() as u64, 0, MAX_LINKS as u64),
        ];
        if let Some((name, _, low, high)) =
            ranges.iter().find(|(_, n, low, high)| n < low || n > high)
        {
            return Err(format!("{name} must be from {low} to {high}"));
        }
        let home = checked_url(&self.url)?;
        for cell in self.starts().into_iter().flatten() {
            if checked_url(cell)?.origin() != home.origin() && cell.contains("${") {
                return Err(
                    "a cell's url has a variable, and another origin than the source's".into()
                );
            }
            if dated(cell, Time::default())? != cell && !self.is_dated() {
                return Err("a cell's url has a date, so the source's url needs one too".into());
            }
        }
        for (name, value) in &self.headers {
            let value = with_stand_ins(value)?;
            let valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(&value).is_ok();
            if !valid || name.len() + value.len() > 1024 {
                return Err(format!("the header \"{}\" is invalid or too long", excerpt(name, 40)));
            }
            check_not_secret(name, &value)?;
        }
        if self.pages.is_some() && self.extract.as_ref().is_some_and(|each| each.version() == 1) {
            return Err("pages needs version = 2 in extract".into());
        }
        if let Some(fields) = &self.markets {
            self.check_markets(fields, &home)?;
        }
        self.follow.iter().try_for_each(check_step)
    }

    fn check_markets(&self, fields: &MarketFields, home: &Url) -> Result<(), String> {
        if self.extract.is_some() {
            return Err("a source has extract or markets, and not both".into());
        }
        if [&fields.path, &fields.page.path].into_iter().flatten().any(|p| !p.starts_with('/')) {
            return Err(
                "markets.path and markets.page.path are JSON pointers, such as /markets".into()
            );
        }
        let url = &fields.page.url;
        if !url.contains("{market}") {
            return Err("markets.page.url needs {market}, which stands for a market's id".into());
        }
        let page = checked_url(&url.replace("{market}", STAND_IN))?;
        let has_secrets = self.headers.values().any(|value| value.contains("${"));
        if has_secrets && page.origin() != home.origin() {
            return Err("a header has a variable, and markets.page.url has another origin".into());
        }
        Ok(())
    }
}

fn checked_url(template: &str) -> Result<Url, String> {
    if !(1..=MAX_URL).contains(&template.len()) {
        return Err(format!("the length of the url must be from 1 to {MAX_URL}"));
    }
    let url = with_stand_ins(&dated(template, Time::default())?)?;
    let url = Url::parse(&url).map_err(|cause| format!("the url is not valid: {cause}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the url must start with https:// or http://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the url has a user name or password; send a header with ${NAME}".into());
    }
    if url.host_str().is_none_or(|host| host.contains(STAND_IN)) {
        return Err("the url's host must be written out, so that an auditor sees it".into());
    }
    url.query_pairs().try_for_each(|(name, value)| check_not_secret(&name, &value))?;
    Ok(url)
}

fn check_step(step: &Follow) -> Result<(), String> {
    match (&step.link, &step.text, &step.pointer) {
        (None, None, None) => Err("follow needs link, text or pointer".into()),
        (_, Some(_), Some(_)) => Err("follow.text is for a web page, and pointer for JSON".into()),
        (_, _, Some(pointer)) if !pointer.starts_with('/') => {
            Err("follow.pointer is a JSON pointer, such as /files/0/url".into())
        }
        _ => Ok(()),
    }
}

fn with_stand_ins(text: &str) -> Result<String, String> {
    template::with_secrets(text, &|_| Some(STAND_IN.into()), false)
}

fn check_not_secret(name: &str, value: &str) -> Result<(), String> {
    if value.contains(STAND_IN) || !is_secret(name, value) {
        return Ok(());
    }
    Err(format!(
        "\"{}\" looks like a secret, and a source is published; write ${{NAME}} for its value and \
         set that environment variable",
        excerpt(name, 40)
    ))
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    let endings = ["authorization", "cookie", "token", "secret", "password", "apikey", "accesskey"];
    // A short "key" is more often the name of a series.
    !value.is_empty() && endings.iter().any(|ending| name.ends_with(ending))
        || name.ends_with("key")
            && value.len() >= 20
            && value.bytes().all(|b| b.is_ascii_alphanumeric())
}
