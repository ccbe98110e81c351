//! `site`, and the same site from `publish` and `serve`.

use std::path::Path;

use serde_json::Value;

use crate::{
    server::{SERVE, request},
    support::{Scratch, repository},
};

const POLICY: &str = "--policy practice/policy.toml";
const PAGE: &str = "questions/approval-2026-01-09.html";

/// All that a folder holds, in one text.
fn everything(folder: &Path) -> String {
    let each = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    each.map(|path| match std::fs::read(&path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => everything(&path),
    })
    .collect()
}

/// ada has sent in a mean of 4321.
fn arena_with_a_forecast() -> Scratch {
    let scratch = Scratch::with_arena(true);
    scratch.register("ada");
    scratch.seal("ada", 4321, "sealed.json");
    scratch.ok("season accept arena sealed.json --key log.key");
    scratch
}

fn tick_at(scratch: &Scratch, times: &[&str]) {
    for time in times {
        scratch.set_clock(&format!("2026-01-{time}Z"));
        scratch.ok("tick arena --key log.key");
    }
}

#[test]
fn the_feeds_are_what_the_commands_print() {
    let scratch = Scratch::new();
    scratch.ok("rehearse demo");
    let target = "demo/ledger --policy demo/policy.toml";
    scratch.ok(&format!("site {target} -o out"));
    let printed = |command: &str| scratch.run(&format!("{command} {target}")).stdout;
    let parsed = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    let feed = |name: &str| scratch.read(&format!("out/{name}")).into_bytes();
    assert_eq!(feed("board.json"), printed("board --json"));
    assert_eq!(feed("scores.csv"), printed("scores --format csv"));
    assert_eq!(parsed(&feed("scores.json")), parsed(&printed("scores --json")));
    let mut first = parsed(&feed("releases.json"))[0].take();
    assert_eq!(first.as_object_mut().unwrap().remove("source").unwrap(), "approval-1");
    assert_eq!(first, parsed(&printed("releases --source approval-1 --json"))[0]);
    for question in parsed(&feed("questions.json")).as_array().unwrap() {
        let id = question["question"].as_str().unwrap();
        assert_eq!(question["page"], format!("questions/{id}.html"));
        assert!(scratch.read("out/questions.csv").contains(id));
    }
}

#[test]
fn a_forecast_shows_once_it_is_opened_and_a_taken_down_value_goes() {
    let scratch = arena_with_a_forecast();
    let site = || {
        scratch.run(&format!("site arena -o out {POLICY} --url https://example.org/a"));
        everything(&scratch.path("out"))
    };
    assert!(!site().contains("4321 ±"));
    let front = scratch.read("out/index.html");
    assert!(front.contains(PAGE) && front.contains("foreseal seal https://example.org/a --key"));
    tick_at(&scratch, &["07T14:01", "07T20:00"]);
    assert!(
        !site().contains("4321 ±")
            && !scratch.read("out/entrants/ada.html").contains("<td>skipped")
    );
    tick_at(&scratch, &["08T14:01", "09T14:05"]);
    assert!(site().contains("4321 ±"));

    // The page's own commands work.
    let page = scratch.read(&format!("out/{PAGE}"));
    let command = |name: &str| {
        let rest = page.split(&format!("<code>foreseal {name} ")).nth(1).unwrap();
        format!(
            "{name} {}",
            rest.split('<').next().unwrap().replace("https://example.org/a", "arena")
        )
    };
    scratch.ok(&command("prove"));
    scratch.ok(&format!("check proof.json {POLICY}"));
    assert!(scratch.ok(&command("show")).contains("2026-01-09,"));

    let releases: Value = serde_json::from_str(&scratch.read("out/releases.json")).unwrap();
    let newest = releases.as_array().unwrap().last().unwrap();
    scratch
        .ok(&format!("snapshot takedown arena {} --key log.key --reason asked", newest["record"]));
    site();
    assert!(!scratch.read("out/releases.csv").contains("approval,2026-01-09"));
    assert!(scratch.read("out/sources/approval.html").contains("private or were taken down"));
    let refusal = scratch.exits(2, "site arena -o out --withheld arena.private");
    assert!(refusal.contains("only what the public can check"));
}

#[test]
fn no_kind_of_target_gives_away_a_local_path_or_a_sealed_item() {
    let scratch = Scratch::with_services();
    scratch
        .ok("solo seal --question rain --answer 0.8765 --notes private-words --release 2027-01-01");
    scratch.write("table.csv", "question,entrant,probability,outcome\nq,a,0.5,1\nq,b,0.7,1\n");
    std::fs::create_dir(scratch.path("files")).unwrap();
    scratch.write("files/a.txt", "one");
    scratch.ok("ots stamp files/a.txt");
    scratch.write("files/b.txt.ots", "no proof");
    let mut targets = ["my-ledger", "table.csv", "files"].map(|name| scratch.path(name)).to_vec();
    targets.push(repository("ledger"));
    for (number, target) in targets.iter().enumerate() {
        let local = target.parent().unwrap().display().to_string();
        let root = scratch.path("practice/authority.pem");
        let server = ["--node", "--esplora"][number % 2];
        let trust = format!("--authority-root {} {server} {}", root.display(), scratch.url());
        let made = scratch.run(&format!("site {} -o out{number} {trust}", target.display()));
        assert!(String::from_utf8_lossy(&made.stdout).contains("written"), "{made:?}");
        let all = everything(&scratch.path(&format!("out{number}")));
        for secret in [&local, scratch.url(), "0.8765", "87.65", "private-words"] {
            assert!(!all.contains(secret), "{}: {secret}", target.display());
        }
    }
}

#[test]
fn nor_does_a_file_that_a_flag_names() {
    let scratch = Scratch::new();
    for folder in ["hub/hub-config", "hub/model-output/a", "hidden"] {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    let task = r#"{"task_ids": {"location": {"optional": ["US"]}}, "output_type": {}}"#;
    scratch.write(
        "hub/hub-config/tasks.json",
        &format!(r#"{{"rounds": [{{"model_tasks": [{task}]}}]}}"#),
    );
    scratch.write("hidden/theirs.csv", "model_id,wis,n\na,1,1\n");
    let table = scratch.path("hidden/theirs.csv");
    for (number, joint) in [" ", "="].into_iter().enumerate() {
        scratch.ok(&format!("site hub -o out{number} --published{joint}{}", table.display()));
        let all = everything(&scratch.path(&format!("out{number}")));
        assert!(all.contains("theirs.csv") && !all.contains("hidden/"));
    }
}

#[test]
fn publish_writes_only_what_changed_and_touches_no_other_file() {
    let scratch = arena_with_a_forecast();
    let publish = || {
        let told = scratch.ok(&format!("publish arena public --site {POLICY} --by Example --json"));
        serde_json::from_str::<Value>(&told).unwrap()["site"].take()
    };
    let first = publish();
    assert_eq!(first["written"], first["files"]);
    assert!(scratch.read("public/index.html").contains("Example made this site"));
    assert_eq!(publish()["written"], 0);
    std::fs::remove_file(scratch.path("public/site.css")).unwrap();
    assert_eq!(publish()["written"], 1);
    scratch.ok(&format!("verify public {POLICY}"));

    // Another target's site takes the place of this one.
    scratch.write("public/CNAME", "example.org");
    scratch.ok("rehearse demo --preset market --questions 2");
    scratch.ok("site demo/ledger -o public --policy demo/policy.toml");
    assert!(
        !scratch.path(&format!("public/{PAGE}")).exists() && scratch.path("public/CNAME").exists()
    );
    let mut list: Value = serde_json::from_str(&scratch.read("public/site-files.json")).unwrap();
    let others = ["../log.key", "checkpoint", "CNAME", "questions/../../sealed.json"];
    others.iter().for_each(|path| list[path] = Value::Null);
    scratch.write("public/site-files.json", &list.to_string());
    scratch.ok("site arena -o public");
    assert!(others.iter().all(|path| scratch.path(&format!("public/{path}")).exists()));

    scratch.write("scores.csv", "mine");
    assert!(scratch.exits(2, "site arena -o .").contains("its scores.csv is not Foreseal's"));
    assert!(scratch.read("scores.csv") == "mine" && !scratch.path("index.html").exists());
}

#[test]
fn the_server_offers_a_proof_only_once_the_forecast_is_opened() {
    let scratch = arena_with_a_forecast();
    let get = |paths: &[&str]| -> Vec<(String, String)> {
        let server = scratch.start(&format!("{SERVE} --tick-every 0 {POLICY}"));
        paths
            .iter()
            .map(|path| request(&server.url, &format!("GET /{path}"), "").unwrap())
            .collect()
    };
    let proof = "proofs/approval-2026-01-09/ada.json";
    tick_at(&scratch, &["07T14:01", "07T20:00"]);
    let answers = get(&["", "site.css", proof]);
    assert!(answers[0].0.contains("text/html") && answers[0].1.contains("foreseal submit"));
    assert!(answers[1].0.contains("text/css") && answers[2].0.contains(" 404 "));

    tick_at(&scratch, &["08T14:01"]);
    let answers = get(&[PAGE, proof]);
    assert!(answers[0].1.contains(&format!("href=\"../{proof}\"")));
    scratch.write("proof.json", &answers[1].1);
    assert!(scratch.ok(&format!("check proof.json {POLICY}")).contains("4321"));
}
