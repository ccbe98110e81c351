//! `serve`, `submit`, the inbox and `witness`, over real HTTP.

use std::{
    io::{BufRead, Read, Write},
    net::TcpStream,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use serde_json::Value;

use crate::support::Scratch;

pub const SERVE: &str = "serve arena --key log.key --listen 127.0.0.1:0";

/// The head and body of the answer, if a whole one comes.
pub fn request(url: &str, line: &str, body: &str) -> Option<(String, String)> {
    let (mut stream, mut answer) =
        (TcpStream::connect(url.strip_prefix("http://")?).ok()?, Vec::new());
    write!(
        stream,
        "{line} HTTP/1.1\r\nhost: test\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()?;
    stream.read_to_end(&mut answer).ok()?;
    String::from_utf8_lossy(&answer)
        .split_once("\r\n\r\n")
        .map(|(head, body)| (head.into(), body.into()))
}

#[test]
fn killed_again_and_again_under_32_clients_it_honours_every_receipt_and_the_lock() {
    let scratch = Scratch::with_arena(false);
    let files: Vec<Vec<String>> = (0..32)
        .map(|client| {
            scratch.register(&format!("e{client}"));
            (0..5)
                .map(|mean| {
                    scratch.seal(&format!("e{client}"), mean, "sealed.json");
                    scratch.read("sealed.json")
                })
                .collect()
        })
        .collect();
    let (url, receipts, refused, done) = (
        Mutex::new(String::new()),
        Mutex::new(Vec::<Value>::new()),
        AtomicUsize::new(0),
        AtomicBool::new(false),
    );
    let answered = || receipts.lock().unwrap().len() + refused.load(SeqCst);
    std::thread::scope(|scope| {
        for (client, files) in files.iter().enumerate() {
            let (url, receipts, refused, done) = (&url, &receipts, &refused, &done);
            scope.spawn(move || {
                for file in files {
                    let reply: Value = loop {
                        std::thread::sleep(Duration::from_millis(20 + 7 * client as u64));
                        let url = url.lock().unwrap().clone();
                        match request(&url, "POST /submissions", file)
                            .and_then(|(_, body)| serde_json::from_str(&body).ok())
                        {
                            Some(reply) => break reply,
                            None if done.load(SeqCst) => return,
                            None => {}
                        }
                    };
                    receipts
                        .lock()
                        .unwrap()
                        .extend(reply["receipts"].as_array().unwrap().iter().cloned());
                    refused.fetch_add(reply["refused"].as_array().unwrap().len(), SeqCst);
                }
            });
        }
        for round in 0..400_u64 {
            let (before, server) =
                (answered(), scratch.start(&format!("{SERVE} --tick-every 1 --rate 0")));
            url.lock().unwrap().clone_from(&server.url);
            (0..5_000)
                .take_while(|_| answered() == before)
                .for_each(|_| std::thread::sleep(Duration::from_millis(1)));
            // The lock comes while clients are still sending, and the next start ticks at once.
            if answered() > 110 {
                scratch.set_clock("2026-01-07T14:00:00Z");
            }
            std::thread::sleep(Duration::from_micros(round.wrapping_mul(0x9e37_79b9) % 30_000));
            if answered() == 160 {
                break;
            }
        }
        done.store(true, SeqCst);
    });
    assert_eq!(answered(), 160);
    scratch.set_clock("2026-01-07T14:00:00Z");
    scratch.ok("tick arena --key log.key");
    scratch.set_clock("2026-01-07T20:00:00Z");
    scratch.ok("tick arena --key log.key");
    let receipts = receipts.into_inner().unwrap();
    scratch.write("all.receipts", &serde_json::json!({"format": "foreseal-receipts-v1", "receipts": receipts, "votes": 0, "refused": []}).to_string());
    // Verified means that the manifest counts each entrant's newest logged submission.
    let report: Value = serde_json::from_str(
        &scratch.ok("verify arena --policy practice/policy.toml --receipt all.receipts --json"),
    )
    .unwrap();
    let honoured = report["notes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|note| note["code"] == "receipt-honoured")
        .count();
    assert!(
        honoured == receipts.len()
            && honoured > 110
            && report["checked"]["signed forecasts"] == honoured,
        "{report:#}"
    );
}

#[test]
fn it_serves_the_ledger_gives_one_receipt_and_keeps_its_limits() {
    let scratch = Scratch::with_arena(true);
    let server = scratch.start(&format!("{SERVE} --tick-every 0 --rate 3"));
    scratch.register("ada");
    scratch.seal("ada", 44, "sealed.json");
    let submit = || scratch.ok(&format!("submit {} sealed.json --json", server.url));
    let first = submit();
    scratch.register("bob");
    assert_eq!(submit(), first);
    let get = |path: &str| request(&server.url, &format!("GET {path}"), "").unwrap();
    assert!(
        get("/questions").1.contains("approval-2026-01-09")
            && get("/report").1.contains("How high?")
    );
    assert!(
        get("/checkpoint").0.contains("no-cache") && get("/tile/0/000.p/1").0.contains("immutable")
    );
    for path in ["/tile/../../log.key", "/log.key", "/tile/0/999"] {
        assert!(get(path).0.contains(" 404 "), "{path}");
    }
    assert!(request(&server.url, "POST /submissions", "{").unwrap().0.contains(" 400 "));
    scratch.ok(&format!("verify {} --receipt sealed.json.receipts", server.url));
    assert!(scratch.ok(&format!("mirror {} copy", server.url)).contains("of them new"));
    assert!(
        (0..500).any(|_| get("/checkpoint").0.contains(" 429 "))
            && get("/health").0.contains(" 200 ")
    );
}

#[test]
fn an_inbox_takes_what_came_in_time_and_a_witness_proves_one_history() {
    let scratch = Scratch::with_arena(true);
    let mut witness = scratch.start(&format!(
        "witness seen --key w.key --name w --listen 127.0.0.1:0 --log-key {}",
        scratch.read("arena.vkey")
    ));
    let mut key = String::new();
    witness.output.read_line(&mut key).unwrap();
    let services = scratch.read("practice/foreseal.toml");
    scratch.write("practice/foreseal.toml", &format!("inbox = '../inbox'\npublish = '../public'\n{services}\n[[witness]]\nurl = '{}'\nkey = '{}'", witness.url, key.trim()));
    for name in ["early", "late"] {
        scratch.register(name);
        scratch.seal(name, 44, &format!("inbox/{name}.json"));
    }
    scratch.ok("season screen arena inbox/early.json inbox/late.json");
    let tuesday = std::time::UNIX_EPOCH + Duration::from_secs(1_767_700_000);
    std::fs::File::options()
        .write(true)
        .open(scratch.path("inbox/early.json"))
        .unwrap()
        .set_modified(tuesday)
        .unwrap();
    scratch.set_clock("2026-01-07T16:00:00Z");
    scratch.exits(3, "season screen arena inbox/late.json");
    assert!(scratch.exits(3, "status arena").contains("overdue"));
    let told = scratch.ok("tick arena --key log.key");
    assert!(told.contains("with 1 forecast") && told.contains("late.json: refused"), "{told}");
    for time in ["07T22:00", "08T14:01", "09T14:05"] {
        scratch.set_clock(&format!("2026-01-{time}Z"));
        scratch.ok("tick arena --key log.key");
        scratch.ok("status arena");
    }
    let policy = scratch.read("practice/policy.toml");
    scratch.write("policy.toml", &policy[policy.find("[bitcoin]").unwrap()..]);
    let verify =
        "verify public --policy policy.toml --require proven --receipt inbox/receipts/early.json";
    scratch.exits(3, verify);
    scratch.ok(&format!("{verify} --witness {key}"));
}

#[test]
fn a_refused_step_tells_what_it_took_from_the_inbox() {
    let scratch = Scratch::with_arena(true);
    let services = scratch.read("practice/foreseal.toml");
    scratch.write("practice/foreseal.toml", &format!("inbox = '../inbox'\n{services}"));
    scratch.register("early");
    scratch.seal("early", 44, "inbox/early.json");
    scratch.write("inbox/late.json", "not a sealed file");
    let told = scratch.exits(2, "season annul arena no-such --reason ambiguous --key log.key");
    assert!(told.contains("early.json") && told.contains("late.json: refused"), "{told}");
}

#[test]
#[ignore = "needs the `kill` of a shell"]
fn it_stops_cleanly_on_a_signal() {
    let scratch = Scratch::with_arena(true);
    let mut server = scratch.start(SERVE);
    assert!(request(&server.url, "GET /health", "").unwrap().0.contains(" 200 "));
    assert!(
        scratch
            .program("sh")
            .args(["-c", &format!("kill {}", server.child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert!(server.child.wait().unwrap().success());
}
