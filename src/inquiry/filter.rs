//! Which questions are wanted, by their tags.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    /// A question needs one of the values of each of these tags.
    needed: BTreeMap<String, BTreeSet<String>>,
    excluded: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Debug, thiserror::Error)]
#[error("write it as TAG=VALUE or TAG!=VALUE, and not as {0}")]
pub(crate) struct FilterError(String);

impl Filter {
    /// Reads tests such as `horizon=0` and `location!=US`.
    pub(crate) fn parse(tests: &[impl AsRef<str>]) -> Result<Self, FilterError> {
        let mut filter = Self::default();
        for test in tests.iter().map(AsRef::as_ref) {
            let (name, value) = test.split_once('=').ok_or_else(|| FilterError(test.into()))?;
            let (tags, name) = match name.strip_suffix('!') {
                Some(name) => (&mut filter.excluded, name),
                None => (&mut filter.needed, name),
            };
            tags.entry(name.into()).or_default().insert(value.into());
        }
        Ok(filter)
    }

    /// Narrows it to the questions that have one of these values too.
    pub(crate) fn require(&mut self, name: &str, values: BTreeSet<String>) {
        let known = self.needed.entry(name.into()).or_insert_with(|| values.clone());
        known.retain(|value| values.contains(value));
    }

    /// Each tag with its values, and whether a question needs one of them or must have none.
    pub(crate) fn tests(&self) -> impl Iterator<Item = (&str, &BTreeSet<String>, bool)> {
        let needed = self.needed.iter().map(|(name, values)| (name.as_str(), values, true));
        needed.chain(self.excluded.iter().map(|(name, values)| (name.as_str(), values, false)))
    }

    /// `tag` gives a question's value of a tag.
    pub(crate) fn admits<'a>(&self, tag: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.tests().all(|(name, values, is_needed)| {
            tag(name).is_some_and(|value| values.contains(value)) == is_needed
        })
    }

    /// The tests on these tags alone.
    pub(crate) fn on(&self, names: &[&str]) -> Self {
        let mut filter = self.clone();
        filter.needed.retain(|name, _| names.contains(&name.as_str()));
        filter.excluded.retain(|name, _| names.contains(&name.as_str()));
        filter
    }

    pub(crate) fn allows(&self, name: &str, value: &str) -> bool {
        self.on(&[name]).admits(|_| Some(value))
    }

    pub(crate) fn is_about(&self, name: &str) -> bool {
        self.tests().any(|(own, ..)| own == name)
    }

    pub(crate) fn single_value(&self, name: &str) -> Option<&str> {
        self.needed.get(name).filter(|values| values.len() == 1)?.first().map(String::as_str)
    }
}
