//! Shell completions and the man page.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

use super::print;
use crate::store::disk;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  foreseal completions bash > ~/.local/share/bash-completion/completions/foreseal"
)]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  foreseal man | man -l -\n  foreseal man --into ~/.local/share/man/man1"
)]
pub(super) struct Man {
    /// Write a page for every command into this folder instead
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

impl Completions {
    pub(super) fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "foreseal", &mut script);
        print::raw(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Man {
    pub(super) fn run(self) -> Result<ExitCode> {
        if let Some(folder) = &self.into {
            disk::make_folder(folder)?;
            clap_mangen::generate_to(super::command(), folder)?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(super::command()).render(&mut page)?;
            print::raw(&page)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
