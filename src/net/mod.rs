//! One HTTP exchange. Everything that talks to a server is handed an [`Http`], so a rehearsal runs
//! the real protocol code against simulated services.

pub(crate) mod listen;
mod retry;

use std::{
    collections::BTreeMap,
    io::Read,
    net::IpAddr,
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use reqwest::Url;
pub(crate) use retry::Retrying;

use crate::model::Time;

/// Sends one request. It follows no redirect, and only [`Retrying`] tries again.
pub(crate) trait Http: Sync {
    fn send(&self, request: &Request) -> Result<Response, HttpError>;

    /// Waits before a retry. A simulation need not.
    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) url: String,
    pub(crate) headers: Vec<(String, String)>,
    /// A request with a body is a POST, and one without is a GET.
    pub(crate) body: Option<Vec<u8>>,
    /// For the whole exchange, so that a slow drip cannot hold it open.
    pub(crate) timeout: Duration,
    /// The most bytes of the reply that are accepted, after any decompression.
    pub(crate) limit: u64,
}

impl Request {
    pub(crate) fn get(url: impl Into<String>, limit: u64) -> Self {
        let timeout = Duration::from_secs(30);
        Self { url: url.into(), headers: Vec::new(), body: None, timeout, limit }
    }

    pub(crate) fn post(url: impl Into<String>, body: Vec<u8>, limit: u64) -> Self {
        Self { body: Some(body), ..Self::get(url, limit) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    /// Names are in lower case.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

impl Response {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// A header that holds an HTTP date.
    pub(crate) fn time(&self, name: &str) -> Option<Time> {
        let time = chrono::DateTime::parse_from_rfc2822(self.header(name)?.trim()).ok()?;
        Some(Time::from_unix(time.timestamp()))
    }
}

/// Never quotes the URL, which may hold a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("no complete reply within {0} s")]
    Timeout(u64),
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("the reply was cut short or damaged")]
    CutShort,
    #[error("could not connect: {0}")]
    Unreachable(String),
    #[error("the request cannot be sent: {0}")]
    BadRequest(String),
}

/// Asks a host that has once been silent no more, so that many requests wait out one timeout.
pub(crate) struct Impatient<'a> {
    http: &'a dyn Http,
    silent: Mutex<BTreeMap<String, HttpError>>,
}

impl<'a> Impatient<'a> {
    pub(crate) fn new(http: &'a dyn Http) -> Self {
        Self { http, silent: Mutex::default() }
    }
}

impl Http for Impatient<'_> {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let host = Url::parse(&request.url)
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default();
        let silent = || self.silent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = silent().get(&host) {
            return Err(error.clone());
        }
        self.http.send(request).inspect_err(|error| {
            if matches!(error, HttpError::Timeout(_) | HttpError::Unreachable(_)) {
                silent().insert(host, error.clone());
            }
        })
    }
}

/// The real network.
#[derive(Default)]
pub(crate) struct Network {
    /// For other hosts, which goes through any proxy that the environment names.
    remote: OnceLock<Result<reqwest::blocking::Client, String>>,
    /// For this host. A proxy could not reach it, and would be handed a node's password.
    local: OnceLock<Result<reqwest::blocking::Client, String>>,
}

impl Http for Network {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let local = is_loopback(&request.url);
        let client = if local { &self.local } else { &self.remote };
        let client = client.get_or_init(|| new_client(local)).as_ref();
        let client = client.map_err(|cause| HttpError::BadRequest(cause.clone()))?;
        let mut builder = match &request.body {
            Some(body) => client.post(&request.url).body(body.clone()),
            None => client.get(&request.url),
        };
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let (started, late) = (std::time::Instant::now(), request.timeout.as_secs());
        let mut reply = builder.timeout(request.timeout).send().map_err(|error| match error {
            error if error.is_timeout() => HttpError::Timeout(late),
            error if error.is_builder() => HttpError::BadRequest(root_cause(error)),
            error => HttpError::Unreachable(root_cause(error)),
        })?;
        if reply.content_length().is_some_and(|length| length > request.limit) {
            return Err(HttpError::TooLarge(request.limit));
        }
        let mut body = Vec::new();
        match reply.by_ref().take(request.limit.saturating_add(1)).read_to_end(&mut body) {
            Ok(length) if length as u64 > request.limit => Err(HttpError::TooLarge(request.limit)),
            Err(_) if started.elapsed() >= request.timeout => Err(HttpError::Timeout(late)),
            Err(_) => Err(HttpError::CutShort),
            Ok(_) => {
                let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                let headers = reply.headers().iter();
                let headers = headers.map(|(k, v)| (k.to_string(), text(v.as_bytes()))).collect();
                Ok(Response { status: reply.status().as_u16(), headers, body })
            }
        }
    }
}

/// Chooses the TLS cryptography for this process. A second call changes nothing.
// The post-quantum provider needs CMake and a long C build, and no evidence rests on TLS.
#[allow(deprecated)]
pub(crate) fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn is_loopback(url: &str) -> bool {
    let url = Url::parse(url).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn new_client(local: bool) -> Result<reqwest::blocking::Client, String> {
    install_tls();
    let builder = reqwest::blocking::Client::builder();
    if local { builder.no_proxy() } else { builder }
        .user_agent(concat!("foreseal/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(root_cause)
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
