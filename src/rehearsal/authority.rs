//! A time-stamp authority with its root. The keys follow from the seed, so it keeps no secret.

use std::time::Duration;

use cms::{
    cert::{CertificateChoices, IssuerAndSerialNumber},
    content_info::{CmsVersion, ContentInfo},
    signed_data::{EncapsulatedContentInfo, SignedData, SignerIdentifier, SignerInfo},
};
use der::{
    Any, Decode, Encode, EncodePem, Tag,
    asn1::{BitString, Int, ObjectIdentifier, OctetString, UtcTime},
    oid::{
        AssociatedOid,
        db::{
            rfc5280::ID_KP_TIME_STAMPING,
            rfc5911::{
                ID_AA_SIGNING_CERTIFICATE_V_2, ID_CONTENT_TYPE, ID_MESSAGE_DIGEST, ID_SIGNED_DATA,
            },
            rfc5912::{ECDSA_WITH_SHA_256, ID_EC_PUBLIC_KEY, ID_SHA_256, SECP_384_R_1},
        },
    },
};
use p384::ecdsa::{Signature, SigningKey, signature::hazmat::PrehashSigner};
use x509_cert::{
    Certificate, TbsCertificate, Version,
    attr::Attribute,
    ext::{
        Extension,
        pkix::{BasicConstraints, ExtendedKeyUsage},
    },
    serial_number::SerialNumber,
    spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned},
    time::Validity,
};

use crate::{
    anchor::token::asn1::{Info, Query, Reply, Status, TST_INFO},
    model::{Hash, Time},
    net::Response,
};

const ROOT: &str = "CN=Simulated root";
/// From the arc that is set aside for examples.
const POLICY: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.32473.1");
/// The start of 2020, and the end of 2049.
const VALID: [i64; 2] = [1_577_836_800, 2_524_607_999];

type Made<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone)]
pub(crate) struct Authority {
    pub(crate) seed: Hash,
    /// What the signer's certificate is for.
    pub(crate) purpose: ObjectIdentifier,
    /// When that certificate runs out.
    pub(crate) until: Time,
}

impl Authority {
    pub(crate) fn new(seed: Hash) -> Self {
        Self { seed, purpose: ID_KP_TIME_STAMPING, until: Time::from_unix(VALID[1]) }
    }

    pub(crate) fn root_pem(&self) -> String {
        let pem = || -> Made<String> {
            let usage = extension(&BasicConstraints { ca: true, path_len_constraint: None })?;
            let root = self.certificate(ROOT, 1, Time::from_unix(VALID[1]), usage)?;
            Ok(root.to_pem(der::pem::LineEnding::LF)?)
        };
        pem().unwrap_or_default()
    }

    pub(crate) fn respond(&self, query: &[u8], now: Time) -> Response {
        match self.reply(query, now) {
            Ok(reply) => Response::new(200, reply),
            Err(error) => Response::new(400, error.to_string()),
        }
    }

    fn reply(&self, bytes: &[u8], now: Time) -> Made<Vec<u8>> {
        let query = Query::from_der(bytes)?;
        let time = now.utc().format("%Y%m%d%H%M%SZ").to_string();
        let info = Info {
            version: 1,
            policy: POLICY.into(),
            imprint: query.imprint,
            serial: Int::new(&[&[1], &Hash::of(bytes).0[..15]].concat())?,
            time: Any::new(Tag::GeneralizedTime, time.into_bytes())?,
            accuracy: None,
            ordering: false,
            nonce: query.nonce,
            authority: None,
            extensions: None,
        };
        let content = Any::encode_from(&self.signed(info.to_der()?)?)?;
        let token = Some(ContentInfo { content_type: ID_SIGNED_DATA, content });
        Ok(Reply { status: Status::default(), token }.to_der()?)
    }

    fn signed(&self, content: Vec<u8>) -> Made<SignedData> {
        const SIGNER: u8 = 2;
        let usage = extension(&ExtendedKeyUsage(vec![self.purpose]))?;
        let certificate = self.certificate("CN=Simulated authority", SIGNER, self.until, usage)?;
        let hash = |bytes: &[u8]| Any::new(Tag::OctetString, Hash::of(bytes).0);
        let attribute = |oid, value: Any| -> der::Result<Attribute> {
            Ok(Attribute { oid, values: vec![value].try_into()? })
        };
        let own_hash = Any::encode_from(&vec![vec![vec![hash(&certificate.to_der()?)?]]])?;
        let attributes: x509_cert::attr::Attributes = vec![
            attribute(ID_CONTENT_TYPE, Any::encode_from(&TST_INFO)?)?,
            attribute(ID_MESSAGE_DIGEST, hash(&content)?)?,
            attribute(ID_AA_SIGNING_CERTIFICATE_V_2, own_hash)?,
        ]
        .try_into()?;
        let signer = SignerInfo {
            version: CmsVersion::V1,
            sid: SignerIdentifier::IssuerAndSerialNumber(IssuerAndSerialNumber {
                issuer: ROOT.parse()?,
                serial_number: SerialNumber::from(SIGNER),
            }),
            digest_alg: algorithm(ID_SHA_256),
            signature: OctetString::new(self.sign(SIGNER, &attributes.to_der()?)?)?,
            signed_attrs: Some(attributes),
            signature_algorithm: algorithm(ECDSA_WITH_SHA_256),
            unsigned_attrs: None,
        };
        Ok(SignedData {
            version: CmsVersion::V3,
            digest_algorithms: vec![algorithm(ID_SHA_256)].try_into()?,
            encap_content_info: EncapsulatedContentInfo {
                econtent_type: TST_INFO,
                econtent: Some(Any::new(Tag::OctetString, content)?),
            },
            certificates: Some(vec![CertificateChoices::Certificate(certificate)].try_into()?),
            crls: None,
            signer_infos: vec![signer].try_into()?,
        })
    }

    /// A certificate for the key of this serial number, signed by the root, whose number is 1.
    fn certificate(
        &self,
        name: &str,
        serial: u8,
        until: Time,
        usage: Extension,
    ) -> Made<Certificate> {
        let time =
            |unix: i64| UtcTime::from_unix_duration(Duration::from_secs(unix.unsigned_abs()));
        let key = self.key(serial)?.verifying_key().to_sec1_point(false);
        let fields = TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::from(serial),
            signature: algorithm(ECDSA_WITH_SHA_256),
            issuer: ROOT.parse()?,
            validity: Validity {
                not_before: time(VALID[0])?.into(),
                not_after: time(until.unix())?.into(),
            },
            subject: name.parse()?,
            subject_public_key_info: SubjectPublicKeyInfoOwned {
                algorithm: AlgorithmIdentifierOwned {
                    oid: ID_EC_PUBLIC_KEY,
                    parameters: Some(Any::encode_from(&SECP_384_R_1)?),
                },
                subject_public_key: BitString::from_bytes(key.as_bytes())?,
            },
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(vec![usage]),
        };
        Ok(Certificate {
            signature: BitString::from_bytes(&self.sign(1, &fields.to_der()?)?)?,
            signature_algorithm: algorithm(ECDSA_WITH_SHA_256),
            tbs_certificate: fields,
        })
    }

    fn sign(&self, serial: u8, message: &[u8]) -> Made<Vec<u8>> {
        let signature: Signature = self.key(serial)?.sign_prehash(&Hash::of(message).0)?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn key(&self, serial: u8) -> Made<SigningKey> {
        let secret = Hash::tagged("foreseal/rehearsal/authority", &[&self.seed.0, &[serial]]);
        Ok(SigningKey::from_slice(&[&[0; 16][..], &secret.0].concat())?)
    }
}

fn algorithm(oid: ObjectIdentifier) -> AlgorithmIdentifierOwned {
    AlgorithmIdentifierOwned { oid, parameters: None }
}

fn extension<T: AssociatedOid + Encode>(value: &T) -> der::Result<Extension> {
    Ok(Extension {
        extn_id: T::OID,
        critical: true,
        extn_value: OctetString::new(value.to_der()?)?,
    })
}
