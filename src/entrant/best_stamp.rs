//! Choosing which of a ledger's timestamps and tokens go into a proof file.

use super::prove::ProveError;
use crate::{
    anchor::{Proof, token::Token},
    evidence::Code,
    grade::Bound,
    model::{Bytes, Grade, Time, time::DAY},
    record::{
        Record, Stamp,
        stream::{self, Signatures},
    },
    writer::{Opened, headers::Headers, state_cache::CacheError},
};

/// A token that came later than this after a record is no better than Bitcoin, and is not sought.
const TOKEN_WITHIN: i64 = 7 * DAY;

/// The tokens of one size of the log.
pub(super) struct Tokens {
    pub(super) size: u64,
    /// The earliest of their times.
    pub(super) time: Time,
    pub(super) replies: Vec<Bytes>,
}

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

/// The first tokens over record `index`. One that is lost or false is passed over.
pub(super) fn first_tokens(ledger: &Opened, index: u64) -> Option<Tokens> {
    let reader = &ledger.reader;
    let sound = |token: &crate::record::Token| {
        let bytes = token.token.load(&*reader.files).ok()?;
        let read = Token::parse(&bytes).ok()?;
        let is_of_log = read.covers(reader.at(token.size).ok()?.text().as_bytes());
        (is_of_log && read.signer(&[]).is_ok()).then(|| (read.time(), Bytes(bytes)))
    };
    let mut found = None::<Tokens>;
    let mut until = None;
    if ledger.cache.state.head.with_token <= index {
        return None;
    }
    // An error only ends the search.
    let _ = stream::each(reader, index, Signatures::Assume, |logged| {
        let logged = logged.map_err(drop)?;
        let until = *until.get_or_insert(logged.time.plus(TOKEN_WITHIN));
        match (&logged.record, &mut found) {
            (Record::Token(token), Some(first)) if token.size == first.size => {
                if let Some((time, reply)) = sound(token) {
                    first.time = first.time.min(time);
                    first.replies.push(reply);
                }
            }
            (Record::Token(token), None) if token.size > index => {
                let size = token.size;
                found =
                    sound(token).map(|(time, reply)| Tokens { size, time, replies: vec![reply] });
            }
            (_, None) if logged.time <= until => {}
            _ => return Err(()),
        }
        Ok(())
    });
    found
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
