//! Starting a season, and keeping its entrants.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::Deserialize;

use crate::{
    input::toml,
    model::{Id, Number},
    record::{Close, Entrant, Gate, KeyChange, Panel, Rules, Season},
    score::baseline::Baseline,
    seal::timelock::Chain,
    season::scoring::{self, PENALTY, SKIP},
    writer::{Ledger, Progress, WriteError},
};

/// A season file. Whatever it leaves out comes from its kind.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeasonFile {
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
    teams: BTreeMap<Id, Vec<Id>>,
    #[serde(default)]
    test_accounts: Vec<Id>,
    retire_after_days: Option<u32>,
    #[serde(default)]
    annul_reasons: Vec<Id>,
    gate: Option<GateFile>,
    panel: Option<Panel>,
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
    let rules =
        file.rules().map_err(|why| WriteError::Invalid(format!("{}: {why}", path.display())))?;
    let head = &ledger.state().head;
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

pub(crate) fn register(ledger: &mut Ledger, entrant: Entrant) -> Result<Progress, WriteError> {
    if ledger.state().head.entrants.get(&entrant.id).is_some_and(|known| known.entrant == entrant) {
        return Ok(Progress::default());
    }
    let told = format!(
        "registered {}{}",
        entrant.id,
        if entrant.house { " as a house entrant" } else { "" }
    );
    ledger.append(entrant).map(|()| Progress::did(told))
}

/// Gives an entrant a new key or, with none, revokes the one in force.
pub(crate) fn change_key(ledger: &mut Ledger, change: KeyChange) -> Result<Progress, WriteError> {
    if ledger
        .state()
        .head
        .entrants
        .get(&change.entrant)
        .is_some_and(|known| known.key == change.key)
    {
        return Ok(Progress::default());
    }
    let told = format!(
        "{} the key of {}",
        if change.key.is_some() { "replaced" } else { "revoked" },
        change.entrant
    );
    ledger.append(change).map(|()| Progress::did(told))
}

impl SeasonFile {
    fn rules(self) -> Result<Rules, String> {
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
        let price = |given: Option<f64>, default| {
            Number::new(given.unwrap_or(default))
                .filter(|p| (0.0..=1.0).contains(&p.get()))
                .ok_or("a price is from 0 to 1")
        };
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
            teams: self.teams,
            test_accounts: self.test_accounts,
            retire_after_days: self.retire_after_days,
            annul_reasons: self.annul_reasons,
            gate: gate.transpose()?,
            panel: self.panel,
        };
        scoring::unknown_rule(&rules).map_or(Ok(rules), Err)
    }
}
