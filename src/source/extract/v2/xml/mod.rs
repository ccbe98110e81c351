//! XML as a tree, and as a table with a row for each element of one name. SDMX is such XML.

pub(super) mod events;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use self::events::Event;
use super::marks::SEAM;
use crate::{
    input::{Grid, InputError, Layout, name_key},
    model::text::excerpt,
};

const MAX_NODES: usize = 2_000_000;
const MAX_FIELDS: usize = 1000;
/// The bytes of the fields above rows, and the times that one is looked for.
const MAX_WORK: usize = 64 << 20;
/// Stands for a field that an element has twice, and is refused wherever it is read.
pub(super) const AMBIGUOUS: &str = "several values";

/// Elements and attributes, in the order of the document.
pub(super) struct Tree(pub(super) Vec<Node>);

pub(super) struct Node {
    pub(super) parent: Option<u32>,
    pub(super) name: Box<str>,
    pub(super) text: String,
    pub(super) is_attribute: bool,
    /// The place after the last node inside it.
    end: u32,
}

/// Texts by the name of their column.
type Fields<'a> = BTreeMap<String, &'a str>;

impl Tree {
    pub(super) fn parse(text: &str) -> Result<Self, InputError> {
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Option<u32> = None;
        events::each(text, &mut |event| {
            let place = nodes.len() as u32;
            match (event, open.map(|open| &mut nodes[open as usize])) {
                (Event::Start(name, attributes), _) => {
                    nodes.push(Node::new(open, name, String::new(), false));
                    let own = attributes.0.iter();
                    nodes.extend(
                        own.map(|(name, text)| {
                            Node::new(Some(place), name, text.to_string(), true)
                        }),
                    );
                    open = Some(place);
                }
                (Event::Text(part), Some(node))
                    if !(node.text.is_empty() && part.trim().is_empty()) =>
                {
                    node.text.push_str(part)
                }
                (Event::End(_), Some(node)) => {
                    node.end = place;
                    open = node.parent;
                    // What stood inside may have been a footnote between two digits.
                    let around = open.map(|open| &mut nodes[open as usize].text);
                    if let Some(text) =
                        around.filter(|text| text.ends_with(|c: char| c.is_ascii_digit()))
                    {
                        text.push_str(SEAM);
                    }
                }
                _ => {}
            }
            match nodes.len() {
                ..=MAX_NODES => Ok(()),
                _ => Err(InputError::new(format!("the XML has over {MAX_NODES} nodes, the limit"))),
            }
        })?;
        if nodes.is_empty() {
            return Err(InputError::new("the body holds no XML element"));
        }
        Ok(Self(nodes))
    }

    /// A row for each innermost element of this name, under a row that names the columns. Those
    /// include the `optional` ones, whether or not any row has them. The `tested` ones only say which
    /// series a row is of, so a row that lacks one may take it from above.
    pub(super) fn grid(
        &self,
        element: Option<&str>,
        optional: &[&str],
        tested: &[&str],
    ) -> Result<Grid, InputError> {
        let element = element.unwrap_or("Obs");
        let rows = self.rows(element);
        if rows.is_empty() {
            return Err(self.no_rows(element));
        }
        let mut own = IndexSet::new();
        for row in &rows {
            own.extend(self.fields(*row, |_| true)?.into_keys());
            check_width(own.len())?;
        }
        // What a row lacks it must not get from above, or a missing value would be filled in.
        let mut inherited = self.fields_above(&rows)?;
        let tested: BTreeSet<String> = tested.iter().map(|name| name_key(name)).collect();
        let is_kept_back: BTreeSet<&String> =
            own.iter().filter(|name| !tested.contains(&name_key(name))).collect();
        inherited
            .values_mut()
            .for_each(|fields| fields.retain(|name, _| !is_kept_back.contains(name)));
        inherited.retain(|_, fields| !fields.is_empty());
        let mut names = own;
        names.extend(inherited.values().flat_map(|fields| fields.keys().cloned()));
        check_width(names.len())?;
        let keys: BTreeSet<String> = names.iter().map(|name| name_key(name)).collect();
        let absent = optional.iter().filter(|name| !keys.contains(&name_key(name)));
        names.extend(absent.map(|name| (*name).to_owned()));

        let mut grid = Grid::new(Layout { unit: "row", point: true });
        names.iter().try_for_each(|name| grid.push(name, false))?;
        grid.end_row(1);
        let mut work = 0;
        for (number, row) in (2..).zip(rows) {
            let own = self.fields(row, |_| true)?;
            let above = self.ancestors(row).filter_map(|place| inherited.get(&place));
            let nearest_first: Vec<&Fields> = [&own].into_iter().chain(above).collect();
            spend(&mut work, names.len() * nearest_first.len())?;
            for name in &names {
                let text = nearest_first.iter().find_map(|fields| fields.get(name));
                grid.push(text.copied().unwrap_or_default(), false)?;
            }
            grid.end_row(number);
        }
        Ok(grid)
    }

    fn rows(&self, element: &str) -> Vec<usize> {
        let is_named = |place: &usize| {
            !self.0[*place].is_attribute && self.0[*place].name.eq_ignore_ascii_case(element)
        };
        let named: Vec<usize> = (0..self.0.len()).filter(is_named).collect();
        let is_innermost = |index: &usize| {
            named.get(index + 1).is_none_or(|next| *next >= self.0[named[*index]].end as usize)
        };
        (0..named.len()).filter(is_innermost).map(|index| named[index]).collect()
    }

    /// The fields of each element that has rows inside it.
    fn fields_above(&self, rows: &[usize]) -> Result<BTreeMap<usize, Fields<'_>>, InputError> {
        let above: BTreeSet<usize> = rows.iter().flat_map(|row| self.ancestors(*row)).collect();
        // By name, so that a series with no observations lends nothing to the others.
        let holders: BTreeSet<&str> =
            above.iter().chain(rows).map(|at| &*self.0[*at].name).collect();
        let mut work = 0;
        let fields = |place| {
            let fields = self.fields(place, |node| !holders.contains(&*node.name))?;
            spend(&mut work, fields.keys().map(|name| name.len() + 64).sum::<usize>() + 512)?;
            Ok((place, fields))
        };
        above.iter().copied().map(fields).collect()
    }

    /// An element's attributes and text, and those of the elements inside it that `enters` allows.
    fn fields(&self, top: usize, enters: impl Fn(&Node) -> bool) -> Result<Fields<'_>, InputError> {
        let mut fields = Fields::new();
        let mut place = top;
        while place < self.0[top].end as usize {
            let node = &self.0[place];
            if place != top && !enters(node) {
                place = node.end as usize;
                continue;
            }
            let attributes = self.0[place + 1..].iter().take_while(|next| next.is_attribute);
            let attribute = |name: &str| attributes.clone().find(|each| &*each.name == name);
            // SDMX writes a field as <Value id="FREQ" value="M"/>, and others as <field name="x">.
            let id = ["id", "concept", "name"].into_iter().find_map(attribute);
            let label = id.filter(|_| place != top).map_or(&*node.name, |id| &id.text);
            let own = Some((label.to_owned(), node.text.trim())).filter(|own| !own.1.is_empty());
            let named = attributes.clone().filter_map(|each| match &*each.name {
                name if place == top => Some((name.to_owned(), &*each.text)),
                "value" => Some((label.to_owned(), &*each.text)),
                _ if id.is_some_and(|id| id.name == each.name) && attribute("value").is_some() => {
                    None
                }
                name => Some((format!("{}.{name}", excerpt(label, 60)), &*each.text)),
            });
            for (name, text) in own.into_iter().chain(named) {
                let known = fields.entry(name).or_insert(text);
                *known = if *known == text { text } else { AMBIGUOUS };
            }
            check_width(fields.len())?;
            place += 1 + attributes.count();
        }
        Ok(fields)
    }

    fn ancestors(&self, place: usize) -> impl Iterator<Item = usize> {
        let parent = |place: &usize| self.0[*place].parent.map(|parent| parent as usize);
        std::iter::successors(parent(&place), parent)
    }

    fn no_rows(&self, element: &str) -> InputError {
        let elements = self.0.iter().filter(|node| !node.is_attribute);
        let names: IndexSet<&str> = elements.map(|node| &*node.name).collect();
        let names: Vec<String> = names.iter().take(30).map(|name| excerpt(name, 40)).collect();
        InputError::new(format!(
            "the XML has no element {}; element names the one that makes a row, and it has: {}",
            excerpt(element, 60),
            names.join(", ")
        ))
    }
}

impl Node {
    fn new(parent: Option<u32>, name: &str, text: String, is_attribute: bool) -> Self {
        Self { parent, name: name.into(), text, is_attribute, end: 0 }
    }
}

fn spend(work: &mut usize, more: usize) -> Result<(), InputError> {
    *work += more;
    match *work {
        ..=MAX_WORK => Ok(()),
        _ => Err(InputError::new(
            "the rows and the elements around them have more fields than the limit",
        )),
    }
}

fn check_width(fields: usize) -> Result<(), InputError> {
    match fields {
        ..=MAX_FIELDS => Ok(()),
        _ => Err(InputError::new(format!("the rows have over {MAX_FIELDS} fields, the limit"))),
    }
}
