//! Timing work and commands, and printing a row.

use std::{
    fmt,
    io::Read,
    ops::Add,
    path::Path,
    process::{Child, Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use wait4::Wait4;

/// Seconds on the wall, and on all processors together.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

pub struct Finished {
    pub cost: Cost,
    pub peak_bytes: u64,
    pub output: String,
}

/// What the ratio of wall times must be.
pub enum Target {
    /// Ours over the other.
    AtMost(f64),
    /// The other over ours.
    Faster(f64),
}

impl Cost {
    pub fn of(work: impl FnOnce() -> Result<()>) -> Result<Self> {
        let (wall, cpu) = (Instant::now(), ProcessTime::now());
        work()?;
        Ok(Self { wall: wall.elapsed().as_secs_f64(), cpu: cpu.elapsed().as_secs_f64() })
    }

    /// One call of `work`, from the fastest of `batches` batches.
    pub fn best(batches: u32, calls: u32, mut work: impl FnMut() -> Result<()>) -> Result<Self> {
        let batch = |_| Self::of(|| (0..calls).try_for_each(|_| work()));
        Ok(Self::fastest((0..batches).map(batch))?.times(1.0 / f64::from(calls)))
    }

    pub fn fastest(costs: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        Ok(Self::ranked(costs.collect::<Result<_>>()?, 0))
    }

    pub fn median(costs: Vec<Self>) -> Self {
        let middle = costs.len() / 2;
        Self::ranked(costs, middle)
    }

    pub fn times(self, factor: f64) -> Self {
        Self { wall: self.wall * factor, cpu: self.cpu * factor }
    }

    fn ranked(mut costs: Vec<Self>, rank: usize) -> Self {
        costs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
        costs[rank]
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { wall: self.wall + other.wall, cpu: self.cpu + other.cpu }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match self.wall {
            1.0.. => (1.0, "s"),
            0.001.. => (1e3, "ms"),
            _ => (1e6, "µs"),
        };
        f.pad(&format!("{:.2} {unit} ({:.2})", self.wall * scale, self.cpu * scale))
    }
}

/// `foreseal` in `folder`, with `line` as its arguments and none of the caller's settings. A file
/// `clock` there gives it the time.
pub fn foreseal(folder: &Path, line: &str) -> Command {
    set_up(Command::new(env!("CARGO_BIN_EXE_foreseal")), folder, line)
}

fn set_up(mut command: Command, folder: &Path, line: &str) -> Command {
    for name in ["FORESEAL_CONFIG", "FORESEAL_KEY", "FORESEAL_CLOCK"] {
        command.env_remove(name);
    }
    if folder.join("clock").exists() {
        command.env("FORESEAL_CLOCK", "clock");
    }
    command.current_dir(folder).args(line.split(' ')).stdout(Stdio::piped());
    command
}

/// Runs a command that must succeed. For `verify`, that means the verdict `verified`.
pub fn run(folder: &Path, line: &str) -> Result<Finished> {
    let (succeeded, ended) = finish(foreseal(folder, line), Messages::Shown)?;
    ensure!(succeeded, "`foreseal {line}` failed in {}: {}", folder.display(), ended.output);
    Ok(ended)
}

/// Runs a command whose messages are part of its output, and says whether it succeeded.
pub fn attempt(folder: &Path, line: &str) -> Result<(bool, Finished)> {
    finish(foreseal(folder, line), Messages::InOutput)
}

/// The same, but the kernel gives it at most 512 MB to write to, and it is killed after 10 s.
pub fn attempt_capped(folder: &Path, line: &str) -> Result<(bool, Finished)> {
    let mut capped = Command::new("timeout");
    capped.args(["10", "prlimit", "--data=512000000", env!("CARGO_BIN_EXE_foreseal")]);
    finish(set_up(capped, folder, line), Messages::InOutput)
}

/// Runs any command, and drops its messages.
pub fn quietly(command: Command) -> Result<(bool, Finished)> {
    finish(command, Messages::Dropped)
}

enum Messages {
    Shown,
    InOutput,
    Dropped,
}

fn finish(mut command: Command, messages: Messages) -> Result<(bool, Finished)> {
    let (started, mut output, (mut reader, writer)) =
        (Instant::now(), String::new(), std::io::pipe()?);
    let messages = match messages {
        Messages::Shown => Stdio::inherit(),
        Messages::InOutput => writer.try_clone()?.into(),
        Messages::Dropped => Stdio::null(),
    };
    let mut child = command.stdout(writer).stderr(messages).spawn()?;
    // It holds the pipe's other end, which must close for the reading to end.
    drop(command);
    reader.read_to_string(&mut output)?;
    let (succeeded, cpu, peak_bytes) = reap(&mut child)?;
    let cost = Cost { wall: started.elapsed().as_secs_f64(), cpu };
    Ok((succeeded, Finished { cost, peak_bytes, output }))
}

/// Whether a child succeeded, its CPU seconds, and its peak resident bytes.
pub fn reap(child: &mut Child) -> Result<(bool, f64, u64)> {
    let ended = child.wait4()?;
    let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok((ended.status.success(), cpu, ended.rusage.maxrss))
}

pub fn heading() {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let (cores, load) = (rayon::current_num_threads(), load.split(' ').next().unwrap_or_default());
    println!("{cores} cores; load at the start: {load}; wall time, with CPU time in brackets");
    line(["", "foreseal", "floor or peer", "ratio"], "target");
}

pub fn row(name: &str, ours: Cost, other: Cost, target: Target) {
    let (wall, cpu) = (ours.wall / other.wall, ours.cpu / other.cpu);
    let (wall, cpu, wanted, holds) = match target {
        Target::AtMost(most) => (wall, cpu, format!("at most {most}"), wall <= most),
        Target::Faster(least) => {
            (1.0 / wall, 1.0 / cpu, format!("speed at least {least}"), 1.0 / wall >= least)
        }
    };
    let ratio = format!("{wall:.3} ({cpu:.3})");
    line([name, &ours.to_string(), &other.to_string(), &ratio], &verdict(&wanted, holds));
}

pub fn verdict(wanted: &str, holds: bool) -> String {
    format!("{wanted}: {}", if holds { "holds" } else { "MISSED" })
}

pub fn line([name, ours, other, ratio]: [&str; 4], target: &str) {
    println!("{name:<44}{ours:>22}{other:>22}{ratio:>18}  {target}");
}
