//! The conformance vectors, run as `tests/vectors/README.md` says.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Output,
};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{BINARY, Scratch, repository};

/// The members of `expected.json`, in the order in which they are written.
const INPUTS: [&str; 12] = [
    "about", "command", "target", "clock", "season", "held", "held_at", "receipts", "withheld",
    "quick", "history", "shallow",
];
const RESULTS: [&str; 4] = ["verdict", "grades", "findings", "notes"];

#[test]
fn every_vector_gives_its_expected_result() {
    compare_all(|vector| vector["history"].is_null());
}

#[test]
#[ignore = "needs git"]
fn every_vector_with_a_history_gives_its_expected_result() {
    compare_all(|vector| !vector["history"].is_null());
}

fn compare_all(is_chosen: fn(&Value) -> bool) {
    let bless = std::env::var_os("FORESEAL_BLESS").is_some_and(|value| value == "1");
    let mismatches: Vec<String> = folders()
        .par_iter()
        .filter(|folder| is_chosen(&expected(folder)))
        .filter_map(|folder| {
            let why = compare(folder, bless).err()?;
            Some(format!("{}:\n{why}", folder.file_name()?.display()))
        })
        .collect();
    assert!(
        mismatches.is_empty(),
        "{}\n{} vectors differ. If the verifier is right, run this with FORESEAL_BLESS=1.",
        mismatches.join("\n"),
        mismatches.len()
    );
}

#[test]
fn nine_codes_in_ten_have_a_vector() {
    let mut shown = BTreeSet::new();
    for expected in folders().iter().map(|folder| expected(folder)) {
        let lines = list(&expected["findings"]).iter().chain(list(&expected["notes"]));
        shown.extend(lines.map(|line| text(&line["code"]).to_owned()));
    }
    let spec = fs::read_to_string(repository("specs/findings.md")).unwrap();
    let table = spec.split("## Codes").nth(1).unwrap();
    let codes: Vec<&str> =
        table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let absent: Vec<&str> = codes.iter().copied().filter(|code| !shown.contains(*code)).collect();
    println!("{} of {} codes have no vector: {absent:?}", absent.len(), codes.len());
    assert!(!codes.is_empty() && absent.len() * 10 <= codes.len());
}

fn folders() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository("tests/vectors")).unwrap();
    let mut folders: Vec<PathBuf> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

fn expected(folder: &Path) -> Value {
    let bytes = fs::read(folder.join("expected.json")).unwrap();
    serde_json::from_slice(&bytes).unwrap_or_else(|error| panic!("{}: {error}", folder.display()))
}

/// Says how the binary's result differs from the expected one. With `bless`, adopts it instead.
fn compare(folder: &Path, bless: bool) -> Result<(), String> {
    let expected = expected(folder);
    let known =
        |name: &&String| INPUTS.contains(&name.as_str()) || RESULTS.contains(&name.as_str());
    if let Some(name) = expected.as_object().unwrap().keys().find(|name| !known(name)) {
        return Err(format!("  expected.json has the unknown member {name}\n"));
    }
    let actual = run(folder, &expected)?;
    let differences: String =
        RESULTS.iter().map(|name| difference(name, &expected[name], &actual[name])).collect();
    if bless {
        fs::write(folder.join("expected.json"), render(&expected, &actual)).unwrap();
    } else if !differences.is_empty() {
        return Err(differences);
    }
    Ok(())
}

/// All that the binary says of a vector.
pub fn report(folder: &Path) -> Value {
    serde_json::from_slice(&output(folder, &expected(folder)).stdout).unwrap()
}

fn output(folder: &Path, vector: &Value) -> Output {
    let scratch = Scratch::new();
    scratch.write("clock", text(&vector["clock"]));
    let mut command = scratch.program(BINARY);
    command.current_dir(folder).env("FORESEAL_CLOCK", scratch.path("clock"));
    // A node of the developer's own would be one more source of headers.
    command.env_remove("FORESEAL_NODE");
    let target = match vector["history"].as_str() {
        Some(stream) => check_out(&scratch, &folder.join(stream), vector["shallow"] == true),
        None => text(&vector["target"]).into(),
    };
    command.arg(text(&vector["command"])).arg(target);
    command.args(["--policy", "policy.toml", "--json"]);
    if vector["command"] == "verify" {
        command.arg("--evidence").arg(scratch.path("conflict.json"));
    }
    for (member, flag) in [
        ("season", "--season"),
        ("held", "--since"),
        ("held_at", "--held-at"),
        ("receipts", "--receipt"),
        ("withheld", "--withheld"),
    ] {
        if let Some(value) = vector[member].as_str() {
            command.args([flag, value]);
        }
    }
    if vector["quick"] == true {
        command.arg("--quick");
    }
    command.output().unwrap()
}

/// Clones the repository that a `git fast-import` stream describes.
fn check_out(scratch: &Scratch, stream: &Path, is_shallow: bool) -> PathBuf {
    let git = |line: &str| {
        let mut git = scratch.program("git");
        git.args(line.split(' ')).stdin(fs::File::open(stream).unwrap());
        assert!(git.env("GIT_CONFIG_GLOBAL", "/dev/null").status().unwrap().success(), "{line}");
    };
    git("init -q --bare -b main origin");
    git("-C origin fast-import --quiet");
    git(if is_shallow {
        "clone -q --no-local --depth=1 origin arena"
    } else {
        "clone -q origin arena"
    });
    scratch.path("arena")
}

fn run(folder: &Path, vector: &Value) -> Result<Value, String> {
    let output = output(folder, vector);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match (output.status.code(), report["verdict"].as_str()) {
        (Some(0), Some("verified")) | (Some(1), Some("failed")) | (Some(3), Some("incomplete")) => {
            Ok(result(&report))
        }
        (Some(2), None) => Ok(json!({ "verdict": "unreadable" })),
        _ => Err(format!("  {}: {}\n", output.status, String::from_utf8_lossy(&output.stderr))),
    }
}

/// The part of a report that every verifier must agree on.
fn result(report: &Value) -> Value {
    let claims = report["claims"].as_object().unwrap();
    let grades: Value = claims.iter().map(|(name, claim)| (name, claim["grade"].clone())).collect();
    json!({
        "verdict": report["verdict"],
        "grades": grades,
        "findings": distinct(&report["findings"]),
        "notes": distinct(&report["notes"]),
    })
}

fn distinct(lines: &Value) -> Value {
    let sorted: BTreeSet<_> = list(lines)
        .iter()
        .map(|line| (text(&line["code"]), line["grade"].as_str(), line["record"].as_u64()))
        .collect();
    let line = |(code, grade, record)| json!({ "code": code, "grade": grade, "record": record });
    sorted.into_iter().map(line).collect()
}

fn difference(name: &str, expected: &Value, actual: &Value) -> String {
    match (expected, actual) {
        _ if expected == actual => String::new(),
        (Value::Object(expected), Value::Object(actual)) if expected.keys().eq(actual.keys()) => {
            actual.iter().map(|(claim, grade)| difference(claim, &expected[claim], grade)).collect()
        }
        (Value::Array(expected), Value::Array(actual)) => {
            let lost = expected.iter().filter(|line| !actual.contains(line));
            let gained = actual.iter().filter(|line| !expected.contains(line));
            let lines = lost.map(|line| format!("    - {line}\n"));
            let lines = lines.chain(gained.map(|line| format!("    + {line}\n")));
            format!("  {name}:\n{}", lines.collect::<String>())
        }
        _ => format!("  {name}: expected {expected}, found {actual}\n"),
    }
}

/// Each grade and finding gets a line of its own, so that a blessing is easy to review.
fn render(inputs: &Value, results: &Value) -> String {
    let block = |lines: Vec<String>| format!("\n    {}\n  ", lines.join(",\n    "));
    let member = |(name, value): (&str, &Value)| match value {
        Value::Null => None,
        Value::Object(members) => {
            let lines = members.iter().map(|(name, value)| format!("\"{name}\": {value}"));
            Some(format!("  \"{name}\": {{{}}}", block(lines.collect())))
        }
        Value::Array(items) if !items.is_empty() => {
            Some(format!("  \"{name}\": [{}]", block(items.iter().map(Value::to_string).collect())))
        }
        _ => Some(format!("  \"{name}\": {value}")),
    };
    let inputs = INPUTS.map(|name| (name, &inputs[name]));
    let results = RESULTS.map(|name| (name, &results[name]));
    let members: Vec<String> = inputs.into_iter().chain(results).filter_map(member).collect();
    format!("{{\n{}\n}}\n", members.join(",\n"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
