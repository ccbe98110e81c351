//! The `sh` blocks of the guides, run as they are written.

use crate::{
    support::{Scratch, host, repository},
    world,
};

/// Runs a guide in bash. Each of `stage` replaces a comment, to do what others or time would.
fn run(scratch: &Scratch, guide: &str, setup: &str, stage: &[(&str, &str)]) -> String {
    let page = std::fs::read_to_string(repository(guide)).unwrap();
    let mut script: String =
        page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    for (comment, commands) in stage {
        assert!(script.contains(comment), "{guide} no longer says {comment}");
        script = script.replace(comment, commands);
    }
    let script =
        format!("set -eu\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{setup}\n{script}");
    let output = scratch
        .program("bash")
        .args(["-c", &script])
        .env("REPOSITORY", repository(""))
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{guide}\n{out}\n{err}");
    out
}

#[test]
#[ignore = "needs bash and Python"]
fn the_maintainers_guide_ends_in_a_verified_season() {
    let scratch = Scratch::with_services();
    world::stage(&scratch);
    let setup = r#"REPOSITORY=$PWD POLICY="--policy $PWD/practice/policy.toml"
        cron() { for day in "$@"; do for hour in 02 14 18; do
            echo "2027-01-${day}T$hour:05:00Z" > "$FORESEAL_CLOCK"; foreseal tick arena > /dev/null
        done; done; }"#;
    let end = "sed 's/count = [0-9]*/count = 0/' questions.toml > fewer; mv fewer questions.toml; cron 08 09 1{0..8}";
    let stage = [("# some days later", "cron 05 06 07"), ("# after the last release", end)];
    let out = run(&scratch, "docs/season.md", setup, &stage);
    assert!(
        out.contains("\nVERIFIED on a TEST chain")
            && out.contains("receipt-honoured")
            && out.contains("The last value"),
        "{out}"
    );
}

#[test]
#[ignore = "needs bash"]
fn the_auditors_guide_runs_on_the_sample_season() {
    let out =
        run(&Scratch::new(), "docs/auditing.md", "cp -r \"$REPOSITORY\"/{ledger,examples} .", &[]);
    assert!(out.starts_with("VERIFIED") && out.contains("moved") && out.contains("pair"), "{out}");
}

#[test]
#[ignore = "needs bash"]
fn the_guide_to_a_site_prints_what_it_shows() {
    let out =
        run(&Scratch::new(), "docs/site.md", "cp -r \"$REPOSITORY\"/{ledger,examples} .", &[]);
    let page = std::fs::read_to_string(repository("docs/site.md")).unwrap();
    let shown = page.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(out, shown.collect::<String>());
}

#[test]
#[ignore = "needs bash"]
fn the_archive_guide_keeps_a_first_release_and_its_revision() {
    let scratch = Scratch::with_services();
    let setup =
        format!("URL={}/source/approval-1 POLICY='--policy practice/policy.toml'", scratch.url());
    let stage = [
        ("# a week later", "echo 2026-01-10 > practice/clock"),
        ("# some hours later", "echo 2026-01-11 > practice/clock"),
    ];
    let out = run(&scratch, "docs/archive.md", &setup, &stage);
    assert!(
        out.contains("Every claim made is proven")
            && out.contains("\n2026-01-09  ")
            && scratch.read("first.csv").starts_with("date,"),
        "{out}"
    );
}

#[test]
#[ignore = "needs bash"]
fn the_guide_to_sources_prints_what_it_shows() {
    let url = host(|_| {
        let rows = "2025,North,2.9\nNov. 2025,North,2.6\nDec. 2025,North,2.4\nDec. 2025,South,3.1";
        format!("Made-up price index\nPeriod,Area,Rate\n{rows}\nJan. 2026,North,2.2 p\n").into()
    });
    let out = run(&Scratch::new(), "docs/sources.md", &format!("URL={url}; exec 2>&1"), &[]);
    let page = std::fs::read_to_string(repository("docs/sources.md")).unwrap();
    let shown: Vec<_> =
        page.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(shown.len() == 2 && shown.iter().all(|block| out.contains(block)), "{out}");
}

#[test]
#[ignore = "needs bash"]
fn the_guide_to_a_personal_record_prints_what_it_shows() {
    let scratch = Scratch::with_services();
    let setup =
        format!("URL={}/source/approval-1 POLICY='--policy practice/policy.toml'", scratch.url());
    let at = |time: &str| format!("echo 2030-01-{time}Z > practice/clock");
    let times = ["11T15:00", "11T21:00", "18T14:05"].map(at);
    let stage = [
        ("# after Friday", &*times[0]),
        ("# some hours later", &*times[1]),
        ("# after its release", &*times[2]),
    ];
    let out = run(&scratch, "docs/personal.md", &setup, &stage);
    let page = std::fs::read_to_string(repository("docs/personal.md")).unwrap();
    let shown = page.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(out.contains(shown) && out.contains("resolved Approval on 18 January"), "{out}");
}

#[test]
#[ignore = "needs bash, and the stock `ots` client in FORESEAL_OTS"]
fn the_entrants_guide_ends_in_proofs_that_the_stock_client_verifies() {
    let scratch = Scratch::with_arena(true);
    let server = scratch.start("serve arena --key log.key --listen 127.0.0.1:0 --tick-every 0");
    let setup = format!("ARENA={} POLICY='--policy practice/policy.toml'", server.url);
    let season = "for t in 07T14:01 07T20:00 08T14:01 09T14:05; do echo 2026-01-${t}Z > practice/clock; foreseal tick arena --key log.key; done";
    let stage = [
        (
            "# the operator registers ada.pub",
            "foreseal season register arena ada --key log.key --public-key \"$(cat ada.pub)\"",
        ),
        ("# after the release", season),
    ];
    let out = run(&scratch, "docs/entrant.md", &setup, &stage);
    assert_eq!(out.matches("VERIFIED on a TEST chain").count(), 4, "{out}");
    assert!(
        out.contains("before the declared release") && out.contains("1 forecast of ada in s"),
        "{out}"
    );

    let node = format!("{}/bitcoin/", scratch.url().replace("//", "//u:p@"));
    let ots = || {
        let mut ots = scratch.program(std::env::var_os("FORESEAL_OTS").expect("set FORESEAL_OTS"));
        ots.args([
            "--no-cache",
            "--no-default-whitelist",
            "--bitcoin-node",
            &node,
            "verify",
            "plain/checkpoint.txt.ots",
        ])
        .output()
        .unwrap()
    };
    assert!(ots().status.success(), "{:?}", ots());
    scratch.write("plain/checkpoint.txt", "something else");
    assert!(!ots().status.success());
}
