//! The file in which an entrant keeps a sealed forecast and its salt.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    open_question::{Checked, OpenQuestion},
    seal::{self, SealError},
};
use crate::{
    input::json::{self},
    log::{SecretKey, merkle},
    model::{Bytes, Hash, Id},
    net::Impatient,
    proof::{Batch, Carried},
    record::{Manifest, Secret, Submission, canonical},
    remote::{StampError, authority},
    store::{
        disk::{self, DiskError},
        object::MAX_OBJECT,
    },
    writer::Services,
};

/// Forecasts that share one token, so that a week's answers are one request to a free service.
const BATCH: usize = 512;

/// All that an entrant needs to open a forecast, or to prove it without the arena.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kept {
    format: KeptFormat,
    pub(crate) ledger: Hash,
    pub(crate) question: Carried,
    pub(crate) submission: Submission,
    pub(crate) secret: Secret,
    /// An OpenTimestamps proof of the submission's canonical JSON.
    pub(crate) ots: Option<Bytes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) batch: Option<Batch>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum KeptFormat {
    #[serde(rename = "foreseal-kept-v1")]
    V1,
}

impl Kept {
    /// Seals an answer with a fresh salt. `record` is the question's.
    pub(crate) fn seal(
        question: &OpenQuestion,
        record: Carried,
        signer: (&Id, &SecretKey),
        sequence: u32,
        Checked { forecast, notes }: Checked,
    ) -> Result<Self, SealError> {
        let OpenQuestion { ledger, state, rules, .. } = question;
        let salt = Hash::random().map_err(|error| SealError::Invalid(error.to_string()))?;
        let secret = Secret { forecast, notes, salt };
        let submission = seal::submission(ledger, (state, rules), signer, sequence, &secret)?;
        Ok(Self {
            format: KeptFormat::V1,
            ledger: *ledger,
            question: record,
            submission,
            secret,
            ots: None,
            batch: None,
        })
    }

    pub(crate) fn read(path: &Path) -> Result<Self, SealError> {
        json::typed(&disk::read(path, MAX_OBJECT)?).map_err(|error| {
            SealError::Invalid(format!("{}: not a kept forecast: {error}", path.display()))
        })
    }

    /// With `question`, only its own, so that a damaged file stands in the way of no other.
    pub(crate) fn all(folder: &Path, question: Option<&str>) -> Result<Vec<Self>, SealError> {
        let prefix = question.map(|id| format!("{id}.")).unwrap_or_default();
        let wanted = |path: &PathBuf| {
            path.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.starts_with(&prefix) && name.ends_with(".kept.json"))
        };
        disk::list(folder)?.into_iter().filter(wanted).map(|path| Self::read(&path)).collect()
    }

    /// The seals of a question in `place`, if that is a folder of kept files and not a ledger.
    pub(crate) fn if_folder_of_kept(
        place: &Path,
        question: Option<&str>,
    ) -> Result<Option<Vec<Self>>, SealError> {
        let kept = if place.is_dir() { Self::all(place, question)? } else { Vec::new() };
        let is_named_so = place.extension().is_some_and(|extension| extension == "kept");
        Ok((is_named_so || !kept.is_empty()).then_some(kept))
    }

    /// The secrets of a question in these files and folders.
    pub(crate) fn secrets(paths: &[PathBuf], question: &str) -> Result<Vec<Secret>, SealError> {
        let mut all = Vec::new();
        for path in paths {
            match path.is_dir() {
                true => all.extend(Self::all(path, Some(question))?),
                false => all.push(Self::read(path)?),
            }
        }
        Ok(all.into_iter().map(|kept| kept.secret).collect())
    }

    pub(crate) fn path(&self, folder: &Path) -> PathBuf {
        let Submission { question, entrant, sequence, .. } = &self.submission;
        folder.join(format!("{question}.{entrant}.{sequence}.{}.kept.json", self.ledger.short()))
    }

    /// Replaces the file in one step, so that the salt is never lost on the way.
    pub(crate) fn save(&self, folder: &Path) -> Result<(), DiskError> {
        disk::make_private_folder(folder)?;
        disk::write(&self.path(folder), &json::pretty(self))
    }

    /// Gives tokens to those that lack any. Returns a line for each authority that gave none.
    pub(crate) fn ask_authorities(all: &mut [Self], services: Services) -> Vec<String> {
        let mut lacking: Vec<&mut Self> =
            all.iter_mut().filter(|kept| kept.batch.is_none()).collect();
        let http = Impatient::new(services.http);
        let mut errors = Vec::new();
        for batch in lacking.chunks_mut(BATCH) {
            let leaf = |kept: &&mut Self| merkle::leaf(&canonical::encode(&kept.submission));
            let leaves: Vec<Hash> = batch.iter().map(leaf).collect();
            let size = leaves.len() as u64;
            let root = merkle::root(&leaves);
            let digest = Hash::of(&Batch::text(size, &root));
            let issued = authority::ask_all(&http, &services.config.authorities(), &digest);
            errors = issued.errors;
            let tokens: Vec<Bytes> = issued.tokens.into_iter().map(Bytes).collect();
            for (place, kept) in batch.iter_mut().enumerate().filter(|_| !tokens.is_empty()) {
                let path = Manifest::path(&leaves, place);
                let tokens = tokens.clone();
                kept.batch = Some(Batch { size, root, index: place as u64, path, tokens });
            }
        }
        errors
    }

    /// Gives a timestamp of their own to those that lack one.
    pub(crate) fn stamp(
        all: &mut [Self],
        services: Services,
        seed: Hash,
    ) -> Result<(), StampError> {
        let mut lacking: Vec<&mut Self> =
            all.iter_mut().filter(|kept| kept.ots.is_none()).collect();
        let digests: Vec<Hash> =
            lacking.iter().map(|kept| Hash::of(&canonical::encode(&kept.submission))).collect();
        let proofs = services.config.calendars.stamp(services.http, &digests, seed)?;
        lacking
            .iter_mut()
            .zip(proofs)
            .for_each(|(kept, proof)| kept.ots = Some(Bytes(proof.to_bytes())));
        Ok(())
    }
}
