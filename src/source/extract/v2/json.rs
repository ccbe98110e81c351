//! JSON as a table.

use super::table::Wanted;
use crate::{
    input::{Grid, InputError, Table, json::Value},
    model::text::excerpt,
    source::extract::json::{self, Item, in_item},
};

/// The rows at the extractor's path.
pub(super) fn table(wanted: &Wanted, root: &Value) -> Result<Table, InputError> {
    let rules = wanted.rules;
    let names = wanted.names();
    let mut is_seen = vec![false; names.len()];
    let mut grid = Grid::new(json::LAYOUT);
    let mut count = 0;
    let mut first = None;
    let is_place = |name: &&str| {
        *name == "key" || name.starts_with('/') || name.bytes().all(|byte| byte.is_ascii_digit())
    };
    let needs_header = !wanted.required.iter().all(is_place);
    json::each_list(root, rules.path.as_deref(), &mut |items, stars| {
        let mut header = json::header(rules, root, stars)?;
        let items: Vec<_> = items.collect();
        check_parallel(root, &names, stars, &items)?;
        let mut stars = [stars, &[String::new()]].concat();
        for (index, (key, value)) in items.into_iter().enumerate() {
            if let (Some(row), None, true) = (value.as_array(), &header, needs_header) {
                header = Some(json::header_in(row));
                continue;
            }
            count += 1;
            first.get_or_insert(value);
            // One `*` more than the path has stands for the row's own place.
            stars.pop();
            stars.push(key.map_or_else(|| index.to_string(), str::to_owned));
            let item = Item::new(key, value, header.as_deref());
            let item = item.map_err(|cause| in_item(count, cause))?;
            for (name, is_seen) in names.iter().zip(&mut is_seen) {
                *is_seen |= item
                    .push_cell(&mut grid, name, root, &stars)
                    .map_err(|cause| in_item(count, cause))?;
            }
            grid.end_row(count);
        }
        Ok(())
    })?;
    let mut unseen = names.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen);
    match unseen.find(|(name, _)| wanted.required.contains(name)).zip(first) {
        Some(((name, _), first)) => Err(no_such_field(name, first)),
        None => Ok(Table::named(grid, 0, names.into_iter().map(String::from).collect())),
    }
}

/// An array that is joined to the rows by place must be as long as theirs, or it may be shifted.
fn check_parallel(
    root: &Value,
    names: &[&str],
    stars: &[String],
    rows: &[(Option<&str>, &Value)],
) -> Result<(), InputError> {
    if rows.iter().any(|(key, _)| key.is_some()) {
        return Ok(());
    }
    for name in names.iter().filter(|name| name.starts_with('/')) {
        let steps: Vec<&str> = name.split('/').collect();
        let mut star_places = (0..steps.len()).filter(|place| steps[*place] == "*");
        let Some(own) = star_places.nth(stars.len()) else { continue };
        let list = json::follow(root, &steps[..own].join("/"), stars).and_then(Value::as_array);
        if let Some(list) = list.filter(|list| list.len() != rows.len()) {
            let cause = format!("has {} items, and there are {} rows", list.len(), rows.len());
            return Err(json::fault(name, &cause));
        }
    }
    Ok(())
}

fn no_such_field(name: &str, first: &Value) -> InputError {
    let fields = first.as_object().into_iter().flat_map(|members| members.keys());
    let fields: Vec<String> = fields.take(30).map(|field| excerpt(field, 40)).collect();
    let has = if fields.is_empty() { "no fields".into() } else { fields.join(", ") };
    json::fault(name, &format!("is a field of no item in the JSON; the first has {has}"))
}
