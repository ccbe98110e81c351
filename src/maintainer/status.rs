//! What is next, and what is overdue.

use crate::{
    model::{
        Time,
        text::count,
        time::{DAY, HOUR},
    },
    record::{Oracle, Outcome},
    writer::{StateCache, state_cache::CacheError},
};

/// How late a step of `tick` may be before a person should look.
const GRACE: i64 = HOUR;
/// How long a calendar may take.
const ANCHOR_GRACE: i64 = 2 * DAY;

pub(crate) struct Task {
    pub(crate) due: Time,
    pub(crate) subject: String,
    pub(crate) step: &'static str,
    /// What a person should do, once it is overdue.
    pub(crate) overdue: Option<&'static str>,
}

impl crate::writer::state_cache::Opened {
    /// The tasks of the ledger in `folder`, and first of all catching up if it was rolled back.
    pub(crate) fn tasks(
        &mut self,
        folder: &std::path::Path,
        now: Time,
    ) -> Result<Vec<Task>, CacheError> {
        use crate::log::writer::{beside, unheld};
        let (work, mut tasks) = (beside(folder, "work"), self.cache.tasks(now)?);
        // With a journal there, a commit is under way or is about to be finished.
        if let Some(size) =
            unheld(&work, &self.reader).ok().flatten().filter(|_| !work.join("journal").exists())
        {
            let overdue =
                Some("this copy is behind what was signed; `foreseal mirror` from a current one");
            tasks.insert(
                0,
                Task { due: now, subject: count(size, "record"), step: "catch up", overdue },
            );
        }
        Ok(tasks)
    }
}

impl StateCache {
    /// Each live question's next step, and the stamps that are owed, soonest first.
    pub(crate) fn tasks(&mut self, now: Time) -> Result<Vec<Task>, CacheError> {
        let mut tasks = Vec::new();
        let mut add = |subject: String, step, due: Time, late: Time, advice| {
            tasks.push(Task { due, subject, step, overdue: (now > late).then_some(advice) })
        };
        for id in self.live()? {
            let Some((state, rules)) = self.state.frozen(&id) else { continue };
            let (question, id) = (&state.question, id.to_string());
            match (state.opens_at(rules).filter(|_| !state.is_open()), &state.resolution) {
                _ if state.manifest.is_none() => {
                    add(id, "lock", question.lock, question.lock.plus(GRACE), "run `foreseal tick`")
                }
                (Some(opens), _) => add(
                    id,
                    "open",
                    opens,
                    opens.plus(GRACE),
                    "run `foreseal tick`, and check the drand relays",
                ),
                (None, Some((mark, resolution)))
                    if matches!(resolution.outcome, Outcome::Answer(_)) =>
                {
                    add(id, "score", mark.time, mark.time.plus(GRACE), "run `foreseal tick`")
                }
                _ => {
                    let advice = if question.oracle == Oracle::Panel {
                        "ask the panel for its votes, or annul it"
                    } else if self.state.lapsed(question).is_some() {
                        "nothing was released in time; `foreseal tick` annuls it"
                    } else {
                        "check its source, then amend or annul it"
                    };
                    add(id, "resolve", question.release, question.resolve_by, advice);
                }
            }
        }
        let head = &self.state.head;
        let confirmed = head
            .stamps
            .iter()
            .rev()
            .find(|(_, stamp)| stamp.run.is_some())
            .map_or(0, |(size, _)| *size);
        let pending: Vec<_> = head.stamps.range(confirmed + 1..).collect();
        if let Some((_, oldest)) = pending.first() {
            add(
                count(pending.len(), "pending stamp"),
                "upgrade",
                oldest.since,
                oldest.since.plus(ANCHOR_GRACE),
                "check the calendars and the source of headers",
            );
        }
        if head.stamps.last_key_value().map_or(0, |(size, _)| *size) < head.unstamped {
            add(
                "the checkpoint".into(),
                "stamp",
                head.owed_since,
                head.owed_since.plus(GRACE),
                "run `foreseal tick`, and check the calendars",
            );
        }
        for (id, archive) in self
            .state
            .sources
            .iter()
            .filter(|(_, archive)| archive.waiting > 0 && archive.own.withheld.is_empty())
        {
            let read = archive.own.polls.last().map(|poll| poll.time).unwrap_or_default();
            if archive.own.last_poll.is_some_and(|last| last > read) {
                add(
                    id.to_string(),
                    "capture",
                    read,
                    read.plus(DAY),
                    "its polls fail or cannot be read; see `foreseal log`",
                );
            }
        }
        tasks.sort_by(|a, b| (a.due, &a.subject).cmp(&(b.due, &b.subject)));
        Ok(tasks)
    }
}
