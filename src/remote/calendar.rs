//! The client side of OpenTimestamps calendars.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    anchor::{
        proof::{Promise, Proof, joined},
        wire::{self, Algorithm, Item, Path, ProofError, Reader, SHA256, Tree},
    },
    model::{Hash, Time, text::excerpt},
    net::{Http, Request},
};

const PUBLIC: [&str; 4] = [
    "https://a.pool.opentimestamps.org",
    "https://b.pool.opentimestamps.org",
    "https://a.pool.eternitywall.com",
    "https://ots.btc.catallaxy.com",
];
/// The pools above hand out promises in the name of these hosts.
const PUBLIC_ALLOWED: [&str; 3] = [
    "https://*.calendar.opentimestamps.org",
    "https://*.calendar.eternitywall.com",
    "https://*.calendar.catallaxy.com",
];
const MAX_CALENDARS: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(15);
// One calendar must not be able to use up the limits of a proof that it shares with others.
const MAX_REPLY_BYTES: u64 = 10_000;
const MAX_REPLY_ATTESTATIONS: usize = 4;
const MAX_PROMISE_STEPS: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written")]
pub(crate) struct Calendars {
    /// Where digests are sent. They may be asked for upgrades as well.
    pub(crate) urls: Vec<String>,
    /// How many must answer.
    pub(crate) quorum: usize,
    /// Who else may be asked for upgrades. `*.` stands for any subdomain.
    pub(crate) allowed: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    urls: Vec<String>,
    quorum: Option<usize>,
    allowed: Vec<String>,
}

impl From<Written> for Calendars {
    fn from(written: Written) -> Self {
        Self::custom(written.urls, written.quorum, written.allowed)
    }
}

impl Default for Calendars {
    fn default() -> Self {
        Written::default().into()
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StampError {
    #[error("the quorum must be from 1 to the number of calendars ({calendars}), and is {quorum}")]
    Quorum { quorum: usize, calendars: usize },
    #[error("more than {MAX_CALENDARS} calendars")]
    TooMany,
    #[error("{answered} of the {quorum} calendars needed answered: {}", errors.join("; "))]
    TooFew { answered: usize, quorum: usize, errors: Vec<String> },
    #[error(transparent)]
    Proof(#[from] ProofError),
}

pub(crate) struct Promised {
    /// One for each digest.
    pub(crate) proofs: Vec<Proof>,
    /// The URLs of the calendars that gave no promise.
    pub(crate) missed: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Upgrade {
    pub(crate) changed: bool,
    /// The calendars that said "not yet".
    pub(crate) waiting: Vec<String>,
    /// One line for each calendar that failed or may not be asked.
    pub(crate) errors: Vec<String>,
}

impl Calendars {
    /// With any `urls`, no public calendar is contacted. With none, `allowed` adds to the public
    /// ones.
    pub(crate) fn custom(
        mut urls: Vec<String>,
        quorum: Option<usize>,
        mut allowed: Vec<String>,
    ) -> Self {
        if urls.is_empty() {
            urls.extend(PUBLIC.map(String::from));
            allowed.extend(PUBLIC_ALLOWED.map(String::from));
        }
        let urls = distinct(&urls);
        Self { quorum: quorum.unwrap_or(urls.len().min(2)), urls, allowed }
    }

    /// One pending proof for each SHA-256 digest, from a single request to each calendar. `seed`
    /// must be fresh: the nonces that hide the digests come from it.
    pub(crate) fn stamp(
        &self,
        http: &dyn Http,
        digests: &[Hash],
        seed: Hash,
    ) -> Result<Vec<Proof>, StampError> {
        Ok(self.gather(http, digests, seed)?.proofs)
    }

    /// The same, for a caller that will go back to the calendars that did not answer.
    pub(crate) fn gather(
        &self,
        http: &dyn Http,
        digests: &[Hash],
        seed: Hash,
    ) -> Result<Promised, StampError> {
        let (urls, quorum) = (distinct(&self.urls), self.quorum);
        if !(1..=urls.len()).contains(&quorum) {
            return Err(StampError::Quorum { quorum, calendars: urls.len() });
        } else if urls.len() > MAX_CALENDARS {
            return Err(StampError::TooMany);
        } else if digests.is_empty() {
            return Ok(Promised { proofs: Vec::new(), missed: Vec::new() });
        }
        let nonce = |index: usize| {
            let parts: [&[u8]; 2] = [&seed.0, &(index as u64).to_be_bytes()];
            Hash::tagged("foreseal/stamp-nonce/v1", &parts).0[..16].to_vec()
        };
        let hide = |(index, digest): (usize, &Hash)| Hash::of_parts(&[&digest.0, &nonce(index)]);
        let (tip, ways) =
            wire::aggregate(&digests.iter().enumerate().map(hide).collect::<Vec<_>>());

        let submit = |url: &String| Request::post(format!("{url}/digest"), tip.0.into(), 0);
        let replies = ask_all(http, urls.iter().map(submit));
        let mut paths = Vec::new();
        let mut errors = Vec::new();
        let mut missed = Vec::new();
        for (url, reply) in urls.iter().zip(&replies) {
            match promised(reply, &tip) {
                Ok(promised) => paths.extend(promised),
                Err(cause) => {
                    errors.push(format!("{url}: {cause}"));
                    missed.push(url.clone());
                }
            }
        }
        let answered = urls.len() - errors.len();
        if answered < quorum {
            return Err(StampError::TooFew { answered, quorum, errors });
        }
        let proofs = digests.iter().zip(ways).enumerate().map(|(index, (digest, to_tip))| {
            let way = [vec![Item::Append(nonce(index).into()), SHA256], to_tip].concat();
            Proof::from_paths(Algorithm::Sha256, &digest.0, joined(&way, &paths))
        });
        Ok(Promised { proofs: proofs.collect::<Result<_, _>>()?, missed })
    }

    /// Asks every calendar that still owes an answer, since a late answer may name an earlier
    /// block.
    pub(crate) fn upgrade(&self, http: &dyn Http, proof: &mut Proof) -> Upgrade {
        self.upgrade_from(http, proof, |_| true)
    }

    /// The same, with only the calendars whose addresses are `wanted`.
    pub(crate) fn upgrade_from(
        &self,
        http: &dyn Http,
        proof: &mut Proof,
        wanted: impl Fn(&str) -> bool,
    ) -> Upgrade {
        let (before, mut upgrade) = (proof.clone(), Upgrade::default());
        let promises = before.promises().into_iter().filter(|promise| wanted(promise.uri));
        let (promises, refused): (Vec<_>, Vec<_>) =
            promises.partition(|promise| self.allows(promise.uri));
        let refusal = |Promise { uri, .. }| format!("{uri}: not an allowed calendar, so not asked");
        upgrade.errors.extend(refused.into_iter().map(refusal));
        let request = |Promise { uri, commitment, .. }: &Promise| {
            let (base, commitment) = (uri.trim_end_matches('/'), hex::encode(commitment));
            Request::get(format!("{base}/timestamp/{commitment}"), 0)
        };
        for batch in promises.chunks(MAX_CALENDARS) {
            for (promise, reply) in batch.iter().zip(ask_all(http, batch.iter().map(request))) {
                match kept(proof, promise, &reply) {
                    Ok(Some(merged)) => (*proof, upgrade.changed) = (merged, true),
                    Ok(None) => upgrade.waiting.push(promise.uri.to_owned()),
                    Err(cause) => upgrade.errors.push(format!("{}: {cause}", promise.uri)),
                }
            }
        }
        upgrade
    }

    /// What the calendars' own clocks say. Any reply has a date, even one that says "not found".
    pub(crate) fn clocks(&self, http: &dyn Http) -> Vec<Time> {
        let ask = |url: &String| {
            let request = Request::get(format!("{url}/timestamp/00"), MAX_REPLY_BYTES);
            http.send(&Request { timeout: TIMEOUT, ..request }).ok()?.time("date")
        };
        std::thread::scope(|scope| {
            let urls = self.urls.iter().take(MAX_CALENDARS);
            let threads: Vec<_> = urls.map(|url| scope.spawn(move || ask(url))).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok()?).collect()
        })
    }

    /// The address in a proof is a stranger's input, and must not steer our requests.
    fn allows(&self, uri: &str) -> bool {
        let uri = uri.trim_end_matches('/');
        self.urls.iter().chain(&self.allowed).any(|pattern| {
            let pattern = pattern.trim_end_matches('/');
            let Some((scheme, domain)) = pattern.split_once('*') else { return pattern == uri };
            let labels = uri.strip_prefix(scheme).and_then(|rest| rest.strip_suffix(domain));
            labels.is_some_and(|labels| !labels.is_empty() && !labels.contains(['/', ':']))
        })
    }
}

fn distinct(urls: &[String]) -> Vec<String> {
    let mut urls: Vec<_> = urls.iter().map(|url| url.trim_end_matches('/').to_owned()).collect();
    urls.sort();
    urls.dedup();
    urls
}

/// A body, nothing for a 404, or why there is neither.
type Reply = Result<Option<Vec<u8>>, String>;

fn ask_all(http: &dyn Http, requests: impl Iterator<Item = Request>) -> Vec<Reply> {
    let ask = |request: Request| {
        let headers = vec![("accept".into(), "application/vnd.opentimestamps.v1".into())];
        let request = Request { headers, timeout: TIMEOUT, limit: MAX_REPLY_BYTES, ..request };
        let reply = http.send(&request).map_err(|error| error.to_string())?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 => Ok(None),
            status => {
                let text = excerpt(String::from_utf8_lossy(&reply.body).trim(), 80);
                Err(format!("status {status} {text}").trim_end().to_owned())
            }
        }
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = requests.map(|request| scope.spawn(move || ask(request))).collect();
        let lost = |_| Err("the request was interrupted".to_owned());
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(lost)).collect()
    })
}

fn promised<'a>(reply: &'a Reply, tip: &Hash) -> Result<Vec<Path<'a>>, String> {
    let body = reply.as_ref()?.as_ref().ok_or("status 404")?;
    let (paths, leaves) = read_reply(body, &tip.0)?;
    let useful = leaves.iter().any(|leaf| leaf.attestation.uri().is_some());
    if !useful || paths.iter().any(|path| path.len() > MAX_PROMISE_STEPS) {
        return Err("the reply holds no usable promise".to_owned());
    }
    Ok(paths)
}

/// `proof` with the reply merged in, if that leads to a Bitcoin block.
fn kept(proof: &Proof, promise: &Promise, reply: &Reply) -> Result<Option<Proof>, String> {
    let Some(body) = reply.as_ref()? else { return Ok(None) };
    let (paths, leaves) = read_reply(body, promise.commitment)?;
    let blocks: Vec<_> = leaves.iter().filter(|leaf| leaf.attestation.height().is_some()).collect();
    if blocks.is_empty() {
        return Ok(None);
    } else if blocks.iter().any(|leaf| leaf.message.len() != 32) {
        return Err("the reply does not end in a Merkle root".to_owned());
    }
    let paths = [proof.paths(), joined(&promise.way, &paths)].concat();
    let merged = Proof::from_paths(proof.algorithm(), proof.digest(), paths);
    merged.map(Some).map_err(|error| format!("unusable reply: {error}"))
}

fn read_reply<'a>(body: &'a [u8], from: &[u8]) -> Result<(Vec<Path<'a>>, Vec<wire::Leaf>), String> {
    let read = || {
        let tree = Tree::read(&mut Reader { bytes: body, at: 0 })?;
        let leaves = tree.replay(from)?;
        wire::within(leaves.len(), MAX_REPLY_ATTESTATIONS, "attestations in one reply")?;
        Ok((tree.paths(), leaves))
    };
    read().map_err(|error: ProofError| format!("unusable reply: {error}"))
}
