//! A ledger's files on a web server.

use std::{sync::Arc, time::Duration};

use crate::{
    net::{Http, HttpError, Request},
    store::{Files, ReadError},
};

/// Files under a URL on any static host.
pub(crate) struct Site {
    pub(crate) base: String,
    pub(crate) http: Arc<dyn Http + Send>,
}

impl Files for Site {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let mut url = format!("{}/{path}", self.base.trim_end_matches('/'));
        let mut cause = "too many redirects".to_owned();
        for attempt in 0..5 {
            let timeout = Duration::from_secs(120);
            match self.http.send(&Request { timeout, ..Request::get(&url, limit.max(1 << 16)) }) {
                Ok(reply) if reply.status == 200 => return Ok(Some(reply.body)),
                // Buckets that cannot be listed answer 403 for a missing file.
                Ok(reply) if matches!(reply.status, 403 | 404 | 410) => return Ok(None),
                Ok(reply) if matches!(reply.status, 301 | 302 | 303 | 307 | 308) => {
                    let from = reqwest::Url::parse(&url).ok().zip(reply.header("location"));
                    url = from.and_then(|(from, to)| from.join(to).ok()).map_or(url, String::from);
                    continue;
                }
                Ok(reply) => cause = format!("HTTP status {}", reply.status),
                Err(HttpError::TooLarge(_)) => return Err(ReadError::TooLarge(url, limit)),
                Err(error @ (HttpError::Timeout(_) | HttpError::BadRequest(_))) => {
                    return Err(ReadError::Http(url, error.to_string()));
                }
                Err(error) => cause = error.to_string(),
            }
            self.http.pause(Duration::from_millis(50 << attempt));
        }
        Err(ReadError::Http(url, cause))
    }
}
