//! Where the columns that an extractor names are in a table, and the tests of `where`. Both
//! versions use this, so it is frozen.

use std::collections::BTreeMap;

use super::{
    exact::Exact,
    rules::{Rules, Series, Test},
};
use crate::input::{InputError, Row, Table, name_key, plain};

/// The most bytes in a text period or an item's name.
const MAX_NAME: usize = 512;

/// Where a series' columns are in one table.
pub(super) struct Columns {
    pub(super) tests: Vec<Matcher>,
    pub(super) period: Vec<usize>,
    pub(super) item: Option<usize>,
    pub(super) newest: Option<usize>,
    /// For each term, its column, and under a pivot the column and name that mark its rows.
    pub(super) terms: Vec<(usize, Option<(usize, String)>)>,
    /// What the words of `missing` and `words` stand for, by their folded form.
    pub(super) words: BTreeMap<String, Option<Exact>>,
}

/// A [`Test`] with its words folded.
pub(super) struct Matcher {
    pub(super) column: usize,
    is: Vec<String>,
    not: Vec<String>,
    prefix: Vec<String>,
    contains: Vec<String>,
}

impl Columns {
    pub(super) fn new(rules: &Rules, series: &Series, table: &Table) -> Result<Self, InputError> {
        let find = |name: &str| find(table, name);
        let term = |name: &&str| match &rules.pivot {
            Some(pivot) => Ok((find(&pivot.values)?, Some((find(&pivot.names)?, name_key(name))))),
            None => find(name).map(|column| (column, None)),
        };
        let test = |(name, test): &(&str, &Test)| find(name).map(|at| Matcher::new(at, test));
        let missing = rules.missing.iter().map(|word| (fold(word), None));
        let numbers = rules.words.iter().map(|(word, value)| (fold(word), Some(*value)));
        Ok(Self {
            tests: series.tests.iter().map(test).collect::<Result<_, _>>()?,
            period: rules.period.iter().map(|name| find(name)).collect::<Result<_, _>>()?,
            item: rules.item().map(find).transpose()?,
            newest: rules.newest.as_deref().map(find).transpose()?,
            terms: series.terms.iter().map(term).collect::<Result<_, _>>()?,
            words: missing.chain(numbers).collect(),
        })
    }
}

impl Matcher {
    fn new(column: usize, test: &Test) -> Self {
        let folded = |words: &[String]| words.iter().map(|word| fold(word)).collect();
        Self {
            column,
            is: folded(&test.is),
            not: folded(&test.not),
            prefix: folded(&test.prefix),
            contains: folded(&test.contains),
        }
    }

    /// Whether a cell passes. A word matches it if it matches any of its `spellings`.
    pub(super) fn passes(&self, spellings: &[impl AsRef<str>]) -> bool {
        let cells: Vec<String> = spellings.iter().map(|cell| fold(cell.as_ref())).collect();
        let any = |words: &[String], test: fn(&str, &str) -> bool| {
            words.iter().any(|word| cells.iter().any(|cell| test(cell, word)))
        };
        let equals = |cell: &str, word: &str| bare(cell) == bare(word);
        (self.is.is_empty() || any(&self.is, equals))
            && !any(&self.not, equals)
            && (self.prefix.is_empty() || any(&self.prefix, |cell, word| cell.starts_with(word)))
            && (self.contains.is_empty() || any(&self.contains, |cell, word| cell.contains(word)))
    }
}

/// The empty name stands for the one column that has none.
pub(super) fn find(table: &Table, name: &str) -> Result<usize, InputError> {
    if name.is_empty() { table.unnamed() } else { table.find(&[name]) }
}

/// A cell that labels a period or an item.
pub(super) fn name<'a>(row: Row<'a>, column: usize) -> Result<&'a str, InputError> {
    match row.text(column) {
        name if (1..=MAX_NAME).contains(&name.len()) => Ok(name),
        _ => Err(row.refuse(column, &format!("is not a name of 1 to {MAX_NAME} bytes"))),
    }
}

/// The form in which a cell and a word of the extractor are compared.
pub(super) fn fold(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").chars().map(plain).flat_map(char::to_lowercase).collect()
}

/// Without a final point, or the zeros that a spreadsheet adds to a whole number.
fn bare(text: &str) -> &str {
    text.trim_end_matches('0').strip_suffix('.').unwrap_or(text)
}
