//! A body as the extractor sees it, for somebody who is writing one.

use super::{
    document::{self, Allowance, Document, Looks},
    nodes, query,
    table::Wanted,
    unpack,
};
use crate::{
    input::{Grid, InputError},
    source::extract::{
        Extractor,
        rules::{Format, Rules, VERSION},
    },
};

/// Settings to look with, in place of the extractor's.
#[derive(Default, serde::Serialize)]
pub(crate) struct View {
    pub(crate) format: Option<String>,
    pub(crate) encoding: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) sheet: Option<String>,
    pub(crate) table: Option<usize>,
    pub(crate) element: Option<String>,
}

pub(crate) struct Preview {
    /// As the setting spells it.
    pub(crate) format: String,
    /// Each with its name, if the format has several.
    pub(crate) sheets: Vec<(String, Grid)>,
    /// The path and the text of each value in JSON or XML.
    pub(crate) nodes: Vec<(String, String)>,
    /// What the extractor's query returns, under the names of its columns.
    pub(crate) result: Option<Result<Grid, InputError>>,
}

const MAX_NODES: usize = 200_000;

impl Preview {
    pub(crate) fn of(
        extractor: Option<&Extractor>,
        view: &View,
        body: &[u8],
    ) -> Result<Self, InputError> {
        let rules = view.over(extractor, body)?.with_defaults();
        let series = rules.series();
        let mut wanted = Wanted::by(&rules, &series.iter().collect::<Vec<_>>());
        if wanted.sheets.is_empty() || view.sheet.is_some() {
            wanted.sheets = vec![rules.sheet.as_deref()];
        }
        let mut allowance = Allowance::default();
        let (document, _) = Document::open(&wanted, body, &mut allowance)?;
        let run = |sql: &str| query::run(sql, &document, &wanted.sheets, &mut allowance.query);
        let result = rules.query.as_deref().map(run);
        let table = match &document {
            Document::Xml(tree) if result.is_none() => {
                tree.grid(rules.element.as_deref(), &[], &[]).ok()
            }
            _ => None,
        };
        let mut nodes = Vec::new();
        if table.is_none() {
            nodes::each(&document, &mut |node| {
                let text = node.text.filter(|_| nodes.len() < MAX_NODES);
                nodes.extend(text.map(|text| (node.path.to_owned(), text.to_owned())));
                Ok(())
            })?;
        }
        let sheets = match document {
            Document::Sheets(sheets) => sheets,
            _ => table.into_iter().map(|grid| (String::new(), grid)).collect(),
        };
        let format = serde_json::json!(rules.format).as_str().unwrap_or_default().to_owned();
        Ok(Self { format, sheets, nodes, result })
    }

    /// The name of a column in a spreadsheet, from 0: A to Z, and then AA.
    pub(crate) fn letters(column: usize) -> String {
        letters(column)
    }
}

impl View {
    fn over(&self, extractor: Option<&Extractor>, body: &[u8]) -> Result<Rules, InputError> {
        let mut rules = match extractor {
            Some(extractor) => serde_json::json!(extractor),
            None => serde_json::json!({ "format": self.guess(body)? }),
        };
        rules["version"] = VERSION.into();
        for (name, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            if !value.is_null() {
                rules[name] = value.clone();
            }
        }
        if self.encoding.as_ref().is_some_and(|label| document::encoding(label).is_none()) {
            return Err(InputError::new("an encoding is a name such as windows-1252 or shift_jis"));
        }
        serde_json::from_value(rules).map_err(|error| InputError::new(error.to_string()))
    }

    fn guess(&self, body: &[u8]) -> Result<Format, InputError> {
        let body = unpack::file(body, self.file.as_deref(), &mut Allowance::default())?;
        let has = |text: &str| memchr::memmem::find(&body, text.as_bytes()).is_some();
        let lines = body.split(|byte| *byte == b'\n').filter(|line| line.trim_ascii().len() > 1);
        let last_lines: Vec<&[u8]> = lines.rev().take(50).collect();
        let is_delimited = |line: &&&[u8]| line.iter().any(|byte| b",;\t|".contains(byte));
        Ok(match Looks::of(&body) {
            Looks::Workbook | Looks::Pdf => Format::Xlsx,
            Looks::Html => Format::Html,
            Looks::Xml => Format::Xml,
            Looks::Json if has("\"dimension\"") && has("\"category\"") => Format::JsonStat,
            Looks::Json => Format::Json,
            Looks::Other
                if last_lines.iter().filter(is_delimited).count() * 2 >= last_lines.len() =>
            {
                Format::Csv
            }
            Looks::Other => Format::Text,
        })
    }
}

pub(super) fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => last.into(),
        before => format!("{}{last}", letters(before - 1)),
    }
}
