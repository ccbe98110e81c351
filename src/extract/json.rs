//! JSON as a table.

use std::{borrow::Cow, collections::BTreeMap};

use super::{html, rules::Rules};
use crate::{
    input::{
        self, Grid, InputError, Layout, Table,
        json::{self, Value},
        name_key,
    },
    model::text::excerpt,
};

const LAYOUT: Layout = Layout { unit: "item", point: true };

/// The JSON of a body, which may be a page that holds it.
pub(super) fn parse(rules: &Rules, body: &[u8]) -> Result<Value, InputError> {
    let mut text = input::text(body)?;
    if let Some(id) = &rules.script {
        text = html::script(&text, id)?.into();
    }
    let Some(marker) = &rules.after else { return json::parse(text.as_bytes()) };
    let mut places = text.match_indices(marker.as_str());
    match (places.next(), places.next()) {
        (Some((at, _)), None) => json::parse_at(&text, at + marker.len()),
        (None, _) => Err(fault(marker, "is not in the body; is it an error page?")),
        _ => Err(fault(marker, "is in the body more than once; make after longer")),
    }
}

pub(super) fn string(root: &Value, path: &str) -> Result<String, InputError> {
    let found = follow(root, path, &[]).and_then(Value::as_str);
    found.map(str::to_owned).ok_or_else(|| fault(path, "is not a string in the JSON"))
}

/// The rows at the extractor's path, with the columns `names`.
pub(super) fn table(rules: &Rules, root: &Value, names: &[&str]) -> Result<Table, InputError> {
    let path = rules.path.as_deref().unwrap_or_default();
    let names: BTreeMap<String, &str> = names.iter().map(|name| (name_key(name), *name)).collect();
    let mut rows = Rows {
        rules,
        root,
        names: names.into_values().map(|name| (name, false)).collect(),
        grid: Grid::new(LAYOUT),
        count: 0,
    };
    rows.gather(root, &steps(path).collect::<Vec<_>>(), &mut Vec::new())?;
    if let Some((name, _)) = rows.names.iter().find(|(_, seen)| !seen && rows.count > 0) {
        return Err(fault(name, "is a field of no item in the JSON"));
    }
    Ok(Table::named(rows.grid, 0, rows.names.iter().map(|(name, _)| (*name).to_owned()).collect()))
}

struct Rows<'a> {
    rules: &'a Rules,
    root: &'a Value,
    /// Each column, and whether any row had it.
    names: Vec<(&'a str, bool)>,
    grid: Grid,
    count: usize,
}

impl<'a> Rows<'a> {
    /// Walks `path`, noting in `stars` the step taken at each `*`.
    fn gather(
        &mut self,
        node: &'a Value,
        path: &[String],
        stars: &mut Vec<String>,
    ) -> Result<(), InputError> {
        let whole = self.rules.path.as_deref().unwrap_or("/");
        let absent = || fault(whole, "leads to no array or object in the JSON");
        let Some((step, rest)) = path.split_first() else {
            return self.add(children(node).ok_or_else(absent)?, stars);
        };
        if step != "*" {
            return self.gather(child(node, step).ok_or_else(absent)?, rest, stars);
        }
        for (index, (key, next)) in children(node).ok_or_else(absent)?.enumerate() {
            stars.push(key.map_or_else(|| index.to_string(), str::to_owned));
            self.gather(next, rest, stars)?;
            stars.pop();
        }
        Ok(())
    }

    fn add(&mut self, items: Children<'a>, stars: &[String]) -> Result<(), InputError> {
        let mut header = self.header(stars)?;
        for (key, item) in items {
            let listed = item.as_array().map(flat);
            if let (Some(cells), None) = (&listed, &header) {
                header = Some(keys(cells.iter().map(|cell| cell.as_str().unwrap_or_default())));
                continue;
            }
            self.count += 1;
            let place = |cause: String| InputError::new(format!("item {}: {cause}", self.count));
            let row = listed.as_ref().zip(header.as_ref());
            if let Some((cells, header)) = row.filter(|(cells, header)| cells.len() != header.len())
            {
                return Err(place(format!("{} values for {} columns", cells.len(), header.len())));
            }
            for (name, seen) in &mut self.names {
                let found = match (*name, key, row) {
                    (name, ..) if name.starts_with('/') => {
                        follow(self.root, name, stars).map(Cow::Borrowed)
                    }
                    ("key", Some(key), _) => Some(Cow::Owned(Value::String(key.to_owned()))),
                    (name, _, Some((cells, header))) => {
                        let key = name_key(name);
                        let named = header.iter().zip(cells).filter(|(other, _)| **other == key);
                        one(name, named.map(|(_, cell)| *cell)).map_err(place)?.map(Cow::Borrowed)
                    }
                    ("value", ..) if item.as_object().is_none() => Some(Cow::Borrowed(item)),
                    (name, ..) => field(item, name).map_err(place)?,
                };
                *seen |= found.is_some();
                match found.as_deref().unwrap_or(&Value::Null) {
                    Value::Null => self.grid.push("", false)?,
                    Value::Bool(value) => self.grid.push(&value.to_string(), false)?,
                    Value::Number(literal) => self.grid.push(literal, true)?,
                    Value::String(text) => self.grid.push(text, false)?,
                    _ => return Err(place(fault(name, "is not a single value").to_string())),
                }
            }
            self.grid.end_row(self.count);
        }
        Ok(())
    }

    /// The names that `columns` gives to rows that are arrays.
    fn header(&self, stars: &[String]) -> Result<Option<Vec<String>>, InputError> {
        let mut names = Vec::new();
        for name in self.rules.columns.iter() {
            if !name.starts_with('/') {
                names.push(name.as_str());
                continue;
            }
            let list = follow(self.root, name, stars).and_then(Value::as_array);
            let list = list.filter(|list| list.len() <= 1000);
            let list =
                list.and_then(|list| list.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
            names.extend(list.ok_or_else(|| fault(name, "is not a list of up to 1000 names"))?);
        }
        Ok((!self.rules.columns.is_empty()).then(|| keys(names.into_iter())))
    }
}

fn keys<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.map(name_key).collect()
}

/// An array's items, with the items of inner arrays in their place.
fn flat(items: &[Value]) -> Vec<&Value> {
    items.iter().flat_map(|item| item.as_array().unwrap_or(std::slice::from_ref(item))).collect()
}

/// A member by its name, or else by a dotted path, which may lead into JSON inside a string.
fn field<'a>(item: &'a Value, name: &str) -> Result<Option<Cow<'a, Value>>, String> {
    let member = |name: &str| match item.as_object() {
        Some(members) if !members.contains_key(name) => {
            let key = name_key(name);
            one(name, members.iter().filter(|(other, _)| name_key(other) == key).map(|(_, v)| v))
        }
        _ => Ok(child(item, name)),
    };
    if let Some(found) = member(name)? {
        return Ok(Some(Cow::Borrowed(found)));
    }
    let Some((first, rest)) = name.split_once('.') else { return Ok(None) };
    match member(first)? {
        Some(Value::String(text)) => {
            let inner = json::parse(text.as_bytes()).map_err(|e| format!("in \"{first}\", {e}"))?;
            Ok(field(&inner, rest)?.map(|found| Cow::Owned(found.into_owned())))
        }
        Some(inner) => field(inner, rest),
        None => Ok(None),
    }
}

fn one<T>(name: &str, mut found: impl Iterator<Item = T>) -> Result<Option<T>, String> {
    match (found.next(), found.next()) {
        (first, None) => Ok(first),
        _ => Err(fault(name, "names more than one field").to_string()),
    }
}

type Children<'a> = Box<dyn Iterator<Item = (Option<&'a str>, &'a Value)> + 'a>;

fn children(node: &Value) -> Option<Children<'_>> {
    match node {
        Value::Array(items) => Some(Box::new(items.iter().map(|item| (None, item)))),
        Value::Object(members) => Some(Box::new(members.iter().map(|(k, v)| (Some(&**k), v)))),
        _ => None,
    }
}

fn child<'a>(node: &'a Value, step: &str) -> Option<&'a Value> {
    match node {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => node.as_object()?.get(step),
    }
}

/// Follows a JSON pointer, taking at each `*` the step that the rows' own path took.
fn follow<'a>(root: &'a Value, pointer: &str, stars: &[String]) -> Option<&'a Value> {
    let mut stars = stars.iter();
    steps(pointer)
        .try_fold(root, |node, step| child(node, if step == "*" { stars.next()? } else { &step }))
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

fn fault(subject: &str, cause: &str) -> InputError {
    InputError::new(format!("\"{}\" {cause}", excerpt(subject, 80)))
}
