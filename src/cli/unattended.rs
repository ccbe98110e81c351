//! Running a season with nobody watching: `tick` and `status`.

use std::{path::Path, process::ExitCode};

use anyhow::Result;

use super::{
    board::FormatArgs,
    print,
    writer::{StampArgs, WriterArgs, clock, tell},
};
use crate::{
    log::SecretKey,
    maintainer::tick,
    model::{Verdict, time::span},
    net::Network,
    sheet::{Cell, Sheet},
    writer::{Ledger, Opened, Services},
};

/// Do whatever is due, from taking in forecasts to publishing scores
#[derive(clap::Args)]
#[command(
    after_help = "Exit status 3 says that an outage left something for the next run.\n\nExample:\n  foreseal tick ledger --key log.key --config foreseal.toml"
)]
pub(super) struct Tick {
    #[command(flatten)]
    writer: WriterArgs,
    #[command(flatten)]
    stamping: StampArgs,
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
        let (config, http) = (self.writer.config.read(Some(&self.stamping))?, Network::default());
        let mut ledger =
            Ledger::open(&self.writer.dir, SecretKey::read(&self.writer.key)?, clock()?)?;
        tell(&tick::run(&mut ledger, Services { config: &config, http: &http }, |_| Ok(()))?)
    }
}

impl Status {
    pub(super) fn run(self) -> Result<ExitCode> {
        let (now, mut sheet) =
            (clock()?.now(), Sheet::new(["due", "step", "subject", "state", "advice"]));
        let tasks = Opened::at(&self.target)?.tasks(Path::new(&self.target), now)?;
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
                Cell::text(task.step),
                Cell::text(&task.subject),
                state,
                Cell::maybe(task.overdue),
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
