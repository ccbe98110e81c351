//! What every writing command shares: the ledger, its key, and the outside services.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::Result;

use super::{
    bitcoin::{CalendarArgs, ChainArgs},
    print,
};
use crate::{
    clock::{Clock, ProcessClock},
    log::SecretKey,
    maintainer::current,
    model::Verdict,
    net::Network,
    writer::{Config, Ledger, Progress, Services, WriteError, stamp},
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
}

#[derive(clap::Args)]
pub(super) struct ConfigArg {
    /// Calendars, relays, witnesses and where to publish, in TOML [default: the public services]
    #[arg(long, value_name = "FILE", env = "FORESEAL_CONFIG")]
    config: Option<PathBuf>,
}

/// The flags of a command that stamps, which add to its settings file.
#[derive(clap::Args)]
pub(super) struct StampArgs {
    #[command(flatten)]
    pub(super) calendars: CalendarArgs,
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
        let (config, http) = (self.config.read(stamping)?, Network::default());
        let services = Services { config: &config, http: &http };
        let mut ledger = Ledger::open(&self.dir, SecretKey::read(&self.key)?, clock()?)?;
        let warnings = current::check(&mut ledger, services)?.problems;
        warnings.iter().for_each(|warning| print::note(format!("warning: {warning}")));
        let progress = step(&mut ledger, services)?;
        ledger.save()?;
        tell(&progress)
    }
}

impl ConfigArg {
    pub(super) fn read(&self, stamping: Option<&StampArgs>) -> Result<Config> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        if let Some(flags) = stamping {
            flags.calendars.apply(&mut config.calendars);
            flags.chain.apply(&mut config.bitcoin);
        }
        Ok(config)
    }
}

pub(super) fn clock() -> Result<Arc<dyn Clock + Send>> {
    Ok(Arc::new(ProcessClock::new()?))
}

/// Prints what a step did. Exit status 3 says that some of it is left for a later run.
pub(super) fn tell(progress: &Progress) -> Result<ExitCode> {
    use crate::model::text::printable;
    progress.done.iter().try_for_each(|line| print::result(printable(line)))?;
    progress.waiting.iter().for_each(|line| print::note(format!("waiting: {}", printable(line))));
    progress.problems.iter().for_each(|line| print::note(format!("problem: {}", printable(line))));
    if progress.done.is_empty() && progress.waiting.is_empty() && progress.problems.is_empty() {
        print::note("nothing to do");
    }
    Ok(if progress.problems.is_empty() {
        ExitCode::SUCCESS
    } else {
        Verdict::Incomplete.exit_status().into()
    })
}

/// Stamps and upgrades on the way. An outage here loses nothing, so it changes no exit status.
pub(super) fn anchor(
    ledger: &mut Ledger,
    services: Services,
    progress: &mut Progress,
) -> Result<(), WriteError> {
    for more in [stamp::upgrade(ledger, services)?, stamp::request(ledger, services, false)?] {
        progress.done.extend(more.done);
        progress.waiting.extend(more.waiting.into_iter().chain(more.problems));
    }
    Ok(())
}

/// A secret inside the ledger's folder would be published with it.
pub(super) fn outside(key: &Path, ledger: &Path) -> Result<()> {
    let real = |path: &Path| {
        let absolute = std::path::absolute(path)?;
        let found = absolute.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(absolute.strip_prefix(known).ok()?))
        });
        Ok::<_, std::io::Error>(found.unwrap_or(absolute))
    };
    anyhow::ensure!(
        !real(key)?.starts_with(real(ledger)?),
        "{} is inside the ledger's folder, which is public; put it elsewhere",
        key.display()
    );
    Ok(())
}
