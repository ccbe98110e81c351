//! Delimited text, and which separator it has.

use std::{cmp::Reverse, collections::BTreeMap};

use super::table::Wanted;
use crate::{
    input::{Grid, HEADER_ROWS, InputError, csv},
    source::extract::shape::Shape,
};

pub(super) fn grid(wanted: &Wanted, text: &str) -> Result<Grid, InputError> {
    let (declared, skip) = csv::separators(text);
    let candidates = match wanted.rules.separator {
        Some(separator) => vec![separator as u8],
        None if skip > 0 => declared,
        // The last wins a tie. A comma is the likeliest to be inside a cell.
        None => b",|;\t".to_vec(),
    };
    let rank = |separator: &u8| {
        let top = csv::split(text, *separator, skip, HEADER_ROWS).ok()?;
        let header = wanted.find(&top).map(|row| (Reverse(top.number(row)), top.width(row)));
        let regularity = regularity(&top);
        // Text with one column is read as if it had commas, so that its points are decimal.
        Some((header, regularity, regularity == 0 && *separator == b','))
    };
    let separator = candidates.iter().copied().max_by_key(rank).unwrap_or(b',');
    // A separator that splits nothing must not hide the damage that the right one found.
    if rank(&separator).is_none_or(|(header, regular, _)| header.is_none() && regular == 0) {
        for candidate in candidates {
            csv::split(text, candidate, skip, HEADER_ROWS)?;
        }
    }
    let grid = csv::split(text, separator, skip, usize::MAX)?;
    // With no header to go by, the widest row stands for it.
    let widest = || (0..grid.height()).rev().max_by_key(|row| grid.width(*row));
    csv::check_whole(text, &grid, wanted.find(&grid).or_else(widest))?;
    Ok(grid)
}

/// How many rows share the commonest width above one.
fn regularity(grid: &Grid) -> usize {
    let mut rows_by_width = BTreeMap::<usize, usize>::new();
    for width in (0..grid.height()).map(|row| grid.width(row)).filter(|width| *width > 1) {
        *rows_by_width.entry(width).or_default() += 1;
    }
    rows_by_width.into_values().max().unwrap_or(0)
}
