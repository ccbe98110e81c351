//! The bodies and readings in `tests/extraction/`.

use std::{fs, path::Path};

use super::{read_by, reading};
use crate::source::extract::Extractor;

fn vectors() -> Vec<(toml::Table, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/extraction");
    let mut all: toml::Table =
        fs::read_to_string(folder.join("vectors.toml")).unwrap().parse().unwrap();
    let with_body = |vector: toml::Table| {
        let body = match vector.get("file") {
            Some(file) => fs::read(folder.join(file.as_str().unwrap())).unwrap(),
            None => vector["body"].as_str().unwrap().into(),
        };
        (vector, body)
    };
    let vectors: Vec<toml::Table> = all.remove("vector").unwrap().try_into().unwrap();
    vectors.into_iter().map(with_body).collect()
}

fn extractor(vector: &toml::Table, version: i64) -> Option<Extractor> {
    let mut settings = vector["extract"].as_table().unwrap().clone();
    settings.insert("version".into(), version.into());
    settings.try_into().ok()
}

#[test]
fn both_versions_give_each_body_its_reading() {
    let mut wrong = Vec::new();
    for (vector, body) in vectors() {
        for version in [1, 2] {
            let read =
                extractor(&vector, version).map_or("invalid".into(), |each| read_by(&each, &body));
            let says =
                vector.get("says").filter(|_| version == 2).map(|says| says.as_str().unwrap());
            let is_right = match vector[&format!("v{version}")].as_str().unwrap() {
                "refused" => read.starts_with("error: ") && read.contains(says.unwrap_or_default()),
                wanted => read == wanted,
            };
            wrong.extend(
                (!is_right).then(|| format!("{}, version {version}: {read}", vector["name"])),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_extractor_reads_the_same_once_it_is_logged() {
    for (vector, body) in vectors() {
        let Some(written) = extractor(&vector, 2) else { continue };
        let logged: Extractor =
            serde_json::from_slice(&crate::record::canonical::encode(&written)).unwrap();
        assert_eq!(logged, written, "{}", vector["name"]);
        assert_eq!(read_by(&logged, &body), read_by(&written, &body));
    }
}

#[test]
fn a_damaged_body_never_panics_and_a_cut_archive_is_never_read() {
    for (vector, body) in vectors() {
        let Some(extractor) = extractor(&vector, 2) else { continue };
        let is_packed = body.starts_with(b"PK") || body.starts_with(b"\x1f\x8b");
        for at in (0..body.len()).step_by(body.len() / 12 + 1) {
            let cut = reading(&extractor, &body[..at]);
            assert!(!is_packed || cut.is_err(), "{} cut at {at}", vector["name"]);
            let mut damaged = body.clone();
            damaged[at] ^= 1 << (at % 8);
            let _ = reading(&extractor, &damaged);
        }
    }
}
