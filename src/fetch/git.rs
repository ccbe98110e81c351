//! The past versions of a file, for a backfill. A commit's time is only its committer's word.

use std::path::Path;

use crate::{
    arenas::history::git::{self, GitError},
    model::{Time, text::excerpt},
    source::extract::MAX_BODY,
};

const MAX_VERSIONS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Version {
    pub(crate) commit: String,
    pub(crate) time: Time,
    pub(crate) body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BackfillError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("no commit of the current branch has {0}; give its path within the repository")]
    NoHistory(String),
    #[error("the file has more than the limit of {MAX_VERSIONS} versions")]
    TooMany,
    #[error(
        "it is a shallow clone, so a late value would pass for a first release; run `git fetch \
         --unshallow` in it first"
    )]
    Shallow,
}

/// Each version of `file`, a path within `repo`, oldest first along first parents. Bodies are read
/// one at a time.
pub(crate) fn git_history(
    repo: &Path,
    file: &Path,
) -> Result<impl Iterator<Item = Result<Version, BackfillError>> + use<>, BackfillError> {
    if git(repo, &["rev-parse", "--is-shallow-repository"], 100)?.trim_ascii() != b"false" {
        return Err(BackfillError::Shallow);
    }
    let file = file.strip_prefix(repo).ok().filter(|_| file.is_absolute()).unwrap_or(file);
    let file = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let most = format!("--max-count={}", MAX_VERSIONS + 1);
    let options = ["--first-parent", "--no-renames", "--diff-filter=AMT"];
    let list = [&["log"], &options[..], &["-s", "--format=%H %ct", &most, "--", &file]];
    let log = git(repo, &list.concat(), 16 << 20)?;
    let commit = |line: &str| {
        let (commit, time) = line.split_once(' ')?;
        Some((commit.to_owned(), Time::from_unix(time.parse().ok()?)))
    };
    let commits: Vec<_> = String::from_utf8_lossy(&log).lines().filter_map(commit).collect();
    match commits.len() {
        0 => return Err(BackfillError::NoHistory(excerpt(&file, 200))),
        1..=MAX_VERSIONS => {}
        _ => return Err(BackfillError::TooMany),
    }
    let repo = repo.to_owned();
    Ok(commits.into_iter().rev().map(move |(commit, time)| {
        let body = git(
            &repo,
            &["cat-file", "blob", &format!("{commit}:{}{file}", here(&repo))],
            MAX_BODY,
        )?;
        Ok(Version { commit, time, body })
    }))
}

/// How a path is made relative to the folder. A bare repository has no folders, and refuses `./`.
fn here(repo: &Path) -> &'static str {
    if repo.join("HEAD").is_file() && repo.join("objects").is_dir() { "" } else { "./" }
}

fn git(repo: &Path, args: &[&str], limit: u64) -> Result<Vec<u8>, GitError> {
    git::output(git::command(repo).args(args), limit)
}
