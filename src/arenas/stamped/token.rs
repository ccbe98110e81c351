//! The RFC 3161 token of a lone file, which stands in for its proof until that reaches Bitcoin.

use std::path::{Path, PathBuf};

use crate::{
    anchor::{Proof, token::Token},
    evidence::Code,
    grade::{Existence, Policy, token, unused::Used},
    store::disk,
};

pub(crate) fn is_token(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("tsr"))
}

/// `FILE.tsr`, for the proof `FILE.ots`.
pub(crate) fn path_beside(proof: &Path) -> PathBuf {
    proof.with_extension("tsr")
}

/// What the token beside the proof at `path` shows of the bytes that the proof is for.
pub(crate) fn beside(
    path: &Path,
    proof: &Proof,
    policy: &Policy,
    used: &mut Used,
) -> Option<Existence> {
    let path = Some(path_beside(path)).filter(|path| path.is_file())?;
    let mut judge = || {
        let bytes = disk::read(&path, Token::MAX_BYTES)
            .map_err(|error| Code::TokenInvalid.unproven(error.to_string()))?;
        let token = Token::parse(&bytes).map_err(|error| token::fault(&error))?;
        if token.digest() != proof.digest() {
            return Err(
                Code::TokenInvalid.unproven("the token is for another digest than the proof")
            );
        }
        token::existence(&token, policy, used)
    };
    Some(judge())
}
