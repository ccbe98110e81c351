//! The arenas' own published figures.

use std::collections::BTreeMap;

use super::*;
use crate::{
    Verdict,
    analysis::{Kind, Outside, Settings, view::Scope},
    model::number::round,
    tests::support::data,
};

fn records(path: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(data(path)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn flusight_matches_and_california_reorders() {
    let report = audit(data("flusight-2025-26"));
    assert_eq!(
        (report.verdict(), checked(&report, "published rows matched")),
        (Verdict::Incomplete, 98)
    );
    let mut rows = 0;
    for location in ["06", "US"] {
        for row in
            records(&format!("flusight-2025-26/published/scores-by-reference-date-{location}.csv"))
        {
            let board = board(
                &report,
                &view(&[("location", location), ("reference_date", &row["reference_date"])], true),
            );
            for column in ["wis", "ae_median", "interval_coverage_50", "interval_coverage_95"] {
                near(
                    board.value(&row["model_id"], column.trim_start_matches("interval_")),
                    number(&row[column]),
                );
            }
            rows += 1;
        }
    }
    assert_eq!(rows, 98);
    for row in records("flusight-2025-26/recomputed-first-vs-revised.csv") {
        for (revised, column) in [(false, "wis_first_release"), (true, "wis_2026_05_28")] {
            let board = board(&report, &view(&[("location", &row["location"])], revised));
            assert!(
                (board.value(&row["model_id"], "wis").unwrap() - number(&row[column])).abs() < 1e-8
            );
        }
    }
    let rank = |revised| {
        board(&report, &view(&[("location", "06")], revised)).row("PSI-PROF").unwrap().rank
    };
    assert_eq!((rank(false), rank(true)), (5, 4));
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn societybench_matches_where_it_released_everything() {
    let report = audit(data("societybench-smci"));
    assert_eq!(
        (report.verdict(), checked(&report, "published figures re-derived")),
        (Verdict::Incomplete, 12)
    );
    assert_eq!(grades(&report, Code::AnswersMissing), [Grade::Unproven; 3]);
    let whole = board(&report, &View::default());
    for row in records("societybench-smci/recomputed.csv") {
        for (ours, theirs) in [("calibration", "cal_mean"), ("temporal", "time_mean")] {
            assert!(
                (whole.value(&row["system"], ours).unwrap() - number(&row[theirs])).abs() < 1e-8
            );
        }
    }
    let english = board(&report, &view(&[("edition", "en")], false));
    let baselines =
        ["frequency", "momentum"].map(|name| round(english.value(name, "calibration").unwrap(), 4));
    assert_eq!(baselines, [64.6199, 55.1693]);
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn forecastbench_matches_and_three_outcomes_flipped() {
    let (report, name) =
        (audit(data("forecastbench-2024-07-21")), "Superforecaster median forecast");
    assert_eq!(
        (report.verdict(), checked(&report, "published figures re-derived")),
        (Verdict::Incomplete, 24)
    );
    let first = board(&report, &View::default());
    let columns =
        ["dataset", "market_resolved", "market_open", "market", "overall_resolved", "overall"];
    assert_eq!(
        columns.map(|column| round(first.value(name, column).unwrap(), 6)),
        [0.122112, 0.081910, 0.054954, 0.074107, 0.102011, 0.098109]
    );
    near(board(&report, &view(&[], true)).value(name, "market_resolved"), 0.08302036951754387);
    assert_eq!(grades(&report, Code::AnswerEdited), [Grade::Unproven; 3]);
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn the_ssa_boards_and_matchups_follow_from_its_losses() {
    let report = analyze::of_losses(&std::fs::read(data("ssa-season0/losses.csv")).unwrap());
    let published = records("ssa-season0/published-board.csv");
    assert_eq!(published.len(), 48);
    for row in published {
        let scope = if row["view"] == "s0" { Scope::Season } else { Scope::Common };
        let board = board(&report, &View { scope, ..View::default() });
        assert_eq!(board.row(&row["method"]).unwrap().rank.to_string(), row["rank"]);
        for (column, places) in [("pairwise", 2), ("skill", 1), ("answered", 0)] {
            assert_eq!(
                round(board.value(&row["method"], column).unwrap(), places),
                number(&row[column]),
                "{row:?}"
            );
        }
    }
    let table = Outside::read(&std::fs::read(data("ssa-season0/methods.csv")).unwrap()).ok();
    let settings = Settings { table, rivals: vec!["kind=model".into()], ..Settings::default() };
    let ours = analyze::run(&report, &View::default(), Kind::Versus, &settings);
    let published = records("ssa-season0/published-vs-models.csv");
    assert_eq!(published.len(), 7);
    for row in published {
        let own = ours.iter().find(|own| own["entrant"] == row["method"]).unwrap();
        let own =
            ["vs_rivals", "beats_every_rival", "n"].map(|c| round(own[c].as_f64().unwrap(), 1));
        assert_eq!(own, ["vs_models", "beats_every_model", "questions"].map(|c| number(&row[c])));
    }
    let moves = analyze::run(&report, &View::default(), Kind::Influence, &settings);
    let most = moves
        .iter()
        .find(|row| row["entrant"] == "claude-sonnet-web" && row["measure"] == "skill")
        .unwrap();
    assert!(
        most["question"] == "civiqs-profile-2026-w43"
            && round(most["without"].as_f64().unwrap(), 1) == -1.9
    );
}
