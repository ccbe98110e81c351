//! Finding rows and fields in JSON. Both versions use this, so it is frozen.

use std::borrow::Cow;

use super::{html, rules::Rules};
use crate::{
    input::{
        Grid, InputError, Layout,
        json::{self, Value},
        name_key,
    },
    model::text::excerpt,
};

pub(super) const LAYOUT: Layout = Layout { unit: "item", point: true };

/// The JSON of a text, which may be a page that holds it.
pub(super) fn parse(rules: &Rules, mut text: Cow<str>) -> Result<Value, InputError> {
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

/// Calls `visit` with each array or object that `path` leads to, and the step taken at each `*`.
pub(super) fn each_list<'a>(
    root: &'a Value,
    path: Option<&str>,
    visit: &mut Visit<'a, '_>,
) -> Result<(), InputError> {
    let absent = fault(path.unwrap_or("/"), "leads to no array or object in the JSON");
    let steps: Vec<String> = steps(path.unwrap_or_default()).collect();
    walk(root, &steps, &mut Vec::new(), &absent, visit)
}

type Visit<'a, 'b> = dyn FnMut(Children<'a>, &[String]) -> Result<(), InputError> + 'b;

fn walk<'a>(
    node: &'a Value,
    path: &[String],
    stars: &mut Vec<String>,
    absent: &InputError,
    visit: &mut Visit<'a, '_>,
) -> Result<(), InputError> {
    let items = || children(node).ok_or_else(|| absent.clone());
    let Some((step, rest)) = path.split_first() else { return visit(items()?, stars) };
    if step != "*" {
        return walk(child(node, step).ok_or_else(|| absent.clone())?, rest, stars, absent, visit);
    }
    for (index, (key, next)) in items()?.enumerate() {
        stars.push(key.map_or_else(|| index.to_string(), str::to_owned));
        walk(next, rest, stars, absent, visit)?;
        stars.pop();
    }
    Ok(())
}

/// The names that `columns` gives to rows that are arrays.
pub(super) fn header(
    rules: &Rules,
    root: &Value,
    stars: &[String],
) -> Result<Option<Vec<String>>, InputError> {
    let mut names = Vec::new();
    for name in rules.columns.iter() {
        if !name.starts_with('/') {
            names.push(name.as_str());
            continue;
        }
        let list = follow(root, name, stars).and_then(Value::as_array);
        let list = list.filter(|list| list.len() <= 1000);
        let list = list.and_then(|list| list.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        names.extend(list.ok_or_else(|| fault(name, "is not a list of up to 1000 names"))?);
    }
    Ok((!rules.columns.is_empty()).then(|| keys(names.into_iter())))
}

/// One row of a table in JSON.
pub(super) struct Item<'a, 'b> {
    /// Its key, if it is the member of an object.
    key: Option<&'a str>,
    value: &'a Value,
    /// If it is an array under a header: the header's keys, and its cells.
    named: Option<(&'b [String], Vec<&'a Value>)>,
}

impl<'a, 'b> Item<'a, 'b> {
    pub(super) fn new(
        key: Option<&'a str>,
        value: &'a Value,
        header: Option<&'b [String]>,
    ) -> Result<Self, String> {
        match header.zip(value.as_array().map(flat)) {
            Some((header, cells)) if header.len() != cells.len() => {
                Err(format!("{} values for {} columns", cells.len(), header.len()))
            }
            named => Ok(Self { key, value, named }),
        }
    }

    /// Adds the cell `name` to the open row, and says whether there is one. A name that starts with
    /// a slash is a path from `root`, whose each `*` takes one of `stars`.
    pub(super) fn push_cell(
        &self,
        grid: &mut Grid,
        name: &str,
        root: &'a Value,
        stars: &[String],
    ) -> Result<bool, String> {
        let found = if name.starts_with('/') {
            follow(root, name, stars).map(Cow::Borrowed)
        } else {
            self.cell(name)?
        };
        push(grid, name, found.as_deref()).map_err(|cause| cause.to_string())?;
        Ok(found.is_some())
    }

    /// The row's own cell of this name.
    pub(super) fn cell(&self, name: &str) -> Result<Option<Cow<'a, Value>>, String> {
        match (name, self.key, &self.named) {
            ("key", Some(key), _) => Ok(Some(Cow::Owned(Value::String(key.to_owned())))),
            (_, _, Some((header, cells))) => {
                let key = name_key(name);
                let named = header.iter().zip(cells).filter(|(other, _)| **other == key);
                Ok(one(name, named.map(|(_, cell)| *cell))?.map(Cow::Borrowed))
            }
            ("value", ..) if self.value.as_object().is_none() => {
                Ok(Some(Cow::Borrowed(self.value)))
            }
            _ => field(self.value, name),
        }
    }
}

/// The header that an array stands for.
pub(super) fn header_in(row: &[Value]) -> Vec<String> {
    keys(flat(row).iter().map(|cell| cell.as_str().unwrap_or_default()))
}

/// Adds the field `name` to the open row of `grid`.
pub(super) fn push(grid: &mut Grid, name: &str, value: Option<&Value>) -> Result<(), InputError> {
    match value.unwrap_or(&Value::Null) {
        Value::Null => grid.push("", false),
        Value::Bool(value) => grid.push(&value.to_string(), false),
        Value::Number(literal) => grid.push(literal, true),
        Value::String(text) => grid.push(text, false),
        _ => Err(fault(name, "is not a single value")),
    }
}

pub(super) fn in_item(number: usize, cause: impl std::fmt::Display) -> InputError {
    InputError::new(format!("item {number}: {cause}"))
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

pub(super) type Children<'a> = Box<dyn Iterator<Item = (Option<&'a str>, &'a Value)> + 'a>;

pub(super) fn children(node: &Value) -> Option<Children<'_>> {
    match node {
        Value::Array(items) => Some(Box::new(items.iter().map(|item| (None, item)))),
        Value::Object(members) => Some(Box::new(members.iter().map(|(k, v)| (Some(&**k), v)))),
        _ => None,
    }
}

pub(super) fn child<'a>(node: &'a Value, step: &str) -> Option<&'a Value> {
    match node {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => node.as_object()?.get(step),
    }
}

/// Follows a JSON pointer, taking at each `*` the step that the rows' own path took.
pub(super) fn follow<'a>(root: &'a Value, pointer: &str, stars: &[String]) -> Option<&'a Value> {
    let mut stars = stars.iter();
    steps(pointer)
        .try_fold(root, |node, step| child(node, if step == "*" { stars.next()? } else { &step }))
}

pub(super) fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

pub(super) fn fault(subject: &str, cause: &str) -> InputError {
    InputError::new(format!("\"{}\" {cause}", excerpt(subject, 80)))
}
