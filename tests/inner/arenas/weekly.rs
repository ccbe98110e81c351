//! A made-up weekly hub, built file by file and commit by commit.

use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::model::Date;

pub(crate) const HEAD: &str =
    "reference_date,target,horizon,location,target_end_date,output_type,output_type_id,value\n";
pub(crate) const TASKS: &str = "hub-config/tasks.json";
pub(crate) const ADMIN: (&str, &str) = ("hub-config/admin.json", r#"{"timezone": "US/Eastern"}"#);
pub(crate) const ORACLE: &str = "target-data/oracle-output.csv";
/// Its deadline is the end of 2026-01-07 in New York, which is 05:00 UTC on the next day.
pub(crate) const ROUND: &str = "2026-01-10";

pub(crate) fn week(number: i64) -> String {
    ROUND.parse::<Date>().unwrap().plus(7 * number).to_string()
}

pub(crate) fn tasks() -> Value {
    let weeks: Vec<String> = (0..12).map(week).collect();
    let group = json!({
        "task_ids": {
            "reference_date": {"optional": weeks},
            "target": {"optional": ["wk inc hosp", "wk prop visits"]},
            "horizon": {"optional": [-1, 0, 1]},
            "location": {"optional": ["US", "01", "02"]},
            "target_end_date": {"optional": weeks},
        },
        "output_type": {"quantile": {"output_type_id": {"required": [0.25, 0.5, 0.75]}}},
    });
    json!({"rounds": [{
        "round_id_from_variable": true,
        "round_id": "reference_date",
        "submissions_due": {"relative_to": "reference_date", "start": -6, "end": -3},
        "model_tasks": [group],
    }]})
}

pub(crate) fn path(model: &str, round: &str) -> String {
    format!("model-output/{model}/{round}-{model}.csv")
}

/// All three quantiles are the value, so that the WIS is the absolute error.
pub(crate) fn forecasts(round: &str, values: &[(&str, f64)]) -> String {
    let rows = values.iter().flat_map(|(place, value)| {
        [0.25, 0.5, 0.75].map(|level| {
            format!("{round},wk inc hosp,0,{place},{round},quantile,{level},{value}\n")
        })
    });
    HEAD.to_owned() + &rows.collect::<String>()
}

pub(crate) fn truth(rows: &[(&str, &str, f64)]) -> String {
    let rows =
        rows.iter().map(|(day, place, value)| format!("wk inc hosp,{place},{day},{value}\n"));
    "target,location,target_end_date,oracle_value\n".to_owned() + &rows.collect::<String>()
}

pub(super) fn hub() -> TempDir {
    let folder = TempDir::new().unwrap();
    write(&folder, TASKS, tasks().to_string());
    write(&folder, ADMIN.0, ADMIN.1);
    folder
}

/// A forecast for the nation in the first round.
pub(super) fn file(folder: &TempDir, model: &str, value: f64) {
    write(folder, &path(model, ROUND), forecasts(ROUND, &[("US", value)]));
}

pub(super) fn wis(report: &Report, model: &str) -> Option<f64> {
    board(report, &View::default()).value(model, "wis")
}

pub(in crate::tests) fn git(folder: &Path, time: &str, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).args(["-c", "user.name=x", "-c", "user.email=x@example.invalid"]);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_COMMITTER_DATE", time)
        .env("GIT_AUTHOR_DATE", time);
    let output = git.args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Commits all that is in the folder, and gives the commit's first ten digits.
pub(in crate::tests) fn commit(folder: impl AsRef<Path>, time: &str) -> String {
    let (folder, time) = (folder.as_ref(), format!("{time}:00Z"));
    git(folder, &time, &["init", "-q", "-b", "main"]);
    git(folder, &time, &["add", "-A"]);
    git(folder, &time, &["commit", "-q", "--allow-empty", "-m", "m"]);
    git(folder, &time, &["rev-parse", "HEAD"])[..10].into()
}
