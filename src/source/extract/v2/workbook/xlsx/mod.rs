//! XLSX, as ECMA-376 defines it. `calamine` joins raised digits to their figure and unpacks without
//! a limit, so the few parts that are needed are read here.

mod sheet;
mod strings;
mod styles;

use std::collections::BTreeMap;

use self::{strings::SharedStrings, styles::Styles};
use super::{Sheets, check_names};
use crate::{
    input::InputError,
    source::extract::{
        v2::{
            document::{self, Allowance, is_chosen},
            unpack::{self, Zip},
            xml::events::{self, Event, Take},
        },
        xlsx::{MAX_PARTS, damaged, too_large},
    },
};

/// The archive, whose parts are found by their paths in any case.
struct Package<'a> {
    zip: Zip<'a>,
    places: BTreeMap<String, usize>,
}

/// A link from one part to another.
struct Relationship {
    id: String,
    /// The last word of its type, such as `worksheet`.
    kind: String,
    path: String,
}

/// What the workbook's own part says.
#[derive(Default)]
struct Contents {
    /// The name of each sheet, and the id of its relationship.
    sheets: Vec<(String, String)>,
    is_from_1904: bool,
}

pub(super) fn sheets(
    zip: Zip,
    wanted: &[Option<&str>],
    allowance: &mut Allowance,
) -> Result<Sheets, InputError> {
    let place = |name: String| Some((resolve("", &name), zip.index_for_name(&name)?));
    let places = unpack::names(&zip).into_iter().filter_map(place).collect();
    let mut package = Package { zip, places };
    let top = package.relationships("", allowance)?;
    let book = path_of(&top, "officeDocument").filter(|path| path.ends_with(".xml"));
    let book = book.ok_or_else(|| {
        InputError::new("the body is an Office file, but not XLSX; it may be XLSB")
    })?;
    let related = package.relationships(book, allowance)?;
    let mut contents = Contents::default();
    package.each(book, allowance, &mut |event| contents.take(event))?;
    check_names(contents.sheets.iter().map(|(name, _)| &**name), wanted)?;

    let mut styles = Styles::new(contents.is_from_1904);
    if let Some(path) = path_of(&related, "styles") {
        package.each(path, allowance, &mut |event| styles.take(event))?;
    }
    let mut strings = SharedStrings::default();
    if let Some(path) = path_of(&related, "sharedStrings") {
        package.each(path, allowance, &mut |event| strings.take(event))?;
    }
    let mut sheets = Vec::new();
    for (name, id) in contents.sheets.into_iter().filter(|(name, _)| is_chosen(name, wanted)) {
        let own = related
            .iter()
            .find(|each| each.id == id)
            .ok_or_else(|| damaged("a sheet is absent"))?;
        if own.kind == "worksheet" {
            let mut reader = sheet::Reader::new(&styles, &strings, allowance.room());
            package.each(&own.path, allowance, &mut |event| reader.take(event))?;
            let grid = reader.finish();
            allowance.count(&grid)?;
            sheets.push((name, grid));
        }
    }
    Ok(sheets)
}

impl Package<'_> {
    fn each(
        &mut self,
        path: &str,
        allowance: &mut Allowance,
        take: &mut Take,
    ) -> Result<(), InputError> {
        let place = self.places.get(path).ok_or_else(|| damaged(format!("it lacks {path}")))?;
        let part = unpack::read(self.zip.by_index(*place).map_err(damaged)?, allowance)?;
        events::each(&document::text(&part, None).map_err(damaged)?, take)
    }

    /// Those of the part at `path`, or of the package itself for the empty path.
    fn relationships(
        &mut self,
        path: &str,
        allowance: &mut Allowance,
    ) -> Result<Vec<Relationship>, InputError> {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let mut found = Vec::new();
        self.each(&resolve(folder, &format!("_rels/{file}.rels")), allowance, &mut |event| {
            let Event::Start("Relationship", link) = event else { return Ok(()) };
            let text = |name| link.get(name).unwrap_or_default();
            let kind = text("Type").rsplit('/').next().unwrap_or_default().into();
            found.push(Relationship {
                id: text("Id").into(),
                kind,
                path: resolve(folder, text("Target")),
            });
            if found.len() > 2 * MAX_PARTS { Err(too_large(MAX_PARTS, "parts")) } else { Ok(()) }
        })?;
        Ok(found)
    }
}

impl Contents {
    fn take(&mut self, event: Event) -> Result<(), InputError> {
        match event {
            Event::Start("sheet", _) if self.sheets.len() == MAX_PARTS => {
                return Err(too_large(MAX_PARTS, "sheets"));
            }
            Event::Start("sheet", sheet) => {
                let text = |name| sheet.get(name).unwrap_or_default().to_owned();
                self.sheets.push((text("name"), text("id")));
            }
            Event::Start("workbookPr", settings) => {
                self.is_from_1904 |= matches!(settings.get("date1904"), Some("1" | "true"));
            }
            _ => {}
        }
        Ok(())
    }
}

fn path_of<'a>(related: &'a [Relationship], kind: &str) -> Option<&'a str> {
    related.iter().find(|each| each.kind == kind).map(|each| &*each.path)
}

/// The path of `target` as seen from `folder`, in lower case.
fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut path = String::with_capacity(start.len() + target.len() + 1);
    for step in start.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => path.truncate(path.rfind('/').unwrap_or(0)),
            step if path.is_empty() => path.push_str(step),
            step => path.extend(["/", step]),
        }
    }
    path.make_ascii_lowercase();
    path
}
