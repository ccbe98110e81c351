//! Dishonest seasons that take more than one audit to show. Those that one audit shows are vectors,
//! made by `recipes`.

use std::sync::Arc;

use super::{
    recipes::forge::{guess, repoll, resealed, rules, submission},
    season::{Season, finds, key, options, plan},
};
use crate::{
    Claim, Code,
    Grade::{Attested, Failed, Proven, Unproven},
    Policy, Verdict,
    audit::{Keep, Options},
    grade::{Accepted, Witnesses},
    log::{SignedCheckpoint, Verifier, note::Role},
    maintainer::{
        lifecycle,
        setup::Kind::{self, *},
    },
    model::{Hash, Time},
    record::{self, *},
    rehearsal::Moment,
    writer::Ledger,
};

const NUMBER: &str = "approval-1-2026-01-09";

#[test]
fn every_kind_of_honest_season_verifies_under_its_policy_and_not_without() {
    for (kind, open) in [
        (Scheduled, false),
        (Scheduled, true),
        (Market, false),
        (Judged, false),
        (Retrospective, false),
    ] {
        let season = Season::honest(&crate::rehearsal::Plan {
            questions: 6,
            entrants: 4,
            open,
            ..plan(kind)
        });
        let report = season.audit();
        assert_eq!(report.verdict(), Verdict::Verified, "{kind:?}");
        assert_eq!(report.grade(Claim::Blind), (!open).then_some(Proven));
        assert_eq!(report.grade(Claim::Timely).is_none(), kind == Retrospective);
        assert_eq!(
            season.audit_with(&Policy::default(), &options()).verdict(),
            Verdict::Incomplete,
            "{kind:?}"
        );
    }
}

#[test]
fn the_policy_decides_what_is_trusted() {
    let season = Season::honest(&plan(Scheduled));
    let under = |change: &dyn Fn(&mut Policy)| {
        let mut policy = season.policy.clone();
        change(&mut policy);
        season.audit_with(&policy, &options())
    };
    let cheaply_mined = under(&|policy| (policy.bitcoin, policy.witnesses) = Default::default());
    finds(&cheaply_mined, Unproven, Code::HeaderLowWork);
    finds(&under(&|policy| policy.bitcoin = Default::default()), Attested, Code::WitnessTime);
    finds(&under(&|policy| policy.drand = Default::default()), Unproven, Code::BeaconUntrusted);
    finds(&under(&|policy| policy.witnesses = Witnesses::default()), Attested, Code::NotWitnessed);
    finds(
        &under(&|policy| policy.log_key.as_mut().unwrap().key = key("other").public()),
        Failed,
        Code::LogKeyMismatch,
    );
    finds(
        &under(&|policy| _ = policy.entrants.insert("bot-1".into(), key("other").public())),
        Failed,
        Code::EntrantKeyMismatch,
    );
    let early = crate::input::toml::When("2026-01-07T14:00:30Z".parse().unwrap());
    finds(
        &under(&|policy| _ = policy.releases.insert(NUMBER.into(), early)),
        Unproven,
        Code::StampAfterRelease,
    );
    assert_eq!(
        under(&|policy| policy.raise("authored".parse().unwrap())).verdict(),
        Verdict::Incomplete
    );
    assert_eq!(
        under(&|policy| policy.raise("timely=proven".parse().unwrap())).verdict(),
        Verdict::Verified
    );
    finds(
        &season.audit_with(&season.policy, &Options { quick: true, ..options() }),
        Attested,
        Code::OpeningAttested,
    );

    let amended = amended();
    let accept_amendments = amended
        .audit()
        .findings()
        .filter(|f| f.code == Code::QuestionAmended)
        .filter_map(|f| f.record.map(Accepted::Index))
        .collect();
    let policy = Policy { accept_amendments, ..amended.policy.clone() };
    assert_eq!(amended.audit_with(&policy, &options()).verdict(), Verdict::Verified);
}

#[test]
fn a_forecast_that_does_not_open_comes_last_with_no_fallback() {
    let season = two_faced();
    let report = season.audit_with(&season.policy, &Options { keep: Keep::Scores, ..options() });
    let case = report.cases.iter().find(|case| case.id == NUMBER).unwrap();
    let loss = |entry: &crate::evidence::Entry| case.rounded(entry.loss.unwrap());
    let void = case.entry("bot-1").unwrap();
    assert!(void.void && case.entries.iter().all(|other| other.void || loss(other) < loss(void)));
    assert_eq!(report.verdict(), Verdict::Verified);
}

#[test]
fn a_truncated_log_and_a_rewritten_history_show_against_a_kept_checkpoint() {
    let mut early = None;
    let season = Season::run(&plan(Scheduled), &mut |moment, week, _, ledger| {
        if (moment, week) == (Moment::Anchor, 0) {
            early = Some(ledger.reader().checkpoint.clone().sign(&key("log")));
        }
        1
    });
    let (early, path) = (early.unwrap(), season.ledger().join("checkpoint"));
    let last = SignedCheckpoint::parse(&std::fs::read(&path).unwrap()).unwrap();
    let holding = |checkpoint: &SignedCheckpoint, time| Options {
        held: vec![(checkpoint.clone(), time)],
        ..options()
    };
    let alone = Policy { witnesses: Witnesses::default(), ..season.policy.clone() };
    // Held in time, it vouches for the manifests. It can never vouch for the results after them.
    let vouches_for_manifests = |time: &str| {
        let report = season.audit_with(&alone, &holding(&early, time.parse().ok()));
        assert_eq!(report.grade(Claim::Unique), Some(Attested));
        report.findings().all(|finding| !finding.message.contains("seen its manifest"))
    };
    let times = ["2026-01-07T20:00Z", "2026-01-08T20:00Z", ""];
    assert_eq!(times.map(vouches_for_manifests), [true, false, false]);

    // The same key and the same script, but other ciphertexts: a second history.
    let other = Season::honest(&plan(Scheduled));
    let report = other.audit_with(&other.policy, &holding(&early, None));
    finds(&report, Failed, Code::HistoryRewritten);
    assert!(report.conflicts[0].holds());
    assert!(
        !crate::log::conflict::Conflict {
            root: early.checkpoint.root,
            ..report.conflicts[0].clone()
        }
        .holds()
    );

    let copy = season.folder.path().join("cut");
    let mut cut = crate::log::writer::Writer::open(&copy, &early.checkpoint.origin).unwrap();
    cut.adopt(
        &season.writer().reader().entries(0).unwrap()[..early.checkpoint.size as usize],
        Some(&early),
    )
    .unwrap();
    std::fs::rename(season.ledger().join("objects"), copy.join("objects")).unwrap();
    std::fs::remove_dir_all(season.ledger()).unwrap();
    std::fs::rename(&copy, season.ledger()).unwrap();
    finds(&season.audit(), Unproven, Code::QuestionOverdue);
    finds(&season.audit_with(&season.policy, &holding(&last, None)), Unproven, Code::LogTruncated);
}

#[test]
fn a_timeline_that_does_not_follow_from_its_secret_is_caught() {
    let (day, salt) = ("2025-01-01".parse().unwrap(), Hash::default());
    let timeline = vec![(day, "Iran met Miranda on 2025-01-02.".to_owned())];
    let names = [("Iran".to_owned(), "Country A".to_owned())].into();
    let secret = Disclosure {
        id: "k".parse().unwrap(),
        salt,
        answers: Default::default(),
        names,
        shift_days: 31,
        timeline,
    };
    let timeline = crate::season::disguise::published(&secret, day.plus(31));
    assert_eq!(timeline, [(day.plus(31), "Country A met Miranda on 2025-02-02.".to_owned())]);
    let mut public = AnswerKey {
        id: secret.id.clone(),
        event: "e".into(),
        edition: String::new(),
        commitment: salt,
        until: day.plus(31),
        timeline,
    };
    assert!(crate::season::disguise::check(&secret, &public, &Default::default()).is_ok());
    public.timeline[0].0 = day;
    assert_eq!(
        crate::season::disguise::check(&secret, &public, &Default::default()).unwrap_err().code,
        Code::AnswerKeyWrong
    );
}

#[test]
fn records_dated_in_the_future_are_unproven() {
    let season = Season::honest(&plan(Scheduled));
    let options = Options { now: "2026-01-08".parse().unwrap(), ..options() };
    finds(&season.audit_with(&season.policy, &options), Unproven, Code::ClockAhead);
    assert!(Ledger::open(&season.ledger(), key("log"), Arc::new(options.now)).is_err());
    // A writer whose clock runs a day ahead of Bitcoin's is found out for good.
    let season = Season::run(&plan(Scheduled), &mut |moment, _, world, ledger| {
        if moment == Moment::Open {
            let now = ledger.now();
            world.set(now.plus(86_400));
            ledger.append(Takedown { body: Hash::default(), reason: "ahead".into() }).unwrap();
            world.set(now);
        }
        1
    });
    finds(&season.audit(), Unproven, Code::ClockAhead);
}

#[test]
fn an_operator_cannot_speak_for_a_pinned_entrant() {
    let season = Season::forged(Scheduled, |record, ledger| match record {
        Record::Submission(s) if s.sequence == 2 => {
            let change =
                |key| KeyChange { entrant: s.entrant.clone(), key, signature: None }.into();
            let mut forged = Submission { key: key("thief").public(), ..(*s).clone() };
            forged.signature = key("thief").sign(&forged.message(&ledger.state().head.ledger));
            vec![change(None), change(Some(forged.key)), forged.into()]
        }
        Record::Submission(s) if &*s.entrant == "bot-1" && &*s.question != NUMBER => Vec::new(),
        other => vec![other],
    });
    assert_eq!(season.audit().verdict(), Verdict::Verified);
    let pinned = Policy {
        entrants: [("bot-1".to_owned(), key("bot-1").public())].into(),
        ..season.policy.clone()
    };
    finds(&season.audit_with(&pinned, &options()), Unproven, Code::EntrantKeyMismatch);
}

#[test]
fn a_clock_that_runs_ahead_shows_against_a_witness_or_a_held_checkpoint_alone() {
    let season = Season::honest(&plan(Scheduled));
    let mut signed =
        SignedCheckpoint::parse(&std::fs::read(season.ledger().join("checkpoint")).unwrap())
            .unwrap();
    let early = "2026-01-10".parse().unwrap();
    let holding = |signed: &SignedCheckpoint, time| Options {
        held: vec![(signed.clone(), time)],
        ..options()
    };
    finds(
        &season.audit_with(&season.policy, &holding(&signed, Some(early))),
        Unproven,
        Code::ClockAhead,
    );
    let name = "rehearsal.invalid/witness";
    let witness = Verifier { name: name.into(), role: Role::Witness, key: key("witness").public() };
    signed.add_cosignature(&witness, &signed.cosignature(name, &key("witness"), early)).unwrap();
    finds(&season.audit_with(&season.policy, &holding(&signed, None)), Unproven, Code::ClockAhead);
}

#[test]
fn a_pending_proof_logged_again_erases_no_anchor() {
    let season = Season::honest(&plan(Scheduled));
    let mut ledger = season.writer();
    for index in 0..ledger.next() {
        if let Record::Stamp(stamp) = stream::one(ledger.reader(), index).unwrap().record
            && stamp.headers.is_empty()
        {
            ledger.append(*stamp).unwrap();
        }
    }
    ledger.save().unwrap();
    assert_eq!(season.audit().grade(Claim::Timely), Some(Proven));
}

#[test]
fn accepting_one_amendment_does_not_accept_the_next() {
    let season = Season::run(&plan(Scheduled), &mut |moment, _, _, ledger| {
        for day in ["2026-01-10", "2026-01-11"].iter().filter(|_| moment == Moment::Open) {
            lifecycle::amend(
                ledger,
                &NUMBER.parse().unwrap(),
                "later".into(),
                (day.parse().ok(), None),
                None,
            )
            .unwrap();
        }
        1
    });
    let amended = |report: &crate::Report| -> Vec<u64> {
        report
            .findings()
            .filter(|f| (f.code, f.grade) == (Code::QuestionAmended, Unproven))
            .filter_map(|f| f.record)
            .collect()
    };
    let [first, second] = amended(&season.audit())[..] else { panic!() };
    let policy =
        Policy { accept_amendments: [Accepted::Index(first)].into(), ..season.policy.clone() };
    assert_eq!(amended(&season.audit_with(&policy, &options())), [second]);
}

#[test]
fn a_season_without_questions_is_not_verified_by_an_empty_board() {
    let season = Season::honest(&plan(Scheduled));
    let (mut ledger, id) = (season.writer(), "empty".parse::<crate::model::Id>().unwrap());
    ledger.append(record::Season { id: id.clone(), ..rules(&ledger, None, |_| ()) }).unwrap();
    ledger.append(Standings { season: id, rows: Vec::new() }).unwrap();
    ledger.save().unwrap();
    let options = Options { season: Some("empty".into()), ..options() };
    finds(&season.audit_with(&season.policy, &options), Unproven, Code::LedgerEmpty);
}

#[test]
fn another_witness_never_lowers_the_quorum() {
    let witness =
        |name: &str| Verifier { name: name.into(), role: Role::Witness, key: key(name).public() };
    let mut signed = crate::log::Checkpoint { origin: "o".into(), size: 1, root: Hash::default() }
        .sign(&key("log"));
    let witnesses = Witnesses::new(["a", "b", "c"].map(witness).into(), Some(3))
        .unwrap()
        .with(&[witness("a")])
        .unwrap();
    let reached = ["a", "b", "c"].map(|name| {
        signed.add_cosignature(
            &witness(name),
            &signed.cosignature(name, &key(name), Time::default()),
        );
        witnesses.cosigned(&signed).is_some()
    });
    assert_eq!(reached, [false, false, true]);
}

#[test]
fn a_question_takes_only_as_many_ciphertexts_as_its_opening_can_hold() {
    let mut refusal = None;
    Season::run(&plan(Scheduled), &mut |moment, _, _, ledger| {
        if moment == Moment::Filed {
            let submission = submission(ledger, NUMBER, "bot-1", 9, guess(44.0));
            let used = &mut ledger.cache.state.questions.get_mut(NUMBER).unwrap().payload;
            *used = (14 << 20) - submission.payload.size() + 1;
            refusal = ledger.append(submission.clone()).err();
            ledger.cache.state.questions.get_mut(NUMBER).unwrap().payload -= 1;
            ledger.append(submission).unwrap();
        }
        1
    });
    assert!(refusal.unwrap().to_string().contains("bytes of ciphertexts in all"));
}

fn unpolled_past_the_deadline() -> Season {
    let season = Season::run(
        &crate::rehearsal::Plan { questions: 1, ..plan(Scheduled) },
        &mut |moment, _, world, _| {
            world.weather().down.extend((moment == Moment::Open).then_some("source"));
            1
        },
    );
    season.world.set("2026-01-17".parse().unwrap());
    season
}

#[test]
fn a_release_logged_after_an_annulment_contradicts_it_only_if_seen_before() {
    for (lapse, early, grade, code) in [
        (false, 1, Failed, Code::AnnulmentContradicted),
        (false, 0, Attested, Code::AnnulmentDiscretionary),
        (true, 1, Attested, Code::NotWitnessed),
    ] {
        let season = unpolled_past_the_deadline();
        let mut ledger = season.writer();
        let old = (0..ledger.reader().size())
            .map(|index| stream::one(ledger.reader(), index).unwrap().record)
            .rfind(|record| matches!(record, Record::Snapshot(s) if s.poll.body.is_some()))
            .unwrap();
        let (id, now) = (NUMBER.parse().unwrap(), ledger.now().plus(-early));
        if lapse {
            ledger.append(repoll(old.clone(), |poll| poll.fetched = now)).unwrap();
        }
        lifecycle::annul(&mut ledger, &id, "no-release", None, None).unwrap();
        assert_eq!(ledger.state().questions[&id].lapse.is_some(), lapse);
        let body = Some(ledger.put(b"date,part,value\n2026-01-09,all,40\n").unwrap());
        let released = |poll: &mut Poll| {
            (poll.fetched, poll.body, poll.storage) = (now, body, Storage::Public);
            poll.status = Some(200);
        };
        ledger.append(repoll(old, released)).unwrap();
        assert_eq!(ledger.state().sightings(&ledger.state().questions[&id]).len(), 1);
        ledger.save().unwrap();
        finds(&season.audit(), grade, code);
    }
}

#[test]
fn each_what_if_changes_just_the_questions_that_it_should() {
    use crate::analysis::view::{View, WhatIf};
    let season = Season::honest(&crate::rehearsal::Plan { questions: 6, ..plan(Scheduled) });
    let late = crate::input::toml::When("2026-01-07T14:00:30Z".parse().unwrap());
    let policy = Policy { releases: [(NUMBER.to_owned(), late)].into(), ..season.policy.clone() };
    let report = season.audit_with(&policy, &Options { keep: Keep::Forecasts, ..options() });
    let select = |what_if| report.select(&View { what_if, ..View::default() }).unwrap().cases;
    let plain = WhatIf::default();
    let counts =
        [plain, WhatIf { only_timely: true, ..plain }, WhatIf { restore_annulled: true, ..plain }]
            .map(|what_if| select(what_if).len());
    assert_eq!(counts, [5, 4, 6]);
    let [first, revised] = [plain, WhatIf { revised: true, ..plain }]
        .map(|what_if| select(what_if).into_iter().find(|case| case.id == NUMBER).unwrap());
    assert!(revised.answer == first.revised && first.revised.is_some());
    assert_ne!(first.entry("bot-1").unwrap().loss, revised.entry("bot-1").unwrap().loss);
}

/// The last forecast of bot-1 commits to one thing and holds another.
fn two_faced() -> Season {
    Season::forged(Scheduled, |record, ledger| match record {
        Record::Submission(s) if s.sequence == 2 => {
            vec![resealed(ledger, *s, guess(10.0), 0).into()]
        }
        other => vec![other],
    })
}

fn amended() -> Season {
    Season::run(&plan(Kind::Scheduled), &mut |moment, _, _, ledger| {
        if moment == Moment::Open {
            lifecycle::amend(
                ledger,
                &NUMBER.parse().unwrap(),
                "postponed".into(),
                ("2026-01-10".parse().ok(), None),
                None,
            )
            .unwrap();
        }
        1
    })
}
