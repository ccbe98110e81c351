//! Keeps a lock from overtaking a submission that came before it. A server holds a submission until
//! it gets the ledger, and meanwhile another process may be about to lock. So the server keeps the
//! time of its oldest one in a file, and holds a lock on that file for as long as the time counts.

use std::{
    collections::BTreeMap,
    fs::{File, TryLockError},
    io::{Seek, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{clock::Clock, model::Time, store::disk};

pub(crate) struct Door {
    path: PathBuf,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// How many submissions came at each time.
    arrivals: BTreeMap<Time, u64>,
    /// Open and locked while there are any.
    file: Option<File>,
}

/// Stands for one submission, from its arrival until it is logged or refused.
pub(crate) struct Ticket {
    door: Arc<Door>,
    pub(crate) arrived: Time,
}

/// When the oldest submission arrived that a server still holds. `work` is the ledger's work folder.
pub(crate) fn oldest_arrival(work: &Path) -> Option<Time> {
    let arrival = |path: PathBuf| {
        let file = File::open(&path).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        // An empty file is about to get its time, which may be before any lock.
        let text = std::io::read_to_string(file).unwrap_or_default();
        is_held.then(|| text.parse().unwrap_or_default())
    };
    disk::list(&work.join("door")).ok()?.into_iter().filter_map(arrival).min()
}

impl Door {
    pub(crate) fn new(work: &Path) -> Arc<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let name = format!("{}-{}", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        Arc::new(Self { path: work.join("door").join(name), waiting: Mutex::default() })
    }

    /// The clock is read once the file is locked. Whoever has read a later time then finds it so.
    pub(crate) fn enter(self: &Arc<Self>, clock: &dyn Clock) -> Ticket {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.arrivals.is_empty() {
            waiting.file = self.lock().ok();
        }
        let arrived = clock.now();
        waiting.change(|arrivals| *arrivals.entry(arrived).or_default() += 1);
        Ticket { door: self.clone(), arrived }
    }

    /// If this fails the disk is in trouble, and the commit will say so.
    fn lock(&self) -> std::io::Result<File> {
        let open = || File::options().write(true).create(true).truncate(false).open(&self.path);
        let file = open().or_else(|_| {
            std::fs::create_dir(disk::parent(&self.path))?;
            open()
        })?;
        file.lock().map(|()| file)
    }
}

impl Waiting {
    fn change(&mut self, change: impl FnOnce(&mut BTreeMap<Time, u64>)) {
        let before = self.arrivals.keys().next().copied();
        change(&mut self.arrivals);
        match (self.arrivals.keys().next(), &mut self.file) {
            (None, file) => *file = None,
            // Every time has the same length, so each covers the last.
            (Some(oldest), Some(file)) if before != Some(*oldest) => {
                let _ = file.rewind().and_then(|()| file.write_all(oldest.to_string().as_bytes()));
            }
            (Some(_), _) => {}
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut waiting = self.door.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.change(|arrivals| match arrivals.get_mut(&self.arrived) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = arrivals.remove(&self.arrived),
        });
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
