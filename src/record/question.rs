//! Records that freeze a question and the way to its answer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::canonical;
use crate::{
    model::{Answer, Date, Forecast, Hash, Id, Normalisation, Number, Shape, Time},
    store::Object,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    pub(crate) id: Id,
    pub(crate) season: Id,
    /// The `season` record in force.
    pub(crate) rules: Hash,
    pub(crate) text: String,
    pub(crate) population: Option<String>,
    pub(crate) unit: Option<String>,
    pub(crate) shape: Shape,
    /// The form into which a ranking's items are brought before they are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) normalise: Option<Normalisation>,
    pub(crate) timing: Timing,
    pub(crate) lock: Time,
    /// The drand round that opens its forecasts, in a sealed season.
    pub(crate) round: Option<u64>,
    pub(crate) release: Time,
    pub(crate) resolve_by: Time,
    /// Why the lock is nearer to the release than the season's lead time.
    pub(crate) short_notice: Option<String>,
    pub(crate) oracle: Oracle,
    pub(crate) history: Option<History>,
    pub(crate) price: Option<Feed>,
    /// The page or file that the question was drawn from.
    pub(crate) drawn_from: Option<Object>,
    pub(crate) tags: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Timing {
    #[default]
    Scheduled,
    OpenEnded,
    Retrospective,
}

/// Where the answer comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Oracle {
    Source(Feed),
    Panel,
    Key {
        id: Id,
        cutoff: Date,
        window_days: Option<u32>,
    },
    /// The operator reads it from a document, which is a version of `source` if one is named.
    Hand {
        source: Option<Id>,
    },
}

/// One period of one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Feed {
    pub(crate) source: Id,
    /// The `source` record whose extractor reads it.
    pub(crate) version: Hash,
    /// Without one, it is the first new period that the source states after the lock.
    pub(crate) period: Option<String>,
    /// A value with one of these flags does not count as released.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) provisional: Vec<String>,
    pub(crate) threshold: Option<Threshold>,
}

/// Turns a number into yes or no. A number between the two voids the question.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Threshold {
    pub(crate) yes_from: Number,
    /// Without it, everything below `yes_from` is no.
    pub(crate) no_up_to: Option<Number>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct History {
    /// Typed in by the operator, not read from the archive.
    pub(crate) typed: bool,
    /// Oldest first.
    pub(crate) points: Vec<(Date, Answer)>,
}

/// Replaces the history of a question that is not yet locked, once the archive gives another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewHistory {
    pub(crate) question: Id,
    pub(crate) points: Vec<(Date, Answer)>,
}

/// A visible change to a frozen question.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Amendment {
    pub(crate) question: Id,
    pub(crate) reason: String,
    pub(crate) release: Time,
    pub(crate) resolve_by: Time,
    pub(crate) feed: Option<Feed>,
}

/// Commits to the secrets of one event of a retrospective season, and publishes its disguise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerKey {
    pub(crate) id: Id,
    pub(crate) event: String,
    pub(crate) edition: String,
    pub(crate) commitment: Hash,
    /// The last day, after the shift, that the timeline shows.
    pub(crate) until: Date,
    pub(crate) timeline: Vec<(Date, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Disclosure {
    pub(crate) id: Id,
    pub(crate) salt: Hash,
    pub(crate) answers: BTreeMap<Id, KeyEntry>,
    /// Each real name, and what replaces it.
    pub(crate) names: BTreeMap<String, String>,
    pub(crate) shift_days: i32,
    /// With real names and dates.
    pub(crate) timeline: Vec<(Date, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyEntry {
    pub(crate) answer: Answer,
    /// The day, after the shift, that a probability question is about. It sets the weight.
    pub(crate) date: Option<Date>,
}

impl Question {
    pub(crate) fn feed(&self) -> Option<&Feed> {
        if let Oracle::Source(feed) = &self.oracle { Some(feed) } else { None }
    }

    /// The source whose polls bring its answer, or the document that holds that.
    pub(crate) fn answer_source(&self) -> Option<&Id> {
        match &self.oracle {
            Oracle::Source(feed) => Some(&feed.source),
            Oracle::Hand { source } => source.as_ref(),
            Oracle::Panel | Oracle::Key { .. } => None,
        }
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Id> {
        self.answer_source().into_iter().chain(self.price.as_ref().map(|feed| &feed.source))
    }

    /// Its text without case, spaces and punctuation, by which a repeat is known.
    pub(crate) fn words(&self) -> String {
        self.text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
    }

    /// A forecast as it is checked and scored.
    pub(crate) fn normalised(&self, forecast: Forecast) -> Forecast {
        match (self.normalise, forecast) {
            (Some(form), Forecast::Ranking(items)) => {
                Forecast::Ranking(items.iter().map(|item| form.apply(item)).collect())
            }
            (_, forecast) => forecast,
        }
    }

    pub(super) fn needs_version_2(&self) -> bool {
        self.normalise.is_some()
            || matches!(self.oracle, Oracle::Hand { .. })
            || self.feed().into_iter().chain(&self.price).any(Feed::needs_version_2)
    }
}

impl Feed {
    pub(super) fn needs_version_2(&self) -> bool {
        self.period.is_none() || !self.provisional.is_empty()
    }
}

impl Disclosure {
    pub(crate) fn commitment(&self, ledger: &Hash) -> Hash {
        Hash::tagged("foreseal/answer-key/v1", &[&ledger.0, &canonical::encode(self)])
    }
}
