//! One proof file for all that an entrant answered in a season, and all that they skipped.

use std::collections::BTreeMap;

use super::prove::{ProveError, Wanted, included};
use crate::{
    model::Id,
    proof::{Evidence, OfEntrant},
    record::{
        Record,
        stream::{self, Gap, Signatures},
    },
    season::scoring::IMPUTE,
    writer::{Opened, state_cache::CacheError},
};

/// The records of one season that say what was asked, and how often each entrant was scored.
#[derive(Default)]
struct Season {
    questions: Vec<Id>,
    standings: Option<u64>,
    /// Its board then counts the skipped questions as answered.
    imputes: bool,
}

impl Wanted<'_> {
    /// A question that is not locked is left out, since its forecast can still be replaced.
    pub(crate) fn whole_season(
        &self,
        ledger: &mut Opened,
        entrant: &Id,
        season: Option<Id>,
    ) -> Result<Evidence, ProveError> {
        let head = &ledger.cache.state.head;
        if !head.entrants.contains_key(entrant) {
            return Err(ProveError::Missing(format!("the ledger has no entrant {entrant}")));
        }
        let newest =
            head.seasons.iter().max_by_key(|(_, state)| state.index).map(|(id, _)| id.clone());
        let season =
            season.or(newest).ok_or(ProveError::Missing("the ledger has no season".into()))?;
        let found = seasons(ledger)?.remove(&season);
        let found =
            found.ok_or_else(|| ProveError::Missing(format!("there is no season {season}")))?;
        let standings = found.standings.filter(|_| !found.imputes);
        let mut proof = OfEntrant {
            entrant: entrant.clone(),
            season,
            forecasts: Vec::new(),
            skipped: Vec::new(),
            unopened: Vec::new(),
            standings: standings.map(|index| included(&ledger.reader, index)).transpose()?,
        };
        let bar = crate::progress::bar(found.questions.len() as u64, "questions");
        for id in &found.questions {
            bar.inc(1);
            let state = ledger.cache.recall(id).map_err(CacheError::from)?;
            let Some(state) = state.filter(|state| state.manifest.is_some()) else { continue };
            let index = state.index;
            if !state.filed.contains_key(entrant) {
                proof.skipped.push(included(&ledger.reader, index)?);
                continue;
            }
            match self.forecast(ledger, id, entrant) {
                Ok(forecast) => proof.forecasts.push(forecast),
                Err(ProveError::Unopened) => proof.unopened.push(included(&ledger.reader, index)?),
                Err(error) => return Err(error),
            }
        }
        match (proof.forecasts.is_empty(), proof.unopened.is_empty()) {
            (false, _) => Ok(Evidence::Entrant(proof.into())),
            (true, false) => Err(ProveError::Unopened),
            (true, true) => Err(ProveError::Missing(format!(
                "{entrant} has no forecast on a locked question of {}",
                proof.season
            ))),
        }
    }
}

/// The writer's index lists no finished question, so this reads the log.
fn seasons(ledger: &Opened) -> Result<BTreeMap<Id, Season>, Gap> {
    let mut seasons = BTreeMap::<Id, Season>::new();
    stream::each(&ledger.reader, 0, Signatures::Assume, |logged| {
        let logged = logged?;
        match logged.record {
            Record::Season(season) => {
                seasons.entry(season.id).or_default().imputes |= season.rules.missing == IMPUTE
            }
            Record::Question(asked) => {
                seasons.entry(asked.season).or_default().questions.push(asked.id)
            }
            Record::Standings(board) => {
                seasons.entry(board.season).or_default().standings = Some(logged.index)
            }
            _ => {}
        }
        Ok::<(), Gap>(())
    })?;
    Ok(seasons)
}
