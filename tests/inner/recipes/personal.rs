//! A personal ledger's forecasts, their updates and their outcomes.

use super::{
    Recipe,
    Shows::*,
    forge::*,
    scenario::{Step::*, *},
    vector::object_path,
};
use crate::{
    Code::*,
    entrant::solo::{self, Content, Given, Terms, Which},
    input::json,
    maintainer::own_source,
    model::{Answer, Shape},
    record::{Feed, Outcome, OwnOutcome, Sealed},
    season::personal::OwnQuestion,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "personal-scored": Attested(AnswerAttested), "A probability is sealed in time, and resolved by its author.",
        stamped().resolve("yes");
    "personal-updated": Attested(NotWitnessed), "The second forecast counts, and is no rival of the first.",
        bare().forecast("0.1").forecast("0.8").take(Anchor).at(AFTER).resolve("yes");
    "personal-updated-unstamped": Unproven(StampAbsent), "The forecast that counts came after the only stamp.",
        bare().forecast("0.1").take(Anchor).forecast("0.8").at(AFTER).resolve("yes");
    "personal-stamped-after-outcome": Unproven(StampAfterRelease), "The only stamp is before the release, and hours after the outcome.",
        bare().forecast("0.8").resolve("yes").take(Anchor);
    "personal-corrected": Attested(AnswerEdited), "The author corrects an outcome.",
        stamped().resolve("no").resolve("yes");
    "personal-withdrawn": Attested(AnnulmentDiscretionary), "The author withdraws a question.",
        stamped().give(Given::Withdrawn("called off".into()));
    "personal-miss-kept-sealed": Unproven(ItemUnrevealed), "One forecast is scored, and an overdue one stays sealed.",
        with_another().resolve("yes");
    "personal-miss-left-unresolved": Unproven(ItemUnresolved), "One forecast is scored, and an overdue one is only revealed.",
        with_another().resolve("yes").reveal(2);
    "personal-revealed-only": Attested(NotWitnessed), "A record with no outcome at all owes none.",
        stamped().reveal(1);
    "personal-file-scored": Attested(AnswerAttested), "A file that holds a probability is scored.",
        bare().seal("0.8\n", Some(RELEASED)).take(Anchor).at(AFTER).resolve("yes");
    "personal-file-left-unresolved": Unproven(ItemUnresolved), "One file is scored, and another that holds a forecast is only revealed.",
        bare().seal("0.8", Some(RELEASED)).put(Content::file(Some("Other".into()), "b".into(), b"0.9".into()), None)
            .take(Anchor).at(AFTER).resolve("yes").reveal(2);
    "personal-file-answered-in-another-kind": Unproven(ItemUnresolved), "One file is scored, and a miss is resolved with a number.",
        bare().put(Content::file(Some("Other".into()), "b".into(), b"0.9".into()), None).seal("0.8", Some(RELEASED))
            .take(Anchor).at(AFTER).resolve("yes").reveal(1)
            .log(|_| OwnOutcome { sealed: 1, outcome: Outcome::Answer(Answer::Number(number(7.0))), loss: None, snapshot: None, detail: None });
    "personal-void": Note(ForecastVoid), "What is revealed as a probability is 7.",
        as_probability("7").take(Anchor).at(AFTER).resolve("yes");
    "personal-content-missing": Unproven(FileMissing), "The content of a scored forecast is absent, which accuses nobody.",
        stamped().resolve("yes").finish().remove(&object_path("0.8"));

    "personal-false-loss": Failed(LossWrong), "The logged loss is lower than the forecast gives.",
        with_outcome(|given| given.loss = Some(number(0.01)));
    "personal-loss-left-out": Failed(ScoreMissing), "The outcome of a forecast has no loss.",
        with_outcome(|given| given.loss = None);
    "personal-loss-of-no-forecast": Failed(LossWrong), "A file that holds no forecast is given a loss.",
        personal().take(Anchor).edit(|given: &mut OwnOutcome, _| given.loss = Some(number(0.0))).at(AFTER).resolve("yes");
    "personal-outcome-of-another-kind": Failed(RecordRefused), "A probability is resolved with a number.",
        with_outcome(|given| given.outcome = Outcome::Answer(Answer::Number(number(1.0))));
    "personal-outcome-with-snapshot": Failed(RecordRefused), "A typed outcome names a snapshot.",
        with_outcome(|given| given.snapshot = Some(1));
    "personal-annulled-as-unreleased": Failed(RecordRefused), "A question with no source is annulled for having no release.",
        with_outcome(|given| (given.outcome, given.loss) = (Outcome::Annulled("no-release".into()), None));
    "personal-annulled-with-loss": Failed(RecordRefused), "An annulment has a loss.",
        with_outcome(|given| given.outcome = Outcome::Annulled("withdrawn".into()));
    "personal-outcome-of-replaced": Failed(RecordRefused), "The outcome names the forecast that was replaced.",
        bare().forecast("0.8").forecast("0.1").take(Anchor).edit(|given: &mut OwnOutcome, _| given.sealed = 1).resolve("yes");
    "personal-outcome-of-sealed": Failed(RecordRefused), "The outcome comes with no reveal.",
        stamped().log(|_| OwnOutcome { sealed: 1, outcome: Outcome::Answer(Answer::Binary(true)), loss: None, snapshot: None, detail: None });
    "personal-updated-after-release": Failed(RecordRefused), "An update is dated after the release.",
        updating(stamped(), |_| {});
    "personal-updated-after-outcome": Failed(RecordRefused), "An update follows the outcome.",
        updating(bare().forecast("0.1").resolve("yes"), |_| {});
    "personal-release-put-off": Failed(RecordRefused), "An update names a later release.",
        updating(bare().forecast("0.1"), |sealed| sealed.release = Some(time("2099-01-01")));
    "personal-updated-to-a-file": Failed(RecordRefused), "An update drops the kind of its forecast.",
        updating(bare().forecast("0.1"), |sealed| sealed.shape = None);
    "personal-forecast-without-question": Failed(RecordRefused), "A forecast names no question.",
        first(|sealed| sealed.question = None);
    "personal-ranking-of-one": Failed(RecordRefused), "A ranking has one place.",
        first(|sealed| sealed.shape = Some(Shape::Ranking { length: 1, items: Vec::new() }));
    "personal-ranking-with-items": Failed(RecordRefused), "A ranking comes with a list of items.",
        first(|sealed| sealed.shape = Some(Shape::Ranking { length: 2, items: vec!["a".into(), "b".into()] }));

    "personal-first-release": Attested(EventTimeAttested), "The first release of a source answers a forecast.",
        released().by_source().take(Anchor);
    "personal-first-release-polled-late": Note(PollGap), "The source is first polled a day after the release.",
        sourced().at(AFTER).poll("level", RELEASE).by_source().take(Anchor);
    "personal-resolved-by-revision": Failed(NotFirstRelease), "The outcome is the revised value.",
        released().poll("level", REVISION)
            .edit(|given: &mut OwnOutcome, _| given.outcome = Outcome::Answer(Answer::Number(number(47.0)))).by_source();
    "personal-source-redefined": Unproven(QuestionAmended), "The source gets another URL while the forecast waits.",
        sourced().define(level("url = 'https://mine.invalid/level.csv'")).at(RELEASED).poll("level", RELEASE).by_source().take(Anchor);
    "personal-withdrawn-after-release": Attested(AnnulmentDiscretionary), "The author withdraws a question whose answer is out.",
        released().give(Given::Withdrawn("a miss".into())).take(Anchor);
    "personal-resolved-twice-by-source": Failed(RecordRefused), "A question with a source gets a second outcome.",
        released().by_source().log(|scenario| scenario.record(scenario.last("outcome")));
    "personal-updated-after-sighting": Failed(RecordRefused), "An update follows an answer that came early.",
        updating(sourced().poll("level", RELEASE), |_| {});
    "personal-source-without-release": Failed(RecordRefused), "A forecast has a source and no release.",
        with_feed(archive().edit(|sealed: &mut Sealed, _| sealed.release = None));
    "personal-file-with-source": Failed(RecordRefused), "A file names a source.",
        with_feed(archive().edit(|sealed: &mut Sealed, _| sealed.shape = None));
    "personal-already-released": Failed(RecordRefused), "The period is out when the forecast is sealed.",
        with_feed(archive().poll("level", RELEASE).edit(|_: &mut Sealed, _| {}));
};

const QUESTION: &str = "Will the bridge open?";
const RELEASED: &str = "2026-01-09T14:00Z";
const AFTER: &str = "2026-01-10T14:00Z";

impl Scenario {
    pub(super) fn forecast(self, answer: &str) -> Self {
        self.put(content(QUESTION, answer), None)
    }

    fn put(self, content: Content, feed: Option<Feed>) -> Self {
        let terms = Terms { release: Some(time(RELEASED)), feed, ..Terms::default() };
        self.write(|ledger| solo::seal(ledger, content, &terms))
    }

    fn resolve(self, answer: &str) -> Self {
        self.give(Given::Answer(answer.into()))
    }

    fn give(mut self, given: Given) -> Self {
        let question = self.question();
        self.write(|ledger| solo::resolve(ledger, &question, given, true))
    }

    /// By the polls so far. The source is down for the one that this makes.
    fn by_source(mut self) -> Self {
        let question = self.question();
        let world = self.world.clone();
        self.write(|ledger| own_source::resolve_one(ledger, &question, &*world))
    }

    fn question(&mut self) -> OwnQuestion {
        Which::Question(QUESTION.into()).find(&mut self.ledger.cache).unwrap()
    }
}

fn content(question: &str, answer: &str) -> Content {
    Content::answer(question.into(), &json::parse(answer.as_bytes()).unwrap()).unwrap()
}

fn stamped() -> Scenario {
    bare().forecast("0.8").take(Anchor).at(AFTER)
}

/// The other forecast is record 2.
fn with_another() -> Scenario {
    bare().forecast("0.8").put(content("Other", "0.9"), None).take(Anchor).at(AFTER)
}

fn as_probability(text: &str) -> Scenario {
    let forging = bare().edit(|sealed: &mut Sealed, _| sealed.shape = Some(Shape::Binary));
    forging.seal(text, Some(RELEASED))
}

fn with_outcome(change: fn(&mut OwnOutcome)) -> Scenario {
    stamped().edit(move |given: &mut OwnOutcome, _| change(given)).resolve("yes")
}

fn first(change: fn(&mut Sealed)) -> Scenario {
    bare().edit(move |sealed: &mut Sealed, _| change(sealed)).forecast("0.8")
}

/// Logs the last item again, as an update.
fn updating(scenario: Scenario, change: fn(&mut Sealed)) -> Scenario {
    scenario.log(|scenario| {
        let mut sealed = scenario.question().last.sealed;
        change(&mut sealed);
        sealed
    })
}

fn with_feed(scenario: Scenario) -> Scenario {
    let feed = Feed {
        source: id("level"),
        version: scenario.ledger.state().sources["level"].version,
        period: Some("2026-01-09".into()),
        provisional: Vec::new(),
        threshold: None,
    };
    scenario.put(content(QUESTION, r#"{"mean": 44, "sd": 1}"#), Some(feed))
}

fn sourced() -> Scenario {
    with_feed(archive()).take(Anchor)
}

fn released() -> Scenario {
    sourced().at(RELEASED).poll("level", RELEASE)
}
