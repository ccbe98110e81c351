//! Copies that lack something, or that a newer or another program wrote. What cannot be read must
//! neither pass for checked nor accuse anybody.

use super::{
    Recipe,
    Shows::*,
    honest::{spilled, two_bundles},
    scenario::{Step::*, *},
    vector::{Vector, object_path},
};
use crate::{
    Code::*,
    log::SecretKey,
    model::{Hash, Time},
    record::{Record, canonical},
    store::object,
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "damaged-checkpoint-missing": Unproven(FileMissing), "The checkpoint is missing.",
        unsealed().finish().remove("ledger/checkpoint");
    "damaged-checkpoint-cut": Failed(CheckpointInvalid), "The checkpoint is cut short.",
        unsealed().finish().cut_short("ledger/checkpoint");
    "damaged-checkpoint-crlf": Failed(CheckpointInvalid), "A line of the checkpoint ends in CRLF.",
        unsealed().finish().replace("ledger/checkpoint", "\n", "\r\n");
    "damaged-checkpoint-by-stranger": Failed(CheckpointInvalid), "The checkpoint is signed by a key that the ledger never had.",
        signed_by_stranger();
    "damaged-checkpoint-100-signatures": Proven, "The checkpoint has 99 signatures by unknown keys beside the log's.",
        with_cosignatures(99);
    "damaged-checkpoint-101-signatures": Unproven(FileUnreadable), "The checkpoint has more signatures than a verifier must read.",
        with_cosignatures(100);
    "damaged-tile-missing": Unproven(FileMissing), "The tile of leaf hashes is missing.",
        unsealed().finish().remove("ledger/tile/0/");
    "damaged-tile-cut": Failed(FileAltered), "The tile of leaf hashes is cut short.",
        unsealed().finish().cut_short("ledger/tile/0/");
    "damaged-bundle-missing": Unproven(FileMissing), "The only bundle of entries is missing.",
        unsealed().finish().remove("ledger/tile/entries/");
    "damaged-bundle-cut": Failed(RecordAltered), "The only bundle of entries is cut short.",
        unsealed().finish().cut_short("ledger/tile/entries/");
    "damaged-first-bundle-missing": Unproven(FileMissing), "The bundle with the question is missing, and the one with its scores is not.",
        two_bundles().finish().remove("ledger/tile/entries/000");
    "damaged-last-bundle-missing": Unproven(FileMissing), "The bundle with the opening and the scores is missing.",
        two_bundles().finish().remove("ledger/tile/entries/001");
    "damaged-body-missing": Unproven(FileMissing), "The body with the answer is missing, with no takedown.",
        unsealed().finish().remove(&object_path(RELEASE));
    "damaged-body-cut": Failed(FileAltered), "The object with the answer is cut short.",
        unsealed().finish().cut_short(&object_path(RELEASE));
    "damaged-history-missing": Unproven(FileMissing), "The body with the question's history is missing.",
        unsealed().finish().remove(&object_path(HISTORY));
    "damaged-body-recompressed": Proven, "An object starts with a skippable zstd frame, and holds the same bytes.",
        unsealed().finish().edit(&object_path(RELEASE), |bytes| {
            bytes.splice(..0, [0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 0]);
        });
    "damaged-stamp-missing": Unproven(FileMissing), "The object with the confirmed timestamp is missing.",
        without_stamp();
    "damaged-stamp-garbage": Failed(RecordMalformed), "A stamp's object is not an OpenTimestamps proof.",
        unsealed().through(Score).log_stamp(|_, _| b"not a proof".to_vec());
    "damaged-spill-missing": Unproven(FileMissing), "The object with the body of a spilled question is missing.",
        without_spill();
    "damaged-vote-evidence-missing": Unproven(FileMissing), "The evidence that the votes name is missing.",
        judged().finish().remove(&object_path("A made-up report.\n"));

    "record-of-unknown-type": Unproven(RecordUnknown), "The last record is of a type that this version does not define.",
        unsealed().ending_in(r#"{"body":{},"time":1,"type":"prophecy","v":1}"#);
    "record-of-later-version": Unproven(RecordUnknown), "The last record is of version 2.",
        unsealed().ending_in(r#"{"body":{"season":"a"},"time":1,"type":"close","v":2}"#);
    "record-with-later-envelope": Unproven(RecordUnknown), "A record of version 2 gives the envelope's members other types.",
        unsealed().ending_in(r#"{"spill":{"parts":2},"time":"soon","type":"close","v":2}"#);
    "record-above-its-version": Failed(RecordMalformed), "A source of version 2 has nothing that needs that version.",
        unsealed().ending_in(r#"{"body":{"extract":{"format":"csv","period":"d","value":"v","version":1},"id":"s","url":"u"},"time":1,"type":"source","v":2}"#);
    "record-below-its-version": Failed(RecordMalformed), "A source of version 1 has no extractor.",
        unsealed().ending_in(r#"{"body":{"id":"s","url":"u"},"time":1,"type":"source","v":1}"#);
    "record-with-later-extractor": Unproven(RecordUnknown), "A source has an extractor of version 3.",
        unsealed().ending_in(r#"{"body":{"extract":{"version":3}},"time":1,"type":"source","v":1}"#);
    "record-with-member-twice": Failed(RecordMalformed), "A record names one member twice.",
        unsealed().ending_in(r#"{"body":{"season":"a","season":"b"},"time":1,"type":"close","v":1}"#);
    "record-with-list-for-object": Failed(RecordMalformed), "A record's body is a list of its members' values.",
        unsealed().ending_in(r#"{"body":["first"],"time":1,"type":"close","v":1}"#);
    "record-with-unknown-answer": Failed(RecordMalformed), "A resolution of version 1 has a kind of answer that version 1 lacks.",
        unsealed().ending_in(r#"{"body":{"outcome":{"answer":{"category":"a"}},"question":"q"},"time":1,"type":"resolution","v":1}"#);
};

fn signed_by_stranger() -> Vector {
    let scenario = unsealed().through(CosignResult);
    let checkpoint = scenario.checkpoint().checkpoint.sign(&key("thief"));
    scenario.finish().file("ledger/checkpoint", checkpoint.to_string())
}

fn with_cosignatures(count: usize) -> Vector {
    let scenario = unsealed().through(CosignResult);
    let signed = scenario.checkpoint();
    let line = signed.cosignature("w", &SecretKey::from_seed(Hash::default()), Time::default());
    scenario.finish().file("ledger/checkpoint", format!("{signed}{}", line.repeat(count)))
}

fn without_stamp() -> Vector {
    let scenario = unsealed().through(Anchor);
    let Record::Stamp(stamp) = scenario.record(scenario.last("stamp")) else { panic!() };
    scenario.finish().remove(&format!("ledger/{}", object::path(&stamp.proof.sha256)))
}

fn without_spill() -> Vector {
    let scenario = spilled().through(Ask);
    let body = canonical::encode(&scenario.record(scenario.last("question")));
    scenario.finish().remove(&object_path(str::from_utf8(&body).unwrap()))
}
