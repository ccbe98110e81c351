//! Measuring a Parquet file before the `parquet` crate sees it. That crate allocates whatever a
//! file's headers claim, and running out of memory cannot be caught.

use std::{collections::BTreeMap, io::Read};

use parquet::{basic::Compression, file::metadata::ParquetMetaData};

use super::typed::{self, Cause, DAMAGED};

pub(super) const MAGIC: &[u8] = b"PAR1";
const MAX_FOOTER: usize = 1 << 20;
const MAX_COLUMNS: i64 = typed::MAX_COLUMNS as i64;
const MAX_UNPACKED: i64 = 8 << 30;
/// Of the pages that are in memory together: each column's dictionary and its largest page.
const MAX_RESIDENT: i64 = 256 << 20;
/// Of one row group's dictionaries.
const MAX_ENTRIES: i64 = 4_000_000;
const MAX_DEPTH: u8 = 16;

pub(super) fn check_pages(bytes: &[u8], metadata: &ParquetMetaData) -> Result<(), Cause> {
    let mut budget = Budget { bytes: MAX_UNPACKED, resident: 0, entries: 0 };
    for group in metadata.row_groups() {
        budget.resident = MAX_RESIDENT;
        budget.entries = MAX_ENTRIES;
        for column in group.columns() {
            let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset());
            let size = usize::try_from(column.compressed_size())?;
            let pages = bytes.get(usize::try_from(start)?..).and_then(|rest| rest.get(..size));
            budget.check_pages(pages.ok_or(DAMAGED)?, column.compression())?;
        }
    }
    Ok(())
}

/// The schema is read by recursion, and each of its nodes says how many children to make room for.
pub(super) fn check_footer(bytes: &[u8]) -> Result<(), Cause> {
    let (rest, length) =
        bytes.strip_suffix(MAGIC).and_then(|b| b.split_last_chunk()).ok_or(DAMAGED)?;
    let length = u32::from_le_bytes(*length) as usize;
    if length > MAX_FOOTER {
        return Err("its footer is larger than 1 MiB".into());
    }
    let mut footer = rest.len().checked_sub(length).map(|at| &rest[at..]).ok_or(DAMAGED)?;
    let footer = Thrift::read(&mut footer, Thrift::STRUCT, 0).ok_or(DAMAGED)?;
    let Some(Thrift::List(schema)) = footer.field(2) else { return Err(DAMAGED.into()) };
    let modest = |node: &Thrift| (0..=MAX_COLUMNS).contains(&node.integer(5).unwrap_or(0));
    if schema.len() as i64 > MAX_COLUMNS + 1 || !schema.iter().all(modest) {
        return Err(format!("it has more than {MAX_COLUMNS} columns").into());
    }
    Ok(())
}

/// What a file may still claim.
struct Budget {
    bytes: i64,
    resident: i64,
    entries: i64,
}

impl Budget {
    fn check_pages(&mut self, mut pages: &[u8], codec: Compression) -> Result<(), Cause> {
        const LARGE: &str = "it unpacks to more than 8 GiB";
        let mut largest = 0;
        while !pages.is_empty() {
            let before = pages.len();
            let header = Thrift::read(&mut pages, Thrift::STRUCT, 0).ok_or(DAMAGED)?;
            let (unpacked, packed) = header.integer(2).zip(header.integer(3)).ok_or(DAMAGED)?;
            let (body, rest) = pages.split_at_checked(usize::try_from(packed)?).ok_or(DAMAGED)?;
            // Columns may all point at the same bytes, so each reading of them is charged.
            spend(&mut self.bytes, (before - pages.len()) as i64, LARGE)?;
            spend(&mut self.bytes, unpacked, LARGE)?;
            spend(&mut self.bytes, (packed - unpacked).max(0), LARGE)?;
            pages = rest;
            let part = |part: i64, id: i64| header.field(part)?.integer(id);
            let more = if header.field(7).is_some() {
                unpacked
            } else {
                let more = (unpacked - largest).max(0);
                largest += more;
                more
            };
            spend(&mut self.resident, more, "its pages are larger than 256 MiB together")?;
            spend(&mut self.entries, part(7, 1).unwrap_or(0), "its dictionaries are too large")?;
            // A delta-encoded page states further sizes inside its packed body.
            if [part(5, 2), part(8, 4)].into_iter().flatten().any(|code| (5..=7).contains(&code)) {
                return Err("delta encodings are not read; save it with the default ones".into());
            }
            let levels = part(8, 5).unwrap_or(0).saturating_add(part(8, 6).unwrap_or(0));
            if let Some(stream) =
                unbounded(codec, body.get(usize::try_from(levels)?..).ok_or(DAMAGED)?)
            {
                let mut stream = stream.take(unpacked as u64 + 1);
                if std::io::copy(&mut stream, &mut std::io::sink()).is_ok() && stream.limit() == 0 {
                    return Err("a page unpacks to more than its header states".into());
                }
            }
        }
        Ok(())
    }
}

/// The codecs that the crate unpacks to their end, whatever size the header states.
fn unbounded(codec: Compression, body: &[u8]) -> Option<Box<dyn Read + '_>> {
    match codec {
        Compression::GZIP(_) => Some(Box::new(flate2::read::MultiGzDecoder::new(body))),
        Compression::BROTLI(_) => Some(Box::new(brotli::Decompressor::new(body, 4096))),
        Compression::LZ4 => Some(Box::new(lz4_flex::frame::FrameDecoder::new(body))),
        _ => None,
    }
}

fn spend(budget: &mut i64, amount: i64, refusal: &'static str) -> Result<(), Cause> {
    if !(0..=*budget).contains(&amount) {
        return Err(refusal.into());
    }
    *budget -= amount;
    Ok(())
}

/// As much of a value in Thrift's compact protocol as the checks need.
enum Thrift {
    Integer(i64),
    List(Vec<Thrift>),
    Struct(BTreeMap<i64, Thrift>),
    Other,
}

impl Thrift {
    const STRUCT: u8 = 12;

    fn read(input: &mut &[u8], kind: u8, depth: u8) -> Option<Self> {
        let deeper = Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let skipped = match kind {
            1 | 2 => 0,
            3 => 1,
            4..=6 => return signed(input).map(Self::Integer),
            7 => 8,
            8 => usize::try_from(varint(input)?).ok()?,
            9 => {
                let head = *input.split_off_first()?;
                let size = if head >> 4 == 15 { varint(input)? } else { (head >> 4).into() };
                // In a list, a boolean takes a byte.
                let kind = if matches!(head & 15, 1 | 2) { 3 } else { head & 15 };
                let items = (0..size).map(|_| Self::read(input, kind, deeper));
                return (size <= 10_000).then(|| items.collect::<Option<_>>().map(Self::List))?;
            }
            Self::STRUCT => {
                // No header is longer than a footer may be, which bounds this value's memory.
                let (whole, mut fields, mut id) = (input.len(), BTreeMap::new(), 0i64);
                let mut rest = &input[..whole.min(MAX_FOOTER)];
                let available = rest.len();
                while let head @ 1.. = *rest.split_off_first()? {
                    id =
                        if head >> 4 == 0 { signed(&mut rest)? } else { id + i64::from(head >> 4) };
                    let value = Self::read(&mut rest, head & 15, deeper)?;
                    if !(0..1000).contains(&id) || fields.insert(id, value).is_some() {
                        return None;
                    }
                }
                *input = &input[available - rest.len()..];
                return Some(Self::Struct(fields));
            }
            _ => return None,
        };
        input.split_off(..skipped).map(|_| Self::Other)
    }

    fn field(&self, id: i64) -> Option<&Self> {
        if let Self::Struct(fields) = self { fields.get(&id) } else { None }
    }

    /// A field of another type is -1, which no check lets through as a size.
    fn integer(&self, id: i64) -> Option<i64> {
        Some(if let Self::Integer(value) = self.field(id)? { *value } else { -1 })
    }
}

fn varint(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn signed(input: &mut &[u8]) -> Option<i64> {
    varint(input).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}
