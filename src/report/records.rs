//! A line for each record of a log.

use crate::sheet::Cell;
use crate::{
    model::text::{count, excerpt},
    record::{Logged, Record, Storage},
};

pub(crate) const HEADER: [&str; 5] = ["index", "time", "type", "question", "summary"];

pub(crate) fn row(logged: &Logged) -> Vec<Cell> {
    let Logged { index, time, record, .. } = logged;
    vec![
        Cell::count(*index),
        Cell::text(time),
        Cell::text(record.kind()),
        Cell::maybe(record.question()),
        Cell::text(excerpt(&summary(record), 120)),
    ]
}

fn summary(record: &Record) -> String {
    match record {
        Record::Genesis(genesis) => genesis.origin.clone(),
        Record::LogKey(change) => change.key.to_string(),
        Record::Stamp(stamp) => format!(
            "size {}{}",
            stamp.size,
            stamp.headers.first().map_or(String::new(), |run| format!(", block {}", run.height))
        ),
        Record::Token(token) => format!("size {}", token.size),
        Record::Cosigned(kept) => format!("size {}", kept.checkpoint.checkpoint.size),
        Record::Import(import) => {
            format!("{}: {} from {}", import.name, count(import.files.len(), "file"), import.from)
        }
        Record::Sealed(sealed) => sealed.question.clone().unwrap_or_default(),
        Record::Reveal(reveal) => format!("record {}: {}", reveal.sealed, reveal.name),
        Record::OwnOutcome(given) => format!("record {}: {}", given.sealed, given.outcome),
        Record::Source(source) => format!("{}: {}", source.id, source.url),
        Record::Snapshot(snapshot) => {
            let poll = &snapshot.poll;
            let body = match (poll.body, poll.storage) {
                (None, _) => format!("failed: {}", poll.error.as_deref().unwrap_or_default()),
                (Some(_), Storage::None) => "unchanged".into(),
                (Some(body), Storage::Private) => format!("{} bytes, private", body.length),
                (Some(body), Storage::Public) => format!("{} bytes", body.length),
            };
            format!("{}, {}: {body}", poll.source, poll.method.name())
        }
        Record::Takedown(takedown) => format!("{}: {}", takedown.body.short(), takedown.reason),
        Record::Season(season) => {
            format!("{}: {}", season.id, season.reason.as_ref().unwrap_or(&season.title))
        }
        Record::Close(close) => close.season.to_string(),
        Record::Entrant(entrant) => format!(
            "{}: {}{}",
            entrant.id,
            entrant.name,
            if entrant.house { " (house)" } else { "" }
        ),
        Record::Description(description) => {
            format!("{}: {}", description.entrant, description.name)
        }
        Record::KeyChange(change) => format!(
            "{}: {}",
            change.entrant,
            change.key.map_or("revoked".into(), |key| key.to_string())
        ),
        Record::AnswerKey(key) => key.id.to_string(),
        Record::Disclosure(disclosure) => disclosure.id.to_string(),
        Record::Question(question) => crate::model::text::one_line(&question.text),
        Record::Amendment(amendment) => amendment.reason.clone(),
        Record::NewHistory(history) => {
            let reach = history.points.last().map(|(day, _)| format!(", up to {day}"));
            count(history.points.len(), "point") + &reach.unwrap_or_default()
        }
        Record::Submission(submission) => {
            format!("{}, sequence number {}", submission.entrant, submission.sequence)
        }
        Record::Manifest(manifest) => count(manifest.submissions.len(), "forecast"),
        Record::Opening(opening) => count(opening.forecasts.len(), "forecast"),
        Record::Vote(vote) => format!("{}: {:?}", vote.resolver, vote.choice).to_lowercase(),
        Record::Resolution(resolution) => resolution.outcome.to_string(),
        Record::Scores(scores) => count(scores.rows.len(), "score"),
        Record::Standings(standings) => {
            format!("{}: {}", standings.season, count(standings.rows.len(), "row"))
        }
    }
}
