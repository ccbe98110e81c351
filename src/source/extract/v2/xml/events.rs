//! Strict XML, as a stream. No DTD is read, so no entity but the five of XML itself is expanded.

use std::{borrow::Cow, fmt::Display, str::FromStr};

use quick_xml::{
    Reader,
    escape::unescape,
    events::{Event as Raw, attributes},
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

#[derive(Default)]
pub(crate) struct Attributes<'a>(pub(super) Vec<(&'a str, Cow<'a, str>)>);

pub(crate) type Take<'a> = dyn FnMut(Event) -> Result<(), InputError> + 'a;

/// Calls `take` with each event.
pub(crate) fn each(text: &str, take: &mut Take) -> Result<(), InputError> {
    // The reader would skip it, and then count its places from after it.
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader::from_str(text);
    // The open elements are kept here in any case, and without copying their names.
    reader.config_mut().check_end_names = false;
    let mut open: Vec<(&str, &str)> = Vec::new();
    let mut attributes = Attributes::default();
    loop {
        let from = reader.buffer_position() as usize;
        let fault = |cause: &dyn Display| {
            InputError::at(text.as_bytes(), from, excerpt(&cause.to_string(), 200))
        };
        let event = reader.read_event();
        match event.as_ref().map_err(|error| fault(error))? {
            Raw::Start(_) | Raw::Empty(_) if open.len() == MAX_DEPTH => {
                return Err(fault(&format!("nested deeper than the limit of {MAX_DEPTH}")));
            }
            Raw::Start(tag) | Raw::Empty(tag) => {
                // From the text and not from the event, so that one list serves every element.
                let inside = text.get(from + 1..from + 1 + tag.len()).unwrap_or_default();
                let name = inside.get(..tag.name().as_ref().len()).unwrap_or_default();
                attributes.read(inside, name.len()).map_err(|cause| fault(&cause))?;
                let local = without_prefix(name);
                take(Event::Start(local, &attributes))?;
                match event {
                    Ok(Raw::Empty(_)) => take(Event::End(local))?,
                    _ => open.push((name, local)),
                }
            }
            Raw::End(tag) => match open.pop() {
                Some((name, local)) if name == tag.name().as_ref() => take(Event::End(local))?,
                _ => return Err(fault(&"this closes another element than the open one")),
            },
            Raw::Text(part) => take(Event::Text(part))?,
            Raw::CData(part) => take(Event::Text(part))?,
            Raw::GeneralRef(name) => {
                let written = format!("&{};", &**name);
                let cause = || fault(&format!("{written} is an entity, and none is expanded"));
                take(Event::Text(&unescape(&written).map_err(|_| cause())?))?;
            }
            Raw::Eof if open.is_empty() => return Ok(()),
            Raw::Eof => return Err(fault(&"the XML is cut short")),
            _ => {}
        }
    }
}

impl<'a> Attributes<'a> {
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| *key == name).map(|(_, value)| &**value)
    }

    // Several are asked of each cell of a workbook.
    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        for (key, value) in &self.0 {
            if *key == name {
                return Some(value);
            }
        }
        None
    }

    #[inline]
    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// Replaces these by the attributes of a tag, which start at the byte `from`.
    fn read(&mut self, tag: &'a str, from: usize) -> Result<(), String> {
        self.0.clear();
        if from == tag.len() {
            return Ok(());
        }
        let has_entity = memchr::memchr(b'&', tag.as_bytes()).is_some();
        for (count, attribute) in
            attributes::Attributes::new(tag, from).with_checks(false).enumerate()
        {
            if count == MAX_ATTRIBUTES {
                return Err(format!("an element has over {MAX_ATTRIBUTES} attributes, the limit"));
            }
            let attribute = attribute.map_err(|error| error.to_string())?;
            let name = attribute.key.into_inner();
            let value = match has_entity {
                true => unescape(&attribute.value)
                    .map_err(|error| error.to_string())?
                    .into_owned()
                    .into(),
                false => attribute.value,
            };
            if name != "xmlns" && !name.starts_with("xmlns:") {
                self.0.push((without_prefix(name), value));
            }
        }
        Ok(())
    }
}

#[inline]
fn without_prefix(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}
