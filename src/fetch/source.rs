//! The file that lists what is watched.

use std::{collections::BTreeSet, path::Path};

use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use serde::Deserialize;

use super::template;
use crate::{
    extract::MAX_BODY,
    input::toml::{self, TomlError},
    model::{Time, text::excerpt},
    record::{Limits, MAX_URL, Source, dated},
};

const MAX_SOURCES: usize = 1000;
const MAX_HEADERS: usize = 16;

#[derive(Deserialize)]
#[serde(try_from = "Listed")]
pub(crate) struct SourceFile(Vec<Source>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    #[serde(default)]
    source: Vec<Typed>,
}

/// A source as a maintainer wrote it. A logged one is not held to these checks, so that they can
/// be tightened without failing an old ledger.
#[derive(Deserialize)]
#[serde(try_from = "Source")]
struct Typed(Source);

impl SourceFile {
    pub(crate) fn read(path: &Path) -> Result<Vec<Source>, TomlError> {
        toml::read(path).map(|file: Self| file.0)
    }
}

impl TryFrom<Listed> for SourceFile {
    type Error = String;

    fn try_from(listed: Listed) -> Result<Self, String> {
        let sources: Vec<Source> = listed.source.into_iter().map(|typed| typed.0).collect();
        if !(1..=MAX_SOURCES).contains(&sources.len()) {
            return Err(format!("a sources file has 1 to {MAX_SOURCES} [[source]] tables"));
        }
        let mut seen = BTreeSet::new();
        match sources.iter().find(|source| !seen.insert(&source.id)) {
            Some(twin) => Err(format!("two sources have the id {}", twin.id)),
            None => Ok(Self(sources)),
        }
    }
}

impl TryFrom<Source> for Typed {
    type Error = String;

    fn try_from(source: Source) -> Result<Self, String> {
        source.validate().map_err(|cause| format!("source {}: {cause}", source.id))?;
        Ok(Self(source))
    }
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
            ("the length of the url", self.url.len() as u64, 1, MAX_URL as u64),
        ];
        if let Some((name, _, low, high)) =
            ranges.iter().find(|(_, n, low, high)| n < low || n > high)
        {
            return Err(format!("{name} must be from {low} to {high}"));
        }
        const STAND_IN: &str = "foreseal-variable";
        let fill = |text: &str| template::with_secrets(text, &|_| Some(STAND_IN.into()), false);
        let url = fill(&dated(&self.url, Time::default())?)?;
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
        let mut named: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        for (name, value) in &self.headers {
            let value = fill(value)?;
            let valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(&value).is_ok();
            if !valid || name.len() + value.len() > 1024 {
                return Err(format!("the header \"{}\" is invalid or too long", excerpt(name, 40)));
            }
            named.push((name.clone(), value));
        }
        match named.iter().find(|(name, value)| !value.contains(STAND_IN) && is_secret(name, value))
        {
            None => Ok(()),
            Some((name, _)) => Err(format!(
                "\"{}\" looks like a secret, and a source is published; write ${{NAME}} for its \
                 value and set that environment variable",
                excerpt(name, 40)
            )),
        }
    }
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
