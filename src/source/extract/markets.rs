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
    model::{Answer, Date, Number, Time, text::excerpt, time::DAY},
};

/// The flag of a market's price for as long as that is no outcome.
pub(crate) const OPEN: &str = "open";
/// The value of a market that has closed with no winner.
const NO_WINNER: &str = "no winner";
const MAX_MARKETS: usize = 20_000;
/// Of an id and of a category.
const MAX_NAME: usize = 200;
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

    /// Without what only a listing reads, so that a change to that redefines no open market.
    pub(crate) fn for_page(&self) -> Self {
        Self {
            path: None,
            text: String::new(),
            details: None,
            category: None,
            rank_by: String::new(),
            ends: String::new(),
            only: BTreeMap::new(),
            ..self.clone()
        }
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
                reading.markets.closed_at =
                    self.closed_at.as_ref().and_then(|name| row.latest_time(name));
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
        let is_usable = |id: &String| id.len() <= MAX_NAME && id.contains(|c| c != '.');
        let optional = |name: &Option<String>| row.text(name.as_ref()?);
        let text = [row.text(&self.text)?].into_iter().chain(optional(&self.details));
        Some(Market {
            id: row
                .text(&self.id)
                .filter(|id| is_usable(id) && is_wanted && !self.is_closed(row))?,
            text: text.collect::<Vec<_>>().join("\n\n"),
            category: optional(&self.category).filter(|name| name.len() <= MAX_NAME),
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

    /// A bare day means its end, so that it annuls no question which locks on that day.
    fn latest_time(&self, name: &str) -> Option<Time> {
        let day = self.text(name)?.parse::<Date>().ok();
        day.map(|day| day.start().plus(DAY - 1)).or_else(|| self.time(name))
    }

    fn time(&self, name: &str) -> Option<Time> {
        let Some(count) = self.number(name).map(Number::get) else {
            return self.text(name)?.parse().ok();
        };
        let seconds = if count < MILLISECONDS_FROM { count } else { count / 1_000.0 };
        Time::try_from(seconds as i64).ok().filter(|time| *time > Time::MIN)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields(more: &str) -> MarketFields {
        let names = "id = 'id'\ntext = 'text'\nrank_by = 'size'\nends = 'ends'\nclosed = 'closed'";
        toml::from_str(&format!("page.url = ''\nprice = 'prices.0'\n{names}\n{more}")).unwrap()
    }

    fn row(changes: serde_json::Value) -> serde_json::Value {
        let mut row = json!({
            "id": 1, "text": "Rain?", "size": 5, "ends": "2026-02-01", "closed": false,
            "prices": r#"["0.4", "0.6"]"#,
        });
        row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        row
    }

    #[test]
    fn a_listing_is_ordered_by_size_and_counts_the_rows_that_it_leaves_out() {
        let rows = [
            json!({ "id": "b", "ends": 1_769_904_000 }),
            json!({ "id": "a", "ends": 1_769_904_000_000_u64 }),
            json!({ "id": "large", "size": "70.5", "ends": "2026-02-01 01:00:00+01" }),
            json!({ "id": "a", "size": 99 }),
            json!({ "id": "..", "size": 99 }),
            json!({ "closed": true }),
            json!({ "size": null }),
            json!({ "ends": "soon" }),
            json!({ "text": "Another?" }),
        ];
        let body = json!(rows.map(row)).to_string();
        let read = |more| fields(more).read_listing(&[(None, vec![body.as_bytes()])].into());
        let MarketFacts { listed, left_out, .. } = read("only.text = 'Rain?'").unwrap().markets;
        assert_eq!(listed.iter().map(|each| &*each.id).collect::<Vec<_>>(), ["large", "a", "b"]);
        assert!(listed.iter().all(|each| each.ends == "2026-02-01".parse().unwrap()));
        assert_eq!(left_out, 6);
        let why = |more| read(more).err().unwrap().to_string();
        assert!(why("only.colour = 'red'").contains("is a field of no market"));
        assert!(why("path = '/markets'").contains("check markets.path"));
    }

    #[test]
    fn a_price_is_no_outcome_until_its_market_has_closed_with_one() {
        let (by_prices, by_word) =
            ("other_price = 'prices.1'", "outcome = 'result'\nclosed_values = ['final']");
        for (more, changes, value, is_open) in [
            (by_prices, json!({ "prices": [1, 0] }), "1", true),
            (by_prices, json!({ "closed": true, "prices": [0, 1] }), "0", false),
            (by_prices, json!({ "closed": true, "prices": [0, 0] }), NO_WINNER, false),
            (by_word, json!({ "closed": true, "result": "yes" }), "0.4", true),
            (by_word, json!({ "closed": "final", "result": "" }), "0.4", true),
            (by_word, json!({ "closed": "final", "result": "YES" }), "1", false),
            (by_word, json!({ "closed": "final", "result": "CANCEL" }), NO_WINNER, false),
        ] {
            let page = fields(more).read_page("1", row(changes.clone()).to_string().as_bytes());
            let Reading { found: Found::Answers(answers), flags, .. } = page.unwrap() else {
                panic!()
            };
            assert_eq!(
                (&*answers["1"].to_string(), flags.contains_key("1")),
                (value, is_open),
                "{changes}"
            );
        }
        assert!(fields("").read_page("2", row(json!({})).to_string().as_bytes()).is_err());
    }
}
