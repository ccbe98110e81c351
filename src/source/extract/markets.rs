//! Reading prediction markets from JSON: a listing of many, or the page of one. `specs/markets.md`
//! states the rules, which a verifier runs again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Documents, ExtractError, Flags, Found, Reading,
    json::{self, Item},
    v2::parse_json,
};
use crate::{
    input::{InputError, json::Value},
    model::{Answer, Number, Time, text::excerpt},
};

/// The flag of a market's price for as long as that is no outcome.
pub(crate) const OPEN: &str = "open";
/// The value of a market that has closed with no winner.
const NO_WINNER: &str = "no winner";
const MAX_MARKETS: usize = 20_000;
const MAX_MARKET_ID: usize = 200;
/// A count of seconds is far below this, and one of milliseconds far above.
const MILLISECONDS_FROM: f64 = 1e11;

/// Where a source has each fact about a market. All but the first two name fields of its JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MarketFields {
    /// A JSON pointer to the listing's array.
    pub(crate) path: Option<String>,
    pub(crate) page: MarketPage,
    id: String,
    text: String,
    details: Option<String>,
    category: Option<String>,
    /// The largest comes first.
    rank_by: String,
    ends: String,
    price: String,
    /// The price of no, where a market with no winner closes with both at 0.
    other_price: Option<String>,
    /// Where a closed market's last price is not its outcome.
    outcome: Option<String>,
    closed: String,
    /// The values of `closed` that mean closed. Without any, `true` does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    closed_values: Vec<String>,
    closed_at: Option<String>,
    /// The listing's markets that lack one of these values are left out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    only: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MarketPage {
    /// With `{market}` for the id.
    pub(crate) url: String,
    /// A JSON pointer to the market, or to an array that holds it.
    pub(crate) path: Option<String>,
}

/// An open market of a listing that has all that a question needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Market {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) category: Option<String>,
    pub(crate) rank: Number,
    pub(crate) ends: Time,
    pub(crate) price: Number,
}

/// What a body says of markets beyond their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MarketFacts {
    /// A listing's markets, the largest first.
    pub(crate) listed: Vec<Market>,
    /// How many more it has, which are closed, unwanted or lack something.
    pub(crate) left_out: usize,
    /// When the market of a page closed, if the page says.
    pub(crate) closed_at: Option<Time>,
}

struct Row<'a>(Item<'a, 'a>);

impl MarketFields {
    /// A listing states no periods. Real ones have odd rows, which must not cost a round.
    pub(crate) fn read_listing(&self, documents: &Documents) -> Result<Reading, ExtractError> {
        let roots = documents.values().flatten().map(|page| parse_json(page));
        let roots = roots.collect::<Result<Vec<_>, _>>()?;
        let mut rows = Vec::new();
        for root in &roots {
            let path = self.path.as_deref().unwrap_or_default();
            let items = json::follow(root, path, &[]).and_then(Value::as_array);
            let absent = || json::fault(path, "leads to no array of markets; check markets.path");
            rows.extend(items.ok_or_else(absent)?.iter().filter_map(Row::new));
        }
        if rows.len() > MAX_MARKETS {
            return Err(ExtractError::TooMany(MAX_MARKETS, "markets"));
        }
        self.check_names(&rows)?;
        let mut seen = BTreeSet::new();
        let mut listed: Vec<Market> = rows.iter().filter_map(|row| self.market(row)).collect();
        listed.retain(|market| seen.insert(market.id.clone()));
        listed.sort_by(|a, b| b.rank.get().total_cmp(&a.rank.get()).then(a.id.cmp(&b.id)));
        let markets = MarketFacts { left_out: rows.len() - listed.len(), listed, closed_at: None };
        Ok(Reading { markets, ..Reading::of(Found::Answers(BTreeMap::new())) })
    }

    /// A page states one period, the market's id: its price, flagged as open, and then its outcome.
    pub(crate) fn read_page(&self, id: &str, body: &[u8]) -> Result<Reading, ExtractError> {
        let root = parse_json(body)?;
        let found = json::follow(&root, self.page.path.as_deref().unwrap_or_default(), &[]);
        let items = found.map(|node| node.as_array().unwrap_or(std::slice::from_ref(node)));
        let mut rows = items.unwrap_or_default().iter().filter_map(Row::new);
        let row = rows.find(|row| row.text(&self.id).as_deref() == Some(id)).ok_or_else(|| {
            let id = excerpt(id, 80);
            InputError::new(format!("the page has no market {id}; check markets.page"))
        })?;
        let no_price = || json::fault(&self.price, "is not a number");
        let mut reading = Reading::of(Found::Answers(BTreeMap::new()));
        let value = match self.is_closed(&row).then(|| self.outcome(&row)).flatten() {
            Some(outcome) => {
                reading.markets.closed_at = self.closed_at.as_ref().and_then(|name| row.time(name));
                outcome
            }
            None => {
                let mut flags = Flags::default();
                flags.add(OPEN);
                reading.flags.insert(id.into(), flags);
                Answer::Number(row.number(&self.price).ok_or_else(no_price)?)
            }
        };
        Ok(Reading { found: Found::Answers([(id.into(), value)].into()), ..reading })
    }

    /// A field that no market has is a slip, or the sign of a new layout.
    fn check_names(&self, rows: &[Row]) -> Result<(), InputError> {
        let needed = [&self.id, &self.text, &self.rank_by, &self.ends, &self.price, &self.closed];
        let is_absent = |name: &&String| rows.iter().all(|row| row.text(name).is_none());
        match needed.into_iter().chain(self.only.keys()).find(is_absent) {
            Some(name) if !rows.is_empty() => Err(json::fault(name, "is a field of no market")),
            _ => Ok(()),
        }
    }

    fn market(&self, row: &Row) -> Option<Market> {
        let is_wanted =
            self.only.iter().all(|(name, value)| row.text(name).as_ref() == Some(value));
        // An id of dots would lead out of the path of its page.
        let is_usable = |id: &String| id.len() <= MAX_MARKET_ID && id.contains(|c| c != '.');
        let optional = |name: &Option<String>| row.text(name.as_ref()?);
        let text = [row.text(&self.text)?].into_iter().chain(optional(&self.details));
        Some(Market {
            id: row
                .text(&self.id)
                .filter(|id| is_usable(id) && is_wanted && !self.is_closed(row))?,
            text: text.collect::<Vec<_>>().join("\n\n"),
            category: optional(&self.category),
            rank: row.number(&self.rank_by)?,
            ends: row.time(&self.ends)?,
            price: row.number(&self.price)?,
        })
    }

    fn is_closed(&self, row: &Row) -> bool {
        row.text(&self.closed).is_some_and(|state| match &self.closed_values[..] {
            [] => state == "true",
            values => values.contains(&state),
        })
    }

    /// Of a closed market. `None` while its outcome is still blank.
    fn outcome(&self, row: &Row) -> Option<Answer> {
        let value = match &self.outcome {
            Some(name) => match row.text(name)?.to_lowercase().as_str() {
                "yes" | "true" => Number::new(1.0),
                "no" | "false" => Number::new(0.0),
                _ => row.number(name),
            },
            None => {
                let price = row.number(&self.price)?;
                let other = self.other_price.as_ref().map(|name| row.number(name));
                let adds_up = |other: Number| (price.get() + other.get() - 1.0).abs() <= 0.01;
                match other {
                    Some(other) => adds_up(other?).then_some(price),
                    None => Some(price),
                }
            }
        };
        Some(value.map_or(Answer::Category(NO_WINNER.into()), Answer::Number))
    }
}

impl<'a> Row<'a> {
    fn new(value: &'a Value) -> Option<Self> {
        Item::new(None, value, None).ok().map(Self)
    }

    /// `None` unless the field is one value that is not blank.
    fn text(&self, name: &str) -> Option<String> {
        let text = match &*self.0.cell(name).ok()?? {
            Value::String(text) | Value::Number(text) => text.trim().to_owned(),
            Value::Bool(value) => value.to_string(),
            _ => return None,
        };
        Some(text).filter(|text| !text.is_empty())
    }

    fn number(&self, name: &str) -> Option<Number> {
        Number::new(self.text(name)?.parse().ok()?)
    }

    fn time(&self, name: &str) -> Option<Time> {
        let Some(count) = self.number(name).map(Number::get) else {
            return self.text(name)?.parse().ok();
        };
        let seconds = if count < MILLISECONDS_FROM { count } else { count / 1_000.0 };
        Time::try_from(seconds as i64).ok().filter(|time| *time > Time::MIN)
    }
}
