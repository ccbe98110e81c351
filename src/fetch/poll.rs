//! One poll of a source: its redirects, and what may be kept of the reply.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use reqwest::Url;

use super::{
    Env, Source,
    template::{self, Secrets},
};
use crate::{
    model::{Time, text::excerpt},
    net::{Http, Request, Response, Retrying},
    record::{MAX_URL, Validators},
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
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcome {
    Body(Vec<u8>),
    NotModified,
    Failed(String),
}

pub(crate) fn poll(
    http: &dyn Http,
    source: &Source,
    now: Time,
    previous: Option<&Validators>,
    env: Env,
) -> Poll {
    let url = source.url_at(now);
    let conditions = previous.filter(|previous| previous.url == url).map(|previous| {
        [("if-none-match", &previous.etag), ("if-modified-since", &previous.last_modified)]
    });
    let conditions = conditions.into_iter().flatten();
    let conditions = conditions.filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)));
    let secrets = Secrets::of(source, env);
    let http = Retrying { http, retries: source.limits.retries };
    let exchange = Exchange { http, source, env, secrets, conditions: conditions.collect() };
    let reply = exchange.follow(&url);
    let status = reply.as_ref().ok().map(|reply| reply.status);
    let (headers, outcome) =
        reply.and_then(|reply| exchange.judge(reply)).unwrap_or_else(|cause| {
            let quotes_secret = exchange.secrets.found_in(cause.as_bytes());
            let cause = if quotes_secret { "the poll failed".into() } else { excerpt(&cause, 200) };
            (BTreeMap::new(), Outcome::Failed(cause))
        });
    Poll { url, status, headers, outcome }
}

struct Exchange<'a> {
    http: Retrying<'a>,
    source: &'a Source,
    env: Env<'a>,
    secrets: Secrets,
    conditions: Vec<(String, String)>,
}

impl Exchange<'_> {
    fn follow(&self, url: &str) -> Result<Response, String> {
        let first = template::with_secrets(url, self.env, true)?;
        let first =
            &Url::parse(&first).map_err(|cause| format!("the url is not valid: {cause}"))?;
        let limits = self.source.limits;
        let (mut url, mut at_home) = (first.clone(), true);
        for _ in 0..=limits.redirects {
            let mut request = Request::get(url.as_str(), limits.max_bytes);
            request.timeout = Duration::from_secs(limits.timeout_seconds);
            request.headers.clone_from(&self.conditions);
            for (name, value) in &self.source.headers {
                if at_home || !value.contains("${") {
                    let value = template::with_secrets(value, self.env, false)?;
                    request.headers.push((name.clone(), value));
                }
            }
            let reply = self.http.send(&request).map_err(|error| error.to_string())?;
            let moved = matches!(reply.status, 301..=303 | 307 | 308);
            let Some(location) = reply.header("location").filter(|_| moved) else {
                return Ok(reply);
            };
            url = self
                .redirect(first, &url, location)
                .map_err(|why| format!("refused a redirect {why}"))?;
            // Another origin must not be able to steer a request that carries the secrets.
            at_home &= url.origin() == first.origin();
        }
        Err(format!("more redirects than the limit of {}", limits.redirects))
    }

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

    fn judge(&self, reply: Response) -> Result<(BTreeMap<String, String>, Outcome), String> {
        let kept = KEPT_HEADERS.iter().filter_map(|name| Some((*name, reply.header(name)?)));
        if kept.clone().any(|(_, value)| self.secrets.found_in(value.as_bytes())) {
            return Err("a header of the reply repeats a secret, so nothing is kept".into());
        }
        let plain = |value: &str| {
            value.len() <= MAX_HEADER && value.bytes().all(|b| matches!(b, b' '..=b'~'))
        };
        let kept = kept.filter(|(_, value)| plain(value));
        let headers = kept.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let outcome = match reply.status {
            200 if self.secrets.found_in(&reply.body) => {
                return Err("the body repeats a secret, so it is not kept".into());
            }
            200 => Outcome::Body(reply.body),
            304 if !self.conditions.is_empty() => Outcome::NotModified,
            status => Outcome::Failed(format!("the source answered with status {status}")),
        };
        Ok((headers, outcome))
    }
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
