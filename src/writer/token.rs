//! Asking time-stamp authorities for tokens of the checkpoint.

use super::{Ledger, Progress, Services, WriteError};
use crate::{
    model::{Hash, text::count},
    record::Token,
    remote::authority::{self, Issued},
};

/// Logs tokens of the committed checkpoint, if that holds news which no token covers. They are not
/// committed here, so that the calendars can be sent the same checkpoint. Bitcoin still stands
/// behind a ledger whose authorities are down, so that is never a problem.
pub(super) fn request(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let head = &ledger.state().head;
    if head.with_token >= head.unstamped {
        return Ok(Progress::default());
    }
    let size = ledger.reader().size();
    let digest = Hash::of(ledger.reader().checkpoint.text().as_bytes());
    let Issued { tokens, errors } =
        authority::ask_all(services.http, &services.config.authorities(), &digest);
    if tokens.is_empty() {
        return Ok(Progress { waiting: errors, ..Progress::default() });
    }
    for token in &tokens {
        let token = ledger.put(token)?;
        ledger.append(Token { size, token })?;
    }
    let told = format!("got {} for the checkpoint of size {size}", count(tokens.len(), "token"));
    Ok(Progress { skipped: errors, ..Progress::did(told) })
}
