//! A timestamp in a block that obeys the rules of mainnet, at the least difficulty that it ever
//! had. A test chain cannot show what a supplied header is worth, since it is worth nothing there.

use super::{
    Recipe,
    Shows::*,
    proofs::forecast,
    scenario::{Step::*, *},
    trust::straight_to_block,
    vector::Vector,
};
use crate::{
    Code::*,
    anchor::{Header, Run},
    model::Hash,
    record::Stamp,
};

/// These took some 2^32 hashes to find. They fit only the checkpoint that `stamped` makes.
const TIME: u32 = 1_767_798_000;
const NONCE: u32 = 870_771_848;

const LOW_FLOOR: &str = "bitcoin.min_work_bits = 32";
/// Bitcoin's real block 1.
const RIVAL: &str = "010000006fe28c0ab6f1b372c1a6a246ae63f74f931e8365e15a089c68d6190000000000\
                     982051fd1e4ba744bbbe680e1fee14677ba1a3c3540bf7b1cdb606e857233e0e\
                     61bc6649ffff001d01e36299";

pub(super) const RECIPES: &[Recipe] = recipes! {
    "header-supplied": Attested(HeaderAttested), "The ledger's own header has as much work as the policy asks for.",
        on_mainnet(stamped(NONCE).finish());
    "header-below-floor": Unproven(HeaderLowWork), "The ledger's own header is valid, and has less work than the default floor.",
        stamped(NONCE).finish().without("bitcoin");
    "header-stale": Unproven(HeaderStale), "The ledger's own header is well mined, and the auditor has another block at that height.",
        on_mainnet(stamped(NONCE).finish())
            .policy(&format!("{LOW_FLOOR}\nbitcoin.headers = 'headers.csv'"))
            .file("headers.csv", format!("height,header_hex\n1,{RIVAL}\n"));
    "false-header-work": Unproven(HeaderLowWork), "The ledger's own header states enough work, and its hash does not meet that target.",
        on_mainnet(stamped(NONCE ^ 1).finish());
    "proof-ledger-supplied-header": Attested(HeaderAttested), "The proof's own header has as much work as the policy asks for.",
        on_mainnet(forecast(stamped(NONCE)));
    "proof-ledger-false-header-work": Unproven(HeaderLowWork), "The proof's own header states enough work, and its hash does not meet that target.",
        on_mainnet(forecast(stamped(NONCE ^ 1)));
};

fn on_mainnet(vector: Vector) -> Vector {
    vector.without("bitcoin").policy(LOW_FLOOR)
}

/// An unsealed season draws nothing at random before its first stamp, so its checkpoint is the
/// same in every run.
fn stamped(nonce: u32) -> Scenario {
    let locked = unsealed().skip(&[Cosign, Anchor, CosignResult]).through(Lock);
    let checkpoint = locked.checkpoint().checkpoint;
    let digest = Hash::of(checkpoint.text().as_bytes());
    let mut header: Header = RIVAL.parse().unwrap();
    header.0[36..68].copy_from_slice(&digest.0);
    header.0[68..72].copy_from_slice(&TIME.to_le_bytes());
    header.0[76..].copy_from_slice(&nonce.to_le_bytes());
    assert_eq!(header.meets_target(), nonce == NONCE, "mine this header again: {header}");
    locked.at("2026-01-07T18:00Z").log(|scenario| Stamp {
        size: checkpoint.size,
        proof: scenario.ledger.put(&straight_to_block(digest, 1)).unwrap(),
        headers: vec![Run { height: 1, headers: vec![header] }],
    })
}
