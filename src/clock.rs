//! Where "now" comes from.

use std::path::PathBuf;

use crate::model::{ParseError, Time};

pub(crate) trait Clock: Sync {
    fn now(&self) -> Time;
}

impl Clock for Time {
    fn now(&self) -> Time {
        *self
    }
}

/// The clock of a command: the system's, unless `FORESEAL_CLOCK` names a file that holds a time.
/// A file lets several processes rehearse a week together in a minute.
pub(crate) struct ProcessClock(Option<(PathBuf, Time)>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClockError {
    #[error("FORESEAL_CLOCK must name a file that holds a time: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("the file that FORESEAL_CLOCK names must hold a time: {0}")]
    NotATime(#[from] ParseError),
}

impl ProcessClock {
    pub(crate) fn new() -> Result<Self, ClockError> {
        let Some(path) = std::env::var_os("FORESEAL_CLOCK").filter(|path| !path.is_empty()) else {
            return Ok(Self(None));
        };
        let start = std::fs::read_to_string(&path)?.trim().parse()?;
        Ok(Self(Some((path.into(), start))))
    }
}

impl Clock for ProcessClock {
    fn now(&self) -> Time {
        let Some((path, start)) = &self.0 else {
            return Time::from_unix(chrono::Utc::now().timestamp());
        };
        let text = std::fs::read_to_string(path).unwrap_or_default();
        text.trim().parse().unwrap_or(*start)
    }
}
