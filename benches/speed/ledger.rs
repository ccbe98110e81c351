//! The rows that run the `foreseal` command on generated seasons.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use foreseal::internals::bench::Season;
use tempfile::TempDir;

use crate::{
    floor,
    measure::{Cost, Finished, Target, line, row, run, verdict},
};

const ENTRANTS: u32 = 25;
/// A rehearsal has one drand round a week.
const ROUNDS: f64 = 40.0;
const SNAPSHOT: &str = r#""type":"snapshot""#;
const VERIFY: &str = "verify ledger --policy policy.toml --as-of 2027-01-01T00:00:00Z --json";

/// A uniform rehearsal, which is kept between runs.
pub struct Rehearsal {
    folder: PathBuf,
    forecasts: u32,
    pub season: Season,
}

pub fn sealed() -> Result<()> {
    let sealed = Rehearsal::of("sealed", 100_000)?;
    let floor = sealed.floor()? + floor::decryption()?.times(sealed.forecasts.into());
    let ours = sealed.audit()?.cost;
    row("full replay, 100,000 sealed", ours, floor, Target::AtMost(1.25));
    Ok(())
}

pub fn quick() -> Result<()> {
    let sealed = Rehearsal::of("sealed", 100_000)?;
    let (ours, floor) = sealed.race(5, &format!("{VERIFY} --quick"))?;
    let (ours, floor) = (ours.cost, floor + floor::beacon()?.times(ROUNDS));
    row("quick replay, 100,000 sealed", ours, floor, Target::AtMost(1.5));
    Ok(())
}

pub fn open() -> Result<()> {
    let (tenth, open) = (Rehearsal::of("open", 100_000)?, Rehearsal::of("open", 1_000_000)?);
    let (ours, floor) = open.race(3, VERIFY)?;
    row("full replay, 1,000,000 open", ours.cost, floor, Target::AtMost(1.5));
    let peak = format!("{} MB", ours.peak_bytes / 1_000_000);
    let wanted = verdict("under 256 MB", ours.peak_bytes < 256_000_000);
    line(["  its peak memory", &peak, "", ""], &wanted);
    let tenth = Cost::fastest((0..3).map(|_| Ok(run(&tenth.folder, VERIFY)?.cost)))?;
    row("  against 100,000 open", ours.cost, tenth, Target::AtMost(11.0));
    Ok(())
}

pub fn state() -> Result<()> {
    for (kind, forecasts, name) in
        [("sealed", 100_000, "100,000 sealed"), ("open", 1_000_000, "1,000,000 open")]
    {
        let whole = Rehearsal::of(kind, forecasts)?;
        let (copy, size) = (whole.copy()?, whole.season.size());
        let (folder, saving) = (copy.path(), format!("{VERIFY} --state state"));
        // The first audit ends in mid-week, so it is dated before anything is overdue.
        whole.season.rewind(&folder.join("ledger"), size * 100 / 101)?;
        let first = run(folder, &saving.replace("2027-01-01", "2026-10-07"))?.cost;
        whole.season.rewind(&folder.join("ledger"), size)?;
        let second = run(folder, &saving)?;
        let fresh = whole.audit()?;
        ensure!(graded(&second)? == graded(&fresh)?, "a fresh audit gives another report");
        row(&format!("audit of 1% more, {name}"), second.cost, first, Target::AtMost(0.05));
    }
    Ok(())
}

pub fn append_and_prove() -> Result<()> {
    let (small, large) = (Rehearsal::of("open", 10_000)?, Rehearsal::of("open", 1_000_000)?);
    let ([append, prove], [small_append, small_prove]) = (large.writes()?, small.writes()?);
    let sizes = format!("{} records against {}", large.season.size(), small.season.size());
    row(&format!("append, {sizes}"), append, small_append, Target::AtMost(2.0));
    row(&format!("prove, {sizes}"), prove, small_prove, Target::AtMost(2.0));
    Ok(())
}

impl Rehearsal {
    pub fn of(kind: &str, forecasts: u32) -> Result<Self> {
        let (all, name) = (kept(), format!("{kind}-{forecasts}"));
        let folder = all.join(&name);
        // A rehearsal writes its policy last.
        if !folder.join("policy.toml").exists() {
            eprintln!("generating {}, once", folder.display());
            fs::create_dir_all(&folder).and_then(|()| fs::remove_dir_all(&folder))?;
            let size = format!("--questions {} --entrants {ENTRANTS}", forecasts / ENTRANTS);
            let open = if kind == "open" { " --open" } else { "" };
            run(&all, &format!("rehearse {name} --uniform {size}{open}"))?;
        }
        Ok(Self { season: Season::open(&folder.join("ledger"))?, folder, forecasts })
    }

    /// A ledger to write to, with its key and its policy.
    pub fn copy(&self) -> Result<TempDir> {
        let copy = linked(&self.folder, &["policy.toml", "headers.csv"])?;
        fs::write(copy.path().join("log.key"), self.season.key_file())?;
        Ok(copy)
    }

    fn audit(&self) -> Result<Finished> {
        run(&self.folder, VERIFY)
    }

    /// The fastest run of `line` and of the floor. They take turns, since shared cores change speed
    /// from one minute to the next.
    fn race(&self, rounds: u32, line: &str) -> Result<(Finished, Cost)> {
        let turns = (0..rounds).map(|_| Ok((self.floor()?, run(&self.folder, line)?)));
        let (floors, runs): (Vec<_>, Vec<_>) =
            turns.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let peak_bytes = runs.iter().map(|run| run.peak_bytes).max().unwrap_or(0);
        let cost = Cost::fastest(runs.iter().map(|run| Ok(run.cost)))?;
        Ok((
            Finished { cost, peak_bytes, output: String::new() },
            Cost::fastest(floors.into_iter().map(Ok))?,
        ))
    }

    /// One signature check for each forecast and each snapshot, and SHA-256 over the ledger.
    fn floor(&self) -> Result<Cost> {
        let mut signed = self.forecasts as usize;
        for bundle in files(&self.folder.join("ledger/tile/entries"))? {
            let bytes = fs::read(bundle)?;
            signed += String::from_utf8_lossy(&bytes).matches(SNAPSHOT).count();
        }
        let signatures = floor::signatures(&self.season, signed)?;
        Ok(signatures + floor::sha256(&files(&self.folder.join("ledger"))?)?)
    }

    /// The median append and the median `prove`, each a whole process.
    fn writes(&self) -> Result<[Cost; 2]> {
        let (copy, index) = (self.copy()?, "ledger.work/index");
        fs::create_dir(copy.path().join("ledger.work"))?;
        fs::copy(self.folder.join(index), copy.path().join(index))?;
        let append = |number| {
            let line = format!("season register ledger new-{number} --house new-{number}.key");
            Ok(run(copy.path(), &format!("{line} --key log.key"))?.cost)
        };
        let append = Cost::median((0..21).map(append).collect::<Result<_>>()?);
        let forecast = format!("--question {} --entrant bot-7", self.season.last_question()?);
        let prove = format!("prove ledger {forecast} --policy policy.toml -o proof.json");
        Ok([append, median_of(21, copy.path(), &prove)?])
    }
}

/// A report without its sentences, one of which tells of the saved state.
fn graded(audit: &Finished) -> Result<serde_json::Value> {
    let mut report: serde_json::Value = serde_json::from_str(&audit.output)?;
    report["summary"].take();
    Ok(report)
}

/// A copy of the ledger in `folder`, and of the files `beside` it. A writer replaces files and never
/// edits them, so links are as good as copies.
pub fn linked(folder: &Path, beside: &[&str]) -> Result<TempDir> {
    let copy = TempDir::new_in(kept())?;
    let beside = beside.iter().map(|name| folder.join(name));
    for file in files(&folder.join("ledger"))?.into_iter().chain(beside) {
        let to = copy.path().join(file.strip_prefix(folder)?);
        to.parent().map(fs::create_dir_all).transpose()?;
        fs::hard_link(file, to)?;
    }
    Ok(copy)
}

pub fn kept() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("seasons")
}

fn median_of(runs: usize, folder: &Path, line: &str) -> Result<Cost> {
    Ok(Cost::median((0..runs).map(|_| Ok(run(folder, line)?.cost)).collect::<Result<_>>()?))
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    Ok(found)
}
