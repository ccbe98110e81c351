//! What git says about forecasts, answers and rules.

use std::fs;

use super::{weekly::*, *};
use crate::{
    Claim, Verdict,
    inquiry::{ArenaOptions, Rescoring},
};

const IN_TIME: &str = "2026-01-07T12:00";
const ANSWERED: &str = "2026-01-14T12:00";
const LATE: &str = "2026-02-01T12:00";

fn now() -> Options {
    Options { now: "2026-06-01".parse().unwrap(), ..Options::default() }
}

fn audit(folder: impl AsRef<Path>) -> Report {
    audit_with(folder.as_ref(), now()).unwrap()
}

fn at_deadline(folder: &TempDir) -> Board {
    let rescoring = Rescoring { revised: false, at_deadline: true };
    let report = audit_with(folder.path(), Options { rescoring, ..now() }).unwrap();
    let mut view = View::default();
    view.what_if.at_deadline = true;
    board(&report, &view)
}

/// Who is late, and who has edited.
fn named(report: &Report) -> [Vec<&str>; 2] {
    [Code::FiledLate, Code::EditedAfterDeadline].map(|code| {
        found(report, code).iter().map(|finding| finding.entrant.as_deref().unwrap()).collect()
    })
}

/// Each model has filed in time, and the answer 100 has come out.
fn answered(models: &[(&str, f64)]) -> TempDir {
    let folder = weekly::hub();
    models.iter().for_each(|(model, value)| file(&folder, model, *value));
    commit(&folder, IN_TIME);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
    commit(&folder, ANSWERED);
    folder
}

fn remove(folder: &TempDir, path: &str) {
    fs::remove_file(folder.path().join(path)).unwrap();
}

#[test]
#[ignore = "needs git"]
fn late_files_edits_and_withdrawals_are_reported_and_can_be_left_out() {
    let folder = answered(&[("honest", 90.0), ("edits", 50.0), ("withdraws", 20.0)]);
    assert_eq!(audit(&folder).findings.own_grade(Claim::Timely), Some(Grade::Attested));
    file(&folder, "edits", 100.0);
    file(&folder, "late", 99.0);
    remove(&folder, &path("withdraws", ROUND));
    let id = commit(&folder, LATE);
    let report = audit(&folder);
    assert_eq!(named(&report), [vec!["late"], vec!["edits", "withdraws"]]);
    assert_eq!(
        (report.verdict(), report.findings.own_grade(Claim::Timely)),
        (Verdict::Incomplete, Some(Grade::Unproven))
    );
    let edit = &found(&report, Code::EditedAfterDeadline)[0].message;
    for part in
        [&id[..], "24.3 days after the deadline", "answer was out for 1 of 1", "from 50 to 0"]
    {
        assert!(edit.contains(part), "{edit}");
    }
    let then = at_deadline(&folder);
    let wis = ["honest", "edits", "withdraws", "late"].map(|model| then.value(model, "wis"));
    assert_eq!(wis, [Some(10.0), Some(50.0), Some(80.0), None]);
}

#[test]
#[ignore = "needs git"]
fn the_deadline_is_the_end_of_the_day_in_the_hubs_zone_plus_the_grace() {
    let folder = weekly::hub();
    for (model, time) in
        [("a", "08T04:59"), ("b", "08T05:00"), ("c", "09T04:59"), ("d", "09T05:00")]
    {
        file(&folder, model, 1.0);
        commit(&folder, &format!("2026-01-{time}"));
    }
    assert_eq!(named(&audit(&folder))[0], ["d"]);
    let arena = ArenaOptions { grace: Some(0), ..ArenaOptions::default() };
    assert_eq!(
        named(&audit_with(folder.path(), Options { arena, ..now() }).unwrap())[0],
        ["b", "c", "d"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_move_or_another_way_to_save_is_no_edit_and_a_copy_is_late() {
    let folder = answered(&[
        ("moved", 1.0),
        ("saved", 2.0),
        ("renamed", 3.0),
        ("undone", 4.0),
        ("copied", 5.0),
    ]);
    let resaved = |value| {
        let text =
            forecasts(ROUND, &[("US", value)]).replace(",US,", ",\"US\",").replace("0.5,", "0.50,");
        let mut lines: Vec<&str> = text.lines().collect();
        lines[1..].reverse();
        lines.join("\r\n")
    };
    for model in ["moved", "saved", "renamed"] {
        remove(&folder, &path(model, ROUND));
    }
    file(&folder, "moved-here", 1.0);
    write(&folder, &path("saved", ROUND).replace(".csv", ".tsv"), resaved(2.0).replace(',', "\t"));
    write(&folder, &path("renamed-and-saved", ROUND), resaved(3.0));
    file(&folder, "undone", 100.0);
    file(&folder, "copy", 5.0);
    commit(&folder, LATE);
    file(&folder, "undone", 4.0);
    commit(&folder, "2026-02-02T12:00");
    assert_eq!(named(&audit(&folder)), [vec!["copy"], vec![]]);
    assert_eq!(at_deadline(&folder).rows.len(), 5);
}

#[test]
#[ignore = "needs git"]
fn no_name_or_date_makes_a_late_forecast_early() {
    let folder = answered(&[("honest", 90.0)]);
    let time = format!("{LATE}:00Z");
    // A branch with an early commit, merged late.
    git(folder.path(), &time, &["checkout", "-q", "-b", "side", "HEAD~"]);
    file(&folder, "branch", 100.0);
    commit(&folder, IN_TIME);
    git(folder.path(), &time, &["checkout", "-q", "main"]);
    git(folder.path(), &time, &["merge", "-q", "--no-edit", "side"]);
    // A commit dated before its parent, and old rows in the file of a round that is still open.
    file(&folder, "backdated", 99.0);
    write(&folder, &path("smuggles", &week(9)), forecasts(ROUND, &[("US", 98.0)]));
    commit(&folder, IN_TIME);
    // A deadline that is extended after it has passed.
    edit(&folder, TASKS, "\"end\":-3", "\"end\":300");
    commit(&folder, "2026-02-02T12:00");
    assert_eq!(named(&audit(&folder))[0], ["backdated", "branch", "smuggles"]);

    file(&folder, "honest", 100.0);
    let report = audit(&folder);
    assert!(
        found(&report, Code::StampAbsent)[0]
            .message
            .ends_with("its present values are in no commit")
    );
    near(at_deadline(&folder).value("honest", "wis"), 10.0);
}

#[test]
#[ignore = "needs git"]
fn keeping_the_better_of_two_forecasts_is_an_edit() {
    let folder = weekly::hub();
    let others =
        [path("twice", ROUND).replace(".csv", ".tsv"), "model-output/alias/other.csv".into()];
    let drafts = ["scratch/1/", "scratch/2/"].map(|folder| format!("{folder}{ROUND}-drafts.csv"));
    for (path, value) in
        others.iter().map(|path| (path, 500.0)).chain(drafts.iter().zip([99.0, 501.0]))
    {
        write(&folder, path, forecasts(ROUND, &[("US", value)]));
    }
    [("twice", 100.0), ("alias", 101.0), ("honest", 90.0)]
        .iter()
        .for_each(|(model, value)| file(&folder, model, *value));
    commit(&folder, IN_TIME);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
    others.iter().chain(&drafts).for_each(|path| remove(&folder, path));
    file(&folder, "drafts", 99.0);
    // A repeat under next week's name voids the forecast now, and not as it stood.
    write(&folder, &path("honest", &week(1)), forecasts(ROUND, &[("US", 90.0)]));
    commit(&folder, LATE);
    assert_eq!(named(&audit(&folder)), [vec!["drafts", "honest", "twice"], vec!["alias"]]);
    assert_eq!(
        at_deadline(&folder).rows.iter().map(|row| &*row.entrant).collect::<Vec<_>>(),
        ["honest"]
    );
}

#[test]
#[ignore = "needs git"]
fn a_hubs_own_changes_make_nobody_late_or_early() {
    let folder = answered(&[("a", 90.0), ("in-lfs", 80.0)]);
    let bytes = forecasts(ROUND, &[("US", 80.0)]);
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n",
        crate::model::Hash::of(bytes.as_bytes()),
        bytes.len()
    );
    fs::remove_dir_all(folder.path().join("model-output")).unwrap();
    write(&folder, "out/in-lfs/2026-01-10-in-lfs.csv", pointer);
    write(
        &folder,
        "out/a/2026-01-10-a.csv",
        forecasts(ROUND, &[("US", 90.0)]).replace("horizon", "horizon_weeks"),
    );
    edit(&folder, TASKS, "horizon", "horizon_weeks");
    write(&folder, ADMIN.0, r#"{"timezone": "Pacific/Honolulu", "model_output_dir": "out"}"#);
    commit(&folder, LATE);
    write(
        &folder,
        "out/late/2026-01-10-late.csv",
        fs::read_to_string(folder.path().join("out/a/2026-01-10-a.csv")).unwrap(),
    );
    commit(&folder, LATE);
    let report = audit(&folder);
    assert_eq!(named(&report), [vec!["late"], vec![]]);
    assert!(found(&report, Code::FiledLate)[0].message.contains("(2026-01-08T04:59:59Z)"));
}

#[test]
#[ignore = "needs git"]
fn a_placeholder_is_no_release_and_a_new_format_keeps_the_old_vintages() {
    let folder = weekly::hub();
    write(&folder, ORACLE, truth(&[(ROUND, "US", 0.0)]));
    file(&folder, "a", 90.0);
    commit(&folder, IN_TIME);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
    commit(&folder, ANSWERED);
    remove(&folder, ORACLE);
    write(
        &folder,
        "target-data/oracle-output.tsv",
        truth(&[(ROUND, "US", 120.0)]).replace(',', "\t"),
    );
    commit(&folder, LATE);
    let report = audit(&folder);
    assert_eq!((wis(&report, "a"), grades(&report, Code::StampAfterRelease)), (Some(10.0), vec![]));
}

#[test]
#[ignore = "needs git"]
fn a_deadline_after_the_answer_attests_nothing() {
    let folder = weekly::hub();
    edit(&folder, TASKS, "\"end\":-3", "\"end\":300");
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
    commit(&folder, ANSWERED);
    file(&folder, "a", 100.0);
    commit(&folder, LATE);
    let report = audit(&folder);
    assert_eq!(
        (named(&report), grades(&report, Code::StampAfterRelease)),
        ([vec![], vec![]], vec![Grade::Unproven])
    );
}

#[test]
#[ignore = "needs git"]
fn a_forecast_keeps_its_date_when_its_file_gains_others() {
    let folder = weekly::hub();
    edit(&folder, TASKS, "\"end\":-3", "\"end\":300");
    file(&folder, "a", 90.0);
    commit(&folder, IN_TIME);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
    commit(&folder, ANSWERED);
    write(&folder, &path("a", ROUND), forecasts(ROUND, &[("US", 90.0), ("01", 5.0)]));
    commit(&folder, LATE);
    assert_eq!(grades(&audit(&folder), Code::StampAfterRelease), []);
}

#[test]
#[ignore = "needs git"]
fn to_name_the_place_afterwards_is_an_edit() {
    let folder = weekly::hub();
    edit(&folder, TASKS, "\"02\"", "\"NA\"");
    write(&folder, &path("a", ROUND), forecasts(ROUND, &[("NA", 100.0)]));
    commit(&folder, IN_TIME);
    file(&folder, "a", 100.0);
    commit(&folder, LATE);
    assert_eq!(named(&audit(&folder)), [vec![], vec!["a"]]);
}

#[test]
#[ignore = "needs git"]
fn a_file_is_followed_through_folders_that_the_hub_never_named() {
    let folder = weekly::hub();
    write(&folder, &format!("first/a/{ROUND}-a.csv"), forecasts(ROUND, &[("US", 90.0)]));
    commit(&folder, IN_TIME);
    for (from, to) in [("first", "second"), ("second", "model-output")] {
        fs::rename(folder.path().join(from), folder.path().join(to)).unwrap();
        commit(&folder, LATE);
    }
    assert_eq!(grades(&audit(&folder), Code::FiledLate), []);
}

#[test]
#[ignore = "needs git"]
fn a_deadline_follows_the_zone_until_it_has_passed() {
    let deadline_with = |admin: &str, since: &str| {
        let folder = weekly::hub();
        commit(&folder, IN_TIME);
        write(&folder, ADMIN.0, admin);
        commit(&folder, since);
        write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0)]));
        file(&folder, "a", 90.0);
        audit(&folder).cases[0].lock.unwrap().to_string()
    };
    let pacific = r#"{"timezone": "US/Pacific"}"#;
    assert_eq!(deadline_with(pacific, "2026-01-08T01:00"), "2026-01-08T07:59:59Z");
    assert_eq!(deadline_with(pacific, ANSWERED), "2026-01-08T04:59:59Z");
    assert_eq!(deadline_with("{}", IN_TIME), "2026-01-07T23:59:59Z");
}

#[test]
#[ignore = "needs git"]
fn a_value_from_before_its_day_is_not_the_first_release() {
    let folder = weekly::hub();
    file(&folder, "a", 90.0);
    let rows =
        format!("wk inc hosp,US,{ROUND},2026-01-08,20\nwk inc hosp,US,{ROUND},2026-01-14,100\n");
    let series = format!("target,location,target_end_date,as_of,observation\n{rows}");
    write(&folder, "target-data/time-series.csv", series);
    commit(&folder, ANSWERED);
    assert_eq!(wis(&audit(&folder), "a"), Some(10.0));
}

#[test]
#[ignore = "needs git"]
fn a_shallow_clone_says_that_it_shows_nothing() {
    let (folder, clone) = (answered(&[("a", 90.0)]), TempDir::new().unwrap());
    let source = format!("file://{}", folder.path().display());
    git(clone.path(), "", &["clone", "-q", "--depth=1", &source, "."]);
    let report = audit(&clone);
    assert_eq!(
        (named(&report), grades(&report, Code::HistoryAbsent)),
        ([vec![], vec![]], vec![Grade::Unproven])
    );
    let rescoring = Rescoring { revised: false, at_deadline: true };
    assert!(audit_with(clone.path(), Options { rescoring, ..now() }).is_err());
}

#[test]
#[ignore = "needs git"]
fn a_round_is_held_against_the_rules_of_its_day() {
    let folder = answered(&[("a", 90.0)]);
    write(&folder, &path("b", ROUND), forecasts(ROUND, &[("US", 1.0)]).replace("0.25", "0.1"));
    commit(&folder, ANSWERED);
    edit(&folder, TASKS, "0.25", "0.1");
    commit(&folder, LATE);
    let report = audit(&folder);
    let [void] = found(&report, Code::ForecastVoid)[..] else { panic!() };
    assert_eq!((void.entrant.as_deref(), wis(&report, "a")), (Some("b"), Some(10.0)));
}

#[test]
#[ignore = "needs git"]
fn the_truths_vintages_come_from_its_commits() {
    let folder = answered(&[("a", 90.0)]);
    // The archive is named for the last week that it had at first, and is later written over.
    let archive = "target-data/archive/2026-01-03.csv";
    write(&folder, archive, truth(&[]));
    commit(&folder, ANSWERED);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 120.0)]));
    write(&folder, archive, truth(&[(ROUND, "US", 120.0)]));
    commit(&folder, LATE);
    let report = audit(&folder);
    near(wis(&report, "a"), 10.0);
    near(board(&report, &view(&[], true)).value("a", "wis"), 30.0);
}

#[test]
#[ignore = "needs git"]
fn a_repositorys_own_settings_run_nothing() {
    let folder = answered(&[("a", 90.0)]);
    let mark = folder.path().join("ran");
    let program = format!("touch {}; false", mark.display());
    write(&folder, ".gitattributes", "* filter=x diff=x\n");
    for name in [
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.x.textconv",
        "filter.x.clean",
        "filter.x.smudge",
    ] {
        git(folder.path(), "", &["config", name, &program]);
    }
    file(&folder, "a", 91.0);
    near(at_deadline(&folder).value("a", "wis"), 10.0);
    assert!(!mark.exists());
}
