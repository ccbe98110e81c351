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
    for compression in [UNCOMPRESSED, SNAPPY, GZIP(Default::default()), ZSTD(Default::default())] {
        let folder = hub::hub();
        write(&folder, PATH, file("cases", compression));
        let board = board(&audit(&folder), &View::default());
        near(board.value("team-p", "wis"), board.value("team-a", "wis").unwrap());
    }
}

#[test]
fn bombs_are_refused_before_they_are_unpacked() {
    let large = file(&"x".repeat(23 << 20), Compression::ZSTD(Default::default()));
    assert!(large.len() < 20_000 && refusal(&large).contains("more than 64 MiB"));

    // The first page's header starts with its type and then its unpacked size.
    let mut lying = file("cases", Compression::GZIP(Default::default()));
    assert_eq!(lying[6..8], [0x15, 18]);
    lying[7] = 2;
    assert!(refusal(&lying).contains("more than its header states"));

    let nested = [b"PAR1", &[0x1c; 5000][..], &5000u32.to_le_bytes(), b"PAR1"].concat();
    assert!(refusal(&nested).contains("damaged"));
}

#[test]
fn damage_never_stops_the_audit() {
    let (folder, whole, mut random) = (hub::hub(), file("cases", Compression::SNAPPY), SplitMix(7));
    assert!(refusal(&whole[..whole.len() / 2]).contains("cut short"));
    for _ in 0..400 {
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
