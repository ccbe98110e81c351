//! Files frozen at format version 1. Every later release must give them the same verdicts and
//! the same score bits, so a failure here is never mended by making them again.

use serde_json::Value;

use crate::frozen::{frozen, kept};

#[test]
fn each_kind_of_season_keeps_its_grades_and_score_bits() {
    let scratch = frozen(1);
    for kind in ["scheduled", "open", "market", "judged", "retrospective"] {
        let target = format!("{kind}/ledger --policy {kind}/policy.toml");
        let json = |text: String| serde_json::from_str::<Value>(&text).unwrap();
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
    let scratch = frozen(1);
    let target = "archive/ledger --policy archive/policy.toml";
    scratch.ok(&format!("verify {target} --require proven"));
    // Later columns come after the first release's ten.
    let releases = scratch.ok(&format!("releases {target} --format csv"));
    let first_ten = |line: &str| line.split(',').take(10).collect::<Vec<_>>().join(",") + "\n";
    assert_eq!(
        releases.lines().map(first_ten).collect::<String>(),
        scratch.read("archive/releases.csv")
    );
    let rotate = "rotate-key archive/ledger --key archive/test-only.key --new-key new.key";
    assert_eq!(scratch.ok(&format!("{rotate} --dry-run")), scratch.ok(rotate));
    scratch.ok(&format!("verify {target} --require proven"));
}

#[test]
fn what_entrants_and_maintainers_keep_still_opens() {
    let scratch = frozen(1);
    for proof in ["own", "item", "conflict"] {
        kept(&scratch, 0, &format!("check {proof}.json --policy policy.toml"));
    }
    assert!(kept(&scratch, 0, "check conflict.json --json").contains(r#""kind": "conflict""#));
    let record = kept(&scratch, 3, "check record.json --policy policy.toml");
    assert!(record.contains("2 items sealed in this ledger, 1 of them revealed"), "{record}");
    assert!(kept(&scratch, 0, "solo reveal --all --no-stamp").contains("answer.txt"));

    let receipts = "verify arena --policy policy.toml --receipt sealed.json.receipts --all";
    assert!(kept(&scratch, 0, receipts).contains("receipt-honoured"));
    kept(&scratch, 0, "prove arena --question approval-2026-01-09 --entrant ada --kept salts -o p");
    assert!(kept(&scratch, 0, "scores imported --format csv").contains("rain,b,0.48999"));

    // The same files still mean the same records, so nothing is logged again.
    let before = scratch.read("kept/arena/checkpoint");
    for step in ["start arena season.toml", "ask arena questions.toml", "accept arena sealed.json"]
    {
        kept(&scratch, 0, &format!("season {step} --key test-only.key --config foreseal.toml"));
    }
    assert_eq!(scratch.read("kept/arena/checkpoint"), before);
    scratch.write("kept/data.csv", "date,value\n2026-01-02,1\n");
    let capture = "capture arena --key test-only.key --sources sources.toml --from-file data.csv";
    assert!(!kept(&scratch, 0, &format!("{capture} --no-stamp")).contains("redefined"));
}

#[test]
fn a_personal_ledger_of_the_first_release_can_be_resolved_and_goes_on() {
    let scratch = frozen(1);
    for question in ["plain", "timelocked"] {
        let resolve = format!("solo resolve --question {question} --answer 41 --no-stamp");
        assert!(kept(&scratch, 0, &resolve).contains("gets no score"));
    }
    let record = kept(&scratch, 0, "solo record --policy policy.toml");
    assert!(
        record.contains("2 resolved with no score") && record.contains("Simulated: 41"),
        "{record}"
    );
    kept(&scratch, 0, "solo seal --question new --answer 0.5 --no-stamp");
    kept(&scratch, 0, "solo resolve --question new --answer no --no-stamp");
    assert!(
        kept(&scratch, 3, "solo record --policy policy.toml").contains("Brier score is 0.2500")
    );
}

#[test]
fn a_saved_audit_of_the_first_release_still_holds_its_ledger_to_the_same_history() {
    let scratch = frozen(1);
    let other = kept(&scratch, 3, "verify my-ledger --policy policy.toml --state audit.state");
    assert!(other.contains("the 8 records of your saved state"), "{other}");
    let same = kept(&scratch, 0, "verify arena --policy policy.toml --state audit.state --all");
    assert!(!same.contains("saved state"), "{same}");
}
