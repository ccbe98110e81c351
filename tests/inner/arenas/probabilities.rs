use super::*;
use crate::Verdict;

const CLEAN: &str = "question,entrant,probability,outcome,price\n\
    q1,a,0.8,1,0.5\nq1,b,0.2,1,0.5\nq2,a,0.3,0,0.4\nq2,b,0.1,0,0.4\nq3,a,0.9,,0.4\nq4,a,0.9,void,\n";

#[test]
fn a_table_is_scored_with_its_derived_entrants_and_proves_nothing() {
    let report = table(CLEAN).unwrap();
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert_eq!(grades(&report, Code::NoProofs), [Grade::Unproven]);
    let board = board(&report, &View::default());
    assert_eq!(board.questions, 2);
    near(board.value("a", "brier"), (0.04 + 0.09) / 2.0);
    near(board.value("crowd", "brier"), (0.25 + 0.16) / 2.0);
    near(board.value("ensemble", "brier"), (0.25 + 0.04) / 2.0);
    near(board.value("a", "skill_vs_crowd"), 0.14);
    let odds = (0.4f64 / 0.6).powf(0.8) * (3.0f64 / 7.0 / 9.0).powf(0.1);
    near(board.value("hybrid", "brier"), (0.25 + (odds / (1.0 + odds)).powi(2)) / 2.0);
}

#[test]
fn a_spreadsheets_copy_gives_the_same_losses() {
    let saved = "\u{feff}My season;;;;\r\n\r\nPrice;Question;Entrant;Probability;Outcome\r\n\
        0,4;q2;b;10%;FALSE\r\n0,5;q1;a;80%;TRUE\r\n0,5;q1;b;20%;yes\r\n0,4;q2;a;0,3;0\r\n";
    let scores = |text| crate::report::scores::sheet(&table(text).unwrap().cases, None).rows;
    assert_eq!(scores(saved), scores(CLEAN));
}

#[test]
fn bad_rows_are_named() {
    for (from, to, cause) in [
        ("0.8", "80", "line 2, column \"probability\": \"80\" is not a probability"),
        ("0.8", "NaN", "\"NaN\" is not a number"),
        ("q1,b", "q1,a", "already has a row for q1, on line 2"),
        ("0.2,1", "0.2,0", "differs from line 2"),
        ("0.2,1,0.5", "0.2,1,0.6", "differs from line 2"),
        ("0.8,1", "0.8,0.7", "is not 1, 0, yes, no"),
        ("outcome", "result", "no column is named \"outcome\""),
    ] {
        let error = table(CLEAN.replacen(from, to, 1)).err().unwrap();
        assert!(error.starts_with("table.csv: ") && error.contains(cause), "{error}");
    }
    assert_eq!(found(&table(CLEAN.replace("0.8", "NA")).unwrap(), Code::ForecastVoid).len(), 1);
}

#[test]
fn a_filed_ensemble_is_checked_and_not_pooled() {
    let report = table(format!("{CLEAN}q1,ensemble,0.99,1,0.5\nq2,ensemble,0.2,0,0.4\n")).unwrap();
    assert_eq!(grades(&report, Code::CrowdUncertain), [Grade::Unproven]);
    near(report.cases[0].entry("hybrid").unwrap().loss, 0.25);
}
