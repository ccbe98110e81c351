//! RFC 3161 tokens: from the simulated authority, from `openssl ts`, and real ones.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::PathBuf,
};

use crate::support::{Scratch, host};

const POLICY: &str = "--policy practice/policy.toml";
const SEAL: &str = "solo seal --question rain --answer 0.8 --release 2099-01-01";

#[test]
fn a_lock_and_an_entrants_own_seal_are_timely_before_any_block() {
    let scratch = Scratch::with_arena(true);
    scratch.register("ada");
    let answer = r#"--question approval-2026-01-09 --answer {"mean":44,"sd":1}"#;
    assert!(
        scratch.ok(&format!("seal arena --key ada.key {answer} --json")).contains(r#""tokens": 1"#)
    );
    scratch.ok(&format!("prove ada.key.kept --question approval-2026-01-09 -o own.json {POLICY}"));
    assert!(scratch.ok(&format!("check own.json {POLICY}")).contains("token-time"));
    scratch.ok("season accept arena sealed.json --key log.key");

    scratch.set_clock("2026-01-07T14:01Z");
    scratch.ok("tick arena --key log.key");
    let timely = |report: String| {
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["claims"]["timely"]["grade"]
            .take()
    };
    assert_eq!(timely(scratch.ok(&format!("verify arena {POLICY} --json"))), "attested");
    scratch.set_clock("2026-01-07T20:00Z");
    scratch.ok("tick arena --key log.key");
    assert_eq!(timely(scratch.ok(&format!("verify arena {POLICY} --json"))), "proven");
}

#[test]
fn an_authority_that_fails_stops_no_seal_and_is_asked_again() {
    let scratch = Scratch::with_services();
    scratch.write("other.txt", "other");
    scratch.ok("ots stamp other.txt");
    let replayed = std::fs::read(scratch.path("other.txt.tsr")).unwrap();
    for (number, (url, why)) in [
        (format!("{}/absent", scratch.url()), "status 404"),
        (authority(|_| b"<html>".to_vec()), "no RFC 3161 reply"),
        (authority(move |_| replayed.clone()), "to another request"),
    ]
    .into_iter()
    .enumerate()
    {
        let ledger = format!("--ledger l{number}");
        let sealed = scratch.ok(&format!("{SEAL} {ledger} --authority {url} --json"));
        assert!(sealed.contains(why) && sealed.contains("stamped the checkpoint"), "{sealed}");
        assert!(!scratch.ok(&format!("log l{number}")).contains("token"));
        assert!(scratch.exits(3, &format!("solo upgrade {ledger}")).contains("got 1 token"));
    }
}

#[test]
fn a_token_comes_while_the_calendars_are_down() {
    let scratch = Scratch::with_services();
    scratch.ok(&format!("{SEAL} --calendar {}", host(|_| b"down".to_vec())));
    scratch.ok("prove my-ledger --question rain -o p.json");
    scratch.ok(&format!("check p.json {POLICY}"));
    assert!(scratch.exits(3, "check p.json").contains("no root that you trust"));
    scratch.ok("check p.json --authority-root practice/authority.pem");
    assert!(
        scratch
            .exits(2, "check p.json --authority-root p.json")
            .contains("p.json: it holds no certificate")
    );
}

#[test]
fn a_lone_files_token_stands_in_until_its_proof_reaches_bitcoin() {
    let scratch = Scratch::with_services();
    std::fs::create_dir(scratch.path("f")).unwrap();
    scratch.write("f/a.txt", "one");
    scratch.ok("ots stamp f/a.txt");
    for target in ["f/a.txt.ots", "f/a.txt.tsr", "f"] {
        assert!(scratch.ok(&format!("ots verify {target} {POLICY}")).contains("token-time"));
        scratch.exits(3, &format!("ots verify {target}"));
    }
    scratch.write("f/a.txt", "two");
    for target in ["f/a.txt.ots", "f/a.txt.tsr", "f"] {
        scratch.exits(1, &format!("ots verify {target} {POLICY}"));
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssl_issues_tokens_that_verify_and_verifies_those_that_are_exported() {
    for (key, digest) in [
        ("rsa:2048", "sha256"),
        ("rsa:3072", "sha512"),
        ("ec -pkeyopt ec_paramgen_curve:P-256", "sha256"),
        ("ec -pkeyopt ec_paramgen_curve:P-384", "sha512"),
    ] {
        let scratch = Scratch::with_services();
        let url = openssl_authority(&scratch, key, digest);
        scratch.ok(&format!("{SEAL} --authority {url} --authority {}/authority", scratch.url()));
        scratch.ok("prove my-ledger --question rain -o p.json --plain plain");
        let checked = scratch.ok("check p.json --authority-root root.pem");
        assert!(checked.contains("(Test authority)"), "{checked}");
        let verify = "ts -verify -data plain/attested.txt -in plain/attested.txt";
        assert!(openssl(&scratch, &format!("{verify}.tsr -CAfile root.pem")));
        assert!(openssl(&scratch, &format!("{verify}.2.tsr -CAfile practice/authority.pem")));
        scratch.write("plain/attested.txt", "something else");
        assert!(!openssl(&scratch, &format!("{verify}.tsr -CAfile root.pem")));
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_weak_key_accuses_nobody_and_a_signers_certificate_is_no_root() {
    let scratch = Scratch::new();
    openssl_authority(&scratch, "rsa:2048", "sha256");
    scratch.write("f", "bytes");
    assert!(openssl(&scratch, "ts -query -data f -sha256 -cert -out query"));
    for (key, issuer, status, why) in [
        ("rsa:2048", "middle", 0, "token-time"),
        ("rsa:1024", "middle", 3, "RSA key is not of"),
        ("rsa:2048", "leaf", 3, "no root that you trust"),
    ] {
        let request = format!("req -x509 -config tsa.cnf -nodes -newkey {key} -subj /CN=Other");
        let by = format!("-extensions leaf -CA {issuer}.pem -CAkey {issuer}.key");
        assert!(openssl(&scratch, &format!("{request} -keyout own.key -out own.pem {by}")));
        // With the signer in its own chain, the token carries that certificate twice.
        let signer = "-signer own.pem -inkey own.key -chain own.pem";
        assert!(openssl(
            &scratch,
            &format!("ts -reply -config tsa.cnf -queryfile query {signer} -out f.tsr")
        ));
        let told =
            scratch.exits(status, &format!("ots verify f.tsr --authority-root {issuer}.pem"));
        assert!(told.contains(why), "{told}");
    }
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn real_tokens_verify_as_openssl_says() {
    let data = PathBuf::from(std::env::var_os("FORESEAL_DATA").expect("set FORESEAL_DATA"));
    let data = data.join("rfc3161").display().to_string();
    let scratch = Scratch::new();
    scratch.write("own.toml", "authorities.built_in = false");
    let manifest = format!("{data}/policyengine/0001-916626696d034b80");
    for (authority, name) in [("digicert", "DigiCert SHA256"), ("freetsa", "www.freetsa.org")] {
        let verify = format!("ots verify {manifest}.{authority}.tsr --file");
        let told = scratch.ok(&format!("{verify} {manifest}.json"));
        assert!(told.contains("2026-07-18T16:27:09Z") && told.contains(name), "{told}");
        scratch.exits(1, &format!("{verify} own.toml"));
        scratch.exits(3, &format!("{verify} {manifest}.json --policy own.toml"));
    }
    let verify = |name: &str| {
        format!("ots verify {data}/sigstage/response-{name}.tsr --file {data}/sigstage/hello.txt")
    };
    let root = format!("--authority-root {data}/sigstage/ts_chain.pem");
    for name in ["sha256", "sha384", "sha512", "no-embedded-cert"] {
        scratch.ok(&format!("{} {root}", verify(name)));
        scratch.exits(3, &verify(name));
    }
    scratch.exits(1, &format!("{} {root}", verify("invalid-signature")));
}

/// Its signer is under an intermediate that names no purpose, and its times have milliseconds.
fn openssl_authority(scratch: &Scratch, key: &str, digest: &str) -> String {
    scratch.write(
        "tsa.cnf",
        &format!(
            "[req]\ndistinguished_name = req\n[ca]\nbasicConstraints = critical,CA:true\n\
             [leaf]\nextendedKeyUsage = critical,timeStamping\n[tsa]\ndefault_tsa = own\n[own]\n\
             serial = serial\nsigner_cert = leaf.pem\nsigner_key = leaf.key\ncerts = middle.pem\n\
             signer_digest = {digest}\ndefault_policy = 1.2.3\ndigests = sha256\n\
             accuracy = secs:1, millisecs:500\nclock_precision_digits = 3\ness_cert_id_alg = sha256\n"
        ),
    );
    for (file, name, more) in [
        ("root", "Root", "-extensions ca"),
        ("middle", "Middle", "-extensions ca -CA root.pem -CAkey root.key"),
        ("leaf", "Test\u{a0}authority", "-extensions leaf -CA middle.pem -CAkey middle.key"),
    ] {
        let request = format!("req -x509 -config tsa.cnf -nodes -newkey {key} -subj /CN={name}");
        assert!(openssl(scratch, &format!("{request} -keyout {file}.key -out {file}.pem {more}")));
    }
    let folder = scratch.path("");
    authority(move |query| {
        std::fs::write(folder.join("query"), query).unwrap();
        let arguments = "ts -reply -config tsa.cnf -queryfile query".split(' ');
        std::process::Command::new("openssl")
            .args(arguments)
            .current_dir(&folder)
            .output()
            .unwrap()
            .stdout
    })
}

/// Arguments are split at spaces, and a no-break space stands for one within an argument.
fn openssl(scratch: &Scratch, line: &str) -> bool {
    let arguments = line.split(' ').map(|word| word.replace('\u{a0}', " "));
    scratch.program("openssl").args(arguments).output().expect("openssl").status.success()
}

/// Answers each query with what `reply` makes of it. Returns its URL.
fn authority(reply: impl Fn(&[u8]) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            assert!(head.contains(&"content-type: application/timestamp-query".into()));
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut query = vec![0; length.unwrap().parse().unwrap()];
            reader.read_exact(&mut query).unwrap();
            let head = b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";
            stream.write_all(&[&head[..], &reply(&query)].concat()).unwrap();
        }
    });
    url
}
