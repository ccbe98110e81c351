//! Proof files of a ledger's forecast or item, of an entrant's own stamp, of a track record and of
//! a conflict.

use serde_json::{Value, json};

use super::{
    Recipe,
    Shows::*,
    dishonest::{anchored_late, sealed_twice},
    forge::*,
    honest::{pin, reissued, revealed, rotated},
    lone_faults::{spoiled, with_detour},
    scenario::{Step::*, *},
    trust::other_log_key,
    vector::{Vector, object_path},
};
use crate::{
    Code::*,
    anchor::{Proof, wire::Item},
    entrant::prove::Wanted,
    log::Verifier,
    model::{Bytes, Hash},
    record::{Manifest, Submission, canonical},
    tests::season::key,
    writer::{Config, Opened, Services},
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "proof-ledger": Proven, "A forecast is in a stamped manifest before its release.",
        forecast(scheduled());
    "proof-ledger-unsealed": Proven, "A plaintext forecast is in a stamped manifest before its release.",
        forecast(unsealed());
    "proof-ledger-rotated-keys": Proven, "Both the log's key and the pinned entrant's were rotated.",
        forecast(rotated().write(|ledger| ledger.rotate_key(key("second log key")))).policy(&pin("ada", "ada"));
    "proof-ledger-market": Attested(EventTimeAttested), "A market may have been decided before its declared end.",
        forecast(market());
    "proof-ledger-retrospective": Unproven(StampAfterRelease), "No forecast of the past can predate its answer.",
        forecast(retrospective());
    "proof-ledger-reissued-key": Attested(OperatorSigned), "The forecast is signed with a key that the operator issued.",
        forecast(reissued());
    "proof-ledger-replaced-pinned-key": Unproven(EntrantKeyMismatch), "The operator replaced the key that the auditor pinned.",
        forecast(reissued()).policy(&pin("ada", "ada"));
    "proof-ledger-other-entrant-key": Unproven(EntrantKeyMismatch), "The auditor pinned another key for the entrant.",
        forecast(scheduled()).policy(&pin("ada", "other"));
    "proof-ledger-other-log-key": Failed(LogKeyMismatch), "The auditor pinned a key that the ledger never had.",
        forecast(scheduled()).policy(&other_log_key());
    "proof-ledger-stamped-late": Unproven(StampAfterRelease), "The timestamp is later than the release.",
        forecast(anchored_late());
    "proof-ledger-unstamped": Unproven(StampAbsent), "The proof has no timestamp.",
        forecast(scheduled().skip(&[Anchor]));
    "proof-ledger-pending": Unproven(StampPending), "The timestamp has not reached Bitcoin.",
        forecast(scheduled().skip(&[Anchor]).through(Cosign).stamp());
    "proof-ledger-cheap-headers": Unproven(HeaderLowWork), "The carried headers are of a test chain that the policy does not name.",
        forecast(scheduled()).without("bitcoin");
    "proof-ledger-foreign-headers": Unproven(HeaderMismatch), "The carried headers are not those of the auditor's chain.",
        forecast(scheduled()).forge(|proof| proof["stamped"]["timestamp"]["headers"][0]["headers"].as_array_mut().unwrap().swap(1, 2));
    "proof-ledger-cut": Unreadable, "The proof file is cut short.",
        forecast(scheduled()).cut_short("proof.json");
    "proof-ledger-false-checkpoint": Failed(CheckpointInvalid), "One bit of the checkpoint's signature is wrong.",
        forecast(scheduled()).forge(|proof| spoil_checkpoint(&mut proof["checkpoint"]));
    "proof-ledger-false-signature": Failed(SignatureInvalid), "The submission has its entrant's signature of other bytes.",
        forecast(scheduled().edit(|submission: &mut Submission, _| submission.signature = key("ada").sign(b"")));
    "proof-ledger-false-forecast": Failed(RecordAltered), "The forecast is not the one that was committed to.",
        forecast(scheduled()).forge(|proof| proof["secret"] = json!(secret(guess(43.0))));
    "proof-ledger-false-record": Failed(RecordAltered), "The entrant's display name was changed in her record.",
        forecast(scheduled()).replace("proof.json", r#"\"name\":\"ada\""#, r#"\"name\":\"Ada\""#);
    "proof-ledger-false-inclusion": Failed(RecordAltered), "One hash on a record's path to the checkpoint is wrong.",
        forecast(scheduled()).forge(|proof| proof["records"][2]["path"][0] = json!(Hash::default()));
    "proof-ledger-false-manifest-path": Failed(RecordAltered), "One hash on the submission's path to the manifest's root is wrong.",
        forecast(scheduled()).forge(|proof| proof["manifest_path"][0] = json!(Hash::default()));
    "proof-ledger-false-consistency": Failed(RecordAltered), "The checkpoint is not shown to extend the stamped one.",
        forecast(scheduled()).forge(|proof| proof["stamped"]["path"][0] = json!(Hash::default()));
    "proof-ledger-false-ots-path": Failed(StampMismatch), "The timestamp's path does not lead to its block.",
        forecast(scheduled()).forge(|proof| spoil_path(&mut proof["stamped"]["timestamp"]));
    "proof-ledger-without-entrant": Failed(KeyRevoked), "No record in the proof gives the entrant her key.",
        forecast(scheduled()).forge(|proof| _ = proof["records"].as_array_mut().unwrap().remove(1));
    "proof-ledger-stamp-before-record": Failed(RecordAltered), "The timestamp is of a checkpoint from before the submission.",
        stamp_before_record();
    "proof-ledger-false-manifest-root": Failed(RecordAltered), "The logged manifest has a root that does not hold the submission.",
        forecast(scheduled().edit(|manifest: &mut Manifest, _| manifest.root = Hash::default()));

    "proof-entrant": Proven, "One file has an entrant's forecast for one question, and lists another as skipped.",
        whole_season();
    "proof-entrant-leaves-out-a-forecast": Unproven(ForecastLeftOut), "The board in the file counts a forecast that the file lacks.",
        two_forecasts().forge(|proof| _ = proof["forecasts"].as_array_mut().unwrap().pop());
    "proof-entrant-without-board": Unclaimed("complete"), "The board is left out, with a forecast that it counts.",
        two_forecasts().forge(|proof| {
            proof["forecasts"].as_array_mut().unwrap().pop();
            proof.as_object_mut().unwrap().remove("standings");
        });
    "proof-entrant-without-manifest": Unproven(ForecastLeftOut), "Nothing shows that the forecast is the one that counted.",
        whole_season().forge(|proof| {
            let forecast = &mut proof["forecasts"][0];
            let is_manifest = |each: &Value| each.to_string().contains(r#"\"type\":\"manifest\""#);
            forecast["records"].as_array_mut().unwrap().retain(|each| !is_manifest(each));
            forecast["manifest_path"] = json!([]);
        });
    "proof-entrant-of-another": Failed(RecordAltered), "The forecasts are ada's, and the file says that they are bob's.",
        whole_season().forge(|proof| proof["entrant"] = json!("bob"));
    "proof-entrant-of-another-season": Failed(RecordAltered), "The questions are not of the season that the file names.",
        whole_season().forge(|proof| proof["season"] = json!("second"));
    "proof-entrant-forecast-twice": Failed(RecordAltered), "One forecast stands in for another too.",
        two_forecasts().forge(|proof| proof["forecasts"][1] = proof["forecasts"][0].clone());
    "proof-entrant-two-checkpoints": Failed(RecordAltered), "The forecasts are from two histories.",
        two_forecasts().forge(|proof| proof["forecasts"][1] = two_forecasts().evidence()["forecasts"][1].take());
    "proof-entrant-false-skip": Failed(RecordAltered), "The skipped question is not in the checkpoint.",
        whole_season().forge(|proof| proof["skipped"][0]["path"][0] = json!(Hash::default()));
    "proof-entrant-false-board": Failed(RecordAltered), "A question's record stands in for the board.",
        whole_season().forge(|proof| proof["standings"] = proof["skipped"][0].clone());
    "proof-entrant-without-forecasts": Failed(RecordAltered), "The file holds no forecast.",
        whole_season().forge(|proof| proof["forecasts"] = json!([]));

    "proof-item": Attested(EventTimeAttested), "An item of a personal ledger is stamped before its release.",
        item(revealed());
    "proof-item-stamped-late": Unproven(StampAfterRelease), "The item is stamped after its release.",
        item(personal().at("2026-01-10T09:00Z").take(Anchor));
    "proof-item-false-content": Failed(RecordAltered), "The item is not the one that was sealed.",
        item(revealed()).forge(|proof| proof["item"]["content"] = json!(Bytes(b"no".into())));

    "proof-own": Proven, "An entrant stamped her own submission before a release that the auditor knows.",
        own_on_time();
    "proof-own-stamped-late": Unproven(StampAfterRelease), "The entrant stamped her submission after the release.",
        own(scheduled().through(Ask).at("2026-01-10T09:00Z"));
    "proof-own-with-log-key": Unproven(LogKeyMismatch), "The auditor pinned a ledger's key, and the proof holds no checkpoint.",
        own_on_time().policy(&other_log_key());
    "proof-own-false-question": Failed(RecordAltered), "The question is not the one that the submission names.",
        own_on_time().replace("proof.json", "What will", "Who will");
    "proof-own-false-signature": Failed(SignatureInvalid), "The submission was signed for another ledger.",
        own_on_time().forge(|proof| proof["ledger"] = json!(Hash::default()));
    "proof-own-false-forecast": Failed(RecordAltered), "The forecast is not the one that was committed to.",
        own_on_time().forge(|proof| proof["secret"] = json!(secret(guess(43.0))));
    "proof-own-false-digest": Failed(StampMismatch), "The timestamp is of something else.",
        own_on_time().forge(|proof| proof["timestamp"]["ots"] = json!(Bytes(bare().timestamp(Hash::default()).to_bytes())));

    "proof-track-record": Attested(NotWitnessed), "A track record carries a whole personal ledger.",
        revealed().finish().into_track_record();
    "proof-track-record-unrevealed": Unproven(ItemUnrevealed), "A track record keeps an item sealed after its release.",
        personal().take(Anchor).finish().into_track_record();
    "proof-track-record-sealed-twice": Unproven(QuestionSealedTwice), "A track record has both answers to one question.",
        sealed_twice().finish().into_track_record();
    "proof-track-record-lacks-item": Unproven(FileMissing), "A track record leaves out the content of a revealed item.",
        revealed().finish().remove(&object_path("yes")).into_track_record();
    "proof-track-record-false-entry": Failed(RecordAltered), "The question of an item was changed in the carried bundle.",
        revealed().finish().replace("ledger/tile/entries/", "bridge", "tunnel").into_track_record();

    "proof-conflict": Proven, "The pinned key signed two histories.",
        conflict();
    "proof-conflict-other-key": Unproven(LogKeyMismatch), "The two histories are by another key than the pinned one.",
        conflict().policy(&other_log_key());
    "proof-conflict-false-signature": Failed(RecordAltered), "One bit of the first checkpoint's signature is wrong.",
        conflict().forge(|proof| spoil_checkpoint(&mut proof["first"]));
    "proof-conflict-false-path": Failed(RecordAltered), "The second checkpoint is not shown to extend the rival root.",
        conflict().forge(|proof| proof["root"] = json!(Hash::default()));
    "proof-conflict-of-one-history": Failed(RecordAltered), "The second checkpoint extends the first, so nothing conflicts.",
        one_history();
};

/// ada's forecast, as `prove` gives it once the scenario has finished.
pub(super) fn forecast(scenario: Scenario) -> Vector {
    prove(scenario, Some(Q), None)
}

/// The item in record 1, as `prove` gives it.
pub(super) fn item(scenario: Scenario) -> Vector {
    prove(scenario, None, Some(1))
}

/// ada seals a forecast for the newest question record, and stamps it herself.
pub(super) fn own(scenario: Scenario) -> Vector {
    let submission = submission(&scenario.ledger, Q, "ada", 1, guess(44.0));
    let ots = scenario.timestamp(Hash::of(&canonical::encode(&submission)));
    let proof = json!({
        "ledger": scenario.ledger.state().head.ledger,
        "question": scenario.carried(scenario.last("question")),
        "submission": submission,
        "secret": secret(guess(44.0)),
        "timestamp": { "ots": Bytes(ots.to_bytes()), "headers": [] },
    });
    scenario.so_far().without("log_key").into_proof("own", proof)
}

/// A proof that `prove` would not make: these records, under the newest stamp.
pub(super) fn assembled(scenario: &Scenario, indexes: &[u64]) -> Vector {
    let reader = scenario.ledger.reader();
    let included = |index: &u64| {
        let path = reader.inclusion(*index, reader.size()).unwrap();
        json!({ "index": index, "record": scenario.carried(*index), "path": path })
    };
    let crate::record::Record::Stamp(stamp) = scenario.record(scenario.last("stamp")) else {
        panic!()
    };
    let ots = Bytes(stamp.proof.load(&*reader.files).unwrap());
    let proof = json!({
        "checkpoint": scenario.checkpoint(),
        "records": indexes.iter().map(included).collect::<Value>(),
        "secret": secret(guess(44.0)),
        "manifest_path": [],
        "stamped": {
            "size": stamp.size,
            "root": reader.at(stamp.size).unwrap().root,
            "path": reader.consistency(stamp.size, reader.size()).unwrap(),
            "timestamp": { "ots": ots, "headers": stamp.headers },
        },
    });
    scenario.so_far().into_proof("ledger", proof)
}

/// The first record, ada's registration, the question, and then `more`.
pub(super) fn ada_and_question(scenario: &Scenario, more: &[u64]) -> Vec<u64> {
    [&[0, scenario.all("entrant")[0], scenario.last("question")], more].concat()
}

/// Two runs of a sealed season differ from their first ciphertext on.
pub(super) fn conflict() -> Vector {
    let first = scheduled().through(File).checkpoint();
    between(&first, &scheduled().through(Lock))
}

pub(super) fn spoil_path(timestamp: &mut Value) {
    let ots: Bytes = timestamp["ots"].as_str().unwrap().parse().unwrap();
    let sound = Proof::parse(&ots.0).unwrap();
    timestamp["ots"] = json!(Bytes(with_detour(sound.digest(), &[Item::Reverse], &sound)));
}

fn whole_season() -> Vector {
    prove(scheduled().through(File).asking("id = 'q2'").ask(), None, None)
}

fn two_forecasts() -> Vector {
    let asked = scheduled().through(File).asking("id = 'q2'").ask();
    prove(asked.file("ada", 1, guess(50.0)), None, None)
}

/// With neither a question nor a record, all of ada's season.
fn prove(scenario: Scenario, question: Option<&str>, record: Option<u64>) -> Vector {
    let mut scenario = scenario.through(CosignResult);
    // `prove` then reads the writer's index, which also holds what a forger let in.
    scenario.ledger.save().unwrap();
    let vector = scenario.so_far();
    let path = scenario.path();
    let wanted = Wanted {
        question,
        entrant: Some("ada"),
        record,
        kept: Vec::new(),
        services: Services { config: &Config::default(), http: &*scenario.world },
        now: scenario.now(),
    };
    drop(scenario.ledger);
    let mut ledger = Opened::at(path.to_str().unwrap()).unwrap();
    if question.is_none() && record.is_none() {
        let evidence = wanted.whole_season(&mut ledger, &id("ada"), None);
        return vector.into_proof("entrant", json!(evidence.unwrap())["entrant"].take());
    }
    let evidence = wanted.in_ledger(&mut ledger, Some(&path));
    vector.into_proof("ledger", json!(evidence.unwrap())["ledger"].take())
}

fn own_on_time() -> Vector {
    own(scheduled().through(Ask)).policy("releases.q = 2026-01-09T14:00:00Z")
}

fn stamp_before_record() -> Vector {
    let scenario = scheduled().through(Ask).take(Anchor).through(File);
    assembled(&scenario, &ada_and_question(&scenario, &[scenario.receipts[0].index]))
}

fn one_history() -> Vector {
    let scenario = scheduled().through(File);
    let first = scenario.checkpoint();
    between(&first, &scenario.through(Lock))
}

fn between(first: &crate::log::SignedCheckpoint, second: &Scenario) -> Vector {
    let reader = second.ledger.reader();
    let size = first.checkpoint.size;
    let proof = json!({
        "key": Verifier::log(ORIGIN, key("log").public()),
        "first": first,
        "second": second.checkpoint(),
        "root": reader.at(size).unwrap().root,
        "path": reader.consistency(size, reader.size()).unwrap(),
    });
    second.so_far().without("bitcoin").into_proof("conflict", proof)
}

fn spoil_checkpoint(checkpoint: &mut Value) {
    *checkpoint = json!(spoiled(&checkpoint.as_str().unwrap().parse().unwrap()));
}
