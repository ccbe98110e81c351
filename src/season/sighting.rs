//! One value of one period, and which of a track's polls stated it.

use serde::{Deserialize, Serialize};

use super::Provenance;
use crate::{
    model::{Answer, Date, Hash, Time},
    record::Method,
    source::extract::Flags,
};

/// Bounds the memory that a period takes when its page keeps dropping it.
const MAX_SILENCES: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    #[serde(with = "stored")]
    pub(crate) value: Answer,
    /// A change of these alone is a new sighting too.
    pub(crate) flags: Flags,
    pub(crate) arrival: Arrival,
    /// The snapshot's record.
    pub(crate) index: u64,
    pub(crate) seen: Time,
    /// The last poll that still stated this value.
    pub(crate) until: Time,
    pub(crate) stated: Stated,
    /// The last live poll before it whose content is known; in a backfill, the last version.
    pub(crate) absent_at: Option<Time>,
    /// The last such poll whose bytes are known, and not only said to have read as before.
    pub(crate) shown_absent_at: Option<Time>,
    /// An unkept poll after that one, which could have held this value or another.
    pub(crate) after_unkept: Option<u64>,
    pub(crate) method: Method,
    /// Of the snapshot and, for a sum, of each day in it.
    pub(crate) provenance: Provenance,
    /// The first live poll that stated this value, under the newest edition that has stated it.
    pub(crate) confirmed: Option<Confirmation>,
    /// For a first release that is not live: the next live poll, if that should have had it too.
    /// For a catch-up, also the live poll before it, unless the next one has the period.
    pub(crate) denied_by: Option<u64>,
    /// For a live first release: a catch-up whose page, of an earlier day, gives another value.
    pub(crate) preceded_by: Option<u64>,
    /// For a first release: the earliest missed day whose page has the period.
    pub(crate) missed_day: Option<Date>,
    /// The end of the earliest such day whose page is not known to have come late.
    pub(crate) out_by: Option<Time>,
    pub(crate) body: Hash,
}

/// Whether the archive saw a value come out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Arrival {
    /// The poll before it, of the source as it was then defined, lacked it.
    Appeared,
    AlreadyThere,
    /// The body before it is not to be had, and may have held it or another value.
    AfterWithheld,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Confirmation {
    pub(crate) time: Time,
    pub(crate) edition: u64,
}

/// The polls that stated a value, by their places in the track.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stated {
    last: usize,
    /// The stretches, from one poll that stated it to the next, in which others did not.
    silences: Vec<(usize, usize)>,
}

/// The sightings after the first that changed the value, and not only its flags.
pub(crate) fn revisions(sightings: &[Sighting]) -> impl Iterator<Item = &Sighting> {
    sightings.windows(2).filter(|pair| pair[0].value != pair[1].value).map(|pair| &pair[1])
}

impl Arrival {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Appeared => "appeared",
            Self::AlreadyThere => "already-there",
            Self::AfterWithheld => "after-withheld",
        }
    }
}

impl Stated {
    pub(crate) fn first_by(poll: usize) -> Self {
        Self { last: poll, silences: Vec::new() }
    }

    /// Past the limit the two oldest silences become one, which can only make a value look older.
    pub(super) fn again_by(&mut self, poll: usize) {
        if self.last + 1 < poll {
            self.silences.push((self.last, poll));
        }
        if self.silences.len() > MAX_SILENCES {
            let (from, _) = self.silences.remove(0);
            self.silences[0].0 = from;
        }
        self.last = poll;
    }

    /// The polls that [`Self::last_up_to`] may go back to.
    pub(super) fn places(&self) -> impl Iterator<Item = usize> {
        self.silences.iter().map(|(from, _)| *from).chain([self.last])
    }

    /// The last poll up to this one that stated it.
    pub(super) fn last_up_to(&self, poll: usize) -> usize {
        let silence = self.silences.iter().find(|(from, to)| (*from..*to).contains(&poll));
        silence.map_or(poll.min(self.last), |(from, _)| *from)
    }
}

/// A document's hash is an answer that no record can carry, and a saved state must hold it too.
mod stored {
    use std::borrow::Cow;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::model::Answer;

    #[derive(Serialize, Deserialize)]
    enum Value<'a> {
        Answer(Cow<'a, Answer>),
        Hash(Cow<'a, str>),
    }

    pub(super) fn serialize<S: Serializer>(answer: &Answer, out: S) -> Result<S::Ok, S::Error> {
        match answer {
            Answer::Category(hash) => Value::Hash(hash.into()).serialize(out),
            answer => Value::Answer(Cow::Borrowed(answer)).serialize(out),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Answer, D::Error> {
        Ok(match Value::deserialize(input)? {
            Value::Answer(answer) => answer.into_owned(),
            Value::Hash(hash) => Answer::Category(hash.into_owned()),
        })
    }
}
