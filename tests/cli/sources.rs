//! Sources as they are served, through a season: schedules, missed days, documents and flags.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::support::{Scratch, host};

const CSV: &str = "version = 2, format = 'csv', period = 'date', value = 'value'";

/// A season with one entrant, whose `tick` polls a site that the test fills.
struct Arena {
    scratch: Scratch,
    pages: Arc<Mutex<BTreeMap<String, String>>>,
    asked: Arc<Mutex<Vec<String>>>,
    url: String,
}

impl Arena {
    fn new() -> Self {
        let pages = Arc::new(Mutex::new(BTreeMap::<String, String>::new()));
        let asked = Arc::new(Mutex::new(Vec::new()));
        let (served, log) = (pages.clone(), asked.clone());
        let url = host(move |path| {
            log.lock().unwrap().push(path.to_owned());
            served.lock().unwrap().get(path).map_or("Not found".into(), |page| page.clone().into())
        });
        let scratch = Scratch::with_services();
        let settings = scratch.read("practice/foreseal.toml");
        scratch
            .write("practice/foreseal.toml", &format!("sources = '../sources.toml'\n{settings}"));
        scratch.write("season.toml", &format!("id = 's'\n{}", scratch.read("practice/drand.toml")));
        scratch.ok("init arena --key log.key --origin example.org/arena");
        scratch.ok("season start arena season.toml --key log.key");
        scratch.register("ada");
        Self { scratch, pages, asked, url }
    }

    fn put(&self, path: &str, page: &str) {
        self.pages.lock().unwrap().insert(path.into(), page.into());
    }

    fn watch(&self, path: &str, settings: &str) {
        let source = format!("[[source]]\nid = 'a'\nurl = '{}/{path}'\n{settings}", self.url);
        self.scratch.write("sources.toml", &source);
    }

    /// The question locks on 7 January at 14:00.
    fn ask(&self, period: &str, release: &str) -> std::process::Output {
        let times = format!(
            "period = {period}\nlock = 2026-01-07T14:00:00Z\nrelease = {release}T14:00:00Z"
        );
        let question =
            format!("[[question]]\nid = 'approval-2026-01-09'\ntext = '?'\nsource = 'a'\n{times}");
        self.scratch.write("questions.toml", &question);
        self.scratch.run("season ask arena questions.toml --key log.key")
    }

    fn enter(&self) {
        self.scratch.seal("ada", 5, "ada.json");
        self.scratch.ok("season accept arena ada.json --key log.key");
    }

    /// Ticks at each of these times in January, and returns the paths that were asked for.
    fn tick(&self, times: &[&str]) -> Vec<String> {
        for time in times {
            self.scratch.set_clock(&format!("2026-01-{time}Z"));
            let output = self.scratch.run("tick arena --key log.key");
            assert!(matches!(output.status.code(), Some(0 | 3)), "{output:?}");
        }
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    /// These columns of `releases`, with a line for each row.
    fn releases(&self, flags: &str, columns: &[&str]) -> Vec<String> {
        let json = self
            .scratch
            .ok(&format!("releases arena --policy practice/policy.toml --format json {flags}"));
        let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
        let line = |row: &serde_json::Value| {
            columns
                .iter()
                .map(|name| row[name].to_string().replace('"', "").replace(".0", ""))
                .collect::<Vec<_>>()
                .join(" ")
        };
        rows.iter().map(line).collect()
    }
}

#[test]
fn a_slow_source_is_polled_fast_only_around_a_lock_a_release_and_a_failure() {
    let arena = Arena::new();
    arena.put("a", "date,value\n2026-01-02,1\n");
    arena.watch(
        "a",
        &format!("poll_minutes = 1440\nrelease_poll_minutes = 1\nextract = {{ {CSV} }}"),
    );
    assert_eq!(arena.tick(&["05T10:00", "05T10:05", "05T22:00"]).len(), 1);
    let capture = "capture arena --key log.key --sources sources.toml";
    assert!(arena.scratch.ok(capture).contains("a: not due yet"));
    assert!(arena.ask("2026-01-09", "2026-01-09").status.success());
    arena.enter();
    assert_eq!(arena.tick(&["06T10:00", "06T10:05"]).len(), 1);
    assert_eq!(arena.tick(&["07T13:30", "07T13:31", "07T14:01", "07T20:00"]).len(), 3);
    arena.put("a", "busy");
    assert_eq!(arena.tick(&["08T14:01", "08T14:02", "08T14:06"]).len(), 2);
    arena.put("a", "date,value\n2026-01-02,1\n");
    assert_eq!(arena.tick(&["09T13:00", "09T13:01", "09T14:00"]).len(), 3);
    arena.put("a", "date,value\n2026-01-02,1\n2026-01-09,2\n");
    assert_eq!(arena.tick(&["09T14:01", "09T14:02", "09T14:30"]).len(), 1);

    arena.watch("a", &format!("poll_minutes = 5\nextract = {{ {CSV} }}"));
    assert_eq!(arena.tick(&["09T15:00"]).len(), 1);
    assert_eq!(arena.scratch.ok("log arena --type source --format csv").lines().count(), 2);
    assert!(arena.scratch.ok(&format!("{capture} --source a")).contains("unchanged"));
}

#[test]
fn a_missed_day_is_named_until_it_is_caught_up_and_its_week_is_then_attested() {
    let arena = Arena::new();
    let day = |day: u32| {
        arena.put(&format!("2026-01-{day:02}"), &format!("date,value\n2026-01-{day:02},1\n"))
    };
    [4, 5, 6, 7, 9, 10, 11].into_iter().for_each(day);
    arena.watch("{date-1}", &format!("extract = {{ {CSV}, sum_days = 4, weekday = 'saturday' }}"));
    arena.tick(&["05T10:00"]);
    assert!(arena.ask("2026-01-10", "2026-01-11").status.success());
    arena.enter();
    arena.tick(&["06T10:00", "07T14:01", "07T20:00", "08T14:01"]);

    // The machine is down on the 9th, and the page for the 8th is late.
    assert_eq!(arena.tick(&["10T10:00", "10T10:10"]), ["2026-01-09", "2026-01-08", "2026-01-09"]);
    let status = arena.scratch.exits(3, "status arena");
    assert!(status.contains("a/2026-01-08") && status.contains("this day is missing"), "{status}");
    day(8);
    assert_eq!(arena.tick(&["10T11:00"]), ["2026-01-09", "2026-01-08"]);
    assert_eq!(arena.tick(&["11T14:05", "11T23:00"]), ["2026-01-10", "2026-01-10"]);
    assert!(!arena.scratch.ok("status arena").contains("catch up"));
    assert_eq!(arena.releases("", &["period", "first_value"]), ["2026-01-10 4"]);

    let verify = "verify arena --policy practice/policy.toml --all";
    assert!(arena.scratch.ok(verify).contains("a late poll of a day that was missed"));
    arena.scratch.exits(3, &format!("{verify} --require proven"));
}

#[test]
fn a_missed_day_revises_nothing() {
    let arena = Arena::new();
    arena.put("2026-01-05", "date,value\n2026-01-04,1\n");
    arena.put("2026-01-06", "date,value\n2026-01-04,1\n2026-01-05,2\n2026-01-06,3\n");
    arena.put("2026-01-07", "date,value\n2026-01-06,4\n");
    arena.watch("{date}", &format!("extract = {{ {CSV} }}"));
    arena.tick(&["05T10:00", "07T10:00"]);
    assert_eq!(
        arena.releases("", &["period", "first_value", "latest_value", "method"]),
        ["2026-01-04 1 1 live", "2026-01-05 2 2 catch-up", "2026-01-06 4 4 live"]
    );
}

#[test]
fn todays_list_of_markets_does_not_deny_a_missed_days() {
    let arena = Arena::new();
    for day in ["05", "06", "07"] {
        arena.put(&format!("2026-01-{day}"), &format!("date,value\nmarket-{day},1\n"));
    }
    arena.watch("{date}", &format!("extract = {{ {CSV}, dates = 'text' }}"));
    arena.tick(&["05T10:00"]);
    assert!(arena.ask("'market-06'", "2026-01-09").status.success());
    arena.enter();
    arena.tick(&["07T14:01", "07T20:00", "08T14:01", "08T23:00"]);
    let report = arena.scratch.run("verify arena --policy practice/policy.toml --all").stdout;
    let report = String::from_utf8(report).unwrap();
    assert!(report.contains("extracted  attested"), "{report}");
}

#[test]
fn an_outage_past_the_deadline_loses_no_answer_that_a_missed_day_has() {
    let arena = Arena::new();
    for day in ["05", "07", "08", "09", "20"] {
        arena.put(&format!("2026-01-{day}"), &format!("date,value\n2026-01-{day},1\n"));
    }
    arena.watch("{date}", &format!("extract = {{ {CSV} }}"));
    arena.tick(&["05T10:00"]);
    assert!(arena.ask("2026-01-09", "2026-01-09").status.success());
    arena.enter();
    arena.tick(&["07T14:01", "07T20:00", "08T14:01"]);
    assert_eq!(arena.tick(&["20T15:00"])[..2], ["2026-01-09", "2026-01-20"]);
    assert!(arena.scratch.ok("status arena").contains("a/2026-01-10"));
    assert!(!arena.scratch.ok("log arena --type resolution").contains("annulled"));
}

#[test]
fn the_last_day_of_a_monthly_url_and_the_days_of_a_redefined_sum_are_fetched_again() {
    let arena = Arena::new();
    arena.put("2026-01", "date,value\n2026-01-29,1\n");
    arena.watch("{date-1:%Y-%m}", &format!("extract = {{ {CSV} }}"));
    arena.tick(&["30T10:00"]);
    arena.scratch.set_clock("2026-02-02T10:00Z");
    arena.scratch.run("tick arena --key log.key");
    assert_eq!(arena.tick(&[]), ["2026-02", "2026-01"]);

    let arena = Arena::new();
    for day in ["05", "06"] {
        arena.put(&format!("2026-01-{day}"), &format!("date,value\n2026-01-{day},1\n"));
    }
    arena.watch("{date}", &format!("extract = {{ {CSV}, sum_days = 2 }}"));
    arena.tick(&["05T10:00"]);
    arena.watch("{date}", &format!("extract = {{ {CSV}, sum_days = 2, round = 1 }}"));
    arena.tick(&["06T10:00"]);
    assert_eq!(arena.releases("", &["period", "first_value"]), ["2026-01-06 2"]);
}

#[test]
fn releases_shows_flags_and_which_values_it_saw_appear() {
    let arena = Arena::new();
    arena.watch("a", &format!("extract = {{ {CSV} }}"));
    for (time, rows) in [
        ("05T10:00", "Nov 2025,1"),
        ("05T11:00", "Nov 2025,1\nDec 2025 (P),2"),
        ("05T12:00", "Nov 2025,1\nDec 2025,2"),
        ("05T13:00", "2026,9"),
        ("05T14:00", "2026-01-01,3\n2026-01-02,4"),
    ] {
        arena.put("a", &format!("date,value\n{rows}\n"));
        arena.tick(&[time]);
    }
    assert_eq!(
        arena.releases("", &["period", "release", "first_flag", "latest_flag", "revisions"]),
        ["2025-11-01 already-there null null 0", "2025-12-01 appeared P null 0"]
    );
    assert_eq!(arena.releases("--vintages", &["value", "flag"]), ["1 null", "2 P", "2 null"]);
    let refusal = String::from_utf8(arena.ask("2026-01-31", "2026-01-09").stderr).unwrap();
    assert!(refusal.contains("is written 2026-01-01"), "{refusal}");
}

#[test]
fn a_copy_without_a_body_does_not_say_that_it_saw_the_next_value_appear() {
    let arena = Arena::new();
    arena.watch("a", &format!("extract = {{ {CSV} }}"));
    for (time, rows) in [("05T10:00", ""), ("05T11:00", "2025-12,20"), ("05T12:00", "2025-12,25")] {
        arena.put("a", &format!("date,value\n2025-11,1\n{rows}\n"));
        arena.tick(&[time]);
    }
    let record = arena.releases("", &["record"]).remove(1);
    arena.scratch.ok(&format!("snapshot takedown arena {record} --key log.key --reason asked"));
    assert!(arena.scratch.ok(&format!("show arena {record} --body")).contains(",20"));
    std::fs::remove_dir_all(arena.scratch.path("arena.private")).unwrap();
    assert_eq!(arena.releases("", &["first_value", "release"])[1], "25 after-withheld");
}

#[test]
fn a_document_behind_a_link_is_kept_whenever_its_own_bytes_change() {
    let arena = Arena::new();
    arena.watch("index", "follow.link = '*.pdf'");
    let capture = |visitors: u32, text: &str| {
        arena.put("index", &format!("<a href=r.pdf>Report</a> {visitors} visitors"));
        arena.put("r.pdf", text);
        arena.scratch.ok("capture arena --key log.key --sources sources.toml --no-stamp")
    };
    assert!(capture(1, "%PDF-1.4 one").contains("a new version of the document"));
    assert!(capture(2, "%PDF-1.4 one").contains("unchanged"));
    assert!(capture(3, "%PDF-1.4 two").contains("a new version of the document"));
    let records = arena.releases("", &["record"]);
    let show = |record: &String| arena.scratch.ok(&format!("show arena {record} --fetch 2"));
    assert_eq!(records.iter().map(show).collect::<Vec<_>>(), ["%PDF-1.4 one", "%PDF-1.4 two"]);
    let refusal = String::from_utf8(arena.ask("2026-01-09", "2026-01-09").stderr).unwrap();
    assert!(refusal.contains("has no extractor"), "{refusal}");
}

#[test]
fn a_source_of_version_1_is_warned_of_when_it_is_tried_and_first_logged() {
    let arena = Arena::new();
    let warns = |command: &str| {
        let output = arena.scratch.run(&format!("{command} --sources sources.toml"));
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap().contains("version 2 reads this body differently")
    };
    arena.watch("a", "extract = { format = 'csv', period = 'date', value = 'value' }");
    arena.put("a", "date,value\n2026-01-02,1\n");
    assert!(!warns("extract"));
    arena.put("a", "date,value\n2026-01-02T00:00+01:00,1\n");
    assert!(warns("extract"));
    assert!(warns("capture arena --key log.key --no-stamp"));
    assert!(!warns("capture arena --key log.key --no-stamp"));
}

#[test]
fn extract_prints_the_newest_periods_and_json_has_them_all() {
    let arena = Arena::new();
    let rows: String = (1..=12).map(|day| format!("2026-01-{day:02},{day}\n")).collect();
    arena.put("a", &format!("date,value\n{rows}"));
    arena.watch("a", &format!("extract = {{ {CSV} }}"));
    let extract =
        |flags: &str| arena.scratch.ok(&format!("extract --sources sources.toml {flags}"));
    assert!(extract("").starts_with("a  2026-01-03  3\n"));
    assert_eq!(extract("--all").lines().count(), 12);
    assert_eq!(extract("--json").matches("number").count(), 12);

    arena.put("a", "date,value\n2026-01-01,-99.99\n2099-01-01,1\n");
    let told =
        String::from_utf8(arena.scratch.run("extract --sources sources.toml").stderr).unwrap();
    assert!(told.contains("set missing = [\"-99.99\"]") && told.contains("years ahead"), "{told}");
}
