//! Ed25519 keys, with one acceptance rule everywhere: `verify_strict`.

use std::{
    cell::RefCell,
    collections::HashMap,
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};

use crate::{
    input,
    model::{Bytes, Hash, ParseError, serde_as_string},
    store::disk::{self, DiskError},
};

const FILE_PREFIX: &str = "foreseal-secret-key-v1:";

/// 32 bytes, written as base64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PublicKey(pub(crate) [u8; 32]);

/// 64 bytes, written as base64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Signature(pub(crate) [u8; 64]);

#[derive(Clone)]
pub(crate) struct SecretKey(SigningKey);

#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("{0}: not a Foreseal secret key; `foreseal keygen` makes one")]
    NotAKey(PathBuf),
    #[error("{0} already exists, and a key is never overwritten")]
    Exists(PathBuf),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl PublicKey {
    pub(crate) fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        // A few keys sign nearly everything, and decompressing one costs a tenth of a check.
        thread_local!(static KNOWN: RefCell<HashMap<PublicKey, Option<VerifyingKey>>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| {
            if known.len() > 4096 {
                known.clear();
            }
            let key = known.entry(*self).or_insert_with(|| VerifyingKey::from_bytes(&self.0).ok());
            let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
            key.as_ref().is_some_and(|key| key.verify_strict(message, &signature).is_ok())
        })
    }

    /// Whether any signature could ever verify under this key.
    pub(crate) fn is_usable(&self) -> bool {
        VerifyingKey::from_bytes(&self.0).is_ok_and(|key| !key.is_weak())
    }
}

impl SecretKey {
    pub(crate) fn from_seed(seed: Hash) -> Self {
        Self(SigningKey::from_bytes(&seed.0))
    }

    pub(crate) fn create(path: &Path) -> Result<Self, KeyError> {
        let seed = Hash::random().map_err(DiskError::at(path))?;
        let key = Self::from_seed(seed);
        let text = format!("# public key: {}\n{FILE_PREFIX}{}\n", key.public(), seed.base64());
        match disk::write_secret(path, text.as_bytes()) {
            Err(error) if error.cause.kind() == std::io::ErrorKind::AlreadyExists => {
                Err(KeyError::Exists(path.into()))
            }
            result => Ok(result.map(|()| key)?),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, KeyError> {
        let bytes = disk::read(path, 1 << 16)?;
        let text = input::text(&bytes).unwrap_or_default();
        let seed = text.split_whitespace().find_map(|word| word.strip_prefix(FILE_PREFIX));
        let seed = seed.and_then(Hash::from_base64);
        seed.map(Self::from_seed).ok_or_else(|| KeyError::NotAKey(path.into()))
    }

    pub(crate) fn read_or_create(path: &Path) -> Result<Self, KeyError> {
        if path.exists() { Self::read(path) } else { Self::create(path) }
    }

    pub(crate) fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }
}

impl Default for Signature {
    fn default() -> Self {
        Self([0; 64])
    }
}

macro_rules! base64_array {
    ($type:ty, $wanted:literal) => {
        impl FromStr for $type {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                let bytes = text.parse::<Bytes>().ok().and_then(|bytes| bytes.0.try_into().ok());
                // A secret key pasted by mistake must not be echoed.
                let shown = if text.contains(FILE_PREFIX) { "a secret key" } else { text };
                bytes.map(Self).ok_or_else(|| ParseError::new(shown, $wanted))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Bytes(self.0.to_vec()).fmt(f)
            }
        }

        serde_as_string!($type);
    };
}

base64_array!(PublicKey, "a public key (32 bytes in base64)");
base64_array!(Signature, "a signature (64 bytes in base64)");
