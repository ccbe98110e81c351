//! Handing a sealed file to an arena's server.

use super::sealed_file::{MAX_SEALED_FILE, Reply, SealedFile};
use crate::{
    input::json::{self},
    net::{Http, HttpError, Request, Retrying},
    record::{Receipt, canonical},
};
use std::time::Duration;

const RETRIES: u32 = 4;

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
    let failed = |cause: String| SubmitError::Failed(url.into(), cause);
    let response =
        Retrying { http, retries: RETRIES }.send(&request).map_err(|error| match error {
            HttpError::BadRequest(_) => SubmitError::NotAUrl(url.into()),
            error => failed(error.to_string()),
        })?;
    let reply: Reply = json::typed(&response.body).map_err(|_| match response.status {
        503 => failed("it cannot log anything now, so tell its operator if that lasts".into()),
        status => failed(format!("HTTP status {status} with no receipts")),
    })?;
    let was_sent = |receipt: &Receipt| {
        receipt.submission().is_some_and(|held| sealed_file.submissions.contains(&held))
    };
    let is_whole =
        !reply.refused.is_empty() || reply.receipts.len() == sealed_file.submissions.len();
    if is_whole && reply.receipts.iter().all(was_sent) {
        Ok(reply)
    } else {
        Err(SubmitError::BadReceipts(url.into()))
    }
}
