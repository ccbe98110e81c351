//! Outcomes that were changed in git. ForecastBench rewrites its resolution sets in place, daily.

use std::{borrow::Cow, collections::BTreeMap};

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::files::{Key, Round};
use crate::{
    arenas::history::{Commit, History},
    evidence::{Code, Finding},
    model::{Date, text::count},
};

/// The thousands of versions are read in this lean form, and the present one by `files`.
#[derive(Deserialize)]
struct Set<'a> {
    #[serde(borrow)]
    resolutions: Vec<Row<'a>>,
}

#[derive(Deserialize)]
struct Row<'a> {
    /// A list, for a question about a pair.
    #[serde(borrow)]
    id: &'a RawValue,
    #[serde(borrow)]
    source: Cow<'a, str>,
    #[serde(borrow)]
    resolution_date: Cow<'a, str>,
    resolved_to: Option<f64>,
    resolved: bool,
}

/// A question's outcomes, each with the commit that first had it.
type Outcomes<'a> = Vec<(bool, &'a Commit)>;

/// One finding for each question whose outcome has been both yes and no. Also says how many versions were read.
pub(super) fn find(history: &History, rounds: &BTreeMap<Date, Round>) -> (Vec<Finding>, u64) {
    let sets = rounds
        .iter()
        .flat_map(|(due, round)| round.resolutions.iter().map(|set| (*due, &set.path)));
    let sets: Vec<(Date, &String)> = sets.collect();
    let versions = sets.iter().map(|(_, path)| history.versions(path).len() as u64).sum();
    let progress = crate::progress::bar(versions, "versions of resolution sets");
    let of_set = |&(due, path): &(Date, &String)| {
        let mut outcomes = foldhash::HashMap::<Key, Outcomes>::default();
        let mut unread = 0;
        for (commit, blob) in history.versions(path) {
            progress.inc(1);
            let bytes = history.read_blob(blob).unwrap_or_default();
            let set =
                str::from_utf8(&bytes).ok().and_then(|text| serde_json::from_str::<Set>(text).ok());
            unread += usize::from(set.is_none());
            for (key, outcome) in
                set.iter().flat_map(|set| &set.resolutions).filter_map(Row::outcome)
            {
                let known = outcomes.entry(key).or_default();
                if known
                    .last()
                    .is_none_or(|(last, since)| *last != outcome && since.id != commit.id)
                {
                    known.push((outcome, commit));
                }
            }
        }
        let flipped = outcomes.iter().filter(|(_, outcomes)| outcomes.len() > 1);
        let mut findings: Vec<Finding> = flipped
            .map(|(key, outcomes)| {
                Code::AnswerEdited.unproven(told(path, outcomes)).on(&super::id(due, key))
            })
            .collect();
        if unread > 0 {
            let message = format!("{path}: {} in git cannot be read", count(unread, "version"));
            findings.push(Code::FileUnread.note(message));
        }
        findings
    };
    (sets.par_iter().with_max_len(1).flat_map_iter(of_set).collect(), versions)
}

impl Row<'_> {
    fn outcome(&self) -> Option<(Key, bool)> {
        let outcome =
            self.resolved_to.filter(|value| self.resolved && (*value == 0.0 || *value == 1.0))?;
        let id: String =
            serde_json::from_str(Some(self.id.get()).filter(|id| id.starts_with('"'))?).ok()?;
        let key = Key::new(&self.source, &id)?;
        let date = if key.is_market() {
            None
        } else {
            Some(self.resolution_date.get(..10)?.parse().ok()?)
        };
        Some((Key { date, ..key }, outcome == 1.0))
    }
}

fn told(path: &str, outcomes: &Outcomes) -> String {
    let step = |(outcome, commit): &(bool, &Commit)| {
        format!("{} from {commit}", if *outcome { "yes" } else { "no" })
    };
    match &outcomes[..] {
        [first, .., last] if outcomes.len() > 3 => format!(
            "{path}: the outcome was {}, changed {} times, and was last {}",
            step(first),
            outcomes.len() - 1,
            step(last)
        ),
        all => format!(
            "{path}: the outcome was {}",
            all.iter().map(step).collect::<Vec<_>>().join(", then ")
        ),
    }
}
