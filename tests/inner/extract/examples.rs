//! The shipped examples, and real vintages.

use std::{collections::BTreeMap, path::PathBuf};

use super::{parse, show};
use crate::{
    extract::{Kind, Window},
    fetch::SourceFile,
    record::Source,
    tests::support,
};

fn example(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("examples/sources").join(name)
}

fn sources() -> Vec<Source> {
    SourceFile::read(&example("sources.toml")).unwrap()
}

fn feed(window: &mut Window, file: &str) -> String {
    let source = sources().into_iter().find(|source| file.starts_with(&*source.id)).unwrap();
    let body = std::fs::read(example("made-up").join(file)).unwrap();
    show(&window.add(&source.extract, source.extract.read(&body).unwrap()).unwrap())
}

const VALUES: [(&str, &str); 6] = [
    ("admissions.csv", "2026-01-03=31250 2026-01-10=27400.25 2026-01-17=-1019.5"),
    ("economy-net.html", "2026-01-09=-27.3 2026-01-16=-25.7"),
    (
        "approval-by-group.xlsx",
        "2026-01-05=democrat:7,independent:29,republican:87,under-30:35 \
         2026-01-12=democrat:5.5,independent:31,republican:85.5,under-30:33",
    ),
    ("inflation-expectations.xlsx", "2025-11-01=3.1875 2025-12-01=3.25 2026-01-01=3.0912345"),
    ("sentiment-spread.html", "2025-12-31=5.5 2026-01-07=-3.8 2026-01-14=10.1"),
    ("closed-markets.json", "rain-in-march=1 snow-in-june=0"),
];

#[test]
fn each_example_reads_its_values() {
    for (file, values) in VALUES {
        assert_eq!(feed(&mut Window::default(), file), values);
    }
    let kinds: Vec<_> = sources().iter().map(|source| source.extract.kind()).collect();
    assert_eq!(kinds[1..5], [Kind::Number, Kind::Profile, Kind::Number, Kind::Ranking]);
    assert_eq!(sources()[2].extract.cells(), ["democrat", "independent", "republican", "under-30"]);
}

#[test]
fn a_week_of_pages_answers_once_all_days_are_seen_in_any_order() {
    let mut window = Window::default();
    for day in [7, 1, 2, 3, 3, 5, 6] {
        assert_eq!(feed(&mut window, &format!("top-pages-{day}.json")), "");
        window = cbor4ii::serde::from_slice(&cbor4ii::serde::to_vec(Vec::new(), &window).unwrap())
            .unwrap();
    }
    let week = feed(&mut window, "top-pages-4.json");
    assert_eq!(week, "2026-01-11=Comet>Lighthouse>Harbour:_A_History");
}

#[test]
fn an_error_page_is_never_a_reading() {
    let pages = ["", "<html><table><tr><td>Try later</table></html>", r#"{"error": "busy"}"#];
    for source in sources() {
        for page in pages {
            assert!(source.extract.read(page.as_bytes()).is_err(), "{}: {page}", source.id);
        }
    }
}

#[test]
fn a_cut_or_damaged_body_never_panics_and_only_csv_can_hide_a_cut() {
    for (file, _) in VALUES {
        let source = sources().into_iter().find(|source| file.starts_with(&*source.id)).unwrap();
        let body = std::fs::read(example("made-up").join(file)).unwrap();
        let whole = source.extract.read(&body).unwrap();
        for at in (0..body.len()).step_by(body.len() / 150 + 1) {
            if let Ok(reading) = source.extract.read(&body[..at]) {
                assert!(reading == whole || file.ends_with(".csv"), "{file} cut at {at}");
            }
            let mut damaged = body.clone();
            damaged[at] ^= 1 << (at % 8);
            let _ = source.extract.read(&damaged);
        }
    }
}

#[test]
fn a_source_survives_json_and_messagepack_without_floats_or_nulls() {
    fn plain(value: &serde_json::Value) -> bool {
        match value {
            serde_json::Value::Array(items) => items.iter().all(plain),
            serde_json::Value::Object(members) => members.values().all(plain),
            other => !other.is_null() && !other.is_f64(),
        }
    }
    for source in sources() {
        let json = serde_json::to_value(&source).unwrap();
        assert!(plain(&json), "{json}");
        assert_eq!(serde_json::from_str::<Source>(&json.to_string()).unwrap(), source);
        let packed = cbor4ii::serde::to_vec(Vec::new(), &source).unwrap();
        assert_eq!(cbor4ii::serde::from_slice::<Source>(&packed).unwrap(), source);
    }
    assert_eq!(
        serde_json::to_string(&sources()[0].extract).unwrap(),
        r#"{"version":1,"format":"csv","where":{"location":"US"},"period":"date","value":"value"}"#
    );
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn real_vintages_give_their_first_and_latest_values() {
    let file = support::data("flusight-2025-26/target-data/time-series.csv");
    let text = std::fs::read_to_string(file).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let settings = "format = 'csv'; period = 'target_end_date'; value = 'observation'; \
                    where = { location = 'US', target = 'wk inc flu hosp' }";
    let extractor = parse(settings).unwrap();
    let mut vintages = BTreeMap::<&str, String>::new();
    for row in rows.lines() {
        let body = vintages.entry(row.split(',').nth(5).unwrap());
        *body.or_insert_with(|| format!("{header}\n")) += &format!("{row}\n");
    }
    assert_eq!(vintages.len(), 30);
    let seen = vintages.values().filter_map(|body| {
        let reading = extractor.read(body.as_bytes()).unwrap();
        Window::default().add(&extractor, reading).unwrap().remove("2026-01-03")
    });
    let seen: Vec<_> = seen.map(|answer| serde_json::to_string(&answer).unwrap()).collect();
    assert_eq!(seen.first().unwrap(), r#"{"number":"39067"}"#);
    assert_eq!(seen.last().unwrap(), r#"{"number":"42548"}"#);
    let latest = super::read(&format!("{settings}; newest = 'as_of'; duplicates = 'last'"), &text);
    assert!(latest.contains("2026-01-03=42548"), "{latest}");
}
