//! A folder of timestamped files.

use super::{weekly::commit, *};
use crate::{
    Verdict,
    inquiry::Content::{self, *},
    model::Hash,
};

/// A proof of `content` that awaits a calendar, which got it at the Unix time `since`.
pub(crate) fn pending(content: &str, since: Option<u32>) -> Vec<u8> {
    let head = b"\0OpenTimestamps\0\0Proof\0\xbf\x89\xe2\xe8\x84\xe8\x92\x94\x01\x08";
    let calendar = b"https://calendar.example.invalid";
    let time =
        since.map(|time| [&[0xf1, 4][..], &time.to_be_bytes(), &[0xf0, 8], &[0; 8]].concat());
    let promise = [0, 0x83, 0xdf, 0xe3, 0x0d, 0x2e, 0xf9, 0x0c, 0x8e, 33, 32];
    [&head[..], &Hash::of(content.as_bytes()).0, &time.unwrap_or_default(), &promise, calendar]
        .concat()
}

fn stamp(folder: &TempDir, path: &str, content: &str) {
    write(folder, path, content);
    write(folder, &format!("{path}.ots"), pending(content, None));
}

fn audit(folder: impl AsRef<Path>) -> Report {
    audit_with(
        folder.as_ref(),
        Options { now: "2026-06-01".parse().unwrap(), ..Options::default() },
    )
    .unwrap()
}

fn contents(report: &Report) -> Vec<(&str, Content)> {
    report.stamped.iter().map(|file| (&file.name[..], file.content)).collect()
}

#[test]
fn one_table_has_every_proof_and_every_file_without_one() {
    let folder = TempDir::new().unwrap();
    stamp(&folder, "cards/a.json", "a");
    write(&folder, "cards/a.current.json.ots", pending("a", None));
    write(&folder, "private.csv.ots", pending("secret", None));
    stamp(&folder, "saved.txt", "a\nb\n");
    write(&folder, "saved.txt", "a\r\nb\r\n");
    write(&folder, "torn.ots", "x");
    write(&folder, "README.md", "");
    let report = audit(&folder);
    let expected = [
        ("cards/a.json (by a.current.json.ots)", Matches),
        ("cards/a.json", Matches),
        ("private.csv", Absent),
        ("saved.txt", OtherLineEndings),
        ("torn", Unreadable),
        ("README.md", NoProof),
    ];
    assert_eq!((contents(&report), report.verdict()), (expected.into(), Verdict::Incomplete));
    write(&folder, "cards/a.json", "b");
    assert_eq!(grades(&audit(&folder), Code::FileMismatch), [Grade::Failed]);
}

#[test]
fn a_promise_of_long_ago_is_not_worth_waiting_for() {
    let folder = TempDir::new().unwrap();
    write(&folder, "a", "a");
    for (since, advice) in [
        (1_500_000_000, "since 2017-07-14: waiting will not help"),
        (1_780_270_000, "takes some hours"),
    ] {
        write(&folder, "a.ots", pending("a", Some(since)));
        let report = audit(&folder);
        assert!(found(&report, Code::StampPending)[0].message.contains(advice), "{advice}");
    }
}

#[test]
#[ignore = "needs git"]
fn git_has_the_version_that_was_stamped() {
    let folder = TempDir::new().unwrap();
    for name in ["changed", "forged", "grown"] {
        stamp(&folder, &format!("record/{name}"), "row 1\n");
    }
    write(&folder, "record/forged", "never stamped");
    let id = commit(&folder, "2020-01-01T00:00");
    write(&folder, "record/grown", "row 1\nrow 2\n");
    write(&folder, "record/changed", "row one\n");
    commit(&folder, "2020-01-02T00:00");
    let report = audit(folder.path().join("record"));
    assert_eq!(contents(&report), [("changed", Changed), ("forged", Differs), ("grown", Grown)]);
    assert_eq!(grades(&report, Code::FileChanged), [Grade::Unproven; 2]);
    assert_eq!(grades(&report, Code::FileMismatch), [Grade::Failed]);
    assert!(report.stamped[2].commit.as_ref().unwrap().starts_with(&id));
    assert!(found(&report, Code::StampPending)[0].message.contains("since 2020-01-01"));

    let clone = TempDir::new().unwrap();
    let source = format!("file://{}", folder.path().display());
    super::weekly::git(clone.path(), "", &["clone", "-q", "--depth=1", &source, "."]);
    assert_eq!(grades(&audit(&clone), Code::FileMismatch), [Grade::Unproven; 3]);
}

#[test]
#[ignore = "needs git"]
fn the_stamped_version_is_found_on_a_branch_under_another_name_and_with_other_line_endings() {
    let (folder, time) = (TempDir::new().unwrap(), "2020-01-01T00:00");
    let git = |line: &str| {
        super::weekly::git(
            folder.path(),
            "2020-01-01T00:00:00Z",
            &line.split(' ').collect::<Vec<_>>(),
        )
    };
    stamp(&folder, "old-name", "renamed\n");
    stamp(&folder, "withdrawn", "a miss\n");
    stamp(&folder, "crlf", "a\r\n");
    write(&folder, "crlf", "a\n");
    commit(&folder, time);
    git("checkout -q -b side");
    stamp(&folder, "branch", "row 1\n");
    commit(&folder, time);
    git("rm -q old-name withdrawn withdrawn.ots");
    git("mv old-name.ots new-name.ots");
    for (path, text) in [("branch", "row 1\nrow 2\n"), ("crlf", "a\nb\n"), ("new-name", "other")] {
        write(&folder, path, text);
    }
    commit(&folder, time);
    git("checkout -q main");
    git("merge -q --no-ff --no-edit side");
    let report = audit(&folder);
    assert_eq!(contents(&report), [("branch", Grown), ("crlf", Grown), ("new-name", Changed)]);
    let [removed] = found(&report, Code::StampRemoved)[..] else { panic!() };
    assert!(removed.message.starts_with("withdrawn.ots was removed by commit"));
}

#[test]
#[ignore = "needs git"]
fn another_file_of_the_same_name_is_no_earlier_version() {
    let folder = TempDir::new().unwrap();
    stamp(&folder, "monday/card", "a miss\n");
    write(&folder, "monday/card", "a hit\n");
    write(&folder, "tuesday/card", "a miss\n");
    commit(&folder, "2020-01-01T00:00");
    assert_eq!(contents(&audit(folder.path().join("monday"))), [("card", Differs)]);
}

#[test]
#[ignore = "needs git"]
fn a_copy_elsewhere_does_not_hide_the_version_that_was_moved() {
    let folder = TempDir::new().unwrap();
    write(&folder, "archive/log", "row 1\n");
    write(&folder, "old/log", "row 1\n");
    commit(&folder, "2020-01-01T00:00");
    std::fs::remove_file(folder.path().join("old/log")).unwrap();
    stamp(&folder, "new/log", "row 1\n");
    write(&folder, "new/log", "row 1\nrow 2\n");
    commit(&folder, "2020-01-02T00:00");
    assert_eq!(contents(&audit(folder.path().join("new"))), [("log", Grown)]);
}
