//! Polls that follow links and pages, over real HTTP on loopback, and a verifier's walk over them.

use std::sync::{Arc, Mutex};

use super::show;
use crate::{
    fetch::{self, Outcome, Watched},
    model::Date,
    net::Network,
    source::{
        Source,
        extract::Window,
        fetches::{self, Fetch},
    },
    tests::support::{reply, serve},
};

const JSON: &str =
    "extract = { version = 2, format = 'json', path = '/data', period = 'd', value = 'v' }";
const CSV: &str = "extract = { version = 2, format = 'csv', period = 'd', value = 'v' }";
const BOTH: &str = "2026-01-01=1 2026-01-02=2";

struct Site {
    url: String,
    /// Each request's path, with a `!` if it carried the secret header.
    asked: Arc<Mutex<Vec<String>>>,
}

/// A page's text may start with one header, as in `link: VALUE|BODY`. `location` redirects.
fn site(pages: &[(&str, &str)]) -> Site {
    let pages: Vec<(String, String)> =
        pages.iter().map(|(a, b)| ((*a).into(), (*b).into())).collect();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let url = serve(move |seen, stream| {
        let has_secret = seen.headers.iter().any(|(_, value)| value.contains("hush"));
        log.lock().unwrap().push(seen.path.clone() + if has_secret { "!" } else { "" });
        let Some((_, page)) = pages.iter().find(|(path, _)| *path == seen.path) else {
            return reply(stream, 404, &[], b"");
        };
        let (header, body) = page.split_once('|').unwrap_or(("x: y", page));
        let status = if header.starts_with("location") { 302 } else { 200 };
        reply(stream, status, &[header.split_once(": ").unwrap()], body.as_bytes());
    });
    Site { url, asked }
}

fn written(url: &str, settings: &str) -> Result<Source, String> {
    let text = format!("id = 's'\nurl = '{url}'\nlimits.retries = 0\n{settings}");
    toml::from_str::<Watched>(&text).map(|each| each.source).map_err(|error| error.to_string())
}

fn today() -> Date {
    "2026-01-03".parse().unwrap()
}

fn poll(source: &Source) -> fetch::Poll {
    let env = |name: &str| (name == "KEY").then(|| "hush".to_owned());
    fetch::poll(&Network::default(), source, today(), None, &env)
}

fn body(source: &Source) -> Result<Vec<u8>, String> {
    match poll(source).outcome {
        Outcome::Body(body) => Ok(body),
        other => Err(format!("{other:?}")),
    }
}

/// What a verifier reads from a live poll's body.
fn retraced(source: &Source, body: &[u8]) -> String {
    match source.read(body, Some(today())) {
        Ok(reading) => show(&Window::default().add(source.extract.as_ref(), reading).unwrap()),
        Err(error) => format!("error: {error}"),
    }
}

fn read(site: &Site, path: &str, settings: &str) -> String {
    let source = written(&format!("{}{path}", site.url), settings).unwrap();
    match body(&source) {
        Ok(body) => {
            assert!(!String::from_utf8_lossy(&body).contains("hush"));
            retraced(&source, &body)
        }
        Err(failure) => failure,
    }
}

fn page(day: u8, more: &str) -> String {
    format!(r#"{{"data": [{{"d": "2026-01-0{day}", "v": {day}}}]{more}}}"#)
}

#[test]
fn each_way_of_paging_reads_every_page() {
    let site = site(&[
        ("/link", &page(1, r#", "links": {"next": "link2"}"#)),
        ("/link2", &page(2, r#", "links": {"next": null}"#)),
        (
            "/header",
            &format!("link: </first>; rel=\"first\", </link2>; rel=\"next\"|{}", page(1, "")),
        ),
        ("/cursor?key=hush", &page(1, r#", "cursor": "a b/${KEY}""#)),
        ("/cursor?key=hush&after=a%20b%2F%24%7BKEY%7D", &page(2, r#", "cursor": """#)),
        ("/number?page=0", &page(1, "")),
        ("/number?page=1", &page(2, "")),
        ("/number?page=2", r#"{"data": []}"#),
        ("/offset", "d,v\n2026-01-01,1\n"),
        ("/offset?$skip=1", "d,v\n2026-01-02,2\n"),
        ("/offset?$skip=2", "d,v\n"),
        ("/total", &page(1, r#", "total": 2"#)),
        ("/bare", "2026-01-01;1\n"),
        ("/bare?from=1", "2026-01-02;2\n"),
        ("/bare?from=2", ""),
    ]);
    for (path, pages, extract) in [
        ("/link", "next = '/links/next'", JSON),
        ("/header", "next = 'header'", JSON),
        ("/cursor?key=${KEY}", "cursor = 'after', from = '/cursor'", JSON),
        ("/number?page=0", "number = 'page', rows = '/data'", JSON),
        ("/offset", "offset = '$skip'", CSV),
        ("/bare", "offset = 'from'", &CSV.replace(" }", ", columns = ['d', 'v'] }")),
    ] {
        assert_eq!(read(&site, path, &format!("pages = {{ {pages} }}\n{extract}")), BOTH, "{path}");
    }
    for (path, settings, warns) in [
        ("/link", "", true),
        ("/header", "", true),
        ("/link2", "", false),
        ("/total", "", true),
        ("/link", "pages.next = '/links/nxt'", true),
        ("/link", "pages.next = '/links/next'", false),
    ] {
        let source =
            written(&format!("{}{path}", site.url), &format!("{settings}\n{JSON}")).unwrap();
        assert_eq!(poll(&source).warning().is_some(), warns, "{path} {settings}");
    }
}

#[test]
fn a_poll_with_a_page_missing_or_pages_in_a_ring_fails_whole() {
    let site = site(&[
        ("/gone", &page(1, r#", "next": "absent""#)),
        ("/ring", &page(1, r#", "next": "ring""#)),
        ("/busy?page=1", &page(1, "")),
        ("/busy?page=2", r#"{"error": "busy"}"#),
        ("/null?page=1", &page(1, "")),
        ("/null?page=2", r#"{"data": null, "errors": ["busy"]}"#),
        ("/csv?page=1", "d,v\n2026-01-01,1\n"),
        ("/csv?page=2", "Rate limit exceeded, sorry"),
        ("/titled?page=1", "Table 1\nd,v\n2026-01-01,1\n"),
        ("/deaf?page=1", &page(1, "")),
        ("/deaf?page=2", &page(1, "")),
    ]);
    for (path, pages, cause) in [
        ("/gone", "next = '/next'", "/absent: the source answered with status 404"),
        ("/ring", "number = 'page', rows = '/data'", "must ask for its first page"),
        ("/ring", "next = '/next'", "the pages repeat"),
        ("/busy?page=1", "number = 'page', rows = '/data'", "leads to no array"),
        ("/null?page=1", "number = 'page', rows = '/data'", "reports an error"),
        ("/deaf?page=1", "number = 'page', rows = '/data'", "the pages repeat"),
    ] {
        let said = read(&site, path, &format!("pages = {{ {pages} }}\n{JSON}"));
        assert!(said.starts_with("Failed") && said.contains(cause), "{said}");
    }
    for path in ["/csv?page=1", "/titled?page=1"] {
        let said = read(&site, path, &format!("pages.number = 'page'\n{CSV}"));
        assert!(said.contains("the rows cannot be counted"), "{said}");
    }
    let endless =
        serve(|seen, stream| reply(stream, 200, &[], format!("d,v\n{},1\n", seen.path).as_bytes()));
    let source =
        written(&format!("{endless}/?page=1"), &format!("pages.number = 'page'\n{CSV}")).unwrap();
    assert!(body(&source).unwrap_err().contains("at most 300 requests"));
}

#[test]
fn a_link_is_followed_from_where_the_index_really_is() {
    let index = r#"<a href="2.csv#top">New <b>data</b></a> <a href="1.csv">Old data</a> <a href="2.csv">x</a>"#;
    let site = site(&[
        ("/latest", "location: /2026/index?session=1|"),
        ("/2026/index?session=1", index),
        ("/2026/1.csv", "d,v\n2026-01-01,1\n"),
        ("/2026/2.csv", "d,v\n2026-01-02,2\n"),
        ("/list", r#"{"files": [{"url": "notes.pdf"}, {"url": "/latest"}]}"#),
    ]);
    for (path, follow, wanted) in [
        ("/latest", "{ text = 'new*' }", "2026-01-02=2"),
        ("/latest", "{ link = '*/2.csv' }", "2026-01-02=2"),
        ("/latest", "{ link = '*.csv', pick = 'last' }", "2026-01-01=1"),
        (
            "/list",
            "[{ pointer = '/files/*/url', link = '*latest' }, { text = 'Old*' }]",
            "2026-01-01=1",
        ),
        ("/latest", "{ link = '*.csv' }", "2 links fit follow"),
        ("/latest", "{ link = '*.xlsx' }", "of 3 links, none fits"),
    ] {
        let said = read(&site, path, &format!("follow = {follow}\n{CSV}"));
        assert!(said.contains(wanted), "{follow}: {said}");
    }
}

#[test]
fn no_link_page_or_cell_takes_a_secret_to_another_origin() {
    let secret = "headers.Authorization = 'Bearer ${KEY}'";
    let other = site(&[
        ("/data?k=${KEY}", "d,v\n2026-01-01,1\n"),
        ("/rep", "d,v\n2026-01-01,2\n"),
        ("/2", &page(2, "")),
    ]);
    let home = site(&[
        ("/index", &format!("<a href='{}/data?k=${{KEY}}'>data</a>", other.url)),
        ("/1", &page(1, &format!(r#", "next": "{}/2""#, other.url))),
        ("/dem", "d,v\n2026-01-01,1\n"),
    ]);
    assert_eq!(
        read(&home, "/index", &format!("{secret}\nfollow.text = 'data'\n{CSV}")),
        "2026-01-01=1"
    );
    assert_eq!(read(&home, "/1", &format!("{secret}\npages.next = '/next'\n{JSON}")), BOTH);
    let cells = |rep: &str| {
        CSV.replace(" }", &format!(", cells.dem = {{}}, cells.rep.url = '{}{rep}' }}", other.url))
    };
    assert_eq!(
        read(&home, "/dem", &format!("{secret}\n{}", cells("/rep"))),
        "2026-01-01=dem:1,rep:2"
    );
    assert!(written(&home.url, &cells("/rep?k=${KEY}")).unwrap_err().contains("another origin"));
    assert_eq!(*home.asked.lock().unwrap(), ["/index!", "/1!", "/dem!"]);
    assert_eq!(*other.asked.lock().unwrap(), ["/data?k=${KEY}", "/2", "/rep"]);
}

#[test]
fn another_origin_cannot_steer_a_request_that_carries_a_secret() {
    let other = Arc::new(std::sync::OnceLock::<String>::new());
    let carried = Arc::new(Mutex::new(Vec::new()));
    let (away, log) = (other.clone(), carried.clone());
    let home = serve(move |seen, stream| {
        log.lock().unwrap().push(seen.headers.iter().any(|(_, value)| value.contains("hush")));
        let next = format!(r#"{{"data": [], "next": "{}/2"}}"#, away.get().unwrap());
        reply(stream, 200, &[], if seen.path == "/1" { next } else { page(2, "") }.as_bytes());
    });
    other.set(site(&[("/2", &page(1, &format!(r#", "next": "{home}/admin""#)))]).url).unwrap();
    let settings = format!("headers.Authorization = '${{KEY}}'\npages.next = '/next'\n{JSON}");
    let source = written(&format!("{home}/1"), &settings).unwrap();
    assert_eq!(retraced(&source, &body(&source).unwrap()), BOTH);
    assert_eq!(*carried.lock().unwrap(), [true, false]);
}

#[test]
fn a_verifier_reads_nothing_from_a_list_of_fetches_that_was_tampered_with() {
    let site = site(&[("/1", &page(1, r#", "next": "2""#)), ("/2", &page(2, ""))]);
    let source =
        written(&format!("{}/1", site.url), &format!("pages.next = '/next'\n{JSON}")).unwrap();
    let honest = body(&source).unwrap();
    assert_eq!(retraced(&source, &honest), BOTH);
    let [first, second] = &fetches::decode(&honest, 9).unwrap()[..] else { panic!() };
    let moved = |fetch: &Fetch| Fetch { url: format!("{}?old", fetch.url), ..fetch.clone() };
    for forged in [
        fetches::encode(std::slice::from_ref(first)),
        fetches::encode(std::slice::from_ref(second)),
        fetches::encode(&[first.clone(), moved(second)]),
        fetches::encode(&[moved(first), second.clone()]),
        fetches::encode(&[first.clone(), second.clone(), second.clone()]),
        [&honest[..], b"\n"].concat(),
        first.body.clone(),
    ] {
        assert!(retraced(&source, &forged).contains("not the list of fetches"));
    }
}

#[test]
fn routes_that_make_no_sense_are_refused_in_a_sources_file() {
    for (settings, cause) in [
        ("pages = {}", "pages takes one of"),
        ("pages = { cursor = 'c' }", "pages takes one of"),
        ("pages = { number = 'a&b' }", "name a parameter"),
        ("pages = { next = 'links.next' }", "JSON pointers"),
        ("follow = '*.csv'", "follow is written"),
        ("follow = { pick = 'first' }", "needs link, text or pointer"),
        ("catch_up_days = 32", "from 0 to 31"),
        (
            "pages.number = 'p'\nextract = { format = 'csv', period = 'd', value = 'v' }",
            "version = 2",
        ),
        (&CSV.replace(" }", ", cells.a.url = 'http://a.invalid/{date}' }"), "needs one too"),
    ] {
        let said = written("http://a.invalid/", settings).unwrap_err();
        assert!(said.contains(cause), "{settings}: {said}");
    }
}
