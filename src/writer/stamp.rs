//! Sending the checkpoint to the authorities and the calendars. `upgrade` completes the calendars'
//! proofs later.

use super::{
    Ledger, Progress, Services, WriteError,
    memory::{Backoff, Memory, Missed},
    token,
};
use crate::{
    model::{Hash, Time},
    record::Stamp,
    remote::{Calendars, Promised},
    store::disk::DiskError,
};

/// Stamps the checkpoint if it holds news that no stamp covers. A poll that found nothing new is
/// none, so that a quiet source does not burden the calendars.
pub(crate) fn request(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let head = &ledger.state().head;
    let has_news = head.stamped() < head.unstamped;
    with_tokens(ledger, services, if has_news { ask_all } else { ask_those_that_missed_a_lock })
}

/// Stamps the checkpoint unless its last record is itself a stamp that covers all the news.
pub(crate) fn request_anyway(
    ledger: &mut Ledger,
    services: Services,
) -> Result<Progress, WriteError> {
    ledger.commit()?;
    let size = ledger.reader().size();
    if ledger.state().head.stamps.values().any(|stamp| stamp.index + 1 == size) {
        return request(ledger, services);
    }
    with_tokens(ledger, services, ask_all)
}

/// The authorities go first, since seconds count with them and a calendar can be slow to answer.
fn with_tokens(
    ledger: &mut Ledger,
    services: Services,
    ask_calendars: fn(&mut Ledger, Services) -> Result<Progress, WriteError>,
) -> Result<Progress, WriteError> {
    ledger.commit()?;
    let mut progress = token::request(ledger, services)?;
    progress.absorb(ask_calendars(ledger, services)?);
    ledger.commit().map(|()| progress)
}

/// For a lock, one promise is better than none. The other calendars are asked again later.
fn ask_all(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let calendars = &services.config.calendars;
    let stamped = ledger.state().head.stamped();
    let covers_lock = awaited_locks(ledger)?.iter().any(|manifest| *manifest >= stamped);
    let quorum = if covers_lock { calendars.quorum.min(1) } else { calendars.quorum };
    let mut progress = ask(ledger, services, &Calendars { quorum, ..calendars.clone() })?;
    ledger.memory.asked = calendars.urls.iter().cloned().collect();
    let missed = calendars.urls.iter().filter(|url| ledger.memory.missed.contains_key(*url));
    let missed: Vec<&str> = missed.map(String::as_str).collect();
    if covers_lock && progress.problems.is_empty() && !missed.is_empty() {
        let line =
            format!("{} missed the stamp of a lock, and will be asked again", missed.join(", "));
        if calendars.urls.len() - missed.len() < calendars.quorum {
            progress.problems.push(line);
        } else {
            progress.waiting.push(line);
        }
    }
    Ok(progress)
}

/// The calendars that took a lock's stamp may all be slow, and the lock has a deadline.
fn ask_those_that_missed_a_lock(
    ledger: &mut Ledger,
    services: Services,
) -> Result<Progress, WriteError> {
    let now = ledger.now();
    count_new_calendars_as_missed(&mut ledger.memory, &services.config.calendars, now);
    if ledger.memory.missed.is_empty() {
        return Ok(Progress::default());
    }
    let newest_lock = awaited_locks(ledger)?.into_iter().max();
    let is_due = |missed: &Missed| newest_lock >= Some(missed.from) && missed.backoff.is_over(now);
    let mut calendars = Calendars { quorum: 1, ..services.config.calendars.clone() };
    calendars.urls.retain(|url| ledger.memory.missed.get(url).is_some_and(is_due));
    if calendars.urls.is_empty() {
        return Ok(Progress::default());
    }
    // The lock has a stamp already, so another failure is nothing new.
    let Progress { done, problems, .. } = ask(ledger, services, &calendars)?;
    if !problems.is_empty() {
        let missed =
            ledger.memory.missed.iter_mut().filter(|(url, _)| calendars.urls.contains(url));
        missed.for_each(|(_, missed)| missed.backoff = Backoff::after(Some(missed.backoff), now));
    }
    Ok(Progress { done, ..Progress::default() })
}

/// So adding a calendar to the settings is enough to save a lock whose calendars have stalled.
fn count_new_calendars_as_missed(memory: &mut Memory, calendars: &Calendars, now: Time) {
    // A memory that was lost cannot tell which are new.
    if memory.asked.is_empty() {
        return;
    }
    for url in &calendars.urls {
        if memory.asked.insert(url.clone()) {
            memory
                .missed
                .insert(url.clone(), Missed { from: 0, backoff: Backoff::after(None, now) });
        }
    }
}

fn ask(
    ledger: &mut Ledger,
    services: Services,
    calendars: &Calendars,
) -> Result<Progress, WriteError> {
    let size = ledger.reader().size();
    let digest = Hash::of(ledger.reader().checkpoint.text().as_bytes());
    let seed = Hash::random().map_err(DiskError::at(&ledger.log.folder))?;
    let Promised { proofs, missed } = match calendars.gather(services.http, &[digest], seed) {
        Ok(promised) => promised,
        Err(error) => {
            return Ok(Progress::problem(format!(
                "not stamped, which a later run makes up for: {error}"
            )));
        }
    };
    let now = ledger.now();
    let stamped = ledger.state().head.stamped();
    for url in &calendars.urls {
        let earlier = ledger.memory.missed.remove(url);
        if missed.contains(url) {
            let from = earlier.map_or(stamped, |earlier| earlier.from);
            let backoff = Backoff::after(earlier.map(|earlier| earlier.backoff), now);
            ledger.memory.missed.insert(url.clone(), Missed { from, backoff });
        }
    }
    for proof in proofs {
        let proof = ledger.put(&proof.to_bytes())?;
        ledger.append(Stamp { size, proof, headers: Vec::new() })?;
    }
    Ok(Progress::did(format!("stamped the checkpoint of size {size}")))
}

/// The records of the manifests that have no block yet, and for which there is still time.
fn awaited_locks(ledger: &mut Ledger) -> Result<Vec<u64>, WriteError> {
    let now = ledger.now();
    let live = ledger.cache.live()?;
    let state = ledger.state();
    let anchored = state.head.anchored();
    let questions = live.iter().filter_map(|id| state.frozen(id));
    let in_time = questions.filter(|(question, rules)| now < question.anchor_by(rules));
    let manifests = in_time.filter_map(|(question, _)| Some(question.manifest?.index));
    Ok(manifests.filter(|manifest| *manifest >= anchored).collect())
}
