//! Ledgers with one false signature, hash or figure, and nothing else wrong. A verifier that skips
//! that one check finds them flawless.

use super::{
    Recipe,
    Shows::*,
    forge::*,
    honest::{two_bundles, two_faced},
    scenario::{Step::*, *},
    vector::{Vector, object_path},
};
use crate::{
    Code::*,
    anchor::{
        Proof,
        wire::{Algorithm, Item},
    },
    log::SignedCheckpoint,
    model::{Bytes, Hash},
    record::*,
    store::object::compress,
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "false-checkpoint-signature": Failed(CheckpointInvalid), "One bit of the checkpoint's signature is wrong.",
        scheduled().finish().edit("ledger/checkpoint", |bytes| {
            *bytes = spoiled(&SignedCheckpoint::parse(bytes).unwrap()).to_string().into();
        });
    "false-submission-signature": Failed(SignatureInvalid), "Each submission has its entrant's signature of other bytes.",
        scheduled().edit(|submission: &mut Submission, _| submission.signature = key(&submission.entrant).sign(b""));
    "false-plaintext": Failed(SignatureInvalid), "The salt of each signed plaintext is not the one in its commitment.",
        unsealed().edit(|submission: &mut Submission, _| {
            let Payload::Plaintext(secret) = &mut submission.payload else { panic!() };
            secret.salt = Hash([1; 32]);
        });
    "false-snapshot-signature": Failed(SignatureInvalid), "The last snapshot has the operator's signature of other bytes.",
        scheduled().through(Score).edit(|snapshot: &mut Snapshot, _| snapshot.signature = key("log").sign(b"")).poll("level", RELEASE);
    "false-vote-signature": Failed(SignatureInvalid), "One of three votes has its resolver's signature of other bytes.",
        judged().edit(|vote: &mut Vote, _| if &*vote.resolver == "judge-3" {
            vote.signature = key("judge-3").sign(b"");
        });
    "false-log-key-handover": Failed(RecordRefused), "The new log key, and not the old one, signed the handover.",
        scheduled().through(CosignResult).edit(|handover: &mut LogKey, ledger| {
            let message = LogKey::message(&ledger.state().head.ledger, ledger.next(), &handover.key);
            handover.signature = key("thief").sign(&message);
        }).write(|ledger| ledger.rotate_key(key("thief")));
    "false-entrant-rotation": Failed(SignatureInvalid), "An entrant's new key, and not her old one, signed the rotation.",
        scheduled().through(Score).log(|scenario| rotation(&scenario.ledger, "ada", "thief", "thief"));
    "false-cosignature": Attested(NotWitnessed), "One bit of each cosignature is wrong, and the policy requires a witness.",
        scheduled().edit(|cosigned: &mut Cosigned, _| cosigned.checkpoint = spoiled(&cosigned.checkpoint))
            .finish().policy("require.unique = 'proven'");
    "false-tile": Failed(FileAltered), "One bit of the tile of leaf hashes is wrong.",
        scheduled().finish().edit("ledger/tile/0/", |bytes| bytes[100] ^= 1);
    "false-full-tile": Failed(FileAltered), "One bit of a full tile is wrong, which only the tile above it shows.",
        two_bundles().finish().edit("ledger/tile/0/000", |bytes| bytes[4_000] ^= 1);
    "false-entry": Failed(RecordAltered), "An entrant's display name was changed in the bundle, and not in the tree.",
        scheduled().finish().replace("ledger/tile/entries/", r#""name":"bob""#, r#""name":"Bob""#);
    "false-root": Failed(FileAltered), "The log's key signed a checkpoint whose root is not that of the tiles.",
        scheduled().finish().edit("ledger/checkpoint", |bytes| {
            let mut checkpoint = SignedCheckpoint::parse(bytes).unwrap().checkpoint;
            checkpoint.root.0[0] ^= 1;
            *bytes = checkpoint.sign(&key("log")).to_string().into();
        });
    "false-object": Failed(FileAltered), "A body was replaced by one of the same length that gives the same answer.",
        scheduled().finish().file(&object_path(RELEASE), compress(RELEASE.replace(",41", ",40").as_bytes()).unwrap());
    "false-manifest-root": Failed(ManifestWrong), "The manifest lists the right submissions under another root.",
        scheduled().edit(|manifest: &mut Manifest, _| manifest.root.0[0] ^= 1);
    "false-beacon": Failed(BeaconInvalid), "The opening's beacon is a point on the curve, and not the round's signature.",
        // The top bits of a compressed point are flags, and this one negates it.
        scheduled().edit(|opening: &mut Opening, _| opening.beacon.as_mut().unwrap().0[0] ^= 0x20);
    "false-ciphertext": Failed(OpeningWrong), "A forecast is opened as it was committed, and its ciphertext holds another.",
        two_faced().edit(|opening: &mut Opening, _| opening.forecasts[0].secret = Some(secret(guess(44.0))));
    "false-ots-path": Note(StampSetAside), "The timestamp names the right digest and block, and its path does not join them.",
        false_path();
    "false-ots-digest": Failed(StampMismatch), "A sound timestamp of one checkpoint is logged as that of another.",
        scheduled().edit(|stamp: &mut Stamp, _| stamp.size -= 1);
    "false-own-header": Unreadable, "The last header in the auditor's own file does not meet its target.",
        false_own_header();
    "false-loss": Failed(LossWrong), "One published loss is off by one in its last decimal.",
        scheduled().edit(|scores: &mut Scores, _| scores.rows[0].loss = number(scores.rows[0].loss.get() + 1e-6));
    "false-skill": Failed(SkillWrong), "One published skill is too high.",
        scheduled().edit(|scores: &mut Scores, _| scores.rows[0].skill = Some(number(0.999)));
    "false-board": Failed(BoardWrong), "The first two names on the board have changed places.",
        scheduled().edit(|board: &mut Standings, _| {
            let [first, second, ..] = &mut board.rows[..] else { panic!() };
            std::mem::swap(&mut first.entrant, &mut second.entrant);
        });
};

/// The checkpoint with one bit flipped in its last signature, whose key id stays right.
pub(super) fn spoiled(checkpoint: &SignedCheckpoint) -> SignedCheckpoint {
    let text = checkpoint.to_string();
    let (start, payload) = text.trim_end().rsplit_once(' ').unwrap();
    let mut payload: Bytes = payload.parse().unwrap();
    payload.0[50] ^= 1;
    format!("{start} {payload}\n").parse().unwrap()
}

/// A proof of `digest` that takes the steps in `detour`, and then goes the way of `proof`.
pub(super) fn with_detour(digest: &[u8], detour: &[Item], proof: &Proof) -> Vec<u8> {
    let paths = proof.paths().iter().map(|path| [detour, path].concat()).collect();
    Proof::from_paths(Algorithm::Sha256, digest, paths).unwrap().to_bytes()
}

fn false_path() -> Scenario {
    scheduled().skip(&[Anchor]).through(Cosign).log_stamp(|scenario, digest| {
        with_detour(&digest.0, &[Item::Reverse], &scenario.timestamp(digest))
    })
}

fn false_own_header() -> Vector {
    scheduled().finish().edit("headers.csv", |bytes| {
        let text = String::from_utf8(bytes.clone()).unwrap();
        let (start, last) = text.trim_end().rsplit_once(',').unwrap();
        let mut header: crate::anchor::Header = last.parse().unwrap();
        while header.meets_target() {
            header.0[79] += 1;
        }
        *bytes = format!("{start},{header}\n").into();
    })
}
