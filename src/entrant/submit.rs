//! Handing a sealed file to an arena's server.

use super::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile};
use crate::{
    input::json::{self},
    net::{Http, Request},
    record::canonical,
};
use std::time::Duration;

const ATTEMPTS: u32 = 6;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SubmitError {
    #[error("{0} did not take the file ({1}); sending it again is safe")]
    Failed(String, String),
    #[error(
        "{0} is not a server's URL; an arena without one takes the file by hand, or in its inbox"
    )]
    NotAUrl(String),
    #[error("{0} answered with receipts that do not hold what was sent")]
    BadReceipts(String),
}

/// Posts a sealed file to `serve`. A repeat gets the first receipt, so every failure is retried.
pub(crate) fn submit(
    http: &dyn Http,
    url: &str,
    sealed_file: &SealedFile,
) -> Result<Reply, SubmitError> {
    let mut request = Request::post(
        format!("{}/submissions", url.trim_end_matches('/')),
        canonical::encode(sealed_file),
        4 * MAX_SEALED_FILE,
    );
    request.headers.push(("content-type".into(), "application/json".into()));
    request.timeout = Duration::from_secs(120);
    let (mut cause, mut wait) = (String::new(), Duration::ZERO);
    for attempt in 0..ATTEMPTS {
        http.pause(wait);
        wait = Duration::from_millis(250 << attempt);
        match http.send(&request) {
            Err(crate::net::HttpError::BadRequest(_)) => {
                return Err(SubmitError::NotAUrl(url.into()));
            }
            Err(error) => cause = error.to_string(),
            Ok(reply) if reply.status == 429 || reply.status >= 500 => {
                let asked = reply.header("retry-after").and_then(|seconds| seconds.parse().ok());
                (cause, wait) = (
                    format!("HTTP status {}", reply.status),
                    wait.max(Duration::from_secs(asked.unwrap_or(0).min(30))),
                );
            }
            Ok(reply) => {
                let reply: Reply = json::typed(&reply.body).map_err(|_| {
                    SubmitError::Failed(
                        url.into(),
                        format!("HTTP status {} with no receipts", reply.status),
                    )
                })?;
                let sent = |receipt: &crate::record::Receipt| {
                    receipt.submission().is_some_and(|held| sealed_file.submissions.contains(&held))
                };
                let whole = !reply.refused.is_empty()
                    || reply.receipts.len() == sealed_file.submissions.len();
                return if whole && reply.receipts.iter().all(sent) {
                    Ok(reply)
                } else {
                    Err(SubmitError::BadReceipts(url.into()))
                };
            }
        }
    }
    Err(SubmitError::Failed(url.into(), cause))
}
