//! What goes to stderr while work is under way: a progress bar, and warnings.

use std::{
    collections::BTreeSet,
    io::Write,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Says each thing once, since a server reads its files again at every tick.
pub(crate) fn warn(message: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_owned()) {
        let _ = writeln!(std::io::stderr(), "warning: {}", crate::model::text::printable(message));
    }
}

/// Shown only on a terminal, and only once the work has taken a moment.
pub(crate) struct Bar(ProgressBar, Instant);

pub(crate) fn bar(total: u64, unit: &'static str) -> Bar {
    let style = ProgressStyle::with_template("{bar:30} {human_pos}/{human_len} {msg}, {eta} left");
    let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    Bar(bar.with_style(style).with_message(unit), Instant::now())
}

impl Bar {
    pub(crate) fn inc(&self, done: u64) {
        if self.0.is_hidden() && self.1.elapsed() > Duration::from_millis(500) {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(done);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
