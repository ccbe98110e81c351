//! Reading answers from a source's bytes. `specs/extraction.md` states the rules, which never
//! change within a version, since a verifier runs them again years later.

mod decode;
mod exact;
mod html;
mod json;
mod period;
mod rules;
mod select;
mod spelling;
mod window;
mod xlsx;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use rules::VERSION;
use serde::{Deserialize, Serialize};
pub(crate) use window::Window;

use self::{exact::Exact, rules::Rules};
use crate::{
    input::InputError,
    model::{Answer, Date, Hash, text::excerpt},
};

/// The largest body that an extractor reads.
pub(crate) const MAX_BODY: u64 = 128 << 20;

/// Rules that are known to make sense together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Rules")]
pub(crate) struct Extractor(Arc<Rules>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    Profile,
    Ranking,
}

/// What one body says. A [`Window`] turns it into answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading(Found);

#[derive(Clone, Debug, PartialEq)]
enum Found {
    Answers(BTreeMap<String, Answer>),
    /// The parts of a sum over days.
    Days(BTreeMap<Date, Values>),
}

/// One period's values by cell or by ranked item. A plain number has the empty name.
type Values = BTreeMap<String, Exact>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExtractError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("cell {0}: {1}")]
    Cell(String, Box<ExtractError>),
    #[error("nothing matches: {0}")]
    Nothing(String),
    #[error("period {period}: {cause}")]
    Period { period: String, cause: String },
    #[error("the body gives more than the limit of {0} {1}")]
    TooMany(usize, &'static str),
    #[error("the reading was made by another extractor")]
    Mismatch,
}

impl ExtractError {
    fn period(period: &str, cause: impl Into<String>) -> Self {
        Self::Period { period: excerpt(period, 80), cause: cause.into() }
    }
}

impl TryFrom<Rules> for Extractor {
    type Error = String;

    fn try_from(rules: Rules) -> Result<Self, String> {
        rules.validate().map(|()| Self(Arc::new(rules)))
    }
}

impl Extractor {
    pub(crate) fn read(&self, body: &[u8]) -> Result<Reading, ExtractError> {
        let rules = &*self.0;
        if body.len() as u64 > MAX_BODY {
            return Err(ExtractError::TooMany(MAX_BODY as usize, "bytes"));
        }
        let (periods, why_none) = select::values(rules, body)?;
        let mut answers = BTreeMap::new();
        if rules.sum_days.is_some() && !periods.is_empty() {
            let day = |(period, values): (String, _)| Some((period.parse().ok()?, values));
            return Ok(Reading(Found::Days(periods.into_iter().filter_map(day).collect())));
        }
        for (period, values) in periods {
            answers.extend(self.answer(&period, values)?.map(|answer| (period, answer)));
        }
        if answers.is_empty() && !rules.allow_empty {
            return Err(ExtractError::Nothing(why_none));
        }
        Ok(Reading(Found::Answers(answers)))
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.0.ranking {
            Some(_) => Kind::Ranking,
            None if self.0.cells.is_empty() => Kind::Number,
            None => Kind::Profile,
        }
    }

    /// The names of a profile's cells, or of those that are ranked, in byte order.
    pub(crate) fn cells(&self) -> Vec<String> {
        self.0.cells.keys().cloned().collect()
    }

    /// Rounds and ranks. A ranking with too few items is no answer.
    fn answer(&self, period: &str, values: Values) -> Result<Option<Answer>, ExtractError> {
        let rules = &*self.0;
        let values = values.into_iter().map(|(name, value)| (name, value.round(rules.round)));
        if let Some(ranking) = &rules.ranking {
            let favour = |name: &str| ranking.ties.iter().position(|first| first == name);
            let key = |(name, value): (String, Exact)| {
                (std::cmp::Reverse(value), favour(&name).unwrap_or(usize::MAX), name)
            };
            let mut ranked: Vec<_> = values.map(key).collect();
            ranked.sort();
            let names: Vec<_> = ranked.into_iter().take(ranking.top).map(|key| key.2).collect();
            return Ok((names.len() == ranking.top).then_some(Answer::Ranking(names)));
        }
        let numbers = values.map(|(name, value)| Some((name, value.number()?)));
        let mut numbers: BTreeMap<_, _> = numbers
            .collect::<Option<_>>()
            .ok_or_else(|| ExtractError::period(period, exact::OUT_OF_RANGE))?;
        Ok(Some(numbers.remove("").map_or(Answer::Profile(numbers), Answer::Number)))
    }
}

impl Reading {
    /// Equal exactly when the same things were extracted, however the body spelled them.
    pub(crate) fn digest(&self) -> Hash {
        let mut parts: Vec<Hash> = Vec::new();
        let mut add = |kind: &str, period: &str, texts: Vec<String>| {
            let texts = texts.iter().map(String::as_bytes);
            let all: Vec<_> =
                [kind.as_bytes(), period.as_bytes()].into_iter().chain(texts).collect();
            parts.push(Hash::tagged("foreseal/reading-period/v1", &all));
        };
        fn pairs(values: &BTreeMap<String, impl ToString>) -> Vec<String> {
            values.iter().flat_map(|(name, value)| [name.clone(), value.to_string()]).collect()
        }
        match &self.0 {
            Found::Days(days) => {
                days.iter().for_each(|(day, values)| add("day", &day.to_string(), pairs(values)));
            }
            Found::Answers(answers) => answers.iter().for_each(|(period, answer)| match answer {
                Answer::Number(number) => add("number", period, vec![number.to_string()]),
                Answer::Profile(cells) => add("profile", period, pairs(cells)),
                Answer::Ranking(names) => add("ranking", period, names.clone()),
                // No extractor gives these.
                Answer::Binary(_) | Answer::Date(_) | Answer::Category(_) => {}
            }),
        }
        Hash::tagged("foreseal/reading/v1", &parts.iter().map(|h| &h.0[..]).collect::<Vec<_>>())
    }
}
