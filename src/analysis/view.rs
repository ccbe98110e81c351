//! Which questions and names a board counts, and the auditor's "what if".

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    audit::{Report, SeasonInfo},
    board::{Board, Heat, Name, Pool, Score, Style, Tally, Team, TeamError, relative, resample},
    evidence::{Case, Entry, Role},
    model::{Grade, Time, time::DAY},
    score::Rule,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    pub(crate) scope: Scope,
    pub(crate) as_of: Option<Time>,
    /// Beside the season's own, and before them.
    pub(crate) teams: Vec<Team>,
    pub(crate) roster: Option<BTreeSet<Name>>,
    /// In place of the season's rule; 0 retires nobody.
    pub(crate) retire_after_days: Option<u32>,
    /// Only questions that have, for each of these tags, one of its values.
    pub(crate) tags: BTreeMap<String, BTreeSet<String>>,
    pub(crate) what_if: WhatIf,
    pub(crate) seed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Scope {
    /// The season's questions and roster
    #[default]
    #[value(alias = "s0")]
    Season,
    /// Every question and every active entrant
    #[value(alias = "all-history")]
    All,
    /// The roster, on the questions that all of it answered
    #[value(alias = "matched")]
    Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "What if")]
pub(crate) struct WhatIf {
    /// Count only forecasts that are proven to predate their answer
    #[arg(long)]
    pub(crate) only_timely: bool,
    /// Score against the newest revision instead of the first release
    #[arg(long)]
    pub(crate) revised: bool,
    /// Put back the questions that the operator annulled at its discretion
    #[arg(long)]
    pub(crate) restore_annulled: bool,
}

/// The questions of a view, in order, each with the scores that count.
pub(crate) struct Selection<'a> {
    pub(crate) cases: Vec<Cow<'a, Case>>,
    pub(crate) heats: Vec<Heat>,
    pub(crate) retired: BTreeSet<Name>,
    pub(crate) style: Style,
    /// For a hub, the one output type (its axis) and target (its event) that count.
    pub(crate) unit: Option<Pool>,
    teams: Vec<Team>,
}

impl Selection<'_> {
    /// The board of some of the questions, without intervals.
    pub(crate) fn board<'h>(&self, heats: impl IntoIterator<Item = &'h Heat> + Clone) -> Board {
        let mut board = Tally::of(self.style, heats.clone()).board();
        if self.unit.is_some() {
            relative::add_skill(&mut board, heats);
        }
        board
    }

    /// The entry behind a score, which for a team is a member's.
    pub(crate) fn entry<'c>(&self, case: &'c Case, score: &Score) -> Option<&'c Entry> {
        let teams = self.teams.iter().chain(&case.field.teams);
        let members = teams.filter(|team| team.name == score.entrant).flat_map(|t| &t.members);
        members.chain([&score.entrant]).filter_map(|name| case.entry(name)).find(|entry| {
            entry.loss.or(entry.published_loss).map(|loss| case.rounded(loss)) == Some(score.loss)
        })
    }
}

impl Report {
    /// The season that boards are about: the one asked for, or the newest.
    pub(crate) fn season(&self) -> Cow<'_, SeasonInfo> {
        self.seasons.last().map_or_else(Cow::default, Cow::Borrowed)
    }

    /// The board of a view, with the interval on each gap.
    pub(crate) fn board(&self, view: &View) -> Result<(Board, Selection<'_>), TeamError> {
        let selection = self.select(view)?;
        let mut board = selection.board(&selection.heats);
        resample::add_leads(&mut board, &selection.heats, view.seed);
        Ok((board, selection))
    }

    pub(crate) fn select(&self, view: &View) -> Result<Selection<'_>, TeamError> {
        let (season, as_of) = (self.season(), view.as_of.unwrap_or(Time::MAX));
        // Boards of different styles cannot be added up, so all history means all that is alike.
        let alike = |id: &str| {
            self.seasons.iter().any(|other| other.id == id && other.style == season.style)
        };
        let related = || {
            self.cases.iter().filter(|case| {
                case.season == season.id || (view.scope == Scope::All && alike(&case.season))
            })
        };
        let gone =
            season.retired.iter().filter(|(_, since)| since.is_none_or(|since| since <= as_of));
        let gone: Vec<Name> = gone.map(|(name, _)| name.clone()).collect();
        let field = |case: &Case| {
            let mut field = (*case.field).clone();
            field.teams.splice(0..0, view.teams.iter().cloned());
            field.roster = view.roster.clone().or(field.roster);
            field.excluded.extend(gone.iter().cloned());
            field
        };
        let days = view.retire_after_days.or(season.retire_after_days).filter(|days| *days > 0);
        let retired = days.map_or_else(BTreeSet::new, |days| silent(related(), as_of, days, field));
        let (mut cases, mut heats) = (Vec::new(), Vec::new());
        for case in related().filter(|case| case.in_season || view.scope != Scope::Season) {
            let untimely = view.what_if.only_timely && case.timely != Some(Grade::Proven);
            let tagged = view
                .tags
                .iter()
                .all(|(name, values)| case.tag(name).is_some_and(|value| values.contains(value)));
            if untimely || !tagged || case.counted_at().is_some_and(|time| time > as_of) {
                continue;
            }
            let case = view.what_if.apply(case);
            let mut heat =
                case.heat(&field(&case), view.scope != Scope::All || view.roster.is_some())?;
            heat.scores.retain(|score| !retired.contains(&score.entrant));
            if !heat.scores.is_empty() {
                cases.push(case);
                heats.push(heat);
            }
        }
        let (mut style, mut unit) = (season.style, None);
        if let Style::Hub(_) = style {
            // Losses on different targets or outputs have different units, and are never averaged.
            let mut sizes = BTreeMap::<&Pool, usize>::new();
            for heat in &heats {
                *sizes.entry(&heat.weight.pool).or_default() += heat.scores.len();
            }
            unit = sizes.into_iter().max_by_key(|(_, size)| *size).map(|(pool, _)| pool.clone());
            let all = cases.into_iter().zip(heats);
            (cases, heats) = all.filter(|(_, h)| Some(&h.weight.pool) == unit.as_ref()).unzip();
            if let Some(Rule::Hub(output)) = cases.first().and_then(|case| case.rule) {
                style = Style::Hub(output);
            }
        }
        if view.scope == Scope::Common {
            let names: BTreeSet<&Name> =
                heats.iter().flat_map(|heat| &heat.scores).map(|score| &score.entrant).collect();
            let everybody = names.len();
            (cases, heats) = cases
                .into_iter()
                .zip(heats)
                .filter(|(_, heat)| heat.scores.len() == everybody)
                .unzip();
        }
        Ok(Selection { cases, heats, retired, style, unit, teams: view.teams.clone() })
    }
}

impl WhatIf {
    fn apply(self, case: &Case) -> Cow<'_, Case> {
        let revise = self.revised && (case.revised.is_some() || case.withdrawn);
        let restore = self.restore_annulled
            && case.annulled.as_ref().is_some_and(|annulled| annulled.discretionary);
        if !revise && !restore {
            return Cow::Borrowed(case);
        }
        let mut case = case.clone();
        case.annulled.take_if(|_| restore);
        if revise {
            case.answer = case.revised.take();
        }
        for entry in &mut case.entries {
            (entry.published_loss, entry.published_skill) = (None, None);
            entry.loss.take_if(|_| case.answer.is_none());
        }
        case.score();
        Cow::Owned(case)
    }
}

/// The names that have answered nothing for `days`. Silence is measured up to the last lock, so
/// that the end of a season retires nobody.
fn silent<'a>(
    cases: impl Iterator<Item = &'a Case>,
    as_of: Time,
    days: u32,
    field: impl Fn(&Case) -> crate::board::Field,
) -> BTreeSet<Name> {
    let (mut last, mut newest) = (BTreeMap::<Name, Time>::new(), Time::default());
    for case in cases.filter(|case| !case.entries.is_empty()) {
        let Some(lock) = case.lock.or(case.counted_at()).filter(|lock| *lock <= as_of) else {
            continue;
        };
        let field = field(case);
        newest = newest.max(lock);
        for entry in &case.entries {
            let seen = last.entry(field.name(&entry.entrant).clone()).or_default();
            *seen = if entry.role == Role::Derived { Time::MAX } else { lock.max(*seen) };
        }
    }
    last.into_iter()
        .filter(|(_, seen)| newest.since(*seen) > i64::from(days) * DAY)
        .map(|(name, _)| name)
        .collect()
}
