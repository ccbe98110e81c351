//! Dishonest seasons. Each has a valid log under the operator's key, and must get the right grade
//! and code all the same.

use super::{
    Recipe,
    Shows::*,
    forge::*,
    honest::revealed,
    scenario::{Step::*, *},
};
use crate::{
    Code::*,
    log::Checkpoint,
    model::{Answer, Bytes, Hash, Time},
    record::*,
    store::Object,
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "submission-edited": Failed(SignatureInvalid), "The operator changes the commitment of each submission.",
        scheduled().edit(|submission: &mut Submission, _| submission.commitment = Hash::of(submission.entrant.as_bytes()));
    "submission-after-manifest": Failed(SubmissionLate), "A forecast is logged after the manifest.",
        scheduled().through(Lock).log(|scenario| second_forecast(scenario));
    "submission-with-revoked-key": Failed(KeyRevoked), "A forecast is signed with a key that was revoked.",
        scheduled().through(File).log(|_| revocation("ada")).log(|scenario| second_forecast(scenario));
    "submission-by-nobody": Failed(SubmissionRefused), "A forecast is by an entrant who never registered.",
        scheduled().through(File).log(|scenario| submission(&scenario.ledger, Q, "ghost", 1, guess(1.0)));
    "submission-too-large": Failed(SubmissionRefused), "A ciphertext is over the limit of 45,000 bytes.",
        scheduled().through(File).log(|scenario| {
            let payload = Payload::Ciphertext(Bytes(vec![0; MAX_PAYLOAD + 1]));
            signed(&scenario.ledger, Submission { payload, ..second_forecast(scenario) }, "ada")
        });
    "submission-for-wrong-round": Failed(WrongRound), "A ciphertext is sealed to a later round than the question's.",
        scheduled().through(File).log(|scenario| resealed(&scenario.ledger, second_forecast(scenario), guess(43.0), 100_000));
    "submission-copied": Note(ForecastVoid), "An entrant signs a rival's ciphertext as his own, and an honest operator voids it.",
        copied();
    "submission-copied-and-scored": Failed(OpeningWrong), "An entrant signs a rival's ciphertext as his own, and the operator opens it for him.",
        copied().edit(|opening: &mut Opening, _| opening.forecasts[1].secret = opening.forecasts[0].secret.clone());

    "manifest-omits": Failed(ManifestOmits), "A forecast is left out of the manifest.",
        scheduled().edit(|manifest: &mut Manifest, _| _ = manifest.submissions.pop());
    "manifest-superseded": Failed(ManifestSuperseded), "The manifest counts a forecast that its entrant had replaced.",
        scheduled().through(File).file("ada", 2, guess(43.0)).edit(|manifest: &mut Manifest, ledger| {
            manifest.submissions[0] = ledger.state().questions[Q].filed["ada"][0].mark.index;
        });
    "manifest-early": Failed(ManifestEarly), "The manifest is made a day before the lock.",
        scheduled().through(File).log(|scenario| scenario.ledger.state().questions[Q].due_manifest());

    "opening-edited": Failed(OpeningWrong), "A forecast is changed in the opening.",
        scheduled().edit(|opening: &mut Opening, _| opening.forecasts[0].secret = Some(secret(guess(1.0))));
    "opening-voids-good-forecast": Failed(OpeningWrong), "A sound ciphertext is said not to open.",
        scheduled().edit(|opening: &mut Opening, _| opening.forecasts[0].secret = None);
    "opening-by-hand": Attested(OpeningAttested), "The forecasts are opened without a beacon.",
        scheduled().edit(|opening: &mut Opening, _| opening.beacon = None);
    "opening-by-hand-withholds": Unproven(OpeningWithheld), "An opening without a beacon leaves one forecast shut.",
        scheduled().edit(|opening: &mut Opening, _| {
            opening.beacon = None;
            opening.forecasts[0].secret = None;
        });
    "opening-with-garbage-beacon": Failed(BeaconInvalid), "The opening's beacon is no point on the curve.",
        scheduled().edit(|opening: &mut Opening, _| opening.beacon = Some(Bytes(vec![7; 48])));

    "anchor-after-opening": Unproven(AnchorAfterOpening), "The manifest is stamped only once the forecasts can be read.",
        scheduled().skip(&[Cosign, Anchor]).through(Open).take(Anchor);
    "anchor-after-release": Unproven(StampAfterRelease), "The manifest is stamped only after the answer is out.",
        anchored_late();
    "cosigned-another-history": Failed(HistoryRewritten), "The ledger keeps a checkpoint, under its own key, that it does not extend.",
        scheduled().through(Score).log(|scenario| {
            let other = Checkpoint { root: Hash::default(), ..scenario.checkpoint().checkpoint };
            Cosigned { checkpoint: other.sign(&key("log")) }
        });
    "second-first-record": Failed(RecordRefused), "A second first record names another key.",
        scheduled().through(Lock).log(|_| Genesis { origin: "other".into(), key: key("thief").public(), nonce: Hash::default() });

    "question-logged-again": Failed(QuestionChanged), "A frozen question is logged again with another text.",
        scheduled().through(Lock).log(|scenario| Question { text: "Another".into(), ..frozen(scenario) });
    "question-without-lead-time": Failed(RecordRefused), "A question locks nearer to its release than the rules allow.",
        refused(scheduled(), |question| question.release = question.lock.plus(25 * 3_600));
    "question-opens-early": Failed(RecordRefused), "A question names an earlier round than the rules give.",
        refused(scheduled(), |question| question.round = question.round.map(|round| round - 1));
    "question-without-deadline": Failed(RecordRefused), "A question need never be resolved.",
        refused(scheduled(), |question| question.resolve_by = Time::MAX);
    "question-repeated": Note(QuestionRepeated), "A panel is asked the same question twice.",
        judged().through(Ask).asking("id = 'q2'").ask();
    "history-doctored": Failed(HistoryDoctored), "A point of the question's history is not the archive's.",
        scheduled().edit(|question: &mut Question, _| question.history.as_mut().unwrap().points[0].1 = Answer::Number(number(99.0)));
    "history-typed": Attested(HistoryTyped), "The question's history was typed in.",
        scheduled().asking("history = [[2025-12-26, 30], [2026-01-02, 31]]");
    "history-from-file": Attested(HistoryTyped), "The question's history was captured from a file.",
        history_from_file();
    "history-from-file-and-unkept-poll": Attested(HistoryTyped), "Only a poll whose body was not kept repeats the history that a file gave.",
        history_from_file().at("2026-01-05T09:01Z").log(|scenario| unkept(scenario, "the real page"));

    "rules-changed-in-silence": Failed(RulesChanged), "The season is logged again with other rules and no reason.",
        scheduled().through(Lock).log(|scenario| rules(&scenario.ledger, None, |rules| rules.precision = 1));
    "rules-unsealed-later": Failed(RulesChanged), "A sealed season is amended into an open one.",
        scheduled().through(Lock).log(|scenario| rules(&scenario.ledger, Some("easier"), |rules| rules.beacon = None));
    "rules-list-baseline-twice": Failed(RecordRefused), "Amended rules list one baseline twice.",
        scheduled().through(Lock).log(|scenario| rules(&scenario.ledger, Some("more"), |rules| rules.derived.push("persistence".into())));
    "rules-from-the-future": Unproven(RuleUnknown), "The question is frozen under a penalty that this version does not define.",
        scheduled().through(Watch).log(|scenario| rules(&scenario.ledger, Some("newer"), |rules| rules.penalty = "last-v9".into()));
    "roster-cut-afterwards": Failed(ScoreMissing), "An amended roster is applied to a question that was frozen before it.",
        scheduled().through(Resolve)
            .log(|scenario| rules(&scenario.ledger, Some("cut"), |rules| rules.roster = Some(vec![id("bob")])))
            .edit(|scores: &mut Scores, _| scores.rows.retain(|row| &*row.entrant != "ada"));

    "source-logged-again": Unproven(QuestionAmended), "The source gets a new version while the question waits.",
        scheduled().through(Lock).log(|_| level(""));
    "source-hides-release": Unproven(QuestionAmended), "After the lock, the source is pointed at rows that do not exist.",
        scheduled().through(Lock).define(level(
            "extract = { format = 'csv', period = 'date', value = 'value', where.value = '0', allow_empty = true }"
        ));
    "snapshot-from-the-future": Failed(RecordRefused), "A snapshot says that it was fetched after it was logged.",
        polled_again(|poll| poll.fetched = poll.fetched.plus(9));
    "snapshot-of-another-url": Failed(RecordRefused), "A snapshot is of another URL than its source's.",
        polled_again(|poll| poll.url = "https://operator.invalid/ours.csv".into());
    "snapshot-of-error-page": Failed(RecordRefused), "The body of a 404 is logged as the source's content.",
        polled_again(|poll| poll.status = Some(404));
    "answer-fetched-before-lock": Unproven(StampAfterRelease), "A poll on Monday names, and does not keep, the bytes that hold Friday's answer.",
        scheduled().through(Watch).log(|scenario| unkept(scenario, RELEASE));
    "answer-from-revision": Failed(NotFirstRelease), "The revision is passed off as the first release.",
        resolved_from_revision();
    "answer-body-not-kept": Unproven(SnapshotNotKept), "The release is logged as if nothing had changed, so its revision comes first.",
        unreleased().at("2026-01-09T14:05Z").log(|scenario| unkept(scenario, RELEASE)).at("2026-01-12T09:00Z").poll("level", REVISION);
    "answer-after-lapse": Failed(NotFirstRelease), "A poll at the deadline forced an annulment, and the operator resolves from a later release.",
        resolved_after_lapse();
    "answer-disputed-by-observer": Unproven(ObserverDisagrees), "An independent observer saw another value before the operator did.",
        unreleased().at("2026-01-09T14:01Z").observe(REVISION).at("2026-01-09T14:05Z").poll("level", RELEASE);

    "annulment-against-snapshot": Failed(AnnulmentContradicted), "A question is annulled for want of a release that the ledger holds.",
        scheduled().edit(|resolution: &mut Resolution, _| {
            resolution.outcome = Outcome::Annulled("no-release".into());
            resolution.snapshot = None;
        });
    "annulment-not-in-rules": Failed(AnnulmentContradicted), "A question is annulled for a reason that the rules do not list.",
        scheduled().edit(|resolution: &mut Resolution, _| resolution.outcome = Outcome::Annulled("outage".into()));
    "annulment-before-its-lapse": Attested(AnnulmentDiscretionary), "The operator annuls without polling, and then logs an unkept poll as the lapse.",
        annulled_unpolled().log(|scenario| unkept(scenario, RELEASE));
    "annulment-against-later-record": Failed(AnnulmentContradicted), "A snapshot that is logged after the annulment saw the answer before it.",
        annulled_unpolled().log(|scenario| {
            let fetched = scenario.now().plus(-1);
            Snapshot::sign(Poll { fetched, ..scenario.live_poll(RELEASE) }, &key("log"))
        });
    "annulled-and-never-opened": Unproven(QuestionOverdue), "The forecasts of an annulled question are never opened.",
        scheduled().through(Anchor).at("2026-01-09T09:00Z").annul("ambiguous").stop();
    "annulled-and-never-locked": Unproven(OpeningWithheld), "A question is annulled without a manifest, once its forecasts could be read.",
        scheduled().through(File).at("2026-01-09T09:00Z").log(|_| Resolution {
            question: id(Q),
            outcome: Outcome::Annulled("ambiguous".into()),
            snapshot: None,
            decided: None,
            detail: None,
            document: None,
        }).stop();

    "overdue-resolution": Unproven(QuestionOverdue), "The question is never resolved.",
        scheduled().through(Release).stop();
    "overdue-scores": Unproven(QuestionOverdue), "The scores are never published.",
        scheduled().through(Resolve).stop();
    "overdue-board": Unproven(QuestionOverdue), "The board is never published.",
        scheduled().skip(&[Close]).forge(|record, _| Vec::from_iter((record.kind() != "standings").then_some(record)));
    "overdue-behind-distant-deadline": Unproven(QuestionOverdue), "The operator sits on a logged answer for over a week, well before its deadline.",
        distant_deadline().through(Release).stop();
    "overdue-behind-backfill": Unproven(QuestionOverdue), "The answer is logged only as a backfill, and sat on for over a week.",
        backfilled().finish().audited_at("2026-01-20T00:00Z");
    "overdue-not-yet-behind-backfill": Attested(SnapshotNotLive), "The answer is logged only as a backfill, and the week to resolve it has not passed.",
        backfilled().finish().audited_at("2026-01-14T00:00Z");
    "overdue-never-polled": Unproven(QuestionOverdue), "The operator never looks for the answer, and a distant deadline has passed.",
        distant_deadline().through(Open).so_far().audited_at("2026-04-10T00:00Z");
    "overdue-not-yet-never-polled": Proven, "The operator has not looked for the answer, and a distant deadline is still to come.",
        distant_deadline().through(Open).so_far().audited_at("2026-01-14T00:00Z");
    "score-for-nobody": Failed(NotInManifest), "The scores have a row for somebody who filed nothing.",
        scheduled().edit(|scores: &mut Scores, _| scores.rows.push(ScoreRow { entrant: id("zed"), loss: number(0.0), skill: None }));

    "market-in-excluded-category": Failed(GateViolated), "A market is in a category that the gate excludes.",
        refused(market(), |question| _ = question.tags.insert("category".into(), "Sports".into()));
    "market-price-from-file": Attested(SnapshotNotLive), "The last price before the lock was captured from a file.",
        before_market_lock().poll_from_file("prices", "market,price\nm,0.6\n");
    "market-price-not-kept": Unproven(SnapshotNotKept), "A changed page of prices was not kept while the question waited.",
        before_market_lock().edit(|snapshot: &mut Snapshot, _| if &*snapshot.poll.source == "prices" {
            resign(snapshot, |poll| {
                poll.body = Some(Object::of(b"changed"));
                poll.storage = Storage::None;
            });
        }).poll("prices", PRICE);
    "market-resolved-against-source": Failed(NotFirstRelease), "A market that closed as yes is resolved as no.",
        market().edit(|resolution: &mut Resolution, _| flip(resolution));
    "market-voided-on-operators-word": Attested(AnnulmentDiscretionary), "The operator says that a market was decided before its lock.",
        market().edit(|resolution: &mut Resolution, _| {
            resolution.outcome = Outcome::Annulled("decided-before-lock".into());
            resolution.decided = Some(time("2026-01-05T09:00Z"));
        });
    "market-crowd-on-another-price": Failed(LossWrong), "The crowd's loss does not follow from the price.",
        market().edit(|scores: &mut Scores, _| {
            scores.rows.iter_mut().find(|row| &*row.entrant == "crowd").unwrap().loss = number(0.9);
        });

    "panel-overruled": Failed(NotFirstRelease), "The resolution is the opposite of the votes.",
        judged().edit(|resolution: &mut Resolution, _| flip(resolution));
    "panel-vote-by-stranger": Failed(SignatureInvalid), "The votes are signed by a key outside the panel.",
        judged().edit(|vote: &mut Vote, ledger| {
            vote.key = key("thief").public();
            vote.signature = key("thief").sign(&vote.message(&ledger.state().head.ledger));
        });
    "panel-vote-turned": Failed(SignatureInvalid), "The votes are changed after they were signed.",
        judged().edit(|vote: &mut Vote, _| vote.choice = Choice::Annul);

    "answer-key-swapped": Failed(AnswerKeyWrong), "The disclosed answer key is not the one that was committed to.",
        retrospective().edit(|key: &mut Disclosure, _| key.answers.get_mut(Q).unwrap().answer = Answer::Binary(false));
    "answer-key-overruled": Failed(NotFirstRelease), "The resolution is the opposite of the answer key.",
        retrospective().edit(|resolution: &mut Resolution, _| flip(resolution));
    "answer-key-name-leaked": Failed(NameLeaked), "A real name is left in a disguised question.",
        retrospective().edit(|question: &mut Question, _| question.text += " In EXAMPLELAND?");

    "archive-unstamped": Unproven(StampAbsent), "An archive never stamps its first releases.",
        archive();
    "archive-from-file": Attested(SnapshotNotLive), "An archive's first release was captured from a file.",
        archive().at("2026-01-09T14:05Z").poll_from_file("level", RELEASE).take(Anchor);
    "archive-disputed": Unproven(ObserverDisagrees), "An independent observer saw another value than the archive.",
        archive().observe("date,value\n2026-01-02,7\n").take(Anchor);
    "item-revealed-as-another": Failed(OpeningWrong), "An item is revealed as something that was not sealed.",
        personal().take(Anchor).edit(|reveal: &mut Reveal, ledger| reveal.content = ledger.put(b"no").unwrap()).reveal(1);
    "item-unrevealed": Unproven(ItemUnrevealed), "An item is still sealed after its release.",
        personal().take(Anchor);
    "item-stamped-late": Unproven(StampAfterRelease), "An item is stamped after its release.",
        personal().at("2026-01-10T09:00Z").take(Anchor).reveal(1);
    "item-sealed-twice": Unproven(QuestionSealedTwice), "A personal ledger seals both answers to one question.",
        sealed_twice();
    "item-release-known-better": Unproven(StampAfterRelease), "The auditor knows that an item's answer was out before its stamp.",
        revealed().finish().policy("releases.'will the bridge open?' = 2026-01-05T09:30:00Z");
};

pub(super) fn anchored_late() -> Scenario {
    scheduled().skip(&[Cosign, Anchor]).through(Release).take(Anchor)
}

pub(super) fn sealed_twice() -> Scenario {
    personal().seal("no", Some("2026-01-09T14:00Z")).take(Anchor).reveal(1).reveal(2)
}

/// The forecasts are open, and the recipe does the polling from here.
pub(super) fn unreleased() -> Scenario {
    scheduled().skip(&[Release]).through(Open)
}

/// The recipe gives the last price, five minutes before the lock.
pub(super) fn before_market_lock() -> Scenario {
    market().through(File).at("2026-01-07T13:55Z")
}

/// The question is due by its release, and a poll just after that still lacks the answer.
pub(super) fn lapsed() -> Scenario {
    let scenario = scheduled().asking("resolve_by = 2026-01-09T14:00:00Z").skip(&[Release]);
    scenario.through(Open).at("2026-01-09T14:05Z").poll("level", HISTORY)
}

/// Resolves the question from the newest snapshot, whatever the rules force.
pub(super) fn resolved_as(scenario: Scenario, value: f64) -> Scenario {
    scenario.log(|scenario| Resolution {
        question: id(Q),
        outcome: Outcome::Answer(Answer::Number(number(value))),
        snapshot: Some(scenario.last("snapshot")),
        decided: None,
        detail: None,
        document: None,
    })
}

pub(super) fn frozen(scenario: &Scenario) -> Question {
    scenario.ledger.state().questions[Q].question.clone()
}

fn second_forecast(scenario: &Scenario) -> Submission {
    submission(&scenario.ledger, Q, "ada", 2, guess(43.0))
}

/// A ledger that ends with a question which the rules refuse.
fn refused(scenario: Scenario, change: fn(&mut Question)) -> Scenario {
    scenario.edit(move |question: &mut Question, _| change(question)).through(Ask).stop()
}

/// bob signs ada's ciphertext and commitment as his own.
fn copied() -> Scenario {
    scheduled().through(File).log(|scenario| {
        let Record::Submission(hers) = scenario.record(scenario.receipts[0].index) else {
            panic!()
        };
        signed(&scenario.ledger, Submission { entrant: id("bob"), sequence: 2, ..*hers }, "bob")
    })
}

/// A live poll that names `body`, and says that it read as the last one did.
pub(super) fn unkept(scenario: &mut Scenario, body: &str) -> Snapshot {
    let body = Some(Object::of(body.as_bytes()));
    let poll = Poll { body, storage: Storage::None, ..scenario.live_poll(HISTORY) };
    Snapshot::sign(poll, &key("log"))
}

fn polled_again(change: fn(&mut Poll)) -> Scenario {
    scheduled().through(Watch).log(|scenario| {
        let mut poll = scenario.live_poll(HISTORY);
        change(&mut poll);
        Snapshot::sign(poll, &key("log"))
    })
}

fn history_from_file() -> Scenario {
    scheduled().skip(&[Watch]).through(Start).define(level("")).poll_from_file("level", HISTORY)
}

fn resolved_from_revision() -> Scenario {
    let revised = scheduled().through(Release).at("2026-01-12T09:00Z").poll("level", REVISION);
    resolved_as(revised, 47.0)
}

fn resolved_after_lapse() -> Scenario {
    resolved_as(lapsed().at("2026-01-10T09:00Z").poll("level", RELEASE), 43.0)
}

fn annulled_unpolled() -> Scenario {
    unreleased().at("2026-01-17T09:00Z").annul("no-release")
}

pub(super) fn distant_deadline() -> Scenario {
    scheduled().asking("resolve_by = 2026-04-09T14:00:00Z")
}

fn backfilled() -> Scenario {
    distant_deadline().through(Open).stop().at("2026-01-09T14:05Z").log(|scenario| {
        let poll = Poll { method: Method::Backfill, status: None, ..scenario.live_poll(RELEASE) };
        Snapshot::sign(poll, &key("log"))
    })
}
