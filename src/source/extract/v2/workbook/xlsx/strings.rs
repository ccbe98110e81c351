//! A cell's text, which may be made of runs in several styles.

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
    ends: Vec<u32>,
    open: RichText,
}

#[derive(Default)]
pub(super) struct RichText {
    text: String,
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
                self.all.push_str(&self.open.finish());
                self.ends.push(self.all.len() as u32);
            }
            event => self.open.take(event),
        }
        Ok(())
    }

    pub(super) fn get(&self, number: usize) -> Option<&str> {
        let end = *self.ends.get(number)?;
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.all.get(start as usize..end as usize)
    }
}

impl RichText {
    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Start("r", _) => self.style = Style::Plain,
            Event::Start("vertAlign", how)
                if self.style == Style::Plain && how.get("val") != Some("baseline") =>
            {
                self.style = Style::Raised;
            }
            Event::Start("strike", how) if !matches!(how.get("val"), Some("0" | "false")) => {
                self.style = Style::Hidden;
            }
            Event::Start("rPh", _) => self.is_phonetic = true,
            Event::End("rPh") => self.is_phonetic = false,
            Event::Start("t", _) if !self.is_phonetic => self.run = Some(String::new()),
            Event::Text(part) => self.run.iter_mut().for_each(|run| run.push_str(part)),
            Event::End("t") => {
                marks::write_run(&mut self.text, &self.run.take().unwrap_or_default(), self.style);
            }
            _ => {}
        }
    }

    /// Returns the text, and is ready for the next.
    pub(super) fn finish(&mut self) -> String {
        let text = std::mem::take(self).text;
        // This is how a workbook writes the first half of a Windows line end.
        if text.contains("_x000D_") { text.replace("_x000D_", "\r") } else { text }
    }
}
