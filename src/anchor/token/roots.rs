//! Which time-stamp authorities count. Their roots come from the auditor or from this build, and
//! never from the evidence.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use der::{
    Decode,
    oid::db::{
        rfc4519::{COMMON_NAME, ORGANIZATION_NAME},
        rfc5280::ID_KP_TIME_STAMPING,
    },
};
use rustls_pki_types::{CertificateDer, UnixTime, pem::PemObject};
use serde::Deserialize;
use x509_cert::{
    Certificate,
    ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage},
};

use super::{Signer, TokenError, algorithms};
use crate::{
    input::{self, InputError, toml::TomlError},
    model::{Time, text::excerpt},
};

const MAX_FILE: u64 = 1 << 20;

/// The roots of the authorities that a writer asks by default. `specs/time.md` has their hashes.
static BUILT_IN: LazyLock<Vec<Root>> = LazyLock::new(|| {
    let pem = concat!(include_str!("digicert.pem"), include_str!("freetsa.pem"));
    Root::all_in(pem.as_bytes(), None).unwrap_or_default()
});

/// The `[authorities]` table of a policy.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Roots {
    /// As they are written. [`Roots::load`] reads them.
    #[serde(rename = "roots")]
    files: Vec<PathBuf>,
    built_in: bool,
    #[serde(skip)]
    given: Vec<Root>,
}

#[derive(Clone, Debug)]
struct Root {
    der: CertificateDer<'static>,
    certificate: Certificate,
    /// `None` for one that is built in.
    file: Option<PathBuf>,
}

/// A signer that a trusted root stands behind.
#[derive(Clone, Debug)]
pub(crate) struct Vouched {
    pub(crate) authority: String,
    /// The auditor's file that holds the root, unless that is built in.
    pub(crate) file: Option<PathBuf>,
}

impl Default for Roots {
    fn default() -> Self {
        Self { files: Vec::new(), built_in: true, given: Vec::new() }
    }
}

impl Roots {
    /// Reads the files that a policy in `folder` names.
    pub(crate) fn load(&mut self, folder: &Path) -> Result<(), TomlError> {
        std::mem::take(&mut self.files).iter().try_for_each(|file| self.add(&folder.join(file)))
    }

    /// Trusts each certificate in a PEM file.
    pub(crate) fn add(&mut self, path: &Path) -> Result<(), TomlError> {
        let roots = Root::all_in(&input::read(path, MAX_FILE)?, Some(path));
        self.given.extend(roots.map_err(|cause| TomlError::Invalid { path: path.into(), cause })?);
        Ok(())
    }

    /// The files that the auditor gave.
    pub(crate) fn files(&self) -> std::collections::BTreeSet<&Path> {
        self.given.iter().filter_map(|root| root.file.as_deref()).collect()
    }

    /// An authority publishes its signer's certificate in one file with its root.
    pub(crate) fn certificates(&self) -> Vec<Certificate> {
        self.given.iter().map(|root| root.certificate.clone()).collect()
    }

    /// Whether `signer` could give timestamps at `time`. A certificate that has run out since then
    /// still counts. Nothing is looked up, so one that was revoked does too.
    pub(crate) fn vouch(&self, signer: &Signer, time: Time) -> Result<Vouched, TokenError> {
        let certificate = Certificate::from_der(&signer.certificate.0)?;
        let authority = name(&certificate);
        let der = CertificateDer::from(&signer.certificate.0[..]);
        let leaf = webpki::EndEntityCert::try_from(&der).ok();
        let Some(leaf) = leaf.filter(|_| is_for_time_stamping(&certificate)) else {
            return Err(TokenError::Usage(authority));
        };
        let roots = self.given.iter().chain(BUILT_IN.iter().filter(|_| self.built_in));
        let (roots, anchors): (Vec<&Root>, Vec<_>) = roots
            .filter(|root| root.may_vouch())
            .filter_map(|root| Some((root, webpki::anchor_from_trusted_cert(&root.der).ok()?)))
            .unzip();
        let others: Vec<_> = signer.others.iter().map(|other| other.0[..].into()).collect();
        let since_1970 = Duration::from_secs(time.unix().unsigned_abs());
        let path = leaf.verify_for_usage(
            &algorithms::for_certificates(),
            &anchors,
            &others,
            UnixTime::since_unix_epoch(since_1970),
            webpki::KeyUsage::required_if_present(TIME_STAMPING),
            None,
            None,
        );
        let anchor = match path {
            Ok(path) => path.anchor(),
            Err(error) => return Err(refusal(&error, authority)),
        };
        // A root may be renewed with the same key, so several can give this anchor.
        let mut matching = roots.iter().zip(&anchors).filter(|(_, each)| *each == anchor);
        match matching.find(|(root, _)| root.is_valid_at(since_1970)) {
            Some((root, _)) => Ok(Vouched { authority, file: root.file.clone() }),
            None => Err(TokenError::OutOfDate(authority)),
        }
    }
}

/// The bytes of `ID_KP_TIME_STAMPING`, which `webpki` must be able to borrow for good.
const TIME_STAMPING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 8];

impl Root {
    fn all_in(pem: &[u8], file: Option<&Path>) -> Result<Vec<Self>, InputError> {
        let text = input::text(pem)?;
        let read = |(number, der): (usize, Result<CertificateDer<'static>, _>)| {
            let damaged = || InputError::new(format!("certificate {number} is damaged"));
            let der = der.map_err(|_| damaged())?;
            let certificate = Certificate::from_der(&der).map_err(|_| damaged())?;
            Ok(Self { der, certificate, file: file.map(Path::to_owned) })
        };
        let found = (1..).zip(CertificateDer::pem_slice_iter(text.as_bytes()));
        let roots: Vec<Self> = found.map(read).collect::<Result<_, InputError>>()?;
        if roots.is_empty() {
            return Err(InputError::new(
                "it holds no certificate in PEM; `openssl x509 -inform der` converts a binary one",
            ));
        }
        Ok(roots)
    }

    /// A file of roots often holds a signer's certificate too, and that may issue no other.
    fn may_vouch(&self) -> bool {
        let fields = &self.certificate.tbs_certificate;
        let issues = fields.subject == fields.issuer
            || matches!(fields.get::<BasicConstraints>(), Ok(Some((_, limits))) if limits.ca);
        let purposes = fields.get::<ExtendedKeyUsage>();
        issues
            && purposes
                .is_ok_and(|all| all.is_none_or(|(_, all)| all.0.contains(&ID_KP_TIME_STAMPING)))
    }

    fn is_valid_at(&self, since_1970: Duration) -> bool {
        let validity = self.certificate.tbs_certificate.validity;
        (validity.not_before.to_unix_duration()..=validity.not_after.to_unix_duration())
            .contains(&since_1970)
    }
}

/// RFC 3161 wants that as the only purpose, and marked critical. A root also vouches for keys that
/// anybody can buy, and those must not pass.
fn is_for_time_stamping(certificate: &Certificate) -> bool {
    let fields = &certificate.tbs_certificate;
    let may_sign = fields.get::<KeyUsage>().is_ok_and(|usage| {
        usage.is_none_or(|(_, usage)| usage.digital_signature() || usage.non_repudiation())
    });
    let purposes = fields.get::<ExtendedKeyUsage>();
    may_sign && matches!(purposes, Ok(Some((true, all))) if all.0 == [ID_KP_TIME_STAMPING])
}

fn refusal(error: &webpki::Error, authority: String) -> TokenError {
    use webpki::Error::*;
    match error {
        CertExpired { .. } | CertNotValidYet { .. } | InvalidCertValidity => {
            TokenError::OutOfDate(authority)
        }
        RequiredEkuNotFoundContext(_) | CaUsedAsEndEntity => TokenError::Usage(authority),
        _ => TokenError::UnknownRoot(authority),
    }
}

/// What a certificate calls its holder.
pub(super) fn name(certificate: &Certificate) -> String {
    let subject = &certificate.tbs_certificate.subject;
    let part = |oid| {
        let mut parts = subject.0.iter().flat_map(|part| part.0.iter());
        std::str::from_utf8(parts.find(|part| part.oid == oid)?.value.value()).ok()
    };
    let name = part(COMMON_NAME).or(part(ORGANIZATION_NAME));
    excerpt(&name.map_or_else(|| subject.to_string(), String::from), 96)
}
