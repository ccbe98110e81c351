//! RFC 3161 tokens, in a ledger and in a proof file.

use der::{Encode, asn1::Uint, oid::db::rfc5280::ID_KP_CODE_SIGNING};
use serde_json::json;

use super::{
    Recipe,
    Shows::*,
    forge::*,
    proofs::{forecast, item, own},
    scenario::{Step::*, *},
    vector::Vector,
};
use crate::{
    Code::*,
    anchor::token::asn1::Query,
    log::merkle,
    model::{Bytes, Hash},
    proof::Batch,
    record::{Token, canonical},
    rehearsal::authority::Authority,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "token-at-the-lock": Attested(TokenTime), "A lock has a token, and its stamp has not reached Bitcoin.",
        trusted(locked().stamp().finish());
    "token-and-bitcoin": Proven, "Bitcoin proves what a token had attested.",
        trusted(scheduled().with_authority().finish());
    "token-and-late-bitcoin": Attested(TokenTime), "The block is after the release, and the token before it.",
        trusted(logging(honest).at("2026-01-09T13:00Z").take(Anchor).finish());
    "token-after-the-release": Unproven(StampAfterRelease), "The only token is later than the release.",
        trusted(locked().through(Resolve).stamp().finish());
    "token-of-other-bytes": Failed(StampMismatch), "The logged token has another digest than the checkpoint.",
        trusted(logging(other_digest).finish());
    "token-false-signature": Unproven(TokenInvalid), "One bit of the token's signature is wrong, which accuses no operator.",
        trusted(logging(false_signature).finish());
    "token-damaged": Unproven(TokenInvalid), "The logged token is no RFC 3161 reply.",
        trusted(logging(|_| b"<html>".to_vec()).finish());
    "token-backdated": Unproven(TokenInvalid), "The token is dated a day before the records that it covers.",
        trusted(logging(|digest| issue(&authority(), digest, "2026-01-06T14:01Z")).finish());
    "token-unknown-root": Unproven(TokenUntrusted), "The auditor does not trust the authority's root.",
        locked().log_token(honest).finish();
    "token-without-key-usage": Unproven(TokenCertificate), "The signer's certificate is for signing code.",
        trusted(logging(code_signing).finish());
    "token-out-of-date": Unproven(TokenCertificate), "The signer's certificate ran out before the token's time.",
        trusted(logging(expired).finish());
    "token-expired-since": Attested(TokenTime), "The signer's certificate was valid then, and has run out by the audit.",
        trusted(logging(|digest| issue(&until("2026-02-01"), digest, LOCKED)).finish());
    "token-set-aside-beside-bitcoin": Note(TokenSetAside), "A token that does not count takes nothing from a proven time.",
        scheduled().with_authority().finish();
    "token-of-a-later-size": Failed(RecordRefused), "A token names a size that the log had not reached.",
        trusted(locked().edit(|token: &mut Token, _| token.size += 9).stamp().finish());

    "proof-token": Attested(TokenTime), "A forecast is sealed ten minutes before its release, and has a token.",
        sealed_at_the_last_minute();
    "proof-token-at-the-lock": Attested(TokenTime), "A season's forecast has a token over its manifest.",
        trusted(forecast(locked().stamp()));
    "proof-token-of-other-bytes": Failed(StampMismatch), "The token has another digest than the checkpoint.",
        carrying(other_digest);
    "proof-token-false-signature": Failed(TokenInvalid), "One bit of the token's signature is wrong.",
        carrying(false_signature);
    "proof-token-false-time": Failed(TokenInvalid), "The token's time was changed after it was signed.",
        carrying(false_time);
    "proof-token-unknown-root": Unproven(TokenUntrusted), "The token's signer has the trusted root's name, and not its key.",
        carrying(|digest| issue(&Authority::new(Hash::default()), digest, LOCKED));
    "proof-token-without-key-usage": Unproven(TokenCertificate), "The signer's certificate is for signing code.",
        carrying(code_signing);
    "proof-token-out-of-date": Unproven(TokenCertificate), "The signer's certificate ran out before the token's time.",
        carrying(expired);
    "proof-token-false-consistency": Failed(RecordAltered), "The checkpoint is not shown to extend the one with the token.",
        sealed_at_the_last_minute().forge(|proof| proof["attested"]["path"][0] = json!(Hash::default()));
    "proof-token-own": Attested(TokenTime), "An entrant has a token for a batch of her own submissions.",
        own_batch();
    "proof-token-own-outside-the-batch": Failed(RecordAltered), "The submission is not in the batch that has the token.",
        own_batch().forge(|proof| proof["batch"]["index"] = json!(1));
};

const LOCKED: &str = "2026-01-07T14:01Z";

/// Makes the reply for a digest.
type Make = fn(Hash) -> Vec<u8>;

impl Scenario {
    fn log_token(self, make: Make) -> Self {
        let checkpoint = self.checkpoint().checkpoint;
        let bytes = make(Hash::of(checkpoint.text().as_bytes()));
        self.log(|scenario| Token {
            size: checkpoint.size,
            token: scenario.ledger.put(&bytes).unwrap(),
        })
    }
}

/// No Bitcoin and no witness will give its lock a time.
fn locked() -> Scenario {
    scheduled().with_authority().skip(&[Cosign, Anchor, CosignResult]).through(Lock)
}

fn logging(make: Make) -> Scenario {
    locked().log_token(make)
}

pub(super) fn trusted(vector: Vector) -> Vector {
    vector
        .policy("authorities.roots = ['authority.pem']")
        .file("authority.pem", authority().root_pem())
}

fn sealed_at_the_last_minute() -> Vector {
    let sealed = bare().with_authority().at("2026-01-09T13:50Z");
    trusted(item(sealed.forecast("0.8").stamp()))
}

/// That proof, with another token in place of its own.
fn carrying(make: Make) -> Vector {
    sealed_at_the_last_minute().forge(|proof| {
        let token = &mut proof["attested"]["tokens"][0];
        let bytes: Bytes = token.as_str().unwrap().parse().unwrap();
        let digest = crate::anchor::token::Token::parse(&bytes.0).unwrap().digest().to_vec();
        *token = json!(Bytes(make(Hash(digest.try_into().unwrap()))));
    })
}

fn own_batch() -> Vector {
    trusted(own(scheduled().through(Ask))).forge(|proof| {
        let submission: crate::record::Submission =
            serde_json::from_value(proof["submission"].clone()).unwrap();
        let leaves = [merkle::leaf(&canonical::encode(&submission)), Hash::default()];
        let root = merkle::root(&leaves);
        let tokens = vec![Bytes(issue(&authority(), Hash::of(&Batch::text(2, &root)), LOCKED))];
        proof["batch"] = json!(Batch { size: 2, root, index: 0, path: vec![leaves[1]], tokens });
        proof["timestamp"] = json!(null);
    })
}

fn authority() -> Authority {
    bare().world.authority.clone()
}

fn until(end: &str) -> Authority {
    Authority { until: time(end), ..authority() }
}

fn issue(authority: &Authority, digest: Hash, at: &str) -> Vec<u8> {
    let query = Query::new(&digest, Uint::new(&[7]).unwrap()).unwrap();
    authority.respond(&query.to_der().unwrap(), time(at)).body
}

fn honest(digest: Hash) -> Vec<u8> {
    issue(&authority(), digest, LOCKED)
}

fn other_digest(_: Hash) -> Vec<u8> {
    honest(Hash::default())
}

fn false_signature(digest: Hash) -> Vec<u8> {
    let mut reply = honest(digest);
    *reply.last_mut().unwrap() ^= 1;
    reply
}

fn false_time(digest: Hash) -> Vec<u8> {
    let mut reply = honest(digest);
    let start = memchr::memmem::find(&reply, b"20260107").unwrap();
    reply[start + 7] = b'6';
    reply
}

fn code_signing(digest: Hash) -> Vec<u8> {
    issue(&Authority { purpose: ID_KP_CODE_SIGNING, ..authority() }, digest, LOCKED)
}

fn expired(digest: Hash) -> Vec<u8> {
    issue(&until("2026-01-01"), digest, LOCKED)
}
