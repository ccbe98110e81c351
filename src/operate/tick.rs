//! Doing whatever is due. Each step looks only at the ledger and the clock, so a run may come
//! late, twice or never, and an outage in one step stops no other.

use super::{Ledger, Progress, Services, WriteError, publish::publish};
use crate::{fetch::SourceFile, model::Id};

type Step = fn(&mut Ledger, Services) -> Result<Progress, WriteError>;

/// The lock comes first and is anchored at once, since that is where minutes count.
const STEPS: [Step; 14] = [
    Ledger::check_not_behind,
    Ledger::drain_inbox,
    |ledger, _| ledger.lock(),
    Ledger::keep_cosignatures,
    |ledger, services| ledger.stamp(services, false),
    Ledger::upgrade_if_rested,
    Ledger::open_due,
    Ledger::capture_due,
    |ledger, _| ledger.resolve(),
    |ledger, _| ledger.score(),
    Ledger::keep_cosignatures,
    |ledger, services| {
        services
            .config
            .questions
            .as_ref()
            .map_or(Ok(Progress::default()), |path| ledger.ask(path, true))
    },
    |ledger, services| ledger.stamp(services, false),
    Ledger::publish_if_named,
];

impl Ledger {
    /// Takes each step. `between` runs after each, so that a server can take submissions meanwhile.
    pub(crate) fn tick(
        &mut self,
        services: Services,
        mut between: impl FnMut(&mut Self) -> Result<(), WriteError>,
    ) -> Result<Progress, WriteError> {
        let mut progress = Progress::default();
        for step in STEPS {
            match step(self, services) {
                Ok(more) => progress.absorb(more),
                // A typo in a settings file must not hold up a lock or an opening.
                Err(
                    error @ (WriteError::Toml(_) | WriteError::Refused(_) | WriteError::Record(_)),
                ) => progress.problems.push(error.to_string()),
                Err(error) => return Err(error),
            }
            self.commit()?;
            between(self)?;
        }
        let mut seen = std::collections::BTreeSet::new();
        progress.problems.retain(|problem| seen.insert(problem.clone()));
        self.save().map(|()| progress)
    }

    fn capture_due(&mut self, services: Services) -> Result<Progress, WriteError> {
        let (mut progress, mut ids): (_, Vec<Id>) =
            (Progress::default(), self.state().head.sources.iter().cloned().collect());
        match services.config.sources.as_deref().map(SourceFile::read) {
            Some(Ok(sources)) => {
                progress = self.define_sources(&sources)?;
                ids = sources.into_iter().map(|source| source.id).collect();
            }
            Some(Err(error)) => progress.problems.push(error.to_string()),
            None => {}
        }
        ids.iter().try_for_each(|id| self.book.recall_source(id))?;
        // A little short of the interval, so that cron at just that interval polls every time.
        let rested = self.now().plus(30 - i64::from(services.config.poll_minutes) * 60);
        ids.retain(|id| {
            self.state()
                .sources
                .get(id)
                .is_some_and(|archive| archive.own.last_poll.is_none_or(|last| last <= rested))
        });
        progress.absorb(self.poll(&ids, services.http)?);
        Ok(progress)
    }

    fn publish_if_named(&mut self, services: Services) -> Result<Progress, WriteError> {
        let (Some(place), mut progress) = (&services.config.publish, Progress::default()) else {
            return Ok(Progress::default());
        };
        match publish(self.reader().files.clone(), place) {
            Ok((had, size)) => progress
                .done
                .extend((had < size).then(|| format!("published {size} records to {place}"))),
            Err(error) => progress.problems.push(format!("not published to {place}: {error}")),
        }
        Ok(progress)
    }
}
