//! Getting a source's bytes: one poll over HTTP, or the history of a file in git.

mod git;
mod more;
mod poll;
mod source;
mod template;

pub(crate) use git::git_history;
pub(crate) use poll::{Outcome, Poll, poll};
pub(crate) use source::{Schedule, SourceFile, Watched};
pub(crate) use template::echoes_secret;

use crate::source::Source;

/// Looks up an environment variable.
pub(crate) type Env<'a> = &'a dyn Fn(&str) -> Option<String>;
