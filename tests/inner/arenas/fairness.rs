//! Boards on which entrants answered different questions.

use super::{weekly::*, *};
use crate::{
    analysis::{Kind, Settings},
    inquiry::{ArenaOptions, Rescoring},
};

/// In each round the skipper answers only the easy place, and is the worst there.
fn skipping(rounds: i64) -> TempDir {
    let folder = weekly::hub();
    let weeks: Vec<String> = (0..rounds).map(week).collect();
    for round in &weeks {
        write(&folder, &path("skipper", round), forecasts(round, &[("01", 1004.0)]));
        write(&folder, &path("good", round), forecasts(round, &[("01", 1001.0), ("US", 1100.0)]));
        write(
            &folder,
            &path("hub-baseline", round),
            forecasts(round, &[("01", 1002.0), ("US", 1200.0)]),
        );
    }
    let rows = weeks.iter().flat_map(|day| ["01", "US"].map(|place| (&day[..], place, 1000.0)));
    write(&folder, ORACLE, truth(&rows.collect::<Vec<_>>()));
    folder
}

fn order(board: &Board) -> Vec<&str> {
    board.rows.iter().map(|row| &*row.entrant).collect()
}

#[test]
fn skipping_the_hard_tasks_earns_nothing() {
    let report = audit(skipping(6));
    let (board, _) = report.board(&View::default()).unwrap();
    assert_eq!(order(&board), ["good", "hub-baseline", "skipper"]);
    for (name, skill) in [("good", 0.5), ("hub-baseline", 1.0), ("skipper", 2.0)] {
        near(board.value(name, "relative_skill"), skill);
    }
    let lead = board.rows[1].lead.unwrap();
    assert_eq!((lead.gap, lead.interval), (2.0, Some((2.0, 2.0))));
    for (kind, column) in
        [(Kind::Stability, "rank"), (Kind::Halves, "second_rank"), (Kind::Weekly, "rank")]
    {
        let mut rows = analyze::run(&report, &View::default(), kind, &Settings::default());
        rows.retain(|row| row["entrant"] == "skipper");
        assert!(!rows.is_empty() && rows.iter().all(|row| row[column] == 3), "{kind:?}");
    }
}

#[test]
fn the_tasks_of_one_round_are_one_piece_of_evidence() {
    let few = audit(skipping(4)).board(&View::default()).unwrap().0;
    assert_eq!(few.rows[0].lead.unwrap().interval, None);

    // One model wins all three places in four rounds of six. Eighteen tasks would make that clear.
    let folder = weekly::hub();
    let weeks: Vec<String> = (0..6).map(week).collect();
    for (number, round) in weeks.iter().enumerate() {
        let errors = if number < 4 { [1.0, 3.0] } else { [2.0, 1.0] };
        for (model, error) in ["a", "b"].into_iter().zip(errors) {
            write(
                &folder,
                &path(model, round),
                forecasts(round, &["US", "01", "02"].map(|place| (place, error))),
            );
        }
    }
    let rows = weeks.iter().flat_map(|day| ["US", "01", "02"].map(|place| (&day[..], place, 0.0)));
    write(&folder, ORACLE, truth(&rows.collect::<Vec<_>>()));
    let report = audit(&folder);
    let lead = report.board(&View::default()).unwrap().0.rows[0].lead.unwrap();
    assert!(lead.gap == 1.0 && lead.interval.is_some() && lead.is_tie(), "{lead:?}");
}

#[test]
fn flusights_rule_takes_logs_and_leaves_off_the_part_timers() {
    let folder = skipping(1);
    let arena =
        ArenaOptions { log_scale: true, baseline: Some("good".into()), ..ArenaOptions::default() };
    let report = audit_with(folder.path(), Options { arena, ..Options::default() }).unwrap();
    let of = |share| board(&report, &View { least_share: Some(share), ..View::default() });
    near(of(0.5).value("skipper", "wis"), (1005.0f64 / 1001.0).ln());
    assert_eq!(order(&of(0.75)), ["good", "hub-baseline"]);
    near(of(0.75).value("good", "relative_skill"), 1.0);
    let arena = ArenaOptions { baseline: Some("god".into()), ..ArenaOptions::default() };
    assert!(audit_with(folder.path(), Options { arena, ..Options::default() }).is_err());
}

#[test]
fn a_hub_that_keeps_no_forecasts_gives_the_same_revised_board() {
    let folder = hub::hub();
    let target = Target::open(folder.path().to_str().unwrap()).unwrap();
    let rescoring = Rescoring { revised: true, at_deadline: false };
    let options = Options { keep: Keep::WhatIf, rescoring, ..Options::default() };
    let lean = remote::audit(&target, &Policy::default(), &options, &Network::default()).unwrap();
    assert!(lean.cases.iter().flat_map(|case| &case.entries).all(|entry| entry.forecast.is_none()));
    let rows = |report: &Report, revised| {
        crate::report::tables::board(
            &board(report, &view(&[], revised)),
            None,
            crate::sheet::Format::Csv,
        )
        .rows
    };
    assert_ne!(rows(&lean, true), rows(&lean, false));
    for revised in [false, true] {
        assert_eq!(rows(&lean, revised), rows(&audit(&folder), revised));
    }
}

#[test]
fn a_table_ranks_on_shared_questions_and_a_fixed_rule_gets_a_warning() {
    let text = "question,entrant,probability,outcome\neasy,skipper,0.8,1\neasy,good,0.9,1\nhard,good,0.5,1\n";
    let mut report = table(text).unwrap();
    let (fair, selection) = report.board(&View::default()).unwrap();
    assert_eq!(
        (order(&fair)[0], crate::report::board::cautions(&fair, &selection).len()),
        ("good", 0)
    );

    report.seasons[0].is_relative = false;
    let (fixed, selection) = report.board(&View::default()).unwrap();
    assert_eq!(order(&fixed)[0], "skipper");
    let told = crate::report::board::cautions(&fixed, &selection).concat();
    assert!(
        told.contains("on the 1 question that both answered good is ahead, 0.01000 to 0.04000"),
        "{told}"
    );
}

#[test]
fn a_loss_of_zero_leaves_the_others_in_order() {
    let folder = skipping(1);
    write(&folder, &path("exact", ROUND), forecasts(ROUND, &[("01", 1000.0)]));
    write(&folder, &path("once-exact", ROUND), forecasts(ROUND, &[("01", 1000.0), ("US", 9000.0)]));
    let board = board(&audit(&folder), &View::default());
    assert_eq!(order(&board), ["exact", "good", "hub-baseline", "skipper", "once-exact"]);
    assert!(board.rows.iter().all(|row| board.value(&row.entrant, "relative_skill").is_some()));
}

#[test]
fn to_lose_only_against_flawless_rivals_is_no_skill() {
    let folder = weekly::hub();
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0), (ROUND, "01", 0.0)]));
    write(&folder, &path("good", ROUND), forecasts(ROUND, &[("US", 99.0), ("01", 0.0)]));
    write(&folder, &path("poor", ROUND), forecasts(ROUND, &[("US", 50.0), ("01", 0.0)]));
    write(&folder, &path("awful", ROUND), forecasts(ROUND, &[("01", 5000.0)]));
    assert_eq!(order(&board(&audit(&folder), &View::default())), ["good", "poor", "awful"]);
}
