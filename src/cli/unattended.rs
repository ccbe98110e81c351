//! Running a season with nobody watching: `tick` and `status`.

use std::{io::IsTerminal, path::Path, process::ExitCode};

use anyhow::Result;

use super::{
    board::FormatArgs,
    print,
    writer::{StampArgs, WriterArgs, clock, exit_status, print_lines, progress_json, tell},
};
use crate::{
    log::SecretKey,
    maintainer::{
        alert,
        status::{self, Task},
        tick::{self, Half, Ticked},
    },
    model::{Time, Verdict, time::span},
    net::Network,
    sheet::{Cell, Sheet},
    writer::{Config, Ledger, Opened, Services},
};

/// Do whatever is due, from taking in forecasts to publishing scores
#[derive(clap::Args)]
#[command(
    after_help = "Unless it runs on a terminal, it prints only what has changed since the last run.
Exit status 3 says that an outage left something for the next run, and 2 that nothing could be written.

Example:
  foreseal tick ledger --key log.key --config foreseal.toml"
)]
pub(super) struct Tick {
    #[command(flatten)]
    writer: WriterArgs,
    #[command(flatten)]
    webhook: WebhookArg,
    /// Do one half, for a machine that must store its records elsewhere in between
    #[arg(long, value_name = "HALF")]
    only: Option<HalfArg>,
    /// Leave later locks for the next run, since the inbox was last filled at this time
    #[arg(long, value_name = "TIME")]
    lock_until: Option<Time>,
    #[command(flatten)]
    stamping: StampArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum HalfArg {
    /// Everything but cosigning and publishing
    Write,
    /// Publish, and have the witnesses cosign
    Share,
}

#[derive(clap::Args)]
pub(super) struct WebhookArg {
    /// The URL to post to when a person is first needed [default: `webhook` in the settings file]
    #[arg(long, value_name = "URL", env = "FORESEAL_WEBHOOK", hide_env_values = true)]
    webhook: Option<String>,
}

/// Show what is next and what is overdue
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that a person is needed.\n\nExample:\n  foreseal status ledger"
)]
pub(super) struct Status {
    /// A ledger's folder or URL
    target: String,
    #[command(flatten)]
    output: FormatArgs,
}

impl Tick {
    pub(super) fn run(self) -> Result<ExitCode> {
        let config = self.webhook.settings(&self.writer, &self.stamping)?;
        let services = Services { config: &config, http: &Network::default() };
        let clock = clock()?;
        let only = self.only.map(|half| match half {
            HalfArg::Write => Half::Write,
            HalfArg::Share => Half::Share,
        });
        let options = tick::Options { only, lock_until: self.lock_until };
        let folder = &self.writer.dir;
        let open = || Ledger::open(folder, SecretKey::read(&self.writer.key)?, clock.clone());
        let ticked = tick::run_and_call(open, services, options, &clock)
            .inspect_err(|error| alert::tick_failed(folder, error, clock.now(), services));
        let Ticked { progress, news, overdue, .. } = ticked?;
        if self.writer.output.json {
            let mut told = progress_json(&progress);
            told["overdue"] = overdue.iter().map(Task::json).collect();
            print::json(&told)?;
        } else if std::io::stdout().is_terminal() {
            return tell(&progress, self.writer.output);
        } else {
            print_lines(&news)?;
        }
        Ok(exit_status(&progress))
    }
}

impl WebhookArg {
    /// The settings of an unattended writer. If they cannot be read, a person is called.
    pub(super) fn settings(&self, writer: &WriterArgs, stamping: &StampArgs) -> Result<Config> {
        let now = clock()?.now();
        let config = writer.settings(Some(stamping)).inspect_err(|error| {
            let config = self.apply(Config::default());
            let services = Services { config: &config, http: &Network::default() };
            alert::tick_failed(&writer.dir, error, now, services);
        });
        Ok(self.apply(config?))
    }

    /// An empty one is none, since that is what a secret that is not set comes to.
    fn apply(&self, config: Config) -> Config {
        let given = self.webhook.clone().filter(|url| !url.is_empty());
        Config { webhook: given.or(config.webhook), ..config }
    }
}

impl Status {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (now, mut sheet) =
            (clock()?.now(), Sheet::new(["due", "step", "subject", "state", "advice"]));
        let tasks = status::of(&mut Opened::at(&self.target)?, Path::new(&self.target), now)?;
        for task in &tasks {
            let state = match task.overdue {
                Some(_) => Cell::text("overdue"),
                None if task.due > now => {
                    Cell::Structured(format!("in {}", span(task.due.since(now))), "upcoming".into())
                }
                None => Cell::text("due"),
            };
            sheet.rows.push(vec![
                Cell::text(task.due),
                Cell::text(&task.step),
                Cell::text(&task.subject),
                state,
                Cell::maybe(task.overdue.as_ref()),
            ]);
        }
        print::result(sheet.render(self.output.format()))?;
        Ok(if tasks.iter().any(|task| task.overdue.is_some()) {
            Verdict::Incomplete.exit_status().into()
        } else {
            ExitCode::SUCCESS
        })
    }
}
