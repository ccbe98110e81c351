//! Copies that lack something, or that a newer or another program wrote. What cannot be read must
//! neither pass for checked nor accuse anybody.

use std::fs;

use super::season::{Season, finds, options, plan};
use crate::{
    Code,
    Grade::{Failed, Unproven},
    Verdict,
    audit::Options,
    log::{SecretKey, Signature, SignedCheckpoint},
    maintainer::setup::Kind,
    model::{Hash, Time},
    record::{Record, Snapshot, Takedown, stream},
    rehearsal::Plan,
    store::{Folder, object},
    writer::Ledger,
};

fn open_season() -> Season {
    Season::honest(&Plan { open: true, ..plan(Kind::Scheduled) })
}

fn filler(number: u64) -> Record {
    Takedown { body: Hash::of(&number.to_be_bytes()), reason: "filler".into() }.into()
}

fn pad_to(ledger: &mut Ledger, size: u64) {
    (ledger.next()..size).for_each(|number| ledger.append(filler(number)).unwrap());
    ledger.save().unwrap();
}

#[test]
fn hiding_the_first_tile_from_a_saved_audit_does_not_switch_signatures_off() {
    let season = open_season();
    pad_to(&mut season.writer(), 300);
    let state = season.folder.path().join("state");
    let audit =
        || season.audit_with(&season.policy, &Options { state: Some(state.clone()), ..options() });
    assert_eq!(audit().verdict(), Verdict::Verified);

    let mut ledger = season.writer();
    let last = (0..300).rev().find_map(|index| {
        match stream::one(ledger.reader(), index).unwrap().record {
            Record::Snapshot(snapshot) => Some(snapshot),
            _ => None,
        }
    });
    ledger.tamper = Some(Box::new(|record, _| vec![record]));
    ledger.append(Snapshot { signature: Signature([1; 64]), ..*last.unwrap() }).unwrap();
    ledger.save().unwrap();
    let (tile, aside) = (season.ledger().join("tile/0/000"), season.folder.path().join("aside"));
    let saved = fs::read(&state).unwrap();
    fs::rename(&tile, &aside).unwrap();
    finds(&audit(), Unproven, Code::FileMissing);
    assert!(fs::read(&state).unwrap() == saved);
    fs::rename(&aside, &tile).unwrap();
    finds(&audit(), Failed, Code::SignatureInvalid);
}

/// Each bundle in turn, with one kind of record alone in it.
#[test]
fn no_missing_bundle_makes_an_honest_season_fail() {
    type Chosen = fn(&Record) -> bool;
    let cases: [(Kind, Chosen); 6] = [
        (Kind::Scheduled, |record| matches!(record, Record::Submission(s) if s.sequence == 2)),
        (Kind::Scheduled, |record| matches!(record, Record::Manifest(_))),
        (Kind::Scheduled, |record| matches!(record, Record::Opening(_))),
        (Kind::Scheduled, |record| matches!(record, Record::Scores(_))),
        (Kind::Judged, |record| matches!(record, Record::Vote(_))),
        (Kind::Retrospective, |record| matches!(record, Record::Disclosure(_))),
    ];
    for (kind, chosen) in cases {
        let mut done = false;
        let season = Season::forged(kind, move |record, ledger| {
            if !chosen(&record) || std::mem::replace(&mut done, true) {
                return vec![record];
            }
            (ledger.next()..511).map(filler).chain([record]).collect()
        });
        fs::remove_file(season.ledger().join("tile/entries/001")).unwrap();
        finds(&season.audit(), Unproven, Code::FileMissing);
    }
}

#[test]
fn a_source_that_a_newer_writer_would_refuse_is_still_history() {
    let season = open_season();
    let text = "id = 'old'\nurl = 'https://example.org/?token=abc'\nextract = { format = 'csv', period = 'd', value = 'v' }";
    let mut ledger = season.writer();
    ledger.append(toml::from_str::<crate::source::Source>(text).unwrap()).unwrap();
    ledger.save().unwrap();
    assert_eq!(season.audit().verdict(), Verdict::Verified);
}

#[test]
fn an_object_counts_however_it_was_compressed() {
    let season = open_season();
    let path = Folder::open(&season.ledger()).unwrap().walk("objects", 2).unwrap().remove(0);
    let path = season.ledger().join(path);
    let skippable = [&0x184d_2a50_u32.to_le_bytes()[..], &100_000_u32.to_le_bytes(), &[0; 100_000]];
    fs::write(&path, [skippable.concat(), fs::read(&path).unwrap()].concat()).unwrap();
    assert_eq!(season.audit().verdict(), Verdict::Verified);
    fs::File::options().write(true).open(&path).unwrap().set_len(object::MAX_STORED + 1).unwrap();
    finds(&season.audit(), Unproven, Code::FileUnreadable);
}

#[test]
fn a_checkpoint_with_too_many_cosignatures_is_unread_and_not_false() {
    let season = open_season();
    let path = season.ledger().join("checkpoint");
    let signed = SignedCheckpoint::parse(&fs::read(&path).unwrap()).unwrap();
    let line = signed.cosignature("w", &SecretKey::from_seed(Hash::default()), Time::default());
    fs::write(&path, format!("{signed}{}", line.repeat(99))).unwrap();
    assert_eq!(season.audit().verdict(), Verdict::Verified);
    fs::write(&path, format!("{signed}{}", line.repeat(100))).unwrap();
    finds(&season.audit(), Unproven, Code::FileUnreadable);
}

#[test]
fn spilled_records_cannot_fill_an_auditors_memory() {
    let season = open_season();
    let (mut ledger, text) = (season.writer(), "x".repeat(12 << 20));
    for _ in 0..3 {
        let source = format!(
            "id = 'large'\nurl = 'http://a.invalid'\nheaders.a = '{text}'\nextract = {{ format = 'csv', period = 'd', value = 'v' }}"
        );
        ledger.append(toml::from_str::<crate::source::Source>(&source).unwrap()).unwrap();
    }
    ledger.commit().unwrap();
    let report = season.audit();
    finds(&report, Unproven, Code::FileUnreadable);
    assert!(report.findings().any(|finding| finding.record == Some(ledger.next() - 1)));
}
