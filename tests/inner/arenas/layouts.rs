//! Hubs as they are published.

use serde_json::json;

use super::{weekly::*, *};
use crate::{
    Verdict,
    inquiry::{ArenaOptions, Filter},
    report::scores::{self, Details},
    sheet::Format,
};

fn with(folder: &TempDir, arena: ArenaOptions) -> Report {
    audit_with(folder.path(), Options { arena, ..Options::default() }).unwrap()
}

fn set_tasks(folder: &TempDir, change: impl FnOnce(&mut serde_json::Value)) {
    let mut tasks = tasks();
    change(&mut tasks["rounds"][0]["model_tasks"][0]);
    write(folder, TASKS, tasks.to_string());
}

#[test]
fn the_output_folder_and_partitions_are_found() {
    let folder = weekly::hub();
    write(&folder, ADMIN.0, r#"{"model_output_dir": "./out/forecasts/"}"#);
    write(&folder, "out/forecasts/a/2026-01-10-a.csv", forecasts(ROUND, &[("01", 10.0)]));
    for (as_of, value) in [("2026-01-21", 15), ("2026-01-14", 12)] {
        let path = format!(
            "target-data/time-series/as_of={as_of}/target=wk%20inc%20hosp/location=1/part-0.csv"
        );
        write(&folder, &path, format!("target_end_date,observation\n{ROUND},{value}\n"));
    }
    let report = audit(&folder);
    near(wis(&report, "a"), 2.0);
    near(board(&report, &view(&[], true)).value("a", "wis"), 5.0);
}

#[test]
fn truth_is_joined_by_its_day_whatever_that_column_is_called() {
    for column in ["date", "truth_date", "Week Ending"] {
        let folder = weekly::hub();
        file(&folder, "a", 10.0);
        write(&folder, &path("a", &week(1)), forecasts(&week(1), &[("US", 20.0)]));
        write(
            &folder,
            "target-data/latest.csv",
            format!("target,location,{column},value\nwk inc hosp,US,{ROUND},11\n"),
        );
        let board = board(&audit(&folder), &View::default());
        assert_eq!((board.questions, board.value("a", "wis")), (1, Some(1.0)), "{column}");
    }
}

#[test]
fn truth_that_does_not_say_when_or_where_is_not_joined() {
    for (table, cause) in [
        (
            "target,location,year_week,value\nwk inc hosp,US,2026-W02,11\n",
            "no column could give target_end_date",
        ),
        (
            "target,location,from,to,value\nwk inc hosp,US,2026-01-04,2026-01-10,11\n",
            "any of from, to",
        ),
        ("target,date,value\nwk inc hosp,2026-01-10,11\n", "no column location"),
        (
            "target,location,date,value\nwk inc hosp,US,2026-01-10,11\nwk inc hosp,US,2026-01-10,12\n",
            "two values",
        ),
    ] {
        let folder = weekly::hub();
        file(&folder, "a", 10.0);
        write(&folder, "target-data/latest.csv", table);
        let report = audit(&folder);
        assert!(found(&report, Code::TruthUnjoined)[0].message.contains(cause), "{cause}");
        assert_eq!(wis(&report, "a"), None);
    }
}

#[test]
fn a_value_with_no_day_is_not_taken_for_another_seasons() {
    let folder = weekly::hub();
    let peak = |rounds: &[&str]| {
        set_tasks(&folder, |group| {
            group["task_ids"]["reference_date"] = json!({"optional": rounds});
            group["task_ids"]["target_end_date"] = json!({"optional": null});
        });
        audit(&folder)
    };
    write(
        &folder,
        &path("a", ROUND),
        forecasts(ROUND, &[("US", 10.0)]).replace("US,2026-01-10", "US,NA"),
    );
    write(&folder, ORACLE, truth(&[("NA", "US", 13.0)]));
    near(wis(&peak(&[ROUND]), "a"), 3.0);
    let two_seasons = peak(&["2024-12-07", ROUND]);
    assert_eq!(
        (wis(&two_seasons, "a"), grades(&two_seasons, Code::TruthUnjoined)),
        (None, vec![Grade::Unproven])
    );
}

#[test]
fn a_day_can_follow_from_an_origin_and_a_horizon() {
    let folder = weekly::hub();
    set_tasks(&folder, |group| {
        _ = group["task_ids"].as_object_mut().unwrap().remove("target_end_date")
    });
    let rows = forecasts(ROUND, &[("US", 10.0)]);
    write(&folder, &path("a", ROUND), rows.replace("hosp,0", "hosp,1"));
    write(
        &folder,
        "target-data/2026-02-01_rsv.csv",
        truth(&[("2026-01-16", "US", 14.0), (ROUND, "US", 99.0)]),
    );
    let unjoined = audit(&folder);
    assert!(found(&unjoined, Code::TruthUnjoined)[0].message.contains("--target-date"));
    assert_eq!(wis(&unjoined, "a"), None);
    for sum in ["reference_date + 7*horizon - 1", "reference_date-1+horizon*7"] {
        let target_date = Some(sum.parse().unwrap());
        near(
            wis(&with(&folder, ArenaOptions { target_date, ..ArenaOptions::default() }), "a"),
            4.0,
        );
    }
}

#[test]
fn a_file_with_no_target_column_goes_by_its_name_or_by_the_filter() {
    let folder = weekly::hub();
    file(&folder, "a", 10.0);
    write(
        &folder,
        &path("b", ROUND),
        forecasts(ROUND, &[("US", 0.5)]).replace("wk inc hosp", "wk prop visits"),
    );
    let table = |value| format!("date,location,value\n{ROUND},US,{value}\n");
    write(&folder, "target-data/latest.csv", table(12.0));
    assert_eq!(grades(&audit(&folder), Code::TruthUnjoined), [Grade::Unproven]);
    let filter = Filter::parse(&["target=wk inc hosp"]).unwrap();
    near(
        wis(&audit_with(folder.path(), Options { filter, ..Options::default() }).unwrap(), "a"),
        2.0,
    );

    std::fs::remove_file(folder.path().join("target-data/latest.csv")).unwrap();
    write(&folder, "target-data/target-hospital-admissions.csv", table(15.0));
    write(
        &folder,
        "auxiliary-data/target-data-archive/target-hospital-admissions_2026-01-14.csv",
        table(11.0),
    );
    write(&folder, "target-data/ed-visits.csv", table(0.25));
    let report = audit(&folder);
    let of = |target, model, revised| {
        board(&report, &view(&[("target", target)], revised)).value(model, "wis")
    };
    near(of("wk inc hosp", "a", false), 1.0);
    near(of("wk inc hosp", "a", true), 5.0);
    near(of("wk prop visits", "b", false), 0.25);
    let (ranked, selection) = report.board(&view(&[("target", "wk inc hosp")], false)).unwrap();
    let told = crate::report::board::about(&ranked, &selection).concat();
    assert!(
        told.contains("vintage of 2026-01-14") && told.contains("taken to be of \"wk inc hosp\""),
        "{told}"
    );
}

#[test]
fn a_vintage_in_another_unit_is_left_out() {
    let folder = weekly::hub();
    file(&folder, "a", 10.0);
    let weeks: Vec<String> = (0..12).map(week).collect();
    let all = |value| truth(&weeks.iter().map(|day| (&day[..], "US", value)).collect::<Vec<_>>());
    write(&folder, ORACLE, all(12.0));
    write(&folder, "target-data/old/2026-04-01.csv", all(1200.0));
    let report = audit(&folder);
    near(wis(&report, "a"), 2.0);
    assert!(found(&report, Code::FileUnread)[0].message.contains("1 version left out"));
}

#[test]
fn a_cdf_is_scored_on_a_number_or_on_the_oracles_steps() {
    let folder = weekly::hub();
    set_tasks(&folder, |group| {
        group["output_type"] = json!({"cdf": {"output_type_id": {"required": [1, 2, 10]}}})
    });
    let task = format!("{ROUND},wk inc hosp,0,US,{ROUND},cdf");
    let rows = format!("{HEAD}{task},10,0.9\n{task},1,0.2\n{task},2,0.6\n");
    write(&folder, &path("a", ROUND), &rows);
    let rps = || board(&audit(&folder), &View::default()).value("a", "rps");
    write(&folder, ORACLE, truth(&[(ROUND, "US", 2.0)]));
    near(rps(), 0.04 + 0.16 + 0.01);
    for (steps, expected) in [([0, 1, 1], 0.21), ([0, 0, 0], 0.04 + 0.36 + 0.81)] {
        let steps =
            [1, 2, 10].iter().zip(steps).rev().map(|(at, step)| format!("{task},{at},{step}\n"));
        write(
            &folder,
            ORACLE,
            HEAD.replace(",value", ",oracle_value") + &steps.collect::<String>(),
        );
        near(rps(), expected);
    }
    for (from, to, cause) in
        [("2,0.6", "2,0.1", "falls"), ("2,0.6", "3,0.6", "not one of the hub's")]
    {
        write(&folder, &path("a", ROUND), rows.replace(from, to));
        assert!(found(&audit(&folder), Code::ForecastVoid)[0].message.contains(cause));
    }
}

#[test]
fn counts_are_the_truth_of_shares_only_as_shares() {
    let folder = TempDir::new().unwrap();
    let group = json!({
        "task_ids": {
            "target_date": {"optional": [ROUND]},
            "location": {"optional": ["AL", "AK"]},
            "clade": {"required": ["x", "y"]},
        },
        "output_type": {"mean": {}},
        "target_metadata": [{"target_keys": null, "target_type": "compositional"}],
    });
    write(&folder, TASKS, json!({"rounds": [{"model_tasks": [group]}]}).to_string());
    let rows = |head: &str, rows: [&str; 4]| {
        format!("target_date,location,clade,{head}\n")
            + &rows.map(|row| format!("{ROUND},{row}\n")).concat()
    };
    let means = ["AL,x,mean,,0.5", "AL,y,mean,,0.5", "AK,x,mean,,0.5", "AK,y,mean,,0.5"];
    write(&folder, &path("a", ROUND), rows("output_type,output_type_id,value", means));
    write(&folder, ORACLE, rows("oracle_value", ["AL,x,30", "AL,y,10", "AK,x,0", "AK,y,0"]));
    write(
        &folder,
        "target-data/time-series/as_of=2026-01-11/a.csv",
        rows("observation", ["AL,x,1", "AL,y,0", "AK,x,1", "AK,y,0"]),
    );
    let board = board(&audit(&folder), &View::default());
    assert_eq!((board.questions, board.value("a", "squared_error")), (2, Some(0.0625)));
}

#[test]
fn every_file_that_is_not_read_is_named() {
    let folder = weekly::hub();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    let files = [
        ("model-output/a/2026-01-10-a.xlsx", "x", Code::FileUnreadable),
        ("model-output/stray.csv", "x", Code::FileUnreadable),
        ("model-output/b/2026-01-10-b.parquet", pointer, Code::FileUnreadable),
        ("model-output/README.md", "x", Code::FileUnread),
        ("target-data/locations.csv", "location,name\nUS,x\n", Code::FileUnread),
        ("target-data/old.csv.gz", "x", Code::FileUnread),
        ("auxiliary-data/target-data-archive/old.csv", "x", Code::FileUnread),
    ];
    files.iter().for_each(|(path, text, _)| write(&folder, path, text));
    let report = audit(&folder);
    for (path, text, code) in files {
        let finding =
            found(&report, code).into_iter().find(|finding| finding.message.contains(path));
        assert_eq!(finding.expect(path).message.contains("Git LFS pointer"), text == pointer);
    }
}

#[test]
fn the_parts_of_a_long_table_keep_its_header_and_its_lines() {
    let text = "a title\nname;value\na;1\n\"b\nb\";2\n\nc;3\nd;4\ne";
    let mut rows = Vec::new();
    let outcome = crate::input::Table::read_in_parts(
        text.as_bytes(),
        &[&["name"], &["value"]],
        3,
        &mut |part| {
            let value = part.find(&["value"])?;
            rows.extend(part.rows().map(|row| (row.line(), row.text(value).to_owned())));
            Ok(())
        },
    );
    assert_eq!(rows, [(3, "1".into()), (4, "2".into()), (7, "3".into())]);
    assert!(outcome.unwrap_err().to_string().starts_with("line 9: the file is cut short"));
}

#[test]
fn a_task_id_that_a_target_has_no_value_for_is_not_needed_in_its_truth() {
    let folder = weekly::hub();
    set_tasks(&folder, |group| {
        group["task_ids"]["age_group"] = json!({"required": null, "optional": null})
    });
    file(&folder, "a", 10.0);
    write(&folder, ORACLE, truth(&[(ROUND, "US", 13.0), (ROUND, "Atlantis", 1.0)]));
    let report = audit(&folder);
    assert_eq!((wis(&report, "a"), checked(&report, "rows of truth for no task")), (Some(3.0), 1));
}

#[test]
fn details_give_the_task_the_forecast_and_the_answer() {
    let report = audit(hub::hub());
    let details = Details::new(&report.cases, Format::Json);
    let rows = scores::sheet(&report.cases, Some(&details)).json();
    let is_it =
        |row: &&serde_json::Value| row["entrant"] == "team-a" && row["output_type"] == "quantile";
    let row = rows.as_array().unwrap().iter().find(is_it).unwrap();
    assert_eq!(
        ["location", "forecast", "answer", "revised_answer"].map(|name| row[name].clone()),
        [json!("06"), json!({"0.25": 8.0, "0.5": 10.0, "0.75": 12.0}), json!(10.0), json!(16.0)]
    );
}

/// Three models, whose scores on the states were published on the second of three vintages.
fn published() -> (TempDir, TempDir) {
    let (folder, site) = (weekly::hub(), TempDir::new().unwrap());
    for (model, value) in [("a", 10.0), ("hub-baseline", 20.0), ("z", 4.0)] {
        write(
            &folder,
            &path(model, ROUND),
            forecasts(ROUND, &[("US", 500.0), ("01", value), ("02", value)]),
        );
    }
    for (day, value) in [("2026-01-14", 11.0), ("2026-01-21", 12.0), ("2026-01-28", 13.0)] {
        let rows = ["US", "01", "02"].map(|place| (ROUND, place, value));
        write(&folder, &format!("target-data/snapshots/{day}.csv"), truth(&rows));
    }
    write(
        &site,
        STATES,
        "model_id,wis_scaled_relative_skill,wis,n\na,0.25,2,2\nhub-baseline,1,8,2\nz,1,8,2\n",
    );
    (folder, site)
}

const STATES: &str = "scores/wk inc hosp/states/scores.csv";

#[test]
fn published_scores_are_held_against_the_tasks_and_the_vintage_that_they_cover() {
    let (folder, site) = published();
    let check = |tests: &[&str]| {
        let published_where = Filter::parse(tests).unwrap();
        with(
            &folder,
            ArenaOptions {
                published: vec![site.path().into()],
                published_where,
                ..ArenaOptions::default()
            },
        )
    };
    let unscoped = check(&[]);
    assert_eq!(unscoped.verdict(), Verdict::Incomplete);
    assert!(
        found(&unscoped, Code::BoardWrong)[0].message.contains("n=2, and the hub has 3 forecasts")
    );
    let by_flag = check(&["location!=US"]);
    let set = json!({"eval_set_name": "states", "task_filters": {"location": ["01", "02"], "horizon": [0]}});
    write(
        &site,
        "predevals-options.json",
        json!({"targets": [{"target_id": "wk inc hosp"}], "eval_sets": [set]}).to_string(),
    );
    for report in [by_flag, check(&[])] {
        assert_eq!(checked(&report, "published figures re-derived"), 6);
        assert!(
            found(&report, Code::VintageMatched)[0]
                .message
                .ends_with("3 of 3 rows matches the truth as it stood on 2026-01-21")
        );
    }
    edit(&site, STATES, "0.25", "0.3");
    assert_eq!(grades(&check(&[]), Code::BoardWrong), [Grade::Unproven]);
    edit(&site, STATES, "0.3,2,", "0.25,2.5,");
    assert_eq!(grades(&check(&[]), Code::BoardWrong), [Grade::Failed]);
    // One mean that matches may do so by chance.
    edit(&site, STATES, "z,1,8,2\n", "");
    assert_eq!(grades(&check(&[]), Code::BoardWrong), [Grade::Unproven]);
}

#[test]
fn a_published_relative_skill_is_zero_after_one_flawless_pairing() {
    let folder = weekly::hub();
    write(&folder, ORACLE, truth(&[(ROUND, "US", 100.0), (ROUND, "01", 10.0)]));
    write(&folder, &path("a", ROUND), forecasts(ROUND, &[("US", 96.0), ("01", 10.0)]));
    write(&folder, &path("b", ROUND), forecasts(ROUND, &[("01", 12.0)]));
    write(&folder, &path("hub-baseline", ROUND), forecasts(ROUND, &[("US", 92.0)]));
    let table = "model_id,wis_scaled_relative_skill,wis,n\na,0,2,2\nb,,2,1\nhub-baseline,1,8,1\n";
    write(&folder, "published/scores.csv", table);
    let report = audit(&folder);
    assert_eq!(grades(&report, Code::BoardWrong), []);
    assert_eq!(checked(&report, "published figures re-derived"), 5);
}
