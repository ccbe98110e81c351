//! An input just past each limit, and what it costs to refuse.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    path::Path,
};

use anyhow::{Result, ensure};
use foreseal::internals::bench::append_unchecked;
use tempfile::TempDir;

use self::Input::{Built, Repeated, Sized};
use crate::measure::{attempt, attempt_capped, line, run, verdict};

const MIB: u64 = 1 << 20;

/// What is written to the file `f`, in a folder that also holds a ledger with one open question.
enum Input {
    /// A head, a part this many times with `#` as its number, and a tail.
    Repeated(&'static str, &'static str, u64, &'static str),
    /// This many zero bytes.
    Sized(u64),
    /// Anything else, made in the folder.
    Built(fn(&Path) -> Result<()>),
}

const VERIFY: &str = "verify ledger --all";
const ASK: &str = "season ask ledger f --key log.key";
const SEAL: &str = "seal ledger --key ada.key --answers f --no-stamp";
const SCREEN: &str = "season screen ledger f";
const LOSSES: &str = "board --losses f";
const SOURCES: &str = "extract --sources f --from-file data.csv";
const CSV: &str = "extract --sources all.toml --source csv --from-file f";
const JSON: &str = "extract --sources all.toml --source json --from-file f";
const HTML: &str = "extract --sources all.toml --source html --from-file f";
const XLSX: &str = "extract --sources all.toml --source xlsx --from-file f";
const CSV_2: &str = "extract --sources all.toml --source csv-2 --from-file f";
const XML_2: &str = "extract --sources all.toml --source xml-2 --from-file f";
const XLSX_2: &str = "extract --sources all.toml --source xlsx-2 --from-file f";
const RANKED: &str = "extract --sources all.toml --source ranked --from-file f";
const HEADERS: &str = "verify ledger --headers f --headers-start 0";
const PROBABILITIES: &str = "question,entrant,probability,outcome\n";
const REPEATED_CELLS: &str = "<table name='a'><table-row number-rows-repeated='1000000'>\
    <table-cell number-columns-repeated='16000'><p>text</p></table-cell></table-row></table>";
const OTS: &[u8] = b"\0OpenTimestamps\0\0Proof\0\xbf\x89\xe2\xe8\x84\xe8\x92\x94\x01\x08";

/// The limit, the command, words that its refusal must hold, and the input.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, Input)] = &[
    ("a checkpoint's size", VERIFY, "524288", Built(|at| sized(&at.join("ledger/checkpoint"), MIB))),
    ("its signatures", VERIFY, "100 signatures", Built(signatures)),
    ("a record's depth", VERIFY, "canonical", Built(|at| record(at, &("[".repeat(30_000) + &"]".repeat(30_000))))),
    ("a spilled body", VERIFY, "16777216", Built(|at| spills(at, 1, 17 * MIB))),
    ("all spilled bodies", VERIFY, "33554432", Built(|at| spills(at, 1_000, 15 * MIB))),
    ("an object's file", VERIFY, "limit", Built(|at| objects(at, |file| sized(file, 4096 * MIB)))),
    ("an object that unpacks to 4 GiB", VERIFY, "file-altered", Built(|at| objects(at, bomb))),
    ("a snapshot's body", "capture ledger --key log.key --sources all.toml --source csv --from-file f --no-stamp", "67108864", Sized(65 * MIB)),
    ("a key file", "season lock ledger --key f", "65536", Sized(MIB)),
    ("a saved audit", "verify ledger --state f", "4294967296", Sized(4097 * MIB)),
    ("TOML", ASK, "4194304", Sized(5 * MIB)),
    ("its depth", ASK, "recurs", Repeated("a = ", "[", 4_000_000, "")),
    ("an id", ASK, "up to 96", Built(|at| question(at, "id = 'q'", &format!("id = '{}'", "q".repeat(97))))),
    ("a text", ASK, "20000", Built(|at| question(at, "'q'\ntext = '", &format!("'r'\ntext = '{}", "x".repeat(20_000))))),
    ("repeats of a question", ASK, "1000", Built(|at| question(at, "'q'", "'r'\nrepeat = { count = 1001, every_days = 1 }"))),
    ("a typed history", ASK, "1000", Built(history)),
    ("an answer key's names", "season commit-key ledger f --key log.key", "1000 names", Repeated("id = 'k'\nuntil = 2025-01-01\nshift_days = 1\ntimeline = []\n[answers]\n[names]\n", "n# = 'a'\n", 100_000, "")),
    ("a roster", "season start ledger f --key log.key", "10000", Repeated("id = 't'\nroster = [", "'e#',", 10_001, "]")),
    ("answers", SEAL, "8388608", Sized(9 * MIB)),
    ("their depth", SEAL, "64", Repeated("{\"q\":", "[", 8_000_000, "")),
    ("quantiles", SEAL, "200", Repeated("{\"q\":{\"quantiles\":{", "\"0.#1\":1,", 200, "\"0.5\":1}}}")),
    ("a number", SEAL, "1e30", Repeated("{\"q\":{\"mean\":1", "0", 31, ",\"sd\":1}}")),
    ("a sealed file", SCREEN, "8388608", Sized(9 * MIB)),
    ("its forecasts", SCREEN, "2000", Built(forecasts)),
    ("a vote's evidence", "vote ledger --key ada.key --question q --choice yes --evidence f", "4194304", Sized(5 * MIB)),
    ("receipts", "verify ledger --receipt f", "67108864", Sized(65 * MIB)),
    ("a proof file", "check f", "67108864", Sized(65 * MIB)),
    ("a personal item", "solo seal f --no-stamp", "16777216", Sized(17 * MIB)),
    ("one under a timelock", "solo seal f --no-stamp --until 2999-01-01", "3 MiB", Sized(3 * MIB)),
    ("an .ots file", "ots info f", "262144", Sized(MIB)),
    ("its depth", "ots info f", "255", Built(|at| ots(at, &[8; 200_000]))),
    ("its attestations", "ots info f", "128", Built(|at| ots(at, &b"\xff\0unknown!\0".repeat(8_000)))),
    ("a header file", HEADERS, "209715200", Sized(201 * MIB)),
    ("its headers", HEADERS, "1200000", Sized(80 * 1_200_001)),
    ("calendars", "ots stamp data.csv --config f", "16", Repeated("[calendars]\nurls = [", "'http://127.0.0.1:9/#',", 17, "]")),
    ("sources", SOURCES, "1000", Repeated("", "[[source]]\nid = 's#'\nurl = 'http://a.invalid'\nextract = { format = 'csv', period = 'd', value = 'v' }\n", 1_001, "")),
    ("a URL", SOURCES, "2048", Repeated("[[source]]\nid = 's'\nextract = { format = 'csv', period = 'd', value = 'v' }\nurl = 'http://a.invalid/", "x", 2_048, "'")),
    ("request headers", SOURCES, "16", Repeated("[[source]]\nid = 's'\nurl = 'http://a.invalid'\nextract = { format = 'csv', period = 'd', value = 'v' }\n[source.headers]\n", "h# = 'v'\n", 17, "")),
    ("an extractor's cells", SOURCES, "256", Repeated("[[source]]\nid = 's'\nurl = 'http://a.invalid'\n[source.extract]\nformat = 'csv'\nperiod = 'd'\n[source.extract.cells]\n", "c# = { value = 'v' }\n", 257, "")),
    ("a body", CSV, "134217728", Sized(129 * MIB)),
    ("a table's rows", CSV, "4000000", Repeated("d,v\n", "x,1\n", 30_000_000, "")),
    ("its columns", CSV, "16384", Repeated("d,v", ",c", 60_000_000, "\n")),
    ("its cells", CSV, "20000000", Repeated("d,v,a,b,c,e,f,g,h,i\n", "x,1,1,1,1,1,1,1,1,1\n", 3_000_000, "")),
    ("periods", CSV, "100000", Repeated("d,v\n", "p#,1\n", 400_000, "")),
    ("items in a period", RANKED, "20000", Repeated("d,i,v\n", "p,i#,1\n", 400_000, "")),
    ("JSON's depth", JSON, "64", Repeated("", "[", 100_000_000, "")),
    ("its weight", JSON, "320 MiB", Repeated("[", "{\"d\":1},", 15_000_000, "1]")),
    ("an HTML page", HTML, "16777216", Repeated("", "<td>", 5_000_000, "")),
    ("its tables", HTML, "1000", Repeated("", "<table>", 2_000_000, "")),
    ("a workbook, unpacked", XLSX, "limit", Built(|at| workbook(at, 1, 1_024 * MIB))),
    ("its parts", XLSX, "2000", Built(|at| workbook(at, 50_000, 1))),
    ("a table of losses", LOSSES, "67108864", Sized(65 * MIB)),
    ("its entrants", LOSSES, "1000", Repeated("question,entrant,loss\n", "q,e#,1\n", 1_000_000, "")),
    ("its questions", LOSSES, "100000", Repeated("question,entrant,loss\n", "q#,e,1\n", 1_000_000, "")),
    ("its rows", LOSSES, "1500000", Repeated("question,entrant,loss\n", "q#,e,1\n", 3_000_000, "")),
    ("a zip bomb", CSV_2, "67108864", Built(|at| packed(at, &[("f.csv", "", " ", 2048 * MIB)]))),
    ("one in a workbook", XLSX_2, "67108864", Built(|at| packed(at, &[("[Content_Types].xml", "", "", 0), ("_rels/.rels", "", " ", 2048 * MIB)]))),
    ("repeated cells in ODS", XLSX_2, "limit", Built(|at| packed(at, &[("mimetype", "", "", 0), ("content.xml", REPEATED_CELLS, "", 0)]))),
    ("an XML entity bomb", XML_2, "entity", Built(entities)),
    ("XML nodes", XML_2, "2000000", Repeated("<a>", "<b c='d'>e</b>", 4_000_000, "</a>")),
    ("XML depth", XML_2, "64", Repeated("", "<a>", 4_000_000, "")),
    ("an endless query", SOURCES, "steps", Built(|at| query(at, "max(i)", ""))),
    ("one that searches long texts", SOURCES, "steps", Built(|at| query(at, "max(printf('%.2000c', 'a') || i LIKE '%' || printf('%.900c', 'a') || 'b')", ""))),
    ("one that reads long numbers", SOURCES, "steps", Built(|at| query(at, &format!("max(('0.{}' || i) + 0)", "1".repeat(2000)), ""))),
    ("one that fills memory", SOURCES, "memory", Built(|at| query(at, "printf('%.2000c', 'a') || i AS long", "ORDER BY long"))),
    ("one with endless rows", SOURCES, "200000", Built(|at| query(at, "i", ""))),
    ("another arena's file", "verify f", "67108864", Sized(65 * MIB)),
    ("rows of probabilities", "verify f", "500000", Repeated(PROBABILITIES, "q,e,0.5,1\n", 3_000_000, "")),
    ("their questions", "verify f", "100000", Repeated(PROBABILITIES, "q#,e,0.5,1\n", 400_000, "")),
    ("their entrants", "verify f", "1000", Repeated(PROBABILITIES, "q,e#,0.5,1\n", 400_000, "")),
    ("files in a folder", "verify hub", "100000", Built(hub)),
];

pub fn limits() -> Result<()> {
    let (mut slowest, mut largest) = (0.0_f64, 0);
    for (name, command, words, input) in CASES {
        let folder = arena()?;
        input.make(folder.path())?;
        // A stranger's extractor runs in every audit, so these are held to a cap.
        let attempt = if command.starts_with("extract") { attempt_capped } else { attempt };
        let (accepted, ended) = attempt(folder.path(), command)?;
        let (seconds, megabytes) = (ended.cost.wall, ended.peak_bytes / 1_000_000);
        let clear = !accepted && ended.output.contains(words);
        if !clear || seconds > 1.0 || megabytes > 128 {
            let told =
                if clear { String::new() } else { format!("UNCLEAR: {:.400}", ended.output) };
            line(
                [&format!("  {name}"), &format!("{seconds:.2} s"), &format!("{megabytes} MB"), ""],
                &told,
            );
        }
        (slowest, largest) =
            (slowest.max(if clear { seconds } else { f64::INFINITY }), largest.max(megabytes));
    }
    let name = format!("the worst of {} inputs past a limit", CASES.len());
    let holds = verdict("refused within 10 s and 512 MB", slowest < 10.0 && largest < 512);
    line([&name, &format!("{slowest:.2} s"), &format!("{largest} MB"), ""], &holds);
    Ok(())
}

impl Input {
    /// Streams, since a child's peak memory starts from this process's.
    fn make(&self, folder: &Path) -> Result<()> {
        match *self {
            Sized(length) => sized(&folder.join("f"), length),
            Built(build) => build(folder),
            Repeated(head, part, times, tail) => {
                let mut file = BufWriter::new(File::create(folder.join("f"))?);
                file.write_all(head.as_bytes())?;
                for number in 0..times {
                    match part.split_once('#') {
                        Some((before, after)) => write!(file, "{before}{number}{after}")?,
                        None => file.write_all(part.as_bytes())?,
                    }
                }
                Ok(file.write_all(tail.as_bytes()).and_then(|()| file.flush())?)
            }
        }
    }
}

const QUESTION: &str = "[[question]]\nid = 'q'\ntext = 'How high?'\nsource = 'csv'\n\
                        period = 2999-01-09\nlock = 2999-01-01\nrelease = 2999-01-09\n";

fn arena() -> Result<TempDir> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let source = |id: &str, format: &str, more: &str| {
        let extract =
            format!("format = '{format}', period = 'd', dates = 'text', value = 'v'{more}");
        format!("[[source]]\nid = '{id}'\nurl = 'http://a.invalid'\nextract = {{ {extract} }}\n")
    };
    let sources = ["csv", "json", "html", "xlsx"].map(|format| source(format, format, "")).concat()
        + &source("ranked", "csv", ", ranking = { item = 'i', top = 2 }")
        + &["csv", "xml", "xlsx"]
            .map(|format| source(&format!("{format}-2"), format, ", version = 2"))
            .concat();
    let files = [
        ("all.toml", &*sources),
        ("season.toml", "id = 's'\nsealed = false"),
        ("q.toml", QUESTION),
        ("data.csv", "d,v\np,1\n"),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
    for step in [
        "init ledger --origin limits",
        "season start ledger season.toml",
        "season register ledger ada --house ada.key",
        "capture ledger --sources all.toml --source csv --from-file data.csv --no-stamp",
        "season ask ledger q.toml",
    ] {
        let (done, ended) = attempt(folder.path(), &format!("{step} --key log.key"))?;
        ensure!(done, "{step}: {}", ended.output);
    }
    Ok(folder)
}

fn sized(path: &Path, length: u64) -> Result<()> {
    Ok(File::create(path)?.set_len(length)?)
}

fn question(folder: &Path, from: &str, to: &str) -> Result<()> {
    Ok(fs::write(folder.join("f"), QUESTION.replacen(from, to, 1))?)
}

fn history(folder: &Path) -> Result<()> {
    let points: String = (1000..=2000).map(|year| format!("[{year}-01-01, 1],")).collect();
    question(folder, "'q'", &format!("'r'\nhistory = [{points}]"))
}

fn signatures(folder: &Path) -> Result<()> {
    let path = folder.join("ledger/checkpoint");
    Ok(fs::write(&path, fs::read_to_string(&path)? + &"\u{2014} w AAAAAAAA\n".repeat(100))?)
}

fn record(folder: &Path, body: &str) -> Result<()> {
    let entry = format!(r#"{{"body":{body},"time":1,"type":"close","v":1}}"#);
    append_unchecked(&folder.join("ledger"), &folder.join("log.key"), &[], |_| vec![entry])
}

/// Sources with long headers, each of which an audit would keep.
fn spills(folder: &Path, count: usize, length: u64) -> Result<()> {
    let extract = r#"{"format":"csv","period":"d","value":"v","version":1}"#;
    let body = format!(
        r#"{{"extract":{extract},"headers":{{"a":"{}"}},"id":"s","url":"u"}}"#,
        "x".repeat(length as usize)
    );
    let entry =
        |object: &str| format!(r#"{{"spill":{object},"time":4000000000,"type":"source","v":1}}"#);
    append_unchecked(&folder.join("ledger"), &folder.join("log.key"), body.as_bytes(), |object| {
        vec![entry(object); count]
    })
}

fn objects(folder: &Path, replace: fn(&Path) -> Result<()>) -> Result<()> {
    for group in fs::read_dir(folder.join("ledger/objects"))? {
        fs::read_dir(group?.path())?.try_for_each(|file| replace(&file?.path()))?;
    }
    Ok(())
}

fn bomb(path: &Path) -> Result<()> {
    Ok(zstd::stream::copy_encode(io::repeat(0).take(4096 * MIB), File::create(path)?, 1)?)
}

fn forecasts(folder: &Path) -> Result<()> {
    run(folder, r#"seal ledger --key ada.key --question q --answer {"mean":1,"sd":1} --no-stamp"#)?;
    let mut file: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.join("sealed.json"))?)?;
    file["submissions"] = vec![file["submissions"][0].clone(); 2_001].into();
    Ok(fs::write(folder.join("f"), file.to_string())?)
}

fn ots(folder: &Path, tree: &[u8]) -> Result<()> {
    Ok(fs::write(folder.join("f"), [OTS, &[0; 32], tree].concat())?)
}

fn workbook(folder: &Path, parts: u32, length: u64) -> Result<()> {
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(folder.join("f"))?));
    for part in 0..parts {
        zip.start_file(format!("xl/{part}.xml"), zip::write::SimpleFileOptions::default())?;
        io::copy(&mut io::repeat(b' ').take(length), &mut zip)?;
    }
    Ok(zip.finish()?.flush()?)
}

/// An archive whose files each have a name, a head, and a byte that fills them to a length.
fn packed(folder: &Path, files: &[(&str, &str, &str, u64)]) -> Result<()> {
    let mut zip = zip::ZipWriter::new(BufWriter::new(File::create(folder.join("f"))?));
    for (name, head, fill, length) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())?;
        zip.write_all(head.as_bytes())?;
        io::copy(&mut io::repeat(fill.bytes().next().unwrap_or(0)).take(*length), &mut zip)?;
    }
    Ok(zip.finish()?.flush()?)
}

fn entities(folder: &Path) -> Result<()> {
    let entity = |n: u32| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10));
    let entities: String = (1..=12).map(entity).collect();
    let body = format!("<!DOCTYPE a [<!ENTITY e0 '1'>{entities}]><obs d='p'><v>&e12;</v></obs>");
    Ok(fs::write(folder.join("f"), body)?)
}

/// A source whose query selects from the endless table `n`.
fn query(folder: &Path, columns: &str, rest: &str) -> Result<()> {
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    let sql = format!("{endless} SELECT {columns} FROM n {rest}");
    let extract = format!("{{ version = 2, format = 'csv', query = \"{sql}\" }}");
    let source = format!("[[source]]\nid = 's'\nurl = 'http://a.invalid'\nextract = {extract}");
    Ok(fs::write(folder.join("f"), source)?)
}

fn hub(folder: &Path) -> Result<()> {
    let model = folder.join("hub/model-output/model");
    fs::create_dir_all(&model)?;
    (0..=100_000).try_for_each(|number| sized(&model.join(format!("{number}.csv")), 0))
}
