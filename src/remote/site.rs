//! A ledger's files on a web server.

use std::{sync::Arc, time::Duration};

use reqwest::Url;

use crate::{
    log::SignedCheckpoint,
    net::{Http, HttpError, Request, Response, Retrying},
    store::{Files, ReadError},
};

const MAX_REDIRECTS: u32 = 4;
/// The page that a host sends for a missing file can be larger than the file would be.
const MAX_PAGE: u64 = 4 << 20;

/// Files under a URL on any static host.
pub(crate) struct Site {
    base: String,
    http: Arc<dyn Http + Send>,
    timeout: Duration,
    retries: u32,
}

impl Site {
    pub(crate) fn new(base: &str, http: Arc<dyn Http + Send>) -> Self {
        let base = base.trim_end_matches('/').to_owned();
        Self { base, http, timeout: Duration::from_secs(120), retries: 2 }
    }

    /// For a writer that has a lock to make, and will ask again at its next run.
    pub(crate) fn in_a_hurry(self) -> Self {
        Self { timeout: Duration::from_secs(10), retries: 0, ..self }
    }
}

impl Files for Site {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let http = Retrying { http: &*self.http, retries: self.retries };
        let mut url = format!("{}/{path}", self.base);
        for _ in 0..=MAX_REDIRECTS {
            let request = Request::get(&url, limit.max(MAX_PAGE));
            let reply = match http.send(&Request { timeout: self.timeout, ..request }) {
                Ok(reply) => reply,
                Err(HttpError::TooLarge(_)) => return Err(ReadError::TooLarge(url, limit)),
                Err(error) => return Err(ReadError::Http(url, error.to_string())),
            };
            if let Some(next) = redirect(&url, &reply) {
                url = next;
                continue;
            }
            return match reply.status {
                200 if is_web_page(&reply.body) && !is_signed_note(&reply.body) => Ok(None),
                200 if reply.body.len() as u64 > limit => Err(ReadError::TooLarge(url, limit)),
                200 => Ok(Some(reply.body)),
                // Buckets that cannot be listed answer 403 for a missing file.
                403 | 404 | 410 => Ok(None),
                status => Err(ReadError::Http(url, format!("HTTP status {status}"))),
            };
        }
        Err(ReadError::Http(url, "too many redirects".into()))
    }
}

fn redirect(from: &str, reply: &Response) -> Option<String> {
    let to = reply.header("location").filter(|_| matches!(reply.status, 301..=303 | 307 | 308))?;
    Some(Url::parse(from).ok()?.join(to).ok()?.into())
}

/// Some hosts answer a missing file with their home page and status 200. The content type does not
/// tell, since others give `text/html` to every file that has no extension.
fn is_web_page(body: &[u8]) -> bool {
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start();
    let start = &body[..body.len().min(32)];
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    match start {
        // A bundle starts with two bytes of length, and then a record.
        [_, _, b'{', ..] => false,
        [b'<', b'!' | b'?' | b'a'..=b'z' | b'A'..=b'Z', ..] => {
            // Hashes are not printable for long, and a page's first words may be in any language.
            start.iter().all(is_text) || str::from_utf8(body).is_ok()
        }
        _ => false,
    }
}

/// A checkpoint starts with its origin, which may look like a tag.
fn is_signed_note(body: &[u8]) -> bool {
    SignedCheckpoint::parse(body).is_ok()
}
