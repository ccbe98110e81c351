//! The shipped examples, and real vintages.

use std::{collections::BTreeMap, path::PathBuf};

use super::{parse, read_by, reading, show};
use crate::{
    fetch::SourceFile,
    source::{
        Source,
        extract::{Extractor, Kind, Window},
    },
    tests::support,
};

fn example(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("examples/sources").join(name)
}

fn sources() -> Vec<Source> {
    let watched = SourceFile::read(&example("sources.toml")).unwrap();
    watched.into_iter().map(|each| each.source).collect()
}

/// The extractor of the recipe whose id a file's name starts with.
fn extractor(file: &str) -> Extractor {
    let fitting = sources().into_iter().filter(|source| file.starts_with(&*source.id));
    fitting.max_by_key(|source| source.id.len()).unwrap().extract.unwrap()
}

fn feed(window: &mut Window, file: &str) -> String {
    let extractor = extractor(file);
    let body = std::fs::read(example("made-up").join(file)).unwrap();
    show(&window.add(Some(&extractor), reading(&extractor, &body).unwrap()).unwrap())
}

const VALUES: [(&str, &str); 17] = [
    ("admissions.csv", "2026-01-03=31250 2026-01-10=27400.25 2026-01-17=-1019.5"),
    ("fred.csv", "2025-09-01=5.1 2025-11-01=5.3"),
    ("alfred.json", "2025-10-01=120450 2025-11-01=120610"),
    ("bls.json", "2025-11-01=410.2 2025-12-01=411.05[P]"),
    ("eurostat.json", "2025-10-01=7.1 2025-11-01=7.2[p]"),
    ("ecb.xml", "2026-01-08=1.3012[A] 2026-01-09=1.2987[A]"),
    ("ons.csv", "2025-11-01=2.6 2025-12-01=2.4"),
    ("cdc-admissions.json", "2026-01-03=21040 2026-01-10=18775"),
    ("cdc-ili.csv", "2025-12-27=5.2 2026-01-03=5.9 2026-01-10=4.7"),
    ("michigan.csv", "2025-11-01=71.3 2025-12-01=72.8 2026-01-01=70.4[P]"),
    ("kalshi.json", "RAIN-26MAR=1 SNOW-26JUN=0"),
    ("press-release.html", "2026-01-01=98.4"),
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
fn each_recipe_reads_its_values() {
    for (file, values) in VALUES {
        assert_eq!(feed(&mut Window::default(), file), values, "{file}");
    }
    let ids: Vec<_> = sources().into_iter().map(|source| source.id).collect();
    let untried = ids.iter().filter(|id| !VALUES.iter().any(|(file, _)| file.starts_with(&***id)));
    assert_eq!(untried.map(|id| &**id).collect::<Vec<_>>(), ["top-pages"]);
    assert!(ids.iter().all(|id| extractor(id).version() == 2));
    let kinds = ["economy-net", "approval-by-group", "top-pages"].map(|id| extractor(id).kind());
    assert_eq!(kinds, [Kind::Number, Kind::Profile, Kind::Ranking]);
    assert_eq!(
        extractor("approval-by-group").cells(),
        ["democrat", "independent", "republican", "under-30"]
    );
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn each_real_file_gives_its_value_under_a_real_period() {
    let list: toml::Table = include_str!("../../extraction/publishers.toml").parse().unwrap();
    let files = list["file"].as_array().unwrap();
    assert_eq!(files.len(), 23);
    for file in files {
        let text = |key: &str| file.get(key).map(|value| value.as_str().unwrap());
        let name = text("name").unwrap();
        let extractor = text("recipe").map(extractor).unwrap_or_else(|| {
            let mut settings = file["extract"].as_table().unwrap().clone();
            settings.insert("version".into(), 2.into());
            settings.try_into().unwrap()
        });
        let body = std::fs::read(support::data(&format!("publishers/{name}"))).unwrap();
        let read = read_by(&extractor, &body);
        match text("period").zip(text("value")) {
            Some((period, value)) => {
                let wanted = format!("{period}={value}");
                assert!(read.split(' ').any(|one| one == wanted), "{name}: {read:.300}");
            }
            None => assert_eq!(read, "", "{name}"),
        }
    }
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
            assert!(source.read(page.as_bytes(), None).is_err(), "{}: {page}", source.id);
        }
    }
}

#[test]
fn a_cut_or_damaged_body_never_panics_and_only_csv_or_prose_can_hide_a_cut() {
    for (file, _) in VALUES {
        let extractor = extractor(file);
        let body = std::fs::read(example("made-up").join(file)).unwrap();
        let whole = reading(&extractor, &body).unwrap();
        for at in (0..body.len()).step_by(body.len() / 150 + 1) {
            if let Ok(reading) = reading(&extractor, &body[..at]) {
                assert!(
                    reading == whole || file.ends_with(".csv") || file.starts_with("press"),
                    "{file} cut at {at}"
                );
            }
            let mut damaged = body.clone();
            damaged[at] ^= 1 << (at % 8);
            let _ = reading(&extractor, &damaged);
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
        r#"{"version":2,"format":"csv","where":{"location":"US"},"period":"date","value":"value"}"#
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
        let reading = reading(&extractor, body.as_bytes()).unwrap();
        Window::default().add(Some(&extractor), reading).unwrap().remove("2026-01-03")
    });
    let seen: Vec<_> = seen.map(|figure| serde_json::to_string(&figure.answer).unwrap()).collect();
    assert_eq!(seen.first().unwrap(), r#"{"number":"39067"}"#);
    assert_eq!(seen.last().unwrap(), r#"{"number":"42548"}"#);
    let latest = super::read(&format!("{settings}; newest = 'as_of'; duplicates = 'last'"), &text);
    assert!(latest.contains("2026-01-03=42548"), "{latest}");
}
