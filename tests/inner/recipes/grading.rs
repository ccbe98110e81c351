//! Evidence that is easily graded too high, or that makes an honest party look guilty.

use serde_json::json;

use super::{
    Recipe,
    Shows::*,
    dishonest::{before_market_lock, frozen, lapsed, resolved_as, unreleased},
    forge::*,
    honest::{pin, reissued, revealed},
    proofs::{ada_and_question, assembled, conflict, item, own},
    scenario::{Step::*, *},
    ssa::{KNOWN_RELEASE, arena},
    trust::{straight_to_block, unwitnessed},
    vector::Vector,
};
use crate::{
    Code::*,
    model::Hash,
    record::{Amendment, Feed, Manifest, Outcome, Question, Resolution, Threshold},
    tests::{
        season::key,
        ssa::{Checkout, ROUND, forecast},
    },
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "amendment-moves-threshold": Unproven(QuestionAmended), "An amendment that says it postpones also turns the answer round.",
        threshold_moved();
    "amendment-moves-threshold-accepted": Attested(QuestionAmended), "The auditor accepts by its index an amendment whose reason hides a new threshold.",
        threshold_moved().accepting("amendment");
    "amendment-accepted-by-index": Attested(QuestionAmended), "The policy accepts an amendment by its index, which another history can fill with another.",
        scheduled().through(Open).postpone("2026-01-10T14:00Z").accepting("amendment");
    "amendment-outruns-late-anchor": Attested(EventTimeAttested), "An unaccepted amendment moves the release past a late stamp, so the deadline is the operator's word.",
        postponed_past_anchor();
    "rules-make-leader-test-account": Note(RulesAmended), "Amended rules stop scoring the leader, whose next forecast is still receipted; the audit says that the rules changed.",
        leader_made_test_account();

    "answer-from-file-against-live-polls": Unproven(SnapshotNotLive), "The answer is from a file, and live polls then show nothing and another value; `extracted` is unproven.",
        unreleased().at("2026-01-09T13:00Z").poll_from_file("level", REVISION).take(Release);
    "answer-sums-day-from-file": Unproven(SnapshotNotLive), "A file overwrites one day of a sum, for which live polls alone give another value; `extracted` is unproven.",
        sum_with_typed_day();
    "answer-after-long-poll-gap": Note(PollGap), "Nothing is polled from the freeze until six days after the release; the audit reports the gap.",
        unreleased().at("2026-01-15T14:00Z").poll("level", REVISION);
    "answer-key-sat-on": Unproven(QuestionOverdue), "A disclosed key forces two answers, and one is left unresolved behind a distant release; a year later it is overdue.",
        key_sat_on();
    "history-from-old-url": Attested(HistoryTyped), "A point of the history came from the source's earlier URL; `scored` is at most attested.",
        history_from_own_page("value");
    "history-reread-from-old-url": Attested(HistoryTyped), "A new version of the source reads a history point from a body that the old URL sent; `scored` is at most attested.",
        history_from_own_page("no such column");

    "lapse-erased-by-file": Unproven(NotFirstRelease), "A file with the lapse's own second precedes a late release, which is then scored; the annulment was forced, so this is not verified.",
        resolved_as(lapsed().poll_from_file("level", HISTORY).at("2026-01-12T09:00Z").poll("level", RELEASE), 43.0);
    "lapse-tied-with-unreadable-file": Unproven(NotFirstRelease), "A file that cannot be read has the lapse's second, and a later release is scored, as the first release's writer would; this does not fail.",
        resolved_as(lapsed().poll_from_file("level", "oops\n").at("2026-01-10T09:00Z").poll("level", RELEASE), 43.0);
    "lapse-then-release-scored": Unproven(NotFirstRelease), "A release is logged after a lapse and in the same second, and is scored; the annulment was forced, so this is not verified.",
        resolved_as(lapsed().poll("level", RELEASE), 43.0);
    "lapse-then-release-annulled": Proven, "A release is logged after a lapse and in the same second, and the question is annulled; that is the forced outcome, and does not fail.",
        lapsed().poll("level", RELEASE).log(|_| no_release());
    "lapse-on-dated-url": Attested(AnnulmentDiscretionary), "The poll at the deadline asks for another day's page than the answer's; the annulment is at most attested.",
        lapse_on_dated_url();

    "market-price-erased-by-file": Attested(SnapshotNotLive), "A file with a price above 1 erases the live price, and the crowd with it; `scored` is at most attested.",
        before_market_lock().poll("prices", PRICE).at("2026-01-07T13:59Z").poll_from_file("prices", "market,price\nm,2\n");
    "market-gate-passed-by-file": Attested(SnapshotNotLive), "The live price is outside the gate, and a file brings it inside for the freeze; the gate rests on the operator's word.",
        gate_passed_by_file();
    "market-price-from-old-url": Attested(SnapshotNotLive), "Only an earlier version of the source, at another URL, ever gave a price; `scored` is at most attested.",
        price_from_own_page();
    "market-called-scheduled": Attested(EventTimeAttested), "A question with a price feed calls itself scheduled; `timely` is at most attested, as for any market.",
        market().asking("timing = 'scheduled'");
    "panel-called-scheduled": Attested(EventTimeAttested), "A panel's question calls itself scheduled; `timely` is at most attested, as for any panel.",
        judged().asking("timing = 'scheduled'");

    "unlocked-after-answer": Unproven(StampAfterRelease), "There is no manifest or stamp, and a forecast is logged three days after the answer; `timely` is unproven.",
        filed_after_answer();
    "unwitnessed-result": Attested(NotWitnessed), "A witness saw the manifest and nothing after it, so the season may have another ending; `unique` is at most attested.",
        scheduled().skip(&[CosignResult]);
    "archive-with-idle-question": Unproven(ObserverDisagrees), "An unstamped, disputed archive adds one question that locks in 2098; it stays incomplete.",
        archive_with_idle_question();
    "item-without-release": Unclaimed("timely"), "A stamped item has no release to precede; `timely` is not proven.",
        item_without_release();
    "item-beside-retrospective-season": Unclaimed("timely"), "A stamped item shares a ledger with a season about the past; that season's `timely` is not made, and requiring it is incomplete.",
        item_beside_retrospective();
    "question-id-reused-audit-first": Failed(QuestionChanged), "A second season logs the first one's question id again, and the first is audited; it fails.",
        id_reused().input("season", "first");
    "question-id-reused-audit-second": Failed(QuestionChanged), "A second season logs the first one's question id again, and the second is audited; it fails.",
        id_reused().input("season", "second");

    "stamp-false-before-sound": Note(StampSetAside), "A calendar gave a false path for one checkpoint, and a later stamp is sound and in time; the ledger does not fail.",
        scheduled().through(File).log_stamp(|_, digest| straight_to_block(digest, 3));
    "stamp-reorganised": Unproven(StampMismatch), "The only stamp's block was reorganised away; `timely` is unproven, and the ledger does not fail.",
        unwitnessed().through(Anchor).reorganise();
    "stamp-reorganised-and-renewed": Proven, "A stamp's block was reorganised away, and a later stamp is sound and in time; the ledger is verified.",
        scheduled().through(Anchor).reorganise().take(Cosign).take(Anchor);

    "policy-pins-a-team": Unproven(PinUnused), "The pinned name is a team that the operator made of another account; that row is not verified as authored.",
        scheduled().rules("teams.famous = ['bob']").finish().policy(&pin("famous", "famous"));
    "policy-pins-nobody": Unproven(PinUnused), "The policy pins a name that is no entrant; the audit says that the pin checked nothing.",
        scheduled().finish().policy(&pin("adda", "other"));
    "policy-pins-idle-entrant": Note(PolicyUnused), "The pinned account signs nothing, so a look-alike could be playing for it; the audit says that the pin checked nothing.",
        scheduled().through(Start).register("cy").finish().policy(&pin("cy", "cy"));
    "policy-pins-idle-entrant-with-other-key": Unproven(EntrantKeyMismatch), "The pinned account signs nothing, and is registered under another key.",
        scheduled().through(Start).register("cy").finish().policy(&pin("cy", "other"));
    "policy-release-of-no-question": Unproven(ReleaseUnused), "The policy gives a release for an id that is no question; the audit says that it checked nothing.",
        scheduled().finish().policy("releases.qq = 2026-01-07T14:00:30Z");
    "policy-release-outside-season": Note(PolicyUnused), "The policy gives the release of an item, and only a season is audited; the audit says that it played no part.",
        scheduled().through(File).seal("yes", None).finish().input("season", "first").policy("releases.'will the bridge open?' = 2026-01-09T14:00:00Z");
    "receipt-replaced-under-issued-key": Unproven(ReceiptUnconfirmed), "A receipted forecast is replaced under a key that the operator issued; with that receipt, the ledger is not verified.",
        replaced_despite_receipt();

    "proof-ledger-one-of-two-counted": Proven, "The manifest lists two forecasts of one entrant; the proof does not show either to be her one forecast.",
        one_of_two_counted();
    "proof-ledger-omits-revocation": Proven, "The proof leaves out that the pinned key was revoked; the check says that no proof can rule this out.",
        without_revocation();
    "proof-item-without-release": Unclaimed("timely"), "A stamped item has no release to precede; `timely` is not proven.",
        item(item_without_release());
    "proof-own-sets-its-deadline": Attested(EventTimeAttested), "After the answer, an entrant stamps a forecast for her own copy of the question with a later release; `timely` is at most attested.",
        own(scheduled().asking("release = 2026-01-20T14:00:00Z").through(Ask).at("2026-01-10T09:00Z"));
    "proof-conflict-unpinned": Proven, "Anybody can name a key after an arena and sign two histories; with no pinned key, the check says that it does not show whose key it is.",
        conflict().without("log_key");
    "proof-track-record-of-a-fork": Attested(NotWitnessed), "A copy of a personal ledger seals the other answer under the same key; the check does not say that a known key rules this out.",
        fork_of_track_record();

    "ssa-pinned-key-is-older": Unproven(EntrantKeyMismatch), "An entrant registered two keys and signed with the second, and the auditor pinned the first; it is unproven, and does not fail.",
        arena(|checkout| checkout.edit("entrants/signer.json", |file| {
            file["keys"].as_array_mut().unwrap().insert(0, json!({"id": "k0", "public": key("older").public()}));
        })).policy(&pin("signer", "older"));
    "ssa-key-replaced-under-its-id": Unproven(SignatureInvalid), "An entrant later puts a new key under the id that signed; it is unproven, and does not fail.",
        arena(replace_key);
    "ssa-key-replaced-and-pinned": Unproven(SignatureInvalid), "The auditor pins the key that an entrant has since put under the id that signed; it does not fail.",
        arena(replace_key).policy(&pin("signer", "newer"));
    "ssa-manifest-dated-far-ahead": Unproven(QuestionOverdue), "The arena moves a release to 2099, and dates the manifest 2098; its timestamp makes the round overdue.",
        arena(|checkout| {
            put_off(checkout);
            checkout.stamp_built("2098-10-07T14:00:00Z", "2026-10-07T17:00:00Z");
        }).audited_at("2027-02-01T00:00Z");
    "ssa-release-put-off": Unproven(QuestionOverdue), "The arena drops a stamped round's answer, and moves its release to 2099; it is overdue all the same.",
        arena(put_off).audited_at("2027-02-01T00:00Z");
    "ssa-unlocked-after-release": Unproven(ManifestAbsent), "The arena moves the lock of a round with no manifest to the future, and the auditor knows that its release has passed.",
        arena(add_unlocked_round).policy("releases.second = 2026-11-01T00:00:00Z");
    "ssa-signer-unpinned": Attested(KeyUnknown), "The arena stamps neither keys nor release times; with neither pinned, `authored` and `timely` are attested.",
        arena(keep_only_signer);
    "ssa-signer-pinned": Attested(AnswerAttested), "The auditor pins the only entrant's key and the release; `authored` and `timely` are proven.",
        arena(keep_only_signer).policy(&pin("signer", "signer")).policy(KNOWN_RELEASE);
    "ssa-release-moved-unpinned": Attested(EventTimeAttested), "The arena moves the release past a late stamp; `timely` is at most attested.",
        arena(move_release);
    "ssa-release-moved-pinned": Unproven(StampAfterRelease), "The arena moves the release past a late stamp, and the auditor knows the real one; `timely` is unproven.",
        arena(move_release).policy(KNOWN_RELEASE);
};

fn threshold_moved() -> Scenario {
    scheduled().rules("derived = []").asking("yes_from = 42").through(Open).log(|scenario| {
        let question = frozen(scenario);
        let threshold = Some(Threshold { yes_from: number(420.0), no_up_to: None });
        Amendment {
            question: id(Q),
            reason: "postponed by a minute".into(),
            release: question.release.plus(60),
            resolve_by: question.resolve_by,
            feed: Some(Feed { threshold, ..question.feed().unwrap().clone() }),
        }
    })
}

fn postponed_past_anchor() -> Scenario {
    unsealed()
        .skip(&[Cosign, Anchor, Release])
        .through(Lock)
        .at("2026-01-10T09:00Z")
        .postpone("2026-01-12T14:00Z")
        .take(Anchor)
        .at("2026-01-12T14:05Z")
        .poll("level", RELEASE)
}

fn leader_made_test_account() -> Vector {
    let mut scenario = unsealed()
        .through(Score)
        .rules("test_accounts = ['ada']")
        .start_season(Some("tidying up"))
        .asking("id = 'q2'\nperiod = '2026-01-16'")
        .asking("lock = 2026-01-14T14:00:00Z\nrelease = 2026-01-16T14:00:00Z")
        .ask()
        .file("bob", 1, guess(40.0))
        .file("ada", 1, guess(45.0));
    let receipt = scenario.receipts.pop().unwrap();
    let locked = scenario.at("2026-01-14T14:01Z").take(Lock).take(Cosign).take(Anchor);
    let polled = locked.at("2026-01-16T13:55Z").poll("level", RELEASE);
    let released = polled.at("2026-01-16T14:05Z").poll("level", "date,value\n2026-01-16,45\n");
    released.take(Resolve).take(Score).finish().with_receipt(receipt)
}

/// The source sends 20 on each of two days, and the answer comes out as 920.
fn sum_with_typed_day() -> Scenario {
    let extract = "extract = { format = 'csv', period = 'date', value = 'value', sum_days = 2 }";
    let day = |day: &str, value: u32| format!("date,value\n2026-01-{day},{value}\n");
    scheduled()
        .skip(&[Watch, Release])
        .through(Start)
        .define(level(extract))
        .poll("level", &day("04", 20))
        .through(Open)
        .poll("level", &day("08", 20))
        .at("2026-01-09T13:00Z")
        .poll_from_file("level", &day("08", 900))
        .at("2026-01-09T14:05Z")
        .poll("level", &day("09", 20))
}

fn key_sat_on() -> Vector {
    retrospective()
        .through(File)
        .asking("id = 'q2'\nrelease = 2090-01-01T00:00:00Z")
        .ask()
        .file("ada", 1, chance(0.9))
        .file("bob", 1, chance(0.1))
        .through(Release)
        .log(|scenario| {
            let kept = std::fs::read(scenario.ledger.private("answer-key-story.json")).unwrap();
            serde_json::from_slice::<crate::record::Disclosure>(&kept).unwrap()
        })
        .forge(|record, _| {
            let unwelcome = record.question().is_some_and(|question| &**question == "q2");
            Vec::from_iter((!unwelcome).then_some(record))
        })
        .finish()
        .audited_at("2027-01-09T00:00Z")
}

/// The source first points at the operator's page, whose `column` it reads, and then at the real one.
fn history_from_own_page(column: &str) -> Scenario {
    let own_page = format!(
        "url = 'https://operator.invalid/ours.csv'\n\
         extract = {{ format = 'csv', period = 'date', value = '{column}' }}"
    );
    scheduled()
        .through(Start)
        .define(level(&own_page))
        .poll("level", "date,value\n2026-01-04,700\n")
        .at("2026-01-05T09:01Z")
}

fn no_release() -> Resolution {
    let outcome = Outcome::Annulled("no-release".into());
    Resolution::new(id(Q), outcome)
}

/// Each day's page has that day's value alone, and Friday's is never fetched.
fn lapse_on_dated_url() -> Scenario {
    scheduled()
        .skip(&[Watch, Release])
        .through(Start)
        .define(level("url = 'https://source.invalid/{date}.csv'"))
        .poll("level", "date,value\n2026-01-05,41\n")
        .through(Open)
        .at("2026-01-16T14:05Z")
        .poll("level", "date,value\n2026-01-16,45\n")
}

fn gate_passed_by_file() -> Scenario {
    let nearly_certain = "market,price\nm,0.98\n";
    market()
        .through(Watch)
        .at("2026-01-05T09:01Z")
        .poll("prices", nearly_certain)
        .at("2026-01-05T09:02Z")
        .poll_from_file("prices", PRICE)
        .through(File)
        .at("2026-01-07T13:55Z")
        .poll("prices", nearly_certain)
}

fn price_from_own_page() -> Scenario {
    let other_markets = "market,price\nother,0.5\n";
    market()
        .skip(&[Watch])
        .through(Start)
        .define(markets("prices", "the-operators-own"))
        .poll("prices", "market,price\nm,0.1\n")
        .at("2026-01-05T09:01Z")
        .define(markets("prices", "prices"))
        .define(markets("closed", "closed"))
        .poll("prices", other_markets)
        .through(File)
        .at("2026-01-07T13:55Z")
        .poll("prices", other_markets)
}

fn filed_after_answer() -> Vector {
    unsealed()
        .through(File)
        .take(Release)
        .at("2026-01-12T14:05Z")
        .log(|scenario| submission(&scenario.ledger, Q, "bob", 2, guess(43.0)))
        .so_far()
        .audited_at("2026-01-12T15:00Z")
}

fn archive_with_idle_question() -> Scenario {
    archive()
        .observe("date,value\n2026-01-02,7\n")
        .start_season(None)
        .asking("period = '2098-01-09'")
        .asking("lock = 2098-01-07T14:00:00Z\nrelease = 2098-01-09T14:00:00Z")
        .ask()
}

fn item_without_release() -> Scenario {
    bare().seal("yes", None).take(Anchor).reveal(1)
}

/// The item has a release, so only the season that is audited keeps it from counting.
fn item_beside_retrospective() -> Vector {
    let sealed = retrospective().through(File).seal("yes", Some("2026-01-09T14:00Z"));
    let index = sealed.last("sealed");
    sealed.reveal(index).finish().input("season", "first").policy("require.timely = 'proven'")
}

/// The second season also has a question of its own, so it is not empty.
fn id_reused() -> Vector {
    let scenario = unsealed()
        .through(Close)
        .rules("id = 'second'")
        .start_season(None)
        .asking("id = 'q2'\nperiod = '2026-01-16'")
        .asking("lock = 2026-01-14T14:00:00Z\nrelease = 2026-01-16T14:00:00Z")
        .ask();
    let own_question = scenario.ledger.state().questions["q2"].question.clone();
    scenario
        .log(|_| Question { id: id(Q), ..own_question })
        .finish()
        .audited_at("2026-01-10T00:00Z")
}

fn replaced_despite_receipt() -> Vector {
    let mut scenario = reissued();
    let receipt = scenario.receipts.remove(0);
    scenario.finish().with_receipt(receipt)
}

fn one_of_two_counted() -> Vector {
    let filed = scheduled().through(Ask).file("ada", 1, guess(44.0)).file("ada", 2, guess(90.0));
    let submissions = filed.all("submission");
    let leaf = |index: &u64| filed.ledger.reader().leaf(*index).unwrap();
    let leaves: Vec<Hash> = [filed.last("question")].iter().chain(&submissions).map(leaf).collect();
    let first = submissions[0];
    let manifest = Manifest { question: id(Q), root: Manifest::root(&leaves), submissions };
    let scenario = filed.at("2026-01-07T14:01Z").log(|_| manifest).take(Anchor);
    let indexes = ada_and_question(&scenario, &[first, scenario.last("manifest")]);
    assembled(&scenario, &indexes)
        .forge(|proof| proof["manifest_path"] = json!(Manifest::path(&leaves, 1)))
}

fn without_revocation() -> Vector {
    let scenario = scheduled()
        .through(Ask)
        .log(|_| revocation("ada"))
        .log(|scenario| submission(&scenario.ledger, Q, "ada", 1, guess(44.0)))
        .take(Anchor);
    let indexes = ada_and_question(&scenario, &[scenario.last("submission")]);
    assembled(&scenario, &indexes).policy(&pin("ada", "ada"))
}

/// It has the first record and key of the track record that seals "yes".
fn fork_of_track_record() -> Vector {
    let fork = bare().seal("no", Some("2026-01-09T14:00Z")).take(Anchor).reveal(1);
    assert_eq!(fork.ledger.state().head.ledger, revealed().ledger.state().head.ledger);
    fork.finish().into_track_record()
}

/// No forecast is left for which only the arena vouches.
fn keep_only_signer(checkout: &mut Checkout) {
    for name in ["sealed", "crowd", "test-jay", "held"] {
        checkout.remove(&forecast(name));
        checkout.scores(|scores| _ = scores.as_object_mut().unwrap().remove(name));
    }
    for folder in ["sealed", "reveal-receipts"] {
        checkout.remove(&format!("{folder}/{ROUND}/sealed.json"));
    }
    checkout.restamp();
}

fn move_release(checkout: &mut Checkout) {
    checkout.define("release_at", json!("2026-10-16T14:00:00Z"));
    checkout.stamp("2026-10-10T00:00:00Z");
}

fn put_off(checkout: &mut Checkout) {
    checkout.define("release_at", json!("2099-10-09T14:00:00Z"));
    checkout.write("resolutions/resolved.json", &json!({}));
    checkout.write("site/data.json", &json!({"rounds": []}));
}

fn add_unlocked_round(checkout: &mut Checkout) {
    let round = json!({
        "round_id": "second",
        "question": "Also made up?",
        "lock_at": "2027-02-01T00:00:00Z",
        "release_at": "2027-02-03T00:00:00Z",
    });
    checkout.edit("questions/season0.json", |file| {
        file["rounds"].as_array_mut().unwrap().push(round.clone());
    });
}

fn replace_key(checkout: &mut Checkout) {
    let newer = json!(key("newer").public());
    checkout.edit("entrants/signer.json", |file| file["keys"][0]["public"] = newer.clone());
}
