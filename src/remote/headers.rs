//! Opening the sources of block headers that the auditor's settings name.

use std::path::PathBuf;

use super::header_servers::{Core, Esplora, Remote};
use crate::{
    anchor::{ChainSettings, HeaderError, HeaderFile, HeaderSource, Network, Run},
    net::Http,
    store::disk,
};

const PUBLIC_ESPLORA: [&str; 2] = ["https://blockstream.info/api", "https://mempool.space/api"];

/// Every source that the settings name. The first that has a block answers for it: the file, then
/// the node, then Esplora.
pub(crate) struct HeaderSources<'a>(Vec<Box<dyn HeaderSource + 'a>>);

impl<'a> HeaderSources<'a> {
    /// `None` if the settings name no source. Nothing is contacted until a header is needed.
    pub(crate) fn open(
        settings: &ChainSettings,
        http: &'a dyn Http,
    ) -> Result<Option<Box<dyn HeaderSource + 'a>>, HeaderError> {
        Self::in_groups(settings, http, usize::MAX)
    }

    /// The same, but any one Esplora server is enough. That suits a writer, whose headers are
    /// checked again by every auditor.
    pub(crate) fn open_any(
        settings: &ChainSettings,
        http: &'a dyn Http,
    ) -> Result<Option<Box<dyn HeaderSource + 'a>>, HeaderError> {
        Self::in_groups(settings, http, 1)
    }

    /// `agreeing` is how many Esplora servers make one source.
    fn in_groups(
        settings: &ChainSettings,
        http: &'a dyn Http,
        agreeing: usize,
    ) -> Result<Option<Box<dyn HeaderSource + 'a>>, HeaderError> {
        let (network, mut sources) = (settings.network, Vec::<Box<dyn HeaderSource>>::new());
        if let Some(path) = &settings.headers {
            let bytes = disk::read(path, HeaderFile::MAX_BYTES)?;
            let file = HeaderFile::parse(&bytes, settings.headers_start, network);
            let named = |error| HeaderError::Unreadable(format!("{}: {error}", path.display()));
            sources.push(Box::new(file.map_err(named)?));
        }
        if let Some(url) = &settings.node {
            let core = Core::new(http, url, settings.cookie.as_deref(), network)?;
            sources.push(Box::new(Remote::new(core, network, None)));
        }
        let mut servers = settings.esplora.clone();
        if servers.is_empty() && settings.online && network == Network::Mainnet {
            servers.extend(PUBLIC_ESPLORA.map(String::from));
        }
        for group in servers.chunks(agreeing) {
            let esplora = Esplora::new(http, group)?;
            let cache = cache_folder(settings).map(|folder| folder.join(esplora.id().to_string()));
            sources.push(Box::new(Remote::new(esplora, network, cache)));
        }
        Ok(if sources.len() > 1 { Some(Box::new(Self(sources))) } else { sources.pop() })
    }

    fn first(
        &self,
        height: u32,
        ask: impl Fn(&dyn HeaderSource) -> Result<Run, HeaderError>,
    ) -> Result<Run, HeaderError> {
        let mut outcome = Ok(Run { height, headers: Vec::new() });
        for source in &self.0 {
            match ask(&**source) {
                Ok(run) if run.headers.is_empty() => {}
                Ok(run) => return Ok(run),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }
}

impl HeaderSource for HeaderSources<'_> {
    fn run(&self, height: u32) -> Result<Run, HeaderError> {
        self.first(height, |source| source.run(height))
    }

    fn run_like(&self, likely: &Run) -> Result<Run, HeaderError> {
        self.first(likely.height, |source| source.run_like(likely))
    }

    fn failures(&self) -> Vec<String> {
        self.0.iter().flat_map(|source| source.failures()).collect()
    }

    fn describe(&self) -> String {
        self.0.iter().map(|source| source.describe()).collect::<Vec<_>>().join(" or ")
    }
}

/// Test chains come and go behind one address, so theirs are kept only on request.
fn cache_folder(settings: &ChainSettings) -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
    let users = named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA"));
    let users = users.or_else(|| Some(named("HOME")?.join(".cache")));
    let users = users.filter(|_| settings.network == Network::Mainnet);
    settings.cache.clone().or_else(|| Some(users?.join("foreseal/headers")))
}
