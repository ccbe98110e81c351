//! A scored personal record, and the proof of an entrant's whole season.

use serde_json::{Value, json};

use crate::support::Scratch;

const POLICY: &str = "--policy practice/policy.toml";
const FRIDAY: &str = "--release 2026-01-09T14:00Z";

fn json(scratch: &Scratch, command: &str) -> Value {
    serde_json::from_slice(&scratch.run(&format!("{command} --json")).stdout).unwrap()
}

fn record(scratch: &Scratch) -> Value {
    json(scratch, &format!("solo record {POLICY}"))
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn three_commands_give_a_scored_record_and_the_last_minutes_count() {
    let scratch = Scratch::with_services();
    scratch.ok("solo seal --question rain --answer 0.8 --release 2026-01-05T09:10Z");
    let proof = json(&scratch, &format!("prove my-ledger --question rain -o p.json {POLICY}"));
    assert_eq!(proof["check"]["claims"]["timely"]["grade"], "attested");
    let checked = scratch.ok(&format!("check p.json {POLICY}"));
    assert!(
        checked.contains("10 min before") && checked.contains("(Simulated authority)"),
        "{checked}"
    );
    scratch.exits(3, &format!("check p.json {POLICY} --require timely=proven"));

    let resolved = json(&scratch, "solo resolve --question RAIN --answer yes");
    assert_eq!(
        resolved["items"],
        json!([{ "record": 1, "question": "rain", "outcome": "yes", "loss": 0.04 }])
    );
    let shown = scratch.ok(&format!("solo record -o record.json {POLICY}"));
    assert!(
        shown.contains("The mean Brier score is 0.0400") && shown.contains("probability 0.8"),
        "{shown}"
    );
    assert_eq!(
        json(&scratch, &format!("check record.json {POLICY}"))["record"],
        record(&scratch)["record"]
    );
}

#[test]
fn an_impossible_forecast_is_refused_and_nothing_is_made() {
    let scratch = Scratch::with_services();
    for (answer, why) in [
        ("7", "not a probability"),
        ("3.1", "needs its spread"),
        ("0.5 --source s --period p", "needs --yes-from"),
        ("-0.1", "not a probability"),
        ("120%", "not a probability"),
        ("yes", "give a probability"),
        (r#""rain""#, "is no forecast"),
        (r#"{"mean":3,"sd":-2}"#, "sd must be above 0"),
        (r#"{"mean":3}"#, "neither a mean and an sd"),
        (r#"{"quantiles":{"0.1":5,"0.9":4}}"#, "quantiles cross"),
        (r#"{"a":{"mean":1,"sd":1},"b":{"mean":1,"sd":0}}"#, "sd must be above 0"),
        (r#"["a","a"]"#, "ranked twice"),
    ] {
        let refusal = scratch.exits(2, &format!("solo seal --question q --answer {answer}"));
        assert!(refusal.contains(why), "{answer}: {refusal}");
    }
    scratch.write("a.json", r#"{"fed-cut": 0.2, "impossible": 7}"#);
    assert!(
        scratch.exits(2, "solo seal --answers a.json").contains("a.json: impossible: 7 is not")
    );
    assert!(!scratch.path("my-ledger").exists());
    assert!(scratch.exits(2, "solo record").contains("`foreseal solo seal` makes one"));
}

#[test]
fn each_kind_has_its_own_loss_in_every_command() {
    let scratch = Scratch::with_services();
    for (question, forecast, wrong, outcome) in [
        ("chance", "7%", "0.5", "no"),
        ("level", r#"{"mean":-3,"sd":2}"#, "yes", "-3"),
        ("range", r#"{"quantiles":{"0.25":1,"0.75":3}}"#, "high", "9"),
        (
            "cells",
            r#"{"a":{"mean":0,"sd":1},"b":{"mean":0,"sd":1}}"#,
            r#"{"a":1}"#,
            r#"{"a":0,"b":0}"#,
        ),
        ("order", r#"["a","b"]"#, r#"["a"]"#, r#"["c","d"]"#),
        ("day", "2026-03-01", "3", "2026-03-04"),
    ] {
        scratch.ok(&format!("solo seal --question {question} --answer {forecast} {FRIDAY}"));
        let resolve = format!("solo resolve --question {question} --answer");
        assert!(scratch.exits(2, &format!("{resolve} {wrong}")).contains("--answer must be"));
        scratch.ok(&format!("{resolve} {outcome}"));
    }
    let record = record(&scratch);
    assert_eq!(record["verdict"], "verified");
    let means = &record["record"]["means"];
    assert_eq!(column(means, "loss"), json!(["brier", "crps", "energy", "rank_loss", "days_off"]));
    let board = json(&scratch, &format!("board my-ledger {POLICY}"));
    means
        .as_array()
        .unwrap()
        .iter()
        .for_each(|each| assert_eq!(board[0][each["loss"].as_str().unwrap()], each["mean"]));
    assert_eq!(
        [&board[0]["brier"], &board[0]["rank_loss"], &board[0]["days_off"]],
        [0.0049, 1.0, 3.0]
    );
    // A normal forecast whose mean is right has a CRPS of sd (√2 - 1) / √π.
    assert!(scratch.ok(&format!("scores my-ledger {POLICY}")).contains("0.467390"));

    // The quantiles state only the 50% interval, and missed it.
    let covered =
        json(&scratch, &format!("analyze calibration my-ledger --where kind=number {POLICY}"));
    assert_eq!(column(&covered, "interval"), json!([0.5, 0.8, 0.9, 0.95]));
    assert_eq!(column(&covered, "observed"), json!([0.5, 1.0, 1.0, 1.0]));
    assert_eq!(column(&covered, "n"), json!([2, 1, 1, 1]));
    scratch.ok(&format!("verify my-ledger --html page.html {POLICY}"));
    assert!(
        ["A personal record", "0.0049", "2026-03-04"]
            .iter()
            .all(|part| scratch.read("page.html").contains(part))
    );
}

#[test]
fn the_last_update_counts_and_none_follows_the_release() {
    let scratch = Scratch::with_services();
    scratch.ok(&format!("solo seal --question rain --answer 0.9 {FRIDAY}"));
    assert!(scratch.ok("solo seal --question rain --answer 0.9").contains("already sealed"));
    assert!(scratch.ok("solo seal --question rain --answer 0.2").contains("in place of record 1"));
    scratch.ok("solo seal --question rain --answer 0.9");
    let update = "solo seal --question rain --answer";
    assert!(
        scratch
            .exits(2, &format!("{update} 0.5 --release 2027-01-01"))
            .contains("keeps the release")
    );
    assert!(scratch.exits(2, &format!("{update} 2026-01-01")).contains("keeps the form"));
    scratch.set_clock("2026-01-09T14:00Z");
    assert!(scratch.exits(2, &format!("{update} 0.1")).contains("release has passed"));
    scratch.ok("solo resolve --question rain --answer yes");
    assert!(scratch.exits(2, "solo resolve --question rain --answer no").contains("--again"));
    scratch.ok("solo resolve --question rain --answer no --again");

    // The index is only a cache.
    std::fs::remove_file(scratch.path("my-ledger.work/index")).unwrap();
    assert!(scratch.ok("solo resolve --question rain --answer no").contains("already resolved"));
    let record = record(&scratch);
    assert_eq!(column(&record["items"], "forecast"), json!([0.9, 0.2, 0.9]));
    assert_eq!(column(&record["items"], "state"), json!(["replaced", "replaced", "scored"]));
    assert_eq!(record["record"]["means"][0]["mean"], 0.81);
    assert!(record["summary"].to_string().contains("the corrected answer of rain"));
}

#[test]
fn hiding_a_miss_never_gives_a_better_score() {
    let scratch = Scratch::with_services();
    let number = json!({ "mean": 0, "sd": 1 });
    let answers = json!({ "hit": 1, "miss": 0.9, "near": number, "far": number });
    scratch.write("a.json", &answers.to_string());
    scratch.ok(&format!("solo seal --answers a.json {FRIDAY}"));
    assert!(
        scratch.exits(0, &format!("board my-ledger {POLICY}")).starts_with("A personal record")
    );
    scratch.ok("solo resolve --question hit --answer yes");
    scratch.ok("solo resolve --question near --answer 0");
    let means = || column(&record(&scratch)["record"]["means"], "mean");
    assert_eq!(means(), json!([0.0, 0.233695]));
    assert_eq!(record(&scratch)["record"]["states"]["sealed"], 2);

    scratch.set_clock("2026-01-09T14:00Z");
    assert_eq!(means(), json!([0.5, null]));
    scratch.ok("solo reveal --all");
    assert_eq!(means(), json!([0.5, null]));
    let board = json(&scratch, &format!("board my-ledger {POLICY}"));
    assert_eq!((&board[0]["brier"], &board[0]["crps"]), (&json!(0.5), &Value::Null));
    assert!(scratch.exits(3, &format!("solo record {POLICY}")).contains("There is no mean CRPS"));

    scratch.ok("solo resolve --question miss --answer no");
    scratch.ok("solo resolve --question far --annul cancelled");
    assert_eq!(means(), json!([0.405, 0.233695]));
    assert!(scratch.ok(&format!("solo record {POLICY}")).contains("the annulment of far"));

    scratch.ok("solo resolve --question miss --annul oops --again");
    assert_eq!(means(), json!([0.0, 0.233695]));
    let with_withdrawn = column(&record(&scratch)["record"]["means"], "mean_with_withdrawn");
    assert_eq!(with_withdrawn, json!([0.5, null]));
    for command in ["solo record", "board my-ledger"] {
        let told = scratch.ok(&format!("{command} {POLICY}"));
        assert!(
            told.contains("could be up to 0.5000") && told.contains("could be anything"),
            "{told}"
        );
    }
    let restored = json(&scratch, &format!("board my-ledger --restore-annulled {POLICY}"));
    assert_eq!(restored[0]["brier"], 0.405);
}

#[test]
fn a_slip_that_could_not_be_undone_is_refused_or_pointed_out() {
    let scratch = Scratch::with_services();
    let seal = "solo seal --question rain --answer .8";
    assert!(scratch.exits(2, &format!("{seal} --release 2026-01-05")).contains("the time of day"));
    let said = |command: &str| String::from_utf8(scratch.run(command).stderr).unwrap();
    assert!(said(seal).contains("with no --release"));
    assert!(scratch.ok(&format!("{seal} {FRIDAY}")).contains("in place of record 1"));
    assert_eq!(record(&scratch)["items"][1]["timing"], "attested");
    assert!(
        said("solo seal --question late --answer 1 --release 2025-01-05").contains("has passed")
    );

    scratch.write("a.csv", "Question,Probability,Release\nwind,0.7,2026-01-09\n");
    assert!(said("solo seal --answers a.csv").contains("the column Release is not read"));

    scratch.ok(r#"solo seal --question trees --answer ["Oak","Elm"]"#);
    let resolve = r#"solo resolve --question trees --answer ["elm","Oak"]"#;
    assert!(scratch.exits(2, resolve).contains(r#"which you sealed as "Elm""#));
}

#[test]
fn a_source_answers_with_its_first_release() {
    let scratch = Scratch::with_arena(false);
    let source = format!("{FRIDAY} --source approval --period 2026-01-09");
    let level = r#"solo seal --question level --answer {"mean":44,"sd":2}"#;
    assert!(scratch.exits(2, &format!("{level} {source}")).contains("--sources"));
    scratch.ok(&format!("{level} {source} --sources sources.toml"));
    scratch.ok(&format!("solo seal --question high --answer 0.9 {source} --yes-from 45"));
    let old = format!(
        "solo seal --question old --answer 0.9 {FRIDAY} --source approval --period 2026-01-02 --yes-from 1"
    );
    assert!(scratch.exits(2, &old).contains("already released"));
    assert!(
        scratch.exits(2, "solo resolve --question level --answer 44").contains("its source gives")
    );
    assert!(scratch.exits(3, "solo resolve --question level").contains("has not released"));

    scratch.set_clock("2026-01-09T14:05Z");
    scratch.ok("solo resolve --question level");
    scratch.set_clock("2026-01-13T14:05Z");
    scratch.exits(3, "solo upgrade");
    let releases = json(&scratch, &format!("releases my-ledger {POLICY}"));
    let release = releases.as_array().unwrap().last().unwrap();
    assert_ne!(release["first_value"], release["latest_value"]);
    let record = record(&scratch);
    assert_eq!(column(&record["items"], "outcome"), json!([release["first_value"], "yes"]));
    assert_eq!(
        (&record["verdict"], &record["claims"]["extracted"]["grade"]),
        (&json!("verified"), &json!("proven"))
    );
}

#[test]
fn a_miss_that_is_withdrawn_after_its_source_has_answered_shows_its_real_loss() {
    let scratch = Scratch::with_arena(false);
    let source = "--source approval --period 2026-01-09 --sources sources.toml --yes-from 45";
    scratch.ok(&format!("solo seal --question other --answer 1 {FRIDAY} {source}"));
    scratch.ok(&format!("solo seal --question high --answer 0.1 {FRIDAY} {source}"));
    scratch.set_clock("2026-01-09T14:05Z");
    scratch.ok("solo resolve --question other");
    scratch.ok("solo resolve --question high --annul unfair");
    let means = record(&scratch)["record"]["means"][0].take();
    assert_eq!([&means["mean"], &means["mean_with_withdrawn"]], [0.0, 0.405]);
}

#[test]
fn a_file_with_no_question_is_sealed_once() {
    let scratch = Scratch::with_services();
    scratch.write("a.txt", "0.25");
    scratch.ok("solo seal a.txt");
    assert!(scratch.ok("solo seal a.txt").contains("already sealed as record 1"));
    assert!(scratch.exits(2, "solo resolve --record 1 --answer 7").contains("must be yes or no"));
    assert!(scratch.ok("solo resolve --record 1 --answer no").contains("Brier score is 0.0625"));
}

#[test]
fn one_file_proves_an_entrants_season_and_lists_what_was_skipped() {
    let scratch = Scratch::new();
    scratch.ok("rehearse demo --questions 9 --entrants 4");
    let policy = "--policy demo/policy.toml";
    let scores = json(&scratch, &format!("scores demo/ledger {policy}"));
    let mut skips = 0;
    for entrant in ["bot-1", "bot-3", "bot-4"] {
        scratch.ok(&format!("prove demo/ledger --entrant {entrant} -o all.json {policy}"));
        let checked = json(&scratch, &format!("check all.json {policy}"));
        assert_eq!(
            (&checked["verdict"], &checked["kind"]),
            (&json!("verified"), &json!("entrant"))
        );
        let [proven, skipped] =
            ["proven", "skipped"].map(|list| checked["listed"][list].as_array().unwrap());
        assert_eq!(proven.len() + skipped.len(), 9);
        let mut own = scores.as_array().unwrap().iter().filter(|row| row["entrant"] == entrant);
        assert!(own.all(|row| proven.contains(&row["question"])));
        skips += skipped.len();
    }
    assert!(skips > 0);
    let mut file: Value = serde_json::from_str(&scratch.read("all.json")).unwrap();
    file["proof"]["entrant"]["standings"].take();
    scratch.write("all.json", &file.to_string());
    assert!(
        json(&scratch, &format!("check all.json {policy}"))["summary"]
            .to_string()
            .contains("NOT checked")
    );
    assert!(
        scratch
            .exits(2, "prove demo/ledger --entrant nobody -o x.json")
            .contains("no entrant nobody")
    );
}
