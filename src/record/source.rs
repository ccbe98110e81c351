//! The record that says what is watched, and how its bodies are read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    extract::Extractor,
    model::{Id, Time},
};

pub(crate) const MAX_URL: usize = 2048;

/// It is logged as it is, so it names its secrets and never holds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub(crate) id: Id,
    /// A template, as written.
    pub(crate) url: String,
    /// The values are templates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) extract: Extractor,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) private: bool,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    pub(crate) limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// For each request.
    pub(crate) timeout_seconds: u64,
    pub(crate) retries: u32,
    pub(crate) max_bytes: u64,
    pub(crate) redirects: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout_seconds: 30, retries: 2, max_bytes: 32 << 20, redirects: 5 }
    }
}

impl Limits {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// What the last reply from `url` called its body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Validators {
    pub(crate) url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) etag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_modified: Option<String>,
}

impl Source {
    /// The URL as a poll at `time` logs it: with dates filled in, and variables not.
    pub(crate) fn url_at(&self, time: Time) -> String {
        dated(&self.url, time).unwrap_or_else(|_| self.url.clone())
    }
}

/// `template` with each `{date}`, `{date-1}` or `{date-1:%Y/%m/%d}` filled in.
pub(crate) fn dated(template: &str, now: Time) -> Result<String, String> {
    let mut pieces = template.split('{');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if out.ends_with('$') {
            out.extend(["{", piece]);
            continue;
        }
        let filled =
            piece.split_once('}').and_then(|(inside, rest)| Some(date(inside, now)? + rest));
        out += &filled.ok_or(
            "braces in a URL hold a date, such as {date-1:%Y/%m/%d}; write other braces as %7B and %7D",
        )?;
    }
    Ok(out)
}

fn date(inside: &str, now: Time) -> Option<String> {
    let inside = inside.strip_prefix("date")?;
    let (offset, format) = inside.split_once(':').unwrap_or((inside, "%Y-%m-%d"));
    let days: i16 = match offset {
        "" => 0,
        _ => offset.parse().ok().filter(|_| offset.starts_with(['-', '+']))?,
    };
    let day = now.date().plus(days.into()).to_string();
    let parts = ["%Y", "%m", "%d"].into_iter().zip(day.split('-'));
    let filled = parts.fold(format.to_owned(), |text, (code, part)| text.replace(code, part));
    (filled != format && !filled.contains(['%', '$'])).then_some(filled)
}
