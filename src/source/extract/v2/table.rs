//! Which columns are wanted, and how a grid becomes the table that has them.

use std::collections::{BTreeMap, BTreeSet};

use super::{across, marks};
use crate::{
    input::{Grid, HEADER_ROWS, InputError, Table, name_key},
    model::text::excerpt,
    source::extract::{
        columns,
        rules::{Format, Rules, Series},
        shape::Shape,
    },
};

pub(super) const SDMX_STATUS: &str = "OBS_STATUS";
/// A cell that is longer than this is no column's name.
const MAX_NAME_BYTES: usize = 32 << 10;

/// What some series need of a body.
pub(super) struct Wanted<'a> {
    pub(super) rules: &'a Rules,
    /// `None` stands for any.
    pub(super) sheets: Vec<Option<&'a str>>,
    pub(super) required: Vec<&'a str>,
    /// Fields that JSON and XML leave out while no row has them.
    pub(super) optional: Vec<&'a str>,
    /// The columns of `where` that give no term and no period.
    pub(super) tested: Vec<&'a str>,
}

/// The column that holds each row's flag, if the table has it.
pub(super) fn flag_name(rules: &Rules) -> Option<&str> {
    rules.flag.as_deref().or(match rules.format {
        _ if rules.query.is_some() || rules.pattern.is_some() => Some("flag"),
        _ if rules.across => Some(across::FLAG),
        Format::JsonStat => Some("status"),
        Format::Xml => Some(SDMX_STATUS),
        _ => None,
    })
}

impl<'a> Wanted<'a> {
    pub(super) fn by(rules: &'a Rules, all: &[&Series<'a>]) -> Self {
        let is_tree = matches!(rules.format, Format::Json | Format::Xml) && rules.query.is_none();
        let mut required = BTreeSet::new();
        let mut optional = BTreeSet::new();
        for series in all {
            let mut names = rules.required(series);
            for (name, _) in series.tests.iter().filter(|(_, test)| is_tree && test.only_excludes())
            {
                // The name stays required if something else needs it too.
                let place = names.iter().position(|each| each == name);
                optional.extend(place.map(|place| names.remove(place)));
            }
            required.extend(names);
        }
        if is_tree { &mut optional } else { &mut required }.extend(rules.flag.as_deref());
        let is_read = |name: &&str| {
            rules.period.iter().any(|period| period == name)
                || all.iter().any(|series| series.terms.contains(name))
        };
        let tested = all.iter().flat_map(|series| &series.tests).map(|(name, _)| *name);
        Self {
            rules,
            tested: tested.filter(|name| !is_read(name)).collect(),
            sheets: Vec::from_iter(all.iter().map(|series| series.sheet).collect::<BTreeSet<_>>()),
            optional: optional.difference(&required).copied().collect(),
            required: required.into_iter().collect(),
        }
    }

    /// Each required and optional name, once.
    pub(super) fn names(&self) -> Vec<&'a str> {
        let all = self.optional.iter().chain(&self.required);
        all.map(|name| (name_key(name), *name)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// The table of a query's result, whose first row names its columns.
    pub(super) fn of_result(&self, grid: Grid) -> Result<Table, InputError> {
        let header: Vec<String> = grid.cells(0).map(String::from).collect();
        let table = Table::named(grid, 1, header);
        match self.required.iter().find(|name| table.column(&[name]).is_none()) {
            None => Ok(table),
            Some(name) => Err(InputError::new(format!(
                "the query returns no column named \"{0}\"; name one with AS {0}",
                excerpt(name, 60)
            ))),
        }
    }

    fn header_row(&self, grid: &Grid) -> Option<usize> {
        let named = self.required.iter().filter(|name| !name.is_empty());
        let keys: Vec<String> = named.map(|name| name_key(name)).collect();
        (0..grid.height().min(HEADER_ROWS)).find(|&row| {
            let found: BTreeSet<String> = grid.cells(row).flat_map(keys_of).collect();
            keys.iter().all(|key| found.contains(key))
        })
    }

    fn under_header(&self, grid: Grid) -> Result<Table, InputError> {
        let Some(row) = self.header_row(&grid) else {
            // For its message, which names the likeliest header.
            let required: Vec<&[&str]> = self.required.chunks(1).filter(|n| *n != [""]).collect();
            return Table::new(grid, &required).and(Err(InputError::new("no header was found")));
        };
        // "Rate*" answers to "Rate", unless another column is called just that.
        let mut keys = self.by_key();
        grid.cells(row).for_each(|cell| _ = keys.remove(&name_key(cell)));
        let header = grid.cells(row).map(|cell| called(cell, &keys).to_owned()).collect();
        let table = Table::named(grid, row + 1, header);
        match self.required.iter().find_map(|name| columns::find(&table, name).err()) {
            None => Ok(table),
            Some(error) => {
                Err(InputError::new(format!("{error}; a query can pick one by its letter")))
            }
        }
    }

    /// The required names, by the form in which names are compared.
    pub(super) fn by_key(&self) -> BTreeMap<String, &'a str> {
        let named = self.required.iter().filter(|name| !name.is_empty());
        named.map(|name| (name_key(name), *name)).collect()
    }

    /// The first row with as many cells as `columns` has names. Titles may stand above it.
    fn first_full_row(&self, grid: &Grid) -> Option<usize> {
        let width = self.rules.columns.len();
        let is_full = |&row: &usize| {
            grid.width(row) >= width && grid.cells(row).skip(width).all(str::is_empty)
        };
        let top = || 0..grid.height().min(HEADER_ROWS);
        // A last column, such as one of flags, may be filled only in the newest rows.
        let nearly_full = || {
            top()
                .find(|&row| width > 2 && grid.width(row) == width - 1)
                .filter(|_| (0..grid.height()).any(|row| is_full(&row)))
        };
        top().find(is_full).or_else(nearly_full)
    }

    fn under_columns(&self, grid: Grid) -> Result<Table, InputError> {
        let columns = &self.rules.columns;
        let Some(first) = self.first_full_row(&grid) else {
            let widest = (0..grid.height()).map(|row| grid.width(row)).max();
            return Err(InputError::new(format!(
                "columns has {} names, and no row at the top has that many cells; the widest has {}",
                columns.len(),
                widest.unwrap_or(0)
            )));
        };
        // Titles have one cell. A row with more is read, so that no figure is passed over.
        let has_several =
            |&row: &usize| grid.cells(row).filter(|cell| !cell.is_empty()).count() > 1;
        let first = (0..first).find(has_several).unwrap_or(first);
        Ok(Table::named(grid, first, columns.to_vec()))
    }
}

impl Shape for Wanted<'_> {
    fn find(&self, grid: &Grid) -> Option<usize> {
        match self.rules {
            rules if rules.query.is_some() || self.required.is_empty() => None,
            rules if rules.across => across::corner(self, grid).ok().map(|corner| corner.periods),
            rules if rules.columns.is_empty() => self.header_row(grid),
            _ => self.first_full_row(grid),
        }
    }

    fn of(&self, grid: Grid) -> Result<Table, InputError> {
        match self.rules {
            rules if rules.across => across::turn(self, &grid),
            rules if rules.columns.is_empty() => self.under_header(grid),
            _ => self.under_columns(grid),
        }
    }
}

/// The name that the extractor has for a cell, or else the cell.
pub(super) fn called<'a>(cell: &'a str, names: &BTreeMap<String, &'a str>) -> &'a str {
    keys_of(cell).find_map(|key| names.get(&key).copied()).unwrap_or(cell)
}

pub(super) fn keys_of(cell: &str) -> impl Iterator<Item = String> {
    let spellings = if cell.len() <= MAX_NAME_BYTES { marks::spellings(cell) } else { Vec::new() };
    spellings.into_iter().map(|spelling| name_key(&spelling))
}
