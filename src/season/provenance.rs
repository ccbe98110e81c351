//! Where a value came from. A value that is made of several is as weak as the weakest of them.

use serde::{Deserialize, Serialize};

use crate::{
    model::{Time, time::HOUR},
    record::{Method, Poll},
    source::Source,
};

/// How long a poll can take with all its retries, and so how old the date in its URL may be.
const LONGEST_POLL: i64 = 2 * HOUR;

/// From the strongest to the weakest. All but the first are the operator's word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Provenance {
    /// Fetched from the source as it is now defined.
    Live,
    /// Fetched, but from an earlier day's URL, or with an earlier version's URL or headers.
    OtherUrl,
    /// Fetched from the URL of a missed day, by when it may have been revised.
    CaughtUp,
    /// Last fetched while the source had another URL or extractor.
    OldVersion,
    File,
    Backfill,
    Typed,
    /// No poll gave a value.
    #[default]
    Unpolled,
}

/// A poll whose content is known. A track has one for each poll, so it is stored without names.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "(u64, Time, Provenance)", into = "(u64, Time, Provenance)")]
pub(crate) struct Polled {
    /// The snapshot's record. Two polls can share a second, so only this tells them apart.
    pub(crate) index: u64,
    pub(crate) time: Time,
    pub(crate) provenance: Provenance,
}

impl Provenance {
    pub(super) fn of(poll: &Poll, source: &Source) -> Self {
        let is_current = |time: Time| source.url_at(time) == poll.url;
        match poll.method {
            Method::Live if is_current(poll.fetched) => Self::Live,
            Method::Live if is_current(poll.fetched.plus(-LONGEST_POLL)) => Self::Live,
            Method::Live => Self::OtherUrl,
            Method::CatchUp => Self::CaughtUp,
            Method::File => Self::File,
            Method::Backfill => Self::Backfill,
        }
    }

    /// Whether the bytes came from an ordinary poll, of whichever URL.
    pub(super) fn is_fetched(self) -> bool {
        self <= Self::OtherUrl
    }

    /// Whether a poll's lack of a value shows that it was not out. The operator picks a file's bytes.
    pub(super) fn shows_absence(self) -> bool {
        matches!(self, Self::Live | Self::Backfill)
    }

    /// What a value rests on, unless that is a live poll.
    pub(crate) fn weakness(self) -> Option<&'static str> {
        match self {
            Self::Live => None,
            Self::OtherUrl => Some("a poll with another URL or other headers than the source's"),
            Self::CaughtUp => Some("a late poll of a day that was missed"),
            Self::OldVersion => Some("an earlier version of the source"),
            Self::File => Some("a file"),
            Self::Backfill => Some("a backfill"),
            Self::Typed => Some("figures that the operator typed in"),
            Self::Unpolled => Some("no poll at all"),
        }
    }
}

impl From<(u64, Time, Provenance)> for Polled {
    fn from((index, time, provenance): (u64, Time, Provenance)) -> Self {
        Self { index, time, provenance }
    }
}

impl From<Polled> for (u64, Time, Provenance) {
    fn from(poll: Polled) -> Self {
        (poll.index, poll.time, poll.provenance)
    }
}
