use serde_json::json;

use super::*;
use crate::{Verdict, remote};

pub(super) const A: &str = "model-output/team-a/2026-01-03-team-a.csv";
const SCORES: &str = "published/scores-06.csv";

pub(crate) fn hub() -> TempDir {
    let folder = TempDir::new().unwrap();
    let group = |target: &str, kind: &str, outputs: serde_json::Value| {
        json!({
            "task_ids": {
                "target": {"optional": [target]},
                "location": {"optional": ["06", "US"]},
                "target_end_date": {"optional": ["2026-01-10", "2026-01-17"]},
            },
            "output_type": outputs,
            "target_metadata": [{"target_keys": {"target": target}, "target_type": kind}],
        })
    };
    let groups = [
        group(
            "cases",
            "continuous",
            json!({"quantile": {"output_type_id": {"required": [0.25, 0.5, 0.75]}}}),
        ),
        group(
            "trend",
            "ordinal",
            json!({"pmf": {"output_type_id": {"required": ["up", "flat", "down"]}}}),
        ),
    ];
    write(
        &folder,
        "hub-config/tasks.json",
        json!({"rounds": [{"model_tasks": groups}]}).to_string(),
    );
    let rows = |task: &str, rows: &str| {
        rows.split(' ').map(|row| format!("{task},{row}\n")).collect::<String>()
    };
    let head = "target,location,target_end_date,output_type,output_type_id,value\n";
    let a = rows(
        "cases,06,2026-01-10",
        "quantile,0.25,8 quantile,0.5,10 quantile,0.75,12 mean,NA,13 median,NA,7 sample,s1,9 sample,s2,13",
    ) + &rows("trend,06,2026-01-10", "pmf,down,0.2 pmf,up,0.5 pmf,flat,0.3");
    write(&folder, A, head.to_owned() + &a);
    let b = rows("cases,06,2026-01-10", "quantile,0.25,14 quantile,0.5,16 quantile,0.75,18")
        + &rows("cases,US,2026-01-10", "quantile,0.25,1 quantile,0.5,1 quantile,0.75,1");
    write(&folder, "model-output/hub-baseline/2026-01-03-hub-baseline.csv", head.to_owned() + &b);
    write(
        &folder,
        "target-data/time-series.csv",
        "as_of,target,target_end_date,location,observation\n\
        2026-01-21,cases,2026-01-10,06,15\n2026-01-14,cases,2026-01-10,06,10\n2026-01-14,cases,2026-01-10,US,101\n",
    );
    write(
        &folder,
        "target-data/oracle-output.csv",
        "target,target_end_date,location,output_type,output_type_id,oracle_value\n\
        cases,2026-01-10,06,quantile,NA,16\ntrend,2026-01-10,06,pmf,up,0\ntrend,2026-01-10,06,pmf,flat,1\n",
    );
    write(
        &folder,
        SCORES,
        "model_id,wis,ae_median,interval_coverage_50,n\n\
        team-a,5.33333333333333,6,0,1\nhub-baseline,0.666666666666667,0,1,1\n",
    );
    folder
}

#[test]
fn each_output_type_has_its_score() {
    let report = audit(hub());
    let of = |output, column| {
        board(&report, &view(&[("output_type", output)], false)).value("team-a", column)
    };
    near(of("quantile", "wis"), 2.0 / 3.0);
    near(of("quantile", "coverage_50"), 1.0);
    assert_eq!(of("quantile", "coverage_95"), None);
    // Only the shared task counts, so the baseline's large miss elsewhere does not.
    near(of("quantile", "relative_skill"), 1.0 / 8.0);
    near(of("mean", "squared_error"), 9.0);
    near(of("median", "ae_median"), 3.0);
    near(of("sample", "crps"), 1.0);
    near(of("pmf", "log_score"), -(0.3f64.ln()));
    near(of("pmf", "rps"), 0.25 + 0.04);
    assert_eq!(board(&report, &View::default()).questions, 2);
}

#[test]
fn a_question_is_named_as_the_hub_names_its_target_and_place() {
    let folder = hub();
    let title = |id: &str| {
        let report = audit(&folder);
        report.cases.into_iter().find(|case| case.id == id).unwrap().text
    };
    assert_eq!(title("06/cases/2026-01-10/quantile"), "Cases in location 06 on 2026-01-10");
    write(&folder, "auxiliary-data/locations.csv", "location,location_name\n06,California\n");
    let named = r#""target_name":"new flu cases","target_type":"continuous""#;
    edit(&folder, "hub-config/tasks.json", r#""target_type":"continuous""#, named);
    assert_eq!(title("06/cases/2026-01-10/quantile"), "New flu cases in California on 2026-01-10");
}

#[test]
fn a_revision_reorders_the_board() {
    let report = audit(hub());
    let first =
        |revised| board(&report, &view(&[("location", "06")], revised)).rows[0].entrant.clone();
    assert_eq!([&*first(false), &*first(true)], ["team-a", "hub-baseline"]);
}

#[test]
fn a_published_score_fails_only_when_its_inputs_are_certain() {
    let folder = hub();
    let honest = audit(&folder);
    assert_eq!(
        (honest.verdict(), checked(&honest, "published rows matched")),
        (Verdict::Incomplete, 2)
    );
    edit(&folder, SCORES, "5.33333333333333", "4.33333333333333");
    assert_eq!(grades(&audit(&folder), Code::BoardWrong), [Grade::Failed]);
    edit(&folder, SCORES, "6,0,1", "6,0,2");
    assert_eq!(grades(&audit(&folder), Code::BoardWrong), [Grade::Unproven]);

    let refreshed = hub();
    edit(&refreshed, "target-data/oracle-output.csv", "NA,16", "NA,17");
    let report = audit(&refreshed);
    assert!(
        !found(&report, Code::BoardWrong).is_empty() && report.verdict() == Verdict::Incomplete
    );
}

#[test]
fn a_bad_forecast_is_named_and_not_scored() {
    for (from, to, cause) in [
        ("0.5,10", "0.5,7", "quantiles cross"),
        ("0.25,8", "0,8", "strictly between 0 and 1"),
        ("0.75,12", "1,12", "strictly between 0 and 1"),
        ("0.75,12", "0.8,12", "not one of the hub's levels"),
        ("quantile,0.75,12", "sample,0.75,12", "level 0.75 is missing"),
        ("0.5,10", "0.5,NaN", "is not a number"),
        ("0.5,10", "0.5,NA", "is missing"),
        ("0.75,12", "0.50,12", "duplicate row"),
        ("cases,06,2026-01-10,mean", ",06,2026-01-10,mean", "it has no target"),
        ("06,2026-01-10,mean", ",2026-01-10,mean", "it has no location"),
        ("s2", "s1", "duplicate row"),
        ("up,0.5", "up,0.6", "sum to 1.1000"),
        ("up,0.5", "up,50", "not a probability"),
        ("up,0.5", "sideways,0.5", "not one of the hub's categories"),
        ("06,2026-01-10,mean", "07,2026-01-10,mean", "no location \"07\""),
    ] {
        let folder = hub();
        edit(&folder, A, from, to);
        let report = audit(&folder);
        let [void] = found(&report, Code::ForecastVoid)[..] else { panic!("{to}") };
        assert!(void.message.starts_with(A) && void.message.contains(cause), "{void}");
        let case = report.cases.iter().find(|case| Some(&case.id) == void.question.as_ref());
        assert_eq!(case.unwrap().entry("team-a").unwrap().loss, None);
        assert_eq!(report.verdict(), Verdict::Incomplete);
    }
}

#[test]
fn a_second_file_with_the_same_forecasts_voids_them() {
    let folder = hub();
    write(&folder, "model-output/team-a/copy.csv", std::fs::read(folder.path().join(A)).unwrap());
    assert!(board(&audit(&folder), &View::default()).row("team-a").is_none());
}

#[test]
fn a_spreadsheets_copy_gives_the_same_losses() {
    let (clean, saved) = (hub(), hub());
    let text = std::fs::read_to_string(saved.path().join(A)).unwrap();
    let text =
        text.replace(",06,2026-01-10", ",6,1/10/2026").replace(',', ";").replace(";0.", ";0,");
    write(&saved, A, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let scores = |folder| crate::report::scores::sheet(&audit(folder).cases, None).rows;
    assert_eq!(scores(saved), scores(clean));
}

#[test]
fn imported_files_are_audited_as_the_folder_is() {
    use crate::{
        arenas::{Layout, Tree},
        store::{Folder, Object, object},
    };
    let (folder, ledger) = (hub(), TempDir::new().unwrap());
    let tree = Tree::open(Layout::Hub, folder.path()).unwrap();
    let keep = |path: &str| {
        let bytes = tree.read(path).unwrap().unwrap();
        let kept = Object::of(&bytes);
        write(&ledger, &object::path(&kept.sha256), object::compress(&bytes).unwrap());
        (path.to_owned(), kept)
    };
    let (objects, files) =
        (tree.paths("").map(keep).collect(), Folder::open(ledger.path()).unwrap());
    let files: std::sync::Arc<dyn crate::store::Files> = std::sync::Arc::new(files);
    let target = Target::Foreign(
        Tree::imported(Layout::Hub, &files, [("copy", &objects, &[][..])]).remove(0),
    );
    let options = Options { keep: Keep::Scores, ..Options::default() };
    let replayed =
        remote::audit(&target, &Policy::default(), &options, &Network::default()).unwrap();
    let scores = |report: &Report| crate::report::scores::sheet(&report.cases, None).rows;
    assert_eq!(scores(&replayed), scores(&audit(&folder)));
}
