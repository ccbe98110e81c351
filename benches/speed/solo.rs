//! Sealing one more forecast into a personal ledger, against sealing the first.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
};

use anyhow::Result;

use crate::measure::{Cost, Target, attempt, foreseal, row};

const ITEMS: usize = 10_000;
const RUNS: usize = 21;

pub fn seal() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let mut command = foreseal(folder, "rehearse . --services 127.0.0.1:0");
    let mut services = command.stderr(Stdio::piped()).spawn()?;
    // It says what to export once its files are written.
    services.stderr.as_mut().map(|said| BufReader::new(said).lines().next());
    let measured = measure(folder);
    services.kill()?;
    services.wait()?;
    measured
}

fn measure(folder: &Path) -> Result<()> {
    let rows: String = (0..ITEMS).map(|number| format!("question-{number},0.5\n")).collect();
    fs::write(folder.join("many.csv"), format!("question,probability\n{rows}"))?;
    seal_with(folder, "--ledger large --answers many.csv --no-stamp")?;
    for (name, flags) in [("stamped", "--config foreseal.toml"), ("unstamped", "--no-stamp")] {
        let mut firsts = Vec::new();
        let mut laters = Vec::new();
        for run in 0..RUNS {
            let forecast = format!("--question {name}-{run} --answer 0.8 {flags}");
            firsts.push(seal_with(folder, &format!("--ledger {name}-{run} {forecast}"))?);
            laters.push(seal_with(folder, &format!("--ledger large {forecast}"))?);
        }
        let name = format!("solo seal, {name}, after {ITEMS} items");
        row(&name, Cost::median(laters), Cost::median(firsts), Target::AtMost(2.0));
    }
    Ok(())
}

fn seal_with(folder: &Path, flags: &str) -> Result<Cost> {
    let (succeeded, ended) = attempt(folder, &format!("solo seal --release 2027-01-08 {flags}"))?;
    anyhow::ensure!(succeeded, "`solo seal {flags}` failed: {}", ended.output);
    Ok(ended.cost)
}
