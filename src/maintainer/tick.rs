//! Doing whatever is due. Each step looks only at the ledger and the clock, so a run may come
//! late, twice or never, and an outage in one step stops no other.

use super::{ask, capture, cosign, current, inbox, lifecycle, publish::publish};
use crate::{
    fetch::SourceFile,
    model::Id,
    writer::{Ledger, Progress, Services, WriteError, stamp},
};

type Step = fn(&mut Ledger, Services) -> Result<Progress, WriteError>;

/// The lock comes first and is anchored at once, since that is where minutes count.
const STEPS: [Step; 14] = [
    current::check,
    inbox::drain,
    |ledger, _| lifecycle::lock(ledger),
    cosign::keep,
    |ledger, services| stamp::request(ledger, services, false),
    stamp::upgrade_if_rested,
    lifecycle::open_due,
    capture_due,
    |ledger, _| lifecycle::resolve(ledger),
    |ledger, _| lifecycle::score(ledger),
    cosign::keep,
    |ledger, services| {
        services
            .config
            .questions
            .as_ref()
            .map_or(Ok(Progress::default()), |path| ask::freeze_all(ledger, path, true))
    },
    |ledger, services| stamp::request(ledger, services, false),
    publish_if_named,
];

/// Takes each step. `between` runs after each, so that a server can take submissions meanwhile.
pub(crate) fn run(
    ledger: &mut Ledger,
    services: Services,
    mut between: impl FnMut(&mut Ledger) -> Result<(), WriteError>,
) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    for step in STEPS {
        match step(ledger, services) {
            Ok(more) => progress.absorb(more),
            // A typo in a settings file must not hold up a lock or an opening.
            Err(error @ (WriteError::Toml(_) | WriteError::Refused(_) | WriteError::Record(_))) => {
                progress.problems.push(error.to_string())
            }
            Err(error) => return Err(error),
        }
        ledger.commit()?;
        between(ledger)?;
    }
    let mut seen = std::collections::BTreeSet::new();
    progress.problems.retain(|problem| seen.insert(problem.clone()));
    ledger.save().map(|()| progress)
}

fn capture_due(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let (mut progress, mut ids): (_, Vec<Id>) =
        (Progress::default(), ledger.state().head.sources.iter().cloned().collect());
    match services.config.sources.as_deref().map(SourceFile::read) {
        Some(Ok(sources)) => {
            progress = capture::define_sources(ledger, &sources)?;
            ids = sources.into_iter().map(|source| source.id).collect();
        }
        Some(Err(error)) => progress.problems.push(error.to_string()),
        None => {}
    }
    ids.iter().try_for_each(|id| ledger.cache.recall_source(id))?;
    // A little short of the interval, so that cron at just that interval polls every time.
    let rested = ledger.now().plus(30 - i64::from(services.config.poll_minutes) * 60);
    ids.retain(|id| {
        ledger
            .state()
            .sources
            .get(id)
            .is_some_and(|archive| archive.own.last_poll.is_none_or(|last| last <= rested))
    });
    progress.absorb(capture::poll(ledger, &ids, services.http)?);
    Ok(progress)
}

fn publish_if_named(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let (Some(place), mut progress) = (&services.config.publish, Progress::default()) else {
        return Ok(Progress::default());
    };
    match publish(ledger.reader().files.clone(), place) {
        Ok((had, size)) => progress
            .done
            .extend((had < size).then(|| format!("published {size} records to {place}"))),
        Err(error) => progress.problems.push(format!("not published to {place}: {error}")),
    }
    Ok(progress)
}
