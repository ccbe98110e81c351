//! The log against other people's vectors and a plain recursive tree, and through every crash.

use std::{fs, path::Path, sync::Arc};

use serde_json::Value;

use super::{
    season::{Season, key, options, plan},
    support::data,
};
use crate::{
    Verdict,
    board::resample::SplitMix,
    entrant::{seal, sealed_file::SealedFile},
    log::{
        Reader, SignedCheckpoint, Verifier, merkle,
        note::Note,
        reader::read_checkpoint,
        tile::Tile,
        writer::{CommitError, Writer},
    },
    maintainer::{intake, setup::Kind},
    model::{Bytes, Distribution, Forecast, Hash, Time},
    observer::witness::Witness,
    rehearsal::Moment,
    store::{
        Folder,
        disk::fault::{self, Fault},
    },
    writer::Ledger,
};

fn json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(data(&format!("tlog/{name}"))).unwrap()).unwrap()
}

fn hash(value: &Value) -> Option<Hash> {
    Hash::from_base64(value.as_str()?)
}

fn hashes(value: &Value) -> Option<Vec<Hash>> {
    value.as_array().into_iter().flatten().map(hash).collect()
}

fn open(folder: &Path) -> Reader {
    let files = Arc::new(Folder::open(folder).unwrap());
    Reader::open(files.clone(), read_checkpoint(&*files).unwrap().checkpoint).unwrap()
}

pub(crate) fn copy(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    for path in Folder::open(from).unwrap().walk("", 9).unwrap() {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(&path), fs::read(from.join(&path)).unwrap()).unwrap();
    }
}

#[test]
#[ignore = "needs the outside data in FORESEAL_DATA"]
fn roots_and_proofs_agree_with_the_conformance_vectors() {
    let roots = json("roots.json");
    let leaves: Vec<Hash> = roots["leaves_hex"]
        .as_array()
        .unwrap()
        .iter()
        .map(|leaf| merkle::leaf(&hex::decode(leaf.as_str().unwrap()).unwrap()))
        .collect();
    for (size, root) in roots["roots_hex"].as_array().unwrap().iter().enumerate() {
        assert_eq!(merkle::root(&leaves[..size]).to_string(), root.as_str().unwrap());
    }
    let included = |c: &Value| {
        Some(merkle::includes(
            &hash(&c["root"])?,
            c["treeSize"].as_u64()?,
            c["leafIdx"].as_u64()?,
            &hash(&c["leafHash"])?,
            &hashes(&c["proof"])?,
        ))
    };
    let extended = |c: &Value| {
        // These vectors call an empty old tree an error, and the witness protocol does not.
        let old = c["size1"].as_u64().filter(|size| *size > 0)?;
        Some(merkle::extends(
            (c["size2"].as_u64()?, hash(&c["root2"])?),
            (old, hash(&c["root1"])?),
            &hashes(&c["proof"])?,
        ))
    };
    for (file, check, count) in [
        ("inclusion.json", &included as &dyn Fn(&Value) -> Option<bool>, 86),
        ("consistency.json", &extended, 98),
    ] {
        let cases = json(file);
        assert_eq!(cases.as_array().unwrap().len(), count);
        // One valid case has placeholder roots of 12 bytes, which a typed hash cannot hold.
        for case in cases
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| case["name"] != "additional/sizes-are-equal-one-and-proof-is-empty")
        {
            assert_eq!(check(case).unwrap_or(false), case["wantErr"] == false, "{}", case["name"]);
        }
    }
    let argon = json("argon2020.json");
    let (tree, leaf) = (
        (argon["tree_size"].as_u64().unwrap(), hash(&argon["root"]).unwrap()),
        argon["leaf"].as_str().unwrap().parse::<Bytes>().unwrap(),
    );
    assert!(merkle::includes(
        &tree.1,
        tree.0,
        argon["leaf_index"].as_u64().unwrap(),
        &merkle::leaf(&leaf.0),
        &hashes(&argon["inclusion_proof"]).unwrap()
    ));
    assert!(merkle::extends(
        tree,
        (argon["old_size"].as_u64().unwrap(), hash(&argon["old_root"]).unwrap()),
        &hashes(&argon["consistency_proof"]).unwrap()
    ));
}

#[test]
#[ignore = "needs the outside data in FORESEAL_DATA"]
fn real_notes_and_cosignatures_verify_and_altered_ones_do_not() {
    for case in json("notes.json").as_array().unwrap() {
        let text =
            fs::read_to_string(data(&format!("tlog/{}", case["file"].as_str().unwrap()))).unwrap();
        let log: Verifier = case["log_key"].as_str().unwrap().parse().unwrap();
        assert!(text.parse::<Note>().unwrap().is_signed_by(&log));
        assert!(!format!("x{text}").parse::<Note>().unwrap().is_signed_by(&log));
        for cosignature in case["cosignatures"].as_array().unwrap() {
            let witness: Verifier = cosignature["key"].as_str().unwrap().parse().unwrap();
            assert_eq!(
                text.parse::<SignedCheckpoint>().unwrap().cosigned_at(&witness).map(Time::unix),
                cosignature["time"].as_i64()
            );
            assert_eq!(
                format!("x{text}").parse::<SignedCheckpoint>().unwrap().cosigned_at(&witness),
                None
            );
        }
    }
}

#[test]
#[ignore = "needs the outside data in FORESEAL_DATA"]
fn we_write_the_tiles_that_tessera_and_sunlight_write() {
    let (scratch, tessera) = (tempfile::tempdir().unwrap(), open(&data("tlog/tessera-log")));
    let records = (0..300).map(|i| format!("record {i}").into_bytes()).collect();
    for (name, entries) in [("tessera-log", tessera.entries(0).unwrap()), ("sunlight-300", records)]
    {
        let (theirs, ours) = (data(&format!("tlog/{name}")), scratch.path().join(name));
        let mut writer = Writer::open(&ours, &open(&theirs).checkpoint.origin).unwrap();
        entries
            .chunks(if entries.len() < 20 { 1 } else { 300 })
            .for_each(|batch| writer.commit(batch, &key("log")).unwrap());
        assert_eq!(writer.reader.checkpoint, open(&theirs).checkpoint);
        for path in Folder::open(&theirs).unwrap().walk("tile", 9).unwrap() {
            assert_eq!(
                fs::read(ours.join(&path)).unwrap(),
                fs::read(theirs.join(&path)).unwrap(),
                "{path}"
            );
        }
    }
    let lines =
        |hashes: Vec<Hash>| hashes.iter().map(|hash| hash.base64() + "\n").collect::<String>();
    let text = |name: &str| fs::read_to_string(data(&format!("tlog/{name}"))).unwrap();
    assert!(
        text("tessera-entry-6.tlog-proof")
            .contains(&format!("index 6\n{}\n", lines(tessera.inclusion(6, 15).unwrap())))
    );
    let request = format!(
        "old 7\n{}\n{}",
        lines(tessera.consistency(7, 15).unwrap()),
        text("tessera-log/checkpoint")
    );
    assert_eq!(request, text("tessera-add-checkpoint-7-15.txt"));
    let witness = Witness {
        name: "w".into(),
        key: key("w"),
        logs: vec![text("tessera-log.vkey").trim().parse().unwrap()],
        folder: scratch.path().join("w").into(),
    };
    let status = |body: &str| witness.add_checkpoint(body.as_bytes(), Time::default()).status;
    assert_eq!(
        [
            status(&request),
            status(&format!("old 0\n\n{}", text("tessera-log/checkpoint.7"))),
            status(&request)
        ],
        [409, 200, 200]
    );
}

#[test]
fn tiles_give_the_roots_and_proofs_of_a_plain_tree() {
    let (scratch, mut random, mut leaves) = (tempfile::tempdir().unwrap(), SplitMix(7), Vec::new());
    let folder = scratch.path().join("log");
    for batch in [1, 2, 252, 1, 1, 600, 64_679, 1, 300] {
        let entries: Vec<Vec<u8>> =
            (0..batch).map(|_| random.next().to_be_bytes().into()).collect();
        leaves.extend(entries.iter().map(|entry| merkle::leaf(entry)));
        Writer::open(&folder, "test").unwrap().commit(&entries, &key("log")).unwrap();
        let (reader, size) = (open(&folder), leaves.len() as u64);
        assert_eq!(reader.checkpoint.root, merkle::root(&leaves));
        for _ in 0..3 {
            let index = random.below(leaves.len());
            let old = (index as u64 + 1, merkle::root(&leaves[..=index]));
            assert!(merkle::includes(
                &reader.checkpoint.root,
                size,
                index as u64,
                &leaves[index],
                &reader.inclusion(index as u64, size).unwrap()
            ));
            assert!(merkle::extends(
                reader.checkpoint.tree(),
                old,
                &reader.consistency(old.0, size).unwrap()
            ));
            assert_eq!(reader.as_newest(&[index as u64]).unwrap()[0].0.tree(), old);
        }
    }
    assert!(!folder.join("tile/0/000.p").exists() && folder.join("tile/2/000.p/1").exists());
    assert_eq!(Tile { level: 0, number: 1_234_067, width: 5 }.path(), "tile/0/x001/x234/067.p/5");
}

#[test]
fn a_writer_refuses_a_folder_that_was_rolled_back() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, backup) = (scratch.path().join("log"), scratch.path().join("backup"));
    Writer::open(&folder, "test").unwrap().commit(&[b"one".into()], &key("log")).unwrap();
    copy(&folder, &backup);
    Writer::open(&folder, "test").unwrap().commit(&[b"two".into()], &key("log")).unwrap();
    copy(&backup, &folder);
    assert!(matches!(
        Writer::open(&folder, "test").unwrap().check_not_rolled_back(),
        Err(CommitError::Behind(2, _))
    ));
}

#[test]
fn a_fault_at_any_file_operation_loses_no_receipt_and_forks_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let (base, mut sealed_file) = (scratch.path().join("base"), SealedFile::new(Hash::default()));
    let season = Season::run(
        &crate::rehearsal::Plan { open: true, ..plan(Kind::Scheduled) },
        &mut |moment, week, _, ledger| {
            if (moment, week) == (Moment::Filed, 0) {
                // Enough that the commit under test fills a tile, starts a level and prunes.
                while ledger.next() < 254 {
                    ledger
                        .append(crate::record::Takedown {
                            body: Hash::of(&ledger.next().to_be_bytes()),
                            reason: "padding".into(),
                        })
                        .unwrap();
                }
                ledger.commit().unwrap();
                copy(&ledger.private("").parent().unwrap().join("ledger"), &base);
                let (frozen, forecast) = (
                    ledger.state().frozen("approval-1-2026-01-09").unwrap(),
                    Forecast::Number(Distribution::normal(1.0, 1.0)),
                );
                sealed_file.ledger = ledger.state().head.ledger;
                let seal = |sequence| {
                    seal::submission(
                        &sealed_file.ledger,
                        frozen,
                        (&"bot-1".parse().unwrap(), &key("bot-1")),
                        sequence,
                        &super::recipes::forge::secret(forecast.clone()),
                    )
                };
                sealed_file.submissions =
                    (10..14).map(|sequence| seal(sequence).unwrap()).collect();
            }
            u32::from(week == 0 && matches!(moment, Moment::Ask))
        },
    );
    let now: Time = "2026-01-06T12:00Z".parse().unwrap();
    let accept = |ledger: &mut Ledger| {
        ledger.put(b"an object")?;
        intake::accept(ledger, vec![sealed_file.clone().deliver(now)])
    };
    let open = || Ledger::open(&season.ledger(), key("log"), Arc::new(now)).unwrap();
    for kind in [Fault::Error, Fault::Full, Fault::Stop] {
        for operation in 0.. {
            copy(&base, &season.ledger());
            fs::remove_dir_all(season.folder.path().join("ledger.work")).unwrap();
            let mut ledger = open();
            fault::arm(operation, kind);
            let first = accept(&mut ledger);
            let struck = fault::disarm();
            drop(ledger);
            // What a reader sees before any recovery is whole too.
            let seen = read_checkpoint(&Folder::open(&season.ledger()).unwrap()).unwrap();
            assert!(self::open(&season.ledger()).entry(seen.checkpoint.size - 1).is_ok());
            let mut ledger = open();
            assert!(
                [254, 258].contains(&ledger.next()) && (first.is_err() || ledger.next() == 258),
                "{kind:?} at {operation}"
            );
            let again = accept(&mut ledger).unwrap().remove(0);
            assert!(again.receipts.len() == 4 && first.ok().is_none_or(|first| first[0] == again));
            // Whichever run signed last, putting the old folder back must not go unnoticed.
            let old = self::open(&base);
            assert_eq!(
                crate::log::writer::unheld(&season.folder.path().join("ledger.work"), &old)
                    .unwrap(),
                Some(258)
            );
            let options = crate::audit::Options {
                now,
                receipts: again.receipts,
                held: vec![(seen, None)],
                ..options()
            };
            assert_eq!(
                season.audit_with(&season.policy, &options).verdict(),
                Verdict::Verified,
                "{kind:?} at {operation}"
            );
            if !struck {
                assert!(operation > 30);
                break;
            }
        }
    }
}

#[test]
fn no_changed_or_missing_byte_leaves_a_season_verified() {
    let (season, mut random) = (
        Season::honest(&crate::rehearsal::Plan { questions: 1, ..plan(Kind::Scheduled) }),
        SplitMix(11),
    );
    assert_eq!(season.audit().verdict(), Verdict::Verified);
    for name in Folder::open(&season.ledger()).unwrap().walk("", 9).unwrap() {
        let path = season.ledger().join(&name);
        let good = fs::read(&path).unwrap();
        let flip = |at: usize, bit: usize| {
            Some([&good[..at], &[good[at] ^ 1 << bit], &good[at + 1..]].concat())
        };
        let places: Vec<usize> = match name.as_str() {
            "checkpoint" => (0..good.len()).collect(),
            _ => (0..if name.starts_with("tile") { 60 } else { 5 })
                .map(|_| random.below(good.len()))
                .collect(),
        };
        let mut changes: Vec<Option<Vec<u8>>> =
            places.into_iter().map(|at| flip(at, random.below(8))).collect();
        let at = random.below(good.len());
        changes.extend([
            None,
            Some(good[..at].into()),
            Some([&good[..at], &good[at + 1..]].concat()),
            Some([&good[..], b"\0"].concat()),
        ]);
        for change in changes {
            // An object's evidence is its raw bytes, which a few bits of the zstd frame do not touch.
            let raw = |bytes: &[u8]| zstd::decode_all(bytes).ok();
            if change
                .as_ref()
                .is_some_and(|bytes| name.starts_with("objects") && raw(bytes) == raw(&good))
            {
                continue;
            }
            change
                .as_ref()
                .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
                .unwrap();
            let verdict = season.audit().verdict();
            assert!(
                if change.is_none() {
                    verdict == Verdict::Incomplete
                } else {
                    verdict != Verdict::Verified
                },
                "{name}: {verdict}"
            );
        }
        fs::write(&path, good).unwrap();
    }
}
