//! A flat Parquet file, read some rows at a time.

use bytes::Bytes;
use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, TimeUnit},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::DataType,
    file::reader::{FileReader, SerializedFileReader},
    schema::types::ColumnDescriptor,
};

pub(super) use super::parquet_sizes::MAGIC;
use super::{
    parquet_sizes,
    typed::{Cause, Cell, DAMAGED, Rows},
};
use crate::model::time::DAY;

/// A batch keeps the pages of its texts in memory, so it is short.
const BATCH_ROWS: usize = 1_024;

pub(super) fn read(bytes: Bytes, out: &mut Rows) -> Result<(), Cause> {
    parquet_sizes::check_footer(&bytes)?;
    let file = SerializedFileReader::new(bytes.clone())?;
    let metadata = file.metadata();
    let mut names = Vec::new();
    for field in metadata.file_metadata().schema().get_fields() {
        if field.is_group() || field.get_basic_info().repetition() == Repetition::REPEATED {
            return Err(format!("the column \"{}\" is nested", field.name()).into());
        }
        names.push(field.name().to_owned());
    }
    let sizes = metadata.row_groups().iter().map(|group| group.num_rows() as u64);
    out.start(names, sizes.fold(0, u64::saturating_add))?;
    parquet_sizes::check_pages(&bytes, metadata)?;
    for number in 0..metadata.num_row_groups() {
        let group = file.get_row_group(number)?;
        let mut columns = Vec::new();
        for (place, described) in
            metadata.file_metadata().schema_descr().columns().iter().enumerate()
        {
            columns.push(column(group.get_column_reader(place)?, Meaning::of(described)));
        }
        let mut left = usize::try_from(group.metadata().num_rows())?;
        while let rows @ 1.. = left.min(BATCH_ROWS) {
            columns.iter_mut().try_for_each(|column| column.load(rows))?;
            for row in 0..rows {
                for column in &mut columns {
                    out.push(column.next(row).ok_or(DAMAGED)?)?;
                }
                out.end_row()?;
            }
            left -= rows;
        }
    }
    Ok(())
}

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Themselves,
    Unsigned,
    Decimal {
        places: i32,
    },
    /// A count of units since 1970.
    Day {
        per_day: i64,
    },
}

trait Column {
    fn load(&mut self, rows: usize) -> Result<(), Cause>;

    /// The cell of each loaded row in turn.
    fn next(&mut self, row: usize) -> Option<Cell<'_>>;
}

struct Typed<T: DataType> {
    reader: ColumnReaderImpl<T>,
    meaning: Meaning,
    cell: fn(&T::T, Meaning) -> Cell<'_>,
    /// 0 for each row without a value. Empty in a column whose rows all need one.
    levels: Vec<i16>,
    values: Vec<T::T>,
    taken: usize,
}

fn column(reader: ColumnReader, meaning: Meaning) -> Box<dyn Column> {
    use ColumnReader::*;
    match reader {
        BoolColumnReader(reader) => typed(reader, meaning, |flag, _| Cell::Flag(*flag)),
        Int32ColumnReader(reader) => typed(reader, meaning, |whole, meaning| match meaning {
            Meaning::Unsigned => Cell::Decimal((*whole as u32).into(), 0),
            _ => meaning.of_whole((*whole).into()),
        }),
        Int64ColumnReader(reader) => {
            typed(reader, meaning, |whole, meaning| meaning.of_whole(*whole))
        }
        Int96ColumnReader(reader) => {
            typed(reader, meaning, |time, _| Cell::Day(time.to_seconds().div_euclid(DAY)))
        }
        FloatColumnReader(reader) => typed(reader, meaning, |number, _| Cell::Single(*number)),
        DoubleColumnReader(reader) => typed(reader, meaning, |number, _| Cell::Double(*number)),
        ByteArrayColumnReader(reader) => {
            typed(reader, meaning, |bytes, meaning| meaning.of_bytes(bytes.data()))
        }
        FixedLenByteArrayColumnReader(reader) => {
            typed(reader, meaning, |bytes, meaning| meaning.of_bytes(bytes.data()))
        }
    }
}

fn typed<T: DataType>(
    reader: ColumnReaderImpl<T>,
    meaning: Meaning,
    cell: fn(&T::T, Meaning) -> Cell<'_>,
) -> Box<dyn Column> {
    Box::new(Typed { reader, meaning, cell, levels: Vec::new(), values: Vec::new(), taken: 0 })
}

impl<T: DataType> Column for Typed<T> {
    fn load(&mut self, rows: usize) -> Result<(), Cause> {
        self.levels.clear();
        self.values.clear();
        self.taken = 0;
        let (read, ..) =
            self.reader.read_records(rows, Some(&mut self.levels), None, &mut self.values)?;
        if read == rows { Ok(()) } else { Err(DAMAGED.into()) }
    }

    fn next(&mut self, row: usize) -> Option<Cell<'_>> {
        if self.levels.get(row) == Some(&0) {
            return Some(Cell::Empty);
        }
        self.taken += 1;
        Some((self.cell)(self.values.get(self.taken - 1)?, self.meaning))
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        match (column.converted_type(), column.logical_type_ref()) {
            (DATE, _) => Self::Day { per_day: 1 },
            (TIMESTAMP_MILLIS, _) => Self::Day { per_day: 1_000 * DAY },
            (TIMESTAMP_MICROS, _) => Self::Day { per_day: 1_000_000 * DAY },
            (_, Some(LogicalType::Timestamp(time))) => Self::Day {
                per_day: match time.unit {
                    TimeUnit::MILLIS => 1_000 * DAY,
                    TimeUnit::MICROS => 1_000_000 * DAY,
                    TimeUnit::NANOS => 1_000_000_000 * DAY,
                },
            },
            (DECIMAL, _) => Self::Decimal { places: column.type_scale() },
            (UINT_32 | UINT_64, _) => Self::Unsigned,
            _ => Self::Themselves,
        }
    }

    fn of_whole(self, whole: i64) -> Cell<'static> {
        match self {
            Self::Themselves => Cell::Decimal(whole.into(), 0),
            Self::Unsigned => Cell::Decimal((whole as u64).into(), 0),
            Self::Decimal { places } => Cell::Decimal(whole.into(), places),
            Self::Day { per_day } => Cell::Day(whole.div_euclid(per_day)),
        }
    }

    fn of_bytes(self, bytes: &[u8]) -> Cell<'_> {
        match self {
            Self::Decimal { places } if bytes.len() <= 16 => {
                let sign = -i128::from(bytes.first().is_some_and(|top| *top >= 0x80));
                let digits = bytes.iter().fold(sign, |sum, byte| sum << 8 | i128::from(*byte));
                Cell::Decimal(digits, places)
            }
            _ => Cell::Text(bytes),
        }
    }
}
