//! Which questions are wanted, by their tags.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use crate::model::Date;

#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    /// A question needs one of the values of each of these tags.
    needed: BTreeMap<String, Values>,
    excluded: BTreeMap<String, Values>,
}

/// Each is a value, or a range of days or numbers such as `2025-11-22..2026-05-30` or `0..`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values(BTreeSet<String>);

#[derive(Debug, thiserror::Error)]
#[error("write it as TAG=VALUE or TAG!=VALUE, and not as {0}")]
pub(crate) struct FilterError(String);

impl Filter {
    /// Reads tests such as `horizon=0..3` and `location!=US`.
    pub(crate) fn parse(tests: &[impl AsRef<str>]) -> Result<Self, FilterError> {
        let mut filter = Self::default();
        for test in tests.iter().map(AsRef::as_ref) {
            let (name, value) = test.split_once('=').ok_or_else(|| FilterError(test.into()))?;
            let (tags, name) = match name.strip_suffix('!') {
                Some(name) => (&mut filter.excluded, name),
                None => (&mut filter.needed, name),
            };
            tags.entry(name.into()).or_default().0.insert(value.into());
        }
        Ok(filter)
    }

    /// Narrows it to the questions that have one of these values too.
    pub(crate) fn require(&mut self, name: &str, values: BTreeSet<String>) {
        let known = self.needed.get(name);
        let both =
            values.into_iter().filter(|value| known.is_none_or(|known| known.contains(value)));
        self.needed.insert(name.into(), Values(both.collect()));
    }

    /// Each tag with its values, and whether a question needs one of them or must have none.
    pub(crate) fn tests(&self) -> impl Iterator<Item = (&str, &Values, bool)> {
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

    /// Takes out the tests on these values of a tag, as a filter of their own.
    pub(crate) fn split_off(&mut self, name: &str, is_taken: impl Fn(&str) -> bool) -> Self {
        let split = |tests: &mut BTreeMap<String, Values>| {
            let Values(all) = tests.remove(name).unwrap_or_default();
            let (taken, left): (BTreeSet<_>, _) =
                all.into_iter().partition(|value| is_taken(value));
            let test = |values: BTreeSet<String>| {
                (!values.is_empty()).then(|| (name.to_owned(), Values(values)))
            };
            tests.extend(test(left));
            test(taken).into_iter().collect()
        };
        Self { needed: split(&mut self.needed), excluded: split(&mut self.excluded) }
    }

    pub(crate) fn allows(&self, name: &str, value: &str) -> bool {
        self.on(&[name]).admits(|_| Some(value))
    }

    pub(crate) fn is_about(&self, name: &str) -> bool {
        self.tests().any(|(own, ..)| own == name)
    }

    pub(crate) fn single_value(&self, name: &str) -> Option<&str> {
        let Values(values) = self.needed.get(name)?;
        values.first().filter(|_| values.len() == 1).map(String::as_str)
    }
}

impl Values {
    pub(crate) fn contains(&self, value: &str) -> bool {
        self.0.contains(value) || self.0.iter().any(|range| is_within(value, range))
    }

    /// As they were given.
    pub(crate) fn given(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// One that was given and that none of the `known` values meets.
    pub(crate) fn unmet<'a>(&'a self, known: &BTreeSet<&str>) -> Option<&'a str> {
        self.given().find(|given| {
            !known.contains(given) && !known.iter().any(|value| is_within(value, given))
        })
    }
}

/// Both ends belong to a range, and either may be left out.
fn is_within(value: &str, range: &str) -> bool {
    fn between<T: FromStr + PartialOrd>(value: &str, (low, high): (&str, &str)) -> Option<bool> {
        let value: T = value.parse().ok()?;
        Some(
            (low.is_empty() || low.parse::<T>().ok()? <= value)
                && (high.is_empty() || value <= high.parse().ok()?),
        )
    }
    let within = |ends| between::<Date>(value, ends).or_else(|| between::<f64>(value, ends));
    range.split_once("..").and_then(within).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_days_or_numbers_and_both_its_ends() {
        let filter = Filter::parse(&["h=-1..2", "h=10", "day!=2026-01-10..", "name=a..b"]).unwrap();
        let allowed = |name, values: [&str; 4]| values.map(|value| filter.allows(name, value));
        assert_eq!(allowed("h", ["-1", "2", "3", "10"]), [true, true, false, true]);
        assert_eq!(
            allowed("day", ["2026-01-09", "2026-01-10", "2027-01-01", "x"]),
            [true, false, false, true]
        );
        assert_eq!(allowed("name", ["a..b", "a", "ab", "b"]), [true, false, false, false]);
    }
}
