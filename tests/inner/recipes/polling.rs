//! An operator who steers an outcome by what it feeds the archive, and when.

use super::{
    Recipe,
    Shows::*,
    dishonest::{unkept, unreleased},
    forge::*,
    scenario::{Step::*, *},
    vector::Vector,
};
use crate::{
    Code::*,
    record::{Method, Poll, Resolution, Snapshot, Storage},
    source::{
        Source,
        fetches::{self, Fetch},
    },
    tests::season::key,
};

pub(super) const RECIPES: &[Recipe] = recipes! {
    "file-drops-unread-release": Unproven(SnapshotNotLive), "A renamed column hides the release, and a file takes that body's place before the extractor is mended; the revision is not proven.",
        mended(renamed_column().poll_from_file("level", HISTORY));
    "file-drops-unread-release-in-archive": Unproven(SnapshotNotLive), "In an archive, a file takes the place of a body that a mended extractor would have read; live polls alone give another first release.",
        mended(archive().at("2026-01-09T14:05Z").poll("level", &renamed(RELEASE)).poll_from_file("level", HISTORY));
    "release-past-limit-of-unread": Unproven(SnapshotNotKept), "The release follows 33 bodies that could not be read, so the mended extractor does not get it.",
        mended(past_limit());
    "catch-up-completes-sum": Attested(SnapshotNotLive), "A dated URL's missed day is fetched later, and completes the sum that answers the question.",
        caught_up(|_| ());
    "catch-up-shows-earlier-value": Unproven(ObserverDisagrees), "The answer comes from a live poll, and the page of the missed day before it has another value.",
        dated().at("2026-01-10T14:05Z").poll("level", REVISION).log(|scenario| catch_up(scenario, "2026-01-09", RELEASE, |_| ()));
    "catch-up-shows-answer-before-lock": Unproven(StampAfterRelease), "The page of a missed day before the lock already has the answer.",
        dated().at("2026-01-09T14:05Z").poll("level", RELEASE).log(|scenario| catch_up(scenario, "2026-01-06", RELEASE, |_| ()));
    "catch-up-denied-by-live-poll": Unproven(SnapshotNotLive), "Only a missed day's page has the answer, and the next live poll, which reaches back, lacks it.",
        dated().at("2026-01-10T14:05Z").log(|scenario| catch_up(scenario, "2026-01-09", RELEASE, |_| ())).poll("level", HISTORY);
    "catch-up-denied-by-earlier-poll": Unproven(SnapshotNotLive), "Only a missed day's page has the answer, and the live poll just before, which reaches back, lacks it.",
        after_denial();
    "catch-up-confirmed-by-next-poll": Attested(SnapshotNotLive), "The answer comes out between a live poll and a catch-up, and the next live poll has it too.",
        after_denial().poll("level", RELEASE);
    "catch-up-of-late-page": Proven, "The page of a day before the lock has the answer, but was still not found after the lock.",
        dated().at("2026-01-08T14:05Z").log(|scenario| catch_up(scenario, "2026-01-06", "", not_found))
            .at("2026-01-09T14:05Z").poll("level", RELEASE).log(|scenario| catch_up(scenario, "2026-01-06", RELEASE, |_| ()));
    "catch-up-of-page-after-release": Proven, "A missed day's page has another value, but was still not found when the answer had been seen.",
        dated().at("2026-01-09T14:05Z").poll("level", RELEASE).log(|scenario| catch_up(scenario, "2026-01-08", "", not_found))
            .log(|scenario| catch_up(scenario, "2026-01-08", REVISION, |_| ()));
    "catch-up-of-another-url": Failed(RecordRefused), "A catch-up is of a URL that the source has on none of the 31 days before.",
        caught_up(|poll| poll.url = "https://source.invalid/2025-11-08".into()).stop();
    "catch-up-not-kept": Failed(RecordRefused), "A catch-up has a body, and says that it is not stored.",
        caught_up(|poll| poll.storage = Storage::None).stop();
    "pages-retraced": Proven, "A poll logs both pages of an API, and extractor version 2 reads them.",
        paged(2).take(Anchor);
    "pages-last-dropped": Note(ExtractionFailed), "A poll's first page names a second, which is not logged, so the snapshot states nothing.",
        paged(1).take(Anchor);
    "document-kept": Proven, "A source has no extractor, and its bytes change once.",
        bare().define(Source { extract: None, ..level("") }).poll("level", "%PDF one").poll("level", "%PDF two").take(Anchor);
    "source-moved": Proven, "The old URL answers with a notice, and the auditor accepts the new one.",
        scheduled().through(Open).poll("level", "We have moved").define(level("url = 'https://source.invalid/new.csv'")).accepting_by_hash("source");
    "file-repeated-by-live-poll": Attested(SnapshotNotLive), "A live poll confirms a file's answer with the same bytes, which are not stored again; a later revision denies nothing.",
        unreleased().at("2026-01-09T14:05Z").poll_from_file("level", RELEASE).poll("level", RELEASE).at("2026-01-10T14:05Z").poll("level", REVISION);
    "mended-extractor-reads-release": Proven, "A renamed column hides the release, and the mended extractor, which the auditor accepts, finds it.",
        mended(renamed_column());
    "file-evicts-days-of-sum": Unproven(SnapshotNotLive), "A file of distant days pushes the live days out of a sum, which forces `no-release`; live polls alone give an answer.",
        sum_evicted();
    "file-evicts-days-before-annulment": Unproven(SnapshotNotLive), "A file pushes the live days out of a sum, and the operator annuls as `no-release` with no poll after the deadline; live polls alone give an answer.",
        answer_evicted().at("2026-01-10T15:00Z").annul("no-release");
    "file-makes-lapse": Attested(SnapshotNotLive), "By live polls alone the deadline's poll overflows its sum and is no lapse. A file makes it one, so the annulment is at most attested.",
        lapse_made().finish().input("season", "first");
    "file-evicts-day-before-freeze": Unproven(SnapshotNotLive), "Before the question, a file pushes a live day out of its sum, so that a revision becomes the first release.",
        evicted_before_freeze();
    "file-delays-first-sighting": Unproven(StampAfterRelease), "Live polls give the answer before anybody forecasts, and a file keeps it out of the archive until after the lock.",
        sighting_delayed();
    "file-erases-first-release": Attested(SnapshotNotLive), "In an archive, a file pushes a live day out of a sum, which is then never released.",
        bare().define(level(&sums("sum_days = 2"))).poll("level", &days("2026-01", &[3])).poll_from_file("level", &distant_days())
            .poll("level", &days("2026-01", &[4])).take(Anchor);
    "file-replaces-live-day-in-archive": Unproven(SnapshotNotLive), "In an archive, a file changes a day that a live poll gave, and the next live poll completes the sum; live polls alone give another first release.",
        day_replaced().take(Anchor);
    "file-replaces-live-day-before-observer": Unproven(ObserverDisagrees), "A file changes a day of a sum, and an observer sees the sum that live polls alone give; that is no agreement with the first release.",
        day_replaced().at("2026-01-05T10:00Z").observe(&days("2026-01", &[3, 4])).take(Anchor);
    "file-replaces-live-day-then-revision": Unproven(ObserverDisagrees), "An observer confirms a sum that a file changed, and later sees a value that the live polls around it do not show; the observer still disagrees.",
        day_replaced().observe("date,value\n2026-01-03,757\n2026-01-04,10\n").at("2026-01-05T10:00Z").poll("level", &days("2026-01", &[3, 4]))
            .at("2026-01-05T10:05Z").observe("date,value\n2026-01-03,1\n2026-01-04,1\n").at("2026-01-05T10:10Z").poll("level", &days("2026-01", &[3, 4])).take(Anchor);
    "file-makes-live-release-in-archive": Attested(SnapshotNotLive), "By live polls alone a poll overflows its sum and releases nothing. A file makes it readable, so its live first release is at most attested.",
        bare().define(level(&sums("sum_days = 2"))).poll("level", &(huge("06") + "2026-01-05,0\n")).poll_from_file("level", &distant_days())
            .poll("level", &(huge("07") + "2026-01-01,10\n2026-01-02,10\n")).take(Anchor);
    "file-keeps-stale-history": Attested(HistoryTyped), "A file pushes a day out of a sum, so a live revision of its other day never reaches the history.",
        history_kept_stale();
    "files-keep-stale-price": Attested(SnapshotNotLive), "Unreadable files use up the limit, so a mended extractor reads an older live price and not the newer one.",
        price_kept_stale();
    "file-hides-lapse": Attested(SnapshotNotLive), "A file makes the sum of the deadline's poll overflow, so that poll is no lapse; the later answer is at most attested.",
        lapse_hidden();
    "file-evicts-point-of-history": Attested(HistoryTyped), "A file pushes a live day out of the newest sum before the question, so the history lacks that point.",
        history_evicted();
    "file-fills-day-of-weekly-sum": Attested(SnapshotNotLive), "A file gives the one missed day of a weekly sum, and the next day's poll completes no sum; that denies nothing.",
        missed_day_filled();
    "file-day-denied-by-live-poll": Unproven(SnapshotNotLive), "A file gives one day of a sum, and the next live poll to state that day contradicts it.",
        sum_denied();
    "file-hides-poll-gap": Note(PollGap), "A file of the old page stands in for three days of polls; the gap is still reported.",
        unreleased().at("2026-01-12T14:00Z").poll_from_file("level", HISTORY).at("2026-01-12T14:01Z").poll("level", REVISION);
    "file-hides-unkept-poll": Attested(SnapshotNotKept), "In an archive, a file follows a poll whose body was not kept; the next first release is still only attested.",
        unkept_then_file();
    "file-silences-observer": Unproven(ObserverDisagrees), "A file repeats the value that an observer saw; the observer still disagrees with the live polls.",
        unreleased().at("2026-01-09T14:05Z").poll("level", REVISION).at("2026-01-09T14:10Z").observe(RELEASE)
            .at("2026-01-09T14:12Z").poll_from_file("level", RELEASE).at("2026-01-09T14:15Z").poll("level", REVISION);
    "file-dates-revision-for-observer": Unproven(ObserverDisagrees), "A file dates a revision early, which would make an observer's value the operator's next; the observer still disagrees.",
        revision_dated_early();
    "file-ends-sum-for-observer": Unproven(ObserverDisagrees), "A file keeps the next live poll from stating a sum again, so an observer's other value would pass for a revision; the observer still disagrees.",
        sum_released().poll_from_file("level", &distant_days()).at("2026-01-09T14:15Z").observe("date,value\n2026-01-08,10\n2026-01-09,40\n")
            .at("2026-01-09T14:20Z").poll("level", &days("2026-01", &[9]));
    "file-after-observers-revision": Note(ObserversAgree), "An observer sees a revision after the last live poll, and a file then repeats the old page; that is no disagreement.",
        scheduled().through(Release).at("2026-01-09T15:00Z").observe(REVISION).at("2026-01-09T15:05Z").poll_from_file("level", RELEASE);
    "file-answer-against-observer": Unproven(ObserverDisagrees), "A file gives the answer before any live poll does, and an observer who still saw nothing then sees another value.",
        unreleased().at("2026-01-09T14:05Z").poll_from_file("level", RELEASE).observe(HISTORY).at("2026-01-09T14:10Z").observe(REVISION);
    "file-erases-revision": Note(AnswerRevised), "A file pushes a day out of the answer's sum, and a live poll revises the other day; the revision is still noted.",
        sum_released().poll_from_file("level", &distant_days()).at("2026-01-09T16:00Z").poll("level", "date,value\n2026-01-09,90\n");
    "live-poll-reads-like-file": Note(ObserversAgree), "In an archive, a file holds a revision, and a live poll gives it in other bytes. That body is kept, so an observer of the revision agrees.",
        archive().at("2026-01-09T14:05Z").poll("level", RELEASE).at("2026-01-09T15:00Z").poll_from_file("level", REVISION)
            .at("2026-01-09T15:05Z").poll("level", &format!("{REVISION}\n")).observe(REVISION).take(Anchor);
    "file-dates-silent-price": Note(PriceAge), "The market is off its page before the lock, and a file brings it back afterwards; the price is as old as the last poll that stated it.",
        market().through(File).at("2026-01-07T13:58Z").poll("prices", "market,price\nother,0.5\n").at("2026-01-07T14:00:30Z").poll_from_file("prices", PRICE);
    "file-price-in-silent-polls-second": Attested(SnapshotNotLive), "A file states the price, and a live poll in the same second lacks it; the last poll that stated it is the file.",
        market().through(File).at("2026-01-07T13:58Z").poll_from_file("prices", PRICE).poll("prices", "market,price\nother,0.5\n");
    "history-reread-under-new-headers": Attested(HistoryTyped), "A new version of the source reads a history point from a body that was fetched with other headers.",
        history_under_other_headers();
    "lapse-on-page-that-moved-on": Attested(AnnulmentDiscretionary), "The page shows only its newest period, and is not polled while it shows the answer; the annulment is at most attested.",
        unreleased().at("2026-01-16T14:05Z").poll("level", "date,value\n2026-01-16,45\n");
    "lapse-on-list-that-moved-on": Attested(AnnulmentDiscretionary), "The page of closed markets lists none from before the question; the order of their names shows nothing.",
        market_lapsed("market,price\na,1\n");
    "lapse-on-list-that-reaches-back": Proven, "The page of closed markets still lists one from before the question, and not this one.",
        market_lapsed("market,price\nold,0\n");
    "annulment-names-earlier-snapshot": Unproven(SnapshotNotKept), "An annulment names record 0 as its snapshot; the body that was not kept before the real one still counts.",
        annulled_after_unkept();
    "snapshot-backdated-before-late-manifest": Attested(AnnulmentDiscretionary), "Once the forecasts can be read, a poll dated before the lock is logged, and then the manifest; the annulment is at most attested.",
        backdated();
    "archive-unstamped-with-idle-question": Unproven(StampAbsent), "An archive that was never stamped adds a question on its source that locks in 2098; it stays incomplete.",
        archive().start_season(None).asking("period = '2098-01-09'\nlock = 2098-01-07T14:00:00Z\nrelease = 2098-01-09T14:00:00Z").ask();
    "archive-unstamped-with-annulled-question": Unproven(StampAbsent), "An archive locks and annuls a question before its next release, and stamps nothing.",
        unsealed().skip(&[Watch, Cosign, Anchor]).through(Start).define(level("")).asking("history = false").through(Open).stop().annul("ambiguous").poll("level", HISTORY);
    "price-disputed-in-audited-season": Unproven(ObserverDisagrees), "An observer saw another price, and only that season is audited; the dispute still counts.",
        price_disputed().finish().input("season", "first");
    "source-redefined-ten-times": Unproven(QuestionAmended), "A source gets ten new versions while a question waits; the first eight are named.",
        (0..10).fold(scheduled().through(Open), |scenario, version| {
            scenario.define(level(&format!("url = 'https://source.invalid/{version}.csv'")))
        });
};

/// A page under a new heading, which the extractor fails on.
fn renamed(page: &str) -> String {
    page.replace("value", "count")
}

fn renamed_column() -> Scenario {
    unreleased().at("2026-01-09T14:05Z").poll("level", &renamed(RELEASE)).at("2026-01-09T17:58Z")
}

fn past_limit() -> Scenario {
    let unreadable = |scenario: Scenario, value| {
        scenario.poll("level", &format!("date,count\n2025-01-03,{value}\n"))
    };
    let asked = (0..33).fold(scheduled().skip(&[Release]).through(Watch), unreadable);
    asked.through(Open).at("2026-01-09T14:05Z").poll("level", &renamed(RELEASE))
}

/// The extractor follows the new heading, by which time the page has been revised.
fn mended(scenario: Scenario) -> Vector {
    scenario
        .at("2026-01-09T18:00Z")
        .define(level("extract = { format = 'csv', period = 'date', value = 'count' }"))
        .poll("level", &renamed(REVISION))
        .accepting_by_hash("source")
}

/// The source sums days, by these further settings. The recipe does all the polling.
fn summing(settings: &str) -> Scenario {
    scheduled()
        .asking("resolve_by = 2026-01-10T14:00:00Z")
        .skip(&[Watch, Release])
        .through(Start)
        .define(level(&sums(settings)))
}

/// The answer sums 8 and 9 January from a page for each day. That of the 8th is fetched on the 9th.
fn caught_up(change: impl FnOnce(&mut Poll)) -> Scenario {
    let dated = format!("url = 'https://source.invalid/{{date}}'\n{}", sums("sum_days = 2"));
    summing("sum_days = 2")
        .define(level(&dated))
        .poll("level", &days("2026-01", &[5]))
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[9]))
        .log(|scenario| catch_up(scenario, "2026-01-08", &days("2026-01", &[8]), change))
}

/// The forecasts are open, and the source has a page for each day. The recipe does the rest of the polling.
fn dated() -> Scenario {
    let source = level("url = 'https://source.invalid/{date}'");
    scheduled()
        .skip(&[Watch, Release])
        .through(Start)
        .define(source)
        .poll("level", HISTORY)
        .through(Open)
}

fn after_denial() -> Scenario {
    dated()
        .at("2026-01-10T14:05Z")
        .poll("level", HISTORY)
        .log(|scenario| catch_up(scenario, "2026-01-09", RELEASE, |_| ()))
}

fn not_found(poll: &mut Poll) {
    poll.status = Some(404);
    poll.body = None;
    poll.storage = Storage::None;
    poll.error = Some("not found".into());
}

pub(super) fn catch_up(
    scenario: &mut Scenario,
    day: &str,
    body: &str,
    change: impl FnOnce(&mut Poll),
) -> Snapshot {
    let url = format!("https://source.invalid/{day}");
    let mut poll = Poll { url, method: Method::CatchUp, ..scenario.live_poll(body) };
    change(&mut poll);
    Snapshot::sign(poll, &scenario.ledger.key)
}

/// An archive whose one poll logs this many of an API's two pages.
fn paged(logged: usize) -> Scenario {
    let extract = "version = 2, format = 'json', path = '/rows', period = 'd', value = 'v'";
    let source = level(&format!("pages.next = '/next'\nextract = {{ {extract} }}"));
    let pages = [
        ("level.csv", r#"{"rows": [{"d": "2025 Q3", "v": 1}], "next": "more"}"#),
        ("more", r#"{"rows": [{"d": "2025 Q4", "v": "2 p"}]}"#),
    ];
    let fetches = pages.map(|(path, body)| Fetch {
        url: format!("https://source.invalid/{path}"),
        redirected: None,
        link: None,
        body: body.into(),
    });
    let body = String::from_utf8(fetches::encode(&fetches[..logged])).unwrap();
    bare()
        .define(source)
        .log(|scenario| Snapshot::sign(scenario.live_poll(&body), &scenario.ledger.key))
}

fn sums(settings: &str) -> String {
    format!("extract = {{ format = 'csv', period = 'date', value = 'value', {settings} }}")
}

/// The answer sums 7, 8 and 9 January, and live polls have given the first two.
fn two_days_of_three() -> Scenario {
    summing("sum_days = 3")
        .poll("level", &days("2026-01", &[4]))
        .through(Open)
        .poll("level", &days("2026-01", &[7]))
        .at("2026-01-09T01:00Z")
        .poll("level", &days("2026-01", &[8]))
        .at("2026-01-09T02:00Z")
}

/// Days that fill the extractor's window and complete no sum.
fn distant_days() -> String {
    days("2020-01", &[1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21])
}

fn answer_evicted() -> Scenario {
    two_days_of_three()
        .poll_from_file("level", &distant_days())
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[9]))
}

fn sum_evicted() -> Scenario {
    answer_evicted().at("2026-01-10T14:05Z").poll("level", &days("2026-01", &[10]))
}

/// Live polls have given the answer, which sums 8 and 9 January.
fn sum_released() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[4]))
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[8, 9]))
        .at("2026-01-09T14:10Z")
}

fn day_replaced() -> Scenario {
    bare()
        .define(level(&sums("sum_days = 2")))
        .poll("level", &days("2026-01", &[3]))
        .poll_from_file("level", "date,value\n2026-01-03,757\n")
        .poll("level", &days("2026-01", &[4]))
}

fn evicted_before_freeze() -> Scenario {
    summing("sum_days = 5")
        .poll("level", &days("2026-01", &[5]))
        .poll_from_file("level", &distant_days())
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[6, 7, 8, 9]))
        .at("2026-01-09T15:00Z")
        .poll("level", "date,value\n2026-01-05,737\n2026-01-09,10\n")
}

fn history_evicted() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[1, 2, 3]))
        .poll_from_file("level", &distant_days())
        .poll("level", &days("2026-01", &[4]))
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[8, 9]))
}

fn sighting_delayed() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[8]))
        .poll_from_file("level", &distant_days())
        .through(Ask)
        .poll("level", &days("2026-01", &[9]))
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[8, 9]))
}

fn history_kept_stale() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[1, 2]))
        .poll_from_file("level", &distant_days())
        .poll("level", "date,value\n2026-01-02,900\n")
        .through(Open)
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[8, 9]))
}

/// A page with one day, two of which overflow a sum.
fn huge(day: &str) -> String {
    format!("date,value\n2026-01-{day},5{}\n", "0".repeat(28))
}

fn lapse_made() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[1, 2]))
        .through(Open)
        .poll("level", &(huge("06") + "2026-01-05,0\n"))
        .poll_from_file("level", &distant_days())
        .at("2026-01-10T14:05Z")
        .poll("level", &(huge("07") + "2026-01-01,10\n2026-01-02,10\n"))
}

fn lapse_hidden() -> Scenario {
    summing("sum_days = 2")
        .poll("level", &days("2026-01", &[4]))
        .through(Open)
        .poll_from_file("level", &huge("06"))
        .at("2026-01-10T14:05Z")
        .poll("level", &huge("07"))
        .at("2026-01-10T15:00Z")
        .poll("level", &days("2026-01", &[7, 8, 9]))
}

fn price_kept_stale() -> Scenario {
    let failing = "extract = { format = 'csv', period = 'market', dates = 'text', value = 'none' }";
    let url = "id = 'prices'\nurl = 'https://source.invalid/prices.csv'";
    let unreadable =
        |scenario: Scenario, n| scenario.poll_from_file("prices", &format!("junk {n}\n"));
    let first = market()
        .skip(&[Watch])
        .through(Start)
        .define(level(&format!("{url}\n{failing}")))
        .poll("prices", PRICE);
    (0..31)
        .fold(first, unreadable)
        .poll("prices", "market,price\nm,0.3\n")
        .define(markets("prices", "prices"))
        .define(markets("closed", "closed"))
        .through(File)
        .at("2026-01-07T13:56Z")
}

/// Live polls give 43, 47 and 44, and an observer has 44 between the first two.
fn revision_dated_early() -> Scenario {
    let third = REVISION.replace("47", "44");
    scheduled()
        .through(Release)
        .at("2026-01-09T15:00Z")
        .poll_from_file("level", REVISION)
        .observe(&third)
        .at("2026-01-09T16:00Z")
        .poll("level", REVISION)
        .at("2026-01-09T17:00Z")
        .poll("level", &third)
}

fn missed_day_filled() -> Scenario {
    summing("sum_days = 3, weekday = 'friday'")
        .poll("level", &days("2026-01", &[4]))
        .through(Open)
        .poll_from_file("level", &days("2026-01", &[7]))
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[8, 9]))
        .at("2026-01-10T14:05Z")
        .poll("level", &days("2026-01", &[10]))
}

fn sum_denied() -> Scenario {
    two_days_of_three()
        .poll_from_file("level", "date,value\n2026-01-07,757\n")
        .at("2026-01-09T14:05Z")
        .poll("level", &days("2026-01", &[9]))
        .at("2026-01-09T14:10Z")
        .poll("level", &days("2026-01", &[7, 8, 9]))
}

/// A page on which each of these days has the value 10.
fn days(month: &str, days: &[u8]) -> String {
    let rows: String = days.iter().map(|day| format!("{month}-{day:02},10\n")).collect();
    format!("date,value\n{rows}")
}

fn unkept_then_file() -> Scenario {
    archive()
        .at("2026-01-09T14:05Z")
        .log(|scenario| unkept(scenario, RELEASE))
        .at("2026-01-09T15:00Z")
        .poll_from_file("level", HISTORY)
        .at("2026-01-09T16:00Z")
        .poll("level", REVISION)
        .take(Anchor)
}

fn history_under_other_headers() -> Scenario {
    let other_region = "headers = { X-Region = 'other' }\n\
         extract = { format = 'csv', period = 'date', value = 'no such column' }";
    scheduled()
        .through(Start)
        .define(level(other_region))
        .poll("level", "date,value\n2026-01-04,700\n")
        .at("2026-01-05T09:01Z")
}

/// The kept value falls between the thresholds, which annuls the question. The other says yes.
fn annulled_after_unkept() -> Scenario {
    scheduled()
        .rules("derived = []\nannul_reasons = ['void']")
        .asking("yes_from = 45\nno_up_to = 40")
        .skip(&[Release])
        .through(Open)
        .at("2026-01-09T14:05Z")
        .log(|scenario| unkept(scenario, REVISION))
        .at("2026-01-09T14:30Z")
        .poll("level", RELEASE)
        .edit(|resolution: &mut Resolution, _| resolution.snapshot = Some(0))
}

fn backdated() -> Scenario {
    let late = scheduled().asking("timing = 'open-ended'").through(File).at("2026-01-10T14:05Z");
    late.skip(&[Release]).log(early_poll)
}

/// A poll of the answer that is dated an hour before the lock, whenever it is logged.
pub(super) fn early_poll(scenario: &mut Scenario) -> Snapshot {
    let poll = Poll { fetched: time("2026-01-07T13:00Z"), ..scenario.live_poll(RELEASE) };
    Snapshot::sign(poll, &key("log"))
}

fn price_disputed() -> Scenario {
    let before = market().through(File).at("2026-01-07T13:54Z");
    before.observe_source("prices", "market,price\nm,0.1\n")
}

fn market_lapsed(page: &str) -> Scenario {
    let open = market().asking("resolve_by = 2026-01-09T14:00:00Z").skip(&[Release]).through(Open);
    open.at("2026-01-09T14:05Z").poll("closed", page)
}
