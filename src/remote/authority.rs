//! The client side of RFC 3161 time-stamp authorities.

use std::time::Duration;

use der::{Encode, asn1::Uint};

use crate::{
    anchor::token::{Token, TokenError, asn1::Query},
    model::Hash,
    net::{Http, HttpError, Request},
};

/// DigiCert serves no TLS. A token is signed, so none is needed.
pub(crate) const PUBLIC: [&str; 2] = ["http://timestamp.digicert.com", "https://freetsa.org/tsr"];
const MAX_AUTHORITIES: usize = 8;
/// They answer within a second, and a seal must not wait long for one that is down.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Issued {
    /// Each reply, byte for byte, in the order of the authorities.
    pub(crate) tokens: Vec<Vec<u8>>,
    /// A line for each authority that gave none.
    pub(crate) errors: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum AskError {
    #[error("at most {MAX_AUTHORITIES} authorities are asked")]
    TooMany,
    #[error("status {0}")]
    Status(u16),
    #[error("its reply is to another request")]
    OtherRequest,
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error(transparent)]
    Random(#[from] std::io::Error),
}

/// Asks all of `urls` at once for a token of a SHA-256 digest. Whose roots count is for each
/// auditor to say, so that is not checked here.
pub(crate) fn ask_all(http: &dyn Http, urls: &[String], digest: &Hash) -> Issued {
    let mut issued = Issued::default();
    std::thread::scope(|scope| {
        let start = |(place, url): (usize, _)| {
            (place < MAX_AUTHORITIES).then(|| scope.spawn(move || ask(http, url, digest)))
        };
        let threads: Vec<_> = urls.iter().map(String::as_str).enumerate().map(start).collect();
        for (url, thread) in urls.iter().zip(threads) {
            let interrupted = |_| Err(HttpError::CutShort.into());
            match thread.map_or(Err(AskError::TooMany), |t| t.join().unwrap_or_else(interrupted)) {
                Ok(token) => issued.tokens.push(token),
                Err(error) => issued.errors.push(format!("no token from {}: {error}", shown(url))),
            }
        }
    });
    issued
}

fn ask(http: &dyn Http, url: &str, digest: &Hash) -> Result<Vec<u8>, AskError> {
    let nonce = Uint::new(&Hash::random()?.0[..8]).map_err(TokenError::from)?;
    let query = Query::new(digest, nonce.clone()).and_then(|query| query.to_der());
    let reply = http.send(&Request {
        headers: vec![("content-type".into(), "application/timestamp-query".into())],
        timeout: TIMEOUT,
        ..Request::post(url, query.map_err(TokenError::from)?, Token::MAX_BYTES)
    })?;
    // Sigstore answers 201.
    if !matches!(reply.status, 200 | 201) {
        return Err(AskError::Status(reply.status));
    }
    let token = Token::parse(&reply.body)?;
    if !token.answers(digest, &nonce) {
        return Err(AskError::OtherRequest);
    }
    token.signer(&[])?;
    Ok(reply.body)
}

/// A paid authority takes a password in its URL.
fn shown(url: &str) -> String {
    match url::Url::parse(url) {
        Ok(parsed) => parsed.origin().ascii_serialization() + parsed.path().trim_end_matches('/'),
        Err(_) => url.into(),
    }
}
