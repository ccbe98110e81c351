//! The rows that show whether a cost grows with a ledger's age.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use anyhow::{Context, Result, ensure};
use foreseal::internals::aged;

use crate::{
    ledger::{Rehearsal, kept},
    measure::{Cost, Target, line, row, run, verdict},
};

/// A poll rewrites the last bundle, so its cost rises and falls over this many.
const BUNDLE: u64 = 256;

/// The argument that has this program make a price feed, with a folder, a URL and a number of polls.
pub const MAKE_FEED: &str = "make-price-feed";

pub fn make_feed(arguments: &[String]) -> Result<()> {
    let [folder, url, polls] = arguments else { anyhow::bail!("it takes three arguments") };
    aged::price_feed(Path::new(folder), url, polls.parse()?, prices)
}

pub fn poll() -> Result<()> {
    let served = Arc::new(AtomicU64::new(0));
    let url = serve(move |_| Some(prices(1 << 20 | served.fetch_add(1, SeqCst)).into_bytes()))?;
    let [young, old] = [100, 10_000].map(|polls| {
        let folder = tempfile::TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        // A child's peak memory starts from its parent's, so the ledger is made in another process.
        let mut maker = std::process::Command::new(std::env::current_exe()?);
        maker.arg(MAKE_FEED).arg(folder.path()).args([&url, &polls.to_string()]);
        ensure!(maker.status()?.success(), "the feed could not be made");
        polls_from(folder.path())
    });
    let (young, old) = (young?, old?);
    row("a poll of 200 prices, 10,000th against 100th", old.cost, young.cost, Target::AtMost(2.0));
    for (name, old, young) in [
        ("  its peak memory", old.peak_bytes, young.peak_bytes),
        ("  the bytes that it writes", old.written, young.written),
    ] {
        let [ours, other] = [old, young].map(|bytes| format!("{} kB", bytes / 1_000));
        let ratio = format!("{:.3}", old as f64 / young as f64);
        line([name, &ours, &other, &ratio], &verdict("at most 2", old <= 2 * young));
    }
    Ok(())
}

pub fn requests() -> Result<()> {
    let folder = year()?;
    let requests = Arc::new(AtomicU64::new(0));
    let (ledger, counted) = (folder.join("ledger"), requests.clone());
    let url = serve(move |path| {
        counted.fetch_add(1, SeqCst);
        fs::read(ledger.join(path)).ok()
    })?;
    let answers: String = (1..=10).map(|number| format!("q{number},50,5\n")).collect();
    fs::write(folder.join("answers.csv"), format!("question,mean,sd\n{answers}"))?;
    for (name, command, says) in [
        ("questions URL", format!("questions {url}"), "q10"),
        (
            "seal URL, 10 questions",
            format!("seal {url} --key ada.key --answers answers.csv --no-stamp"),
            "10 forecasts",
        ),
    ] {
        let output = run(&folder, &command)?.output;
        ensure!(output.contains(says), "{output}");
        let made = requests.swap(0, SeqCst);
        let name = format!("{name}, 2.1 million records");
        line([&name, &format!("{made} requests"), "", ""], &verdict("at most 20", made <= 20));
    }
    Ok(())
}

pub fn report() -> Result<()> {
    let sealed = Rehearsal::of("sealed", 100_000)?.copy()?;
    let archive = crate::ledger::linked(&year()?, &["log.key", "clock"])?;
    for (name, folder) in [("the archive", archive.path()), ("100,000 sealed", sealed.path())] {
        let (whole, again) = aged::with_report(&folder.join("ledger"), |report| {
            let whole = Cost::of(|| report().map(drop))?;
            let after_news = |n| {
                run(
                    folder,
                    &format!("season register ledger new-{n} --house {n}.key --key log.key"),
                )?;
                Cost::of(|| report().map(drop))
            };
            Ok((whole, Cost::median((0..3).map(after_news).collect::<Result<_>>()?)))
        })?;
        row(&format!("serve's next front page, {name}"), again, whole, Target::AtMost(0.05));
    }
    Ok(())
}

/// Twenty sources, polled every five minutes for a year. It is kept between runs.
fn year() -> Result<PathBuf> {
    let folder = kept().join("archive-year");
    if !folder.join("clock").exists() {
        let _ = fs::remove_dir_all(&folder);
        aged::archive(&folder, 20, 365)?;
    }
    Ok(folder)
}

struct Polled {
    cost: Cost,
    peak_bytes: u64,
    written: u64,
}

/// The mean of a bundle's worth of polls, each a whole process.
fn polls_from(folder: &Path) -> Result<Polled> {
    let capture = || run(folder, "capture ledger --key log.key --sources sources.toml --no-stamp");
    // The first makes the index again, since another program wrote it.
    capture()?;
    let before = bytes_written()?;
    let polls = (0..BUNDLE).map(|_| capture()).collect::<Result<Vec<_>>>()?;
    Ok(Polled {
        written: (bytes_written()? - before) / BUNDLE,
        peak_bytes: polls.iter().map(|poll| poll.peak_bytes).max().unwrap_or(0),
        cost: Cost::median(polls.iter().map(|poll| poll.cost).collect()),
    })
}

/// By this process and its finished children.
fn bytes_written() -> Result<u64> {
    let counts = fs::read_to_string("/proc/self/io")?;
    Ok(counts.lines().find_map(|line| line.strip_prefix("wchar: ")).context("no wchar")?.parse()?)
}

/// About half of the prices move from one poll to the next.
fn prices(poll: u64) -> String {
    let market = |number: u64| {
        let noise = (poll * 200 + number).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let price = if noise.count_ones().is_multiple_of(2) { 0.5 } else { 0.501 };
        serde_json::json!({ "id": format!("m{number}"), "price": price })
    };
    (0..200).map(market).collect::<serde_json::Value>().to_string()
}

/// Serves on loopback until the process ends, and returns the URL.
fn serve(body: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
            let found = body(path.trim_start_matches('/'));
            let status = if found.is_some() { 200 } else { 404 };
            let bytes = found.unwrap_or_default();
            let length = bytes.len();
            let head = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
            );
            let _ = stream.write_all(&[head.as_bytes(), &bytes].concat());
        }
    });
    Ok(url)
}
