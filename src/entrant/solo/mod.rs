//! A personal ledger: sealing forecasts and files with no operator, and resolving them one by one.

mod resolve;
mod reveal;
mod seal;

use std::{path::Path, sync::Arc};

pub(crate) use self::{
    resolve::{Given, log_outcome, resolve},
    reveal::{reveal, reveal_due},
    seal::{Content, Terms, seal},
};
use crate::{
    clock::Clock,
    input::json,
    log::{CHECKPOINT, SecretKey, writer::beside},
    model::{Hash, text::excerpt},
    record::Item,
    season::personal::{ItemState, Key, OwnQuestion},
    store::disk::{self, DiskError},
    writer::{Ledger, Progress, Services, StateCache, WriteError, upgrade},
};

/// The largest item, which a proof file must be able to carry.
pub(crate) const MAX_ITEM: u64 = 16 << 20;

/// How a user names what they sealed.
pub(crate) enum Which {
    Record(u64),
    Question(String),
}

/// Opens a personal ledger, whose key lies in its private folder. With `create`, makes both.
pub(crate) fn open(
    folder: &Path,
    create: bool,
    clock: Arc<dyn Clock + Send>,
) -> Result<Ledger, WriteError> {
    if folder.join(CHECKPOINT).exists() {
        let key = SecretKey::read(&beside(folder, "private").join("key"));
        let lost = |error| {
            WriteError::Invalid(format!(
                "{error}; without the key and salts in that folder, nothing can \
                 be added or revealed"
            ))
        };
        return Ledger::open(folder, key.map_err(lost)?, clock);
    } else if !create {
        return Err(absent(folder));
    }
    Ledger::check_new(folder, "personal")?;
    disk::make_folder(folder)?;
    let private = beside(folder, "private");
    disk::make_private_folder(&private)?;
    let (key, nonce) = (
        SecretKey::read_or_create(&private.join("key"))?,
        Hash::random().map_err(DiskError::at(folder))?,
    );
    let origin = format!("foreseal-personal/{}", Hash::of(&key.public().0).short());
    Ledger::create(folder, key, &origin, nonce, clock)
}

pub(crate) fn absent(folder: &Path) -> WriteError {
    WriteError::Invalid(format!(
        "there is no personal ledger in {}; `foreseal solo seal` makes one",
        folder.display()
    ))
}

/// Does what earlier runs left over, since nothing ticks for a personal ledger.
pub(crate) fn catch_up(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let mut progress = reveal_due(ledger, services)?.patient();
    progress.absorb(upgrade::on_the_way(ledger, services)?);
    Ok(progress)
}

impl Which {
    pub(crate) fn find(&self, cache: &mut StateCache) -> Result<OwnQuestion, WriteError> {
        let found = match self {
            Self::Record(index) => cache.recall_item(*index)?,
            Self::Question(text) => cache.recall_own(Key::of_question(text))?,
        };
        found.cloned().ok_or_else(|| {
            let name = match self {
                Self::Record(index) => format!("as record {index}"),
                Self::Question(text) => format!("under \"{}\"", excerpt(text, 200)),
            };
            WriteError::Invalid(format!(
                "nothing is sealed {name}; `foreseal solo record` lists what is"
            ))
        })
    }
}

/// An item's secrets, from the private folder beside its ledger.
pub(crate) fn kept_item(folder: &Path, state: &ItemState) -> Result<Item, WriteError> {
    let path = beside(folder, "private").join(item_name(&state.sealed.commitment));
    let lost = |why: &dyn std::fmt::Display| {
        WriteError::Invalid(format!(
            "its salt is lost: {} {why}; without that, only a timelock can open it",
            path.display()
        ))
    };
    let bytes = disk::read_if_present(&path, 2 * MAX_ITEM)?.ok_or_else(|| lost(&"is missing"))?;
    json::typed(&bytes).map_err(|error| lost(&format!("is damaged ({error})")))
}

fn item_name(commitment: &Hash) -> String {
    format!("item-{commitment}.json")
}
