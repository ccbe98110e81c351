//! Polling servers that misbehave, over real HTTP on loopback.

use std::{
    io::{Read, Write},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use crate::{
    fetch::{self, Outcome, Poll, SourceFile},
    input::toml,
    model::Time,
    net::{Http, HttpError, Network, Request, Response},
    source::{Source, Validators},
    tests::support::{reply, serve},
};

const SECRET: &str = "hush/hush+1";
const BODY: &[u8] = b"d,v\n2026-01-03,1\n";

/// Notes its pauses instead of waiting.
#[derive(Default)]
struct Hasty(Network, Mutex<Vec<u64>>);

impl Http for Hasty {
    fn send(&self, request: &Request) -> Result<Response, HttpError> {
        self.0.send(request)
    }

    fn pause(&self, duration: Duration) {
        self.1.lock().unwrap().push(duration.as_secs());
    }
}

fn settings(url: &str, more: &str) -> String {
    format!(
        "id = 's'\nurl = '{url}'\nextract = {{ format = 'csv', period = 'd', value = 'v' }}\n{more}\n"
    )
}

fn source(url: &str, more: &str) -> Source {
    toml::parse(settings(url, more).as_bytes()).unwrap()
}

fn env(name: &str) -> Option<String> {
    (name == "KEY").then(|| SECRET.to_owned())
}

fn poll_with(http: &dyn Http, source: &Source, previous: Option<&Validators>) -> Poll {
    let poll = fetch::poll(http, source, "2026-03-01".parse().unwrap(), previous, &env);
    assert!(!format!("{poll:?}").contains("hush"), "{poll:?}");
    poll
}

/// A poll, and the pauses that it made.
fn poll(url: &str, more: &str) -> (Poll, Vec<u64>) {
    let http = Hasty::default();
    (poll_with(&http, &source(url, more), None), http.1.into_inner().unwrap())
}

#[track_caller]
fn failed(poll: &Poll, cause: &str) {
    assert!(matches!(&poll.outcome, Outcome::Failed(why) if why.contains(cause)), "{poll:?}");
}

#[test]
fn a_poll_fills_in_the_url_and_keeps_listed_headers() {
    let url = serve(|seen, stream| {
        let known = seen.headers.contains(&("if-none-match".into(), "\"1\"".into()));
        let headers = [("ETag", "\"1\""), ("set-cookie", "a=b"), ("date", &"x".repeat(300))];
        match seen.path.as_str() {
            "/2026/02/28?on=2026-03-01&k=hush%2Fhush%2B1" if known => reply(stream, 304, &[], b""),
            "/2026/02/28?on=2026-03-01&k=hush%2Fhush%2B1" => reply(stream, 200, &headers, BODY),
            _ => reply(stream, 304, &[], b""),
        }
    });
    let daily = source(&format!("{url}/{{date-1:%Y/%m/%d}}?on={{date}}&k=${{KEY}}"), "");
    let first = poll_with(&Hasty::default(), &daily, None);
    assert_eq!(first.url, format!("{url}/2026/02/28?on=2026-03-01&k=${{KEY}}"));
    assert_eq!((first.status, &first.outcome), (Some(200), &Outcome::Body(BODY.into())));
    assert_eq!(Vec::from_iter(first.headers), [("etag".into(), "\"1\"".into())]);
    let again = |url: &str| {
        let known = Validators { url: url.into(), etag: Some("\"1\"".into()), last_modified: None };
        poll_with(&Hasty::default(), &daily, Some(&known)).outcome
    };
    assert_eq!(again(&first.url), Outcome::NotModified);
    assert_eq!(again(&url), Outcome::Body(BODY.into()));
    failed(&poll(&url, "").0, "status 304");
    failed(&poll(&format!("{url}/${{OTHER}}"), "").0, "OTHER is not set");
}

#[test]
fn retries_are_bounded_and_honour_retry_after() {
    let count = AtomicUsize::new(0);
    let url = serve(move |seen, stream| match seen.path.as_str() {
        "/500" => reply(stream, 500, &[], BODY),
        "/404" => reply(stream, 404, &[], BODY),
        "/later" => reply(stream, 429, &[("retry-after", "3600")], b""),
        _ => match count.fetch_add(1, Ordering::SeqCst) {
            0 => reply(stream, 429, &[("retry-after", "7")], b""),
            1 => {
                let [now, then] = ["00", "20"].map(|s| format!("Sun, 01 Mar 2026 08:00:{s} GMT"));
                reply(stream, 503, &[("date", &now), ("retry-after", &then)], b"")
            }
            _ => reply(stream, 200, &[], BODY),
        },
    });
    let (busy, pauses) = poll(&url, "");
    assert_eq!((busy.outcome, pauses), (Outcome::Body(BODY.into()), vec![7, 20]));
    for (path, status, wanted) in
        [("500", "500", vec![1, 2]), ("404", "404", vec![]), ("later", "429", vec![])]
    {
        let (poll, pauses) = poll(&format!("{url}/{path}"), "");
        failed(&poll, status);
        assert_eq!(pauses, wanted);
    }
}

/// Gzip of a megabyte of zeros. A zip entry holds the same deflate stream and checksum.
fn gzip_bomb() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("zeros", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&vec![0; 1 << 20]).unwrap();
    let mut archive = zip.finish_into_readable().unwrap();
    let mut entry = archive.by_index_raw(0).unwrap();
    let mut gzip = vec![0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
    entry.read_to_end(&mut gzip).unwrap();
    [&gzip[..], &entry.crc32().to_le_bytes(), &(1_u32 << 20).to_le_bytes()].concat()
}

#[test]
fn a_broken_reply_is_never_a_body() {
    let url = serve(|seen, stream| match seen.path.as_str() {
        "/hang" => drop(stream.read(&mut [0])),
        "/short" => {
            drop(stream.write_all(b"HTTP/1.1 200 X\r\ncontent-length: 99\r\n\r\nd,v\n2026,1"))
        }
        "/endless" => {
            let _ = stream.write_all(b"HTTP/1.1 200 X\r\n\r\n");
            while stream.write_all(&[b'0'; 4096]).is_ok() {}
        }
        "/bomb" => reply(stream, 200, &[("content-encoding", "gzip")], &gzip_bomb()),
        "/part" => reply(stream, 206, &[], BODY),
        _ => reply(stream, 200, &[], b"<html><h1>Down for maintenance</h1></html>"),
    });
    let limits = "limits = { retries = 0, max_bytes = 50000 }";
    for (path, cause) in
        [("short", "cut short"), ("endless", "larger"), ("bomb", "larger"), ("part", "206")]
    {
        failed(&poll(&format!("{url}/{path}"), limits).0, cause);
    }
    let brief = "limits = { retries = 0, timeout_seconds = 1 }";
    failed(&poll(&format!("{url}/hang"), brief).0, "within 1 s");
    let Outcome::Body(page) = poll(&url, "").0.outcome else { panic!("no body") };
    assert!(source(&url, "").read(&page, None).is_err());
}

#[test]
fn a_secret_stays_with_its_origin() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let other = serve(move |seen, stream| {
        log.lock().unwrap().push(format!("{} {:?}", seen.path, seen.headers));
        reply(stream, 200, &[], BODY);
    });
    let url = serve(move |seen, stream| {
        let to = match seen.path.split('?').next().unwrap() {
            "/away" => other.clone(),
            "/leak" => format!("{other}{}", seen.path),
            "/near" => "/data".into(),
            "/data" if seen.headers.contains(&("x-key".into(), SECRET.into())) => {
                return reply(stream, 200, &[], BODY);
            }
            _ => seen.path,
        };
        reply(stream, 302, &[("location", &to)], b"");
    });
    let headers = "headers = { x-key = '${KEY}', accept = 'text/csv' }";
    let get = |path: &str| poll(&format!("{url}/{path}?k=${{KEY}}"), headers).0;
    assert_eq!(get("near").outcome, Outcome::Body(BODY.into()));
    assert_eq!(get("away").outcome, Outcome::Body(BODY.into()));
    failed(&get("leak"), "carry a secret");
    failed(&get("loop"), "limit of 5");
    let heard = heard.lock().unwrap();
    assert!(heard.len() == 1 && heard[0].contains("text/csv") && !heard[0].contains("hush"));
}

#[test]
fn a_redirect_neither_drops_tls_nor_leads_inside() {
    /// Sends nothing: it answers every request with one redirect.
    struct Moved(String, AtomicUsize);
    impl Http for Moved {
        fn send(&self, _: &Request) -> Result<Response, HttpError> {
            self.1.fetch_add(1, Ordering::SeqCst);
            let headers = vec![("location".into(), self.0.clone())];
            Ok(Response { headers, ..Response::new(302, "") })
        }
    }
    let ours = serve(|_, stream| reply(stream, 200, &[], BODY));
    for (from, cause) in
        [("https://source.invalid", "https to http"), ("http://source.invalid", "local")]
    {
        let http = Moved(ours.clone(), AtomicUsize::new(0));
        failed(&poll_with(&http, &source(from, ""), None), cause);
        assert_eq!(http.1.into_inner(), 1);
    }
}

#[test]
fn a_reply_that_repeats_a_secret_is_refused() {
    let url = serve(|seen, stream| match seen.path.starts_with("/body") {
        true => reply(stream, 200, &[], seen.path.as_bytes()),
        false => reply(stream, 200, &[("etag", SECRET)], BODY),
    });
    failed(&poll(&format!("{url}/body?k=${{KEY}}"), "").0, "body repeats a secret");
    failed(&poll(&format!("{url}/head?k=${{KEY}}"), "").0, "header of the reply repeats");
    let source = source(&url, "headers = { authorization = 'Bearer ${KEY}' }");
    for echo in [SECRET, "hush%2fhush%2b1", "hush%252Fhush%252B1", r"hush\/hush+1"] {
        assert!(fetch::echoes_secret(&source, format!("<{echo}>").as_bytes(), &env), "{echo}");
    }
    assert!(!fetch::echoes_secret(&source, b"hush", &env));

    let padded = SECRET.repeat(50);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(padded.as_bytes()).unwrap();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("request.txt", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(padded.as_bytes()).unwrap();
    for packed in [gzip.finish().unwrap(), zip.finish().unwrap().into_inner()] {
        assert!(!String::from_utf8_lossy(&packed).contains(SECRET));
        assert!(fetch::echoes_secret(&source, &packed, &env));
    }
}

#[test]
fn a_sources_file_with_a_literal_secret_or_a_slip_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sources.toml");
    let twin = format!("[[source]]\n{}", settings("https://a.invalid", ""));
    for (url, more, cause) in [
        ("https://me:hush@a.invalid", "", "user name or password"),
        ("https://a.invalid?api_key=hush", "", "looks like a secret"),
        ("https://a.invalid", "headers.Authorization = 'Bearer hush'", "looks like a secret"),
        ("https://a.invalid", "headers.Authorization = 'Bearer hush", "line 5"),
        ("https://${HOST}/a", "", "host must be written out"),
        ("https://a.invalid/{today}", "", "braces"),
        ("https://a.invalid/${A", "", "${NAME}"),
        ("ftp://a.invalid", "", "https://"),
        ("https://a.invalid", "limits.retries = 99", "from 0 to 5"),
        ("https://a.invalid", "privat = true", "unknown field"),
        ("https://a.invalid", &twin, "two sources"),
    ] {
        std::fs::write(&path, format!("[[source]]\n{}", settings(url, more))).unwrap();
        let error = SourceFile::read(&path).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("sources.toml"), "{error}");
        assert!(!error.contains("hush"), "{error}");
    }
}

#[test]
#[ignore = "needs the git program"]
fn git_history_follows_first_parents_oldest_first() {
    let repo = tempfile::tempdir().unwrap();
    let git = |time: i64, args: &str| {
        let mut command = std::process::Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]);
        command.args(args.split(' ')).current_dir(&repo);
        let output = command.env("GIT_COMMITTER_DATE", format!("@{time} +0000")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let commit = |time: i64, text: &str| {
        std::fs::write(repo.path().join("data.csv"), text).unwrap();
        git(time, "add .");
        git(time, "commit -m change");
    };
    git(0, "init -b main");
    commit(100, "one");
    git(0, "checkout -b side");
    commit(200, "draft");
    commit(300, "two");
    git(0, "checkout main");
    git(400, "merge --no-ff -m merge side");
    git(0, "rm data.csv");
    git(500, "commit -m remove");
    commit(600, "three");
    let versions = fetch::git_history(repo.path(), Path::new("data.csv")).unwrap();
    let versions: Vec<_> = versions.map(Result::unwrap).map(|v| (v.time, v.body)).collect();
    let wanted = [(100, "one"), (400, "two"), (600, "three")];
    assert_eq!(versions, wanted.map(|(time, body)| (Time::from_unix(time), Vec::from(body))));
    assert!(fetch::git_history(repo.path(), Path::new("other.csv")).is_err());

    git(0, &format!("clone --depth 1 file://{} shallow", repo.path().display()));
    let shallow = fetch::git_history(&repo.path().join("shallow"), Path::new("data.csv"));
    assert!(shallow.err().unwrap().to_string().contains("shallow clone"));
}
