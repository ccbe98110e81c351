//! The one policy for trying a request again. `specs/http.md` states it.

use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};

use super::{Http, HttpError, Request, Response};

/// A server that asks for a longer wait is left to a later run.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// Repeats a request that failed for a passing reason, after 1, 2, 4... seconds.
pub(crate) struct Retrying<'a> {
    pub(crate) http: &'a dyn Http,
    pub(crate) retries: u32,
}

/// An outcome that is worth another try.
struct Passing {
    outcome: Result<Response, HttpError>,
    /// The wait that the server asked for.
    asked: Duration,
}

impl Http for Retrying<'_> {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let mut timeouts = 0;
        let attempt = || {
            let outcome = self.http.send(request);
            let asked = match &outcome {
                Ok(reply) if matches!(reply.status, 408 | 429 | 500 | 502..=504) => {
                    Some(retry_after(reply).unwrap_or_default()).filter(|wait| *wait <= MAX_WAIT)
                }
                // Each costs the whole time limit, so only the first is tried again.
                Err(HttpError::Timeout(_)) => {
                    timeouts += 1;
                    (timeouts == 1).then_some(Duration::ZERO)
                }
                Err(HttpError::CutShort | HttpError::Unreachable(_)) => Some(Duration::ZERO),
                Ok(_) | Err(HttpError::TooLarge(_) | HttpError::BadRequest(_)) => None,
            };
            match asked {
                Some(asked) => Err(Passing { outcome, asked }),
                None => Ok(outcome),
            }
        };
        // The waiting is left to `Http`, which a simulation does not spend time on.
        attempt
            .retry(ExponentialBuilder::new().with_max_times(self.retries as usize))
            .sleep(|_| {})
            .notify(|passing, backoff| self.http.pause(backoff.max(passing.asked)))
            .call()
            .unwrap_or_else(|last| last.outcome)
    }
}

/// A date in `Retry-After` is on the server's own clock.
fn retry_after(reply: &Response) -> Option<Duration> {
    let seconds = reply.header("retry-after")?.trim().parse().ok();
    let until = || reply.time("retry-after")?.since(reply.time("date")?).try_into().ok();
    seconds.or_else(until).map(Duration::from_secs)
}
