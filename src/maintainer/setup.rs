//! Starting and closing a season.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::Deserialize;

use crate::{
    input::toml::{self, Day},
    model::{Id, Number, Time, text::excerpt},
    record::{Close, Gate, Panel, Pick, Rules, Season, Threshold},
    score::baseline::Baseline,
    seal::timelock::Chain,
    season::{
        MAX_WAIT_DAYS,
        scoring::{self, PENALTY, SKIP},
    },
    writer::{Ledger, Progress, WriteError},
};

/// A season file. Whatever it leaves out comes from its kind.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SeasonFile {
    id: Id,
    title: Option<String>,
    #[serde(default)]
    kind: Kind,
    sealed: Option<bool>,
    drand: Option<Chain>,
    lead_hours: Option<u32>,
    window_hours: Option<u32>,
    precision: Option<u8>,
    #[serde(default)]
    losses: BTreeMap<String, String>,
    board: Option<String>,
    derived: Option<Vec<String>>,
    missing: Option<String>,
    roster: Option<Vec<Id>>,
    #[serde(default)]
    latecomers: bool,
    #[serde(default)]
    teams: BTreeMap<Id, TeamFile>,
    #[serde(default)]
    test_accounts: Vec<Id>,
    retire_after_days: Option<u32>,
    #[serde(default)]
    annul_reasons: Vec<Id>,
    gate: Option<GateFile>,
    panel: Option<Panel>,
    pick: Option<PickFile>,
    history_at_lock: Option<bool>,
    notes: Option<bool>,
    wait_days: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a team is a list of ids, or { merge = [...] }")]
enum TeamFile {
    ByPriority(Vec<Id>),
    Merged { merge: Vec<Id> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PickFile {
    source: Id,
    top: u32,
    /// Times of day in UTC.
    locks: Vec<::toml::Value>,
    open_hours: Option<u32>,
    until: Option<Day>,
    yes_from: Option<f64>,
    no_up_to: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// Numbers, profiles and rankings that a source releases on a schedule
    #[default]
    Scheduled,
    /// Prediction markets
    Market,
    /// Past events in disguise, with a committed answer key
    Retrospective,
    /// Questions that a panel resolves
    Judged,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct GateFile {
    min_price: Option<f64>,
    max_price: Option<f64>,
    min_days: Option<u32>,
    max_days: Option<u32>,
    excluded_categories: Vec<String>,
}

/// Starts the season in a file. If it runs already under other rules, `reason` amends them.
pub(crate) fn start_season(
    ledger: &mut Ledger,
    path: &Path,
    reason: Option<String>,
) -> Result<Progress, WriteError> {
    let file: SeasonFile = toml::read(path)?;
    let (id, title) = (file.id.clone(), file.title.clone().unwrap_or_else(|| file.id.to_string()));
    let head = &ledger.state().head;
    let in_force = head.seasons.get(&id).and_then(|season| head.rules.get(&season.rules));
    let rules = file
        .rules(in_force.map(Arc::as_ref))
        .map_err(|why| WriteError::Invalid(format!("{}: {why}", path.display())))?;
    let told = match head.seasons.get(&id) {
        None => format!("started the season {id}"),
        Some(season)
            if season.title == title
                && head.rules.get(&season.rules).is_some_and(|known| **known == rules) =>
        {
            return Ok(Progress::default());
        }
        Some(_) if reason.is_some() => format!("amended the rules of {id} for later questions"),
        Some(_) => {
            return Err(WriteError::Invalid(format!(
                "{id} runs under other rules; give --reason to amend them for later questions"
            )));
        }
    };
    ledger.append(Season { id, title, rules: Arc::new(rules), reason })?;
    Ok(Progress::did(told))
}

pub(crate) fn close_season(
    ledger: &mut Ledger,
    season: Option<Id>,
) -> Result<Progress, WriteError> {
    let seasons = &ledger.state().head.seasons;
    if !seasons.is_empty()
        && season.as_ref().map_or(seasons.values().all(|s| s.closed), |id| {
            seasons.get(id).is_some_and(|s| s.closed)
        })
    {
        return Ok(Progress::default());
    }
    let season = season_or_only(ledger, season)?;
    ledger.append(Close { season: season.clone() })?;
    Ok(Progress::did(format!("closed the season {season}")))
}

/// The named season, or else the only one that is running.
pub(crate) fn season_or_only(ledger: &Ledger, named: Option<Id>) -> Result<Id, WriteError> {
    let running: Vec<&Id> = ledger
        .state()
        .head
        .seasons
        .iter()
        .filter(|(_, season)| !season.closed)
        .map(|(id, _)| id)
        .collect();
    match (named, &running[..]) {
        (Some(id), _) => Ok(id),
        (None, [only]) => Ok((*only).clone()),
        (None, []) => Err(WriteError::Invalid(
            "no season is running; `foreseal season start` starts one".into(),
        )),
        (None, _) => Err(WriteError::Invalid("several seasons are running; name one".into())),
    }
}

impl SeasonFile {
    /// A season that has rules `in_force` keeps those that its file does not name.
    fn rules(self, in_force: Option<&Rules>) -> Result<Rules, String> {
        let baselines = Baseline::ALL.map(Baseline::name);
        let (board, binary, derived): (_, _, &[&str]) = match self.kind {
            Kind::Scheduled => ("pairwise-v1", "brier-v1", &[&baselines[..], &["crowd"]].concat()),
            Kind::Market => ("brier-v1", "brier-v1", &["crowd", "ensemble", "hybrid"]),
            Kind::Judged => ("brier-v1", "brier-v1", &["ensemble"]),
            Kind::Retrospective => {
                ("calibration-v1", "absolute-error-v1", &["frequency", "momentum"])
            }
        };
        let defaults = [
            ("number", "crps-v1"),
            ("profile", "energy-v1"),
            ("ranking", "rbo-v1"),
            ("binary", binary),
            ("date", "day-miss-v1"),
        ];
        let mut losses: BTreeMap<String, String> =
            defaults.into_iter().map(|(kind, rule)| (kind.into(), rule.into())).collect();
        for (kind, rule) in self.losses {
            *losses
                .get_mut(&kind)
                .ok_or(format!("[losses] names the unknown answer kind {kind}"))? = rule;
        }
        if self.kind == Kind::Judged && self.panel.is_none() {
            return Err("a judged season needs [panel] with its resolvers".into());
        }
        if self.pick.is_some() && self.kind != Kind::Market {
            return Err("[pick] is for a season with kind = \"market\"".into());
        }
        let is_merged = |(_, team): &(&Id, &TeamFile)| matches!(team, TeamFile::Merged { .. });
        let merged = self.teams.iter().filter(is_merged).map(|(id, _)| id.clone()).collect();
        let teams = self.teams.into_iter().map(|(id, team)| match team {
            TeamFile::ByPriority(members) | TeamFile::Merged { merge: members } => (id, members),
        });
        // A market can close long after its end.
        let usual_wait = (self.kind == Kind::Market).then_some(MAX_WAIT_DAYS as u32);
        let gate = self.gate.or((self.kind == Kind::Market).then(GateFile::default)).map(|gate| {
            let (min_days, max_days, excluded_categories) =
                (gate.min_days.unwrap_or(1), gate.max_days.unwrap_or(45), gate.excluded_categories);
            Ok::<_, &str>(Gate {
                min_price: price(gate.min_price, 0.05)?,
                max_price: price(gate.max_price, 0.95)?,
                min_days,
                max_days,
                excluded_categories,
            })
        });
        let rules = Rules {
            beacon: self.sealed.unwrap_or(true).then(|| self.drand.unwrap_or_default()),
            lead_hours: self.lead_hours.unwrap_or(48),
            window_hours: self.window_hours.unwrap_or(24),
            precision: self.precision.unwrap_or(6),
            losses,
            board: self.board.unwrap_or(board.into()),
            derived: self
                .derived
                .unwrap_or_else(|| derived.iter().map(|name| (*name).into()).collect()),
            penalty: PENALTY.into(),
            missing: self.missing.unwrap_or(SKIP.into()),
            roster: self.roster,
            teams: teams.collect(),
            test_accounts: self.test_accounts,
            retire_after_days: self.retire_after_days,
            annul_reasons: self.annul_reasons,
            gate: gate.transpose()?,
            panel: self.panel,
            history_at_lock: self
                .history_at_lock
                .unwrap_or(in_force.is_none_or(|old| old.history_at_lock)),
            notes: self.notes.unwrap_or(in_force.is_none_or(|old| old.notes)),
            latecomers: self.latecomers,
            merged,
            wait_days: self.wait_days.or(in_force.map_or(usual_wait, |old| old.wait_days)),
            pick: self.pick.map(PickFile::rule).transpose()?,
        };
        scoring::unknown_rule(&rules).map_or(Ok(rules), Err)
    }
}

impl PickFile {
    fn rule(self) -> Result<Pick, String> {
        let seconds = |lock: &::toml::Value| {
            let text = lock.as_str().map_or_else(|| lock.to_string(), String::from);
            let time = format!("1970-01-01T{}Z", text.trim().trim_end_matches('Z')).parse::<Time>();
            let seconds = time.ok().and_then(|time| u32::try_from(time.unix()).ok());
            seconds.filter(|seconds| seconds % 60 == 0).ok_or_else(|| {
                format!(
                    "pick.locks has times of day in UTC, such as \"10:00\", and not {}",
                    excerpt(&text, 40)
                )
            })
        };
        let mut locks = self.locks.iter().map(seconds).collect::<Result<Vec<_>, _>>()?;
        locks.sort_unstable();
        Ok(Pick {
            source: self.source,
            top: self.top,
            locks,
            open_hours: self.open_hours.unwrap_or(2),
            until: self.until.map(|day| day.0),
            threshold: Threshold {
                yes_from: price(self.yes_from, 0.99)?,
                no_up_to: Some(price(self.no_up_to, 0.01)?),
            },
        })
    }
}

fn price(given: Option<f64>, default: f64) -> Result<Number, &'static str> {
    let price = Number::new(given.unwrap_or(default));
    price.filter(|price| (0.0..=1.0).contains(&price.get())).ok_or("a price is from 0 to 1")
}
