//! Running git, and reading its objects.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Mutex, PoisonError},
};

use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::model::text::excerpt;

/// The id that git gives to a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Blob {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

/// Reads a repository's blobs, through one git process for each thread that is reading.
pub(super) struct Blobs {
    folder: PathBuf,
    idle: Mutex<Vec<CatFile>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum GitError {
    #[error("cannot run git: {0}")]
    Run(#[from] io::Error),
    #[error("git says: {0}")]
    Refused(String),
    #[error("git gave more than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("this clone lacks that version, as a partial clone does")]
    Absent,
}

/// Git in `folder`, whatever repository the caller's environment names.
pub(crate) fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("--literal-pathspecs").arg("-C").arg(folder);
    git.args(["-c", "log.follow=false", "-c", "log.showSignature=false"]);
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").stdin(Stdio::null());
    git
}

/// The same for a stranger's repository, whose settings must not fetch or run anything.
pub(super) fn offline(folder: &Path) -> Command {
    let mut git = command(folder);
    git.args(["--no-replace-objects", "-c", "core.fsmonitor=false"]);
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    git
}

/// What a command prints, which is at most `limit` bytes.
pub(crate) fn output(git: &mut Command, limit: u64) -> Result<Vec<u8>, GitError> {
    // A file, so that git never blocks on a pipe that we are not reading.
    let mut errors = tempfile::tempfile()?;
    let mut child = git.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
    let mut out = Vec::new();
    // Dropping the pipe ends a git that has more to say.
    let read = child.stdout.take().map(|pipe| pipe.take(limit + 1).read_to_end(&mut out));
    let status = child.wait()?;
    read.transpose()?;
    if out.len() as u64 > limit {
        return Err(GitError::TooLarge(limit));
    }
    if !status.success() {
        let mut said = Vec::new();
        errors.rewind()?;
        errors.take(1000).read_to_end(&mut said)?;
        return Err(GitError::Refused(excerpt(String::from_utf8_lossy(&said).trim(), 300)));
    }
    Ok(out)
}

impl Blob {
    pub(super) fn parse(digits: &str) -> Option<Self> {
        let bytes = hex::decode(digits).ok()?;
        let short = bytes[..].try_into().map(Self::Sha1);
        short.or_else(|_| bytes[..].try_into().map(Self::Sha256)).ok()
    }

    /// Whether it stands for these bytes. Git's index is not asked, since that can be made to lie.
    pub(crate) fn is_of(self, bytes: &[u8]) -> bool {
        let head = format!("blob {}\0", bytes.len());
        match self {
            Self::Sha1(id) => Sha1::new_with_prefix(head).chain_update(bytes).finalize()[..] == id,
            Self::Sha256(id) => {
                Sha256::new_with_prefix(head).chain_update(bytes).finalize()[..] == id
            }
        }
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sha1(id) => f.write_str(&hex::encode(id)),
            Self::Sha256(id) => f.write_str(&hex::encode(id)),
        }
    }
}

impl Blobs {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), idle: Mutex::default() }
    }

    pub(super) fn read(&self, blob: Blob, limit: u64) -> Result<Vec<u8>, GitError> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let waiting = idle().pop();
        let mut process = waiting.map_or_else(|| CatFile::start(&self.folder), Ok)?;
        // After an error its pipe may hold half an answer, so the process is not used again.
        let bytes = process.read(blob, limit)?;
        idle().push(process);
        bytes.ok_or(GitError::Absent)
    }
}

struct CatFile {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl CatFile {
    fn start(folder: &Path) -> io::Result<Self> {
        let mut git = offline(folder);
        git.args(["cat-file", "--batch"]).stderr(Stdio::null());
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    fn read(&mut self, blob: Blob, limit: u64) -> Result<Option<Vec<u8>>, GitError> {
        self.input.write_all(format!("{blob}\n").as_bytes())?;
        let mut head = String::new();
        if self.output.read_line(&mut head)? == 0 {
            // Some versions of git stop where they would have had to fetch.
            return Err(GitError::Absent);
        }
        let size = head.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let Some(size) = size else { return Ok(None) };
        if size > limit {
            return Err(GitError::TooLarge(limit));
        }
        let mut bytes = vec![0; size as usize];
        self.output.read_exact(&mut bytes)?;
        self.output.read_exact(&mut [0])?;
        Ok(Some(bytes))
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
