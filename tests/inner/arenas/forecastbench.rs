use serde_json::{Value, json};

use super::*;
use crate::Verdict;

const BOARD: &str = "published/leaderboard.2025-09-05.csv";
const SET: &str = "forecast_sets/m.json";

/// Twenty dataset questions that all happen, one market that does not, and one open at 0.5.
pub(crate) fn bench() -> TempDir {
    let folder = TempDir::new().unwrap();
    let row = |source: &str, id: String, forecast: f64, to: f64| {
        json!({"source": source, "id": id, "resolution_date": "2025-02-01", "forecast": forecast,
            "resolved_to": to, "resolved": to != 0.5})
    };
    let mut rows: Vec<Value> = (0..20).map(|i| row("fred", format!("d{i}"), 0.9, 1.0)).collect();
    rows.extend([row("infer", "shut".into(), 0.2, 0.0), row("infer", "open".into(), 0.9, 0.5)]);
    let set = |list: &str, rows: &[Value]| {
        json!({"question_set": "2025-01-05-llm.json", "organization": "o", "model": "m", list: rows}).to_string()
    };
    write(&folder, SET, set("forecasts", &rows));
    write(&folder, "resolution_set.2025-09-05.json", set("resolutions", &rows));
    rows[3]["resolved_to"] = json!(0.0);
    write(&folder, "resolution_set.2026-01-01.json", set("resolutions", &rows[..21]));
    write(
        &folder,
        BOARD,
        "Organization,Model,Dataset Score (N=20),Overall Score (N=22)\no,m,0.01,0.055\n",
    );
    folder
}

#[test]
fn the_board_is_a_mean_of_means_and_flips_are_found() {
    let report = audit(bench());
    assert_eq!(
        (report.verdict(), checked(&report, "published figures re-derived")),
        (Verdict::Incomplete, 2)
    );
    let (first, latest) = (board(&report, &View::default()), board(&report, &view(&[], true)));
    near(first.value("m", "overall"), (0.01 + (0.04 + 0.16) / 2.0) / 2.0);
    near(first.value("m", "overall_resolved"), (0.01 + 0.04) / 2.0);
    near(latest.value("m", "overall"), ((0.19 + 0.81) / 20.0 + 0.04) / 2.0);
    let [flip] = found(&report, Code::AnswerEdited)[..] else { panic!() };
    assert_eq!(flip.question.as_deref(), Some("2025-01-05/fred/d3/2025-02-01"));
    assert_eq!(found(&report, Code::RoundVoided).len(), 1);
}

#[test]
fn a_dropped_row_is_imputed_up_to_five_percent() {
    let folder = bench();
    edit(&folder, SET, "\"forecast\":0.9", "\"forecast\":90");
    let report = audit(&folder);
    assert!(found(&report, Code::ForecastVoid)[0].message.contains("not a probability"));
    near(board(&report, &View::default()).value("m", "dataset"), (0.19 + 0.25) / 20.0);
    near(board(&report, &View::default()).value("m", "imputed"), 1.0);
    edit(&folder, SET, "\"forecast\":0.9,", "\"forecast\":null,");
    assert!(board(&audit(&folder), &View::default()).row("m").is_none());
}

#[test]
fn a_duplicate_or_nan_rejects_the_file_and_accuses_nobody() {
    for (from, to) in [("\"d1\"", "\"d0\""), ("0.9", "NaN")] {
        let folder = bench();
        edit(&folder, SET, from, to);
        let report = audit(&folder);
        assert!(found(&report, Code::FileUnreadable)[0].message.starts_with(SET));
        assert_eq!(report.verdict(), Verdict::Incomplete);
    }
}

#[test]
fn a_forged_cell_fails_unless_it_is_over_other_questions() {
    let folder = bench();
    edit(&folder, BOARD, "0.055", "0.045");
    assert_eq!(grades(&audit(&folder), Code::BoardWrong), [Grade::Failed]);
    edit(&folder, BOARD, "N=22", "N=30");
    assert_eq!(grades(&audit(&folder), Code::BoardWrong), [Grade::Unproven]);
    write(&folder, BOARD, "Model,Dataset,Market,Overall\nm,63.7,75.6,69.1\n");
    assert!(found(&audit(&folder), Code::LossUnchecked)[0].message.contains("out of scope"));
}

#[test]
#[ignore = "needs git"]
fn git_shows_flipped_outcomes_and_a_changed_set() {
    let folder = bench();
    let resolutions = "resolution_set.2025-09-05.json";
    std::fs::remove_file(folder.path().join("resolution_set.2026-01-01.json")).unwrap();
    weekly::commit(&folder, "2025-01-05T12:00");
    edit(&folder, resolutions, "\"resolved_to\":1.0", "\"resolved_to\":0.0");
    let flip = weekly::commit(&folder, "2025-03-01T12:00");
    edit(&folder, resolutions, "\"resolved_to\":0.0", "\"resolved_to\":1.0");
    edit(&folder, SET, "\"forecast\":0.9", "\"forecast\":1");
    weekly::commit(&folder, "2025-03-02T12:00");

    let rescoring = crate::inquiry::Rescoring { revised: false, at_deadline: true };
    let report = audit_with(folder.path(), Options { rescoring, ..Options::default() }).unwrap();
    let [edited] = found(&report, Code::AnswerEdited)[..] else { panic!() };
    assert_eq!(edited.question.as_deref(), Some("2025-01-05/fred/d0/2025-02-01"));
    assert!(edited.message.contains(&format!("then no from commit {flip}")), "{edited}");
    assert!(found(&report, Code::EditedAfterDeadline)[0].message.ends_with("from 0.01 to 0"));
    let mut then = View::default();
    then.what_if.at_deadline = true;
    near(board(&report, &View::default()).value("m", "dataset"), 0.19 / 20.0);
    near(board(&report, &then).value("m", "dataset"), 0.01);
}

#[test]
fn a_pointer_and_an_unchecked_leaderboard_are_named() {
    let folder = bench();
    write(&folder, SET, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    write(&folder, "leaderboards/csv/leaderboard_baseline.csv", "Rank,Model,Overall\n1,x,99\n");
    let report = audit(&folder);
    assert!(found(&report, Code::FileUnreadable)[0].message.ends_with("run `git lfs pull`"));
    assert!(
        found(&report, Code::LossUnchecked)
            .iter()
            .any(|finding| finding.message.starts_with("leaderboards/csv/"))
    );
}
