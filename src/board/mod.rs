//! Boards: from each question's losses to a ranking. Pure, like the scores.

mod field;
mod own_loss;
pub(crate) mod relative;
pub(crate) mod resample;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use field::{Field, Team, TeamError};
pub(crate) use own_loss::OwnLoss;
use serde::{Deserialize, Serialize};

use crate::{
    model::EntrantKind,
    score::{hub::Output, mean},
};

/// An entrant's name. Foreign arenas allow more than a native id does.
pub(crate) type Name = Arc<str>;

/// The scores of one question, one for each name on the board.
#[derive(Clone, Debug, Default)]
pub(crate) struct Heat {
    pub(crate) weight: Weight,
    pub(crate) group: Option<Group>,
    pub(crate) scores: Vec<Score>,
}

/// Questions that rise and fall together, and so are resampled together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    Round(Name),
    /// One event or figure answers them all, so they count as one question does.
    Outcome(Name),
}

#[derive(Clone, Debug)]
pub(crate) struct Score {
    pub(crate) entrant: Name,
    /// Already rounded to the season's precision, so equal losses are a tie.
    pub(crate) loss: f64,
    pub(crate) skill: Option<f64>,
    /// Further figures, each of which becomes a column of means.
    pub(crate) extras: Vec<(&'static str, f64)>,
}

/// How a question counts on a board that averages losses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Weight {
    pub(crate) pool: Pool,
    pub(crate) weight: f64,
    /// The loss of knowing nothing, where the figure is relative to it; else 0.
    pub(crate) par: f64,
}

/// Questions whose losses are pooled before pools are averaged with equal weight.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub(crate) axis: String,
    pub(crate) event: String,
    pub(crate) edition: String,
}

/// What a board ranks by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Style {
    /// The share of rivals beaten, a tie counting half and a skipped question nothing.
    #[default]
    #[serde(rename = "pairwise-v1")]
    Pairwise,
    /// The mean Brier score.
    #[serde(rename = "brier-v1")]
    Brier,
    /// SocietyBench's two axes, each out of 100.
    #[serde(rename = "calibration-v1")]
    Calibration,
    /// ForecastBench's mean of the dataset and the market Brier scores. No season can name it.
    #[serde(skip)]
    MeanOfMeans,
    /// A hub's mean loss on one target and type of output. No season can name it.
    #[serde(skip)]
    Hub(Output),
    /// A personal record's mean loss of each kind, led by this one. No season can name it.
    #[serde(skip)]
    Personal(OwnLoss),
}

/// Running totals, to which questions are added in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    style: Style,
    questions: u64,
    accounts: BTreeMap<Name, Account>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Account {
    answered: u64,
    pools: Vec<(Pool, Sum)>,
    skill: Sum,
    extras: BTreeMap<String, Sum>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Sum {
    total: f64,
    weight: f64,
    par: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Board {
    pub(crate) style: Style,
    pub(crate) questions: u64,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Standing>,
    /// Set if the rows are ranked by relative skill, and not by their figures.
    pub(crate) relative: Option<Relative>,
}

#[derive(Clone, Debug)]
pub(crate) struct Relative {
    /// The entrant whose relative skill is 1.
    pub(crate) baseline: Option<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Decimals shown to people.
    pub(crate) places: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Standing {
    pub(crate) rank: usize,
    pub(crate) entrant: Name,
    pub(crate) about: About,
    /// What the board's style ranks by.
    pub(crate) figure: f64,
    pub(crate) answered: u64,
    /// One for each column.
    pub(crate) values: Vec<Option<f64>>,
    pub(crate) lead: Option<resample::Lead>,
}

/// What a ledger's operator says of a name on the board.
#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    /// Only if it is more than the id.
    pub(crate) name: Option<String>,
    pub(crate) kind: Option<EntrantKind>,
    pub(crate) link: Option<String>,
}

impl Tally {
    pub(crate) fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    pub(crate) fn of<'a>(style: Style, heats: impl IntoIterator<Item = &'a Heat>) -> Self {
        let mut tally = Self::new(style);
        heats.into_iter().for_each(|heat| tally.add(heat));
        tally
    }

    pub(crate) fn add(&mut self, heat: &Heat) {
        let Some((pool, sums)) = self.style.contributions(heat) else { return };
        self.questions += 1;
        for (score, sum) in heat.scores.iter().zip(sums) {
            let account = self.accounts.entry(score.entrant.clone()).or_default();
            account.answered += 1;
            match account.pools.binary_search_by(|(known, _)| known.cmp(pool)) {
                Ok(at) => account.pools[at].1.add(sum, 1.0),
                Err(at) => account.pools.insert(at, (pool.clone(), sum)),
            }
            if let Some(skill) = score.skill {
                account.skill.add(Sum::of(skill), 1.0);
            }
            for &(name, value) in &score.extras {
                match account.extras.get_mut(name) {
                    Some(sum) => sum.add(Sum::of(value), 1.0),
                    None => _ = account.extras.insert(name.into(), Sum::of(value)),
                }
            }
        }
    }

    pub(crate) fn has(&self, entrant: &str) -> bool {
        self.accounts.contains_key(entrant)
    }

    pub(crate) fn board(&self) -> Board {
        let mut columns = self.style.columns().to_vec();
        let is_personal = matches!(self.style, Style::Personal(_));
        let pools = || self.accounts.values().flat_map(|account| &account.pools);
        columns.retain(|(name, _)| {
            !is_personal || *name == "answered" || pools().any(|(pool, _)| pool.axis == *name)
        });
        let mut rows: Vec<Standing> = Vec::new();
        for (entrant, account) in &self.accounts {
            let pools: Vec<_> = account.pools.iter().map(|(pool, sum)| (pool, *sum)).collect();
            let figure = self.style.figure(&pools, self.questions as f64);
            let value = |name: &str| match name {
                _ if name == self.style.headline().0 => Some(figure),
                "calibration" | "temporal" | "dataset" | "market" => self.style.axis(&pools, name),
                "overall_resolved" => {
                    let markets = account.extras.get("market_resolved").and_then(Sum::mean);
                    Some(mean(self.style.axis(&pools, "dataset").into_iter().chain(markets)))
                }
                "imputed" => Some(account.extras.get(name).map_or(0.0, |sum| sum.total)),
                "skill" => account.skill.mean().map(|skill| 100.0 * skill),
                "skill_vs_crowd" => account.skill.mean(),
                "answered" => Some(account.answered as f64),
                other if is_personal => self.style.axis(&pools, other),
                other => account.extras.get(other).and_then(Sum::mean),
            };
            let values = columns.iter().map(|(name, _)| value(name)).collect();
            let (entrant, answered) = (entrant.clone(), account.answered);
            rows.push(Standing {
                rank: 0,
                entrant,
                about: About::default(),
                figure,
                answered,
                values,
                lead: None,
            });
        }
        let ranks = self.style.ranks(&rows.iter().map(|row| row.figure).collect::<Vec<_>>());
        rows.iter_mut().zip(ranks).for_each(|(row, rank)| row.rank = rank);
        rows.sort_by_key(|row| row.rank);
        // A hub's losses have the unit of its truth, which may be a small share.
        let is_small = |below: &f64| {
            matches!(self.style, Style::Hub(_))
                && rows
                    .get(rows.len() / 2)
                    .is_some_and(|row| 0.0 < row.figure && row.figure < *below)
        };
        let more_places = [0.1, 0.01, 0.001].into_iter().filter(is_small).count();
        let columns = columns.iter().map(|&(name, places)| Column {
            name: name.into(),
            places: if places > 2 { places + more_places } else { places },
        });
        Board {
            style: self.style,
            questions: self.questions,
            columns: columns.collect(),
            rows,
            relative: None,
        }
    }
}

impl Board {
    /// The value in the row of `entrant` and the column of that name.
    pub(crate) fn value(&self, entrant: &str, column: &str) -> Option<f64> {
        let column = self.columns.iter().position(|known| known.name == column)?;
        *self.row(entrant)?.values.get(column)?
    }

    /// The decimals of the figure.
    pub(crate) fn places(&self) -> usize {
        let (name, usual) = self.style.headline();
        self.columns.iter().find(|column| column.name == name).map_or(usual, |column| column.places)
    }

    /// The column that decides the ranks.
    pub(crate) fn ranks_by(&self) -> &'static str {
        if self.relative.is_some() { relative::COLUMN } else { self.style.headline().0 }
    }

    /// Whether a mean over each entrant's own questions decides it, and those are not all the same.
    pub(crate) fn is_uneven(&self) -> bool {
        let is_of_means = self.style != Style::Pairwise && self.relative.is_none();
        is_of_means && self.rows.iter().any(|row| row.answered < self.questions)
    }

    pub(crate) fn row(&self, entrant: &str) -> Option<&Standing> {
        self.rows.iter().find(|row| &*row.entrant == entrant)
    }
}

impl Style {
    /// `None` for a name that this build does not know.
    pub(crate) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    fn columns(self) -> &'static [(&'static str, usize)] {
        match self {
            Self::Pairwise => &[("pairwise", 2), ("skill", 1), ("answered", 0)],
            Self::Brier => &[("brier", 4), ("log_loss", 4), ("skill_vs_crowd", 4), ("answered", 0)],
            Self::Calibration => {
                &[("calibration", 1), ("temporal", 1), ("overall", 1), ("answered", 0)]
            }
            Self::MeanOfMeans => &[
                ("overall", 4),
                ("dataset", 4),
                ("market", 4),
                ("market_resolved", 4),
                ("market_open", 4),
                ("overall_resolved", 4),
                ("imputed", 0),
                ("answered", 0),
            ],
            Self::Hub(Output::Quantile) => &[
                ("wis", 3),
                ("ae_median", 3),
                ("coverage_50", 2),
                ("coverage_95", 2),
                ("answered", 0),
            ],
            Self::Hub(Output::Mean) => &[("squared_error", 3), ("answered", 0)],
            Self::Hub(Output::Median) => &[("ae_median", 3), ("answered", 0)],
            Self::Hub(Output::Pmf) => &[("log_score", 4), ("rps", 4), ("answered", 0)],
            Self::Hub(Output::Cdf) => &[("rps", 4), ("answered", 0)],
            Self::Hub(Output::Sample) => &[("crps", 3), ("answered", 0)],
            Self::Personal(_) => {
                use OwnLoss::*;
                const COLUMNS: [(&str, usize); 6] = [
                    Brier.column(),
                    Crps.column(),
                    Energy.column(),
                    Overlap.column(),
                    DaysOff.column(),
                    ("answered", 0),
                ];
                &COLUMNS
            }
        }
    }

    /// The name and the decimals of the figure that ranks.
    pub(crate) fn headline(self) -> (&'static str, usize) {
        match self {
            Self::Personal(loss) => loss.column(),
            Self::Calibration => self.columns()[2],
            _ => self.columns()[0],
        }
    }

    /// 1 if a higher figure is better, else -1.
    pub(crate) fn direction(self) -> f64 {
        if matches!(self, Self::Pairwise | Self::Calibration) { 1.0 } else { -1.0 }
    }

    /// The rank of each figure. Those within 1e-9 of a group's best share its rank: 1, 1, 3.
    pub(crate) fn ranks(self, figures: &[f64]) -> Vec<usize> {
        let merit =
            |i: usize| if figures[i].is_nan() { f64::MIN } else { self.direction() * figures[i] };
        let mut order: Vec<usize> = (0..figures.len()).collect();
        order.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)));
        let (mut ranks, mut group) = (vec![0; figures.len()], (0, f64::INFINITY));
        for (place, index) in order.into_iter().enumerate() {
            if group.1 - merit(index) > 1e-9 {
                group = (place + 1, merit(index));
            }
            ranks[index] = group.0;
        }
        ranks
    }

    /// What each score of a question adds, and to which pool; `None` if the question does not count.
    fn contributions(self, heat: &Heat) -> Option<(&Pool, Vec<Sum>)> {
        static ONE: Pool =
            Pool { axis: String::new(), event: String::new(), edition: String::new() };
        let Weight { pool, weight, par } = &heat.weight;
        if self == Self::Pairwise {
            return Some((&ONE, heat.points()?.into_iter().map(Sum::of).collect()));
        }
        let sum = |s: &Score| Sum { total: weight * s.loss, weight: *weight, par: weight * par };
        (!heat.scores.is_empty()).then(|| (pool, heat.scores.iter().map(sum).collect()))
    }

    /// An entrant's figure from its sums, which are in pool order.
    fn figure(self, pools: &[(&Pool, Sum)], questions: f64) -> f64 {
        if self == Self::Pairwise {
            return pools.first().map_or(0.0, |(_, sum)| sum.total) / questions;
        }
        if let Self::Personal(loss) = self {
            return self.axis(pools, loss.column().0).unwrap_or(f64::NAN);
        }
        if self == Self::Calibration {
            // Skipping an axis must not lift the overall figure, so it earns the know-nothing 50.
            return mean(
                ["calibration", "temporal"].map(|axis| self.axis(pools, axis).unwrap_or(50.0)),
            );
        }
        let axes = pools.chunk_by(|a, b| a.0.axis == b.0.axis);
        mean(axes.filter_map(|axis| self.axis(axis, &axis[0].0.axis)))
    }

    /// The mean over events of the mean over editions.
    fn axis(self, pools: &[(&Pool, Sum)], axis: &str) -> Option<f64> {
        let on_axis: Vec<_> =
            pools.iter().filter(|p| p.0.axis == axis && p.1.weight > 0.0).collect();
        let value = |sum: &Sum| match self {
            Self::Calibration if sum.par > 0.0 => 100.0 / (1.0 + sum.total / sum.par),
            Self::Calibration => 100.0 * (1.0 - sum.total / sum.weight).max(0.0),
            _ => sum.total / sum.weight,
        };
        let events = on_axis.chunk_by(|a, b| a.0.event == b.0.event);
        let figure = mean(events.map(|editions| mean(editions.iter().map(|(_, sum)| value(sum)))));
        (!on_axis.is_empty()).then_some(figure)
    }
}

impl Heat {
    /// Each score's pairwise points out of 100. A question needs two answers to count.
    pub(crate) fn points(&self) -> Option<Vec<f64>> {
        let rivals = self.scores.len().checked_sub(1).filter(|rivals| *rivals > 0)?;
        let mut losses: Vec<f64> = self.scores.iter().map(|score| score.loss).collect();
        losses.sort_unstable_by(f64::total_cmp);
        let points = |score: &Score| {
            let better = losses.partition_point(|loss| *loss < score.loss);
            let beaten = losses.len() - losses.partition_point(|loss| *loss <= score.loss);
            let tied = rivals.saturating_sub(better + beaten);
            100.0 * (beaten as f64 + 0.5 * tied as f64) / rivals as f64
        };
        Some(self.scores.iter().map(points).collect())
    }
}

impl Default for Weight {
    fn default() -> Self {
        Self { pool: Pool::default(), weight: 1.0, par: 0.0 }
    }
}

impl Sum {
    fn of(value: f64) -> Self {
        Self { total: value, weight: 1.0, par: 0.0 }
    }

    fn add(&mut self, other: Self, times: f64) {
        self.total += times * other.total;
        self.weight += times * other.weight;
        self.par += times * other.par;
    }

    fn mean(&self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.total / self.weight)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn heat(losses: &[(&str, f64)]) -> Heat {
        let score = |&(name, loss): &(&str, f64)| Score {
            entrant: name.into(),
            loss,
            skill: None,
            extras: Vec::new(),
        };
        Heat { scores: losses.iter().map(score).collect(), ..Heat::default() }
    }

    #[test]
    fn a_tie_is_half_a_skip_is_nothing_and_a_lone_answer_does_not_count() {
        let heats = [
            heat(&[("a", 1.0), ("b", 1.0), ("c", 2.0)]),
            heat(&[("a", 3.0), ("c", 2.0)]),
            heat(&[("b", 0.0)]),
        ];
        let board = Tally::of(Style::Pairwise, &heats).board();
        let rows: Vec<_> = board.rows.iter().map(|r| (r.rank, &*r.entrant, r.figure)).collect();
        assert_eq!(rows, [(1, "c", 50.0), (2, "a", 37.5), (2, "b", 37.5)]);
        assert_eq!(board.questions, 2);
    }
}
