//! The sheets of a workbook. Its bytes say which kind it is, since publishers change from one to
//! another under the same address.

mod ods;
mod xls;
mod xlsx;
mod xlsx_raised;

use super::{
    document::{Allowance, is_chosen},
    unpack,
};
use crate::{
    input::{Grid, InputError},
    model::text::excerpt,
    source::extract::xlsx::guarded,
};

const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

enum Kind {
    Xls,
    Xlsx,
    Ods,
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
        Some(Kind::Xlsx) => xlsx::sheets(body, wanted, allowance),
        Some(Kind::Ods) => ods::sheets(body, wanted, allowance),
        None => Err(InputError::new("the body is not an XLSX, XLS or ODS workbook")),
    })
}

fn kind(body: &[u8]) -> Option<Kind> {
    if body.starts_with(COMPOUND_FILE) {
        return Some(Kind::Xls);
    }
    let zip = Some(body).filter(|body| body.starts_with(b"PK")).map(unpack::open)?.ok()?;
    let has = |name| zip.index_for_name(name).is_some();
    match () {
        _ if has("[Content_Types].xml") => Some(Kind::Xlsx),
        _ if has("mimetype") && has("content.xml") => Some(Kind::Ods),
        _ => None,
    }
}

/// Refuses a wanted name that no sheet has.
fn check_names(names: &[String], wanted: &[Option<&str>]) -> Result<(), InputError> {
    let is_absent = |name: &&str| !names.iter().any(|sheet| is_chosen(sheet, &[Some(name)]));
    let Some(absent) = wanted.iter().flatten().copied().find(is_absent) else { return Ok(()) };
    let all: Vec<String> = names.iter().take(40).map(|name| excerpt(name, 40)).collect();
    let absent = excerpt(absent, 60);
    Err(InputError::new(format!("no sheet is named \"{absent}\"; there are: {}", all.join(", "))))
}
