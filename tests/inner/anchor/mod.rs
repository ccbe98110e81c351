//! Timestamps, headers and timelocks: against real data, forgeries and other implementations.

mod headers;
mod proofs;
mod services;
mod timelock;
mod tokens;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use super::support::{data, reply, serve};
use crate::{
    anchor::{
        ChainSettings, Header, Network, Proof,
        wire::{Algorithm, Attestation, Item},
    },
    model::{Hash, Time},
    rehearsal::chain::Bitcoin,
};

/// 2025-01-01.
pub(crate) const START: i64 = 1_735_689_600;

/// A calendar, an Esplora server and a node on one loopback port, with a clock that is set by hand.
pub(crate) struct Services {
    pub(crate) url: String,
    pub(crate) bitcoin: Arc<Bitcoin>,
    clock: Arc<AtomicI64>,
}

impl Services {
    pub(crate) fn start() -> Self {
        let (cell, clock) = (Arc::new(std::sync::OnceLock::new()), Arc::new(AtomicI64::new(START)));
        let (served, now) = (cell.clone(), clock.clone());
        let url = serve(move |seen, stream| {
            let bitcoin: &Arc<Bitcoin> = served.wait();
            let body = Some(&seen.body[..]).filter(|body| !body.is_empty());
            let now = Time::from_unix(now.load(Ordering::SeqCst));
            let answer = bitcoin.respond(&seen.path, body, now).unwrap();
            reply(stream, answer.status, &[], &answer.body);
        });
        let bitcoin = cell.get_or_init(|| Arc::new(Bitcoin::new(Hash::of(url.as_bytes()), &url)));
        Self { bitcoin: bitcoin.clone(), url, clock }
    }

    pub(crate) fn set(&self, now: i64) {
        self.clock.store(now, Ordering::SeqCst);
        self.bitcoin.advance(Time::from_unix(now));
    }
}

pub(crate) fn expected() -> Vec<BTreeMap<String, String>> {
    let rows = table("ots/expected.csv");
    assert!(rows.len() >= 24);
    rows
}

fn table(path: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(data(path)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn bytes(path: &str) -> Vec<u8> {
    std::fs::read(data(path)).unwrap()
}

fn regtest() -> ChainSettings {
    ChainSettings { network: Network::Regtest, ..ChainSettings::default() }
}

fn as_csv(first: u32, headers: &[Header]) -> String {
    headers.iter().zip(first..).map(|(header, height)| format!("{height},{header}\n")).collect()
}

/// A proof whose digest is itself the Merkle root of `header`.
fn proof_of(header: &Header, height: u32) -> Proof {
    let path = vec![Item::Attest(Attestation::bitcoin(height))];
    Proof::from_paths(Algorithm::Sha256, &header.0[36..68], vec![path]).unwrap()
}
