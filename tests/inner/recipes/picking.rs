//! A season that picks its markets from a listing.

use serde_json::{Value, json};

use super::{
    Recipe,
    Shows::*,
    forge::*,
    scenario::{Step::*, *},
};
use crate::{
    Code::*,
    maintainer::{self, capture, lifecycle},
    net::{Http, HttpError, Request, Response},
    record::{Feed, Oracle, Question, Record},
    source::Source,
    writer::{Ledger, WriteError},
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "pick-honest": Attested(EventTimeAttested), "The two largest markets that pass the gate are asked, priced from their pages, and resolved when they close.",
        played(round().write(freeze), "2026-01-09 12:00:00+00");
    "pick-closed-before-lock": Proven, "Both markets' pages later say that they closed before the lock, so their questions are annulled.",
        played(round().write(freeze), "2026-01-07 13:58:00+00");
    "pick-closing-time-is-a-day": Attested(EventTimeAttested), "The pages give only the day of the lock as their closing time, which does not put it before the lock.",
        played(round().write(freeze), "2026-01-07");
    "pick-closed-after-deadline": Attested(AnswerAttested), "The markets close after the deadline, and no poll is made in between, which would have annulled them.",
        ended(filed(round_of(on_the_day().rules("wait_days = 1")).write(freeze)), "2026-01-12T14:05Z", "2026-01-12 12:00:00+00");
    "pick-page-seeded": Attested(PickAttested), "Another source had the id of a market's page, and has stated an outcome for it.",
        played(round().define(markets("site.a", "own")).poll("site.a", "market,price\na,1\n").write(freeze).write(lifecycle::resolve), "2026-01-09 12:00:00+00");
    "pick-listing-changed": Attested(PickAttested), "The listing is read by another field after a round, which redefines no market's page.",
        changed_listing();
    "pick-against-the-rule": Failed(PickWrong), "The operator asks the third market in place of the second.",
        picked_instead("c");
    "pick-outside-the-gate": Failed(PickWrong), "The operator asks the largest market, whose price is outside the gate.",
        picked_instead("sure");
    "pick-with-other-text": Failed(PickWrong), "A picked market's question has other words than the listing.",
        round().edit(|question: &mut Question, _| question.text += " Or not?").write(freeze).stop();
    "pick-leaves-one-out": Failed(PickWrong), "A round's second market is never asked.",
        first_only().through(Anchor).stop();
    "pick-cut-before-lock": Unproven(PickWrong), "The ledger ends between the two questions of a round.",
        first_only().stop();
    "pick-from-second-poll": Failed(PickWrong), "The operator polls the listing again, and asks what the second poll gives.",
        from_second_poll();
    "pick-from-file": Failed(PickWrong), "The listing comes from a file, which starts no round.",
        from_file();
    "pick-round-skipped": Attested(PickAttested), "The listing is not polled for the round of the day before.",
        played(round_of(picking().at("2026-01-06T09:00Z")).write(freeze), "2026-01-09 12:00:00+00");
    "pick-rule-changed": Attested(PickAttested), "The number of markets is changed before the first round.",
        played(round_of(on_the_day().through(Start).rules(&rule(3)).start_season(Some("more")).rules(&rule(2)).start_season(Some("fewer"))).write(freeze), "2026-01-09 12:00:00+00");
    "pick-ended-early": Attested(EventTimeAttested), "The operator brings the season's last day forward, which is no say in its markets.",
        played(round_of(on_the_day().rules(&rule(2).replace("01-07", "03-01")).through(Start).rules(&rule(2)).start_season(Some("the end"))).write(freeze), "2026-01-09 12:00:00+00");
    "pick-resumed-after-end": Attested(PickAttested), "The rounds had ended, and the operator takes them up again a day later.",
        played(round_of(picking().rules(&rule(2).replace("01-07", "01-04")).through(Start).at("2026-01-07T09:00Z").rules(&rule(2)).start_season(Some("more"))).write(freeze), "2026-01-09 12:00:00+00");
    "pick-closed-early-by-file": Attested(SnapshotNotLive), "Once the forecasts are open, files say that both markets closed before the lock.",
        closed_by_file();
    "pick-after-chosen-question": Attested(PickAttested), "A season with a question of the operator's choice goes on by picking.",
        market().through(Score).rules(&rule(2).replace("01-07", "01-09")).start_season(Some("from now on"));
    "pick-without-gate": Failed(RecordRefused), "A season picks its markets, and has no gate.",
        on_the_day().changed_to(|rules| rules.gate = None);
    "pick-no-markets": Failed(RecordRefused), "A round takes no markets.",
        on_the_day().changed_to(|rules| rules.pick.as_mut().unwrap().top = 0);
    "pick-no-locks": Failed(RecordRefused), "A day has no lock.",
        on_the_day().changed_to(|rules| rules.pick.as_mut().unwrap().locks.clear());
    "pick-long-source-id": Failed(RecordRefused), "The listing's id leaves no room for a market's.",
        on_the_day().changed_to(|rules| rules.pick.as_mut().unwrap().source = id(&"a".repeat(65)));
    "pick-thresholds-cross": Failed(RecordRefused), "A price could mean both yes and no.",
        on_the_day().changed_to(|rules| rules.pick.as_mut().unwrap().threshold.no_up_to = Some(number(1.0)));
    "pick-rounds-overlap": Failed(RecordRefused), "A round would open before the one before it locks.",
        picking().rules(&(rule(2) + "pick.open_hours = 25")).forge(|record, _| vec![record]).through(Start).stop();
};

const QUESTIONS: [&str; 2] = ["first-2026-01-07-1400-01", "first-2026-01-07-1400-02"];

/// The site of four markets, which close at this time once they have.
struct Site(Option<&'static str>);

fn rule(top: u32) -> String {
    format!(
        "pick.source = 'site'\npick.top = {top}\npick.locks = ['14:00']\npick.until = 2026-01-07\n"
    )
}

fn picking() -> Scenario {
    market().rules("gate = {}").rules(&rule(2)).skip(&[Watch, Ask, File, Release])
}

fn on_the_day() -> Scenario {
    picking().at("2026-01-07T09:00Z")
}

fn listing() -> Source {
    let fields = "page.url = 'https://source.invalid/{market}', id = 'id', text = 'text', \
        rank_by = 'size', ends = 'ends', price = 'price', closed = 'closed', closed_at = 'at'";
    let text = format!("id = 'site'\nurl = 'https://source.invalid/'\nmarkets = {{ {fields} }}");
    toml::from_str(&text).unwrap()
}

/// The listing of the round that locks on Wednesday has been polled.
fn round() -> Scenario {
    round_of(on_the_day())
}

fn round_of(scenario: Scenario) -> Scenario {
    let open = scenario.through(Start).define(listing()).at("2026-01-07T13:56Z");
    open.write(|ledger| capture::poll(ledger, &[id("site")], &Site(None)))
}

fn freeze(ledger: &mut Ledger) -> Result<(), WriteError> {
    maintainer::markets::freeze(ledger, &Site(None)).map(drop)
}

fn played(scenario: Scenario, closed_at: &'static str) -> Scenario {
    ended(filed(scenario), "2026-01-09T14:05Z", closed_at)
}

fn filed(mut scenario: Scenario) -> Scenario {
    for question in QUESTIONS {
        if scenario.ledger.state().questions[question].is_taking() {
            let asking = scenario.asking(&format!("id = '{question}'"));
            scenario = asking.file("ada", 1, chance(0.8)).file("bob", 1, chance(0.3));
        }
    }
    scenario
}

fn ended(scenario: Scenario, polled: &str, closed_at: &'static str) -> Scenario {
    let pages = [id("site.a"), id("site.b")];
    let later = scenario.through(Open).at(polled);
    later.write(|ledger| capture::poll(ledger, &pages, &Site(Some(closed_at))))
}

fn closed_by_file() -> Scenario {
    let page = Value::from(Site(Some("2026-01-07 13:58:00+00")).rows()).to_string();
    let opened = filed(round().write(freeze)).through(Open);
    opened.poll_from_file("site.a", &page).poll_from_file("site.b", &page)
}

fn changed_listing() -> Scenario {
    let text = toml::to_string(&listing()).unwrap().replace("\"size\"", "\"price\"");
    let changed: Source = toml::from_str(&text).unwrap();
    let page = changed.page_of("a").unwrap();
    played(round().write(freeze).define(changed).define(page), "2026-01-09 12:00:00+00")
}

/// The second question, as it would be for another market.
fn picked_instead(market: &'static str) -> Scenario {
    let scenario = first_only().define(listing().page_of(market).unwrap());
    let second = scenario.ledger.state().owed_question(&id("first")).unwrap();
    scenario.log(|scenario| about(second, market, scenario)).stop()
}

fn about(mut question: Question, market: &str, scenario: &Scenario) -> Question {
    let source = id(&format!("site.{market}"));
    let version = scenario.ledger.state().sources[&source].version;
    let change = |feed: &mut Feed| {
        (feed.source, feed.version, feed.period) = (source.clone(), version, Some(market.into()));
    };
    question.price.iter_mut().for_each(change);
    if let Oracle::Source(feed) = &mut question.oracle {
        change(feed);
    }
    question.tags.insert("market".into(), market.into());
    Question { text: format!("Will {market} happen?"), ..question }
}

/// Both pages are logged, and only the first question.
fn first_only() -> Scenario {
    let pages = ["a", "b"].map(|market| listing().page_of(market).unwrap());
    let scenario = pages.into_iter().fold(round(), Scenario::define);
    scenario.log(|scenario| scenario.ledger.state().owed_question(&id("first")).unwrap())
}

fn from_second_poll() -> Scenario {
    let scenario = round().poll("site", &json!([row("c", 9, 0.5, None)]).to_string());
    let pages = ["a", "c"].map(|market| listing().page_of(market).unwrap());
    let scenario = pages.into_iter().fold(scenario, Scenario::define);
    let first = scenario.ledger.state().owed_question(&id("first")).unwrap();
    scenario.log(|scenario| about(first, "c", scenario)).stop()
}

fn from_file() -> Scenario {
    let honest = first_only();
    let question: Record = honest.record(honest.last("question"));
    let open = on_the_day().through(Start).define(listing()).at("2026-01-07T13:56Z");
    let typed = open.poll_from_file("site", &Value::from(Site(None).rows()).to_string());
    typed.define(listing().page_of("a").unwrap()).log(|_| question).stop()
}

fn row(id: &str, size: u32, price: f64, closed_at: Option<&str>) -> Value {
    json!({
        "id": id, "text": format!("Will {id} happen?"), "size": size, "ends": "2026-01-09T14:00:00Z",
        "price": closed_at.map_or(price, |_| price.round()), "closed": closed_at.is_some(), "at": closed_at,
    })
}

impl Site {
    fn rows(&self) -> Vec<Value> {
        let all = [("c", 1, 0.5), ("b", 2, 0.4), ("sure", 9, 0.99), ("a", 3, 0.7)];
        all.map(|(id, size, price)| row(id, size, price, self.0)).into()
    }
}

/// Each page has all the markets, and is read for its own.
impl Http for Site {
    fn send(&self, _: &Request) -> Result<Response, HttpError> {
        Ok(Response::new(200, Value::from(self.rows()).to_string()))
    }
}
