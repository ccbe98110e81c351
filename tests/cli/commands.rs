//! Exit statuses, messages and secrets.

use std::fs;

use crate::support::{Scratch, repository};

#[test]
fn the_sample_season_verifies_only_under_its_policy() {
    let (scratch, ledger) = (Scratch::new(), repository("ledger").display().to_string());
    let run = |more: &[&str]| {
        scratch
            .program(crate::support::BINARY)
            .args(["verify", &ledger])
            .args(more)
            .output()
            .unwrap()
    };
    let output =
        run(&["--board", "--policy", repository("examples/sample/policy.toml").to_str().unwrap()]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success()
            && text.starts_with("VERIFIED on a TEST chain")
            && text.contains("pairwise"),
        "{text}"
    );
    assert_eq!(run(&[]).status.code(), Some(3));
}

#[test]
fn an_empty_ledger_is_incomplete_and_a_stranger_is_unreadable() {
    let scratch = Scratch::new();
    assert!(scratch.exits(2, "init ledger --key ledger/log.key --origin x").contains("inside"));
    scratch.ok("init ledger --key log.key --origin x");
    assert!(scratch.exits(3, "verify ledger").contains("ledger-empty"));
    assert!(scratch.exits(2, "init ledger --key log.key --origin x").contains("already"));
    assert!(scratch.exits(2, "verify .").contains("neither a ledger"));
}

#[test]
fn a_key_is_private_and_never_overwritten() {
    let scratch = Scratch::new();
    scratch.ok("keygen ada.key");
    let key = scratch.read("ada.key");
    assert!(
        scratch.exits(2, "keygen ada.key").contains("never overwritten")
            && scratch.read("ada.key") == key
    );
    scratch.ok("init ledger --key ada.key --origin x");
    assert!(
        scratch.exits(2, "verify ledger --html ada.key").contains("never overwritten")
            && scratch.read("ada.key") == key
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(
            &fs::metadata(scratch.path("ada.key")).unwrap().permissions()
        ) & 0o777,
        0o600
    );
}

#[test]
fn each_step_can_run_twice_and_a_refused_one_writes_nothing() {
    let scratch = Scratch::with_arena(true);
    scratch.register("ada");
    scratch.seal("ada", 44, "old.json");
    let rotation = scratch.ok("keygen new.key --replace ada.key --ledger arena --entrant ada");
    let twice = |step: &str| {
        scratch.ok(&format!("season {step} --key log.key"));
        let once = scratch.read("arena/checkpoint");
        scratch.ok(&format!("season {step} --key log.key"));
        assert_eq!(scratch.read("arena/checkpoint"), once, "{step}");
    };
    [
        "start arena season.toml",
        "ask arena questions.toml",
        &format!("rotate arena ada {rotation}"),
    ]
    .into_iter()
    .for_each(twice);
    let before = scratch.read("arena/checkpoint");
    assert!(
        scratch
            .exits(3, "season accept arena old.json --key log.key")
            .contains("revoked or rotated")
    );
    assert!(scratch.exits(2, "season lock arena --key ada.key").contains("not the key"));
    assert!(
        scratch
            .exits(2, "seal arena --key log.key --question q --answer 1 --no-stamp")
            .contains("not registered")
    );
    let hasty = scratch
        .read("questions.toml")
        .replace("approval-{period}", "hasty")
        .replace("07T14", "09T10");
    scratch.write(
        "two.toml",
        &format!(
            "{}\n{hasty}",
            scratch.read("questions.toml").replace("approval-{period}", "fine")
        ),
    );
    assert!(scratch.exits(2, "season ask arena two.toml --key log.key").contains("short_notice"));
    assert_eq!(scratch.read("arena/checkpoint"), before);

    scratch.seal("new", 44, "new.json");
    twice("accept arena new.json");
    for (time, step) in [
        ("07T14:00", "lock"),
        ("08T14:01", "open"),
        ("09T14:05", "resolve"),
        ("09T14:05", "score"),
        ("09T14:05", "close"),
    ] {
        scratch.set_clock(&format!("2026-01-{time}Z"));
        scratch.ok("capture arena --key log.key --sources sources.toml");
        twice(&format!("{step} arena"));
        scratch.ok("stamp arena --key log.key");
    }
    scratch.ok("verify arena --policy practice/policy.toml");
}

#[test]
fn a_personal_ledger_hides_what_is_unrevealed_and_shows_a_second_answer() {
    let (scratch, policy) = (Scratch::with_services(), "--policy practice/policy.toml");
    scratch.write("answers.json", r#"{"rain": "certainly", "snow": "unlikely"}"#);
    scratch.write("other.txt", "doubtful");
    scratch.ok("solo seal --answers answers.json");
    scratch.ok(&format!("solo seal other.txt --question hail --until 2026-01-06 {policy}"));
    let public = scratch.ok("log my-ledger") + &scratch.ok("show my-ledger 1");
    assert!(
        public.contains("rain")
            && !["certainly", "other.txt"].iter().any(|secret| public.contains(secret))
    );
    scratch.ok("prove my-ledger --question rain -o early.json");
    assert!(scratch.exits(3, "check early.json").contains("again after"));
    assert!(scratch.exits(2, "solo seal other.txt --question Ra\u{200b}in").contains("--again"));
    scratch.ok("solo seal other.txt --ledger accents --question Caf\u{e9}");
    let again = "solo seal answers.json --ledger accents --question Cafe\u{200b}\u{301}";
    assert!(scratch.exits(2, again).contains("--again"));

    scratch.set_clock("2026-01-06T01:00Z");
    scratch.ok("solo reveal --question rain");
    for file in
        fs::read_dir(scratch.path("my-ledger.private")).unwrap().map(|file| file.unwrap().path())
    {
        if file.extension().is_some_and(|extension| extension == "json") {
            fs::remove_file(file).unwrap();
        }
    }
    assert!(scratch.exits(3, "solo reveal --question snow").contains("salt is lost"));
    scratch.ok("prove my-ledger --question hail -o hail.json");
    assert!(
        scratch.ok(&format!("check hail.json {policy}")).contains("doubtful"),
        "the timelock opened it"
    );
    scratch.ok("solo seal other.txt --question Rain --again");
    scratch.exits(3, &format!("solo record -o record.json {policy}"));
    let record = scratch.exits(3, &format!("check record.json {policy}"));
    assert!(
        record.contains("4 items sealed in this ledger, 2 of them revealed")
            && record.contains("question-sealed-twice"),
        "{record}"
    );
}

#[test]
fn a_corrected_release_finds_its_item_however_the_author_spelled_the_question() {
    let scratch = Scratch::with_services();
    scratch.write("answer.txt", "yes");
    scratch.ok("solo seal answer.txt --question Ra\u{200b}in --release 2026-06-01");
    scratch.set_clock("2026-01-06");
    scratch.ok("solo upgrade");
    scratch.ok("prove my-ledger --question rain -o proof.json");
    scratch.ok("check proof.json --policy practice/policy.toml");
    scratch.write(
        "strict.toml",
        &(scratch.read("practice/policy.toml") + "\n[releases]\nrain = 2026-01-01\n"),
    );
    assert!(
        scratch.exits(3, "check proof.json --policy strict.toml").contains("stamp-after-release")
    );
}

#[test]
fn a_proof_made_after_a_rotation_is_no_forgery_under_the_first_key() {
    let scratch = Scratch::with_arena(false);
    scratch.register("ada");
    let first = scratch.read("ada.key").split_whitespace().nth(3).unwrap().to_owned();
    let rotation = scratch.ok("keygen new.key --replace ada.key --ledger arena --entrant ada");
    scratch.ok(&format!("season rotate arena ada {rotation} --key log.key"));
    scratch.seal("new", 44, "sealed.json");
    scratch.ok("prove new.key.kept --question approval-2026-01-09 -o proof.json");
    scratch.write("pinned.toml", &format!("[entrants]\nada = '{first}'"));
    assert!(
        scratch.exits(3, "check proof.json --policy pinned.toml").contains("entrant-key-mismatch")
    );
}

#[test]
fn what_one_build_saved_another_does_not_trust() {
    let scratch = Scratch::new();
    scratch.ok("rehearse demo --open --questions 1");
    let verify = "verify demo/ledger --policy demo/policy.toml --state state";
    assert!(!scratch.ok(verify).contains("earlier audit"));
    fs::remove_dir_all(scratch.path("demo/ledger/objects")).unwrap();
    assert!(scratch.ok(verify).contains("whose files were not read again"));
    // Copied by another process, so that no child of this one holds it open for writing.
    assert!(
        scratch.program("cp").args([crate::support::BINARY, "other"]).status().unwrap().success()
    );
    let other = scratch.program(scratch.path("other")).args(verify.split(' ')).output().unwrap();
    assert_eq!(other.status.code(), Some(3));
}

#[test]
fn a_proxy_never_sees_a_request_to_this_host() {
    let scratch = Scratch::with_services();
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    scratch.write("a.txt", "one");
    let mut command = scratch.program(crate::support::BINARY);
    command
        .env("http_proxy", &url)
        .env("HTTP_PROXY", &url)
        .env_remove("no_proxy")
        .env_remove("NO_PROXY");
    assert!(command.args(["ots", "stamp", "a.txt"]).output().unwrap().status.success());
}

#[test]
fn a_ledgers_text_never_steers_the_terminal() {
    let scratch = Scratch::with_arena(false);
    scratch.write(
        "q.toml",
        &scratch
            .read("questions.toml")
            .replace("approval-{period}", "odd")
            .replace("'How high?'", r#""=1+1 \u001b[2J\u009b\u202e""#),
    );
    scratch.ok("season ask arena q.toml --key log.key");
    for command in [
        "log arena",
        "log arena --format csv",
        "log arena --json",
        "questions arena",
        "questions arena --json",
        "show arena 7",
    ] {
        let text = scratch.ok(command);
        assert!(
            text.contains("=1+1")
                && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}'])
                && !text.contains(",=1"),
            "{command}: {text}"
        );
    }
}

#[test]
fn any_file_is_stamped_through_the_calendars_of_the_settings() {
    let scratch = Scratch::with_services();
    scratch.write("a.txt", "one\ntwo\n");
    scratch.ok("ots stamp a.txt");
    assert!(scratch.ok("ots info a.txt.ots").contains(scratch.url()));
    scratch.exits(3, "ots upgrade a.txt.ots");
    scratch.set_clock("2026-01-06");
    scratch.ok("ots upgrade a.txt.ots");
    scratch.ok("ots verify a.txt.ots --policy practice/policy.toml");
    scratch.write("a.txt", "one\nthree\n");
    scratch.exits(1, "ots verify a.txt.ots --policy practice/policy.toml");
}

#[test]
fn a_table_of_losses_retires_the_silent_as_of_a_day() {
    let scratch = Scratch::new();
    let rows = "q1,a,1,2026-01-01\nq1,b,2,2026-01-01\nq1,c,3,2026-01-01\nq2,b,2,2026-01-16\nq2,c,1,2026-01-16\n";
    scratch.write("losses.csv", &format!("question,method,loss,lock_at\n{rows}"));
    let ranks = |flags: &str| {
        let board = scratch.ok(&format!("board --losses losses.csv --format csv {flags}"));
        board
            .lines()
            .skip(1)
            .map(|row| row.split(',').take(3).collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    scratch.write("topics.csv", "question,topic\nQ1,a\nq2,a\n");
    scratch.write("cost.csv", "entrant,cost\nA,1\nb,2\nc,3\n");
    for (args, note) in [
        ("board --questions topics.csv", "matches 1 row: Q1"),
        ("analyze spearman --table cost.csv", "matches 1 row: A"),
    ] {
        let notes = scratch.run(&format!("{args} --losses losses.csv")).stderr;
        assert!(String::from_utf8(notes).unwrap().contains(note), "{args}");
    }
    let crowd: String = (0..=1_000).map(|entrant| format!("q,e{entrant},1\n")).collect();
    scratch.write("crowd.csv", &format!("question,entrant,loss\n{crowd}"));
    assert!(scratch.exits(2, "board --losses crowd.csv").contains("line 1002"));
    assert_eq!(ranks(""), ["1 a 50", "1 c 50", "3 b 25"]);
    assert_eq!(ranks("--retire-after 14"), ["1 b 50", "1 c 50"]);
    assert_eq!(ranks("--retire-after 14 --as-of 2026-01-15"), ["1 a 100", "2 b 50", "3 c 0"]);
}

#[test]
fn a_writer_that_lacks_a_body_resolves_nothing_until_it_has_it_back() {
    let scratch = Scratch::with_arena(false);
    scratch.set_clock("2026-01-07T14:01Z");
    scratch.ok("season lock arena --key log.key");
    scratch.set_clock("2026-01-09T14:05Z");
    let polled = scratch.ok("capture arena --key log.key --sources sources.toml --no-stamp");
    let record = polled.split("record ").nth(1).unwrap().split(',').next().unwrap();
    scratch.ok(&format!("snapshot takedown arena {record} --key log.key --reason asked"));
    std::fs::rename(scratch.path("arena.private"), scratch.path("laptop")).unwrap();
    std::fs::remove_dir_all(scratch.path("arena.work")).unwrap();

    // By now the source shows a revision, which this writer would take for the first release.
    scratch.set_clock("2026-01-12T14:05Z");
    scratch.ok("capture arena --key log.key --sources sources.toml --no-stamp");
    let refusal = scratch.exits(3, "season resolve arena --key log.key");
    assert!(refusal.contains(&format!("the body of record {record}")), "{refusal}");

    std::fs::rename(scratch.path("laptop"), scratch.path("arena.private")).unwrap();
    std::fs::remove_file(scratch.path("arena.work/index")).unwrap();
    assert!(scratch.ok("season resolve arena --key log.key").contains("resolved"));
    let audit = scratch.run("verify arena --policy practice/policy.toml --withheld arena.private");
    assert!(matches!(audit.status.code(), Some(0 | 3)));
}
