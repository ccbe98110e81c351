//! Ticks, witnesses, mirrors, publishing and saved audits.

use std::{fs, sync::Arc};

use object_store::memory::InMemory;

use super::{
    log::copy,
    season::{Season, finds, key, options, plan},
};
use crate::{
    Claim, Code, Grade, Verdict,
    audit::{Options, Target},
    maintainer::{bucket::Bucket, current, lifecycle, publish::PublishError, setup::Kind, tick},
    model::{Hash, time::DAY},
    net::{Http, HttpError, Request, Response},
    observer::mirror::{MirrorError, mirror},
    record::Takedown,
    rehearsal::{Moment, Plan},
    store::{Files, Folder},
    writer::{Config, Ledger, Pace, Services, stamp, upgrade},
};

fn files(folder: &std::path::Path) -> Arc<dyn Files> {
    Arc::new(Folder::open(folder).unwrap())
}

fn extend(ledger: &mut Ledger, reason: &str, records: u64) {
    for _ in 0..records {
        ledger
            .append(Takedown {
                body: Hash::of(&ledger.next().to_be_bytes()),
                reason: reason.into(),
            })
            .unwrap();
    }
    ledger.save().unwrap();
}

#[test]
fn a_season_completes_through_skipped_and_doubled_ticks_and_outages() {
    let season = Season::run(
        &Plan { questions: 12, ..plan(Kind::Scheduled) },
        &mut |moment, week, world, _| {
            let mut weather = world.weather();
            weather.down = match (week, moment) {
                (0, Moment::Lock) => vec!["bitcoin"],
                (1, Moment::Open | Moment::Release) => vec!["drand"],
                (2, Moment::Filed | Moment::Lock) => vec!["source", "witness"],
                _ => vec![],
            };
            weather.lag = if week == 2 { DAY } else { 0 };
            match (week, moment) {
                (3, Moment::Lock | Moment::Open) | (0, Moment::Release) => 0,
                (1, _) => 2,
                _ => 1,
            }
        },
    );
    assert!(season.writer().state().head.seasons["rehearsal"].closed);
    assert_eq!(season.audit().verdict(), Verdict::Verified);
}

#[test]
fn a_source_that_never_releases_annuls_and_one_that_is_down_needs_a_person() {
    for down in [false, true] {
        let season = Season::run(
            &Plan { questions: 1, ..plan(Kind::Scheduled) },
            &mut |moment, _, world, _| {
                if moment == Moment::Open {
                    world.weather().lag = 30 * DAY;
                    world.weather().down.extend(down.then_some("source"));
                }
                1
            },
        );
        let (mut ledger, config) =
            (season.writer(), Config::read(&season.folder.path().join("foreseal.toml")).unwrap());
        season.world.set("2026-01-17".parse().unwrap());
        let ticked = tick::run(
            &mut ledger,
            Services { config: &config, http: &*season.world },
            Default::default(),
            |_| Ok(()),
        )
        .unwrap();
        assert_eq!(ticked.overdue.iter().any(|task| task.step == "resolve"), down);
        if down {
            lifecycle::annul(
                &mut ledger,
                &"approval-1-2026-01-09".parse().unwrap(),
                "no-release",
                None,
                None,
            )
            .unwrap();
            ledger.save().unwrap();
        }
        assert_eq!(
            season.audit().grade(Claim::Extracted),
            Some(if down { Grade::Attested } else { Grade::Proven })
        );
    }
}

#[test]
fn a_restored_writer_refuses_to_sign_until_it_has_caught_up() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let [backup, current] = ["backup", "current"].map(|name| season.folder.path().join(name));
    let witnessed = Config::read(&season.folder.path().join("foreseal.toml")).unwrap();
    let published = Config {
        publish: current.to_str().map(String::from),
        witnesses: Vec::new(),
        ..witnessed.clone()
    };
    let check = |config: &Config| {
        current::check(&mut season.writer(), Services { config, http: &*season.world })
            .map(drop)
            .map_err(|error| error.to_string())
    };
    copy(&season.ledger(), &backup);
    extend(&mut season.writer(), "later", 300);
    // A writer with no memory shows its checkpoint to the witness.
    fs::remove_file(season.folder.path().join("ledger.work/memory.json")).unwrap();
    assert_eq!(
        (check(&witnessed), mirror(files(&season.ledger()), &current, None).unwrap().0),
        (Ok(()), 0)
    );
    for forked in [false, true] {
        copy(&backup, &season.ledger());
        fs::remove_dir_all(season.folder.path().join("ledger.work")).unwrap();
        extend(&mut season.writer(), "a fork", if forked { 310 } else { 0 });
        for config in [&witnessed, &published] {
            assert!(check(config).unwrap_err().contains("foreseal mirror"));
        }
        // A machine that has never signed does not go on blind while its only witness is down.
        season.world.weather().down = vec!["witness"];
        assert_eq!(check(&witnessed).is_err(), !forked);
        season.world.weather().down.clear();
        match mirror(files(&current), &season.ledger(), None) {
            Ok(_) => assert!(!forked && check(&witnessed).is_ok() && check(&published).is_ok()),
            Err(MirrorError::Fork(conflict)) => assert!(forked && conflict.unwrap().holds()),
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn a_rotated_log_key_verifies_and_mirrors_under_the_old_pin() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let (copy, pinned) = (season.folder.path().join("copy"), season.policy.log_key.as_ref());
    mirror(files(&season.ledger()), &copy, pinned).unwrap();
    season.writer().rotate_key(key("new")).unwrap();
    assert!(Ledger::open(&season.ledger(), key("log"), season.world.clone()).is_err());
    assert_eq!(season.audit().verdict(), Verdict::Verified);
    mirror(files(&season.ledger()), &copy, pinned).unwrap();
    // The old key can no longer extend the log.
    let entry = crate::record::Record::from(Takedown { body: Hash::default(), reason: "x".into() })
        .encode(crate::model::Time::MAX)
        .unwrap()
        .0;
    crate::log::writer::Writer::open(&season.ledger(), "")
        .unwrap()
        .commit(&[entry], &key("log"))
        .unwrap();
    finds(&season.audit(), Grade::Failed, Code::CheckpointInvalid);
    assert!(matches!(mirror(files(&season.ledger()), &copy, None), Err(MirrorError::Unsigned(_))));
}

#[test]
fn a_mirror_takes_no_rotation_that_an_audit_refuses() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let mut ledger = season.writer();
    ledger.rotate_key(key("new")).unwrap();
    ledger.tamper = Some(Box::new(|record, _| vec![record]));
    ledger.rotate_key(key("log")).unwrap();
    finds(&season.audit(), Grade::Failed, Code::RecordRefused);
    let copied = mirror(files(&season.ledger()), &season.folder.path().join("copy"), None);
    assert!(matches!(copied, Err(MirrorError::Unsigned(_))));
}

#[test]
fn ticks_in_quick_succession_spare_the_calendars_and_the_witness() {
    struct Counted<'a>(&'a dyn Http, std::sync::Mutex<Vec<String>>);
    impl Http for Counted<'_> {
        fn send(&self, request: &Request) -> Result<Response, HttpError> {
            self.1.lock().unwrap().push(request.url.clone());
            self.0.send(request)
        }
    }
    let season = Season::honest(&plan(Kind::Scheduled));
    let (mut ledger, config) =
        (season.writer(), Config::read(&season.folder.path().join("foreseal.toml")).unwrap());
    extend(&mut ledger, "something to stamp", 1);
    let start = ledger.now();
    let asked = [0, 10, 11, 19, 20].map(|minutes| {
        let http = Counted(&*season.world, Default::default());
        season.world.set(start.plus(60 * minutes));
        tick::run(
            &mut ledger,
            Services { config: &config, http: &http },
            Default::default(),
            |_| Ok(()),
        )
        .unwrap();
        let urls = http.1.into_inner().unwrap();
        assert!(!urls.iter().any(|url| url.contains("witness")), "there is no news for it");
        urls.iter().any(|url| url.contains("/timestamp/"))
    });
    assert_eq!(asked[1..], [true, false, false, true]);
}

#[test]
fn of_two_writers_only_one_publishes() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let (bucket, rival) = (
        Bucket::new(Arc::new(InMemory::new()), "arena").unwrap(),
        season.folder.path().join("rival"),
    );
    let size = bucket.publish(files(&season.ledger())).unwrap().1;
    copy(&season.ledger(), &rival);
    extend(&mut season.writer(), "ours", 300);
    extend(&mut Ledger::open(&rival, key("log"), season.world.clone()).unwrap(), "theirs", 1);

    /// Lets the other writer publish after this one has read the bucket's checkpoint.
    struct Overtaken(Arc<dyn Files>, std::sync::Mutex<Option<Box<dyn FnOnce() + Send>>>);
    impl Files for Overtaken {
        fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, crate::store::ReadError> {
            self.1
                .lock()
                .unwrap()
                .take_if(|_| path.starts_with("tile/entries"))
                .into_iter()
                .for_each(|other| other());
            self.0.read(path, limit)
        }
    }
    let (bucket, ours) = (Arc::new(bucket), files(&season.ledger()));
    let (shared, winner) = (bucket.clone(), ours.clone());
    let overtake =
        Box::new(move || assert_eq!(shared.publish(winner).unwrap(), (size, size + 300)));
    let raced = bucket.publish(Arc::new(Overtaken(
        files(&rival),
        Some(overtake as Box<dyn FnOnce() + Send>).into(),
    )));
    assert!(matches!(raced, Err(PublishError::Raced(_))), "{raced:?}");
    assert!(matches!(bucket.publish(files(&rival)), Err(PublishError::Behind)));
    assert_eq!(bucket.publish(ours).unwrap(), (size + 300, size + 300));
}

#[test]
fn an_audit_from_saved_state_equals_a_fresh_one_at_every_step() {
    let scratch = tempfile::tempdir().unwrap();
    let (state, mut audits) = (scratch.path().join("state"), 0);
    let audit = |ledger: &std::path::Path, state| {
        let (target, options) = (Target::Ledger(files(ledger)), Options { state, ..options() });
        let report = crate::remote::audit(
            &target,
            &Default::default(),
            &options,
            &crate::net::Network::default(),
        );
        let mut json = serde_json::to_value(crate::report::json::render(&report.unwrap())).unwrap();
        // One of the sentences tells of the saved state.
        json["summary"].take();
        json
    };
    let season =
        Season::run(&Plan { questions: 6, ..plan(Kind::Scheduled) }, &mut |_, _, _, ledger| {
            let folder = ledger.private("").parent().unwrap().join("ledger");
            assert_eq!(audit(&folder, Some(state.clone())), audit(&folder, None));
            audits += 1;
            1
        });
    // The saved state really stands in for the old records: their objects are not read again.
    let fresh = audit(&season.ledger(), Some(state.clone()));
    fs::remove_dir_all(season.ledger().join("objects")).unwrap();
    assert!(
        audits > 10
            && audit(&season.ledger(), Some(state.clone())) == fresh
            && audit(&season.ledger(), None) != fresh
    );

    // The same key signs another history. The state is evidence of that, now and on every later run.
    let other = Season::honest(&Plan { questions: 9, ..plan(Kind::Scheduled) });
    let saved = fs::read(&state).unwrap();
    let rewritten = audit(&other.ledger(), Some(state.clone()));
    assert_eq!(rewritten["verdict"], "failed");
    assert_eq!(rewritten["findings"][0]["code"], "history-rewritten");
    assert!(fs::read(&state).unwrap() == saved);
}

#[test]
fn a_proof_is_logged_only_once_the_writer_has_seen_its_block() {
    let season = Season::honest(&plan(Kind::Scheduled));
    let current = Config::read(&season.folder.path().join("foreseal.toml")).unwrap();
    let mut lagging = Config::read(&season.folder.path().join("foreseal.toml")).unwrap();
    lagging.bitcoin = season.policy.bitcoin.clone();
    let services = |config| Services { config, http: &*season.world };
    let mut ledger = season.writer();
    extend(&mut ledger, "new", 1);
    stamp::request(&mut ledger, services(&current)).unwrap();
    season.world.set(ledger.now().plus(DAY));

    let size = ledger.next();
    let problems = upgrade::run(&mut ledger, services(&lagging), Pace::Now).unwrap().problems;
    assert!(ledger.next() == size && problems[0].contains("is not in your file"), "{problems:?}");
    upgrade::run(&mut ledger, services(&current), Pace::Now).unwrap();
    assert!(ledger.next() > size);
}
