//! Holding the machine's clock against the world's before anything is dated by it. A record cannot
//! be taken back: one from a fast clock locks or annuls early, and bars the writer until that time.

use crate::{
    model::{
        Time,
        time::{DAY, HOUR, span},
    },
    remote::DEFAULT_RELAYS,
    seal::timelock::{BeaconError, Chain},
    writer::{Ledger, Services, WriteError},
};

/// A shorter step forward is believed, unless it passes a deadline.
const JUMP: i64 = HOUR;
/// Allows for a relay that lags.
const LAG: i64 = 60;
/// A longer step needs somebody's word when nobody is watching.
const LEAP: i64 = 30 * DAY;

/// Who is about to write, which decides whom the check may ask.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// A command that would contact no calendar.
    Quiet,
    /// A command that stamps.
    Stamping,
    Tick,
    /// A server that takes in submissions. It asks about each lock only once.
    Intake,
}

enum Evidence {
    Confirms,
    /// With what contradicts it.
    Contradicts(String),
    Silent,
}

/// Refuses if the clock has jumped, or has passed a deadline, and the world says that it is fast.
pub(crate) fn check(
    ledger: &mut Ledger,
    services: Services,
    caller: Caller,
) -> Result<(), WriteError> {
    let now = ledger.now();
    let logged = ledger.state().head.time;
    let believed = ledger.memory.clock_believed.filter(|time| *time <= now);
    if caller == Caller::Intake && believed == Some(now) {
        return Ok(());
    }
    let last = believed.map_or(logged, |believed| believed.max(logged));
    let jumped = (now.since(last) > JUMP).then(|| now.plus(-JUMP));
    let deadline = newest_deadline(ledger, believed.unwrap_or(logged), caller)?;
    let deadline = deadline.map(|deadline| deadline.plus(-LAG));
    if let Some(needed) = jumped.max(deadline).filter(|_| !services.config.trust_clock) {
        let is_unwatched = matches!(caller, Caller::Tick | Caller::Intake);
        let is_doubted = ledger.memory.clock_doubted.is_some_and(|time| last < time && time <= now);
        match has_come(needed, ledger, services, caller) {
            Evidence::Contradicts(what) => return Err(doubt(now, &format!("but {what}"))),
            Evidence::Silent if is_unwatched && now.since(last) > LEAP => {
                let leap = span(now.since(last));
                let why = format!("which is {leap} after the last run, and nobody confirms that");
                return Err(doubt(now, &why));
            }
            Evidence::Silent if is_doubted => {
                return Err(doubt(
                    now,
                    "which an earlier run doubted, and nobody has confirmed since",
                ));
            }
            // It did not ask the calendars, so the next tick must.
            Evidence::Silent if caller == Caller::Quiet => return Ok(()),
            Evidence::Confirms | Evidence::Silent => {}
        }
    }
    ledger.memory.clock_believed = Some(now);
    ledger.memory.clock_doubted = None;
    Ok(())
}

fn doubt(now: Time, why: &str) -> WriteError {
    WriteError::Clock(format!(
        "the clock says {now}, {why}. Nothing was written. Set the clock right; if it is right, \
         run this once with --trust-clock"
    ))
}

/// The newest lock that is due, or the newest `resolve_by` that has passed since `last`.
fn newest_deadline(
    ledger: &mut Ledger,
    last: Time,
    caller: Caller,
) -> Result<Option<Time>, WriteError> {
    let now = ledger.now();
    let live = ledger.cache.live()?;
    let questions = live.iter().filter_map(|id| ledger.state().questions.get(id));
    let deadlines = questions.flat_map(|state| {
        let lock = state.manifest.is_none().then_some(state.question.lock);
        let lock = lock.filter(|lock| caller != Caller::Intake || *lock > last);
        let resolve_by = state.question.resolve_by;
        [lock, (state.resolution.is_none() && resolve_by > last).then_some(resolve_by)]
    });
    Ok(deadlines.flatten().filter(|deadline| *deadline <= now).max())
}

/// drand's signature proves that a time has come. Its lack may also mean that drand has stopped, so
/// the calendars get a word too.
fn has_come(time: Time, ledger: &Ledger, services: Services, caller: Caller) -> Evidence {
    let by_drand = match beacon(ledger, services) {
        None => Evidence::Silent,
        Some(chain) => {
            match chain.fetch(services.http, &services.config.relays, chain.round_at(time)) {
                Ok(_) => return Evidence::Confirms,
                Err(BeaconError::NotYet(_)) => {
                    Evidence::Contradicts(format!("drand has not even reached {time}"))
                }
                Err(_) => Evidence::Silent,
            }
        }
    };
    if caller == Caller::Quiet && matches!(by_drand, Evidence::Silent) {
        return by_drand;
    }
    // A date from before the last record, or from far ahead, is of a clock that is itself wrong.
    let plausible = ledger.state().head.time.plus(-JUMP)..=ledger.now().plus(DAY);
    let dates = services.config.calendars.clocks(services.http).into_iter();
    match dates.filter(|date| plausible.contains(date)).max() {
        Some(date) if date >= time => Evidence::Confirms,
        Some(date) => Evidence::Contradicts(format!("the calendars say {date}")),
        None => by_drand,
    }
}

/// The chain of a running season, unless it is a private one that the public relays do not have.
fn beacon<'a>(ledger: &'a Ledger, services: Services) -> Option<&'a Chain> {
    let head = &ledger.state().head;
    let running = head.seasons.values().filter(|season| !season.closed);
    let mut chains = running.filter_map(|season| head.rules.get(&season.rules)?.beacon.as_ref());
    chains.find(|chain| {
        services.config.relays != DEFAULT_RELAYS || chain.hash() == Chain::quicknet().hash()
    })
}
