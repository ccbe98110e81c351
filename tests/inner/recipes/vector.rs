//! The files of one vector, held in memory until they are frozen.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};

use crate::{
    entrant::sealed_file::Reply,
    log::SignedCheckpoint,
    model::{Bytes, Hash, Time},
    record::Receipt,
    store::{Folder, object},
};

/// Some weeks after the last step of any scenario.
const CLOCK: &str = "2026-03-01T00:00:00Z";
const HISTORY: &str = "history.fi";
const PROOF: &str = "proof.json";

pub(super) struct Vector {
    files: BTreeMap<String, Vec<u8>>,
    policy: toml::Table,
    /// The members of `expected.json` that are inputs.
    inputs: Value,
}

impl Vector {
    /// An audit of a copy of `folder`, under the default policy.
    pub(super) fn verifying(target: &str, folder: &Path) -> Self {
        let mut vector = Self::empty(target);
        for path in Folder::open(folder).unwrap().walk("", 6).unwrap() {
            if path != ".gitattributes" {
                let bytes = fs::read(folder.join(&path)).unwrap();
                vector.files.insert(format!("{target}/{path}"), bytes);
            }
        }
        vector
    }

    /// An audit of a target whose files are still to be added.
    pub(super) fn empty(target: &str) -> Self {
        let inputs = json!({ "command": "verify", "target": target, "clock": CLOCK });
        Self { files: BTreeMap::new(), policy: toml::Table::new(), inputs }
    }

    /// Replaces the target by a proof file of one kind, and keeps the policy.
    pub(super) fn into_proof(mut self, kind: &str, evidence: Value) -> Self {
        self.files.retain(|path, _| ["headers.csv", "authority.pem"].contains(&path.as_str()));
        let file = json!({ "format": "foreseal-proof-v1", "proof": { kind: evidence } });
        self.input("command", "check").input("target", PROOF).file(PROOF, format!("{file:#}\n"))
    }

    pub(super) fn into_track_record(self) -> Self {
        let carried = |(path, bytes): (&String, &Vec<u8>)| {
            Some((path.strip_prefix("ledger/")?.to_owned(), json!(Bytes(bytes.clone()))))
        };
        let files = self.files.iter().filter_map(carried).collect();
        self.into_proof("track-record", files)
    }

    pub(super) fn evidence(&self) -> Value {
        let mut file: Value = serde_json::from_slice(&self.files[PROOF]).unwrap();
        file["proof"].as_object_mut().unwrap().values_mut().next().unwrap().take()
    }

    /// Changes the evidence in the proof file, whatever its kind.
    pub(super) fn forge(self, change: impl FnOnce(&mut Value)) -> Self {
        self.edit(PROOF, |bytes| {
            let mut file: Value = serde_json::from_slice(bytes).unwrap();
            change(file["proof"].as_object_mut().unwrap().values_mut().next().unwrap());
            *bytes = format!("{file:#}\n").into();
        })
    }

    /// Adds a commit to the history from which the target is checked out.
    pub(super) fn commit(mut self, time: &str, files: &[(&str, &[u8])]) -> Self {
        let stream = self.files.entry(HISTORY.into()).or_default();
        let time = time.parse::<Time>().unwrap().unix();
        stream.extend(
            format!(
                "commit refs/heads/main\ncommitter x <x@example.invalid> {time} +0000\ndata 0\n"
            )
            .bytes(),
        );
        for (path, bytes) in files {
            stream.extend(format!("M 644 inline {path}\ndata {}\n", bytes.len()).bytes());
            stream.extend(bytes.iter().chain(b"\n"));
        }
        self.input("history", HISTORY)
    }

    /// Has the newest commit remove a file too.
    pub(super) fn removing(self, path: &str) -> Self {
        self.edit(HISTORY, |stream| stream.extend(format!("D {path}\n").bytes()))
    }

    pub(super) fn input(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.inputs[name] = value.into();
        self
    }

    pub(super) fn audited_at(self, time: &str) -> Self {
        self.input("clock", time.parse::<Time>().unwrap().to_string())
    }

    pub(super) fn holding(self, checkpoint: &SignedCheckpoint) -> Self {
        self.input("held", "held.checkpoint").file("held.checkpoint", checkpoint.to_string())
    }

    pub(super) fn with_receipt(self, receipt: Receipt) -> Self {
        let reply = json!(Reply { receipts: vec![receipt], ..Reply::default() });
        self.input("receipts", "receipts.json").file("receipts.json", format!("{reply:#}\n"))
    }

    pub(super) fn with_withheld(self, body: &str) -> Self {
        self.input("withheld", "withheld.csv").file("withheld.csv", body)
    }

    /// Sets the keys and tables in this TOML, in place of any that the policy has.
    pub(super) fn policy(mut self, text: &str) -> Self {
        self.policy.extend(text.parse::<toml::Table>().unwrap());
        self
    }

    /// Takes one trust root out of the policy.
    pub(super) fn without(mut self, root: &str) -> Self {
        self.policy.remove(root).unwrap();
        if root == "bitcoin" {
            self.files.remove("headers.csv");
        }
        self
    }

    pub(super) fn file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    /// Changes the one file whose path starts with `prefix`.
    pub(super) fn edit(mut self, prefix: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        let path = self.only(prefix);
        change(self.files.get_mut(&path).unwrap());
        self
    }

    /// Replaces the first `old` in a file, which need not be text.
    pub(super) fn replace(self, prefix: &str, old: &str, new: &str) -> Self {
        self.edit(prefix, |bytes| {
            let start = memchr::memmem::find(bytes, old.as_bytes()).unwrap();
            bytes.splice(start..start + old.len(), new.bytes());
        })
    }

    pub(super) fn cut_short(self, prefix: &str) -> Self {
        self.edit(prefix, |bytes| bytes.truncate(bytes.len() - 9))
    }

    pub(super) fn remove(mut self, prefix: &str) -> Self {
        self.files.remove(&self.only(prefix));
        self
    }

    pub(super) fn write(&self, folder: &Path, about: &str) {
        let mut expected = self.inputs.clone();
        expected["about"] = about.into();
        let write = |path: &str, bytes: &[u8]| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        };
        self.files.iter().for_each(|(path, bytes)| write(path, bytes));
        write("policy.toml", self.policy.to_string().as_bytes());
        write("expected.json", format!("{expected:#}\n").as_bytes());
    }

    fn only(&self, prefix: &str) -> String {
        let paths: Vec<_> = self.files.keys().filter(|path| path.starts_with(prefix)).collect();
        assert_eq!(paths.len(), 1, "{prefix} in {:?}", self.files.keys());
        paths[0].clone()
    }
}

/// Where a vector's ledger keeps the object with this content.
pub(super) fn object_path(content: &str) -> String {
    format!("ledger/{}", object::path(&Hash::of(content.as_bytes())))
}
