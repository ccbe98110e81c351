//! Freezing the markets that a season's listing gives, and keeping their pages in step with it.

use super::capture;
use crate::{
    fetch::Watched,
    model::{Id, Time, text::count},
    net::Http,
    record::Pick,
    season::{SeasonState, State},
    source::Source,
    writer::{Ledger, Progress, WriteError},
};

/// Asks the markets of each round whose listing has been polled, and takes their first prices.
pub(crate) fn freeze(ledger: &mut Ledger, http: &dyn Http) -> Result<Progress, WriteError> {
    let picking = picking(ledger.state()).map(|(id, _, pick)| (id.clone(), pick.clone()));
    let mut progress = Progress::default();
    for (season, pick) in picking.collect::<Vec<_>>() {
        ledger.cache.recall_source(&pick.source)?;
        let listing = ledger.state().sources.get(&pick.source);
        if !listing.is_some_and(|archive| archive.source.is_listing()) {
            progress.problems.push(format!(
                "{season} picks from {}, and the sources file has no such source with [source.markets]",
                pick.source
            ));
            continue;
        }
        let now = ledger.now();
        let pages = freeze_round(ledger, &season, now)?;
        progress.absorb(told(ledger.state(), &season, &pick, pages.len(), now));
        // A market whose page fails is a problem of the next ordinary poll.
        progress.absorb(capture::poll(ledger, &pages, http)?.patient());
    }
    Ok(progress)
}

/// The running seasons that pick their markets.
pub(super) fn picking(state: &State) -> impl Iterator<Item = (&Id, &SeasonState, &Pick)> {
    let running = state.head.seasons.iter().filter(|(_, season)| !season.closed);
    running.filter_map(|(id, season)| {
        Some((id, season, state.head.rules.get(&season.rules)?.pick.as_ref()?))
    })
}

/// The page of a market as the sources file now gives it, if `logged` is such a page.
pub(super) fn page_now(logged: &Source, file: &[Watched]) -> Option<Watched> {
    let market = logged.market.as_ref()?;
    file.iter().find_map(|Watched { source: listing, schedule }| {
        let source = listing.page_of(market).filter(|page| page.id == logged.id)?;
        Some(Watched { source, schedule: *schedule })
    })
}

/// Returns the sources of the markets that it asked. All are dated `now`, so that the lock cannot
/// come between two of them, which an audit would take for a choice.
fn freeze_round(ledger: &mut Ledger, season: &Id, now: Time) -> Result<Vec<Id>, WriteError> {
    let mut pages = Vec::new();
    while let Some((round, _, page)) = ledger.state().owed_market(season)
        && now < round.lock
    {
        let id = page.id.clone();
        ledger.cache.recall_source(&id)?;
        if ledger.state().sources.get(&id).is_none_or(|known| known.source != page) {
            ledger.admit_at(now, page.into(), true, None)?;
        }
        let Some(question) = ledger.state().owed_question(season) else { break };
        ledger.admit_at(now, question.into(), true, None)?;
        pages.push(id);
    }
    Ok(pages)
}

fn told(state: &State, season: &Id, pick: &Pick, frozen: usize, now: Time) -> Progress {
    let mut progress = Progress::default();
    let Some(rounds) = state.head.seasons.get(season).map(|season| &season.rounds) else {
        return progress;
    };
    if let Some(round) = rounds.newest.as_ref().filter(|round| now < round.lock) {
        let lock = round.lock;
        let no_more = if round.asked < pick.top { "; no more passed the gate" } else { "" };
        if frozen > 0 {
            let markets = count(frozen, "market");
            progress
                .done
                .push(format!("froze {markets} of {season}, which lock at {lock}{no_more}"));
        } else if round.asked == 0 {
            let told = format!("no market of {} passed the gate for {lock}", pick.source);
            progress.skipped.push(told);
        }
    }
    if rounds.skipped > 0 {
        let skipped = count(rounds.skipped, "round");
        progress.skipped.push(format!("{skipped} of {season} went by with no questions"));
    }
    progress
}
