//! The sheets of a workbook. Its bytes say which kind it is, since publishers change from one to
//! another under the same address.

mod ods;
mod xls;
mod xlsx;

use super::{
    document::{Allowance, is_chosen},
    unpack::{self, Zip},
};
use crate::{
    input::{Grid, InputError},
    model::text::excerpt,
    source::extract::xlsx::guarded,
};

const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

enum Kind<'a> {
    Xls,
    Xlsx(Zip<'a>),
    Ods(Zip<'a>),
}

type Sheets = Vec<(String, Grid)>;

pub(super) fn is_one(body: &[u8]) -> bool {
    kind(body).is_some()
}

/// The sheets with the `wanted` names, where `None` stands for all.
pub(super) fn sheets(
    body: &[u8],
    wanted: &[Option<&str>],
    allowance: &mut Allowance,
) -> Result<Sheets, InputError> {
    guarded(|| match kind(body) {
        Some(Kind::Xls) => xls::sheets(body, wanted, allowance),
        Some(Kind::Xlsx(zip)) => xlsx::sheets(zip, wanted, allowance),
        Some(Kind::Ods(zip)) => ods::sheets(zip, wanted, allowance),
        None => Err(InputError::new("the body is not an XLSX, XLS or ODS workbook")),
    })
}

fn kind(body: &[u8]) -> Option<Kind<'_>> {
    if body.starts_with(COMPOUND_FILE) {
        return Some(Kind::Xls);
    }
    let zip = Some(body).filter(|body| body.starts_with(b"PK")).map(unpack::open)?.ok()?;
    let has = |name| zip.index_for_name(name).is_some();
    if has("[Content_Types].xml") {
        return Some(Kind::Xlsx(zip));
    }
    (has("mimetype") && has("content.xml")).then_some(Kind::Ods(zip))
}

/// Whether a grid would hold nothing for this text.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}')
}

/// Refuses a wanted name that no sheet has.
fn check_names<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    wanted: &[Option<&str>],
) -> Result<(), InputError> {
    let is_absent = |name: &&str| {
        !names.clone().any(|sheet| sheet == *name)
            && !names.clone().any(|sheet| is_chosen(sheet, &[Some(name)]))
    };
    let Some(absent) = wanted.iter().flatten().copied().find(is_absent) else { return Ok(()) };
    let all: Vec<String> = names.clone().take(40).map(|name| excerpt(name, 40)).collect();
    let absent = excerpt(absent, 60);
    Err(InputError::new(format!("no sheet is named \"{absent}\"; there are: {}", all.join(", "))))
}
