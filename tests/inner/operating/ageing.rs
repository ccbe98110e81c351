//! What keeps a long ledger fast must give the same results as reading all of it.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use super::arena::{Arena, BASE, FIRST, id};
use crate::{
    Code,
    clock::Clock,
    entrant::questions,
    maintainer::{capture, lifecycle, serve::site::ServedSite},
    model::{Hash, Shape, Time},
    record::{KeyChange, Method, Poll, Takedown, stream},
    season::State,
    source::Source,
    store::{Files, Folder, ReadError},
    tests::{log::copy, properties::generator::Dice},
    writer::Opened,
};

struct Counted(Folder, AtomicUsize);

impl Files for Counted {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        self.1.fetch_add(1, SeqCst);
        self.0.read(path, limit)
    }
}

fn pad(arena: &Arena, records: u64) {
    let mut ledger = arena.writer().unwrap();
    for _ in 0..records {
        let body = Hash::of(&ledger.next().to_be_bytes());
        ledger.append(Takedown { body, reason: "padding".into() }).unwrap();
    }
    ledger.save().unwrap();
}

/// What an entrant learns from the published copy, and how many of its files that takes.
fn as_entrant(arena: &Arena) -> (String, usize) {
    let files = Arc::new(Counted(Folder::open(&arena.path("mnt/public")).unwrap(), 0.into()));
    let mut ledger = Opened::for_entrant(files.clone(), "a URL").unwrap();
    let open = questions::open(&mut ledger.cache, arena.machine.now()).unwrap();
    let state = &ledger.cache.state;
    let question = &state.questions[FIRST];
    let entrants = state.head.entrants.iter();
    let entrants: Vec<_> =
        entrants.map(|(id, e)| (e.key, ledger.last_sequence(question, id))).collect();
    let carried = ledger.carried(&[question.index]).unwrap();
    (format!("{open} {entrants:?} {carried:?}"), files.1.load(SeqCst))
}

#[test]
fn a_listing_tells_an_entrant_what_the_whole_ledger_would_and_a_forged_one_nothing() {
    let arena = Arena::new(false);
    arena.put_in_inbox("ada.json", &arena.sealed("ada", FIRST, 7).unwrap());
    arena.tick().unwrap();
    pad(&arena, 1_500);
    let mut ledger = arena.writer().unwrap();
    ledger.append(KeyChange { entrant: id("cy"), key: None, signature: None }).unwrap();
    let later = Some("2026-01-10".parse().unwrap());
    lifecycle::amend(&mut ledger, &id(FIRST), "postponed".into(), (later, None), None).unwrap();
    ledger.save().unwrap();
    drop(ledger);
    pad(&arena, 1_500);
    arena.put_in_inbox("bob.json", &arena.sealed("bob", FIRST, 2).unwrap());
    arena.tick().unwrap();

    let (listed, reads) = as_entrant(&arena);
    assert!(reads <= 8 && listed.contains(", 7), (Some") && listed.contains(", 2), (None, 0)"));
    let path = arena.path("mnt/public/listing.json");
    let honest = fs::read_to_string(&path).unwrap();
    let mut without_a_record: serde_json::Value = serde_json::from_str(&honest).unwrap();
    without_a_record["content"]["records"].as_array_mut().unwrap().pop();
    let forgeries = [
        honest.replace("How high?", "How low?"),
        honest.replace("\"ada\":7", "\"ada\":1"),
        without_a_record.to_string(),
        honest[..honest.len() / 2].to_owned(),
    ];
    for forged in forgeries {
        assert_ne!(forged, honest);
        fs::write(&path, forged).unwrap();
        let (whole, reads) = as_entrant(&arena);
        assert!(whole == listed && reads > 20, "{reads}");
    }
}

/// Three prices that move and come and go, polled live and from files.
#[test]
fn a_writer_that_forgets_old_polls_takes_the_same_prices_and_lapses_as_an_audit() {
    for seed in 0..4 {
        let mut dice = Dice::new(seed);
        let arena = Arena::new(false);
        let mut ledger = arena.writer().unwrap();
        let extract = "{ format = 'csv', period = 'id', dates = 'text', value = 'price' }";
        let source: Source =
            toml::from_str(&format!("id = 'p'\nurl = '{BASE}/p'\nextract = {extract}")).unwrap();
        capture::define_sources(&mut ledger, std::slice::from_ref(&source)).unwrap();
        let mut whole = State::default();
        let mut read = 0;
        for _ in 0..150 {
            let saved_at = ledger.state().head.time;
            arena.machine.world.set(saved_at.plus(60 * dice.below(3) as i64));
            let mut body = String::from("id,price\nalways,1\n");
            for market in ["a", "b", "c"] {
                if dice.below(4) > 0 {
                    body += &format!("{market},0.{}\n", dice.below(3));
                }
            }
            let method = if dice.below(12) == 0 { Method::File } else { Method::Live };
            let poll = Poll {
                url: source.url.clone(),
                status: (method == Method::Live).then_some(200),
                ..capture::blank(id("p"), ledger.now(), method)
            };
            capture::log_poll(&mut ledger, poll, Some(body.as_bytes())).unwrap();
            ledger.commit().unwrap();
            stream::each(ledger.reader(), read, stream::Signatures::Assume, |logged| {
                logged
                    .map(|logged| _ = whole.apply(logged, |o| o.load(&*ledger.reader().files).ok()))
            })
            .unwrap();
            read = ledger.next();
            let says = |state: &State, time: Time| {
                let archive = &state.sources["p"];
                let of = |market| {
                    let price = archive.price(market, time).map(|price| (price.value, price.taken));
                    (price, archive.own.first(market).map(|first| first.index))
                };
                let next = crate::record::Feed {
                    source: archive.source.id.clone(),
                    version: archive.version,
                    period: None,
                    provisional: Vec::new(),
                    threshold: None,
                };
                let lapse = archive.own.lapse(None, time).map(|poll| poll.index);
                format!(
                    "{:?} {lapse:?} {:?}",
                    ["a", "b", "c"].map(of),
                    archive.history(&next, &Shape::Number, time)
                )
            };
            for time in [saved_at, ledger.now()] {
                assert_eq!(says(ledger.state(), time), says(&whole, time), "seed {seed}");
            }
            ledger.save().unwrap();
        }
        let held = |state: &State| state.sources["p"].own.periods["a"].len();
        assert!(held(ledger.state()) <= 2 && held(&whole) > 40);
    }
}

#[test]
fn the_servers_report_goes_on_from_the_last_and_says_what_a_fresh_one_does() {
    let arena = Arena::new(true);
    let settings = arena.server_settings();
    let files: Arc<dyn Files> = Arc::new(Folder::open(&arena.path("ledger")).unwrap());
    let render = |page: &mut ServedSite| {
        let report = page.audit(&files, &settings).unwrap();
        let mut json = serde_json::to_value(crate::report::json::render(&report)).unwrap();
        let is_resumed = json["summary"].take().to_string().contains("An earlier audit");
        (json, is_resumed)
    };
    let mut page = ServedSite::default();
    assert!(!render(&mut page).1);
    copy(&arena.path("ledger"), &arena.path("backup"));
    arena.put_in_inbox("ada.json", &arena.sealed("ada", FIRST, 1).unwrap());
    for time in ["06T09:00", "07T14:01", "07T20:00", "08T14:01", "09T14:05", "10T09:00"] {
        arena.at(time).tick().unwrap();
        assert_eq!(render(&mut page), (render(&mut ServedSite::default()).0, true), "{time}");
    }
    copy(&arena.path("backup"), &arena.path("ledger"));
    assert!(render(&mut page).0["findings"].to_string().contains(Code::LogTruncated.name()));
}
