//! Header files, and a forgery for each header rule.

use super::*;
use crate::{
    anchor::{HeaderError, HeaderFile, HeaderSource},
    rehearsal::chain::mine,
};

fn chain(length: i64) -> Vec<Header> {
    let mut headers = Vec::new();
    for height in 0..length {
        headers.push(mine(headers.last(), Hash::default(), Time::from_unix(START + 600 * height)));
    }
    headers
}

/// The height and the name of the first broken rule.
fn broken(csv: &str, network: Network) -> String {
    match HeaderFile::parse(csv.as_bytes(), None, network) {
        Err(HeaderError::Broken { height, rule }) => format!("{height} {rule:?}"),
        Err(other) => other.to_string(),
        Ok(_) => "nothing".to_owned(),
    }
}

#[test]
fn files_as_people_save_them_give_the_same_headers() {
    let headers = chain(3);
    let rows = |row: fn(usize, &Header) -> String| -> String {
        headers.iter().enumerate().map(|(n, header)| row(n + 7, header)).collect()
    };
    let plain = as_csv(7, &headers);
    let variants = [
        format!("\u{feff}{plain}").into_bytes(),
        format!(
            "My headers;2026\r\n\r\nhex;Height\r\n{};\r\n",
            rows(|n, h| format!("\"{h}\";\"{n}\"\r\n"))
        )
        .into(),
        format!("time,height,header\r{}", rows(|n, h| format!("5, {n}, {h}\r").to_uppercase()))
            .into(),
        format!("\u{feff}{}", plain.replace(',', "\t"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        headers.iter().flat_map(|header| header.0).collect(),
    ];
    for bytes in &variants {
        let file = HeaderFile::parse(bytes, Some(7), Network::Regtest).unwrap();
        assert_eq!(file.run(7).unwrap().headers, headers);
        assert!(file.run(6).unwrap().headers.is_empty());
    }
    assert!(HeaderFile::parse(&variants[4], None, Network::Regtest).is_err());
    assert!(HeaderFile::parse(&variants[4], Some(u32::MAX), Network::Regtest).is_err());
    for (text, cause) in [
        (plain[..plain.len() - 9].to_owned(), "line 3: no header"),
        (format!("{plain}7,{}", headers[1]), "line 4: a second"),
        (format!("1,2,{}", headers[0]), "line 1: no single height"),
        ("height,header_hex\n".to_owned(), "no rows"),
    ] {
        assert!(broken(&text, Network::Regtest).starts_with(cause), "{cause}");
    }
}

#[test]
fn each_rule_of_any_chain_catches_its_forgery() {
    let headers = chain(11);
    let with =
        |last: Header| broken(&as_csv(0, &[&headers[..], &[last]].concat()), Network::Regtest);
    let next = |parent, time| mine(parent, Hash::default(), Time::from_unix(START + time));
    let with_bits = |bits: u32| {
        let mut header = next(headers.last(), 9_000);
        header.0[72..76].copy_from_slice(&bits.to_le_bytes());
        with(header)
    };
    assert_eq!(with(next(headers.last(), 3_001)), "nothing");
    assert_eq!(with(next(headers.last(), 3_000)), "11 MedianTime");
    assert_eq!(with(next(headers.first(), 9_000)), "11 Link");
    assert_eq!(with_bits(0x1d00_ffff), "11 Work");
    for bits in [0, 0x2080_0001, 0xff7f_ffff, 0x2100_ffff, 0x2000_0001] {
        assert_eq!(with_bits(bits), "11 Target", "{bits:x}");
    }
    assert_eq!(broken(&as_csv(5, &headers), Network::Mainnet), "5 Cheap");
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn real_headers_pass_and_meet_the_known_checkpoints() {
    for name in ["retarget-boundaries", "stale", "mainnet-455605-455615", "recent"] {
        let text = String::from_utf8(bytes(&format!("bitcoin/{name}.csv"))).unwrap();
        assert_eq!(broken(&text, Network::Mainnet), "nothing", "{name}");
    }
    let raw = bytes("bitcoin/mainnet-822528-830592.bin");
    let file = HeaderFile::parse(&raw, Some(822_528), Network::Mainnet).unwrap();
    assert!(HeaderFile::parse(&raw, Some(822_529), Network::Mainnet).is_err());
    let met = table("bitcoin/checkpoints.csv").into_iter().filter_map(|row| {
        let run = file.run(row["height"].parse().unwrap()).unwrap();
        Some(run.headers.first()?.block_hash() == row["block_hash"])
    });
    assert_eq!(met.collect::<Vec<_>>(), [true; 4]);
}

/// Mainnet work cannot be made in a test, so these forgeries are real headers in the wrong place.
#[test]
#[ignore = "needs FORESEAL_DATA"]
fn each_rule_of_mainnet_catches_its_forgery() {
    let rows = [table("bitcoin/retarget-boundaries.csv"), table("bitcoin/stale.csv")].concat();
    let placed = |places: &[(u32, u32)]| {
        let row = |(real, claimed): &(u32, u32)| {
            let row = rows.iter().find(|row| row["height"] == real.to_string()).unwrap();
            format!("{claimed},{}\n", row["header_hex"])
        };
        broken(&places.iter().map(row).collect::<String>(), Network::Mainnet)
    };
    assert_eq!(placed(&[(823_226, 824_000)]), "824000 Checkpoint");
    assert_eq!(placed(&[(403_200, 900_000)]), "900000 Cheap");
    assert_eq!(placed(&[(822_528, 822_528), (824_544, 822_600)]), "822600 Difficulty");
    assert_eq!(placed(&[(604_800, 604_800), (822_528, 606_816)]), "606816 Difficulty");
    let period = [(822_528, 822_528), (824_543, 824_543), (824_544, 824_544)];
    assert_eq!(placed(&period), "nothing");
    assert_eq!(placed(&[(823_226, 822_528), period[1], period[2]]), "824544 Difficulty");

    let raw = bytes("bitcoin/mainnet-822528-830592.bin");
    let best = HeaderFile::parse(&raw, Some(822_528), Network::Mainnet).unwrap();
    let mut run = best.run(823_225).unwrap().headers;
    run[1] = rows.last().unwrap()["header_hex"].parse().unwrap();
    assert_eq!(broken(&as_csv(823_225, &run), Network::Mainnet), "823227 Link");
}
