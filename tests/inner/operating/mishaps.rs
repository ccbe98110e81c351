//! One piece of bad luck at a time.

use std::{fs, sync::atomic::Ordering::SeqCst};

use super::arena::{Arena, BASE, ENTRANTS, FIRST, HOOK, STALLED, id};
use crate::{
    Code, Verdict,
    audit::Target,
    entrant::sealed_file::Reply,
    log::tile::WIDTH,
    maintainer::{
        clock_check::Caller,
        lifecycle, one_step,
        publish::publish,
        tick::{Half, Options},
    },
    model::{
        Hash,
        time::{DAY, HOUR},
    },
    observer::mirror::mirror,
    record::Takedown,
    remote::Calendars,
    tests::log::copy,
    writer::{Ledger, Progress, WriteError},
};

fn size(arena: &Arena) -> u64 {
    arena.opened().reader.size()
}

/// How many forecasts the first question was locked with, if it is locked.
fn locked_with(arena: &Arena) -> Option<usize> {
    let mut ledger = arena.opened();
    let state = ledger.cache.question(&id(FIRST)).unwrap();
    state.manifest.map(|_| state.counted().count())
}

fn submit(arena: &Arena, entrant: &str) {
    arena.put_in_inbox(&format!("{entrant}.json"), &arena.sealed(entrant, FIRST, 1).unwrap());
}

/// A command that is given by hand, and finds nothing to do.
fn do_nothing(arena: &Arena) -> Result<Progress, WriteError> {
    one_step::write(
        arena.writer()?,
        arena.services(),
        Caller::Quiet,
        |_, _| Ok(Progress::default()),
    )
}

#[test]
fn nothing_is_signed_while_the_published_copy_is_absent() {
    for is_new_machine in [false, true] {
        let arena = Arena::new(false);
        let before = size(&arena);
        fs::rename(arena.path("mnt"), arena.path("unmounted")).unwrap();
        if is_new_machine {
            fs::remove_dir_all(arena.path("ledger.work")).unwrap();
        }
        assert!(matches!(arena.at("05T10:00").tick(), Err(WriteError::NoCopy { .. })));
        assert!(arena.server().is_err() && !arena.path("mnt").exists());
        assert_eq!((size(&arena), arena.overdue_steps()), (before, vec!["write".into()]));

        // The remedy that the message names.
        let files = Target::ledger(arena.path("ledger").to_str().unwrap()).unwrap();
        publish(files, arena.config.publish.as_ref().unwrap()).unwrap();
        assert_eq!(arena.tick().unwrap().news.done[0], "the ledger can be written again");
        assert!(size(&arena) > before && arena.overdue().is_empty());
    }
}

#[test]
fn in_a_rush_a_commit_ends_with_a_tile_and_the_rest_keep_their_order() {
    let arena = Arena::new(false);
    let start = size(&arena);
    let files =
        (1..=90).flat_map(|sequence| ENTRANTS.map(|name| arena.sealed(name, FIRST, sequence)));
    let (mut jobs, answers): (Vec<_>, Vec<_>) =
        files.map(|file| arena.posted(file.unwrap())).unzip();
    let mut server = arena.server().unwrap();
    server.answer_full_tiles(&mut jobs);
    assert_eq!((size(&arena), jobs.len() as u64), (WIDTH, start + 270 - WIDTH));

    // So few are no rush.
    server.answer_full_tiles(&mut jobs);
    let indexes = answers.into_iter().map(|answer| answer().unwrap().receipts[0].index);
    assert!(jobs.is_empty() && indexes.eq(start..start + 270));
}

#[test]
fn a_server_refuses_a_ledger_that_was_restored_under_it() {
    for is_held in [false, true] {
        let mut arena = Arena::new(false);
        arena.config.publish = None;
        arena.config.witnesses.clear();
        let both = |from: &str, to: &str| {
            copy(&arena.path(from), &arena.path(to));
            copy(&arena.path(&format!("{from}.work")), &arena.path(&format!("{to}.work")));
        };
        both("ledger", "backup");
        let mut server = arena.server().unwrap();
        let [(first, receipt), (second, refused)] =
            ["ada", "bob"].map(|name| arena.posted(arena.sealed(name, FIRST, 1).unwrap()));
        server.answer(&mut vec![first]);
        assert_eq!(receipt().unwrap().receipts.len(), 1);
        if !is_held {
            server.let_go();
        }
        both("backup", "ledger");
        let restored = size(&arena);
        server.answer(&mut vec![second]);
        assert!(refused().is_none());
        assert_eq!((size(&arena), arena.overdue_steps()), (restored, vec!["write".into()]));
        drop(server);
        assert!(arena.tick().is_err() && arena.server().is_err(), "the bar outlives the server");
    }
}

#[test]
fn a_witness_stops_a_writer_that_was_restored_with_its_work_folder() {
    let mut arena = Arena::new(false);
    arena.config.publish = None;
    for name in ["ledger", "ledger.work"] {
        copy(&arena.path(name), &arena.path(&format!("old-{name}")));
    }
    submit(&arena, "ada");
    arena.tick().unwrap();
    for name in ["ledger", "ledger.work"] {
        copy(&arena.path(&format!("old-{name}")), &arena.path(name));
    }
    assert!(
        matches!(arena.tick(), Err(WriteError::NotCurrent { why, .. }) if why.contains("witness"))
    );
}

#[test]
fn a_restored_ledger_does_not_ride_out_an_outage() {
    // The published copy answers, but the witness may have seen more.
    let mut arena = Arena::new(false);
    arena.down(&["witness"]);
    submit(&arena, "ada");
    arena.tick().unwrap();
    for (from, to) in [("", "old-"), ("old-", "")] {
        for name in ["ledger", "ledger.work"] {
            copy(&arena.path(&format!("{from}{name}")), &arena.path(&format!("{to}{name}")));
        }
    }
    assert!(matches!(arena.tick(), Err(WriteError::NotCurrent { ahead: None, .. })));

    let settings = std::mem::take(&mut arena.config);
    do_nothing(&arena).unwrap();
    arena.config = settings;
    assert!(arena.tick().is_err(), "a run that asks nobody and signs nothing settles no doubt");
    arena.down(&[]);
    arena.tick().unwrap();
}

#[test]
fn a_standby_that_has_never_signed_asks_the_witness_each_time() {
    let arena = Arena::new(false);
    submit(&arena, "ada");
    arena.tick().unwrap();
    fs::remove_file(arena.path("ledger.work/signed")).unwrap();
    arena.down(&["witness"]);
    assert!(matches!(arena.tick(), Err(WriteError::NotCurrent { ahead: None, .. })));
    arena.down(&[]);
    arena.tick().unwrap();
}

#[test]
fn a_slow_witness_does_not_excuse_a_standby_server_from_asking() {
    let mut arena = Arena::new(false);
    fs::remove_file(arena.path("ledger.work/signed")).unwrap();
    let mut slow = arena.config.witnesses[0].clone();
    slow.url = STALLED.into();
    arena.config.witnesses.push(slow);
    arena.down(&["slowly"]);
    let mut server = arena.server().unwrap();

    arena.down(&["witness", "stalled"]);
    let before = size(&arena);
    let (job, answer) = arena.posted(arena.sealed("ada", FIRST, 1).unwrap());
    server.answer(&mut vec![job]);
    assert_eq!((answer(), size(&arena)), (None, before));
}

#[test]
fn a_slow_witness_does_not_hide_from_a_server_that_the_published_copy_has_gone() {
    let mut arena = Arena::new(false);
    let mut slow = arena.config.witnesses[0].clone();
    slow.url = STALLED.into();
    arena.config.witnesses.push(slow);
    arena.down(&["slowly"]);
    let mut server = arena.server().unwrap();

    fs::rename(arena.path("mnt"), arena.path("unmounted")).unwrap();
    let before = size(&arena);
    let (job, answer) = arena.posted(arena.sealed("ada", FIRST, 1).unwrap());
    server.answer(&mut vec![job]);
    assert_eq!((answer().is_some(), size(&arena)), (false, before));
}

#[test]
fn only_the_machine_that_made_the_ledger_takes_an_empty_place_for_a_new_one() {
    let mut arena = Arena::new(false);
    // As the first release leaves a work folder.
    fs::remove_file(arena.path("ledger.work/memory.json")).unwrap();
    let place = arena.config.publish.take();
    submit(&arena, "ada");
    arena.tick().unwrap();
    arena.config.publish = place;
    fs::rename(arena.path("mnt"), arena.path("unmounted")).unwrap();
    assert!(matches!(arena.tick(), Err(WriteError::NoCopy { .. })));
}

#[test]
fn another_ledger_that_was_named_by_mistake_leaves_no_bar() {
    let mut arena = Arena::new(false);
    let (other, key) = (arena.path("other"), arena.machine.world.key("other"));
    Ledger::create(&other, key, "example.org", Hash::default(), arena.machine.clone()).unwrap();
    arena.config.mirrors.push(other.to_str().unwrap().into());
    assert!(arena.tick().is_err_and(|error| error.to_string().contains("another ledger")));
    arena.config.mirrors.clear();
    arena.tick().unwrap();
}

#[test]
fn a_witness_that_cosigns_takes_back_its_word_of_another_history() {
    let arena = Arena::new(false);
    submit(&arena, "ada");
    arena.down(&["conflict"]);
    assert!(matches!(arena.tick(), Err(WriteError::NotCurrent { ahead: Some(_), .. })));
    arena.down(&["witness"]);
    assert!(arena.tick().is_err());
    arena.down(&[]);
    arena.at("05T12:00").tick().unwrap();
}

#[test]
fn a_copy_that_was_ahead_still_bars_a_run_whose_settings_leave_it_out() {
    let mut arena = Arena::new(false);
    for name in ["ledger", "ledger.work"] {
        copy(&arena.path(name), &arena.path(&format!("old-{name}")));
    }
    submit(&arena, "ada");
    arena.tick().unwrap();
    for name in ["ledger", "ledger.work"] {
        copy(&arena.path(&format!("old-{name}")), &arena.path(name));
    }
    assert!(arena.tick().is_err());
    let public = arena.config.publish.take().unwrap();
    arena.config.witnesses.clear();
    for _ in 0..2 {
        assert!(matches!(arena.tick(), Err(WriteError::NotCurrent { ahead: Some(_), .. })));
    }
    mirror(Target::ledger(&public).unwrap(), &arena.path("ledger"), None).unwrap();
    arena.tick().unwrap();
}

#[test]
fn records_that_were_once_seen_bar_the_writer_until_it_holds_them_all() {
    let mut arena = Arena::new(false);
    arena.config.witnesses.clear();
    let both = |from: &str, to: &str| {
        copy(&arena.path(from), &arena.path(to));
        copy(&arena.path(&format!("{from}.work")), &arena.path(&format!("{to}.work")));
    };
    for (backup, entrant) in [("older", "ada"), ("newer", "bob")] {
        both("ledger", backup);
        submit(&arena, entrant);
        arena.tick().unwrap();
    }
    both("older", "ledger");
    let is_barred = || matches!(arena.tick(), Err(WriteError::NotCurrent { ahead: Some(_), .. }));
    let catch_up = |from: &str| {
        let files = Target::ledger(arena.path(from).to_str().unwrap()).unwrap();
        mirror(files, &arena.path("ledger"), None).unwrap();
    };
    assert!(is_barred());

    // The place is empty, and a command that logs nothing runs meanwhile.
    fs::rename(arena.path("mnt/public"), arena.path("newest")).unwrap();
    do_nothing(&arena).unwrap_err();
    // The place holds an older state, and then the ledger holds that too.
    copy(&arena.path("newer"), &arena.path("mnt/public"));
    assert!(is_barred());
    catch_up("newer");
    assert!(is_barred());
    catch_up("newest");
    arena.tick().unwrap();
}

#[test]
fn neither_a_new_ledger_nor_a_refused_step_looks_like_a_restore() {
    let arena = Arena::new(false);
    let key = arena.machine.world.key("log");
    let new = arena.path("new");
    Ledger::create(&new, key.clone(), "example.org", Hash::default(), arena.machine.clone())
        .unwrap();
    assert!(Ledger::open(&new, key, arena.machine.clone()).unwrap().is_presumed_current);

    submit(&arena, "ada");
    let before = size(&arena);
    let mut drained = Progress::default();
    let step = one_step::after_inbox(&mut drained, |_, _| Err(WriteError::Invalid("no".into())));
    one_step::write(arena.writer().unwrap(), arena.services(), Caller::Quiet, step).unwrap_err();
    assert!(size(&arena) > before && arena.writer().unwrap().is_presumed_current);
}

#[test]
fn a_command_that_asks_nobody_about_a_fast_clock_leaves_that_to_the_next_tick() {
    let arena = Arena::new(false);
    arena.machine.skew.store(3 * HOUR, SeqCst);
    do_nothing(&arena).unwrap();
    assert!(matches!(arena.tick(), Err(WriteError::Clock(_))));
    assert!(matches!(do_nothing(&arena), Err(WriteError::Clock(_))), "and then heeds its doubt");
    arena.machine.skew.store(0, SeqCst);
    do_nothing(&arena).unwrap();
}

#[test]
fn a_server_whose_fast_clock_has_passed_a_lock_calls_nobody_late() {
    let arena = Arena::new(false);
    arena.at("07T13:20").tick().unwrap();
    let before = size(&arena);
    let mut server = arena.server().unwrap();
    arena.machine.skew.store(50 * 60, SeqCst);
    let (job, answer) = arena.posted(arena.sealed("ada", FIRST, 1).unwrap());
    server.answer(&mut vec![job]);
    assert!(answer().is_none() && size(&arena) == before);
    assert_eq!(arena.overdue_steps(), ["write"]);
}

#[test]
fn a_source_that_leaves_the_file_is_polled_while_a_question_waits_on_it() {
    let mut arena = Arena::new(false);
    arena.config.questions = None;
    let sources = fs::read_to_string(arena.path("sources.toml")).unwrap();
    fs::write(arena.path("sources.toml"), sources.replace("'s'", "'renamed'")).unwrap();
    let polls = ["07T14:01", "09T14:05", "09T15:00"].map(|time| {
        arena.sent("");
        arena.at(time).tick().unwrap();
        arena.sent("/source/").len()
    });
    assert_eq!(polls, [2, 2, 1]);
    assert_eq!(arena.audit(Vec::new()).questions.scored, 1);
}

#[test]
#[cfg(unix)]
fn a_lock_waits_for_a_file_of_the_inbox_that_cannot_be_read() {
    let arena = Arena::new(false);
    submit(&arena, "ada");
    // Unlike a file's mode, a link to itself stops root too.
    std::os::unix::fs::symlink("bob.json", arena.path("inbox/bob.json")).unwrap();
    arena.at("07T14:01").tick().unwrap();
    assert_eq!((locked_with(&arena), arena.overdue_steps()), (None, vec!["lock".into()]));
    fs::remove_file(arena.path("inbox/bob.json")).unwrap();
    arena.tick().unwrap();
    assert_eq!(locked_with(&arena), Some(1));
}

#[test]
fn a_file_that_cannot_be_read_holds_no_lock_that_it_came_too_late_for() {
    let arena = Arena::new(false);
    arena.at("07T14:01");
    for (came, locked) in [("13:59:59", None), ("14:00:00", Some(0))] {
        let mut ledger = arena.writer().unwrap();
        let (now, came) = (ledger.now(), format!("2026-01-07T{came}Z").parse().unwrap());
        lifecycle::lock_after_inbox(&mut ledger, now, came).unwrap();
        ledger.save().unwrap();
        drop(ledger);
        assert_eq!(locked_with(&arena), locked);
    }
}

#[test]
fn a_new_machine_takes_an_empty_inbox_for_a_mount_point_while_a_question_is_open() {
    let arena = Arena::new(false);
    fs::remove_dir_all(arena.path("ledger.work")).unwrap();
    fs::remove_dir(arena.path("inbox/receipts")).unwrap();
    arena.at("07T13:55").tick().unwrap();
    arena.at("07T14:01").tick().unwrap();
    assert_eq!((locked_with(&arena), arena.overdue_steps()), (None, vec!["lock".into()]));
}

#[test]
fn a_broken_step_stops_no_other() {
    let mut arena = Arena::new(true);
    submit(&arena, "ada");
    submit(&arena, "bob");
    fs::remove_dir(arena.path("inbox/receipts")).unwrap();
    fs::write(arena.path("inbox/receipts"), "in the way").unwrap();
    fs::write(arena.path("questions.toml"), "[[question").unwrap();
    arena.config.bitcoin.node = Some(format!("{BASE}/bitcoin/"));
    arena.config.bitcoin.cookie = Some(arena.path("gone/.cookie"));
    arena.config.bitcoin.esplora.insert(0, "http://dead.invalid".into());
    for time in ["07T14:01", "07T20:00", "08T14:01", "09T14:05"] {
        assert_eq!(arena.at(time).tick().unwrap().progress.problems.len(), 3);
    }
    assert_eq!(arena.overdue_steps(), ["ask", "inbox"]);
    fs::remove_file(arena.path("inbox/receipts")).unwrap();
    assert!(arena.tick().unwrap().news.done.contains(&"the inbox step works again".into()));
    let report = arena.audit(Reply::read(&arena.path("inbox/receipts/bob.json")).unwrap().receipts);
    assert_eq!((report.verdict(), report.questions.scored), (Verdict::Verified, 1));
    assert!(report.notes().any(|note| note.code == Code::ReceiptHonoured));
}

#[test]
fn a_lock_waits_for_an_inbox_that_has_gone_until_half_its_window() {
    for comes_back in [true, false] {
        let arena = Arena::new(true);
        submit(&arena, "ada");
        fs::rename(arena.path("inbox"), arena.path("unmounted")).unwrap();
        arena.at("07T14:01").tick().unwrap();
        assert!(locked_with(&arena).is_none() && !arena.path("inbox").exists());
        assert_eq!(arena.overdue_steps(), ["lock"]);
        // As a mount point looks.
        fs::create_dir(arena.path("inbox")).unwrap();
        arena.at("07T14:06").tick().unwrap();
        assert_eq!(locked_with(&arena), None);
        if comes_back {
            fs::rename(arena.path("unmounted"), arena.path("inbox")).unwrap();
        }
        arena.at("08T01:59").tick().unwrap();
        assert_eq!(locked_with(&arena), comes_back.then_some(1));
        arena.at("08T02:00").tick().unwrap();
        assert_eq!(locked_with(&arena), Some(usize::from(comes_back)));
    }
}

#[test]
fn a_run_without_the_usual_inbox_does_not_lock_at_once() {
    let mut arena = Arena::new(false);
    arena.config.inbox = None;
    arena.at("07T14:01");
    for _ in 0..2 {
        let mut drained = Progress::default();
        let step = one_step::after_inbox(&mut drained, lifecycle::lock);
        let ledger = arena.writer().unwrap();
        let refusal = one_step::write(ledger, arena.services(), Caller::Quiet, step).unwrap_err();
        assert!(refusal.to_string().contains("names no inbox"));
    }
    for locked in [None, Some(0)] {
        arena.tick().unwrap();
        assert_eq!(locked_with(&arena), locked);
    }
}

#[test]
fn a_new_machine_goes_on_through_an_outage_only_if_it_fetched_the_ledger_from_a_store() {
    let mut arena = Arena::new(false);
    arena.config.publish = None;
    fs::remove_dir_all(arena.path("ledger.work")).unwrap();
    arena.at("07T14:01").down(&["witness"]);
    assert!(
        matches!(arena.tick(), Err(WriteError::NotCurrent { why, .. }) if why.contains("Wait for"))
    );
    arena.tick_with(Options { only: Some(Half::Write), lock_until: None }).unwrap();
    assert_eq!(locked_with(&arena), Some(0));
}

#[test]
fn a_mistake_in_a_later_question_is_told_early_and_a_missed_one_is_told_once() {
    let arena = Arena::new(false);
    let questions = fs::read_to_string(arena.path("questions.toml")).unwrap();
    fs::write(arena.path("questions.toml"), questions.replace("'s'", "'typo'")).unwrap();
    let told = arena.at("05T10:00").tick().unwrap().news;
    assert!(told.problems[0].contains("q-2026-01-16: the ledger has no source typo"));
    assert_eq!(arena.overdue_steps(), ["ask"]);
    let skipped = ["14T14:01", "14T14:06"].map(|time| arena.at(time).tick().unwrap().news.skipped);
    assert!(skipped[0][0].starts_with("q-2026-01-16 was not frozen") && skipped[1].is_empty());
}

#[test]
fn a_source_that_stays_unreadable_keeps_its_cause_and_has_one_row() {
    let arena = Arena::new(false);
    let sources = fs::read_to_string(arena.path("sources.toml")).unwrap();
    fs::write(arena.path("sources.toml"), sources.replace("'value'", "'typo'")).unwrap();
    let told = ["05T10:00", "05T10:05"].map(|time| arena.at(time).tick().unwrap());
    assert!(told[0].news.problems[0].contains("typo") && told[1].news.problems.is_empty());
    arena.at("06T12:00").tick().unwrap();
    assert_eq!(arena.overdue_steps(), ["capture"]);
}

#[test]
fn a_file_that_is_replaced_in_the_inbox_keeps_its_earlier_receipt() {
    let arena = Arena::new(false);
    for (time, sequence, receipts) in [("05T10:00", 1, 1), ("05T11:00", 2, 2), ("07T15:00", 3, 2)] {
        arena.at(time).put_in_inbox("ada.json", &arena.sealed("ada", FIRST, sequence).unwrap());
        arena.tick().unwrap();
        assert!(!arena.tick().unwrap().news.done.iter().any(|line| line.contains("ada.json")));
        let reply = Reply::read(&arena.path("inbox/receipts/ada.json")).unwrap();
        assert_eq!(
            (reply.receipts.len(), reply.refused.len()),
            (receipts, usize::from(sequence == 3))
        );
    }
}

#[test]
fn a_calendar_that_missed_a_lock_is_asked_again_until_it_has_it() {
    let mut arena = Arena::new(true);
    let both = vec![format!("{BASE}/bitcoin"), STALLED.into()];
    arena.config.calendars = Calendars::custom(both, None, Vec::new());
    arena.config.poll_minutes = 100_000;
    arena.config.questions = None;
    arena.down(&["stalled"]);
    let ticked = arena.at("07T14:01").tick().unwrap();
    assert!(ticked.progress.problems[0].contains("missed the stamp of a lock"));
    let head = arena.opened().cache.state.head;
    assert!(head.stamped() >= head.unstamped, "the one promise is kept, though it is no quorum");

    arena.down(&[]);
    arena.sent("");
    let stamps_sent = ["07T14:06", "07T14:11"].map(|time| {
        arena.at(time).tick().unwrap();
        arena.sent("/digest").into_iter().map(|request| request.url).collect::<Vec<_>>()
    });
    assert_eq!(stamps_sent, [vec![format!("{STALLED}/digest")], vec![]]);
}

#[test]
fn a_fast_clock_writes_nothing_while_drand_or_a_calendar_answers() {
    let cases: [(bool, &[&str], i64); 6] = [
        (true, &[], 365 * DAY),
        (true, &["bitcoin"], 2 * HOUR),
        (true, &["drand"], 3 * DAY),
        (false, &[], 2 * HOUR),
        // Too little to count as a jump, but it passes the lock.
        (true, &[], 40 * 60),
        // Too much to be believed on nobody's word.
        (true, &["bitcoin", "drand"], 365 * DAY),
    ];
    for (sealed, down, skew) in cases {
        let mut arena = Arena::new(sealed);
        arena.at("07T13:30").tick().unwrap();
        let before = size(&arena);
        arena.down(down);
        arena.machine.skew.store(skew, SeqCst);
        assert!(matches!(arena.tick(), Err(WriteError::Clock(_))), "{down:?} {skew}");
        assert!(size(&arena) == before && arena.overdue_steps().contains(&"write".into()));
        assert_eq!(arena.sent(HOOK).len(), 1);

        arena.machine.skew.store(0, SeqCst);
        arena.tick().unwrap();
        assert!(!arena.overdue_steps().contains(&"write".into()));
        arena.machine.skew.store(skew, SeqCst);
        arena.config.trust_clock = true;
        arena.tick().unwrap();
        assert_eq!(locked_with(&arena), Some(0));
    }
}

#[test]
fn a_long_pause_is_believed_when_the_world_confirms_it_and_a_slow_clock_needs_a_person() {
    let arena = Arena::new(false);
    arena.machine.world.set("2026-06-01".parse().unwrap());
    arena.tick().unwrap();
    arena.machine.skew.store(-DAY, SeqCst);
    assert!(matches!(arena.tick(), Err(WriteError::Clock(_))));
    assert_eq!(arena.overdue()[0].subject, "the clock");
}

#[test]
fn no_other_process_locks_while_the_server_holds_a_timely_submission() {
    let arena = Arena::new(false);
    let mut server = arena.server().unwrap();
    let (timely, receipt) = arena.at("07T13:59:59").posted(arena.sealed("ada", FIRST, 1).unwrap());
    let (late, refusal) = arena.at("07T14:00").posted(arena.sealed("bob", FIRST, 1).unwrap());
    arena.at("07T14:01").tick().unwrap();
    assert_eq!(locked_with(&arena), None);
    server.answer(&mut vec![timely]);
    server.let_go();
    arena.tick().unwrap();
    assert_eq!(locked_with(&arena), Some(1), "a late one holds nothing up");
    server.answer(&mut vec![late]);
    assert_eq!(receipt().unwrap().receipts.len(), 1);
    assert_eq!(refusal().unwrap().refused.len(), 1);
}

#[test]
fn the_first_half_of_a_tick_shows_nobody_its_records_and_keeps_to_the_inbox_time() {
    let arena = Arena::new(false);
    let published = || fs::read(arena.path("mnt/public/checkpoint")).unwrap();
    let before = published();
    submit(&arena, "ada");
    arena.at("07T14:00:05").sent("");
    let lock_until = Some("2026-01-07T13:59:58Z".parse().unwrap());
    arena.tick_with(Options { only: Some(Half::Write), lock_until }).unwrap();
    assert!(arena.sent("witness").is_empty() && published() == before);
    assert_eq!(locked_with(&arena), None);

    let written = fs::read(arena.path("ledger/checkpoint")).unwrap();
    arena.tick_with(Options { only: Some(Half::Share), lock_until: None }).unwrap();
    assert!(arena.sent("witness").len() == 1 && published() == written);
}

#[test]
fn a_witness_is_asked_only_with_news_and_one_that_keeps_failing_needs_a_person() {
    let arena = Arena::new(false);
    let tick_every_five_minutes = |hour: u32| {
        arena.sent("");
        (0..12).for_each(|n| _ = arena.at(&format!("05T{hour}:{:02}", 5 * n)).tick().unwrap());
        arena.sent("witness").len()
    };
    assert_eq!(tick_every_five_minutes(10), 0);
    submit(&arena, "ada");
    assert_eq!(tick_every_five_minutes(11), 1);

    arena.down(&["witness"]);
    submit(&arena, "bob");
    assert!(tick_every_five_minutes(12) > 2 && arena.overdue().is_empty());
    tick_every_five_minutes(13);
    assert!(tick_every_five_minutes(14) <= 2);
    assert_eq!(arena.overdue_steps(), ["cosign"]);
    arena.down(&[]);
    tick_every_five_minutes(15);
    assert!(arena.overdue().is_empty() && arena.opened().cache.state.head.unwitnessed.is_none());
}

#[test]
fn a_witness_that_says_no_needs_a_person_at_once() {
    let mut arena = Arena::new(false);
    arena.config.witnesses[0].key.key = arena.machine.world.key("another").public();
    submit(&arena, "ada");
    arena.tick().unwrap();
    assert_eq!(arena.overdue_steps(), ["cosign"]);
    arena.config.witnesses.clear();
    arena.tick().unwrap();
    assert!(arena.overdue().is_empty());
}

#[test]
fn a_lock_that_is_not_in_bitcoin_at_half_its_window_needs_a_person() {
    let mut arena = Arena::new(true);
    arena.config.calendars = Calendars::custom(vec![STALLED.into()], None, Vec::new());
    for (time, needs_person) in [("07T14:01", false), ("08T01:59", false), ("08T02:01", true)] {
        arena.at(time).tick().unwrap();
        assert_eq!(arena.overdue_steps().contains(&"anchor".into()), needs_person, "{time}");
    }
    // The remedy that the advice names. Nothing else is news, so nothing else would be stamped.
    let both = vec![STALLED.into(), format!("{BASE}/bitcoin")];
    arena.config.calendars = Calendars::custom(both, None, Vec::new());
    arena.config.poll_minutes = 100_000;
    for time in ["08T02:05", "08T09:00"] {
        arena.at(time).tick().unwrap();
    }
    assert!(!arena.overdue_steps().contains(&"anchor".into()));
}

#[test]
fn a_standing_problem_is_told_once_and_the_webhook_called_once() {
    let arena = Arena::new(false);
    let questions = fs::read_to_string(arena.path("questions.toml")).unwrap();
    let unfreezable = questions.replace("'q'", "'<r>'");
    let told_and_called = |time: &str, questions: &str| {
        fs::write(arena.path("questions.toml"), questions).unwrap();
        let news = arena.at(time).tick().unwrap().news;
        let bodies = arena.sent(HOOK).into_iter().filter_map(|request| request.body);
        let calls: Vec<serde_json::Value> =
            bodies.map(|body| serde_json::from_slice(&body).unwrap()).collect();
        for call in &calls {
            assert!(
                call["tasks"][0]["step"] == "ask" && !call["text"].as_str().unwrap().contains('<')
            );
        }
        assert!(!news.problems.iter().any(|line| line.contains("secret")));
        (news.done.len() + news.problems.len() + news.routine.len(), calls.len())
    };
    assert_eq!(told_and_called("05T09:05", &questions), (0, 0));
    assert_eq!(told_and_called("05T09:06", &unfreezable), (2, 1));
    assert_eq!(told_and_called("05T09:10", &unfreezable), (0, 0));
    assert_eq!(told_and_called("05T09:15", &questions), (1, 0));
    arena.down(&["hook"]);
    assert_eq!(told_and_called("05T09:16", &unfreezable), (3, 2));
    assert_eq!(told_and_called("05T09:17", &unfreezable), (0, 2));
    arena.down(&[]);
    assert_eq!(told_and_called("05T09:18", &unfreezable), (0, 1));
}

#[test]
fn a_stalled_calendar_gets_few_requests_and_a_stamp_takes_two_records() {
    let mut arena = Arena::new(false);
    let both = vec![format!("{BASE}/bitcoin"), STALLED.into()];
    arena.config = crate::writer::Config { publish: None, questions: None, ..arena.config };
    let start = arena.writer().unwrap().now();
    for (calendars, first) in [(both, 0), (vec![STALLED.into()], 60)] {
        arena.config.calendars =
            Calendars::custom(calendars, None, vec![format!("{BASE}/bitcoin")]);
        for step in first..first + 60 {
            arena.machine.world.set(start.plus(600 * step));
            let mut ledger = arena.writer().unwrap();
            let body = Hash::of(&step.to_be_bytes());
            ledger.append(Takedown { body, reason: "news".into() }).unwrap();
            ledger.save().unwrap();
            drop(ledger);
            if step % 60 == 48 {
                arena.sent("");
            }
            arena.tick().unwrap();
        }
        let in_two_hours = arena.sent(&format!("{STALLED}/timestamp")).len();
        assert!((1..=if first == 0 { 36 } else { 12 }).contains(&in_two_hours), "{in_two_hours}");
    }
    let ledger = arena.opened();
    let stamps: Vec<_> = ledger.cache.stamps_from(0).map(|found| found.unwrap().1).collect();
    assert!(
        stamps.iter().all(|stamp| stamp.records.len() == 1 + usize::from(stamp.has_full_run()))
    );
    assert!(stamps.iter().filter(|stamp| stamp.has_full_run()).count() >= 60);
    assert!(ledger.cache.state.head.stamps.len() <= 61, "the complete ones are put away");
}
