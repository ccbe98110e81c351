//! Beacons and timelocked files.

use std::{io::Read, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use serde_json::{Value, json};

use super::*;
use crate::{
    net,
    rehearsal::beacon::Drand,
    seal::timelock::{BeaconError, Chain, OpenError, Opener, inspect, seal},
};

fn rehearsed(round: u64) -> (Chain, Opener) {
    let drand = Drand::new(Hash::default());
    let beacon = drand.chain().verify(round, &drand.signature(round)).unwrap();
    (drand.chain(), Opener::new(&drand.chain(), &beacon))
}

/// `file` with an edit to the lines of its timelock stanza, which are the second to the fifth.
fn edited(file: &[u8], edit: impl Fn(&mut String, &mut Vec<u8>)) -> Vec<u8> {
    let parts: Vec<_> = file.splitn(6, |byte| *byte == b'\n').collect();
    let mut line = String::from_utf8(parts[1].to_vec()).unwrap();
    let mut body = STANDARD_NO_PAD.decode(parts[2..5].concat()).unwrap();
    edit(&mut line, &mut body);
    let body = STANDARD_NO_PAD.encode(body);
    let body = body.as_bytes().chunks(64).collect::<Vec<_>>().join(&b'\n');
    [parts[0], line.as_bytes(), &body, parts[5]].join(&b'\n')
}

#[test]
fn quicknet_has_its_published_hash_and_no_round_opens_early() {
    let chain = Chain::quicknet();
    let hash = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";
    assert_eq!(chain.hash().to_string(), hash);
    let rounds = [-9, 0, 1, 3, 4].map(|after| chain.round_at(chain.time_of(1).plus(after)));
    assert_eq!(rounds, [1, 1, 2, 2, 3]);
    assert_eq!((chain.time_of(1_000).unix(), chain.time_of(u64::MAX)), (1_692_806_364, Time::MAX));

    assert_eq!(toml::from_str::<Chain>(&toml::to_string(&chain).unwrap()).unwrap(), chain);
    let identity = format!("c0{}", "00".repeat(95));
    for (field, value) in [("period", json!(0)), ("public_key", json!(identity))] {
        let mut written = json!(chain);
        written[field] = value;
        assert!(serde_json::from_value::<Chain>(written).is_err(), "{field}");
    }
}

#[test]
fn a_beacon_is_fetched_past_a_lying_relay_and_not_before_its_time() {
    let drand = Drand::new(Hash::default());
    let (chain, http) = (drand.chain(), net::Network::default());
    let lie = json!({ "round": 10, "signature": hex::encode(drand.signature(9)) }).to_string();
    let (signature, now) = (drand.signature(10), chain.time_of(11).plus(-1));
    let relays = [
        serve(move |_, stream| reply(stream, 200, &[], lie.as_bytes())),
        serve(move |seen, stream| {
            let answer = drand.respond(&seen.path, now).unwrap();
            reply(stream, answer.status, &[], &answer.body);
        }),
    ];
    assert_eq!(chain.fetch(&http, &relays, 10).unwrap().signature(), signature);
    assert_eq!(chain.fetch(&http, &relays[1..], 11).unwrap_err(), BeaconError::NotYet(11));
    assert!(matches!(chain.fetch(&http, &relays[..1], 10), Err(BeaconError::Unavailable { .. })));
    let identity = [&[0xc0], &[0; 47][..]].concat();
    assert!(chain.verify(10, &identity).is_err() && chain.verify(10, &signature[1..]).is_err());
    assert!(Chain::quicknet().verify(10, &signature).is_err());
}

#[test]
fn a_file_opens_only_in_its_round_and_only_with_one_recipient() {
    let (chain, opener) = rehearsed(7);
    let file = seal(&chain, 7, b"42").unwrap();
    assert_eq!(inspect(&file), Ok((7, chain.hash())));
    assert_eq!(opener.open(&file, None).unwrap().plaintext, b"42");
    let wrong_round = OpenError::WrongRound { found: 7, wanted: 8 };
    assert_eq!(rehearsed(8).1.open(&file, None), Err(wrong_round));
    let foreign = seal(&Chain::quicknet(), 7, b"42").unwrap();
    assert!(matches!(opener.open(&foreign, None), Err(OpenError::WrongChain(_))));
    let relabelled = edited(&file, |line, _| *line = line.replace(" 7 ", " 8 "));
    assert_eq!(rehearsed(8).1.open(&relabelled, None), Err(OpenError::DoesNotOpen));

    for extra in ["X25519 a", "tlock 1 a", "x-grease"] {
        let file = edited(&file, |line, _| *line = format!("-> {extra}\nAAAA\n{line}"));
        assert_eq!(inspect(&file), Err(OpenError::Recipients), "{extra}");
    }
    for round in [" 07 ", " +7 ", " 0 ", " 7 7 "] {
        let file = edited(&file, |line, _| *line = line.replace(" 7 ", round));
        assert_eq!(inspect(&file), Err(OpenError::Stanza), "{round}");
    }
    assert_eq!(inspect(&edited(&file, |_, body| body.push(0))), Err(OpenError::Stanza));
    assert_eq!(inspect(&vec![0; 5 << 20]), Err(OpenError::TooLarge));
    assert!(seal(&chain, 0, b"").is_err() && seal(&chain, 7, &vec![0; 5 << 20]).is_err());
}

#[test]
fn no_hint_changes_the_result_even_for_a_malformed_file() {
    let (chain, opener) = rehearsed(7);
    let (file, other) = (seal(&chain, 7, b"42").unwrap(), seal(&chain, 7, b"43").unwrap());
    let [right, wrong] = [&file, &other].map(|file| opener.open(file, None).unwrap().hint);
    let identity = [&[0xc0], &[0; 95][..]].concat();
    let mut forgeries = vec![edited(&file, |_, body| body[..96].copy_from_slice(&identity))];
    // The three flags of U, then bytes of U (off the curve, or outside the subgroup), V and W.
    let flips = [(0, 0x80), (0, 0x40), (0, 0x20)].into_iter().chain((1..128).map(|at| (at, 1)));
    forgeries.extend(flips.map(|(at, bit)| edited(&file, |_, body| body[at] ^= bit)));
    for at in (0..file.len()).step_by(5) {
        let mut changed = file.clone();
        changed[at] ^= 2;
        forgeries.extend([changed, file[..at].to_vec()]);
    }
    forgeries.push([&file[..], &[0]].concat());
    for forgery in &forgeries {
        let plain = opener.open(forgery, None);
        assert!(plain.is_err());
        assert_eq!(opener.open(forgery, Some(&right)), plain);
    }
    let mut near = right;
    near.0[31] ^= 1;
    for hint in [right, wrong, near, Hash::default()] {
        assert_eq!(opener.open(&file, Some(&hint)), opener.open(&file, None));
    }
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn real_beacons_verify_and_real_files_open() {
    let list = |name| serde_json::from_slice::<Vec<Value>>(&bytes(name)).unwrap();
    let (beacons, files) = (list("tlock/quicknet-beacons.json"), list("tlock/ciphertexts.json"));
    let (chain, text) = (Chain::quicknet(), |value: &Value| value.as_str().unwrap().to_owned());
    assert_eq!((beacons.len(), files.len()), (4, 4));
    let beacon = |row: &Value, shift| {
        let signature = hex::decode(text(&row["signature"])).unwrap();
        chain.verify(row["round"].as_u64().unwrap() + shift, &signature)
    };
    for row in &beacons {
        assert_eq!(json!(chain.time_of(beacon(row, 0).unwrap().round())), row["time"]);
        assert!(beacon(row, 1).is_err());
    }
    for row in &files {
        let [armored, plaintext] =
            ["file", "plaintext_file"].map(|key| bytes(&format!("tlock/{}", text(&row[key]))));
        let mut file = Vec::new();
        age::armor::ArmoredReader::new(&armored[..]).read_to_end(&mut file).unwrap();
        let opener = Opener::new(&chain, &beacon(row, 0).unwrap());
        let opened = opener.open(&file, None).unwrap();
        assert_eq!(opened.plaintext, plaintext);
        assert_eq!(opened.hint.to_string(), text(&row["sigma"]) + &text(&row["file_key"]));
        assert_eq!(opener.open(&file, Some(&opened.hint)), Ok(opened));
    }
}

#[test]
#[ignore = "needs node, and tlock-js 0.9.0 in the folder FORESEAL_NODE_MODULES"]
fn tlock_js_opens_our_files() {
    // It parses every file, since 1 unfiltered header in 100 would trip it, and decrypts the first few.
    const SCRIPT: &str = r#"
        const { timelockDecrypt } = require("tlock-js");
        const { readAge } = require("tlock-js/age/age-reader-writer");
        /** @type {{info: object, beacon: object, files: string[]}} */
        const given = JSON.parse(require("fs").readFileSync(process.argv[1]));
        const chain = () => ({ info: async () => given.info });
        const client = { options: {}, chain, get: async () => given.beacon };
        const files = given.files.map((hex) => Buffer.from(hex, "hex").toString("binary"));
        files.forEach(readAge);
        console.log = () => {};
        Promise.all(files.slice(0, 8).map((file) => timelockDecrypt(file, client)))
            .then((texts) => process.stdout.write(texts.join(" ")));
    "#;
    let drand = Drand::new(Hash::default());
    let (chain, signature) = (drand.chain(), drand.signature(7));
    let mut info = json!(chain);
    info["schemeID"] = json!("bls-unchained-g1-rfc9380");
    let (randomness, signature) = (Hash::of(&signature), hex::encode(signature));
    let beacon = json!({ "round": 7, "randomness": randomness, "signature": signature });
    let sealed = |n: u32| hex::encode(seal(&chain, 7, n.to_string().as_bytes()).unwrap());
    let files: Vec<_> = (0..400).map(sealed).collect();
    let input = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&input, &json!({ "info": info, "beacon": beacon, "files": files }))
        .unwrap();

    let modules = std::env::var_os("FORESEAL_NODE_MODULES").expect("set FORESEAL_NODE_MODULES");
    let mut node = Command::new("node");
    let output =
        node.env("NODE_PATH", modules).args(["-e", SCRIPT]).arg(input.path()).output().unwrap();
    assert_eq!(output.stdout, b"0 1 2 3 4 5 6 7", "{}", String::from_utf8_lossy(&output.stderr));
}
