//! Records that say who competes, and under which rules.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Threshold;
use crate::{
    log::{PublicKey, Signature},
    model::{
        Date, EntrantKind, Hash, Id, Number, Time,
        bytes::framed,
        time::{DAY, HOUR},
    },
    seal::timelock::Chain,
};

/// Opens a season, or with `reason` amends its rules for later questions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Season {
    pub(crate) id: Id,
    pub(crate) title: String,
    pub(crate) rules: Arc<Rules>,
    pub(crate) reason: Option<String>,
}

/// Rules go by name, so that a build which lacks one can say so instead of guessing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    /// The drand chain that forecasts are sealed to. Without one the season is open.
    pub(crate) beacon: Option<Chain>,
    pub(crate) lead_hours: u32,
    pub(crate) window_hours: u32,
    /// Decimals of a loss.
    pub(crate) precision: u8,
    /// For each answer kind, the name of its loss.
    pub(crate) losses: BTreeMap<String, String>,
    pub(crate) board: String,
    /// Baselines and pools that compete beside the entrants.
    pub(crate) derived: Vec<String>,
    pub(crate) penalty: String,
    pub(crate) missing: String,
    pub(crate) roster: Option<Vec<Id>>,
    /// For each team, its members in order of priority.
    pub(crate) teams: BTreeMap<Id, Vec<Id>>,
    pub(crate) test_accounts: Vec<Id>,
    pub(crate) retire_after_days: Option<u32>,
    /// The reasons for which the operator may annul at its discretion.
    pub(crate) annul_reasons: Vec<Id>,
    pub(crate) gate: Option<Gate>,
    pub(crate) panel: Option<Panel>,

    // The rest is version 2.
    /// A question's history follows the archive up to its lock, and does not stay as it was frozen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) history_at_lock: bool,
    /// A forecast may carry notes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) notes: bool,
    /// Entrants who are not on the roster are scored too, and stay off the season's board.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) latecomers: bool,
    /// The teams of which only one member may answer any question.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) merged: Vec<Id>,
    /// From a question's release to its `resolve_by`, unless it names that itself.
    pub(crate) wait_days: Option<u32>,
    pub(crate) pick: Option<Pick>,
}

/// The rule by which a season's questions follow from a listing of markets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pick {
    pub(crate) source: Id,
    /// How many markets a round takes.
    pub(crate) top: u32,
    /// When a round locks on each day, in seconds after midnight UTC, rising.
    pub(crate) locks: Vec<u32>,
    /// How long before its lock a round opens.
    pub(crate) open_hours: u32,
    /// The last day with rounds.
    pub(crate) until: Option<Date>,
    pub(crate) threshold: Threshold,
}

/// Which markets may become questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gate {
    pub(crate) min_price: Number,
    pub(crate) max_price: Number,
    pub(crate) min_days: u32,
    pub(crate) max_days: u32,
    pub(crate) excluded_categories: Vec<String>,
}

/// Who resolves judged questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Panel {
    pub(crate) resolvers: BTreeMap<Id, PublicKey>,
    /// The resolver who decides whenever the others are not unanimous. Without one, a majority of
    /// all resolvers decides.
    pub(crate) tiebreaker: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Close {
    pub(crate) season: Id,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entrant {
    pub(crate) id: Id,
    pub(crate) name: String,
    pub(crate) key: PublicKey,
    /// The operator holds this key.
    pub(crate) house: bool,
}

/// How an entrant is shown, on the operator's word. It replaces what earlier records said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
    pub(crate) entrant: Id,
    pub(crate) name: String,
    pub(crate) kind: Option<EntrantKind>,
    pub(crate) link: Option<String>,
}

/// With a key and a signature, a rotation. With neither, a revocation. With a key alone, the
/// operator's word that a revoked entrant has a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyChange {
    pub(crate) entrant: Id,
    pub(crate) key: Option<PublicKey>,
    pub(crate) signature: Option<Signature>,
}

impl Rules {
    pub(crate) fn team_of(&self, account: &Id) -> Option<(&Id, &Vec<Id>)> {
        self.teams.iter().find(|(_, members)| members.contains(account))
    }

    /// Without a roster, everybody is.
    pub(crate) fn is_on_roster(&self, account: &Id) -> bool {
        self.roster.as_ref().is_none_or(|roster| {
            roster.contains(account)
                || self.team_of(account).is_some_and(|(team, _)| roster.contains(team))
        })
    }

    pub(super) fn needs_version_2(&self) -> bool {
        self.history_at_lock
            || self.notes
            || self.latecomers
            || !self.merged.is_empty()
            || self.wait_days.is_some()
            || self.pick.is_some()
    }
}

impl Pick {
    /// The first lock after `time`.
    pub(crate) fn next_lock(&self, time: Time) -> Option<Time> {
        let midnight = time.date().start();
        let on = |day: i64| self.locks.iter().map(move |at| midnight.plus(day + i64::from(*at)));
        let lock = on(0).chain(on(DAY)).find(|lock| *lock > time)?;
        self.until.is_none_or(|last| lock.date() <= last).then_some(lock)
    }

    /// The lock of the round that is open at `time`.
    pub(crate) fn open_round(&self, time: Time) -> Option<Time> {
        self.next_lock(time).filter(|lock| self.opens(*lock) <= time)
    }

    pub(crate) fn opens(&self, lock: Time) -> Time {
        lock.plus(-i64::from(self.open_hours) * HOUR)
    }

    /// How many rounds lock after `from`, and by `to`.
    pub(crate) fn rounds_between(&self, from: Time, to: Time) -> u64 {
        let end = self.until.map_or(Time::MAX, |last| last.plus(1).start().plus(-1));
        let so_far = |time: Time| {
            let seconds = time.min(end).unix();
            let today = self.locks.iter().filter(|at| i64::from(**at) <= seconds % DAY).count();
            (seconds / DAY) as u64 * self.locks.len() as u64 + today as u64
        };
        so_far(to).saturating_sub(so_far(from))
    }
}

impl KeyChange {
    pub(crate) fn message(ledger: &Hash, entrant: &Id, key: &PublicKey) -> Vec<u8> {
        framed("foreseal/key/v1", &[&ledger.0, entrant.as_bytes(), &key.0])
    }
}
