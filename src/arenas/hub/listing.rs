//! Which of a hub's files an audit reads, and which it does not.

use std::{collections::BTreeMap, path::Path};

use super::{
    config::{self, ADMIN, TARGET_DATA, TASKS},
    published, submission,
    truth::files::{self as truth, AUXILIARY},
};
use crate::{
    arenas::{Tree, history::History, table, tree::Listing},
    evidence::{Code, Finding},
    input::json::{self, Value},
    model::text::count,
    store::{Files, Folder, ReadError, object::MAX_OBJECT},
};

/// Deeper than any partitioned table.
const DEPTH: usize = 8;
/// Files that hold no forecast and no truth.
const PROSE_AND_CODE: [&str; 12] =
    ["md", "rmd", "qmd", "r", "py", "sh", "ipynb", "yml", "yaml", "png", "pdf", "html"];

pub(crate) fn is_hub(path: &Path) -> bool {
    path.join(TASKS).is_file() || path.join(config::output_folder(&Value::Null)).is_dir()
}

pub(crate) fn files(folder: &Folder) -> Result<Listing, ReadError> {
    // A damaged `admin.json` is reported when the hub is read.
    let admin = folder.read(ADMIN, MAX_OBJECT)?.and_then(|bytes| json::parse_saved(&bytes).ok());
    let output = config::output_folder(&admin.unwrap_or(Value::Null));
    let mut listing = Listing::default();
    for path in folder.walk(&output, DEPTH)? {
        let is_read = submission::slot(&path, &output).is_some();
        listing.add(path, is_read);
    }
    let archived =
        folder.walk(AUXILIARY, DEPTH)?.into_iter().filter(|path| truth::is_archived(path));
    let others = [folder.walk(truth::FOLDER, DEPTH)?, folder.walk(published::FOLDER, DEPTH)?];
    for path in others.into_iter().flatten().chain(archived) {
        let is_read = table::is_table(&path);
        listing.add(path, is_read);
    }
    let settings =
        [folder.walk("hub-config", 1)?, folder.walk(AUXILIARY, 1)?].into_iter().flatten();
    let named = [TASKS, ADMIN, TARGET_DATA, config::LOCATIONS];
    listing.read.extend(settings.filter(|path| named.contains(&path.as_str())));
    Ok(listing)
}

/// Names the files in a format that is not read, and those that the commit has and the folder lacks.
pub(super) fn unread(tree: &Tree, history: Option<&History>, output: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut prose = BTreeMap::<&str, Vec<&str>>::new();
    for path in &tree.unread {
        let ending =
            path.rsplit_once('.').map_or(String::new(), |(_, ending)| ending.to_lowercase());
        if PROSE_AND_CODE.contains(&ending.as_str()) || path.to_lowercase().contains("/readme") {
            prose.entry(path.split('/').next().unwrap_or_default()).or_default().push(path);
        } else if path.starts_with(output) {
            let why = "a forecast must be CSV, Parquet or Arrow, and in its model's folder";
            findings.push(Code::FileUnreadable.unproven(format!("{path}: {why}")));
        } else {
            findings
                .push(Code::FileUnread.note(format!("{path}: it is not CSV, Parquet or Arrow")));
        }
    }
    for paths in prose.into_values() {
        findings.push(
            Code::FileUnread.note(format!("text or code, and no table: {}", paths.join(", "))),
        );
    }
    let mut absent = BTreeMap::<&str, Vec<&str>>::new();
    for path in history.iter().flat_map(|history| tree.lacking(history)) {
        if truth::is_truth(path) || submission::slot(path, output).is_some() {
            absent
                .entry(path.rsplit_once('/').map_or("", |(folder, _)| folder))
                .or_default()
                .push(path);
        }
    }
    for (folder, paths) in absent {
        let names: Vec<&str> = paths.iter().map(|path| &path[folder.len() + 1..]).collect();
        findings.push(Code::FileUnreadable.unproven(format!(
            "{folder}: the commit has {} that the folder lacks: {}",
            count(names.len(), "file"),
            names.join(", ")
        )));
    }
    findings
}
