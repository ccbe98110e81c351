//! A JSON-stat data set, of version 1 or 2, as a table with a row for each value.

use std::collections::BTreeMap;

use crate::{
    input::{Grid, InputError, json::Value},
    source::extract::json::{self, fault},
};

const MAX_DIMENSIONS: usize = 64;

struct Dimension<'a> {
    id: &'a str,
    /// The code and the label of each category, in order.
    categories: Vec<(&'a str, &'a str)>,
}

/// The first row names the columns: `ID` and `ID.label` for each dimension, `value` and `status`.
pub(super) fn grid(root: &Value, path: Option<&str>) -> Result<Grid, InputError> {
    let set = data_set(root, path)?;
    let dimensions = dimensions(set)?;
    let mut sizes = dimensions.iter().map(|dimension| dimension.categories.len());
    let total = sizes.try_fold(1, usize::checked_mul).unwrap_or(usize::MAX);

    let mut grid = Grid::new(json::LAYOUT);
    for Dimension { id, .. } in &dimensions {
        grid.push(id, false)?;
        grid.push(&format!("{id}.label"), false)?;
    }
    ["value", "status"].iter().try_for_each(|name| grid.push(name, false))?;
    grid.end_row(1);
    for (place, value) in values(set.get("value"), total)? {
        // The last dimension changes fastest.
        let mut span = total;
        for Dimension { categories, .. } in &dimensions {
            span /= categories.len();
            let (code, label) = categories[place / span % categories.len()];
            grid.push(code, false)?;
            grid.push(label, false)?;
        }
        json::push(&mut grid, "value", Some(value))?;
        json::push(&mut grid, "status", Some(status(set.get("status"), place)))?;
        grid.end_row(grid.height() + 1);
    }
    Ok(grid)
}

/// Version 1 keeps its data sets in an object, by their names.
fn data_set<'a>(root: &'a Value, path: Option<&str>) -> Result<&'a Value, InputError> {
    let is_set = |value: &&Value| value.get("dimension").as_object().is_some();
    if let Some(path) = path {
        let set = json::follow(root, path, &[]).filter(is_set);
        return set.ok_or_else(|| fault(path, "leads to no JSON-stat data set"));
    }
    let members = root.as_object().into_iter().flat_map(BTreeMap::values);
    match [root].into_iter().chain(members).filter(is_set).collect::<Vec<_>>()[..] {
        [set] => Ok(set),
        [] => Err(InputError::new("the JSON holds no JSON-stat data set")),
        _ => Err(InputError::new("the JSON holds several data sets; set path to choose one")),
    }
}

fn dimensions(set: &Value) -> Result<Vec<Dimension<'_>>, InputError> {
    let described = set.get("dimension");
    let list = |name| set.get(name).as_array().or(described.get(name).as_array());
    let (ids, sizes) = list("id")
        .zip(list("size"))
        .filter(|(ids, sizes)| ids.len() == sizes.len() && ids.len() <= MAX_DIMENSIONS)
        .ok_or_else(|| InputError::new("the data set lacks lists of id and size that agree"))?;
    let mut dimensions: Vec<Dimension> = Vec::new();
    for (id, size) in ids.iter().zip(sizes) {
        let id = id.as_str().unwrap_or_default();
        let is_new = dimensions.iter().all(|known| known.id != id);
        let categories = categories(described.get(id).get("category"))
            .filter(|categories| is_new && size.as_f64() == Some(categories.len() as f64))
            .ok_or_else(|| fault(id, "is a dimension whose categories do not match its size"))?;
        dimensions.push(Dimension { id, categories });
    }
    Ok(dimensions)
}

fn categories(category: &Value) -> Option<Vec<(&str, &str)>> {
    let labels = category.get("label");
    let codes: Vec<&str> = match category.get("index") {
        Value::Array(codes) => codes.iter().map(Value::as_str).collect::<Option<_>>()?,
        Value::Object(places) => {
            let mut codes = vec![None; places.len()];
            for (code, place) in places {
                let Value::Number(place) = place else { return None };
                *codes.get_mut(place.parse::<usize>().ok()?)? = Some(code.as_str());
            }
            codes.into_iter().collect::<Option<_>>()?
        }
        // A dimension with one category needs no index.
        _ => {
            labels.as_object().filter(|only| only.len() == 1)?.keys().map(String::as_str).collect()
        }
    };
    Some(codes.into_iter().map(|code| (code, labels.get(code).as_str().unwrap_or(code))).collect())
}

/// The values that are not null, by their places.
fn values(given: &Value, total: usize) -> Result<BTreeMap<usize, &Value>, InputError> {
    let values: Option<BTreeMap<usize, &Value>> = match given {
        _ if total == usize::MAX => None,
        Value::Array(all) if all.len() == total => Some(all.iter().enumerate().collect()),
        Value::Object(sparse) => sparse
            .iter()
            .map(|(place, value)| Some((place.parse().ok().filter(|at| *at < total)?, value)))
            .collect(),
        _ => None,
    };
    let mut values = values.ok_or_else(|| fault("value", "does not fit the data set's sizes"))?;
    values.retain(|_, value| !value.is_null());
    Ok(values)
}

fn status(given: &Value, place: usize) -> &Value {
    match given {
        Value::Array(all) => {
            all.get(if all.len() == 1 { 0 } else { place }).unwrap_or(&Value::Null)
        }
        Value::Object(_) => given.get(&place.to_string()),
        for_all => for_all,
    }
}
