//! Proof files and receipts.

use serde_json::Value;

use super::season::{Season, finds, key, options, plan};
use crate::{
    Code, Grade, Policy, Verdict,
    audit::Options,
    entrant::{prove::Wanted, sealed_file::SealedFile},
    input::json,
    maintainer::{intake, setup::Kind},
    net::Network,
    proof::ProofFile,
    record::{Record, stream},
    rehearsal::{Moment, Plan},
    remote::check,
    writer::{Config, Opened, Services, stamp},
};

const NUMBER: &str = "approval-1-2026-01-09";

fn prove(ledger: &std::path::Path, question: &str) -> Result<Vec<u8>, String> {
    let services = Services { config: &Config::default(), http: &Network::default() };
    let wanted = Wanted {
        question: Some(question),
        entrant: Some("bot-1"),
        record: None,
        kept: Vec::new(),
        services,
        now: options().now,
    };
    let evidence =
        wanted.in_ledger(&mut Opened::at(ledger.to_str().unwrap()).unwrap(), Some(ledger));
    evidence
        .map(|evidence| json::pretty(&ProofFile::new(evidence)))
        .map_err(|error| error.to_string())
}

fn verdict(bytes: &[u8], policy: &Policy) -> Option<Verdict> {
    Some(
        check(&ProofFile::parse(bytes).ok()?, policy, options().now, &Network::default())
            .unwrap()
            .verdict(),
    )
}

/// Each way to change one string or number of `value`: at its start, its middle and its end.
pub(crate) fn changes(value: &Value) -> Vec<Value> {
    let within = |at: &dyn Fn(&mut Value) -> &mut Value, inner: &Value| -> Vec<Value> {
        let put = |changed| {
            let mut copy = value.clone();
            *at(&mut copy) = changed;
            copy
        };
        changes(inner).into_iter().map(put).collect()
    };
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(name, inner)| within(&|copy| &mut copy[name], inner))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(place, inner)| within(&|copy| &mut copy[place], inner))
            .collect(),
        Value::Number(number) => vec![(number.as_u64().unwrap() + 1).into()],
        Value::String(text) => {
            let places: Vec<usize> = text
                .char_indices()
                .filter(|(_, c)| c.is_ascii_alphanumeric())
                .map(|(at, _)| at)
                .collect();
            let change = |at: usize| {
                format!(
                    "{}{}{}",
                    &text[..at],
                    if &text[at..=at] == "1" { "2" } else { "1" },
                    &text[at + 1..]
                )
                .into()
            };
            [0, places.len() / 2, places.len() - 1].map(|place| change(places[place])).into()
        }
        _ => Vec::new(),
    }
}

#[test]
fn a_proof_checks_without_its_ledger_and_no_changed_field_does() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let proof = prove(&season.ledger(), NUMBER).unwrap();
    std::fs::remove_dir_all(season.folder.path().join("ledger.work")).unwrap();
    assert_eq!(prove(&season.ledger(), NUMBER).unwrap(), proof, "with and without the index");
    std::fs::remove_dir_all(season.ledger()).unwrap();
    assert_eq!(verdict(&proof, &season.policy), Some(Verdict::Verified));
    assert_eq!(verdict(&proof, &Policy::default()), Some(Verdict::Incomplete));
    let forged = changes(&serde_json::from_slice(&proof).unwrap());
    assert!(forged.len() > 200);
    for forged in forged {
        assert_ne!(
            verdict(forged.to_string().as_bytes(), &season.policy),
            Some(Verdict::Verified),
            "{forged:#}"
        );
    }
    assert!(
        ProofFile::parse(&proof[..proof.len() / 2]).unwrap_err().to_string().contains("cut short")
    );
}

#[test]
#[ignore = "rehearses 10,000 forecasts, which takes a while without optimisation"]
fn a_proof_from_ten_thousand_forecasts_is_under_32_kib() {
    let season = Season::honest(&Plan {
        questions: 400,
        entrants: 25,
        open: true,
        uniform: true,
        ..plan(Kind::Scheduled)
    });
    let proof = prove(&season.ledger(), NUMBER).unwrap();
    eprintln!("{} bytes", proof.len());
    assert!(proof.len() < 32 << 10 && verdict(&proof, &season.policy) == Some(Verdict::Verified));
}

#[test]
fn before_its_time_a_proof_says_what_it_lacks() {
    for open in [false, true] {
        let mut early = None;
        let season = Season::run(
            &Plan { open, ..plan(Kind::Scheduled) },
            &mut |moment, week, world, ledger| {
                if (moment, week) == (Moment::Filed, 0) {
                    let config =
                        Config::read(&ledger.private("").parent().unwrap().join("foreseal.toml"))
                            .unwrap();
                    stamp::request_anyway(ledger, Services { config: &config, http: world })
                        .unwrap();
                    early =
                        Some(prove(&ledger.private("").parent().unwrap().join("ledger"), NUMBER));
                }
                1
            },
        );
        match early.unwrap() {
            Err(why) => assert!(!open && why.contains("salt"), "{why}"),
            Ok(proof) => {
                let report = check(
                    &ProofFile::parse(&proof).unwrap(),
                    &season.policy,
                    options().now,
                    &Network::default(),
                )
                .unwrap();
                finds(&report, Grade::Unproven, Code::StampPending);
                assert!(
                    open && report.findings().any(|finding| finding
                        .message
                        .contains("again after 2026-12-01T06:00:00Z"))
                );
            }
        }
    }
}

#[test]
fn a_receipt_is_honoured_by_its_ledger_and_convicts_another() {
    let (season, other) =
        (Season::honest(&plan(Kind::Scheduled)), Season::honest(&plan(Kind::Scheduled)));
    let mut ledger = season.writer();
    let index =
        ledger.cache.question(&NUMBER.parse().unwrap()).unwrap().filed["bot-1"][0].mark.index;
    let Record::Submission(submission) = stream::one(ledger.reader(), index).unwrap().record else {
        panic!()
    };
    let mut late = (*submission).clone();
    late.sequence = 7;
    late.signature = key("bot-1").sign(&late.message(&ledger.state().head.ledger));
    let sealed_file = SealedFile {
        submissions: vec![*submission, late],
        ..SealedFile::new(ledger.state().head.ledger)
    };
    let delivery = sealed_file.deliver(ledger.now());
    let reply = intake::accept(&mut ledger, vec![delivery]).unwrap().remove(0);
    assert!(reply.receipts[0].index == index && reply.refused[0].reason.contains("after the lock"));

    let with = |receipts| Options { receipts, ..options() };
    finds(
        &season.audit_with(&season.policy, &with(reply.receipts.clone())),
        Grade::Proven,
        Code::ReceiptHonoured,
    );
    let report = other.audit_with(&other.policy, &with(reply.receipts.clone()));
    finds(&report, Grade::Failed, Code::ReceiptBroken);
    let evidence = json::pretty(&ProofFile::new(crate::proof::Evidence::Conflict(
        report.conflicts[0].clone().into(),
    )));
    assert_eq!(verdict(&evidence, &Policy::default()), Some(Verdict::Verified));
    for forged in changes(&serde_json::from_slice(&evidence).unwrap()) {
        assert_ne!(
            verdict(forged.to_string().as_bytes(), &Policy::default()),
            Some(Verdict::Verified)
        );
    }
    let mut invented = reply.receipts;
    invented[0].entry = invented[0].entry.replace("bot-1", "bot-2");
    finds(
        &other.audit_with(&other.policy, &with(invented)),
        Grade::Unproven,
        Code::ReceiptUnconfirmed,
    );
}

#[test]
fn a_false_stamp_beside_a_sound_one_does_not_get_into_a_proof() {
    use crate::{
        anchor::{
            Proof,
            wire::{Algorithm, Attestation, Item},
        },
        record::{Record, Stamp, stream},
    };
    let season = Season::honest(&plan(Kind::Scheduled));
    let mut ledger = season.writer();
    for (size, sound) in ledger.state().head.stamps.clone() {
        let Record::Stamp(logged) = stream::one(ledger.reader(), sound.index).unwrap().record
        else {
            panic!()
        };
        let headers = logged.headers;
        let Some(run) = headers.first() else { continue };
        let digest = crate::model::Hash::of(ledger.reader().at(size).unwrap().text().as_bytes());
        let path = vec![Item::Attest(Attestation::bitcoin(run.height))];
        let proof = Proof::from_paths(Algorithm::Sha256, &digest.0, vec![path]).unwrap();
        let proof = ledger.put(&proof.to_bytes()).unwrap();
        ledger.append(Stamp { size, proof, headers }).unwrap();
    }
    ledger.save().unwrap();
    super::season::finds(&season.audit(), crate::Grade::Proven, crate::Code::StampSetAside);
    let proof = prove(&season.ledger(), NUMBER).unwrap();
    assert_eq!(verdict(&proof, &season.policy), Some(Verdict::Verified));
}

#[test]
fn a_stuck_stamp_does_not_hide_a_later_one_that_reached_its_block() {
    use crate::{anchor::Proof, model::Hash, record::Stamp};
    let season = Season::run(&plan(Kind::Scheduled), &mut |_, _, world, _| {
        world.weather().down = vec!["bitcoin"];
        1
    });
    season.world.weather().down.clear();
    let calendars = Config::read(&season.folder.path().join("foreseal.toml")).unwrap().calendars;
    let mut ledger = season.writer();
    for stuck in [true, false] {
        let size = ledger.next();
        let digest = Hash::of(ledger.reader().checkpoint.text().as_bytes());
        let mut proof = calendars.stamp(&*season.world, &[digest], digest).unwrap().remove(0);
        if !stuck {
            season.world.set(ledger.now().plus(86_400));
            calendars.upgrade(&*season.world, &mut proof);
        }
        let proof = ledger.put(&proof.to_bytes()).unwrap();
        ledger.append(Stamp { size, proof, headers: Vec::new() }).unwrap();
        ledger.save().unwrap();
    }
    let file = ProofFile::parse(&prove(&season.ledger(), NUMBER).unwrap()).unwrap();
    let crate::proof::Evidence::Ledger(proof) = file.proof else { panic!() };
    let chosen = Proof::parse(&proof.stamped.unwrap().timestamp.ots.0).unwrap();
    assert!(!chosen.heights().is_empty());
}
