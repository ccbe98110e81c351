//! The hashes and signatures that a token and its certificates may use. SHA-1 is none of them.

use std::io::{self, BufRead};

use bitcoin::hashes::{sha256, sha384, sha512};
use der::{
    Decode,
    asn1::{ObjectIdentifier, Uint},
    oid::db::rfc5912::{
        ECDSA_WITH_SHA_256, ECDSA_WITH_SHA_384, ECDSA_WITH_SHA_512, ID_SHA_256, ID_SHA_384,
        ID_SHA_512, RSA_ENCRYPTION, SHA_256_WITH_RSA_ENCRYPTION, SHA_384_WITH_RSA_ENCRYPTION,
        SHA_512_WITH_RSA_ENCRYPTION,
    },
};
use p384::ecdsa::{Signature, VerifyingKey, signature::hazmat::PrehashVerifier};
use rustls_pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use sha2::Digest as _;
use webpki::{EndEntityCert, ring::*};
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use super::TokenError;
use crate::anchor::wire::drain;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Digest {
    Sha256,
    Sha384,
    Sha512,
}

/// FreeTSA signs so, and `ring` lacks this pairing.
#[derive(Debug)]
struct P384WithSha512;

pub(super) fn for_certificates() -> Vec<Algorithm> {
    [webpki::ALL_VERIFICATION_ALGS, &[&P384WithSha512]].concat()
}

/// `ring` takes a key of another size for a false signature, and that would accuse somebody.
pub(super) fn check_size(key: &SubjectPublicKeyInfoOwned) -> Result<(), TokenError> {
    if key.algorithm.oid != RSA_ENCRYPTION {
        return Ok(());
    }
    let numbers = Vec::<Uint>::from_der(key.subject_public_key.raw_bytes())?;
    let modulus = numbers.first().filter(|n| (256..=1024).contains(&n.as_bytes().len()));
    modulus.map(drop).ok_or(TokenError::KeySize)
}

/// Checks a token's signature, whose `scheme` may leave the hash and the curve unsaid.
pub(super) fn verify(
    key: &EndEntityCert,
    scheme: ObjectIdentifier,
    digest: Digest,
    message: &[u8],
    signature: &[u8],
) -> Result<(), TokenError> {
    use Digest::*;
    let candidates: &[Algorithm] = match (scheme, digest) {
        (RSA_ENCRYPTION | SHA_256_WITH_RSA_ENCRYPTION, Sha256) => &[RSA_PKCS1_2048_8192_SHA256],
        (RSA_ENCRYPTION | SHA_384_WITH_RSA_ENCRYPTION, Sha384) => &[RSA_PKCS1_2048_8192_SHA384],
        (RSA_ENCRYPTION | SHA_512_WITH_RSA_ENCRYPTION, Sha512) => &[RSA_PKCS1_2048_8192_SHA512],
        (ECDSA_WITH_SHA_256, Sha256) => &[ECDSA_P256_SHA256, ECDSA_P384_SHA256],
        (ECDSA_WITH_SHA_384, Sha384) => &[ECDSA_P256_SHA384, ECDSA_P384_SHA384],
        (ECDSA_WITH_SHA_512, Sha512) => &[&P384WithSha512],
        _ => &[],
    };
    // At most one of them suits the key.
    let mut results = candidates.iter().map(|each| key.verify_signature(*each, message, signature));
    match results.find(|result| {
        !matches!(result, Err(webpki::Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_)))
    }) {
        Some(result) => result.map_err(|_| TokenError::Signature),
        None => Err(TokenError::Algorithm(scheme)),
    }
}

impl Digest {
    pub(super) fn named(oid: ObjectIdentifier) -> Result<Self, TokenError> {
        match oid {
            ID_SHA_256 => Ok(Self::Sha256),
            ID_SHA_384 => Ok(Self::Sha384),
            ID_SHA_512 => Ok(Self::Sha512),
            other => Err(TokenError::Algorithm(other)),
        }
    }

    pub(super) fn of(self, mut bytes: impl BufRead) -> io::Result<Vec<u8>> {
        match self {
            Self::Sha256 => drain::<sha256::Hash>(&mut bytes),
            Self::Sha384 => drain::<sha384::Hash>(&mut bytes),
            Self::Sha512 => drain::<sha512::Hash>(&mut bytes),
        }
    }
}

impl SignatureVerificationAlgorithm for P384WithSha512 {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let verify = || {
            VerifyingKey::from_sec1_bytes(public_key)?
                .verify_prehash(&sha2::Sha512::digest(message), &Signature::from_der(signature)?)
        };
        verify().map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P384
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}
