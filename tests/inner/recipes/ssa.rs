//! A made-up checkout of the Social Simulation Arena with each forgery and gap, its imports and its
//! proofs.

use std::fs;

use serde_json::{Value, json};

use super::{Recipe, Shows::*, honest::pin, proofs::spoil_path, vector::Vector};
use crate::{
    Code::*,
    model::Bytes,
    tests::{
        season::key,
        ssa::{Checkout, ROUND, forecast, import},
    },
};

const LOCK: &str = "locks/made-up-round.json";
const MANIFEST: &str = "stamps/made-up-round.json";
const OTS: &str = "stamps/made-up-round.json.ots";
const ENVELOPE: &str = "sealed/made-up-round/sealed.json";
const RESOLVED: &str = "resolutions/resolved.json";

/// Each of these shows a finding that names the round.
pub(crate) const ROUNDS: &[Recipe] = recipes! {
    "ssa-honest": Note(LockGap), "An honest round verifies, and filing before its lock is the arena's word.",
        arena(|_| ());
    "ssa-forecast-altered": Failed(ForecastAltered), "A forecast was edited after the manifest was stamped.",
        arena(|checkout| annotate(checkout, "persistence"));
    "ssa-forecast-absent": Unproven(ForecastAbsent), "A stamped forecast is absent.",
        arena(|checkout| checkout.remove(&forecast("persistence")));
    "ssa-forecast-with-nan": Unproven(FileUnreadable), "A forecast holds NaN, which is not JSON.",
        arena(|checkout| overwrite(checkout, r#"{"topline": {"mean": NaN}}"#));
    "ssa-forecast-with-member-twice": Unproven(FileUnreadable), "A forecast names one member twice.",
        arena(|checkout| overwrite(checkout, r#"{"a": 1, "a": 2}"#));
    "ssa-lock-altered": Failed(LockAltered), "The lock file was edited after the manifest was stamped.",
        arena(|checkout| checkout.edit(LOCK, |file| file["answer_history"][0]["value"] = json!(7)));
    "ssa-lock-absent": Unproven(LockAbsent), "The stamped lock file is absent.",
        arena(|checkout| checkout.remove(LOCK));
    "ssa-manifest-altered": Failed(ManifestAltered), "The manifest was edited after it was stamped.",
        arena(|checkout| checkout.edit(MANIFEST, |file| file["built_at"] = json!("2026-10-07T14:00:01Z")));
    "ssa-manifest-crlf": Unproven(ManifestAltered), "The manifest's line endings were changed to CRLF.",
        arena(|checkout| {
            let text = fs::read_to_string(checkout.path(MANIFEST)).unwrap();
            fs::write(checkout.path(MANIFEST), text.replace('\n', "\r\n")).unwrap();
        });
    "ssa-manifest-absent": Unproven(ManifestAbsent), "A locked round has no manifest.",
        arena(|checkout| [MANIFEST, OTS].iter().for_each(|path| checkout.remove(path)));
    "ssa-manifest-omits": Unproven(ManifestOmits), "A sealed envelope has no forecast in the manifest.",
        arena(|checkout| checkout.write(&format!("sealed/{ROUND}/dropped.json"), &json!({})));
    "ssa-stamp-absent": Unproven(StampAbsent), "The manifest has no timestamp.",
        arena(|checkout| checkout.remove(OTS));
    "ssa-stamp-after-release": Unproven(StampAfterRelease), "The manifest is stamped after the release.",
        arena(|checkout| checkout.stamp("2026-10-10T00:00:00Z"));
    "ssa-stamp-mismatch": Unproven(StampMismatch), "The timestamp does not lead to the auditor's block.",
        arena(stamp_on_another_chain);
    "ssa-signed-forecast-edited": Failed(SignatureInvalid), "The stamped forecast is not the one that its entrant signed.",
        restamped(|checkout| annotate(checkout, "signer"));
    "ssa-sealed-forecast-edited": Failed(SignatureInvalid), "The stamped forecast is not the one in its sealed envelope.",
        restamped(|checkout| annotate(checkout, "sealed"));
    "ssa-envelope-edited": Failed(SignatureInvalid), "An envelope's time was changed after the arena signed it.",
        arena(|checkout| checkout.edit(ENVELOPE, |file| file["received_at"] = json!("2026-10-07T01:00:00Z")));
    "ssa-envelope-by-test-key": Failed(SignatureInvalid), "An envelope is signed with a key that is published for tests.",
        arena(|checkout| checkout.edit("site/keys.json", |file| file["keys"][0]["purpose"] = json!("test")));
    "ssa-envelope-absent": Unproven(EnvelopeAbsent), "A receipt's sealed envelope is absent.",
        arena(|checkout| checkout.remove(ENVELOPE));
    "ssa-envelope-unrevealed": Unproven(KeyUnknown), "A sealed envelope has no receipt that reveals its salt.",
        arena(|checkout| checkout.remove(&format!("reveal-receipts/{ROUND}/sealed.json")));
    "ssa-signed-after-lock": Failed(SubmissionLate), "The forecasts were signed after the lock.",
        arena(|checkout| checkout.define("lock_at", json!("2026-10-07T00:30:00Z")));
    "ssa-score-for-nobody": Failed(NotInManifest), "An entrant is scored who is not in the manifest.",
        arena(|checkout| checkout.scores(|scores| scores["late"] = json!({"crps": 0.0, "skill": 1.0})));
    "ssa-score-missing": Failed(ScoreMissing), "A stamped forecast has no published score.",
        arena(|checkout| checkout.scores(|scores| _ = scores.as_object_mut().unwrap().remove("signer")));
    "ssa-loss-wrong": Failed(LossWrong), "A published loss is off by one in its last decimal.",
        arena(|checkout| checkout.scores(|scores| scores["persistence"]["crps"] = json!(0.9036)));
    "ssa-skill-wrong": Failed(SkillWrong), "A published skill is off by one in its last decimal.",
        arena(|checkout| checkout.scores(|scores| scores["signer"]["skill"] = json!(0.9999)));
    "ssa-skill-without-lock": Unproven(SkillUncertain), "A skill looks wrong, and the lock file that would settle it is absent.",
        arena(|checkout| {
            checkout.remove(LOCK);
            checkout.scores(|scores| scores["signer"]["skill"] = json!(0.5));
        });
    "ssa-skill-as-text": Unproven(SkillUncertain), "A published skill is a string.",
        arena(|checkout| checkout.scores(|scores| scores["signer"]["skill"] = json!("1.0")));
    "ssa-skill-on-unknown-reference": Unproven(SkillUncertain), "The round measures skill against a reference that is not defined.",
        arena(|checkout| checkout.define("zero_point", json!("yoy4")));
    "ssa-rule-unknown": Unproven(RuleUnknown), "The round has a type of target that is not defined.",
        arena(|checkout| checkout.define("target_type", json!("tea_leaves")));
    "ssa-crowd-wrong": Failed(CrowdWrong), "The stamped crowd is not the pool of its members.",
        restamped(|checkout| checkout.edit(&forecast("crowd"), |file| file["topline"]["quantiles"]["0.975"] = json!(10.001)));
    "ssa-crowd-uncertain": Unproven(CrowdUncertain), "The forecast of one member of the crowd is absent.",
        arena(|checkout| checkout.remove(&forecast("signer")));
    "ssa-baseline-differs": Attested(BaselineDiffers), "The filed baseline is not what the stamped history gives.",
        restamped(|checkout| checkout.edit(LOCK, |file| file["answer_history"][2]["value"] = json!(11.5)));
    "ssa-unresolved": Unproven(QuestionOverdue), "The round has no answer, weeks after its release.",
        arena(|checkout| checkout.remove(RESOLVED));
    "ssa-answer-corrected": Attested(AnswerEdited), "The arena says that it corrected the answer.",
        arena(|checkout| checkout.edit(RESOLVED, |file| file[ROUND]["corrected"] = json!({"replaces": {"value": 9}})));
    "ssa-round-voided": Note(RoundVoided), "The round counts on no board.",
        arena(|checkout| checkout.define("scored", json!(false)));
    "ssa-levels-flatter": Note(LevelsFlatter), "A forecast's extreme quantile levels flatter its loss.",
        restamped(|checkout| {
            let topline = json!({"quantiles": {"0.001": 10, "0.5": 10, "0.999": 10}});
            checkout.edit(&forecast("signer"), |file| file["topline"] = topline);
            checkout.sign();
        });
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "ssa-entrant-retired": Note(EntrantRetired), "The arena has taken an account off its boards.",
        arena(|checkout| checkout.edit("entrants/signer.json", |file| file["status"] = json!("retired")));
    "ssa-pinned-entrant-unsigned": Unproven(EntrantKeyMismatch), "Only the arena vouches for the forecast of a pinned entrant.",
        arena(|_| ()).policy(&pin("sealed", "sealed"));
    "ssa-imported": Attested(NotWitnessed), "A ledger holds an import of an honest checkout.",
        imported(|_| ());
    "ssa-imported-and-restamped": Failed(EditedAfterStamp), "A forecast was edited and stamped anew between two imports.",
        imported(|checkout| {
            annotate(checkout, "persistence");
            checkout.restamp();
        });
    "ssa-imported-and-postponed": Unproven(QuestionAmended), "The release was moved between two imports.",
        imported(|checkout| checkout.define("release_at", json!("2026-10-19T14:00:00Z")));
    "ssa-imported-and-answer-edited": Unproven(AnswerEdited), "The answer was changed in silence between two imports.",
        imported(|checkout| checkout.write(RESOLVED, &json!({ROUND: {"value": 10.000001}})));

    "ssa-proof": Attested(KeyUnknown), "A signed forecast is in the arena's stamped manifest.",
        proof("signer");
    "ssa-proof-pinned": Proven, "The auditor knows both the entrant's key and the release.",
        proof("signer").policy(&pin("signer", "signer")).policy(KNOWN_RELEASE);
    "ssa-proof-unsigned": Attested(OperatorSigned), "Only the arena's manifest says whose forecast it is.",
        proof("persistence");
    "ssa-proof-other-key": Unproven(EntrantKeyMismatch), "The auditor pinned another key for the entrant.",
        proof("signer").policy(&pin("signer", "other"));
    "ssa-proof-earlier-release": Unproven(StampAfterRelease), "The auditor knows that the answer was out before the stamp.",
        proof("signer").policy("releases.made-up-round = 2026-10-07T15:00:00Z");
    "ssa-proof-false-forecast": Failed(ForecastAltered), "The forecast is not the one that the manifest lists.",
        proof("persistence").forge(|proof| replace_within(&mut proof["forecast"], "8.5", "9.5"));
    "ssa-proof-false-manifest": Failed(StampMismatch), "The manifest is not the one that was stamped.",
        proof("signer").forge(|proof| replace_within(&mut proof["manifest"], "T17:00", "T15:00"));
    "ssa-proof-false-signature": Failed(SignatureInvalid), "The key in the proof did not sign the forecast.",
        proof("signer").forge(|proof| proof["signed"][1] = json!(key("thief").public()));
    "ssa-proof-false-ots-path": Failed(StampMismatch), "The timestamp's path does not lead to its block.",
        proof("signer").forge(|proof| spoil_path(&mut proof["timestamp"]));
};

/// A policy with the release that the round itself states.
pub(super) const KNOWN_RELEASE: &str = "releases.made-up-round = 2026-10-09T14:00:00Z";

pub(super) fn arena(change: impl FnOnce(&mut Checkout)) -> Vector {
    let mut checkout = Checkout::new();
    change(&mut checkout);
    on_its_chain(Vector::verifying("arena", &checkout.path("")), &checkout)
}

/// The arena makes the change before it stamps, so the manifest agrees with the files.
fn restamped(change: fn(&mut Checkout)) -> Vector {
    arena(|checkout| {
        change(checkout);
        checkout.restamp();
    })
}

/// A ledger that imports the checkout before the change, and again after it.
fn imported(change: fn(&mut Checkout)) -> Vector {
    let mut checkout = Checkout::new();
    let ledger = checkout.path("").with_file_name("ledger");
    import(&checkout.path(""), &ledger);
    change(&mut checkout);
    import(&checkout.path(""), &ledger);
    crate::log::writer::Writer::open(&ledger, "").unwrap().prune(0, true).unwrap();
    on_its_chain(Vector::verifying("ledger", &ledger), &checkout)
}

fn proof(entrant: &str) -> Vector {
    let checkout = Checkout::new();
    let evidence = checkout.proof(entrant)["proof"]["ssa"].take();
    on_its_chain(Vector::empty("arena"), &checkout).into_proof("ssa", evidence)
}

fn on_its_chain(vector: Vector, checkout: &Checkout) -> Vector {
    let headers = fs::read(checkout.path("").with_file_name("headers.csv")).unwrap();
    vector
        .audited_at("2026-12-01T00:00Z")
        .policy("bitcoin = { network = 'regtest', headers = 'headers.csv' }")
        .file("headers.csv", headers)
}

fn annotate(checkout: &Checkout, entrant: &str) {
    checkout.edit(&forecast(entrant), |file| file["notes"] = json!("edited"));
}

fn overwrite(checkout: &Checkout, text: &str) {
    fs::write(checkout.path(&forecast("sealed")), text).unwrap();
}

/// Stamping again makes a fresh chain, which the old manifest and timestamp are then held against.
fn stamp_on_another_chain(checkout: &mut Checkout) {
    let old = [MANIFEST, OTS].map(|path| (path, fs::read(checkout.path(path)).unwrap()));
    checkout.stamp("2026-10-07T18:00:00Z");
    for (path, bytes) in old {
        fs::write(checkout.path(path), bytes).unwrap();
    }
}

/// Edits a file that a proof carries in base64.
fn replace_within(carried: &mut Value, old: &str, new: &str) {
    let bytes: Bytes = carried.as_str().unwrap().parse().unwrap();
    let text = String::from_utf8(bytes.0).unwrap();
    *carried = json!(Bytes(text.replace(old, new).into()));
}
