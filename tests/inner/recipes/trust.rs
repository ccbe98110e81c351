//! What the auditor brings: a policy, a clock, headers, a held checkpoint or a receipt.

use super::{
    Recipe,
    Shows::*,
    honest::{pin, reissued, rotated},
    lone_faults::with_detour,
    scenario::{Step::*, *},
    vector::Vector,
};
use crate::{
    Code::*,
    anchor::{
        Proof,
        wire::{Algorithm, Attestation, Item, SHA256},
    },
    log::{Verifier, note::Role},
    model::Hash,
    record::{Record, Stamp},
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "policy-empty": Unproven(HeaderLowWork), "Under the default policy, a test chain and a test beacon show nothing.",
        scheduled().finish().without("log_key").without("witnesses").without("bitcoin").without("drand");
    "policy-without-log-key": Note(LogKeyUnpinned), "The log's key is the ledger's own word.",
        scheduled().finish().without("log_key");
    "policy-without-witnesses": Attested(NotWitnessed), "The cosignatures are by a witness that the auditor does not name.",
        scheduled().finish().without("witnesses");
    "policy-without-headers": Attested(WitnessTime), "Only the witness's clock dates the manifest.",
        scheduled().finish().without("bitcoin");
    "policy-without-beacon": Unproven(BeaconUntrusted), "The forecasts are sealed to a drand chain that the auditor does not name.",
        scheduled().finish().without("drand");
    "policy-with-quorum-unmet": Attested(NotWitnessed), "The auditor names two witnesses, and only one cosigned.",
        scheduled().finish().policy(&format!("witnesses.keys = ['{}', '{}']", witness(WITNESS, "witness"), witness("other.invalid", "other")));
    "policy-with-other-log-key": Failed(LogKeyMismatch), "The auditor pinned a key that the ledger never had.",
        scheduled().finish().policy(&other_log_key());
    "policy-with-other-entrant-key": Failed(EntrantKeyMismatch), "The auditor pinned a key that the entrant never had.",
        scheduled().finish().policy(&pin("ada", "other"));
    "policy-with-later-entrant-key": Unproven(EntrantKeyMismatch), "The auditor pinned the key that an entrant rotated to.",
        rotated().finish().policy(&pin("ada", "ada's second key"));
    "policy-with-replaced-entrant-key": Unproven(EntrantKeyMismatch), "The operator replaced the key that the auditor pinned.",
        reissued().finish().policy(&pin("ada", "ada"));
    "policy-with-earlier-release": Unproven(StampAfterRelease), "The auditor knows that the answer was out before the manifest.",
        scheduled().finish().policy("releases.q = 2026-01-07T14:00:30Z");
    "policy-requires-more": Attested(EventTimeAttested), "A market is incomplete for an auditor who requires `timely` to be proven.",
        market().finish().policy("require.timely = 'proven'");
    "quick-audit": Attested(OpeningAttested), "The auditor checks the opening by hash, and decrypts nothing.",
        scheduled().finish().input("quick", true);
    "clock-behind-ledger": Unproven(ClockAhead), "The newest record is dated a day after the auditor's clock.",
        scheduled().finish().audited_at("2026-01-08T14:00Z");

    "held-in-time": Proven, "A checkpoint that the auditor held before the opening proves that there is one history.",
        held_from_lock().input("held_at", "2026-01-07T20:00:00Z");
    "held-too-late": Attested(NotWitnessed), "The auditor got the checkpoint only after the opening.",
        held_from_lock().input("held_at", "2026-01-08T20:00:00Z");
    "held-undated": Attested(NotWitnessed), "The auditor does not say since when the checkpoint was held.",
        held_from_lock();
    "held-before-its-records": Unproven(ClockAhead), "The auditor held a checkpoint a day before its last record is dated.",
        held_from_lock().input("held_at", "2026-01-06T14:00:00Z");
    "held-of-another-history": Failed(HistoryRewritten), "The ledger does not extend a checkpoint that its key signed.",
        scheduled().finish().holding(&scheduled().through(Lock).checkpoint());
    "held-beyond-the-end": Unproven(LogTruncated), "The ledger is shorter than a checkpoint that the auditor holds.",
        truncated();
    "receipt-honoured": Note(ReceiptHonoured), "The receipted submission is in the ledger.",
        receipted(|_| ());
    "receipt-invented": Unproven(ReceiptUnconfirmed), "The receipt's entry is not the one under its checkpoint.",
        receipted(|entry| *entry = entry.replace(r#""ada""#, r#""bob""#));
    "receipt-broken": Failed(ReceiptBroken), "The ledger has another entry where the receipt puts a submission.",
        scheduled().finish().with_receipt(scheduled().through(File).receipts.remove(0));

    "stamp-absent": Unproven(StampAbsent), "The manifest is never stamped or cosigned.",
        unwitnessed().skip(&[Anchor]);
    "stamp-pending": Unproven(StampPending), "The only timestamp is a calendar's promise.",
        unwitnessed().skip(&[Anchor]).through(Lock).stamp();
    "stamp-on-another-chain": Unproven(StampUnanchored), "The only timestamp names a Litecoin block.",
        unwitnessed().skip(&[Anchor]).through(Lock).log_stamp(|_, digest| on_litecoin(digest));
    "stamp-through-sha1": Unproven(StampWeakHash), "The only timestamp reaches its block through SHA-1.",
        unwitnessed().skip(&[Anchor]).through(Lock).log_stamp(through_sha1);
    "stamp-without-header": Unproven(HeaderUnavailable), "Neither the ledger nor the auditor has the header of the timestamp's block.",
        unwitnessed().edit(|stamp: &mut Stamp, _| stamp.headers.clear()).finish().without("bitcoin");
    "stamp-with-other-header": Unproven(HeaderMismatch), "The header that the ledger supplies is not the timestamp's block.",
        unwitnessed().edit(|stamp: &mut Stamp, _| stamp.headers.iter_mut().for_each(|run| run.headers.reverse())).finish().without("bitcoin");
    "stamp-false-beside-sound": Note(StampSetAside), "A false timestamp stands beside a sound one of the same checkpoint.",
        false_beside_sound();
    "stamp-in-lone-block": Attested(NotWitnessed), "The auditor has the timestamp's block and none after it, so the wider margin applies.",
        unwitnessed().finish().policy("require.timely = 'proven'").edit("headers.csv", |bytes| {
            *bytes = bytes.split_inclusive(|byte| *byte == b'\n').take(3).flatten().copied().collect();
        });
};

pub(super) fn other_log_key() -> String {
    format!("log_key = '{}'", Verifier::log(ORIGIN, key("other").public()))
}

/// A timestamp that says the digest itself is the Merkle root of a block.
pub(super) fn straight_to_block(digest: Hash, height: u32) -> Vec<u8> {
    let path = vec![Item::Attest(Attestation::bitcoin(height))];
    Proof::from_paths(Algorithm::Sha256, &digest.0, vec![path]).unwrap().to_bytes()
}

/// No witness dates the manifest, so everything rests on the timestamp.
pub(super) fn unwitnessed() -> Scenario {
    scheduled().skip(&[Cosign, CosignResult])
}

fn witness(name: &str, signer: &str) -> Verifier {
    Verifier { name: name.into(), role: Role::Witness, key: key(signer).public() }
}

fn held_from_lock() -> Vector {
    let scenario = scheduled().skip(&[Cosign]).through(Lock);
    let held = scenario.checkpoint();
    scenario.finish().holding(&held)
}

fn truncated() -> Vector {
    let scenario = scheduled().through(Open);
    let short = scenario.so_far().audited_at("2026-01-10T00:00Z");
    short.holding(&scenario.through(Close).checkpoint())
}

fn receipted(change: fn(&mut String)) -> Vector {
    let mut scenario = scheduled().through(File);
    let mut receipt = scenario.receipts.remove(0);
    change(&mut receipt.entry);
    scenario.finish().with_receipt(receipt)
}

fn on_litecoin(digest: Hash) -> Vec<u8> {
    let mut bytes = straight_to_block(digest, 1);
    // The attestation ends the file: eight bytes of tag, a length, and the height.
    let tag = bytes.len() - 10;
    bytes[tag..tag + 8].copy_from_slice(&[0x06, 0x86, 0x9a, 0x0d, 0x73, 0xd7, 0x1b, 0x45]);
    bytes
}

fn through_sha1(scenario: &Scenario, digest: Hash) -> Vec<u8> {
    let weak = Algorithm::Sha1.digest(&digest.0[..]).unwrap();
    let rest = scenario.timestamp(Hash::of(&weak));
    with_detour(&digest.0, &[Item::Digest(Algorithm::Sha1), SHA256], &rest)
}

fn false_beside_sound() -> Scenario {
    scheduled().through(Anchor).log(|scenario| {
        let Record::Stamp(sound) = scenario.record(scenario.last("stamp")) else { panic!() };
        let checkpoint = scenario.ledger.reader().at(sound.size).unwrap();
        let proof = straight_to_block(Hash::of(checkpoint.text().as_bytes()), 1);
        Stamp { proof: scenario.ledger.put(&proof).unwrap(), headers: Vec::new(), ..*sound }
    })
}
