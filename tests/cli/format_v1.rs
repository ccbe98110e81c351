//! Files frozen at format version 1. Every later release must give them the same verdicts and
//! the same score bits, so a failure here is never mended by making them again.

use std::{fs, path::Path};

use crate::support::{Scratch, repository};

fn frozen() -> Scratch {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
            let to = to.join(path.file_name().unwrap());
            if path.is_dir() { copy(&path, &to) } else { _ = fs::copy(&path, to).unwrap() }
        }
    }
    let scratch = Scratch::new();
    copy(&repository("tests/format-v1"), &scratch.path(""));
    scratch
}

#[test]
fn each_kind_of_season_keeps_its_grades_and_score_bits() {
    let scratch = frozen();
    for kind in ["scheduled", "open", "market", "judged", "retrospective"] {
        let target = format!("{kind}/ledger --policy {kind}/policy.toml");
        let json = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
        assert_eq!(
            json(scratch.ok(&format!("verify {target} --json")))["claims"],
            json(scratch.read(&format!("{kind}/claims.json")))
        );
        for table in ["scores", "board"] {
            assert_eq!(
                scratch.ok(&format!("{table} {target} --format csv")),
                scratch.read(&format!("{kind}/{table}.csv")),
                "{kind}"
            );
        }
    }
    scratch.ok("check scheduled/proof.json --policy scheduled/policy.toml");
}

#[test]
fn the_archive_keeps_its_releases_and_its_key_still_appends() {
    let scratch = frozen();
    let target = "archive/ledger --policy archive/policy.toml";
    scratch.ok(&format!("verify {target} --require proven"));
    assert_eq!(
        scratch.ok(&format!("releases {target} --format csv")),
        scratch.read("archive/releases.csv")
    );
    scratch.ok("rotate-key archive/ledger --key archive/test-only.key --new-key new.key");
    scratch.ok(&format!("verify {target} --require proven"));
}
