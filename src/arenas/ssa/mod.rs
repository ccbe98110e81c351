//! A checkout of the Social Simulation Arena. `specs/ssa.md` says what is read, and how.

mod audit;
mod authors;
pub(crate) mod definition;
mod edits;
pub(crate) mod forecast;
pub(crate) mod python;
pub(crate) mod receipt;
mod round;
mod scores;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::audit::audit;
use super::{FileError, Tree};
use crate::{
    board::{Field, Name, Team},
    input::json::Value,
    model::{Hash, Time},
    store::{Folder, ReadError},
};

pub(crate) const QUESTIONS: &str = "questions/season0.json";
pub(crate) const DATA: &str = "site/data.json";
pub(crate) const RESOLVED: &str = "resolutions/resolved.json";
/// Stamped, but neither scored nor pooled.
pub(crate) const TEST_ACCOUNTS: [&str; 2] = ["test-jay", "just4test"];
pub(crate) const CROWD: &str = "crowd";

/// The hashes that the arena took of a round's files after its lock.
pub(crate) struct Manifest {
    pub(crate) built: Time,
    pub(crate) lock: Option<Time>,
    pub(crate) lock_file: Option<Hash>,
    pub(crate) forecasts: BTreeMap<String, Hash>,
}

pub(super) fn files(folder: &Folder) -> Result<Vec<String>, ReadError> {
    let flat =
        ["registry", "entrants", "locks", "stamps", "resolutions", "site"].map(|name| (name, 1));
    let nested = ["questions", "forecasts", "reveal-receipts", "sealed"].map(|name| (name, 2));
    let mut paths = Vec::new();
    for (name, depth) in flat.into_iter().chain(nested) {
        paths.extend(folder.walk(name, depth)?);
    }
    paths.retain(|path| {
        (path.ends_with(".json") || path.ends_with(".json.ots"))
            && !path.starts_with("questions/candidates/")
    });
    Ok(paths)
}

impl Manifest {
    pub(crate) fn path(round: &str) -> String {
        format!("stamps/{round}.json")
    }

    pub(crate) fn read(tree: &Tree, round: &str) -> Result<Option<Self>, FileError> {
        let path = Self::path(round);
        let parse =
            |value: Value| Self::parse(&value, round).map_err(|cause| FileError::new(&path, cause));
        tree.json(&path)?.map(parse).transpose()
    }

    pub(crate) fn parse(value: &Value, round: &str) -> Result<Self, &'static str> {
        if value.get("round_id").as_str() != Some(round) {
            return Err("it is the manifest of another round");
        }
        let hash = |value: &Value| value.as_str()?.parse().ok();
        let listed = value.get("forecasts").as_object().ok_or("it lists no forecasts")?;
        let forecasts = listed.iter().map(|(name, value)| Some((name.clone(), hash(value)?)));
        let lock_file = value.get("lock_snapshot_sha256");
        if !lock_file.is_null() && hash(lock_file).is_none() {
            return Err("lock_snapshot_sha256 is not a hash");
        }
        Ok(Self {
            built: time(value.get("built_at")).ok_or("built_at is not a time")?,
            lock: time(value.get("lock_at")),
            lock_file: hash(lock_file),
            forecasts: forecasts
                .collect::<Option<_>>()
                .ok_or("a forecast's hash is not 64 hex digits")?,
        })
    }
}

/// Season 0's teams and roster, which the arena keeps in its code and in no data file.
pub(crate) fn field() -> Field {
    let team = |name: &str, members: &[&str], by_priority| Team {
        name: name.into(),
        members: members.iter().map(|member| Name::from(*member)).collect(),
        by_priority,
    };
    let vac = [
        "vac-public-opinion",
        "vac-sentiment-expectations",
        "vac-population-profiles",
        "vac-collective-attention",
    ];
    let anonymous = ["anon-a1", "anon-a2", "anon-a3", "anon-a4", "anon-a5", "anon-a6"];
    let models = ["claude-sonnet", "deepseek-pro", "gemini-pro", "glm", "gpt-5.6-luna", "grok"];
    let others = "apodex-futureflow h2oai-superagent h2oai-marina vac-combined worldvac-base yulan-onesim \
                  zhengzheng-agent persistence trend ewma climatology crowd";
    let mut roster: BTreeSet<Name> = others.split_whitespace().map(Name::from).collect();
    roster.extend(
        models
            .iter()
            .flat_map(|model| ["web", "web-superfc"].map(|tail| format!("{model}-{tail}").into())),
    );
    Field {
        teams: vec![
            team("vac-combined", &vac, false),
            team("anonymous-combined", &anonymous, true),
        ],
        roster: Some(roster),
        excluded: TEST_ACCOUNTS.into_iter().chain(["ssa-testing-team"]).map(Name::from).collect(),
    }
}

/// Whether a round with this lock is in Season 0, by the registry if it says.
pub(crate) fn in_season(registry: &Value, round: &str, lock: Time) -> bool {
    let since = time(registry.get("since")).unwrap_or(Time::from_unix(1_790_726_400));
    let until = time(registry.get("until")).unwrap_or(Time::from_unix(1_794_751_200));
    let dispositions = registry.get("dispositions");
    let listed = dispositions
        .as_array()
        .into_iter()
        .flatten()
        .find(|each| each.get("round_id").as_str() == Some(round));
    let status = listed.unwrap_or(dispositions.get(round)).get("status").as_str();
    (since..=until).contains(&lock) && !matches!(status, Some("cancelled" | "withdrawn"))
}

/// The entries of a file's `rounds` list, by id.
pub(crate) fn rounds(file: &Value) -> BTreeMap<&str, &Value> {
    let rounds = file.get("rounds").as_array().into_iter().flatten();
    rounds.filter_map(|round| Some((round.get("round_id").as_str()?, round))).collect()
}

pub(crate) fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

/// The names of the `.json` files in a folder.
pub(crate) fn stems<'a>(tree: &'a Tree, folder: &'a str) -> impl Iterator<Item = &'a str> {
    tree.paths(folder).filter_map(move |path| path.strip_prefix(folder)?.strip_suffix(".json"))
}
