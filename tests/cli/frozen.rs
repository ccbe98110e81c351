//! What the tests of each frozen format share.

use std::{fs, path::Path, process::Output};

use serde_json::Value;

use crate::support::{BINARY, Scratch, repository};

/// `fields.txt` has a command, and under it each field of its JSON with that field's type.
#[test]
fn no_json_field_is_removed_or_retyped() {
    fn fields(value: &Value, path: &str, found: &mut Vec<String>) {
        let kind = match value {
            Value::Object(members) => {
                return members
                    .iter()
                    .for_each(|(name, value)| fields(value, &format!("{path}.{name}"), found));
            }
            Value::Array(items) => {
                return items.iter().for_each(|item| fields(item, &format!("{path}[]"), found));
            }
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
        };
        found.push(format!("{path}:{kind}"));
    }
    let scratches = [1, 2].map(frozen);
    let texts = scratches.each_ref().map(|scratch| scratch.read("fields.txt"));
    let blocks = texts
        .iter()
        .zip(&scratches)
        .flat_map(|(text, it)| text.split("\n\n").map(move |block| (block, it)));
    for (block, scratch) in blocks {
        let (command, wanted) = block.split_once('\n').unwrap();
        let (output, mut found) = (in_kept(scratch, command), Vec::new());
        fields(&serde_json::from_slice(&output.stdout).expect(command), "", &mut found);
        for field in wanted.split_whitespace() {
            assert!(found.iter().any(|known| known == field), "{command} lacks {field}");
        }
    }
}

/// A copy of the files of one format version.
pub fn frozen(version: u8) -> Scratch {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for path in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
            let to = to.join(path.file_name().unwrap());
            if path.is_dir() { copy(&path, &to) } else { _ = fs::copy(&path, to).unwrap() }
        }
    }
    let scratch = Scratch::new();
    copy(&repository(&format!("tests/format-v{version}")), &scratch.path(""));
    scratch
}

/// Runs a command in the folder `kept`, at the time when that was frozen.
fn in_kept(scratch: &Scratch, args: &str) -> Output {
    let mut command = scratch.program(BINARY);
    command.current_dir(scratch.path("kept")).env("FORESEAL_CLOCK", "clock");
    command.args(args.split(' ')).output().unwrap()
}

#[track_caller]
pub fn kept(scratch: &Scratch, status: i32, args: &str) -> String {
    let output = in_kept(scratch, args);
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{args}\n{text}");
    text
}
