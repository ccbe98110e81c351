//! RFC 3161 tokens: an authority's signed word that a digest existed at some time. Reading one and
//! checking its signature need no trust. Whether its signer counts is for [`Roots`] to say.

mod algorithms;
pub(crate) mod asn1;
mod roots;

use std::io::{self, BufRead};

use cms::signed_data::SignerIdentifier;
use der::{
    Any, Decode, Encode, Tag, Tagged,
    asn1::{ObjectIdentifier, OctetString, Uint},
    oid::db::rfc5911::{ID_CONTENT_TYPE, ID_MESSAGE_DIGEST, ID_SIGNED_DATA},
};
use rustls_pki_types::CertificateDer;
use serde::{Deserialize, Serialize};
use x509_cert::{Certificate, ext::pkix::SubjectKeyIdentifier};

pub(crate) use self::roots::{Roots, Vouched};
use self::{
    algorithms::Digest,
    asn1::{Info, MAX_MEMBERS, Reply, Signature, Signed, TST_INFO},
};
use crate::model::{Bytes, Hash, Time, text::excerpt};

/// Twice a usual chain. The paths through them grow as their factorial.
const MAX_CERTIFICATES: usize = 6;

/// An authority's whole reply, which is what a `.tsr` file holds.
pub(crate) struct Token {
    info: Info,
    /// The bytes of `info`, as they were signed.
    content: Vec<u8>,
    digest: Digest,
    time: Time,
    signature: Signature,
    certificates: Vec<Certificate>,
}

/// Who signed a token, with the certificates that may lead from there to a root.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Signer {
    certificate: Bytes,
    others: Vec<Bytes>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TokenError {
    #[error("it is no RFC 3161 reply: {0}")]
    Malformed(String),
    #[error("the authority gave no token: {0}")]
    Refused(String),
    #[error("it uses the algorithm {0}, which Foreseal does not accept")]
    Algorithm(ObjectIdentifier),
    #[error("its signer's RSA key is not of 2,048 to 8,192 bits")]
    KeySize,
    #[error("it lacks its signer's certificate")]
    NoCertificate,
    #[error("its signature does not verify")]
    Signature,
    #[error("its signer, {0}, leads to no root that you trust")]
    UnknownRoot(String),
    #[error("the certificate of its signer, {0}, is not one for time-stamping")]
    Usage(String),
    #[error("a certificate of its signer, {0}, was not valid at the token's time")]
    OutOfDate(String),
}

impl Token {
    /// Ten times a real one with three certificates.
    pub(crate) const MAX_BYTES: u64 = 64 << 10;

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, TokenError> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(malformed(format!("it is over {} bytes", Self::MAX_BYTES)));
        }
        let Reply { status, token } = Reply::from_der(bytes)?;
        if !asn1::is_within_limits(bytes, 0)? {
            return Err(malformed(format!(
                "it has over {MAX_MEMBERS} members in a list, or levels"
            )));
        }
        let token = token.filter(|_| status.is_granted()).ok_or_else(|| {
            let words = status.words.unwrap_or_default().join(" ");
            TokenError::Refused(excerpt(format!("status {} {words}", status.code).trim(), 200))
        })?;
        let Signed { carried, certificates, signatures, .. } = token.content.decode_as()?;
        let is_timestamp =
            token.content_type == ID_SIGNED_DATA && carried.econtent_type == TST_INFO;
        let content = carried.econtent.filter(|_| is_timestamp);
        let content = content.ok_or_else(|| malformed("it signs something other than a time"))?;
        let content = content.decode_as::<OctetString>()?.into_bytes();
        let info = Info::from_der(&content)?;
        if info.version != 1 || info.extensions.iter().flatten().any(|each| each.critical) {
            return Err(malformed("it has a later version, or a critical extension"));
        }
        let signature = Signature::from_der(signatures.value())
            .map_err(|_| malformed("it must have exactly one signature that can be read"))?;
        // Some authorities add an attribute certificate, which has another tag.
        let plain = certificates.iter().flatten().filter(|each| each.tag() == Tag::Sequence);
        let certificates: Vec<Certificate> = plain.map(Any::decode_as).collect::<Result<_, _>>()?;
        if certificates.len() > MAX_CERTIFICATES {
            return Err(malformed(format!("it has over {MAX_CERTIFICATES} certificates")));
        }
        Ok(Self {
            digest: Digest::named(info.imprint.algorithm.oid)?,
            time: info.latest_time().ok_or_else(|| malformed("its time cannot be read"))?,
            certificates,
            info,
            content,
            signature,
        })
    }

    /// The latest time that the authority can have meant.
    pub(crate) fn time(&self) -> Time {
        self.time
    }

    pub(crate) fn digest(&self) -> &[u8] {
        self.info.imprint.digest.as_bytes()
    }

    pub(crate) fn covers(&self, bytes: &[u8]) -> bool {
        self.covers_stream(bytes).unwrap_or(false)
    }

    pub(crate) fn covers_stream(&self, bytes: impl BufRead) -> io::Result<bool> {
        Ok(self.digest.of(bytes)? == self.digest())
    }

    /// Whether it is the reply to a request for this SHA-256 digest with this nonce.
    pub(crate) fn answers(&self, digest: &Hash, nonce: &Uint) -> bool {
        self.digest == Digest::Sha256
            && self.digest() == digest.0
            && self.info.nonce.as_ref() == Some(nonce)
    }

    /// Checks the signature. A token that carries no certificate may find its own among `known`.
    pub(crate) fn signer(&self, known: &[Certificate]) -> Result<Signer, TokenError> {
        let mut candidates = self.certificates.iter().chain(known);
        let certificate = candidates.find(|each| self.names(each));
        let certificate = certificate.ok_or(TokenError::NoCertificate)?;
        let der = CertificateDer::from(certificate.to_der()?);
        let key = webpki::EndEntityCert::try_from(&der)
            .map_err(|_| TokenError::Usage(roots::name(certificate)))?;
        algorithms::check_size(&certificate.tbs_certificate.subject_public_key_info)?;
        let digest = Digest::named(self.signature.digest.oid)?;
        let attributes = self.signature.attributes.as_ref().ok_or(TokenError::Signature)?;
        let attribute = |oid| {
            let named = attributes.iter().filter(|attribute| attribute.oid == oid);
            let values: Vec<_> = named.flat_map(|attribute| attribute.values.iter()).collect();
            if let [value] = values[..] { Some(value.value()) } else { None }
        };
        let hashed = digest.of(&self.content[..]).ok();
        if attribute(ID_CONTENT_TYPE) != Some(TST_INFO.as_bytes())
            || attribute(ID_MESSAGE_DIGEST).is_none_or(|stated| Some(stated) != hashed.as_deref())
        {
            return Err(TokenError::Signature);
        }
        let signed = Any::new(Tag::Set, Any::encode_from(attributes)?.value())?.to_der()?;
        let Signature { scheme, value, .. } = &self.signature;
        algorithms::verify(&key, scheme.oid, digest, &signed, value.as_bytes())?;
        let others = self.certificates.iter().filter(|other| *other != certificate);
        Ok(Signer {
            certificate: Bytes(der.to_vec()),
            others: others.map(|other| other.to_der().map(Bytes)).collect::<Result<_, _>>()?,
        })
    }

    fn names(&self, certificate: &Certificate) -> bool {
        let fields = &certificate.tbs_certificate;
        match &self.signature.signer {
            SignerIdentifier::IssuerAndSerialNumber(named) => {
                named.issuer == fields.issuer && named.serial_number == fields.serial_number
            }
            SignerIdentifier::SubjectKeyIdentifier(named) => {
                matches!(fields.get::<SubjectKeyIdentifier>(), Ok(Some((_, own))) if own == *named)
            }
        }
    }
}

impl From<der::Error> for TokenError {
    fn from(error: der::Error) -> Self {
        malformed(error.to_string())
    }
}

fn malformed(why: impl Into<String>) -> TokenError {
    TokenError::Malformed(why.into())
}
