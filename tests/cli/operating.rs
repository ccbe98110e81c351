//! What the outside does to a running arena and its readers, over real HTTP.

use std::{
    fs::{self, File},
    io::Read,
    net::TcpStream,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use serde_json::Value;

use crate::{
    server::{SERVE, request},
    support::{BINARY, Running, Scratch, host, wait_for},
};

#[test]
fn a_web_page_in_place_of_a_missing_file_is_absence() {
    let scratch = Scratch::new();
    scratch.ok("rehearse demo --open --questions 1");
    let ledger = scratch.path("demo/ledger");
    let large = format!("\u{feff}\n<html lang=\"é\">{}", "<p>".repeat(50_000));
    for (page, hidden, status) in [
        ("<!doctype html><title>Home</title>", "nothing", 0),
        ("<!doctype html><title>Home</title>", "objects/", 3),
        (&*large, "tile/0/", 3),
        ("<h1>Nicht gefunden</h1>", "tile/entries/", 3),
        ("<h1>Nicht gefunden</h1>", "checkpoint", 2),
        ("other bytes", "tile/entries/", 1),
    ] {
        let (ledger, page) = (ledger.clone(), page.to_owned());
        let url = host(move |path| {
            let file = fs::read(ledger.join(path)).ok().filter(|_| !path.starts_with(hidden));
            file.unwrap_or(page.clone().into())
        });
        scratch.exits(status, &format!("verify {url} --policy demo/policy.toml"));
    }
}

#[test]
fn a_checkpoint_whose_origin_looks_like_a_tag_is_no_web_page() {
    let scratch = Scratch::new();
    scratch.ok("init odd --key log.key --origin <example.org/arena>");
    let ledger = scratch.path("odd");
    let url = host(move |path| fs::read(ledger.join(path)).unwrap_or(b"<html>".into()));
    assert!(scratch.ok(&format!("log {url}")).contains("example.org/arena"));
}

#[test]
fn a_season_of_43_questions_takes_under_100_requests_for_headers_and_a_dead_source_is_named() {
    let scratch = Scratch::new();
    scratch.ok("rehearse demo --open --questions 43");
    let rows = scratch.read("demo/headers.csv");
    let hashes: Vec<String> = rows
        .lines()
        .skip(2)
        .map(|row| {
            // Each header names the block before it.
            let parent = &row.split_once(',').unwrap().1.as_bytes()[8..72];
            parent.chunks(2).rev().map(|pair| str::from_utf8(pair).unwrap()).collect()
        })
        .collect();
    let last = rows.lines().last().unwrap().split_once(',').unwrap().1;
    let twice = |bytes: &[u8]| <sha2::Sha256 as sha2::Digest>::digest(bytes).to_vec();
    let tip: Vec<u8> = twice(&twice(&hex::decode(last).unwrap())).into_iter().rev().collect();
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let url = host(move |path| {
        counted.fetch_add(1, SeqCst);
        let height: usize = path.strip_prefix("block-height/").unwrap().parse().unwrap();
        hashes.get(height).cloned().unwrap_or(hex::encode(&tip)).into()
    });
    let policy = scratch.read("demo/policy.toml").replace("headers = \"headers.csv\"", "");
    scratch.write("policy.toml", &policy);
    let verify =
        format!("verify demo/ledger --policy policy.toml --require timely=proven --esplora {url}");
    assert!(!scratch.ok(&verify).contains("header-source-failed"));
    assert!((1..100).contains(&requests.load(SeqCst)), "{requests:?}");
    let told = scratch.ok(&format!("{verify} --node http://127.0.0.1:1 --cookie gone"));
    assert!(
        told.contains("header-source-failed") && told.contains("your node at http://127.0.0.1:1")
    );
}

#[test]
fn a_submission_waits_for_whoever_holds_the_ledger_and_readers_keep_nobody_out() {
    let scratch = Scratch::with_arena(false);
    scratch.register("ada");
    scratch.seal("ada", 44, "sealed.json");
    let server = scratch.start(&format!("{SERVE} --tick-every 0 --rate 0"));
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                let Some(_) = request(&server.url, "GET /questions", "") else { break };
            }
        });
        let registered = scratch.run("season register arena bob --key log.key --house bob.key");
        is_done.store(true, SeqCst);
        assert!(registered.status.success(), "{registered:?}");
    });

    let lock = File::open(scratch.path("arena.work/lock")).unwrap();
    lock.lock().unwrap();
    scratch.set_clock("2026-01-07T13:59:59Z");
    let reply = std::thread::scope(|scope| {
        let reply =
            scope.spawn(|| request(&server.url, "POST /submissions", &scratch.read("sealed.json")));
        let holds_time = |file: fs::DirEntry| file.metadata().unwrap().len() > 0;
        let door = || fs::read_dir(scratch.path("arena.work/door"));
        wait_for("arrival", || door().is_ok_and(|files| files.flatten().any(holds_time)));
        scratch.set_clock("2026-01-07T14:00:01Z");
        // Longer than a writer waits for the ledger.
        std::thread::sleep(std::time::Duration::from_secs(11));
        drop(lock);
        reply.join().unwrap().unwrap()
    });
    assert!(reply.0.contains(" 200 "), "{reply:?}");
    assert!(scratch.ok("tick arena --key log.key").contains("with 1 forecast"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_survives_a_full_log_and_closes_idle_connections() {
    let scratch = Scratch::with_arena(false);
    scratch.register("ada");
    scratch.seal("ada", 44, "sealed.json");
    let mut command = scratch.program(BINARY);
    command.args(SERVE.split(' ')).stdout(Stdio::piped());
    let full = File::options().write(true).open("/dev/full").unwrap();
    let server = Running::of(command.stderr(full));
    let mut idle = TcpStream::connect(server.url.strip_prefix("http://").unwrap()).unwrap();
    scratch.ok(&format!("submit {} sealed.json", server.url));
    idle.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    idle.read_to_end(&mut Vec::new()).unwrap();
    assert!(request(&server.url, "GET /health", "").unwrap().0.contains(" 200 "));
}

#[test]
fn tick_prints_only_news_and_its_json_has_all_that_is_left() {
    let scratch = Scratch::with_arena(false);
    let services = scratch.read("practice/foreseal.toml");
    scratch.write("practice/foreseal.toml", &format!("questions = '../typo.toml'\n{services}"));
    let tick = "tick arena --key log.key";
    assert!(scratch.exits(3, tick).contains("typo.toml"));
    scratch.set_clock("2026-01-05T09:05Z");
    assert_eq!(scratch.exits(3, tick), "");
    let json: Value = serde_json::from_str(&scratch.exits(3, &format!("{tick} --json"))).unwrap();
    assert!(json["problems"][0].as_str().unwrap().contains("typo.toml"));
    assert_eq!(json["overdue"][0]["step"], "ask");
    assert!(scratch.exits(3, "status arena").contains("typo.toml"));

    scratch.write("practice/foreseal.toml", &format!("pol_minutes = 5\n{services}"));
    scratch.exits(2, tick);
    assert!(scratch.exits(3, "status arena").contains("pol_minutes"));
}

#[test]
fn names_that_look_alike_are_one_and_a_file_that_is_not_unicode_gets_a_warning() {
    let scratch = Scratch::new();
    let rows = ["q\u{a0}1,Caf\u{e9}\u{a0}A", "q 1,B", "q2,Cafe\u{301} A", "q2,B"];
    let table = |header: &str, rest: &str| {
        format!("question,entrant,{header}\n{}", rows.map(|row| format!("{row},{rest}\n")).concat())
    };
    scratch.write("losses.csv", &table("loss", "1"));
    scratch.write("odds.csv", &table("probability,outcome", "0.5,1"));
    for target in ["--losses losses.csv", "odds.csv"] {
        let board: Value =
            serde_json::from_str(&scratch.ok(&format!("board {target} --json"))).unwrap();
        let cafes = board
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["entrant"].to_string().contains("Caf"));
        assert_eq!(
            cafes.map(|row| row["answered"].as_u64()).collect::<Vec<_>>(),
            [Some(2)],
            "{board}"
        );
    }
    fs::write(scratch.path("old.csv"), b"question,entrant,loss\nq,Caf\xe9,1\nq,B,2\n").unwrap();
    let output = scratch.run("board --losses old.csv");
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        out.contains("Caf\u{e9}")
            && err.contains("old.csv is not Unicode, so it was read as Windows-1252")
    );
    assert!(
        !String::from_utf8(scratch.run("board --losses losses.csv").stderr)
            .unwrap()
            .contains("Unicode")
    );
}
