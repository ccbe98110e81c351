//! A season that picks its markets. Admission has held each question against the listing; these
//! rules are about the questions that were not asked.

use super::{LedgerFacts, Outcome};
use crate::{
    evidence::{Claim::Extracted, Code, Finding},
    model::text::{count, excerpt},
    record::Pick,
    season::{
        SeasonState,
        picking::{Round, Rounds},
    },
};

/// What stands against `complete`: each round of which only some markets were asked.
pub(super) fn left_out(id: &str, season: &SeasonState, ledger: &LedgerFacts) -> Vec<Finding> {
    let listing = pick(season, ledger).and_then(|pick| ledger.state.sources.get(&pick.source));
    let doubt = ledger.doubt.or(listing.and_then(|listing| listing.doubt()));
    let finding = |Round { lock, snapshot, asked, owed }: Round| {
        let markets: Vec<&str> = owed.iter().map(|market| &*market.id).collect();
        let message = format!(
            "the round of {id} that locks at {lock} has {}, and leaves out {}",
            count(asked, "question"),
            excerpt(&markets.join(", "), 300)
        );
        // A copy that ends before the lock may have been cut between two of them.
        let is_cut = ledger.state.head.time < lock && !season.closed;
        let doubt = doubt.or(is_cut.then_some("this copy ends before that lock"));
        Code::PickWrong.failed(message).unless_explained_by(doubt).at(snapshot)
    };
    rounds(season, ledger).cut_short.into_iter().map(finding).collect()
}

/// `extracted`, if the operator had a say in the questions. An outage gives that too.
pub(super) fn discretion(id: &str, season: &SeasonState, ledger: &LedgerFacts) -> Option<Outcome> {
    let rounds = rounds(season, ledger);
    let skipped = (rounds.skipped > 0).then(|| {
        let all = count(rounds.count, "round");
        Code::PickAttested
            .attested(format!("{} of the {all} of {id} had no questions", rounds.skipped))
    });
    let changes = rounds.changes.iter().map(|index| {
        let message =
            format!("the rule or the listing by which {id} picks its markets was changed");
        Code::PickAttested.attested(message).at(*index)
    });
    let mut findings = skipped.into_iter().chain(changes);
    Some(Outcome::short(Extracted, findings.next()?).and(findings))
}

/// The season's rounds up to the ledger's last record.
fn rounds(season: &SeasonState, ledger: &LedgerFacts) -> Rounds {
    let mut rounds = season.rounds.clone();
    // A checkpoint can fall between two questions of a round, but only until that round locks.
    let is_filling = |round: &Round| !round.owed.is_empty() && !ledger.has_passed(round.lock);
    let is_settled = !season.closed && !rounds.newest.iter().any(is_filling);
    if let Some(pick) = pick(season, ledger).filter(|_| is_settled) {
        rounds.count_until(pick, ledger.state.head.time);
    }
    rounds
}

fn pick<'a>(season: &SeasonState, ledger: &LedgerFacts<'a>) -> Option<&'a Pick> {
    ledger.state.head.rules.get(&season.rules)?.pick.as_ref()
}
