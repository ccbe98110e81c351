//! Choosing which of a ledger's timestamps goes into a proof file.

use super::prove::ProveError;
use crate::{
    anchor::Proof,
    evidence::Code,
    grade::Bound,
    model::{Grade, Time},
    record::{Record, Stamp, stream},
    writer::{Opened, headers::Headers, state_cache::CacheError},
};

/// What a stamp is worth to a checker, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Worth {
    Bound(Time),
    /// Its headers cannot be checked here. If they are right, it gives about this bound.
    Headers(Time),
    /// It names the block of this height, and comes with no headers.
    Block(u32),
    Pending,
}

/// The stamp over record `index` that gives the earliest bound, or else the one most likely to. A
/// false or stuck one must not spoil an entrant's proof while the ledger holds a sound one.
pub(crate) fn earliest_stamp(
    ledger: &Opened,
    index: u64,
    source: &Headers,
) -> Result<Option<(Worth, Stamp)>, ProveError> {
    let mut best = None::<(Worth, Stamp)>;
    for found in ledger.cache.stamps_from(index + 1) {
        let (_, state) = found.map_err(CacheError::from)?;
        // No stamp can give a bound from before it was made, and each could cost a request.
        if best.as_ref().and_then(|(worth, _)| worth.time()).is_some_and(|time| time < state.since)
        {
            break;
        }
        for record in state.records.iter().rev() {
            let Record::Stamp(stamp) = stream::one(&ledger.reader, *record)?.record else {
                continue;
            };
            let Ok(proof) = Proof::parse(&stamp.proof.load(&*ledger.reader.files)?) else {
                continue;
            };
            let Some(worth) = Worth::of(&proof, &stamp, source) else { continue };
            if best.as_ref().is_none_or(|(known, _)| worth < *known) {
                best = Some((worth, *stamp));
            }
        }
    }
    Ok(best)
}

impl Worth {
    pub(crate) fn time(self) -> Option<Time> {
        match self {
            Self::Bound(time) | Self::Headers(time) => Some(time),
            Self::Block(_) | Self::Pending => None,
        }
    }

    /// `None` for a stamp that will never give a bound.
    fn of(proof: &Proof, stamp: &Stamp, source: &Headers) -> Option<Self> {
        let why = match Bound::stamped(&source.judge(proof, &stamp.headers)) {
            Ok(bound) => return Some(Self::Bound(bound.time)),
            Err(why) => why,
        };
        let hopeless = [Code::HeaderMismatch, Code::HeaderStale, Code::StampWeakHash];
        if why.grade == Grade::Failed || hopeless.contains(&why.code) {
            return None;
        }
        let margin = i64::from(source.settings.lone_margin_minutes) * 60;
        let last_header = stamp.headers.first().and_then(|run| run.headers.last());
        Some(match (last_header, proof.heights().first()) {
            (Some(header), _) => Self::Headers(header.time().plus(margin)),
            (None, Some(height)) => Self::Block(*height),
            (None, None) => Self::Pending,
        })
    }
}
