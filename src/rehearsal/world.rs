//! The simulated outside: a clock, a calendar with its chain, a time-stamp authority, a beacon, a
//! witness, and sources that revise themselves. What a source says is a function of the seed and
//! the time alone.

use std::{
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{START, authority::Authority, beacon::Drand, chain::Bitcoin, secret};
use crate::{
    clock::Clock,
    log::{SecretKey, Verifier},
    model::{
        Date, Distribution, Time,
        number::round,
        time::{DAY, HOUR},
    },
    net::{Http, HttpError, Request, Response},
    observer::witness::Witness,
    score::crps::quantile,
};

/// A name that can never resolve. In a rehearsal no request leaves the process.
pub(crate) const BASE: &str = "http://rehearsal.invalid";
pub(super) const GROUPS: [&str; 3] = ["young", "middle", "old"];
pub(super) const PAGES: [&str; 7] = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Oak"];
/// Markets listed each week.
pub(super) const MARKETS: usize = 50;
/// Friday 14:00, from Monday 09:00.
const RELEASE: i64 = 4 * DAY + 5 * HOUR;

pub(crate) struct World {
    pub(super) seed: u64,
    pub(super) drand: Drand,
    pub(crate) bitcoin: Bitcoin,
    pub(crate) authority: Authority,
    base: String,
    witness: Witness,
    weather: Mutex<Weather>,
}

/// What can change, and what a test can make go wrong.
#[derive(Default)]
pub(crate) struct Weather {
    now: Time,
    /// The services that answer 503: `bitcoin`, `authority`, `drand`, `witness`, `source`.
    pub(crate) down: Vec<&'static str>,
    /// How many seconds the sources lag.
    pub(crate) lag: i64,
}

impl World {
    pub(crate) fn new(seed: u64, base: &str, witness_folder: PathBuf) -> Self {
        let log = Verifier::log(
            "rehearsal.invalid/simulated-season",
            SecretKey::from_seed(secret(seed, "log")).public(),
        );
        let (name, key) =
            ("rehearsal.invalid/witness".into(), SecretKey::from_seed(secret(seed, "witness")));
        Self {
            seed,
            drand: Drand::new(secret(seed, "drand")),
            bitcoin: Bitcoin::new(secret(seed, "bitcoin"), &format!("{base}/bitcoin")),
            authority: Authority::new(secret(seed, "authority")),
            base: base.into(),
            witness: Witness { name, key, logs: vec![log], folder: witness_folder.into() },
            weather: Mutex::new(Weather { now: Time::from_unix(START), ..Weather::default() }),
        }
    }

    pub(crate) fn weather(&self) -> MutexGuard<'_, Weather> {
        self.weather.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn set(&self, now: Time) {
        self.weather().now = now;
    }

    pub(crate) fn respond(&self, path: &str, body: Option<&[u8]>) -> Response {
        let (service, rest) = path
            .trim_start_matches('/')
            .split_once('/')
            .unwrap_or((path.trim_start_matches('/'), ""));
        let (now, rest) = (self.now(), format!("/{rest}"));
        let (down, lag) = {
            let weather = self.weather();
            (weather.down.contains(&service), weather.lag)
        };
        let response = match service {
            _ if down => Some(Response::new(503, "down")),
            "bitcoin" => self.bitcoin.respond(&rest, body, now).map(|reply| dated(reply, now)),
            "authority" => body.map(|body| self.authority.respond(body, now)),
            "drand" => self.drand.respond(&rest, now),
            "witness" => body.map(|body| self.witness.add_checkpoint(body, now)),
            "source" => self.page(&rest[1..], now.plus(-lag)).map(|page| Response::new(200, page)),
            _ => None,
        };
        response.unwrap_or_else(|| Response::new(404, "not found"))
    }

    /// The settings that point a writer at these services. The witness knows one log only.
    pub(crate) fn config(&self) -> String {
        let (base, key) = (&self.base, self.witness.verifier());
        let witness = if base == BASE {
            format!("\n[[witness]]\nurl = \"{base}/witness\"\nkey = \"{key}\"\n")
        } else {
            String::new()
        };
        format!(
            "# Simulated services.\nrelays = [\"{base}/drand\"]\n\n[calendars]\nurls = [\"{base}/bitcoin\"]\n\n\
             [bitcoin]\nnetwork = \"regtest\"\nesplora = [\"{base}/bitcoin\"]\n{witness}"
        )
    }

    /// The line that has a writer ask the authority too. It goes before the other settings.
    pub(crate) fn authority_setting(&self) -> String {
        format!("authorities = [\"{}/authority\"]\n", self.base)
    }

    /// A policy that trusts these services, with `top` and `bitcoin` as further lines.
    pub(crate) fn policy(&self, top: &str, bitcoin: &str) -> String {
        let drand = self.drand_table();
        format!(
            "# Trusts simulated services. Never use it on a real season.\n{top}\n\
             [bitcoin]\nnetwork = \"regtest\"\n{bitcoin}\n\n{drand}"
        )
    }

    /// For the policy of a ledger that the witness knows.
    pub(crate) fn witness_table(&self) -> String {
        format!("\n[witnesses]\nkeys = [\"{}\"]\n", self.witness.verifier())
    }

    pub(crate) fn drand_table(&self) -> String {
        format!("[drand]\n{}", toml::to_string(&self.drand.chain()).unwrap_or_default())
    }

    pub(super) fn headers_csv(&self) -> String {
        self.bitcoin.advance(self.now());
        self.bitcoin.headers_csv()
    }

    /// A uniform draw from 0 to 1 that `name` fixes.
    pub(super) fn chance(&self, name: &str) -> f64 {
        let [a, b, c, d, ..] = self.secret(name).0;
        (f64::from(u32::from_be_bytes([a, b, c, d])) + 0.5) / 4_294_967_296.0
    }

    pub(super) fn noise(&self, name: &str) -> f64 {
        quantile(&Distribution::normal(0.0, 1.0), self.chance(name))
    }

    /// The first release of one part of a series: a slow wave, and noise.
    pub(super) fn value(&self, series: &str, part: &str, week: i64) -> f64 {
        let name = format!("{series} {part}");
        let wave = 3.0 * libm::sin(week as f64 / 3.0 + 6.0 * self.chance(&format!("phase {name}")));
        round(40.0 + 10.0 * self.chance(&name) + wave + self.noise(&format!("{name} {week}")), 1)
    }

    /// The true chance of a week's event, and whether it happens.
    pub(super) fn event(&self, week: usize, slot: usize) -> (f64, bool) {
        let chance = 0.15 + 0.7 * self.chance(&format!("odds {week} {slot}"));
        (chance, self.chance(&format!("event {week} {slot}")) < chance)
    }

    fn page(&self, name: &str, now: Time) -> Option<String> {
        let since = now.unix() - START;
        let parts: &[&str] = match name.split('-').next()? {
            "markets" => return Some(self.markets(since)),
            "approval" => &["all"],
            "groups" => &GROUPS,
            "pages" => &PAGES,
            _ => return None,
        };
        let (newest, mut page) =
            ((since - RELEASE).div_euclid(7 * DAY), String::from("date,part,value\n"));
        for week in newest - 7..=newest {
            // Two days after its release, each figure is revised.
            let revised = since >= week * 7 * DAY + RELEASE + 2 * DAY;
            for part in parts {
                let change = if revised {
                    0.8 * self.noise(&format!("revision {name} {part} {week}"))
                } else {
                    0.0
                };
                page += &format!(
                    "{},{part},{:.1}\n",
                    friday(week),
                    self.value(name, part, week) + change
                );
            }
        }
        Some(page)
    }

    /// This week's markets and the last's. Each closes on its Friday.
    fn markets(&self, since: i64) -> String {
        let this = since.div_euclid(7 * DAY).max(0) as usize;
        let market = |(week, slot): (usize, usize)| {
            let ((chance, happens), closed) =
                (self.event(week, slot), since >= week as i64 * 7 * DAY + RELEASE);
            let drift = 0.05 * self.noise(&format!("price {week} {slot} {}", since / DAY));
            let price = if closed {
                f64::from(u8::from(happens))
            } else {
                round((chance + drift).clamp(0.06, 0.94), 2)
            };
            serde_json::json!({ "id": format!("m{}-{}", week + 1, slot + 1), "price": price, "closed": closed })
        };
        let listed = (this.saturating_sub(1)..=this)
            .flat_map(|week| (0..MARKETS).map(move |slot| (week, slot)));
        listed.map(market).collect::<serde_json::Value>().to_string()
    }
}

/// A writer holds its clock against the calendar's, which must then be the simulated one.
fn dated(mut reply: Response, now: Time) -> Response {
    reply.headers.push(("date".into(), now.utc().format("%a, %d %b %Y %T GMT").to_string()));
    reply
}

/// The Friday of a week of the season, which may be before its start.
pub(super) fn friday(week: i64) -> Date {
    Time::from_unix(START).date().plus(7 * week + 4)
}

impl Clock for World {
    fn now(&self) -> Time {
        self.weather().now
    }
}

impl Http for World {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        let path = request
            .url
            .strip_prefix(&self.base)
            .ok_or_else(|| HttpError::Unreachable("it is not part of the rehearsal".into()))?;
        Ok(self.respond(path, request.body.as_deref()))
    }

    fn pause(&self, _: std::time::Duration) {}
}
