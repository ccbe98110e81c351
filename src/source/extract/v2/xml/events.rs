//! Strict XML, as a stream. No DTD is read, so no entity but the five of XML itself is expanded.

use std::{borrow::Cow, str::FromStr};

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event as Raw},
};

use crate::{input::InputError, model::text::excerpt};

const MAX_DEPTH: usize = 64;
const MAX_ATTRIBUTES: usize = 256;

/// Names are without their prefixes.
pub(crate) enum Event<'a> {
    Start(&'a str, &'a Attributes<'a>),
    Text(&'a str),
    End(&'a str),
}

pub(crate) struct Attributes<'a>(pub(super) Vec<(&'a str, Cow<'a, str>)>);

impl Attributes<'_> {
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| *key == name).map(|(_, value)| &**value)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| *key == name).map(|(_, value)| &**value)
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }
}

pub(crate) type Take<'a> = dyn FnMut(Event) -> Result<(), InputError> + 'a;

/// Calls `take` with each event.
pub(crate) fn each(text: &str, take: &mut Take) -> Result<(), InputError> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0;
    loop {
        let from = reader.buffer_position() as usize;
        let fault = |cause: &dyn std::fmt::Display| {
            InputError::at(text.as_bytes(), from, excerpt(&cause.to_string(), 200))
        };
        let event = reader.read_event().map_err(|error| fault(&error))?;
        match event {
            Raw::Start(_) if depth == MAX_DEPTH => {
                return Err(fault(&format!("nested deeper than the limit of {MAX_DEPTH}")));
            }
            Raw::Start(tag) => {
                depth += 1;
                let attributes = attributes(&tag).map_err(|cause| fault(&cause))?;
                take(Event::Start(tag.local_name().as_ref(), &attributes))?;
            }
            Raw::End(tag) => {
                depth = depth.saturating_sub(1);
                take(Event::End(tag.local_name().as_ref()))?;
            }
            Raw::Text(part) => take(Event::Text(&part.xml10_content()))?,
            Raw::CData(part) => take(Event::Text(&part.xml10_content()))?,
            Raw::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                let cause = || fault(&format!("{written} is an entity, and none is expanded"));
                take(Event::Text(&unescape(&written).map_err(|_| cause())?))?;
            }
            Raw::Eof if depth > 0 => return Err(fault(&"the XML is cut short")),
            Raw::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn attributes<'a>(tag: &'a BytesStart) -> Result<Attributes<'a>, String> {
    let mut found = Vec::new();
    for (count, attribute) in tag.attributes().with_checks(false).enumerate() {
        if count == MAX_ATTRIBUTES {
            return Err(format!("an element has over {MAX_ATTRIBUTES} attributes, the limit"));
        }
        let attribute = attribute.map_err(|error| error.to_string())?;
        if attribute.key.as_namespace_binding().is_none() {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.map_err(|error| error.to_string())?;
            found.push((attribute.key.local_name().into_inner(), value));
        }
    }
    Ok(Attributes(found))
}
