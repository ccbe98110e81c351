//! The rows that run on one core, against another way to do the same work.

use std::{
    hint::black_box,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use foreseal::internals::bench::{self, Round};
use serde_json::{Value, json};

use crate::measure::{Cost, Target, row};

pub fn energy() -> Result<()> {
    let column = |cell: u32| (0..400).map(|point| f64::from(cell * 400 + point).sin()).collect();
    let (columns, truth): (Vec<Vec<f64>>, _) = ((0..16).map(column).collect(), [0.25; 16]);
    let (peer, theirs) = python(&json!({ "work": "energy", "columns": columns, "truth": truth }))?;
    let ours = Cost::best(20, 200, || {
        let score = bench::energy(black_box(&columns), &truth);
        ensure!((score - theirs).abs() < 1e-9, "SciPy gives {theirs}, and we give {score}");
        Ok(())
    })?;
    row("energy score, 16 by 400, against SciPy", ours, peer, Target::Faster(3.0));
    Ok(())
}

pub fn ots() -> Result<()> {
    let data = std::env::var_os("FORESEAL_DATA").context("FORESEAL_DATA is not set")?;
    let (folder, mut paths) = (Path::new(&data).join("ots"), Vec::<PathBuf>::new());
    for line in csv::Reader::from_path(folder.join("expected.csv"))?.deserialize() {
        let line: std::collections::HashMap<String, String> = line?;
        paths.extend((line["verdict"] == "verified").then(|| folder.join(&line["file"])));
    }
    let headers = folder.join("headers.csv");
    let (peer, verified) = python(&json!({ "work": "ots", "proofs": paths, "headers": headers }))?;
    ensure!(verified == paths.len() as f64, "the peer verified only {verified}");
    let proofs = paths.iter().map(std::fs::read).collect::<Result<Vec<_>, _>>()?;
    let ours = bench::with_ots(&headers, |verify| {
        Cost::best(20, 200, || proofs.iter().try_for_each(|proof| verify(black_box(proof))))
    })?;
    let name = format!("{} .ots proofs, against opentimestamps", proofs.len());
    row(&name, ours, peer, Target::Faster(15.0));
    Ok(())
}

pub fn hints() -> Result<()> {
    for count in [25, 500] {
        let round = Round::new(count)?;
        let each = |hinted| Cost::best(5, 1, || round.open(hinted));
        let [hinted, paired] = [each(true)?, each(false)?].map(|all| all.times(1.0 / count as f64));
        row(&format!("opening by hint, {count} in a round"), hinted, paired, Target::Faster(2.0));
    }
    Ok(())
}

/// The cost of one call in `peers.py`, and its result.
fn python(task: &Value) -> Result<(Cost, f64)> {
    let mut child = Command::new(std::env::var_os("FORESEAL_PYTHON").unwrap_or("python3".into()))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers.py"))
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("FORESEAL_PYTHON must name a Python")?;
    let sent = child.stdin.take().context("no input")?.write_all(task.to_string().as_bytes());
    let output = child.wait_with_output()?;
    let wanted = "FORESEAL_PYTHON must name a Python with benches/requirements.txt installed";
    ensure!(output.status.success() && sent.is_ok(), wanted);
    let [wall, cpu, result] = serde_json::from_slice(&output.stdout)?;
    Ok((Cost { wall, cpu }, result))
}
