//! The auditor's own view of Bitcoin: which chain, where its headers come from, and the margins.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    header::{HeaderError, Network, Run},
    header_file::HeaderFile,
    remote::{Core, Esplora, Remote},
};
use crate::{net::Http, store::disk};

const PUBLIC_ESPLORA: [&str; 2] = ["https://blockstream.info/api", "https://mempool.space/api"];

/// Headers that the auditor trusts to be the best chain's.
pub(crate) trait HeaderSource: Sync {
    /// The block at `height` and up to ten after it, or no headers if the source lacks that block.
    fn run(&self, height: u32) -> Result<Run, HeaderError>;

    /// A phrase for reports, free of secrets.
    fn describe(&self) -> String;
}

/// The `[bitcoin]` table of a policy.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChainSettings {
    pub(crate) network: Network,
    pub(crate) headers: Option<PathBuf>,
    pub(crate) headers_start: Option<u32>,
    /// The URL of Bitcoin Core's RPC, which may hold `user:password@`.
    pub(crate) node: Option<String>,
    pub(crate) cookie: Option<PathBuf>,
    pub(crate) esplora: Vec<String>,
    /// Ask the public Esplora servers, unless `esplora` names others or the chain is a test chain.
    pub(crate) online: bool,
    /// Where Esplora's answers are kept, in place of the user's cache folder.
    pub(crate) cache: Option<PathBuf>,
    /// log2 of the work that each header must show if it is not the auditor's own.
    pub(crate) min_work_bits: u32,
    /// Added to the median time of a full run.
    pub(crate) margin_minutes: u32,
    /// Added to the time of a block that lacks its ten successors.
    pub(crate) lone_margin_minutes: u32,
}

impl Default for ChainSettings {
    fn default() -> Self {
        Self {
            network: Network::Mainnet,
            headers: None,
            headers_start: None,
            node: None,
            cookie: None,
            esplora: Vec::new(),
            online: false,
            cache: None,
            min_work_bits: 76,
            margin_minutes: 60,
            lone_margin_minutes: 240,
        }
    }
}

/// Leaves out the URLs, which may hold passwords.
impl fmt::Debug for ChainSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChainSettings").field("network", &self.network).finish_non_exhaustive()
    }
}

impl ChainSettings {
    /// Reads relative paths as starting in `folder`, the policy file's.
    pub(crate) fn relative_to(&mut self, folder: &Path) {
        for path in [&mut self.headers, &mut self.cookie, &mut self.cache].into_iter().flatten() {
            *path = folder.join(&*path);
        }
    }

    /// Test chains come and go behind one address, so theirs are kept only on request.
    fn cache_folder(&self) -> Option<PathBuf> {
        let named = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let users = named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA"));
        let users = users.or_else(|| Some(named("HOME")?.join(".cache")));
        let users = users.filter(|_| self.network == Network::Mainnet);
        self.cache.clone().or_else(|| Some(users?.join("foreseal/headers")))
    }
}

/// Every source that the settings name. The first that has a block answers for it: the file, then
/// the node, then Esplora.
pub(crate) struct Chain<'a>(Vec<Box<dyn HeaderSource + 'a>>);

impl<'a> Chain<'a> {
    /// `None` if the settings name no source. Nothing is contacted until a header is needed.
    pub(crate) fn open(
        settings: &ChainSettings,
        http: &'a dyn Http,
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
        if !servers.is_empty() {
            let esplora = Esplora::new(http, &servers)?;
            let cache = settings.cache_folder().map(|folder| folder.join(esplora.id().to_string()));
            sources.push(Box::new(Remote::new(esplora, network, cache)));
        }
        Ok(if sources.len() > 1 { Some(Box::new(Self(sources))) } else { sources.pop() })
    }
}

impl HeaderSource for Chain<'_> {
    fn run(&self, height: u32) -> Result<Run, HeaderError> {
        let mut outcome = Ok(Run { height, headers: Vec::new() });
        for source in &self.0 {
            match source.run(height) {
                Ok(run) if run.headers.is_empty() => {}
                Ok(run) => return Ok(run),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    fn describe(&self) -> String {
        self.0.iter().map(|source| source.describe()).collect::<Vec<_>>().join(" or ")
    }
}
