//! XLSX. `calamine` joins raised digits to their figure, and unpacks without a limit. So it is given
//! a copy that holds only the parts that are needed, with raised text already set apart.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{Cursor, Write},
};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{
    Sheets, check_names,
    xlsx_raised::{self as raised, Cells},
};
use crate::{
    input::InputError,
    source::extract::{
        v2::{
            document::{self, Allowance, is_chosen},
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
    let (copy, raised) = Copier::new(body, allowance)?.copy(wanted)?;
    let mut book = Workbook::open(&copy)?;
    let mut sheets = Vec::new();
    for name in book.sheets(None)?.into_iter().filter(|name| is_chosen(name, wanted)) {
        let mut grid = book.grid(&name)?;
        if let Some(cells) = raised.get(&name).filter(|cells| !cells.is_empty()) {
            grid = raised::set_apart(&grid, cells)?;
        }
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

    /// The copy, and the cells of each sheet whose own font is raised.
    fn copy(
        mut self,
        wanted: &[Option<&str>],
    ) -> Result<(Vec<u8>, BTreeMap<String, Cells>), InputError> {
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
        let mut raised_styles = BTreeSet::new();
        for target in targets(&related, "/styles").chain(["styles.xml"]) {
            let styles = self.part(&in_folder(target))?;
            if memchr::memchr_iter(b'<', &styles).count() > MAX_STYLE_TAGS {
                return Err(too_large(MAX_STYLE_TAGS, "tags of styles"));
            }
            raised_styles.extend(raised::styles(&styles)?);
        }
        for target in targets(&related, "/sharedStrings").chain(["sharedStrings.xml"]) {
            self.part(&in_folder(target))?;
        }
        let mut raised = BTreeMap::new();
        for sheet in chosen {
            let own = related.iter().find(|each| each.get("Id") == sheet.get("id"));
            let part =
                self.part(&in_folder(own.and_then(|own| own.get("Target")).unwrap_or_default()))?;
            raised.insert(name(sheet), raised::cells(&part, &raised_styles)?);
        }
        Ok((self.to.finish().map_err(damaged)?.into_inner(), raised))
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
            bytes =
                raised::with_marks(&document::text(&bytes, None).map_err(damaged)?)?.into_bytes();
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
