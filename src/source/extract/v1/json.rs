//! JSON as a table.

use std::collections::BTreeMap;

use crate::{
    input::{Grid, InputError, Table, json::Value, name_key},
    source::extract::{
        json::{self, Item, in_item},
        rules::Rules,
    },
};

/// The rows at the extractor's path, with the columns `names`.
pub(super) fn table(rules: &Rules, root: &Value, names: &[&str]) -> Result<Table, InputError> {
    let names: BTreeMap<String, &str> = names.iter().map(|name| (name_key(name), *name)).collect();
    // Each column, and whether any row had it.
    let mut names: Vec<(&str, bool)> = names.into_values().map(|name| (name, false)).collect();
    let mut grid = Grid::new(json::LAYOUT);
    let mut count = 0;
    json::each_list(root, rules.path.as_deref(), &mut |items, stars| {
        let mut header = json::header(rules, root, stars)?;
        for (key, value) in items {
            if let (Some(row), None) = (value.as_array(), &header) {
                header = Some(json::header_in(row));
                continue;
            }
            count += 1;
            let item = Item::new(key, value, header.as_deref());
            let item = item.map_err(|cause| in_item(count, cause))?;
            for (name, seen) in &mut names {
                *seen |= item
                    .push_cell(&mut grid, name, root, stars)
                    .map_err(|cause| in_item(count, cause))?;
            }
            grid.end_row(count);
        }
        Ok(())
    })?;
    if let Some((name, _)) = names.iter().find(|(_, seen)| !seen && count > 0) {
        return Err(json::fault(name, "is a field of no item in the JSON"));
    }
    Ok(Table::named(grid, 0, names.iter().map(|(name, _)| (*name).to_owned()).collect()))
}
