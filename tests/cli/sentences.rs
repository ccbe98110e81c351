//! What the reports say in words. The vectors hold the evidence, and compare no message.

use std::fs;

use foreseal::{Kind, Policy, Verdict};
use serde_json::Value;

use crate::{
    support::{Scratch, repository},
    vectors,
};

/// The lines of one member of a vector's report, as one text.
fn said(vector: &str, member: &str) -> String {
    let report = vectors::report(&repository("tests/vectors").join(vector));
    let lines = report[member].as_array().unwrap().iter().filter_map(Value::as_str);
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_summary_names_and_counts_what_was_found() {
    for (vector, sentence) in [
        ("honest-market", "All 5 published scores follow from the evidence."),
        ("honest-annulment", "0 questions are scored, 0 pending and 1 annulled."),
        ("honest-annulment", "the operator's word: the annulment of q."),
        ("honest-judged", "One thing rests on the panel's word: the answer of q."),
        ("honest-retrospective", "Not claimed, since there are questions about the past: timely."),
        ("item-without-release", "Not claimed, since an item names no release: timely."),
        ("unlocked-after-answer", "Question q: it has no manifest"),
        ("unwitnessed-result", "the operator's word: that there is no rival history."),
        (
            "ssa-forecast-altered",
            "persistence for made-up-round is not the one that was timestamped.",
        ),
        ("amendment-moves-threshold", "yes_from changed from 42 to 420"),
        ("rules-make-leader-test-account", "test_accounts changed from [] to [\"ada\"]"),
        ("answer-after-long-poll-gap", "could have been out for 6 days"),
        ("file-delays-first-sighting", "after the first sighting of the answer"),
        ("policy-pins-nobody", "adda: you pinned its key, and there is no such entrant"),
        ("honest-archive", "the witness rehearsal.invalid/witness, which played no part."),
    ] {
        let summary = said(vector, "summary");
        assert!(summary.contains(sentence), "{vector}:\n{summary}");
    }
}

#[test]
fn no_sentence_says_more_than_was_checked() {
    for (vector, member, words) in [
        ("false-loss", "summary", "follow"),
        ("unlocked-after-answer", "summary", "roven"),
        ("annulled-and-never-locked", "summary", "yet: timely"),
        ("proof-item-without-release", "summary", "before"),
        ("proof-ledger-one-of-two-counted", "shows", "one forecast"),
        ("proof-track-record-of-a-fork", "does_not_show", "key"),
    ] {
        let said = said(vector, member);
        assert!(!said.is_empty() && !said.contains(words), "{vector}:\n{said}");
    }
    for (vector, words) in [
        ("proof-ledger-omits-revocation", "revoked"),
        ("proof-ledger-one-of-two-counted", "no other forecast of this entrant"),
        ("proof-conflict-unpinned", "whose key"),
    ] {
        assert!(said(vector, "does_not_show").contains(words), "{vector}");
    }
}

/// A scratch folder with a copy of the sample season, and the command that verifies it.
fn sample() -> (Scratch, String) {
    let scratch = Scratch::new();
    assert!(
        scratch
            .program("cp")
            .arg("-r")
            .arg(repository("ledger"))
            .arg(".")
            .status()
            .unwrap()
            .success()
    );
    let policy = repository("examples/sample/policy.toml");
    (scratch, format!("verify ledger --policy {}", policy.display()))
}

#[test]
fn questions_are_counted_only_in_the_records_that_could_be_read() {
    let (scratch, verify) = sample();
    assert!(!scratch.ok(&verify).contains("could be read"));
    let bundle = scratch.path("ledger/tile/entries/000.p/185");
    fs::write(&bundle, &fs::read(&bundle).unwrap()[..40_000]).unwrap();
    let said = scratch.exits(1, &verify);
    assert!(said.contains("In the records that could be read, 0 questions are scored"), "{said}");
}

#[test]
fn an_edited_checkpoint_is_not_blamed_on_the_tiles_alone() {
    let (scratch, verify) = sample();
    let doubt = "not signed by the key that you pinned";
    fs::rename(scratch.path("ledger/tile/0"), scratch.path("aside")).unwrap();
    assert!(!scratch.exits(3, &format!("{verify} --json")).contains(doubt));
    fs::rename(scratch.path("aside"), scratch.path("ledger/tile/0")).unwrap();
    let edited = scratch.read("ledger/checkpoint").replace("\n185\n", "\n184\n");
    scratch.write("ledger/checkpoint", &edited);
    assert!(scratch.exits(3, &format!("{verify} --json")).contains(doubt));
}

#[test]
fn a_price_is_as_old_as_the_last_poll_that_stated_it() {
    let report = vectors::report(&repository("tests/vectors/file-dates-silent-price"));
    assert!(report["notes"].to_string().contains("53.0 hours old"), "{}", report["notes"]);
}

#[test]
fn a_claim_that_is_not_made_is_not_worded_as_if_it_held() {
    let season = repository("tests/format-v1/retrospective");
    let season = season.display();
    let text = Scratch::new().ok(&format!("verify {season}/ledger --policy {season}/policy.toml"));
    let row = text.lines().find(|line| line.trim_start().starts_with("timely")).unwrap();
    assert!(row.ends_with("no claim that forecasts came before the answers"), "{row}");
}

#[test]
fn a_caller_can_tell_a_verified_forecast_from_verified_misconduct() {
    let check = |vector: &str| {
        let folder = repository("tests/vectors").join(vector);
        let policy = Policy::load(folder.join("policy.toml")).unwrap();
        let report =
            foreseal::check(&fs::read(folder.join("proof.json")).unwrap(), &policy).unwrap();
        assert_eq!(report.verdict(), Verdict::Verified);
        report
    };
    let forecast = check("proof-own");
    assert_eq!(
        (forecast.kind(), forecast.subject()),
        (Kind::OwnProof, "the forecast of ada for q")
    );
    assert!(forecast.shows().iter().any(|line| line.starts_with("the forecast:")));

    let misconduct = check("proof-conflict-unpinned");
    assert_eq!(misconduct.kind(), Kind::Conflict);
    assert!(misconduct.does_not_show().iter().any(|line| line.contains("whose key")));
}
