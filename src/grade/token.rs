//! What an RFC 3161 token is worth: its authority's word, if the auditor trusts that.

use super::{Bound, Existence, Policy, unused::Used};
use crate::{
    anchor::token::{Token, TokenError, Vouched},
    evidence::{Code, Finding},
    model::Time,
};

/// What a token shows of bytes that it is known to cover.
pub(crate) fn existence(token: &Token, policy: &Policy, used: &mut Used) -> Existence {
    let roots = &policy.authorities;
    let signer = token.signer(&roots.certificates());
    vouched(signer.and_then(|signer| roots.vouch(&signer, token.time())), token.time(), used)
}

/// The same, from what the auditor's roots say of its signer.
pub(crate) fn vouched(by: Result<Vouched, TokenError>, time: Time, used: &mut Used) -> Existence {
    let Vouched { authority, file } = by.map_err(|error| fault(&error))?;
    let bound = Bound::by_authority(time, &authority);
    used.roots.extend(file);
    used.authorities.insert(authority);
    Ok(bound)
}

/// Only a false signature is a forgery. Another verifier may read or trust what this one does not.
pub(crate) fn fault(error: &TokenError) -> Finding {
    use TokenError::*;
    let message = format!("the token does not count: {error}");
    match error {
        Signature => Code::TokenInvalid.failed(message),
        Malformed(_) | Refused(_) | Algorithm(_) | KeySize => Code::TokenInvalid.unproven(message),
        NoCertificate | UnknownRoot(_) => Code::TokenUntrusted.unproven(message),
        Usage(_) | OutOfDate(_) => Code::TokenCertificate.unproven(message),
    }
}
