//! An audit as web pages, in two forms: one file that loads nothing, and a site of many. Both are
//! put together from the same parts. Rust decides what is shown and where each mark lies; the
//! templates write all markup, and escape all text.

mod archive;
mod boards;
mod budget;
mod catalog;
mod chart;
mod command;
mod entrants;
mod findings;
mod forecasts;
mod glossary;
mod links;
mod one_file;
mod overview;
mod proofs;
mod questions;
mod scale;
pub(crate) mod site;
mod standings;
mod table;
mod timeline;
mod trends;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use self::budget::{Budget, Html};
pub(crate) use self::{
    command::{command, scoring_flags},
    one_file::render,
};
use crate::model::{Grade, Time};

const STYLE: &str = concat!(include_str!("../theme.css"), include_str!("style.css"));
const SCRIPT: &str = include_str!("script.js");

/// A page's own style or script, with the hash by which its policy admits that and nothing else.
pub(super) struct Inline {
    pub(super) text: String,
    pub(super) hash: String,
}

/// Text in which backticks mark commands.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for part in self.0.split('`') %}{% if loop.index0 % 2 == 1 %}<code>{{ part }}</code>\
              {% else %}{{ part }}{% endif %}{% endfor %}"
)]
struct Prose(String);

impl Inline {
    pub(super) fn new(text: &str) -> Self {
        // A browser hashes the text after it has normalised line ends.
        let text = text.replace('\r', "");
        Self { hash: BASE64_STANDARD.encode(Sha256::digest(&text)), text }
    }
}

fn prose(text: &str) -> Prose {
    Prose(crate::model::text::excerpt(text, 600))
}

/// A sign for each grade, so that none is told by its colour alone.
fn sign(grade: Grade) -> &'static str {
    match grade {
        Grade::Proven => "✓",
        Grade::Attested => "~",
        Grade::Unproven => "?",
        Grade::Failed => "✕",
    }
}

fn minute(time: Time) -> String {
    time.utc().format("%Y-%m-%d %H:%M").to_string()
}

fn newest<T>(all: &[T], most: usize) -> &[T] {
    &all[all.len().saturating_sub(most)..]
}
