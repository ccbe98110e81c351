//! The site of a large season: how long it takes, how large a page is, and what one more question uploads.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    ledger::Rehearsal,
    measure::{Cost, Target, line, row, run, verdict},
};

const AUDIT: &str = "ledger --policy policy.toml --as-of 2027-01-01T00:00:00Z";
const TURNS: usize = 3;

pub fn site() -> Result<()> {
    let whole = Rehearsal::of("open", 250_000)?;
    let copy = whole.copy()?;
    let folder = copy.path();
    let (mut audits, mut sites) = (Vec::new(), Vec::new());
    for turn in 0..TURNS {
        audits.push(run(folder, &format!("verify {AUDIT}"))?.cost);
        sites.push(run(folder, &format!("site {AUDIT} -o site-{turn}"))?.cost);
    }
    let name = "site, 10,000 questions and 25 entrants";
    row(name, Cost::median(sites), Cost::median(audits), Target::AtMost(2.0));

    let site = folder.join("site-0");
    let pages = listed(&site)?.into_keys().filter(|path| path.ends_with(".html"));
    let sizes = pages.map(|path| Ok(site.join(path).metadata()?.len()));
    let largest = sizes.collect::<Result<Vec<u64>>>()?.into_iter().max().unwrap_or(0);
    let wanted = verdict("at most 1 MB", largest <= 1_000_000);
    line(["  its largest page", &format!("{} kB", largest / 1_000), "", ""], &wanted);
    one_more_question(&whole, folder)
}

/// Publishes the ledger as it was before its last answer, and then all of it.
fn one_more_question(whole: &Rehearsal, folder: &Path) -> Result<()> {
    let size = whole.season.size();
    let is_answer = |index: &u64| {
        let shown = run(folder, &format!("show ledger {index} --json"));
        shown.is_ok_and(|shown| shown.output.contains(r#""type": "resolution""#))
    };
    let last = (0..size).rev().find(is_answer).context("the season has no answer")?;
    let publish = "publish ledger public --site --policy policy.toml --json";
    whole.season.rewind(&folder.join("ledger"), last)?;
    run(folder, publish)?;
    let before = listed(&folder.join("public"))?;
    whole.season.rewind(&folder.join("ledger"), size)?;
    let told: Value = serde_json::from_str(&run(folder, publish)?.output)?;
    let after = listed(&folder.join("public"))?;
    let changed = after.iter().filter(|(path, hash)| before.get(*path) != Some(hash)).count();
    let written = &told["site"]["written"];
    let figures = [format!("{written} of {}", after.len()), format!("{changed} changed")];
    let wanted = verdict("only those", *written == changed);
    line(["  files uploaded for one more answer", &figures[0], &figures[1], ""], &wanted);
    Ok(())
}

/// Each file of a site, with its hash.
fn listed(site: &Path) -> Result<BTreeMap<String, String>> {
    Ok(serde_json::from_slice(&fs::read(site.join("site-files.json"))?)?)
}
