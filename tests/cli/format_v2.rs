//! Files frozen at format version 2. As with version 1, a failure here is never mended by making them again.

use serde_json::{Value, json};

use crate::{
    frozen::{frozen, kept},
    support::BINARY,
};

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn each_example_season_keeps_its_grades_and_score_bits_and_its_files_their_meaning() {
    let scratch = frozen(2);
    for kind in ["poll", "market"] {
        let run = |args: &str| {
            let mut command = scratch.program(BINARY);
            command.current_dir(scratch.path(kind)).env("FORESEAL_CLOCK", "clock");
            let output = command.args(args.split(' ')).output().unwrap();
            assert!(output.status.success(), "{kind}: {args}: {output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        let frozen = |name: &str| scratch.read(&format!("{kind}/{name}"));
        let target = "ledger --policy policy.toml";
        assert_eq!(
            parsed(&run(&format!("verify {target} --json")))["claims"],
            parsed(&frozen("claims.json"))
        );
        for table in ["scores", "board"] {
            assert_eq!(
                run(&format!("{table} {target} --format csv")),
                frozen(&format!("{table}.csv"))
            );
        }

        // The same files still mean the same records, so nothing is logged again.
        let before = frozen("ledger/checkpoint");
        for step in ["start ledger season.toml", "register ledger --from entrants.csv"] {
            run(&format!("season {step} --key test-only.key --config foreseal.toml"));
        }
        assert_eq!(frozen("ledger/checkpoint"), before);
    }
}

#[test]
fn what_entrants_keep_still_opens() {
    let scratch = frozen(2);
    for command in ["check token.json", "ots verify note.txt.tsr"] {
        assert!(
            kept(&scratch, 0, &format!("{command} --policy policy.toml")).contains("token-time")
        );
    }
    let season = kept(&scratch, 0, "check ../poll/season.json --policy ../poll/policy.toml");
    assert!(season.contains("4 forecasts of last-value"), "{season}");
    kept(&scratch, 0, "prove salts --question q -o own.json --policy policy.toml");
    assert!(kept(&scratch, 0, "check own.json --policy policy.toml").contains("token-time"));
}

#[test]
fn a_scored_record_keeps_its_means_and_goes_on() {
    let scratch = frozen(2);
    let means = |status, command: &str| {
        let report =
            parsed(&kept(&scratch, status, &format!("{command} --policy policy.toml --json")));
        report["record"]["means"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["mean"].clone())
            .collect::<Value>()
    };
    assert_eq!(means(3, "check record.json"), json!([0.04, 4.873149]));
    assert_eq!(means(3, "solo record"), json!([0.04, 4.873149]));
    kept(&scratch, 0, "solo resolve --question later --answer no --no-stamp");
    assert_eq!(means(0, "solo record"), json!([(0.04 + 0.0625) / 2.0, 4.873149]));

    // The list says that a page is the site's own, which may thus be replaced.
    scratch.write("kept/index.html", "stale");
    kept(&scratch, 0, "site my-ledger -o . --policy policy.toml");
    assert!(scratch.read("kept/index.html").contains("0.0513"));
}
