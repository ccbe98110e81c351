//! A flat Arrow file or stream, which is also Feather version 2.
//!
//! A crate reads its messages. The columns are plain buffers, and are read here: Arrow's own crates
//! would add minutes to the build, and allocate whatever a header claims.

use std::{borrow::Cow, collections::BTreeMap, io::Read};

use polars_arrow_format::ipc::{
    self, CompressionType, MessageHeaderRef as Header, TypeRef, planus::ReadAsRoot,
};

use super::typed::{Cause, Cell, DAMAGED, MAX_COLUMNS, Rows};
use crate::model::time::DAY;

const FILE_START: &[u8] = b"ARROW1\0\0";
const MESSAGE_START: &[u8] = &[0xff; 4];
/// Of one batch of rows, and of all dictionaries together.
const MAX_UNPACKED: u64 = 512 << 20;
const MAX_UNPACKED_IN_ALL: u64 = 8 << 30;

#[derive(Clone, Copy)]
enum Kind {
    Null,
    Flag,
    Whole {
        bytes: usize,
        signed: bool,
    },
    Single,
    Double,
    Decimal {
        places: i32,
    },
    /// A count of units since 1970.
    Day {
        bytes: usize,
        per_day: i64,
    },
    /// With offsets of so many bytes.
    Text {
        bytes: usize,
    },
    TextView,
}

struct Field {
    kind: Kind,
    /// If the cells are places in a dictionary: its id, and the kind of its entries.
    dictionary: Option<(i64, Kind)>,
}

struct Column<'a> {
    kind: Kind,
    /// The first says which cells have a value, and is empty if all have.
    buffers: Vec<Cow<'a, [u8]>>,
}

pub(super) fn is_arrow(bytes: &[u8]) -> bool {
    bytes.starts_with(FILE_START) || bytes.starts_with(MESSAGE_START)
}

pub(super) fn read(bytes: &[u8], out: &mut Rows) -> Result<(), Cause> {
    let (schema, messages) =
        if bytes.starts_with(FILE_START) { file(bytes)? } else { stream(bytes)? };
    let (names, fields) = fields(schema)?;
    out.start(names, 0)?;
    let mut dictionaries = BTreeMap::new();
    let mut dictionary_room = MAX_UNPACKED;
    let mut unpacked = 0;
    for (header, body) in messages {
        match header {
            Header::DictionaryBatch(batch) if !batch.is_delta()? => {
                let id = batch.id()?;
                let mut coded = fields.iter().filter_map(|field| field.dictionary);
                let (_, kind) = coded.find(|(known, _)| *known == id).ok_or(DAMAGED)?;
                let entries = batch.data()?.ok_or(DAMAGED)?;
                let column = columns(entries, body, &[kind], &mut dictionary_room)?.pop();
                dictionaries.insert(id, column.ok_or(DAMAGED)?);
            }
            Header::RecordBatch(batch) => {
                let rows = u64::try_from(batch.length()?)?;
                out.expect(rows)?;
                let kinds: Vec<Kind> = fields.iter().map(|field| field.kind).collect();
                let mut room = MAX_UNPACKED;
                let columns = columns(batch, body, &kinds, &mut room)?;
                unpacked += MAX_UNPACKED - room;
                if unpacked > MAX_UNPACKED_IN_ALL {
                    return Err("it unpacks to more than 8 GiB".into());
                }
                for row in 0..rows as usize {
                    for (field, column) in fields.iter().zip(&columns) {
                        out.push(field.cell(column, row, &dictionaries).ok_or(DAMAGED)?)?;
                    }
                    out.end_row()?;
                }
            }
            _ => return Err("it has a growing dictionary, or something else than rows".into()),
        }
    }
    Ok(())
}

type Message<'a> = (Header<'a>, &'a [u8]);

/// A file ends in a footer, which says where each message starts.
fn file(bytes: &[u8]) -> Result<(ipc::SchemaRef<'_>, Vec<Message<'_>>), Cause> {
    let end = bytes.strip_suffix(b"ARROW1").and_then(|rest| rest.split_last_chunk());
    let (rest, length) = end.ok_or(DAMAGED)?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize).ok_or(DAMAGED)?;
    let footer = ipc::FooterRef::read_as_root(&rest[start..])?;
    let mut messages = Vec::new();
    for block in [footer.dictionaries()?, footer.record_batches()?].into_iter().flatten().flatten()
    {
        let mut from = bytes.get(usize::try_from(block.offset())?..).ok_or(DAMAGED)?;
        messages.push(message(&mut from)?.ok_or(DAMAGED)?);
    }
    Ok((footer.schema()?.ok_or(DAMAGED)?, messages))
}

fn stream(mut bytes: &[u8]) -> Result<(ipc::SchemaRef<'_>, Vec<Message<'_>>), Cause> {
    let Some((Header::Schema(schema), _)) = message(&mut bytes)? else {
        return Err(DAMAGED.into());
    };
    let messages = std::iter::from_fn(|| message(&mut bytes).transpose());
    Ok((schema, messages.collect::<Result<_, _>>()?))
}

/// `None` at the mark that ends a stream.
fn message<'a>(bytes: &mut &'a [u8]) -> Result<Option<Message<'a>>, Cause> {
    let marked = bytes.strip_prefix(MESSAGE_START).and_then(|rest| rest.split_first_chunk());
    let (length, rest) = marked.ok_or(DAMAGED)?;
    let (head, rest) =
        rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or(DAMAGED)?;
    if head.is_empty() {
        return Ok(None);
    }
    let head = ipc::MessageRef::read_as_root(head)?;
    let (body, rest) = rest.split_at_checked(head.body_length()?.try_into()?).ok_or(DAMAGED)?;
    *bytes = rest;
    Ok(Some((head.header()?.ok_or(DAMAGED)?, body)))
}

fn fields(schema: ipc::SchemaRef) -> Result<(Vec<String>, Vec<Field>), Cause> {
    if schema.endianness()? != ipc::Endianness::Little {
        return Err("it is big-endian".into());
    }
    let mut names = Vec::new();
    let mut fields = Vec::new();
    for field in schema.fields()?.into_iter().flatten().take(MAX_COLUMNS + 1) {
        let field = field?;
        let name = field.name()?.unwrap_or_default();
        let kind = Kind::of(field.type_()?.ok_or(DAMAGED)?)?;
        let kind =
            kind.ok_or_else(|| format!("the column \"{name}\" is no text, number or day"))?;
        fields.push(match field.dictionary()? {
            None => Field { kind, dictionary: None },
            Some(coding) => {
                let places = Kind::of(TypeRef::Int(coding.index_type()?.ok_or(DAMAGED)?))?;
                Field { kind: places.ok_or(DAMAGED)?, dictionary: Some((coding.id()?, kind)) }
            }
        });
        names.push(name.into());
    }
    Ok((names, fields))
}

/// `room` is how many bytes may still be unpacked.
fn columns<'a>(
    batch: ipc::RecordBatchRef,
    body: &'a [u8],
    kinds: &[Kind],
    room: &mut u64,
) -> Result<Vec<Column<'a>>, Cause> {
    let codec = batch.compression()?.map(|compression| compression.codec()).transpose()?;
    let mut places = batch.buffers()?.into_iter().flatten();
    let mut text_buffers = batch.variadic_buffer_counts()?.into_iter().flatten();
    let mut columns = Vec::new();
    for &kind in kinds {
        let count = match kind {
            Kind::Null => 0,
            Kind::Text { .. } => 3,
            Kind::TextView => 2 + u64::try_from(text_buffers.next().ok_or(DAMAGED)?)?,
            _ => 2,
        };
        let mut buffers = Vec::new();
        for _ in 0..count {
            let place = places.next().ok_or(DAMAGED)?;
            let from = body.get(usize::try_from(place.offset())?..).ok_or(DAMAGED)?;
            let stored = from.get(..usize::try_from(place.length())?).ok_or(DAMAGED)?;
            buffers.push(unpack(stored, codec, room)?);
        }
        columns.push(Column { kind, buffers });
    }
    Ok(columns)
}

fn unpack<'a>(
    stored: &'a [u8],
    codec: Option<CompressionType>,
    room: &mut u64,
) -> Result<Cow<'a, [u8]>, Cause> {
    let Some((codec, (size, packed))) = codec.zip(stored.split_first_chunk()) else {
        return Ok(stored.into());
    };
    // A size of -1 marks a buffer that packing would have made larger.
    let Ok(size) = u64::try_from(i64::from_le_bytes(*size)) else { return Ok(packed.into()) };
    *room = room.checked_sub(size).ok_or("a batch unpacks to more than 512 MiB")?;
    let decoder: Box<dyn Read> = match codec {
        CompressionType::Lz4Frame => Box::new(lz4_flex::frame::FrameDecoder::new(packed)),
        CompressionType::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
    };
    let mut bytes = Vec::new();
    decoder.take(size).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

impl Kind {
    fn of(stated: TypeRef) -> Result<Option<Self>, Cause> {
        use ipc::{DateUnit, Precision, TimeUnit};
        Ok(Some(match stated {
            TypeRef::Null(_) => Self::Null,
            TypeRef::Bool(_) => Self::Flag,
            TypeRef::Int(int) if matches!(int.bit_width()?, 8 | 16 | 32 | 64) => {
                Self::Whole { bytes: int.bit_width()? as usize / 8, signed: int.is_signed()? }
            }
            TypeRef::FloatingPoint(real) if real.precision()? == Precision::Single => Self::Single,
            TypeRef::FloatingPoint(real) if real.precision()? == Precision::Double => Self::Double,
            TypeRef::Decimal(decimal) if decimal.bit_width()? == 128 => {
                Self::Decimal { places: decimal.scale()? }
            }
            TypeRef::Date(date) => match date.unit()? {
                DateUnit::Day => Self::Day { bytes: 4, per_day: 1 },
                DateUnit::Millisecond => Self::Day { bytes: 8, per_day: 1_000 * DAY },
            },
            TypeRef::Timestamp(time) => {
                let per_second = match time.unit()? {
                    TimeUnit::Second => 1,
                    TimeUnit::Millisecond => 1_000,
                    TimeUnit::Microsecond => 1_000_000,
                    TimeUnit::Nanosecond => 1_000_000_000,
                };
                Self::Day { bytes: 8, per_day: per_second * DAY }
            }
            TypeRef::Utf8(_) | TypeRef::Binary(_) => Self::Text { bytes: 4 },
            TypeRef::LargeUtf8(_) | TypeRef::LargeBinary(_) => Self::Text { bytes: 8 },
            TypeRef::Utf8View(_) | TypeRef::BinaryView(_) => Self::TextView,
            _ => return Ok(None),
        }))
    }
}

impl Field {
    fn cell<'a>(
        &self,
        column: &'a Column,
        row: usize,
        dictionaries: &'a BTreeMap<i64, Column>,
    ) -> Option<Cell<'a>> {
        match (column.cell(row)?, self.dictionary) {
            (Cell::Decimal(place, _), Some((id, _))) => {
                dictionaries.get(&id)?.cell(u32::try_from(place).ok()? as usize)
            }
            (cell, _) => Some(cell),
        }
    }
}

impl Column<'_> {
    /// `None` where a buffer is too short.
    fn cell(&self, row: usize) -> Option<Cell<'_>> {
        let bit = |bits: &[u8]| Some(bits.get(row / 8)? >> (row % 8) & 1 == 1);
        let [present, values, texts @ ..] = &self.buffers[..] else { return Some(Cell::Empty) };
        if !present.is_empty() && !bit(present)? {
            return Some(Cell::Empty);
        }
        let at = |row: usize, bytes: usize| values.get(row * bytes..(row + 1) * bytes);
        let size = |bytes: &[u8]| usize::try_from(whole(bytes, true)).ok();
        Some(match self.kind {
            Kind::Null => Cell::Empty,
            Kind::Flag => Cell::Flag(bit(values)?),
            Kind::Whole { bytes, signed } => Cell::Decimal(whole(at(row, bytes)?, signed), 0),
            Kind::Single => Cell::Single(f32::from_le_bytes(at(row, 4)?.try_into().ok()?)),
            Kind::Double => Cell::Double(f64::from_le_bytes(at(row, 8)?.try_into().ok()?)),
            Kind::Decimal { places } => Cell::Decimal(whole(at(row, 16)?, true), places),
            Kind::Day { bytes, per_day } => {
                Cell::Day((whole(at(row, bytes)?, true) as i64).div_euclid(per_day))
            }
            Kind::Text { bytes } => {
                Cell::Text(texts.first()?.get(size(at(row, bytes)?)?..size(at(row + 1, bytes)?)?)?)
            }
            Kind::TextView => {
                // Its length, then a short text itself, or else where a long one is.
                let view = at(row, 16)?;
                let length = size(&view[..4])?;
                let long =
                    || texts.get(size(&view[8..12])?)?.get(size(&view[12..])?..)?.get(..length);
                Cell::Text(view[4..].get(..length).or_else(long)?)
            }
        })
    }
}

/// A little-endian integer of at most 16 bytes.
fn whole(bytes: &[u8], signed: bool) -> i128 {
    let is_negative = signed && bytes.last().is_some_and(|top| *top >= 0x80);
    bytes.iter().rev().fold(-i128::from(is_negative), |sum, byte| sum << 8 | i128::from(*byte))
}
