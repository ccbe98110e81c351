//! Having a program answer a question: plain JSON goes to its standard input, and its standard
//! output is the answer.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    num::NonZeroU16,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    time::{Duration, Instant},
};

use super::{
    answers,
    open_question::{Checked, OpenQuestion},
};
use crate::model::text::{count, excerpt};

const USUAL_TIMEOUT_SECONDS: u16 = 300;
const USUAL_RETRIES: u8 = 2;
const MAX_OUTPUT: u64 = 1 << 20;
const MAX_ERROR_OUTPUT: u64 = 64 << 20;
/// What a shell and an interpreter need, and what holds no secret.
const BASIC_VARIABLES: [&str; 10] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "SYSTEMROOT",
    "PATHEXT",
    "TEMP",
    "USERPROFILE",
];

pub(crate) struct Program {
    /// For the shell. No text of a question ever goes into it.
    command: String,
    timeout: Duration,
    retries: u8,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) environment: Environment,
}

/// Which variables a program gets. Ours, which name keys, are never among them.
pub(crate) enum Environment {
    Inherited,
    /// The basic ones, and these.
    Only(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error("it could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("it took over {}", count(.0.as_secs(), "second"))]
    TimedOut(Duration),
    #[error("it was stopped for a lock")]
    Stopped,
    #[error("it printed too much; an answer has at most {MAX_OUTPUT} bytes")]
    TooMuch,
    #[error("it ended with {0}{1}")]
    Failed(ExitStatus, String),
    #[error("what it printed is no answer: {0}")]
    NoAnswer(String),
}

impl Program {
    pub(crate) fn new(command: String, timeout: Option<NonZeroU16>, retries: Option<u8>) -> Self {
        Self {
            command,
            timeout: Duration::from_secs(
                timeout.map_or(USUAL_TIMEOUT_SECONDS, NonZeroU16::get).into(),
            ),
            retries: retries.unwrap_or(USUAL_RETRIES),
            folder: None,
            environment: Environment::Inherited,
        }
    }

    /// Runs it until it gives a valid answer or is out of tries. At `end` it is stopped.
    pub(crate) fn ask(
        &self,
        question: &OpenQuestion,
        end: Option<Instant>,
    ) -> Result<Checked, ProgramError> {
        let input = format!("{}\n", question.for_program());
        let attempt = || {
            let answer = answers::one(&self.run(input.as_bytes(), end)?);
            let answer = answer.map_err(|error| ProgramError::NoAnswer(error.to_string()))?;
            question.check(&answer).map_err(|misfit| ProgramError::NoAnswer(misfit.0))
        };
        for tries in 0..self.retries {
            match attempt() {
                done @ (Ok(_) | Err(ProgramError::Stopped)) => return done,
                // A model behind a rate limit needs a moment.
                Err(_) => {
                    let left = end.map(|end| end.saturating_duration_since(Instant::now()));
                    let pause = Duration::from_millis(250 << tries.min(6));
                    std::thread::sleep(left.map_or(pause, |left| left.min(pause)));
                }
            }
        }
        attempt()
    }

    /// Its streams are files, since a pipe would block whoever reads too little or too late.
    fn run(&self, input: &[u8], end: Option<Instant>) -> Result<Vec<u8>, ProgramError> {
        if end.is_some_and(|end| Instant::now() >= end) {
            return Err(ProgramError::Stopped);
        }
        let mut stdin = tempfile::tempfile()?;
        let mut stdout = tempfile::tempfile()?;
        let mut stderr = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = self.shell();
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let mut child = command.spawn()?;
        let guard = guard(&child);
        let waited =
            self.wait(&mut child, end, [(&stdout, MAX_OUTPUT), (&stderr, MAX_ERROR_OUTPUT)]);
        stop(&mut child);
        guard.into_iter().for_each(|mut guard| stop(&mut guard));
        let status = waited?;
        if !status.success() {
            return Err(ProgramError::Failed(status, last_line(&mut stderr)?));
        }
        let mut output = Vec::new();
        stdout.rewind()?;
        stdout.take(MAX_OUTPUT).read_to_end(&mut output)?;
        Ok(output)
    }

    fn shell(&self) -> Command {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command.args([flag, &self.command]).env_clear();
        let is_passed = |name: &str| match &self.environment {
            _ if name.starts_with("FORESEAL_") => false,
            Environment::Inherited => true,
            Environment::Only(names) => {
                BASIC_VARIABLES.iter().any(|basic| basic.eq_ignore_ascii_case(name))
                    || names.iter().any(|named| named == name)
            }
        };
        command.envs(std::env::vars_os().filter(|(name, _)| is_passed(&name.to_string_lossy())));
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
    }

    fn wait(
        &self,
        child: &mut Child,
        end: Option<Instant>,
        limits: [(&File, u64); 2],
    ) -> Result<ExitStatus, ProgramError> {
        let started = Instant::now();
        loop {
            let status = child.try_wait()?;
            for (file, limit) in limits {
                if file.metadata()?.len() > limit {
                    return Err(ProgramError::TooMuch);
                }
            }
            match status {
                Some(status) => return Ok(status),
                None if end.is_some_and(|end| Instant::now() >= end) => {
                    return Err(ProgramError::Stopped);
                }
                None if started.elapsed() >= self.timeout => {
                    return Err(ProgramError::TimedOut(self.timeout));
                }
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}

/// Starts a shell in a program's group, which ends that group if we are killed and its pipe closes.
#[cfg(unix)]
fn guard(program: &Child) -> Option<Child> {
    use std::{os::unix::process::CommandExt, process::Stdio};
    let mut shell = Command::new("sh");
    shell.args(["-c", "read never; kill -s KILL 0"]).process_group(program.id().try_into().ok()?);
    shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn guard(_: &Child) -> Option<Child> {
    None
}

/// Ends a program with all that it has started.
fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// The end of a sentence that quotes it, or nothing if it is blank.
fn last_line(stderr: &mut File) -> io::Result<String> {
    let mut tail = Vec::new();
    stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(4_096)))?;
    stderr.take(4_096).read_to_end(&mut tail)?;
    let text = String::from_utf8_lossy(&tail);
    let line = text.lines().map(str::trim).rfind(|line| !line.is_empty());
    Ok(line.map(|line| format!(" ({})", excerpt(line, 200))).unwrap_or_default())
}
