use std::sync::Arc;

use ::parquet::{
    basic::Compression,
    data_type::{ByteArrayType, DoubleType, Int32Type},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

use super::*;
use crate::board::resample::SplitMix;

const PATH: &str = "model-output/team-p/2026-01-03-team-p.parquet";

/// The quantiles of team-a, for a target of this name.
fn file(target: &str, compression: Compression) -> Vec<u8> {
    let schema = "message m { required binary target (UTF8); required binary location (UTF8);
        required binary output_type (UTF8); required int32 target_end_date (DATE);
        required double output_type_id; required double value; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(compression).build());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for index in 0..6 {
        let mut column = group.next_column().unwrap().unwrap();
        match index {
            0..3 => {
                let cells = vec![[target, "06", "quantile"][index].into(); 3];
                column.typed::<ByteArrayType>().write_batch(&cells, None, None)
            }
            3 => column.typed::<Int32Type>().write_batch(&[20_463; 3], None, None),
            4 => column.typed::<DoubleType>().write_batch(&[0.25, 0.5, 0.75], None, None),
            _ => column.typed::<DoubleType>().write_batch(&[8.0, 10.0, 12.0], None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    let folder = hub::hub();
    write(&folder, PATH, bytes);
    found(&audit(&folder), Code::FileUnreadable)[0].message.clone()
}

#[test]
fn parquet_scores_as_csv_does() {
    use Compression::*;
    for compression in
        [UNCOMPRESSED, SNAPPY, LZ4, LZ4_RAW, GZIP(Default::default()), ZSTD(Default::default())]
    {
        let folder = hub::hub();
        write(&folder, PATH, file("cases", compression));
        let board = board(&audit(&folder), &View::default());
        near(board.value("team-p", "wis"), board.value("team-a", "wis").unwrap());
    }
}

/// The files that `tests/tables/write.py` made.
fn written() -> Vec<(String, Vec<u8>)> {
    let paths = std::fs::read_dir("tests/tables").unwrap().map(|entry| entry.unwrap().path());
    let tables = paths.filter(|path| path.extension().unwrap() != "py");
    let mut files: Vec<_> = tables
        .map(|path| {
            (path.file_name().unwrap().display().to_string(), std::fs::read(&path).unwrap())
        })
        .collect();
    files.sort();
    assert_eq!(files.len(), 10);
    files
}

#[test]
fn what_pyarrow_and_polars_write_scores_as_csv_does() {
    for (name, bytes) in written() {
        let folder = hub::hub();
        write(&folder, &format!("model-output/team-p/{name}"), bytes);
        let report = audit(&folder);
        assert_eq!(found(&report, Code::FileUnreadable), Vec::<&Finding>::new());
        for (output, column) in [("quantile", "wis"), ("mean", "squared_error")] {
            let board = board(&report, &view(&[("output_type", output)], false));
            assert_eq!(board.value("team-p", column), board.value("team-a", column), "{name}");
        }
    }
}

#[test]
fn bombs_are_refused_before_they_are_unpacked() {
    // The first page's header starts with its type and then its unpacked size: here 512 MiB.
    let mut large = file("cases", Compression::ZSTD(Default::default()));
    large.splice(7..8, [0x80, 0x80, 0x80, 0x80, 0x04]);
    assert!(refusal(&large).contains("larger than 256 MiB"));

    for codec in [Compression::GZIP(Default::default()), Compression::BROTLI(Default::default())] {
        let mut lying = file("cases", codec);
        assert_eq!(lying[6..8], [0x15, 18]);
        lying[7] = 2;
        assert!(refusal(&lying).contains("more than its header states"));
    }

    let nested = [b"PAR1", &[0x1c; 5000][..], &5000u32.to_le_bytes(), b"PAR1"].concat();
    assert!(refusal(&nested).contains("damaged"));
}

#[test]
fn damage_never_stops_the_audit() {
    let (folder, mut random) = (hub::hub(), SplitMix(7));
    let mut files: Vec<Vec<u8>> = written().into_iter().map(|(_, bytes)| bytes).collect();
    files.push(file("cases", Compression::SNAPPY));
    for whole in &files {
        assert!(refusal(&whole[..whole.len() / 2]).contains("cut short"));
    }
    for whole in files.iter().cycle().take(660) {
        let mut bytes = whole.clone();
        bytes[random.below(whole.len())] = random.next() as u8;
        write(&folder, PATH, bytes);
        assert!(
            board(&audit(&folder), &view(&[("output_type", "quantile")], false))
                .row("team-a")
                .is_some()
        );
    }
}
