//! JSON and XML as the list of nodes that a query and a preview see.

use super::document::Document;
use crate::{
    input::{InputError, json::Value},
    source::extract::json::children,
};

/// A long name is in the path of every node under it.
const MAX_PATH: usize = 1000;

pub(super) struct Node<'a> {
    /// From 0, in the order in which they are visited.
    pub(super) id: usize,
    pub(super) parent: Option<usize>,
    pub(super) name: &'a str,
    pub(super) path: &'a str,
    pub(super) text: Option<&'a str>,
    pub(super) is_number: bool,
}

type Visit<'a> = dyn FnMut(Node) -> Result<(), InputError> + 'a;

/// Visits each node before those inside it.
pub(super) fn each(document: &Document, visit: &mut Visit) -> Result<(), InputError> {
    match document {
        Document::Sheets(_) => Ok(()),
        Document::Json(root) => json(root, None, "", "", &mut 0, visit),
        Document::Xml(tree) => {
            // The ids and paths of the open elements.
            let mut open: Vec<(usize, String)> = Vec::new();
            for (id, node) in tree.0.iter().enumerate() {
                let parent = node.parent.map(|parent| parent as usize);
                while open.pop_if(|(above, _)| Some(*above) != parent).is_some() {}
                let name = format!("{}{}", if node.is_attribute { "@" } else { "" }, node.name);
                let path = below(open.last().map_or("", |(_, path)| path), &name)?;
                let text = Some(node.text.trim()).filter(|text| !text.is_empty());
                visit(Node { id, parent, name: &name, path: &path, text, is_number: false })?;
                open.push((id, path));
            }
            Ok(())
        }
    }
}

fn json(
    value: &Value,
    parent: Option<usize>,
    name: &str,
    path: &str,
    next_id: &mut usize,
    visit: &mut Visit,
) -> Result<(), InputError> {
    let id = *next_id;
    *next_id += 1;
    let text = match value {
        Value::Bool(value) => Some(if *value { "true" } else { "false" }),
        Value::Number(text) | Value::String(text) => Some(text.as_str()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    };
    visit(Node { id, parent, name, path, text, is_number: matches!(value, Value::Number(_)) })?;
    for (index, (key, child)) in children(value).into_iter().flatten().enumerate() {
        let name = key.map_or_else(|| index.to_string(), str::to_owned);
        let path = below(path, &name.replace('~', "~0").replace('/', "~1"))?;
        json(child, Some(id), &name, &path, next_id, visit)?;
    }
    Ok(())
}

fn below(path: &str, step: &str) -> Result<String, InputError> {
    if path.len() + step.len() >= MAX_PATH {
        return Err(InputError::new(format!("a node's path is over {MAX_PATH} bytes, the limit")));
    }
    Ok(format!("{path}/{step}"))
}
