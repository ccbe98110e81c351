//! A filter on tags, in the form in which it is held against every row.

use foldhash::HashSet;

use super::{
    config::{Config, Key},
    words::Word,
};
use crate::{inquiry::Filter, score::hub::Output};

pub(super) struct Wanted {
    /// The place of a task id, some of its values, and whether a task must have one or must not.
    tests: Vec<(usize, HashSet<Word>, bool)>,
    outputs: [bool; Output::ALL.len()],
}

impl Wanted {
    /// Tags that are no task ids are left to the view.
    pub(super) fn new(config: &Config, filter: &Filter) -> Self {
        let tests = filter.tests().filter_map(|(name, values, is_needed)| {
            let place = config.place(name)?;
            let listed: Vec<&str> = config.ids[place].spelling.values().collect();
            // Where the hub lists no values, a range cannot be spelled out.
            let is_open = listed.is_empty() && values.given().any(|value| value.contains(".."));
            let meant =
                listed.into_iter().filter(|value| values.contains(value)).chain(values.given());
            (!is_open)
                .then(|| (place, meant.map(|value| config.words.of(value)).collect(), is_needed))
        });
        let outputs = Output::ALL.map(|output| filter.allows("output_type", output.name()));
        Self { tests: tests.collect(), outputs }
    }

    pub(super) fn admits(&self, key: &Key) -> bool {
        self.outputs[key.output as usize]
            && self
                .tests
                .iter()
                .all(|(place, values, is_needed)| values.contains(&key.task[*place]) == *is_needed)
    }
}
