//! The file inside a gzip stream or a zip archive.

use std::{
    borrow::Cow,
    io::{Cursor, Read},
};

use super::{document::Allowance, workbook};
use crate::{
    input::InputError,
    model::text::{excerpt, matches_wildcard},
    source::extract::xlsx::{MAX_PARTS, MAX_UNPACKED},
};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";

pub(super) type Zip<'a> = zip::ZipArchive<Cursor<&'a [u8]>>;

/// `body` itself if it is not packed. `name` chooses among an archive's files.
pub(super) fn file<'a>(
    body: &'a [u8],
    name: Option<&str>,
    allowance: &mut Allowance,
) -> Result<Cow<'a, [u8]>, InputError> {
    if body.starts_with(GZIP) {
        return read(flate2::read::MultiGzDecoder::new(body), allowance).map(Cow::Owned);
    }
    if !body.starts_with(ZIP) || workbook::is_one(body) {
        return Ok(body.into());
    }
    let mut zip = open(body)?;
    let files: Vec<String> = names(&zip).into_iter().filter(|path| is_content(path)).collect();
    let fits = |path: &&String| {
        let last = path.rsplit('/').next().unwrap_or_default();
        name.is_none_or(|name| matches_wildcard(name, path) || matches_wildcard(name, last))
    };
    match files.iter().filter(fits).collect::<Vec<_>>()[..] {
        [path] => read(zip.by_name(path).map_err(damaged)?, allowance).map(Cow::Owned),
        _ => {
            let listed: Vec<String> = files.iter().take(20).map(|path| excerpt(path, 80)).collect();
            Err(InputError::new(format!(
                "file must name exactly one of the files in the zip archive, where * stands for \
                 any text: {}",
                listed.join(", ")
            )))
        }
    }
}

/// Whether `test` holds for any file that is packed in `body`, as far as the limit lets it be seen.
pub(crate) fn any_inside(body: &[u8], test: &dyn Fn(&[u8]) -> bool) -> bool {
    fn search(body: &[u8], test: &dyn Fn(&[u8]) -> bool, left: &mut u64, depth: u8) -> bool {
        let mut holds = |packed: &mut dyn Read| {
            let mut bytes = Vec::new();
            // What came out before any damage would be published too.
            let _ = packed.take(*left).read_to_end(&mut bytes);
            *left -= bytes.len() as u64;
            test(&bytes) || depth > 0 && search(&bytes, test, left, depth - 1)
        };
        if body.starts_with(GZIP) {
            return holds(&mut flate2::read::MultiGzDecoder::new(body));
        }
        let Some(Ok(mut zip)) = body.starts_with(ZIP).then(|| open(body)) else { return false };
        (0..zip.len()).any(|index| zip.by_index(index).is_ok_and(|mut file| holds(&mut file)))
    }
    // A workbook inside an archive is packed twice.
    search(body, test, &mut (2 * MAX_UNPACKED), 1)
}

pub(super) fn open(body: &[u8]) -> Result<Zip<'_>, InputError> {
    let zip = Zip::new(Cursor::new(body)).map_err(damaged)?;
    if zip.len() > MAX_PARTS {
        return Err(InputError::new(format!("the archive has over {MAX_PARTS} files, the limit")));
    }
    Ok(zip)
}

pub(super) fn names(zip: &Zip) -> Vec<String> {
    zip.file_names().flatten().map(String::from).collect()
}

/// Counts what comes out, since the sizes that an archive declares can lie.
pub(super) fn read(packed: impl Read, allowance: &mut Allowance) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::with_capacity(64 << 10);
    let left = MAX_UNPACKED.saturating_sub(allowance.unpacked);
    packed.take(left + 1).read_to_end(&mut bytes).map_err(damaged)?;
    allowance.unpacked += bytes.len() as u64;
    if allowance.unpacked > MAX_UNPACKED {
        let limit = format!("the body unpacks to more than the limit of {MAX_UNPACKED} bytes");
        return Err(InputError::new(limit));
    }
    Ok(bytes)
}

/// Not a folder, nor what macOS adds to an archive.
fn is_content(path: &str) -> bool {
    !path.ends_with('/') && !path.starts_with("__MACOSX/") && !path.ends_with(".DS_Store")
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> InputError {
    InputError::new(format!("the body cannot be unpacked: {}", excerpt(&cause.to_string(), 200)))
}
