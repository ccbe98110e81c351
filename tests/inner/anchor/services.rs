//! Calendars, Esplora and the node, over HTTP on loopback.

use std::{process::Command, sync::Mutex, time::Duration};

use super::*;
use crate::{
    anchor::{Coverage, HeaderError, Run, judge},
    model::Grade,
    net::{self, Http, HttpError, Request, Response},
    remote::{Calendars, HeaderSources, StampError},
};

const LATER: i64 = START + 86_400;

/// Notes each request and pause, and sends everything to one loopback server, or nowhere.
#[derive(Default)]
struct Spy {
    to: Option<String>,
    urls: Mutex<Vec<String>>,
    pauses: Mutex<Vec<u64>>,
}

impl Http for Spy {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        self.urls.lock().unwrap().push(request.url.clone());
        let to = self.to.as_ref().ok_or(HttpError::Unreachable("switched off".into()))?;
        let url = format!("{to}/{}", request.url.splitn(4, '/').last().unwrap());
        net::Network::default().send(&Request { url, ..request.clone() })
    }

    fn pause(&self, duration: Duration) {
        self.pauses.lock().unwrap().push(duration.as_secs());
    }
}

fn only(urls: &[&String]) -> Calendars {
    Calendars::custom(urls.iter().map(|url| (*url).clone()).collect(), None, Vec::new())
}

/// Services whose chain has blocks 0 to 11, and a proof that leads to block 1.
fn anchored() -> (Services, Proof) {
    let (services, http) = (Services::start(), net::Network::default());
    let calendars = only(&[&services.url]);
    let mut proof = calendars.stamp(&http, &[Hash::of(b"x")], Hash::default()).unwrap().remove(0);
    services.set(LATER);
    assert!(calendars.upgrade(&http, &mut proof).changed);
    (services, proof)
}

fn first_run(settings: &ChainSettings, http: &dyn Http) -> Result<Run, HeaderError> {
    HeaderSources::open(settings, http)?.unwrap().run(1)
}

#[test]
fn several_files_share_a_stamp_and_every_calendar_is_asked_until_it_answers() {
    let (early, late, http) = (Services::start(), Services::start(), net::Network::default());
    let calendars = only(&[&early.url, &late.url]);
    let digests: Vec<_> = (0..5).map(|n| Hash::of(&[n])).collect();
    let mut proofs = calendars.stamp(&http, &digests, Hash::default()).unwrap();
    assert_ne!(proofs, calendars.stamp(&http, &digests, Hash([1; 32])).unwrap());
    early.set(START + 1_799);
    assert_eq!(calendars.upgrade(&http, &mut proofs[0]).waiting.len(), 2);
    early.set(LATER);
    let settings = ChainSettings { node: Some(early.url.clone()), ..regtest() };
    let own = HeaderSources::open(&settings, &http).unwrap();
    for (proof, file) in proofs.iter_mut().zip(0..) {
        let upgrade = calendars.upgrade(&http, proof);
        assert_eq!((upgrade.changed, &upgrade.waiting), (true, &vec![late.url.clone()]));
        assert_eq!(proof.covers(&[file]), Coverage::Exact);
        let anchor = judge(proof, &[], own.as_deref(), &settings, Time::MAX).anchor.unwrap();
        assert_eq!((anchor.block_time.unix(), anchor.lone), (START + 1_800, false));
    }
    late.set(LATER);
    assert!(calendars.upgrade(&http, &mut proofs[0]).changed && proofs[0].pending().is_empty());
    assert_eq!(early.bitcoin.headers_csv().lines().count(), 1 + 1 + 11);
}

#[test]
fn a_stamp_needs_its_quorum_of_real_answers() {
    let (good, http) = (Services::start(), net::Network::default());
    let page = serve(|_, stream| reply(stream, 200, &[], b"<html>maintenance</html>"));
    let huge = serve(|_, stream| reply(stream, 200, &[], &[8; 20_000]));
    let mut calendars = only(&[&good.url, &format!("{}/", good.url), &page, &huge]);
    let stamp = |calendars: &Calendars| calendars.stamp(&http, &[Hash::default()], Hash::default());
    assert!(matches!(stamp(&calendars), Err(StampError::TooFew { answered: 1, quorum: 2, .. })));
    calendars.quorum = 1;
    assert_eq!(stamp(&calendars).unwrap()[0].pending(), [good.url.as_str()]);
    calendars.quorum = 0;
    assert!(matches!(stamp(&calendars), Err(StampError::Quorum { .. })));
}

#[test]
fn only_an_allowed_calendar_is_asked() {
    let asked = |calendars: &Calendars, uri: &str| {
        let path = vec![Item::Attest(Attestation::pending(uri))];
        let mut proof = Proof::from_paths(Algorithm::Sha256, &[0; 32], vec![path]).unwrap();
        let nowhere = Spy::default();
        assert_eq!(calendars.upgrade(&nowhere, &mut proof).errors.len(), 1);
        !nowhere.urls.into_inner().unwrap().is_empty()
    };
    let table = "urls = ['https://own.test']\nallowed = ['https://*.pool.test']";
    let calendars: Calendars = toml::from_str(table).unwrap();
    assert_eq!((calendars.quorum, calendars.allowed.len()), (1, 1), "no public calendar is left");
    assert!(asked(&calendars, "https://own.test") && asked(&calendars, "https://a.b.pool.test"));
    for uri in [
        "http://a.pool.test",
        "https://other.test/.pool.test",
        "https://a.pool.test.other.test",
        "https://apool.test",
        "https://own.test/more",
    ] {
        assert!(!asked(&calendars, uri), "{uri}");
    }
}

#[test]
fn esplora_servers_must_agree_and_a_settled_run_is_cached() {
    let ((one, proof), (rival, _), behind) = (anchored(), anchored(), Services::start());
    let (http, cache) = (net::Network::default(), tempfile::tempdir().unwrap());
    let with = |other: &Services| ChainSettings {
        esplora: vec![one.url.clone(), other.url.clone()],
        cache: Some(cache.path().to_owned()),
        ..regtest()
    };
    assert!(first_run(&with(&rival), &http).unwrap_err().to_string().contains("disagree"));
    assert!(first_run(&with(&behind), &http).unwrap().headers.is_empty());
    let own = HeaderSources::open(&with(&rival), &http).unwrap();
    assert_eq!(judge(&proof, &[], own.as_deref(), &regtest(), Time::MAX).grade, Grade::Unproven);

    let nowhere = Spy::default();
    assert!(first_run(&with(&one), &nowhere).is_err());
    let run = first_run(&with(&one), &http).unwrap();
    assert!(run.is_full());
    assert_eq!(first_run(&with(&one), &nowhere).unwrap(), run);
    assert!(first_run(&with(&rival), &nowhere).is_err(), "another set of servers");
    assert!(HeaderSources::open(&ChainSettings::default(), &nowhere).unwrap().is_none());
    assert!(
        HeaderSources::open(&ChainSettings { online: true, ..regtest() }, &nowhere)
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_busy_esplora_is_waited_for_a_lying_one_refused_and_a_dead_one_left_alone() {
    let (services, _) = anchored();
    let front = |busy: i64, lie: bool| {
        let (bitcoin, calls) = (services.bitcoin.clone(), AtomicI64::new(0));
        let url = serve(move |seen, stream| {
            let mut answer = bitcoin.respond(&seen.path, None, Time::default()).unwrap();
            if lie && seen.path.ends_with("header") {
                answer.body[80..90].fill(b'0');
            }
            let status = if calls.fetch_add(1, Ordering::SeqCst) < busy { 429 } else { 200 };
            reply(stream, status, &[], &answer.body);
        });
        Spy { to: Some(url), ..Spy::default() }
    };
    let settings = ChainSettings { esplora: vec![services.url.clone()], ..regtest() };
    let busy = front(3, false);
    assert!(first_run(&settings, &busy).unwrap().is_full());
    assert_eq!(*busy.pauses.lock().unwrap(), [1, 2, 4]);
    let error = |http: Spy| first_run(&settings, &http).unwrap_err().to_string();
    assert!(error(front(99, false)).contains("status 429"));
    assert!(error(front(0, true)).contains("wrong header"));

    let nowhere = Spy::default();
    let dead = HeaderSources::open(&settings, &nowhere).unwrap().unwrap();
    assert!((0..9).all(|height| dead.run(height).is_err()));
    assert_eq!(nowhere.urls.lock().unwrap().len(), 2 * 4, "two failures, of four tries each");
    assert!(dead.failures()[0].contains("switched off"));
}

#[test]
fn a_run_costs_few_requests_whatever_its_length_and_a_silent_calendar_one() {
    let (services, _) = anchored();
    let settings = ChainSettings { esplora: vec![services.url.clone()], ..regtest() };
    for height in 0..14 {
        let http = Spy { to: Some(services.url.clone()), ..Spy::default() };
        let source = HeaderSources::open(&settings, &http).unwrap().unwrap();
        let run = source.run(height).unwrap();
        assert_eq!(
            (run.headers.len(), &run),
            (12_usize.saturating_sub(height as usize).min(11), &source.run(height).unwrap())
        );
        assert!(
            http.urls.lock().unwrap().len()
                <= run.headers.len() + if run.is_full() { 1 } else { 5 }
        );
    }
    let nowhere = Spy::default();
    let impatient = net::Impatient::new(&nowhere);
    for url in ["http://a.test/1", "http://a.test/2", "http://b.test/1"] {
        assert!(impatient.send(&Request::get(url, 1)).is_err());
    }
    assert_eq!(*nowhere.urls.lock().unwrap(), ["http://a.test/1", "http://b.test/1"]);
}

#[test]
fn supplied_headers_cost_one_request_if_they_are_the_servers_and_count_for_nothing_if_not() {
    let ((services, proof), (rival, _)) = (anchored(), anchored());
    let at =
        |services: &Services| ChainSettings { esplora: vec![services.url.clone()], ..regtest() };
    let [ours, theirs] =
        [&services, &rival].map(|each| first_run(&at(each), &net::Network::default()).unwrap());
    let mut spliced = ours.clone();
    spliced.headers[5] = theirs.headers[5].clone();
    for (supplied, requests) in [(&ours, 1), (&theirs, 12), (&spliced, 12)] {
        let http = Spy { to: Some(services.url.clone()), ..Spy::default() };
        let own = HeaderSources::open(&at(&services), &http).unwrap().unwrap();
        let supplied = std::slice::from_ref(supplied);
        assert_eq!(
            judge(&proof, supplied, Some(&*own), &regtest(), Time::MAX).grade,
            Grade::Proven
        );
        assert_eq!(
            (own.run(1).unwrap(), http.urls.lock().unwrap().len()),
            (ours.clone(), requests)
        );
    }
}

#[test]
fn the_node_gets_its_login_which_no_message_shows() {
    let (services, _) = anchored();
    let bitcoin = services.bitcoin.clone();
    let url = serve(move |seen, stream| {
        // u:p@ss
        if !seen.headers.contains(&("authorization".into(), "Basic dTpwQHNz".into())) {
            return reply(stream, 401, &[], b"");
        }
        let answer = bitcoin.respond("/", Some(&seen.body), Time::default()).unwrap();
        reply(stream, answer.status, &[], &answer.body);
    });
    let http = net::Network::default();
    let with = |login| ChainSettings { node: Some(url.replace("//", login)), ..regtest() };
    assert!(first_run(&with("//u:p%40ss@"), &http).unwrap().is_full());
    let error = first_run(&with("//u:hunter2@"), &http).unwrap_err().to_string();
    assert!(error.contains("refused the login") && !error.contains("hunter2"), "{error}");

    let cookie = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cookie, "u:p@ss\r\n").unwrap();
    let settings = ChainSettings { cookie: Some(cookie.path().to_owned()), ..with("//") };
    assert!(first_run(&settings, &http).unwrap().is_full());
    let error = first_run(&ChainSettings { network: Network::Mainnet, ..settings }, &http);
    assert!(error.unwrap_err().to_string().contains("follows the chain \"regtest\""));
}

#[test]
#[ignore = "needs FORESEAL_DATA"]
fn a_real_proof_upgrades_byte_for_byte() {
    let replies = table("ots/wild/tensorswing/calendar-replies.csv");
    let url = serve(move |seen, stream| {
        let row = replies.iter().find(|row| seen.path.ends_with(&row["commitment_hex"])).unwrap();
        reply(stream, 200, &[], &hex::decode(&row["reply_hex"]).unwrap());
    });
    let read = |name| bytes(&format!("ots/wild/tensorswing/2026-W34.manifest.{name}"));
    let mut proof = Proof::parse(&read("before-upgrade.ots")).unwrap();
    let http = Spy { to: Some(url), ..Spy::default() };
    assert!(Calendars::default().upgrade(&http, &mut proof).changed);
    assert_eq!(proof.to_bytes(), read("ots"));
    assert!(!Calendars::default().upgrade(&http, &mut proof).changed);
    assert_eq!(http.urls.lock().unwrap().len(), 4);
}

#[test]
#[ignore = "needs the reference client's `ots` program in FORESEAL_OTS"]
fn the_reference_client_and_we_upgrade_and_verify_each_others_proofs() {
    let (services, folder) = (Services::start(), tempfile::tempdir().unwrap());
    let (url, http) = (&services.url, net::Network::default());
    let ots = |args: &[&str]| {
        let mut ots = Command::new(std::env::var_os("FORESEAL_OTS").expect("set FORESEAL_OTS"));
        ots.args(["--no-cache", "--no-default-whitelist", "-l", url]).current_dir(&folder);
        ots.args(["--bitcoin-node", &url.replace("//", "//u:p@")]);
        let output = ots.args(args).output().unwrap();
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    };
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    let calendars = only(&[url]);
    ["ours", "theirs"].iter().for_each(|name| write(name, name.as_bytes()));
    let digests = [Hash::default(), Hash::of(b"ours"), Hash::default()];
    let mut ours = calendars.stamp(&http, &digests, Hash::default()).unwrap().remove(1);
    write("ours.ots", &ours.to_bytes());
    assert!(ots(&["stamp", "-c", url, "-m", "1", "theirs"]));
    assert!(!ots(&["verify", "ours.ots"]));
    services.set(LATER);

    assert!(ots(&["upgrade", "ours.ots"]) && ots(&["verify", "ours.ots"]));
    calendars.upgrade(&http, &mut ours);
    assert_eq!(ours.to_bytes(), read("ours.ots"));

    let mut theirs = Proof::parse(&read("theirs.ots")).unwrap();
    calendars.upgrade(&http, &mut theirs);
    let own = HeaderSources::open(&ChainSettings { node: Some(url.clone()), ..regtest() }, &http)
        .unwrap();
    assert_eq!(theirs.covers(b"theirs"), Coverage::Exact);
    assert_eq!(judge(&theirs, &[], own.as_deref(), &regtest(), Time::MAX).grade, Grade::Proven);
    write("theirs.ots", &theirs.to_bytes());
    assert!(ots(&["verify", "theirs.ots"]));
}
