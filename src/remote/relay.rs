//! Fetching drand's beacons.

use std::time::Duration;

use serde::Deserialize;

use crate::{
    net::{Http, Request},
    seal::timelock::{Beacon, BeaconError, Chain},
};

/// None of them is trusted: every beacon is verified.
pub(crate) const DEFAULT_RELAYS: [&str; 4] = [
    "https://api.drand.sh",
    "https://api2.drand.sh",
    "https://api3.drand.sh",
    "https://drand.cloudflare.com",
];

impl Chain {
    /// Asks each relay in turn until one gives the beacon.
    pub(crate) fn fetch(
        &self,
        http: &dyn Http,
        relays: &[String],
        round: u64,
    ) -> Result<Beacon, BeaconError> {
        #[derive(Deserialize)]
        struct Reply {
            signature: String,
        }
        let (mut causes, mut early) = (Vec::new(), 0);
        for relay in relays {
            let url = format!("{}/{}/public/{round}", relay.trim_end_matches('/'), self.hash());
            let request = Request { timeout: Duration::from_secs(10), ..Request::get(url, 16_384) };
            let cause = match http.send(&request) {
                Ok(reply) if reply.status == 200 => {
                    let reply = serde_json::from_slice::<Reply>(&reply.body).ok();
                    let signature = reply.and_then(|reply| hex::decode(reply.signature).ok());
                    match self.verify(round, &signature.unwrap_or_default()) {
                        Ok(beacon) => return Ok(beacon),
                        Err(error) => error.to_string(),
                    }
                }
                Ok(reply) => {
                    early += usize::from(matches!(reply.status, 404 | 425));
                    format!("status {}", reply.status)
                }
                Err(error) => error.to_string(),
            };
            causes.push(format!("{relay}: {cause}"));
        }
        match relays.len() {
            0 => causes.push("none is named".to_owned()),
            all if all == early => return Err(BeaconError::NotYet(round)),
            _ => {}
        }
        Err(BeaconError::Unavailable { round, causes })
    }
}
