//! The state machine that writer and verifier share. [`State::check`] says whether a record may
//! follow those before it, and [`State::apply`] takes it in. Both are pure.

mod admit;
mod admit_personal;
mod admit_play;
mod admit_question;
mod apply;
pub(crate) mod archive;
mod change;
mod days;
pub(crate) mod disguise;
pub(crate) mod history;
pub(crate) mod personal;
pub(crate) mod picking;
mod polls;
mod provenance;
pub(crate) mod question;
pub(crate) mod release;
pub(crate) mod resolve;
pub(crate) mod scoring;
pub(crate) mod sighting;
pub(crate) mod track;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use admit_play::MAX_SUBMISSIONS;
pub(crate) use admit_question::MAX_WAIT_DAYS;
pub(crate) use archive::Archive;
pub(crate) use change::Change;
use indexmap::IndexMap;
pub(crate) use provenance::Provenance;
pub(crate) use question::QuestionState;
use serde::{Deserialize, Serialize};

use crate::{
    board::Tally,
    log::{PublicKey, Verifier},
    model::{Hash, Id, Number, Time, number::round},
    record::{AnswerKey, Description, Disclosure, Entrant, Rules, StandingRow, Standings},
    store::Object,
};

/// All that the records so far add up to. A writer holds only the questions and sources that it
/// is working on, and a verifier holds them all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) head: Head,
    /// Hashed, since every submission looks its question up among tens of thousands.
    pub(crate) questions: IndexMap<Id, Box<QuestionState>>,
    pub(crate) sources: BTreeMap<Id, Archive>,
    pub(crate) personal: personal::Personal,
}

/// The part of the state that is always at hand.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) time: Time,
    pub(crate) ledger: Hash,
    pub(crate) origin: String,
    /// Each log key with the record that brought it in. The last is in force.
    pub(crate) log_keys: Vec<(u64, PublicKey)>,
    pub(crate) seasons: BTreeMap<Id, SeasonState>,
    /// Every version of every season's rules, by the hash of its record.
    pub(crate) rules: BTreeMap<Hash, Arc<Rules>>,
    pub(crate) entrants: BTreeMap<Id, EntrantState>,
    /// Questions with a step still to take.
    pub(crate) live: BTreeSet<Id>,
    /// All but the pages of single markets, which are polled only while a question waits on them.
    pub(crate) sources: BTreeSet<Id>,
    pub(crate) takedowns: BTreeMap<Hash, String>,
    pub(crate) answer_keys: BTreeMap<Id, KeyState>,
    /// The newest proof of each stamped size. A writer holds only those that it still works on.
    pub(crate) stamps: BTreeMap<u64, StampState>,
    /// The largest size that has a token.
    pub(crate) with_token: u64,
    /// The size of the log after its newest record that is worth a timestamp.
    pub(crate) unstamped: u64,
    /// When the oldest such record that no stamp covers was logged.
    pub(crate) owed_since: Time,
    /// The size of the log after its newest submission, manifest or result that no kept
    /// cosignature covers.
    pub(crate) unwitnessed: Option<u64>,
    pub(crate) imports: BTreeMap<Id, ImportState>,
    /// A personal ledger's unrevealed items that have a timelock, each with when it runs out.
    pub(crate) timelocked: BTreeMap<u64, Time>,
    /// Its questions that wait for their source.
    pub(crate) awaited: BTreeSet<personal::Key>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SeasonState {
    pub(crate) index: u64,
    pub(crate) title: String,
    pub(crate) rules: Hash,
    /// The published scores so far.
    pub(crate) tally: Tally,
    /// When the oldest scores that no standings follow were published.
    pub(crate) stale: Option<Time>,
    pub(crate) live: u64,
    /// Whether its questions are, once it has any.
    pub(crate) retrospective: Option<bool>,
    pub(crate) closed: bool,
    /// The records that changed its rules.
    pub(crate) amendments: Vec<Change>,
    /// Its newest `standings` record, or its `close`.
    pub(crate) last_result: Option<u64>,
    pub(crate) rounds: picking::Rounds,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EntrantState {
    pub(crate) entrant: Entrant,
    /// Its newest description, or else the name that it registered with.
    pub(crate) description: Description,
    /// `None` while revoked.
    pub(crate) key: Option<PublicKey>,
    /// Every key that the entrant has had.
    pub(crate) keys: Vec<PublicKey>,
    /// The key in force rests on the operator's word, not on the one before it.
    pub(crate) reissued: bool,
    /// The indexes of the `entrant` record and its `key` records.
    pub(crate) records: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeyState {
    pub(crate) index: u64,
    pub(crate) key: AnswerKey,
    /// Its questions, with their texts.
    pub(crate) questions: BTreeMap<Id, String>,
    pub(crate) unlocked: u64,
    pub(crate) disclosure: Option<Disclosure>,
    pub(crate) disclosed: Option<Time>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StampState {
    pub(crate) index: u64,
    /// When the first, pending proof was logged.
    pub(crate) since: Time,
    pub(crate) proof: Object,
    /// The height and length of the run of headers logged with it.
    pub(crate) run: Option<(u32, usize)>,
    /// The index of every record of this size.
    pub(crate) records: Vec<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ImportState {
    pub(crate) layout: String,
    pub(crate) from: String,
    pub(crate) files: BTreeMap<String, Object>,
}

impl Head {
    /// The key that must sign the checkpoint.
    pub(crate) fn verifier(&self) -> Option<Verifier> {
        self.log_keys.last().map(|(_, key)| Verifier::log(&self.origin, *key))
    }

    /// The largest size that has a stamp.
    pub(crate) fn stamped(&self) -> u64 {
        self.stamps.last_key_value().map_or(0, |(size, _)| *size)
    }

    /// The largest size whose stamp names a block.
    pub(crate) fn anchored(&self) -> u64 {
        self.stamps.iter().rfind(|(_, stamp)| stamp.is_anchored()).map_or(0, |(size, _)| *size)
    }

    /// Every key that has signed this log, oldest first.
    pub(crate) fn verifiers(&self) -> impl Iterator<Item = Verifier> {
        self.log_keys.iter().map(|(_, key)| Verifier::log(&self.origin, *key))
    }
}

impl StampState {
    /// A writer logs a stamp again only once it names a block. No grade rests on this.
    pub(crate) fn is_anchored(&self) -> bool {
        self.run.is_some() || self.records.len() > 1
    }

    pub(crate) fn has_full_run(&self) -> bool {
        self.run.is_some_and(|(_, length)| length >= crate::anchor::header::RUN)
    }
}

impl SeasonState {
    pub(crate) fn has_questions(&self) -> bool {
        self.retrospective.is_some()
    }

    /// The board that follows from the scores published so far.
    pub(crate) fn standings(&self, season: &Id) -> Standings {
        let rows = self.tally.board().rows.into_iter().map(|row| StandingRow {
            rank: row.rank,
            entrant: row.entrant.to_string(),
            figure: Number::saturating(round(row.figure, 6)),
            answered: row.answered,
        });
        Standings { season: season.clone(), rows: rows.collect() }
    }
}
