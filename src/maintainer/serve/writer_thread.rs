//! The server's one writer. Whatever has queued up during a commit goes into the next, so the cost
//! of a sync is shared; and a lock cannot overtake a submission that has its receipt.

use std::{
    sync::{
        Arc, PoisonError,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{QUEUE, Shared};
use crate::{
    entrant::{
        questions,
        sealed_file::{Delivery, Reply},
    },
    maintainer::{current, intake, tick},
    model::text::printable,
    net::Network,
    writer::{Ledger, Services, WriteError},
};

/// After this long without work the ledger is let go, so that a maintainer's commands can write.
const IDLE: Duration = Duration::from_millis(250);

pub(super) enum Job {
    Deliver(Delivery, oneshot::Sender<Reply>),
    Questions(oneshot::Sender<serde_json::Value>),
}

pub(super) struct WriterThread {
    shared: Arc<Shared>,
    http: Network,
    ledger: Option<Ledger>,
    /// Whether the last comparison with the published copies and the witnesses passed.
    current: bool,
}

impl WriterThread {
    /// Fails at once on a wrong key or a ledger that is behind.
    pub(super) fn open(shared: Arc<Shared>) -> Result<Self, WriteError> {
        let mut writer_thread =
            Self { shared, http: Network::default(), ledger: None, current: false };
        writer_thread.with_ledger(|_, _| Ok(())).map(|()| writer_thread)
    }

    /// Works until every sender has gone.
    pub(super) fn run(mut self, queue: &Receiver<Job>) {
        let (every, mut ticked) = (self.shared.settings.tick, None::<Instant>);
        loop {
            let outcome = match queue.recv_timeout(IDLE) {
                Ok(job) => Some(self.with_ledger(|ledger, _| {
                    work(ledger, std::iter::once(job).chain(queue.try_iter()))
                })),
                Err(idle) => {
                    let saved = self.ledger.take().map(|mut ledger| ledger.save());
                    if idle == RecvTimeoutError::Disconnected {
                        return;
                    }
                    saved.filter(Result::is_err)
                }
            };
            if let Some(outcome) = outcome {
                self.note(outcome);
            }
            if every.is_some_and(|every| ticked.is_none_or(|ticked| ticked.elapsed() >= every)) {
                let outcome = self.with_ledger(|ledger, services| {
                    let progress =
                        tick::run(ledger, services, |ledger| work(ledger, queue.try_iter()))?;
                    progress.done.iter().for_each(|line| tracing::info!("{}", printable(line)));
                    progress.problems.iter().for_each(|line| tracing::warn!("{}", printable(line)));
                    Ok(())
                });
                self.note(outcome);
                ticked = Some(Instant::now());
            }
        }
    }

    /// After any error the ledger is dropped, and opening it again recovers it from the disk.
    fn with_ledger(
        &mut self,
        task: impl FnOnce(&mut Ledger, Services) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        let settings = &self.shared.settings;
        let services = Services { config: &settings.config, http: &self.http };
        let mut ledger = self.ledger.take().map_or_else(
            || Ledger::open(&settings.folder, settings.key.clone(), settings.clock.clone()),
            Ok,
        )?;
        if !std::mem::take(&mut self.current) {
            current::check(&mut ledger, services)?;
        }
        task(&mut ledger, services)?;
        (self.ledger, self.current) = (Some(ledger), true);
        Ok(())
    }

    fn note(&self, outcome: Result<(), WriteError>) {
        let trouble = outcome.err().map(|error| printable(&error.to_string()));
        if let Some(why) = &trouble {
            tracing::error!("{why}");
        }
        *self.shared.trouble.lock().unwrap_or_else(PoisonError::into_inner) = trouble;
    }
}

/// A job whose sender is dropped unanswered is told to try again.
fn work(ledger: &mut Ledger, jobs: impl Iterator<Item = Job>) -> Result<(), WriteError> {
    let (mut deliveries, mut waiting) = (Vec::new(), Vec::new());
    for job in jobs.take(QUEUE) {
        match job {
            Job::Deliver(delivery, answer) => {
                deliveries.push(delivery);
                waiting.push(answer);
            }
            Job::Questions(answer) => {
                let now = ledger.now();
                _ = answer.send(questions::open(&mut ledger.cache, now)?)
            }
        }
    }
    let before = ledger.next();
    let replies = intake::accept(ledger, deliveries)?;
    if !replies.is_empty() {
        let refused: usize = replies.iter().map(|reply| reply.refused.len()).sum();
        tracing::info!(
            requests = replies.len(),
            logged = ledger.next() - before,
            refused,
            size = ledger.next(),
            "committed"
        );
    }
    waiting.into_iter().zip(replies).for_each(|(answer, reply)| _ = answer.send(reply));
    Ok(())
}
