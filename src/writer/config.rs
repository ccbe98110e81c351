//! The outside services that a writer uses. Unlike a season's rules, they are never logged.

use std::{
    num::NonZeroU16,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{
    anchor::ChainSettings,
    input::toml::{self, TomlError},
    log::Verifier,
    model::Id,
    net::Http,
    remote::{Calendars, DEFAULT_RELAYS, authority},
    store::disk,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// A folder of sealed files to take in.
    pub(crate) inbox: Option<PathBuf>,
    /// A sources file to keep the ledger's sources in step with.
    pub(crate) sources: Option<PathBuf>,
    /// A questions file whose recurring questions are frozen as they come due.
    pub(crate) questions: Option<PathBuf>,
    /// A folder, or `s3://bucket/prefix`.
    pub(crate) publish: Option<String>,
    /// Copies that the writer must not be behind, besides the one that it publishes.
    pub(crate) mirrors: Vec<String>,
    /// The least time between two polls by `tick` of a source that sets none of its own.
    pub(crate) poll_minutes: u32,
    pub(crate) relays: Vec<String>,
    pub(crate) calendars: Calendars,
    /// The URLs of RFC 3161 time-stamp authorities, if not the default ones.
    pub(crate) authorities: Option<Vec<String>>,
    pub(crate) bitcoin: ChainSettings,
    #[serde(rename = "witness")]
    pub(crate) witnesses: Vec<Witness>,
    pub(crate) house: Vec<House>,
    /// The URL that `tick` posts to when a person is first needed.
    pub(crate) webhook: Option<String>,
    /// Only a flag sets this, so that it is not left on.
    #[serde(skip)]
    pub(crate) trust_clock: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Witness {
    pub(crate) url: String,
    pub(crate) key: Verifier,
}

/// A house entrant whose program `tick` calls.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct House {
    pub(crate) id: Id,
    /// A command for the shell.
    pub(crate) run: String,
    /// Where its secret key is, if not in the ledger's private folder.
    pub(crate) key_file: Option<PathBuf>,
    /// The environment variables that it gets, beyond those that any program needs.
    #[serde(default)]
    pub(crate) env: Vec<String>,
    pub(crate) timeout_seconds: Option<NonZeroU16>,
    pub(crate) retries: Option<u8>,
    /// It is not called for a question whose lock is further off.
    pub(crate) hours_before: Option<NonZeroU16>,
    /// Where it runs, which is the folder of the settings file.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

#[derive(Clone, Copy)]
pub(crate) struct Services<'a> {
    pub(crate) config: &'a Config,
    pub(crate) http: &'a dyn Http,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            inbox: None,
            sources: None,
            questions: None,
            publish: None,
            mirrors: Vec::new(),
            poll_minutes: 5,
            relays: DEFAULT_RELAYS.map(String::from).into(),
            calendars: Calendars::default(),
            authorities: None,
            bitcoin: ChainSettings::default(),
            witnesses: Vec::new(),
            house: Vec::new(),
            webhook: None,
            trust_clock: false,
        }
    }
}

impl Config {
    /// Paths in the file start from its own folder.
    pub(crate) fn read(path: &Path) -> Result<Self, TomlError> {
        let (mut config, folder): (Self, _) = (toml::read(path)?, disk::parent(path));
        for path in
            [&mut config.inbox, &mut config.sources, &mut config.questions].into_iter().flatten()
        {
            *path = folder.join(&*path);
        }
        for place in config
            .publish
            .iter_mut()
            .chain(&mut config.mirrors)
            .filter(|place| !place.contains(":/"))
        {
            *place = folder.join(&*place).to_string_lossy().into_owned();
        }
        for house in &mut config.house {
            house.key_file = house.key_file.as_ref().map(|file| folder.join(file));
            house.folder = folder.into();
        }
        config.bitcoin.relative_to(folder);
        Ok(config)
    }

    /// The time-stamp authorities to ask. Only whoever uses the public calendars gets the public ones.
    pub(crate) fn authorities(&self) -> Vec<String> {
        let public = authority::PUBLIC.into_iter().filter(|_| self.has_public_calendars());
        self.authorities.clone().unwrap_or_else(|| public.map(String::from).collect())
    }

    /// Where the headers that are stored with a proof come from. Whoever uses the public calendars
    /// and names no source gets the public Esplora servers; nobody else does.
    pub(crate) fn header_source(&self) -> ChainSettings {
        let named = self.bitcoin.headers.is_some() || self.bitcoin.node.is_some();
        let public = !named && self.has_public_calendars();
        ChainSettings { online: self.bitcoin.online || public, ..self.bitcoin.clone() }
    }

    fn has_public_calendars(&self) -> bool {
        self.calendars.urls == Calendars::default().urls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn public_authorities_go_only_with_the_public_calendars() {
        let asked = |text: &str| toml::parse::<Config>(text.as_bytes()).unwrap().authorities();
        assert_eq!(asked(""), authority::PUBLIC);
        assert!(asked("authorities = []").is_empty());
        assert!(asked("calendars.urls = ['http://c.invalid']").is_empty());
        assert_eq!(asked("authorities = ['a']\ncalendars.urls = ['http://c.invalid']"), ["a"]);
    }
}
