//! The steps in a question's life after its freeze. Each does what is due, so any may be run twice.

use std::{collections::BTreeMap, ops::RangeBounds};

use rayon::prelude::*;

use super::{answer_key, door, history};
use crate::{
    evidence::{Entry, Role},
    model::{Bytes, Hash, Id, Number, Time, text::count},
    record::{
        Amendment, Opened, Opening, Oracle, Outcome, Payload, Record, Resolution, Rules, ScoreRow,
        Scores, Secret, Timing,
    },
    seal::timelock::Opener,
    season::{QuestionState, State, scoring},
    writer::{Ledger, Progress, Services, WriteError},
};

/// Logs the manifest of each question whose lock is at or before `until`. That is the time up to
/// which the caller has taken in all submissions.
pub(crate) fn lock(ledger: &mut Ledger, until: Time) -> Result<Progress, WriteError> {
    lock_after_inbox(ledger, until, Time::MAX)
}

/// The same where the inbox could be read only up to `whole_until`. A later lock shuts out for good
/// what waits there, so it is put off. It is not put off past half its window, since the forecasts
/// that are logged need its timestamp.
pub(crate) fn lock_after_inbox(
    ledger: &mut Ledger,
    until: Time,
    whole_until: Time,
) -> Result<Progress, WriteError> {
    let until = until.min(ledger.now());
    let oldest_held = door::oldest_arrival(&ledger.log.work);
    let mut progress = history::renew(ledger)?;
    let due = |_: &State, state: &QuestionState, rules: &Rules| {
        let lock = state.question.lock;
        let is_due = state.manifest.is_none() && lock <= until;
        let earliest = match lock <= whole_until {
            true => lock,
            false => half_window(state, rules).unwrap_or(Time::MAX),
        };
        is_due.then(|| (lock, earliest, state.due_manifest()))
    };
    for (lock, earliest, manifest) in for_live(ledger, due)? {
        if earliest > until {
            let id = &manifest.question;
            let limit = (earliest < Time::MAX).then(|| format!(", or else at {earliest}"));
            let limit = limit.unwrap_or_default();
            progress.problems.push(format!("{id} locks once the inbox is taken in{limit}"));
            continue;
        }
        if oldest_held.is_some_and(|arrived| arrived < lock) {
            progress.waiting.push(held_up(&manifest.question));
            continue;
        }
        progress.done.push(format!(
            "locked {} with {}",
            manifest.question,
            count(manifest.submissions.len(), "forecast")
        ));
        ledger.append(manifest)?;
    }
    Ok(progress)
}

/// Whether a question is still to be locked at one of `times`.
pub(crate) fn has_lock(
    ledger: &mut Ledger,
    times: impl RangeBounds<Time> + Sync,
) -> Result<bool, WriteError> {
    let due = |_: &State, state: &QuestionState, _: &Rules| {
        (state.manifest.is_none() && times.contains(&state.question.lock)).then_some(())
    };
    Ok(!for_live(ledger, due)?.is_empty())
}

/// Halfway from a question's lock to the time by which that should be in Bitcoin.
pub(super) fn half_window(state: &QuestionState, rules: &Rules) -> Option<Time> {
    let lock = state.question.lock;
    let has_window = state.question.timing != Timing::Retrospective;
    has_window.then(|| lock.plus(state.anchor_by(rules).since(lock) / 2))
}

/// Fetches each due round's beacon, and decrypts its questions' forecasts.
pub(crate) fn open_due(ledger: &mut Ledger, services: Services) -> Result<Progress, WriteError> {
    let (now, mut progress, mut rounds) = (ledger.now(), Progress::default(), BTreeMap::new());
    let due = |_: &State, state: &QuestionState, rules: &Rules| {
        let shut = state.manifest.is_some() && !state.is_open() && state.opens_at(rules)? <= now;
        shut.then_some((state.question.id.clone(), rules.beacon.clone()?, state.question.round?))
    };
    for (id, chain, round) in for_live(ledger, due)? {
        rounds.entry((chain.hash(), round)).or_insert((chain, Vec::new())).1.push(id);
    }
    for ((_, round), (chain, ids)) in rounds {
        let beacon = match chain.fetch(services.http, &services.config.relays, round) {
            Ok(beacon) => beacon,
            Err(error) => {
                progress
                    .problems
                    .push(format!("{} not opened yet: {error}", count(ids.len(), "question")));
                continue;
            }
        };
        let (opener, state) = (Opener::new(&chain, &beacon), ledger.state());
        let open = |id: &Id| {
            let question = state.questions.get(id)?;
            let forecasts = question.counted().map(|(_, filed)| {
                let decrypted = filed.submission.as_ref().map(|submission| {
                    question.decrypt(&state.head.ledger, &opener, submission, None)
                });
                let (secret, hint) = decrypted.unwrap_or_default();
                Opened { submission: filed.mark.index, secret, hint }
            });
            Some(Opening {
                question: id.clone(),
                beacon: Some(Bytes(beacon.signature())),
                forecasts: forecasts.collect(),
            })
        };
        for opening in ids.par_iter().filter_map(open).collect::<Vec<_>>() {
            progress.absorb(log_opening(ledger, opening)?);
        }
    }
    Ok(progress)
}

/// Opens a question from secrets that its entrants handed over, for when drand has stopped for good.
pub(crate) fn open_by_hand(
    ledger: &mut Ledger,
    id: &Id,
    secrets: &[Secret],
    services: Services,
    penalise_missing: bool,
) -> Result<Progress, WriteError> {
    let ledger_id: Hash = ledger.state().head.ledger;
    ledger.cache.question(id)?;
    let Some((state, rules)) = ledger.state().frozen(id) else { return Ok(Progress::default()) };
    let answers = |(chain, round): (&crate::seal::timelock::Chain, u64)| {
        chain.fetch(services.http, &services.config.relays, round).is_ok()
    };
    if !state.is_open() && rules.beacon.as_ref().zip(state.question.round).is_some_and(answers) {
        return Err(WriteError::Invalid(format!(
            "drand has the round of {id}, so open it without --by-hand"
        )));
    }
    if state.is_open() {
        return Ok(Progress::default());
    }
    let forecasts = state.counted().map(|(_, filed)| {
        let fits = |secret: &&Secret| {
            filed
                .submission
                .as_ref()
                .is_some_and(|submission| state.accepts(&ledger_id, submission, secret))
        };
        Opened {
            submission: filed.mark.index,
            secret: secrets.iter().find(fits).cloned(),
            hint: None,
        }
    });
    let opening = Opening { question: id.clone(), beacon: None, forecasts: forecasts.collect() };
    let missing: Vec<&str> = state
        .counted()
        .zip(&opening.forecasts)
        .filter(|(_, opened)| opened.secret.is_none())
        .map(|((id, _), _)| &**id)
        .collect();
    if !missing.is_empty() && !penalise_missing {
        return Err(WriteError::Invalid(format!(
            "there is no valid kept forecast of {}; get it, or give --penalise-missing",
            missing.join(", ")
        )));
    }
    log_opening(ledger, opening)
}

/// Logs each outcome that the evidence forces, disclosing answer keys whose time has come.
pub(crate) fn resolve(ledger: &mut Ledger) -> Result<Progress, WriteError> {
    let (now, mut progress, mut keys) = (ledger.now(), Progress::default(), BTreeMap::new());
    let keyed = |_: &State, state: &QuestionState, _: &Rules| match &state.question.oracle {
        Oracle::Key { id, .. } => {
            Some((id.clone(), state.manifest.is_some() && state.question.release <= now))
        }
        _ => None,
    };
    for (key, ready) in for_live(ledger, keyed)? {
        *keys.entry(key).or_insert(true) &= ready;
    }
    keys.retain(|id, ready| {
        *ready
            && ledger.state().head.answer_keys.get(id).is_some_and(|key| key.disclosure.is_none())
    });
    for id in keys.into_keys() {
        match answer_key::kept(ledger, &id)? {
            Some(secret) => ledger
                .append(secret)
                .map(|()| progress.done.push(format!("disclosed the answer key {id}")))?,
            None => progress.problems.push(format!(
                "the answer key {id} is due, and is not in {}",
                ledger.private("").display()
            )),
        }
    }
    let due = |all: &State, state: &QuestionState, rules: &Rules| {
        (state.manifest.is_some() && state.resolution.is_none())
            .then(|| all.due_resolution(state, rules))?
    };
    for resolution in for_live(ledger, due)? {
        let state = ledger.state().questions.get(&resolution.question);
        let period = state.and_then(|state| ledger.state().next_period(state));
        let from =
            period.filter(|_| resolution.snapshot.is_some()).map(|day| format!(", for {day}"));
        let done = format!(
            "resolved {}: {}{}",
            resolution.question,
            resolution.outcome,
            from.unwrap_or_default()
        );
        progress.absorb(append_or_report(ledger, resolution, done)?);
    }
    Ok(progress)
}

pub(crate) fn annul(
    ledger: &mut Ledger,
    id: &Id,
    reason: &str,
    detail: Option<String>,
    decided: Option<Time>,
) -> Result<Progress, WriteError> {
    let outcome = Outcome::Annulled(reason.into());
    let now = ledger.now();
    let oldest_held = door::oldest_arrival(&ledger.log.work);
    let state = ledger.cache.question(id)?;
    if state.outcome() == Some(&outcome) {
        return Ok(Progress::default());
    }
    let mut progress = Progress::did(format!("annulled {id}"));
    // Without a manifest its forecasts could never be opened, or put back on a board.
    if state.manifest.is_none() && state.resolution.is_none() && state.question.lock <= now {
        if oldest_held.is_some_and(|arrived| arrived < state.question.lock) {
            return Err(WriteError::Invalid(format!("{}; run this again", held_up(id))));
        }
        let manifest = state.due_manifest();
        ledger.append(manifest)?;
    } else if state.manifest.is_none() && state.payload > 0 {
        progress.waiting.push("run `foreseal stamp` now: only a timestamp shows that this came before its forecasts could be read".into());
    }
    ledger.append(Resolution { decided, detail, ..Resolution::new(id.clone(), outcome) })?;
    Ok(progress)
}

/// Moves a frozen question's times or period, and binds it to its source as that is now defined.
pub(crate) fn amend(
    ledger: &mut Ledger,
    id: &Id,
    reason: String,
    (release, resolve_by): (Option<Time>, Option<Time>),
    period: Option<String>,
) -> Result<Progress, WriteError> {
    let was = ledger.cache.question(id)?.question.clone();
    let feed = was.feed().map(|feed| {
        let version = ledger
            .state()
            .sources
            .get(&feed.source)
            .map_or(feed.version, |archive| archive.version);
        crate::record::Feed {
            version,
            period: period.or_else(|| feed.period.clone()),
            ..feed.clone()
        }
    });
    let release = release.unwrap_or(was.release);
    let resolve_by = resolve_by.unwrap_or(was.resolve_by.plus(release.since(was.release)));
    if (release, resolve_by, feed.as_ref()) == (was.release, was.resolve_by, was.feed()) {
        return Ok(Progress::default());
    }
    let index = ledger.next();
    ledger.append(Amendment { question: id.clone(), reason, release, resolve_by, feed })?;
    let change = ledger.cache.question(id)?.amendments.last();
    let hash = change.map(|change| change.hash).unwrap_or_default();
    Ok(Progress::did(format!(
        "amended {id} in record {index}; it is unproven until an auditor's policy has \
         accept_amendments = [\"{hash}\"]"
    )))
}

/// Publishes the scores of each question that is opened and answered, and then the boards.
pub(crate) fn score(ledger: &mut Ledger) -> Result<Progress, WriteError> {
    let mut progress = Progress::default();
    for scores in for_live(ledger, |_, state, rules| scores(state, rules))? {
        let done = format!("scored {}", scores.question);
        progress.absorb(append_or_report(ledger, scores, done)?);
    }
    let stale = ledger.state().head.seasons.iter().filter(|(_, season)| season.stale.is_some());
    for standings in stale.map(|(id, season)| season.standings(id)).collect::<Vec<_>>() {
        progress.done.push(format!("logged the board of {}", standings.season));
        ledger.append(standings)?;
    }
    Ok(progress)
}

fn held_up(question: &Id) -> String {
    format!("{question} locks once `serve` has logged the submissions that came in time")
}

/// One question's refusal must not hold up the others.
fn append_or_report(
    ledger: &mut Ledger,
    record: impl Into<Record>,
    done: String,
) -> Result<Progress, WriteError> {
    match ledger.append(record) {
        Err(refusal @ WriteError::Refused(_)) => {
            Ok(Progress { problems: vec![refusal.to_string()], ..Progress::default() })
        }
        appended => appended.map(|()| Progress::did(done)),
    }
}

fn log_opening(ledger: &mut Ledger, opening: Opening) -> Result<Progress, WriteError> {
    let void = opening.forecasts.iter().filter(|opened| opened.secret.is_none()).count();
    let told = format!(
        "opened {}: {}, {void} void",
        opening.question,
        count(opening.forecasts.len(), "forecast")
    );
    ledger.append(opening).map(|()| Progress::did(told))
}

/// What `step` makes of each live question.
fn for_live<T: Send>(
    ledger: &mut Ledger,
    step: impl Fn(&State, &QuestionState, &Rules) -> Option<T> + Sync,
) -> Result<Vec<T>, WriteError> {
    let (live, all) = (ledger.cache.live()?, ledger.state());
    Ok(live
        .par_iter()
        .filter_map(|id| all.frozen(id).and_then(|(state, rules)| step(all, state, rules)))
        .collect())
}

fn scores(state: &QuestionState, rules: &Rules) -> Option<Scores> {
    let (Some(Outcome::Answer(answer)), true, None) =
        (state.outcome(), state.is_open(), scoring::unknown_rule(rules))
    else {
        return None;
    };
    let entries = state.counted().map(|(entrant, filed)| {
        let secret = match filed.submission.as_ref().map(|submission| &submission.payload) {
            Some(Payload::Plaintext(secret)) => Some(secret),
            _ => filed.opened.as_ref().and_then(|opened| opened.secret.as_ref()),
        };
        Entry {
            void: secret.is_none(),
            ..Entry::new(
                entrant.name(),
                Role::Entrant,
                secret.map(|secret| secret.forecast.clone()),
            )
        }
    });
    let mut case = scoring::case(state, rules, Some(answer.clone()), entries.collect());
    case.score();
    let number = |value: f64| Number::saturating(case.rounded(value));
    let row = |entry: &Entry| {
        Some(ScoreRow {
            entrant: entry.entrant.parse().ok()?,
            loss: number(entry.loss?),
            skill: entry.skill.map(number),
        })
    };
    Some(Scores {
        question: state.question.id.clone(),
        rows: case.entries.iter().filter_map(row).collect(),
    })
}
