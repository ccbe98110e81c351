//! A drand chain and its relay. The key follows from the seed, so it keeps no secret.

use blstrs::{G2Projective, Scalar};
use group::Group;
use serde_json::json;

use crate::{
    model::{Hash, Time},
    net::Response,
    seal::timelock::{Chain, round_point},
};

/// The start of the year 2000.
const GENESIS: i64 = 946_684_800;

pub(crate) struct Drand {
    secret: Scalar,
    chain: Chain,
}

impl Drand {
    pub(crate) fn new(seed: Hash) -> Self {
        let derive = |purpose: &[u8]| Hash::tagged("foreseal/rehearsal/drand", &[&seed.0, purpose]);
        let secret = Scalar::from_be_bytes_mod_order(&derive(b"key").0);
        let key = (G2Projective::generator() * secret).into();
        Self { secret, chain: Chain::simulated(key, Time::from_unix(GENESIS), derive(b"group")) }
    }

    pub(crate) fn chain(&self) -> Chain {
        self.chain.clone()
    }

    /// A round's signature, whether it is due or not.
    pub(crate) fn signature(&self, round: u64) -> Vec<u8> {
        (round_point(round) * self.secret).to_compressed().to_vec()
    }

    /// Answers `/<chain hash>/public/<round>`, and gives `None` for a path that is not this relay's.
    pub(crate) fn respond(&self, path: &str, now: Time) -> Option<Response> {
        let newest = self.chain.round_at(now.plus(1)) - 1;
        let round = match path.strip_prefix(&format!("/{}/public/", self.chain.hash()))? {
            "latest" => newest,
            number => number.parse().ok()?,
        };
        if !(1..=newest).contains(&round) {
            return Some(Response::new(404, "no such round yet"));
        }
        let signature = self.signature(round);
        let (randomness, signature) = (Hash::of(&signature), hex::encode(signature));
        let body = json!({ "round": round, "randomness": randomness, "signature": signature });
        Some(Response::new(200, body.to_string()))
    }
}
