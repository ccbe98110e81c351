//! The auditor's own view of Bitcoin: which chain, where its headers come from, and the margins.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::header::{HeaderError, Network, Run};

/// Headers that the auditor trusts to be the best chain's.
pub(crate) trait HeaderSource: Sync {
    /// The block at `height` and up to ten after it, or no headers if the source lacks that block.
    fn run(&self, height: u32) -> Result<Run, HeaderError>;

    /// The same as [`Self::run`] at the height of `likely`. A source that pays for each request can
    /// confirm those headers in place of fetching its own.
    fn run_like(&self, likely: &Run) -> Result<Run, HeaderError> {
        self.run(likely.height)
    }

    /// What has gone wrong so far, with a line for each source that failed.
    fn failures(&self) -> Vec<String> {
        Vec::new()
    }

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
}
