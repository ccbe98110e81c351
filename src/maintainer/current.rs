//! Never signing unless this folder is the newest copy of the ledger, as far as that can be shown.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{bucket::Bucket, cosign};
use crate::{
    log::{CHECKPOINT, LogError, SignedCheckpoint, reader::read_checkpoint},
    net::Network,
    remote::Site,
    store::Folder,
    writer::{
        Ledger, Progress, Services, WriteError,
        memory::{self, Ahead, TheirRoot},
    },
};

/// A copy that takes longer than this to fail would hold up every submission to a server.
pub(crate) const SLOW: Duration = Duration::from_secs(2);
/// So it is not asked again for this long. A witness has a back-off of its own.
const REST: Duration = Duration::from_secs(60);

/// When each copy was last slow to fail.
#[derive(Default)]
pub(crate) struct SlowCopies(BTreeMap<String, Instant>);

/// Refuses to go on if a published copy or a witness has records that this folder lacks. The
/// ledger takes no record while its published copy is absent. The problems are those of the copies
/// and witnesses that could not be asked.
pub(crate) fn check(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    check_skipping(ledger, services, &mut SlowCopies::default())
}

/// The same, without asking the copies that were slow a moment ago. A ledger in doubt skips none.
pub(crate) fn check_skipping(
    ledger: &mut Ledger,
    services: Services,
    slow: &mut SlowCopies,
) -> Result<Progress, WriteError> {
    if !ledger.is_presumed_current || !ledger.memory.ahead.is_empty() {
        slow.0.clear();
    }
    let config = services.config;
    let mut progress = Progress::default();
    if let Some(place) = &config.publish {
        progress.absorb(slow.unless_resting(place, || compare_published(ledger, place))?);
    }
    for place in &config.mirrors {
        progress.absorb(slow.unless_resting(place, || compare_mirror(ledger, place))?);
    }
    let silent = cosign::compare(ledger, services)?;
    // A copy is no stand-in, since the witnesses see records before they are published.
    if !ledger.is_presumed_current && !ledger.is_witnessed && !silent.is_empty() {
        return Err(unconfirmed(&format!("no witness answers ({})", silent.join("; "))));
    }
    progress.problems.extend(silent);
    check_caught_up(ledger)?;
    let is_compared = ledger.is_witnessed || config.publish.is_some() || !config.mirrors.is_empty();
    ledger.is_presumed_current |= is_compared && ledger.absent_copy.is_none();
    Ok(progress)
}

impl SlowCopies {
    fn unless_resting(
        &mut self,
        place: &str,
        compare: impl FnOnce() -> Result<Progress, WriteError>,
    ) -> Result<Progress, WriteError> {
        if self.0.get(place).is_some_and(|failed| failed.elapsed() < REST) {
            return Ok(Progress::default());
        }
        let started = Instant::now();
        let progress = compare()?;
        if !progress.problems.is_empty() && started.elapsed() > SLOW {
            self.0.insert(place.into(), Instant::now());
        }
        Ok(progress)
    }
}

/// Records that were once seen elsewhere exist, whatever has become of that place since.
fn check_caught_up(ledger: &mut Ledger) -> Result<(), WriteError> {
    ledger.memory.ahead.retain(|_, ahead| !ahead.is_held_by(&ledger.log.reader));
    let Some((place, ahead)) = ledger.memory.ahead.first_key_value() else { return Ok(()) };
    let why = format!(
        "{place} had {} records, which this copy does not all hold (if they were of another \
         ledger, take that entry out of `ahead` in {})",
        ahead.size,
        memory::path(&ledger.log.work).display()
    );
    Err(behind(ledger, Some((place, *ahead)), &why))
}

pub(super) fn behind(ledger: &Ledger, ahead: Option<(&str, Ahead)>, why: &str) -> WriteError {
    let folder = ledger.log.folder.display();
    let why = format!(
        "{why}, so signing could fork the ledger. Run `foreseal mirror COPY {folder}` first, where \
         COPY is the folder or URL of a current copy"
    );
    WriteError::NotCurrent { why, ahead: ahead.map(|(place, ahead)| (place.into(), ahead)) }
}

fn unconfirmed(why: &str) -> WriteError {
    let why = format!(
        "{why}, and the ledger is not as this machine last left it, so signing could fork it. Wait \
         for an answer. If you are sure that this copy is the newest, leave what is silent out \
         of the settings until a run has logged a record"
    );
    WriteError::NotCurrent { why, ahead: None }
}

/// An empty place looks just like a volume that is not mounted. Only the machine that has had
/// the ledger from its start can know that nothing was ever published.
fn compare_published(ledger: &mut Ledger, place: &str) -> Result<Progress, WriteError> {
    ledger.absent_copy = None;
    match checkpoint_at(place) {
        Ok(Some(theirs)) => {
            ledger.memory.has_published = true;
            compare(ledger, place, &theirs)
        }
        Ok(None) if ledger.memory.is_original && !ledger.memory.has_published => {
            Ok(Progress::default())
        }
        Ok(None) => {
            ledger.absent_copy = Some(place.into());
            Ok(Progress::default())
        }
        Err(error) => ride_out(ledger, place, &error),
    }
}

fn compare_mirror(ledger: &Ledger, place: &str) -> Result<Progress, WriteError> {
    match checkpoint_at(place) {
        Ok(Some(theirs)) => compare(ledger, place, &theirs),
        Ok(None) => ride_out(ledger, place, &"it has no checkpoint"),
        Err(error) => ride_out(ledger, place, &error),
    }
}

fn compare(
    ledger: &Ledger,
    place: &str,
    theirs: &SignedCheckpoint,
) -> Result<Progress, WriteError> {
    if ledger.log.holds(&theirs.checkpoint) {
        return Ok(Progress::default());
    }
    if theirs.checkpoint.origin != ledger.reader().checkpoint.origin {
        let origin = &theirs.checkpoint.origin;
        let why = format!("{place} holds another ledger, {origin}; correct the settings");
        return Err(WriteError::NotCurrent { why, ahead: None });
    }
    let size = theirs.checkpoint.size;
    let ours = ledger.reader().size();
    let why = match size > ours {
        true => format!("{place} has {size} records, and this copy has only {ours}"),
        false => format!("{place} has another history of {size} records"),
    };
    let ahead = Ahead { size, root: TheirRoot::Is(theirs.checkpoint.root) };
    Err(behind(ledger, Some((place, ahead)), &why))
}

fn ride_out(
    ledger: &Ledger,
    place: &str,
    why: &dyn std::fmt::Display,
) -> Result<Progress, WriteError> {
    if ledger.is_presumed_current {
        return Ok(Progress::problem(format!("{place} could not be compared: {why}")));
    }
    Err(unconfirmed(&format!("{place} could not be compared ({why})")))
}

/// The checkpoint of a copy, or `None` if nothing is there.
fn checkpoint_at(place: &str) -> Result<Option<SignedCheckpoint>, Box<dyn std::error::Error>> {
    let read = if place.starts_with("s3://") {
        return Ok(Bucket::open(place)?.checkpoint()?.map(|(signed, _)| signed));
    } else if place.contains("://") {
        read_checkpoint(&Site::new(place, Arc::new(Network::default())).in_a_hurry())
    } else if Path::new(place).join(CHECKPOINT).exists() {
        read_checkpoint(&Folder::open(Path::new(place))?)
    } else {
        return Ok(None);
    };
    match read {
        Err(LogError::Missing(_)) => Ok(None),
        read => Ok(Some(read?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_that_was_slow_to_fail_is_left_to_rest() {
        let mut slow = SlowCopies::default();
        let mut is_asked = |place: &str, delay: Duration| {
            let fail = || {
                std::thread::sleep(delay);
                Ok(Progress::problem("it is down"))
            };
            !slow.unless_resting(place, fail).unwrap().problems.is_empty()
        };
        assert!(is_asked("slow", SLOW + Duration::from_millis(10)));
        assert!(!is_asked("slow", Duration::ZERO));
        assert!(is_asked("quick", Duration::ZERO) && is_asked("quick", Duration::ZERO));
    }
}
