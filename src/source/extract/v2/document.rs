//! From the bytes of one page to its sheets, or its tree.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{
    aligned, csv, json, json_stat, marks, page, pattern, query, table::Wanted, unpack, workbook,
    xml,
};
use crate::{
    input::{Grid, InputError, Table, json::Value, name_key},
    model::text::excerpt,
    source::extract::{
        self, html,
        rules::{Format, Rules},
        shape::Shape,
    },
};

const MAX_GRID_BYTES: usize = 128 << 20;

pub(super) enum Document {
    /// Each with its name. Only a workbook or a web page has several.
    Sheets(Vec<(String, Grid)>),
    Json(Value),
    Xml(xml::Tree),
}

/// What a reading has spent on all its pages together. Each part has a limit.
#[derive(Default)]
pub(super) struct Allowance {
    pub(super) unpacked: u64,
    pub(super) searched: usize,
    pub(super) query: query::Spent,
    grid_bytes: usize,
}

/// The bytes that the cells of one more sheet may take, to stop it before it is built.
pub(super) struct Room(usize);

/// What a body seems to be. It is for messages and previews, and never decides a reading.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Looks {
    Pdf,
    Workbook,
    Html,
    Xml,
    Json,
    Other,
}

impl Document {
    pub(super) fn open(
        wanted: &Wanted,
        body: &[u8],
        allowance: &mut Allowance,
    ) -> Result<(Self, Looks), InputError> {
        let rules = wanted.rules;
        let body = unpack::file(body, rules.file.as_deref(), allowance)?;
        let is_workbook = rules.format.is_workbook();
        let document = Self::decode(wanted, &body, allowance);
        let looks =
            if is_workbook && document.is_ok() { Looks::Workbook } else { Looks::of(&body) };
        Ok((document.map_err(|error| looks.explain(rules, error))?, looks))
    }

    fn decode(wanted: &Wanted, body: &[u8], allowance: &mut Allowance) -> Result<Self, InputError> {
        let rules = wanted.rules;
        let text = || text(body, rules.encoding.as_deref());
        let json = || extract::json::parse(rules, text()?);
        let grid = match (rules.format, &rules.pattern) {
            (Format::Xlsx | Format::Xls | Format::Ods, _) => {
                return workbook::sheets(body, &wanted.sheets, allowance).map(Self::Sheets);
            }
            (Format::Json, _) => return json().map(Self::Json),
            (Format::Xml, _) => return xml::Tree::parse(&text()?).map(Self::Xml),
            (Format::Html, None) => {
                let tables = html::tables(page::visible(html::tokens(&text()?)?))?;
                tables.iter().try_for_each(|grid| allowance.count(grid))?;
                let numbered = (1..).zip(tables);
                let chosen = numbered.filter(|(n, _)| rules.table.is_none_or(|only| only == *n));
                return Ok(Self::Sheets(chosen.map(|(n, grid)| (n.to_string(), grid)).collect()));
            }
            (Format::Html, Some(regex)) => {
                pattern::grid(regex, &page::lines(&text()?)?, allowance)?
            }
            (Format::Text, Some(regex)) => pattern::grid(regex, &text()?, allowance)?,
            (Format::Text, None) => aligned::grid(&text()?)?,
            (Format::JsonStat, _) => json_stat::grid(&json()?, rules.path.as_deref())?,
            (Format::Csv, _) => match &rules.path {
                Some(path) => csv::grid(wanted, &extract::json::string(&json()?, path)?)?,
                None => csv::grid(wanted, &text()?)?,
            },
        };
        allowance.count(&grid)?;
        Ok(Self::Sheets(vec![(String::new(), grid)]))
    }

    /// The one table that has what is wanted, and where it is if there could be others.
    pub(super) fn table(
        &self,
        wanted: &Wanted,
        allowance: &mut Allowance,
    ) -> Result<(Option<String>, Table), InputError> {
        let rules = wanted.rules;
        let (place, mut table) = match (self, &rules.query) {
            (_, Some(sql)) => {
                let result = query::run(sql, self, &wanted.sheets, &mut allowance.query)?;
                // Even with allow_empty, a page that only says "try later" must be no reading.
                match (self, &rules.path) {
                    (Self::Json(root), Some(path)) => {
                        extract::json::each_list(root, Some(path), &mut |_, _| Ok(()))?;
                    }
                    _ if result.height() < 2 => {
                        return Err(InputError::new("the query returns no row"));
                    }
                    _ => {}
                }
                (Some("the query's sorted result".into()), wanted.of_result(result)?)
            }
            (Self::Json(root), None) => (None, json::table(wanted, root)?),
            (Self::Xml(tree), None) => {
                let grid = tree.grid(rules.element.as_deref(), &wanted.optional, &wanted.tested)?;
                allowance.count(&grid)?;
                (None, wanted.of(grid)?)
            }
            (Self::Sheets(sheets), None) => match &sheets[..] {
                [(name, grid)] if name.is_empty() => (None, wanted.of(grid.clone())?),
                _ => {
                    let noun = if rules.format.is_workbook() { "sheet" } else { "table" };
                    let spelled = |name: &str| match rules.format.is_workbook() {
                        true => format!("\"{}\"", excerpt(name, 60)),
                        false => name.to_owned(),
                    };
                    let grids = chosen(sheets, &wanted.sheets);
                    let grids = grids.map(|(name, grid)| Ok((spelled(name), grid.clone())));
                    let (name, table) = wanted.only(noun, grids)?;
                    (Some(format!("{noun} {name}")), table)
                }
            },
        };
        table.assume(rules.decimal, None);
        table.vote_by(|cell| marks::split(cell, &[], "").0);
        Ok((place, table))
    }
}

/// The sheets with one of these names. `None` stands for any.
pub(super) fn chosen<'a>(
    sheets: &'a [(String, Grid)],
    names: &'a [Option<&str>],
) -> impl Iterator<Item = &'a (String, Grid)> + Clone {
    sheets.iter().filter(|(name, _)| is_chosen(name, names))
}

pub(super) fn is_chosen(sheet: &str, names: &[Option<&str>]) -> bool {
    names
        .iter()
        .any(|name| name.is_none_or(|name| name == sheet || name_key(name) == name_key(sheet)))
}

pub(in crate::source::extract) fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

pub(super) fn text<'a>(body: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>, InputError> {
    let (text, used, is_damaged) = label.and_then(encoding).unwrap_or(UTF_8).decode(body);
    let damage = is_damaged.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    let (at, cause) = match (damage, memchr::memchr(0, text.as_bytes())) {
        (None, None) => return Ok(text),
        (_, Some(at)) => (
            at,
            "a NUL byte, so this is not text; if it is UTF-16 with no byte-order mark, name that, \
             as in encoding = \"utf-16le\""
                .into(),
        ),
        (Some(at), None) => (
            at,
            format!(
                "this is not {} text; if the publisher uses another encoding, name it, as in \
                 encoding = \"windows-1252\"",
                used.name()
            ),
        ),
    };
    Err(InputError::at(text.as_bytes(), at, cause))
}

impl Allowance {
    /// A few bytes of a workbook can stand for a great many cells.
    pub(super) fn count(&mut self, grid: &Grid) -> Result<(), InputError> {
        self.room().spend(grid.size())?;
        self.grid_bytes += grid.size();
        Ok(())
    }

    pub(super) fn room(&self) -> Room {
        Room(MAX_GRID_BYTES - self.grid_bytes)
    }
}

impl Room {
    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), InputError> {
        let full = || {
            InputError::new(format!("the cells take more than the limit of {MAX_GRID_BYTES} bytes"))
        };
        self.0 = self.0.checked_sub(bytes).ok_or_else(full)?;
        Ok(())
    }
}

impl Looks {
    pub(super) fn of(body: &[u8]) -> Self {
        let start = String::from_utf8_lossy(&body[..body.len().min(1024)]).to_lowercase();
        let start = start.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match start.chars().next() {
            _ if start.starts_with("%pdf-") => Self::Pdf,
            _ if workbook::is_one(body) => Self::Workbook,
            Some('<')
                if ["<!doctype html", "<html", "<table>"].iter().any(|s| start.contains(s)) =>
            {
                Self::Html
            }
            Some('<') => Self::Xml,
            Some('{' | '[') => Self::Json,
            _ => Self::Other,
        }
    }

    /// A body in another format fails in some way that says nothing, so this says what it is.
    pub(super) fn explain(self, rules: &Rules, error: InputError) -> InputError {
        let format = rules.format;
        let is_inside = rules.script.is_some() || rules.after.is_some();
        let is_json = matches!(format, Format::Json | Format::JsonStat) || rules.path.is_some();
        let found = match self {
            Self::Pdf => {
                let pdf = "the body is a PDF, which no extractor reads; a source with no extract keeps it";
                return InputError::new(pdf);
            }
            Self::Workbook if !format.is_workbook() => {
                return InputError::new("the body is a workbook, which format = \"xlsx\" reads");
            }
            _ if is_inside => return error,
            Self::Html if format != Format::Html => "a web page",
            Self::Xml if !matches!(format, Format::Xml | Format::Html) => "XML",
            Self::Json if !is_json => "JSON",
            _ => return error,
        };
        InputError::new(format!("the body looks like {found}: {error}"))
    }
}
