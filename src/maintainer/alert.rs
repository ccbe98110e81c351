//! Calling for a person: the webhook, and the note that a writer leaves when it refuses to write.

use std::{collections::BTreeSet, path::Path};

use serde_json::json;

use super::status::{self, Task};
use crate::{
    log::{Checkpoint, reader::read_checkpoint, writer::beside},
    model::Time,
    net::{Http, HttpError, Request, Retrying},
    store::Folder,
    writer::{
        Services, WriteError,
        memory::{Memory, Refusal},
    },
};

/// Chat services take short messages only.
const MAX_LINES: usize = 10;

/// Never quotes the URL, which is a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AlertError {
    #[error("the webhook was not called: {0}")]
    Http(#[from] HttpError),
    #[error("the webhook answered with status {0}")]
    Status(u16),
}

/// Posts the overdue tasks that the webhook has not been told of. One that is seen to and comes back
/// is told again.
pub(super) fn send(
    origin: &str,
    overdue: &[Task],
    memory: &mut Memory,
    services: Services,
) -> Result<(), AlertError> {
    let keys: BTreeSet<String> = overdue.iter().map(Task::key).collect();
    memory.alerted.retain(|key| keys.contains(key));
    post_new(origin, overdue, memory, services)
}

/// Leaves a note for `status` that nothing could be written.
pub(crate) fn note_refusal(folder: &Path, error: &WriteError, now: Time) {
    remember(folder, error, now, |_, _| {});
}

/// The same after a tick, which also calls the webhook.
pub(crate) fn tick_failed(folder: &Path, error: &WriteError, now: Time, services: Services) {
    remember(folder, error, now, |memory, checkpoint| {
        let origin = checkpoint.map_or("a ledger", |checkpoint| &checkpoint.origin);
        let tasks: Vec<Task> = memory.refusal.iter().map(status::refusal).collect();
        if let Err(error) = post_new(origin, &tasks, memory, services) {
            crate::progress::warn(&error.to_string());
        }
    });
}

fn remember(
    folder: &Path,
    error: &WriteError,
    now: Time,
    then: impl FnOnce(&mut Memory, Option<&Checkpoint>),
) {
    // Another writer is at work, and the memory is its own.
    if error.is_busy() {
        return;
    }
    let work = beside(folder, "work");
    let signed = Folder::open(folder).ok().and_then(|files| read_checkpoint(&files).ok());
    let checkpoint = signed.map(|signed| signed.checkpoint);
    let mut memory = Memory::load(&work);
    let since = memory.refusal.as_ref().map_or(now, |refusal| refusal.since.min(now));
    let root = checkpoint.as_ref().map(|checkpoint| checkpoint.root);
    memory.refusal = Some(Refusal { since, why: error.to_string(), root });
    memory.doubt_the_witnesses();
    if matches!(error, WriteError::Clock(_)) {
        memory.clock_doubted = Some(now);
    }
    if let Some((place, seen)) = error.ahead() {
        // A place that has since gone back to an older state has still shown the newer one.
        if memory.ahead.get(place).is_none_or(|before| before.size <= seen.size) {
            memory.ahead.insert(place.into(), seen);
        }
    }
    then(&mut memory, checkpoint.as_ref());
    // A mistyped path has no work folder, and gets none.
    if work.is_dir() {
        memory.save(&work);
    }
}

fn post_new(
    origin: &str,
    overdue: &[Task],
    memory: &mut Memory,
    services: Services,
) -> Result<(), AlertError> {
    let new: Vec<&Task> =
        overdue.iter().filter(|task| !memory.alerted.contains(&task.key())).collect();
    let Some(url) = services.config.webhook.as_ref().filter(|_| !new.is_empty()) else {
        return Ok(());
    };
    let mut text = format!("{origin} needs a person.");
    text.extend(new.iter().take(MAX_LINES).map(|task| format!("\n- {task}")));
    if new.len() > MAX_LINES {
        text += &format!("\n`foreseal status` shows {} more.", new.len() - MAX_LINES);
    }
    // Chat services read <...> as a link or a call to everybody, and a cause may quote a server.
    let text = text.replace('<', "‹").replace('>', "›");
    let tasks: Vec<_> = new.iter().map(|task| task.json()).collect();
    let body = json!({ "text": text, "ledger": origin, "tasks": tasks });
    let mut request = Request::post(url, body.to_string().into(), 1 << 20);
    request.headers.push(("content-type".into(), "application/json".into()));
    let status = Retrying { http: services.http, retries: 1 }.send(&request)?.status;
    if !(200..300).contains(&status) {
        return Err(AlertError::Status(status));
    }
    memory.alerted.extend(new.iter().map(|task| task.key()));
    Ok(())
}
