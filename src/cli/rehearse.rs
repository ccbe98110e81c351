//! `rehearse`: a simulated season, or simulated services to run one by hand.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::json;

use super::{
    print::{self, JsonArg},
    serve::listener,
};
use crate::{
    maintainer::setup::Kind,
    model::Time,
    net::listen,
    rehearsal::{self, Plan, START, World},
    store::disk,
};

/// Run a whole simulated season through the same code as a real one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  foreseal rehearse demo --questions 9 --entrants 4 --seed 1
  foreseal verify demo/ledger --policy demo/policy.toml --board")]
pub(super) struct Rehearse {
    /// A new or empty folder, for the ledger, its policy and the maintainer's files
    dir: PathBuf,
    /// How many questions
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..=200_000))]
    questions: u32,
    /// How many entrants
    #[arg(long, value_name = "M", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    entrants: u32,
    /// Fixes the keys, forecasts and answers; ciphertexts and stamps differ on each run
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// The kind of season
    #[arg(long, value_enum, default_value_t)]
    preset: Kind,
    /// An open season: signed plaintext, with no timelock
    #[arg(long)]
    open: bool,
    /// For benchmarks: number questions only, each answered once by everybody
    #[arg(long, conflicts_with = "preset")]
    uniform: bool,
    /// Run no season, but serve a calendar, a chain, a time-stamp authority, a beacon and sources, to practise against
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "127.0.0.1:8090")]
    services: Option<SocketAddr>,
    #[command(flatten)]
    output: JsonArg,
}

impl Rehearse {
    pub(super) fn run(self) -> Result<ExitCode> {
        if let Some(address) = self.services {
            return self.serve(address);
        }
        let plan = Plan {
            kind: self.preset,
            questions: self.questions as usize,
            entrants: self.entrants as usize,
            seed: self.seed,
            open: self.open,
            uniform: self.uniform,
        };
        rehearsal::rehearse(&self.dir, &plan, &mut |_, _, _, _| 1)?;
        let [ledger, policy] =
            ["ledger", "policy.toml"].map(|name| self.dir.join(name).display().to_string());
        self.output.print(json!({ "ledger": ledger, "policy": policy }), format!(
            "a simulated season is in {ledger}; audit it with:\n  foreseal verify {ledger} --policy {policy} --board"
        ))?;
        Ok(ExitCode::SUCCESS)
    }

    /// The services take their time from the file `clock`, which commands share through FORESEAL_CLOCK.
    fn serve(self, address: SocketAddr) -> Result<ExitCode> {
        let listener = listener(address, self.output)?;
        let (base, clock) = (format!("http://{}", listener.local_addr()?), self.dir.join("clock"));
        let world = World::new(self.seed, &base, self.dir.join("witness"));
        // In full, so that a copy of the policy in another folder finds it too.
        let root = std::path::absolute(self.dir.join("authority.pem"))?;
        let root = toml::Value::from(root.to_string_lossy().as_ref());
        let trusted = format!("authorities.roots = [{root}]\n");
        let files = [
            ("foreseal.toml", world.authority_setting() + &world.config()),
            ("policy.toml", world.policy(&trusted, &format!("esplora = [\"{base}/bitcoin\"]"))),
            ("authority.pem", world.authority.root_pem()),
            ("drand.toml", world.drand_table()),
            ("url", format!("{base}\n")),
            ("clock", format!("{}\n", Time::from_unix(START))),
        ];
        files
            .iter()
            .try_for_each(|(name, text)| disk::write(&self.dir.join(name), text.as_bytes()))?;
        print::note(format!(
            "export FORESEAL_CONFIG={0}/foreseal.toml FORESEAL_CLOCK={0}/clock",
            self.dir.display()
        ));
        listen::simple(listener, 1 << 20, move |path, body| {
            if let Ok(now) = std::fs::read_to_string(&clock).unwrap_or_default().trim().parse() {
                world.set(now);
            }
            world.respond(path, body)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
