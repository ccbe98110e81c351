//! What a writer remembers of the outside from one run to the next. No audit reads it. Losing it
//! costs some requests, has `tick` tell of standing problems again, and makes the machine a new one.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU16,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    input::json,
    log::{CHECKPOINT, Reader},
    model::{Hash, Id, Time, time::HOUR},
    store::disk,
};

/// The place that was ahead, when a writer had itself seen the records that are lost.
pub(crate) const THIS_MACHINE: &str = "this machine";
const MAX_MEMORY: u64 = 16 << 20;
/// A disk that is rolled back keeps its files' identities, and shows only by the time that passed.
const UNBROKEN: Duration = Duration::from_secs(2 * 60 * 60);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// Whether the ledger was made here, and nothing else has touched it since. Only then is the
    /// rest known to reach back to its start.
    pub(crate) is_original: bool,
    /// Whether the place to publish to has been seen to hold a copy.
    pub(crate) has_published: bool,
    /// Whether forecasts come by an inbox, which must then be taken in before a lock.
    pub(crate) has_inbox: bool,
    /// The checkpoint file as this writer left it.
    left: Option<FileIdentity>,
    /// Whether the witnesses had seen nothing beyond that.
    was_witnessed: bool,
    /// What copies and witnesses were seen to hold that the ledger lacked, by place.
    pub(crate) ahead: BTreeMap<String, Ahead>,
    /// The last time at which the clock was believed.
    pub(crate) clock_believed: Option<Time>,
    /// A later time at which it was not.
    pub(crate) clock_doubted: Option<Time>,
    pub(crate) upgraded: Option<Time>,
    /// The size of the log that the listing was made for.
    pub(crate) listed: u64,
    /// By URL.
    pub(crate) witnesses: BTreeMap<String, WitnessMemory>,
    /// The calendars that were sent the last stamp.
    pub(crate) asked: BTreeSet<String>,
    /// The calendars that did not take it.
    pub(crate) missed: BTreeMap<String, Missed>,
    /// The calendars that are late with a block.
    pub(crate) stalled: BTreeMap<String, Backoff>,
    /// What each step of `tick` left undone when it last ran.
    pub(crate) steps: BTreeMap<String, Undone>,
    pub(crate) refusal: Option<Refusal>,
    /// The house entrants that `tick` calls, each with how many hours before a lock it starts.
    pub(crate) house: BTreeMap<Id, Option<NonZeroU16>>,
    /// The tasks that the webhook has been told of.
    pub(crate) alerted: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct WitnessMemory {
    /// The size that it last cosigned.
    pub(crate) size: u64,
    pub(crate) failure: Option<WitnessFailure>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WitnessFailure {
    pub(crate) why: String,
    /// It answered and said no, which waiting does not mend.
    pub(crate) is_refusal: bool,
    /// The size that it was asked to cosign.
    pub(crate) size: u64,
    pub(crate) backoff: Backoff,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Missed {
    /// The first record that no stamp of this calendar covers.
    pub(crate) from: u64,
    pub(crate) backoff: Backoff,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Undone {
    /// Since when the step has had a problem at every run.
    pub(crate) failing_since: Option<Time>,
    pub(crate) problems: Vec<String>,
    pub(crate) waiting: Vec<String>,
    pub(crate) skipped: Vec<String>,
}

/// Why the last run could not write at all.
#[derive(Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) since: Time,
    pub(crate) why: String,
    /// The root of the ledger then. Once that has changed, the cause may be gone.
    pub(crate) root: Option<Hash>,
}

/// A state of the log that somebody else has seen, and that a folder lacked.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ahead {
    pub(crate) size: u64,
    pub(crate) root: TheirRoot,
}

/// A witness tells its size, but not its root.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum TheirRoot {
    Is(Hash),
    IsNot(Hash),
    Unknown,
}

/// When a service first and last failed. It is left alone for half as long as it has been failing,
/// and for an hour at most.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Backoff {
    pub(crate) since: Time,
    pub(crate) last: Time,
}

/// Whether a step heeds what is remembered of slow and failing services.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// A person has asked for just this.
    Now,
    WhenDue,
}

/// A file's inode and the time of its last change. No copy or restore can keep that time.
type FileIdentity = (u64, i64, i64);

impl Memory {
    /// What is remembered in a ledger's work folder. A damaged file is as good as none.
    pub(crate) fn load(work: &Path) -> Self {
        let bytes = disk::read(&path(work), MAX_MEMORY).unwrap_or_default();
        json::typed(&bytes).unwrap_or_default()
    }

    /// A full disk must not turn a finished commit into an error, so this cannot fail.
    pub(crate) fn save(&self, work: &Path) {
        let _ = disk::place(&path(work), &json::pretty(self), None);
    }

    /// Whether the ledger is just as this writer left it, and so was not restored.
    pub(super) fn is_as_left(&self, folder: &Path) -> bool {
        self.left.is_some() && self.left == identity(&folder.join(CHECKPOINT))
    }

    /// Whether the witnesses had also seen nothing more then, and that was not long ago.
    pub(super) fn is_witnessed(&self, work: &Path) -> bool {
        let saved = path(work).metadata().and_then(|file| file.modified()).ok();
        let age = saved.and_then(|saved| saved.elapsed().ok());
        self.was_witnessed && age.is_some_and(|age| age < UNBROKEN)
    }

    /// Has the next writer ask the witnesses, whatever the folder looks like.
    pub(crate) fn doubt_the_witnesses(&mut self) {
        self.was_witnessed = false;
    }

    pub(super) fn leave(&mut self, folder: &Path, is_witnessed: bool) {
        self.left = identity(&folder.join(CHECKPOINT));
        self.was_witnessed = is_witnessed;
    }

    /// Saves how the ledger was left, and nothing else that this run has changed.
    pub(super) fn save_only_how_left(&self, work: &Path) {
        let saved = Self::load(work);
        if saved.left != self.left {
            let Self { left, was_witnessed, is_original, .. } = *self;
            Self { left, was_witnessed, is_original, ..saved }.save(work);
        }
    }
}

impl Ahead {
    pub(crate) fn is_held_by(self, log: &Reader) -> bool {
        log.at(self.size).is_ok_and(|ours| match self.root {
            TheirRoot::Is(root) => ours.root == root,
            TheirRoot::IsNot(root) => ours.root != root,
            TheirRoot::Unknown => true,
        })
    }
}

impl Backoff {
    /// After one more failure.
    pub(crate) fn after(earlier: Option<Self>, now: Time) -> Self {
        Self { since: earlier.map_or(now, |earlier| earlier.since.min(now)), last: now }
    }

    pub(crate) fn is_over(self, now: Time) -> bool {
        let rest = (self.last.since(self.since) / 2).min(HOUR);
        !(0..rest).contains(&now.since(self.last))
    }
}

pub(crate) fn path(work: &Path) -> PathBuf {
    work.join("memory.json")
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<FileIdentity> {
    use std::os::unix::fs::MetadataExt;
    let file = path.metadata().ok()?;
    Some((file.ino(), file.ctime(), file.ctime_nsec()))
}

#[cfg(not(unix))]
fn identity(_: &Path) -> Option<FileIdentity> {
    None
}
