//! The messages of RFC 3161. The `x509-tsp` crate has them too, but refuses a time with a fraction
//! of a second, which many authorities give. The `cms` crate's would sort what was signed, and
//! refuse a certificate that is carried twice.

use chrono::NaiveDateTime;
use cms::{
    content_info::ContentInfo,
    signed_data::{EncapsulatedContentInfo, SignerIdentifier},
};
use der::{
    Any, AnyRef, Decode, Reader, Sequence, SliceReader, Tag, Tagged,
    asn1::{BitString, Int, ObjectIdentifier, OctetString, Uint},
    oid::db::rfc5912::ID_SHA_256,
};
use x509_cert::{attr::Attribute, ext::Extensions, spki::AlgorithmIdentifierOwned};

use crate::model::{Hash, Time};

pub(crate) const TST_INFO: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");

/// How many members a list may have, and how deep lists may nest.
pub(super) const MAX_MEMBERS: usize = 32;

/// `TimeStampReq`, with only the members that Foreseal sends.
#[derive(Sequence)]
pub(crate) struct Query {
    version: u8,
    pub(crate) imprint: Imprint,
    pub(crate) nonce: Option<Uint>,
    #[asn1(default = "Default::default")]
    wants_certificates: bool,
}

#[derive(Sequence)]
pub(crate) struct Imprint {
    pub(super) algorithm: AlgorithmIdentifierOwned,
    pub(super) digest: OctetString,
}

/// `TimeStampResp`.
#[derive(Sequence)]
pub(crate) struct Reply {
    pub(crate) status: Status,
    pub(crate) token: Option<ContentInfo>,
}

#[derive(Default, Sequence)]
pub(crate) struct Status {
    pub(super) code: u8,
    pub(super) words: Option<Vec<String>>,
    failure: Option<BitString>,
}

/// `SignedData`.
#[derive(Sequence)]
pub(super) struct Signed {
    version: u8,
    digests: Any,
    pub(super) carried: EncapsulatedContentInfo,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true", constructed = "true")]
    pub(super) certificates: Option<Vec<Any>>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true", constructed = "true")]
    revocations: Option<Vec<Any>>,
    /// A set, which must hold one [`Signature`].
    pub(super) signatures: Any,
}

/// `SignerInfo`.
#[derive(Sequence)]
pub(super) struct Signature {
    version: u8,
    pub(super) signer: SignerIdentifier,
    pub(super) digest: AlgorithmIdentifierOwned,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true", constructed = "true")]
    pub(super) attributes: Option<Vec<Attribute>>,
    pub(super) scheme: AlgorithmIdentifierOwned,
    pub(super) value: OctetString,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true", constructed = "true")]
    unsigned: Option<Vec<Any>>,
}

/// `TSTInfo`: what the authority signs.
#[derive(Sequence)]
pub(crate) struct Info {
    pub(crate) version: u8,
    /// Nothing reads it, and the library refuses an identifier as short as 1.2.3.
    pub(crate) policy: Any,
    pub(crate) imprint: Imprint,
    pub(crate) serial: Int,
    pub(crate) time: Any,
    pub(crate) accuracy: Option<Accuracy>,
    #[asn1(default = "Default::default")]
    pub(crate) ordering: bool,
    pub(crate) nonce: Option<Uint>,
    #[asn1(context_specific = "0", optional = "true")]
    pub(crate) authority: Option<Any>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub(crate) extensions: Option<Extensions>,
}

#[derive(Sequence)]
pub(crate) struct Accuracy {
    seconds: Option<u32>,
    #[asn1(context_specific = "0", tag_mode = "IMPLICIT", optional = "true")]
    millis: Option<u16>,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    micros: Option<u16>,
}

/// The library sorts each set that it reads in quadratic time, so this looks at their sizes first.
pub(super) fn is_within_limits(der: &[u8], depth: usize) -> der::Result<bool> {
    let mut reader = SliceReader::new(der)?;
    for _ in 0..MAX_MEMBERS {
        if reader.is_finished() {
            break;
        }
        let member = AnyRef::decode(&mut reader)?;
        if member.tag().is_constructed()
            && !(depth < MAX_MEMBERS && is_within_limits(member.value(), depth + 1)?)
        {
            return Ok(false);
        }
    }
    Ok(reader.is_finished())
}

impl Query {
    /// It asks for the certificates, so that the token can be checked after the authority is gone.
    pub(crate) fn new(digest: &Hash, nonce: Uint) -> der::Result<Self> {
        let algorithm = AlgorithmIdentifierOwned { oid: ID_SHA_256, parameters: Some(Any::null()) };
        let imprint = Imprint { algorithm, digest: OctetString::new(digest.0)? };
        Ok(Self { version: 1, imprint, nonce: Some(nonce), wants_certificates: true })
    }
}

impl Status {
    /// 1 stands for "granted with modifications".
    pub(super) fn is_granted(&self) -> bool {
        self.code <= 1
    }
}

impl Info {
    /// The second in which the stated time falls once the stated accuracy is added.
    pub(super) fn latest_time(&self) -> Option<Time> {
        let text = std::str::from_utf8(self.time.value()).ok();
        let text = text.filter(|_| self.time.tag() == Tag::GeneralizedTime)?;
        let stated = NaiveDateTime::parse_from_str(text, "%Y%m%d%H%M%S%.fZ").ok()?.and_utc();
        let margin = self.accuracy.as_ref().map_or(0, |accuracy| {
            1_000_000 * i64::from(accuracy.seconds.unwrap_or(0))
                + 1_000 * i64::from(accuracy.millis.unwrap_or(0))
                + i64::from(accuracy.micros.unwrap_or(0))
        });
        Time::try_from((stated.timestamp_micros() + margin).div_euclid(1_000_000)).ok()
    }
}
