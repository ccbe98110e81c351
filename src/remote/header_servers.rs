//! Headers from servers: Bitcoin Core's RPC and Esplora.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde_json::{Value, json};

use crate::{
    anchor::{
        HeaderSource,
        header::{Header, HeaderError, Network, RUN, Run},
    },
    model::{Hash, text::excerpt},
    net::{Http, Request, Retrying},
    store::disk,
};

const MAX_REPLY: u64 = 64 * 1_024;
/// After this many failures in a row a source is left alone, so that an audit of many stamps does
/// not wait out a timeout for each.
const MAX_FAILURES: u32 = 2;
const RETRIES: u32 = 3;

/// Errors are text for people, and free of secrets.
pub(super) trait Server: Sync {
    /// The hash of the best chain's block at `height`, as explorers show it.
    fn hash_at(&self, height: u32) -> Result<Option<Hash>, String>;

    fn header_hex(&self, hash: Hash) -> Result<String, String>;

    /// Cuts a fetched run down to what is confirmed, or refuses it.
    fn confirm(&self, run: &mut Run) -> Result<(), String>;

    fn describe(&self) -> String;
}

/// Checks and remembers what a server says.
pub(super) struct Remote<S> {
    server: S,
    network: Network,
    cache: Option<PathBuf>,
    /// Held while asking, which also keeps a parallel audit to one request at a time.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Short runs too, since a source lives for one audit or one step of a writer.
    runs: BTreeMap<u32, Run>,
    /// In a row.
    failures: u32,
    last_failure: Option<String>,
}

impl<S: Server> Remote<S> {
    pub(super) fn new(server: S, network: Network, cache: Option<PathBuf>) -> Self {
        Self { server, network, cache, memory: Mutex::default() }
    }

    fn cached(&self, height: u32) -> Option<Run> {
        let bytes = disk::read(&self.cache_file(height)?, MAX_REPLY).ok()?;
        let run: Run = serde_json::from_slice(&bytes).ok()?;
        (run.height == height && run.is_full() && run.check(self.network).is_ok()).then_some(run)
    }

    fn remembered(&self, height: u32, likely: Option<&Run>) -> Result<Run, HeaderError> {
        let mut memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(run) = memory.runs.get(&height).cloned().or_else(|| self.cached(height)) {
            return Ok(run);
        }
        if memory.failures < MAX_FAILURES {
            match self.fetch(height, likely) {
                Ok(run) => {
                    memory.failures = 0;
                    memory.runs.insert(height, run.clone());
                    return Ok(run);
                }
                Err(cause) => {
                    memory.failures += 1;
                    memory.last_failure = Some(cause);
                }
            }
        }
        Err(self.error(memory.last_failure.clone().unwrap_or_default()))
    }

    fn error(&self, cause: String) -> HeaderError {
        HeaderError::Source { from: self.server.describe(), cause }
    }

    /// Each header names its parent, so the hash of the last stands for the whole run. If that is
    /// the hash that `likely` ends in, no header need be fetched. Public servers count requests.
    fn fetch(&self, height: u32, likely: Option<&Run>) -> Result<Run, String> {
        let Some((length, newest)) = self.newest(height)? else {
            return Ok(Run { height, headers: Vec::new() });
        };
        let is_theirs = |run: &&Run| {
            run.headers.len() == length as usize
                && run.headers.last().is_some_and(|last| last.block_hash() == newest.to_string())
                && run.check(self.network).is_ok()
        };
        let headers = match likely.filter(is_theirs) {
            Some(run) => run.headers.clone(),
            None => self.headers_up_to(newest, length)?,
        };
        let mut run = Run { height, headers };
        self.server.confirm(&mut run)?;
        if !run.headers.is_empty() {
            run.check(self.network).map_err(|error| error.to_string())?;
        }
        // Ten blocks on top settle a block. A cache that cannot be written only costs time.
        if let Some(path) = self.cache_file(height).filter(|_| run.is_full()) {
            let _ = serde_json::to_vec(&run).map(|bytes| disk::write(&path, &bytes));
        }
        Ok(run)
    }

    fn headers_up_to(&self, mut hash: Hash, length: u32) -> Result<Vec<Header>, String> {
        let mut headers = Vec::new();
        for _ in 0..length {
            let header = self.server.header_hex(hash)?.trim().parse::<Header>().ok();
            let header = header.filter(|header| header.block_hash() == hash.to_string());
            let header = header.ok_or_else(|| format!("sent a wrong header for {hash}"))?;
            hash = header.parent_hash();
            headers.insert(0, header);
        }
        Ok(headers)
    }

    /// How many blocks of the run from `height` exist, and the hash of the last.
    fn newest(&self, height: u32) -> Result<Option<(u32, Hash)>, String> {
        let (mut found, mut absent, mut length) = (None::<(u32, Hash)>, RUN as u32 + 1, RUN as u32);
        loop {
            let last = height.checked_add(length - 1);
            match last.map(|last| self.server.hash_at(last)).transpose()?.flatten() {
                Some(hash) => found = Some((length, hash)),
                None => absent = length,
            }
            let present = found.map_or(0, |(length, _)| length);
            if present + 1 == absent {
                return Ok(found);
            }
            length = present.midpoint(absent);
        }
    }

    fn cache_file(&self, height: u32) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.join(format!("{height}.json")))
    }
}

impl<S: Server> HeaderSource for Remote<S> {
    fn run(&self, height: u32) -> Result<Run, HeaderError> {
        self.remembered(height, None)
    }

    fn run_like(&self, likely: &Run) -> Result<Run, HeaderError> {
        self.remembered(likely.height, Some(likely))
    }

    fn failures(&self) -> Vec<String> {
        let memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        memory.last_failure.iter().map(|cause| self.error(cause.clone()).to_string()).collect()
    }

    fn describe(&self) -> String {
        self.server.describe()
    }
}

pub(super) struct Core<'a> {
    http: &'a dyn Http,
    url: Url,
    password: Option<Vec<u8>>,
    /// Read for each call, since bitcoind deletes it when it stops and makes another when it starts.
    cookie: Option<PathBuf>,
    network: Network,
}

impl<'a> Core<'a> {
    pub(super) fn new(
        http: &'a dyn Http,
        url: &str,
        cookie: Option<&Path>,
        network: Network,
    ) -> Result<Self, HeaderError> {
        let mut url = address(url, "the node")?;
        let with_user = |password| format!("{}:{password}", url.username());
        let password = url.password().map(|text| percent_decode_str(&with_user(text)).collect());
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self { http, url, password, cookie: cookie.map(Path::to_owned), network })
    }

    fn login(&self) -> Result<Option<Vec<u8>>, String> {
        let Some(path) = &self.cookie else { return Ok(self.password.clone()) };
        match disk::read(path, 4_096) {
            Ok(cookie) => Ok(Some(cookie.trim_ascii().to_vec())),
            // The path is left out, since a report may be published.
            Err(error) => Err(format!("its cookie file cannot be read: {}", error.cause)),
        }
    }

    /// The result of a call, or the code of the node's refusal.
    fn call(&self, method: &str, params: Value) -> Result<Result<Value, i64>, String> {
        let body = json!({ "id": 1, "method": method, "params": params }).to_string();
        let mut request = Request::post(self.url.as_str(), body.into_bytes(), MAX_REPLY);
        request.headers.push(("content-type".into(), "application/json".into()));
        let basic = |login| ("authorization".into(), format!("Basic {}", STANDARD.encode(login)));
        request.headers.extend(self.login()?.map(basic));
        let reply = self.http.send(&request).map_err(|error| error.to_string())?;
        // A refusal has status 200 or an error status, depending on the version.
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        match (reply.status, body["error"]["code"].as_i64()) {
            (401 | 403, _) => Err("refused the login: give user:password@ or a cookie".to_owned()),
            (_, Some(-28)) => Err("is still starting".to_owned()),
            (_, Some(code)) => Ok(Err(code)),
            (200, None) if !body["result"].is_null() => Ok(Ok(body["result"].clone())),
            (status, None) => Err(format!("gave no result for {method} (status {status})")),
        }
    }
}

impl Server for Core<'_> {
    fn hash_at(&self, height: u32) -> Result<Option<Hash>, String> {
        match self.call("getblockhash", json!([height]))? {
            Ok(hash) => block_hash(hash.as_str().unwrap_or_default()).map(Some),
            Err(-8) => Ok(None),
            Err(code) => Err(format!("getblockhash failed with code {code}")),
        }
    }

    fn header_hex(&self, hash: Hash) -> Result<String, String> {
        let header = self.call("getblockheader", json!([hash, false]))?;
        let header = header.map_err(|code| format!("getblockheader failed with code {code}"))?;
        Ok(header.as_str().unwrap_or_default().to_owned())
    }

    /// A node on another chain would contradict honest proofs. Where a proxy withholds this call,
    /// the header rules are left to tell the chains apart.
    fn confirm(&self, _: &mut Run) -> Result<(), String> {
        let info = self.call("getblockchaininfo", json!([])).ok().and_then(Result::ok);
        let wanted = if self.network == Network::Mainnet { "main" } else { "regtest" };
        match info.as_ref().and_then(|info| info["chain"].as_str()) {
            Some(chain) if chain != wanted => {
                Err(format!("follows the chain \"{}\", not {}", excerpt(chain, 20), self.network))
            }
            _ => Ok(()),
        }
    }

    fn describe(&self) -> String {
        format!("your node at {}", shown(&self.url))
    }
}

/// One or more servers. The first is read, and all the others must agree with it.
pub(super) struct Esplora<'a> {
    http: &'a dyn Http,
    first: Url,
    others: Vec<Url>,
}

impl<'a> Esplora<'a> {
    pub(super) fn new(http: &'a dyn Http, urls: &[String]) -> Result<Self, HeaderError> {
        let mut urls = urls.iter().map(|url| address(url, "an Esplora server"));
        let first = urls.next().unwrap_or_else(|| address("", "an Esplora server"))?;
        Ok(Self { http, first, others: urls.collect::<Result<_, _>>()? })
    }

    /// Names this set of servers, so that one set's word is never taken for another's.
    pub(super) fn id(&self) -> Hash {
        let urls: Vec<_> = self.all().map(|url| url.as_str().as_bytes()).collect();
        Hash::tagged("foreseal/esplora-cache/v1", &urls)
    }

    fn all(&self) -> impl Iterator<Item = &Url> {
        std::iter::once(&self.first).chain(&self.others)
    }

    fn hash_from(&self, server: &Url, height: u32) -> Result<Option<Hash>, String> {
        let text = self.get(server, &format!("block-height/{height}"))?;
        text.map(|text| block_hash(&text)).transpose()
    }

    fn get(&self, server: &Url, path: &str) -> Result<Option<String>, String> {
        let url = format!("{}/{path}", server.as_str().trim_end_matches('/'));
        let http = Retrying { http: self.http, retries: RETRIES };
        let reply = http.send(&Request::get(url, MAX_REPLY));
        // Every error starts with the names of all the servers.
        let which = if self.others.is_empty() { String::new() } else { shown(server) + ": " };
        let reply = reply.map_err(|error| format!("{which}{error}"))?;
        match reply.status {
            200 => Ok(Some(String::from_utf8_lossy(&reply.body).into_owned())),
            404 => Ok(None),
            status => Err(format!("{which}answered with status {status}")),
        }
    }
}

impl Server for Esplora<'_> {
    fn hash_at(&self, height: u32) -> Result<Option<Hash>, String> {
        self.hash_from(&self.first, height)
    }

    fn header_hex(&self, hash: Hash) -> Result<String, String> {
        Ok(self.get(&self.first, &format!("block/{hash}/header"))?.unwrap_or_default())
    }

    /// The headers are linked, so to agree on the last is to agree on all.
    fn confirm(&self, run: &mut Run) -> Result<(), String> {
        for server in &self.others {
            while let Some(last) = run.headers.last() {
                let height = run.height + (run.headers.len() as u32 - 1);
                match self.hash_from(server, height)? {
                    Some(hash) if hash.to_string() == last.block_hash() => break,
                    Some(_) => return Err(format!("the servers disagree on block {height}")),
                    None => run.headers.pop(),
                };
            }
        }
        Ok(())
    }

    fn describe(&self) -> String {
        format!("Esplora at {}", self.all().map(shown).collect::<Vec<_>>().join(" and "))
    }
}

/// The error does not quote `text`, which may hold a password.
fn address(text: &str, of: &str) -> Result<Url, HeaderError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| HeaderError::Unreadable(format!("{of} needs an http:// or https:// URL")))
}

/// Without the login and the path, either of which may be a secret.
fn shown(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn block_hash(text: &str) -> Result<Hash, String> {
    text.trim().parse().map_err(|_| "sent something other than a block hash".to_owned())
}
