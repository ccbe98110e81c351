//! Which questions and names a board counts, and the auditor's "what if".

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use rayon::prelude::*;

use super::means::{self, Mean};
use crate::{
    audit::{Report, SeasonInfo},
    board::{
        Board, Heat, Name, Pool, Relative, Score, Style, Tally, Team, TeamError,
        relative::{self, Rivals},
        resample,
    },
    evidence::{Case, Entry, Role},
    inquiry::{Filter, Rescoring},
    model::{EntrantKind, Grade, Time, time::DAY},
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
    pub(crate) filter: Filter,
    /// The same for the kind of an entrant.
    pub(crate) kinds: Filter,
    /// Leave off whoever answered a smaller share of the questions.
    pub(crate) least_share: Option<f64>,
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
    /// Score what git shows to have been filed by each deadline
    #[arg(long)]
    pub(crate) at_deadline: bool,
    /// Put back the questions that the operator annulled at its discretion
    #[arg(long)]
    pub(crate) restore_annulled: bool,
}

/// The questions of a view, in order, each with the scores that count.
pub(crate) struct Selection<'a> {
    pub(crate) cases: Vec<Cow<'a, Case>>,
    pub(crate) heats: Vec<Heat>,
    pub(crate) retired: BTreeSet<Name>,
    /// Those who answered less than the least share.
    pub(crate) left_off: BTreeSet<Name>,
    pub(crate) style: Style,
    pub(crate) what_if: WhatIf,
    /// Set if its boards rank by relative skill.
    pub(crate) relative: Option<Relative>,
    /// For a hub, the one output type (its axis) and target (its event) that count.
    pub(crate) unit: Option<Pool>,
    /// For a personal record, the mean of each kind.
    pub(crate) means: Vec<Mean>,
    teams: Vec<Team>,
}

impl Selection<'_> {
    /// The board of some of the questions, without intervals.
    pub(crate) fn board<'h>(&self, heats: impl IntoIterator<Item = &'h Heat>) -> Board {
        let heats: Vec<&Heat> = heats.into_iter().collect();
        let (mut board, rivals) = rayon::join(
            || Tally::of(self.style, heats.iter().copied()).board(),
            || self.relative.as_ref().map(|relative| (Rivals::of(&heats), relative)),
        );
        for unknown in self.means.iter().filter(|kind| kind.mean.is_none()) {
            let place = board.columns.iter().position(|each| each.name == unknown.loss.column().0);
            let values = board.rows.iter_mut().filter_map(|row| row.values.get_mut(place?));
            values.for_each(|value| *value = None);
        }
        if let Some((rivals, Relative { baseline })) = rivals {
            rivals.rank(&mut board, baseline.as_ref());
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
        let board = selection.board(&selection.heats);
        Ok(self.with_leads(board, selection, view))
    }

    /// The part of a board that takes longest.
    pub(crate) fn with_leads<'a>(
        &self,
        mut board: Board,
        selection: Selection<'a>,
        view: &View,
    ) -> (Board, Selection<'a>) {
        match selection.relative {
            Some(_) => relative::add_leads(&mut board, &selection.heats, view.seed),
            None => resample::add_leads(&mut board, &selection.heats, view.seed),
        }
        for row in &mut board.rows {
            row.about = self.entrants.get(&row.entrant).cloned().unwrap_or_default();
        }
        (board, selection)
    }

    /// Takes the tests on the kind of an entrant out of a filter. `kind` is a tag of questions too,
    /// and stays one for any value that a question has.
    pub(crate) fn split_kinds(&self, filter: &mut Filter) -> Filter {
        filter.split_off("kind", |value| {
            value.parse::<EntrantKind>().is_ok()
                && self.cases.iter().all(|case| case.tag("kind") != Some(value))
        })
    }

    pub(crate) fn is_of_kind(&self, entrant: &Name, kinds: &Filter) -> bool {
        kinds.admits(|_| Some(self.entrants.get(entrant)?.kind?.name()))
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
        let counts = |case: &&Case| {
            (case.in_season || view.scope != Scope::Season)
                && (!view.what_if.only_timely || case.timely == Some(Grade::Proven))
                && view.filter.admits(|name| case.tag(name))
                && case.counted_at().is_none_or(|time| time <= as_of)
        };
        let mut counted: Vec<&Case> = related().filter(counts).collect();
        let (mut style, unit) = one_unit(season.style, &mut counted, view.what_if);
        let mut means = Vec::new();
        if let Style::Personal(leading) = &mut style {
            let changed: Vec<_> = counted.iter().map(|case| view.what_if.apply(case)).collect();
            means = means::of(changed.iter().map(|case| &**case));
            let most = means.iter().rev().max_by_key(|kind| (kind.mean.is_some(), kind.scored));
            *leading = most.map_or(*leading, |kind| kind.loss);
        }
        let roster_only = view.scope != Scope::All || view.roster.is_some();
        let scored = counted.into_par_iter().map(|case| {
            let case = view.what_if.apply(case);
            let mut heat = case.heat(&field(&case), roster_only)?;
            heat.scores.retain(|score| {
                !retired.contains(&score.entrant) && self.is_of_kind(&score.entrant, &view.kinds)
            });
            Ok((case, heat))
        });
        let mut scored =
            scored.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, TeamError>>()?;
        scored.retain(|(_, heat)| !heat.scores.is_empty());
        let left_off =
            view.least_share.map_or_else(BTreeSet::new, |share| leave_off(&mut scored, share));
        if view.scope == Scope::Common {
            let everybody = answered(&scored).len();
            scored.retain(|(_, heat)| heat.scores.len() == everybody);
        }
        // With the same questions for all, relative skill and the mean give the same order.
        let is_uneven = || answered(&scored).into_values().any(|count| count < scored.len());
        let needs_it = || unit.is_some() || season.baseline.is_some() || is_uneven();
        let relative = (season.is_relative && needs_it())
            .then(|| Relative { baseline: season.baseline.clone() });
        let (cases, heats) = scored.into_iter().unzip();
        let teams = view.teams.clone();
        Ok(Selection {
            cases,
            heats,
            retired,
            left_off,
            style,
            what_if: view.what_if,
            relative,
            unit,
            means,
            teams,
        })
    }
}

impl WhatIf {
    pub(crate) fn rescoring(self) -> Rescoring {
        Rescoring { revised: self.revised, at_deadline: self.at_deadline }
    }

    pub(crate) fn apply(self, case: &Case) -> Cow<'_, Case> {
        let case =
            case.rescored.as_deref().filter(|_| self.revised || self.at_deadline).unwrap_or(case);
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

/// A hub's losses on different targets or outputs have different units, and are never averaged. So
/// this keeps the unit with the most scores, which a "what if" changes only if there were none.
fn one_unit(style: Style, cases: &mut Vec<&Case>, what_if: WhatIf) -> (Style, Option<Pool>) {
    if !matches!(style, Style::Hub(_)) {
        return (style, None);
    }
    let scores = |case: &Case| case.entries.iter().filter(|entry| entry.loss.is_some()).count();
    let mut sizes = BTreeMap::<&Pool, (usize, usize)>::new();
    for case in cases.iter() {
        let (plain, otherwise) = sizes.entry(&case.weight.pool).or_default();
        *plain += scores(case);
        *otherwise += if *plain == 0 { scores(&what_if.apply(case)) } else { 0 };
    }
    let largest =
        sizes.into_iter().filter(|(_, size)| *size != (0, 0)).max_by_key(|(_, size)| *size);
    let unit = largest.map(|(pool, _)| pool.clone());
    cases.retain(|case| Some(&case.weight.pool) == unit.as_ref());
    match cases.first().and_then(|case| case.rule) {
        Some(Rule::Hub(output)) => (Style::Hub(output), unit),
        _ => (style, unit),
    }
}

type Scored<'a> = (Cow<'a, Case>, Heat);

/// How many questions each name answered.
fn answered(scored: &[Scored]) -> foldhash::HashMap<Name, usize> {
    let mut counts = foldhash::HashMap::<&Name, usize>::default();
    scored
        .iter()
        .flat_map(|(_, heat)| &heat.scores)
        .for_each(|score| *counts.entry(&score.entrant).or_default() += 1);
    counts.into_iter().map(|(name, count)| (name.clone(), count)).collect()
}

/// Takes out, and names, whoever answered less than this share of the questions.
fn leave_off(scored: &mut Vec<Scored>, share: f64) -> BTreeSet<Name> {
    let is_short = |count: usize| (count as f64 / scored.len() as f64) < share;
    let short: BTreeSet<Name> = answered(scored)
        .into_iter()
        .filter(|(_, count)| is_short(*count))
        .map(|(name, _)| name)
        .collect();
    scored.retain_mut(|(_, heat)| {
        heat.scores.retain(|score| !short.contains(&score.entrant));
        !heat.scores.is_empty()
    });
    short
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
