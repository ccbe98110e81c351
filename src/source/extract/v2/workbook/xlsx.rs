//! XLSX. `calamine` joins raised digits to their figure, and unpacks without a limit. So it is given
//! a copy that holds only the parts that are needed, with raised text already set apart.

use std::{
    collections::BTreeMap,
    io::{Cursor, Write},
};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{Sheets, check_names};
use crate::{
    input::InputError,
    source::extract::{
        v2::{
            document::{self, Allowance, is_chosen},
            marks::{self, Style},
            unpack::{self, Zip},
            xml::events::{self, Attributes, Event},
        },
        xlsx::{MAX_PARTS, Workbook, damaged, too_large},
    },
};

/// `calamine` keeps a few hundred bytes for each of a workbook's styles, however short its tag.
const MAX_STYLE_TAGS: usize = 500_000;

pub(super) fn sheets(
    body: &[u8],
    wanted: &[Option<&str>],
    allowance: &mut Allowance,
) -> Result<Sheets, InputError> {
    let copy = Copier::new(body, allowance)?.copy(wanted)?;
    let mut book = Workbook::open(&copy)?;
    let mut sheets = Vec::new();
    for name in book.sheets(None)?.into_iter().filter(|name| is_chosen(name, wanted)) {
        let grid = book.grid(&name)?;
        allowance.count(&grid)?;
        sheets.push((name, grid));
    }
    Ok(sheets)
}

struct Copier<'a> {
    from: Zip<'a>,
    /// The names of the parts that are yet to be copied, by the form in which they are compared.
    names: BTreeMap<String, String>,
    to: ZipWriter<Cursor<Vec<u8>>>,
    allowance: &'a mut Allowance,
}

impl<'a> Copier<'a> {
    fn new(body: &'a [u8], allowance: &'a mut Allowance) -> Result<Self, InputError> {
        let from = unpack::open(body)?;
        let names = unpack::names(&from).into_iter().map(|name| (resolve("", &name), name));
        Ok(Self { names: names.collect(), from, to: ZipWriter::new(Cursor::default()), allowance })
    }

    fn copy(mut self, wanted: &[Option<&str>]) -> Result<Vec<u8>, InputError> {
        let package = self.elements("_rels/.rels", "Relationship")?;
        let path = targets(&package, "/officeDocument").next().map(|path| resolve("", path));
        let path = path.filter(|path| path.ends_with(".xml"));
        let path = path
            .ok_or_else(|| InputError::new("the body is not an XLSX workbook, but may be XLSB"))?;
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
        let in_folder = |target: &str| resolve(folder, target);
        let listed = self.elements(&path, "sheet")?;
        let related = self.elements(&in_folder(&format!("_rels/{file}.rels")), "Relationship")?;

        let name = |sheet: &Attributes| sheet.get("name").unwrap_or_default().to_owned();
        check_names(&listed.iter().map(name).collect::<Vec<_>>(), wanted)?;
        let chosen = listed.iter().filter(|sheet| is_chosen(&name(sheet), wanted));
        let sheets = chosen.filter_map(|sheet| {
            related.iter().find(|each| each.get("Id") == sheet.get("id"))?.get("Target")
        });
        for target in targets(&related, "/styles").chain(["styles.xml"]) {
            let styles = self.part(&in_folder(target))?;
            if memchr::memchr_iter(b'<', &styles).count() > MAX_STYLE_TAGS {
                return Err(too_large(MAX_STYLE_TAGS, "tags of styles"));
            }
        }
        for target in targets(&related, "/sharedStrings").chain(["sharedStrings.xml"]).chain(sheets)
        {
            self.part(&in_folder(target))?;
        }
        Ok(self.to.finish().map_err(damaged)?.into_inner())
    }

    /// Copies a part, and returns the attributes of its elements of one name.
    fn elements(&mut self, path: &str, element: &str) -> Result<Vec<Attributes>, InputError> {
        let mut found = Vec::new();
        let part = self.part(path)?;
        events::each(&document::text(&part, None).map_err(damaged)?, &mut |event, _| match event {
            Event::Start(..) if found.len() > 2 * MAX_PARTS => Err(too_large(MAX_PARTS, "sheets")),
            Event::Start(name, attributes) if name == element => {
                found.push(attributes);
                Ok(())
            }
            _ => Ok(()),
        })
        .map_err(damaged)?;
        Ok(found)
    }

    /// Copies a part and returns it. One that is absent, or has been copied, is empty.
    fn part(&mut self, path: &str) -> Result<Vec<u8>, InputError> {
        let Some(name) = self.names.remove(path) else { return Ok(Vec::new()) };
        let mut bytes = unpack::read(self.from.by_name(&name).map_err(damaged)?, self.allowance)?;
        // Only a run with properties of its own can be raised. A zero byte means UTF-16.
        if memchr::memmem::find(&bytes, b"rPr").is_some() || bytes.iter().take(4).any(|b| *b == 0) {
            bytes = with_marks(&document::text(&bytes, None).map_err(damaged)?)?.into_bytes();
        }
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        self.to.start_file(name, stored).map_err(damaged)?;
        self.to.write_all(&bytes).map_err(damaged)?;
        Ok(bytes)
    }
}

/// The targets of the relationships whose type ends so.
fn targets<'a>(related: &'a [Attributes], kind: &'a str) -> impl Iterator<Item = &'a str> {
    let is_of_kind = move |each: &&Attributes| each.get("Type").is_some_and(|t| t.ends_with(kind));
    related.iter().filter(is_of_kind).filter_map(|each| each.get("Target"))
}

/// The path of `target` as seen from `folder`, in lower case.
fn resolve(folder: &str, target: &str) -> String {
    let target = target.replace('\\', "/").to_lowercase();
    let start = if target.starts_with('/') { "" } else { folder };
    let mut steps = Vec::new();
    for step in start.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop(),
            step => steps.push(step),
        }
    }
    steps.join("/")
}

/// The same part, where each string that is made of runs is one plain text.
fn with_marks(part: &str) -> Result<String, InputError> {
    let mut out = String::new();
    let mut copied = 0;
    let mut string = RichString::default();
    events::each(part, &mut |event, span| {
        match event {
            Event::Start("si" | "is", _) => {
                string = RichString { start: span.end, ..Default::default() }
            }
            Event::End("si" | "is") if string.has_runs && string.start >= copied => {
                let text = quick_xml::escape::partial_escape(&*string.text);
                let before = part.get(copied..string.start).unwrap_or_default();
                out.extend([before, "<t xml:space=\"preserve\">", &text, "</t>"]);
                copied = span.start;
            }
            event => string.take(event),
        }
        Ok(())
    })
    .map_err(damaged)?;
    Ok(out + part.get(copied..).unwrap_or_default())
}

#[derive(Default)]
struct RichString {
    /// Where its content starts in the part.
    start: usize,
    has_runs: bool,
    text: String,
    style: Style,
    /// The text of the open `t` element.
    run: Option<String>,
    /// Japanese text can carry its pronunciation, which is not shown in the cell.
    is_phonetic: bool,
}

impl RichString {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start("r", _) => {
                self.has_runs = true;
                self.style = Style::Plain;
            }
            Event::Start("vertAlign", how) if how.get("val") != Some("baseline") => {
                self.style =
                    if self.style == Style::Hidden { Style::Hidden } else { Style::Raised };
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
}
