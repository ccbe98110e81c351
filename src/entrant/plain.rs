//! The timestamps of a proof as the files that other programs verify.

use crate::{
    model::Bytes,
    proof::{Batch, Evidence, Timestamp},
    record::canonical,
};

type Named = (String, Vec<u8>);

/// Each stamped file with its `.ots`, for any OpenTimestamps client, or its `.tsr` files, for `openssl ts`.
pub(crate) fn files(evidence: &Evidence) -> Vec<Named> {
    let (anchored, attested) = match evidence {
        Evidence::Ledger(proof) => (
            proof.stamped.as_ref().map(|by| {
                with_ots("checkpoint.txt", proof.text_at(by.size, by.root), &by.timestamp)
            }),
            proof
                .attested
                .as_ref()
                .map(|by| with_tokens(proof.text_at(by.size, by.root), &by.tokens)),
        ),
        Evidence::Own(proof) => (
            proof.timestamp.as_ref().map(|timestamp| {
                with_ots("submission.json", canonical::encode(&proof.submission), timestamp)
            }),
            proof.batch.as_ref().map(|by| with_tokens(Batch::text(by.size, &by.root), &by.tokens)),
        ),
        Evidence::Ssa(proof) => (
            proof
                .timestamp
                .as_ref()
                .map(|by| with_ots("manifest.json", proof.manifest.0.clone(), by)),
            None,
        ),
        _ => (None, None),
    };
    anchored.into_iter().chain(attested).flatten().collect()
}

fn with_ots(name: &str, bytes: Vec<u8>, timestamp: &Timestamp) -> Vec<Named> {
    vec![(name.into(), bytes), (format!("{name}.ots"), timestamp.ots.0.clone())]
}

fn with_tokens(bytes: Vec<u8>, tokens: &[Bytes]) -> Vec<Named> {
    let named = |(number, token): (u32, &Bytes)| match number {
        1 => ("attested.txt.tsr".into(), token.0.clone()),
        _ => (format!("attested.txt.{number}.tsr"), token.0.clone()),
    };
    [("attested.txt".into(), bytes)].into_iter().chain((1..).zip(tokens).map(named)).collect()
}
