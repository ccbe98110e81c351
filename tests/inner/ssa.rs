//! The Social Simulation Arena: the real excerpt, and a made-up checkout that `recipes` forges.

use std::{fs, path::Path, sync::Arc};

use serde_json::{Value, json};

use super::{
    recipes::{self, Shows},
    season::{finds, key, options},
    support::data,
};
use crate::{
    Code,
    Grade::{Failed, Unproven},
    Policy, Report, Verdict,
    anchor::Network,
    arenas::ssa::{
        python::{self, Form},
        receipt::{Posted, seal_message},
    },
    audit::{Keep, Options, Target},
    entrant::prove::Wanted,
    input::json as strict,
    maintainer::import,
    model::{Bytes, Hash, Time},
    proof::ProofFile,
    rehearsal::World,
    remote::{self, Calendars, check},
    writer::{Config, Ledger, Services},
};

pub(super) const ROUND: &str = "made-up-round";

pub(super) struct Checkout {
    folder: tempfile::TempDir,
    policy: Policy,
}

fn parsed(value: &Value) -> strict::Value {
    strict::parse(value.to_string().as_bytes()).unwrap()
}

fn audit(path: &Path, policy: &Policy) -> Report {
    let options = Options { keep: Keep::Scores, ..options() };
    remote::audit(
        &Target::open(path.to_str().unwrap()).unwrap(),
        policy,
        &options,
        &crate::net::Network::default(),
    )
    .unwrap()
}

pub(super) fn import(checkout: &Path, ledger: &Path) -> String {
    let (Target::Foreign(tree), clock) =
        (Target::open(checkout.to_str().unwrap()).unwrap(), Arc::new(options().now))
    else {
        panic!()
    };
    let opened = if ledger.exists() {
        Ledger::open(ledger, key("log"), clock)
    } else {
        Ledger::create(ledger, key("log"), "test", Hash::default(), clock)
    };
    let mut ledger = opened.unwrap();
    let told = import::log_changes(&mut ledger, &"ssa".parse().unwrap(), &tree).unwrap();
    ledger.save().map(|()| told).unwrap()
}

impl Checkout {
    /// The answer is 10. With an error of one sd, a normal's CRPS is 0.602441 sd; with none, 0.233695 sd.
    pub(super) fn new() -> Self {
        let mut checkout = Self { folder: tempfile::tempdir().unwrap(), policy: Policy::default() };
        let round = json!({"round_id": ROUND, "question": "Made up?", "lock_at": "2026-10-07T14:00:00Z", "release_at": "2026-10-09T14:00:00Z", "novel": 1});
        checkout.write("questions/season0.json", &json!({"rounds": [round]}));
        checkout.write("resolutions/resolved.json", &json!({ROUND: {"value": 10}}));
        let history: Vec<Value> = [("09-18", 7.0), ("09-25", 9.0), ("10-02", 8.5)]
            .map(|(day, value)| json!({"date": format!("2026-{day}"), "value": value}))
            .into();
        checkout.write(&format!("locks/{ROUND}.json"), &json!({"answer_history": history}));
        let quantiles: serde_json::Map<_, _> =
            (1..40).map(|i| ((f64::from(i) / 40.0).to_string(), json!(10.0))).collect();
        let point = json!({"quantiles": {"0.25": 10.0, "0.5": 10.0, "0.75": 10.0}});
        for (name, topline, notes) in [
            ("signer", point.clone(), "café 1e-05"),
            ("sealed", point, "naïve"),
            ("crowd", json!({"quantiles": quantiles}), "pool of the 2 forecasts"),
            ("persistence", json!({"mean": 8.5, "sd": 1.5}), ""),
            ("test-jay", json!({"mean": 50, "sd": 5}), ""),
            ("held", json!({"mean": 50, "sd": 5}), "MOCK"),
        ] {
            checkout.write(
                &forecast(name),
                &json!({"round_id": ROUND, "entrant": name, "topline": topline, "notes": notes}),
            );
        }
        let perfect = json!({"crps": 0.0, "skill": 1.0});
        let scores = json!({"signer": perfect, "sealed": perfect, "crowd": perfect, "persistence": {"crps": 0.9037, "skill": 0.0}});
        checkout
            .write("site/data.json", &json!({"rounds": [{"round_id": ROUND, "scores": scores}]}));
        checkout.sign();
        checkout.stamp("2026-10-07T17:00:00Z");
        checkout
    }

    pub(super) fn sign(&self) {
        let (body, signed_at) =
            (Bytes(self.read(&forecast("signer")).to_string().into()), "2026-10-07T01:00:00.5Z");
        let posted = Posted {
            body,
            entrant: "signer".into(),
            key_id: "k1".into(),
            request_id: "r".into(),
            signed_at: signed_at.into(),
            signature: Default::default(),
        };
        let headers = json!({"entrant": "signer", "key-id": "k1", "request-id": "r", "timestamp": signed_at, "signature": key("signer").sign(posted.message().as_bytes())});
        self.write(
            &format!("reveal-receipts/{ROUND}/signer.json"),
            &json!({"body_b64": posted.body, "headers": headers}),
        );
        self.write(
            "entrants/signer.json",
            &json!({"keys": [{"id": "k1", "public": key("signer").public()}]}),
        );
        let commitment = Hash::of_parts(&[
            b"salt",
            python::dumps(&parsed(&self.read(&forecast("sealed"))), Form::Raw).as_bytes(),
        ]);
        let received = "2026-10-07T02:00:00Z";
        let mut envelope = json!({"domain": "social-sim-arena/forecast-seal/v1", "round_id": ROUND, "entrant": "sealed", "received_at": received, "commitment_sha256": commitment, "key_id": "live"});
        envelope["signature"] = json!(
            key("arena")
                .sign(seal_message(&parsed(&envelope), received.parse().unwrap()).as_bytes())
        );
        self.write(&format!("sealed/{ROUND}/sealed.json"), &envelope);
        self.write(
            &format!("reveal-receipts/{ROUND}/sealed.json"),
            &json!({"commitment_salt": Bytes(b"salt".into())}),
        );
        self.write(
            "site/keys.json",
            &json!({"keys": [{"key_id": "live", "public_key": key("arena").public()}]}),
        );
    }

    /// Builds the manifest from the files as they are, and anchors it on a fresh chain that the policy trusts.
    pub(super) fn stamp(&mut self, at: &str) {
        self.stamp_built(at, at);
    }

    /// The same for a manifest that says it was built at another time.
    pub(super) fn stamp_built(&mut self, built: &str, at: &str) {
        let hash = |path: &str| python::hash(&parsed(&self.read(path)));
        let names = fs::read_dir(self.path(&format!("forecasts/{ROUND}")))
            .unwrap()
            .map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
        let forecasts: serde_json::Map<_, _> =
            names.map(|name| (name.clone(), json!(hash(&forecast(&name))))).collect();
        let path = format!("stamps/{ROUND}.json");
        self.write(&path, &json!({"round_id": ROUND, "built_at": built, "forecasts": forecasts, "lock_snapshot_sha256": hash(&format!("locks/{ROUND}.json"))}));
        let (world, time) =
            (World::new(1, "http://made.invalid", Default::default()), at.parse::<Time>().unwrap());
        let calendars =
            Calendars::custom(vec!["http://made.invalid/bitcoin".into()], None, Vec::new());
        world.set(time);
        let mut proof = calendars
            .stamp(&world, &[Hash::of(&fs::read(self.path(&path)).unwrap())], Hash::default())
            .unwrap()
            .remove(0);
        world.set(time.plus(4 * 3_600));
        calendars.upgrade(&world, &mut proof);
        fs::write(self.path(&format!("{path}.ots")), proof.to_bytes()).unwrap();
        fs::write(self.folder.path().join("headers.csv"), world.bitcoin.headers_csv()).unwrap();
        (self.policy.bitcoin.network, self.policy.bitcoin.headers) =
            (Network::Regtest, Some(self.folder.path().join("headers.csv")));
    }

    pub(super) fn path(&self, path: &str) -> std::path::PathBuf {
        self.folder.path().join("arena").join(path)
    }

    fn read(&self, path: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(path)).unwrap()).unwrap()
    }

    pub(super) fn write(&self, path: &str, value: &Value) {
        crate::store::disk::write(&self.path(path), format!("{value:#}\n").as_bytes()).unwrap();
    }

    pub(super) fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.read(path);
        change(&mut value);
        self.write(path, &value);
    }

    pub(super) fn scores(&self, change: impl FnOnce(&mut Value)) {
        self.edit("site/data.json", |data| change(&mut data["rounds"][0]["scores"]));
    }

    pub(super) fn define(&self, field: &str, value: Value) {
        self.edit("questions/season0.json", |file| file["rounds"][0][field] = value);
    }

    pub(super) fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    pub(super) fn restamp(&mut self) {
        self.stamp("2026-10-07T17:00:00Z");
    }

    pub(super) fn proof(&self, entrant: &str) -> Value {
        let Target::Foreign(tree) = Target::open(self.path("").to_str().unwrap()).unwrap() else {
            panic!()
        };
        let config = Config { bitcoin: self.policy.bitcoin.clone(), ..Config::default() };
        let wanted = Wanted {
            question: Some(ROUND),
            entrant: Some(entrant),
            record: None,
            kept: Vec::new(),
            services: Services { config: &config, http: &crate::net::Network::default() },
            now: options().now,
        };
        serde_json::to_value(ProofFile::new(wanted.in_arena(&tree).unwrap())).unwrap()
    }

    fn audit(&self) -> Report {
        audit(&self.path(""), &self.policy)
    }
}

pub(super) fn forecast(name: &str) -> String {
    format!("forecasts/{ROUND}/{name}.json")
}

/// A vector's expected result does not say which round a finding is about.
#[test]
fn each_forgery_and_gap_names_the_round() {
    for recipe in recipes::ssa::ROUNDS {
        let (Shows::Failed(code)
        | Shows::Unproven(code)
        | Shows::Attested(code)
        | Shows::Note(code)) = recipe.shows
        else {
            panic!()
        };
        let policy = Policy::load(recipe.folder().join("policy.toml")).unwrap();
        assert_names_the_round(&audit(&recipe.folder().join("arena"), &policy), code);
    }
}

/// These are too large, or too odd, to keep as vectors.
#[test]
fn a_hostile_file_is_unreadable() {
    let changes: &[fn(&Checkout)] = &[
        |c| fs::write(c.path(&forecast("sealed")), "[".repeat(100_000)).unwrap(),
        |c| fs::File::create(c.path(&forecast("sealed"))).unwrap().set_len(1 << 30).unwrap(),
        #[cfg(unix)]
        |c| {
            let lock = format!("locks/{ROUND}.json");
            c.remove(&lock);
            std::os::unix::fs::symlink("../../headers.csv", c.path(&lock)).unwrap()
        },
    ];
    for change in changes {
        let checkout = Checkout::new();
        change(&checkout);
        let report = checkout.audit();
        finds(&report, Unproven, Code::FileUnreadable);
        assert_names_the_round(&report, Code::FileUnreadable);
    }
}

#[track_caller]
fn assert_names_the_round(report: &Report, code: Code) {
    let mut all = report.findings().chain(report.notes());
    assert!(all.any(|f| f.code == code && f.question.as_deref() == Some(ROUND)), "{code:?}");
}

#[test]
fn the_arena_cannot_speak_for_a_pinned_entrant() {
    for name in ["signer", "sealed"] {
        let mut checkout = Checkout::new();
        checkout.remove(&format!("reveal-receipts/{ROUND}/signer.json"));
        assert_eq!(checkout.audit().verdict(), Verdict::Verified);
        checkout.policy.entrants.insert(name.into(), super::season::key(name).public());
        finds(&checkout.audit(), Unproven, Code::EntrantKeyMismatch);
    }
}

#[test]
fn withdrawing_a_round_hides_no_edit() {
    let checkout = Checkout::new();
    checkout.edit(&forecast("persistence"), |f| f["notes"] = json!("edited"));
    checkout.write(
        &format!("questions/legacy/{ROUND}.json"),
        &checkout.read("questions/season0.json")["rounds"][0],
    );
    ["questions/season0.json", "site/data.json"]
        .iter()
        .for_each(|path| checkout.write(path, &json!({"rounds": []})));
    finds(&checkout.audit(), Failed, Code::ForecastAltered);
}

#[test]
fn a_late_crowd_that_re_derives_from_stamped_forecasts_is_fine() {
    let mut checkout = Checkout::new();
    let crowd = checkout.read(&forecast("crowd"));
    checkout.remove(&forecast("crowd"));
    checkout.restamp();
    checkout.write(&forecast("crowd"), &crowd);
    assert_eq!(checkout.audit().verdict(), Verdict::Verified);
}

#[test]
fn a_second_import_holds_only_what_changed_and_shows_each_edit() {
    type Change = fn(&mut Checkout);
    let cases: [(_, _, Change); 3] = [
        (Failed, Code::EditedAfterStamp, |c| {
            c.edit(&forecast("persistence"), |f| f["notes"] = json!("edited"));
            c.restamp()
        }),
        (Unproven, Code::QuestionAmended, |c| {
            c.define("release_at", json!("2026-10-19T14:00:00Z"))
        }),
        (Unproven, Code::AnswerEdited, |c| {
            c.write("resolutions/resolved.json", &json!({ROUND: {"value": 10.000001}}))
        }),
    ];
    for (grade, code, change) in cases {
        let mut checkout = Checkout::new();
        let ledger = checkout.folder.path().join("ledger");
        import(&checkout.path(""), &ledger);
        assert!(import(&checkout.path(""), &ledger).contains("nothing has changed"));
        change(&mut checkout);
        assert!(import(&checkout.path(""), &ledger).contains(if grade == Failed {
            "holds 3 new"
        } else {
            "holds 1 new"
        }));
        assert_eq!(checkout.audit().verdict(), Verdict::Verified);
        finds(&audit(&ledger, &checkout.policy), grade, code);
    }
}

#[test]
fn a_proof_goes_through_the_arenas_own_manifest() {
    let checkout = Checkout::new();
    let http = crate::net::Network::default();
    let proof = checkout.proof("signer");
    let verified = |proof: &Value| {
        ProofFile::parse(proof.to_string().as_bytes()).is_ok_and(|file| {
            check(&file, &checkout.policy, options().now, &http).unwrap().verdict()
                == Verdict::Verified
        })
    };
    assert!(verified(&proof));
    for forged in super::proofs::changes(&proof)
        .iter()
        .filter(|forged| forged["proof"]["ssa"]["unvouched"] == proof["proof"]["ssa"]["unvouched"])
    {
        assert!(!verified(forged), "{forged:#}");
    }
}

#[test]
#[ignore = "needs the outside data in FORESEAL_DATA"]
fn the_real_excerpt_re_derives_and_its_import_gives_the_same() {
    let (scratch, report) =
        (tempfile::tempdir().unwrap(), audit(&data("ssa-excerpt"), &Policy::default()));
    assert_eq!(report.verdict(), Verdict::Incomplete);
    let checked = crate::report::checked(&report);
    for line in [
        "86 published losses re-derived",
        "86 skills re-derived",
        "5 absent baselines derived",
        "4 crowds re-derived",
        "2 participant signatures",
    ] {
        assert!(checked.iter().any(|found| found == line), "{line} in {checked:?}");
    }
    import(&data("ssa-excerpt"), &scratch.path().join("ledger"));
    let again = audit(&scratch.path().join("ledger"), &Policy::default());
    assert!(report.findings().eq(again.findings()));
    assert_eq!(
        crate::report::scores::sheet(&report.cases, None).rows,
        crate::report::scores::sheet(&again.cases, None).rows
    );
}

#[test]
fn an_altered_forecast_gives_no_loss_to_a_board() {
    let checkout = Checkout::new();
    checkout.edit(&forecast("persistence"), |file| file["topline"]["mean"] = json!(10.0));
    let report = audit(&checkout.path(""), &checkout.policy);
    let entry = report.cases[0].entry("persistence").unwrap();
    assert_eq!((entry.loss, entry.published_loss), (None, Some(0.9037)));
}

#[test]
#[ignore = "needs git"]
fn git_shows_a_stamped_file_that_was_edited_and_put_back() {
    use super::arenas::weekly::commit;
    let checkout = Checkout::new();
    let found = |code| {
        let report = audit(&checkout.path(""), &checkout.policy);
        assert_ne!(report.verdict(), Verdict::Failed);
        report
            .findings()
            .filter(|finding| finding.code == code)
            .map(|f| f.message.clone())
            .collect::<Vec<_>>()
    };
    commit(checkout.path(""), "2026-10-07T17:00");
    assert_eq!(found(crate::Code::EditedAfterStamp), [""; 0]);
    let stamped = checkout.read(&forecast("signer"));
    checkout.write(&forecast("signer"), &json!({"topline": {"mean": 10, "sd": 1}}));
    checkout.write("resolutions/resolved.json", &json!({ROUND: {"value": 11}}));
    let edit = commit(checkout.path(""), "2026-10-10T00:00");
    checkout.write(&forecast("signer"), &stamped);
    checkout.write("resolutions/resolved.json", &json!({ROUND: {"value": 10}}));
    commit(checkout.path(""), "2026-10-11T00:00");
    for code in [crate::Code::EditedAfterStamp, crate::Code::AnswerEdited] {
        let messages = found(code);
        assert!(messages.len() == 2 && messages[0].contains(&edit), "{messages:?}");
    }
}
