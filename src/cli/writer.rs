//! What every writing command shares: the ledger, its key, and the outside services.

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    bitcoin::{AuthorityArgs, CalendarArgs, ChainArgs},
    print::{self, JsonArg},
};
use crate::{
    clock::{Clock, ProcessClock},
    log::SecretKey,
    maintainer::{clock_check::Caller, one_step},
    model::{Verdict, text::printable},
    net::Network,
    writer::{Config, Ledger, Progress, Services, WriteError},
};

#[derive(clap::Args)]
pub(super) struct WriterArgs {
    /// The ledger's folder
    pub(super) dir: PathBuf,
    /// The file with the ledger's secret key
    #[arg(long, value_name = "FILE", env = "FORESEAL_KEY")]
    pub(super) key: PathBuf,
    #[command(flatten)]
    pub(super) config: ConfigArg,
    /// Go on although drand and the calendars do not confirm this machine's clock
    #[arg(long)]
    pub(super) trust_clock: bool,
    #[command(flatten)]
    pub(super) output: JsonArg,
}

#[derive(clap::Args)]
pub(super) struct ConfigArg {
    /// Calendars, authorities, relays, witnesses and where to publish, in TOML [default: the public services]
    #[arg(long, value_name = "FILE", env = "FORESEAL_CONFIG")]
    config: Option<PathBuf>,
}

/// The flags of a command that stamps, which add to its settings file.
#[derive(clap::Args)]
pub(super) struct StampArgs {
    #[command(flatten)]
    pub(super) calendars: CalendarArgs,
    #[command(flatten)]
    authorities: AuthorityArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

impl WriterArgs {
    /// Opens the ledger, takes one step and commits it. A step that fails leaves nothing behind.
    pub(super) fn write(
        &self,
        stamping: Option<&StampArgs>,
        step: impl FnOnce(&mut Ledger, Services) -> Result<Progress, WriteError>,
    ) -> Result<ExitCode> {
        let config = self.settings(stamping)?;
        let services = Services { config: &config, http: &Network::default() };
        let ledger = Ledger::open(&self.dir, SecretKey::read(&self.key)?, clock()?)?;
        let caller = if stamping.is_some() { Caller::Stamping } else { Caller::Quiet };
        tell(&one_step::write(ledger, services, caller, step)?, self.output)
    }

    pub(super) fn settings(&self, stamping: Option<&StampArgs>) -> Result<Config, WriteError> {
        Ok(Config { trust_clock: self.trust_clock, ..self.config.read(stamping)? })
    }
}

impl ConfigArg {
    pub(super) fn read(&self, stamping: Option<&StampArgs>) -> Result<Config, WriteError> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        if let Some(flags) = stamping {
            flags.calendars.apply(&mut config.calendars);
            flags.authorities.apply(&mut config);
            flags.chain.apply(&mut config.bitcoin);
        }
        Ok(config)
    }
}

pub(super) fn clock() -> Result<Arc<dyn Clock + Send>> {
    Ok(Arc::new(ProcessClock::new()?))
}

/// Prints what a step did, and gives its exit status.
pub(super) fn tell(progress: &Progress, output: JsonArg) -> Result<ExitCode> {
    tell_as(progress, output.json.then(|| progress_json(progress)))
}

/// The same, for a command that has more to say in its JSON.
pub(super) fn tell_as(progress: &Progress, json: Option<Value>) -> Result<ExitCode> {
    if let Some(json) = json {
        print::json(&json)?;
        return Ok(exit_status(progress));
    }
    print_lines(progress)?;
    if progress.is_empty() {
        print::note("nothing to do");
    }
    Ok(exit_status(progress))
}

pub(super) fn progress_json(progress: &Progress) -> Value {
    let Progress { done, routine, waiting, skipped, problems } = progress;
    json!({ "done": done, "routine": routine, "waiting": waiting, "skipped": skipped, "problems": problems })
}

pub(super) fn print_lines(progress: &Progress) -> Result<()> {
    let Progress { done, routine, waiting, skipped, problems } = progress;
    routine.iter().chain(done).try_for_each(|line| print::result(printable(line)))?;
    waiting.iter().for_each(|line| print::note(format!("waiting: {}", printable(line))));
    skipped.iter().for_each(|line| print::note(format!("skipped: {}", printable(line))));
    problems.iter().for_each(|line| print::note(format!("problem: {}", printable(line))));
    Ok(())
}

/// Exit status 3 says that some of the work is left for a later run.
pub(super) fn exit_status(progress: &Progress) -> ExitCode {
    match progress.problems.is_empty() {
        true => ExitCode::SUCCESS,
        false => Verdict::Incomplete.exit_status().into(),
    }
}
