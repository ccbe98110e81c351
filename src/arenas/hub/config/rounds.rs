//! Each round's rules and deadline, by the `tasks.json` of its day.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::{Config, Rules, TASKS, items};
use crate::{
    arenas::{history::History, hub::words::Word},
    evidence::{Code, Finding},
    input::json::{self, Value},
    model::{Time, text::count},
};

/// The versions of `tasks.json`, oldest first. The last is the folder's.
#[derive(Default)]
pub(super) struct Versions {
    /// The entries under `rounds`. One that a version leaves unchanged is not repeated.
    blocks: Vec<Value>,
    /// Since when each version has been in force, and its entries.
    versions: Vec<(Time, Vec<usize>)>,
}

#[derive(Default)]
pub(crate) struct Rounds {
    /// One for each of [`Versions::blocks`].
    rules: Vec<Rules>,
    versions: Vec<(Time, Vec<usize>)>,
    of_their_day: HashMap<Word, Round>,
    /// Whatever the folder's `tasks.json` allows in any round.
    pub(crate) present: Rules,
}

#[derive(Clone, Copy)]
struct Round {
    rules: usize,
    deadline: Option<Time>,
}

impl Versions {
    pub(super) fn read(
        present: &Value,
        history: Option<&History>,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut versions = Self::default();
        let mut unread = 0;
        for (history, (commit, blob)) in history.iter().flat_map(|history| {
            history.versions(TASKS).into_iter().map(move |version| (history, version))
        }) {
            match history.read_blob(blob).ok().and_then(|bytes| json::parse_saved(&bytes).ok()) {
                Some(tasks) => versions.add(commit.time, &tasks),
                None => unread += 1,
            }
        }
        if unread > 0 {
            let message = format!("{TASKS}: {} cannot be read", count(unread, "earlier version"));
            findings.push(Code::FileUnread.note(message));
        }
        versions.add(Time::MAX, present);
        versions
    }

    pub(super) fn blocks(&self) -> &[Value] {
        &self.blocks
    }

    fn add(&mut self, since: Time, tasks: &Value) {
        let before = self.versions.last().map(|(_, blocks)| blocks.clone()).unwrap_or_default();
        let mut blocks = Vec::new();
        for (place, entry) in items(tasks.get("rounds")).enumerate() {
            let unchanged =
                before.get(place).copied().filter(|known| self.blocks[*known] == *entry);
            blocks.push(unchanged.unwrap_or_else(|| {
                self.blocks.push(entry.clone());
                self.blocks.len() - 1
            }));
        }
        self.versions.push((since, blocks));
    }
}

impl Rounds {
    /// A round starts with the first version that lists it, and follows each change that was made
    /// before its deadline had passed. So a deadline can be extended, but not afterwards.
    pub(super) fn new(config: &Config, versions: &Versions, grace: i64) -> Self {
        let Versions { blocks, versions } = versions;
        let rules: Vec<Rules> = blocks.iter().map(|entry| Rules::new(config, [entry])).collect();
        let mut of_their_day = HashMap::<Word, Round>::default();
        for (since, entries) in versions {
            for &entry in entries {
                for (name, last_day) in &rules[entry].rounds {
                    let deadline = last_day.map(|day| config.admin.end_of(day, grace));
                    let round = Round { rules: entry, deadline };
                    match of_their_day.entry(*name) {
                        Entry::Vacant(new) => _ = new.insert(round),
                        Entry::Occupied(mut known) => {
                            if known.get().deadline.is_none_or(|due| *since <= due.plus(grace)) {
                                known.insert(round);
                            }
                        }
                    }
                }
            }
        }
        let present = versions.last().into_iter().flat_map(|(_, entries)| entries);
        let present = Rules::new(config, present.map(|entry| &blocks[*entry]));
        Self { rules, versions: versions.clone(), of_their_day, present }
    }

    pub(crate) fn deadline(&self, round: Word) -> Option<Time> {
        self.of_their_day.get(&round)?.deadline
    }

    pub(crate) fn rules(&self, round: Word) -> &Rules {
        self.of_their_day.get(&round).map_or(&self.present, |round| &self.rules[round.rules])
    }

    /// What the hub would have checked a file of this round against at that time.
    pub(crate) fn rules_at(&self, round: Word, time: Time) -> Option<&Rules> {
        let (_, entries) = self.versions.iter().rfind(|(since, _)| *since <= time)?;
        entries
            .iter()
            .map(|entry| &self.rules[*entry])
            .find(|rules| rules.rounds.contains_key(&round))
    }
}
