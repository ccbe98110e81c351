//! A cell's text, which may be made of runs in several styles.

use super::styles;
use crate::{
    input::InputError,
    source::extract::v2::{
        marks::{self, Style},
        xml::events::Event,
    },
};

/// The texts that cells name by their numbers, in one buffer.
#[derive(Default)]
pub(super) struct SharedStrings {
    all: String,
    /// Where each ends, and how many of its bytes are unstyled.
    ends: Vec<(u32, u32)>,
    open: RichText,
}

#[derive(Default)]
pub(super) struct RichText {
    text: String,
    /// The length of the text before the first run with a font of its own.
    unstyled: Option<usize>,
    style: Style,
    /// The text of the open `t` element.
    run: Option<String>,
    /// Japanese text can carry its pronunciation, which is not shown in the cell.
    is_phonetic: bool,
}

impl SharedStrings {
    pub(super) fn take(&mut self, event: Event) -> Result<(), InputError> {
        match event {
            Event::End("si") => {
                let (text, unstyled) = self.open.finish();
                self.all.push_str(&text);
                self.ends.push((self.all.len() as u32, unstyled as u32));
            }
            event => self.open.take(event),
        }
        Ok(())
    }

    /// As [`RichText::finish`] gave it.
    pub(super) fn get(&self, number: usize) -> Option<(&str, usize)> {
        let (end, unstyled) = *self.ends.get(number)?;
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before].0);
        Some((self.all.get(start as usize..end as usize)?, unstyled as usize))
    }
}

impl RichText {
    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Start("r", _) => self.style = Style::Plain,
            Event::Start("rPr", _) => _ = self.unstyled.get_or_insert(self.text.len()),
            Event::Start(name @ ("vertAlign" | "strike"), how) => {
                self.style = styles::with_property(self.style, name, how);
            }
            Event::Start("rPh", _) => self.is_phonetic = true,
            Event::End("rPh") => self.is_phonetic = false,
            Event::Start("t", _) if !self.is_phonetic => self.run = Some(String::new()),
            Event::Text(part) => self.run.iter_mut().for_each(|run| run.push_str(part)),
            Event::End("t") => {
                let run = unescaped(self.run.take().unwrap_or_default());
                marks::write_run(&mut self.text, &run, self.style);
            }
            _ => {}
        }
    }

    /// Returns the text, and how many of its first bytes take the cell's font.
    pub(super) fn finish(&mut self) -> (String, usize) {
        let Self { text, unstyled, .. } = std::mem::take(self);
        let unstyled = unstyled.unwrap_or(text.len());
        (text, unstyled)
    }
}

/// A workbook writes a control character as its code, as in `_x000D_`.
fn unescaped(run: String) -> String {
    if !run.contains('_') {
        return run;
    }
    let mut text = String::new();
    let mut rest = run.as_str();
    while let Some((before, after)) = rest.split_once("_x") {
        let digits = after.get(..5).and_then(|code| code.strip_suffix('_'));
        let code = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let meant = code.and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?));
        text.push_str(before);
        match meant {
            Some(meant) => text.push(meant),
            None => text.push_str("_x"),
        }
        rest = if meant.is_some() { &after[5..] } else { after };
    }
    text + rest
}
