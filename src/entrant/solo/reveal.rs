//! Publishing an item's content and salt.

use super::kept_item;
use crate::{
    input::json,
    record::{Item, Reveal, Timelock},
    seal::timelock::Opener,
    writer::{Ledger, Progress, Services, WriteError},
};

/// An item whose salt is lost is a problem, and does not keep the others from being revealed.
pub(crate) fn reveal(ledger: &mut Ledger, index: u64) -> Result<Progress, WriteError> {
    ledger.cache.recall_item(index)?;
    match ledger.state().personal.item(index) {
        None => Err(WriteError::Invalid(format!("record {index} is not a sealed item"))),
        Some(state) if state.reveal.is_some() => Ok(Progress::default()),
        Some(state) => match kept_item(&ledger.log.folder, state) {
            Ok(item) => log_reveal(ledger, index, &item),
            Err(lost) => {
                let name = state.sealed.question.as_deref().unwrap_or("an item");
                Ok(Progress::problem(format!("record {index}, {name}: {lost}")))
            }
        },
    }
}

/// Reveals the items whose timelocks have run out. That takes only the beacon, not the salts.
pub(crate) fn reveal_due(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let now = ledger.now();
    let due = ledger.state().head.timelocked.iter().filter(|(_, opens)| **opens <= now);
    let mut progress = Progress::default();
    for index in due.map(|(index, _)| *index).collect::<Vec<_>>() {
        ledger.cache.recall_item(index)?;
        let lock =
            ledger.state().personal.item(index).and_then(|item| item.sealed.timelock.as_ref());
        let Some(Timelock { chain, round, ciphertext }) = lock else { continue };
        let open = || -> Result<Item, Box<dyn std::error::Error>> {
            let beacon = chain.fetch(services.http, &services.config.relays, *round)?;
            let ciphertext = ciphertext.load(&*ledger.reader().files)?;
            Ok(json::typed(&Opener::new(chain, &beacon).open(&ciphertext, None)?.plaintext)?)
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
    let sealed = ledger.state().personal.item(index).map(|state| &state.sealed);
    let question = sealed.filter(|sealed| sealed.shape.is_some()).and_then(|s| s.question.as_ref());
    Ok(Progress::did(format!("revealed record {index}: {}", question.unwrap_or(&item.name))))
}
