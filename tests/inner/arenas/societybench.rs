use serde_json::json;

use super::*;
use crate::{
    Verdict,
    inquiry::{Missing, Temporal},
};

const BOARD: &str = "published-leaderboard.json";

/// Fifty equal points. System c answers only the probability.
fn release() -> TempDir {
    let folder = TempDir::new().unwrap();
    let point = json!({
        "cutoff": "2024-05-01", "models": ["a", "b", "c"],
        "cal": [{"wd": 7, "dfc": 3, "gt": 1, "r": [[0, 0.8], [1, 0.4], [2, 0.9]]}],
        "time": [{"gt": "2024-05-11", "r": [[0, "2024-05-14", 3], [1, "2024-05-17", 6]]}],
    });
    for edition in ["en", "zh"] {
        (1..=25)
            .for_each(|n| write(&folder, &format!("{edition}/P{n:02}.json"), point.to_string()));
    }
    write(
        &folder,
        "context-dates.json",
        json!({"en": {"P01": ["2024-03-22", "2024-05-01"]}}).to_string(),
    );
    let row = |system: &str, cell: [f64; 2]| json!({"system": system, "per_event": {"Here": cell, "Other": [1, 2]}});
    let rows = [row("a", [80.0, 80.0]), row("b", [40.0, 60.0]), row("c", [95.0, 70.0])];
    write(&folder, BOARD, json!({"validated": rows}).to_string());
    folder
}

#[test]
fn full_rows_are_re_derived_and_a_partial_one_is_unproven() {
    let report = audit(release());
    assert_eq!(
        (report.verdict(), checked(&report, "published figures re-derived")),
        (Verdict::Incomplete, 4)
    );
    assert_eq!(found(&report, Code::AnswersMissing)[0].entrant.as_deref(), Some("c"));
    let board = board(&report, &View::default());
    near(board.value("frequency", "calibration"), 35.0);
    near(board.value("momentum", "calibration"), 98.0);
}

#[test]
fn the_other_rules_change_the_board_and_not_the_audit() {
    let options = Options {
        temporal: Some(Temporal::DayError),
        missing: Some(Missing::Impute),
        ..Options::default()
    };
    let report = audit_with(release().path(), options).unwrap();
    assert_eq!(checked(&report, "published figures re-derived"), 4);
    let board = board(&report, &View::default());
    near(board.value("a", "temporal"), 100.0 / (1.0 + 3.0 / 5.5));
    near(board.value("c", "temporal"), 100.0 / (1.0 + 6.0 / 5.5));
    let options = Options { missing: Some(Missing::Impute), ..Options::default() };
    assert!(audit_with(hub::hub().path(), options).err().unwrap().contains("SocietyBench"));
}

#[test]
fn a_forged_cell_fails_unless_a_point_is_missing() {
    let folder = release();
    edit(&folder, BOARD, "40.0", "45.0");
    assert_eq!(grades(&audit(&folder), Code::BoardWrong), [Grade::Failed]);
    edit(&folder, "zh/P07.json", "[1,0.4]", "[0,0.4]");
    let report = audit(&folder);
    assert!(found(&report, Code::FileUnreadable)[0].message.contains("cal[0]: a answers twice"));
    assert_eq!(grades(&report, Code::BoardWrong), [Grade::Unproven]);
}

#[test]
fn a_name_with_a_no_break_space_is_the_same_in_the_answers_and_on_the_board() {
    let folder = release();
    let points =
        ["en", "zh"].map(|edition| (1..=25).map(move |n| format!("{edition}/P{n:02}.json")));
    for path in points.into_iter().flatten().chain([BOARD.into()]) {
        edit(&folder, &path, "\"a\"", "\"Model\u{a0}A\"");
    }
    assert_eq!(checked(&audit(&folder), "published figures re-derived"), 4);
}

#[test]
fn a_percentage_is_named_and_counts_as_missing() {
    let folder = release();
    edit(&folder, "en/P02.json", "0.8", "80");
    let report = audit(&folder);
    assert_eq!(found(&report, Code::ForecastVoid)[0].question.as_deref(), Some("en/P02/cal-001"));
    assert_eq!(grades(&report, Code::AnswersMissing), [Grade::Unproven; 2]);
}
