//! One poll of a source: its requests and redirects, and what may be kept of the reply.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use reqwest::Url;

use super::{
    Env, Source, more,
    template::{self, Secrets},
};
use crate::{
    model::{Date, text::excerpt},
    net::{Http, Request, Response, Retrying},
    source::{
        MAX_URL, Pages, Validators,
        fetches::{self, Fetch},
        route::{self, RouteError, Target},
    },
};

/// Others can identify the observer or hold a session.
const KEPT_HEADERS: [&str; 5] = ["age", "content-type", "date", "etag", "last-modified"];
const MAX_HEADER: usize = 256;

/// Holds no secret, so all of it may be logged.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Poll {
    /// With dates filled in, and variables not.
    pub(crate) url: String,
    pub(crate) status: Option<u16>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) outcome: Outcome,
    /// What in the last reply speaks of a further page, which was not fetched.
    more: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcome {
    Body(Vec<u8>),
    NotModified,
    Failed(String),
}

impl Poll {
    /// What to tell a maintainer whose source has more pages than were read.
    pub(crate) fn warning(&self) -> Option<String> {
        let sign =
            excerpt(self.more.as_ref().filter(|_| matches!(self.outcome, Outcome::Body(_)))?, 80);
        Some(format!(
            "the reply seems to have a further page ({sign}), which is not read; see the setting pages"
        ))
    }
}

/// Polls the URL that `source` has on `day`.
pub(crate) fn poll(
    http: &dyn Http,
    source: &Source,
    day: Date,
    previous: Option<&Validators>,
    env: Env,
) -> Poll {
    let url = source.url_at(day.start());
    // One unchanged page says nothing of the others.
    let previous = previous.filter(|previous| previous.url == url && !source.has_route());
    let conditions = previous.into_iter().flat_map(|previous| {
        [("if-none-match", &previous.etag), ("if-modified-since", &previous.last_modified)]
    });
    let conditions = conditions.filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)));
    let mut exchange = Exchange {
        http: Retrying { http, retries: source.limits.retries },
        source,
        url: &url,
        env,
        secrets: Secrets::of(source, env),
        conditions: conditions.collect(),
        bytes_left: source.limits.max_bytes,
        chain: None,
        status: None,
        headers: BTreeMap::new(),
        more: None,
    };
    let outcome = exchange.all(day).unwrap_or_else(|cause| {
        let quotes_secret = exchange.secrets.found_in(cause.as_bytes());
        Outcome::Failed(if quotes_secret { "the poll failed".into() } else { excerpt(&cause, 280) })
    });
    let Exchange { status, headers, more, .. } = exchange;
    Poll { url, status, headers, outcome, more }
}

struct Exchange<'a> {
    http: Retrying<'a>,
    source: &'a Source,
    /// The source's own, for the day.
    url: &'a str,
    env: Env<'a>,
    secrets: Secrets,
    conditions: Vec<(String, String)>,
    bytes_left: u64,
    chain: Option<Chain>,
    // These three are of the last reply.
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    more: Option<String>,
}

/// Requests that have led to one another, by redirects, links and pages.
struct Chain {
    first: Url,
    last: Url,
    /// Whether all have gone to the origin of the source's URL. Another origin must neither get
    /// the secrets, nor be able to steer a request that carries them.
    is_at_home: bool,
}

impl Exchange<'_> {
    fn all(&mut self, day: Date) -> Result<Outcome, String> {
        let source = self.source;
        if !source.has_route() {
            let only = Target { url: self.url.into(), is_template: true, is_start: true };
            let fetched = self.fetch(&only)?;
            return Ok(fetched.map_or(Outcome::NotModified, |fetch| Outcome::Body(fetch.body)));
        }
        let walk = route::walk(source, day, &mut |target| {
            let fetch = self.fetch(target).and_then(|fetch| fetch.ok_or("it sent no body".into()));
            fetch.map_err(|cause| RouteError::At { url: target.url.clone(), cause })
        });
        let body = fetches::encode(&walk.map_err(|error| error.to_string())?.fetches);
        match source.limits.max_bytes {
            most if body.len() as u64 > most => {
                Err(format!("the replies have over {most} bytes, the limit"))
            }
            _ => Ok(Outcome::Body(body)),
        }
    }

    /// `None` if the source says that nothing has changed.
    fn fetch(&mut self, target: &Target) -> Result<Option<Fetch>, String> {
        self.status = None;
        self.headers.clear();
        let url = match target.is_template {
            true => template::with_secrets(&target.url, self.env, true)?,
            false => target.url.clone(),
        };
        let mut chain = match self.chain.take().filter(|_| !target.is_start) {
            Some(chain) if !target.is_template => {
                self.go_on(chain, &url).map_err(|why| format!("refused a link {why}"))?
            }
            // The next page of a URL that the source's author wrote goes where that one went.
            _ => self.start(&url)?,
        };
        let asked = chain.last.clone();
        for _ in 0..=self.source.limits.redirects {
            let reply = self.send(&chain)?;
            let moved = matches!(reply.status, 301..=303 | 307 | 308);
            let Some(location) = reply.header("location").filter(|_| moved) else {
                let redirected =
                    Some(&chain.last).filter(|last| **last != asked).map(without_query);
                self.chain = Some(chain);
                return self.keep(target, redirected, reply);
            };
            chain =
                self.go_on(chain, location).map_err(|why| format!("refused a redirect {why}"))?;
        }
        Err(format!("more redirects than the limit of {}", self.source.limits.redirects))
    }

    fn start(&self, url: &str) -> Result<Chain, String> {
        let parse =
            |url: &str| Url::parse(url).map_err(|cause| format!("the url is not valid: {cause}"));
        let first = parse(url)?;
        let home = parse(&template::with_secrets(self.url, self.env, true)?)?;
        Ok(Chain { is_at_home: first.origin() == home.origin(), last: first.clone(), first })
    }

    fn go_on(&self, chain: Chain, location: &str) -> Result<Chain, &'static str> {
        let last = self.redirect(&chain.first, &chain.last, location)?;
        let is_at_home = chain.is_at_home && last.origin() == chain.first.origin();
        Ok(Chain { last, is_at_home, ..chain })
    }

    fn send(&self, chain: &Chain) -> Result<Response, String> {
        let mut request = Request::get(chain.last.as_str(), self.bytes_left);
        request.timeout = Duration::from_secs(self.source.limits.timeout_seconds);
        request.headers.clone_from(&self.conditions);
        for (name, value) in &self.source.headers {
            if chain.is_at_home || !value.contains("${") {
                request
                    .headers
                    .push((name.clone(), template::with_secrets(value, self.env, false)?));
            }
        }
        self.http.send(&request).map_err(|error| error.to_string())
    }

    /// Where `location` leads, unless a request must not go there.
    fn redirect(&self, first: &Url, from: &Url, location: &str) -> Result<Url, &'static str> {
        let url = from.join(location).ok().filter(|url| url.as_str().len() <= 8 * MAX_URL);
        let url = url.filter(|url| url.username().is_empty() && url.password().is_none());
        let url = url.ok_or("to a URL that is invalid or has a user name")?;
        let leaks =
            || [location, url.as_str()].iter().any(|to| self.secrets.found_in(to.as_bytes()));
        match (from.scheme(), url.scheme()) {
            ("https", "http") => Err("from https to http"),
            (_, "http" | "https") if url.origin() != first.origin() && leaks() => {
                Err("that would carry a secret to another origin")
            }
            (_, "http" | "https") if is_local(&url) && !is_local(first) => {
                Err("to a local address")
            }
            (_, "http" | "https") => Ok(url),
            _ => Err("to something other than http or https"),
        }
    }

    fn keep(
        &mut self,
        target: &Target,
        redirected: Option<String>,
        reply: Response,
    ) -> Result<Option<Fetch>, String> {
        self.status = Some(reply.status);
        let redirected = redirected.filter(|_| self.source.has_route());
        let links =
            reply.headers.iter().filter(|(name, _)| name == "link").map(|(_, link)| &**link);
        let link = Some(links.collect::<Vec<_>>().join(", ")).filter(|link| {
            !link.is_empty() && self.source.pages.as_ref().is_some_and(Pages::needs_link_header)
        });
        let kept = KEPT_HEADERS.iter().filter_map(|name| Some((*name, reply.header(name)?)));
        let mut logged = kept
            .clone()
            .map(|(_, value)| value)
            .chain(link.as_deref())
            .chain(redirected.as_deref());
        if logged.any(|value| self.secrets.found_in(value.as_bytes())) {
            return Err("a header of the reply repeats a secret, so nothing is kept".into());
        }
        if link.as_ref().is_some_and(|link| link.len() > 8 * MAX_URL) {
            return Err("the reply's Link header is too long".into());
        }
        if reply.status == 200 && self.secrets.found_in(&reply.body) {
            return Err("the body repeats a secret, so it is not kept".into());
        }
        let plain = |value: &str| {
            value.len() <= MAX_HEADER && value.bytes().all(|b| matches!(b, b' '..=b'~'))
        };
        let kept = kept.filter(|(_, value)| plain(value));
        self.headers = kept.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        match reply.status {
            200 => {
                self.bytes_left = self.bytes_left.saturating_sub(reply.body.len() as u64);
                self.more = more::sign_of_more(&reply, self.source.pages.is_some());
                Ok(Some(Fetch { url: target.url.clone(), redirected, link, body: reply.body }))
            }
            304 if !self.conditions.is_empty() => Ok(None),
            status => Err(format!("the source answered with status {status}")),
        }
    }
}

/// A redirect's query often holds a signature that is good for one use, and no link needs it.
fn without_query(url: &Url) -> String {
    url[..url::Position::AfterPath].to_owned()
}

/// A public source must not make us publish what only this machine can reach. A name that
/// resolves to a local address is not caught.
fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse().map(|ip: IpAddr| ip.to_canonical()) {
        Ok(IpAddr::V4(ip)) => {
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_unspecified()
        }
        Ok(IpAddr::V6(ip)) => {
            ip.is_loopback()
                || ip.is_unique_local()
                || ip.is_unicast_link_local()
                || ip.is_unspecified()
        }
        Err(_) => {
            !host.contains('.')
                || [".localhost", ".internal", ".local"].iter().any(|end| host.ends_with(end))
        }
    }
}
