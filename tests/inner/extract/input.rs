//! Files as people save them.

use crate::input::{self, InputError, Table, json, toml};

const COLUMNS: &[&[&str]] = &[&["day", "date"], &["unit_price"]];

fn rows(bytes: &[u8]) -> Result<Vec<(String, f64)>, InputError> {
    let table = Table::read(bytes, COLUMNS)?;
    let (day, price) = (table.column(COLUMNS[0]).unwrap(), table.column(COLUMNS[1]).unwrap());
    let row =
        |row: input::Row| Ok((row.date(day)?.unwrap().to_string(), row.number(price)?.unwrap()));
    table.rows().map(row).collect()
}

#[test]
fn saved_forms_of_one_table_agree() {
    let clean = "date,unit_price\n2026-01-03,1234.5\n2026-01-17,-7\n";
    let utf16 =
        |order: fn(u16) -> [u8; 2]| clean.encode_utf16().flat_map(order).collect::<Vec<_>>();
    let texts = [
        clean,
        "\u{feff}Date,Unit Price\r\n2026/1/3,1.2345e3\r\n2026/1/17,\u{2212}7",
        "sep=;\nPrices, 2026\n\nday;unitprice;\n03.01.2026;1.234,5;\n;;\n17.01.2026;-7,0;\n",
        "unit_price\tdate\r1 234,5\t3 Jan 2026\r(7)\tJanuary 17th, 2026\r",
        "# export\n\"date\", \"unit_price\", note\n1/3/2026, \"1,234.5\", \"a\nb\"\n1/17/2026, 7-\n",
        "date|unit_price\n2026-01-02T23:30:00-05:00|1234.50\n20260117|-7.\n",
    ];
    let others = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [vec![0xff, 0xfe], utf16(u16::to_le_bytes)].concat(),
        [b"Caf\xe9\n", clean.as_bytes()].concat(),
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain(others.iter().map(Vec::as_slice)) {
        let wanted = vec![("2026-01-03".into(), 1234.5), ("2026-01-17".into(), -7.0)];
        assert_eq!(rows(bytes), Ok(wanted), "{}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn what_is_unclear_is_refused_with_its_place() {
    for (text, cause) in [
        ("date,unit_price\n01/02/2026,1\n", "line 2, column \"date\": \"01/02/2026\" is ambiguous"),
        ("date,unit_price\n13/02/2026,1\n02/13/2026,1\n", "mixes day-first"),
        ("date,unit_price\n1/13/26,1\n", "four-digit year"),
        ("date;unit_price\n2026-01-03;1.234\n", "\"1.234\" is ambiguous"),
        ("date,unit_price\n2026-01-03,\"1,234\"\n", "\"1,234\" is ambiguous"),
        ("date;unit_price\n2026-01-03;1.5\n2026-01-04;1,5\n", "mixes decimal"),
        ("date,unit_price\n\n2026-01-03,NaN\n", "line 3, column \"unit_price\""),
        ("date,unit_price\n2026-01-03,inf\n", "not a number"),
        ("date,unit_price\n2026-01-03,1e999\n", "too large"),
        ("date,unit_price\n2026-01-03,12%\n", "not a number"),
        ("date,unit_price\n2026-01-03,1,5\n", "line 2: 3 cells"),
        ("date,unit_price\n2026-01-03,\"1", "never closed"),
        ("date,unit_price\n2026-01-03,1\n2026-01", "cut short"),
        ("date,unit_price,Unit Price\n", "more than once"),
        ("Title\ndate;price\n", "\"unit_price\"; the likeliest header, line 2, has: date, price"),
        ("", "empty"),
    ] {
        let error = rows(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn fractions_round_once_and_missing_cells_are_none() {
    let table = Table::read(b"id,p\na,12%\nb,1.1 %\nc,0.5\nd,NA\ne,\n", &[&["p"]]).unwrap();
    let read: Vec<_> = table.rows().map(|row| row.fraction(1).unwrap()).collect();
    assert_eq!(read, [Some(0.12), Some(0.011), Some(0.5), None, None]);
}

#[test]
fn a_million_rows_are_read_and_an_endless_row_is_not() {
    let table = Table::read(format!("a,b\n{}", "x,2\n".repeat(1_000_000)).as_bytes(), &[&["b"]]);
    let table = table.unwrap();
    assert_eq!(table.rows().map(|row| row.number(1).unwrap().unwrap()).sum::<f64>(), 2e6);
    let error = Table::read("b,".repeat(20_000).as_bytes(), &[&["b"]]).unwrap_err();
    assert!(error.to_string().contains("16384 columns"), "{error}");
}

#[test]
fn json_keeps_literals_and_is_strict() {
    let value =
        json::parse(br#" {"a": [1.50, -0, 1E400, true, null], "\u00e9\"": "\ud83d\ude00"} "#);
    let value = value.unwrap();
    let items = value.get("a").as_array().unwrap();
    assert_eq!(items[0], json::Value::Number("1.50".into()));
    assert_eq!((items[0].as_f64(), items[2].as_f64()), (Some(1.5), None));
    assert!(items[3].as_bool() == Some(true) && items[4].is_null() && value.get("b").is_null());
    assert_eq!(value.get("é\"").as_str(), Some("😀"));
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(json::parse(nested(64).as_bytes()).is_ok());
    let bad = [
        "NaN",
        "-Infinity",
        "01",
        "1.",
        "[1,]",
        "{}x",
        "\"\\ud800\"",
        "\"\t\"",
        "\"\\",
        "\u{feff}1",
    ];
    for text in bad.into_iter().chain([nested(65).as_str()]) {
        assert!(json::parse(text.as_bytes()).is_err(), "{text}");
    }
    let error = json::parse(b"{\"a\":1,\n \"\\u0061\":2}").unwrap_err();
    assert_eq!(error.to_string(), "line 2, column 2: duplicate key \"a\"");
    assert_eq!(json::parse_saved("\u{feff}null".as_bytes()), Ok(json::Value::Null));
    let heavy = format!("[{}0]", r#"{"":0},"#.repeat(450_000));
    assert!(json::parse(heavy.as_bytes()).unwrap_err().to_string().contains("320 MiB"));
}

#[test]
fn toml_times_need_a_zone() {
    #[derive(Debug, serde::Deserialize)]
    struct Settings {
        at: toml::When,
    }
    let read =
        |at: &str| toml::parse::<Settings>(format!("\u{feff}# when\r\nat = {at}").as_bytes());
    for at in ["2026-10-07", "2026-10-07T02:00:00+02:00", "'2026-10-07 00:00 UTC'"] {
        assert_eq!(read(at).unwrap().at.0.to_string(), "2026-10-07T00:00:00Z");
    }
    assert!(read("2026-10-07T02:00:00").unwrap_err().to_string().starts_with("line 2"));
}
