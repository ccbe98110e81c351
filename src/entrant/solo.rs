//! A personal ledger: sealing files and answers with no operator, and revealing them one by one.

use std::{path::Path, sync::Arc};

use crate::{
    clock::Clock,
    input::json,
    log::{CHECKPOINT, SecretKey, writer::beside},
    model::{Bytes, Hash, Time},
    record::{Item, Reveal, Sealed, Timelock, canonical},
    seal::timelock::{self, Chain, Opener},
    season::ItemState,
    store::disk::{self, DiskError},
    writer::{Ledger, Progress, Services, WriteError, upgrade},
};

/// The largest item, which a proof file must be able to carry.
pub(crate) const MAX_ITEM: u64 = 16 << 20;

/// What is said in public of the items that are sealed together.
pub(crate) struct Terms {
    pub(crate) release: Option<Time>,
    /// From when anybody can open them.
    pub(crate) until: Option<(Time, Chain)>,
    /// Allow a second, different item for a question.
    pub(crate) again: bool,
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
        return Err(WriteError::Invalid(format!(
            "there is no personal ledger in {}; `foreseal solo seal` makes one",
            folder.display()
        )));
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

/// Seals one item. Its name and content stay secret; its question does not.
pub(crate) fn seal_item(
    ledger: &mut Ledger,
    question: Option<String>,
    name: String,
    content: Vec<u8>,
    terms: &Terms,
) -> Result<Progress, WriteError> {
    let label = question.clone().unwrap_or_else(|| name.clone());
    let same = |sealed: &Sealed| {
        question.as_ref().map_or(sealed.question.is_none(), |question| sealed.answers(question))
    };
    let rivals: Vec<_> =
        ledger.state().head.items.iter().filter(|(_, state)| same(&state.sealed)).collect();
    let repeats = |state: &ItemState| {
        kept_item(&ledger.log.folder, state)
            .is_ok_and(|item| item.name == name && item.content.0 == content)
    };
    if let Some((index, state)) = rivals.iter().find(|(_, state)| repeats(state)) {
        let round = terms.until.as_ref().map(|(until, chain)| chain.round_at(*until));
        if (state.sealed.release, state.sealed.timelock.as_ref().map(|lock| lock.round))
            != (terms.release, round)
        {
            return Err(WriteError::Invalid(format!(
                "{label} is already sealed as record {index}, with another \
                 --release or --until, which cannot change"
            )));
        }
        return Ok(Progress::did(format!("{label} is already sealed as record {index}")));
    }
    if let Some((index, _)) = rivals.first().filter(|_| question.is_some() && !terms.again) {
        return Err(WriteError::Invalid(format!(
            "{label} is sealed as record {index}; --again seals a second answer, \
             which your track record will show"
        )));
    }
    let item = Item {
        salt: Hash::random().map_err(DiskError::at(&ledger.log.folder))?,
        name,
        content: Bytes(content),
    };
    let (commitment, secret) =
        (Reveal::of(0, &item).commitment(&ledger.state().head.ledger), canonical::encode(&item));
    let mut timelock = None;
    if let Some((until, chain)) = &terms.until {
        if *until <= ledger.now() {
            return Err(WriteError::Invalid(format!(
                "{until} has passed, so anybody could open it at once"
            )));
        }
        // Padded, since "yes" and "no" differ in length.
        let (mut padded, round) = (secret.clone(), chain.round_at(*until));
        padded.resize(padded.len().next_power_of_two().max(4096), b' ');
        let ciphertext = timelock::seal(chain, round, &padded).map_err(|error| {
            WriteError::Invalid(format!(
                "{label}: {error}, which leaves room for an item of under 3 MiB"
            ))
        })?;
        timelock =
            Some(Timelock { chain: chain.clone(), round, ciphertext: ledger.put(&ciphertext)? });
    }
    ledger.keep_private(&item_name(&commitment), &secret)?;
    let told = format!("sealed {label} as record {}", ledger.next());
    ledger
        .append(Sealed { question, release: terms.release, commitment, timelock })
        .map(|()| Progress::did(told))
}

/// Which items to reveal.
pub(crate) enum Which {
    All,
    Record(u64),
    Question(String),
}

pub(crate) fn reveal_all(ledger: &mut Ledger, which: &Which) -> Result<Progress, WriteError> {
    let is_chosen = |(index, item): &(&u64, &ItemState)| match which {
        Which::All => true,
        Which::Record(wanted) => wanted == *index,
        Which::Question(wanted) => item.sealed.answers(wanted),
    };
    let chosen = ledger.state().head.items.iter().filter(is_chosen);
    let chosen: Vec<u64> = chosen.map(|(index, _)| *index).collect();
    if chosen.is_empty() {
        let why = "there is no such item; `foreseal solo record` lists them";
        return Err(WriteError::Invalid(why.into()));
    }
    let mut progress = Progress::default();
    for index in chosen {
        progress.absorb(reveal(ledger, index)?);
    }
    Ok(progress)
}

/// Does what earlier runs left over, since nothing ticks for a personal ledger.
pub(crate) fn catch_up(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let mut progress = reveal_due(ledger, services)?.patient();
    progress.absorb(upgrade::on_the_way(ledger, services)?);
    Ok(progress)
}

pub(crate) fn reveal(ledger: &mut Ledger, index: u64) -> Result<Progress, WriteError> {
    match ledger.state().head.items.get(&index) {
        None => Err(WriteError::Invalid(format!("record {index} is not a sealed item"))),
        Some(state) if state.reveal.is_some() => Ok(Progress::default()),
        Some(state) => match kept_item(&ledger.log.folder, state) {
            Ok(item) => log_reveal(ledger, index, &item),
            Err(lost) => {
                let name = state.sealed.question.as_deref().unwrap_or("an item");
                Ok(Progress {
                    problems: vec![format!("record {index}, {name}: {lost}")],
                    ..Progress::default()
                })
            }
        },
    }
}

/// Reveals the items whose timelocks have run out. That takes only the beacon, not the salts.
pub(crate) fn reveal_due(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let (now, mut progress) = (ledger.now(), Progress::default());
    let shut = ledger.state().head.items.iter().filter(|(_, state)| state.reveal.is_none());
    let locks: Vec<(u64, Timelock)> =
        shut.filter_map(|(index, state)| Some((*index, state.sealed.timelock.clone()?))).collect();
    for (index, Timelock { chain, round, ciphertext }) in
        locks.into_iter().filter(|(_, lock)| lock.chain.time_of(lock.round) <= now)
    {
        let open = || -> Result<Item, Box<dyn std::error::Error>> {
            let opener =
                Opener::new(&chain, &chain.fetch(services.http, &services.config.relays, round)?);
            Ok(json::typed(
                &opener.open(&ciphertext.load(&*ledger.reader().files)?, None)?.plaintext,
            )?)
        };
        match open() {
            Ok(item) => progress.absorb(log_reveal(ledger, index, &item)?),
            Err(error) => {
                progress.problems.push(format!("record {index} is not opened yet: {error}"))
            }
        }
    }
    Ok(progress)
}

fn log_reveal(ledger: &mut Ledger, index: u64, item: &Item) -> Result<Progress, WriteError> {
    ledger.append(Reveal::of(index, item))?;
    ledger.put(&item.content.0)?;
    Ok(Progress::did(format!("revealed record {index}: {}", item.name)))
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
