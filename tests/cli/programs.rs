//! Forecasters that are programs: under `seal --run`, and as house entrants.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, wait_for};

const QUESTION: &str = "approval-2026-01-09";
const POLICY: &str = "--policy practice/policy.toml";
const ANSWER: &str = r#"echo '{"answer": {"mean": 44, "sd": 2}, "notes": "It <b>rose</b>."}'"#;

fn script(scratch: &Scratch, path: &str, text: &str) {
    scratch.write(path, &format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(scratch.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Registers a house entrant whose program is `text`, and runs in the folder `practice`.
fn house(scratch: &Scratch, id: &str, text: &str, settings: &str) {
    scratch.write("house.csv", &format!("id,house\n{id},yes\n"));
    scratch.ok("season register arena --from house.csv --key log.key");
    script(scratch, &format!("practice/{id}.sh"), text);
    let table = format!("\n[[house]]\nid = '{id}'\nrun = './{id}.sh'\n{settings}\n");
    scratch.write("practice/foreseal.toml", &(scratch.read("practice/foreseal.toml") + &table));
}

fn play_out(scratch: &Scratch) {
    for time in ["07T14:01", "07T20:00", "08T14:01", "09T14:05"] {
        scratch.set_clock(&format!("2026-01-{time}Z"));
        scratch.ok("tick arena --key log.key");
    }
}

#[test]
fn a_program_gets_plain_json_and_its_notes_stay_sealed_until_the_opening() {
    let scratch = Scratch::with_arena(true);
    scratch.register("ada");
    script(&scratch, "model.sh", &format!("cat > asked.json; {ANSWER}"));
    scratch.ok("seal arena --key ada.key --run ./model.sh --no-stamp");
    let asked: Value = serde_json::from_str(&scratch.read("asked.json")).unwrap();
    assert_eq!((&asked["text"], &asked["kind"]), (&json!("How high?"), &json!("number")));
    let newest = asked["history"].as_array().unwrap().last().unwrap();
    assert!(newest["date"] == "2026-01-02" && newest["value"].is_number(), "{asked}");
    assert!(!scratch.read("sealed.json").contains("rose"));

    scratch.ok("season accept arena sealed.json --key log.key");
    let again = scratch.ok("seal arena --key ada.key --run false --unanswered --json");
    assert_eq!(serde_json::from_str::<Value>(&again).unwrap()["sealed"], json!([]));
    play_out(&scratch);
    let explained =
        scratch.ok(&format!("explain arena --question {QUESTION} --entrant ada {POLICY}"));
    assert!(explained.contains("It <b>rose</b>."), "{explained}");
    scratch.ok(&format!("verify arena {POLICY} --html report.html"));
    let page = scratch.read("report.html");
    assert!(page.contains("rose") && !page.contains("<b>rose"));
    scratch.ok(&format!("prove arena --question {QUESTION} --entrant ada -o proof.json"));
    scratch.ok(&format!("check proof.json {POLICY}"));
    scratch.write("changed.json", &scratch.read("proof.json").replace("rose", "fell"));
    scratch.exits(1, &format!("check changed.json {POLICY}"));
}

#[test]
fn a_program_that_fails_is_tried_again_and_then_named_with_its_cause() {
    let scratch = Scratch::with_arena(false);
    scratch.register("ada");
    let seal = "seal arena --key ada.key --run ./model.sh --no-stamp";
    for (text, flags, cause) in [
        ("echo 'out of credit' >&2; exit 7", "", "7 (out of credit)"),
        ("echo 'Sure! About 44.'", "", "is no answer"),
        (r#"echo '{"mean": 44, "sd": 0}'"#, "", "sd must be above 0"),
        (r#"echo '{"answer": 4, "why": ""}'"#, "", "and not \"why\""),
        ("sleep 600", "--timeout 1", "took over 1 second"),
        ("yes", "", "printed too much"),
    ] {
        script(&scratch, "model.sh", text);
        let told = scratch.exits(3, &format!("{seal} --retries 0 {flags}"));
        assert!(told.contains(cause) && !scratch.path("sealed.json").exists(), "{told}");
    }
    script(&scratch, "model.sh", &format!("[ -e tried ] || {{ touch tried; exit 1; }}; {ANSWER}"));
    assert!(scratch.ok(seal).contains("sealed 1 forecast"));
}

#[test]
fn a_house_program_gets_no_key_and_only_the_variables_that_it_names() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "ours", &format!("env > given; cat >> given; {ANSWER}"), "env = ['MODEL_KEY']");
    let mut tick = scratch.program(BINARY);
    tick.args(["tick", "arena"]).env("FORESEAL_KEY", "log.key");
    let output = tick.env("MODEL_KEY", "m").env("AWS_SECRET_ACCESS_KEY", "s").output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("ours answered 1 question"),
        "{output:?}"
    );
    let given = scratch.read("practice/given");
    assert!(given.contains("MODEL_KEY=m") && !given.contains("AWS_"), "{given}");
    assert!(!given.contains("FORESEAL_") && !given.contains(".key"), "{given}");

    fs::remove_file(scratch.path("practice/given")).unwrap();
    let settings = scratch.read("practice/foreseal.toml").replace("env = ['MODEL_KEY']", "");
    scratch.write("practice/foreseal.toml", &settings);
    play_out(&scratch);
    assert!(!scratch.path("practice/given").exists(), "it was called again");
    assert!(scratch.ok(&format!("board arena {POLICY}")).contains("ours"));
}

#[test]
fn status_calls_for_a_person_before_the_lock_until_a_broken_program_answers() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "sound", ANSWER, "");
    house(&scratch, "broken", "echo 'no such model' >&2; exit 1", "retries = 0");
    assert!(scratch.exits(3, "tick arena --key log.key").contains("sound answered 1 question"));
    let status = scratch.exits(3, "status arena");
    assert!(status.contains(&format!("has not answered {QUESTION}")), "{status}");
    assert!(status.contains("no such model") && !status.contains("sound"), "{status}");

    script(&scratch, "practice/broken.sh", ANSWER);
    scratch.set_clock("2026-01-05T10:00Z");
    assert!(scratch.ok("tick arena --key log.key").contains("broken answered 1 question"));
    scratch.ok("status arena");
}

#[test]
fn a_program_that_is_still_at_work_delays_no_lock_and_its_answer_is_too_late() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "quick", ANSWER, "");
    let slow = format!("touch started; until [ -e go ]; do sleep 0.1; done; {ANSWER}");
    house(&scratch, "slow", &slow, "");
    let mut tick = scratch.program(BINARY);
    let tick = tick.args(["tick", "arena", "--key", "log.key"]).stdout(Stdio::null());
    let mut first = tick.stderr(Stdio::null()).spawn().unwrap();
    let waiting =
        || fs::read_dir(scratch.path("arena.private/house/waiting")).into_iter().flatten();
    wait_for("calls", || {
        let has_answer =
            waiting().any(|file| file.unwrap().path().extension() == Some("json".as_ref()));
        has_answer && scratch.path("practice/started").exists()
    });

    scratch.set_clock("2026-01-07T14:01Z");
    let told = scratch.ok("tick arena --key log.key");
    assert!(told.contains(&format!("locked {QUESTION} with 1 forecast")), "{told}");
    scratch.write("practice/go", "");
    first.wait().unwrap();
    play_out(&scratch);
    let board = scratch.ok(&format!("board arena {POLICY}"));
    assert!(board.contains("quick") && !board.contains("slow"), "{board}");
    scratch.ok(&format!("verify arena {POLICY}"));
}

#[test]
fn a_program_that_hangs_is_stopped_at_the_next_lock() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "stuck", "sleep 600", "timeout_seconds = 600");
    scratch.set_clock("2026-01-07T13:59:59Z");
    scratch.ok("tick arena --key log.key");
    assert!(scratch.exits(3, "status arena").contains("has not answered"));
}

#[test]
fn serve_calls_the_house_programs_too() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "ours", ANSWER, "");
    let _server = scratch.start("serve arena --key log.key --listen 127.0.0.1:0 --tick-every 1");
    wait_for("answer", || scratch.ok("log arena").contains("submission"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_ends_when_tick_is_killed() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "stuck", "echo $$ > writing; mv writing pid; sleep 600", "");
    let mut tick = scratch.program(BINARY);
    let tick = tick.args(["tick", "arena", "--key", "log.key"]).stdout(Stdio::null());
    let mut tick = tick.spawn().unwrap();
    wait_for("call", || scratch.path("practice/pid").exists());
    tick.kill().and_then(|()| tick.wait()).unwrap();
    let stat = format!("/proc/{}/stat", scratch.read("practice/pid").trim());
    wait_for("end", || fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z ")));
}

#[test]
fn a_house_entrant_that_cannot_be_called_is_reported_once_and_calls_for_a_person() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "sound", ANSWER, "");
    house(&scratch, "lacking", ANSWER, "env = ['NO_SUCH_VARIABLE']");
    let cause = "its variable NO_SUCH_VARIABLE is not set";
    assert!(scratch.exits(3, "tick arena --key log.key").contains(cause));
    assert!(!scratch.exits(3, "tick arena --key log.key").contains(cause));
    assert!(scratch.exits(3, "status arena").contains(cause));
}

#[test]
fn a_program_is_called_again_for_a_newer_history_and_a_failure_then_is_reported() {
    let scratch = Scratch::with_arena(true);
    house(&scratch, "ours", ANSWER, "retries = 0");
    scratch.ok("tick arena --key log.key");
    script(&scratch, "practice/ours.sh", "cat > asked; exit 1");
    scratch.write("newer.csv", "date,value\n2026-01-04,42\n");
    scratch.ok("capture arena --key log.key --sources sources.toml --from-file newer.csv");
    scratch.exits(3, "tick arena --key log.key");
    assert!(scratch.read("practice/asked").contains("2026-01-04"));
    assert!(scratch.exits(3, "status arena").contains("has not answered the newest history of"));
}
