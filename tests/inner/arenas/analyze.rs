use serde_json::Value;

use super::*;
use crate::{
    analysis::{self, Kind, Outside, Settings},
    arenas::losses,
    audit::SeasonInfo,
    board::Team,
};

const TABLE: &str = "question,entrant,probability,outcome,price,date,topic\n\
    q1,a,0.7,1,0.5,2026-01-02,x\nq1,b,0.3,1,0.5,2026-01-02,x\nq1,c,0.6,1,0.5,2026-01-02,x\n\
    q2,a,0.7,0,0.4,2026-01-03,y\nq2,b,0.1,0,0.4,2026-01-03,y\nq2,c,0.3,0,0.4,2026-01-03,y\n\
    q3,a,1,1,0.8,2026-01-05,y\nq3,b,0.4,1,0.8,2026-01-05,y\nq3,c,0.9,1,0.8,2026-01-05,y\n";

pub(super) fn run(report: &Report, view: &View, kind: Kind, settings: &Settings) -> Vec<Value> {
    let sheet = analysis::run(kind, &report.select(view).unwrap(), settings).unwrap();
    assert!(sheet.header.iter().any(|name| name == "n" || name.ends_with("_n")));
    assert!(sheet.rows.iter().all(|row| row.len() == sheet.header.len()));
    sheet.json().as_array().unwrap().clone()
}

pub(super) fn of_losses(bytes: &[u8]) -> Report {
    let mut report = Report::new(crate::Kind::Arena, &Policy::default(), Default::default());
    report.cases = losses::read(bytes).unwrap();
    report.seasons.push(SeasonInfo { id: "table".into(), ..SeasonInfo::default() });
    report
}

/// The rows about `entrant`, or all rows of a sheet that has no entrants.
fn rows(kind: Kind, entrant: &str) -> Vec<Value> {
    let outside = Outside::read(b"model,elo,maker\na,2,p\nb,1,q\nc,3,q\n").unwrap();
    let (by, rivals) = (Some("topic".into()), vec!["maker=q".into()]);
    let settings =
        Settings { by, rivals, table: Some(outside), min_forecasts: 3, ..Settings::default() };
    let mut rows = run(&table(TABLE).unwrap(), &View::default(), kind, &settings);
    rows.retain(|row| row["entrant"].is_null() || row["entrant"] == entrant);
    rows
}

#[test]
fn probabilities_are_bucketed_decomposed_and_bet_on() {
    let bucket = &rows(Kind::Calibration, "a")[0];
    assert!(bucket["from"] == 0.7 && bucket["observed"] == 0.5 && bucket["n"] == 2);
    let terms = &rows(Kind::Decomposition, "a")[0];
    near(terms["reliability"].as_f64(), 2.0 / 3.0 * 0.04);
    near(terms["resolution"].as_f64(), 1.0 / 18.0);
    near(terms["remainder"].as_f64(), 0.0);
    // Stakes of 0.4 at even odds, 0.5 lost, and everything at 1 to 4.
    near(rows(Kind::Profit, "a")[0]["profit"].as_f64(), 40.0 - 50.0 + 25.0);
    near(rows(Kind::Profit, "b")[0]["profit"].as_f64(), -40.0 + 50.0 - 50.0);
    let (sweep, board) = (rows(Kind::Hybrid, ""), board(&table(TABLE).unwrap(), &View::default()));
    near(sweep[16]["brier"].as_f64(), board.value("hybrid", "brier").unwrap());
    near(sweep[20]["brier"].as_f64(), board.value("crowd", "brier").unwrap());
}

#[test]
fn the_size_curve_is_the_mean_over_all_subsets() {
    let errors = [[-0.3, -0.7, -0.4], [0.7, 0.1, 0.3], [0.0, -0.6, -0.1f64]];
    let pairs = errors.iter().flat_map(|e| [e[0] + e[1], e[0] + e[2], e[1] + e[2]]);
    let curve = rows(Kind::Ensemble, "");
    assert_eq!(curve.len(), 3);
    near(curve[1]["brier"].as_f64(), pairs.map(|sum| (sum / 2.0).powi(2)).sum::<f64>() / 9.0);
    let pair = rows(Kind::Correlation, "c").into_iter().find(|row| row["other"] == "a").unwrap();
    near(pair["correlation"].as_f64(), 1.07 / (1.58f64 * 0.74).sqrt());
}

#[test]
fn entrants_are_held_against_each_other_and_an_outside_table() {
    let pair = rows(Kind::HeadToHead, "a").into_iter().find(|row| row["rival"] == "b").unwrap();
    assert!(pair["wins"] == 2 && pair["losses"] == 1 && pair["n"] == 3);
    near(rows(Kind::Versus, "a")[0]["vs_rivals"].as_f64(), 400.0 / 6.0);
    near(rows(Kind::Spearman, "")[0]["spearman"].as_f64(), 1.0);
}

#[test]
fn boards_are_split_by_time_and_tag() {
    let weeks = rows(Kind::Weekly, "a");
    assert!(weeks.len() == 2 && weeks[0]["date"] == "2026-01-04" && weeks[1]["n"] == 3);
    near(rows(Kind::Daily, "a")[1]["brier"].as_f64(), 0.29);
    near(rows(Kind::Halves, "a")[0]["second_brier"].as_f64(), 0.245);
    near(rows(Kind::Breakdown, "a")[1]["brier"].as_f64(), 0.245);
    let most = &rows(Kind::Influence, "a")[0];
    assert_eq!(most["question"], "q2");
    near(most["without"].as_f64(), 0.045);
}

#[test]
fn a_table_of_losses_gives_what_has_a_meaning() {
    let report = of_losses(b"question,entrant,loss\n1,a,1\n1,b,2\n2,a,1\n2,b,2\n3,a,2\n3,b,1\n");
    let (view, settings) = (View::default(), Settings::default());
    // a is first whenever question 3 is drawn at most once in three: 20 times in 27.
    let first = &run(&report, &view, Kind::Stability, &settings)[0];
    assert!((first["percent"].as_f64().unwrap() - 2000.0 / 27.0).abs() < 1.5, "{first}");
    near(run(&report, &view, Kind::Correlation, &settings)[0]["correlation"].as_f64(), -1.0);
    for kind in [Kind::Calibration, Kind::Ensemble, Kind::Profit, Kind::Halves, Kind::Versus] {
        assert!(analysis::run(kind, &report.select(&view).unwrap(), &settings).is_err());
    }
}

#[test]
fn a_team_is_analysed_by_the_forecasts_that_count() {
    let team = Team { name: "t".into(), members: vec!["b".into(), "a".into()], by_priority: true };
    let view = View { teams: vec![team], ..View::default() };
    let rows = run(&table(TABLE).unwrap(), &view, Kind::Profit, &Settings::default());
    near(rows.iter().find(|row| row["entrant"] == "t").unwrap()["profit"].as_f64(), -40.0);
}
