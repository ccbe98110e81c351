//! One HTTP exchange. Everything that talks to a server is handed an [`Http`], so a rehearsal runs
//! the real protocol code against simulated services.

use std::{io::Read, sync::OnceLock, time::Duration};

/// Sends one request. It follows no redirect and never retries: both are the caller's policy.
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
}

/// Never quotes the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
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

/// The real network.
#[derive(Default)]
pub(crate) struct Network {
    client: OnceLock<Result<reqwest::blocking::Client, String>>,
}

impl Http for Network {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let client = self.client.get_or_init(client).as_ref();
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

fn client() -> Result<reqwest::blocking::Client, String> {
    install_tls();
    reqwest::blocking::Client::builder()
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
