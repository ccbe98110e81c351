//! Publishing to a real S3-compatible server on loopback.

use crate::{
    server::request,
    support::{BINARY, Scratch},
};

#[test]
#[ignore = "needs an S3 server with a public bucket `foreseal`, at the loopback URL in FORESEAL_S3"]
fn a_published_ledger_verifies_by_url_and_a_rival_writer_loses() {
    let endpoint = std::env::var("FORESEAL_S3").expect("set FORESEAL_S3");
    let (scratch, prefix) = (Scratch::new(), format!("foreseal/run-{}", std::process::id()));
    let publish_to = |ledger: &str, prefix: &str| {
        let settings = [
            ("AWS_ENDPOINT", &*endpoint),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
        ];
        scratch
            .program(BINARY)
            .args(["publish", ledger, &format!("s3://{prefix}")])
            .args(ledger.starts_with("demo").then_some("--site"))
            .envs(settings)
            .output()
            .unwrap()
    };
    let publish = |ledger: &str| publish_to(ledger, &prefix);
    scratch.ok("init ours --key log.key --origin example.org/arena");
    assert!(publish("ours").status.success(), "{:?}", publish("ours"));
    scratch.ok("mirror ours theirs");
    for ledger in ["ours", "theirs"] {
        scratch
            .ok(&format!("season register {ledger} {ledger} --house {ledger}.key --key log.key"));
    }
    let both = std::thread::scope(|scope| {
        ["ours", "theirs"]
            .map(|ledger| scope.spawn(move || publish(ledger)))
            .map(|racer| racer.join().unwrap())
    });
    assert!(both.iter().filter(|output| output.status.success()).count() <= 1, "{both:?}");
    // If they clashed over a tile both may have lost, and then the bucket is as it was.
    let (published, winner) = (
        scratch.ok(&format!("log {endpoint}/{prefix}")),
        both.iter().position(|output| output.status.success()),
    );
    assert!(
        winner.map_or(!published.contains("entrant"), |winner| published
            .contains(["ours", "theirs"][winner])),
        "{published}"
    );

    let prefix = format!("{prefix}-season");
    scratch.ok("rehearse demo --questions 18");
    assert!(publish_to("demo/ledger", &prefix).status.success());
    let (head, front) = request(&endpoint, &format!("GET /{prefix}/index.html"), "").unwrap();
    assert!(head.contains("text/html") && front.contains("A simulated season"), "{head}");
    // Only the time on two pages can have changed.
    let again = String::from_utf8(publish_to("demo/ledger", &prefix).stdout).unwrap();
    assert!([": 0 written", ": 2 written"].iter().any(|few| again.contains(few)), "{again}");
    let target = format!("{endpoint}/{prefix} --policy demo/policy.toml");
    scratch.ok(&format!("verify {target}"));
    assert_eq!(
        scratch.ok(&format!("scores {target} --format csv")),
        scratch.ok("scores demo/ledger --policy demo/policy.toml --format csv")
    );
    scratch.ok(&format!(
        "prove {target} --question approval-1-2026-01-09 --entrant bot-1 -o proof.json"
    ));
    scratch.ok("check proof.json --policy demo/policy.toml");
}
