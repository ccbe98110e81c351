//! Reading answers from a source's bytes. `specs/extraction.md` states the rules, which never
//! change within a version, since a verifier runs them again years later.
//!
//! `v1` and `v2` each turn bytes into tables, and cells into periods and numbers. The files beside
//! them are used by both, so a change there must leave both versions' readings as they are.

mod columns;
mod exact;
mod flags;
mod gather;
mod html;
mod json;
mod length;
mod markets;
mod rules;
mod shape;
mod spelling;
mod v1;
mod v2;
mod validate;
mod window;
mod xlsx;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use flags::Flags;
pub(crate) use length::Length;
pub(crate) use markets::{Market, MarketFacts, MarketFields, OPEN};
pub(crate) use rules::VERSION;
use serde::{Deserialize, Serialize};
pub(crate) use v2::{Link, Preview, View, any_inside, count_items, count_lines, links, texts_at};
pub(crate) use window::Window;

use self::{exact::Exact, gather::Gathered, rules::Rules};
use crate::{
    input::InputError,
    model::{Answer, Date, Hash, text::excerpt},
};

/// The one period of a source that has no extractor. Its value is the SHA-256 of what was fetched.
pub(crate) const DOCUMENT: &str = "document";

/// The largest body that an extractor reads.
pub(crate) const MAX_BODY: u64 = 128 << 20;

/// Rules that are known to make sense together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Rules")]
pub(crate) struct Extractor(Arc<Rules>);

/// What one poll fetched for an extractor to read: the pages of each URL. `None` stands for the
/// source's own URL, and any other is a cell's, as it is written.
pub(crate) type Documents<'a> = BTreeMap<Option<&'a str>, Vec<&'a [u8]>>;

/// An answer, with what the publisher said beside it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Figure {
    pub(crate) answer: Answer,
    pub(crate) flags: Flags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    Profile,
    Ranking,
}

/// What one body says. A [`Window`] turns it into answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    found: Found,
    /// By period, or by day for a sum.
    flags: BTreeMap<String, Flags>,
    length: Option<Length>,
    pub(crate) markets: MarketFacts,
}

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
    #[error("nothing matches: {0}")]
    Nothing(String),
    #[error("period {period}: {cause}")]
    Period { period: String, cause: String },
    #[error("the body gives more than the limit of {0} {1}")]
    TooMany(usize, &'static str),
    #[error("{0}: {1}")]
    Within(String, Box<ExtractError>),
    #[error(
        "each period is now a {now}, and was a {before} in earlier bodies; set frequency to the one \
         that you want"
    )]
    OtherLength { before: Length, now: Length },
    #[error("the reading was made by another extractor")]
    Mismatch,
}

impl ExtractError {
    /// Names the cell of a profile, if there is one.
    fn in_cell(self, name: &str) -> Self {
        if name.is_empty() { self } else { self.within(format!("cell {}", excerpt(name, 80))) }
    }

    fn within(self, place: String) -> Self {
        Self::Within(place, Box::new(self))
    }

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
    pub(crate) fn read(&self, documents: &Documents) -> Result<Reading, ExtractError> {
        let rules = &self.0.with_defaults();
        let bodies = || documents.values().flatten();
        if bodies().map(|body| body.len() as u64).sum::<u64>() > MAX_BODY {
            return Err(ExtractError::TooMany(MAX_BODY as usize, "bytes"));
        }
        let mut gathered = match (rules.version, &bodies().collect::<Vec<_>>()[..]) {
            (1, [body]) => v1::gather(rules, body)?,
            (1, _) => return Err(ExtractError::TooMany(1, "page")),
            _ => v2::gather(rules, documents)?,
        };
        gathered.keep_complete(rules)?;
        let Gathered { periods, flags, length, barren, .. } = gathered;
        if rules.sum_days.is_some() && !periods.is_empty() {
            let day = |(period, values): (String, _)| Some((period.parse().ok()?, values));
            let found = Found::Days(periods.into_iter().filter_map(day).collect());
            return Ok(Reading { flags, length, ..Reading::of(found) });
        }
        let mut answers = BTreeMap::new();
        for (period, values) in periods {
            answers.extend(self.answer(&period, values)?.map(|answer| (period, answer)));
        }
        if answers.is_empty() && !rules.allow_empty {
            let held = if self.holds_back() { ", or hold_back leaves none" } else { "" };
            let why = barren
                .unwrap_or_else(|| format!("no period has all the values that it needs{held}"));
            return Err(ExtractError::Nothing(why));
        }
        Ok(Reading { flags, length, ..Reading::of(Found::Answers(answers)) })
    }

    pub(crate) fn version(&self) -> u32 {
        self.0.version
    }

    /// The same settings under the newest version, if this one is older.
    pub(crate) fn upgraded(&self) -> Option<Self> {
        let mut rules = (*self.0).clone();
        rules.version = VERSION;
        rules.try_into().ok().filter(|_| self.0.version < VERSION)
    }

    /// The URLs that it reads, as [`Documents`] names them.
    pub(crate) fn urls(&self) -> BTreeSet<Option<&str>> {
        match self.0.cells.is_empty() {
            true => [None].into(),
            false => self.0.cells.values().map(|cell| cell.url.as_deref()).collect(),
        }
    }

    /// Whether its pages have a header, if they are CSV.
    pub(crate) fn csv_header(&self) -> Option<bool> {
        let is_csv = self.0.format == rules::Format::Csv && self.0.path.is_none();
        is_csv.then(|| self.0.columns.is_empty())
    }

    pub(crate) fn holds_back(&self) -> bool {
        self.0.hold_back > 0
    }

    /// The days that are added to the first day of each period.
    pub(crate) fn shift_days(&self) -> i64 {
        self.0.shift_days.into()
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

    /// The items that its ranking leaves out: by their whole names, and by how they start.
    pub(crate) fn exclusions(&self) -> Option<(&[String], &[String])> {
        self.0.ranking.as_ref().map(|ranking| (&ranking.exclude[..], &ranking.exclude_prefixes[..]))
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
    /// What a source without an extractor says: which bytes it served.
    pub(crate) fn of_document(documents: &Documents) -> Self {
        let bytes: Vec<&[u8]> = documents.values().flatten().copied().collect();
        let hash = match bytes[..] {
            [one] => Hash::of(one),
            _ => Hash::tagged("foreseal/pages/v1", &bytes),
        };
        Self::of(Found::Answers([(DOCUMENT.into(), Answer::Category(hash.to_string()))].into()))
    }

    fn of(found: Found) -> Self {
        Self { found, flags: BTreeMap::new(), length: None, markets: MarketFacts::default() }
    }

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
        match &self.found {
            Found::Days(days) => {
                days.iter().for_each(|(day, values)| add("day", &day.to_string(), pairs(values)));
            }
            Found::Answers(answers) => answers.iter().for_each(|(period, answer)| match answer {
                Answer::Number(number) => add("number", period, vec![number.to_string()]),
                Answer::Profile(cells) => add("profile", period, pairs(cells)),
                Answer::Ranking(names) => add("ranking", period, names.clone()),
                Answer::Category(hash) => add("document", period, vec![hash.clone()]),
                // No extractor gives these.
                Answer::Binary(_) | Answer::Date(_) => {}
            }),
        }
        self.flags.iter().for_each(|(period, flags)| add("flags", period, flags.texts()));
        Hash::tagged("foreseal/reading/v1", &parts.iter().map(|h| &h.0[..]).collect::<Vec<_>>())
    }
}
