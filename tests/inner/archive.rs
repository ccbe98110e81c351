//! The first-release archive, polled over real HTTP on loopback.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use super::{
    season::{finds, key, options},
    support::{data, reply, serve},
};
use crate::{
    Claim, Code, Grade, Policy, Report,
    audit::{self, Keep, Options, Target},
    maintainer::{capture, snapshots},
    model::{Hash, Time},
    net::Network,
    record::{Record, Storage, stream},
    remote,
    source::Source,
    writer::{Ledger, Opened, Progress},
};

struct Archive {
    folder: tempfile::TempDir,
    name: &'static str,
    /// The status and body that the source answers with. Its ETag is the body's hash.
    page: Arc<Mutex<(u16, String)>>,
    source: Source,
    now: Time,
}

impl Archive {
    fn new(settings: &str) -> Self {
        let page = Arc::new(Mutex::new((200, String::new())));
        let shown = page.clone();
        let url = serve(move |seen, stream| {
            let (status, body) = shown.lock().unwrap().clone();
            let tag = Hash::of(body.as_bytes()).to_string();
            let same =
                status == 200 && seen.headers.contains(&("if-none-match".into(), tag.clone()));
            reply(
                stream,
                if same { 304 } else { status },
                &[("etag", &tag)],
                if same { b"" } else { body.as_bytes() },
            );
        });
        let source = toml::from_str(&format!(
            "id = 's'\nurl = '{url}'\nlimits = {{ retries = 0 }}\n{settings}"
        ))
        .unwrap();
        Self {
            folder: tempfile::tempdir().unwrap(),
            name: "log",
            page,
            source,
            now: "2026-01-01".parse().unwrap(),
        }
    }

    fn plain() -> Self {
        Self::new("extract = { format = 'csv', period = 'date', value = 'value' }")
    }

    fn path(&self) -> String {
        self.folder.path().join("ledger").to_str().unwrap().into()
    }

    fn writer(&mut self) -> Ledger {
        self.now = self.now.plus(3_600);
        let (path, clock) = (self.folder.path().join("ledger"), Arc::new(self.now));
        let mut ledger = if path.exists() {
            Ledger::open(&path, key(self.name), clock)
        } else {
            Ledger::create(&path, key(self.name), self.name, Hash::default(), clock)
        }
        .unwrap();
        capture::define_sources(&mut ledger, std::slice::from_ref(&self.source)).unwrap();
        ledger
    }

    /// Polls once, and says how the body was stored.
    fn capture(&mut self, status: u16, body: &str) -> (Progress, Storage) {
        *self.page.lock().unwrap() = (status, body.into());
        let mut ledger = self.writer();
        let progress =
            capture::poll(&mut ledger, std::slice::from_ref(&self.source.id), &Network::default())
                .unwrap();
        ledger.save().unwrap();
        let Record::Snapshot(snapshot) =
            stream::one(ledger.reader(), ledger.next() - 1).unwrap().record
        else {
            panic!()
        };
        (progress, snapshot.poll.storage)
    }

    fn audit(&self, withheld: bool) -> Report {
        let private = crate::store::disk::list(&self.folder.path().join("ledger.private")).unwrap();
        let withheld = private
            .into_iter()
            .filter(|_| withheld)
            .map(|path| (Hash::of(&fs::read(&path).unwrap()), path))
            .collect();
        remote::audit(
            &Target::open(&self.path()).unwrap(),
            &Policy::default(),
            &Options { keep: Keep::Forecasts, withheld, ..options() },
            &Network::default(),
        )
        .unwrap()
    }

    fn values(&self) -> Vec<String> {
        let values = |release: &audit::Release| {
            release.values.iter().map(|each| each.value.to_string()).collect::<Vec<_>>().join(">")
        };
        self.audit(true).sources[0]
            .releases
            .iter()
            .map(|release| format!("{} {}", release.period, values(release)))
            .collect()
    }
}

#[test]
fn only_a_readable_page_is_a_release_and_a_nonce_is_not_stored_again() {
    let mut archive = Archive::plain();
    let polls = [
        (200, "date,value,nonce\n2026-01-01,5,a\n", Storage::Public, false),
        (200, "date,value,nonce\n2026-01-01,5,a\n", Storage::None, false),
        (200, "date,value,nonce\n2026-01-01,5,b\n", Storage::None, false),
        (500, "date,value\n2026-01-02,666\n", Storage::None, true),
        (200, "<html>Service unavailable</html>", Storage::Public, true),
        (200, "date,value\n2026-01-01,6\n2026-01-02,7\n", Storage::Public, false),
    ];
    for (status, body, storage, problem) in polls {
        let (progress, stored) = archive.capture(status, body);
        assert_eq!((stored, !progress.problems.is_empty()), (storage, problem), "{body}");
    }
    assert_eq!(archive.values(), ["2026-01-01 5>6", "2026-01-02 7"]);
    let report = archive.audit(false);
    let first = &report.sources[0].releases[1].values[0];
    assert_eq!(
        [first.absent_at.unwrap(), first.seen].map(|time| time.to_string()),
        ["2026-01-01T03:00:00Z", "2026-01-01T06:00:00Z"]
    );
    finds(&report, Grade::Unproven, Code::StampAbsent);
}

#[test]
fn a_mended_extractor_reads_the_first_release_that_the_old_one_could_not() {
    let mut archive = Archive::plain();
    archive.capture(200, "date,value\n2026-01-01,5\n");
    archive.capture(200, "date,level\n2026-01-02,44\n");
    archive.source.extract =
        Some(toml::from_str("format = 'csv'\nperiod = 'date'\nvalue = 'level'").unwrap());
    archive.capture(200, "date,level\n2026-01-02,47\n");
    assert_eq!(archive.values(), ["2026-01-01 5", "2026-01-02 44>47"]);
}

#[test]
fn private_and_taken_down_bodies_are_withheld_not_damaged() {
    for private in [true, false] {
        let mut archive = Archive::new(&format!(
            "private = {private}\nextract = {{ format = 'csv', period = 'date', value = 'value' }}"
        ));
        (0..2).for_each(|_| _ = archive.capture(200, "date,value\n2026-01-01,5\n"));
        if !private {
            snapshots::take_down(&mut archive.writer(), 2, "asked").unwrap();
        }
        assert!(
            crate::store::Folder::open(archive.path().as_ref())
                .unwrap()
                .walk("objects", 2)
                .unwrap()
                .is_empty()
        );
        let report = archive.audit(false);
        assert_eq!(
            report.findings().map(|finding| finding.code).collect::<Vec<_>>(),
            [Code::SnapshotWithheld]
        );
        assert_eq!(
            (report.grade(Claim::Intact), archive.audit(true).grade(Claim::Extracted)),
            (Some(Grade::Proven), Some(Grade::Proven))
        );
    }
}

#[test]
fn supplied_bytes_never_pass_for_a_live_fetch() {
    let mut archive = Archive::plain();
    let (file, mut ledger) = (archive.folder.path().join("data.csv"), archive.writer());
    fs::write(&file, "date,value\n2026-01-01,5\n").unwrap();
    capture::log_file(&mut ledger, &archive.source, &file).unwrap();
    ledger.save().unwrap();
    assert_eq!(archive.audit(false).grade(Claim::Extracted), Some(Grade::Attested));
}

#[test]
fn the_audit_says_whether_an_observer_agrees() {
    for (seen, grade, code) in
        [(5, Grade::Proven, Code::ObserversAgree), (4, Grade::Unproven, Code::ObserverDisagrees)]
    {
        let mut ours = Archive::plain();
        let mut theirs = Archive {
            folder: tempfile::tempdir().unwrap(),
            name: "observer",
            page: ours.page.clone(),
            source: ours.source.clone(),
            now: ours.now.plus(-60),
        };
        theirs.capture(200, &format!("date,value\n2026-01-01,{seen}\n"));
        ours.capture(200, "date,value\n2026-01-01,5\n");
        for added in ["added 1 ", "added 0 "] {
            let mut ledger = ours.writer();
            assert!(
                snapshots::add_observer(&mut ledger, &Opened::at(&theirs.path()).unwrap())
                    .unwrap()
                    .done[0]
                    .starts_with(added)
            );
            ledger.save().unwrap();
        }
        finds(&ours.audit(false), grade, code);
    }
}

#[test]
fn an_observer_who_still_saw_nothing_contradicts_an_operator_who_stopped_polling() {
    // The second of two polls differs only in what is not extracted, so its body is not kept.
    for (polls_meanwhile, grade, code) in [
        (0, Grade::Proven, Code::ObserversAgree),
        (1, Grade::Unproven, Code::ObserverDisagrees),
        (2, Grade::Unproven, Code::ObserverDisagrees),
    ] {
        let mut ours = Archive::plain();
        ours.capture(200, "date,value\n2026-01-01,5\n");
        let mut theirs = Archive {
            folder: tempfile::tempdir().unwrap(),
            name: "observer",
            page: ours.page.clone(),
            source: ours.source.clone(),
            now: ours.now,
        };
        for poll in 0..polls_meanwhile {
            let (_, storage) =
                theirs.capture(200, &format!("date,value,at\n2025-12-01,1,{poll}\n"));
            assert_eq!(storage == Storage::None, poll == 1);
        }
        theirs.capture(200, "date,value\n2026-01-01,4\n");
        ours.now = theirs.now;
        let mut ledger = ours.writer();
        snapshots::add_observer(&mut ledger, &Opened::at(&theirs.path()).unwrap()).unwrap();
        ledger.save().unwrap();
        finds(&ours.audit(false), grade, code);
    }
}

#[test]
#[ignore = "needs the outside data in FORESEAL_DATA"]
fn thirty_real_vintages_give_each_weeks_first_and_latest_value() {
    let text = fs::read_to_string(data("flusight-2025-26/target-data/time-series.csv")).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let mut rows: Vec<Vec<&str>> = rows.lines().map(|line| line.split(',').collect()).collect();
    rows.sort_by_key(|row| row[5]);
    let mut archive = Archive::new(
        "extract = { format = 'csv', period = 'target_end_date', value = 'observation', where = { location = 'US' } }",
    );
    let vintages = rows.chunk_by(|a, b| a[5] == b[5]);
    let served = vintages.map(|rows| {
        archive.capture(
            200,
            &format!(
                "{header}\n{}\n",
                rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join("\n")
            ),
        )
    });
    assert_eq!(served.count(), 30);
    let mut wanted = std::collections::BTreeMap::<&str, Vec<&str>>::new();
    rows.iter()
        .filter(|row| row[3] == "US")
        .for_each(|row| wanted.entry(row[2]).or_default().push(row[4]));
    wanted.values_mut().for_each(Vec::dedup);
    let found = archive.values();
    assert_eq!(
        found,
        wanted
            .iter()
            .map(|(week, values)| format!("{week} {}", values.join(">")))
            .collect::<Vec<_>>()
    );
    assert!(
        found.iter().any(|line| line.starts_with("2026-01-03 39067>") && line.ends_with(">42548"))
    );
}
