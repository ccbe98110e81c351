//! Questions that follow their source's calendar: the next release, the final value, the history at
//! the lock, and answers that are read by hand.

use super::{
    Recipe,
    Shows::*,
    forge::*,
    scenario::{Step::*, *},
    vector::{Vector, object_path},
};
use crate::{
    Code::*,
    maintainer::hand_answer::{self, HandAnswer},
    model::{Answer, Normalisation},
    record::{Description, NewHistory, Oracle, Outcome, Question, Record, Resolution, Snapshot},
    source::Source,
    store::Object,
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "next-release-a-day-late": Proven, "The question takes the next release, which is dated a day later than usual and revises an older period.",
        next_release().at("2026-01-10T14:05Z").poll("level", HISTORY).poll("level", LATE).skip(&[Release]);
    "next-release-first-of-two": Attested(NextReleaseAttested), "One poll brings two new periods. The earlier is the answer, though either may have come first.",
        two_releases();
    "next-release-passed-over": Failed(NotFirstRelease), "One poll brings two new periods, and the operator takes the later.",
        two_releases().edit(|resolution: &mut Resolution, _| resolution.outcome = Outcome::Answer(Answer::Number(number(48.0))));
    "next-release-passed-over-for-later-poll": Failed(NotFirstRelease), "The operator lets the next release go by, and resolves from the one after it.",
        next_release().through(Release).at("2026-01-12T14:05Z").poll("level", TWO).edit(|resolution: &mut Resolution, ledger| {
            resolution.outcome = Outcome::Answer(Answer::Number(number(48.0)));
            resolution.snapshot = Some(ledger.next() - 1);
        });
    "next-release-page-skips": Attested(NextReleaseAttested), "The page that brings the next release shows no earlier one, so a release may have gone by unseen.",
        next_release().at("2026-01-12T14:05Z").poll("level", "date,value\n2026-01-12,48\n").skip(&[Release]);
    "next-release-page-has-only-old-row": Attested(NextReleaseAttested), "The page that brings the next release has a row of a year ago, and not the release before.",
        next_release().at("2026-01-12T14:05Z").poll("level", "date,value\n2025-01-13,30\n2026-01-12,48\n").skip(&[Release]);
    "next-release-after-mistyped-year": Proven, "The source once stated a day in 2062, which neither puts off the next release nor enters the history.",
        asking_next().through(Watch).poll("level", "date,value\n2062-01-02,99\n").poll("level", HISTORY).through(Release);
    "next-release-lapses": Proven, "The page still ends in the known day after the deadline, so the question is annulled.",
        next_release().at("2026-01-16T14:05Z").poll("level", HISTORY).skip(&[Release]);
    "next-release-unwatched-at-lock": Attested(NextReleaseAttested), "No poll after the lock lacks the next release, so it may have been out before.",
        asking_next().through(Open).at("2026-01-09T14:05Z").poll("level", RELEASE).skip(&[Release]);
    "next-release-after-outage": Attested(NextReleaseAttested), "The first poll after an outage over the lock brings the release before, which is not taken for the answer.",
        asking_next().through(Open).poll("level", NEWER).at("2026-01-09T14:05Z").poll("level", &format!("{NEWER}2026-01-09,43\n")).skip(&[Release]);
    "next-release-presumed-out-and-lapsed": Attested(NextReleaseAttested), "The only new period is first seen after the lock, with no poll that lacks it, and the question lapses.",
        asking_next().through(Open).poll("level", NEWER).at("2026-01-16T14:05Z").poll("level", NEWER).skip(&[Release]);
    "next-release-presumption-refuted": Unproven(ObserverDisagrees), "The operator does not poll after the lock, and passes over a release that an observer saw come out then.",
        asking_next().through(Open).observe(HISTORY).at("2026-01-08T18:00Z").observe(NEWER).poll("level", NEWER).at("2026-01-09T14:05Z").poll("level", &format!("{NEWER}2026-01-09,43\n")).skip(&[Release]);
    "next-release-dated-after-lock": Attested(NextReleaseAttested), "The first poll after the lock brings a day that is itself after the lock, so that is the answer.",
        asking_next().through(Open).poll("level", "date,value\n2026-01-02,41\n2026-01-08,43\n").skip(&[Release]);
    "next-release-stays-once-resolved": Attested(SnapshotNotLive), "A catch-up gives the next release, and a poll after the resolution a later day, which does not move the period.",
        caught_up().through(Resolve).poll("level", "date,value\n2026-01-05,43\n2026-01-06,70\n");
    "next-release-catch-up-shows-earlier": Unproven(ObserverDisagrees), "The page of a missed day has a release before the one that a later live poll gave.",
        dated().at("2026-01-12T14:05Z").poll("level", "date,value\n2026-01-02,41\n2026-01-12,48\n").log(|scenario| super::polling::catch_up(scenario, "2026-01-09", RELEASE, |_| ()));
    "proof-of-next-release": Attested(EventTimeAttested), "A proof for a question with no period cannot show when its answer came out.",
        super::proofs::forecast(next_release());
    "proof-of-hand-answer": Attested(EventTimeAttested), "A proof for an answer by hand cannot show when its document came out.",
        super::proofs::forecast(read_by_hand(document()));
    "next-release-observer-has-earlier": Unproven(ObserverDisagrees), "An observer saw a release that the operator's polls never show.",
        next_release().at("2026-01-09T14:05Z").observe(RELEASE).at("2026-01-10T14:05Z").poll("level", LATE).skip(&[Release]);
    "next-release-from-file": Unproven(SnapshotNotLive), "A file states a new period first, and live polls alone give another.",
        next_release().poll_from_file("level", "date,value\n2026-01-02,41\n2026-01-08,48\n");
    "next-release-before-first-poll": Failed(RecordRefused), "The question takes the next release of a source that has released nothing.",
        asking_next().through(Start).define(level("")).skip(&[Watch]).forge(|record, _| vec![record]).through(Ask).stop();

    "final-after-preliminary": Proven, "The question waits for the first value that has no provisional flag.",
        preliminary();
    "final-taken-from-preliminary": Failed(NotFirstRelease), "The question asks for the final value, and the operator takes the preliminary one.",
        preliminary().edit(|resolution: &mut Resolution, _| resolution.outcome = Outcome::Answer(Answer::Number(number(48.0))));

    "history-renewed": Proven, "A period comes out between the freeze and the lock, and the history takes it in.",
        following().poll("level", NEWER);
    "history-trimmed-at-lock": Failed(HistoryDoctored), "A period came out before the lock, and the operator leaves the history as it was frozen.",
        following().forge(no_renewal).poll("level", NEWER);
    "history-trimmed-after-takedown": Unproven(HistoryDoctored), "The history is not renewed in a ledger with a takedown, after which a writer may lack a body.",
        following().define(level("id = 'other'")).poll("other", REVISION).take_down().forge(no_renewal).poll("level", NEWER);
    "history-renewed-wrongly": Failed(HistoryDoctored), "A new history leaves out the archive's newest point.",
        following().edit(|history: &mut NewHistory, _| _ = history.points.pop()).poll("level", NEWER);
    "history-held-back-until-lock": Failed(HistoryDoctored), "A poll from before the lock brought a new period, and is logged only after the manifest.",
        held_back(NEWER);
    "history-revision-held-back": Failed(HistoryDoctored), "A poll from before the lock revised the newest point, and is logged only after the manifest.",
        held_back("date,value\n2026-01-02,45\n");
    "history-lacks-preliminary": Attested(HistoryStale), "The question waits for the final value, and its preliminary one is first polled after the lock.",
        asking_final().through(Open).poll("level", PRELIMINARY);
    "history-unwatched-at-lock": Attested(HistoryStale), "The source is not polled for two days before the lock, and then shows a period that the history lacks.",
        following().through(Open).poll("level", NEWER);
    "history-watched-at-lock": Proven, "A period comes out after the lock, and a poll just before shows that it was not out then.",
        following().through(File).at("2026-01-07T13:30Z").poll("level", HISTORY).through(Open).poll("level", NEWER);
    "history-renewed-after-lock": Failed(RecordRefused), "A new history follows the manifest.",
        following().through(Lock).log(|_| NewHistory { question: id(Q), points: Vec::new() });
    "history-renewed-against-rules": Failed(RecordRefused), "A new history is logged in a season whose histories stay as they were frozen.",
        scheduled().rules("history_at_lock = false").through(File).log(|_| NewHistory { question: id(Q), points: Vec::new() });

    "hand-answer": Attested(AnswerAttested), "The answer is read by hand from the newest version of a document, as the frozen question says.",
        read_by_hand(document());
    "hand-answer-document-taken-down": Unproven(SnapshotWithheld), "The document of an answer by hand is taken down, which leaves the ledger intact.",
        read_by_hand(document()).take_down();
    "hand-answer-document-missing": Unproven(FileMissing), "The document of an answer by hand is absent, with no takedown.",
        from_own_file().remove(&object_path(REPORT));
    "hand-answer-document-altered": Failed(FileAltered), "The document of an answer by hand is cut short.",
        from_own_file().cut_short(&object_path(REPORT));
    "hand-answer-with-event-time": Failed(RecordRefused), "An answer by hand to a scheduled question says when it was decided.",
        document().log(|scenario| Resolution { decided: Some(scenario.now()), ..by_hand(scenario, REPORT) }).stop();
    "hand-annulment-with-document": Failed(RecordRefused), "An annulment names a document.",
        document().log(|scenario| Resolution { outcome: Outcome::Annulled("ambiguous".into()), ..by_hand(scenario, REPORT) }).stop();
    "hand-question-on-extracted-source": Failed(RecordRefused), "A question is to be read by hand from a source that has an extractor.",
        frozen_with(scheduled(), |question| (question.oracle, question.history) = (Oracle::Hand { source: Some(id("level")) }, None));
    "hand-answer-not-allowed": Failed(NotFirstRelease), "An answer is read by hand on a question whose source has an extractor, and has released nothing.",
        scheduled().through(Open).at("2026-01-09T14:05Z").log(|scenario| by_hand(scenario, "The level is 48.")).skip(&[Release]);
    "hand-answer-on-judged-question": Failed(NotFirstRelease), "An answer is read by hand on a question that its panel must decide.",
        judged().through(Open).at("2026-01-09T14:05Z").log(|scenario| Resolution {
            outcome: Outcome::Answer(Answer::Binary(true)), decided: Some(scenario.now()), ..by_hand(scenario, "It happened.")
        }).skip(&[Release]);
    "hand-answer-from-other-document": Failed(NotFirstRelease), "The document of an answer by hand is no version of the source that the question names.",
        document().log(|scenario| by_hand(scenario, "The level is 48."));
    "hand-answer-without-document": Failed(RecordRefused), "An answer by hand names no document.",
        document().log(|scenario| Resolution { document: None, ..by_hand(scenario, REPORT) }).stop();
    "hand-answer-of-other-kind": Failed(RecordRefused), "An answer by hand is yes, on a question about a number.",
        document().log(|scenario| Resolution { outcome: Outcome::Answer(Answer::Binary(true)), ..by_hand(scenario, REPORT) }).stop();
    "hand-answer-out-before-lock": Unproven(StampAfterRelease), "The document that an answer is read from was fetched before the lock.",
        asking_by_hand().through(File).poll("report", REPORT).through(Open).log(|scenario| by_hand(scenario, REPORT)).skip(&[Release]);

    "description-with-script-link": Failed(RecordRefused), "An entrant's link is no web address.",
        scheduled().through(Start).log(|_| Description { entrant: id("ada"), name: "Ada".into(), kind: None, link: Some("javascript:alert(1)".into()) });
    "description-of-nobody": Failed(RecordRefused), "An entrant who is not registered is described.",
        scheduled().through(Start).log(|_| Description { entrant: id("eve"), name: "Eve".into(), kind: None, link: None });
    "question-normalises-a-number": Failed(RecordRefused), "A question that is no ranking names a normalisation.",
        frozen_with(scheduled(), |question| question.normalise = Some(Normalisation::Caseless));
    "question-price-without-period": Failed(RecordRefused), "A question's price names no market.",
        frozen_with(market(), |question| question.price.as_mut().unwrap().period = None);
    "rules-latecomers-without-roster": Failed(RecordRefused), "A season takes latecomers, and has no roster.",
        scheduled().changed_to(|rules| rules.latecomers = true);
    "rules-merge-no-team": Failed(RecordRefused), "A season merges a name that is no team.",
        scheduled().changed_to(|rules| rules.merged = vec![id("ada")]);
    "rules-wait-too-long": Failed(RecordRefused), "A season waits 91 days for an answer.",
        scheduled().changed_to(|rules| rules.wait_days = Some(91));
    "latecomer-is-scored": Proven, "An entrant who is not on the roster is scored, and stays off the season's board.",
        scheduled().rules("roster = ['ada']\nlatecomers = true");
    "merged-team-answers-twice": Failed(SubmissionRefused), "Both members of a merged team answer one question.",
        scheduled().rules("teams.duo.merge = ['ada', 'bob']").through(Ask).forge(|record, _| vec![record]).through(File).stop();
    "notes-sealed": Proven, "A forecast is sealed and opened with its notes.",
        with_notes(scheduled());
    "notes-changed-at-opening": Failed(OpeningWrong), "The opening gives a forecast other notes than were sealed with it.",
        with_notes(scheduled()).edit(|opening: &mut crate::record::Opening, _| opening.forecasts[0].secret.as_mut().unwrap().notes = Some("Other words.".into()));
    "notes-against-rules": Failed(SubmissionRefused), "A plaintext forecast has notes, in a season that takes none.",
        with_notes(unsealed().rules("notes = false"));
};

/// What `level` shows once it has one more period before the question's.
const NEWER: &str = "date,value\n2026-01-02,41\n2026-01-06,42\n";
const LATE: &str = "date,value\n2026-01-02,40\n2026-01-10,43\n";
const TWO: &str = "date,value\n2026-01-02,41\n2026-01-09,43\n2026-01-12,48\n";
const PRELIMINARY: &str = "date,value\n2026-01-02,41\n2026-01-09,48 p\n";
const REPORT: &str = "A made-up report. The level is 43.";

fn asking_next() -> Scenario {
    of_level().asking("next_release = true")
}

/// It is opened, and a poll has shown that its answer was not out by then.
fn next_release() -> Scenario {
    asking_next().through(Open).poll("level", HISTORY)
}

fn two_releases() -> Scenario {
    next_release().at("2026-01-09T14:05Z").poll("level", TWO).skip(&[Release])
}

/// Its source has a URL for each day.
fn dated() -> Scenario {
    let defined =
        asking_next().through(Start).define(level("url = 'https://source.invalid/{date}'"));
    defined.poll("level", HISTORY).skip(&[Watch, Release]).through(Open)
}

fn caught_up() -> Scenario {
    let page = "date,value\n2026-01-05,43\n";
    dated().log(|scenario| super::polling::catch_up(scenario, "2026-01-07", page, |_| ()))
}

/// The question is changed, and frozen whatever the rules say.
fn frozen_with(scenario: Scenario, change: fn(&mut Question)) -> Scenario {
    scenario.edit(move |question: &mut Question, _| change(question)).through(Ask).stop()
}

/// An answer by hand whose document is no snapshot's body.
fn from_own_file() -> Vector {
    let asked = scheduled()
        .edit(|question: &mut Question, _| {
            (question.oracle, question.history) = (Oracle::Hand { source: None }, None);
        })
        .through(Open)
        .at("2026-01-09T14:05Z");
    asked.log(|scenario| by_hand(scenario, REPORT)).skip(&[Release]).finish()
}

fn asking_final() -> Scenario {
    let source =
        level("extract = { version = 2, format = 'csv', period = 'date', value = 'value' }");
    let defined = scheduled().asking("final = true").through(Start).define(source);
    defined.poll("level", HISTORY).skip(&[Watch])
}

fn preliminary() -> Scenario {
    asking_final().through(File).poll("level", PRELIMINARY)
}

fn following() -> Scenario {
    scheduled().through(Ask).at("2026-01-05T12:00Z")
}

fn no_renewal(record: Record, _: &mut crate::writer::Ledger) -> Vec<Record> {
    if matches!(record, Record::NewHistory(_)) { vec![] } else { vec![record] }
}

fn held_back(body: &str) -> Scenario {
    let mut scenario = following().through(File);
    let poll = scenario.live_poll(body);
    scenario.through(Lock).log(|_| Snapshot::sign(poll, &key("log")))
}

fn asking_by_hand() -> Scenario {
    let source = Source { extract: None, ..level("id = 'report'") };
    let question = "source = 'report'\nby_hand = true\nkind = 'number'";
    let watched = of_level().asking(question).through(Watch).define(source);
    watched.poll("report", "Last week's report.")
}

/// The report with the answer has just been polled.
fn document() -> Scenario {
    asking_by_hand().through(Open).at("2026-01-09T14:05Z").poll("report", REPORT).skip(&[Release])
}

fn read_by_hand(scenario: Scenario) -> Scenario {
    let question = &id(Q);
    let given = HandAnswer { question, answer: "43", document: None, detail: None, decided: None };
    scenario.write(|ledger| hand_answer::resolve(ledger, given))
}

fn by_hand(scenario: &mut Scenario, text: &str) -> Resolution {
    let document: Object = scenario.ledger.put(text.as_bytes()).unwrap();
    let outcome = Outcome::Answer(Answer::Number(number(48.0)));
    Resolution { document: Some(document), ..Resolution::new(id(Q), outcome) }
}

fn with_notes(scenario: Scenario) -> Scenario {
    scenario.through(File).log(|scenario| {
        let secret =
            crate::record::Secret { notes: Some("It rose twice.".into()), ..secret(guess(43.0)) };
        sealed(&scenario.ledger, Q, "ada", 2, &secret)
    })
}
