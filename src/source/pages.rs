//! Finding the next page of an API.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{
    Source,
    extract::{self, Extractor},
    fetches::Fetch,
    route::Target,
};

/// What is escaped in a value that is put into a URL.
pub(crate) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Settings", into = "Settings")]
pub(crate) struct Pages {
    way: Way,
    /// A JSON pointer to a page's rows. A page that has none is the end.
    rows: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Way {
    /// The `Link` header names the next page.
    Header,
    /// The JSON does, at this pointer.
    Next(String),
    /// The JSON has a value at `from`, to send as `parameter`.
    Cursor { parameter: String, from: String },
    /// This parameter counts pages.
    Number(String),
    /// This parameter counts rows.
    Offset(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<String>,
}

/// What a page says about the rest.
pub(super) struct After {
    pub(super) is_empty: bool,
    pub(super) next: Option<Target>,
}

impl Pages {
    pub(crate) fn needs_link_header(&self) -> bool {
        self.way == Way::Header
    }

    /// `target` is the request that `page` answered, and `first` is the first page.
    pub(super) fn after(
        &self,
        source: &Source,
        first: &Fetch,
        page: &Fetch,
        target: &Target,
    ) -> Result<After, String> {
        let counts = self.rows.is_some() || matches!(self.way, Way::Number(_) | Way::Offset(_));
        let rows = counts.then(|| self.count_rows(source, first, page)).transpose()?;
        if rows == Some(0) {
            return Ok(After { is_empty: true, next: None });
        }
        let with = |parameter: &str, value: &str| Target {
            url: with_parameter(&page.url, parameter, value),
            is_template: target.is_template,
            is_start: false,
        };
        let further = |parameter: &str, start: Option<u64>, by: usize| {
            let now = match parameter_in(&page.url, parameter) {
                Some(text) => text.parse().map_err(|_| format!("{parameter} is not a number"))?,
                None => start.ok_or_else(|| format!("the url must ask for its first page, with {parameter}=0 or {parameter}=1 as the API counts"))?,
            };
            Ok::<_, String>(Some(with(parameter, &now.saturating_add(by as u64).to_string())))
        };
        let linked = |link: String| page.resolve(None, &link).map(Target::link);
        let next = match &self.way {
            Way::Header => page.link.as_deref().and_then(next_link).map(linked).transpose()?,
            Way::Next(pointer) => text_at(page, pointer)?.map(linked).transpose()?,
            Way::Cursor { parameter, from } => text_at(page, from)?.map(|at| with(parameter, &at)),
            Way::Number(parameter) => further(parameter, None, 1)?,
            // By the rows that came, since a server may send fewer than were asked for.
            Way::Offset(parameter) => further(parameter, Some(0), rows.unwrap_or_default())?,
        };
        Ok(After { is_empty: false, next })
    }

    fn count_rows(&self, source: &Source, first: &Fetch, page: &Fetch) -> Result<usize, String> {
        let rows = match (&self.rows, source.extract.as_ref().and_then(Extractor::csv_header)) {
            (None, Some(has_header)) => extract::count_lines(&first.body, &page.body, has_header),
            (rows, _) => extract::count_items(&page.body, rows.as_deref().unwrap_or_default()),
        };
        rows.map_err(|error| format!("pages: {error}"))
    }
}

/// The URL with `rel="next"` in a `Link` header (RFC 8288).
pub(crate) fn next_link(header: &str) -> Option<String> {
    let is_next = |parameters: &str| {
        let relations = parameters.split([';', ',']).filter_map(|each| each.split_once('='));
        let mut relations = relations.filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
        relations.any(|(_, all)| all.split(['"', ' ']).any(|one| one.eq_ignore_ascii_case("next")))
    };
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| is_next(parameters)).map(|(url, _)| url.into())
}

/// `None` where the last page has nothing, null, false or an empty text.
fn text_at(page: &Fetch, pointer: &str) -> Result<Option<String>, String> {
    let texts = extract::texts_at(&page.body, pointer).map_err(|error| error.to_string())?;
    match texts.into_iter().find(|text| !text.is_empty()) {
        Some(text) if text.len() > super::MAX_URL => {
            Err("the next page's address is too long".into())
        }
        found => Ok(found),
    }
}

fn parameter_in<'a>(url: &'a str, name: &str) -> Option<&'a str> {
    let (_, query) = url.split('#').next()?.split_once('?')?;
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

/// Works on the text, since parsing a URL would respell the `${NAME}` in it.
fn with_parameter(url: &str, name: &str, value: &str) -> String {
    let url = url.split('#').next().unwrap_or_default();
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let pair = format!("{name}={}", utf8_percent_encode(value, RESERVED));
    let others =
        query.split('&').filter(|old| !old.is_empty() && old.split('=').next() != Some(name));
    format!("{path}?{}", others.chain([&*pair]).collect::<Vec<_>>().join("&"))
}

impl TryFrom<Settings> for Pages {
    type Error = &'static str;

    fn try_from(settings: Settings) -> Result<Self, Self::Error> {
        let Settings { next, cursor, from, number, offset, rows } = settings;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.$[]%".contains(c);
        let is_name = |name: &String| !name.is_empty() && name.chars().all(is_plain);
        if !cursor.iter().chain(&number).chain(&offset).all(is_name) {
            return Err("cursor, number and offset name a parameter of the URL, such as page");
        }
        let next_pointer = next.as_ref().filter(|next| *next != "header");
        if from.iter().chain(&rows).chain(next_pointer).any(|pointer| !pointer.starts_with('/')) {
            return Err(
                "next, from and rows are JSON pointers, such as /links/next; next may also be \"header\"",
            );
        }
        let way = match (next, cursor, from, number, offset) {
            (Some(next), None, None, None, None) if next == "header" => Way::Header,
            (Some(pointer), None, None, None, None) => Way::Next(pointer),
            (None, Some(parameter), Some(from), None, None) => Way::Cursor { parameter, from },
            (None, None, None, Some(parameter), None) => Way::Number(parameter),
            (None, None, None, None, Some(parameter)) => Way::Offset(parameter),
            _ => return Err("pages takes one of next, number, offset, and cursor with from"),
        };
        Ok(Self { way, rows })
    }
}

impl From<Pages> for Settings {
    fn from(Pages { way, rows }: Pages) -> Self {
        let common = Self { rows, ..Self::default() };
        match way {
            Way::Header => Self { next: Some("header".into()), ..common },
            Way::Next(pointer) => Self { next: Some(pointer), ..common },
            Way::Cursor { parameter, from } => {
                Self { cursor: Some(parameter), from: Some(from), ..common }
            }
            Way::Number(parameter) => Self { number: Some(parameter), ..common },
            Way::Offset(parameter) => Self { offset: Some(parameter), ..common },
        }
    }
}
