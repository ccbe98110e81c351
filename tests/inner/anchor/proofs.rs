//! The `.ots` format, and the grade that a proof earns.

use super::*;
use crate::{
    anchor::{Coverage, HeaderFile, HeaderSource, Run, judge, wire::ProofError, wire::SHA256},
    model::Grade,
    rehearsal::chain::mine,
};

const DIGEST: Hash = Hash([7; 32]);

fn block(height: u32) -> Item<'static> {
    Item::Attest(Attestation::bitcoin(height))
}

fn proof(paths: Vec<Vec<Item>>) -> Proof {
    Proof::from_paths(Algorithm::Sha256, &DIGEST.0, paths).unwrap()
}

/// Every operation, and a fork.
fn sample() -> Proof {
    let pending = Item::Attest(Attestation::pending("https://calendar.example"));
    let (sha1, ripemd) = (Item::Digest(Algorithm::Sha1), Item::Digest(Algorithm::Ripemd160));
    proof(vec![
        vec![Item::Append(b"a".into()), Item::Prepend(b"b".into()), SHA256, block(9)],
        vec![Item::Append(b"a".into()), Item::Reverse, Item::Hexlify, pending],
        vec![sha1, ripemd, Item::Keccak256, block(300)],
    ])
}

#[test]
fn operations_give_their_messages_and_survive_a_round_trip() {
    let sample = Proof::parse(&sample().to_bytes()).unwrap();
    let [weak, strong, pending] = sample.leaves() else { panic!() };
    assert_eq!(strong.message, Hash::of_parts(&[b"b", &DIGEST.0, b"a"]).0);
    assert_eq!(pending.message, format!("61{DIGEST}").as_bytes());
    assert_eq!((weak.weak, strong.weak), (true, false));
    assert_eq!(sample.heights(), [9, 300]);
    assert_eq!(sample.pending(), ["https://calendar.example"]);
    assert_eq!((sample.pruned(9).heights(), sample.pruned(9).leaves().len()), (vec![9], 1));
}

#[test]
fn damaged_bytes_are_refused_or_are_another_proof() {
    let (sample, bytes) = (sample(), sample().to_bytes());
    for at in 0..bytes.len() {
        assert!(Proof::parse(&bytes[..at]).is_err());
        for value in [0, 1, 0x08, 0x80, 0xf0, 0xf3, 0xff].into_iter().filter(|v| *v != bytes[at]) {
            let mut changed = bytes.clone();
            changed[at] = value;
            let Ok(other) = Proof::parse(&changed) else { continue };
            assert_ne!(other, sample);
            assert_eq!(Proof::parse(&other.to_bytes()).unwrap(), other);
        }
    }
    assert!(Proof::parse(&[&bytes[..], &[0]].concat()).is_err());
}

#[test]
fn each_limit_refuses() {
    let build = |paths| Proof::from_paths(Algorithm::Sha256, &DIGEST.0, paths);
    let path = |item: Item<'static>, times| [vec![item; times], vec![block(1)]].concat();
    let wide = |count: u8, depth| {
        let fork = |n: u8| [vec![Item::Append(vec![n].into())], path(SHA256, depth)].concat();
        (0..count).map(fork).collect()
    };
    assert!(build(vec![path(SHA256, 255)]).is_ok());
    let large = |n: u8| vec![Item::Append(vec![n; 4_000].into()), block(1)];
    for (paths, limit) in [
        (vec![path(SHA256, 256)], 255),
        (vec![path(Item::Hexlify, 8)], 4_096),
        (wide(129, 1), 128),
        (wide(40, 250), 8_192),
        ((0..70).map(large).collect(), 262_144),
    ] {
        assert!(matches!(build(paths), Err(ProofError::Limit(n, _)) if n == limit), "{limit}");
    }
}

#[test]
fn a_change_of_line_endings_is_told_from_any_other() {
    let file = Hash::of(b"x\r\ny\r\n");
    let earlier = Proof::from_paths(Algorithm::Sha256, &file.0, vec![vec![block(5)]]).unwrap();
    assert_eq!(earlier.covers(b"x\r\ny\r\n"), Coverage::Exact);
    assert_eq!(earlier.covers(b"x\ny\n"), Coverage::LineEndings);
    assert_eq!(earlier.covers(b"x\nz\n"), Coverage::No);
}

#[test]
fn a_proof_fails_only_if_every_block_contradicts_it() {
    let mut headers = Vec::new();
    for height in 0..13 {
        let root = if matches!(height, 1 | 5) { DIGEST } else { Hash([height; 32]) };
        headers.push(mine(headers.last(), root, Time::from_unix(START + 600 * i64::from(height))));
    }
    let own = HeaderFile::parse(as_csv(0, &headers).as_bytes(), None, Network::Regtest).unwrap();
    let at = |heights: &[u32], now| {
        let proof = proof(heights.iter().map(|height| vec![block(*height)]).collect());
        judge(&proof, &[], Some(&own), &regtest(), now)
    };
    let outcome = |heights: &[u32]| {
        let found = at(heights, Time::MAX);
        (found.code, found.anchor.map(|at| (at.height, at.bound.unix() - START, at.lone)))
    };
    assert_eq!(outcome(&[5, 0, 1]), ("stamp-confirmed".into(), Some((1, 3_600 + 3_600, false))));
    assert_eq!(outcome(&[5]), ("stamp-confirmed".into(), Some((5, 3_000 + 14_400, true))));
    assert_eq!(outcome(&[0, 2]), ("stamp-mismatch".into(), None));
    assert_eq!(outcome(&[0, 99]), ("header-unavailable".into(), None));
    assert_eq!(at(&[1], Time::from_unix(START - 7_200)).grade, Grade::Unproven);

    let cheap = [own.run(1).unwrap()];
    for settings in [regtest(), ChainSettings::default()] {
        let settings = ChainSettings { min_work_bits: 0, ..settings };
        let found = judge(&proof(vec![vec![block(1)]]), &cheap, None, &settings, Time::MAX);
        assert_eq!((found.grade, &found.code[..]), (Grade::Unproven, "header-low-work"));
    }
    let forged = [Run { height: 2, headers: vec![headers[1].clone()] }];
    let found = judge(&proof(vec![vec![block(2)]]), &forged, Some(&own), &regtest(), Time::MAX);
    assert_eq!(found.grade, Grade::Failed, "a cheap header is no excuse");
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn real_proofs_read_as_the_reference_library_reads_them() {
    let own = HeaderFile::parse(&bytes("ots/headers.csv"), None, Network::Mainnet).unwrap();
    for row in expected() {
        let (name, file) = (&row["file"], bytes(&format!("ots/{}", row["file"])));
        let Ok(proof) = Proof::parse(&file) else {
            assert_eq!(row["verdict"], "malformed", "{name}");
            continue;
        };
        assert_eq!(proof.algorithm().to_string(), row["digest_op"]);
        assert_eq!(hex::encode(proof.digest()), row["digest"]);
        assert_eq!(proof.to_bytes() == file, row["canonical"] == "yes", "{name}");
        let mut named: Vec<_> = proof.leaves().iter().map(|l| l.attestation.to_string()).collect();
        named.sort();
        named.dedup();
        assert_eq!(named.join(" "), row["attestations"]);
        if !row["stamped_file"].is_empty() {
            let stamped = bytes(&format!("ots/{}", row["stamped_file"]));
            assert_eq!(proof.covers(&stamped), Coverage::Exact, "{name}");
        }
        if let Some(lowest) = proof.heights().first() {
            let mut root = proof.pruned(*lowest).leaves()[0].message.clone();
            root.reverse();
            assert_eq!(lowest.to_string(), row["block_height"]);
            assert_eq!(hex::encode(root), row["proof_merkle_root"]);
        }
        let found = judge(&proof, &[], Some(&own), &ChainSettings::default(), Time::MAX);
        let code = match &row["verdict"][..] {
            "verified" => "stamp-confirmed",
            "merkle_mismatch" => "stamp-mismatch",
            "header_unavailable" => "header-unavailable",
            "pending" => "stamp-pending",
            _ => "stamp-unanchored",
        };
        assert_eq!(found.code, code, "{name}");
        let time = found.anchor.map(|anchor| anchor.block_time.unix().to_string());
        assert_eq!(time.unwrap_or_default(), row["block_time"]);
        let weak = ["bitcoin.pdf.ots", "empty.ots", "hello-world.txt.ots", "sha1-digest.ots"];
        assert_eq!(found.weak_hash, weak.iter().any(|weak| name.ends_with(weak)), "{name}");
    }
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn supplied_headers_attest_at_best_and_never_accuse() {
    let chain = bytes("bitcoin/mainnet-822528-830592.bin");
    let own = HeaderFile::parse(&chain, Some(822_528), Network::Mainnet).unwrap();
    let proof = Proof::parse(&bytes("ots/derived/coinbase-830000.bin.ots")).unwrap();
    let (run, settings) = (own.run(830_000).unwrap(), ChainSettings::default());
    let given = |run: &Run, now| judge(&proof, std::slice::from_ref(run), None, &settings, now);
    let proven = judge(&proof, &[], Some(&own), &settings, Time::MAX);
    let attested = given(&run, Time::MAX);
    assert_eq!((proven.grade, attested.grade), (Grade::Proven, Grade::Attested));
    assert_eq!(proven.anchor, attested.anchor);

    let mut unlinked = run.clone();
    unlinked.headers.swap(4, 5);
    assert_eq!(given(&unlinked, Time::MAX).code, "header-low-work");
    assert_eq!(given(&run, Time::from_unix(1_700_000_000)).code, "header-low-work");
    let other = Run { height: 830_000, ..own.run(829_000).unwrap() };
    let found = given(&other, Time::MAX);
    assert_eq!((found.grade, &found.code[..]), (Grade::Unproven, "header-mismatch"));

    let old = HeaderFile::parse(&bytes("ots/headers.csv"), None, Network::Mainnet).unwrap();
    let old = [old.run(358_391).unwrap()];
    let found = judge(&proof_of(&old[0].headers[0], 358_391), &old, None, &settings, Time::MAX);
    assert_eq!(found.code, "header-low-work");

    let stale: Header = table("bitcoin/stale.csv")[0]["header_hex"].parse().unwrap();
    let (proof, runs) =
        (proof_of(&stale, 823_226), [Run { height: 823_226, headers: vec![stale] }]);
    assert_eq!(judge(&proof, &runs, None, &settings, Time::MAX).code, "header-attested");
    assert_eq!(judge(&proof, &runs, Some(&own), &settings, Time::MAX).code, "header-stale");
    assert_eq!(judge(&proof, &[], Some(&own), &settings, Time::MAX).code, "stamp-mismatch");
}
